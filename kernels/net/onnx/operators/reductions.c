/* Operators that combine the elements along an axis. */
#include "operators.h"

/* Neighbouring axes go as one, which takes one pass in place of several. */
CudetNode *
cudet_onnx_reduce (CudetReduction reduction, CudetNode *input, unsigned axes)
{
  for (int first = 0, end = 1; input && first < input->shape.rank; first = end++) {
    if (!(axes >> first & 1))
      continue;
    CudetShape merged = input->shape, result = input->shape;
    while (axes >> end & 1)
      end++;
    for (int axis = first; axis < end; axis++)
      merged.dims[axis] = result.dims[axis] = 1;
    merged.dims[first] = cudet_shape_span (&input->shape, first, end);
    CudetNode *reduced = cudet_node_reduce (reduction, cudet_node_reshape (input, merged), first, NULL);
    input = cudet_node_reshape (reduced, reduction == CUDET_REDUCE_SOFTMAX ? input->shape : result);
  }
  return input;
}

static unsigned
axes_from (int first, const CudetNode *node)
{
  return ((1u << node->shape.rank) - 1) >> first << first;
}

static unsigned
reduced_axes (const CudetOnnxCall *call)
{
  CudetOnnxList list = cudet_onnx_list (call, "axes", 1);
  if (list.count)
    return cudet_onnx_axes (call, &list, call->input->shape.rank);
  return cudet_onnx_integer (call, "noop_with_empty_axes", 0) ? 0 : axes_from (0, call->input);
}

/* Exporters use these on shapes, so the result has to be a constant too. */
static CudetNode *
reduce_constant (CudetMapOperation operation, CudetNode *input, unsigned axes)
{
  for (int axis = 0; input && axis < input->shape.rank; axis++) {
    if (!(axes >> axis & 1))
      continue;
    int64_t length = input->shape.dims[axis];
    if (length == 0)
      return CUDET_NODE_FAIL (input, UNSUPPORTED, "an input is empty");
    CudetNode *result = cudet_node_slice (input, axis, 0, 1, 1);
    for (int64_t i = 1; result && i < length; i++)
      result = cudet_node_binary (operation, result, cudet_node_slice (input, axis, i, 1, 1));
    input = result;
  }
  return input;
}

static CudetNode *
without_axes (const CudetOnnxCall *call, CudetNode *reduced, unsigned axes)
{
  return cudet_onnx_integer (call, "keepdims", 1) ? reduced : cudet_node_drop_axes (reduced, axes);
}

static CudetNode *
negated (CudetNode *input)
{
  return cudet_node_with_scalar (CUDET_MAP_MULTIPLY, input, -1);
}

static CudetNode *
reduce (const CudetOnnxCall *call)
{
  unsigned axes = reduced_axes (call);
  CudetNode *result;
  if (call->input->kind == CUDET_NODE_CONSTANT)
    result = reduce_constant (call->variant, call->input, axes);
  else if (call->variant == CUDET_MAP_MIN)
    result = negated (cudet_onnx_reduce (CUDET_REDUCE_MAX, negated (call->input), axes));
  else
    result =
        cudet_onnx_reduce (call->variant == CUDET_MAP_MAX ? CUDET_REDUCE_MAX : CUDET_REDUCE_SUM, call->input, axes);
  return without_axes (call, result, axes);
}

static CudetNode *
reduce_mean (const CudetOnnxCall *call)
{
  unsigned axes = reduced_axes (call);
  return without_axes (call, cudet_onnx_reduce (CUDET_REDUCE_MEAN, call->input, axes), axes);
}

static CudetNode *
global_pool (const CudetOnnxCall *call)
{
  return cudet_onnx_reduce (call->variant, call->input, axes_from (2, call->input));
}

/* Before opset 13 it ran over all axes from the given one on. */
static CudetNode *
softmax (const CudetOnnxCall *call)
{
  gboolean is_old = call->file->opset < 13;
  int axis = cudet_onnx_axis (call, cudet_onnx_integer (call, "axis", is_old ? 1 : -1), call->input->shape.rank);
  return cudet_onnx_reduce (CUDET_REDUCE_SOFTMAX, call->input, is_old ? axes_from (axis, call->input) : 1u << axis);
}

static CudetNode *
normalize (const CudetOnnxCall *call, int first_axis, CudetNode *scale, CudetNode *shift)
{
  unsigned axes = axes_from (first_axis, call->input);
  CudetNode *centred =
      cudet_node_binary (CUDET_MAP_SUBTRACT, call->input, cudet_onnx_reduce (CUDET_REDUCE_MEAN, call->input, axes));
  CudetNode *variance =
      cudet_onnx_reduce (CUDET_REDUCE_MEAN, cudet_node_binary (CUDET_MAP_MULTIPLY, centred, centred), axes);
  CudetNode *deviation = cudet_node_unary (
      CUDET_MAP_SQRT, cudet_node_with_scalar (CUDET_MAP_ADD, variance, cudet_onnx_real (call, "epsilon", 1e-5f)));
  CudetNode *scaled =
      cudet_node_binary (CUDET_MAP_MULTIPLY, cudet_node_binary (CUDET_MAP_DIVIDE, centred, deviation), scale);
  return shift ? cudet_node_binary (CUDET_MAP_ADD, scaled, shift) : scaled;
}

static CudetNode *
instance_normalization (const CudetOnnxCall *call)
{
  int rank = call->input->shape.rank;
  return normalize (call, 2, cudet_onnx_along (cudet_onnx_input (call, 1), 1, rank),
      cudet_onnx_along (cudet_onnx_input (call, 2), 1, rank));
}

static CudetNode *
layer_normalization (const CudetOnnxCall *call)
{
  int axis = cudet_onnx_axis (call, cudet_onnx_integer (call, "axis", -1), call->input->shape.rank);
  return normalize (call, axis, cudet_onnx_input (call, 1), cudet_onnx_input (call, 2));
}

/* A vector counts as one row on the left and as one column on the right, and that axis is gone from the result. */
CudetNode *
cudet_onnx_multiply_matrices (CudetNode *left, CudetNode *right)
{
  if (!left || !right)
    return NULL;
  unsigned is_row = left->shape.rank < 2, is_column = right->shape.rank < 2;
  CudetNode *product =
      cudet_node_matmul (cudet_node_raise (left, 2), is_column ? cudet_onnx_along (right, 0, 2) : right);
  return product ? cudet_node_drop_axes (product, (is_row | is_column << 1) << (product->shape.rank - 2)) : NULL;
}

static CudetNode *
matmul (const CudetOnnxCall *call)
{
  return cudet_onnx_multiply_matrices (call->input, cudet_onnx_input (call, 1));
}

static CudetNode *
gemm_matrix (const CudetOnnxCall *call, int input, const char *transposed)
{
  CudetNode *matrix = cudet_onnx_input (call, input);
  if (matrix->shape.rank != 2)
    return CUDET_ONNX_FAIL (call, FORMAT, "a tensor of %s is no matrix", cudet_shape_text (&matrix->shape).text);
  return cudet_onnx_integer (call, transposed, 0) ? cudet_node_transpose (matrix, (int[]) { 1, 0 }) : matrix;
}

static CudetNode *
gemm (const CudetOnnxCall *call)
{
  CudetNode *product = cudet_node_matmul (gemm_matrix (call, 0, "transA"), gemm_matrix (call, 1, "transB"));
  product = cudet_node_with_scalar (CUDET_MAP_MULTIPLY, product, cudet_onnx_real (call, "alpha", 1));
  CudetNode *bias =
      cudet_node_with_scalar (CUDET_MAP_MULTIPLY, cudet_onnx_input (call, 2), cudet_onnx_real (call, "beta", 1));
  return bias ? cudet_node_binary (CUDET_MAP_ADD, product, bias) : product;
}

const CudetOnnxOperator cudet_onnx_reductions[] = {
  { "Gemm", gemm, 2, 0, CUDET_ONNX_RUNS },
  { "GlobalAveragePool", global_pool, 1, CUDET_REDUCE_MEAN, CUDET_ONNX_RUNS },
  { "GlobalMaxPool", global_pool, 1, CUDET_REDUCE_MAX, CUDET_ONNX_RUNS },
  { "InstanceNormalization", instance_normalization, 3, 0, CUDET_ONNX_RUNS },
  { "LayerNormalization", layer_normalization, 2, 0, CUDET_ONNX_RUNS },
  { "MatMul", matmul, 2, 0, CUDET_ONNX_RUNS },
  { "ReduceMax", reduce, 1, CUDET_MAP_MAX, CUDET_ONNX_RUNS },
  { "ReduceMean", reduce_mean, 1, 0, CUDET_ONNX_RUNS },
  { "ReduceMin", reduce, 1, CUDET_MAP_MIN, CUDET_ONNX_RUNS },
  { "ReduceProd", reduce, 1, CUDET_MAP_MULTIPLY, CUDET_ONNX_FOLDS },
  { "ReduceSum", reduce, 1, CUDET_MAP_ADD, CUDET_ONNX_RUNS },
  { "Softmax", softmax, 1, 0, CUDET_ONNX_RUNS },
  { 0 },
};
