/* Winograd's F(4, 3) along one axis: three taps and six inputs each become six points, and the points' products
 * become four outputs.
 *
 * The points are 0, +-5/8, +-3/2 and infinity. They are exact in binary, and round several times less than the usual
 * 0, +-1 and +-2 do. */
#pragma once

#include "device/simd.h"

enum { CUDET_POINTS = 6, CUDET_POINT_OUTPUTS = 4 };

#define CUDET_NEAR_POINT 0.625f
#define CUDET_FAR_POINT 1.5f

CUDET_INLINE CudetVec
cudet_add_scaled (CudetVec base, float factor, CudetVec value)
{
  return cudet_vec_fma (cudet_vec_splat (factor), value, base);
}

CUDET_INLINE void
cudet_points_from_weights (const CudetVec taps[3], CudetVec points[CUDET_POINTS])
{
  const float near = CUDET_NEAR_POINT, far = CUDET_FAR_POINT, near2 = near * near, far2 = far * far;
  CudetVec near_even = cudet_add_scaled (taps[0], near2, taps[2]), far_even = cudet_add_scaled (taps[0], far2, taps[2]);
  points[0] = taps[0] / (near2 * far2);
  points[1] = cudet_add_scaled (near_even, near, taps[1]) / (2 * near2 * (near2 - far2));
  points[2] = cudet_add_scaled (near_even, -near, taps[1]) / (2 * near2 * (near2 - far2));
  points[3] = cudet_add_scaled (far_even, far, taps[1]) / (2 * far2 * (far2 - near2));
  points[4] = cudet_add_scaled (far_even, -far, taps[1]) / (2 * far2 * (far2 - near2));
  points[5] = taps[2];
}

CUDET_INLINE void
cudet_points_from_inputs (const CudetVec in[CUDET_POINTS], CudetVec points[CUDET_POINTS])
{
  const float near = CUDET_NEAR_POINT, far = CUDET_FAR_POINT, near2 = near * near, far2 = far * far;
  CudetVec near_even = cudet_add_scaled (in[4], -far2, in[2]), near_odd = cudet_add_scaled (in[3], -far2, in[1]);
  CudetVec far_even = cudet_add_scaled (in[4], -near2, in[2]), far_odd = cudet_add_scaled (in[3], -near2, in[1]);
  points[0] = cudet_add_scaled (cudet_add_scaled (in[4], -(near2 + far2), in[2]), near2 * far2, in[0]);
  points[1] = cudet_add_scaled (near_even, near, near_odd);
  points[2] = cudet_add_scaled (near_even, -near, near_odd);
  points[3] = cudet_add_scaled (far_even, far, far_odd);
  points[4] = cudet_add_scaled (far_even, -far, far_odd);
  points[5] = cudet_add_scaled (cudet_add_scaled (in[5], -(near2 + far2), in[3]), near2 * far2, in[1]);
}

CUDET_INLINE void
cudet_points_to_sums (const CudetVec points[CUDET_POINTS], CudetVec out[CUDET_POINT_OUTPUTS])
{
  const float near = CUDET_NEAR_POINT, far = CUDET_FAR_POINT;
  CudetVec near_sum = points[1] + points[2], near_difference = points[1] - points[2];
  CudetVec far_sum = points[3] + points[4], far_difference = points[3] - points[4];
  out[0] = points[0] + near_sum + far_sum;
  out[1] = cudet_add_scaled (near_difference * near, far, far_difference);
  out[2] = cudet_add_scaled (near_sum * (near * near), far * far, far_sum);
  out[3] = cudet_add_scaled (
      cudet_add_scaled (points[5], near * near * near, near_difference), far * far * far, far_difference);
}
