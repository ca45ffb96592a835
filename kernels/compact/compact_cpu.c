/* Shares compaction out among the threads. */
#include "compact/compact_cpu.h"

#include "device/threads.h"

enum {
  CHUNK_WORDS = 512,      /* one task: its words stay in the first cache */
  ROUND_CHUNKS = 256,     /* the chunks between two meetings of the threads: their words stay in the second */
  LEAST_SHARED_CHUNKS = 4 /* below this, waking other threads costs more than they save */
};

typedef struct {
  CudetCompactKernels *kernels;
  const CudetCompactInput *input;
  int words_per_row, chunks; /* chunks of each array */
  int32_t *indices, *counts;

  int arrays_per_task; /* when threads take whole arrays */

  /* When they share one array. */
  int array, first_chunk;
  uint64_t *words;
  int ends[ROUND_CHUNKS + 1]; /* the list's length before the round and after each of its chunks */
} Job;

/* The part of a chunk that lies in one row. */
typedef struct {
  int row, column, elements, words;
} Run;

/* The run that starts `done` words into the chunk. It has no words at the chunk's end. */
static Run
run_at (const Job *job, int chunk, int done)
{
  const int word = chunk * CHUNK_WORDS + done, row = word / job->words_per_row, place = word % job->words_per_row;
  const int words = row < job->input->rows ? MIN (CHUNK_WORDS - done, job->words_per_row - place) : 0;
  return (Run) { row, place * 64, MIN (words * 64, job->input->width - place * 64), words };
}

static int
pack_chunk (const Job *job, int array, int chunk, uint64_t *words)
{
  const CudetCompactInput *input = job->input;
  int kept = 0;
  Run run;
  for (int done = 0; (run = run_at (job, chunk, done)).words; done += run.words) {
    const char *row = (const char *) input->values + ((size_t) array * input->rows + run.row) * input->pitch;
    kept += job->kernels->pack (input, row + run.column * cudet_type_size (input->type), run.elements, words + done);
  }
  return kept;
}

static void
expand_chunk (const Job *job, int array, int chunk, const uint64_t *words, int start, int end)
{
  int32_t *list = job->indices + (size_t) array * job->input->rows * job->input->width, *next = list + start;
  const bool dense = end - start > 2 * CHUNK_WORDS;
  for (int done = 0; next < list + end;) {
    const Run run = run_at (job, chunk, done);
    next = job->kernels->expand (
        words + done, run.words, run.row * job->input->width + run.column, next, list + end, dense);
    done += run.words;
  }
}

static void
compact_arrays (void *data, int task, G_GNUC_UNUSED int thread)
{
  const Job *job = data;
  const int first = task * job->arrays_per_task, arrays = MIN (job->arrays_per_task, job->input->batch - first);
  for (int array = first; array < first + arrays; array++) {
    int count = 0;
    for (int chunk = 0; chunk < job->chunks; chunk++) {
      uint64_t words[CHUNK_WORDS];
      const int kept = pack_chunk (job, array, chunk, words);
      expand_chunk (job, array, chunk, words, count, count + kept);
      count += kept;
    }
    job->counts[array] = count;
  }
}

static void
pack_shared (void *data, int task, G_GNUC_UNUSED int thread)
{
  Job *job = data;
  job->ends[task + 1] = pack_chunk (job, job->array, job->first_chunk + task, job->words + (size_t) task * CHUNK_WORDS);
}

static void
expand_shared (void *data, int task, G_GNUC_UNUSED int thread)
{
  const Job *job = data;
  expand_chunk (job, job->array, job->first_chunk + task, job->words + (size_t) task * CHUNK_WORDS, job->ends[task],
      job->ends[task + 1]);
}

static void
share_array (Job *job)
{
  job->ends[0] = 0;
  for (job->first_chunk = 0; job->first_chunk < job->chunks; job->first_chunk += ROUND_CHUNKS) {
    const int chunks = MIN (ROUND_CHUNKS, job->chunks - job->first_chunk);
    cudet_parallel (chunks, pack_shared, job);
    for (int chunk = 0; chunk < chunks; chunk++)
      job->ends[chunk + 1] += job->ends[chunk];
    cudet_parallel (chunks, expand_shared, job);
    job->ends[0] = job->ends[chunks];
  }
  job->counts[job->array] = job->ends[0];
}

gboolean
cudet_compact_cpu (
    CudetStream *stream, const CudetCompactInput *input, int32_t *indices, int32_t *counts, GError **error)
{
  const int words_per_row = (int) CUDET_DIVIDE_UP ((int64_t) input->width, 64), words = words_per_row * input->rows;
  Job job = {
    .kernels = CUDET_ISA_PICK (cudet_stream_device (stream), cudet_compact_kernels),
    .input = input,
    .words_per_row = words_per_row,
    .chunks = CUDET_DIVIDE_UP (words, CHUNK_WORDS),
    .arrays_per_task = CUDET_DIVIDE_UP (CHUNK_WORDS, words),
  };
  job.indices = indices;
  job.counts = counts;
  if (job.chunks < LEAST_SHARED_CHUNKS || cudet_thread_count () == 1 || input->batch >= 4 * cudet_thread_count ()) {
    cudet_parallel ((input->batch - 1) / job.arrays_per_task + 1, compact_arrays, &job);
    return TRUE;
  }

  static const char owner;
  job.words =
      cudet_stream_scratch (stream, &owner, sizeof (uint64_t) * CHUNK_WORDS * MIN (job.chunks, ROUND_CHUNKS), error);
  for (job.array = 0; job.words && job.array < input->batch; job.array++)
    share_array (&job);
  return job.words != NULL;
}

typedef struct {
  CudetCompactKernels *kernels;
  const CudetTiles *tiles;
  int rows_per_task;
} PeaksJob;

static void
find_peaks (void *data, int task, G_GNUC_UNUSED int thread)
{
  const PeaksJob *job = data;
  for (int row = task * job->rows_per_task; row < MIN ((task + 1) * job->rows_per_task, job->tiles->rows); row++)
    job->kernels->find_peaks (job->tiles, row);
}

void
cudet_peaks_cpu (CudetStream *stream, const CudetTiles *tiles)
{
  const int task_pixels = 128 << 10;
  PeaksJob job = { CUDET_ISA_PICK (cudet_stream_device (stream), cudet_compact_kernels), tiles,
    CUDET_DIVIDE_UP (task_pixels, tiles->width * tiles->size) };
  cudet_parallel (CUDET_DIVIDE_UP (tiles->rows, job.rows_per_task), find_peaks, &job);
}
