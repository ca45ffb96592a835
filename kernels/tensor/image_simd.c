/* Pooling, resizing and picking channels on the CPU, a row of pixels at a time, with vectors along the channels. */
#include "arithmetic.h"
#include "cpu.h"
#include "loop.h"

static float *
pixel (const CudetImage *image, int y, int x)
{
  return (float *) image->data + ((ptrdiff_t) y * image->width + x) * image->pitch;
}

static void
each_row (void (*run) (const void *, int, int), const void *arguments, const CudetImage *output)
{
  cudet_loop (run, arguments, output->height, (int64_t) output->width * output->channels);
}

/* The last vector steps back in place of being partial. */
CUDET_INLINE void
copy_channels (float *to, const float *from, int channels)
{
  if (channels < CUDET_LANES) {
    cudet_vec_store_first (to, cudet_vec_load_first (from, channels), channels);
    return;
  }
  for (int channel = 0; channel < channels; channel += CUDET_LANES) {
    int first = MIN (channel, channels - CUDET_LANES);
    cudet_vec_store (to + first, cudet_vec_load (from + first));
  }
}

/* One output pixel's window. */
typedef struct {
  const float *corner;
  ptrdiff_t right, down;
  int rows, columns;
  float share; /* of each tap in an average */
} Taps;

enum { AT_ONCE = 4 }; /* vectors, to hide the latency of each one's chain */

/* The vectors are `step` apart in the input, and `output_step` in the output. */
CUDET_INLINE void
pool_vectors (Taps taps, bool is_max, int vectors, int lanes, ptrdiff_t step, float *output, ptrdiff_t output_step)
{
  CudetVec results[AT_ONCE];
#pragma GCC unroll 4
  for (int i = 0; i < vectors; i++)
    results[i] = cudet_vec_splat (is_max ? -INFINITY : 0);
  for (int y = 0; y < taps.rows; y++)
    for (int x = 0; x < taps.columns; x++) {
      const float *tap = taps.corner + y * taps.down + x * taps.right;
#pragma GCC unroll 4
      for (int i = 0; i < vectors; i++) {
        CudetVec value = vectors > 1 ? cudet_vec_load (tap + i * step) : cudet_vec_load_first (tap, lanes);
        results[i] = is_max ? cudet_vec_max (results[i], value) : results[i] + value;
      }
    }
#pragma GCC unroll 4
  for (int i = 0; i < vectors; i++)
    cudet_vec_store_first (output + i * output_step, is_max ? results[i] : results[i] * taps.share, lanes);
}

CUDET_INLINE Taps
from_channel (Taps taps, int channel)
{
  taps.corner += channel;
  return taps;
}

/* One pixel, or AT_ONCE whose windows are whole and whose channels fill a vector. */
CUDET_INLINE void
pool_pixels (const CudetPool *pool, Taps taps, bool is_max, int pixels, float *output)
{
  int channel = 0, channels = pool->input.channels;
  for (; pixels > 1 && channel < channels; channel += CUDET_LANES) {
    int first = MIN (channel, channels - CUDET_LANES);
    pool_vectors (from_channel (taps, first), is_max, AT_ONCE, CUDET_LANES,
        (ptrdiff_t) pool->x.stride * pool->input.pitch, output + first, pool->output.pitch);
  }
  for (; channel + AT_ONCE * CUDET_LANES <= channels; channel += AT_ONCE * CUDET_LANES)
    pool_vectors (
        from_channel (taps, channel), is_max, AT_ONCE, CUDET_LANES, CUDET_LANES, output + channel, CUDET_LANES);
  for (; channel < channels; channel += CUDET_LANES)
    pool_vectors (
        from_channel (taps, channel), is_max, 1, MIN (CUDET_LANES, channels - channel), 0, output + channel, 0);
}

static void
pool_rows (const void *arguments, int first, int end)
{
  const CudetPool pool = *(const CudetPool *) arguments;
  const CudetImage *input = &pool.input;
  Taps taps = { .right = (ptrdiff_t) pool.x.dilation * input->pitch,
    .down = (ptrdiff_t) pool.y.dilation * input->width * input->pitch };
  const int64_t reach = (int64_t) (AT_ONCE - 1) * pool.x.stride + (int64_t) (pool.x.size - 1) * pool.x.dilation;
  for (int y = first; y < end; y++) {
    CudetWindowSpan rows = cudet_window_span (pool.pooling, &pool.y, y, input->height);
    taps.rows = rows.count;
    for (int x = 0, pixels; x < pool.output.width; x += pixels) {
      CudetWindowSpan columns = cudet_window_span (pool.pooling, &pool.x, x, input->width);
      taps.corner = pixel (input, rows.first, columns.first);
      taps.columns = columns.count;
      pixels = columns.count == pool.x.size && columns.first + reach < input->width && input->channels >= CUDET_LANES
          ? AT_ONCE
          : 1;
      if (pool.pooling == CUDET_POOL_MAX) {
        pool_pixels (&pool, taps, true, pixels, pixel (&pool.output, y, x));
      } else {
        taps.share = 1 / (float) (rows.divisor * columns.divisor);
        pool_pixels (&pool, taps, false, pixels, pixel (&pool.output, y, x));
      }
    }
  }
}

void
CUDET_ISA_NAME (cudet_cpu_pool) (const CudetPool *pool)
{
  each_row (pool_rows, pool, &pool->output);
}

CUDET_INLINE CudetVec
blend_in_row (const CudetImage *input, int y, CudetTap column, int channel, int lanes)
{
  return cudet_blend (cudet_vec_load_first (pixel (input, y, column.first) + channel, lanes),
      cudet_vec_load_first (pixel (input, y, column.second) + channel, lanes), column.second_share);
}

static void
resize_rows (const void *arguments, int first, int end)
{
  const CudetResize resize = *(const CudetResize *) arguments;
  for (int y = first; y < end; y++)
    for (int x = 0; x < resize.output.width; x++) {
      CudetTap row = resize.rows[y], column = resize.columns[x];
      float *output = pixel (&resize.output, y, x);
      if (!resize.blends) {
        copy_channels (output, pixel (&resize.input, row.first, column.first), resize.output.channels);
        continue;
      }
      for (int channel = 0; channel < resize.output.channels; channel += CUDET_LANES) {
        int lanes = MIN (CUDET_LANES, resize.output.channels - channel);
        CudetVec above = blend_in_row (&resize.input, row.first, column, channel, lanes);
        CudetVec below = blend_in_row (&resize.input, row.second, column, channel, lanes);
        cudet_vec_store_first (output + channel, cudet_blend (above, below, row.second_share), lanes);
      }
    }
}

void
CUDET_ISA_NAME (cudet_cpu_resize) (const CudetResize *resize)
{
  each_row (resize_rows, resize, &resize->output);
}

/* The graph sorts the picked channels, so they come in a few long runs. */
static void
pick_rows (const void *arguments, int first, int end)
{
  const CudetPick pick = *(const CudetPick *) arguments;
  for (int start = 0, stop = 0; start < pick.output.channels; start = stop) {
    for (stop++; stop < pick.output.channels && pick.sources[stop] == pick.sources[stop - 1] + 1;)
      stop++;
    /* A short run takes a whole vector along if there is room, and the next runs overwrite the rest. */
    int room = MIN (pick.output.channels - start, pick.input.channels - pick.sources[start]);
    int length = MAX (stop - start, MIN (room, CUDET_LANES));
    const float *from = pixel (&pick.input, first, 0) + pick.sources[start];
    float *to = pixel (&pick.output, first, 0) + start;
    for (int i = 0; i < (end - first) * pick.output.width; i++, from += pick.input.pitch, to += pick.output.pitch)
      copy_channels (to, from, length);
  }
}

void
CUDET_ISA_NAME (cudet_cpu_pick) (const CudetPick *pick)
{
  each_row (pick_rows, pick, &pick->output);
}
