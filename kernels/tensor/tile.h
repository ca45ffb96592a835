/* A square of floats in vectors, loaded from and stored to a tensor in any order. */
#pragma once

#include "device/transpose.h"

/* The part of a tile that is in use, and how it lies in memory. */
typedef struct {
  int lanes, rows;
  ptrdiff_t lane_stride, row_stride;
} CudetTileShape;

/* The tile's rows are `spacing` vectors apart. A load may write all of them. */
CUDET_INLINE void
cudet_tile_load (CudetVec *tile, ptrdiff_t spacing, const float *from, CudetTileShape shape)
{
  if (shape.lane_stride == 1) {
    for (int row = 0; row < shape.rows; row++)
      tile[row * spacing] = cudet_vec_load_first (from + row * shape.row_stride, shape.lanes);
  } else if (shape.lane_stride == 0) {
    for (int row = 0; row < shape.rows; row++)
      tile[row * spacing] = cudet_vec_splat (from[row * shape.row_stride]);
  } else if (shape.lanes == CUDET_LANES && (shape.row_stride != 1 || shape.rows <= 2)) {
    for (int row = 0; row < shape.rows; row++, from += shape.row_stride) {
      CudetVec gathered = { 0 };
#pragma GCC unroll 16
      for (int lane = 0; lane < CUDET_LANES; lane++)
        gathered[lane] = from[lane * shape.lane_stride];
      tile[row * spacing] = gathered;
    }
  } else if (shape.row_stride == 1) {
    CudetVec crossed[CUDET_LANES];
#pragma GCC unroll 16
    for (int lane = 0; lane < CUDET_LANES; lane++) {
      crossed[lane] = cudet_vec_load_first (from, shape.rows);
      from += lane + 1 < shape.lanes ? shape.lane_stride : 0;
    }
    cudet_tile_transpose (crossed);
#pragma GCC unroll 16
    for (int row = 0; row < CUDET_LANES; row++)
      tile[row * spacing] = crossed[row];
  } else {
    for (int row = 0; row < shape.rows; row++)
      for (int lane = 0; lane < CUDET_LANES; lane++)
        tile[row * spacing][lane] = from[row * shape.row_stride + MIN (lane, shape.lanes - 1) * shape.lane_stride];
  }
}

static inline void
cudet_tile_store (float *to, const CudetVec *tile, ptrdiff_t spacing, CudetTileShape shape)
{
  if (shape.lane_stride == 1) {
    for (int row = 0; row < shape.rows; row++)
      cudet_vec_store_first (to + row * shape.row_stride, tile[row * spacing], shape.lanes);
  } else if (shape.row_stride == 1 && shape.rows > CUDET_LANES / 2) {
    CudetVec crossed[CUDET_LANES];
#pragma GCC unroll 16
    for (int row = 0; row < CUDET_LANES; row++)
      crossed[row] = tile[MIN (row, shape.rows - 1) * spacing];
    cudet_tile_transpose (crossed);
    for (int lane = 0; lane < shape.lanes; lane++)
      cudet_vec_store_first (to + lane * shape.lane_stride, crossed[lane], shape.rows);
  } else {
    for (int row = 0; row < shape.rows; row++)
#pragma GCC unroll 16
      for (int lane = 0; lane < CUDET_LANES; lane++)
        if (lane < shape.lanes)
          to[row * shape.row_stride + lane * shape.lane_stride] = tile[row * spacing][lane];
  }
}
