/* Any NHWC convolution, read in place. Padding is never made or multiplied: the output falls into regions whose pixels
 * all have the same taps inside the input, and a region's product takes only those steps. A tile's pixels need not
 * be neighbours, so it runs on across the ends of rows, and down the border's columns. */
#include "blocks.h"
#include "device/threads.h"
#include "finish.h"
#include "sparse.h"

enum {
  STRIP = 2 * CUDET_STRIP_ROWS,
  CACHED_FLOATS = 96 << 10, /* what a task may keep reading, of the weights and of the input, from a core's cache */
};

typedef struct {
  CudetConvShape shape;
  CudetBlocks blocks;
  int *offsets;
  double cost; /* vector operations for each pixel */
  size_t weight_floats;
  bool may_skip_zeros;
} Plan;

typedef struct {
  const Plan *plan;
  const CudetConvCall *call;
  int row_parts, column_parts, block_parts;
  bool by_blocks; /* threads share out the weights instead of the pixels */
} Job;

/* Pixels that wait for their product. */
typedef struct {
  const Plan *plan;
  const float *input;
  CudetConvTarget target;
  CudetRange blocks;
  CudetProduct product;
  int starts[STRIP + CUDET_LANES + CUDET_MAX_ROWS], pixels[STRIP + CUDET_LANES],
      places[STRIP + CUDET_LANES + CUDET_MAX_ROWS];
} Strip;

static gboolean
suits (const CudetConvShape *shape)
{
  return shape->params.layout == CUDET_LAYOUT_NHWC;
}

static const void *
make_plan (const CudetConvShape *shape, const float *weights, const float *bias, CudetConvStore *store)
{
  const CudetConvParams *params = &shape->params;
  int taps = params->kernel_height * params->kernel_width;
  CudetRead read;
  double cost = cudet_blocks_cost (shape, taps, &read);
  Plan *plan = cudet_conv_store_take (store, 1, sizeof *plan);
  int *offsets = cudet_conv_store_take (store, (size_t) taps * shape->group_inputs, sizeof (int));
  if (!offsets || !cudet_blocks_pack (&plan->blocks, shape, read, weights, bias, taps, store))
    return NULL;
  plan->shape = *shape;
  plan->offsets = offsets;
  plan->may_skip_zeros = cudet_sparse_suits (shape, &plan->blocks);
  plan->cost = cost;
  plan->weight_floats = (size_t) plan->blocks.columns * CUDET_LANES * taps * plan->blocks.tap_steps;

  /* They count from a region's first tap. Those that overflow reach outside the input, so they are never used. */
  for (size_t y = 0; y < (size_t) params->kernel_height; y++) {
    for (size_t x = 0; x < (size_t) params->kernel_width; x++) {
      size_t pixel = y * params->dilation_y * params->width + x * params->dilation_x;
      for (int step = 0; step < plan->blocks.tap_steps; step++)
        *offsets++ = (int) (pixel * params->input_pitch.pixel + cudet_step_channel (shape, read, step));
    }
  }
  return plan;
}

static bool
multiply_without_zeros (Strip *strip)
{
  CudetProduct *product = &strip->product;
  if (!strip->plan->may_skip_zeros || !product->runs || cudet_range_length (strip->blocks) < strip->plan->blocks.count)
    return false;
  product->input = strip->input;
  product->output = strip->target.output;
  product->places = strip->places;
  return cudet_sparse_multiply (&strip->plan->blocks, product);
}

static void
flush_strip (Strip *strip)
{
  const Plan *plan = strip->plan;
  CudetVec sums[(STRIP + CUDET_MAX_ROWS) * CUDET_MAX_COLUMNS];
  CudetProduct *product = &strip->product;
  cudet_repeat_last (strip->starts, product->rows);
  cudet_repeat_last (strip->places, product->rows);
  const bool is_done = multiply_without_zeros (strip);
  for (int index = strip->blocks.first; !is_done && index < strip->blocks.end; index++) {
    const CudetBlock *block = &plan->blocks.list[index];
    bool straight = block->read == CUDET_READ_ONE && block->outputs >= CUDET_LANES && !strip->target.residual;
    product->input = strip->input + block->first_input;
    product->output = straight ? strip->target.output + block->first_output : (float *) sums;
    product->places = straight ? strip->places : NULL;
    product->ahead = block->weights;
    cudet_multiply (block, product);
    if (!straight)
      cudet_conv_finish (&strip->target,
          &(CudetConvSums) {
              .sums = product->output,
              .stride = cudet_block_stride (block),
              .runs = product->rows,
              .length = block->outputs,
              .places = strip->pixels,
              .first = block->first_output,
          });
  }
  product->rows = 0;
}

/* Outputs along one axis that have the same taps inside the input. */
typedef struct {
  CudetRange outputs, taps;
  int input; /* where the first output's first tap is */
} Band;

static Band
find_band (CudetRange outputs, int length, int pad, int kernel, int stride, int dilation)
{
  int start = outputs.first * stride - pad;
  CudetRange taps = cudet_range_inside (start, dilation, kernel, length);
  /* The band ends where its last tap leaves the input, or the one before its first enters. */
  int count = taps.first < taps.end ? outputs.end - outputs.first : 1;
  if (taps.first < taps.end)
    count = cudet_range_inside (start + (taps.end - 1) * dilation, stride, count, length).end;
  if (taps.first < taps.end && taps.first > 0)
    count = cudet_range_inside (start + (taps.first - 1) * dilation, stride, count, G_MAXINT).first;
  int input = taps.first < taps.end ? start + taps.first * dilation : 0;
  return (Band) { { outputs.first, outputs.first + count }, taps, input };
}

static void
convolve_region (Strip *strip, Band rows, Band columns)
{
  const CudetConvShape *shape = &strip->plan->shape;
  const CudetConvParams *params = &shape->params;
  int tap_steps = strip->plan->blocks.tap_steps;
  CudetProduct *product = &strip->product;
  product->run_stride = params->kernel_width * tap_steps;
  product->first_step = rows.taps.first * product->run_stride + columns.taps.first * tap_steps;
  product->steps = (columns.taps.end - columns.taps.first) * tap_steps;
  product->runs = product->steps ? rows.taps.end - rows.taps.first : 0;
  if (product->steps == product->run_stride && product->runs) {
    product->steps *= product->runs;
    product->runs = 1;
  }

  int pitch = (int) params->input_pitch.pixel;
  int step = (int) (params->stride_x * params->input_pitch.pixel);
  for (int y = rows.outputs.first; y < rows.outputs.end; y++) {
    int row_start = (rows.input + (y - rows.outputs.first) * params->stride_y) * params->width + columns.input;
    for (int x = columns.outputs.first; x < columns.outputs.end;) {
      int count = MIN (columns.outputs.end - x, STRIP - product->rows);
      int start = (row_start + (x - columns.outputs.first) * params->stride_x) * pitch;
      cudet_fill_sequence (strip->starts + product->rows, count, start, step);
      int pixel = y * shape->output_width + x, output_pitch = (int) params->output_pitch.pixel;
      cudet_fill_sequence (strip->pixels + product->rows, count, pixel, 1);
      cudet_fill_sequence (strip->places + product->rows, count, pixel * output_pitch, output_pitch);
      x += count;
      product->rows += count;
      if (product->rows == STRIP)
        flush_strip (strip);
    }
  }
  if (product->rows)
    flush_strip (strip);
}

static void
run_task (void *data, int task, G_GNUC_UNUSED int thread)
{
  const Job *job = data;
  const Plan *plan = job->plan;
  const CudetConvShape *shape = &plan->shape;
  const CudetConvParams *params = &shape->params;
  int pixel_parts = job->row_parts * job->column_parts;
  int image = task / (pixel_parts * job->block_parts);
  task %= pixel_parts * job->block_parts;
  int pixel_part = job->by_blocks ? task % pixel_parts : task / job->block_parts;
  int block_part = job->by_blocks ? task / pixel_parts : task % job->block_parts;

  Strip strip;
  strip.plan = plan;
  strip.input = (const float *) job->call->buffers->input + image * params->input_pitch.image;
  strip.target = cudet_conv_target (shape, job->call, image);
  strip.blocks = cudet_range_part (plan->blocks.count, 1, block_part, job->block_parts);
  strip.product = (CudetProduct) { .starts = strip.starts, .offsets = plan->offsets };
  strip.product.activation = params->activation;
  int tile_rows = cudet_tile_rows (plan->blocks.list[0].columns);
  CudetRange all_rows = cudet_range_cut (job->call->rows, 1, pixel_part / job->column_parts, job->row_parts);
  CudetRange all_columns =
      cudet_range_cut (job->call->columns, tile_rows, pixel_part % job->column_parts, job->column_parts);

  for (CudetRange y = all_rows; y.first < y.end;) {
    Band rows =
        find_band (y, params->height, params->pad_top, params->kernel_height, params->stride_y, params->dilation_y);
    for (CudetRange x = all_columns; x.first < x.end;) {
      Band columns =
          find_band (x, params->width, params->pad_left, params->kernel_width, params->stride_x, params->dilation_x);
      convolve_region (&strip, rows, columns);
      x.first = columns.outputs.end;
    }
    y.first = rows.outputs.end;
  }
  if (strip.target.streaming)
    cudet_stream_fence ();
}

static void
run (const void *data, const CudetConvCall *call)
{
  const int batch = call->buffers->batch;
  const Plan *plan = data;
  const CudetConvParams *params = &plan->shape.params;
  Job job = { .plan = plan, .call = call };
  int height = cudet_range_length (call->rows), width = cudet_range_length (call->columns), pixels = height * width;
  int tasks = cudet_conv_tasks (plan->cost * pixels, batch);

  size_t block_parts = CUDET_DIVIDE_UP (plan->weight_floats, CACHED_FLOATS);
  job.by_blocks = plan->weight_floats > (size_t) 2 * params->height * params->width * params->input_channels;
  if (job.by_blocks)
    block_parts = CUDET_ROUND_UP (block_parts, (size_t) MIN (tasks, cudet_thread_count ()));
  block_parts = MAX (block_parts, (size_t) tasks / CUDET_DIVIDE_UP (pixels, CUDET_STRIP_ROWS));
  job.block_parts = (int) MIN (block_parts, (size_t) plan->blocks.count);
  int pixel_parts = CUDET_DIVIDE_UP (tasks, job.block_parts);

  /* The rows under the kernel are read again for the next row of the output, so they should still be cached. */
  size_t reread = (size_t) params->width * params->input_channels / job.block_parts * params->kernel_height;
  size_t column_parts = params->kernel_height > params->stride_y ? CUDET_DIVIDE_UP (reread, CACHED_FLOATS) : 1;
  column_parts = MAX (column_parts, (size_t) CUDET_DIVIDE_UP (pixel_parts, height));
  job.column_parts = (int) MIN (column_parts, (size_t) CUDET_DIVIDE_UP (width, 8));
  job.row_parts = MIN (CUDET_DIVIDE_UP (pixel_parts, job.column_parts), height);
  cudet_parallel (batch * job.row_parts * job.column_parts * job.block_parts, run_task, &job);
}

const CudetConvMethod CUDET_ISA_NAME (cudet_conv_direct) = { suits, make_plan, run };
