/* From a filter's sums to a sample, for a CPU vector or a CUDA thread. */
#pragma once

#include "conv/activate.h"
#include "pass.h"

/* The sample, rounded to the nearest even, is the low 16 bits of the float that this gives. */
CUDET_VEC_FUNCTION CudetVec
cudet_filter_level (CudetFilterResult kind, CudetVec sum, CudetVec second, CudetVec scale, CudetVec bias, float largest)
{
  const float tiny = 1e-12f; /* a GPU is slow at the root of zero, which every flat area would ask for */
  const CudetVec result = kind == CUDET_FILTER_SUM ? sum
      : kind == CUDET_FILTER_ABSOLUTE              ? cudet_vec_max (sum, -sum)
      : kind == CUDET_FILTER_LENGTH                ? cudet_vec_sqrt (sum * sum + second * second + tiny)
                                                   : cudet_vec_splat (0);
  return cudet_vec_clip (cudet_vec_fma (result, scale, bias), 0, largest) + 0x1p23f;
}
