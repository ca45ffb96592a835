/* Plans the gemm: it tries each warp tile in each arrangement and with each size of slab, and keeps the quickest.
 *
 * Its variant is the logarithm of the split, the one choice that changes the order of a sum. */
#include "estimate.h"
#include "gemm_pack.h"
#include "patch.h"

#include <math.h>

typedef struct {
  CudetProduct product;
  int rows, columns, registers;
} WarpTile;

#define WARP_TILE(product, rows, columns, registers) { CUDET_PRODUCT_##product, rows, columns, registers },
static const WarpTile warp_tiles[] = { CUDET_GEMM_HALF_TILES (WARP_TILE) CUDET_GEMM_FLOAT_TILES (WARP_TILE) };

#define MAX_OWNERS 8 /* the warps of a block that have different outputs */
#define MAX_PIXELS (4 * 16 * MAX_OWNERS)
#define MAX_STAGES 3

typedef struct {
  int height, width;
  double count, row_slots, column_slots;
} Tile;

typedef struct {
  WarpTile warp;
  int row_warps, column_warps, split;
  Tile tile;
  int depth, stages; /* the chunks of a slab, and the slabs in shared memory */
} Choice;

typedef struct {
  const CudetGpu *gpu;
  CudetGemm gemm;
  CudetProductSizes sizes;
  CudetConvAxes axes;
  int batch, output_size;
  Choice settings, best;
  double clocks;
  Tile tiles[MAX_PIXELS / 16 + 1]; /* by their rows of 16 pixels */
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
static Tile
best_tile (const Search *search, int pixels)
{
  const CudetConvAxes *axes = &search->axes;
  const double row_waste = search->gemm.is_planar ? 8 : 0.25;
  Tile best = { 0 };
  double least = INFINITY;
  for (int height = 1; height <= MIN (pixels, axes->y.outputs); height += height / 16 + 1) {
    Tile tile = { cudet_axis_even_tile (&axes->y, height), cudet_axis_even_tile (&axes->x, pixels / height), 0, 0, 0 };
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

/* A block's shared memory. Sizes are doubles until they are known to fit. */
typedef struct {
  double pixel_pitch, row_pitch, slab_steps, step_pitch, steps_offset, outputs_offset, stages_offset, stage_bytes,
      bytes;
  int octet_pitch, half_pitch;
} Layout;

/* The least number from `value` on that is `like` modulo `period`, a power of two. */
static int
raise_to (int value, int like, int period)
{
  return value + ((like - value) & (period - 1));
}

/* Any eight pixels in a row of the tile, or running on into the next, are in different banks: pixels are an odd number
 * of 16 bytes apart, and a row starts in the bank where the tile's last row ended. The sums are spread alike. */
static Layout
lay_out (const Search *search, const Choice *choice)
{
  const Tile *tile = &choice->tile;
  const int octets = choice->warp.columns * choice->column_warps;
  const int slab_bytes = choice->depth * search->sizes.chunk_bytes,
            pitch = slab_bytes < 16 ? slab_bytes : slab_bytes | 16;
  const int row_padding = raise_to (0, (tile->width - (int) tile->column_slots) * (pitch % 128), 128);
  Layout layout = {
    .pixel_pitch = pitch,
    .row_pitch = tile->column_slots * pitch + (tile->height > 1 ? row_padding : 0),
    .slab_steps = choice->depth * (search->gemm.steps / search->gemm.chunks), /* NOLINT(bugprone-integer-division) */
  };
  /* A warp's offsets start at the second entry, and it reads a pair ahead. */
  layout.step_pitch = ceil (layout.slab_steps / choice->split / 2) * 2 + 4;
  layout.steps_offset = tile->row_slots * tile->column_slots * sizeof (CudetPatchPixel);
  layout.outputs_offset = layout.steps_offset + layout.step_pitch * choice->split * search->sizes.taps * sizeof (int);
  layout.stages_offset = ceil ((layout.outputs_offset + 4.0 * tile->height * tile->width) / 128) * 128;
  layout.stage_bytes =
      ceil (tile->row_slots * layout.row_pitch / 128) * 128 + layout.slab_steps * octets * search->sizes.octet_bytes;

  const int octet_bank = octets % 2 ? octets : 8 % octets ? 1 : 8 / octets;
  layout.octet_pitch = raise_to (16 * choice->warp.rows * choice->row_warps, octet_bank, 8);
  layout.half_pitch = raise_to (octets * layout.octet_pitch, 4, 8);
  layout.bytes =
      layout.stages_offset + MAX (choice->stages * layout.stage_bytes, choice->split * 32.0 * layout.half_pitch);
  return layout;
}

static double
count_blocks (const Search *search, const Choice *choice)
{
  const int column_blocks = CUDET_DIVIDE_UP (search->gemm.group_octets, choice->warp.columns * choice->column_warps);
  return search->batch * choice->tile.count * search->gemm.groups.value * column_blocks;
}

/* One warp's one step. */
static CudetPhase
step_work (const CudetGpu *gpu, WarpTile warp)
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
static CudetWorkload
workload (const Search *search, const Choice *choice, const Layout *layout)
{
  const CudetGemm *gemm = &search->gemm;
  const Tile *tile = &choice->tile;
  const int owners = choice->row_warps * choice->column_warps, warps = owners * choice->split;
  const int octets = choice->warp.columns * choice->column_warps, slabs = CUDET_DIVIDE_UP (gemm->chunks, choice->depth);
  const double pixels = tile->row_slots * tile->column_slots, items = (double) tile->height * tile->width * octets;
  const double weights = (double) gemm->steps * octets * search->sizes.octet_bytes;
  const double early_weights = weights * MIN (1.0, (double) choice->stages * choice->depth / gemm->chunks);
  const double inputs = pixels * gemm->chunks * search->sizes.chunk_bytes;
  const double input_pieces = inputs / (gemm->is_planar ? 4 : MIN (16, search->sizes.chunk_bytes));
  const double input_traffic = gemm->is_planar ? inputs * (1 + 8 / tile->column_slots)
      : slabs * gemm->groups.value == 1        ? inputs
                                               : pixels * slabs * cudet_run_bytes (inputs / pixels / slabs);
  const double sums = 16.0 * choice->warp.rows * choice->warp.columns * warps;
  const double turns = ceil (items / (32 * warps)), steps = (double) owners * gemm->steps;
  const CudetPhase step = step_work (search->gpu, choice->warp);
  return (CudetWorkload) {
    .blocks = count_blocks (search, choice),
    .threads = 32 * warps,
    .registers = choice->warp.registers + (search->gpu->compute_capability < 90 ? 16 : 0),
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
        .bytes = items / octets * cudet_run_bytes (8.0 * octets * search->output_size),
        .delay = CUDET_BARRIER_CLOCKS * (1 + turns * choice->split / 2) },
    .slabs = slabs,
    .stages = choice->stages,
  };
}

/* A quick bound, from the products alone, that rules out most choices. */
static double
least_clocks (const Search *search, const Choice *choice)
{
  const CudetPhase step = step_work (search->gpu, choice->warp);
  const double turns = ceil (count_blocks (search, choice) / search->gpu->multiprocessors);
  const double products = turns * choice->row_warps * choice->column_warps * search->gemm.steps *
      MAX (step.math_clocks, step.shared_clocks);
  return products;
}

static void
try_slabs (Search *search, Choice choice)
{
  const int chunks = search->gemm.chunks, limit = search->gpu->max_shared_bytes;
  if (choice.tile.row_slots * choice.tile.column_slots > limit)
    return;
  /* Before Ampere a copy waits for its bytes, so a second stage would overlap nothing. */
  const int stages = search->gpu->compute_capability < 80 && !search->settings.stages ? 1 : MAX_STAGES;
  for (int depth = 1; depth / 2 < chunks; depth *= 2) {
    choice.depth = MIN (depth, chunks);
    for (choice.stages = 1; choice.stages <= stages && (choice.stages - 1) * choice.depth < chunks; choice.stages++) {
      const Layout layout = lay_out (search, &choice);
      if (layout.bytes > limit && choice.stages == 1)
        return;
      if (layout.bytes > limit || !cudet_setting_allows (search->settings.depth, choice.depth) ||
          !cudet_setting_allows (search->settings.stages, choice.stages))
        continue;
      const CudetWorkload work = workload (search, &choice, &layout);
      const double clocks = cudet_estimate_clocks (search->gpu, &work);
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
try_tiles (Search *search, Choice choice)
{
  const int rows = choice.warp.rows * choice.row_warps;
  if (!search->tiles[rows].height)
    search->tiles[rows] = best_tile (search, 16 * rows);
  choice.tile = search->tiles[rows];
  if (least_clocks (search, &choice) >= search->clocks)
    return;
  try_slabs (search, choice);
  /* Fewer pixels than a warp has room for suit large windows, and spread a tiny picture over more blocks. */
  for (int pixels = 8; rows == 1 && choice.column_warps == 1 && pixels; pixels /= 2) {
    choice.tile = best_tile (search, pixels);
    try_slabs (search, choice);
  }
}

static void
try_arrangements (Search *search, Choice choice)
{
  const int octets = search->gemm.group_octets,
            warps = MIN (MAX_OWNERS,
                CUDET_GEMM_MAX_WARPS (choice.warp.registers, search->gpu->compute_capability) / choice.split);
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
adopt (const Search *search, const Choice *choice)
{
  const Layout layout = lay_out (search, choice);
  const CudetWorkload work = workload (search, choice, &layout);
  const int octets = choice->warp.columns * choice->column_warps;
  CudetGemm gemm = search->gemm;
  gemm.patch = cudet_patch (
      &search->axes, choice->tile.height, choice->tile.width, (int) layout.row_pitch, (int) layout.pixel_pitch);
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
  gemm.step_pieces = cudet_divisor (octets * search->sizes.octet_bytes / 16);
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
    .gpu = problem->gpu,
    .gemm = cudet_gemm_for (problem->shape),
    .axes = cudet_conv_axes (problem->shape),
    .batch = batch,
    .output_size = (int) cudet_type_size (problem->shape->params.output_type),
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
  search.sizes = cudet_product_sizes (search.gemm.product);
  flatten (problem->shape, &search.axes, &search.batch);

  const int split = 1 << problem->variant;
  const gboolean may_split =
      search.settings.split ? search.settings.split == split : 2 * (split - 1) <= search.gemm.steps;
  for (const WarpTile *warp = warp_tiles; may_split && warp < warp_tiles + G_N_ELEMENTS (warp_tiles); warp++)
    if (warp->product == search.gemm.product && cudet_setting_allows (search.settings.warp.rows, warp->rows) &&
        cudet_setting_allows (search.settings.warp.columns, warp->columns))
      try_arrangements (&search, (Choice) { .warp = *warp, .split = split });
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
