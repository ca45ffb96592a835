/* Depthwise 3x3 and 5x5 at strides 1 and 2. A vector is a run of channels, and a tile is a run of one row's pixels.
 * Each input under the tile is loaded once and serves all the outputs that it reaches. Rows and columns in the padding
 * are skipped, by branches that repeat from row to row. */
#include "device/threads.h"
#include "finish.h"
#include "lanes.h"

enum {
  TILE = CUDET_REGISTERS == 32 ? 16 : 8,
  STRIP_VECTORS = 128 / CUDET_LANES, /* of a pixel's channels, that are finished together */
};

typedef struct {
  const float *input; /* the first row that is inside, at the first tap's column, which may be outside */
  const float *weights;
  ptrdiff_t pixel_pitch, row_pitch;
  int rows;
  CudetRange columns; /* those that are inside */
  int channels;
  float *sums; /* [TILE][STRIP_VECTORS] */
} Tile;

typedef struct {
  const CudetConvShape *shape;
  const float *bias;
  float *weights; /* [vector of channels][tap] */
  void (*kernel) (const Tile *tile);
} Plan;

typedef struct {
  const Plan *plan;
  const CudetConvBuffers *buffers;
  int parts;
} Job;

CUDET_INLINE void
convolve_vector (const Tile *tile, int first_channel, int channels, const int size, const int stride)
{
  const float *weights = tile->weights + (size_t) first_channel * size * size;
  const float *row = tile->input + first_channel;
  const ptrdiff_t pitch = tile->pixel_pitch;
  const uint64_t inside = ((uint64_t) 1 << tile->columns.end) - ((uint64_t) 1 << tile->columns.first);
  CudetVec sums[TILE];
  CUDET_UNROLL
  for (int x = 0; x < TILE; x++)
    sums[x] = cudet_vec_splat (0);

  for (int y = 0; y < tile->rows; y++, row += tile->row_pitch) {
    CudetVec taps[5];
    CUDET_UNROLL
    for (int tap = 0; tap < size; tap++, weights += CUDET_LANES)
      taps[tap] = cudet_vec_load (weights);
    const float *from = row;
    uint64_t wanted = inside;
    /* Hidden from the compiler, which would otherwise keep every column's address and condition on the stack. */
    __asm__("" : "+r"(from), "+r"(wanted));
    CUDET_UNROLL
    for (int column = 0; column < (TILE - 1) * stride + size; column++, from += pitch) {
      if (__builtin_expect (!(wanted >> column & 1), 0))
        continue;
      CudetVec input = channels == CUDET_LANES ? cudet_vec_load (from) : cudet_vec_load_first (from, channels);
      CUDET_UNROLL
      for (int tap = column % stride; tap < size; tap += stride) {
        int x = (column - tap) / stride;
        if (tap <= column && x < TILE)
          sums[x] = cudet_vec_fma (input, taps[tap], sums[x]);
      }
    }
  }

  float *to = tile->sums + first_channel;
  CUDET_UNROLL
  for (size_t x = 0; x < TILE; x++)
    cudet_vec_store (to + x * STRIP_VECTORS * CUDET_LANES, sums[x]);
}

#define KERNEL(size, stride)                                                       \
  static void convolve_##size##_##stride (const Tile *tile)                        \
  {                                                                                \
    int channel = 0;                                                               \
    for (; channel + CUDET_LANES <= tile->channels; channel += CUDET_LANES)        \
      convolve_vector (tile, channel, CUDET_LANES, size, stride);                  \
    if (channel < tile->channels)                                                  \
      convolve_vector (tile, channel, tile->channels % CUDET_LANES, size, stride); \
  }

KERNEL (3, 1)
KERNEL (3, 2)
KERNEL (5, 1)
KERNEL (5, 2)

static gboolean
suits (const CudetConvShape *shape)
{
  const CudetConvParams *params = &shape->params;
  return params->layout == CUDET_LAYOUT_NHWC && shape->group_inputs == 1 && shape->group_outputs == 1 &&
      params->kernel_width == params->kernel_height && (params->kernel_width == 3 || params->kernel_width == 5) &&
      params->stride_x <= 2 && params->dilation_x == 1 && params->dilation_y == 1;
}

static const void *
make_plan (const CudetConvShape *shape, const float *weights, const float *bias, CudetConvStore *store)
{
  const CudetConvParams *params = &shape->params;
  size_t taps = (size_t) params->kernel_height * params->kernel_width;
  size_t channels = params->output_channels;
  Plan *plan = cudet_conv_store_take (store, 1, sizeof *plan);
  float *packed = cudet_conv_store_take (store, CUDET_ROUND_UP (channels, CUDET_LANES) * taps, sizeof (float));
  if (!packed)
    return NULL;
  for (size_t channel = 0; channel < channels; channel++)
    for (size_t tap = 0; tap < taps; tap++)
      packed[(channel / CUDET_LANES * taps + tap) * CUDET_LANES + channel % CUDET_LANES] = *weights++;
  *plan = (Plan){ .shape = shape, .bias = bias, .weights = packed };
  if (params->kernel_width == 3)
    plan->kernel = params->stride_x == 1 ? convolve_3_1 : convolve_3_2;
  else
    plan->kernel = params->stride_x == 1 ? convolve_5_1 : convolve_5_2;
  return plan;
}

static void
convolve_row (const Plan *plan, const float *input, const CudetConvTarget *target, int y)
{
  const CudetConvShape *shape = plan->shape;
  const CudetConvParams *params = &shape->params;
  int size = params->kernel_width;
  int top = y * params->stride_y - params->pad_top;
  CudetRange rows = cudet_range_inside (top, 1, size, params->height);
  CudetVec sums[TILE * STRIP_VECTORS];
  int places[TILE + CUDET_LANES];
  Tile tile = { .pixel_pitch = (ptrdiff_t) params->input_pitch.pixel, .rows = rows.end - rows.first };
  tile.row_pitch = tile.pixel_pitch * params->width;
  tile.sums = (float *) sums;

  for (int x = 0; x < shape->output_width; x += TILE) {
    int pixels = MIN (TILE, shape->output_width - x);
    int left = x * params->stride_x - params->pad_left;
    tile.columns = cudet_range_inside (left, 1, (pixels - 1) * params->stride_x + size, params->width);
    cudet_fill_sequence (places, pixels, y * shape->output_width + x, 1);
    for (int channel = 0; channel < params->output_channels; channel += STRIP_VECTORS * CUDET_LANES) {
      tile.input = input + (top + rows.first) * tile.row_pitch + left * tile.pixel_pitch + channel;
      tile.weights = plan->weights + ((size_t) channel * size + (size_t) rows.first * CUDET_LANES) * size;
      tile.channels = MIN (STRIP_VECTORS * CUDET_LANES, params->output_channels - channel);
      plan->kernel (&tile);
      cudet_conv_finish (target,
          &(CudetConvSums){
              .sums = tile.sums,
              .stride = STRIP_VECTORS * CUDET_LANES,
              .runs = pixels,
              .length = tile.channels,
              .places = places,
              .first = channel,
              .bias = plan->bias + channel,
          });
    }
  }
}

static void
run_task (void *data, int task, G_GNUC_UNUSED int thread)
{
  const Job *job = data;
  const CudetConvShape *shape = job->plan->shape;
  int image = task / job->parts;
  const float *input = (const float *) job->buffers->input + image * shape->params.input_pitch.image;
  CudetConvTarget target = cudet_conv_target (shape, job->buffers, image);
  CudetRange rows = cudet_range_part (shape->output_height, 1, task % job->parts, job->parts);
  for (int y = rows.first; y < rows.end; y++)
    convolve_row (job->plan, input, &target, y);
  if (target.streaming)
    cudet_stream_fence ();
}

static gboolean
run (G_GNUC_UNUSED CudetStream *stream, const void *data, const CudetConvBuffers *buffers, G_GNUC_UNUSED GError **error)
{
  const Plan *plan = data;
  const CudetConvShape *shape = plan->shape;
  const CudetConvParams *params = &shape->params;
  int vectors = CUDET_DIVIDE_UP (params->output_channels, CUDET_LANES);
  int cost = params->kernel_height * params->kernel_width + 12;
  int tasks = cudet_conv_tasks ((double) shape->output_height * shape->output_width * vectors * cost, buffers->batch);
  Job job = { .plan = plan, .buffers = buffers, .parts = MIN (tasks, shape->output_height) };
  cudet_parallel (buffers->batch * job.parts, run_task, &job);
  return TRUE;
}

const CudetConvMethod CUDET_ISA_NAME (cudet_conv_depthwise) = { suits, make_plan, run };
