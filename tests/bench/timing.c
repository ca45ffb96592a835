/* Times a case: by the wall clock on the CPU, and by the device's clock over a replayed graph on a GPU. */
#include "harness.h"

#include <math.h>
#include <time.h>

#define MIN_SAMPLES 5
#define MAX_SAMPLES 100000
/* A sample is several runs: enough to hide the clock's cost on the CPU, and the graph's launch on a GPU. */
#define CPU_SAMPLE_MICROSECONDS 20
#define GPU_SAMPLE_MICROSECONDS 20000
#define MAX_RUNS 16

typedef struct {
  CudetStream *stream;
  const BenchCase *item;
  void *const *inputs;
  int sets, runs;
  CudetGraph *graph;
  CudetEvent *start, *end; /* on a GPU */
} Sampler;

static double
now_microseconds (void)
{
  struct timespec now;
  clock_gettime (CLOCK_MONOTONIC, &now);
  return (double) now.tv_sec * 1e6 + (double) now.tv_nsec * 1e-3;
}

static gboolean
queue_run (CudetStream *stream, int run, void *data, GError **error)
{
  const Sampler *sampler = data;
  return sampler->item->run (
      stream, &sampler->inputs[run % sampler->sets * BENCH_MAX_INPUTS], sampler->item->data, error);
}

static gboolean
queue_runs (Sampler *sampler, GError **error)
{
  if (sampler->graph)
    return cudet_graph_run (sampler->graph, error);
  for (int run = 0; run < sampler->runs; run++)
    if (!queue_run (sampler->stream, run, sampler, error))
      return FALSE;
  return TRUE;
}

static gboolean
take_sample (Sampler *sampler, double *microseconds, GError **error)
{
  if (sampler->start) {
    if (!cudet_event_record (sampler->start, sampler->stream, error) || !queue_runs (sampler, error) ||
        !cudet_event_record (sampler->end, sampler->stream, error) || !cudet_stream_wait (sampler->stream, error) ||
        !cudet_event_elapsed (sampler->start, sampler->end, microseconds, error))
      return FALSE;
  } else {
    double start = now_microseconds ();
    if (!queue_runs (sampler, error))
      return FALSE;
    *microseconds = now_microseconds () - start;
  }
  *microseconds /= sampler->runs;
  return TRUE;
}

int
bench_compare_doubles (const void *first, const void *second)
{
  return (*(const double *) first > *(const double *) second) - (*(const double *) first < *(const double *) second);
}

static BenchTimes
summarize (GArray *samples)
{
  g_array_sort (samples, bench_compare_doubles);
  const double *sorted = (const double *) samples->data;
  guint count = samples->len;
  BenchTimes times = {
    .median = (sorted[count / 2] + sorted[(count - 1) / 2]) / 2, .minimum = sorted[0], .maximum = sorted[count - 1]
  };
  for (guint i = 0; i < count; i++)
    times.mean += sorted[i] / count;
  for (guint i = 0; i < count; i++)
    times.deviation += pow (sorted[i] - times.mean, 2) / (count - 1);
  times.deviation = sqrt (times.deviation);
  return times;
}

gboolean
bench_time (CudetStream *stream, const BenchCase *item, void *const *inputs, int sets, double seconds,
    BenchTimes *times, GError **error)
{
  CudetDevice *device = cudet_stream_device (stream);
  gboolean on_gpu = cudet_device_is_cuda (device);
  g_autoptr (CudetEvent) start = on_gpu ? cudet_event_new (device, error) : NULL;
  g_autoptr (CudetEvent) end = start ? cudet_event_new (device, error) : NULL;
  if (on_gpu && !end)
    return FALSE;

  Sampler sampler = { stream, item, inputs, sets, .runs = 1, .start = start, .end = end };
  double sample;
  if (!take_sample (&sampler, &sample, error))
    return FALSE;
  double runs = ceil ((on_gpu ? GPU_SAMPLE_MICROSECONDS : CPU_SAMPLE_MICROSECONDS) / fmax (sample, 0.01));
  sampler.runs = (int) fmin (runs, MAX_RUNS);

  g_autoptr (CudetGraph) graph = NULL;
  if (on_gpu && !item->replays_graph) {
    CudetGraphParams params = { .steps = sampler.runs, .queue = queue_run, .data = &sampler };
    sampler.graph = graph = cudet_graph_new (stream, &params, error);
    if (!graph || !take_sample (&sampler, &sample, error))
      return FALSE;
  }

  g_autoptr (GArray) samples = g_array_new (FALSE, FALSE, sizeof (double));
  double until = now_microseconds () + seconds * 1e6;
  while (samples->len < MIN_SAMPLES || (samples->len < MAX_SAMPLES && now_microseconds () < until)) {
    if (!take_sample (&sampler, &sample, error))
      return FALSE;
    g_array_append_val (samples, sample);
  }
  *times = summarize (samples);
  return TRUE;
}
