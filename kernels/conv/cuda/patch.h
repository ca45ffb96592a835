/* The geometry of a tile's patch, for the planners. */
#pragma once

#include "arguments.h"

/* A convolution along its rows or its columns. */
typedef struct {
  int inputs, outputs, taps, stride, dilation, pad;
} CudetConvAxis;

typedef struct {
  CudetConvAxis y, x;
} CudetConvAxes;

CudetConvAxes cudet_conv_axes (const CudetConvShape *shape);

/* The slots that a tile of outputs needs. It may be far more than any memory holds. */
double cudet_axis_slots (const CudetConvAxis *axis, int tile);

static inline int
cudet_axis_tiles (const CudetConvAxis *axis, int tile)
{
  return (axis->outputs - 1) / tile + 1;
}

/* The shortest tile that needs no more tiles than one of `limit` outputs does. */
static inline int
cudet_axis_even_tile (const CudetConvAxis *axis, int limit)
{
  return cudet_axis_tiles (axis, cudet_axis_tiles (axis, limit));
}

/* A patch that fits shared memory, with the distances in bytes between its rows and its columns. */
CudetPatch cudet_patch (const CudetConvAxes *axes, int tile_height, int tile_width, int row_bytes, int column_bytes);

/* Shares out the copies of `pixel_bytes` of each pixel, which start at multiples of `step` channels. */
void cudet_patch_set_pieces (
    CudetPatch *patch, const CudetConvTensor *input, CudetType type, int step, int pixel_bytes, int threads);
