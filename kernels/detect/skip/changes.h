/* The mask of what has changed, for the CPU and for a CUDA thread.
 *
 * A cell is the mean of 2x2 of the picture's pixels, which halves the noise. Its change is that of the colour that
 * differs most from the reference. */
#pragma once

#include "device/launcher.h"

typedef struct __attribute__ ((aligned (16))) {
  float channels[4];
} CudetColour;

typedef struct {
  int columns, rows;          /* of cells */
  const CudetColour *picture; /* twice as wide and as high */
  const CudetColour *reference;
  CudetColour *cells;
  float *changes;
} CudetChangeArguments;

CUDET_INLINE void
cudet_cell_compare (const CudetChangeArguments *arguments, int column, int row)
{
  const ptrdiff_t pitch = (ptrdiff_t) 2 * arguments->columns, cell = (ptrdiff_t) row * arguments->columns + column;
  const CudetColour *first = arguments->picture + 2 * (row * pitch + column);
  const CudetColour a = first[0], b = first[1], c = first[pitch], d = first[pitch + 1];
  const CudetColour reference = arguments->reference[cell];
  CudetColour mean, change;
  for (int channel = 0; channel < 4; channel++) {
    mean.channels[channel] =
        (a.channels[channel] + b.channels[channel] + c.channels[channel] + d.channels[channel]) / 4;
    change.channels[channel] = __builtin_fabsf (mean.channels[channel] - reference.channels[channel]);
  }
  const float greater = change.channels[0] > change.channels[1] ? change.channels[0] : change.channels[1];
  arguments->cells[cell] = mean;
  arguments->changes[cell] = greater > change.channels[2] ? greater : change.channels[2];
}

CUDET_LAUNCHER cudet_changes_launch (const CudetQueue *queue, const CudetChangeArguments *arguments);
