/* The transforms on both sides of Winograd's products, for one tile of 4x4 outputs. */
#pragma once

#include "finish.h"
#include "points.h"
#include "product.h"

/* At stride 2 a 3x3 kernel's outer taps see the even inputs, as two taps at stride 1 do, and take five points. Its
 * middle tap sees the odd inputs, and the four of them are four more points, with that tap as their weight. */
enum { CUDET_STRIDED_POINTS = 9 };

typedef struct {
  const CudetConvShape *shape;
  const float *bias;  /* with a vector's room after it */
  int columns, count; /* of tiles */
  int side;           /* the points along one axis */
  /* A 6x6 kernel at stride 2 is a 3x3 kernel at stride 1 whose pixels are cells of 2x2. Otherwise a cell is a pixel. */
  int cell;
  int run, run_floats; /* what one row of a cell spans in the input, and that in whole vectors */
} CudetTiles;

/* Each point gets [cell row][run_floats]. */
#define cudet_tile_read CUDET_ISA_NAME (cudet_tile_read)
void cudet_tile_read (const CudetTiles *tiles, int tile, const float *input, float *points, size_t point_stride);

/* Each point holds the block's sums. */
#define cudet_tile_write CUDET_ISA_NAME (cudet_tile_write)
void cudet_tile_write (const CudetTiles *tiles, int tile, const CudetConvTarget *target, const CudetBlock *block,
    const float *points, size_t point_stride);
