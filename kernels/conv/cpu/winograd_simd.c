/* Winograd's F(4x4, 3x3): a tile of 4x4 outputs takes 36 multiplications for each pair of channels, not 144. A task
 * transforms a few tiles' inputs, runs the 36 products and transforms the sums back, all inside one core's cache.
 *
 * A 6x6 kernel at stride 2 is the same as a 3x3 kernel whose pixels are cells of 2x2, so it runs here too. */
#include "blocks.h"
#include "device/threads.h"
#include "finish.h"
#include "points.h"

enum {
  OUT = CUDET_POINT_OUTPUTS,
  IN = CUDET_POINTS,
  POINTS = IN * IN,
  MAX_TILES = 32,
  MAX_INPUTS = 1024,        /* the rounding error grows with the length of a sum */
  CACHED_FLOATS = 96 << 10, /* for a task's transformed tiles */
};

typedef struct {
  const CudetConvShape *shape;
  CudetBlocks blocks;
  const float *bias;
  int *offsets;
  int tile_columns, tiles;
  int run, run_floats; /* what one row of a cell spans in the input, and that in whole vectors */
  int tile_floats;     /* one point of one tile: its cell's rows */
} Plan;

typedef struct {
  const Plan *plan;
  const CudetConvBuffers *buffers;
  int tile_parts, block_parts, tile_unit;
  bool by_blocks;
  size_t input_stride, sum_stride; /* between points */
  float *scratch;
} Job;

/* The shape with a cell's pixels as channels, as far as its weights go. */
static CudetConvShape
cell_shape (const CudetConvShape *shape)
{
  CudetConvShape cells = *shape;
  cells.params.kernel_height = cells.params.kernel_width = 3;
  cells.group_inputs *= shape->params.stride_y * shape->params.stride_x;
  return cells;
}

static int
cell_run (const CudetConvParams *params)
{
  return (int) ((params->stride_x - 1) * params->input_pitch.pixel) + params->input_channels;
}

/* Vector operations for one tile. */
static double
tile_cost (const CudetConvShape *shape, CudetRead *read)
{
  const int transform = 300;
  CudetConvShape cells = cell_shape (shape);
  int vectors = shape->params.stride_y * CUDET_DIVIDE_UP (cell_run (&shape->params), CUDET_LANES) +
      CUDET_DIVIDE_UP (shape->group_outputs, CUDET_LANES);
  return POINTS * cudet_blocks_cost (&cells, 1, read) + (double) transform * vectors;
}

static int
count_tiles (const CudetConvShape *shape)
{
  return CUDET_DIVIDE_UP (shape->output_height, OUT) * CUDET_DIVIDE_UP (shape->output_width, OUT);
}

static gboolean
suits (const CudetConvShape *shape)
{
  const CudetConvParams *params = &shape->params;
  int stride = params->stride_x;
  if (params->layout != CUDET_LAYOUT_NHWC || stride > 2 || params->stride_y != stride ||
      params->kernel_height != 3 * stride || params->kernel_width != 3 * stride || params->dilation_y != 1 ||
      params->dilation_x != 1 || params->groups != 1 || params->input_channels > MAX_INPUTS / stride / stride ||
      params->width % stride || params->pad_left % stride || cell_run (params) > 2 * stride * params->input_channels)
    return FALSE;
  /* The weights are four times as large, and fetching one takes about as long as using it on this many tiles. */
  const int fetching = 8;
  CudetRead read;
  double direct = cudet_blocks_cost (shape, 9 * stride * stride, &read) * shape->output_height * shape->output_width;
  double cost = tile_cost (shape, &read) * (count_tiles (shape) + fetching);
  /* A cell's channels may have gaps, which only single reads can skip. */
  return cost < 0.9 * direct && (stride == 1 || read == CUDET_READ_ONE);
}

/* Turns a block's 9 taps into its 36 points, in place. */
static void
transform_block (const CudetBlock *block, size_t tap_vectors)
{
  CudetVec *weights = (CudetVec *) block->weights + block->columns;
  for (size_t i = 0; i < tap_vectors; i++) {
    CudetVec rows[3][IN];
    for (size_t y = 0; y < 3; y++) {
      const CudetVec *taps = weights + 3 * y * tap_vectors + i;
      cudet_points_from_weights ((CudetVec[]) { taps[0], taps[tap_vectors], taps[2 * tap_vectors] }, rows[y]);
    }
    for (size_t x = 0; x < IN; x++) {
      CudetVec points[IN];
      cudet_points_from_weights ((CudetVec[]) { rows[0][x], rows[1][x], rows[2][x] }, points);
      for (size_t y = 0; y < IN; y++)
        weights[(y * IN + x) * tap_vectors + i] = points[y];
    }
  }
}

/* As [output][cell row][cell column][channel][3][3], for g_free (). */
static float *
cell_weights (const CudetConvShape *shape, const float *weights)
{
  size_t inputs = shape->group_inputs;
  float *ordered = g_new (float, shape->group_outputs *inputs * 36);
  for (size_t i = 0; i < shape->group_outputs * inputs * 36; i++) {
    size_t x = i % 6, y = i / 6 % 6, channel = i / 36 % inputs, output = i / 36 / inputs;
    ordered[(((output * 2 + y % 2) * 2 + x % 2) * inputs + channel) * 9 + y / 2 * 3 + x / 2] = weights[i];
  }
  return ordered;
}

static const void *
make_plan (const CudetConvShape *shape, const float *weights, const float *bias, CudetConvStore *store)
{
  const CudetConvParams *params = &shape->params;
  CudetConvShape cells = cell_shape (shape);
  CudetRead read;
  tile_cost (shape, &read);
  Plan *plan = cudet_conv_store_take (store, 1, sizeof *plan);
  int *offsets = cudet_conv_store_take (store, cells.group_inputs, sizeof (int));
  float *padded_bias = cudet_conv_store_take (store, shape->group_outputs + CUDET_LANES, sizeof (float));
  g_autofree float *ordered = params->stride_x > 1 ? cell_weights (shape, weights) : NULL;
  if (!padded_bias ||
      !cudet_blocks_pack (&plan->blocks, &cells, read, ordered ? ordered : weights, NULL, POINTS, store))
    return NULL;
  for (int index = 0; index < plan->blocks.count; index++)
    transform_block (&plan->blocks.list[index], (size_t) plan->blocks.tap_steps * plan->blocks.list[index].columns);
  plan->shape = shape;
  plan->bias = memcpy (padded_bias, bias, shape->group_outputs * sizeof (float));
  plan->offsets = offsets;
  plan->tile_columns = CUDET_DIVIDE_UP (shape->output_width, OUT);
  plan->tiles = count_tiles (shape);
  plan->run = cell_run (params);
  plan->run_floats = CUDET_ROUND_UP (plan->run, CUDET_LANES);
  plan->tile_floats = params->stride_y * plan->run_floats;
  for (int step = 0; step < plan->blocks.tap_steps; step++) {
    int channel = cudet_step_channel (&cells, read, step), pixel = channel / shape->group_inputs;
    offsets[step] =
        pixel / 2 * plan->run_floats + pixel % 2 * (int) params->input_pitch.pixel + channel % shape->group_inputs;
  }
  return plan;
}

/* A tile's window on the input. Its corner may be outside. */
typedef struct {
  const float *corner;
  ptrdiff_t pixel_pitch, row_pitch;
  CudetRange rows, columns; /* those that are inside */
} Window;

CUDET_INLINE void
transform_window (const Window *window, int channel, int channels, const bool inside, float *to, size_t point_stride)
{
  CudetVec rows[IN][IN];
  const float *row = window->corner + channel;
  CUDET_UNROLL
  for (int y = 0; y < IN; y++, row += window->row_pitch) {
    CudetVec pixels[IN];
    CUDET_OPAQUE (row);
    CUDET_UNROLL
    for (int x = 0; x < IN; x++) {
      if (inside)
        pixels[x] = cudet_vec_load (row + x * window->pixel_pitch);
      else if (y >= window->rows.first && y < window->rows.end && x >= window->columns.first && x < window->columns.end)
        pixels[x] = cudet_vec_load_first (row + x * window->pixel_pitch, channels);
      else
        pixels[x] = cudet_vec_splat (0);
    }
    cudet_points_from_inputs (pixels, rows[y]);
  }
  to += channel;
  CUDET_UNROLL
  for (size_t x = 0; x < IN; x++, to += point_stride) {
    CudetVec points[IN];
    cudet_points_from_inputs (
        (CudetVec[]) { rows[0][x], rows[1][x], rows[2][x], rows[3][x], rows[4][x], rows[5][x] }, points);
    CUDET_OPAQUE (to);
    CUDET_UNROLL
    for (size_t y = 0; y < IN; y++)
      cudet_vec_store (to + y * IN * point_stride, points[y]);
  }
}

static void
read_tile (const Plan *plan, const float *input, int tile, float *to, size_t point_stride)
{
  const CudetConvParams *params = &plan->shape->params;
  int stride = params->stride_x;
  int top = tile / plan->tile_columns * OUT * stride - params->pad_top;
  int left = tile % plan->tile_columns * OUT * stride - params->pad_left;
  ptrdiff_t pitch = (ptrdiff_t) params->input_pitch.pixel;
  for (int row = top; row < top + stride; row++, to += plan->run_floats) {
    Window window = {
      .corner = input + ((ptrdiff_t) row * params->width + left) * pitch,
      .pixel_pitch = stride * pitch,
      .row_pitch = stride * pitch * params->width,
    };
    /* A last vector reads on into the next pixels, where the image has enough of them. Those lanes are never used. */
    int64_t last_row = (int64_t) row + (int64_t) (IN - 1) * stride, end_column = (int64_t) left + (int64_t) IN * stride;
    bool inside = row >= 0 && left >= 0 && last_row < params->height && end_column <= params->width;
    int64_t floats_after = ((params->height - last_row) * params->width - end_column) * pitch;
    int whole = !inside ? 0 : floats_after >= CUDET_LANES ? plan->run : plan->run / CUDET_LANES * CUDET_LANES;
    int channel = 0;
    for (; channel < whole; channel += CUDET_LANES)
      transform_window (&window, channel, CUDET_LANES, true, to, point_stride);
    if (channel >= plan->run)
      continue;
    window.rows = cudet_range_inside (row, stride, IN, params->height);
    window.columns = cudet_range_inside (left, stride, IN, params->width);
    for (; channel < plan->run; channel += CUDET_LANES)
      transform_window (&window, channel, MIN (CUDET_LANES, plan->run - channel), false, to, point_stride);
  }
}

static void
write_tile (const Plan *plan, const CudetConvTarget *target, const CudetBlock *block, int tile, const float *sums,
    size_t point_stride)
{
  CudetVec pixels[OUT][OUT][CUDET_MAX_COLUMNS];
  for (int vector = 0; vector * CUDET_LANES < block->outputs; vector++) {
    CudetVec rows[IN][OUT];
    CudetVec bias = cudet_vec_load (plan->bias + block->first_output + (size_t) vector * CUDET_LANES);
    const float *from = sums + (size_t) vector * CUDET_LANES;
    CUDET_UNROLL
    for (size_t y = 0; y < IN; y++, from += IN * point_stride) {
      CudetVec points[IN];
      CUDET_OPAQUE (from);
      CUDET_UNROLL
      for (size_t x = 0; x < IN; x++)
        points[x] = cudet_vec_load (from + x * point_stride);
      cudet_points_to_sums (points, rows[y]);
    }
    CUDET_UNROLL
    for (int x = 0; x < OUT; x++) {
      CudetVec out[OUT];
      cudet_points_to_sums (
          (CudetVec[]) { rows[0][x], rows[1][x], rows[2][x], rows[3][x], rows[4][x], rows[5][x] }, out);
      CUDET_UNROLL
      for (int y = 0; y < OUT; y++)
        pixels[y][x][vector] = out[y] + bias;
    }
  }

  const CudetConvShape *shape = plan->shape;
  int top = tile / plan->tile_columns * OUT, left = tile % plan->tile_columns * OUT;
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

static void
run_task (void *data, int task, int thread)
{
  const Job *job = data;
  const Plan *plan = job->plan;
  int image = task / (job->tile_parts * job->block_parts);
  task %= job->tile_parts * job->block_parts;
  int tile_part = job->by_blocks ? task % job->tile_parts : task / job->block_parts;
  int block_part = job->by_blocks ? task / job->tile_parts : task % job->block_parts;
  CudetRange tiles = cudet_range_part (plan->tiles, job->tile_unit, tile_part, job->tile_parts);
  CudetRange blocks = cudet_range_part (plan->blocks.count, 1, block_part, job->block_parts);
  const float *input = (const float *) job->buffers->input + image * plan->shape->params.input_pitch.image;
  CudetConvTarget target = cudet_conv_target (plan->shape, job->buffers, image);
  float *inputs = job->scratch + (size_t) thread * POINTS * (job->input_stride + job->sum_stride);
  float *sums = inputs + POINTS * job->input_stride;

  int count = tiles.end - tiles.first;
  int starts[MAX_TILES + CUDET_MAX_ROWS] = { 0 };
  for (int tile = 0; tile < count; tile++)
    starts[tile] = tile * plan->tile_floats;
  for (int tile = 0; tile < count; tile++)
    read_tile (plan, input, tiles.first + tile, inputs + starts[tile], job->input_stride);

  int steps = plan->blocks.tap_steps;
  for (int index = blocks.first; index < blocks.end; index++) {
    const CudetBlock *block = &plan->blocks.list[index];
    size_t step_bytes = block->columns * sizeof (CudetVec);
    CudetProduct product = { .starts = starts, .rows = count, .offsets = plan->offsets, .steps = steps, .runs = 1 };
    product.ahead_step = MIN (64, step_bytes / CUDET_DIVIDE_UP (count, cudet_tile_rows (block->columns)));
    for (int point = 0; point < POINTS; point++) {
      product.input = inputs + point * job->input_stride;
      product.output = sums + point * job->sum_stride;
      product.first_step = point * steps;
      product.ahead = (const char *) block->weights + (size_t) (point + 1) * steps * step_bytes;
      cudet_multiply (block, &product);
    }
    for (int tile = 0; tile < count; tile++)
      write_tile (
          plan, &target, block, tiles.first + tile, sums + (size_t) tile * cudet_block_stride (block), job->sum_stride);
  }
  if (target.streaming)
    cudet_stream_fence ();
}

/* An odd number of cache lines, so that the 36 points fall into different sets of the cache. */
static size_t
spread (size_t floats)
{
  return (CUDET_DIVIDE_UP (floats, 16) | 1) * 16;
}

static gboolean
run (CudetStream *stream, const void *data, const CudetConvBuffers *buffers, GError **error)
{
  const Plan *plan = data;
  Job job = { .plan = plan, .buffers = buffers, .tile_unit = 2 };
  int threads = CUDET_DIVIDE_UP (cudet_thread_count (), buffers->batch);
  int widest = plan->blocks.list[0].columns * CUDET_LANES;
  int most_tiles = CACHED_FLOATS / (POINTS * (plan->tile_floats + widest));
  most_tiles = CLAMP (most_tiles, CUDET_STRIP_ROWS, MAX_TILES) / 2 * 2;
  job.tile_parts = CUDET_DIVIDE_UP (plan->tiles, most_tiles);
  job.block_parts = MIN (CUDET_DIVIDE_UP (threads, job.tile_parts), plan->blocks.count);
  job.by_blocks = job.block_parts > 1;
  job.tile_parts = CUDET_ROUND_UP (job.tile_parts, CUDET_DIVIDE_UP (threads, job.block_parts));
  job.tile_parts = MIN (job.tile_parts, CUDET_DIVIDE_UP (plan->tiles, job.tile_unit));

  size_t tiles = CUDET_ROUND_UP (CUDET_DIVIDE_UP (plan->tiles, job.tile_parts), job.tile_unit);
  job.input_stride = spread (tiles * plan->tile_floats);
  job.sum_stride = spread ((tiles + 8) * CUDET_MAX_COLUMNS * CUDET_LANES);
  job.scratch = cudet_conv_scratch (stream, POINTS * (job.input_stride + job.sum_stride), error);
  if (job.scratch)
    cudet_parallel (buffers->batch * job.tile_parts * job.block_parts, run_task, &job);
  return job.scratch != NULL;
}

const CudetConvMethod CUDET_ISA_NAME (cudet_conv_winograd) = { suits, make_plan, run };
