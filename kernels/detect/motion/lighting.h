/* Follows changes of light and exposure, as a gain and an offset for each colour.
 *
 * They are fitted to cells from all over the picture. Each round keeps the samples that the last fit explains best,
 * so objects do not count as long as they cover under half of it. What is left over measures the camera's noise. */
#pragma once

#include "stages.h"

#include <math.h>

#ifdef __cplusplus
#define CUDET_UNROLL /* nvcc unrolls short loops unasked */
#else
#include "conv/cpu/lanes.h"
#endif

enum {
  CUDET_LIGHTING_SAMPLES = 512,
  CUDET_LIGHTING_ROUNDS = 3,
  CUDET_LIGHTING_RESIDUAL_BITS = 8,
  CUDET_LIGHTING_SUMS = 5,
};

/* In quarter levels, so that the sums of their products fit an int. */
typedef struct {
  int background[3], change[3];
} CudetLightingSample;

CUDET_INLINE float *
cudet_background_field (const CudetMotionArguments *arguments, unsigned cell, unsigned field)
{
  const unsigned block = cell / CUDET_MOTION_MODEL_BLOCK;
  return arguments->background +
      ((block * CUDET_MOTION_MODEL_FIELDS + field) * CUDET_MOTION_MODEL_BLOCK + cell % CUDET_MOTION_MODEL_BLOCK);
}

CUDET_INLINE CudetLightingSample
cudet_lighting_sample (const CudetMotionArguments *arguments, int index)
{
  /* Even steps down and steps of the golden ratio across, which no regular pattern lines up with. */
  const unsigned y = index * arguments->height / CUDET_LIGHTING_SAMPLES;
  const unsigned cell = y * arguments->width + ((index * 40503u & 0xffff) * arguments->width >> 16);
  CudetLightingSample sample;
  CUDET_UNROLL
  for (unsigned colour = 0; colour < 3; colour++) {
    const float background = *cudet_background_field (arguments, cell, colour);
    sample.background[colour] = background < 0 ? 0 : background > 255 ? 4 * 255 : (int) (4 * background);
    sample.change[colour] = (int) (4 * arguments->picture[4 * cell + colour]) - sample.background[colour];
  }
  return sample;
}

CUDET_INLINE CudetLighting
cudet_lighting_unchanged (void)
{
  const CudetLighting lighting = { { 1, 1, 1 }, { 0, 0, 0 }, 0, 0 };
  return lighting;
}

CUDET_INLINE int
cudet_lighting_residual (const CudetLighting *fit, const CudetLightingSample *sample)
{
  float sum = 0;
  CUDET_UNROLL
  for (int colour = 0; colour < 3; colour++) {
    const float expected = (fit->gain[colour] - 1) * (float) sample->background[colour] + 4 * fit->offset[colour];
    sum += fabsf ((float) sample->change[colour] - expected);
  }
  const int residual = (int) (sum * (1.0f / 3)), most = (1 << CUDET_LIGHTING_RESIDUAL_BITS) - 1;
  return residual < most ? residual : most;
}

CUDET_INLINE bool
cudet_lighting_is_explained (int residual, int median)
{
  return residual <= median + median / 2 + 4;
}

CUDET_INLINE void
cudet_lighting_add (int sums[CUDET_LIGHTING_SUMS], const CudetLightingSample *sample, int colour)
{
  const int background = sample->background[colour], change = sample->change[colour];
  sums[0] += 1;
  sums[1] += background;
  sums[2] += change;
  sums[3] += background * background;
  sums[4] += background * change;
}

/* A change of light raises the median until it is fitted, so the last frame's may be the better measure. */
CUDET_INLINE int
cudet_lighting_noise (const CudetLighting *last, int median)
{
  return last->frames > 1 && last->residual < median ? last->residual : median;
}

/* Least squares. A picture with little more contrast than noise says nothing of gain, which then stays near one. */
CUDET_INLINE void
cudet_lighting_solve (CudetLighting *fit, int colour, const int sums[CUDET_LIGHTING_SUMS], int noise)
{
  const int64_t count = sums[0], background = sums[1], change = sums[2], doubt = 256 + 2 * noise * noise;
  const float slope = (float) (count * sums[4] - background * change) /
      (float) (count * sums[3] - background * background + count * count * doubt);
  fit->gain[colour] = 1 + (slope < -0.75f ? -0.75f : slope);
  fit->offset[colour] = ((float) change - (fit->gain[colour] - 1) * (float) background) / (float) (4 * count);
}

/* A frame that is explained far worse than the last one shows another scene, and starts a new background. */
CUDET_INLINE void
cudet_lighting_finish (CudetLighting *lighting, CudetLighting fit, int median)
{
  const bool cut = lighting->frames > 1 && median > 2 * lighting->residual + 24;
  fit.frames = cut ? 1 : lighting->frames + (lighting->frames < 3);
  fit.residual = median;
  *lighting = fit;
}
