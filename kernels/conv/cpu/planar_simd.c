/* Convolutions with too few channels to fill a vector: pictures, and NCHW with small groups. A vector is a run of one
 * row's pixels. A task first copies its window of the input into planes, with the padding, and with one plane for
 * each phase of the horizontal stride. After that every tap is a plain load. */
#include "device/threads.h"
#include "finish.h"
#include "product.h"

enum {
  MAX_INTERLEAVED = 4,   /* channels, in NHWC */
  MAX_PLANAR_INPUTS = 8, /* in a group. With more, changing the layout costs less than it gains. */
  MAX_COLUMNS = 512,
  MAX_PIXELS = 2048,
  MAX_VECTORS = 2 * MAX_PIXELS / CUDET_LANES,
  MAX_WINDOW_FLOATS = 1 << 20,
};

typedef struct {
  const CudetConvShape *shape;
  int rows, columns; /* of the output, in one task */
  int phases;
  int window_rows, line; /* the window is [channel][phase][window_rows][line] */
  int *offsets;
  CudetBlock *blocks;
  int group_blocks;
  size_t window_floats, plane_floats;
} Plan;

typedef struct {
  const Plan *plan;
  const CudetConvCall *call;
  int group_parts, row_parts, column_parts;
} Job;

/* Fills in the sizes, and gives the floats of a group's window. */
static double
measure (const CudetConvShape *shape, Plan *plan)
{
  const CudetConvParams *params = &shape->params;
  int parts = CUDET_DIVIDE_UP (shape->output_width, MAX_COLUMNS);
  plan->columns = CUDET_ROUND_UP (CUDET_DIVIDE_UP (shape->output_width, parts), CUDET_LANES);
  plan->rows = MIN (MAX_PIXELS / plan->columns, shape->output_height);
  int reach = (params->kernel_width - 1) * params->dilation_x;
  plan->phases = MIN (params->stride_x, reach + 1);
  plan->window_rows = (plan->rows - 1) * params->stride_y + (params->kernel_height - 1) * params->dilation_y + 1;
  int64_t line = CUDET_ROUND_UP ((int64_t) plan->columns + reach / params->stride_x + CUDET_LANES, CUDET_LANES);
  plan->line = (int) line;
  return (double) shape->group_inputs * plan->phases * plan->window_rows * (double) line;
}

static gboolean
suits (const CudetConvShape *shape)
{
  const CudetConvParams *params = &shape->params;
  Plan plan;
  if (shape->output_width < CUDET_LANES * 3 / 4 || measure (shape, &plan) > MAX_WINDOW_FLOATS)
    return FALSE;
  if (params->layout == CUDET_LAYOUT_NCHW)
    return shape->group_inputs <= MAX_PLANAR_INPUTS;
  return MAX (params->input_channels, params->output_channels) <= MIN (MAX_INTERLEAVED, CUDET_LANES / 2);
}

static float *
pack_block (CudetBlock *block, int steps, const float *weights, const float *bias, float *packed)
{
  block->weights = packed;
  for (int step = -1; step < steps; step++)
    for (int output = block->first_output; output < block->first_output + block->outputs; output++)
      *packed++ = step < 0 ? bias[output] : weights[(size_t) output * steps + step];
  return packed;
}

static const void *
make_plan (const CudetConvShape *shape, const float *weights, const float *bias, CudetConvStore *store)
{
  const CudetConvParams *params = &shape->params;
  int steps = shape->group_inputs * params->kernel_height * params->kernel_width;
  int group_blocks = CUDET_DIVIDE_UP (shape->group_outputs, CUDET_MAX_COLUMNS);
  Plan *plan = cudet_conv_store_take (store, 1, sizeof *plan);
  int *offsets = cudet_conv_store_take (store, steps, sizeof (int));
  CudetBlock *block = cudet_conv_store_take (store, (size_t) params->groups * group_blocks, sizeof *block);
  float *packed = cudet_conv_store_take (store, ((size_t) steps + 1) * params->output_channels, sizeof (float));
  if (!packed)
    return NULL;
  *plan = (Plan) { .shape = shape, .offsets = offsets, .blocks = block, .group_blocks = group_blocks };
  plan->window_floats = CUDET_ROUND_UP ((size_t) measure (shape, plan), 16);
  plan->plane_floats = CUDET_ROUND_UP ((size_t) plan->rows * plan->columns, 16) + 16;
  store->thread_floats = plan->window_floats + plan->plane_floats * 2 * MAX_INTERLEAVED;

  for (int channel = 0; channel < shape->group_inputs; channel++) {
    for (int y = 0; y < params->kernel_height; y++) {
      for (int x = 0; x < params->kernel_width; x++) {
        int plane = channel * plan->phases + x * params->dilation_x % params->stride_x;
        int row = plane * plan->window_rows + y * params->dilation_y;
        *offsets++ = row * plan->line + x * params->dilation_x / params->stride_x;
      }
    }
  }
  for (int group = 0; group < params->groups; group++) {
    for (int part = 0; part < group_blocks; part++, block++) {
      CudetRange outputs = cudet_range_part (shape->group_outputs, 1, part, group_blocks);
      block->read = CUDET_READ_PIXELS;
      block->first_output = group * shape->group_outputs + outputs.first;
      block->columns = block->outputs = outputs.end - outputs.first;
      packed = pack_block (block, steps, weights, bias, packed);
    }
  }
  return plan;
}

/* Packs `count` floats that are `step` apart, and may write zeros or others of them to a vector's worth more. */
static void
gather_run (float *to, const float *from, int count, size_t step)
{
  int done = 0;
  if (step == 1) {
    for (; done + CUDET_LANES <= count; done += CUDET_LANES)
      cudet_vec_store (to + done, cudet_vec_load (from + done));
    cudet_vec_store (to + done, cudet_vec_load_first (from + done, count - done));
    return;
  }
  if (step <= CUDET_LANES / 2) {
    CudetIntVec lanes = cudet_vec_lane_numbers () * (int) step;
    for (int each = (int) CUDET_DIVIDE_UP (CUDET_LANES, step); done + each < count; done += each)
      cudet_vec_store (to + done, cudet_vec_permute (cudet_vec_load (from + done * step), lanes));
  }
  for (; done < count; done++)
    to[done] = from[done * step];
}

static void
clear_run (float *to, int count)
{
  for (int done = 0; done < count; done += CUDET_LANES)
    cudet_vec_store (to + done, cudet_vec_splat (0));
}

static void
copy_window (const Plan *plan, const float *channel, CudetRange rows, CudetRange columns, float *window)
{
  const CudetConvParams *params = &plan->shape->params;
  size_t pitch = params->input_pitch.pixel;
  int top = rows.first * params->stride_y - params->pad_top;
  int height = plan->window_rows - (plan->rows - (rows.end - rows.first)) * params->stride_y;
  int width = columns.end - columns.first + (params->kernel_width - 1) * params->dilation_x / params->stride_x;
  for (int phase = 0; phase < plan->phases; phase++) {
    int left = columns.first * params->stride_x + phase - params->pad_left;
    CudetRange inside = cudet_range_inside (left, params->stride_x, width, params->width);
    float *line = window + (size_t) phase * plan->window_rows * plan->line;
    for (int y = top; y < top + height; y++, line += plan->line) {
      if (y < 0 || y >= params->height || inside.first == inside.end) {
        clear_run (line, width);
        continue;
      }
      int x = left + inside.first * params->stride_x;
      clear_run (line, inside.first);
      gather_run (line + inside.first, channel + ((size_t) y * params->width + x) * pitch, inside.end - inside.first,
          params->stride_x * pitch);
      clear_run (line + inside.end, width - inside.end);
    }
  }
}

/* Turns `channels` planes into pixels. */
static void
interleave (float *to, const float *planes, size_t plane_floats, int channels, int pixels)
{
  CudetIntVec sources = cudet_vec_lane_numbers () / channels, owners = cudet_vec_lane_numbers () % channels;
  for (size_t pixel = 0, each = CUDET_LANES / channels; pixel < (size_t) pixels; pixel += each) {
    CudetVec mixed = cudet_vec_permute (cudet_vec_load (planes + pixel), sources);
    for (int channel = 1; channel < channels; channel++) {
      CudetVec plane = cudet_vec_load (planes + channel * plane_floats + pixel);
      mixed = cudet_vec_select (owners == channel, cudet_vec_permute (plane, sources), mixed);
    }
    cudet_vec_store (to + pixel * channels, mixed);
  }
}

/* `sums` is [row][column][channel], for the pixels from `first_pixel` on in the target's own counting. */
static void
finish_pixels (const CudetConvShape *shape, const CudetConvTarget *target, const float *sums, int channels,
    int first_pixel, int rows, int columns)
{
  bool packed = target->output_pitch == (size_t) channels && target->residual_pitch == (size_t) channels;
  if (columns == shape->output_width) {
    columns *= rows;
    rows = 1;
  }
  int places[MAX_PIXELS + CUDET_LANES];
  CudetConvSums runs = { .places = places, .stride = channels, .runs = packed ? 1 : columns };
  runs.length = packed ? columns * channels : channels;
  for (int row = 0; row < rows; row++) {
    runs.sums = sums + (size_t) row * columns * channels;
    cudet_fill_sequence (places, runs.runs, first_pixel + row * shape->output_width, 1);
    cudet_conv_finish (target, &runs);
  }
}

static void
run_task (void *data, int task, int thread)
{
  const Job *job = data;
  const Plan *plan = job->plan;
  const CudetConvShape *shape = plan->shape;
  const CudetConvParams *params = &shape->params;
  const bool planes = params->layout == CUDET_LAYOUT_NCHW;
  int left = job->call->columns.first + task % job->column_parts * plan->columns;
  task /= job->column_parts;
  CudetRange rows = cudet_range_cut (job->call->rows, 1, task % job->row_parts, job->row_parts);
  task /= job->row_parts;
  CudetRange groups = cudet_range_part (params->groups, 1, task % job->group_parts, job->group_parts);
  int image = task / job->group_parts;
  int height = rows.end - rows.first, width = MIN (plan->columns, job->call->columns.end - left);
  int first_pixel = rows.first * shape->output_width + left;

  const float *input = (const float *) job->call->buffers->input + image * params->input_pitch.image;
  CudetConvTarget target = cudet_conv_target (shape, job->call, image);
  float *window = cudet_conv_scratch (job->call, thread);
  float *sums = window + plan->window_floats;

  /* A row's last vector moves back to end with the row. If the row is shorter than that, the vector spills over into
   * the next row, which then overwrites it. */
  bool straight = planes && width >= CUDET_LANES && !target.residual && !target.streaming;
  int starts[MAX_VECTORS + CUDET_LANES + CUDET_MAX_ROWS], places[MAX_VECTORS + CUDET_LANES + CUDET_MAX_ROWS];
  int row_vectors = CUDET_DIVIDE_UP (width, CUDET_LANES),
      overlap = row_vectors > 1 ? row_vectors * CUDET_LANES - width : 0;
  CudetProduct product = { .input = window, .starts = starts, .places = places, .offsets = plan->offsets, .runs = 1 };
  for (int row = 0; row < height; row++) {
    cudet_fill_sequence (starts + product.rows, row_vectors, row * params->stride_y * plan->line, CUDET_LANES);
    cudet_fill_sequence (
        places + product.rows, row_vectors, row * (straight ? shape->output_width : width), CUDET_LANES);
    product.rows += row_vectors;
    starts[product.rows - 1] -= overlap;
    places[product.rows - 1] -= overlap;
  }
  cudet_repeat_last (starts, product.rows);
  cudet_repeat_last (places, product.rows);
  int plane = shape->output_height * shape->output_width;
  product.steps = shape->group_inputs * params->kernel_height * params->kernel_width;
  product.column_stride = straight ? (size_t) plane : plan->plane_floats;
  product.activation = straight ? params->activation : (CudetActivation) { 0 };
  product.ahead = window;

  for (int group = groups.first; group < groups.end; group++) {
    for (size_t channel = 0; channel < (size_t) shape->group_inputs; channel++) {
      size_t first = ((size_t) group * shape->group_inputs + channel) * (planes ? params->height * params->width : 1);
      copy_window (plan, input + first, rows, (CudetRange) { left, left + width },
          window + channel * plan->phases * plan->window_rows * plan->line);
    }
    for (int index = 0; index < plan->group_blocks; index++) {
      const CudetBlock *block = &plan->blocks[group * plan->group_blocks + index];
      int first = planes ? block->first_output * plane + first_pixel : 0;
      product.output =
          straight ? target.output + first : sums + (planes ? 0 : block->first_output * plan->plane_floats);
      cudet_multiply (block, &product);
      for (int output = 0; planes && !straight && output < block->outputs; output++)
        finish_pixels (shape, &target, sums + output * plan->plane_floats, 1, first + output * plane, height, width);
    }
  }
  if (!planes) {
    int channels = params->output_channels;
    float *pixels = channels > 1 ? sums + MAX_INTERLEAVED * plan->plane_floats : sums;
    if (channels > 1)
      interleave (pixels, sums, plan->plane_floats, channels, height * width);
    finish_pixels (shape, &target, pixels, channels, first_pixel, height, width);
  }
  if (target.streaming)
    cudet_stream_fence ();
}

static void
run (const void *data, const CudetConvCall *call)
{
  const int batch = call->buffers->batch;
  const Plan *plan = data;
  const CudetConvShape *shape = plan->shape;
  Job job = {
    .plan = plan,
    .call = call,
    .group_parts = shape->params.layout == CUDET_LAYOUT_NCHW ? shape->params.groups : 1,
    .row_parts = CUDET_DIVIDE_UP (cudet_range_length (call->rows), plan->rows),
    .column_parts = CUDET_DIVIDE_UP (cudet_range_length (call->columns), plan->columns),
  };
  cudet_parallel (batch * job.group_parts * job.row_parts * job.column_parts, run_task, &job);
}

const CudetConvMethod CUDET_ISA_NAME (cudet_conv_planar) = { suits, make_plan, run };
