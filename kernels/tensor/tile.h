/* A square of floats in vectors, loaded from and stored to a tensor in any order. */
#pragma once

#include "device/simd.h"

#include <glib.h>

/* The part of a tile that is in use, and how it lies in memory. */
typedef struct {
  int lanes, rows;
  ptrdiff_t lane_stride, row_stride;
} CudetTileShape;

/* The lanes of two rows, numbered through, once one bit of the row's number has changed places with that of the lane's.
 */
#define CUDET_UPPER_LANE(lane, bit) ((lane) & (bit) ? CUDET_LANES + (lane) - (bit) : (lane))
#define CUDET_LOWER_LANE(lane, bit) (CUDET_UPPER_LANE (lane, bit) + (bit))
#define CUDET_4_LANES(pick, bit, first) \
  pick (first, bit), pick ((first) + 1, bit), pick ((first) + 2, bit), pick ((first) + 3, bit)
#define CUDET_8_LANES(pick, bit, first) CUDET_4_LANES (pick, bit, first), CUDET_4_LANES (pick, bit, (first) + 4)
#define CUDET_16_LANES(pick, bit, first) CUDET_8_LANES (pick, bit, first), CUDET_8_LANES (pick, bit, (first) + 8)
#define CUDET_ALL_LANES G_PASTE (G_PASTE (CUDET_, CUDET_LANES), _LANES)

#define CUDET_EXCHANGE_BIT(tile, bit)                                                        \
  _Pragma ("GCC unroll 8") for (int pair = 0; pair < CUDET_LANES / 2; pair++)                \
  {                                                                                          \
    CudetVec *upper = (tile) + pair + (pair & -(bit)), a = upper[0], b = upper[bit];         \
    upper[0] = __builtin_shufflevector (a, b, CUDET_ALL_LANES (CUDET_UPPER_LANE, bit, 0));   \
    upper[bit] = __builtin_shufflevector (a, b, CUDET_ALL_LANES (CUDET_LOWER_LANE, bit, 0)); \
  }

CUDET_INLINE void
cudet_tile_transpose (CudetVec *tile){ CUDET_EXCHANGE_BIT (tile, 1) CUDET_EXCHANGE_BIT (tile, 2)
#if CUDET_LANES > 4
      CUDET_EXCHANGE_BIT (tile, 4)
#endif
#if CUDET_LANES > 8
          CUDET_EXCHANGE_BIT (tile, 8)
#endif
}

/* The tile's rows are `spacing` vectors apart. A load may write all of them. */
CUDET_INLINE void cudet_tile_load (CudetVec *tile, ptrdiff_t spacing, const float *from, CudetTileShape shape)
{
  if (shape.lane_stride == 1) {
    for (int row = 0; row < shape.rows; row++)
      tile[row * spacing] = cudet_vec_load_first (from + row * shape.row_stride, shape.lanes);
  } else if (shape.lane_stride == 0) {
    for (int row = 0; row < shape.rows; row++)
      tile[row * spacing] = cudet_vec_splat (from[row * shape.row_stride]);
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
      for (int lane = 0; lane < shape.lanes; lane++)
        to[row * shape.row_stride + lane * shape.lane_stride] = tile[row * spacing][lane];
  }
}
