/* From a frame to a network's input: what the back ends share. */
#pragma once

#include "device/divisor.h"
#include "device/launcher.h"
#include "samples.h"

/* One axis of the input, turned to lie along the stored frame's axis. */
typedef struct {
  int length;                        /* of the input */
  int picture_start, picture_length; /* the part of it that is not padding */
  int frame_start, frame_length;     /* the part of the frame that it shows */
  CudetDivisor halves;               /* twice the picture's length */
  float per_half;
  int step; /* the input's pixels from one position to the next */
} CudetInputAxis;

/* The back ends work in the stored frame's orientation, and turn the picture by where they put each pixel. */
typedef struct {
  const CudetFormat *format; /* for the host alone */
  CudetSamples samples[3];
  int colours;
  CudetInputAxis x, y;
  int origin; /* the input's pixel at x = 0, y = 0 */

  CudetColourMap colour;
  bool rounded;  /* to whole levels */
  bool reversed; /* the input has blue first */
  float scale[3], bias[3];
  float padding[4]; /* as it is stored */

  void *input;
  int channels, pixel_pitch;
  CudetType type;
} CudetInputArguments;

/* A position is `weight` of the way from the sample `first` to `second`, which is the same one or the next. */
typedef struct {
  int first, second;
  float weight;
} CudetTap;

/* Where a position within the picture lies among the frame's pixels. Whole numbers keep it exact at any size. */
CUDET_INLINE CudetTap
cudet_input_tap (const CudetInputAxis *axis, int position)
{
  const int place = (2 * position + 1) * axis->frame_length - axis->picture_length;
  const CudetDivision whole = cudet_divide (place > 0 ? place : 0, axis->halves);
  const int rest = whole.quotient < axis->frame_length - 1 ? whole.remainder : 0;
  const int first = axis->frame_start + whole.quotient;
  const CudetTap tap = { first, first + (rest > 0), (float) rest * axis->per_half };
  return tap;
}

CUDET_LAUNCHER cudet_input_launch (const CudetQueue *queue, const CudetInputArguments *arguments);

#ifndef __cplusplus
#include "device/operation.h"

typedef gboolean CudetInputFunction (CudetStream *stream, const CudetInputArguments *arguments, GError **error);
CUDET_ISA_DECLARE (CudetInputFunction, cudet_input_run);
#endif
