/* From a pixel's samples to its elements in the input, for a CPU vector or a CUDA thread.
 *
 * Detectors are trained and checked on pictures that were decoded to RGB and then scaled. So each pixel takes the
 * chroma sample that covers it, and is clipped to real colours before it is mixed with its neighbours. Interpolating
 * chroma, or clipping last, moves the detections' scores more. */
#pragma once

#include "conv/activate.h"
#include "input.h"

/* The three samples, or the three colours, of a pixel. */
typedef struct {
  CudetVec first, second, third;
} CudetPixel;

CUDET_VEC_FUNCTION CudetVec
cudet_pixel_weigh (CudetPixel pixel, const float row[4])
{
  CudetVec sum = cudet_vec_fma (pixel.first, cudet_vec_splat (row[0]), cudet_vec_splat (row[3]));
  sum = cudet_vec_fma (pixel.second, cudet_vec_splat (row[1]), sum);
  return cudet_vec_fma (pixel.third, cudet_vec_splat (row[2]), sum);
}

CUDET_VEC_FUNCTION CudetPixel
cudet_pixel_colours (CudetPixel samples, const CudetColourMap *map)
{
  const CudetPixel colours = { cudet_vec_clip (cudet_pixel_weigh (samples, map->rows[0]), 0, 255),
    cudet_vec_clip (cudet_pixel_weigh (samples, map->rows[1]), 0, 255),
    cudet_vec_clip (cudet_pixel_weigh (samples, map->rows[2]), 0, 255) };
  return colours;
}

/* `weight` of the way from a to b. */
CUDET_VEC_FUNCTION CudetPixel
cudet_pixel_mix (CudetPixel a, CudetPixel b, CudetVec weight)
{
  const CudetPixel mixed = { cudet_vec_fma (b.first - a.first, weight, a.first),
    cudet_vec_fma (b.second - a.second, weight, a.second), cudet_vec_fma (b.third - a.third, weight, a.third) };
  return mixed;
}

/* The colour between two neighbours in a row. */
CUDET_VEC_FUNCTION CudetPixel
cudet_input_between (const CudetInputArguments *arguments, CudetPixel left, CudetPixel right, CudetVec weight)
{
  return cudet_pixel_mix (
      cudet_pixel_colours (left, &arguments->colour), cudet_pixel_colours (right, &arguments->colour), weight);
}

CUDET_VEC_FUNCTION CudetVec
cudet_input_normalise (const CudetInputArguments *arguments, int channel, CudetVec value)
{
  return cudet_vec_fma (value, cudet_vec_splat (arguments->scale[channel]), cudet_vec_splat (arguments->bias[channel]));
}

CUDET_VEC_FUNCTION CudetPixel
cudet_input_elements (const CudetInputArguments *arguments, CudetPixel colours)
{
  /* BT.601's weights, which is how the usual picture libraries make grey. */
  const float luma[4] = { 0.299f, 0.587f, 0.114f, 0 };
  const CudetVec first = arguments->channels == 1 ? cudet_pixel_weigh (colours, luma) : colours.first;
  const CudetPixel elements = { cudet_input_normalise (arguments, 0, first),
    cudet_input_normalise (arguments, 1, colours.second), cudet_input_normalise (arguments, 2, colours.third) };
  return elements;
}
