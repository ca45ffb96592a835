/* The ways in which the CPU convolves. Each takes float32, and is built for every instruction set.
 *
 *   planar_winograd   NCHW with few inputs and three kernel rows, with half the multiplications
 *   planar            few channels, or NCHW with small groups: a vector is a run of pixels
 *   grouped           depthwise, and other small groups: a window slides through registers
 *   winograd          dense 3x3 at strides 1 and 2, with down to a quarter of the multiplications
 *   direct            any NHWC convolution at all
 *
 * Most multiply in product.h (or sparse.h), and all end in finish.h. Other tensors pass through convert.h. */
#pragma once

#include "conv/backend.h"

/* The memory that a plan is made of. It is freed as a whole, with the convolution. */
typedef struct {
  CudetDevice *device;
  GPtrArray *pieces;
  GError *error;        /* the first failure */
  size_t thread_floats; /* the scratch memory that the plan asks for, for each thread */
} CudetConvStore;

/* Cleared, and aligned for any vector. NULL if this or an earlier request failed. */
void *cudet_conv_store_take (CudetConvStore *store, size_t count, size_t size);

typedef struct {
  const CudetConvBuffers *buffers;
  CudetRange rows, columns; /* of the output. Only an output of one row may have some of its columns left out. */
  float *scratch;
  size_t thread_floats;
} CudetConvCall;

static inline float *
cudet_conv_scratch (const CudetConvCall *call, int thread)
{
  return call->scratch + thread * call->thread_floats;
}

typedef struct {
  gboolean (*suits) (const CudetConvShape *shape);
  /* The plan holds the packed weights, and is NULL if the store fails. `shape` outlives it. */
  const void *(*plan) (const CudetConvShape *shape, const float *weights, const float *bias, CudetConvStore *store);
  void (*run) (const void *plan, const CudetConvCall *call);
} CudetConvMethod;

CUDET_ISA_DECLARE (const CudetConvMethod, cudet_conv_planar_winograd);
CUDET_ISA_DECLARE (const CudetConvMethod, cudet_conv_planar);
CUDET_ISA_DECLARE (const CudetConvMethod, cudet_conv_grouped);
CUDET_ISA_DECLARE (const CudetConvMethod, cudet_conv_winograd);
CUDET_ISA_DECLARE (const CudetConvMethod, cudet_conv_direct);

/* How many tasks to cut one image into, if it takes about `operations` vector operations. */
int cudet_conv_tasks (double operations, int batch);

/* Which of the points `start`, `start + step` and so on, `count` in all, lie from 0 to `length`. */
static inline CudetRange
cudet_range_inside (int start, int step, int count, int length)
{
  int64_t first = start >= 0 ? 0 : CUDET_DIVIDE_UP (-(int64_t) start, step);
  int64_t end = start >= length ? 0 : CUDET_DIVIDE_UP ((int64_t) length - start, step);
  end = MIN (end, count);
  return (CudetRange) { (int) MIN (first, end), (int) end };
}
