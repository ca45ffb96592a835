/* What lets one header be compiled as C, as CUDA and for the emulator. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Declarations between these two are the library's interface. Every other name is hidden. */
#ifdef __cplusplus
#define CUDET_BEGIN_PUBLIC                            \
  _Pragma ("GCC visibility push(default)") extern "C" \
  {
#define CUDET_END_PUBLIC \
  }                      \
  _Pragma ("GCC visibility pop")
#else
#define CUDET_BEGIN_PUBLIC _Pragma ("GCC visibility push(default)")
#define CUDET_END_PUBLIC _Pragma ("GCC visibility pop")
#endif

/* Arithmetic that every back end shares. */
#ifdef __CUDACC__
#define CUDET_INLINE static __host__ __device__ __forceinline__
#else
#define CUDET_INLINE static inline __attribute__ ((always_inline))
#endif

typedef enum {
  CUDET_TYPE_F32,
  CUDET_TYPE_F16,
  CUDET_TYPE_U8,
  CUDET_TYPE_I32,
} CudetType;

CUDET_INLINE size_t
cudet_type_size (CudetType type)
{
  return type == CUDET_TYPE_U8 ? 1 : type == CUDET_TYPE_F16 ? 2 : 4;
}

#define CUDET_DIVIDE_UP(value, step) (((value) + (step) - 1) / (step))
#define CUDET_ROUND_UP(value, step) (CUDET_DIVIDE_UP (value, step) * (step))
