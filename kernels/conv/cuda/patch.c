#include "patch.h"

#include "method.h"

CudetConvAxes
cudet_conv_axes (const CudetConvShape *shape)
{
  const CudetConvParams *params = &shape->params;
  return (CudetConvAxes) {
    { params->height, shape->output_height, params->kernel_height, params->stride_y, params->dilation_y,
        params->pad_top },
    { params->width, shape->output_width, params->kernel_width, params->stride_x, params->dilation_x,
        params->pad_left },
  };
}

static int
common_divisor (int first, int second)
{
  return second ? common_divisor (second, first % second) : first;
}

/* The fields of CudetPatchAxis that have these names. */
typedef struct {
  int phases;
  double phase_length;
  int phase_step, tap_step, run_step;
} Phases;

/* The run step orders a sum's terms, so it does not depend on the tile. */
static Phases
find_phases (const CudetConvAxis *axis, int tile)
{
  const int unit = common_divisor (axis->stride, axis->dilation);
  const int stride = axis->stride / unit, dilation = axis->dilation / unit;
  const int reach = (axis->taps - 1) * dilation / stride;
  const gboolean has_runs = dilation == 1 && stride < axis->taps;
  const Phases shared = { stride, (double) tile + reach, unit, dilation, has_runs ? stride : axis->taps };
  const Phases apart = { axis->taps, tile, axis->dilation, 1, axis->taps };
  return has_runs || shared.phases * shared.phase_length < apart.phases * apart.phase_length ? shared : apart;
}

double
cudet_axis_slots (const CudetConvAxis *axis, int tile)
{
  const Phases phases = find_phases (axis, tile);
  return phases.phases * phases.phase_length;
}

static CudetPatchAxis
patch_axis (const CudetConvAxis *axis, int tile, int slot_bytes)
{
  const Phases phases = find_phases (axis, tile);
  return (CudetPatchAxis) {
    .inputs = axis->inputs,
    .outputs = axis->outputs,
    .stride = axis->stride,
    .pad = axis->pad,
    .taps = cudet_divisor (axis->taps),
    .tile = cudet_divisor (tile),
    .tiles = cudet_divisor (cudet_axis_tiles (axis, tile)),
    .slots = cudet_divisor (phases.phases * (int) phases.phase_length),
    .phases = cudet_divisor (phases.phases),
    .phase_length = cudet_divisor ((int) phases.phase_length),
    .phase_step = phases.phase_step,
    .span = (MIN (tile, axis->outputs) - 1) * axis->stride + (axis->taps - 1) * axis->dilation + 1,
    .tap_step = phases.tap_step,
    .run_step = phases.run_step,
    .slot_bytes = slot_bytes,
  };
}

CudetPatch
cudet_patch (const CudetConvAxes *axes, int tile_height, int tile_width, int row_bytes, int column_bytes)
{
  CudetPatch patch = {
    .y = patch_axis (&axes->y, tile_height, row_bytes),
    .x = patch_axis (&axes->x, tile_width, column_bytes),
  };
  patch.pixels = patch.y.slots.value * patch.x.slots.value;
  patch.bytes = MAX (patch.y.slots.value * row_bytes, patch.x.slots.value * column_bytes);
  return patch;
}

void
cudet_patch_set_pieces (
    CudetPatch *patch, const CudetConvTensor *input, CudetType type, int step, int pixel_bytes, int threads)
{
  const int alignment = cudet_conv_alignment (input, type, step), widest = MIN (pixel_bytes, 16);
  patch->piece_bytes = alignment >= widest ? widest : MIN (alignment, 4);
  /* From planes, a warp takes four channels of eight pixels: whole sectors, and no bank twice. */
  patch->lanes = cudet_divisor (input->channel == 1 ? MIN (pixel_bytes / patch->piece_bytes, threads) : 4);
  patch->pixels_at_once = threads / patch->lanes.value;
}
