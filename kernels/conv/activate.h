/* The activations' arithmetic, for a CPU vector or a CUDA thread. */
#pragma once

#include "activation.h"

#ifdef __cplusplus
#include "device/lane.cuh"
#define CUDET_VEC_FUNCTION CUDET_DEVICE
#else
#include "device/simd.h"
#define CUDET_VEC_FUNCTION CUDET_INLINE
#endif

CUDET_VEC_FUNCTION CudetVec
cudet_vec_clip (CudetVec x, float low, float high)
{
  return cudet_vec_min (cudet_vec_splat (high), cudet_vec_max (cudet_vec_splat (low), x));
}

#ifdef __cplusplus
CUDET_DEVICE float
cudet_vec_sigmoid (float x)
{
  return cudet_vec_divide (1, 1 + cudet_vec_exp (-x));
}

CUDET_DEVICE float
cudet_vec_silu (float x)
{
  return cudet_vec_divide (x, 1 + cudet_vec_exp (-x));
}
#else
/* Beyond this the sigmoid is 1, or under 1e-34. */
#define CUDET_SIGMOID_REACH 80.0f

/* exp (-x) is 2^n 2^r, and 2^r is within 5e-7 of a quotient of two quadratics. That quotient shares the division that
 * the sigmoid needs anyway, which saves half the multiplications of a series. */
CUDET_INLINE CudetVec
cudet_vec_sigmoid (CudetVec x)
{
  typedef uint32_t Bits __attribute__ ((vector_size (sizeof (CudetVec))));
  const CudetVec rounder = cudet_vec_splat (0x1.8p23f); /* adding it leaves the nearest whole number in the low bits */
  const CudetVec factor = cudet_vec_splat (-1.44269504f), slope = cudet_vec_splat (8.67784114f);
  x = cudet_vec_clip (x, -CUDET_SIGMOID_REACH, CUDET_SIGMOID_REACH);
  CudetVec shifted = cudet_vec_fma (x, factor, rounder);
  CudetVec rest = cudet_vec_fma (x, factor, rounder - shifted);
  CudetVec even = cudet_vec_fma (rest, rest, cudet_vec_splat (25.0391134f)), odd = rest * slope;
  CudetVec below = even - odd, above = (CudetVec) ((Bits) (even + odd) + ((Bits) shifted << 23));
  return below / (below + above);
}

CUDET_INLINE CudetVec
cudet_vec_silu (CudetVec x)
{
  return cudet_vec_max (cudet_vec_splat (-CUDET_SIGMOID_REACH), x) * cudet_vec_sigmoid (x);
}
#endif

CUDET_VEC_FUNCTION CudetVec
cudet_activate (CudetActivation activation, CudetVec x)
{
  switch (activation.kind) {
  case CUDET_ACTIVATION_RELU:
    return cudet_vec_max (cudet_vec_splat (0), x);
  case CUDET_ACTIVATION_LEAKY_RELU:
    return cudet_vec_select (x < 0.0f, x * activation.alpha, x);
  case CUDET_ACTIVATION_CLIP:
    return cudet_vec_clip (x, activation.alpha, activation.beta);
  case CUDET_ACTIVATION_SIGMOID:
    return cudet_vec_sigmoid (x);
  case CUDET_ACTIVATION_SILU:
    return cudet_vec_silu (x);
  case CUDET_ACTIVATION_HARD_SIGMOID:
    return cudet_vec_clip (
        cudet_vec_fma (x, cudet_vec_splat (activation.alpha), cudet_vec_splat (activation.beta)), 0, 1);
  case CUDET_ACTIVATION_HARD_SWISH:
    return x * cudet_vec_clip (cudet_vec_fma (x, cudet_vec_splat (1.0f / 6), cudet_vec_splat (0.5f)), 0, 1);
  case CUDET_ACTIVATION_NONE:
    break;
  }
  return x;
}
