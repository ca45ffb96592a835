#include "finish.h"

typedef struct {
  CudetActivation activation;
  CudetResidual order;
  const float *sums, *residual;
  float *output;
} Run;

CUDET_INLINE CudetVec
finished (const Run *run, int at, int count)
{
  CudetVec value = cudet_vec_load (run->sums + at);
  if (run->order == CUDET_RESIDUAL_NONE)
    return cudet_activate (run->activation, value);
  CudetVec residual =
      count == CUDET_LANES ? cudet_vec_load (run->residual + at) : cudet_vec_load_first (run->residual + at, count);
  if (run->order == CUDET_RESIDUAL_BEFORE_ACTIVATION)
    return cudet_activate (run->activation, value + residual);
  return cudet_activate (run->activation, value) + residual;
}

CUDET_INLINE Run
find_run (const CudetConvTarget *target, const CudetConvSums *sums, int index)
{
  size_t place = sums->places[index];
  return (Run) {
    .activation = target->activation,
    .order = target->order,
    .sums = sums->sums + (size_t) index * sums->stride,
    .residual = target->order ? target->residual + sums->first + place * target->residual_pitch : NULL,
    .output = target->output + sums->first + place * target->output_pitch,
  };
}

/* Both come by value, so that the compiler knows that no store changes them. */
CUDET_INLINE void
finish_runs (CudetConvTarget target, CudetConvSums sums, CudetActivationKind kind, CudetResidual order)
{
  target.activation.kind = kind;
  target.order = order;
  int whole = sums.length / CUDET_LANES * CUDET_LANES;
  int rest = sums.length - whole;
  if (whole == CUDET_LANES) {
    for (int index = 0; index < sums.runs; index++) {
      Run run = find_run (&target, &sums, index);
      cudet_vec_store (run.output, finished (&run, 0, CUDET_LANES));
    }
  } else if (whole) {
    for (int index = 0; index < sums.runs; index++) {
      Run run = find_run (&target, &sums, index);
      for (int at = 0; at < whole; at += CUDET_LANES)
        cudet_vec_store (run.output + at, finished (&run, at, CUDET_LANES));
    }
  }
  for (int index = 0; rest && index < sums.runs; index++) {
    Run run = find_run (&target, &sums, index);
    cudet_vec_store_first (run.output + whole, finished (&run, whole, rest), rest);
  }
}

/* Memory is the limit here, so one loop serves every activation. */
static void
stream_runs (CudetConvTarget target, CudetConvSums sums)
{
  for (int index = 0; index < sums.runs; index++) {
    Run run = find_run (&target, &sums, index);
    int at = (int) (-(uintptr_t) run.output % sizeof (CudetVec) / sizeof (float));
    if (at)
      cudet_vec_store_first (run.output, finished (&run, 0, at), at);
    for (; at + CUDET_LANES <= sums.length; at += CUDET_LANES)
      cudet_vec_stream (run.output + at, finished (&run, at, CUDET_LANES));
    if (at < sums.length)
      cudet_vec_store_first (run.output + at, finished (&run, at, sums.length - at), sums.length - at);
  }
}

/* Streaming part of a cache line is slow, so the runs must be long, or whole lines. */
static bool
can_stream (const CudetConvTarget *target, const CudetConvSums *sums)
{
  uintptr_t starts = (uintptr_t) (target->output + sums->first) | target->output_pitch * sizeof (float);
  return target->streaming && (sums->length >= 256 || (starts | sums->length * sizeof (float)) % 64 == 0);
}

void
cudet_conv_finish (const CudetConvTarget *target, const CudetConvSums *sums)
{
  if (can_stream (target, sums)) {
    stream_runs (*target, *sums);
    return;
  }
#define ACTIVATION(kind)                                       \
  case kind:                                                   \
    if (target->order == CUDET_RESIDUAL_NONE)                  \
      finish_runs (*target, *sums, kind, CUDET_RESIDUAL_NONE); \
    else                                                       \
      finish_runs (*target, *sums, kind, target->order);       \
    break;
  switch (target->activation.kind) {
    CUDET_EACH_ACTIVATION (ACTIVATION)
  }
#undef ACTIVATION
}
