/* Rules for element-wise arithmetic. */
#include "passes.h"

#include <math.h>

static gboolean
is_activation (const CudetNode *node, CudetActivationKind kind)
{
  return cudet_node_is_step (node, CUDET_MAP_ACTIVATE) && node->steps[0].activation.kind == kind;
}

static gboolean
is_activation_with (const CudetNode *node, CudetActivationKind kind, float alpha, float beta)
{
  return is_activation (node, kind) && fabsf (node->steps[0].activation.alpha - alpha) < 1e-6f &&
      node->steps[0].activation.beta == beta;
}

/* The x of `x operation scalar`, or NULL. */
static CudetNode *
input_of (const CudetNode *node, CudetMapOperation operation, double scalar)
{
  return cudet_node_is_step (node, operation) && cudet_node_is_scalar (node->inputs[1], scalar) ? node->inputs[0]
                                                                                                : NULL;
}

static CudetNode *
input_of_relu6_of_3_more (const CudetNode *node)
{
  return is_activation_with (node, CUDET_ACTIVATION_CLIP, 0, 6) ? input_of (node->inputs[0], CUDET_MAP_ADD, 3) : NULL;
}

static CudetNode *
input_of_sigmoid (const CudetNode *node)
{
  return is_activation (node, CUDET_ACTIVATION_SIGMOID) ? node->inputs[0] : NULL;
}

static CudetNode *
input_of_hard_sigmoid (const CudetNode *node)
{
  return is_activation_with (node, CUDET_ACTIVATION_HARD_SIGMOID, 1.0f / 6, 0.5f) ? node->inputs[0] : NULL;
}

/* The x of `x * gate (x)`, in either order, or NULL. */
static CudetNode *
input_of_gated (const CudetNode *node, CudetNode *(*input_of_gate) (const CudetNode *) )
{
  for (int side = 0; side < 2 && cudet_node_is_step (node, CUDET_MAP_MULTIPLY); side++)
    if (input_of_gate (node->inputs[side]) == node->inputs[1 - side])
      return node->inputs[1 - side];
  return NULL;
}

/* Exporters spell out the activations that their opset lacks. */
CudetNode *
cudet_rule_name_activations (CudetNode *node)
{
  const CudetNode *sixfold = input_of (node, CUDET_MAP_DIVIDE, 6);
  if (!sixfold)
    sixfold = input_of (node, CUDET_MAP_MULTIPLY, 1.0 / 6);
  const struct {
    CudetNode *input;
    CudetActivation activation;
  } forms[] = {
    { input_of_gated (node, input_of_sigmoid), { .kind = CUDET_ACTIVATION_SILU } },
    { input_of_gated (node, input_of_hard_sigmoid), { .kind = CUDET_ACTIVATION_HARD_SWISH } },
    { input_of_gated (sixfold, input_of_relu6_of_3_more), { .kind = CUDET_ACTIVATION_HARD_SWISH } },
    { input_of_relu6_of_3_more (sixfold), { CUDET_ACTIVATION_HARD_SIGMOID, 1.0f / 6, 0.5f } },
  };
  for (size_t i = 0; i < G_N_ELEMENTS (forms); i++)
    if (forms[i].input)
      return cudet_node_activate (forms[i].input, forms[i].activation);
  return NULL;
}

/* Steps in a row share one pass over memory. */
CudetNode *
cudet_rule_chain_maps (CudetNode *node)
{
  for (int side = 0; side < 2 && node->kind == CUDET_NODE_MAP; side++) {
    CudetNode *earlier = node->inputs[side];
    if (!cudet_node_is (earlier, CUDET_NODE_MAP) || earlier->uses > 1 || earlier->input_count > CUDET_MAP_STEPS ||
        !cudet_shape_equal (&earlier->shape, &node->shape))
      continue;
    CudetNodeStep *step = &earlier->steps[earlier->input_count - 1];
    *step = node->steps[0];
    if (side == 1)
      step->operation = cudet_map_swapped (step->operation);
    earlier->inputs = g_renew (CudetNode *, earlier->inputs, earlier->input_count + 1);
    earlier->inputs[earlier->input_count++] = node->inputs[1 - side];
    return earlier;
  }
  return NULL;
}
