/* The convolution, on every back end. */
#include "conv_check.h"

#include <math.h>

#define SILU .activation = { .kind = CUDET_ACTIVATION_SILU }

typedef struct {
  const char *name;
  CudetConvParams params;
} Shape;

/* Sizes are odd wherever they can be, so that every tile has an edge. */
static const Shape shapes[] = {
  { "one-value", { CONV_SHAPE (1, 1, 1, 1, 1) } },
  { "pointwise", { CONV_SHAPE (9, 11, 32, 64, 1), SILU } },
  { "pointwise-odd", { CONV_SHAPE (7, 13, 58, 85, 1) } },
  { "pointwise-strided", { CONV_SHAPE (9, 11, 24, 40, 1), CONV_STRIDE (2) } },
  { "one-pixel", { CONV_SHAPE (1, 1, 96, 24, 1) } },
  { "dense", { CONV_SHAPE (21, 18, 16, 32, 3), SILU } },
  { "dense-odd", { CONV_SHAPE (17, 22, 19, 21, 3) } },
  { "dense-strided", { CONV_SHAPE (15, 18, 16, 48, 3), CONV_STRIDE (2) } },
  { "dilated", { CONV_SHAPE (13, 14, 16, 16, 3), .dilation_y = 3, .dilation_x = 2 } },
  { "first-layer", { CONV_SHAPE (29, 34, 3, 16, 3), CONV_STRIDE (2), SILU, .input_pitch = { .pixel = 4 } } },
  { "first-layer-6x6", { CONV_SHAPE (22, 26, 3, 16, 6), CONV_STRIDE (2) } },
  { "focus",
      { .height = 45,
          .width = 52,
          .input_channels = 3,
          .output_channels = 32,
          .kernel_height = 6,
          .kernel_width = 6,
          CONV_STRIDE (2),
          .pad_top = 3,
          .pad_left = 2,
          .pad_bottom = 2,
          .pad_right = 2,
          .input_pitch = { .pixel = 4 } } },
  { "picture", { CONV_SHAPE (19, 37, 3, 20, 3) } },
  { "picture-wide", { CONV_SHAPE (9, 53, 3, 6, 3) } },
  { "grey-filter", { CONV_SHAPE (19, 70, 1, 1, 5) } },
  { "grey-gradients", { CONV_SHAPE (11, 45, 1, 2, 3) } },
  { "colour-filter", { CONV_SHAPE (12, 41, 3, 3, 3), .groups = 3 } },
  { "depthwise", { CONV_SHAPE (11, 37, 32, 32, 3), .groups = 32, SILU } },
  { "depthwise-strided", { CONV_SHAPE (12, 39, 58, 58, 3), .groups = 58, CONV_STRIDE (2) } },
  { "depthwise-5x5", { CONV_SHAPE (7, 21, 152, 152, 5), .groups = 152 } },
  { "depthwise-5x5-strided", { CONV_SHAPE (13, 40, 24, 24, 5), .groups = 24, CONV_STRIDE (2) } },
  { "depthwise-7x7", { CONV_SHAPE (9, 12, 24, 24, 7), .groups = 24 } },
  { "depthwise-stride-4", { CONV_SHAPE (15, 15, 40, 40, 3), .groups = 40, CONV_STRIDE (4) } },
  { "depthwise-multiplier", { CONV_SHAPE (7, 12, 14, 112, 3), .groups = 14 } },
  { "groups-of-two-to-one", { CONV_SHAPE (7, 12, 56, 28, 3), .groups = 28 } },
  { "groups-of-two-to-eight", { CONV_SHAPE (7, 12, 28, 112, 3), .groups = 14, CONV_STRIDE (4) } },
  { "groups-of-four-to-three", { CONV_SHAPE (7, 16, 44, 33, 3), .groups = 11 } },
  { "groups-of-eight-to-two", { CONV_SHAPE (7, 16, 152, 38, 2), .groups = 19 } },
  { "groups-odd", { CONV_SHAPE (9, 9, 15, 35, 3), .groups = 5 } },
  { "groups-wide", { CONV_SHAPE (6, 9, 64, 48, 3), .groups = 2 } },
  { "thin-to-one", { CONV_SHAPE (11, 23, 128, 1, 3) } },
  { "thin-to-eight", { CONV_SHAPE (11, 23, 64, 8, 3) } },
  { "thin-odd", { CONV_SHAPE (11, 23, 43, 2, 3) } },
  { "thin-pointwise", { CONV_SHAPE (7, 7, 1024, 1, 1) } },
  { "thin-strided", { CONV_SHAPE (14, 14, 64, 4, 3), CONV_STRIDE (4) } },
  { "kernel-over-picture", { CONV_SHAPE (2, 3, 8, 8, 7) } },
  { "uneven",
      { .height = 10,
          .width = 19,
          .input_channels = 6,
          .output_channels = 10,
          .kernel_height = 2,
          .kernel_width = 5,
          .stride_y = 3,
          .pad_top = 1,
          .pad_right = 4 } },
  { "padding-beyond-the-kernel",
      { .height = 5,
          .width = 17,
          .input_channels = 16,
          .output_channels = 16,
          .kernel_height = 3,
          .kernel_width = 3,
          .pad_top = 7,
          .pad_left = 21,
          .pad_bottom = 4,
          .pad_right = 5 } },
  { "depthwise-padding-beyond-the-kernel",
      { .height = 5,
          .width = 9,
          .input_channels = 16,
          .output_channels = 16,
          .kernel_height = 3,
          .kernel_width = 3,
          .groups = 16,
          .pad_top = 4,
          .pad_left = 21,
          .pad_right = 20 } },
  { "huge-stride", { CONV_SHAPE (9, 9, 8, 8, 3), CONV_STRIDE (G_MAXINT) } },
};

/* These are cut into many tasks, and some are too large for the caches. */
static const Shape large_shapes[] = {
  { "pointwise", { CONV_SHAPE (20, 20, 384, 256, 1), SILU } },
  { "dense", { CONV_SHAPE (40, 40, 48, 80, 3), SILU } },
  { "focus",
      { .height = 96,
          .width = 88,
          .input_channels = 9,
          .output_channels = 32,
          .kernel_height = 6,
          .kernel_width = 6,
          CONV_STRIDE (2) } },
  { "dense-deep", { CONV_SHAPE (14, 14, 256, 64, 3) } },
  { "dense-strided-odd", { CONV_SHAPE (61, 55, 67, 77, 3), CONV_STRIDE (2), SILU } },
  { "dense-strided", { CONV_SHAPE (20, 20, 128, 256, 3), CONV_STRIDE (2) } },
  { "thin", { CONV_SHAPE (9, 120, 1024, 2, 3) } },
  { "depthwise", { CONV_SHAPE (52, 52, 96, 96, 3), .groups = 96 } },
  { "filter", { CONV_SHAPE (67, 1283, 1, 1, 3) } },
  { "streamed", { CONV_SHAPE (320, 320, 1, 64, 1) } },
  { "streamed-picture", { CONV_SHAPE (563, 561, 2, 20, 3), .layout = CUDET_LAYOUT_NCHW } },
  { "streamed-groups", { CONV_SHAPE (161, 163, 16, 256, 1), .groups = 16 } },
  { "streamed-planes", { CONV_SHAPE (563, 561, 1, 20, 1), .layout = CUDET_LAYOUT_NCHW } },
};

/* Makes each tensor a part of a wider one. */
static void
widen (ConvCase *item, int extra)
{
  CudetConvParams *params = &item->params;
  ConvSizes sizes = conv_sizes (params);
  CudetPitch *pitches[] = { &params->input_pitch, &params->output_pitch, &params->residual_pitch };
  for (size_t i = 0; i < G_N_ELEMENTS (pitches); i++) {
    size_t channels = i ? params->output_channels : params->input_channels, pixel = channels + (i + 1) * extra;
    pitches[i]->pixel = params->layout == CUDET_LAYOUT_NHWC ? pixel : 0;
    pitches[i]->image = (i ? sizes.output : sizes.input) / channels * pixel + extra;
  }
  item->offset = extra;
}

static void
matches_in_every_form (Test *test, const void *data)
{
  conv_check_forms (test, &(ConvCase) { .params = ((const Shape *) data)->params });
}

static void
matches_in_views (Test *test, const void *data)
{
  for (int extra = 3; extra <= 8; extra += 5) {
    ConvCase item = { .params = ((const Shape *) data)->params, .batch = 2, .no_bias = extra == 3 };
    item.params.residual = extra == 3 ? CUDET_RESIDUAL_BEFORE_ACTIVATION : CUDET_RESIDUAL_AFTER_ACTIVATION;
    widen (&item, extra);
    conv_check_forms (test, &item);
  }
}

static void
matches (Test *test, const void *data)
{
  conv_check (test, &(ConvCase) { .params = ((const Shape *) data)->params });
}

static const CudetActivation activations[] = {
  { .kind = CUDET_ACTIVATION_NONE },
  { .kind = CUDET_ACTIVATION_RELU },
  { .kind = CUDET_ACTIVATION_LEAKY_RELU, .alpha = 0.1f },
  { .kind = CUDET_ACTIVATION_CLIP, .alpha = -0.5f, .beta = 2 },
  { .kind = CUDET_ACTIVATION_SIGMOID },
  { .kind = CUDET_ACTIVATION_SILU },
  { .kind = CUDET_ACTIVATION_HARD_SIGMOID, .alpha = 0.2f, .beta = 0.5f },
  { .kind = CUDET_ACTIVATION_HARD_SWISH },
};

static void
applies_every_activation (Test *test, G_GNUC_UNUSED const void *data)
{
  for (size_t i = 0; i < G_N_ELEMENTS (activations); i++)
    for (CudetResidual order = CUDET_RESIDUAL_NONE; order <= CUDET_RESIDUAL_BEFORE_ACTIVATION; order++)
      conv_check_forms (test,
          &(ConvCase) { .params = { CONV_SHAPE (3, 5, 8, 40, 1), .activation = activations[i], .residual = order } });
}

static void
skips_zeros (Test *test, G_GNUC_UNUSED const void *data)
{
  const CudetConvParams all[] = {
    { CONV_SHAPE (9, 13, 64, 64, 1), .activation = { .kind = CUDET_ACTIVATION_RELU } },
    { CONV_SHAPE (11, 9, 48, 128, 1), .stride_x = 2, .input_pitch = { .pixel = 51 }, .output_pitch = { .pixel = 131 } },
  };
  for (size_t i = 0; i < G_N_ELEMENTS (all); i++)
    conv_check (test, &(ConvCase) { .params = all[i], .batch = 2, .is_rectified = TRUE });
}

/* Runs a packed float32 convolution on given numbers. */
static float *
convolve (Test *test, const CudetConvParams *params, const float *input, const float *weights)
{
  ConvSizes sizes = conv_sizes (params);
  g_autoptr (CudetConv) conv = NULL;
  TEST_OK (conv = cudet_conv_new (test->device, params, weights, NULL, &error));
  CudetConvBuffers buffers = { .input = test_upload (test, input, sizes.input * sizeof (float)) };
  buffers.output = test_buffer (test, sizes.output * sizeof (float));
  TEST_OK (cudet_conv_run (test->stream, conv, &buffers, &error));
  return test_download (test, buffers.output, sizes.output * sizeof (float));
}

/* The kernel is not mirrored, and the padding is where it was asked for. This also checks the reference. */
static void
gives_a_known_answer (Test *test, G_GNUC_UNUSED const void *data)
{
  const float input[] = { 1, 2, 3, 4, 5, 6 }, weights[] = { 1000, 100, 10, 1 };
  const float expected[] = { 12, 23, 30, 1245, 2356, 3060 };
  CudetConvParams params = { .height = 2,
    .width = 3,
    .input_channels = 1,
    .output_channels = 1,
    .kernel_height = 2,
    .kernel_width = 2,
    .pad_top = 1,
    .pad_right = 1 };
  ConvSizes sizes = conv_sizes (&params);
  g_assert_cmpmem (convolve (test, &params, input, weights), sizes.output * sizeof (float), expected, sizeof expected);
  for (size_t i = 0; i < sizes.output; i++)
    g_assert_cmpfloat (
        conv_reference (&params, &sizes, &(ConvOperands) { .input = input, .weights = weights }, i), ==, expected[i]);
}

static void
activates_extreme_sums (Test *test, G_GNUC_UNUSED const void *data)
{
  const float input[] = { -1e30f, -1e4f, -100, -88, -20, -1e-20f, 0, 1e-20f, 20, 88, 100, 1e4f, 1e30f }, one = 1;
  for (size_t kind = 0; kind < G_N_ELEMENTS (activations); kind++) {
    CudetConvParams params = { CONV_SHAPE (1, G_N_ELEMENTS (input), 1, 1, 1), .activation = activations[kind] };
    ConvSizes sizes = conv_sizes (&params);
    float *found = convolve (test, &params, input, &one);
    for (size_t i = 0; i < sizes.output; i++) {
      double expected = conv_reference (&params, &sizes, &(ConvOperands) { .input = input, .weights = &one }, i);
      g_assert_cmpfloat (fabs (found[i] - expected), <=, 1e-5 * fabs (expected) + 1e-7);
    }
  }
}

static void
keeps_groups_apart (Test *test, G_GNUC_UNUSED const void *data)
{
  for (int inputs = 1; inputs <= 3; inputs++) {
    CudetConvParams params = { CONV_SHAPE (5, 9, 12 * inputs, 24, 3), .groups = 12 };
    ConvSizes sizes = conv_sizes (&params);
    float *input = test_random_floats (test, sizes.input, -1, 1);
    for (size_t i = 0; i < sizes.input; i += params.input_channels)
      input[i] = NAN;
    float *found = convolve (test, &params, input, test_random_floats (test, sizes.weights, -1, 1));
    for (size_t i = 0; i < sizes.output; i++)
      g_assert_cmpint (isnan (found[i]) != 0, ==, i % 24 < 2);
  }
}

/* CUDET_TEST_SHAPES asks for a longer sweep. */
static void
matches_on_random_shapes (Test *test, G_GNUC_UNUSED const void *data)
{
  const char *asked = g_getenv ("CUDET_TEST_SHAPES");
  gint64 count = asked ? g_ascii_strtoll (asked, NULL, 10) : test_is_emulator () ? 150 : 400;
  for (gint64 round = 0; round < count; round++) {
    ConvCase item = { .params = conv_random_shape (test->random, 0, test_is_emulator () ? 1e5 : 3e6) };
    CudetConvParams *params = &item.params;
    guint32 form = g_rand_int_range (test->random, 0, 6);
    params->layout = form == 0 ? CUDET_LAYOUT_NCHW : CUDET_LAYOUT_NHWC;
    params->input_type = form == 1 || form == 2 ? CUDET_TYPE_F16 : CUDET_TYPE_F32;
    params->output_type = form == 2 ? CUDET_TYPE_F16 : CUDET_TYPE_F32;
    params->activation = activations[g_rand_int_range (test->random, 0, G_N_ELEMENTS (activations))];
    params->residual = g_rand_int_range (test->random, 0, CUDET_RESIDUAL_BEFORE_ACTIVATION + 1);
    item.batch = g_rand_int_range (test->random, 0, 4);
    widen (&item, g_rand_boolean (test->random) ? g_rand_int_range (test->random, 1, 9) : 0);
    conv_check (test, &item);
  }
}

static void
refuses_bad_parameters (Test *test, G_GNUC_UNUSED const void *data)
{
  static const float weights[8 * 8 * 9];
  const CudetConvParams good = { CONV_SHAPE (4, 4, 8, 8, 3) };
#define REFUSES(change, words)                                                                   \
  do {                                                                                           \
    CudetConvParams params = good;                                                               \
    change;                                                                                      \
    TEST_FAILS (cudet_conv_new (test->device, &params, weights, NULL, &error), ARGUMENT, words); \
  } while (0)
  REFUSES (params.height = 0, "height is 0");
  REFUSES (params.pad_left = -1, "pad_left is -1");
  REFUSES (params.groups = 3, "3 groups do not divide");
  REFUSES (params.dilation_x = 3, "does not fit");
  REFUSES (params.pad_top = G_MAXINT, "padding");
  REFUSES (params.height = params.width = 1 << 16, "elements");
  REFUSES (params.output_type = CUDET_TYPE_F16, "types");
  REFUSES ((params.layout = CUDET_LAYOUT_NCHW, params.input_type = CUDET_TYPE_F16), "NCHW");
  REFUSES (params.input_pitch.pixel = 7, "pixel pitch of 7");
  REFUSES (params.output_pitch.image = 127, "image pitch of 127");
#undef REFUSES
  TEST_FAILS (cudet_conv_new (test->device, &good, NULL, NULL, &error), ARGUMENT, "weights are NULL");

  g_autoptr (CudetConv) conv = NULL;
  TEST_OK (conv = cudet_conv_new (test->device, &good, weights, NULL, &error));
  char *input = test_buffer (test, 1024), *output = test_buffer (test, 1024);
#define REFUSES(words, ...) \
  TEST_FAILS (cudet_conv_run (test->stream, conv, &(CudetConvBuffers) { __VA_ARGS__ }, &error), ARGUMENT, words)
  REFUSES ("output is NULL", .input = input);
  REFUSES ("multiple", .input = input + 1, .output = output);
  REFUSES ("overlap", .input = input, .output = input);
  REFUSES ("residual is given", .input = input, .residual = input, .output = output);
  REFUSES ("batch is -1", .input = input, .output = output, .batch = -1);
#undef REFUSES
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);
  test_add ("/conv/known-answer", gives_a_known_answer, NULL);
  for (const Shape *shape = shapes; shape < shapes + G_N_ELEMENTS (shapes); shape++) {
    g_autofree char *packed = g_strconcat ("/conv/packed/", shape->name, NULL);
    g_autofree char *views = g_strconcat ("/conv/views/", shape->name, NULL);
    test_add (packed, matches_in_every_form, shape);
    test_add (views, matches_in_views, shape);
  }
  for (const Shape *shape = large_shapes; shape < large_shapes + G_N_ELEMENTS (large_shapes); shape++) {
    g_autofree char *path = g_strconcat ("/conv/large/", shape->name, NULL);
    test_add_large (path, matches, shape);
  }
  test_add ("/conv/activations", applies_every_activation, NULL);
  test_add_cpu ("/conv/zeros", skips_zeros, NULL);
  test_add ("/conv/extreme-sums", activates_extreme_sums, NULL);
  test_add ("/conv/groups-apart", keeps_groups_apart, NULL);
  test_add ("/conv/random", matches_on_random_shapes, NULL);
  test_add ("/conv/refusals", refuses_bad_parameters, NULL);
  return g_test_run ();
}
