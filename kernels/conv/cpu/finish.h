/* The last step of every method. Sums, which start from their bias, get their activation while they are still in
 * registers, and go straight to the output. Those that cannot (a residual, less than a vector of channels, a change of
 * order) wait in the first-level cache for cudet_conv_finish (), which exists once instead of in every tile. */
#pragma once

#include "conv/activate.h"
#include "lanes.h"
#include "method.h"

#define CUDET_EACH_ACTIVATION(X)  \
  X (CUDET_ACTIVATION_NONE)       \
  X (CUDET_ACTIVATION_RELU)       \
  X (CUDET_ACTIVATION_LEAKY_RELU) \
  X (CUDET_ACTIVATION_CLIP)       \
  X (CUDET_ACTIVATION_SIGMOID)    \
  X (CUDET_ACTIVATION_SILU) X (CUDET_ACTIVATION_HARD_SIGMOID) X (CUDET_ACTIVATION_HARD_SWISH)

/* `count` must be a constant, so that the sums stay in registers. */
CUDET_INLINE void
cudet_activate_all (const CudetActivation *activation, CudetVec *sums, const int count)
{
#define ACTIVATION(kind)                                                                                   \
  case kind:                                                                                               \
    CUDET_UNROLL                                                                                           \
    for (int i = 0; i < count; i++)                                                                        \
      sums[i] = cudet_activate ((CudetActivation) { kind, activation->alpha, activation->beta }, sums[i]); \
    break;
  switch (activation->kind) {
    CUDET_EACH_ACTIVATION (ACTIVATION)
  }
#undef ACTIVATION
}

/* One image of the output. */
typedef struct {
  CudetActivation activation;
  CudetResidual order;
  float *output;
  const float *residual;
  size_t output_pitch, residual_pitch; /* from one place to the next; a pixel to begin with */
  bool streaming;                      /* stores may pass the caches by. End the task with a fence. */
} CudetConvTarget;

/* Runs of floats. Run n goes to `places[n]` times the target's pitch, plus `first`. */
typedef struct {
  const float *sums; /* may be read up to a vector past a run */
  int stride, runs, length;
  const int *places;
  int first;
} CudetConvSums;

#define cudet_conv_finish CUDET_ISA_NAME (cudet_conv_finish)
void cudet_conv_finish (const CudetConvTarget *target, const CudetConvSums *sums);

static inline CudetConvTarget
cudet_conv_target (const CudetConvShape *shape, const CudetConvCall *call, int image)
{
  const CudetConvBuffers *buffers = call->buffers;
  const size_t beyond_caches = (size_t) 6 << 20; /* floats */
  const CudetConvParams *params = &shape->params;
  const float *residual = buffers->residual;
  size_t floats = (size_t) buffers->batch * cudet_range_length (call->rows) * cudet_range_length (call->columns) *
      params->output_channels;
  return (CudetConvTarget) {
    .activation = params->activation,
    .order = params->residual,
    .output = (float *) buffers->output + image * params->output_pitch.image,
    .residual = residual ? residual + image * params->residual_pitch.image : NULL,
    .output_pitch = params->output_pitch.pixel,
    .residual_pitch = params->residual_pitch.pixel,
    /* Narrower vectors fill only part of a cache line, and their arithmetic takes longer than ordinary stores do. */
    .streaming = CUDET_LANES == CUDET_LINE_FLOATS && floats > beyond_caches,
  };
}
