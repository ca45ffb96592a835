/* From a pixel's samples to its elements in the input, for a CPU vector or a CUDA thread.
 *
 * Detectors are trained and checked on pictures that were decoded to RGB and then scaled. So each pixel takes the
 * chroma sample that covers it, and is clipped to real colours before it is mixed with its neighbours, and the mix is
 * rounded to a whole level. Interpolating chroma, clipping last or not rounding moves the detections' scores more. */
#pragma once

#include "conv/activate.h"
#include "input.h"

/* The three samples, or the three colours, of a pixel. */
typedef struct {
  CudetVec first, second, third;
} CudetPixel;

CUDET_VEC_FUNCTION CudetVec
cudet_add_share (CudetVec sum, CudetVec value, float weight)
{
  return cudet_vec_fma (value, cudet_vec_splat (weight), sum);
}

CUDET_VEC_FUNCTION CudetVec
cudet_colour_clip (CudetVec colour)
{
#if !defined(__cplusplus) && CUDET_LANES == 8
  /* Floats from zero up are in the order of their bits, and whole numbers do not queue behind the multiplications. */
  return (CudetVec) _mm256_min_epi32 (
      _mm256_max_epi32 ((__m256i) colour, _mm256_setzero_si256 ()), (__m256i) cudet_vec_splat (255));
#else
  return cudet_vec_clip (colour, 0, 255);
#endif
}

/* Red, green and blue. It leaves out the weights that the model makes zero, and luma has one weight, as have R, G and
 * B. */
CUDET_VEC_FUNCTION CudetPixel
cudet_pixel_colours (CudetPixel samples, const CudetColourMap *map, CudetColourModel model)
{
  const float *red = map->rows[0], *green = map->rows[1], *blue = map->rows[2];
  const bool rgb = model == CUDET_COLOUR_RGB;
  CudetPixel sums = { cudet_add_share (cudet_vec_splat (red[3]), samples.first, red[0]),
    cudet_add_share (cudet_vec_splat (green[3]), rgb ? samples.second : samples.first, red[0]),
    cudet_add_share (cudet_vec_splat (blue[3]), rgb ? samples.third : samples.first, red[0]) };
  if (model == CUDET_COLOUR_YUV) {
    sums.first = cudet_add_share (sums.first, samples.third, red[2]);
    sums.second = cudet_add_share (cudet_add_share (sums.second, samples.second, green[1]), samples.third, green[2]);
    sums.third = cudet_add_share (sums.third, samples.second, blue[1]);
  } else if (!rgb) {
    sums.second = sums.third = sums.first;
  }
  const CudetPixel colours = { cudet_colour_clip (sums.first), cudet_colour_clip (sums.second),
    cudet_colour_clip (sums.third) };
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
cudet_input_between (
    const CudetColourMap *map, CudetColourModel model, CudetPixel left, CudetPixel right, CudetVec weight)
{
  return cudet_pixel_mix (cudet_pixel_colours (left, map, model), cudet_pixel_colours (right, map, model), weight);
}

CUDET_VEC_FUNCTION CudetVec
cudet_input_normalise (const CudetInputArguments *arguments, int channel, CudetVec value)
{
  /* Halves go up, as in OpenCV. Adding 2^23 leaves a float no room for a fraction. */
  if (arguments->rounded)
    value = value + 0x1p-9f + 0x1p23f - 0x1p23f;
  return cudet_vec_fma (value, cudet_vec_splat (arguments->scale[channel]), cudet_vec_splat (arguments->bias[channel]));
}

CUDET_VEC_FUNCTION CudetPixel
cudet_input_elements (const CudetInputArguments *arguments, CudetPixel colours)
{
  CudetVec first = arguments->reversed ? colours.third : colours.first;
  /* BT.601's weights, which is how the usual picture libraries make grey. */
  if (arguments->channels == 1)
    first = cudet_add_share (cudet_add_share (colours.first * 0.299f, colours.second, 0.587f), colours.third, 0.114f);
  const CudetPixel elements = { cudet_input_normalise (arguments, 0, first),
    cudet_input_normalise (arguments, 1, colours.second),
    cudet_input_normalise (arguments, 2, arguments->reversed ? colours.first : colours.third) };
  return elements;
}
