/* Each worker has a mailbox. A caller offers its job, which lives on its stack, to the workers that are free, and
 * starts on the tasks at once. When none are left it takes back the offers that nobody has seen, so it waits only
 * for tasks that are under way, and never for a worker that is asleep or has no core. */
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
  MAX_THREADS = 256,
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
} Job;

typedef struct {
  alignas (CACHE_LINE) _Atomic uintptr_t mailbox;
  sem_t wake;
  pthread_t thread;
} Worker;

static struct {
  int thread_count;
  _Atomic int started; /* workers 1 to this one run; the caller is thread 0 */
  atomic_bool stopping;
  pid_t process;
  Worker workers[MAX_THREADS];
} pool;

/* The whole number at the start of a file, and the one after it. Zero where there is none. */
static void
read_numbers (const char *path, gint64 numbers[2])
{
  g_autofree char *text = NULL;
  char *rest = NULL;
  gboolean found = g_file_get_contents (path, &text, NULL, NULL);
  numbers[0] = found ? g_ascii_strtoll (text, &rest, 10) : 0;
  numbers[1] = found ? g_ascii_strtoll (rest, NULL, 10) : 0;
}

static gint64
container_cores (void)
{
  gint64 quota[2];
  read_numbers ("/sys/fs/cgroup/cpu.max", quota);
  if (quota[0] <= 0) {
    gint64 period[2];
    read_numbers ("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", quota);
    read_numbers ("/sys/fs/cgroup/cpu/cpu.cfs_period_us", period);
    quota[1] = period[0];
  }
  return quota[0] > 0 && quota[1] > 0 ? CUDET_DIVIDE_UP (quota[0], quota[1]) : MAX_THREADS;
}

static void
count_threads (void)
{
  const char *setting = g_getenv ("CUDET_THREADS");
  gint64 count = 0;
  if (setting && *setting && !g_ascii_string_to_signed (setting, 10, 1, MAX_THREADS, &count, NULL))
    g_message ("CUDET_THREADS is \"%s\", not a number from 1 to %d, so it is ignored.", setting, MAX_THREADS);
  if (!count) {
    cpu_set_t allowed;
    gint64 cores = sched_getaffinity (getpid (), sizeof allowed, &allowed) == 0 ? CPU_COUNT (&allowed) : MAX_THREADS;
    gint64 quota = container_cores ();
    count = MIN (cores, quota);
  }
  pool.thread_count = (int) MIN (count, MAX_THREADS);
}

int
cudet_thread_count (void)
{
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once (&once, count_threads);
  return pool.thread_count;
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
    run_tasks (job, (int) (worker - pool.workers));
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
  for (int thread = 1; thread < cudet_thread_count (); thread++) {
    Worker *worker = &pool.workers[thread];
    sem_init (&worker->wake, 0, 0);
    if (pthread_create (&worker->thread, NULL, work, worker) != 0)
      break;
    pthread_setname_np (worker->thread, "cudet-worker");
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

void
cudet_parallel (int tasks, CudetTask run, void *data)
{
  if (tasks <= 1) {
    if (tasks == 1)
      run (data, 0, 0);
    return;
  }
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once (&once, start_workers);
  int workers = pool.started;

  Share shares[MAX_THREADS];
  Job job = { .run = run, .data = data, .shares = shares, .share_count = MIN (tasks, workers + 1) };
  sem_init (&job.finished, 0, 0);
  for (int share = 0; share < job.share_count; share++) {
    uint64_t first = (uint64_t) tasks * share / job.share_count;
    uint64_t end = (uint64_t) tasks * (share + 1) / job.share_count;
    atomic_init (&shares[share].bounds, end << 32 | first);
  }

  int asked = 0;
  for (int helpers = 0; asked < workers && helpers + 1 < tasks;)
    helpers += offer (&pool.workers[++asked], &job);
  run_tasks (&job, 0);
  for (int thread = 1; thread <= asked; thread++)
    withdraw (&pool.workers[thread], &job);
  sem_destroy (&job.finished);
}
