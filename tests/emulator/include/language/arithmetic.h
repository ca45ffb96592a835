/* CUDA's arithmetic beyond C's. The fast, rough functions are exact here. */
#pragma once

#include "types.h"

#include <stdlib.h>
#include <type_traits>

template <typename A, typename B, typename Both = std::common_type_t<A, B, int>> EMULATOR_BUILTIN Both min (A a, B b)
{
  return (Both) b < (Both) a || isnan (a) ? b : a;
}

template <typename A, typename B, typename Both = std::common_type_t<A, B, int>> EMULATOR_BUILTIN Both max (A a, B b)
{
  return (Both) b > (Both) a || isnan (a) ? b : a;
}

EMULATOR_BUILTIN int __popc (unsigned bits) { return __builtin_popcount (bits); }
EMULATOR_BUILTIN int __popcll (unsigned long long bits) { return __builtin_popcountll (bits); }
EMULATOR_BUILTIN int __clz (int bits) { return bits ? __builtin_clz (bits) : 32; }
EMULATOR_BUILTIN int __clzll (long long bits) { return bits ? __builtin_clzll (bits) : 64; }
EMULATOR_BUILTIN int __ffs (int bits) { return __builtin_ffs (bits); }
EMULATOR_BUILTIN int __ffsll (long long bits) { return __builtin_ffsll (bits); }
EMULATOR_BUILTIN unsigned __umulhi (unsigned a, unsigned b) { return (uint64_t) a * b >> 32; }
EMULATOR_BUILTIN unsigned __funnelshift_r (unsigned low, unsigned high, unsigned shift)
{
  return ((uint64_t) high << 32 | low) >> shift % 32;
}

EMULATOR_BUILTIN unsigned __byte_perm (unsigned low, unsigned high, unsigned selector)
{
  unsigned result = 0;
  for (int byte = 0; byte < 4; byte++)
    result |= (((uint64_t) high << 32 | low) >> 8 * (selector >> 4 * byte & 7) & 0xff) << 8 * byte;
  return result;
}

EMULATOR_BUILTIN float __int_as_float (int bits) { return __builtin_bit_cast (float, bits); }
EMULATOR_BUILTIN float __uint_as_float (unsigned bits) { return __builtin_bit_cast (float, bits); }
EMULATOR_BUILTIN int __float_as_int (float value) { return __builtin_bit_cast (int, value); }
EMULATOR_BUILTIN unsigned __float_as_uint (float value) { return __builtin_bit_cast (unsigned, value); }
EMULATOR_BUILTIN int __float2int_rz (float value)
{
  return isnan (value) ? 0 : (int) fmin (fmax (value, -0x1p31), 0x1p31 - 1);
}
EMULATOR_BUILTIN int __float2int_rn (float value) { return __float2int_rz (rintf (value)); }
EMULATOR_BUILTIN int __float2int_rd (float value) { return __float2int_rz (floorf (value)); }

EMULATOR_BUILTIN float __saturatef (float value) { return fminf (fmaxf (value, 0), 1); }
EMULATOR_BUILTIN float __frcp_rn (float value) { return 1 / value; }
EMULATOR_BUILTIN float __fdividef (float a, float b) { return fabsf (b) > 0x1p126F ? a * 0 : a / b; }
/* The C library declares these names for itself. */
#define __expf expf
#define __logf logf
#define __sinf sinf
#define __cosf cosf
#define rsqrtf(value) (1 / sqrtf (value))
