/* A CUDA thread is one lane of a vector, so arithmetic that is written for simd.h compiles for the GPU too. */
#pragma once

#include <device/intrinsics.cuh>

typedef float CudetVec;

CUDET_DEVICE float
cudet_vec_splat (float value)
{
  return value;
}

CUDET_DEVICE float
cudet_vec_select (bool comparison, float if_true, float if_false)
{
  return comparison ? if_true : if_false;
}

CUDET_DEVICE float
cudet_vec_fma (float a, float b, float c)
{
  return fmaf (a, b, c);
}

CUDET_DEVICE float
cudet_vec_max (float a, float b)
{
  return fmaxf (a, b);
}

CUDET_DEVICE float
cudet_vec_min (float a, float b)
{
  return fminf (a, b);
}

CUDET_DEVICE float
cudet_vec_exp (float x)
{
  return cudet_rough_exp2 (x * 1.44269504f);
}

/* Within two units in the last place, for a divisor from 2^-126 to 2^126. Beyond, it counts as zero or infinite. */
CUDET_DEVICE float
cudet_vec_divide (float a, float b)
{
  return a * cudet_rough_reciprocal (b);
}

CUDET_DEVICE float
cudet_vec_sqrt (float x)
{
  return sqrtf (x);
}
