/* From a frame to a network's input on the CPU.
 *
 * For each row of the input, two rows of each component are merged into one of 32-bit words, which is where the
 * formats' differences end. Each pixel then picks two neighbouring words, and so has its four samples. */
#include "device/threads.h"
#include "input_pixel.h"
#include "samples_simd.h"

#define BAND_ROWS 8
/* Picking may read this far past a merged row. */
#define ROW_SLACK 64

/* Where a vector of pixels lies in a merged row. */
typedef struct {
  CudetIntVec left, right;
} Places;

typedef struct {
  Places first, others; /* for the first component, and for the two that may be subsampled */
  CudetVec weight;
} Taps;

typedef struct {
  const CudetInputArguments *arguments;
  const Taps *taps;    /* for each vector of a picture's row */
  int32_t *workspaces; /* for each thread: three merged rows, and a band of pixels unless they go straight out */
  size_t merged_length, workspace_length;
  bool direct;
} Job;

CUDET_INLINE void
store_merged (int32_t *merged, CudetIntVec top, CudetIntVec bottom)
{
  const CudetWordVec words = (CudetWordVec) top | (CudetWordVec) bottom << 16;
  memcpy (merged, &words, sizeof words);
}

CUDET_INLINE void
merge_rows_of (const uint8_t *top, const uint8_t *bottom, int count, int32_t *merged, int step, bool wide)
{
  const ptrdiff_t advance = (ptrdiff_t) CUDET_LANES * step;
  for (; count > CUDET_LANES; count -= CUDET_LANES, merged += CUDET_LANES, top += advance, bottom += advance)
    store_merged (merged, cudet_samples_load (top, step, wide), cudet_samples_load (bottom, step, wide));
  store_merged (
      merged, cudet_samples_load_last (top, step, wide, count), cudet_samples_load_last (bottom, step, wide, count));
}

static void
merge_rows (const CudetSamples *samples, CudetTap tap, int32_t *merged)
{
  const uint8_t *top = cudet_samples_row (samples, tap.first >> samples->shift_y);
  const uint8_t *bottom = cudet_samples_row (samples, tap.second >> samples->shift_y);
  CUDET_SAMPLES_DISPATCH (samples, merge_rows_of, top, bottom, samples->width, merged);
}

#if defined(__AVX2__)
CUDET_INLINE __m128
load_two_pairs (const int32_t *merged, const int32_t *places)
{
  return _mm_loadh_pi (_mm_castsi128_ps (_mm_loadl_epi64 ((const __m128i *) (merged + places[0]))),
      (const __m64 *) (merged + places[1]));
}

/* The words at eight places, and the ones after them. Gather instructions are slower than loading each pair. */
CUDET_INLINE void
pick_eight (const int32_t *merged, const int32_t *places, __m256 *words, __m256 *next)
{
  const __m256 low = _mm256_set_m128 (load_two_pairs (merged, places + 4), load_two_pairs (merged, places));
  const __m256 high = _mm256_set_m128 (load_two_pairs (merged, places + 6), load_two_pairs (merged, places + 2));
  *words = _mm256_shuffle_ps (low, high, _MM_SHUFFLE (2, 0, 2, 0));
  *next = _mm256_shuffle_ps (low, high, _MM_SHUFFLE (3, 1, 3, 1));
}
#endif

#if defined(__AVX512F__)
CUDET_INLINE CudetIntVec
pick_among_64 (const int32_t *window, CudetIntVec places)
{
  const __m512i index = (__m512i) places;
  return (CudetIntVec) _mm512_mask_blend_epi32 (_mm512_test_epi32_mask (index, _mm512_set1_epi32 (32)),
      _mm512_permutex2var_epi32 (_mm512_loadu_si512 (window), index, _mm512_loadu_si512 (window + 16)),
      _mm512_permutex2var_epi32 (_mm512_loadu_si512 (window + 32), index, _mm512_loadu_si512 (window + 48)));
}
#endif

/* Returns the words at the places. */
CUDET_INLINE Places
pick (const int32_t *merged, const Places *places)
{
  const int32_t *left = (const int32_t *) &places->left;
#if defined(__AVX512F__)
  if (left[CUDET_LANES - 1] - left[0] < 63)
    return (Places) { pick_among_64 (merged + left[0], places->left - left[0]),
      pick_among_64 (merged + left[0], places->right - left[0]) };
  __m256 halves[4];
  pick_eight (merged, left, &halves[0], &halves[2]);
  pick_eight (merged, left + 8, &halves[1], &halves[3]);
  const CudetVec words = _mm512_insertf32x8 (_mm512_castps256_ps512 (halves[0]), halves[1], 1);
  const CudetVec next = _mm512_insertf32x8 (_mm512_castps256_ps512 (halves[2]), halves[3], 1);
#elif defined(__AVX2__)
  __m256 words, next;
  pick_eight (merged, left, &words, &next);
#else
  const CudetVec words =
      (CudetVec) (CudetIntVec) { merged[left[0]], merged[left[1]], merged[left[2]], merged[left[3]] };
  const CudetVec next =
      (CudetVec) (CudetIntVec) { merged[left[0] + 1], merged[left[1] + 1], merged[left[2] + 1], merged[left[3] + 1] };
#endif
  return (Places) { (CudetIntVec) words, (CudetIntVec) cudet_vec_select (places->left == places->right, words, next) };
}

CUDET_INLINE CudetVec
half_of (CudetIntVec words, int shift)
{
  return cudet_vec_from_ints ((CudetIntVec) ((CudetWordVec) words >> shift & 0xffff));
}

/* The colours along the top row, for a shift of 0, or the bottom one, for 16. */
CUDET_INLINE CudetPixel
colours_along (const CudetInputArguments *arguments, const Places words[3], int shift, CudetVec weight)
{
  const CudetPixel left = { half_of (words[0].left, shift), half_of (words[1].left, shift),
    half_of (words[2].left, shift) };
  const CudetPixel right = { half_of (words[0].right, shift), half_of (words[1].right, shift),
    half_of (words[2].right, shift) };
  return cudet_input_between (arguments, left, right, weight);
}

/* Interleaves the first or the second halves of each group of four lanes. */
#if defined(__AVX512F__)
#define ZIP_LOW _mm512_unpacklo_ps
#define ZIP_HIGH _mm512_unpackhi_ps
#elif defined(__AVX2__)
#define ZIP_LOW _mm256_unpacklo_ps
#define ZIP_HIGH _mm256_unpackhi_ps
#else
#define ZIP_LOW(a, b) ((CudetVec) { (a)[0], (b)[0], (a)[1], (b)[1] })
#define ZIP_HIGH(a, b) ((CudetVec) { (a)[2], (b)[2], (a)[3], (b)[3] })
#endif

/* The pixel that a lane works on. This order lets store_pixels () interleave without crossing groups of lanes. */
CUDET_INLINE int
pixel_of_lane (int lane)
{
  return lane % 4 * (CUDET_LANES / 4) + lane / 4;
}

CUDET_INLINE void
store_pixels (float *pixels, CudetPixel elements)
{
  const CudetVec spare = { 0 };
  const CudetVec even_low = ZIP_LOW (elements.first, elements.third), odd_low = ZIP_LOW (elements.second, spare);
  const CudetVec even_high = ZIP_HIGH (elements.first, elements.third), odd_high = ZIP_HIGH (elements.second, spare);
  cudet_vec_store (pixels, ZIP_LOW (even_low, odd_low));
  cudet_vec_store (pixels + CUDET_LANES, ZIP_HIGH (even_low, odd_low));
  cudet_vec_store (pixels + (ptrdiff_t) 2 * CUDET_LANES, ZIP_LOW (even_high, odd_high));
  cudet_vec_store (pixels + (ptrdiff_t) 3 * CUDET_LANES, ZIP_HIGH (even_high, odd_high));
}

static void
make_picture_row (const Job *job, int y, int32_t *merged, float *pixels)
{
  /* A copy, which the compiler knows that no store can change. */
  const CudetInputArguments arguments = *job->arguments;
  const size_t length = job->merged_length;
  const CudetTap tap = cudet_input_tap (&arguments.y, y);
  for (int component = 0; component < arguments.colours; component++)
    merge_rows (&job->arguments->samples[component], tap, merged + component * length);

  const Taps *taps = job->taps;
  for (int left = arguments.x.picture_length; left > 0; left -= CUDET_LANES, taps++) {
    const Places first = pick (merged, &taps->first);
    const Places words[3] = { first, arguments.colours > 1 ? pick (merged + length, &taps->others) : first,
      arguments.colours > 1 ? pick (merged + 2 * length, &taps->others) : first };
    CudetPixel colours = colours_along (&arguments, words, 0, taps->weight);
    if (tap.second != tap.first)
      colours =
          cudet_pixel_mix (colours, colours_along (&arguments, words, 16, taps->weight), cudet_vec_splat (tap.weight));
    float last[4 * CUDET_LANES];
    store_pixels (left < CUDET_LANES ? last : pixels, cudet_input_elements (&arguments, colours));
    if (left < CUDET_LANES)
      memcpy (pixels, last, sizeof (float) * 4 * left);
    else
      pixels += (ptrdiff_t) 4 * CUDET_LANES;
  }
}

static void
pad (const CudetInputArguments *arguments, float *pixels, ptrdiff_t from, ptrdiff_t to)
{
  CudetVec padding;
  for (int lane = 0; lane < CUDET_LANES; lane += 4)
    memcpy ((float *) &padding + lane, arguments->padding, sizeof arguments->padding);
  for (; from + CUDET_LANES / 4 <= to; from += CUDET_LANES / 4)
    cudet_vec_store (pixels + 4 * from, padding);
  if (from < to)
    cudet_vec_store_first (pixels + 4 * from, padding, 4 * (int) (to - from));
}

static void
make_row (const Job *job, int y, int32_t *merged, float *pixels)
{
  const CudetInputArguments *arguments = job->arguments;
  const CudetInputAxis *x = &arguments->x;
  y -= arguments->y.picture_start;
  if (y < 0 || y >= arguments->y.picture_length) {
    pad (arguments, pixels, 0, x->length);
    return;
  }
  pad (arguments, pixels, 0, x->picture_start);
  make_picture_row (job, y, merged, pixels + (ptrdiff_t) 4 * x->picture_start);
  pad (arguments, pixels, x->picture_start + x->picture_length, x->length);
}

/* Puts a band in its place, column by column so that a quarter turn writes whole cache lines. */
static void
copy_band (const CudetInputArguments *arguments, const float *band, int top, int rows)
{
  const ptrdiff_t width = arguments->x.length, pitch = arguments->pixel_pitch;
  const ptrdiff_t step_x = arguments->x.step * pitch, step_y = arguments->y.step * pitch;
  const ptrdiff_t origin = arguments->origin * pitch + top * step_y;
  const bool single = arguments->type == CUDET_TYPE_F32;
  float *floats = arguments->input;
  _Float16 *halves = arguments->input;
  for (ptrdiff_t x = 0; x < width; x++)
    for (ptrdiff_t y = 0; y < rows; y++) {
      const float *pixel = band + 4 * (y * width + x);
      const ptrdiff_t place = origin + x * step_x + y * step_y;
      if (single && pitch == 4)
        memcpy (floats + place, pixel, 4 * sizeof (float));
      else
        for (ptrdiff_t element = 0; element < pitch; element++)
          if (single)
            floats[place + element] = pixel[MIN (element, 3)];
          else
            halves[place + element] = (_Float16) pixel[MIN (element, 3)];
    }
}

static void
make_band (void *data, int band, int thread)
{
  const Job *job = data;
  const CudetInputArguments *arguments = job->arguments;
  int32_t *merged = job->workspaces + thread * job->workspace_length;
  float *pixels = (float *) (merged + 3 * job->merged_length);
  const int top = band * BAND_ROWS, rows = MIN (BAND_ROWS, arguments->y.length - top);
  for (ptrdiff_t row = 0; row < rows; row++)
    make_row (job, top + (int) row, merged,
        job->direct ? (float *) arguments->input + 4 * (arguments->origin + (top + row) * arguments->y.step)
                    : pixels + 4 * row * arguments->x.length);
  if (!job->direct)
    copy_band (arguments, pixels, top, rows);
}

static void
find_taps (const CudetInputArguments *arguments, Taps *taps)
{
  const int width = arguments->x.picture_length;
  for (int x = 0; x < width; x += CUDET_LANES, taps++)
    for (int lane = 0; lane < CUDET_LANES; lane++) {
      const CudetTap tap = cudet_input_tap (&arguments->x, MIN (x + pixel_of_lane (lane), width - 1));
      taps->first.left[lane] = tap.first;
      taps->first.right[lane] = tap.second;
      taps->others.left[lane] = tap.first >> arguments->samples[1].shift_x;
      taps->others.right[lane] = tap.second >> arguments->samples[1].shift_x;
      taps->weight[lane] = tap.weight;
    }
}

gboolean
CUDET_ISA_NAME (cudet_input_run) (CudetStream *stream, const CudetInputArguments *arguments, GError **error)
{
  static const char owner;
  Job job = { .arguments = arguments,
    .merged_length = CUDET_ROUND_UP ((size_t) arguments->x.frame_length, 16) + ROW_SLACK,
    .direct = arguments->x.step == 1 && arguments->type == CUDET_TYPE_F32 && arguments->pixel_pitch == 4 };
  job.workspace_length = 3 * job.merged_length + (job.direct ? 0 : (size_t) 4 * BAND_ROWS * arguments->x.length);
  const size_t tap_count = CUDET_DIVIDE_UP ((size_t) arguments->x.picture_length, CUDET_LANES);
  Taps *taps = cudet_stream_scratch (
      stream, &owner, sizeof (Taps) * tap_count + sizeof (float) * job.workspace_length * cudet_thread_count (), error);
  if (!taps)
    return FALSE;

  find_taps (arguments, taps);
  job.taps = taps;
  job.workspaces = (int32_t *) (taps + tap_count);
  cudet_parallel (CUDET_DIVIDE_UP (arguments->y.length, BAND_ROWS), make_band, &job);
  return TRUE;
}
