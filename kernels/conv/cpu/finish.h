/* The last step of every method: sums in the first-level cache get their bias, activation and residual, and go to the
 * output. As a pass of its own it costs one more load and store a vector, and exists once instead of in every tile. */
#pragma once

#include "method.h"

/* One image of the output. */
typedef struct {
  CudetActivation activation;
  CudetResidual order;
  float *output;
  const float *residual;
  size_t output_pitch, residual_pitch; /* from one place to the next; a pixel to begin with */
  bool streaming;                      /* the output is too large for any cache. End the task with a fence. */
} CudetConvTarget;

/* Runs of floats. Run n goes to `places[n]` times the target's pitch, plus `first`. */
typedef struct {
  const float *sums; /* may be read up to a vector past a run */
  int stride, runs, length;
  const int *places;
  int first;
  const float *bias; /* for each float of a run, or NULL */
} CudetConvSums;

#define cudet_conv_finish CUDET_ISA_NAME (cudet_conv_finish)
void cudet_conv_finish (const CudetConvTarget *target, const CudetConvSums *sums);

static inline CudetConvTarget
cudet_conv_target (const CudetConvShape *shape, const CudetConvBuffers *buffers, int image)
{
  const size_t beyond_caches = (size_t) 6 << 20; /* floats */
  const CudetConvParams *params = &shape->params;
  const float *residual = buffers->residual;
  return (CudetConvTarget){
    .activation = params->activation,
    .order = params->residual,
    .output = (float *) buffers->output + image * params->output_pitch.image,
    .residual = residual ? residual + image * params->residual_pitch.image : NULL,
    .output_pitch = params->output_pitch.pixel,
    .residual_pitch = params->residual_pitch.pixel,
    .streaming =
        (size_t) buffers->batch * shape->output_height * shape->output_width * params->output_channels > beyond_caches,
  };
}
