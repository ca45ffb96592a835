/* Measures what the machine can do at best: the CPU's multiply-adds and reads, or a GPU's copies. */
#include "device/threads.h"
#include "harness.h"
#include "loads.h"

#define MEMORY_BYTES ((size_t) 512 << 20)
#define ROUNDS 3000000

typedef struct {
  const BenchLoads *loads;
  GThreadFunc work;
  char *memory;
  int next_part;
  double operations; /* of one thread */
} Trial;

static void *
multiply_add (void *data)
{
  Trial *trial = data;
  double operations = trial->loads->multiply_add (ROUNDS);
  if (g_atomic_int_add (&trial->next_part, 1) == 0)
    trial->operations = operations;
  return NULL;
}

static void *
read_part (void *data)
{
  Trial *trial = data;
  size_t count = MEMORY_BYTES / sizeof (float) / cudet_thread_count () / 64 * 64;
  trial->loads->read ((const float *) trial->memory + count * g_atomic_int_add (&trial->next_part, 1), count);
  return NULL;
}

static gboolean
run_on_all_threads (
    G_GNUC_UNUSED CudetStream *stream, G_GNUC_UNUSED void *const *inputs, void *data, G_GNUC_UNUSED GError **error)
{
  Trial *trial = data;
  trial->next_part = 0;
  g_autoptr (GPtrArray) threads = g_ptr_array_new ();
  for (int i = 1; i < cudet_thread_count (); i++)
    g_ptr_array_add (threads, g_thread_new ("limit", trial->work, trial));
  trial->work (trial);
  for (guint i = 0; i < threads->len; i++)
    g_thread_join (threads->pdata[i]);
  return TRUE;
}

/* It reads one half of the memory and writes the other. */
static gboolean
run_copy (CudetStream *stream, G_GNUC_UNUSED void *const *inputs, void *data, GError **error)
{
  const Trial *trial = data;
  return cudet_copy (stream, trial->memory, trial->memory + MEMORY_BYTES / 2, MEMORY_BYTES / 2, error);
}

static gboolean
run_trials (CudetStream *stream, Trial *trial, BenchLimits *limits, GError **error)
{
  gboolean on_gpu = cudet_stream_is_cuda (stream);
  BenchCase item = { .run = on_gpu ? run_copy : run_on_all_threads, .data = trial };
  void *no_inputs[BENCH_MAX_INPUTS] = { 0 };
  BenchTimes times;

  trial->work = read_part;
  if (!cudet_fill (stream, trial->memory, 1, MEMORY_BYTES, error) ||
      !bench_time (stream, &item, no_inputs, 1, 0.05, &times, error))
    return FALSE;
  *limits = (BenchLimits) { .bytes = MEMORY_BYTES / times.minimum };
  if (on_gpu)
    return TRUE;

  trial->work = multiply_add;
  if (!bench_time (stream, &item, no_inputs, 1, 0.05, &times, error))
    return FALSE;
  limits->operations = trial->operations * cudet_thread_count () / times.minimum;
  return TRUE;
}

gboolean
bench_measure_limits (CudetStream *stream, BenchLimits *limits, GError **error)
{
  CudetDevice *device = cudet_stream_device (stream);
  Trial trial = {
    .loads = CUDET_ISA_PICK (device, bench_loads),
    .memory = cudet_memory_new (device, CUDET_MEMORY_DEVICE, MEMORY_BYTES, error),
  };
  gboolean done = trial.memory && run_trials (stream, &trial, limits, error);
  cudet_memory_free (device, CUDET_MEMORY_DEVICE, trial.memory);
  return done;
}
