/* Plans the planar kernel. Its variant is the logarithm of the groups that a block takes. */
#include "windows_plan.h"

#include <math.h>

/* NHWC with so few channels is nearly a plane: its lanes' loads and stores are close enough together. */
static gboolean
suits (const CudetConvShape *shape)
{
  const CudetConvParams *params = &shape->params;
  if (params->layout == CUDET_LAYOUT_NCHW)
    return shape->group_inputs <= 32 && shape->group_outputs <= 256;
  return params->input_type == CUDET_TYPE_F32 && params->input_pitch.pixel <= 4 && params->output_pitch.pixel <= 3;
}

static int
set_channels (const CudetConvShape *shape)
{
  return shape->group_outputs <= 2 ? shape->group_outputs : 4;
}

static void
plan_planar (const CudetConvProblem *problem, int batch, CudetConvPlan *plan)
{
  const CudetConvShape *shape = problem->shape;
  const int limit = 1 << problem->variant, groups = MIN (limit, shape->params.groups), channels = set_channels (shape);
  plan->clocks = INFINITY;
  if (limit / 2 < shape->params.groups)
    cudet_windows_plan (problem, batch,
        (CudetWindowsChannels) { .block_groups = groups,
            .block_sets = groups * CUDET_DIVIDE_UP (shape->group_outputs, channels),
            .set_channels = channels,
            .is_planar = TRUE },
        plan);
}

static GBytes *
pack (const CudetConvProblem *problem, const CudetConvPlan *plan, const float *weights, const float *bias)
{
  const CudetWindows *windows = &plan->windows;
  return cudet_windows_pack (problem->shape, windows, windows->group_sets.value * windows->set_channels, weights, bias);
}

static char *
describe (const CudetConvPlan *plan)
{
  const int channels = plan->windows.set_channels;
  return cudet_windows_describe (&plan->windows, channels == 1 ? "singles" : channels == 2 ? "twos" : "fours");
}

static void
launch (const CudetQueue *queue, G_GNUC_UNUSED const CudetConvShape *shape, const CudetConvPlan *plan,
    const CudetConvOperands *operands)
{
  CudetWindows windows = plan->windows;
  windows.operands = *operands;
  cudet_conv_planar_launch (queue, &windows);
}

const CudetGpuMethod cudet_gpu_planar = { "planar", suits, 6, plan_planar, pack, describe, launch };
