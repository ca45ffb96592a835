/* Shares a loop among the threads. */
#pragma once

#include "device/threads.h"

#include <glib.h>

/* A loop over `items` that threads share in runs, each long enough to be worth a task. */
typedef struct {
  void (*run) (const void *arguments, int first, int end);
  const void *arguments;
  int items, tasks;
} CudetLoop;

static inline void
cudet_loop_task (void *data, int task, int thread G_GNUC_UNUSED)
{
  const CudetLoop *loop = data;
  loop->run (loop->arguments, (int) ((int64_t) loop->items * task / loop->tasks),
      (int) ((int64_t) loop->items * (task + 1) / loop->tasks));
}

static inline void
cudet_loop (void (*run) (const void *, int, int), const void *arguments, int items, int64_t elements_per_item)
{
  const int64_t worth_a_thread = 4096, worth_a_task = 32768, elements = items * elements_per_item;
  int64_t threads = MIN (CUDET_DIVIDE_UP (elements, worth_a_thread), cudet_thread_count ());
  int64_t tasks = threads > 1 ? CUDET_ROUND_UP (CUDET_DIVIDE_UP (elements, worth_a_task), threads) : 1;
  CudetLoop loop = { run, arguments, items, (int) MIN (tasks, items) };
  cudet_parallel (loop.tasks, cudet_loop_task, &loop);
}
