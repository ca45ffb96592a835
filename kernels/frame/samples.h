/* One component of a frame, as the kernels see it whatever the format. */
#pragma once

#include "format.h"

typedef struct {
  uint8_t *first;
  int stride, step; /* in bytes */
  int width, height;
  int shift_x, shift_y; /* a sample covers 1 << shift pixels */
  int wide;             /* 16-bit words, and otherwise bytes */
} CudetSamples;

CUDET_INLINE uint8_t *
cudet_samples_row (const CudetSamples *samples, int y)
{
  return samples->first + (ptrdiff_t) y * samples->stride;
}

/* Whether their samples alternate evenly in one row, as red, green and blue do in RGB. */
CUDET_INLINE bool
cudet_components_take_turns (CudetComponent a, CudetComponent b)
{
  return a.plane == b.plane && a.step == b.step;
}

CUDET_INLINE int
cudet_sample_read (const uint8_t *sample, bool wide)
{
  return wide ? *(const uint16_t *) sample : *sample;
}

/* A sample as it is stored is zero + value * unit, where value runs from 0 to 255, or is centred on 0 for chroma. */
typedef struct {
  float zero, unit;
} CudetLevels;

/* An affine map from a pixel's three stored samples: row n gives channel n, and the last column is added. */
typedef struct {
  float rows[3][4];
} CudetColourMap;
