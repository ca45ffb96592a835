/* A square of floats in vectors, loaded from and stored to a tensor in any order. */
#pragma once

#include "device/simd.h"
#include "device/threads.h"

#include <glib.h>

#if CUDET_LANES == 16
#define CUDET_ZIP_LOW 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23
#define CUDET_ZIP_HIGH 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31
#elif CUDET_LANES == 8
#define CUDET_ZIP_LOW 0, 8, 1, 9, 2, 10, 3, 11
#define CUDET_ZIP_HIGH 4, 12, 5, 13, 6, 14, 7, 15
#else
#define CUDET_ZIP_LOW 0, 4, 1, 5
#define CUDET_ZIP_HIGH 2, 6, 3, 7
#endif

#ifdef __clang__
#define CUDET_SHUFFLE(a, b, lanes) __builtin_shufflevector (a, b, lanes)
#else
#define CUDET_SHUFFLE(a, b, lanes) __builtin_shuffle (a, b, (CudetIntVec) { lanes })
#endif

/* The part of a tile that is in use, and how it lies in memory. */
typedef struct {
  int lanes, rows;
  ptrdiff_t lane_stride, row_stride;
} CudetTileShape;

/* Zipping the two halves rotates the bits of an element's number by one, so log2 (lanes) rounds swap row and lane. */
CUDET_INLINE void
cudet_tile_transpose (CudetVec *tile)
{
#pragma GCC unroll 4
  for (int round = 1; round < CUDET_LANES; round *= 2) {
    CudetVec zipped[CUDET_LANES];
#pragma GCC unroll 8
    for (int row = 0; row < CUDET_LANES; row += 2) {
      zipped[row] = CUDET_SHUFFLE (tile[row / 2], tile[(row + CUDET_LANES) / 2], CUDET_ZIP_LOW);
      zipped[row + 1] = CUDET_SHUFFLE (tile[row / 2], tile[(row + CUDET_LANES) / 2], CUDET_ZIP_HIGH);
    }
#pragma GCC unroll 16
    for (int row = 0; row < CUDET_LANES; row++)
      tile[row] = zipped[row];
  }
}

static inline void
cudet_tile_load (CudetVec *tile, const float *from, CudetTileShape shape)
{
  if (shape.lane_stride == 1) {
    for (int row = 0; row < shape.rows; row++)
      tile[row] = cudet_vec_load_first (from + row * shape.row_stride, shape.lanes);
  } else if (shape.lane_stride == 0) {
    for (int row = 0; row < shape.rows; row++)
      tile[row] = cudet_vec_splat (from[row * shape.row_stride]);
  } else if (shape.row_stride == 1 && shape.rows > 2) {
    CudetVec crossed[CUDET_LANES];
#pragma GCC unroll 16
    for (int lane = 0; lane < CUDET_LANES; lane++)
      crossed[lane] = cudet_vec_load_first (from + MIN (lane, shape.lanes - 1) * shape.lane_stride, shape.rows);
    cudet_tile_transpose (crossed);
#pragma GCC unroll 16
    for (int row = 0; row < CUDET_LANES; row++)
      tile[row] = crossed[row];
  } else {
    for (int row = 0; row < shape.rows; row++)
      for (int lane = 0; lane < CUDET_LANES; lane++)
        tile[row][lane] = from[row * shape.row_stride + MIN (lane, shape.lanes - 1) * shape.lane_stride];
  }
}

static inline void
cudet_tile_store (float *to, const CudetVec *tile, CudetTileShape shape)
{
  if (shape.lane_stride == 1) {
    for (int row = 0; row < shape.rows; row++)
      cudet_vec_store_first (to + row * shape.row_stride, tile[row], shape.lanes);
  } else if (shape.row_stride == 1 && shape.rows > 2) {
    CudetVec crossed[CUDET_LANES];
#pragma GCC unroll 16
    for (int row = 0; row < CUDET_LANES; row++)
      crossed[row] = tile[MIN (row, shape.rows - 1)];
    cudet_tile_transpose (crossed);
    for (int lane = 0; lane < shape.lanes; lane++)
      cudet_vec_store_first (to + lane * shape.lane_stride, crossed[lane], shape.rows);
  } else {
    for (int row = 0; row < shape.rows; row++)
      for (int lane = 0; lane < shape.lanes; lane++)
        to[row * shape.row_stride + lane * shape.lane_stride] = tile[row][lane];
  }
}

/* A loop over `items` that threads share in runs, each long enough to be worth a task. */
typedef struct {
  void (*run) (const void *arguments, int first, int end);
  const void *arguments;
  int items, per_task;
} CudetLoop;

static inline void
cudet_loop_task (void *data, int task, int thread G_GNUC_UNUSED)
{
  const CudetLoop *loop = data;
  int first = task * loop->per_task;
  loop->run (loop->arguments, first, first + MIN (loop->per_task, loop->items - first));
}

static inline void
cudet_loop (void (*run) (const void *, int, int), const void *arguments, int items, int64_t elements_per_item)
{
  const int64_t elements_per_task = 8192;
  CudetLoop loop = { run, arguments, items, (int) CUDET_DIVIDE_UP (elements_per_task, elements_per_item) };
  cudet_parallel (CUDET_DIVIDE_UP (items, loop.per_task), cudet_loop_task, &loop);
}
