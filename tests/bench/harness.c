/* Takes each case of a suite through its upload, check, timing, peers and report. */
#include "harness.h"

#include <string.h>

/* A GPU takes turns among sets of inputs that together are larger than its cache. */
#define MAX_SETS 16
#define ROTATED_BYTES ((size_t) 128 << 20)

struct Bench {
  const BenchOptions *options;
  CudetStream *stream;
  BenchPeers *peers;
  BenchReport *report;
  GPtrArray *memory; /* of the present case */
  GPtrArray *found_models;
  int cases_run;
  BenchLimits limits;
};

const BenchOptions *
bench_options (const Bench *bench)
{
  return bench->options;
}

void
bench_count_case (Bench *bench)
{
  bench->cases_run++;
}

CudetStream *
bench_stream (const Bench *bench)
{
  return bench->stream;
}

const BenchLimits *
bench_layer_limits (const Bench *bench)
{
  return bench->options->layers && !bench->options->check_only ? &bench->limits : NULL;
}

CudetDevice *
bench_device (const Bench *bench)
{
  return cudet_stream_device (bench->stream);
}

gboolean
bench_wants (const Bench *bench, const char *name)
{
  if (!bench->options->cases)
    return TRUE;
  for (char **pattern = bench->options->cases; *pattern; pattern++) {
    g_autofree char *group = g_strconcat (*pattern, "/*", NULL);
    if (g_pattern_match_simple (*pattern, name) || g_pattern_match_simple (group, name))
      return TRUE;
  }
  return FALSE;
}

void *
bench_memory (Bench *bench, size_t size, GError **error)
{
  void *memory = cudet_memory_new (bench_device (bench), CUDET_MEMORY_DEVICE, size, error);
  g_ptr_array_add (bench->memory, memory);
  return memory;
}

static void
free_case_memory (Bench *bench)
{
  cudet_stream_wait (bench->stream, NULL);
  for (guint i = 0; i < bench->memory->len; i++)
    cudet_memory_free (bench_device (bench), CUDET_MEMORY_DEVICE, bench->memory->pdata[i]);
  g_ptr_array_set_size (bench->memory, 0);
}

void *
bench_download (CudetStream *stream, const void *memory, size_t size, GError **error)
{
  g_autofree void *copy = g_malloc (MAX (size, 1));
  if (!cudet_copy (stream, copy, memory, size, error) || !cudet_stream_wait (stream, error))
    return NULL;
  return g_steal_pointer (&copy);
}

char *
bench_data_path (const char *name)
{
  const char *folder = g_getenv ("CUDET_TEST_DATA");
  g_autofree char *path = g_build_filename (folder ? folder : "../shared/data", name, NULL);
  if (g_file_test (path, G_FILE_TEST_EXISTS))
    return g_steal_pointer (&path);
  g_printerr ("Skipping what needs %s: it is missing. CUDET_TEST_DATA names the data folder.\n", path);
  return NULL;
}

static int
compare_paths (const void *first, const void *second)
{
  return strcmp (*(char *const *) first, *(char *const *) second);
}

const char *const *
bench_models (Bench *bench)
{
  if (bench->options->models)
    return (const char *const *) bench->options->models;
  if (bench->found_models->len == 0) {
    g_autofree char *path = bench_data_path ("models");
    g_autoptr (GDir) folder = path ? g_dir_open (path, 0, NULL) : NULL;
    for (const char *name; folder && (name = g_dir_read_name (folder));)
      if (g_str_has_suffix (name, ".onnx"))
        g_ptr_array_add (bench->found_models, g_build_filename (path, name, NULL));
    g_ptr_array_sort (bench->found_models, compare_paths);
    g_ptr_array_add (bench->found_models, NULL);
  }
  return (const char *const *) bench->found_models->pdata;
}

char *
bench_model_name (const char *path)
{
  char *name = g_path_get_basename (path);
  if (g_str_has_suffix (name, ".onnx"))
    *strrchr (name, '.') = '\0';
  return name;
}

static int
count_sets (const Bench *bench, const BenchCase *item)
{
  size_t size = 1;
  for (int i = 0; i < BENCH_MAX_INPUTS; i++)
    size += item->inputs[i].peers_only ? 0 : item->inputs[i].size;
  gboolean rotates = cudet_device_is_cuda (bench_device (bench)) && !bench->options->check_only;
  return rotates ? (int) MIN (MAX_SETS, 1 + ROTATED_BYTES / size) : 1;
}

static gboolean
upload (Bench *bench, const BenchCase *item, void **copies, GError **error)
{
  for (int i = 0; i < BENCH_MAX_INPUTS; i++) {
    const BenchInput *input = &item->inputs[i];
    if (!input->data || input->peers_only)
      continue;
    copies[i] = bench_memory (bench, input->size, error);
    if (!copies[i] || !cudet_copy (bench->stream, copies[i], input->data, input->size, error))
      return FALSE;
  }
  return TRUE;
}

static gboolean
run_case (Bench *bench, const BenchCase *item, GError **error)
{
  void *inputs[MAX_SETS * BENCH_MAX_INPUTS] = { 0 };
  int sets = count_sets (bench, item);
  for (int set = 0; set < sets; set++)
    if (!upload (bench, item, &inputs[set * BENCH_MAX_INPUTS], error))
      return FALSE;

  if (!item->run (bench->stream, inputs, item->data, error) || !cudet_stream_wait (bench->stream, error) ||
      !item->check (bench->stream, item->data, error))
    return FALSE;
  if (bench->options->check_only) {
    g_print ("%s is right\n", item->name);
    return TRUE;
  }

  BenchTimes times;
  BenchPeerTimes peer_times = { 0 };
  double seconds = bench->options->seconds * (item->time_share > 0 ? item->time_share : 1);
  if (!bench_time (bench->stream, item, inputs, sets, seconds, &times, error))
    return FALSE;
  if (bench->peers && item->parameters && !bench_peers_time (bench->peers, item, &peer_times, error))
    return FALSE;
  bench_report_case (bench->report, item, &times, &peer_times);
  return TRUE;
}

gboolean
bench_run (Bench *bench, const BenchCase *item, GError **error)
{
  gboolean done = run_case (bench, item, error);
  if (!done)
    g_prefix_error (error, "%s: ", item->name);
  free_case_memory (bench);
  bench->cases_run++;
  return done;
}

gboolean
bench_run_suite (
    const BenchOptions *options, CudetDevice *device, gboolean (*suite) (Bench *, GError **), GError **error)
{
  g_autoptr (CudetStream) stream = cudet_stream_new (device, error);
  if (!stream)
    return FALSE;

  g_autoptr (BenchPeers) peers = NULL;
  g_autoptr (BenchReport) report = NULL;
  BenchLimits limits = { 0 };
  if (!options->check_only && !options->own_report) {
    if (!bench_measure_limits (stream, &limits, error))
      return FALSE;
    if (options->peers && !(peers = bench_peers_start (options, device, error)))
      return FALSE;
    report = bench_report_begin (options, device, &limits);
  }

  g_autoptr (GPtrArray) memory = g_ptr_array_new ();
  g_autoptr (GPtrArray) found_models = g_ptr_array_new_with_free_func (g_free);
  Bench bench = { options, stream, peers, report, memory, found_models, 0, limits };
  gboolean done = suite (&bench, error);
  free_case_memory (&bench);
  if (done && bench.cases_run == 0)
    return BENCH_WRONG (error, "No case of the suite %s was run", options->suite);
  return done;
}
