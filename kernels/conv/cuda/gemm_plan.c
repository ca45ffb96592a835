/* Plans the gemm: it tries each warp tile in each arrangement and with each size of slab, and keeps the quickest.
 *
 * Its variant is the logarithm of the split, the one choice that changes the order of a sum. */
#include "gemm_choice.h"
#include "gemm_pack.h"

#include <math.h>

#define WARP_TILE(product, rows, columns, registers) { CUDET_PRODUCT_##product, rows, columns, registers },
static const CudetWarpTile warp_tiles[] = { CUDET_GEMM_HALF_TILES (WARP_TILE) CUDET_GEMM_FLOAT_TILES (WARP_TILE) };

#define MAX_OWNERS 8 /* the warps of a block that have different outputs */
#define MAX_PIXELS (4 * 16 * MAX_OWNERS)
#define MAX_STAGES 3

typedef struct {
  CudetGemmTask task;
  CudetGemmChoice settings, best;
  double clocks;
  CudetGemmTile tiles[MAX_PIXELS / 16 + 1]; /* by their rows of 16 pixels */
} Search;

/* A pointwise convolution has no edges, so its pixels are one long row, which wastes no part of any tile. */
static void
flatten (const CudetConvShape *shape, CudetConvAxes *axes, int *batch)
{
  const CudetConvAxis *both[] = { &axes->y, &axes->x };
  for (int i = 0; i < 2; i++)
    if (both[i]->taps != 1 || both[i]->stride != 1 || both[i]->outputs != both[i]->inputs)
      return;

  const CudetConvParams *params = &shape->params;
  const CudetPitch pitches[] = { params->input_pitch, params->output_pitch,
    params->residual ? params->residual_pitch : params->output_pitch };
  int pixels = params->height * params->width;
  gboolean joins_images = params->layout == CUDET_LAYOUT_NHWC;
  for (size_t i = 0; i < G_N_ELEMENTS (pitches); i++)
    joins_images &= pitches[i].image == pixels * pitches[i].pixel && pitches[i].image * *batch <= G_MAXINT;
  if (joins_images) {
    pixels *= *batch;
    *batch = 1;
  }
  axes->y.inputs = axes->y.outputs = 1;
  axes->x.inputs = axes->x.outputs = pixels;
}

/* The tile of at most so many pixels that wastes the least on the picture's edges and on its own. */
static CudetGemmTile
best_tile (const Search *search, int pixels)
{
  const CudetConvAxes *axes = &search->task.axes;
  const double row_waste = search->task.gemm.is_planar ? 8 : 0.25;
  CudetGemmTile best = { 0 };
  double least = INFINITY;
  for (int height = 1; height <= MIN (pixels, axes->y.outputs); height += height / 16 + 1) {
    CudetGemmTile tile = { cudet_axis_even_tile (&axes->y, height), cudet_axis_even_tile (&axes->x, pixels / height), 0,
      0, 0 };
    tile.count = (double) cudet_axis_tiles (&axes->y, tile.height) * cudet_axis_tiles (&axes->x, tile.width);
    tile.row_slots = cudet_axis_slots (&axes->y, tile.height);
    tile.column_slots = cudet_axis_slots (&axes->x, tile.width);
    const double work = tile.count * (2 * pixels + tile.row_slots * (tile.column_slots + row_waste));
    if (work < least) {
      least = work;
      best = tile;
    }
  }
  return best;
}

static void
try_slabs (Search *search, CudetGemmChoice choice)
{
  const int chunks = search->task.gemm.chunks, limit = search->task.gpu->max_shared_bytes;
  if (choice.tile.row_slots * choice.tile.column_slots > limit)
    return;
  /* Before Ampere a copy waits for its bytes, so a second stage would overlap nothing. */
  const int stages = search->task.gpu->compute_capability < 80 && !search->settings.stages ? 1 : MAX_STAGES;
  for (int depth = 1; depth / 2 < chunks; depth *= 2) {
    choice.depth = MIN (depth, chunks);
    for (choice.stages = 1; choice.stages <= stages && (choice.stages - 1) * choice.depth < chunks; choice.stages++) {
      const CudetGemmLayout layout = cudet_gemm_lay_out (&search->task, &choice);
      if (layout.bytes > limit && choice.stages == 1)
        return;
      if (layout.bytes > limit || !cudet_setting_allows (search->settings.depth, choice.depth) ||
          !cudet_setting_allows (search->settings.stages, choice.stages))
        continue;
      const CudetWorkload work = cudet_gemm_workload (&search->task, &choice, &layout);
      const double clocks = cudet_estimate_clocks (search->task.gpu, &work);
      /* No other slab makes up for so much. */
      if (clocks > 2 * search->clocks && choice.stages == 2 && depth >= 2)
        return;
      if (clocks < search->clocks) {
        search->clocks = clocks;
        search->best = choice;
      }
    }
  }
}

static void
try_tiles (Search *search, CudetGemmChoice choice)
{
  const int rows = choice.warp.rows * choice.row_warps;
  if (!search->tiles[rows].height)
    search->tiles[rows] = best_tile (search, 16 * rows);
  choice.tile = search->tiles[rows];
  if (cudet_gemm_least_clocks (&search->task, &choice) >= search->clocks)
    return;
  try_slabs (search, choice);
  /* Fewer pixels than a warp has room for suit large windows, and spread a tiny picture over more blocks. */
  for (int pixels = 8; rows == 1 && choice.column_warps == 1 && pixels; pixels /= 2) {
    choice.tile = best_tile (search, pixels);
    try_slabs (search, choice);
  }
}

static void
try_arrangements (Search *search, CudetGemmChoice choice)
{
  const int octets = search->task.gemm.group_octets,
            warps = MIN (MAX_OWNERS,
                CUDET_GEMM_MAX_WARPS (choice.warp.registers, search->task.gpu->compute_capability) / choice.split);
  for (choice.column_warps = 1; choice.column_warps <= warps; choice.column_warps++) {
    const int block_octets = choice.warp.columns * choice.column_warps;
    if (CUDET_ROUND_UP (octets, block_octets) - octets >=
            MIN (CUDET_GEMM_SPARE_OCTETS + 1, choice.warp.columns + octets / 8) ||
        !cudet_setting_allows (search->settings.column_warps, choice.column_warps))
      continue;
    for (choice.row_warps = 1; choice.row_warps * choice.column_warps <= warps; choice.row_warps++)
      if (cudet_setting_allows (search->settings.row_warps, choice.row_warps))
        try_tiles (search, choice);
  }
}

static CudetGemm
adopt (const Search *search, const CudetGemmChoice *choice)
{
  const CudetGemmLayout layout = cudet_gemm_lay_out (&search->task, choice);
  const CudetWorkload work = cudet_gemm_workload (&search->task, choice, &layout);
  const int octets = choice->warp.columns * choice->column_warps;
  CudetGemm gemm = search->task.gemm;
  gemm.patch = cudet_patch (
      &search->task.axes, choice->tile.height, choice->tile.width, (int) layout.row_pitch, (int) layout.pixel_pitch);
  gemm.patch.bytes = CUDET_ROUND_UP (gemm.patch.bytes, 128);
  gemm.grid = (CudetConvGrid) { (int) work.blocks, work.threads, work.shared_bytes };
  gemm.rows = choice->warp.rows;
  gemm.columns = choice->warp.columns;
  gemm.row_warps = cudet_divisor (choice->row_warps);
  gemm.column_warps = cudet_divisor (choice->column_warps);
  gemm.split = choice->split;
  gemm.split_shift = g_bit_nth_lsf (choice->split, -1);
  gemm.column_blocks = cudet_divisor (CUDET_DIVIDE_UP (gemm.group_octets, octets));
  gemm.block_octets = octets;
  gemm.step_pieces = cudet_divisor (octets * search->task.sizes.octet_bytes / 16);
  gemm.slab_chunks = choice->depth;
  gemm.slab_steps = (int) layout.slab_steps;
  gemm.slabs = work.slabs;
  gemm.steps_offset = (int) layout.steps_offset;
  gemm.step_pitch = (int) layout.step_pitch;
  gemm.outputs_offset = (int) layout.outputs_offset;
  gemm.stages = choice->stages;
  gemm.stages_offset = (int) layout.stages_offset;
  gemm.stage_bytes = (int) layout.stage_bytes;
  gemm.octet_pitch = layout.octet_pitch;
  gemm.half_pitch = layout.half_pitch;
  gemm.tile_pixels = choice->tile.height * choice->tile.width;
  return gemm;
}

static void
plan_gemm (const CudetConvProblem *problem, int batch, CudetConvPlan *plan)
{
  Search search = {
    .task = {
    .gpu = problem->gpu,
    .gemm = cudet_gemm_for (problem->shape),
    .axes = cudet_conv_axes (problem->shape),
    .batch = batch,
    .output_size = (int) cudet_type_size (problem->shape->params.output_type),
    },
    .settings = {
      .warp = { .rows = cudet_conv_setting (problem, "rows"), .columns = cudet_conv_setting (problem, "columns") },
      .row_warps = cudet_conv_setting (problem, "row-warps"),
      .column_warps = cudet_conv_setting (problem, "column-warps"),
      .split = cudet_conv_setting (problem, "split"),
      .depth = cudet_conv_setting (problem, "depth"),
      .stages = cudet_conv_setting (problem, "stages"),
    },
    .clocks = INFINITY,
  };
  search.task.sizes = cudet_product_sizes (search.task.gemm.product);
  flatten (problem->shape, &search.task.axes, &search.task.batch);

  const int split = 1 << problem->variant;
  const gboolean may_split =
      search.settings.split ? search.settings.split == split : 2 * (split - 1) <= search.task.gemm.steps;
  for (const CudetWarpTile *warp = warp_tiles; may_split && warp < warp_tiles + G_N_ELEMENTS (warp_tiles); warp++)
    if (warp->product == search.task.gemm.product && cudet_setting_allows (search.settings.warp.rows, warp->rows) &&
        cudet_setting_allows (search.settings.warp.columns, warp->columns))
      try_arrangements (&search, (CudetGemmChoice) { .warp = *warp, .split = split });
  plan->clocks = search.clocks;
  if (isfinite (search.clocks))
    plan->gemm = adopt (&search, &search.best);
}

static gboolean
suits (G_GNUC_UNUSED const CudetConvShape *shape)
{
  return TRUE;
}

static char *
describe (const CudetConvPlan *plan)
{
  static const char *const products[] = { "half", "narrow", "float" };
  const CudetGemm *gemm = &plan->gemm;
  return g_strdup_printf ("rows=%d columns=%d row-warps=%d column-warps=%d split=%d depth=%d stages=%d, %s, "
                          "%d blocks of %dx%d pixels and %d bytes",
      gemm->rows, gemm->columns, gemm->row_warps.value, gemm->column_warps.value, gemm->split, gemm->slab_chunks,
      gemm->stages, products[gemm->product], gemm->grid.blocks, gemm->patch.y.tile.value, gemm->patch.x.tile.value,
      gemm->grid.shared_bytes);
}

static void
launch (
    const CudetQueue *queue, const CudetConvShape *shape, const CudetConvPlan *plan, const CudetConvOperands *operands)
{
  CudetGemm gemm = plan->gemm;
  const gboolean has_groups = gemm.groups.value > 1;
  gemm.operands = *operands;
  cudet_conv_choose_stores (&gemm.operands.epilogue, shape, 8, gemm.group_outputs);
  const int channels = MIN (MIN (8 * gemm.block_octets, gemm.group_outputs), gemm.grid.threads);
  gemm.store_lanes = cudet_divisor (gemm.operands.epilogue.is_plain ? gemm.block_octets
          : gemm.is_planar                                          ? MIN (gemm.tile_pixels, 32)
                                                                    : channels);
  gemm.store_rows = gemm.grid.threads / gemm.store_lanes.value;
  cudet_patch_set_pieces (&gemm.patch, &operands->input, shape->params.input_type, has_groups ? gemm.group_inputs : 0,
      gemm.slab_chunks * cudet_product_sizes (gemm.product).chunk_bytes, gemm.grid.threads);
  (gemm.product == CUDET_PRODUCT_FLOAT ? cudet_conv_gemm_float_launch : cudet_conv_gemm_half_launch) (queue, &gemm);
}

const CudetGpuMethod cudet_gpu_gemm = { "gemm", suits, 4, plan_gemm, cudet_gemm_pack, describe, launch };
