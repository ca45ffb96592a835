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
    return cudet_vec_divide (cudet_vec_splat (1), 1.0f + cudet_vec_exp (-x));
  case CUDET_ACTIVATION_SILU:
    return cudet_vec_divide (x, 1.0f + cudet_vec_exp (-x));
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
