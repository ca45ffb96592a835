/* Streams and events. Work runs as late as CUDA allows, so whatever lacks a wait sees stale data. */
#include "driver.h"
#include "machine/memory.h"

#include <glib.h>

using namespace emulator;

struct CUevent_st {
  CUcontext context;
  bool keeps_time;
  std::shared_ptr<Operation> operation = {};
  int queries = 0;
};

static bool
is_pending (const std::shared_ptr<Operation> &operation)
{
  return operation && !operation->is_done;
}

/* As on a GPU, no work takes no time. */
static int64_t
next_time ()
{
  static int64_t last;
  return last = std::max (last + 1, g_get_monotonic_time ());
}

static void
finish (const std::shared_ptr<Operation> &goal)
{
  if (!is_pending (goal))
    return;
  const OpenMemory open;
  for (std::vector path = { goal }; !path.empty ();) {
    Operation &operation = *path.back ();
    if (!operation.earlier.empty ()) {
      path.push_back (operation.earlier.back ());
      operation.earlier.pop_back ();
      continue;
    }
    if (!operation.is_done) {
      if (operation.work)
        operation.work ();
      operation = { .work = {}, .earlier = {}, .is_done = true, .microseconds = next_time () };
    }
    path.pop_back ();
  }
}

static CUresult
wait_for (const std::shared_ptr<Operation> &goal)
{
  finish (goal);
  return must_fail (EMULATOR_WAITS) ? CUDA_ERROR_LAUNCH_FAILED : CUDA_SUCCESS;
}

static const std::shared_ptr<Operation> &
append (CUstream stream, Work work)
{
  if (stream->captured)
    fault ("a stream that is capturing a graph is waited for, or used with an event");
  auto operation = std::make_shared<Operation> ();
  operation->work = std::move (work);
  CUstream default_stream = &stream->context->default_stream;
  for (CUstream other : stream->context->streams) {
    const bool takes_turns =
        stream->is_blocking && other->is_blocking && (stream == default_stream || other == default_stream);
    if ((other == stream || takes_turns) && is_pending (other->last))
      operation->earlier.push_back (other->last);
  }
  return stream->last = operation;
}

CUstream
emulator::find_stream (CUstream stream)
{
  if (!stream)
    return &current_context ()->default_stream;
  require_object (stream);
  return stream;
}

void
emulator::queue (CUstream stream, Work work)
{
  stream = find_stream (stream);
  if (stream->captured)
    capture (stream, std::move (work));
  else
    append (stream, std::move (work));
}

void
emulator::finish_context (CUcontext context, bool only_blocking)
{
  for (CUstream stream : context->streams)
    if (stream->is_blocking || !only_blocking)
      finish (stream->last);
}

CUresult
cuStreamCreate (CUstream *stream, unsigned flags)
{
  EMULATOR_LOCK;
  if (must_fail (EMULATOR_ALLOCATIONS))
    return CUDA_ERROR_OUT_OF_MEMORY;
  *stream = new CUstream_st{ current_context (), !(flags & CU_STREAM_NON_BLOCKING) };
  current_context ()->streams.push_back (*stream);
  add_object (*stream);
  return CUDA_SUCCESS;
}

CUresult
cuStreamDestroy (CUstream stream)
{
  EMULATOR_LOCK;
  remove_object (stream);
  finish (append (stream, {}));
  std::erase (stream->context->streams, stream);
  delete stream;
  return CUDA_SUCCESS;
}

CUresult
cuStreamSynchronize (CUstream stream)
{
  EMULATOR_LOCK;
  return wait_for (append (find_stream (stream), {}));
}

CUresult
cuStreamWaitEvent (CUstream stream, CUevent event, unsigned /* flags */)
{
  EMULATOR_LOCK;
  require_object (event);
  Operation &wait = *append (find_stream (stream), {});
  if (is_pending (event->operation))
    wait.earlier.push_back (event->operation);
  return CUDA_SUCCESS;
}

CUresult
cuEventCreate (CUevent *event, unsigned flags)
{
  EMULATOR_LOCK;
  if (must_fail (EMULATOR_ALLOCATIONS))
    return CUDA_ERROR_OUT_OF_MEMORY;
  *event = new CUevent_st{ current_context (), !(flags & CU_EVENT_DISABLE_TIMING) };
  add_object (*event);
  return CUDA_SUCCESS;
}

CUresult
cuEventDestroy (CUevent event)
{
  EMULATOR_LOCK;
  remove_object (event);
  delete event;
  return CUDA_SUCCESS;
}

CUresult
cuEventRecord (CUevent event, CUstream stream)
{
  EMULATOR_LOCK;
  require_object (event);
  stream = find_stream (stream);
  if (stream->context != event->context)
    fault ("an event is recorded on a stream of another context");
  event->operation = append (stream, {});
  event->queries = 0;
  return CUDA_SUCCESS;
}

/* Polling ends too, but never at once. */
CUresult
cuEventQuery (CUevent event)
{
  EMULATOR_LOCK;
  require_object (event);
  return is_pending (event->operation) && ++event->queries < 3 ? CUDA_ERROR_NOT_READY : wait_for (event->operation);
}

CUresult
cuEventSynchronize (CUevent event)
{
  EMULATOR_LOCK;
  require_object (event);
  return wait_for (event->operation);
}

CUresult
cuEventElapsedTime (float *milliseconds, CUevent start, CUevent end)
{
  EMULATOR_LOCK;
  for (CUevent event : { start, end }) {
    require_object (event);
    if (!event->operation || !event->keeps_time)
      return CUDA_ERROR_INVALID_VALUE;
    if (is_pending (event->operation))
      return CUDA_ERROR_NOT_READY;
  }
  *milliseconds = (float) (end->operation->microseconds - start->operation->microseconds) / 1000;
  return CUDA_SUCCESS;
}
