/* The process's one pool of compute threads. */
#pragma once

#include "portable.h"

/* `thread` is below cudet_thread_count (), and no two tasks of one call that run at once share it. */
typedef void (*CudetTask) (void *data, int task, int thread);

/* Runs tasks 0 to `tasks` - 1 and returns when all are done. The caller takes part. Each thread starts on its own
 * run of consecutive tasks, so data that is split the same way twice stays in one core's cache; a thread that is
 * done helps the others. Any number of threads may call this at once. */
void cudet_parallel (int tasks, CudetTask run, void *data);

CUDET_BEGIN_PUBLIC

/* The cores that the process may use, by its affinity and its container's quota, or the variable CUDET_THREADS. */
int cudet_thread_count (void);

CUDET_END_PUBLIC
