/* Finds an operator's row, and reads a call's arguments. */
#include "operators.h"

const CudetOnnxOperator *
cudet_onnx_operator (const CudetOnnx__Node *node)
{
  static const CudetOnnxOperator *const tables[] = { cudet_onnx_pictures, cudet_onnx_arithmetic, cudet_onnx_shapes,
    cudet_onnx_constants, cudet_onnx_reductions, cudet_onnx_quantized };
  for (size_t i = 0; i < G_N_ELEMENTS (tables) && cudet_onnx_is_standard (node->domain); i++)
    for (const CudetOnnxOperator *row = tables[i]; row->name; row++)
      if (g_str_equal (row->name, node->type))
        return row;
  return NULL;
}

CudetNode *
cudet_onnx_input (const CudetOnnxCall *call, int index)
{
  gboolean is_given = (size_t) index < call->node->n_inputs && *call->node->inputs[index];
  return is_given ? g_hash_table_lookup (call->values, call->node->inputs[index]) : NULL;
}

int64_t
cudet_onnx_integer (const CudetOnnxCall *call, const char *attribute, int64_t fallback)
{
  const CudetOnnx__Attribute *found = cudet_onnx_attribute (call->node, attribute);
  return found ? found->integer : fallback;
}

float
cudet_onnx_real (const CudetOnnxCall *call, const char *attribute, float fallback)
{
  const CudetOnnx__Attribute *found = cudet_onnx_attribute (call->node, attribute);
  return found ? found->real : fallback;
}

const char *
cudet_onnx_text (const CudetOnnxCall *call, const char *attribute, const char *fallback)
{
  const CudetOnnx__Attribute *found = cudet_onnx_attribute (call->node, attribute);
  return found && found->text ? found->text : fallback;
}

static CudetNode *
attribute_as_constant (const CudetOnnxCall *call, const CudetOnnx__Attribute *attribute)
{
  if (attribute->tensor)
    return cudet_onnx_tensor (call->file, attribute->tensor, call->graph);
  gboolean is_scalar = attribute->has_real || attribute->has_integer;
  gboolean is_integer = !attribute->has_real && !attribute->n_reals;
  int64_t count = is_scalar ? 1 : (int64_t) (is_integer ? attribute->n_integers : attribute->n_reals);
  const int64_t *integers = is_scalar ? &attribute->integer : attribute->integers;
  const float *reals = is_scalar ? &attribute->real : attribute->reals;
  CudetNode *constant =
      cudet_node_constant (call->graph, (CudetShape) { !is_scalar, { count } }, is_integer, is_integer);
  for (int64_t i = 0; constant && i < count; i++)
    cudet_constant_set (constant, i, is_integer ? (double) integers[i] : reals[i]);
  return constant;
}

CudetNode *
cudet_onnx_constant (const CudetOnnxCall *call, const char *attribute, int input)
{
  const CudetOnnx__Attribute *found = cudet_onnx_attribute (call->node, attribute);
  CudetNode *constant = found ? attribute_as_constant (call, found) : cudet_onnx_input (call, input);
  if (constant && constant->kind != CUDET_NODE_CONSTANT)
    return CUDET_ONNX_FAIL (call, UNSUPPORTED, "\"%s\" depends on the picture, which is not supported", attribute);
  return constant;
}

CudetOnnxList
cudet_onnx_list (const CudetOnnxCall *call, const char *attribute, int input)
{
  CudetOnnxList list = { 0 };
  const CudetNode *constant = cudet_onnx_constant (call, attribute, input);
  int64_t count = constant ? cudet_shape_size (&constant->shape) : 0;
  if (count > (int64_t) G_N_ELEMENTS (list.at))
    CUDET_ONNX_FAIL (call, UNSUPPORTED, "\"%s\" is for over %d axes", attribute, CUDET_AXES);
  else
    for (; list.count < count; list.count++)
      list.at[list.count] = cudet_constant_get_integer (constant, list.count);
  return list;
}

CudetShape
cudet_onnx_shape (const CudetOnnxCall *call, const char *attribute, int input)
{
  CudetOnnxList list = cudet_onnx_list (call, attribute, input);
  CudetShape shape = { .rank = MIN (list.count, CUDET_AXES) };
  if (list.count > CUDET_AXES)
    CUDET_ONNX_FAIL (call, UNSUPPORTED, "\"%s\" has over %d axes", attribute, CUDET_AXES);
  memcpy (shape.dims, list.at, sizeof shape.dims);
  return shape;
}

int
cudet_onnx_axis (const CudetOnnxCall *call, int64_t axis, int rank)
{
  if (axis >= -rank && axis < rank)
    return (int) (axis < 0 ? axis + rank : axis);
  CUDET_ONNX_FAIL (call, FORMAT, "a tensor with %d axes has no axis %" G_GINT64_FORMAT, rank, axis);
  return 0;
}

unsigned
cudet_onnx_axes (const CudetOnnxCall *call, const CudetOnnxList *list, int rank)
{
  unsigned axes = 0;
  for (int i = 0; i < list->count; i++)
    axes |= 1u << cudet_onnx_axis (call, list->at[i], rank);
  if (__builtin_popcount (axes) != list->count)
    CUDET_ONNX_FAIL (call, FORMAT, "an axis is named twice");
  return axes;
}

CudetNode *
cudet_onnx_along (CudetNode *values, int axis, int rank)
{
  if (!values)
    return NULL;
  CudetShape shape = { .rank = rank };
  for (int other = 0; other < rank; other++)
    shape.dims[other] = other == axis ? cudet_shape_size (&values->shape) : 1;
  return cudet_node_reshape (values, shape);
}
