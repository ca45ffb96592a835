/* Each worker has a mailbox. A caller offers its job, which lives on its stack, to the workers that are free, and
 * starts on the tasks at once. When none are left it takes back the offers that nobody has seen, so it waits only
 * for tasks that are under way, and never for a worker that is asleep or has no core.
 *
 * There is a worker for each core but one. Each further caller with long work takes a worker's core, so with as many
 * streams as cores each runs alone and nothing is handed over. */
#include "threads.h"

#include <errno.h>
#include <glib.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <unistd.h>

enum {
  CACHE_LINE = 64,
  SPIN_MICROSECONDS = 150, /* longer than the gaps inside a frame, and much shorter than those between frames */
  SPINS_A_CLOCK_READING = 64,
};

/* A mailbox holds IDLE, ASLEEP, or a job's address with the last two as flags. */
enum { IDLE = 0, ASLEEP = 1, TAKEN = 2, AWAITED = 4, FLAGS = 7 };

/* The tasks that are left of one thread's run: the first in the low half, and the end in the high half. */
typedef struct {
  alignas (CACHE_LINE) _Atomic uint64_t bounds;
} Share;

typedef struct {
  alignas (CACHE_LINE) CudetTask run;
  void *data;
  Share *shares;
  int share_count;
  sem_t finished;
  /* The worker that is each thread. An entry and those before it are final once that worker has the offer. */
  alignas (CACHE_LINE) uint8_t workers[CUDET_MAX_THREADS];
} Job;

typedef struct {
  alignas (CACHE_LINE) _Atomic uintptr_t mailbox;
  sem_t wake;
  pthread_t thread;
} Worker;

static struct {
  _Atomic int started; /* workers 1 to this one run */
  atomic_bool stopping;
  pid_t process;
  /* The callers that have a share, and a bit for each of the first 64, which gives them an order. */
  alignas (CACHE_LINE) _Atomic int sharers;
  _Atomic uint64_t seats;
  Worker workers[CUDET_MAX_THREADS];
} pool;

static _Thread_local struct {
  int limit, share; /* zero for none */
  int takes;
  uint64_t seat;
  int first_helper; /* callers look in different places, so each keeps meeting the same workers */
} caller;

int
cudet_thread_count (void)
{
  const int cores = caller.share ? caller.share : cudet_core_count ();
  return caller.limit > 0 ? MIN (caller.limit, cores) : cores;
}

int
cudet_threads_limit (int most)
{
  const int before = caller.limit;
  caller.limit = most;
  return before;
}

void
cudet_threads_take_share (void)
{
  if (caller.takes++ == 0) {
    pool.sharers++;
    uint64_t seats = pool.seats;
    do
      caller.seat = ~seats & (seats + 1);
    while (!atomic_compare_exchange_weak (&pool.seats, &seats, seats | caller.seat));
  }
  cudet_threads_renew_share ();
}

void
cudet_threads_renew_share (void)
{
  const int sharers = pool.sharers;
  caller.share = CUDET_DIVIDE_UP (cudet_core_count (), sharers);
  caller.first_helper = __builtin_popcountll (pool.seats & (caller.seat - 1)) * (caller.share - 1);
}

void
cudet_threads_return_share (void)
{
  if (--caller.takes > 0)
    return;
  pool.seats &= ~caller.seat;
  pool.sharers--;
  caller.share = caller.first_helper = 0;
}

/* Spins for a short while, and is false if the mailbox still holds `value`. */
static bool
spin_for_change (Worker *worker, uintptr_t value)
{
  gint64 deadline = 0;
  for (int spins = 1; atomic_load (&worker->mailbox) == value; spins++) {
#if defined(__x86_64__)
    __builtin_ia32_pause ();
#elif defined(__aarch64__)
    __asm__ volatile ("yield");
#endif
    if (spins % SPINS_A_CLOCK_READING == 0) {
      gint64 now = g_get_monotonic_time ();
      if (!deadline)
        deadline = now + SPIN_MICROSECONDS;
      else if (now > deadline)
        return false;
    }
  }
  return true;
}

static bool
replace_mail (Worker *worker, uintptr_t expected, uintptr_t value)
{
  return atomic_compare_exchange_strong (&worker->mailbox, &expected, value);
}

static void
sleep_on (sem_t *semaphore)
{
  while (sem_wait (semaphore) != 0 && errno == EINTR)
    continue;
}

/* The owner takes from the front and helpers from the back, so what changes cores is the edge of a run. */
static int
take_task (Share *share, bool own)
{
  uint64_t bounds = atomic_load_explicit (&share->bounds, memory_order_relaxed);
  while ((uint32_t) bounds < bounds >> 32) {
    uint64_t left = own ? bounds + 1 : bounds - ((uint64_t) 1 << 32);
    if (atomic_compare_exchange_weak_explicit (
            &share->bounds, &bounds, left, memory_order_relaxed, memory_order_relaxed))
      return (int) (own ? (uint32_t) bounds : left >> 32);
  }
  return -1;
}

static void
run_tasks (const Job *job, int thread)
{
  for (int turn = 0; turn < job->share_count; turn++) {
    Share *share = &job->shares[(thread + turn) % job->share_count];
    for (int task; (task = take_task (share, turn == 0)) >= 0;)
      job->run (job->data, task, thread);
  }
}

static void *
work (void *data)
{
  Worker *worker = data;
  while (!atomic_load (&pool.stopping)) {
    if (!spin_for_change (worker, IDLE) && replace_mail (worker, IDLE, ASLEEP))
      sleep_on (&worker->wake);
    uintptr_t mail = atomic_load (&worker->mailbox);
    if (mail <= FLAGS || !replace_mail (worker, mail, mail | TAKEN))
      continue;
    Job *job = (Job *) mail; /* NOLINT(performance-no-int-to-ptr): the address shares a word with its flags */
    int thread = 1;
    while (job->workers[thread] != worker - pool.workers)
      thread++;
    run_tasks (job, thread);
    if (atomic_exchange (&worker->mailbox, IDLE) & AWAITED)
      sem_post (&job->finished);
  }
  return NULL;
}

/* If the system refuses a thread, the others do its tasks. */
static void
start_workers (void)
{
  sigset_t all, previous;
  sigfillset (&all);
  pthread_sigmask (SIG_SETMASK, &all, &previous); /* signals are for the application's threads */
  pool.process = getpid ();
  /* The thread that happens to come first may be pinned to one core. */
  cpu_set_t allowed;
  const bool knows_cores = sched_getaffinity (pool.process, sizeof allowed, &allowed) == 0;
  for (int thread = 1; thread < cudet_core_count (); thread++) {
    Worker *worker = &pool.workers[thread];
    sem_init (&worker->wake, 0, 0);
    if (pthread_create (&worker->thread, NULL, work, worker) != 0)
      break;
    pthread_setname_np (worker->thread, "cudet-worker");
    if (knows_cores)
      pthread_setaffinity_np (worker->thread, sizeof allowed, &allowed);
    pool.started = thread;
  }
  pthread_sigmask (SIG_SETMASK, &previous, NULL);
}

/* Calls that come later still work, on the caller's thread. So do those in a forked child, which has no workers. */
__attribute__ ((destructor)) static void
stop_workers (void)
{
  int started = atomic_exchange (&pool.started, 0);
  if (!started || pool.process != getpid ())
    return;
  atomic_store (&pool.stopping, true);
  for (int thread = 1; thread <= started; thread++)
    sem_post (&pool.workers[thread].wake);
  for (int thread = 1; thread <= started; thread++)
    pthread_join (pool.workers[thread].thread, NULL);
}

static bool
offer (Worker *worker, Job *job)
{
  if (replace_mail (worker, IDLE, (uintptr_t) job))
    return true;
  if (!replace_mail (worker, ASLEEP, (uintptr_t) job))
    return false;
  sem_post (&worker->wake);
  return true;
}

/* A long wait sleeps, which frees this core for a worker that has lost its own. */
static void
withdraw (Worker *worker, Job *job)
{
  uintptr_t taken = (uintptr_t) job | TAKEN;
  if (atomic_load (&worker->mailbox) == (uintptr_t) job && replace_mail (worker, (uintptr_t) job, IDLE))
    return;
  if (!spin_for_change (worker, taken) && replace_mail (worker, taken, taken | AWAITED))
    sleep_on (&job->finished);
}

/* The workers whose cores no caller has taken. */
static int
count_usable_workers (void)
{
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once (&once, start_workers);
  const int started = pool.started, spare = cudet_core_count () - pool.sharers - !caller.share;
  return CLAMP (spare, 0, started);
}

void
cudet_parallel (int tasks, CudetTask run, void *data)
{
  const int most = cudet_thread_count (), threads = MIN (tasks, most);
  const int workers = threads > 1 ? count_usable_workers () : 0;
  if (workers == 0) {
    for (int task = 0; task < tasks; task++)
      run (data, task, 0);
    return;
  }

  Share shares[CUDET_MAX_THREADS];
  Job job = { .run = run, .data = data, .shares = shares, .share_count = MIN (threads, workers + 1) };
  sem_init (&job.finished, 0, 0);
  for (int share = 0; share < job.share_count; share++) {
    uint64_t first = (uint64_t) tasks * share / job.share_count;
    uint64_t end = (uint64_t) tasks * (share + 1) / job.share_count;
    atomic_init (&shares[share].bounds, end << 32 | first);
  }

  int offered = 1;
  for (int asked = 0; asked < workers && offered < job.share_count; asked++) {
    job.workers[offered] = 1 + (caller.first_helper + asked) % workers;
    offered += offer (&pool.workers[job.workers[offered]], &job);
  }
  run_tasks (&job, 0);
  for (int thread = 1; thread < offered; thread++)
    withdraw (&pool.workers[job.workers[thread]], &job);
  sem_destroy (&job.finished);
}
