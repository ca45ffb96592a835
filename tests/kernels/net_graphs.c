/* The passes, the planner and the runner, on the blocks that detectors are made of. Each block must run as just the
 * kernels listed, and give what it gives when nothing can be fused or placed. */
#include "device/threads.h"
#include "net_support.h"

typedef struct {
  const char *name, *lines;
  const char *kernels; /* on the CPU */
} Block;

#define STEM(channels) "random w0 " #channels "x3x3x3\nrandom b0 " #channels "\nConv x,w0,b0 a pads=1,1,1,1,\n"
#define SHUFFLE(from, to) \
  "Reshape " from ",groups " to "1\nTranspose " to "1 " to "2 perm=0,2,1,3,4,\nReshape " to "2,whole " to "\n"

/* clang-format off */
static const Block blocks[] = {
  { "silu", STEM (8) "Sigmoid a s\nMul s,a t\nTranspose t y perm=0,2,3,1,", "conv" },
  { "hard-swish", STEM (8) "floats three - = 3\nfloats zero - = 0\nfloats six - = 6\nAdd a,three b\nClip b,zero,six c\n"
    "Mul a,c d\nDiv d,six y", "conv copy" },
  { "batch-norm", STEM (5) "random k 5\nfloats v 5 = 1,2,3,4,5\nBatchNormalization a,k,b0,k,v b\nRelu b y", "conv copy" },
  { "shared-sum-stays", STEM (8) "Relu a b\nSub a,b y", "conv map" },
  { "residual-then-activation", STEM (8) "random w 8x8x3x3\nConv a,w b pads=1,1,1,1,\nAdd a,b c\nRelu c y", "conv conv copy" },
  { "split-and-concat", STEM (32) "random w 16x16x3x3\nrandom v 8x48x1x1\nSplit a b,c axis=1\nConv c,w d pads=1,1,1,1,\nRelu d e\n"
    "Add c,e f\nConcat b,c,f g axis=1\nConv g,v y", "conv conv conv copy" },
  { "one-part-twice", STEM (8) "random w 8x16x1x1\nConcat a,a b axis=1\nConv b,w y", "conv copy conv copy" },
  { "focus", "integers z 2 = 0,0\nintegers r 2 = 1,0\nintegers c 2 = 0,1\nintegers b 2 = 1,1\nintegers e 2 = 99,99\nintegers a 2 = 2,3\n"
    "integers s 2 = 2,2\nSlice x,z,e,a,s p\nSlice x,r,e,a,s q\nSlice x,c,e,a,s t\nSlice x,b,e,a,s u\nConcat p,q,t,u f axis=1\n"
    "random w 8x12x3x3\nConv f,w y pads=1,1,1,1,", "conv copy" },
  { "pad", "integers p 8 = 0,0,0,1,0,0,2,1\nrandom w 8x3x3x3\nPad x,p a\nConv a,w y strides=2,2,", "conv copy" },
  { "pyramid", STEM (6) "MaxPool a b kernel_shape=3,3, pads=1,1,1,1,\nMaxPool a c kernel_shape=5,5, pads=2,2,2,2,\n"
    "MaxPool a d kernel_shape=9,9, pads=4,4,4,4,\nConcat a,b,c,d y axis=1", "conv pool pool pool copy copy copy copy" },
  { "upsample", STEM (8) "floats s 4 = 1,1,2,2\nrandom w 8x16x1x1\nAveragePool a b kernel_shape=2,2, strides=2,2,\n"
    "Resize b,,s c mode=linear\nConcat c,a d axis=1\nConv d,w y", "conv pool resize conv copy" },
  { "convolve-then-enlarge", STEM (40) "floats s 4 = 1,1,2,2\nrandom u 32x40x2x2\nrandom w 12x72x1x1\nrandom v 12\nConv a,u b strides=2,2,\n"
    "Resize b,,s c mode=linear\nConcat a,c d axis=1\nConv d,w,v e\nRelu e f\nResize b,,s g\nConcat g,a h axis=1\nConv h,w,v i\nSub f,i y",
    "conv conv conv resize conv conv resize conv map" },
  { "siblings", STEM (8) "random u 1x8x1x1\nrandom v 5x8x1x1\nrandom k 5\nrandom p 4x1x3x3\nrandom q 4x5x3x3\nConv a,u b\nConv a,v,k c\n"
    "Conv a,v d\nRelu d e\nConv b,p f\nConv c,q g\nConv e,q h\nSub f,g i\nSub i,h y", "conv conv conv conv conv conv map" },
  { "shuffle", STEM (20) "integers groups 5 = 1,2,10,12,10\nintegers whole 4 = 1,20,12,10\nrandom w 10x10x1x1\nrandom v 20x1x3x3\n"
    "random u 8x20x1x1\n" SHUFFLE ("a", "b") "Split b c,d axis=1\nConv d,w e\nConcat c,e f axis=1\n" SHUFFLE ("f", "g")
    "Split g h,i axis=1\nConv i,w j\nConcat h,j k axis=1\n" SHUFFLE ("k", "l") "Conv l,v,b0 m group=20\nConv m,u y",
    "conv pick conv pick conv pick grouped conv copy" },
  { "shuffle-as-output", STEM (20) "integers groups 5 = 1,4,5,12,10\nintegers whole 4 = 1,20,12,10\n" SHUFFLE ("a", "y"), "conv pick copy" },
  { "squeeze-and-excite", STEM (12) "random w 12x12x1x1\nGlobalAveragePool a b\nConv b,w c\nHardSigmoid c d\nMul a,d e\nConv e,w y",
    "conv reduce conv map conv copy" },
  { "attention", STEM (32) "integers heads 4 = 1,2,16,120\nintegers parts 3 = 4,4,8\nintegers back 4 = 1,16,12,10\nrandom w 16x1x3x3\n"
    "Reshape a,heads b\nSplit b,parts q,k,v axis=2\nTranspose q r perm=0,1,3,2,\nMatMul r,k s\nSoftmax s t\nTranspose t u perm=0,1,3,2,\n"
    "MatMul v,u o\nReshape o,back p\nReshape v,back m\nConv m,w n group=16 pads=1,1,1,1,\nAdd p,n y",
    "conv copy matmul reduce matmul grouped copy" },
  { "distances", STEM (20) "integers bins 4 = 1,4,5,120\nfloats w 1x5x1x1 = 0,1,2,3,4\nReshape a,bins b\nTranspose b c perm=0,2,1,3,\n"
    "Softmax c d axis=1\nConv d,w y", "conv reduce" },
  { "distances-by-product", STEM (20) "integers bins 2 = -1,5\nfloats w 5 = 0,1,2,3,4\nTranspose a b perm=0,2,3,1,\nReshape b,bins c\n"
    "Softmax c d\nMatMul d,w y", "conv reduce" },
  { "two-scales", STEM (7) "integers flat 3 = 1,7,-1\nrandom w 7x7x3x3\nConv a,w b strides=2,2,\nReshape a,flat c\nReshape b,flat d\n"
    "Concat c,d e axis=2\nTranspose e y perm=0,2,1,", "conv conv" },
  { "own-batch-and-constant-residual", STEM (8) "integers halves 4 = 2,8,6,10\nrandom w 8x8x1x1\nrandom k 2x8x6x10\nReshape a,halves b\n"
    "Conv b,w c\nAdd c,k d\nMaxPool d y kernel_shape=2,2,", "conv copy copy copy conv pool copy" },
  { "long-arithmetic", "random c 3x1x10\nSub c,x a\nExp a b\nDiv x,b d\nMul d,c e\nAdd e,x f\nSigmoid f y", "map map" },
};

/* On a large picture the CPU takes these in bands of rows. */
#define DEPTHWISE(from, to, size, attributes) \
  "random w" to " 20x1x" size "\nConv " from ",w" to ",b0 " to " group=20 " attributes "\n"
#define DENSE(from, to, size, attributes) "random w" to " 20x20x" size "\nConv " from ",w" to " " to " " attributes "\n"
static const Block chains[] = {
  { "separable", STEM (20) DEPTHWISE ("a", "b", "3x3", "pads=1,1,1,1,") DENSE ("b", "c", "1x1", "")
    DEPTHWISE ("c", "d", "5x5", "pads=2,2,2,2, strides=2,2,") DENSE ("d", "y", "1x1", ""), NULL },
  { "tiles", STEM (20) DENSE ("a", "b", "3x3", "pads=1,1,1,1,") DENSE ("b", "c", "3x3", "strides=2,2,")
    "MaxPool c y kernel_shape=3,3, strides=2,2, ceil_mode=1", NULL },
  { "skipped-rows", STEM (20) DENSE ("a", "b", "1x1", "strides=3,1,") DEPTHWISE ("b", "y", "3x3", "dilations=2,2,"), NULL },
  { "only-padding", STEM (20) DEPTHWISE ("a", "b", "2x3", "pads=40,0,37,1,") DENSE ("b", "y", "1x1", "pads=9,0,30,0,"), NULL },
  { "branches", STEM (20) DENSE ("a", "b", "1x1", "") DEPTHWISE ("b", "c", "3x3", "pads=1,1,1,1,")
    "Add a,c d\nrandom k 1x1x197x1\nMul d,k e\nConcat a,e f axis=1\nAveragePool f y kernel_shape=3,2, strides=2,2, pads=1,0,1,0,", NULL },
  { "resize", STEM (20) "floats s 4 = 1,1,1.5,0.75\nResize a,,s b mode=linear\n" DENSE ("b", "y", "1x1", ""), NULL },
  { "planar", "random w 3x3x5x5\nConv x,w a pads=2,2,2,2,\nrandom v 4x3x1x1\nConv a,v b\nMaxPool b y kernel_shape=2,2,", NULL },
  { "few-rows", "random w 64x3x1x1\nConv x,w a strides=14,1,\nMaxPool a y kernel_shape=3,3, strides=5,2,", NULL },
};
/* clang-format on */

#define LARGE_HEADER "opset 13\ninput x 1x3x197x150\noutput y\n"
#define HEADER "opset 13\ninput x 1x3x12x10\noutput y\n"

/* Sends each tensor through a step that changes nothing and that no rule sees through. Outputs are whole, so no
 * bands form either. */
static char *
kept_apart (const char *text)
{
  GString *result = g_string_new ("floats lowest - = -1e30\n");
  g_auto (GStrv) lines = g_strsplit (text, "\n", 0);
  for (char **line = lines; *line; line++) {
    if (!g_ascii_isupper (**line)) {
      g_string_append_printf (result, "%s\n", *line);
      continue;
    }
    g_auto (GStrv) words = g_strsplit (*line, " ", 4);
    g_auto (GStrv) outputs = g_strsplit (words[2], ",", 0);
    g_autofree char *renamed = g_strjoinv ("',", outputs);
    g_string_append_printf (result, "%s %s %s' %s\n", words[0], words[1], renamed, words[3] ? words[3] : "");
    for (char **name = outputs; *name; name++)
      g_string_append_printf (result, "Max %s',lowest %s\noutput %s\noutput %s'\n", *name, *name, *name, *name);
  }
  return g_string_free (result, FALSE);
}

static const float *
plain_result (Test *test, const char *lines, const float *picture)
{
  g_autofree char *text = kept_apart (lines);
  g_autoptr (CudetNet) net = net_load (test_onnx_file (HEADER "%s", text));
  return net_run (test, net, CUDET_PRECISION_FP32, picture);
}

static void
same_result (Test *test, const void *data)
{
  const Block *block = data;
  g_autoptr (CudetNet) net = net_load (test_onnx_file (HEADER "%s", block->lines));
  float *picture = test_random_floats (test, net_input_count (net), -4, 4);
  const float *expected = plain_result (test, block->lines, picture);
  net_assert_output (test, net, net_run (test, net, CUDET_PRECISION_FP32, picture), 0, expected, 1e-5);
  net_assert_output (test, net, net_run (test, net, CUDET_PRECISION_AUTO, picture), 0, expected, 2e-3);
}

static GArray *
layers_of (Test *test, CudetNet *net)
{
  g_autoptr (CudetRunner) runner = NULL;
  GArray *layers;
  TEST_OK (runner = cudet_runner_new (test->stream, net, CUDET_PRECISION_AUTO, &error));
  CudetPicture picture = net_picture (test, net, test_random_floats (test, net_input_count (net), 0, 1));
  TEST_OK (layers = cudet_runner_profile (runner, &picture, &error));
  return layers;
}

static gboolean
has_chain (Test *test, CudetNet *net)
{
  g_autoptr (GArray) layers = layers_of (test, net);
  gboolean found = FALSE;
  for (guint i = 0; i < layers->len; i++)
    found |= g_array_index (layers, CudetLayer, i).joins_next;
  return found;
}

static void
same_result_in_bands (Test *test, const void *data)
{
  const Block *block = data;
  g_autofree char *apart = kept_apart (block->lines);
  g_autoptr (CudetNet) plain = net_load (test_onnx_file (LARGE_HEADER "%s", apart));
  g_autoptr (CudetNet) net = net_load (test_onnx_file (LARGE_HEADER "%s", block->lines));
  g_assert_true (has_chain (test, net) && !has_chain (test, plain));
  float *picture = test_random_floats (test, net_input_count (net), -4, 4);
  const void *result = net_run (test, net, CUDET_PRECISION_FP32, picture);
  net_assert_output (test, net, result, 0, net_run (test, plain, CUDET_PRECISION_FP32, picture), 1e-5);
  int limit = cudet_threads_limit (1);
  net_assert_output (test, net, net_run (test, net, CUDET_PRECISION_FP32, picture), 0, result, 0);
  cudet_threads_limit (limit);
}

static void
same_bits_in_any_batch (Test *test, const void *data)
{
  g_autoptr (CudetNet) net = net_load (test_onnx_file (HEADER "%s", ((const Block *) data)->lines));
  g_autoptr (CudetRunner) runner = NULL;
  TEST_OK (runner = cudet_runner_new (test->stream, net, CUDET_PRECISION_AUTO, &error));
  CudetPicture pictures[3 + 8];
  const float *alone[3];
  for (int i = 0; i < 3; i++) {
    float *planar = test_random_floats (test, net_input_count (net), -4, 4);
    alone[i] = net_run_on (test, runner, net, planar);
    for (size_t copy = i; copy < G_N_ELEMENTS (pictures); copy += 3)
      pictures[copy] = net_picture (test, net, planar);
  }
  for (int first = 0, batch = 3; batch <= 8; first += batch, batch += 5) {
    TEST_OK (cudet_runner_run (runner, pictures + first, batch, &error));
    g_assert_cmpint (cudet_runner_last_batch (runner), ==, cudet_device_is_cuda (test->device) ? batch : 1);
  }
  for (size_t i = 0; i < G_N_ELEMENTS (pictures); i++)
    net_assert_output (test, net, net_result (test, net, &pictures[i]), 0, alone[i % 3], 0);
}

static void
only_these_kernels (Test *test, const void *data)
{
  const Block *block = data;
  g_autoptr (CudetNet) net = net_load (test_onnx_file (HEADER "%s", block->lines));
  g_autoptr (GArray) layers = layers_of (test, net);
  g_autoptr (GString) kernels = g_string_new (NULL);
  for (guint i = 0; i < layers->len; i++) {
    const char *name = g_array_index (layers, CudetLayer, i).name;
    g_string_append_printf (kernels, "%s%.*s", i ? " " : "", (int) strcspn (name, " "), name);
  }
  g_assert_cmpstr (kernels->str, ==, block->kernels);
}

/* Eight long branches, whose buffers a planner is tempted to share, and outputs that move. */
static void
runs_repeat (Test *test, G_GNUC_UNUSED const void *data)
{
  g_autoptr (GString) lines = g_string_new (STEM (8));
  for (int i = 0; i < 8; i++)
    g_string_append_printf (lines, "random w%d- 8x8x1x1\nConv a,w%d- b%d-\nConv b%d-,w%d- c%d\nConv c%d,w%d- d%d\n", i,
        i, i, i, i, i, i, i, i);
  g_string_append (lines, "Concat d0,d1,d2,d3,d4,d5,d6,d7 y axis=1");
  g_autoptr (CudetNet) net = net_load (test_onnx_file (HEADER "%s", lines->str));
  g_autoptr (CudetRunner) runner = NULL;
  TEST_OK (runner = cudet_runner_new (test->stream, net, CUDET_PRECISION_AUTO, &error));
  float *picture = test_random_floats (test, net_input_count (net), -1, 1);
  const void *first = net_run_on (test, runner, net, picture);
  net_assert_output (test, net, first, 0, plain_result (test, lines->str, picture), 2e-3);
  net_run_on (test, runner, net, test_random_floats (test, net_input_count (net), -1, 1));
  net_assert_output (test, net, net_run_on (test, runner, net, picture), 0, first, 0);
}

/* Each has one tensor beyond float16's range when the picture is bright, and a sigmoid behind it to hide that. */
static const Block overflows[] = {
  { "conv", "floats w 8x3x1x1 = 30000\nConv x,w a", NULL },
  { "residual", "floats w 8x3x1x1 = 6000\nConv x,w p\nConv x,w q\nAdd p,q a", NULL },
  { "map", "floats w 8x3x1x1 = 100\nConv x,w p\nMul p,p a", NULL },
  { "reduce", "floats w 8x3x1x1 = 1000\nintegers axis 1 = 3\nConv x,w p\nReduceSum p,axis a", NULL },
  { "matmul", "floats w 8x3x1x1 = 30\nConv x,w p\nTranspose p q perm=0,1,3,2,\nMatMul p,q a", NULL },
};

static void
overflow_runs_again (Test *test, const void *data)
{
  g_autofree char *lines = g_strconcat (((const Block *) data)->lines,
      "\nfloats v 8x8x1x1 = 0.0000305\nfloats b 8 = -20\nConv a,v,b c\nSigmoid c y", NULL);
  g_autoptr (CudetNet) net = net_load (test_onnx_file (HEADER "%s", lines));
  g_autoptr (CudetRunner) runner = NULL;
  TEST_OK (runner = cudet_runner_new (test->stream, net, CUDET_PRECISION_AUTO, &error));
  float *dark = test_random_floats (test, net_input_count (net), 0, 0.1f),
        *bright = test_random_floats (test, net_input_count (net), 0, 4);
  net_run_on (test, runner, net, dark);
  g_assert_cmpint (cudet_runner_precision (runner), ==, CUDET_PRECISION_AUTO);
  net_assert_output (test, net, net_run_on (test, runner, net, bright), 0, plain_result (test, lines, bright), 1e-4);
  net_run_on (test, runner, net, dark);
  g_assert_cmpint (cudet_runner_precision (runner), ==, CUDET_PRECISION_FP32);
}

static void
weights_beyond_half (Test *test, const void *weight)
{
  g_autofree char *lines = g_strdup_printf ("floats w 8x3x1x1 = %s\nConv x,w y", (const char *) weight);
  g_autoptr (CudetNet) net = net_load (test_onnx_file (HEADER "%s", lines));
  g_autoptr (CudetRunner) runner = NULL;
  TEST_OK (runner = cudet_runner_new (test->stream, net, CUDET_PRECISION_AUTO, &error));
  float *picture = test_random_floats (test, net_input_count (net), 0, 1);
  net_assert_output (test, net, net_run_on (test, runner, net, picture), 0, plain_result (test, lines, picture), 1e-5);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);
  for (const Block *block = blocks; block < blocks + G_N_ELEMENTS (blocks); block++) {
    g_autofree char *result = g_strconcat ("/net/result/", block->name, NULL);
    g_autofree char *kernels = g_strconcat ("/net/kernels/", block->name, NULL);
    g_autofree char *batches = g_strconcat ("/net/batches/", block->name, NULL);
    test_add (result, same_result, block);
    test_add (batches, same_bits_in_any_batch, block);
    test_add_cpu (kernels, only_these_kernels, block);
  }
  for (const Block *block = chains; block < chains + G_N_ELEMENTS (chains); block++) {
    g_autofree char *path = g_strconcat ("/net/bands/", block->name, NULL);
    test_add_cpu (path, same_result_in_bands, block);
  }
  for (const Block *block = overflows; block < overflows + G_N_ELEMENTS (overflows); block++) {
    g_autofree char *path = g_strconcat ("/net/overflow/", block->name, NULL);
    test_add_cuda (path, overflow_runs_again, block);
  }
  test_add_cuda ("/net/overflow/huge-weights", weights_beyond_half, "1e5");
  test_add_cuda ("/net/overflow/tiny-weights", weights_beyond_half, "1e-8");
  test_add ("/net/runs-repeat", runs_repeat, NULL);
  return g_test_run ();
}
