/* Each model, from its input tensor to its output tensors. */
#include "bench.h"
#include "net/net.h"
#include "support.h"

#include <math.h>
#include <string.h>

#define LARGE_BATCH 32

typedef struct {
  CudetNet *net;
  CudetRunner *runner;
  const float *picture;  /* planar, as the peers take it */
  const float *expected; /* from the plainest CPU code */
  int batch;
  char *outputs; /* a block for each of the batch */
} Network;

/* Values from 0 to 1 are within the range of every model's input. Multiples of 1/256 are exact in float16. */
static float *
make_picture (size_t count)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  float *picture = g_new (float, count);
  for (size_t i = 0; i < count; i++)
    picture[i] = (float) g_rand_int_range (random, 0, 256) / 256;
  return picture;
}

static gboolean
put_picture (CudetStream *stream, void *input, const CudetInputInfo *info, void *data, GError **error)
{
  const float *picture = data;
  size_t pixels = (size_t) info->width * info->height, size = pixels * info->pixel_pitch * cudet_type_size (info->type);
  g_autofree void *packed = g_malloc0 (size);
  for (size_t i = 0; i < pixels * info->channels; i++) {
    size_t place = i % pixels * info->pixel_pitch + i / pixels;
    if (info->type == CUDET_TYPE_F16)
      ((uint16_t *) packed)[place] = test_half_from_float (picture[i]);
    else
      ((float *) packed)[place] = picture[i];
  }
  return cudet_copy (stream, input, packed, size, error);
}

static size_t
block_size (const CudetNet *net)
{
  return CUDET_ROUND_UP (cudet_net_outputs_size (net), 256);
}

/* A timed run finds the pictures where the checked one put them. */
static gboolean
run_batch (const Network *network, gboolean puts_pictures, GError **error)
{
  CudetPicture pictures[LARGE_BATCH];
  for (int i = 0; i < network->batch; i++)
    pictures[i] = (CudetPicture) { puts_pictures ? put_picture : NULL, (void *) network->picture,
      network->outputs + i * block_size (network->net) };
  return cudet_runner_run (network->runner, pictures, network->batch, error);
}

/* Those of the batch's last picture. */
static float *
compute_outputs (CudetStream *stream, const Network *network, GError **error)
{
  const char *last = network->outputs + (network->batch - 1) * block_size (network->net);
  return run_batch (network, TRUE, error) ? bench_download (stream, last, cudet_net_outputs_size (network->net), error)
                                          : NULL;
}

static float *
compute_expected (CudetNet *net, const float *picture, GError **error)
{
  g_autoptr (CudetDevice) device = cudet_device_new_cpu (CUDET_CPU_BASELINE, error);
  g_autoptr (CudetStream) stream = device ? cudet_stream_new (device, error) : NULL;
  g_autoptr (CudetRunner) runner = stream ? cudet_runner_new (stream, net, CUDET_PRECISION_FP32, error) : NULL;
  g_autofree char *outputs = g_malloc0 (block_size (net));
  return runner ? compute_outputs (stream, &(Network) { net, runner, picture, NULL, 1, outputs }, error) : NULL;
}

static gboolean
run_network (G_GNUC_UNUSED CudetStream *stream, G_GNUC_UNUSED void *const *inputs, void *data, GError **error)
{
  return run_batch (data, FALSE, error);
}

static gboolean
check_network (CudetStream *stream, void *data, GError **error)
{
  const Network *network = data;
  g_autofree float *found = compute_outputs (stream, network, error);
  if (!found)
    return FALSE;

  gboolean in_half = cudet_device_is_cuda (cudet_stream_device (stream)) &&
      cudet_runner_precision (network->runner) != CUDET_PRECISION_FP32;
  int count;
  const CudetOutputInfo *outputs = cudet_net_outputs (network->net, &count);
  for (const CudetOutputInfo *output = outputs; output < outputs + count; output++) {
    double difference = 0, size = 0;
    for (size_t i = output->offset / sizeof (float); i < (output->offset + output->size) / sizeof (float); i++) {
      difference += pow (found[i] - network->expected[i], 2);
      size += pow (network->expected[i], 2) + 1e-4; /* scores on noise are all but zero */
    }
    if (!(sqrt (difference) <= (in_half ? 5e-2 : 1e-3) * sqrt (size)))
      return BENCH_WRONG (error, "the output %s has a relative error of %g", output->name, sqrt (difference / size));
  }
  return TRUE;
}

static void
print_layer (const CudetLayer *layer, gboolean in_chain, const BenchLimits *limits)
{
  g_autofree char *time = in_chain ? g_strdup ("chain") : g_strdup_printf ("%.1f", layer->microseconds);
  g_autofree char *arithmetic =
      limits->operations > 0 ? g_strdup_printf ("%.1f", layer->operations / limits->operations) : g_strdup ("");
  g_print ("  %-56s %10s %14s %10.1f\n", layer->name, time, arithmetic, layer->bytes / limits->bytes);
}

/* Each layer's best time of several, beside what its arithmetic and its memory traffic would take at the limits. */
static gboolean
print_layers (const Network *network, const BenchLimits *limits, GError **error)
{
  const CudetPicture picture = { put_picture, (void *) network->picture, network->outputs };
  g_autoptr (GArray) best = cudet_runner_profile (network->runner, &picture, error);
  for (int run = 0; best && run < 10; run++) {
    g_autoptr (GArray) layers = cudet_runner_profile (network->runner, &picture, error);
    if (!layers)
      return FALSE;
    for (guint i = 0; i < layers->len; i++)
      if (g_array_index (layers, CudetLayer, i).microseconds < g_array_index (best, CudetLayer, i).microseconds)
        g_array_index (best, CudetLayer, i) = g_array_index (layers, CudetLayer, i);
  }
  g_print ("  %-56s %10s %14s %10s\n", "layer", "us", "arithmetic us", "memory us");
  CudetLayer chain = { .name = "  the chain above" };
  for (guint i = 0; best && i < best->len; i++) {
    const CudetLayer *layer = &g_array_index (best, CudetLayer, i);
    gboolean in_chain = layer->joins_next || chain.bytes > 0;
    print_layer (layer, in_chain, limits);
    if (!in_chain)
      continue;
    chain.operations += layer->operations;
    chain.bytes += layer->bytes;
    chain.microseconds += layer->microseconds;
    if (!layer->joins_next) {
      print_layer (&chain, FALSE, limits);
      chain.operations = chain.bytes = chain.microseconds = 0;
    }
  }
  return best != NULL;
}

static gboolean
bench_model (Bench *bench, const char *name, const char *path, int batch, GError **error)
{
  g_autoptr (CudetNet) net = cudet_net_load (&(CudetNetParams) { .path = path }, error);
  if (!net)
    return FALSE;
  int width, height, channels, output_count;
  cudet_net_input_size (net, &width, &height, &channels);
  size_t values = (size_t) width * height * channels;
  g_autofree float *picture = make_picture (values);
  g_autofree float *expected = compute_expected (net, picture, error);
  g_autoptr (CudetRunner) runner =
      expected ? cudet_runner_new (bench_stream (bench), net, CUDET_PRECISION_AUTO, error) : NULL;
  Network network = { net, runner, picture, expected, batch, NULL };
  if (!runner || !(network.outputs = bench_memory (bench, batch * block_size (net), error)) ||
      !run_batch (&network, TRUE, error) ||
      (batch == 1 && bench_layer_limits (bench) && !print_layers (&network, bench_layer_limits (bench), error)))
    return FALSE;

  const CudetOutputInfo *first = cudet_net_outputs (net, &output_count);
  g_autofree char *parameters =
      g_strdup_printf ("batch=%d channels=%d height=%d width=%d", batch, channels, height, width);
  BenchCase item = {
    .name = name,
    .operations = batch * cudet_net_operations (net),
    .inputs = {
      { "path", path, strlen (path), .peers_only = TRUE },
      { "picture", picture, values * sizeof (float), .peers_only = TRUE },
      { "first_output", (const char *) expected + first->offset, first->size, .peers_only = TRUE },
    },
    .run = run_network,
    .check = check_network,
    .data = &network,
    .replays_graph = TRUE,
    .parameters = parameters,
  };
  return bench_run (bench, &item, error);
}

gboolean
bench_suite_network (Bench *bench, GError **error)
{
  /* One model that fails should not hide the others' results. */
  int failures = 0;
  /* The CPU runs pictures singly, so a batch tells nothing new there. */
  int largest = cudet_device_is_cuda (bench_device (bench)) ? LARGE_BATCH : 1;
  for (int batch = 1; batch <= largest; batch *= LARGE_BATCH)
    for (const char *const *path = bench_models (bench); *path; path++) {
      g_autofree char *model = bench_model_name (*path);
      g_autofree char *name = g_strconcat (batch > 1 ? "batch32/" : "", model, NULL);
      g_autoptr (GError) failure = NULL;
      if (bench_wants (bench, name) && !bench_model (bench, name, *path, batch, &failure)) {
        g_printerr ("%s\n", failure->message);
        failures++;
      }
    }
  return failures == 0 || BENCH_WRONG (error, "%d of the models failed", failures);
}
