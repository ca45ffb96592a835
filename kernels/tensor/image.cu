/* Pooling, resizing and picking channels. A thread makes one run of one pixel's channels, so accesses coalesce. None
 * of these can leave the range of its input, so none checks for overflow. */
#include "access.cuh"

struct Place {
  int y, x, channel, count;
};

CUDET_INLINE unsigned
runs_in_pixel (const CudetImage &image)
{
  return CUDET_DIVIDE_UP (image.channels, Run::length);
}

/* Waits for the inputs, and stores what `make` gives for this thread's place. */
template <typename Make>
CUDET_DEVICE void
fill_image (const CudetImage &output, Make make)
{
  const int pixel = (int) (thread_number () / runs_in_pixel (output));
  const int channel = (int) (thread_number () % runs_in_pixel (output)) * Run::length;
  const Place place = { pixel / output.width, pixel % output.width, channel,
    min (Run::length, output.channels - channel) };
  cudet_let_next_start ();
  cudet_wait_for_inputs ();
  if (place.y < output.height)
    store_run (data_of (output), output.type, pixel * output.pitch + channel, 1, place.count, make (place));
}

template <typename Arguments>
static void
launch_for_image (const CudetQueue *queue, void (*kernel) (Arguments), const Arguments *arguments)
{
  const CudetImage &output = arguments->output;
  launch_threads (queue, kernel, output.height * output.width * runs_in_pixel (output), arguments->batch, *arguments);
}

CUDET_DEVICE Run
load_pixel (const CudetImage &image, int y, int x, const Place &place)
{
  return load_run (data_of (image), image.type, (y * image.width + x) * image.pitch + place.channel, 1, place.count);
}

static __global__ void
pool_kernel (const CudetPool pool)
{
  fill_image (pool.output, [&] (const Place &place) {
    const CudetWindowSpan rows = cudet_window_span (pool.pooling, &pool.y, place.y, pool.input.height);
    const CudetWindowSpan columns = cudet_window_span (pool.pooling, &pool.x, place.x, pool.input.width);
    const bool is_max = pool.pooling == CUDET_POOL_MAX;
    const float start = is_max ? -INFINITY : 0, share = cudet_vec_divide (1, (float) (rows.divisor * columns.divisor));
    constexpr int in_flight = 5;
    Run result = { { start, start, start, start } };
    for (int y = 0; y < rows.count; y++)
      for (int x = 0; x < columns.count; x += in_flight) {
        Run taps[in_flight];
#pragma unroll
        for (int tap = 0; tap < in_flight; tap++)
          taps[tap] = x + tap < columns.count ? load_pixel (pool.input, rows.first + y * pool.y.dilation,
                                                    columns.first + (x + tap) * pool.x.dilation, place)
                                              : Run{ { start, start, start, start } };
#pragma unroll
        for (int i = 0; i < in_flight * Run::length; i++) {
          float &value = result.values[i % Run::length];
          const float tap = taps[i / Run::length].values[i % Run::length];
          value = is_max ? fmaxf (value, tap) : fmaf (tap, share, value);
        }
      }
    return result;
  });
}

static __global__ void
resize_kernel (const CudetResize resize)
{
  fill_image (resize.output, [&] (const Place &place) {
    const CudetTap row = resize.rows[place.y], column = resize.columns[place.x];
    Run result = load_pixel (resize.input, row.first, column.first, place);
    if (resize.blends) {
      const Run right = load_pixel (resize.input, row.first, column.second, place);
      const Run below = load_pixel (resize.input, row.second, column.first, place);
      const Run diagonal = load_pixel (resize.input, row.second, column.second, place);
#pragma unroll
      for (int i = 0; i < Run::length; i++)
        result.values[i] = cudet_blend (cudet_blend (result.values[i], right.values[i], column.second_share),
            cudet_blend (below.values[i], diagonal.values[i], column.second_share), row.second_share);
    }
    return result;
  });
}

static __global__ void
pick_kernel (const CudetPick pick)
{
  fill_image (pick.output, [&] (const Place &place) {
    const int pixel = (place.y * pick.input.width + place.x) * pick.input.pitch;
    Run result = {};
#pragma unroll
    for (int i = 0; i < Run::length; i++)
      if (i < place.count)
        result.values[i] =
            load_element (data_of (pick.input), pick.input.type, pixel + pick.sources[place.channel + i]);
    return result;
  });
}

CUDET_LAUNCHER
cudet_pool_launch (const CudetQueue *queue, const CudetPool *pool)
{
  launch_for_image (queue, pool_kernel, pool);
}

CUDET_LAUNCHER
cudet_resize_launch (const CudetQueue *queue, const CudetResize *resize)
{
  launch_for_image (queue, resize_kernel, resize);
}

CUDET_LAUNCHER
cudet_pick_launch (const CudetQueue *queue, const CudetPick *pick)
{
  launch_for_image (queue, pick_kernel, pick);
}
