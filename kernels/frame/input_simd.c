/* From a frame to a network's input on the CPU.
 *
 * Each of the frame's rows that has any weight is picked, turned to colours and scaled across. A row of the input then
 * mixes two of those, which its neighbour may use again. */
#include "conv/cpu/lanes.h"
#include "device/threads.h"
#include "input_pixel.h"
#include "pick_simd.h"
#include "samples_simd.h"

#define BAND_ROWS 16

/* What depends only on how the frame's rows fit the input's. It stays in the stream's scratch memory for the next. */
typedef struct {
  const CudetFormat *format;
  int frame_width, area_start, area_width, picture_width;
  CudetPicker pickers[3]; /* each at its first component */
  CudetVec weights[];
} Plan;

typedef struct {
  const CudetInputArguments *arguments;
  const Plan *plan;
  char *workspaces;
  size_t workspace_size;
  ptrdiff_t vectors; /* in a row of the picture */
  bool direct;       /* rows go straight to the input, and not through a band */
} Job;

/* One thread's rows, and the numbers of the frame's rows that they hold. */
typedef struct {
  CudetIntVec *pairs; /* [component][vector] */
  CudetPixel *colours[2];
  int picked[3], coloured[2];
} Rows;

CUDET_INLINE CudetPixel
unpack_samples (const CudetIntVec *pairs, ptrdiff_t vectors, const bool second, const CudetColourModel model)
{
  CudetVec samples[3] = { 0 };
  const int count = model == CUDET_COLOUR_GRAY ? 1 : 3;
  CUDET_UNROLL
  for (int component = 0; component < count; component++) {
    const CudetWordVec words = (CudetWordVec) pairs[component * vectors];
    samples[component] = cudet_vec_from_ints ((CudetIntVec) (second ? words >> 16 : words & 0xffff));
  }
  return (CudetPixel) { samples[0], samples[1], samples[2] };
}

CUDET_INLINE void
colour_pairs (const Job *job, const CudetIntVec *pairs, CudetPixel *colours, const CudetColourModel model)
{
  /* Copies, which the compiler knows that no store can change. */
  const CudetColourMap map = job->arguments->colour;
  const CudetVec *weights = job->plan->weights;
  const ptrdiff_t vectors = job->vectors;
  for (ptrdiff_t vector = 0; vector < vectors; vector++) {
    const CudetPixel mixed = cudet_input_between (&map, model, unpack_samples (pairs + vector, vectors, false, model),
        unpack_samples (pairs + vector, vectors, true, model), weights[vector]);
    colours[vector].first = mixed.first;
    colours[vector].second = mixed.second;
    colours[vector].third = mixed.third;
  }
}

/* The frame's row `y`, at the picture's width. It stays valid while a neighbour is asked for. */
static const CudetPixel *
colour_row (const Job *job, Rows *rows, int y)
{
  const CudetInputArguments *arguments = job->arguments;
  CudetPixel *colours = rows->colours[y % 2];
  if (rows->coloured[y % 2] == y)
    return colours;
  rows->coloured[y % 2] = y;

  const CudetPicker *pickers = job->plan->pickers;
  for (int component = 0; component < arguments->colours; component += pickers[component].components) {
    const CudetSamples *samples = &arguments->samples[component];
    const int row = y >> samples->shift_y;
    if (rows->picked[component] != row)
      cudet_picker_run (&pickers[component], samples, row, rows->pairs + component * job->vectors);
    rows->picked[component] = row;
  }
  if (arguments->format->model == CUDET_COLOUR_YUV)
    colour_pairs (job, rows->pairs, colours, CUDET_COLOUR_YUV);
  else if (arguments->format->model == CUDET_COLOUR_RGB)
    colour_pairs (job, rows->pairs, colours, CUDET_COLOUR_RGB);
  else
    colour_pairs (job, rows->pairs, colours, CUDET_COLOUR_GRAY);
  return colours;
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

CUDET_INLINE void
store_pixels (float *pixels, CudetPixel elements)
{
  /* In this order, the rest crosses no group of lanes. */
  const CudetIntVec order = (cudet_vec_lane_numbers () & 3) * (CUDET_LANES / 4) + (cudet_vec_lane_numbers () >> 2);
  const CudetVec first = cudet_vec_permute (elements.first, order), second = cudet_vec_permute (elements.second, order);
  const CudetVec third = cudet_vec_permute (elements.third, order), spare = { 0 };
  const CudetVec even_low = ZIP_LOW (first, third), odd_low = ZIP_LOW (second, spare);
  const CudetVec even_high = ZIP_HIGH (first, third), odd_high = ZIP_HIGH (second, spare);
  cudet_vec_store (pixels, ZIP_LOW (even_low, odd_low));
  cudet_vec_store (pixels + CUDET_LANES, ZIP_HIGH (even_low, odd_low));
  cudet_vec_store (pixels + (ptrdiff_t) 2 * CUDET_LANES, ZIP_LOW (even_high, odd_high));
  cudet_vec_store (pixels + (ptrdiff_t) 3 * CUDET_LANES, ZIP_HIGH (even_high, odd_high));
}

static void
make_picture_row (const Job *job, Rows *rows, int y, float *pixels)
{
  const CudetInputArguments arguments = *job->arguments;
  const CudetTap tap = cudet_input_tap (&arguments.y, y);
  const CudetPixel *top = colour_row (job, rows, tap.first);
  const CudetPixel *bottom = colour_row (job, rows, tap.second);
  const CudetVec weight = cudet_vec_splat (tap.weight);
  ptrdiff_t left = arguments.x.picture_length;
  for (; left >= CUDET_LANES; left -= CUDET_LANES, pixels += (ptrdiff_t) 4 * CUDET_LANES)
    store_pixels (pixels, cudet_input_elements (&arguments, cudet_pixel_mix (*top++, *bottom++, weight)));
  if (left) {
    float last[4 * CUDET_LANES];
    store_pixels (last, cudet_input_elements (&arguments, cudet_pixel_mix (*top, *bottom, weight)));
    memcpy (pixels, last, sizeof (float) * 4 * left);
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
make_row (const Job *job, Rows *rows, int y, float *pixels)
{
  const CudetInputArguments *arguments = job->arguments;
  const CudetInputAxis *x = &arguments->x;
  y -= arguments->y.picture_start;
  if (y < 0 || y >= arguments->y.picture_length) {
    pad (arguments, pixels, 0, x->length);
    return;
  }
  pad (arguments, pixels, 0, x->picture_start);
  make_picture_row (job, rows, y, pixels + (ptrdiff_t) 4 * x->picture_start);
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
  CudetPixel *workspace = (CudetPixel *) (job->workspaces + thread * job->workspace_size);
  Rows rows = { (CudetIntVec *) workspace, { workspace + job->vectors, workspace + 2 * job->vectors }, { -1, -1, -1 },
    { -1, -1 } };
  float *pixels = (float *) (workspace + 3 * job->vectors);
  const int top = band * BAND_ROWS, count = MIN (BAND_ROWS, arguments->y.length - top);
  for (ptrdiff_t row = 0; row < count; row++)
    make_row (job, &rows, top + (int) row,
        job->direct ? (float *) arguments->input + 4 * (arguments->origin + (top + row) * arguments->y.step)
                    : pixels + 4 * row * arguments->x.length);
  if (!job->direct)
    copy_band (arguments, pixels, top, count);
}

static const Plan *
find_plan (CudetStream *stream, const CudetInputArguments *arguments, int vectors, GError **error)
{
  static const char owner;
  const size_t table_size = vectors * sizeof (CudetWindow[CUDET_PICK_MAX_WINDOWS]);
  const size_t picker_size = table_size + vectors * sizeof (int[CUDET_LANES][2]);
  Plan *plan =
      cudet_stream_scratch (stream, &owner, sizeof (Plan) + vectors * sizeof (CudetVec) + 3 * picker_size, error);
  if (!plan ||
      (plan->format == arguments->format && plan->frame_width == arguments->samples->width &&
          plan->area_start == arguments->x.frame_start && plan->area_width == arguments->x.frame_length &&
          plan->picture_width == arguments->x.picture_length))
    return plan;

  plan->format = arguments->format;
  plan->frame_width = arguments->samples->width;
  plan->area_start = arguments->x.frame_start;
  plan->area_width = arguments->x.frame_length;
  plan->picture_width = arguments->x.picture_length;
  for (int x = 0; x < vectors * CUDET_LANES; x++)
    plan->weights[x / CUDET_LANES][x % CUDET_LANES] =
        cudet_input_tap (&arguments->x, MIN (x, arguments->x.picture_length - 1)).weight;
  for (int component = 0; component < arguments->colours; component += plan->pickers[component].components) {
    CudetPicker *picker = &plan->pickers[component];
    char *tables = (char *) (plan->weights + vectors) + component * picker_size;
    *picker = (CudetPicker) {
      .vectors = vectors, .table = (CudetWindow *) tables, .places = (int (*)[2]) (tables + table_size)
    };
    const CudetComponent *parts = &arguments->format->components[component];
    int earliest = parts->offset;
    while (component + picker->components < arguments->colours &&
        cudet_components_take_turns (parts[0], parts[picker->components])) {
      earliest = MIN (earliest, parts[picker->components].offset);
      picker->components++;
    }
    for (int part = 0; part < picker->components; part++)
      picker->offsets[part] = parts[part].offset - earliest;
    cudet_picker_prepare (picker, &arguments->samples[component], &arguments->x);
  }
  return plan;
}

gboolean
CUDET_ISA_NAME (cudet_input_run) (CudetStream *stream, const CudetInputArguments *arguments, GError **error)
{
  static const char owner;
  Job job = { .arguments = arguments,
    .vectors = CUDET_DIVIDE_UP (arguments->x.picture_length, CUDET_LANES),
    .direct = arguments->x.step == 1 && arguments->type == CUDET_TYPE_F32 && arguments->pixel_pitch == 4 };
  const size_t band_size = job.direct ? 0 : sizeof (float[BAND_ROWS][4]) * arguments->x.length;
  job.workspace_size = CUDET_ROUND_UP (sizeof (CudetPixel[3]) * job.vectors + band_size, 64);
  job.plan = find_plan (stream, arguments, (int) job.vectors, error);
  job.workspaces =
      job.plan ? cudet_stream_scratch (stream, &owner, job.workspace_size * cudet_thread_count (), error) : NULL;
  if (job.workspaces)
    cudet_parallel (CUDET_DIVIDE_UP (arguments->y.length, BAND_ROWS), make_band, &job);
  return job.workspaces != NULL;
}
