#include "convert.h"

#include "device/half.h"
#include "device/threads.h"
#include "device/transpose.h"
#include "lanes.h"

typedef struct {
  const CudetConversion *conversion;
  int parts;
} Job;

static void
widen (float *to, const uint16_t *from, size_t count)
{
  size_t done = 0;
#ifdef __F16C__
  for (; done + 8 <= count; done += 8)
    _mm256_storeu_ps (to + done, _mm256_cvtph_ps (_mm_loadu_si128 ((const __m128i_u *) (from + done))));
#endif
  for (; done < count; done++)
    to[done] = cudet_half_to_float (from[done]);
}

static void
narrow (uint16_t *to, const float *from, size_t count)
{
  size_t done = 0;
#ifdef __F16C__
  for (; done + 8 <= count; done += 8)
    _mm_storeu_si128 ((__m128i_u *) (to + done), _mm256_cvtps_ph (_mm256_loadu_ps (from + done), 0));
#endif
  for (; done < count; done++)
    to[done] = cudet_half_from_float (from[done]);
}

static void
convert_type (const CudetConversion *conversion, CudetRange pixels)
{
  size_t channels = conversion->channels;
  size_t at_once = conversion->pixel_pitch == channels ? pixels.end - pixels.first : 1;
  for (size_t pixel = pixels.first; pixel < (size_t) pixels.end; pixel += at_once) {
    uint16_t *halves = (uint16_t *) conversion->tensor + pixel * conversion->pixel_pitch;
    if (conversion->to_plain)
      widen (conversion->plain + pixel * channels, halves, at_once * channels);
    else
      narrow (halves, conversion->plain + pixel * channels, at_once * channels);
  }
}

/* At most a vector of rows and of columns. */
CUDET_INLINE void
transpose (float *to, size_t to_pitch, const float *from, size_t from_pitch, int rows, int columns)
{
  CudetVec square[CUDET_LANES];
  CUDET_UNROLL
  for (int row = 0; row < CUDET_LANES; row++)
    square[row] = row < rows ? cudet_vec_load_first (from + row * from_pitch, columns) : cudet_vec_splat (0);
  cudet_tile_transpose (square);
  CUDET_UNROLL
  for (int column = 0; column < CUDET_LANES; column++)
    if (column < columns)
      cudet_vec_store_first (to + column * to_pitch, square[column], rows);
}

static void
convert_layout (const CudetConversion *conversion, CudetRange pixels)
{
  const size_t run = 128; /* pixels: long enough to stream each plane, and short enough to stay in the cache */
  size_t channels = conversion->channels, plane = conversion->pixels, end = pixels.end;
  for (size_t first = pixels.first; first < end; first += run) {
    for (size_t channel = 0; channel < channels; channel += CUDET_LANES) {
      for (size_t pixel = first; pixel < MIN (first + run, end); pixel += CUDET_LANES) {
        float *planes = (float *) conversion->tensor + channel * plane + pixel;
        float *plain = conversion->plain + pixel * channels + channel;
        int channel_count = (int) MIN (CUDET_LANES, channels - channel);
        int pixel_count = (int) MIN (CUDET_LANES, end - pixel);
        if (conversion->to_plain)
          transpose (plain, channels, planes, plane, channel_count, pixel_count);
        else
          transpose (planes, plane, plain, channels, pixel_count, channel_count);
      }
    }
  }
}

static void
run_task (void *data, int task, G_GNUC_UNUSED int thread)
{
  const Job *job = data;
  CudetRange pixels = cudet_range_part (job->conversion->pixels, CUDET_LANES, task, job->parts);
  if (job->conversion->layout == CUDET_LAYOUT_NCHW)
    convert_layout (job->conversion, pixels);
  else
    convert_type (job->conversion, pixels);
}

void
CUDET_ISA_NAME (cudet_conv_convert) (const CudetConversion *conversion)
{
  Job job = { conversion, cudet_conv_tasks ((double) conversion->pixels * conversion->channels / 2, 1) };
  cudet_parallel (job.parts, run_task, &job);
}
