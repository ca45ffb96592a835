/* Each ONNX operator against values worked out by hand, and against ONNX's own cases. */
#include "net_support.h"
#include "onnx_case.h"

/* From x, which is the picture below, to y. */
typedef struct {
  const char *name;
  int opset;
  const char *lines, *shape, *values;
} Case;

static const float picture[] = { -2, -1, 0, 1, 2, 3 };

/* clang-format off */
static const Case cases[] = {
  { "Identity", 13, "Identity x t\nDropout t u\nCast u y to=10", "1x1x2x3", "-2 -1 0 1 2 3" },
  { "Add", 13, "floats c 2x1 = 10,20\nAdd c,x y", "1x1x2x3", "8 9 10 21 22 23" },
  { "Sub", 13, "floats c 3 = 1,2,3\nSub c,x y", "1x1x2x3", "3 3 3 0 0 0" },
  { "Div", 13, "floats c - = 4\nAdd x,c t\nDiv c,t u\nDiv u,c y", "1x1x2x3", ".5 .333333 .25 .2 .166667 .142857" },
  { "Min-Max", 13, "floats c - = 2\nNeg x t\nMax x,t u\nMin u,c y", "1x1x2x3", "2 1 0 1 2 2" },
  { "Sum-Mean", 13, "Sum x,x,x t\nMean t,x y", "1x1x2x3", "-4 -2 0 2 4 6" },
  { "Pow", 13, "floats c - = 3\nPow x,c y", "1x1x2x3", "-8 -1 0 1 8 27" },
  { "Abs-Sqrt", 13, "Abs x t\nSqrt t y", "1x1x2x3", "1.414214 1 0 1 1.414214 1.732051" },
  { "Exp-Reciprocal-Log", 13, "Exp x t\nReciprocal t u\nLog u y", "1x1x2x3", "2 1 0 -1 -2 -3" },
  { "Sin-Cos", 13, "Sin x t\nCos x u\nMul t,u y", "1x1x2x3", ".378401 -.454649 0 .454649 -.378401 -.139708" },
  { "Relu", 13, "Relu x y", "1x1x2x3", "0 0 0 1 2 3" },
  { "LeakyRelu", 13, "LeakyRelu x y", "1x1x2x3", "-.02 -.01 0 1 2 3" },
  { "PRelu", 13, "floats c 3 = .5,2,9\nPRelu x,c y", "1x1x2x3", "-1 -2 0 1 2 3" },
  { "Elu", 13, "Elu x y alpha=2.0", "1x1x2x3", "-1.729329 -1.264241 0 1 2 3" },
  { "Sigmoid", 13, "Sigmoid x y", "1x1x2x3", ".119203 .268941 .5 .731059 .880797 .952574" },
  { "Tanh", 13, "Tanh x y", "1x1x2x3", "-.964028 -.761594 0 .761594 .964028 .995055" },
  { "HardSigmoid", 13, "HardSigmoid x y", "1x1x2x3", ".1 .3 .5 .7 .9 1" },
  { "HardSwish", 14, "HardSwish x y", "1x1x2x3", "-.333333 -.333333 0 .666667 1.666667 3" },
  { "Softplus", 13, "floats c - = 50\nMul x,c t\nSoftplus t y", "1x1x2x3", "0 0 .693147 50 100 150" },
  { "Mish", 18, "Mish x y", "1x1x2x3", "-.252501 -.303401 0 .865098 1.943959 2.986535" },
  { "Clip-9", 9, "Clip x y min=-1.0 max=2.0", "1x1x2x3", "-1 -1 0 1 2 2" },
  { "Clip", 13, "floats c - = 1\nClip x,,c y", "1x1x2x3", "-2 -1 0 1 1 1" },
  { "BatchNormalization", 9, "floats a 1 = 6\nfloats b 1 = 1\nfloats v 1 = 8\nBatchNormalization x,a,b,b,v y epsilon=1.0",
    "1x1x2x3", "-5 -3 -1 1 3 5" },
  { "InstanceNormalization", 13, "floats a 1 = 2\nInstanceNormalization x,a,a y epsilon=1.0833333",
    "1x1x2x3", "-.5 .5 1.5 2.5 3.5 4.5" },
  { "LayerNormalization", 17, "floats a 3 = 1,2,3\nLayerNormalization x,a y epsilon=0.3333333", "1x1x2x3", "-1 0 3 -1 0 3" },
  { "Softmax-11", 11, "Softmax x y axis=2", "1x1x2x3", ".00426978 .01160646 .03154963 .08576079 .23312201 .63369132" },
  { "Softmax", 13, "Softmax x y axis=2", "1x1x2x3", ".0474259 .0474259 .0474259 .952574 .952574 .952574" },
  { "ReduceSum", 13, "integers a 1 = -1\nReduceSum x,a y keepdims=0", "1x1x2", "-3 6" },
  { "ReduceMean", 13, "ReduceMean x y axes=2,", "1x1x1x3", "-.5 .5 1.5" },
  { "ReduceMax-Min", 18, "ReduceMax x t\nReduceMin x u\nMul t,u y", "1x1x1x1", "-6" },
  { "GlobalMaxPool", 13, "GlobalMaxPool x y", "1x1x1x1", "3" },
  { "MatMul", 13, "Transpose x t perm=0,1,3,2,\nMatMul x,t y", "1x1x2x2", "5 -4 -4 14" },
  { "MatMul-vector", 13, "floats c 3 = 1,2,3\nMatMul x,c y", "1x1x2", "-4 14" },
  { "Gemm", 13, "floats w 2x3 = 1,0,0,1,1,1\nfloats b 2 = 1,2\nFlatten x t axis=3\nGemm t,w,b y transB=1 alpha=2.0 beta=10.0",
    "2x2", "6 14 12 32" },
  { "Reshape", 13, "integers s 3 = 0,-1,2\nTranspose x t\nReshape t,s y", "3x1x2", "-2 1 -1 2 0 3" },
  { "Squeeze-11", 11, "Squeeze x t\nUnsqueeze t y axes=-1,0,", "1x2x3x1", "-2 -1 0 1 2 3" },
  { "Slice-9", 9, "Slice x y starts=1, ends=99, axes=3,", "1x1x2x2", "-1 0 2 3" },
  { "Slice-backwards", 13, "integers a 1 = -1\nintegers b 1 = -9223372036854775807\nintegers c 1 = -2\nSlice x,a,b,a,c y",
    "1x1x2x2", "0 -2 3 1" },
  { "Split-uneven", 18, "Split x a,b axis=3 num_outputs=2\nConcat b,a y axis=-1", "1x1x2x3", "0 -2 -1 3 1 2" },
  { "Gather", 13, "integers i 2x2 = 2,-3,1,1\nGather x,i y axis=3", "1x1x2x2x2", "0 -2 -1 -1 3 1 2 2" },
  { "ScatterND", 13, "integers i 2x4 = 0,0,0,1,0,0,1,1\nfloats u 2 = 8,9\nScatterND x,i,u y", "1x1x2x3", "-2 8 0 1 9 3" },
  { "Expand", 13, "integers s 3 = 2,1,1\nExpand x,s y", "1x2x2x3", "-2 -1 0 1 2 3 -2 -1 0 1 2 3" },
  { "Tile", 13, "integers s 4 = 1,1,1,2\nTile x,s y", "1x1x2x6", "-2 -1 0 -2 -1 0 1 2 3 1 2 3" },
  { "Pad-9", 9, "Pad x y pads=0,0,0,1,0,0,0,-1, value=7.0", "1x1x2x3", "7 -2 -1 7 1 2" },
  { "Pad-reflect", 13, "integers p 8 = 0,0,0,2,0,0,-1,1\nPad x,p y mode=reflect", "1x1x1x6", "0 -1 -2 -1 0 -1" },
  { "Pad-edge", 18, "integers p 2 = 1,1\nintegers a 1 = 3\nPad x,p,,a y mode=edge", "1x1x2x5", "-2 -2 -1 0 0 1 1 2 3 3" },
  { "SpaceToDepth", 13, "Concat x,x t axis=3\nSpaceToDepth t y blocksize=2", "1x4x1x3", "-2 0 -1 -1 -2 0 1 3 2 2 1 3" },
  { "DepthToSpace", 13, "floats c 8x1x1 = 0,1,2,3,4,5,6,7\nGlobalMaxPool x m\nAdd m,c t\nDepthToSpace t y blocksize=2",
    "1x2x2x2", "3 5 7 9 4 6 8 10" },
  { "Upsample", 9, "floats s 4 = 1,1,1,2\nUpsample x,s y", "1x1x2x6", "-2 -2 -1 -1 0 0 1 1 2 2 3 3" },
  { "Resize-channels-last", 13, "floats s 4 = 1,2,1,1\nResize x,,s y", "1x2x2x3", "-2 -1 0 1 2 3 -2 -1 0 1 2 3" },
  { "Conv-1d", 13, "integers s 3 = 1,1,6\nfloats w 1x1x2 = 1,10\nReshape x,s t\nConv t,w y strides=2,", "1x1x3", "-12 10 32" },
  { "ConvTranspose", 13, "floats w 1x1x1x3 = 1,2,4\nfloats b 1 = 10\nConvTranspose x,w,b y strides=1,2, pads=0,1,0,1,",
    "1x1x2x5", "6 1 8 6 10 12 16 14 21 16" },
  { "ConvInteger", 13, "integers w 1x1x1x2 = 6,7\nintegers z - = 5\nDynamicQuantizeLinear x q,s,o\nConvInteger q,w,o,z c\nCast c f to=1\nMul f,s y",
    "1x1x2x2", "-4 -1 5 8" },
  { "Quantized-weights", 13, "floats c 3 = .26,-9,99\nfloats s - = .25\nQuantizeLinear c,s q\nDequantizeLinear q,s d\nAdd x,d y",
    "1x1x2x3", "-1.75 -1 63.75 1.25 2 66.75" },
  { "Quantized-range-as-Relu", 13, "floats s - = .02\nAdd x,x t\nQuantizeLinear t,s q\nDequantizeLinear q,s y", "1x1x2x3", "0 0 0 2 4 5.1" },
  { "NonZero", 9, "floats c 2x2 = 0,5,1,1\nNonZero c n\nCast n f to=1\nMul x,zeros t\nfloats zeros - = 0\nAdd t,f y", "1x1x2x3", "0 1 1 1 0 1" },
  { "shape-arithmetic", 15, "Constant  two value_int=2\nShape x s start=-1\nSize x n\nSqueeze s w\nDiv w,two one\nMod n,w zero\nRange zero,w,one r\n"
    "Equal r,one e\nWhere e,n,r v\nCast v f to=1\nMul x,f y", "1x1x2x3", "0 -6 0 0 12 6" },
};
/* clang-format on */

static void
by_hand (Test *test, const void *data)
{
  const Case *item = data;
  g_autoptr (CudetNet) net =
      net_load (test_onnx_file ("opset %d\ninput x 1x1x2x3\noutput y\n%s", item->opset, item->lines));
  net_assert_values (test, net, net_run (test, net, CUDET_PRECISION_FP32, picture), 0, item->shape, item->values);
}

/* Appends a line that makes a case's second input a constant. */
static gboolean
bind_second_input (Test *test, const char *name, GString *lines)
{
  gboolean is_conv = strstr (name, "conv") != NULL, is_sizes = strstr (name, "sizes") != NULL;
  OnnxTensor tensor;
  if (!is_conv && !strstr (name, "resize"))
    return TRUE;
  if (!onnx_case_read (test, name, "input_1", &tensor))
    return FALSE;
  g_string_append (lines, is_conv ? "floats W " : is_sizes ? "integers sizes " : "floats scales ");
  for (int axis = 0; axis < tensor.rank; axis++)
    g_string_append_printf (lines, "%d%s", tensor.dims[axis], axis + 1 < tensor.rank ? "x" : " = ");
  for (size_t i = 0; i < tensor.size / (is_sizes ? sizeof (int64_t) : sizeof (float)); i++)
    g_string_append_printf (
        lines, "%s%.9g", i ? "," : "", is_sizes ? (double) ((int64_t *) tensor.data)[i] : ((float *) tensor.data)[i]);
  return TRUE;
}

static void
onnx_cases (Test *test, G_GNUC_UNUSED const void *data)
{
  g_autofree char *folder = test_data_path ("onnx-node");
  g_autoptr (GDir) names = folder ? g_dir_open (folder, 0, NULL) : NULL;
  int passed = 0;
  for (const char *name; names && (name = g_dir_read_name (names));) {
    g_autofree char *path = g_build_filename (folder, name, "model.onnx", NULL), *bytes = NULL;
    g_autoptr (GString) lines = g_string_new (NULL);
    OnnxTensor input, expected;
    gsize size;
    if (strstr (name, "nonmaxsuppression"))
      continue;
    g_test_message ("%s", name);
    g_assert_true (g_file_get_contents (path, &bytes, &size, NULL) && bind_second_input (test, name, lines) &&
        onnx_case_read (test, name, "input_0", &input) && onnx_case_read (test, name, "output_0", &expected));
    g_autoptr (GByteArray) model = g_byte_array_prepend (test_onnx_bytes (lines->str), (guint8 *) bytes, size);
    g_autoptr (CudetNet) net = net_load (test_file (name, model->data, model->len));
    g_assert_cmpuint (cudet_net_outputs_size (net), ==, expected.size);
    net_assert_output (test, net, net_run (test, net, CUDET_PRECISION_FP32, input.data), 0, expected.data, 1e-5);
    net_assert_output (test, net, net_run (test, net, CUDET_PRECISION_AUTO, input.data), 0, expected.data, 2e-3);
    passed++;
  }
  g_assert_cmpint (passed, >=, folder ? 36 : 0);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);
  for (size_t i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autofree char *path = g_strconcat ("/net/operator/", cases[i].name, NULL);
    test_add (path, by_hand, &cases[i]);
  }
  test_add ("/net/onnx-cases", onnx_cases, NULL);
  return g_test_run ();
}
