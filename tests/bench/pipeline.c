/* Many streams of 1080p H.264 in one pipeline, as fast as they go: through the decoder alone, and through cudadetect.
 */
#include "pipeline.h"
#include "harness.h"

#include <math.h>
#include <stdio.h>

enum { STREAMS, FRAME_TIME, FPS, OF_DECODER, MEDIAN, P95, P99, CORES, HOST, HOST_EACH, GPU, GPU_EACH, COLUMNS };

static const struct {
  const char *csv_title, *title;
  int decimals;
} columns[COLUMNS] = {
  { "streams", "streams", 0 },
  { "median_us", "us a frame", 0 },
  { "fps", "frames/s", 1 },
  { "percent_of_decoder", "% decoder", 1 },
  { "latency_median_ms", "median ms", 1 },
  { "latency_p95_ms", "p95 ms", 1 },
  { "latency_p99_ms", "p99 ms", 1 },
  { "cores", "cores", 2 },
  { "host_mib", "host MiB", 0 },
  { "host_mib_per_added_stream", "per added", 1 },
  { "gpu_mib", "GPU MiB", 0 },
  { "gpu_mib_per_added_stream", "per added", 1 },
};

static const int stream_counts[] = { 1, 8, 32, 128 };

static void
print_header (const Bench *bench)
{
  const gboolean csv = bench_options (bench)->csv;
  fprintf (csv ? stderr : stdout, "%s\n", cudet_device_name (bench_device (bench)));
  printf (csv ? "suite,case,device" : "%-24s", "pipeline");
  for (int i = 0; i < COLUMNS; i++)
    printf (csv ? ",%s" : " %10s", csv ? columns[i].csv_title : columns[i].title);
  putchar ('\n');
}

/* `fewest` is the first run of this kind, and `decoder` the decoder's run of as many streams. Either may be zeros. */
static void
print_row (const Bench *bench, const char *name, const PipelineResult *result, const PipelineResult *fewest,
    const PipelineResult *decoder)
{
  const double added = result->streams - fewest->streams;
  const double values[COLUMNS] = { result->streams, result->frame_us, result->fps, 100 * result->fps / decoder->fps,
    result->latency_ms[0], result->latency_ms[1], result->latency_ms[2], result->cores, result->host_mib,
    (result->host_mib - fewest->host_mib) / added, result->gpu_mib, (result->gpu_mib - fewest->gpu_mib) / added };
  const gboolean csv = bench_options (bench)->csv;
  bench_print_case_name (bench_options (bench), name, bench_device_option (bench), 24);
  for (int i = 0; i < COLUMNS; i++)
    if (isfinite (values[i]))
      printf (csv ? ",%.*f" : " %10.*f", columns[i].decimals, values[i]);
    else
      printf (csv ? ",%s" : " %10s", "");
  putchar ('\n');
  fflush (stdout);
}

/* Without a model it fills `decoder`, and with one it compares with that. */
static gboolean
bench_counts (Bench *bench, GPtrArray *clip, const char *model, PipelineResult *decoder, GError **error)
{
  g_autofree char *group = model ? bench_model_name (model) : g_strdup ("decoder");
  PipelineResult fewest = { 0 };
  for (size_t i = 0; i < G_N_ELEMENTS (stream_counts); i++) {
    g_autofree char *name = g_strdup_printf ("%s/%d", group, stream_counts[i]);
    PipelineResult result;
    if (!bench_wants (bench, name))
      continue;
    bench_count_case (bench);
    if (!pipeline_measure (bench, clip, model, stream_counts[i], &result, error)) {
      g_prefix_error (error, "%s: ", name);
      return FALSE;
    }
    if (!fewest.streams)
      fewest = result;
    if (!model)
      decoder[i] = result;
    if (bench_options (bench)->check_only)
      g_print ("%s is right\n", name);
    else
      print_row (bench, name, &result, &fewest, &decoder[i]);
  }
  return TRUE;
}

gboolean
bench_suite_pipeline (Bench *bench, GError **error)
{
  g_autoptr (GPtrArray) clip = bench_video_samples (bench, FALSE, error);
  if (!clip || clip->len == 0)
    return clip != NULL;
  if (!bench_options (bench)->check_only)
    print_header (bench);
  PipelineResult decoder[G_N_ELEMENTS (stream_counts)] = { 0 };
  if (!bench_counts (bench, clip, NULL, decoder, error))
    return FALSE;

  char **given = bench_options (bench)->models;
  g_autofree char *usual = given ? NULL : bench_data_path ("models/yolov8n.onnx");
  for (char **model = given ? given : (char *[]) { usual, NULL }; *model; model++)
    if (!bench_counts (bench, clip, *model, decoder, error))
      return FALSE;
  return TRUE;
}
