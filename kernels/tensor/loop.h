/* Shares a loop among the threads. */
#pragma once

#include "device/threads.h"

#include <glib.h>

/* A loop over `items` that threads share in runs, each long enough to be worth a task. */
typedef struct {
  void (*run) (const void *arguments, int first, int end);
  const void *arguments;
  int items, per_task;
} CudetLoop;

static inline void
cudet_loop_task (void *data, int task, int thread G_GNUC_UNUSED)
{
  const CudetLoop *loop = data;
  int first = task * loop->per_task;
  loop->run (loop->arguments, first, first + MIN (loop->per_task, loop->items - first));
}

static inline void
cudet_loop (void (*run) (const void *, int, int), const void *arguments, int items, int64_t elements_per_item)
{
  const int64_t elements_per_task = 8192;
  CudetLoop loop = { run, arguments, items, (int) CUDET_DIVIDE_UP (elements_per_task, elements_per_item) };
  cudet_parallel (CUDET_DIVIDE_UP (items, loop.per_task), cudet_loop_task, &loop);
}
