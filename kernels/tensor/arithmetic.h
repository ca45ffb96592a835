/* The arithmetic of the operations in tensor.h, for a CPU vector or a CUDA thread. */
#pragma once

#include "arguments.h"
#include "conv/activate.h"

#include <math.h>

#ifdef __cplusplus
#define CUDET_EACH_LANE(x, cpu_function, gpu_function) ((x) = gpu_function (x))
#else
#define CUDET_EACH_LANE(x, cpu_function, gpu_function) \
  for (int lane = 0; lane < CUDET_LANES; lane++)       \
  (x)[lane] = cpu_function ((x)[lane])
#endif

CUDET_VEC_FUNCTION CudetVec
cudet_map_apply (CudetMapOperation operation, CudetActivation activation, CudetVec x, CudetVec operand)
{
  switch (operation) {
  case CUDET_MAP_ADD:
    return x + operand;
  case CUDET_MAP_SUBTRACT:
    return x - operand;
  case CUDET_MAP_SUBTRACT_FROM:
    return operand - x;
  case CUDET_MAP_MULTIPLY:
    return x * operand;
  case CUDET_MAP_DIVIDE:
    return cudet_vec_divide (x, operand);
  case CUDET_MAP_DIVIDE_INTO:
    return cudet_vec_divide (operand, x);
  case CUDET_MAP_MIN:
    return cudet_vec_min (operand, x);
  case CUDET_MAP_MAX:
    return cudet_vec_max (operand, x);
  case CUDET_MAP_ACTIVATE:
    return cudet_activate (activation, x);
  case CUDET_MAP_ABS:
    return cudet_vec_max (-x, x);
  case CUDET_MAP_EXP:
    return cudet_vec_exp (x);
  case CUDET_MAP_LOG:
    CUDET_EACH_LANE (x, logf, __logf);
    break;
  case CUDET_MAP_SQRT:
    return cudet_vec_sqrt (x);
  case CUDET_MAP_SIN:
    CUDET_EACH_LANE (x, sinf, __sinf);
    break;
  case CUDET_MAP_COS:
    CUDET_EACH_LANE (x, cosf, __cosf);
    break;
  }
  return x;
}

CUDET_VEC_FUNCTION CudetVec
cudet_blend (CudetVec first, CudetVec second, float second_share)
{
  return cudet_vec_fma (second - first, cudet_vec_splat (second_share), first);
}

/* The positions of a space from `first_axis` on. */
CUDET_INLINE int
cudet_space_size (const CudetSpace *space, int first_axis)
{
  int size = 1;
  for (int axis = first_axis; axis < CUDET_AXES; axis++)
    size *= space->dims[axis];
  return size;
}

/* Gives the coordinates of the `index`th of those positions. The axes in front get zero. */
CUDET_INLINE void
cudet_space_position (const CudetSpace *space, int first_axis, unsigned index, int *position)
{
  for (int axis = 0; axis < CUDET_AXES; axis++) {
    position[axis] = 0;
    if (axis >= first_axis && axis < space->rank) {
      position[axis] = (int) (index % (unsigned) space->dims[axis]);
      index /= (unsigned) space->dims[axis];
    }
  }
}

CUDET_INLINE int
cudet_operand_offset (const CudetOperand *operand, const int *position)
{
  int offset = 0;
  for (int axis = 0; axis < CUDET_AXES; axis++)
    offset += position[axis] * operand->strides[axis];
  return offset;
}

/* The taps of one output position's window that lie on the picture, and how many an average divides by. */
typedef struct {
  int first, count, divisor;
} CudetWindowSpan;

CUDET_INLINE int
cudet_taps_before (const CudetWindow *window, int start, int limit)
{
  int taps = limit <= start   ? 0
      : window->dilation == 1 ? limit - start
                              : CUDET_DIVIDE_UP (limit - start, window->dilation);
  return taps < window->size ? taps : window->size;
}

CUDET_INLINE CudetWindowSpan
cudet_window_span (CudetPooling pooling, const CudetWindow *window, int position, int input_size)
{
  int start = position * window->stride - window->pad_before;
  int skipped = cudet_taps_before (window, start, 0);
  int count = cudet_taps_before (window, start, input_size) - skipped;
  CudetWindowSpan span = { start + skipped * window->dilation, count, count };
  if (pooling == CUDET_POOL_AVERAGE_WITH_PADDING)
    span.divisor = cudet_taps_before (window, start, input_size + window->pad_after);
  return span;
}
