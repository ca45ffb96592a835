/* Suppression on the CPU. Threads take whole lists: they find the candidates, go through them by score until the
 * limit, and test each against the kept boxes alone. */
#include "device/threads.h"
#include "kept.h"
#include "nms/backend.h"

typedef struct {
  int32_t class_number, count; /* a count of zero marks a free slot */
} Tally;

/* A thread's memory, and the list that it is working on. */
typedef struct {
  const CudetNmsProblem *problem;
  CudetKey *keys, *spare;
  Tally *tallies; /* a hash table, since a candidate's class is any number */
  unsigned tally_bits;
  Kept kept;
  int image, given;
  CudetKey *survivors; /* NULL if they go straight to the result */
} Worker;

typedef struct {
  const CudetNmsProblem *problem;
  int length;
  int room;         /* for one list's keys */
  int lists_a_task; /* neighbouring classes, whose scores one vector holds */
  int tasks_an_image;
  char *worker_memory;
  size_t worker_bytes;
  CudetKey *survivors; /* `limit` places for each list, where classes are split */
  int *survivor_counts;
} Job;

static size_t
place_worker (Worker *worker, const Job *job, char *memory)
{
  const CudetNmsProblem *problem = job->problem;
  size_t used = 0, merged = problem->splits_classes ? (size_t) problem->lists * problem->limit : 0;
  worker->problem = problem;
  worker->keys = take_memory (memory, &used, (size_t) job->lists_a_task * job->room * sizeof (CudetKey));
  worker->spare = take_memory (memory, &used, MAX ((size_t) job->room, merged) * sizeof (CudetKey));
  worker->tally_bits = g_bit_storage (MIN (job->room, problem->limit)) + 1;
  worker->tallies = take_memory (memory, &used, problem->counts_classes ? sizeof (Tally) << worker->tally_bits : 0);
  kept_place (&worker->kept, job->room, memory, &used);
  return used;
}

/* Up to a vector of scores. The other lanes are below every threshold. */
CUDET_INLINE CudetVec
load_scores (const CudetDenseBoxes *input, size_t place, int count)
{
  CudetVec scores = cudet_vec_splat (-INFINITY);
  if (input->score_type == CUDET_TYPE_F32) {
    const float *from = (const float *) input->scores + place;
    return cudet_vec_select (cudet_vec_lane_numbers () < count, cudet_vec_load_first (from, count), scores);
  }
  for (int lane = 0; lane < count; lane++)
    scores[lane] = cudet_nms_number (input->scores, CUDET_TYPE_F16, place + lane);
  return scores;
}

/* Appends a key for each of `lanes` scores that passes to `ends[lane * step]`. */
CUDET_INLINE void
append_keys (const CudetNmsProblem *problem, int image, int position, int lanes, CudetKey **ends, int step)
{
  CudetVec scores = load_scores (&problem->input, cudet_nms_place (problem, image, position), lanes);
  for (unsigned passed = cudet_vec_bits (scores > problem->params.score_threshold); passed; passed &= passed - 1) {
    int lane = __builtin_ctz (passed);
    *ends[(ptrdiff_t) lane * step]++ = cudet_key (scores[lane], position + lane);
  }
}

static CudetKey *
append_best_classes (const CudetNmsProblem *problem, int image, CudetKey *end)
{
  const CudetDenseBoxes *input = &problem->input;
  const float threshold = problem->params.score_threshold;
  for (int row = 0; row < input->count * input->classes; row += input->classes) {
    CudetVec best = cudet_vec_splat (threshold);
    CudetIntVec best_first = { 0 };
    for (int first = row; first < row + input->classes; first += CUDET_LANES) {
      int lanes = MIN (CUDET_LANES, row + input->classes - first);
      CudetVec scores = load_scores (input, cudet_nms_place (problem, image, first), lanes);
      CudetIntVec better = scores > best;
      best = cudet_vec_max (scores, best);
      best_first = (better & first) | (~better & best_first);
    }
    CudetKey key = CUDET_NO_KEY;
    for (unsigned passed = cudet_vec_bits (best > threshold); passed; passed &= passed - 1) {
      int lane = __builtin_ctz (passed);
      key = MIN (key, cudet_key (best[lane], best_first[lane] + lane));
    }
    if (key != CUDET_NO_KEY)
      *end++ = key;
  }
  return end;
}

static Tally *
find_tally (const Worker *worker, int32_t class_number)
{
  size_t mask = ((size_t) 1 << worker->tally_bits) - 1;
  size_t slot = (uint32_t) class_number * 0x9e3779b97f4a7c15u >> (64 - worker->tally_bits);
  while (worker->tallies[slot].count && worker->tallies[slot].class_number != class_number)
    slot = (slot + 1) & mask;
  worker->tallies[slot].class_number = class_number;
  return &worker->tallies[slot];
}

static bool
consider_boxes (void *data, const CudetKey *keys, int count)
{
  Worker *worker = data;
  const CudetNmsProblem *problem = worker->problem;
  const CudetNmsParams *params = &problem->params;
  /* Fetched ahead of the branches, so that their cache misses overlap. */
  CudetBox boxes[SORTED_RUN];
  int32_t classes[SORTED_RUN];
  for (int i = 0; i < count; i++) {
    boxes[i] = cudet_nms_box (problem, worker->image, cudet_key_position (keys[i]));
    classes[i] = problem->splits_classes ? 0 : cudet_nms_class (problem, cudet_key_position (keys[i]));
  }

  for (int i = 0; i < count; i++) {
    Tally *tally = problem->counts_classes ? find_tally (worker, classes[i]) : NULL;
    bool class_is_full = tally && tally->count == params->max_per_class;
    if (!cudet_box_is_finite (boxes[i]) || (class_is_full && !params->class_agnostic))
      continue;
    CudetExtent extent = cudet_extent (boxes[i]);
    int32_t group = params->class_agnostic ? 0 : classes[i];
    if (kept_suppresses (&worker->kept, &extent, group, params->iou_threshold))
      continue;
    kept_add (&worker->kept, &extent, group);
    if (class_is_full || !cudet_nms_is_visible (params, boxes[i]))
      continue;

    if (tally)
      tally->count++;
    if (worker->survivors)
      worker->survivors[worker->given] = keys[i];
    else
      cudet_nms_write (problem, worker->image, worker->given, keys[i]);
    if (++worker->given == problem->limit)
      return false;
  }
  return true;
}

static void
finish_image (const CudetNmsProblem *problem, int image, int count)
{
  problem->output.count[image] = count;
  for (int row = count; problem->is_dense && row < problem->output.capacity; row++)
    cudet_nms_write (problem, image, row, CUDET_NO_KEY);
}

static void
suppress_lists (void *data, int task, int thread)
{
  const Job *job = data;
  const CudetNmsProblem *problem = job->problem;
  Worker worker = { .image = task / job->tasks_an_image };
  place_worker (&worker, job, job->worker_memory + thread * job->worker_bytes);

  int first = task % job->tasks_an_image * job->lists_a_task, lists = MIN (job->lists_a_task, problem->lists - first);
  CudetKey *ends[CUDET_LANES] = { worker.keys };
  for (int list = 1; list < lists; list++)
    ends[list] = ends[list - 1] + job->room;
  if (problem->splits_classes)
    for (int box = 0; box < job->length; box++)
      append_keys (problem, worker.image, box * problem->lists + first, lists, ends, 1);
  else if (problem->params.best_class_only)
    ends[0] = append_best_classes (problem, worker.image, ends[0]);
  else
    for (int position = 0; position < job->length; position += CUDET_LANES)
      append_keys (problem, worker.image, position, MIN (CUDET_LANES, job->length - position), ends, 0);

  for (int list = 0; list < lists; list++) {
    size_t number = (size_t) worker.image * problem->lists + first + list;
    CudetKey *keys = worker.keys + (size_t) list * job->room;
    worker.survivors = problem->splits_classes ? job->survivors + number * problem->limit : NULL;
    worker.given = worker.kept.count = worker.kept.in_tree = worker.kept.top_level = 0;
    if (problem->counts_classes)
      memset (worker.tallies, 0, sizeof (Tally) << worker.tally_bits);
    read_in_order (keys, worker.spare, (int) (ends[list] - keys), consider_boxes, &worker);
    if (problem->splits_classes)
      job->survivor_counts[number] = worker.given;
    else
      finish_image (problem, worker.image, worker.given);
  }
}

static bool
write_rows (void *data, const CudetKey *keys, int count)
{
  Worker *worker = data;
  for (int i = 0; i < count && worker->given < worker->problem->params.max_total; i++)
    cudet_nms_write (worker->problem, worker->image, worker->given++, keys[i]);
  return worker->given < worker->problem->params.max_total;
}

static void
merge_lists (void *data, int image, int thread)
{
  const Job *job = data;
  const CudetNmsProblem *problem = job->problem;
  Worker worker = { .image = image };
  place_worker (&worker, job, job->worker_memory + thread * job->worker_bytes);

  size_t first = (size_t) image * problem->lists;
  CudetKey *keys = job->survivors + first * problem->limit;
  int count = 0;
  for (size_t list = first; list < first + problem->lists; list++) {
    memmove (keys + count, job->survivors + list * problem->limit, job->survivor_counts[list] * sizeof *keys);
    count += job->survivor_counts[list];
  }
  read_in_order (keys, worker.spare, count, write_rows, &worker);
  finish_image (problem, image, worker.given);
}

static size_t
place_job (Job *job, int workers, char *memory)
{
  const CudetNmsProblem *problem = job->problem;
  size_t used = 0, lists = problem->splits_classes ? (size_t) problem->input.batch * problem->lists : 0;
  job->worker_bytes = place_worker (&(Worker){ 0 }, job, NULL);
  job->worker_memory = take_memory (memory, &used, workers * job->worker_bytes);
  job->survivors = take_memory (memory, &used, lists * problem->limit * sizeof (CudetKey));
  job->survivor_counts = take_memory (memory, &used, lists * sizeof (int));
  return used;
}

/* A single task runs as thread 0, so that it needs no memory for the others. */
static void
run_tasks (int tasks, CudetTask run, Job *job)
{
  if (tasks == 1)
    run (job, 0, 0);
  else
    cudet_parallel (tasks, run, job);
}

gboolean
CUDET_ISA_NAME (cudet_nms_cpu) (CudetStream *stream, const CudetNmsProblem *problem, GError **error)
{
  static const char owner;
  int images = problem->input.batch, threads = cudet_thread_count ();
  Job job = { .problem = problem, .length = cudet_nms_length (problem) };
  /* A count that changes from frame to frame soon stops growing the memory. */
  job.room = problem->count ? (int) MIN (1u << g_bit_storage (job.length), (unsigned) problem->length) : job.length;
  /* As few passes over the scores as give every thread an equal share. */
  int passes = CUDET_ROUND_UP (CUDET_DIVIDE_UP (problem->lists, CUDET_LANES), CUDET_DIVIDE_UP (threads, images));
  job.lists_a_task = CUDET_DIVIDE_UP (problem->lists, passes);
  job.tasks_an_image = CUDET_DIVIDE_UP (problem->lists, job.lists_a_task);

  int tasks = images * job.tasks_an_image, workers = tasks == 1 ? 1 : threads;
  char *memory = cudet_stream_scratch (stream, &owner, place_job (&job, workers, NULL), error);
  if (!memory)
    return FALSE;
  place_job (&job, workers, memory);
  run_tasks (tasks, suppress_lists, &job);
  if (problem->splits_classes)
    run_tasks (images, merge_lists, &job);
  return TRUE;
}
