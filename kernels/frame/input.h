/* From a frame to a network's input: what the back ends share. */
#pragma once

#include "device/launcher.h"
#include "samples.h"

/* One axis of the input, turned to lie along the stored frame's axis. */
typedef struct {
  int length;                        /* of the input */
  int picture_start, picture_length; /* the part of it that is not padding */
  int frame_length;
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
  const unsigned length = axis->picture_length, centre = (2u * position + 1) * axis->frame_length;
  const unsigned scaled = centre > length ? centre - length : 0, whole = scaled / (2 * length);
  const unsigned rest = (int) whole < axis->frame_length - 1 ? scaled - whole * 2 * length : 0;
  const CudetTap tap = { (int) whole, (int) whole + (rest > 0), (float) rest / (float) (2 * length) };
  return tap;
}

CUDET_LAUNCHER cudet_input_launch (const CudetQueue *queue, const CudetInputArguments *arguments);

#ifndef __cplusplus
#include "device/operation.h"

typedef gboolean CudetInputFunction (CudetStream *stream, const CudetInputArguments *arguments, GError **error);
CUDET_ISA_DECLARE (CudetInputFunction, cudet_input_run);
#endif
