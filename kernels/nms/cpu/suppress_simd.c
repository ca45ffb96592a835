/* Suppression on the CPU. A task takes an image, or with threads to spare every so many of its classes. It gathers
 * their best candidates, goes through each list by score until its limit, and gathers more if that was not enough. */
#include "device/threads.h"
#include "gather.h"
#include "greedy.h"
#include "nms/backend.h"

/* A first round gathers this many candidates for each row of the result, and each later one this many times more. */
#define ROUND_FACTOR 4
#define LEAST_SCORES_A_TASK 4096

/* Memory is divided into slots: one for each thread, or for each task if those are fewer. */
typedef struct {
  const CudetNmsProblem *problem;
  int length;          /* of each list */
  int list_room, room; /* the most keys of one list, and of one task */
  int parts;           /* the tasks of each image */
  int slots;
  CudetKey *keys, *spare; /* `room` for each slot */
  char *worker_memory;
  size_t worker_bytes;
  /* Where classes are split: `limit` places and a count for each list, of each image that has slots. */
  CudetKey *survivors;
  int *survivor_counts;
} Job;

typedef struct {
  List list;
  int part;
  CudetKey *keys, *spare;
  /* Where classes are split: the image's survivors, and room for a Round's classes and for Buckets. */
  CudetKey *survivors;
  int *survivor_counts, *ends;
  uint64_t *wanted_classes;
} Worker;

static size_t
place_worker (Worker *worker, const Job *job, char *memory)
{
  size_t used = 0, lists = job->problem->lists;
  list_place (&worker->list, job->problem, job->list_room, memory, &used);
  worker->ends = take_memory (memory, &used, (lists + 1 + job->room / KEYS_A_BUCKET) * sizeof (int));
  worker->wanted_classes = take_memory (memory, &used, lists * sizeof (uint64_t));
  return used;
}

static size_t
place_job (Job *job, char *memory)
{
  const CudetNmsProblem *problem = job->problem;
  size_t used = 0, slots = job->slots, lists = problem->splits_classes ? slots / job->parts * problem->lists : 0;
  job->keys = take_memory (memory, &used, slots * job->room * sizeof (CudetKey));
  job->spare = take_memory (memory, &used, slots * job->room * sizeof (CudetKey));
  job->worker_bytes = place_worker (&(Worker) { 0 }, job, NULL);
  job->worker_memory = take_memory (memory, &used, slots * job->worker_bytes);
  job->survivors = take_memory (memory, &used, lists * problem->limit * sizeof (CudetKey));
  job->survivor_counts = take_memory (memory, &used, lists * sizeof (int));
  return used;
}

static void
start_worker (Worker *worker, const Job *job, int task, int thread)
{
  const CudetNmsProblem *problem = job->problem;
  size_t slot = job->slots == problem->input.batch * job->parts ? task : thread;
  place_worker (worker, job, job->worker_memory + slot * job->worker_bytes);
  worker->list.image = task / job->parts;
  worker->part = task % job->parts;
  worker->keys = job->keys + slot * job->room;
  worker->spare = job->spare + slot * job->room;
  if (problem->splits_classes) {
    worker->survivors = job->survivors + slot / job->parts * problem->lists * problem->limit;
    worker->survivor_counts = job->survivor_counts + slot / job->parts * problem->lists;
  }
}

static void
finish_image (const CudetNmsProblem *problem, int image, int count)
{
  const CudetDetections *output = &problem->output;
  output->count[image] = count;
  size_t first = (size_t) image * output->capacity + count, padding = output->capacity - count;
  void *const arrays[] = { output->boxes, output->scores, output->classes, output->indices, output->positions };
  for (size_t i = 0; problem->is_dense && i < G_N_ELEMENTS (arrays); i++) {
    size_t size = i == 0 ? sizeof (CudetBox) : sizeof (int32_t);
    if (arrays[i])
      memset ((char *) arrays[i] + first * size, 0, padding * size);
  }
}

/* How many of `count` scores a first round takes. A round reads them all, so too few would save nothing. */
static double
first_round_size (double rows, int count)
{
  return fmax (ROUND_FACTOR * rows, fmax (count / 128.0, 3 * sqrt (count + 1)));
}

/* And the next, after one that gave too few rows. */
static double
next_round_size (double size, int rows, int needed)
{
  return size * ROUND_FACTOR * fmin (needed / (rows + 1.0), 64);
}

static void
suppress_image (void *data, int image, int thread)
{
  const Job *job = data;
  const CudetNmsProblem *problem = job->problem;
  Worker worker = { 0 };
  List *list = &worker.list;
  start_worker (&worker, job, image, thread);
  list_start (list, NULL);

  if (problem->params.best_class_only) {
    read_in_order (worker.keys, worker.spare, gather_best_classes (problem, image, worker.keys), consider_boxes, list);
  } else {
    Round round = { .floor = INFINITY };
    double size = first_round_size (problem->limit, job->length);
    while (round.floor > problem->params.score_threshold && list->given < problem->limit) {
      round.ceiling = round.floor;
      round.floor = fminf (round.ceiling, estimate_floor (problem, image, job->length, size));
      int count = gather_keys (problem, image, job->length, &round, worker.keys);
      read_in_order (worker.keys, worker.spare, count, consider_boxes, list);
      size = next_round_size (size, list->given, problem->limit);
    }
  }
  finish_image (problem, image, list->given);
}

/* A KeyReader. */
static bool
write_rows (void *data, const CudetKey *keys, int count)
{
  List *list = data;
  const CudetNmsProblem problem = *list->problem; /* a copy, which no store can change */
  const int rows = MIN (count, problem.params.max_total - list->given), first = list->given, image = list->image;
  for (int i = 0; i < rows; i++)
    cudet_nms_write (&problem, image, first + i, keys[i]);
  list->given += rows;
  return list->given < problem.params.max_total;
}

static int
count_smaller (const CudetKey *sorted, int count, CudetKey key)
{
  int smaller = 0;
  while (count > 0) {
    int step = (count + 1) / 2;
    smaller += sorted[smaller + step - 1] < key ? step : 0;
    count -= step;
  }
  return smaller;
}

/* Each part of an image writes a range of its rows. Keys from the longest list divide them about evenly. */
static void
merge_classes (void *data, int task, int thread)
{
  const Job *job = data;
  const CudetNmsProblem *problem = job->problem;
  Worker worker = { 0 };
  start_worker (&worker, job, task, thread);
  const int *counts = worker.survivor_counts;
  int total = 0, longest = 0;
  for (int list = 0; list < problem->lists; list++) {
    total += counts[list];
    longest = counts[list] > counts[longest] ? list : longest;
  }
  const int rows = MIN (total, problem->params.max_total), part = worker.part;
  const bool is_last = part == job->parts - 1;
  if (is_last)
    finish_image (problem, worker.list.image, rows);
  if (total == 0)
    return;

  const CudetKey *dividers = worker.survivors + (size_t) longest * problem->limit;
  const int64_t reached = (int64_t) counts[longest] * rows / total;
  int first_row = 0, count = 0;
  for (int list = 0; list < problem->lists; list++) {
    const CudetKey *survivors = worker.survivors + (size_t) list * problem->limit;
    worker.ends[list] = part == 0 ? 0 : count_smaller (survivors, counts[list], dividers[reached * part / job->parts]);
    first_row += worker.ends[list];
  }
  /* The parts' slots lie side by side, and together have room for every survivor. */
  CudetKey *keys = worker.keys - (size_t) part * job->room + first_row;
  for (int list = 0; list < problem->lists; list++) {
    const CudetKey *survivors = worker.survivors + (size_t) list * problem->limit + worker.ends[list];
    int taken = counts[list] - worker.ends[list];
    if (!is_last)
      taken = count_smaller (survivors, taken, dividers[reached * (part + 1) / job->parts]);
    memcpy (keys + count, survivors, taken * sizeof *keys);
    count += taken;
  }
  worker.list.given = first_row;
  if (first_row < rows)
    read_in_order (keys, worker.spare + (keys - worker.keys), count, write_rows, &worker.list);
}

/* The part's classes that have not reached their limit, as a Round has them. */
static const uint64_t *
mark_open_classes (const Job *job, const Worker *worker)
{
  const int classes = job->problem->lists, boxes = MIN (job->length, 64);
  uint64_t *words = memset (worker->wanted_classes, 0, classes * sizeof *words);
  for (int list = worker->part; list < classes; list += job->parts)
    if (worker->survivor_counts[list] < job->problem->limit)
      words[list / 64] |= UINT64_C (1) << list % 64;
  /* Each box's bits are a copy of the first's, which may share their last word with the second's. */
  for (int word = CUDET_DIVIDE_UP (classes, 64) - 1; word >= 0; word--) {
    uint64_t bits = words[word] & (UINT64_MAX >> MAX (64 * word + 64 - classes, 0));
    for (int box = 1, first = classes + 64 * word; box < boxes; box++, first += classes) {
      words[first / 64] |= bits << first % 64;
      if (first % 64 && first / 64 + 1 < classes)
        words[first / 64 + 1] |= bits >> (64 - first % 64);
    }
  }
  return words;
}

/* The classes share one floor, so once they have `max_total` survivors above it, nothing below it matters. A class that
 * needs another round starts over, which spares keeping every class's boxes. */
static void
suppress_classes (void *data, int task, int thread)
{
  const Job *job = data;
  const CudetNmsProblem *problem = job->problem;
  Worker worker = { 0 };
  start_worker (&worker, job, task, thread);
  const int image = worker.list.image, classes = problem->lists, scores = job->length * classes;
  const int own_classes = CUDET_DIVIDE_UP (classes - worker.part, job->parts);
  const int needed = MIN (own_classes * problem->limit, problem->params.max_total);
  int *counts = worker.survivor_counts, given = 0;
  for (int list = worker.part; list < classes; list += job->parts)
    counts[list] = 0;

  Round round = { INFINITY, INFINITY, NULL };
  double size = first_round_size ((double) needed * job->parts, scores);
  while (round.floor > problem->params.score_threshold && given < needed) {
    round.floor = fminf (round.floor, estimate_floor (problem, image, scores, size));
    round.classes = job->parts > 1 || given > 0 ? mark_open_classes (job, &worker) : NULL;
    int count = gather_keys (problem, image, scores, &round, worker.keys);
    int buckets_each = MAX (count / KEYS_A_BUCKET / classes, 1);
    const Buckets buckets = deal_keys (worker.keys, count, problem->columns, buckets_each, worker.ends, worker.spare);
    for (int list = worker.part; list < classes; list += job->parts) {
      if (worker.ends[list * buckets.each] == worker.ends[(list + 1) * buckets.each])
        continue;
      list_start (&worker.list, worker.survivors + (size_t) list * problem->limit);
      read_buckets (&buckets, list, worker.spare, worker.keys, consider_boxes, &worker.list);
      given += worker.list.given - counts[list];
      counts[list] = worker.list.given;
    }
    size = next_round_size (size, given, needed);
  }
  if (job->parts == 1)
    merge_classes (data, task, thread);
}

gboolean
CUDET_ISA_NAME (cudet_nms_cpu) (CudetStream *stream, const CudetNmsProblem *problem, GError **error)
{
  static const char owner;
  const int images = problem->input.batch, threads = cudet_thread_count ();
  Job job = { .problem = problem, .length = cudet_nms_length (problem) };
  /* A count that changes from frame to frame soon stops growing the memory. */
  job.list_room =
      problem->count ? (int) MIN (1U << g_bit_storage (job.length), (unsigned) problem->length) : job.length;
  job.parts = MIN (MIN (threads / images, problem->lists), job.length * problem->lists / LEAST_SCORES_A_TASK);
  job.parts = MAX (job.parts, 1);
  job.room = CUDET_DIVIDE_UP (problem->lists, job.parts) * job.list_room + 1;
  job.slots = MIN (images * job.parts, threads);

  char *memory = cudet_stream_scratch (stream, &owner, place_job (&job, NULL), error);
  if (!memory)
    return FALSE;
  place_job (&job, memory);
  cudet_parallel (images * job.parts, problem->splits_classes ? suppress_classes : suppress_image, &job);
  if (job.parts > 1)
    cudet_parallel (images * job.parts, merge_classes, &job);
  return TRUE;
}
