#include "windows_plan.h"

#include "estimate.h"
#include "patch.h"

#include <math.h>

typedef struct {
  int strip, height, width, threads;
} Choice;

typedef struct {
  const CudetConvProblem *problem;
  CudetWindowsChannels channels;
  CudetWindows windows;
  CudetConvAxes axes;
  int batch, input_size;
  double weight_bytes;
} Search;

/* A block's patch. Sizes are doubles until they are known to fit. */
typedef struct {
  double rows, columns, row_bytes, column_bytes, channel_bytes, shared_bytes;
} Layout;

/* The grouped kernel keeps a pixel's channels together. The planar one keeps each plane column by column. */
static Layout
lay_out (const Search *search, const Choice *choice)
{
  const int inputs = search->windows.block_inputs;
  Layout layout = { .rows = cudet_axis_slots (&search->axes.y, choice->height),
    .columns = cudet_axis_slots (&search->axes.x, choice->width) };
  if (search->channels.is_planar) {
    layout.row_bytes = sizeof (float);
    layout.column_bytes = (floor (layout.rows / 2) * 2 + 1) * sizeof (float);
    layout.channel_bytes = layout.columns * layout.column_bytes;
    layout.shared_bytes = search->weight_bytes + inputs * layout.channel_bytes;
  } else {
    layout.channel_bytes = search->input_size;
    layout.column_bytes = ceil (inputs * layout.channel_bytes / 16) * 16;
    layout.row_bytes = layout.columns * layout.column_bytes;
    layout.shared_bytes =
        search->weight_bytes + layout.rows * (layout.row_bytes + layout.columns * sizeof (CudetPatchPixel));
  }
  return layout;
}

static int
count_strips (const Choice *choice)
{
  return choice->width * (choice->height / choice->strip);
}

/* The threads that have work in each turn. In the grouped kernel each keeps to one set. */
static int
busy_threads (const Search *search, int threads)
{
  return search->channels.is_planar ? threads : threads - threads % search->channels.block_sets;
}

/* One warp's sums for one item each. */
static CudetPhase
item_work (const Search *search, const Choice *choice)
{
  const CudetWindows *windows = &search->windows;
  const CudetConvAxis *y = &search->axes.y;
  const gboolean reads_vectors = !search->channels.is_planar && windows->kind <= CUDET_GROUPS_PAIRS;
  const double columns = (double) search->axes.x.taps * (reads_vectors ? 1 : windows->group_inputs);
  const double reads = columns * cudet_axis_slots (y, choice->strip), taps = columns * y->taps;
  const double products = taps * choice->strip * windows->set_channels;
  const int read_values = reads_vectors || (!search->channels.is_planar && windows->kind == CUDET_GROUPS_MIXED) ? 4 : 1;
  /* Lanes that each read one channel of a wide pixel meet in the banks. */
  const double warp_bytes = 32.0 / search->channels.block_sets * MAX (16, windows->block_inputs * search->input_size);
  const double conflicts = search->channels.is_planar ? 1 : CLAMP (warp_bytes / 128, 1, 32);
  return (CudetPhase) {
    .instructions = 80 + columns * 10 + taps * 2 + reads * (2 + (search->input_size == 2 ? read_values : 0)) + products,
    .math_clocks = products * cudet_fma_clocks (search->problem->gpu),
    .shared_clocks = reads * (reads_vectors ? search->input_size : read_values * conflicts) +
        taps * (search->channels.is_planar ? 1 : 4),
    .delay = columns * 40,
  };
}

/* The instruction counts are those of the compiled loops. */
static CudetWorkload
workload (const Search *search, const Choice *choice, const Layout *layout)
{
  const CudetWindows *windows = &search->windows;
  const gboolean is_planar = search->channels.is_planar;
  const int warps = choice->threads / 32, items = count_strips (choice) * search->channels.block_sets;
  const int busy = busy_threads (search, choice->threads), turns = CUDET_DIVIDE_UP (items, busy);
  const int warp_items = (turns - 1) * warps + CUDET_DIVIDE_UP (items - (turns - 1) * busy, 32);
  const double pixels = layout->rows * layout->columns,
               input_bytes = (double) windows->block_inputs * search->input_size;
  const double pieces = pixels * ceil (input_bytes / (is_planar ? 4 : 16));
  const double output_size = (double) cudet_type_size (search->problem->shape->params.output_type);
  const CudetPhase item = item_work (search, choice);
  return (CudetWorkload) {
    .blocks = (double) search->batch * cudet_axis_tiles (&search->axes.y, choice->height) *
        cudet_axis_tiles (&search->axes.x, choice->width) * windows->channel_blocks.value,
    .threads = choice->threads,
    .registers = is_planar && windows->set_channels * choice->strip <= 8 ? 48 : 80,
    .shared_bytes = (int) layout->shared_bytes,
    .prepare = { .instructions =
                     warps * (is_planar ? 60 : 130) + (is_planar ? 0 : pixels * 1.3) + search->weight_bytes / 512 * 8,
        .bytes = search->weight_bytes },
    .load = { .instructions = warps * 70 + (is_planar ? pixels * 1.3 : 0) + pieces / 32 * 17,
        .shared_clocks = pieces / 32 * (is_planar ? 1 : 6),
        .bytes = is_planar ? windows->block_inputs * layout->rows * cudet_run_bytes (layout->columns * 4)
                           : pixels * cudet_run_bytes (input_bytes) },
    .compute = { .instructions = warp_items * item.instructions,
        .math_clocks = warp_items * item.math_clocks,
        .shared_clocks = warp_items * item.shared_clocks,
        .delay = CUDET_BARRIER_CLOCKS + turns * item.delay },
    .finish = { .instructions = warp_items * (30 + choice->strip * (8 + windows->set_channels * 5)),
        .bytes = choice->height *
            (is_planar ? windows->block_outputs * cudet_run_bytes (choice->width * 4 + 16)
                       : choice->width * cudet_run_bytes (windows->block_outputs * output_size)) },
    .slabs = 1,
    .stages = 1,
  };
}

static CudetWindows
adopt (const Search *search, const Choice *choice, const Layout *layout, const CudetWorkload *work)
{
  CudetWindows windows = search->windows;
  windows.patch =
      cudet_patch (&search->axes, choice->height, choice->width, (int) layout->row_bytes, (int) layout->column_bytes);
  windows.grid = (CudetConvGrid) { (int) work->blocks, work->threads, work->shared_bytes };
  windows.strip = choice->strip;
  windows.strips = count_strips (choice);
  windows.strips_at_once = choice->threads / windows.block_sets.value;
  windows.weight_bytes = (int) search->weight_bytes;
  windows.channel_bytes = (int) layout->channel_bytes;
  return windows;
}

static void
try_threads (const Search *search, Choice choice, CudetConvPlan *plan)
{
  const Layout layout = lay_out (search, &choice);
  if (layout.shared_bytes > search->problem->gpu->max_shared_bytes)
    return;
  const int items = count_strips (&choice) * search->channels.block_sets;
  /* Threads without an item still help to copy. */
  for (choice.threads = 64; choice.threads <= CUDET_WINDOW_MAX_THREADS; choice.threads += 32) {
    if (!busy_threads (search, choice.threads) || choice.threads > MAX (128, 2 * items))
      continue;
    const CudetWorkload work = workload (search, &choice, &layout);
    const double clocks = cudet_estimate_clocks (search->problem->gpu, &work);
    if (clocks < plan->clocks) {
      plan->clocks = clocks;
      plan->windows = adopt (search, &choice, &layout, &work);
    }
  }
}

static void
try_tiles (const Search *search, int strip, CudetConvPlan *plan)
{
  const CudetConvAxes *axes = &search->axes;
  for (int height = strip; height <= 64 && height / 2 < MAX (axes->y.outputs, strip); height *= 2) {
    for (int width = 1; width <= 1024 && width / 2 < axes->x.outputs; width *= 2) {
      Choice choice = { .strip = strip, .width = cudet_axis_even_tile (&axes->x, width) };
      choice.height = CUDET_ROUND_UP (cudet_axis_even_tile (&axes->y, height), strip);
      /* Rows of planes are best cut between sectors. */
      if (search->channels.is_planar && choice.width < axes->x.outputs)
        choice.width = MIN (width, CUDET_ROUND_UP (choice.width, 8));
      try_threads (search, choice, plan);
    }
  }
}

/* The rows of weights for each tap. */
static int
tap_rows (const CudetWindows *windows)
{
  return windows->kind == CUDET_GROUPS_PAIRS ? 1 : windows->group_inputs;
}

void
cudet_windows_plan (const CudetConvProblem *problem, int batch, CudetWindowsChannels channels, CudetConvPlan *plan)
{
  const CudetConvShape *shape = problem->shape;
  const CudetConvParams *params = &shape->params;
  Search search = {
    .problem = problem,
    .channels = channels,
    .axes = cudet_conv_axes (shape),
    .batch = batch,
    .input_size = (int) cudet_type_size (params->input_type),
    .windows = {
      .kind = channels.kind,
      .set_channels = channels.set_channels,
      .input_channels = params->input_channels,
      .output_channels = params->output_channels,
      .group_inputs = shape->group_inputs,
      .group_outputs = cudet_divisor (shape->group_outputs),
      .group_sets = cudet_divisor ((shape->group_outputs - 1) / channels.set_channels + 1),
      .channel_blocks = cudet_divisor ((params->groups - 1) / channels.block_groups + 1),
      .block_sets = cudet_divisor (channels.block_sets),
      .block_inputs = channels.block_groups * shape->group_inputs,
      .block_outputs = channels.block_groups * shape->group_outputs,
      .row_floats = channels.block_sets * channels.set_channels,
    },
  };
  if (params->kernel_height == params->kernel_width && params->stride_y == params->stride_x &&
      params->dilation_y == 1 && params->dilation_x == 1) {
    search.windows.square_taps = params->kernel_height;
    search.windows.square_phases = MIN (params->stride_y, params->kernel_height);
  }
  const double rows = 1 + (double) params->kernel_height * params->kernel_width * tap_rows (&search.windows);
  search.weight_bytes = ceil (rows * search.windows.row_floats / 4) * 16;

  plan->clocks = INFINITY;
  const int strips[] = { 1, channels.is_planar ? CUDET_PLANAR_STRIP : CUDET_GROUPED_STRIP };
  for (size_t i = 0; i < G_N_ELEMENTS (strips); i++)
    if (cudet_setting_allows (cudet_conv_setting (problem, "strip"), strips[i]))
      try_tiles (&search, strips[i], plan);
}

GBytes *
cudet_windows_pack (const CudetConvShape *shape, const CudetWindows *windows, int group_columns, const float *weights,
    const float *bias)
{
  const gboolean is_pairs = windows->kind == CUDET_GROUPS_PAIRS;
  const int taps = shape->params.kernel_height * shape->params.kernel_width;
  const size_t size = (size_t) windows->channel_blocks.value * windows->weight_bytes;
  char *packed = g_malloc0 (size);
  for (int output = 0; output < windows->output_channels; output++) {
    const int block = output / windows->block_outputs, group = output % windows->block_outputs / shape->group_outputs;
    float *column = (float *) (packed + (size_t) block * windows->weight_bytes) + group * group_columns +
        output % shape->group_outputs;
    *column = bias[output];
    for (int input = 0; input < shape->group_inputs; input++)
      for (int tap = 0; tap < taps; tap++)
        column[(1 + tap * tap_rows (windows)) * windows->row_floats + input * (is_pairs ? 1 : windows->row_floats)] =
            *weights++;
  }
  return g_bytes_new_take (packed, size);
}

char *
cudet_windows_describe (const CudetWindows *windows, const char *kind)
{
  return g_strdup_printf ("strip=%d, %s, %d blocks of %dx%d pixels, %d outputs, %d threads and %d bytes",
      windows->strip, kind, windows->grid.blocks, windows->patch.y.tile.value, windows->patch.x.tile.value,
      windows->block_outputs, windows->grid.threads, windows->grid.shared_bytes);
}
