/* Plans the dot kernel. Its variant gives the size of a team, the one choice that changes the order of a sum. */
#include "device/half.h"
#include "estimate.h"
#include "method.h"

#include <math.h>

typedef struct {
  int pixels, outputs, registers;
} Tile;

#define TILE(pixels, outputs, registers) { pixels, outputs, registers },
static const Tile tiles[] = { CUDET_DOT_TILES (TILE) };

#define SMALLEST_TEAM_SHIFT 2

static int
vector_width (const CudetConvShape *shape)
{
  return 16 / (int) cudet_type_size (shape->params.input_type);
}

/* A chunk is up to a cache line of a pixel's channels. */
static CudetDot
dot_for (const CudetConvShape *shape)
{
  const CudetConvParams *params = &shape->params;
  const int pixel_vectors = (shape->group_inputs - 1) / vector_width (shape) + 1;
  const int taps = params->kernel_height * params->kernel_width;
  CudetDot dot = {
    .shape = *shape,
    .chunk_shift = MIN (3, (int) g_bit_storage (pixel_vectors) - 1),
    .groups = cudet_divisor (params->groups),
    .taps = cudet_divisor (taps),
    .kernel_width = cudet_divisor (params->kernel_width),
    .output_height = cudet_divisor (shape->output_height),
    .output_width = cudet_divisor (shape->output_width),
    .image_pixels = cudet_divisor (shape->output_height * shape->output_width),
  };
  dot.vectors = taps * CUDET_ROUND_UP (pixel_vectors, 1 << dot.chunk_shift);
  dot.bias_offset = (size_t) params->output_channels * dot.vectors * 16;
  return dot;
}

/* The instruction counts are those of the compiled loops. Neighbouring windows in a row meet in the L1 cache. */
static CudetWorkload
workload (const CudetGpu *gpu, const CudetDot *dot, const Tile *tile, int threads)
{
  const CudetConvParams *params = &dot->shape.params;
  const int width = vector_width (&dot->shape), together = CUDET_DOT_TOGETHER (tile->pixels, tile->outputs);
  const int warps = threads / 32, block_pixels = threads / dot->team * tile->pixels,
            sums = tile->pixels * tile->outputs;
  const int turns = CUDET_DIVIDE_UP (dot->vectors, dot->team * together), loads = tile->pixels + tile->outputs;
  const gboolean is_planar = params->layout == CUDET_LAYOUT_NCHW;
  const int input_loads =
      tile->pixels * (is_planar || params->input_pitch.pixel % width || dot->shape.group_inputs % width ? width : 1);
  const double vectors = (double) warps * turns * together, row_bytes = 16.0 * dot->vectors;
  const double fresh = MIN (1.0, params->dilation_x * (double) params->stride_x / params->kernel_width);
  const double instructions = 30 + 6 * loads + 3 * input_loads + width * (sums + (width == 8 ? loads : 0));
  return (CudetWorkload) {
    .blocks = ceil ((double) dot->pixels / block_pixels) * params->groups *
        ceil ((double) dot->shape.group_outputs / tile->outputs),
    .threads = threads,
    .registers = tile->registers,
    .shared_bytes = CUDET_DIVIDE_UP (dot->team, 32) * block_pixels * tile->outputs * (int) sizeof (float),
    .prepare = { .instructions = warps * (40 + 30 * tile->pixels + 12 * tile->outputs) },
    .load = { .shared_clocks = vectors * (4 * tile->outputs + input_loads * (is_planar ? 16 : 4)),
        .bytes =
            row_bytes * (tile->outputs + (1 + (MIN (block_pixels, dot->pixels) - 1) * fresh) * (is_planar ? 4 : 1)) },
    .compute = { .instructions = vectors * instructions,
        .math_clocks = vectors * width * sums * cudet_fma_clocks (gpu) },
    .finish = { .instructions = warps * (20 + MIN (dot->team_shift, 5) * (4 + 2 * sums)) + 100,
        .shared_clocks = warps * MIN (dot->team_shift, 5) * sums,
        .bytes = block_pixels * cudet_run_bytes (4 * tile->outputs),
        .delay = 4 * CUDET_BARRIER_CLOCKS + 30 * MIN (dot->team_shift, 5) + dot->team },
    .slabs = turns + 1,
    .stages = 2,
  };
}

static void
plan_dot (const CudetConvProblem *problem, int batch, CudetConvPlan *plan)
{
  CudetDot dot = dot_for (problem->shape);
  dot.team_shift = SMALLEST_TEAM_SHIFT + problem->variant;
  dot.team = 1 << dot.team_shift;
  dot.pixels = batch * dot.image_pixels.value;
  const int pixels = cudet_conv_setting (problem, "pixels"), outputs = cudet_conv_setting (problem, "outputs");
  plan->clocks = INFINITY;
  if (!cudet_setting_allows (cudet_conv_setting (problem, "team"), dot.team))
    return;

  for (const Tile *tile = tiles; tile < tiles + G_N_ELEMENTS (tiles); tile++) {
    if (!cudet_setting_allows (pixels, tile->pixels) || !cudet_setting_allows (outputs, tile->outputs))
      continue;
    for (int threads = MAX (dot.team, 64); threads <= CUDET_DOT_MAX_THREADS; threads *= 2) {
      const CudetWorkload work = workload (problem->gpu, &dot, tile, threads);
      const double clocks = cudet_estimate_clocks (problem->gpu, &work);
      if (clocks >= plan->clocks)
        continue;
      dot.grid = (CudetConvGrid) { (int) work.blocks, threads, work.shared_bytes };
      dot.team_pixels = tile->pixels;
      dot.team_outputs = tile->outputs;
      dot.block_pixels = threads / dot.team * tile->pixels;
      dot.group_blocks = cudet_divisor ((dot.shape.group_outputs - 1) / tile->outputs + 1);
      *plan = (CudetConvPlan) { .clocks = clocks, .dot = dot };
    }
  }
}

static GBytes *
pack (const CudetConvProblem *problem, const CudetConvPlan *plan, const float *weights, const float *bias)
{
  const CudetDot *dot = &plan->dot;
  const CudetConvShape *shape = problem->shape;
  const size_t bias_bytes = shape->params.output_channels * sizeof (float),
               chunk = vector_width (shape) << dot->chunk_shift;
  char *packed = g_malloc0 (dot->bias_offset + bias_bytes);
  for (size_t output = 0; output < (size_t) shape->params.output_channels; output++) {
    char *row = packed + output * dot->vectors * 16;
    for (size_t input = 0; input < (size_t) shape->group_inputs; input++) {
      size_t place = input / chunk * chunk * dot->taps.value + input % chunk;
      for (int tap = 0; tap < dot->taps.value; tap++, place += chunk, weights++) {
        if (shape->params.input_type == CUDET_TYPE_F16)
          ((uint16_t *) row)[place] = cudet_half_from_float (*weights);
        else
          ((float *) row)[place] = *weights;
      }
    }
  }
  memcpy (packed + dot->bias_offset, bias, bias_bytes);
  return g_bytes_new_take (packed, dot->bias_offset + bias_bytes);
}

static char *
describe (const CudetConvPlan *plan)
{
  const CudetDot *dot = &plan->dot;
  return g_strdup_printf ("pixels=%d outputs=%d team=%d, %d blocks of %d threads", dot->team_pixels, dot->team_outputs,
      dot->team, dot->grid.blocks, dot->grid.threads);
}

static void
launch (
    const CudetQueue *queue, const CudetConvShape *shape, const CudetConvPlan *plan, const CudetConvOperands *operands)
{
  CudetDot dot = plan->dot;
  dot.operands = *operands;
  dot.reads_vectors = cudet_conv_alignment (&operands->input, shape->params.input_type, shape->group_inputs) == 16;
  cudet_conv_choose_stores (&dot.operands.epilogue, shape, dot.team_outputs, shape->group_outputs);
  cudet_conv_dot_launch (queue, &dot);
}

/* The kernel counts a sum's vectors in an int. */
static gboolean
suits (const CudetConvShape *shape)
{
  return shape->group_inputs * shape->params.kernel_height * shape->params.kernel_width < 1 << 30;
}

const CudetGpuMethod cudet_gpu_dot = { "dot", suits, 7, plan_dot, pack, describe, launch };
