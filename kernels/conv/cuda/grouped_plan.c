/* Plans the grouped kernel. Its variant is the logarithm of the most groups that a block takes. */
#include "patch.h"
#include "windows_plan.h"

#include <math.h>

/* Larger groups are matrix products, and so is a float16 first layer. */
static gboolean
suits (const CudetConvShape *shape)
{
  const CudetConvParams *params = &shape->params;
  const gboolean is_narrow_product =
      params->groups == 1 && params->input_type == CUDET_TYPE_F16 && shape->group_outputs > 4;
  return params->layout == CUDET_LAYOUT_NHWC && shape->group_inputs <= 16 && shape->group_outputs <= 256 &&
      !is_narrow_product;
}

static CudetGroupsKind
kind_of (const CudetConvShape *shape)
{
  if (shape->group_outputs == 1 && shape->group_inputs <= 2)
    return shape->group_inputs == 1 ? CUDET_GROUPS_DEPTHWISE : CUDET_GROUPS_PAIRS;
  return shape->group_outputs % 4 ? CUDET_GROUPS_MIXED : CUDET_GROUPS_SHARED;
}

static int
group_columns (const CudetConvShape *shape)
{
  return kind_of (shape) == CUDET_GROUPS_PAIRS ? 2 : shape->group_outputs;
}

/* Blocks part the groups evenly, between sets and, if they are wide enough, between sectors. */
static void
plan_grouped (const CudetConvProblem *problem, int batch, CudetConvPlan *plan)
{
  const CudetConvShape *shape = problem->shape;
  const int groups = shape->params.groups, limit = 1 << problem->variant, columns = group_columns (shape);
  const int group_bytes = shape->group_inputs * (int) cudet_type_size (shape->params.input_type);
  int unit = 1;
  while (unit < limit && (unit * group_bytes % 32 || unit * columns % 4))
    unit *= 2;
  const int blocks = (groups - 1) / limit + 1;
  const int block_groups = blocks == 1 ? groups : CUDET_ROUND_UP ((groups - 1) / blocks + 1, unit);

  plan->clocks = INFINITY;
  if (limit / 2 < groups && (blocks == 1 || block_groups * columns % 4 == 0))
    cudet_windows_plan (problem, batch,
        (CudetWindowsChannels) { .block_groups = block_groups,
            .block_sets = CUDET_DIVIDE_UP (block_groups * columns, 4),
            .set_channels = 4,
            .kind = kind_of (shape) },
        plan);
}

static GBytes *
pack (const CudetConvProblem *problem, const CudetConvPlan *plan, const float *weights, const float *bias)
{
  return cudet_windows_pack (problem->shape, &plan->windows, group_columns (problem->shape), weights, bias);
}

static char *
describe (const CudetConvPlan *plan)
{
  static const char *const kinds[] = { "depthwise", "pairs", "shared", "mixed" };
  return cudet_windows_describe (&plan->windows, kinds[plan->windows.kind]);
}

static void
launch (
    const CudetQueue *queue, const CudetConvShape *shape, const CudetConvPlan *plan, const CudetConvOperands *operands)
{
  CudetWindows windows = plan->windows;
  windows.operands = *operands;
  cudet_conv_choose_stores (
      &windows.operands.epilogue, shape, windows.kind == CUDET_GROUPS_PAIRS ? 2 : 4, windows.output_channels);
  cudet_patch_set_pieces (&windows.patch, &operands->input, shape->params.input_type,
      windows.channel_blocks.value > 1 ? windows.block_inputs : 0, windows.patch.x.slot_bytes, windows.grid.threads);
  cudet_conv_grouped_launch (queue, &windows, shape->params.input_type);
}

const CudetGpuMethod cudet_gpu_grouped = { "grouped", suits, 8, plan_grouped, pack, describe, launch };
