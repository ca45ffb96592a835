/* Each of the convolution's CUDA kernels. The planner would need large pictures to choose some of them, so
 * CUDET_CONV_PLAN chooses for it, and its log shows that a case ran what it was meant to. */
#include "conv/cuda/arguments.h"
#include "conv_check.h"

#include <math.h>

#define SILU .activation = { .kind = CUDET_ACTIVATION_SILU }
#define HALVES .input_type = CUDET_TYPE_F16, .output_type = CUDET_TYPE_F16

static char last_plan[256];

static void
keep_plan (
    G_GNUC_UNUSED const char *domain, G_GNUC_UNUSED GLogLevelFlags level, const char *message, G_GNUC_UNUSED void *data)
{
  g_strlcpy (last_plan, message, sizeof last_plan);
}

static void
check_plan (Test *test, const ConvCase *item, const char *settings, const char *kind)
{
  g_autofree char *expected = g_strjoin (", ", settings, kind, NULL);
  g_setenv ("CUDET_CONV_PLAN", settings, TRUE);
  conv_check (test, item);
  g_unsetenv ("CUDET_CONV_PLAN");
  if (!strstr (last_plan, expected))
    g_error ("\"%s\" is not \"%s\"", last_plan, expected);
}

typedef struct {
  CudetProduct product;
  int rows, columns;
} WarpTile;

#define WARP_TILE(product, rows, columns, registers) { CUDET_PRODUCT_##product, rows, columns },
static const WarpTile warp_tiles[] = { CUDET_GEMM_HALF_TILES (WARP_TILE) CUDET_GEMM_FLOAT_TILES (WARP_TILE) };
static const char *const products[] = { "half", "narrow", "float" };

static void
runs_a_warp_tile (Test *test, const void *data)
{
  const WarpTile *tile = data;
  const int chunk = cudet_product_sizes (tile->product).channels, is_narrow = tile->product == CUDET_PRODUCT_NARROW;
  const CudetType type = tile->product == CUDET_PRODUCT_FLOAT ? CUDET_TYPE_F32 : CUDET_TYPE_F16;
  const struct {
    int row_warps, column_warps, split, chunks, depth, stages, kernel, stride, missing;
  } plans[] = {
    { 1, 1, 1, 1, 1, 1, 3, 2, 0 },
    { 1, 2, 2, 2, 1, 2, 2, 1, 0 },
    { 3, 1, 1, 7, 2, 3, 1, 1, 3 },
    { 2, 1, 4, 3, 1, 1, 3, 1, 1 },
  };
  for (size_t i = 0; i < G_N_ELEMENTS (plans); i++) {
    const int inputs = (is_narrow ? 1 : plans[i].chunks) * chunk - plans[i].missing;
    const int outputs = 8 * tile->columns * plans[i].column_warps - plans[i].missing;
    /* The split sums of large tiles are more than Turing's shared memory. */
    const int sums = tile->rows * tile->columns * plans[i].row_warps * plans[i].column_warps * plans[i].split * 512;
    const int split = sums > 48 << 10 ? 1 : plans[i].split;
    ConvCase item = { .batch = i == 2 ? 2 : 1,
      .params = { CONV_SHAPE (9, 15, inputs, outputs, plans[i].kernel), CONV_STRIDE (plans[i].stride), SILU,
          .residual = i % 3, .input_type = type, .output_type = i == 3 ? CUDET_TYPE_F32 : type,
          .input_pitch.pixel = CUDET_ROUND_UP (inputs, chunk) } };
    g_autofree char *settings =
        g_strdup_printf ("gemm rows=%d columns=%d row-warps=%d column-warps=%d split=%d depth=%d stages=%d", tile->rows,
            tile->columns, plans[i].row_warps, plans[i].column_warps, split, is_narrow ? 1 : plans[i].depth,
            is_narrow ? 1 : plans[i].stages);
    check_plan (test, &item, settings, products[tile->product]);
  }
}

/* A slab's steps are no multiple of the split, so each warp starts each slab at another one. */
static void
splits_uneven_slabs (Test *test, G_GNUC_UNUSED const void *data)
{
  for (int split = 2; split <= 8; split *= 2) {
    for (int kernel = 1; kernel <= 3; kernel += 2) {
      g_autofree char *settings =
          g_strdup_printf ("gemm rows=1 columns=1 row-warps=1 column-warps=1 split=%d depth=1 stages=3", split);
      check_plan (test, &(ConvCase) { .params = { CONV_SHAPE (5, 7, 150, 8, kernel), HALVES } }, settings, "half");
    }
  }
}

typedef struct {
  const char *name, *kind;
  CudetConvParams params;
} WindowsCase;

#define DEPTHWISE(channels, kernel, stride) \
  CONV_SHAPE (10, 11, channels, channels, kernel), .groups = (channels), CONV_STRIDE (stride)
#define PLANES .layout = CUDET_LAYOUT_NCHW

static const WindowsCase windows_cases[] = {
  { "depthwise-3x3", "depthwise", { DEPTHWISE (40, 3, 1), SILU } },
  { "depthwise-3x3-stride-2", "depthwise", { DEPTHWISE (24, 3, 2) } },
  { "depthwise-3x3-stride-4", "depthwise", { DEPTHWISE (24, 3, 4) } },
  { "depthwise-5x5", "depthwise", { DEPTHWISE (24, 5, 1), .residual = CUDET_RESIDUAL_AFTER_ACTIVATION } },
  { "depthwise-5x5-stride-2", "depthwise", { DEPTHWISE (24, 5, 2) } },
  { "depthwise-7x7", "depthwise", { DEPTHWISE (8, 7, 1) } },
  { "depthwise-odd", "depthwise", { DEPTHWISE (19, 3, 1), .dilation_y = 2 } },
  { "pairs", "pairs", { CONV_SHAPE (7, 9, 42, 21, 3), .groups = 21 } },
  { "shared", "shared", { CONV_SHAPE (7, 9, 18, 72, 3), .groups = 9 } },
  { "mixed", "mixed", { CONV_SHAPE (7, 9, 21, 21, 3), .groups = 7 } },
  { "one-plane", "singles", { CONV_SHAPE (19, 37, 1, 1, 3), PLANES } },
  { "depthwise-planes", "singles", { DEPTHWISE (11, 7, 2), PLANES } },
  { "two-planes", "twos", { CONV_SHAPE (19, 37, 1, 2, 3), PLANES } },
  { "two-planes-5x5", "twos", { CONV_SHAPE (9, 17, 2, 2, 5), PLANES } },
  { "many-planes", "fours", { CONV_SHAPE (11, 35, 3, 19, 3), PLANES, SILU } },
  { "grouped-planes", "fours", { CONV_SHAPE (11, 13, 6, 15, 3), .groups = 3, CONV_STRIDE (2), PLANES } },
};

static void
runs_both_strips (Test *test, const void *data)
{
  const WindowsCase *windows = data;
  const gboolean is_planar = windows->params.layout == CUDET_LAYOUT_NCHW;
  const int strips[] = { 1, is_planar ? CUDET_PLANAR_STRIP : CUDET_GROUPED_STRIP };
  for (size_t i = 0; i < G_N_ELEMENTS (strips); i++) {
    g_autofree char *settings = g_strdup_printf ("%s strip=%d", is_planar ? "planar" : "grouped", strips[i]);
    ConvCase item = { .params = windows->params };
    check_plan (test, &item, settings, windows->kind);
    item.params.input_type = item.params.output_type = CUDET_TYPE_F16;
    if (!is_planar)
      check_plan (test, &item, settings, windows->kind);
  }
}

typedef struct {
  int pixels, outputs;
} TeamTile;

#define TEAM_TILE(pixels, outputs, registers) { pixels, outputs },
static const TeamTile team_tiles[] = { CUDET_DOT_TILES (TEAM_TILE) };

static void
runs_a_team_tile (Test *test, const void *data)
{
  const TeamTile *tile = data;
  const struct {
    int team;
    ConvCase item;
  } cases[] = {
    { 4, { .params = { CONV_SHAPE (5, 7, 48, 16, 3), .groups = 2, .dilation_x = 2, SILU }, .batch = 2 } },
    { 32, { .params = { CONV_SHAPE (3, 5, 37, 5, 3), .residual = CUDET_RESIDUAL_AFTER_ACTIVATION }, .offset = 1 } },
    { 128,
        { .params = { CONV_SHAPE (3, 3, 264, 8, 3), CONV_STRIDE (2), .residual = CUDET_RESIDUAL_BEFORE_ACTIVATION } } },
  };
  for (size_t i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autofree char *settings =
        g_strdup_printf ("dot pixels=%d outputs=%d team=%d", tile->pixels, tile->outputs, cases[i].team);
    ConvCase item = cases[i].item;
    check_plan (test, &item, settings, NULL);
    item.params.layout = CUDET_LAYOUT_NCHW;
    check_plan (test, &item, settings, NULL);
    item.params.layout = CUDET_LAYOUT_NHWC;
    item.params.input_type = item.params.output_type = CUDET_TYPE_F16;
    check_plan (test, &item, settings, NULL);
  }
}

static void
takes_windows_beyond_shared_memory (Test *test, G_GNUC_UNUSED const void *data)
{
  conv_check_forms (
      test, &(ConvCase) { .params = { CONV_SHAPE (40, 41, 5, 3, 61), CONV_STRIDE (19), SILU }, .batch = 2 });
}

/* On shapes this small the planner would mostly take the dot kernel or the smallest tile. */
static void
matches_on_random_shapes (Test *test, const void *data)
{
  const char *asked = g_getenv ("CUDET_TEST_SHAPES");
  g_setenv ("CUDET_CONV_PLAN", data, TRUE);
  for (gint64 left = asked ? g_ascii_strtoll (asked, NULL, 10) : 12; left > 0;) {
    ConvCase item = { .params = conv_random_shape (test->random, 0, 1e5),
      .batch = g_rand_int_range (test->random, 1, 3) };
    item.params.residual = g_rand_int_range (test->random, 0, CUDET_RESIDUAL_BEFORE_ACTIVATION + 1);
    if (item.params.groups > 4 || item.params.kernel_height * item.params.kernel_width > 25)
      continue;
    conv_check_forms (test, &item);
    left--;
  }
  g_unsetenv ("CUDET_CONV_PLAN");
}

static void
refuses_an_impossible_plan (Test *test, G_GNUC_UNUSED const void *data)
{
  const float weight = 1;
  g_setenv ("CUDET_CONV_PLAN", "gemm rows=7", TRUE);
  TEST_FAILS (cudet_conv_new (test->device, &(CudetConvParams) { CONV_SHAPE (4, 4, 1, 1, 1) }, &weight, NULL, &error),
      UNSUPPORTED, "CUDET_CONV_PLAN");
  g_unsetenv ("CUDET_CONV_PLAN");
}

/* The flag after a run on ones, but for one input. Every weight is 2. */
static uint32_t
overflow_after (Test *test, const CudetConvParams *params, size_t place, float value)
{
  const ConvSizes sizes = conv_sizes (params);
  float *input = test_memory (test, sizes.input * sizeof (float));
  float *weights = test_memory (test, sizes.weights * sizeof (float));
  for (size_t i = 0; i < sizes.input; i++)
    input[i] = i == place ? value : 1;
  for (size_t i = 0; i < sizes.weights; i++)
    weights[i] = 2;
  g_autoptr (CudetConv) conv = NULL;
  TEST_OK (conv = cudet_conv_new (test->device, params, weights, NULL, &error));
  const CudetConvBuffers buffers = {
    .input = test_upload_as (test, CUDET_TYPE_F16, input, sizes.input),
    .output = test_buffer (test, sizes.output * cudet_type_size (params->output_type)),
    .overflow = test_upload (test, &(uint32_t) { 7 }, sizeof (uint32_t)),
  };
  TEST_OK (cudet_conv_run (test->stream, conv, &buffers, &error));
  return *(uint32_t *) test_download (test, buffers.overflow, sizeof (uint32_t));
}

static void
flags_overflow (Test *test, G_GNUC_UNUSED const void *data)
{
  static const struct {
    const char *method;
    CudetConvParams params;
  } cases[] = {
    { "gemm", { CONV_SHAPE (5, 7, 16, 16, 3), HALVES } },
    { "gemm", { CONV_SHAPE (5, 7, 3, 5, 3), HALVES } },
    { "grouped", { CONV_SHAPE (5, 7, 8, 8, 3), HALVES, .groups = 8 } },
    { "grouped", { CONV_SHAPE (5, 7, 7, 7, 3), HALVES, .groups = 7 } },
    { "grouped", { CONV_SHAPE (5, 7, 9, 9, 3), HALVES, .groups = 3 } },
    { "dot", { CONV_SHAPE (5, 7, 16, 3, 3), HALVES } },
  };
  for (size_t i = 0; i < G_N_ELEMENTS (cases); i++) {
    CudetConvParams params = cases[i].params;
    g_setenv ("CUDET_CONV_PLAN", cases[i].method, TRUE);
    const size_t last = conv_sizes (&params).input - 1;
    g_assert_cmpuint (overflow_after (test, &params, last, 32000), ==, 7);
    g_assert_cmpuint (overflow_after (test, &params, last, 33000), ==, 1);
    g_assert_cmpuint (overflow_after (test, &params, 0, -33000), ==, 1);
    g_assert_cmpuint (overflow_after (test, &params, 1, NAN), ==, 1);
    params.output_type = CUDET_TYPE_F32;
    g_assert_cmpuint (overflow_after (test, &params, last, 33000), ==, 7);
  }
  g_unsetenv ("CUDET_CONV_PLAN");
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);
  g_log_set_handler ("cudet-conv", G_LOG_LEVEL_DEBUG, keep_plan, NULL);
  for (const WarpTile *tile = warp_tiles; tile < warp_tiles + G_N_ELEMENTS (warp_tiles); tile++) {
    g_autofree char *path = g_strdup_printf ("/conv/gemm/%s-%dx%d", products[tile->product], tile->rows, tile->columns);
    test_add_cuda (path, runs_a_warp_tile, tile);
  }
  test_add_cuda ("/conv/gemm/uneven-slabs", splits_uneven_slabs, NULL);
  for (const WindowsCase *item = windows_cases; item < windows_cases + G_N_ELEMENTS (windows_cases); item++) {
    g_autofree char *path = g_strconcat ("/conv/windows/", item->name, NULL);
    test_add_cuda (path, runs_both_strips, item);
  }
  for (const TeamTile *tile = team_tiles; tile < team_tiles + G_N_ELEMENTS (team_tiles); tile++) {
    g_autofree char *path = g_strdup_printf ("/conv/dot/%dx%d", tile->pixels, tile->outputs);
    test_add_cuda (path, runs_a_team_tile, tile);
  }
  test_add_cuda ("/conv/random/gemm", matches_on_random_shapes, "gemm");
  test_add_cuda ("/conv/random/gemm-of-two-warps", matches_on_random_shapes, "gemm row-warps=2 split=2");
  test_add_cuda ("/conv/random/dot", matches_on_random_shapes, "dot pixels=4");
  test_add_cuda ("/conv/huge-window", takes_windows_beyond_shared_memory, NULL);
  test_add_cuda ("/conv/impossible-plan", refuses_an_impossible_plan, NULL);
  test_add_cuda ("/conv/overflow", flags_overflow, NULL);
  return g_test_run ();
}
