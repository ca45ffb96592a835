#include "trace.h"

#include "graph/graph.h"
#include "loaded.h"
#include "tensor/arithmetic.h"

/* A tail is a few dozen nodes. The limit keeps a deep or tangled one from taking long. */
enum { MOST_VISITS = 1000 };

static CudetTrace trace_value (const CudetNode *node, int64_t index, int *visits);

static CudetTrace
trace_position (const CudetNode *node, const int64_t *position, int rank, int *visits)
{
  int64_t index = 0;
  for (int axis = 0; axis < node->shape.rank; axis++) {
    const int64_t length = node->shape.dims[axis];
    index = index * length + (length == 1 ? 0 : position[rank - node->shape.rank + axis]);
  }
  return trace_value (node, index, visits);
}

static CudetTrace
apply_step (CudetTrace trace, CudetNodeStep step, CudetTrace operand)
{
  const CudetActivationKind kind = step.activation.kind;
  const gboolean activates = step.operation == CUDET_MAP_ACTIVATE;
  const gboolean only_limits = step.operation == CUDET_MAP_MIN || step.operation == CUDET_MAP_MAX ||
      (activates && (kind == CUDET_ACTIVATION_NONE || kind == CUDET_ACTIVATION_CLIP));
  trace.resting = cudet_map_apply (
      step.operation, step.activation, cudet_vec_splat (trace.resting), cudet_vec_splat (operand.resting))[0];
  if (activates && kind == CUDET_ACTIVATION_SIGMOID)
    trace.origin = CUDET_ORIGIN_SIGMOID;
  else if (!only_limits && (trace.origin != CUDET_ORIGIN_UNKNOWN || operand.origin != CUDET_ORIGIN_UNKNOWN))
    trace.origin = CUDET_ORIGIN_ARITHMETIC;
  return trace;
}

static CudetTrace
trace_map (const CudetNode *node, const int64_t *position, int *visits)
{
  CudetTrace trace = trace_position (node->inputs[0], position, node->shape.rank, visits);
  for (int step = 0; step + 1 < node->input_count; step++) {
    const CudetNode *operand = node->inputs[step + 1];
    trace = apply_step (trace, node->steps[step],
        operand ? trace_position (operand, position, node->shape.rank, visits) : (CudetTrace) { 0 });
  }
  return trace;
}

static CudetTrace
trace_value (const CudetNode *node, int64_t index, int *visits)
{
  const CudetTrace layer = { CUDET_ORIGIN_LAYER, 0 }, unknown = { CUDET_ORIGIN_UNKNOWN, NAN };
  if (++*visits > MOST_VISITS)
    return unknown;
  const int rank = node->shape.rank;
  int64_t position[CUDET_AXES] = { 0 }, source[CUDET_AXES] = { 0 }, rest = index;
  for (int axis = rank - 1; axis >= 0; rest /= node->shape.dims[axis--])
    position[axis] = rest % node->shape.dims[axis];

  CudetNode *const *input = node->inputs;
  switch (node->kind) {
  case CUDET_NODE_CONSTANT:
    return (CudetTrace) { CUDET_ORIGIN_UNKNOWN, (float) cudet_constant_get (node, index) };
  case CUDET_NODE_RESHAPE:
    return trace_value (*input, index, visits);
  case CUDET_NODE_TRANSPOSE:
    for (int axis = 0; axis < rank; axis++)
      source[node->permutation[axis]] = position[axis];
    return trace_position (*input, source, rank, visits);
  case CUDET_NODE_SLICE:
    for (int axis = 0; axis < rank; axis++)
      source[axis] = node->slice.starts[axis] + position[axis] * node->slice.steps[axis];
    return trace_position (*input, source, rank, visits);
  case CUDET_NODE_CONCAT:
    while (position[node->concat_axis] >= (*input)->shape.dims[node->concat_axis])
      position[node->concat_axis] -= (*input++)->shape.dims[node->concat_axis];
    return trace_position (*input, position, rank, visits);
  case CUDET_NODE_PICK:
    position[1] = ((const int *) g_bytes_get_data (node->data, NULL))[position[1]];
    return position[1] < 0 ? unknown : trace_position (*input, position, rank, visits);
  case CUDET_NODE_MAP:
    return trace_map (node, position, visits);
  case CUDET_NODE_CONV:
    return apply_step (layer, (CudetNodeStep) { CUDET_MAP_ACTIVATE, node->conv.activation }, layer);
  case CUDET_NODE_MATMUL:
    return layer;
  case CUDET_NODE_REDUCE:
    if (node->reduce.reduction == CUDET_REDUCE_SOFTMAX)
      return (CudetTrace) { CUDET_ORIGIN_SOFTMAX, 1.0f / (float) node->shape.dims[node->reduce.axis] };
    return (CudetTrace) { CUDET_ORIGIN_ARITHMETIC, 0 };
  default:
    return unknown;
  }
}

CudetTrace
cudet_net_trace (const CudetNet *net, int output, int64_t index)
{
  int visits = 0;
  return trace_value (net->graph->outputs->pdata[output], index, &visits);
}
