#include "gemm_choice.h"

#include <glib.h>
#include <math.h>

/* The least number from `value` on that is `like` modulo `period`, a power of two. */
static int
raise_to (int value, int like, int period)
{
  return value + ((like - value) & (period - 1));
}

/* Any eight pixels in a row of the tile, or running on into the next, are in different banks: pixels are an odd number
 * of 16 bytes apart, and a row starts in the bank where the tile's last row ended. The sums are spread alike. */
CudetGemmLayout
cudet_gemm_lay_out (const CudetGemmTask *task, const CudetGemmChoice *choice)
{
  const CudetGemmTile *tile = &choice->tile;
  const int octets = choice->warp.columns * choice->column_warps;
  const int slab_bytes = choice->depth * task->sizes.chunk_bytes,
            pitch = slab_bytes < 16 ? slab_bytes : slab_bytes | 16;
  const int row_padding = raise_to (0, (tile->width - (int) tile->column_slots) * (pitch % 128), 128);
  CudetGemmLayout layout = {
    .pixel_pitch = pitch,
    .row_pitch = tile->column_slots * pitch + (tile->height > 1 ? row_padding : 0),
    .slab_steps = choice->depth * (task->gemm.steps / task->gemm.chunks), /* NOLINT(bugprone-integer-division) */
  };
  /* A warp's offsets start at the second entry, and it reads a pair ahead. */
  layout.step_pitch = ceil (layout.slab_steps / choice->split / 2) * 2 + 4;
  layout.steps_offset = tile->row_slots * tile->column_slots * sizeof (CudetPatchPixel);
  layout.outputs_offset = layout.steps_offset + layout.step_pitch * choice->split * task->sizes.taps * sizeof (int);
  layout.stages_offset = ceil ((layout.outputs_offset + 4.0 * tile->height * tile->width) / 128) * 128;
  layout.stage_bytes =
      ceil (tile->row_slots * layout.row_pitch / 128) * 128 + layout.slab_steps * octets * task->sizes.octet_bytes;

  const int octet_bank = octets % 2 ? octets : 8 % octets ? 1 : 8 / octets;
  layout.octet_pitch = raise_to (16 * choice->warp.rows * choice->row_warps, octet_bank, 8);
  layout.half_pitch = raise_to (octets * layout.octet_pitch, 4, 8);
  layout.bytes =
      layout.stages_offset + MAX (choice->stages * layout.stage_bytes, choice->split * 32.0 * layout.half_pitch);
  return layout;
}

static double
count_blocks (const CudetGemmTask *task, const CudetGemmChoice *choice)
{
  const int column_blocks = CUDET_DIVIDE_UP (task->gemm.group_octets, choice->warp.columns * choice->column_warps);
  return task->batch * choice->tile.count * task->gemm.groups.value * column_blocks;
}

/* One warp's one step. */
static CudetPhase
step_work (const CudetGpu *gpu, CudetWarpTile warp)
{
  const int products = warp.rows * warp.columns;
  if (warp.product == CUDET_PRODUCT_FLOAT)
    return (CudetPhase) { .instructions = 16 * products + 4 * warp.rows + 2 * warp.columns + 6,
      .math_clocks = 16 * products * cudet_fma_clocks (gpu),
      .shared_clocks = 4 * warp.rows + 4 * warp.columns + 1 };
  return (CudetPhase) { .instructions = products + 2 * warp.rows + warp.columns + 4,
    .math_clocks = products * cudet_mma_clocks (gpu),
    .shared_clocks = 4 * warp.rows + 2 * warp.columns + 1 };
}

/* The instruction counts are those of the compiled loops. */
CudetWorkload
cudet_gemm_workload (const CudetGemmTask *task, const CudetGemmChoice *choice, const CudetGemmLayout *layout)
{
  const CudetGemm *gemm = &task->gemm;
  const CudetGemmTile *tile = &choice->tile;
  const int owners = choice->row_warps * choice->column_warps, warps = owners * choice->split;
  const int octets = choice->warp.columns * choice->column_warps, slabs = CUDET_DIVIDE_UP (gemm->chunks, choice->depth);
  const double pixels = tile->row_slots * tile->column_slots, items = (double) tile->height * tile->width * octets;
  const double weights = (double) gemm->steps * octets * task->sizes.octet_bytes;
  const double early_weights = weights * MIN (1.0, (double) choice->stages * choice->depth / gemm->chunks);
  const double inputs = pixels * gemm->chunks * task->sizes.chunk_bytes;
  const double input_pieces = inputs / (gemm->is_planar ? 4 : MIN (16, task->sizes.chunk_bytes));
  const double input_traffic = gemm->is_planar ? inputs * (1 + 8 / tile->column_slots)
      : slabs * gemm->groups.value == 1        ? inputs
                                               : pixels * slabs * cudet_run_bytes (inputs / pixels / slabs);
  const double sums = 16.0 * choice->warp.rows * choice->warp.columns * warps;
  const double turns = ceil (items / (32 * warps)), steps = (double) owners * gemm->steps;
  const CudetPhase step = step_work (task->gpu, choice->warp);
  return (CudetWorkload) {
    .blocks = count_blocks (task, choice),
    .threads = 32 * warps,
    .registers = choice->warp.registers + (task->gpu->compute_capability < 90 ? 16 : 0),
    .shared_bytes = (int) layout->bytes,
    .prepare = { .instructions =
                     warps * (200 + 60 * choice->stages) + sums / 4 + pixels * 1.8 + early_weights / 512 * 13,
        .shared_clocks = early_weights / 128,
        .bytes = early_weights,
        .delay = CUDET_MEMORY_CLOCKS },
    .load = { .instructions = warps * (slabs * 70 + (slabs - choice->stages) * 50) + input_pieces / 32 * 17 +
            (weights - early_weights) / 512 * 13,
        .shared_clocks = input_pieces / 32 * 6 + (weights - early_weights) / 128,
        .bytes = input_traffic + weights - early_weights },
    .compute = { .instructions = steps * step.instructions + warps * slabs * 70,
        .math_clocks = steps * step.math_clocks,
        .shared_clocks = steps * step.shared_clocks,
        .delay = slabs * 3 * CUDET_BARRIER_CLOCKS,
        .chain = (double) gemm->steps / choice->split * 40 },
    .finish = { .instructions = sums / 8 + warps * 80 + (turns * warps + items / 32) / 2 * (90 + 15 * choice->split),
        .shared_clocks = sums / 4 + items * choice->split / 4,
        .bytes = items / octets * cudet_run_bytes (8.0 * octets * task->output_size),
        .delay = CUDET_BARRIER_CLOCKS * (1 + turns * choice->split / 2) },
    .slabs = slabs,
    .stages = choice->stages,
  };
}

double
cudet_gemm_least_clocks (const CudetGemmTask *task, const CudetGemmChoice *choice)
{
  const CudetPhase step = step_work (task->gpu, choice->warp);
  const double turns = ceil (count_blocks (task, choice) / task->gpu->multiprocessors);
  const double products =
      turns * choice->row_warps * choice->column_warps * task->gemm.steps * MAX (step.math_clocks, step.shared_clocks);
  return products;
}
