/* NCHW with few input channels and a kernel of three rows, such as a colour picture's first layer. A vector is a run
 * of one row's pixels, and Winograd's F(4, 3) runs down the columns, where it needs no moves between lanes: four rows
 * of outputs take six multiplications for each input channel and kernel column, not twelve. */
#include "device/threads.h"
#include "finish.h"
#include "points.h"

enum {
  TILE_VECTORS = 3,
  TILE_PIXELS = TILE_VECTORS * CUDET_LANES,
  TILE_OUTPUTS = 4,
  MAX_INPUTS = 16,
  MAX_BAND_FLOATS = 64 << 10,
};

typedef struct {
  const CudetConvShape *shape;
  int line;  /* a transformed band is [point][channel][line] */
  int steps; /* input channels times kernel columns */
  int *offsets;
  float *weights; /* for each TILE_OUTPUTS outputs, their bias and then [point][step] */
  size_t band_floats;
} Plan;

typedef struct {
  const Plan *plan;
  const CudetConvCall *call;
  int parts;
} Job;

/* Where a band's outputs go. */
typedef struct {
  float *first;
  size_t plane_pitch, row_pitch;
  int outputs, rows;
  CudetActivation activation;
} Destination;

/* The padded row, with room for a last vector that spills over. */
static int64_t
line_floats (const CudetConvParams *params)
{
  return CUDET_ROUND_UP (
      (int64_t) params->pad_left + params->width + params->pad_right + CUDET_LANES, CUDET_LINE_FLOATS);
}

static gboolean
suits (const CudetConvShape *shape)
{
  const CudetConvParams *params = &shape->params;
  return params->layout == CUDET_LAYOUT_NCHW && params->groups == 1 && params->kernel_height == 3 &&
      params->stride_y == 1 && params->stride_x == 1 && params->dilation_y == 1 &&
      params->input_channels <= MAX_INPUTS &&
      params->input_channels * line_floats (params) * CUDET_POINTS <= MAX_BAND_FLOATS &&
      params->input_channels * params->kernel_width >= CUDET_POINTS && params->output_channels >= TILE_OUTPUTS &&
      shape->output_width >= TILE_PIXELS && shape->output_height >= CUDET_POINT_OUTPUTS;
}

static size_t
block_floats (const Plan *plan)
{
  return (1 + (size_t) CUDET_POINTS * plan->steps) * TILE_OUTPUTS;
}

static const void *
make_plan (const CudetConvShape *shape, const float *weights, const float *bias, CudetConvStore *store)
{
  const CudetConvParams *params = &shape->params;
  size_t width = params->kernel_width;
  Plan measured = { .shape = shape, .line = (int) line_floats (params), .steps = params->input_channels * (int) width };
  size_t blocks = CUDET_DIVIDE_UP ((size_t) params->output_channels, TILE_OUTPUTS), steps = measured.steps;
  Plan *plan = cudet_conv_store_take (store, 1, sizeof *plan);
  measured.offsets = cudet_conv_store_take (store, steps, sizeof (int));
  measured.weights = cudet_conv_store_take (store, blocks * block_floats (&measured), sizeof (float));
  if (!measured.weights)
    return NULL;
  *plan = measured;

  for (size_t step = 0; step < steps; step++)
    plan->offsets[step] = (int) (step / width * plan->line + step % width * params->dilation_x);
  for (size_t output = 0; output < (size_t) params->output_channels; output++) {
    float *to = plan->weights + output / TILE_OUTPUTS * block_floats (plan) + output % TILE_OUTPUTS;
    *to = bias[output];
    for (size_t step = 0; step < steps; step++) {
      const float *top = weights + (output * steps + step / width * width) * 3 + step % width;
      CudetVec taps[] = { cudet_vec_splat (top[0]), cudet_vec_splat (top[width]), cudet_vec_splat (top[2 * width]) };
      CudetVec points[CUDET_POINTS];
      cudet_points_from_weights (taps, points);
      for (size_t point = 0; point < CUDET_POINTS; point++)
        to[(1 + point * steps + step) * TILE_OUTPUTS] = points[point][0];
    }
  }
  plan->band_floats = (size_t) CUDET_POINTS * shape->group_inputs * plan->line;
  store->thread_floats = plan->band_floats + (size_t) TILE_OUTPUTS * CUDET_POINT_OUTPUTS * plan->line;
  return plan;
}

/* The band's padding is zero already, and stays so. */
static void
read_band (const Plan *plan, const float *input, int first_row, float *band)
{
  const CudetConvParams *params = &plan->shape->params;
  const ptrdiff_t width = params->width, top = first_row - params->pad_top;
  const size_t point_floats = (size_t) params->input_channels * plan->line;
  CudetRange inside = cudet_range_inside ((int) top, 1, CUDET_POINTS, params->height);
  for (ptrdiff_t channel = 0; channel < params->input_channels; channel++) {
    const float *from = input + (channel * params->height + top) * width;
    float *to = band + channel * plan->line + params->pad_left;
    for (ptrdiff_t x = 0; x < width; x += CUDET_LANES) {
      CudetVec rows[CUDET_POINTS], points[CUDET_POINTS];
      CUDET_UNROLL
      for (int y = 0; y < CUDET_POINTS; y++)
        rows[y] = y >= inside.first && y < inside.end
            ? cudet_vec_load_first (from + y * width + x, (int) MIN (CUDET_LANES, width - x))
            : cudet_vec_splat (0);
      CUDET_UNROLL
      for (int at = 0; at < CUDET_POINT_OUTPUTS * CUDET_LANES; at += CUDET_LINE_FLOATS)
        __builtin_prefetch (from + CUDET_POINTS * width + CUDET_POINT_OUTPUTS * x + at, 0, 2); /* the next band's */
      cudet_points_from_inputs (rows, points);
      CUDET_UNROLL
      for (int point = 0; point < CUDET_POINTS; point++)
        cudet_vec_store (to + point * point_floats + x, points[point]);
    }
  }
}

typedef CudetVec TileSums[TILE_OUTPUTS][TILE_VECTORS];

CUDET_INLINE void
multiply_point (const Plan *plan, const float *input, const float *weights, TileSums result, const size_t vectors)
{
  TileSums sums = { 0 };
  const int *offset = plan->offsets, *end = offset + plan->steps;
  do {
    CudetVec inputs[TILE_VECTORS];
    CUDET_UNROLL
    for (size_t vector = 0; vector < vectors; vector++)
      inputs[vector] = cudet_vec_load (input + *offset + vector * CUDET_LANES);
    CUDET_UNROLL
    for (int output = 0; output < TILE_OUTPUTS; output++, weights++) {
      CUDET_UNROLL
      for (size_t vector = 0; vector < vectors; vector++)
        sums[output][vector] = cudet_vec_fma (inputs[vector], cudet_vec_splat (*weights), sums[output][vector]);
    }
  } while (++offset < end);
  CUDET_UNROLL
  for (size_t i = 0; i < TILE_OUTPUTS * vectors; i++)
    result[i / vectors][i % vectors] = sums[i / vectors][i % vectors];
}

CUDET_INLINE void
write_vector (const Destination *destination, const CudetVec points[CUDET_POINTS], float bias, float *to)
{
  CudetVec rows[CUDET_POINT_OUTPUTS];
  cudet_points_to_sums (points, rows);
  CUDET_UNROLL
  for (int y = 0; y < CUDET_POINT_OUTPUTS; y++)
    rows[y] += bias;
  if (destination->activation.kind != CUDET_ACTIVATION_NONE)
    cudet_activate_all (&destination->activation, rows, CUDET_POINT_OUTPUTS);
  CUDET_UNROLL
  for (int y = 0; y < CUDET_POINT_OUTPUTS; y++)
    if (y < destination->rows)
      cudet_vec_store (to + y * destination->row_pitch, rows[y]);
}

CUDET_INLINE void
convolve_tile (const Plan *plan, const float *band, const float *weights, const Destination *destination, size_t x,
    const size_t vectors)
{
  const size_t point_floats = (size_t) plan->shape->params.input_channels * plan->line;
  const float *next_band = destination->first + CUDET_POINT_OUTPUTS * (destination->row_pitch + x);
  TileSums sums[CUDET_POINTS];
  for (size_t point = 0; point < CUDET_POINTS; point++) {
    /* The next band's outputs arrive meanwhile, a little with each point, in the order of their addresses. */
    const size_t share = CUDET_POINT_OUTPUTS * vectors * CUDET_LANES / CUDET_POINTS;
    CUDET_UNROLL
    for (size_t output = 0; output < TILE_OUTPUTS; output++) {
      CUDET_UNROLL
      for (size_t at = 0; at < share; at += CUDET_LINE_FLOATS)
        __builtin_prefetch (next_band + output * destination->plane_pitch + point * share + at, 0, 2);
    }
    const float *point_weights = weights + (1 + point * plan->steps) * TILE_OUTPUTS;
    multiply_point (plan, band + point * point_floats + x, point_weights, sums[point], vectors);
  }

  for (int output = 0; output < destination->outputs; output++) {
    float *to = destination->first + output * destination->plane_pitch + x;
    for (size_t vector = 0; vector < vectors; vector++) {
      CudetVec points[CUDET_POINTS];
      CUDET_UNROLL
      for (int point = 0; point < CUDET_POINTS; point++)
        points[point] = sums[point][output][vector];
      write_vector (destination, points, weights[output], to + vector * CUDET_LANES);
    }
  }
}

/* The last tile, which may be one vector, moves back to end with the row. */
static void
convolve_block (const Plan *plan, const float *band, const float *weights, Destination destination)
{
  const int width = plan->shape->output_width;
  int x = 0;
  for (; width - x > CUDET_LANES; x += TILE_PIXELS)
    convolve_tile (plan, band, weights, &destination, MIN (x, width - TILE_PIXELS), TILE_VECTORS);
  if (x < width)
    convolve_tile (plan, band, weights, &destination, width - CUDET_LANES, 1);
}

static void
run_task (void *data, int task, int thread)
{
  const Job *job = data;
  const Plan *plan = job->plan;
  const CudetConvShape *shape = plan->shape;
  int image = task / job->parts, width = shape->output_width, plane = shape->output_height * width;
  const float *input = (const float *) job->call->buffers->input + image * shape->params.input_pitch.image;
  CudetConvTarget target = cudet_conv_target (shape, job->call, image);
  CudetRange rows = cudet_range_part (shape->output_height, CUDET_POINT_OUTPUTS, task % job->parts, job->parts);
  float *band = memset (cudet_conv_scratch (job->call, thread), 0, plan->band_floats * sizeof (float));
  float *sums = band + plan->band_floats;
  bool straight = !target.residual && !target.streaming;
  Destination destination = {
    .first = sums, .plane_pitch = straight ? plane : CUDET_POINT_OUTPUTS * width, .row_pitch = width
  };
  destination.activation = straight ? target.activation : (CudetActivation) { 0 };
  int places[TILE_OUTPUTS + CUDET_LANES];

  for (int y = rows.first; y < rows.end; y += CUDET_POINT_OUTPUTS) {
    read_band (plan, input, y, band);
    destination.rows = MIN (CUDET_POINT_OUTPUTS, rows.end - y);
    for (int output = 0; output < shape->group_outputs; output += TILE_OUTPUTS) {
      int first = output * plane + y * width;
      destination.first = straight ? target.output + first : sums;
      destination.outputs = MIN (TILE_OUTPUTS, shape->group_outputs - output);
      convolve_block (plan, band, plan->weights + output / TILE_OUTPUTS * block_floats (plan), destination);
      if (straight)
        continue;
      cudet_fill_sequence (places, destination.outputs, first, plane);
      cudet_conv_finish (&target,
          &(CudetConvSums) {
              .sums = sums,
              .stride = (int) destination.plane_pitch,
              .runs = destination.outputs,
              .length = destination.rows * width,
              .places = places,
          });
    }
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
  double vectors = (double) shape->output_height * shape->output_width * shape->group_outputs / CUDET_LANES;
  int tasks = cudet_conv_tasks (vectors * (1.5 * plan->steps + 4), batch);
  Job job = { .plan = plan, .call = call };
  job.parts = MIN (tasks, CUDET_DIVIDE_UP (shape->output_height, CUDET_POINT_OUTPUTS));
  cudet_parallel (batch * job.parts, run_task, &job);
}

const CudetConvMethod CUDET_ISA_NAME (cudet_conv_planar_winograd) = { suits, make_plan, run };
