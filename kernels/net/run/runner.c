/* One stream's use of a network. It changes to float32 if float16 is not enough. */
#include "batcher.h"
#include "device/threads.h"
#include "net/loaded.h"

struct CudetRunner {
  CudetStream *stream;
  CudetNet *net;
  CudetBatcher *batcher;
  CudetOutcome last;
};

static gboolean
use_precision (CudetRunner *runner, gboolean uses_half, GError **error)
{
  CudetBatcher *batcher = cudet_batcher_join (runner->net, runner->stream, uses_half, error);
  if (!batcher) {
    cudet_net_name_file (runner->net, error);
    return FALSE;
  }
  g_clear_pointer (&runner->batcher, cudet_batcher_leave);
  runner->batcher = batcher;
  return TRUE;
}

/* The check reads every weight, so later streams reuse its answer, and the CPU never pays for it. */
static gboolean
weights_fit_half (CudetNet *net)
{
  if (!net->weights_fit_half)
    net->weights_fit_half = cudet_weights_fit_half (net->graph) ? 1 : -1;
  return net->weights_fit_half > 0;
}

CudetRunner *
cudet_runner_new (CudetStream *stream, CudetNet *net, CudetPrecision precision, GError **error)
{
  g_autoptr (CudetRunner) runner = g_new0 (CudetRunner, 1);
  runner->stream = stream;
  runner->net = cudet_net_ref (net);
  gboolean uses_half = cudet_stream_is_cuda (stream) && precision != CUDET_PRECISION_FP32 && weights_fit_half (net);
  return use_precision (runner, uses_half, error) ? g_steal_pointer (&runner) : NULL;
}

void
cudet_runner_free (CudetRunner *runner)
{
  if (!runner)
    return;
  g_clear_pointer (&runner->batcher, cudet_batcher_leave);
  cudet_net_unref (runner->net);
  g_free (runner);
}

static gboolean
run_pictures (CudetRunner *runner, const CudetPicture *pictures, int count, GError **error)
{
  while (cudet_batcher_run (runner->batcher, runner->stream, pictures, count, &runner->last, error)) {
    if (!runner->last.overflowed)
      return TRUE;
    if (!use_precision (runner, FALSE, error))
      break;
  }
  return FALSE;
}

gboolean
cudet_runner_run (CudetRunner *runner, const CudetPicture *pictures, int count, GError **error)
{
  if (count < 0)
    return CUDET_FAIL (error, ARGUMENT, "a network cannot run %d pictures", count);
  if (cudet_stream_is_cuda (runner->stream))
    return run_pictures (runner, pictures, count, error);
  /* A core is spoken for while its frame waits for a lane or is converted, so no helper should start on it. */
  cudet_threads_take_share ();
  const gboolean success = run_pictures (runner, pictures, count, error);
  cudet_threads_return_share ();
  return success;
}

CudetPrecision
cudet_runner_precision (const CudetRunner *runner)
{
  return cudet_batcher_uses_half (runner->batcher) ? CUDET_PRECISION_AUTO : CUDET_PRECISION_FP32;
}

int
cudet_runner_last_batch (const CudetRunner *runner)
{
  return runner->last.largest_batch;
}

/* The first run touches the lane's memory and warms the caches. */
GArray *
cudet_runner_profile (CudetRunner *runner, const CudetPicture *picture, GError **error)
{
  g_autoptr (CudetLane) lane = cudet_batcher_new_lane (runner->batcher);
  gboolean overflowed;
  if (!cudet_lane_reserve (lane, 1, error) || !cudet_lane_put (lane, runner->stream, 0, picture, error) ||
      !cudet_lane_run (lane, runner->stream, 1, &overflowed, error))
    return NULL;
  return cudet_lane_profile (lane, runner->stream, error);
}
