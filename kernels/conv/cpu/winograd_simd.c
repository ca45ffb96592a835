/* Winograd's F(4x4, 3x3): a tile of 4x4 outputs takes 36 multiplications for each pair of channels, or 81 at stride 2,
 * and not 144. A task transforms a few tiles' inputs, runs a product for each point and transforms the sums back, all
 * inside one core's cache. */
#include "blocks.h"
#include "device/threads.h"
#include "winograd_tiles.h"

enum {
  KINDS = CUDET_POINTS, /* of weights along one axis. At stride 2 the last serves four points. */
  TILE_UNIT = 2,
  MIN_TILES = 24, /* in a task, so that each weight is used often enough */
  MIN_STRIDED_TILES = 18,
  MAX_TILES = 32,
  MAX_INPUTS = 1024,        /* the rounding error grows with the length of a sum */
  CACHED_FLOATS = 96 << 10, /* for a task's transformed tiles */
};

typedef struct {
  CudetTiles tiles;
  CudetBlocks blocks;
  int *offsets;
  int tile_floats; /* one point of one tile */
  int most_tiles;  /* in a task */
} Plan;

typedef struct {
  const Plan *plan;
  const CudetConvCall *call;
  CudetRange tiles;
  int tile_parts, block_parts;
  size_t input_stride, sum_stride; /* between points */
} Job;

static CudetTiles
measure (const CudetConvShape *shape)
{
  const CudetConvParams *params = &shape->params;
  CudetTiles tiles = { .shape = shape, .cell = params->kernel_width / 3 };
  tiles.side = params->stride_x == tiles.cell ? CUDET_POINTS : CUDET_STRIDED_POINTS;
  tiles.columns = CUDET_DIVIDE_UP (shape->output_width, CUDET_POINT_OUTPUTS);
  tiles.count = CUDET_DIVIDE_UP (shape->output_height, CUDET_POINT_OUTPUTS) * tiles.columns;
  tiles.run = (int) ((tiles.cell - 1) * params->input_pitch.pixel) + params->input_channels;
  tiles.run_floats = CUDET_ROUND_UP (tiles.run, CUDET_LANES);
  return tiles;
}

/* The shape with a cell's pixels as channels, as far as its weights go. */
static CudetConvShape
cell_shape (const CudetTiles *tiles)
{
  CudetConvShape cells = *tiles->shape;
  cells.params.kernel_height = cells.params.kernel_width = 3;
  cells.group_inputs *= tiles->cell * tiles->cell;
  return cells;
}

/* In vector operations. */
static double
estimate (const CudetTiles *tiles, CudetRead *read)
{
  const double transforming = 8; /* one point of one vector */
  /* The weights are four times as large. Fetching them takes as long as a few tiles do, and more from far away. */
  const int fetching = 8, fewest = 18;
  CudetConvShape cells = cell_shape (tiles);
  int vectors = tiles->cell * tiles->run_floats / CUDET_LANES + CUDET_DIVIDE_UP (cells.group_outputs, CUDET_LANES);
  double point = cudet_blocks_cost (&cells, 1, read) + transforming * vectors;
  return point *
      ((double) tiles->side * tiles->side * tiles->count + KINDS * KINDS * MAX (fetching, fewest - tiles->count));
}

static gboolean
suits (const CudetConvShape *shape)
{
  const CudetConvParams *params = &shape->params;
  int size = params->kernel_width, stride = params->stride_x;
  if (params->layout != CUDET_LAYOUT_NHWC || params->kernel_height != size || params->stride_y != stride ||
      !((size == 3 && stride <= 2) || (size == 6 && stride == 2)) || params->dilation_y != 1 ||
      params->dilation_x != 1 || params->groups != 1)
    return FALSE;
  CudetTiles tiles = measure (shape);
  int cell = tiles.cell;
  if (params->input_channels > MAX_INPUTS / cell / cell || params->width % cell || params->pad_left % cell ||
      tiles.run > 2 * cell * params->input_channels)
    return FALSE;
  CudetRead read;
  double direct = cudet_blocks_cost (shape, size * size, &read) * shape->output_height * shape->output_width;
  /* A cell's channels may have gaps, which only single reads can skip. */
  return estimate (&tiles, &read) < 0.9 * direct && (cell == 1 || read == CUDET_READ_ONE);
}

static void
transform_taps (CudetVec first, CudetVec middle, CudetVec last, bool strided, CudetVec kinds[KINDS])
{
  cudet_points_from_weights (
      (CudetVec[]) { first, strided ? last : middle, strided ? cudet_vec_splat (0) : last }, kinds);
  if (strided)
    kinds[KINDS - 1] = middle;
}

/* Turns a block's 9 taps into its 36 kinds of weights, in place. */
static void
transform_block (const CudetBlock *block, size_t tap_vectors, bool strided)
{
  CudetVec *weights = (CudetVec *) block->weights + block->columns;
  for (size_t i = 0; i < tap_vectors; i++) {
    CudetVec rows[3][KINDS];
    for (size_t y = 0; y < 3; y++) {
      const CudetVec *taps = weights + 3 * y * tap_vectors + i;
      transform_taps (taps[0], taps[tap_vectors], taps[2 * tap_vectors], strided, rows[y]);
    }
    for (size_t x = 0; x < KINDS; x++) {
      CudetVec kinds[KINDS];
      transform_taps (rows[0][x], rows[1][x], rows[2][x], strided, kinds);
      for (size_t y = 0; y < KINDS; y++)
        weights[(y * KINDS + x) * tap_vectors + i] = kinds[y];
    }
  }
}

/* A 6x6 kernel as [output][cell row][cell column][channel][3][3], for g_free (). */
static float *
cell_weights (const CudetConvShape *shape, const float *weights)
{
  size_t inputs = shape->group_inputs, count = shape->group_outputs * inputs * 36;
  float *ordered = g_new (float, count);
  for (size_t i = 0; i < count; i++) {
    size_t x = i % 6, y = i / 6 % 6, channel = i / 36 % inputs, output = i / 36 / inputs;
    ordered[(((output * 2 + y % 2) * 2 + x % 2) * inputs + channel) * 9 + y / 2 * 3 + x / 2] = weights[i];
  }
  return ordered;
}

/* An odd number of cache lines, so that the points fall into different sets of the cache. */
static size_t
spread (size_t floats)
{
  return (CUDET_DIVIDE_UP (floats, CUDET_LINE_FLOATS) | 1) * CUDET_LINE_FLOATS;
}

static size_t
sum_stride (size_t tiles)
{
  return spread ((tiles + CUDET_MAX_ROWS) * CUDET_MAX_COLUMNS * CUDET_LANES);
}

static const void *
make_plan (const CudetConvShape *shape, const float *weights, const float *bias, CudetConvStore *store)
{
  CudetTiles tiles = measure (shape);
  CudetConvShape cells = cell_shape (&tiles);
  CudetRead read;
  estimate (&tiles, &read);
  Plan *plan = cudet_conv_store_take (store, 1, sizeof *plan);
  int *offsets = cudet_conv_store_take (store, cells.group_inputs, sizeof (int));
  float *padded_bias = cudet_conv_store_take (store, shape->group_outputs + CUDET_LANES, sizeof (float));
  g_autofree float *ordered = tiles.cell > 1 ? cell_weights (shape, weights) : NULL;
  if (!padded_bias ||
      !cudet_blocks_pack (&plan->blocks, &cells, read, ordered ? ordered : weights, NULL, KINDS * KINDS, store))
    return NULL;
  for (const CudetBlock *block = plan->blocks.list; block < plan->blocks.list + plan->blocks.count; block++)
    transform_block (block, (size_t) plan->blocks.tap_steps * block->columns, tiles.side > KINDS);
  tiles.bias = memcpy (padded_bias, bias, shape->group_outputs * sizeof (float));
  plan->tiles = tiles;
  plan->offsets = offsets;
  plan->tile_floats = tiles.cell * tiles.run_floats;
  int points = tiles.side * tiles.side, widest = plan->blocks.list[0].columns * CUDET_LANES;
  int most = CACHED_FLOATS / (points * (plan->tile_floats + widest));
  plan->most_tiles =
      CLAMP (most, tiles.side > KINDS ? MIN_STRIDED_TILES : MIN_TILES, MAX_TILES) / TILE_UNIT * TILE_UNIT;
  store->thread_floats =
      points * (spread ((size_t) plan->most_tiles * plan->tile_floats) + sum_stride (plan->most_tiles));
  for (int step = 0; step < plan->blocks.tap_steps; step++) {
    int channel = cudet_step_channel (&cells, read, step), pixel = channel / shape->group_inputs;
    offsets[step] = pixel / 2 * tiles.run_floats + pixel % 2 * (int) shape->params.input_pitch.pixel +
        channel % shape->group_inputs;
  }
  return plan;
}

/* Kind by kind, with the next kind's weights on their way meanwhile. */
static void
multiply_points (const Job *job, const CudetBlock *block, CudetProduct *product, const float *inputs, float *sums)
{
  int side = job->plan->tiles.side;
  size_t step_bytes = block->columns * sizeof (CudetVec);
  product->ahead_step = MIN (64, step_bytes / CUDET_DIVIDE_UP (product->rows, cudet_tile_rows (block->columns)));
  for (int kind = 0; kind < KINDS * KINDS; kind++) {
    int top = kind / KINDS, left = kind % KINDS;
    product->first_step = kind * product->steps;
    product->ahead = (const char *) block->weights + (size_t) (product->first_step + product->steps) * step_bytes;
    for (int y = top; y < (top + 1 < KINDS ? top + 1 : side); y++) {
      for (int x = left; x < (left + 1 < KINDS ? left + 1 : side); x++) {
        product->input = inputs + (y * side + x) * job->input_stride;
        product->output = sums + (y * side + x) * job->sum_stride;
        cudet_multiply (block, product);
      }
    }
  }
}

static void
run_task (void *data, int task, int thread)
{
  const Job *job = data;
  const Plan *plan = job->plan;
  const CudetConvShape *shape = plan->tiles.shape;
  int image = task / (job->tile_parts * job->block_parts);
  task %= job->tile_parts * job->block_parts;
  CudetRange tiles = cudet_range_cut (job->tiles, TILE_UNIT, task % job->tile_parts, job->tile_parts);
  CudetRange blocks = cudet_range_part (plan->blocks.count, 1, task / job->tile_parts, job->block_parts);
  const float *input = (const float *) job->call->buffers->input + image * shape->params.input_pitch.image;
  CudetConvTarget target = cudet_conv_target (shape, job->call, image);
  float *inputs = cudet_conv_scratch (job->call, thread);
  float *sums = inputs + job->input_stride * plan->tiles.side * plan->tiles.side;

  int starts[MAX_TILES + CUDET_MAX_ROWS] = { 0 };
  CudetProduct product = { .starts = starts, .offsets = plan->offsets, .steps = plan->blocks.tap_steps, .runs = 1 };
  product.rows = tiles.end - tiles.first;
  for (int row = 0; row < product.rows; row++) {
    starts[row] = row * plan->tile_floats;
    cudet_tile_read (&plan->tiles, tiles.first + row, input, inputs + starts[row], job->input_stride);
  }
  for (const CudetBlock *block = plan->blocks.list + blocks.first; block < plan->blocks.list + blocks.end; block++) {
    multiply_points (job, block, &product, inputs, sums);
    for (int row = 0; row < product.rows; row++)
      cudet_tile_write (&plan->tiles, tiles.first + row, &target, block,
          sums + (size_t) row * cudet_block_stride (block), job->sum_stride);
  }
  if (target.streaming)
    cudet_stream_fence ();
}

static void
run (const void *data, const CudetConvCall *call)
{
  const int batch = call->buffers->batch;
  const Plan *plan = data;
  Job job = { .plan = plan, .call = call };
  job.tiles.first = call->rows.first / CUDET_POINT_OUTPUTS * plan->tiles.columns;
  job.tiles.end = CUDET_DIVIDE_UP (call->rows.end, CUDET_POINT_OUTPUTS) * plan->tiles.columns;
  int count = cudet_range_length (job.tiles), threads = CUDET_DIVIDE_UP (cudet_thread_count (), batch);
  job.tile_parts = CUDET_DIVIDE_UP (count, plan->most_tiles);
  job.block_parts = MIN (CUDET_DIVIDE_UP (threads, job.tile_parts), plan->blocks.count);
  job.tile_parts = CUDET_ROUND_UP (job.tile_parts, CUDET_DIVIDE_UP (threads, job.block_parts));
  job.tile_parts = MIN (job.tile_parts, CUDET_DIVIDE_UP (count, TILE_UNIT));

  size_t tiles = CUDET_ROUND_UP (CUDET_DIVIDE_UP (count, job.tile_parts), TILE_UNIT);
  job.input_stride = spread (tiles * plan->tile_floats);
  job.sum_stride = sum_stride (tiles);
  cudet_parallel (batch * job.tile_parts * job.block_parts, run_task, &job);
}

const CudetConvMethod CUDET_ISA_NAME (cudet_conv_winograd) = { suits, make_plan, run };
