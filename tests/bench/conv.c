/* Single convolutions: three fixed grids, the models' layers, and random shapes. */
#include "bench.h"
#include "conv_reference.h"
#include "device/half.h"
#include "net/net.h"
#include "support.h"

#include <math.h>

enum {
  PERIOD = 65521, /* of the input's values in NCHW order, so that the peers need not be sent gigabytes */
  SAMPLES = 512,  /* the outputs that are checked */
  RANDOM_SHAPES = 100,
};

/* There are hundreds of cases, so most are timed briefly. */
#define BRIEF 0.08

typedef struct {
  Bench *bench;
  GArray *layers;
  float pattern[PERIOD];
  /* The last input, which the next case often shares. */
  char *input_key;
  float *input;
  uint16_t *input_halves;
} Suite;

typedef struct {
  CudetConv *conv;
  CudetConvBuffers buffers;
  CudetType type;
  size_t output_count;
  int64_t places[SAMPLES];
  double expected[SAMPLES];
} Case;

/* Numbers from -`limit` to `limit` that float16 holds exactly. */
static float *
fill_random (float *values, size_t count, float limit, guint32 seed)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (seed);
  for (size_t i = 0; i < count; i++)
    values[i] = cudet_half_to_float (cudet_half_from_float ((float) g_rand_double_range (random, -limit, limit)));
  return values;
}

static void
make_input (Suite *suite, const CudetConvParams *params, int batch)
{
  size_t pixels = (size_t) params->height * params->width, channels = params->input_channels;
  size_t count = batch * pixels * channels;
  g_autofree char *key = g_strdup_printf ("%d %zu %zu %d", batch, pixels, channels, params->layout);
  if (g_strcmp0 (key, suite->input_key) != 0) {
    g_free (suite->input_key);
    g_free (suite->input);
    g_clear_pointer (&suite->input_halves, g_free);
    suite->input_key = g_steal_pointer (&key);
    suite->input = g_new (float, count);
    size_t run = params->layout == CUDET_LAYOUT_NCHW ? 1 : channels, runs = pixels * channels / run;
    size_t step = pixels % PERIOD;
    for (size_t i = 0; i < count / run; i++) {
      size_t place = (i / runs * pixels * channels + i % runs) % PERIOD;
      for (size_t channel = 0; channel < run; channel++) {
        suite->input[i * run + channel] = suite->pattern[place];
        place += place + step < PERIOD ? step : step - PERIOD;
      }
    }
  }
  if (params->input_type == CUDET_TYPE_F16 && !suite->input_halves) {
    suite->input_halves = g_new (uint16_t, count);
    for (size_t i = 0; i < count; i++)
      suite->input_halves[i] = cudet_half_from_float (suite->input[i]);
  }
}

static void
compute_samples (Case *state, const CudetConvParams *params, const ConvSizes *sizes, ConvOperands operands)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  for (int i = 0; i < SAMPLES; i++) {
    size_t place = i == 0 ? state->output_count - 1 : (size_t) (g_rand_double (random) * (double) state->output_count);
    ConvOperands image = operands;
    image.input += place / sizes->output * sizes->input;
    state->places[i] = (int64_t) place;
    state->expected[i] = conv_reference (params, sizes, &image, place % sizes->output);
  }
}

static gboolean
run_case (CudetStream *stream, void *const *inputs, void *data, GError **error)
{
  Case *state = data;
  state->buffers.input = inputs[0];
  return cudet_conv_run (stream, state->conv, &state->buffers, error);
}

static gboolean
check_case (CudetStream *stream, void *data, GError **error)
{
  const Case *state = data;
  size_t size = cudet_type_size (state->type);
  float found[SAMPLES];
  for (int i = 0; i < SAMPLES; i++) {
    g_autofree void *value =
        bench_download (stream, (char *) state->buffers.output + state->places[i] * size, size, error);
    if (!value)
      return FALSE;
    found[i] = state->type == CUDET_TYPE_F16 ? cudet_half_to_float (*(uint16_t *) value) : *(float *) value;
  }
  double difference = test_relative_error (found, state->expected, SAMPLES);
  return difference <= (state->type == CUDET_TYPE_F16 ? 2e-3 : 1e-5) ||
      BENCH_WRONG (error, "the relative error is %g", difference);
}

/* How many of an axis's inputs lie under the kernel at least once. A stride may skip the others. */
static int
count_read (int length, int outputs, int kernel, int stride, int dilation, int pad)
{
  g_autofree bool *read = g_new0 (bool, length);
  int count = 0;
  for (int i = 0; i < outputs * kernel; i++) {
    int place = i / kernel * MAX (stride, 1) + i % kernel * MAX (dilation, 1) - pad;
    if (place >= 0 && place < length && !read[place]) {
      read[place] = true;
      count++;
    }
  }
  return count;
}

static double
count_bytes (const CudetConvParams *params, const ConvSizes *sizes, int batch)
{
  double rows = count_read (params->height, sizes->output_height, params->kernel_height, params->stride_y,
      params->dilation_y, params->pad_top);
  double columns = count_read (
      params->width, sizes->output_width, params->kernel_width, params->stride_x, params->dilation_x, params->pad_left);
  double elements =
      batch * (rows * columns * params->input_channels + (double) sizes->output) + (double) sizes->weights;
  return elements * (double) cudet_type_size (params->input_type);
}

static char *
describe_for_peers (const CudetConvParams *params, int batch)
{
  return g_strdup_printf ("batch=%d height=%d width=%d inputs=%d outputs=%d kernel_height=%d kernel_width=%d "
                          "stride_y=%d stride_x=%d dilation_y=%d dilation_x=%d groups=%d pad_top=%d pad_left=%d "
                          "pad_bottom=%d pad_right=%d layout=%s type=%s",
      batch, params->height, params->width, params->input_channels, params->output_channels, params->kernel_height,
      params->kernel_width, MAX (params->stride_y, 1), MAX (params->stride_x, 1), MAX (params->dilation_y, 1),
      MAX (params->dilation_x, 1), MAX (params->groups, 1), params->pad_top, params->pad_left, params->pad_bottom,
      params->pad_right, params->layout == CUDET_LAYOUT_NCHW ? "nchw" : "nhwc",
      params->input_type == CUDET_TYPE_F16 ? "float16" : "float32");
}

static gboolean
bench_conv (Suite *suite, const char *name, const CudetConvParams *params, int batch, double time_share, GError **error)
{
  if (!bench_wants (suite->bench, name))
    return TRUE;
  ConvSizes sizes = conv_sizes (params);
  size_t channels = params->output_channels, element = cudet_type_size (params->input_type);
  float weight_limit = 2 / sqrtf ((float) sizes.weights / (float) channels);
  g_autofree float *weights = fill_random (g_new (float, sizes.weights), sizes.weights, weight_limit, 2);
  g_autofree float *bias = fill_random (g_new (float, channels), channels, 1, 3);
  make_input (suite, params, batch);

  g_autoptr (CudetConv) conv = cudet_conv_new (bench_device (suite->bench), params, weights, bias, error);
  Case state = { .conv = conv, .buffers.batch = batch, .type = params->input_type };
  state.output_count = batch * sizes.output;
  if (!conv || !(state.buffers.output = bench_memory (suite->bench, state.output_count * element, error)))
    return FALSE;
  compute_samples (&state, params, &sizes, (ConvOperands) { .input = suite->input, .weights = weights, .bias = bias });

  const void *input = state.type == CUDET_TYPE_F16 ? (void *) suite->input_halves : suite->input;
  g_autofree char *parameters = describe_for_peers (params, batch);
  BenchCase item = {
    .name = name,
    .operations = 2 * batch * conv_products (params),
    .bytes = count_bytes (params, &sizes, batch),
    .inputs = {
      { "input", input, batch * sizes.input * element, .not_for_peers = TRUE },
      { "pattern", suite->pattern, sizeof suite->pattern, .peers_only = TRUE },
      { "weights", weights, sizes.weights * sizeof (float), .peers_only = TRUE },
      { "bias", bias, channels * sizeof (float), .peers_only = TRUE },
      { "places", state.places, sizeof state.places, .peers_only = TRUE },
      { "expected", state.expected, sizeof state.expected, .peers_only = TRUE },
    },
    .run = run_case,
    .check = check_case,
    .data = &state,
    .parameters = parameters,
    .time_share = time_share,
  };
  return bench_run (suite->bench, &item, error);
}

/* The case is named GROUP/TYPE/BATCHxSHAPE. */
static gboolean
bench_nhwc (Suite *suite, const char *group, CudetConvParams params, CudetType type, int batch, GError **error)
{
  params.input_type = params.output_type = type;
  g_autofree char *shape = conv_describe (&params);
  g_autofree char *name = g_strdup_printf ("%s/%s/%dx%s", group, type == CUDET_TYPE_F16 ? "f16" : "f32", batch, shape);
  return bench_conv (suite, name, &params, batch, BRIEF, error);
}

static const int edges[] = { 7, 56, 224 };

static gboolean
bench_thin (Suite *suite, CudetType type, GError **error)
{
  static const int inputs[] = { 64, 128, 1024 };
  for (int i = 0; i < 144; i++) {
    int stride = i % 2 ? 4 : 1, kernel = i / 2 % 2 ? 3 : 1, outputs = i / 4 % 2 ? 8 : 1, edge = edges[i / 24 % 3];
    CudetConvParams params = { CONV_SHAPE (edge, edge, inputs[i / 8 % 3], outputs, kernel), CONV_STRIDE (stride) };
    if (!bench_nhwc (suite, "thin", params, type, i / 72 ? 3 : 1, error))
      return FALSE;
  }
  return TRUE;
}

static gboolean
bench_grouped (Suite *suite, CudetType type, GError **error)
{
  for (int i = 0; i < 24; i++) {
    int stride = i % 2 ? 4 : 1, outputs = i / 2 % 2 ? 896 : 112, inputs = i / 4 % 2 ? 224 : 112, edge = edges[i / 8];
    CudetConvParams params = { CONV_SHAPE (edge, edge, inputs, outputs, 3), CONV_STRIDE (stride), .groups = 112 };
    if (!bench_nhwc (suite, "grouped", params, type, 1, error))
      return FALSE;
  }
  return TRUE;
}

static gboolean
bench_random (Suite *suite, CudetType type, GError **error)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  for (int i = 0; i < RANDOM_SHAPES; i++)
    if (!bench_nhwc (suite, "random", conv_random_shape (random, 1e6, 1e9), type, 1, error))
      return FALSE;
  return TRUE;
}

/* The models' convolutions without their activations and residuals, each shape once. */
static void
collect_layers (Suite *suite)
{
  g_autoptr (GHashTable) seen = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  for (const char *const *path = bench_models (suite->bench); *path; path++) {
    g_autoptr (GError) error = NULL;
    g_autoptr (CudetNet) net = cudet_net_load (&(CudetNetParams) { .path = *path }, &error);
    if (!net)
      g_printerr ("Skipping the layers of %s\n", error->message);
    for (int index = 0; net && cudet_net_convolution (net, index); index++) {
      CudetConvParams params = *cudet_net_convolution (net, index);
      params.activation.kind = CUDET_ACTIVATION_NONE;
      params.residual = CUDET_RESIDUAL_NONE;
      if (g_hash_table_add (seen, conv_describe (&params)))
        g_array_append_val (suite->layers, params);
    }
  }
}

static gboolean
bench_layers (Suite *suite, const char *group, CudetType type, int batch, GError **error)
{
  for (guint i = 0; i < suite->layers->len; i++)
    if (!bench_nhwc (suite, group, g_array_index (suite->layers, CudetConvParams, i), type, batch, error))
      return FALSE;
  return TRUE;
}

gboolean
bench_suite_conv (Bench *bench, GError **error)
{
  g_autofree Suite *suite = g_new0 (Suite, 1);
  g_autoptr (GArray) layers = g_array_new (FALSE, FALSE, sizeof (CudetConvParams));
  suite->bench = bench;
  suite->layers = layers;
  collect_layers (suite);
  fill_random (suite->pattern, PERIOD, 1, 1);
  const CudetConvParams rgb = { .height = 224,
    .width = 224,
    .input_channels = 3,
    .output_channels = 20,
    .kernel_height = 3,
    .kernel_width = 3,
    .layout = CUDET_LAYOUT_NCHW };
  gboolean done = bench_conv (suite, "rgb3x3", &rgb, 16, 1, error);

  /* The CPU's peers have no float16. */
  CudetType last = cudet_device_is_cuda (bench_device (bench)) ? CUDET_TYPE_F16 : CUDET_TYPE_F32;
  for (CudetType type = CUDET_TYPE_F32; done && type <= last; type++)
    done = bench_thin (suite, type, error) && bench_grouped (suite, type, error) && bench_random (suite, type, error);
  done =
      done && bench_layers (suite, "layers", last, 1, error) && bench_layers (suite, "layers/batch32", last, 32, error);
  g_free (suite->input_key);
  g_free (suite->input);
  g_free (suite->input_halves);
  return done;
}
