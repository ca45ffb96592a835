/* Turns a step of the plan into the arguments of its kernel. */
#include "program.h"
#include "tensor/tensor.h"

static size_t
batch_pitch (const CudetBinding *binding, const CudetView *view)
{
  const CudetPlan *plan = binding->program->plan;
  return cudet_plan_buffer (plan, view)->block == CUDET_BLOCK_ARENA ? plan->block_sizes[CUDET_BLOCK_ARENA] : 0;
}

void *
cudet_binding_address (const CudetBinding *binding, const CudetView *view, int picture)
{
  if (view->buffer == CUDET_NO_BUFFER)
    return NULL;
  const CudetBuffer *buffer = cudet_plan_buffer (binding->program->plan, view);
  return binding->blocks[buffer->block] + picture * batch_pitch (binding, view) + buffer->offset +
      view->offset * cudet_type_size (view->type);
}

static CudetOperand
operand (const CudetBinding *binding, const CudetView *view)
{
  CudetOperand result = {
    .data = cudet_binding_address (binding, view, 0), .type = view->type, .batch_pitch = batch_pitch (binding, view)
  };
  for (int axis = 0; axis < CUDET_AXES; axis++)
    result.strides[axis] = (int) view->strides[axis];
  return result;
}

static CudetSpace
space (const CudetShape *shape, int rank)
{
  CudetSpace result = { .rank = rank };
  for (int axis = 0; axis < rank; axis++)
    result.dims[axis] = (int) shape->dims[axis];
  return result;
}

static gboolean
call_map (CudetStream *stream, const CudetBinding *binding, const CudetStep *step, GError **error)
{
  gboolean is_output = cudet_plan_buffer (binding->program->plan, &step->output)->block == CUDET_BLOCK_OUTPUTS;
  CudetMap map = {
    .space = space (&step->shape, step->shape.rank),
    .input = operand (binding, &step->inputs[0]),
    .output = operand (binding, &step->output),
    .step_count = step->node ? step->node->input_count - 1 : 0,
    .output_shifts = is_output ? binding->output_shifts : NULL,
    .overflow = binding->overflow,
    .batch = binding->batch,
  };
  for (int i = 0; step->node && i < map.step_count; i++) {
    const CudetNode *other = step->node->inputs[i + 1];
    map.steps[i] = (CudetMapStep) { step->node->steps[i].operation, step->node->steps[i].activation,
      operand (binding, &step->inputs[i + 1]),
      cudet_node_is (other, CUDET_NODE_CONSTANT) ? (float) cudet_constant_get (other, 0) : 0 };
  }
  return cudet_map (stream, &map, error);
}

static gboolean
call_reduce (CudetStream *stream, const CudetBinding *binding, const CudetStep *step, GError **error)
{
  int axis = step->node->reduce.axis;
  CudetReduce reduce = {
    .reduction = step->node->reduce.reduction,
    .space = space (&step->shape, step->shape.rank),
    .input = operand (binding, &step->inputs[0]),
    .output = operand (binding, &step->output),
    .length = (int) step->node->inputs[0]->shape.dims[axis],
    .input_step = (int) step->inputs[0].strides[axis],
    .output_step = (int) step->output.strides[axis],
    .weights = cudet_binding_address (binding, &step->inputs[1], 0),
    .overflow = binding->overflow,
    .batch = binding->batch,
  };
  reduce.space.dims[axis] = 1;
  return cudet_reduce (stream, &reduce, error);
}

static CudetMatrices
matrices (const CudetBinding *binding, const CudetView *view, int rows_axis)
{
  return (
      CudetMatrices) { operand (binding, view), (int) view->strides[rows_axis], (int) view->strides[rows_axis + 1] };
}

static gboolean
call_matmul (CudetStream *stream, const CudetBinding *binding, const CudetStep *step, GError **error)
{
  int rows_axis = step->shape.rank - 2;
  CudetMatmul matmul = {
    .space = space (&step->shape, rows_axis),
    .left = matrices (binding, &step->inputs[0], rows_axis),
    .right = matrices (binding, &step->inputs[1], rows_axis),
    .output = matrices (binding, &step->output, rows_axis),
    .rows = (int) step->shape.dims[rows_axis],
    .depth = (int) step->node->inputs[0]->shape.dims[rows_axis + 1],
    .columns = (int) step->shape.dims[rows_axis + 1],
    .overflow = binding->overflow,
    .batch = binding->batch,
  };
  return cudet_matmul (stream, &matmul, error);
}

static CudetImage
image (const CudetBinding *binding, CudetView view, const CudetShape *shape, int index)
{
  view.offset += index * view.strides[0];
  return (CudetImage) { cudet_binding_address (binding, &view, 0), view.type, (int) shape->dims[2],
    (int) shape->dims[3], (int) shape->dims[1], (int) cudet_view_pixel_pitch (&view, shape),
    batch_pitch (binding, &view) };
}

static gboolean
call_for_image (CudetStream *stream, const CudetBinding *binding, const CudetStep *step, int index, GError **error)
{
  const CudetNode *node = step->node;
  CudetImage input = image (binding, step->inputs[0], &node->inputs[0]->shape, index),
             output = image (binding, step->output, &step->shape, index);
  const void *table = cudet_binding_address (binding, &step->inputs[1], 0);
  if (node->kind == CUDET_NODE_POOL)
    return cudet_pool (
        stream, &(CudetPool) { node->pool.pooling, input, output, node->pool.y, node->pool.x, binding->batch }, error);
  if (node->kind == CUDET_NODE_RESIZE)
    return cudet_resize (stream,
        &(CudetResize) {
            input, output, table, (const CudetTap *) table + output.height, node->resize_blends, binding->batch },
        error);
  return cudet_pick (stream, &(CudetPick) { input, output, table, binding->batch }, error);
}

static gboolean
call_conv (
    CudetStream *stream, const CudetBinding *binding, const CudetStep *step, const CudetConv *conv, GError **error)
{
  gboolean joins_batch = cudet_program_joins_batch (binding->program, step);
  for (int picture = 0; picture < (joins_batch ? 1 : binding->batch); picture++) {
    CudetConvBuffers buffers = {
      .input = cudet_binding_address (binding, &step->inputs[CUDET_CONV_INPUT], picture),
      .residual = cudet_binding_address (binding, &step->inputs[CUDET_CONV_RESIDUAL], picture),
      .output = cudet_binding_address (binding, &step->output, picture),
      .batch = joins_batch ? binding->batch : (int) step->shape.dims[0],
      .overflow = binding->overflow,
    };
    if (!cudet_conv_run (stream, conv, &buffers, error))
      return FALSE;
  }
  return TRUE;
}

gboolean
cudet_binding_call (CudetStream *stream, int index, void *data, GError **error)
{
  const CudetBinding *binding = data;
  const CudetStep *step = &g_array_index (binding->program->plan->steps, CudetStep, index);
  switch (step->node ? step->node->kind : CUDET_NODE_MAP) {
  case CUDET_NODE_MAP:
    return call_map (stream, binding, step, error);
  case CUDET_NODE_REDUCE:
    return call_reduce (stream, binding, step, error);
  case CUDET_NODE_MATMUL:
    return call_matmul (stream, binding, step, error);
  case CUDET_NODE_CONV:
    return call_conv (stream, binding, step, binding->program->convs[index], error);
  default:
    for (int i = 0; i < step->shape.dims[0]; i++)
      if (!call_for_image (stream, binding, step, i, error))
        return FALSE;
    return TRUE;
  }
}
