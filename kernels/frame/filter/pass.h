/* One pass of a filter over a plane: what the back ends share.
 *
 * A pass takes each row as one run of samples, whatever components take turns in it, and dilates the matrix so that
 * it meets only samples of the same component. So no format is ever unpacked into planes. */
#pragma once

#include "device/launcher.h"
#include "frame/samples.h"

#define CUDET_FILTER_MAX_SIDE 31

typedef enum {
  CUDET_FILTER_SUM,
  CUDET_FILTER_ABSOLUTE, /* the sum without its sign */
  CUDET_FILTER_LENGTH,   /* of a vector of two sums */
  CUDET_FILTER_NOTHING,  /* zero: the chroma of a picture of edges */
} CudetFilterResult;

typedef struct {
  CudetSamples from, to;
  CudetSamples others; /* where the samples that are not filtered come from */
  int dilation;
  int left, top; /* the samples and the rows that the matrix reaches back */

  /* A sample is result * scale + bias, clipped from 0 to `largest`, rounded, and shifted left. The arrays go by its
   * place in the row, modulo 4. */
  CudetFilterResult result;
  float scale[4], bias[4], largest;
  int shift;
  uint32_t kept; /* all ones in the bytes that come from `others`; only 8-bit formats have any */
} CudetFilterPass;

/* The border's sample of the same component, for a place beyond either end of a row. */
CUDET_INLINE int
cudet_filter_place (const CudetFilterPass *pass, int x)
{
  const int step = pass->dilation, length = pass->from.width;
  return x < 0 ? step - 1 - (-x - 1) % step : x >= length ? length - step + x % step : x;
}

CUDET_INLINE const uint8_t *
cudet_filter_row (const CudetFilterPass *pass, int y)
{
  return cudet_samples_row (&pass->from, y < 0 ? 0 : y < pass->from.height ? y : pass->from.height - 1);
}

/* On a GPU, some rows of a pass as floats. `pitch` and `margin` are multiples of four. */
typedef struct {
  float *values;
  int first_row, rows;
  int pitch, margin; /* the floats from row to row, and in front of each row's first sample */
  size_t second;     /* the floats from the first sums to the second */
} CudetFilterBand;

CUDET_LAUNCHER cudet_filter_unpack_launch (
    const CudetQueue *queue, const CudetFilterPass *pass, const CudetFilterBand *band);
CUDET_LAUNCHER cudet_filter_pack_launch (
    const CudetQueue *queue, const CudetFilterPass *pass, const CudetFilterBand *band);
