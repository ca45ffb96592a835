/* Loads and stores for kernels that take float16 and float32 alike. */
#pragma once

#include "arithmetic.h"

/* A thread's elements along one axis. They move in one access where they are contiguous and aligned. */
struct alignas (16) Run {
  static constexpr int length = 4;
  float values[length];
};

struct alignas (8) HalfRun {
  __half2 pairs[2];
};

/* The data of an operand or an image for this block's member of the batch. */
template <typename Tensor>
CUDET_DEVICE char *
data_of (const Tensor &tensor)
{
  return static_cast<char *> (tensor.data) + blockIdx.y * tensor.batch_pitch;
}

CUDET_DEVICE float
load_element (const void *data, CudetType type, int offset)
{
  return type == CUDET_TYPE_F16 ? __half2float (static_cast<const __half *> (data)[offset])
                                : static_cast<const float *> (data)[offset];
}

CUDET_DEVICE void
check_half_range (float value, CudetType type, uint32_t *overflow)
{
  const float rounds_to_infinity = 65520;
  if (type == CUDET_TYPE_F16 && overflow && !(fabsf (value) < rounds_to_infinity))
    *overflow = 1;
}

CUDET_DEVICE void
store_element (void *data, CudetType type, int offset, float value)
{
  if (type == CUDET_TYPE_F16)
    static_cast<__half *> (data)[offset] = __float2half_rn (value);
  else
    static_cast<float *> (data)[offset] = value;
}

CUDET_DEVICE bool
is_one_access (const void *data, CudetType type, int offset, int stride, int count)
{
  const size_t size = cudet_type_size (type);
  return stride == 1 && count == Run::length && ((uintptr_t) data + offset * size) % (Run::length * size) == 0;
}

CUDET_DEVICE Run
load_run (const void *data, CudetType type, int offset, int stride, int count)
{
  Run run = {};
  if (!is_one_access (data, type, offset, stride, count)) {
#pragma unroll
    for (int i = 0; i < Run::length; i++)
      if (i < count)
        run.values[i] = load_element (data, type, offset + i * stride);
  } else if (type == CUDET_TYPE_F16) {
    const HalfRun halves = *reinterpret_cast<const HalfRun *> (static_cast<const __half *> (data) + offset);
    const float2 low = __half22float2 (halves.pairs[0]), high = __half22float2 (halves.pairs[1]);
    run = { { low.x, low.y, high.x, high.y } };
  } else {
    run = *reinterpret_cast<const Run *> (static_cast<const float *> (data) + offset);
  }
  return run;
}

CUDET_DEVICE void
store_run (void *data, CudetType type, int offset, int stride, int count, const Run &run)
{
  if (!is_one_access (data, type, offset, stride, count)) {
#pragma unroll
    for (int i = 0; i < Run::length; i++)
      if (i < count)
        store_element (data, type, offset + i * stride, run.values[i]);
  } else if (type == CUDET_TYPE_F16) {
    *reinterpret_cast<HalfRun *> (static_cast<__half *> (data) + offset) = {
      { __floats2half2_rn (run.values[0], run.values[1]), __floats2half2_rn (run.values[2], run.values[3]) }
    };
  } else {
    *reinterpret_cast<Run *> (static_cast<float *> (data) + offset) = run;
  }
}

/* Launches a thread for each of `threads` pieces of work, and a few more. */
template <typename... Parameters, typename... Arguments>
static inline void
launch_threads (
    const CudetQueue *queue, void (*kernel) (Parameters...), unsigned threads, int batch, Arguments... arguments)
{
  const unsigned block = 128;
  cudet_launch (queue, kernel,
      { .grid = dim3 (CUDET_DIVIDE_UP (threads, block), batch), .block = block, .starts_early = true }, arguments...);
}

CUDET_DEVICE unsigned
thread_number ()
{
  return blockIdx.x * blockDim.x + threadIdx.x;
}
