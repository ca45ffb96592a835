/* Depthwise convolutions, and others whose groups are small. A vector is a run of channels, across groups, and a tile
 * is a run of one row's pixels. With the common kernels, each input under the tile is loaded once and serves all the
 * outputs that it reaches. Rows and columns in the padding are skipped, by branches that repeat from row to row. */
#include "blocks.h"
#include "device/threads.h"
#include "finish.h"

enum {
  TILE = CUDET_REGISTERS == 32 ? 16 : 8,
  STRIP_VECTORS = 128 / CUDET_LANES, /* that wait together for cudet_conv_finish () */
  MAX_WIDTH = 64,                    /* of the kernel */
  MAX_FETCHES = 4,
  FETCHING_VECTORS = 4,      /* with fewer, the processor follows by itself */
  CACHED_FLOATS = 512 << 10, /* tensors up to this size are near enough without fetching */
};

typedef enum {
  READ_OWN,    /* each lane its own channel. */
  READ_SHARED, /* the vector lies inside one group, so one channel serves all lanes */
  READ_MIXED,  /* each lane one of the channels that a single load holds */
} Read;

/* The kernel's width and stride, where a window slides through registers. */
typedef enum { SLIDE_NONE, SLIDE_3_1, SLIDE_3_2, SLIDE_5_1, SLIDE_5_2 } Slide;

typedef struct {
  CudetIntVec lanes; /* for READ_MIXED: each lane's channel after the first input, which is below `span` */
  int span;
  int first_input, first_sum, sums;
} Vector;

typedef struct {
  const CudetConvShape *shape;
  Read read;
  Slide slide;
  int fold, inputs; /* the sums of one output, and the channels of one sum */
  int vector_count;
  bool whole; /* every vector is full of outputs */
  Vector *vectors;
  size_t vector_floats;
  float *weights; /* for each vector, its bias and then [kernel row][input][kernel column] */
  double cost;    /* vector operations for each pixel */
} Plan;

typedef struct {
  const Plan *plan;
  const CudetConvCall *call;
  int row_parts, column_parts;
  bool fetching;
} Job;

/* The processor sees no pattern in a tile's strided accesses. So the next tile's memory is asked for in the order of
 * its addresses, `floats` of it along with each vector. */
typedef struct {
  const float *from;
  size_t floats;
} Fetch;

typedef struct {
  const float *input; /* the first row that is inside, at the first tap's column, which may be outside */
  ptrdiff_t column_step, tap_step, row_step;
  CudetRange rows;            /* those of the kernel that are inside */
  uint64_t inside[MAX_WIDTH]; /* a bit for each column of a sliding window, or for each tap a bit for each pixel */
  int pixels;
  float *output; /* where the first pixel's first sum would go */
  size_t output_pitch;
  CudetActivation activation;
  bool streaming;
  Fetch fetches[MAX_FETCHES];
  int fetch_count;
} Tile;

CUDET_INLINE CudetVec
read_input (const float *from, const Read read, const Vector *vector)
{
  if (read == READ_MIXED)
    return cudet_vec_gather (from, vector->lanes, vector->span);
  return read == READ_SHARED ? cudet_vec_splat (*from) : cudet_vec_load (from);
}

/* Adds `size` neighbouring taps to every sum. */
CUDET_INLINE void
add_taps (CudetVec sums[TILE], const float *from, ptrdiff_t step, uint64_t inside, const float *weights,
    const Vector *vector, const Read read, const int size, const int stride)
{
  CudetVec taps[5];
  CUDET_UNROLL
  for (size_t tap = 0; tap < (size_t) size; tap++)
    taps[tap] = cudet_vec_load (weights + tap * CUDET_LANES);
  CUDET_OPAQUE (from);
  CUDET_OPAQUE (inside);
  CUDET_OPAQUE (step);
  CUDET_UNROLL
  for (int column = 0; column < (TILE - 1) * stride + size; column++, from += step) {
    if (__builtin_expect (!(inside >> column & 1), 0))
      continue;
    CudetVec input = read_input (from, read, vector);
    CUDET_UNROLL
    for (int tap = column % stride; tap < size; tap += stride) {
      int x = (column - tap) / stride;
      if (tap <= column && x < TILE)
        sums[x] = cudet_vec_fma (input, taps[tap], sums[x]);
    }
  }
}

/* A `size` of one takes any kernel, tap by tap. */
CUDET_INLINE void
convolve_vectors (const Plan *plan, Tile *tile, CudetRange vectors, const Read read, const int size, const int stride)
{
  const int inputs = read == READ_OWN ? 1 : plan->inputs;
  const int passes = size == 1 ? plan->shape->params.kernel_width : 1;
  const size_t skipped = (1 + (size_t) tile->rows.first * inputs * passes * size) * CUDET_LANES;
  for (int index = vectors.first; index < vectors.end; index++) {
    const Vector vector = plan->vectors[index];
    const float *weights = plan->weights + index * plan->vector_floats;
    CudetVec sums[TILE];
    CUDET_UNROLL
    for (int x = 0; x < TILE; x++)
      sums[x] = cudet_vec_load (weights);

    weights += skipped;
    const float *row = tile->input + vector.first_input;
    for (Fetch *fetch = tile->fetches; fetch < tile->fetches + tile->fetch_count; fetch++) {
      for (size_t at = 0; at < fetch->floats; at += CUDET_LINE_FLOATS)
        __builtin_prefetch (fetch->from + at);
      fetch->from += fetch->floats;
    }
    for (int y = tile->rows.first; y < tile->rows.end; y++, row += tile->row_step)
      for (int input = 0; input < inputs; input++)
        for (int pass = 0; pass < passes; pass++, weights += (size_t) size * CUDET_LANES)
          add_taps (sums, row + input + pass * tile->tap_step, tile->column_step, tile->inside[pass], weights, &vector,
              read, size, stride);

    cudet_activate_all (&tile->activation, sums, TILE);
    float *to = tile->output + vector.first_sum;
    size_t pitch = tile->output_pitch;
    int pixels = tile->pixels;
    bool streaming = CUDET_LANES == CUDET_LINE_FLOATS && tile->streaming;
    CUDET_OPAQUE (pitch);
    CUDET_OPAQUE (pixels);
    CUDET_UNROLL
    for (int x = 0; x < TILE; x++, to += pitch) {
      if (__builtin_expect (x >= pixels, 0))
        break;
      if (streaming)
        cudet_vec_stream (to, sums[x]);
      else
        cudet_vec_store (to, sums[x]);
    }
  }
}

#define KERNEL(name, read, size, stride)                              \
  static void name (const Plan *plan, Tile *tile, CudetRange vectors) \
  {                                                                   \
    convolve_vectors (plan, tile, vectors, read, size, stride);       \
  }

KERNEL (own_any, READ_OWN, 1, 1)
KERNEL (own_3_1, READ_OWN, 3, 1)
KERNEL (own_3_2, READ_OWN, 3, 2)
KERNEL (own_5_1, READ_OWN, 5, 1)
KERNEL (own_5_2, READ_OWN, 5, 2)
KERNEL (shared_any, READ_SHARED, 1, 1)
KERNEL (shared_3_1, READ_SHARED, 3, 1)
KERNEL (mixed_any, READ_MIXED, 1, 1)
KERNEL (mixed_3_1, READ_MIXED, 3, 1)

static void (*const kernels[][SLIDE_5_2 + 1]) (const Plan *plan, Tile *tile, CudetRange vectors) = {
  [READ_OWN] = { own_any, own_3_1, own_3_2, own_5_1, own_5_2 },
  [READ_SHARED] = { shared_any, shared_3_1 },
  [READ_MIXED] = { mixed_any, mixed_3_1 },
};

static Slide
choose_slide (const CudetConvParams *params, Read read)
{
  if (params->dilation_x > 1 || params->stride_x > 2 || (params->kernel_width != 3 && params->kernel_width != 5))
    return SLIDE_NONE;
  Slide slide = (params->kernel_width == 3 ? SLIDE_3_1 : SLIDE_5_1) + params->stride_x - 1;
  return kernels[read][slide] ? slide : SLIDE_NONE;
}

/* The last vector moves back over its neighbour to be full. A mixed one takes sums while their inputs fit a load. */
static Vector
next_vector (const Plan *plan, int first_sum)
{
  const CudetConvShape *shape = plan->shape;
  int total = shape->params.output_channels * plan->fold, group_sums = shape->group_outputs * plan->fold;
  Vector vector = { .first_sum = MAX (0, MIN (first_sum, total - CUDET_LANES)) };
  for (;; vector.first_sum = first_sum) {
    int first_group = vector.first_sum / group_sums;
    vector.first_input = plan->read == READ_OWN ? vector.first_sum : first_group * shape->group_inputs;
    for (vector.sums = 0; vector.sums < MIN (CUDET_LANES, total - vector.first_sum); vector.sums++) {
      int sum = vector.first_sum + vector.sums;
      int channel = (sum / group_sums - first_group) * shape->group_inputs + sum % plan->fold;
      if (channel >= CUDET_LANES)
        break;
      vector.lanes[vector.sums] = channel;
      vector.span = channel + 1;
    }
    if (vector.sums == CUDET_LANES || vector.first_sum == first_sum)
      return vector;
    vector = (Vector) { 0 };
  }
}

static Plan
measure_fold (const CudetConvShape *shape, int fold)
{
  const CudetConvParams *params = &shape->params;
  Plan plan = {
    .shape = shape, .read = READ_MIXED, .fold = fold, .inputs = shape->group_inputs / fold, .whole = fold == 1
  };
  if (shape->group_outputs == 1 && plan.inputs == 1 && params->input_channels >= CUDET_LANES)
    plan.read = READ_OWN;
  else if (shape->group_outputs % CUDET_LANES == 0 && fold == 1)
    plan.read = READ_SHARED;
  plan.slide = choose_slide (params, plan.read);
  for (int sum = 0; sum < params->output_channels * plan.fold; plan.vector_count++) {
    Vector vector = next_vector (&plan, sum);
    plan.whole &= vector.sums == CUDET_LANES;
    sum = vector.first_sum + vector.sums;
  }
  size_t steps = (size_t) params->kernel_height * params->kernel_width * plan.inputs;
  plan.vector_floats = (1 + steps) * CUDET_LANES;
  double step_cost = plan.read == READ_MIXED ? (plan.slide ? 1.5 : 3) : (plan.slide ? 1.1 : 1.6);
  plan.cost = plan.vector_count * ((double) steps * step_cost + (plan.whole ? 3 : 10));
  return plan;
}

/* A lane takes all of its group's channels in turn, or else just one, and neighbouring lanes are added at the end. */
static Plan
measure (const CudetConvShape *shape)
{
  Plan plain = measure_fold (shape, 1);
  if (CUDET_LANES % shape->group_inputs)
    return plain;
  Plan folded = measure_fold (shape, shape->group_inputs);
  return folded.cost < plain.cost ? folded : plain;
}

static gboolean
suits (const CudetConvShape *shape)
{
  const CudetConvParams *params = &shape->params;
  if (params->layout != CUDET_LAYOUT_NHWC || params->groups == 1 || params->kernel_width > MAX_WIDTH)
    return FALSE;
  const double product_call = 12; /* what a product for each group adds */
  CudetRead read;
  double direct = cudet_blocks_cost (shape, params->kernel_height * params->kernel_width, &read);
  int64_t tiled_width = CUDET_ROUND_UP ((int64_t) shape->output_width, TILE);
  double in_tiles = (double) tiled_width / shape->output_width;
  direct *=
      1 + (double) CUDET_MAX_ROWS / shape->output_height / shape->output_width; /* so are its tiles partly empty */
  return measure (shape).cost * in_tiles < direct + product_call * params->groups;
}

static void
pack_vector (const Plan *plan, const Vector *vector, const float *weights, const float *bias, float *to)
{
  size_t height = plan->shape->params.kernel_height, width = plan->shape->params.kernel_width, inputs = plan->inputs;
  for (int lane = 0; lane < vector->sums; lane++) {
    int sum = vector->first_sum + lane;
    const float *from = weights + sum * inputs * height * width;
    to[lane] = sum % plan->fold ? 0 : bias[sum / plan->fold];
    for (size_t input = 0; input < inputs; input++)
      for (size_t y = 0; y < height; y++)
        for (size_t x = 0; x < width; x++)
          to[(1 + (y * inputs + input) * width + x) * CUDET_LANES + lane] = *from++;
  }
}

static const void *
make_plan (const CudetConvShape *shape, const float *weights, const float *bias, CudetConvStore *store)
{
  Plan measured = measure (shape);
  Plan *plan = cudet_conv_store_take (store, 1, sizeof *plan);
  measured.vectors = cudet_conv_store_take (store, measured.vector_count, sizeof (Vector));
  measured.weights = cudet_conv_store_take (store, measured.vector_count * measured.vector_floats, sizeof (float));
  if (!measured.weights)
    return NULL;
  *plan = measured;
  for (int index = 0, sum = 0; index < plan->vector_count; index++) {
    Vector *vector = &plan->vectors[index];
    *vector = next_vector (plan, sum);
    pack_vector (plan, vector, weights, bias, plan->weights + index * plan->vector_floats);
    sum = vector->first_sum + vector->sums;
  }
  return plan;
}

static void
convolve_and_finish (const Plan *plan, Tile *tile, const CudetConvTarget *target, int first_pixel)
{
  /* A pixel's last vector may spill over, and folding reads whole pairs of vectors. */
  CudetVec sums[TILE * (STRIP_VECTORS + 1) + 2];
  int places[TILE + CUDET_LANES];
  cudet_fill_sequence (places, tile->pixels, first_pixel, 1);
  for (int first = 0; first < plan->vector_count; first += STRIP_VECTORS) {
    CudetRange vectors = { first, MIN (first + STRIP_VECTORS, plan->vector_count) };
    const Vector *last = &plan->vectors[vectors.end - 1];
    int first_sum = plan->vectors[first].first_sum;
    int pitch = CUDET_ROUND_UP (last->first_sum + CUDET_LANES - first_sum, CUDET_LANES);
    tile->output = (float *) sums - first_sum;
    tile->output_pitch = pitch;
    kernels[plan->read][plan->slide](plan, tile, vectors);
    cudet_fold_lanes ((float *) sums, (size_t) tile->pixels * pitch / CUDET_LANES, plan->fold);
    cudet_conv_finish (target,
        &(CudetConvSums) {
            .sums = (float *) sums,
            .stride = pitch / plan->fold,
            .runs = tile->pixels,
            .length = (last->first_sum + last->sums - first_sum) / plan->fold,
            .places = places,
            .first = first_sum / plan->fold,
        });
  }
}

static uint64_t
range_bits (CudetRange range)
{
  return ((uint64_t) 1 << range.end) - ((uint64_t) 1 << range.first);
}

/* The output, and the input's rows that the last row of outputs did not read, after the first tile. */
static void
plan_fetches (const Plan *plan, const float *input, const float *output, Tile *tile)
{
  const CudetConvParams *params = &plan->shape->params;
  size_t floats = TILE * params->output_pitch.pixel;
  if (!tile->streaming && params->output_pitch.pixel <= (size_t) 2 * params->output_channels)
    tile->fetches[tile->fetch_count++] = (Fetch) { output + floats, CUDET_DIVIDE_UP (floats, plan->vector_count) };
  floats = (size_t) TILE * params->stride_x * params->input_pitch.pixel;
  if (floats > (size_t) 2 * TILE * params->kernel_width * params->input_channels)
    return;
  int rows = tile->rows.end - tile->rows.first;
  for (int y = MAX (0, rows - MIN (params->stride_y, MAX_FETCHES - 1)); y < rows; y++)
    tile->fetches[tile->fetch_count++] =
        (Fetch) { input + y * tile->row_step + tile->tap_step + floats, CUDET_DIVIDE_UP (floats, plan->vector_count) };
}

static void
convolve_row (const Job *job, const float *input, const CudetConvTarget *target, int y, CudetRange columns)
{
  const Plan *plan = job->plan;
  const CudetConvShape *shape = plan->shape;
  const CudetConvParams *params = &shape->params;
  ptrdiff_t pitch = (ptrdiff_t) params->input_pitch.pixel;
  int top = y * params->stride_y - params->pad_top;
  bool straight = plan->whole && !target->residual;
  Tile tile;
  tile.column_step = plan->slide ? pitch : pitch * params->stride_x;
  tile.fetch_count = 0;
  tile.tap_step = pitch * params->dilation_x;
  tile.row_step = pitch * params->width * params->dilation_y;
  tile.rows = cudet_range_inside (top, params->dilation_y, params->kernel_height, params->height);
  tile.activation = straight ? target->activation : (CudetActivation) { 0 };
  tile.streaming = straight && target->streaming && (uintptr_t) target->output % sizeof (CudetVec) == 0 &&
      (target->output_pitch | params->output_channels) % CUDET_LANES == 0;
  input += top * pitch * params->width + tile.rows.first * tile.row_step;
  if (job->fetching)
    plan_fetches (plan, input + pitch * columns.first * params->stride_x,
        target->output + ((size_t) y * shape->output_width + columns.first) * target->output_pitch, &tile);

  for (int x = columns.first; x < columns.end; x += TILE) {
    int left = x * params->stride_x - params->pad_left;
    tile.input = input + left * pitch;
    tile.pixels = MIN (TILE, columns.end - x);
    if (plan->slide)
      tile.inside[0] = range_bits (
          cudet_range_inside (left, 1, (tile.pixels - 1) * params->stride_x + params->kernel_width, params->width));
    else
      for (int tap = 0; tap < params->kernel_width; tap++)
        tile.inside[tap] = range_bits (
            cudet_range_inside (left + tap * params->dilation_x, params->stride_x, tile.pixels, params->width));

    int first_pixel = y * shape->output_width + x;
    if (straight) {
      tile.output = target->output + first_pixel * target->output_pitch;
      tile.output_pitch = target->output_pitch;
      kernels[plan->read][plan->slide](plan, &tile, (CudetRange) { 0, plan->vector_count });
    } else {
      convolve_and_finish (plan, &tile, target, first_pixel);
    }
  }
}

static void
run_task (void *data, int task, G_GNUC_UNUSED int thread)
{
  const Job *job = data;
  const CudetConvShape *shape = job->plan->shape;
  CudetRange columns = cudet_range_cut (job->call->columns, TILE, task % job->column_parts, job->column_parts);
  task /= job->column_parts;
  int image = task / job->row_parts;
  const float *input = (const float *) job->call->buffers->input + image * shape->params.input_pitch.image;
  CudetConvTarget target = cudet_conv_target (shape, job->call, image);
  CudetRange rows = cudet_range_cut (job->call->rows, 1, task % job->row_parts, job->row_parts);
  for (int y = rows.first; y < rows.end; y++)
    convolve_row (job, input, &target, y, columns);
  if (target.streaming)
    cudet_stream_fence ();
}

static void
run (const void *data, const CudetConvCall *call)
{
  const int batch = call->buffers->batch;
  const Plan *plan = data;
  const CudetConvShape *shape = plan->shape;
  int height = cudet_range_length (call->rows);
  double pixels = (double) height * cudet_range_length (call->columns);
  int tasks = cudet_conv_tasks (plan->cost * pixels, batch);
  Job job = { .plan = plan, .call = call, .row_parts = MIN (tasks, height) };
  job.column_parts = CUDET_DIVIDE_UP (tasks, job.row_parts);
  double share = pixels / shape->output_height / shape->output_width;
  job.fetching = plan->vector_count >= FETCHING_VECTORS &&
      share * batch * (double) (shape->params.input_pitch.image + shape->params.output_pitch.image) > CACHED_FLOATS;
  cudet_parallel (batch * job.row_parts * job.column_parts, run_task, &job);
}

const CudetConvMethod CUDET_ISA_NAME (cudet_conv_grouped) = { suits, make_plan, run };
