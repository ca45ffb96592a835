/* The peak of each tile of a mask. A warp takes a span of tiles about 128 pixels wide. Each lane runs down four columns
 * with one load a row, and then the columns' peaks are shared out by tile. */
#include "compact/arguments.h"

#include <device/intrinsics.cuh>

namespace
{

constexpr int WARPS = 4, SPAN = 128;

struct Shared {
  unsigned columns[WARPS][SPAN];
};

/* Raises the peaks of `columns` columns, from one to four, to those of `rows` rows. */
CUDET_DEVICE void
run_down (const uint8_t *top, int pitch, int rows, int columns, unsigned (&peaks)[4])
{
  constexpr int LOADS = 16;
  if (columns == 4 && ((uintptr_t) top | (unsigned) pitch) % 4 == 0) {
    for (int first = 0; first < rows; first += LOADS) {
      unsigned quads[LOADS];
#pragma unroll
      for (int row = 0; row < LOADS; row++)
        quads[row] =
            first + row < rows ? *reinterpret_cast<const unsigned *> (top + (size_t) (first + row) * pitch) : 0;
#pragma unroll
      for (const unsigned quad : quads)
#pragma unroll
        for (int column = 0; column < 4; column++)
          peaks[column] = max (peaks[column], quad >> 8 * column & 0xff);
    }
  } else {
#pragma unroll 4
    for (int row = 0; row < rows; row++)
#pragma unroll
      for (int column = 0; column < 4; column++)
        peaks[column] = max (peaks[column], column < columns ? (unsigned) top[(size_t) row * pitch + column] : 0u);
  }
}

__global__ void
__launch_bounds__ (WARPS * 32) peaks_kernel (const CudetTiles tiles, int span_tiles, int row_spans)
{
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  const unsigned span = blockIdx.x * WARPS + warp;
  const int row = (int) (span / row_spans), first_tile = (int) (span % row_spans) * span_tiles;
  cudet_let_next_start ();
  cudet_wait_for_inputs ();
  if (row >= tiles.rows)
    return;

  const int left = first_tile * tiles.size, top = row * tiles.size;
  const int width = min (span_tiles * tiles.size, tiles.width - left), height = min (tiles.size, tiles.height - top);
  unsigned peaks[4] = {};
  /* Only a span of one wide tile takes several turns, and then it does not matter which column had the peak. */
  for (int x = lane * 4; x < width; x += SPAN)
    run_down (tiles.pixels + (size_t) top * tiles.pitch + left + x, tiles.pitch, height, min (4, width - x), peaks);
  unsigned *columns = cudet_shared<Shared> ()->columns[warp];
  *reinterpret_cast<uint4 *> (columns + lane * 4) = make_uint4 (peaks[0], peaks[1], peaks[2], peaks[3]);
  __syncwarp ();

  const int size = min (tiles.size, SPAN);
  for (int tile = lane; tile < min (span_tiles, tiles.columns - first_tile); tile += 32) {
    unsigned peak = 0;
#pragma unroll 4
    for (int column = 0; column < size; column++)
      peak = max (peak, columns[tile * size + column]);
    tiles.peaks[(size_t) row * tiles.columns + first_tile + tile] = (uint8_t) peak;
  }
}

} // namespace

CUDET_LAUNCHER
cudet_peaks_launch (const CudetQueue *queue, const CudetTiles *tiles)
{
  /* Spans of a multiple of four tiles start on aligned addresses, whatever the tiles' size. */
  const int fitting = SPAN / tiles->size;
  const int span_tiles = fitting >= 4 ? fitting / 4 * 4 : fitting > 0 ? fitting : 1;
  const int row_spans = CUDET_DIVIDE_UP (tiles->columns, span_tiles);
  cudet_launch (queue, peaks_kernel,
      { .grid = dim3 (CUDET_DIVIDE_UP (row_spans * tiles->rows, WARPS)),
          .block = dim3 (WARPS * 32),
          .shared_bytes = sizeof (Shared),
          .starts_early = true },
      *tiles, span_tiles, row_spans);
}
