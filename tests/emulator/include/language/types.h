/* CUDA's qualifiers, vector types and halves. */
#pragma once

#include "device/half.h"
#include "machine.h"

#define __host__
#define __device__
#define __global__
#define __constant__ const
#define __grid_constant__
#define __launch_bounds__(...)
#define __forceinline__ inline __attribute__ ((always_inline))
#define __align__(bytes) __attribute__ ((aligned (bytes)))

#define EMULATOR_BUILTIN static __forceinline__

#define EMULATOR_VECTORS(name, Element)                                                              \
  struct alignas (2 * sizeof (Element)) name##2 { Element x, y; };                                   \
  struct name##3 { Element x, y, z; };                                                               \
  struct alignas (sizeof (Element) < 4 ? 4 * sizeof (Element) : 16) name##4 { Element x, y, z, w; }; \
  EMULATOR_BUILTIN name##2 make_##name##2(Element x, Element y) { return { x, y }; }                 \
  EMULATOR_BUILTIN name##3 make_##name##3(Element x, Element y, Element z) { return { x, y, z }; }   \
  EMULATOR_BUILTIN name##4 make_##name##4(Element x, Element y, Element z, Element w) { return { x, y, z, w }; }

EMULATOR_VECTORS (char, signed char)
EMULATOR_VECTORS (uchar, unsigned char)
EMULATOR_VECTORS (short, short)
EMULATOR_VECTORS (ushort, unsigned short)
EMULATOR_VECTORS (int, int)
EMULATOR_VECTORS (uint, unsigned)
EMULATOR_VECTORS (ulonglong, unsigned long long)
EMULATOR_VECTORS (float, float)

struct dim3 {
  unsigned x, y, z;
  constexpr dim3 (unsigned x = 1, unsigned y = 1, unsigned z = 1) : x (x), y (y), z (z) {}
  constexpr dim3 (emulator::Index index) : x (index.x), y (index.y), z (index.z) {}
};

/* Halves are only stored and converted: arithmetic is float32. */
struct __half {
  uint16_t bits;

  __half () = default;
  __half (float value) : bits (cudet_half_from_float (value)) {}
  operator float () const { return cudet_half_to_float (bits); }
};

struct alignas (4) __half2 {
  __half x, y;
};

EMULATOR_BUILTIN float __half2float (__half value) { return value; }
EMULATOR_BUILTIN __half __float2half (float value) { return value; }
EMULATOR_BUILTIN __half __float2half_rn (float value) { return value; }
EMULATOR_BUILTIN float2 __half22float2 (__half2 pair) { return { pair.x, pair.y }; }
EMULATOR_BUILTIN __half2 __floats2half2_rn (float low, float high) { return { low, high }; }
EMULATOR_BUILTIN __half2 __float22half2_rn (float2 pair) { return { pair.x, pair.y }; }
EMULATOR_BUILTIN __half2 __halves2half2 (__half low, __half high) { return { low, high }; }
EMULATOR_BUILTIN float __low2float (__half2 pair) { return pair.x; }
EMULATOR_BUILTIN float __high2float (__half2 pair) { return pair.y; }
EMULATOR_BUILTIN __half __ushort_as_half (uint16_t bits) { return __builtin_bit_cast (__half, bits); }
EMULATOR_BUILTIN uint16_t __half_as_ushort (__half value) { return value.bits; }
