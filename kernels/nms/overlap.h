/* The one test of overlap, for a CPU vector or a CUDA thread. Each step rounds once, so they agree at the threshold. */
#pragma once

#include "boxes.h"

#ifdef __cplusplus
#include "device/lane.cuh"
#define CUDET_VEC_FUNCTION CUDET_DEVICE
typedef bool CudetTruth;
#else
#include "device/simd.h"
#define CUDET_VEC_FUNCTION CUDET_INLINE
typedef CudetIntVec CudetTruth;
#endif

CUDET_VEC_FUNCTION CudetTruth
cudet_are_finite (CudetVec x1, CudetVec y1, CudetVec x2, CudetVec y2)
{
  return x1 * 0 + y1 * 0 + x2 * 0 + y2 * 0 == 0;
}

/* A finite box in each lane, with its corners in order. */
typedef struct {
  CudetVec left, top, right, bottom, area;
} CudetExtent;

CUDET_VEC_FUNCTION CudetExtent
cudet_extent (CudetVec x1, CudetVec y1, CudetVec x2, CudetVec y2)
{
  CudetVec left = cudet_vec_min (x1, x2), top = cudet_vec_min (y1, y2);
  CudetVec right = cudet_vec_max (x1, x2), bottom = cudet_vec_max (y1, y2);
  CudetExtent extent = { left, top, right, bottom, (right - left) * (bottom - top) };
  return extent;
}

/* The area of the intersection, and zero or less if there is none. */
CUDET_VEC_FUNCTION CudetVec
cudet_shared_area (const CudetExtent *a, const CudetExtent *b)
{
  CudetVec width = cudet_vec_min (a->right, b->right) - cudet_vec_max (a->left, b->left);
  CudetVec height = cudet_vec_min (a->bottom, b->bottom) - cudet_vec_max (a->top, b->top);
  return cudet_vec_max (width, cudet_vec_splat (0)) * height;
}

CUDET_VEC_FUNCTION CudetTruth
cudet_overlaps (const CudetExtent *a, const CudetExtent *b, float threshold)
{
  CudetVec shared = cudet_shared_area (a, b), joint = a->area + b->area - shared;
#ifdef __cplusplus
  /* Division is slow on a GPU. Rounding keeps order, so this spares it without changing any answer. */
  if (shared < threshold * joint)
    return false;
#endif
  return shared / joint > threshold;
}
