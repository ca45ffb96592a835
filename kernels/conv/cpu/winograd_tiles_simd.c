#include "winograd_tiles.h"

enum { OUT = CUDET_POINT_OUTPUTS, MAX_SIDE = CUDET_STRIDED_POINTS };

/* A tile's window on the input. Its corner may be outside. */
typedef struct {
  const float *corner;
  ptrdiff_t pixel_pitch, row_pitch;
  CudetRange rows, columns; /* those that are inside */
} Window;

CUDET_INLINE void
to_points (const CudetVec *in, CudetVec *points, const int side)
{
  if (side == CUDET_POINTS) {
    cudet_points_from_inputs (in, points);
    return;
  }
  cudet_points_from_inputs ((CudetVec[]) { in[0], in[2], in[4], in[6], in[8], in[8] }, points);
  CUDET_UNROLL
  for (int i = 0; i < OUT; i++)
    points[CUDET_POINTS - 1 + i] = in[2 * i + 1];
}

CUDET_INLINE void
from_points (const CudetVec *points, CudetVec out[OUT], const int side)
{
  cudet_points_to_sums ((CudetVec[]) { points[0], points[1], points[2], points[3], points[4], points[side - 1] }, out);
  CUDET_UNROLL
  for (int i = 0; i < side - CUDET_POINTS; i++)
    out[i] += points[CUDET_POINTS - 1 + i];
}

CUDET_INLINE void
read_vector (
    const Window *window, int channel, int channels, const bool inside, float *to, size_t point_stride, const int side)
{
  CudetVec columns[MAX_SIDE][MAX_SIDE];
  const float *row = window->corner + channel;
  for (int y = 0; y < side; y++, row += window->row_pitch) {
    CudetVec pixels[MAX_SIDE], points[MAX_SIDE];
    CUDET_OPAQUE (row);
    CUDET_UNROLL
    for (int x = 0; x < side; x++) {
      if (inside)
        pixels[x] = cudet_vec_load (row + x * window->pixel_pitch);
      else if (y >= window->rows.first && y < window->rows.end && x >= window->columns.first && x < window->columns.end)
        pixels[x] = cudet_vec_load_first (row + x * window->pixel_pitch, channels);
      else
        pixels[x] = cudet_vec_splat (0);
    }
    to_points (pixels, points, side);
    CUDET_UNROLL
    for (int x = 0; x < side; x++)
      columns[x][y] = points[x];
  }
  to += channel;
  for (int x = 0; x < side; x++, to += point_stride) {
    CudetVec points[MAX_SIDE];
    to_points (columns[x], points, side);
    CUDET_OPAQUE (to);
    CUDET_UNROLL
    for (size_t y = 0; y < (size_t) side; y++)
      cudet_vec_store (to + y * side * point_stride, points[y]);
  }
}

CUDET_INLINE void
read_tile (const CudetTiles *tiles, int tile, const float *input, float *to, size_t point_stride, const int side)
{
  const CudetConvParams *params = &tiles->shape->params;
  int cell = tiles->cell;
  int top = tile / tiles->columns * OUT * params->stride_y - params->pad_top;
  int left = tile % tiles->columns * OUT * params->stride_x - params->pad_left;
  ptrdiff_t pitch = (ptrdiff_t) params->input_pitch.pixel;
  for (int row = top; row < top + cell; row++, to += tiles->run_floats) {
    Window window = {
      .corner = input + ((ptrdiff_t) row * params->width + left) * pitch,
      .pixel_pitch = cell * pitch,
      .row_pitch = cell * pitch * params->width,
    };
    /* A last vector reads on into the next pixels, where the image has enough of them. Those lanes are never used. */
    int64_t last_row = row + (int64_t) (side - 1) * cell, end_column = left + (int64_t) side * cell;
    bool inside = row >= 0 && left >= 0 && last_row < params->height && end_column <= params->width;
    int64_t floats_after = ((params->height - last_row) * params->width - end_column) * pitch;
    int whole = !inside ? 0 : floats_after >= CUDET_LANES ? tiles->run : tiles->run / CUDET_LANES * CUDET_LANES;
    int channel = 0;
    for (; channel < whole; channel += CUDET_LANES)
      read_vector (&window, channel, CUDET_LANES, true, to, point_stride, side);
    if (channel >= tiles->run)
      continue;
    window.rows = cudet_range_inside (row, cell, side, params->height);
    window.columns = cudet_range_inside (left, cell, side, params->width);
    for (; channel < tiles->run; channel += CUDET_LANES)
      read_vector (&window, channel, MIN (CUDET_LANES, tiles->run - channel), false, to, point_stride, side);
  }
}

void
cudet_tile_read (const CudetTiles *tiles, int tile, const float *input, float *points, size_t point_stride)
{
  if (tiles->side == CUDET_POINTS)
    read_tile (tiles, tile, input, points, point_stride, CUDET_POINTS);
  else
    read_tile (tiles, tile, input, points, point_stride, CUDET_STRIDED_POINTS);
}

typedef CudetVec Pixels[OUT][OUT][CUDET_MAX_COLUMNS];

CUDET_INLINE void
write_vector (const float *from, size_t point_stride, CudetVec bias, Pixels pixels, size_t vector, const int side)
{
  CudetVec columns[OUT][MAX_SIDE];
  CUDET_UNROLL
  for (int y = 0; y < side; y++, from += side * point_stride) {
    CudetVec points[MAX_SIDE], out[OUT];
    CUDET_OPAQUE (from);
    CUDET_UNROLL
    for (size_t x = 0; x < (size_t) side; x++)
      points[x] = cudet_vec_load (from + x * point_stride);
    from_points (points, out, side);
    CUDET_UNROLL
    for (int x = 0; x < OUT; x++)
      columns[x][y] = out[x];
  }
  CUDET_UNROLL
  for (int x = 0; x < OUT; x++) {
    CudetVec out[OUT];
    from_points (columns[x], out, side);
    CUDET_UNROLL
    for (int y = 0; y < OUT; y++)
      pixels[y][x][vector] = out[y] + bias;
  }
}

void
cudet_tile_write (const CudetTiles *tiles, int tile, const CudetConvTarget *target, const CudetBlock *block,
    const float *points, size_t point_stride)
{
  Pixels pixels;
  for (size_t at = 0; at < (size_t) block->outputs; at += CUDET_LANES) {
    CudetVec bias = cudet_vec_load (tiles->bias + block->first_output + at);
    if (tiles->side == CUDET_POINTS)
      write_vector (points + at, point_stride, bias, pixels, at / CUDET_LANES, CUDET_POINTS);
    else
      write_vector (points + at, point_stride, bias, pixels, at / CUDET_LANES, CUDET_STRIDED_POINTS);
  }

  const CudetConvShape *shape = tiles->shape;
  int top = tile / tiles->columns * OUT, left = tile % tiles->columns * OUT;
  int rows = MIN (OUT, shape->output_height - top), columns = MIN (OUT, shape->output_width - left);
  int places[OUT * OUT + CUDET_LANES];
  for (int y = 0; y < rows; y++)
    cudet_fill_sequence (places + (size_t) y * OUT, OUT, (top + y) * shape->output_width + left, 1);
  int rows_at_once = columns == OUT ? rows : 1;
  for (int y = 0; y < rows; y += rows_at_once)
    cudet_conv_finish (target,
        &(CudetConvSums) {
            .sums = (const float *) pixels[y],
            .stride = CUDET_MAX_COLUMNS * CUDET_LANES,
            .runs = rows_at_once * columns,
            .length = block->outputs,
            .places = places + (size_t) y * OUT,
            .first = block->first_output,
        });
}
