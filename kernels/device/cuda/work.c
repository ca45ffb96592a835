/* Memory, streams, launches and events on a GPU. */
#include "work.h"

#include "runtime.h"

#include <stdatomic.h>

/* Waking a thread takes tens of microseconds, which is as long as a short wait itself. */
#define SPIN_MICROSECONDS 100

static void *
memory_new (CudetDevice *device, CudetMemoryKind kind, size_t size, GError **error)
{
  CUdeviceptr address = 0;
  void *pinned = NULL;
  CUresult result = kind == CUDET_MEMORY_DEVICE
      ? CUDET_DRIVER_CALL (device, cuMemAlloc (&address, size))
      : CUDET_DRIVER_CALL (
            device, cuMemHostAlloc (&pinned, size, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP));
  if (result == CUDA_ERROR_OUT_OF_MEMORY)
    return cudet_memory_fail (device, size, error);
  if (!cudet_driver_check (result, "allocate memory", error))
    return NULL;
  return kind == CUDET_MEMORY_DEVICE ? (void *) (uintptr_t) address : pinned;
}

static void
memory_free (CudetDevice *device, CudetMemoryKind kind, void *memory)
{
  if (kind == CUDET_MEMORY_DEVICE)
    (void) CUDET_DRIVER_CALL (device, cuMemFree ((uintptr_t) memory));
  else
    (void) CUDET_DRIVER_CALL (device, cuMemFreeHost (memory));
}

static gboolean
copy (CudetStream *stream, void *to, const void *from, size_t size, GError **error)
{
  return CUDET_DRIVER_TRY (stream->device, cuMemcpyAsync ((uintptr_t) to, (uintptr_t) from, size, stream->queue.stream),
      "copy memory", error);
}

static gboolean
fill (CudetStream *stream, void *memory, uint8_t value, size_t size, GError **error)
{
  return CUDET_DRIVER_TRY (
      stream->device, cuMemsetD8Async ((uintptr_t) memory, value, size, stream->queue.stream), "fill memory", error);
}

static gboolean
record (CudetDevice *device, CUevent event, CUstream stream, GError **error)
{
  return CUDET_DRIVER_TRY (device, cuEventRecord (event, stream), "record an event", error);
}

static gboolean
hold_back (CudetStream *stream, CUevent event, GError **error)
{
  return CUDET_DRIVER_TRY (
      stream->device, cuStreamWaitEvent (stream->queue.stream, event, 0), "order two streams", error);
}

/* A context's own way to wait is to spin, and it may be another's context. Our events ask to sleep instead.
 * Only a thread that waits alone spins first: behind other streams' work a wait is long, and many would burn cores. */
static gboolean
wait_for (CudetDevice *device, CUevent event, GError **error)
{
  static atomic_int waiting;
  waiting++;
  int64_t deadline = g_get_monotonic_time () + SPIN_MICROSECONDS;
  CUresult result;
  do
    result = CUDET_DRIVER_CALL (device, cuEventQuery (event));
  while (result == CUDA_ERROR_NOT_READY && waiting == 1 && g_get_monotonic_time () < deadline);
  if (result == CUDA_ERROR_NOT_READY)
    result = CUDET_DRIVER_CALL (device, cuEventSynchronize (event));
  waiting--;
  return cudet_driver_check (result, "finish its work", error);
}

static gboolean
stream_init (CudetStream *stream, GError **error)
{
  CUstream handle = NULL;
  if (!CUDET_DRIVER_TRY (stream->device, cuStreamCreate (&handle, CU_STREAM_NON_BLOCKING), "make a stream", error))
    return FALSE;
  stream->queue.stream = handle;
  CUevent marker = NULL;
  if (!CUDET_DRIVER_TRY (stream->device, cuEventCreate (&marker, CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING),
          "make an event", error))
    return FALSE;
  stream->marker = marker;
  return TRUE;
}

static gboolean
stream_wait (CudetStream *stream, GError **error)
{
  return record (stream->device, stream->marker, stream->queue.stream, error) &&
      wait_for (stream->device, stream->marker, error);
}

static void
stream_clear (CudetStream *stream)
{
  if (stream->marker) {
    stream_wait (stream, NULL);
    (void) CUDET_DRIVER_CALL (stream->device, cuEventDestroy (stream->marker));
  }
  if (stream->queue.stream)
    (void) CUDET_DRIVER_CALL (stream->device, cuStreamDestroy (stream->queue.stream));
}

/* A wait takes the event as it is at that moment, so the marker is free again at once. */
static gboolean
stream_follow (CudetStream *stream, void *cuda_stream, GError **error)
{
  return record (stream->device, stream->marker, cuda_stream, error) && hold_back (stream, stream->marker, error);
}

static gboolean
stream_wait_event (CudetStream *stream, CudetEvent *event, GError **error)
{
  return hold_back (stream, event->handle, error);
}

static const CudetQueue *
launch_begin (CudetStream *stream)
{
  stream->launch_error = (int) cudet_driver.cuCtxPushCurrent (stream->device->context);
  return &stream->queue;
}

static gboolean
launch_end (CudetStream *stream, const char *what, GError **error)
{
  const char *problem = cudet_runtime_take_error ();
  if (!cudet_driver_check ((CUresult) stream->launch_error, "use the context", error))
    return FALSE;
  cudet_driver_leave (CUDA_SUCCESS);
  return !problem || CUDET_FAIL (error, DEVICE, "CUDA could not run %s: %s", what, problem);
}

static gboolean
event_init (CudetEvent *event, GError **error)
{
  CUevent handle = NULL;
  if (!CUDET_DRIVER_TRY (event->device, cuEventCreate (&handle, CU_EVENT_BLOCKING_SYNC), "make an event", error))
    return FALSE;
  event->handle = handle;
  return TRUE;
}

static void
event_clear (CudetEvent *event)
{
  if (event->handle)
    (void) CUDET_DRIVER_CALL (event->device, cuEventDestroy (event->handle));
}

static gboolean
event_record (CudetEvent *event, CudetStream *stream, GError **error)
{
  return record (event->device, event->handle, stream->queue.stream, error);
}

static gboolean
event_wait (CudetEvent *event, GError **error)
{
  return wait_for (event->device, event->handle, error);
}

static gboolean
event_elapsed (CudetEvent *start, CudetEvent *end, double *microseconds, GError **error)
{
  float milliseconds = 0;
  if (!CUDET_DRIVER_TRY (
          start->device, cuEventElapsedTime (&milliseconds, start->handle, end->handle), "time its work", error))
    return FALSE;
  *microseconds = milliseconds * 1000.0;
  return TRUE;
}

const CudetBackend cudet_cuda_backend = {
  .memory_new = memory_new,
  .memory_free = memory_free,
  .copy = copy,
  .fill = fill,
  .stream_init = stream_init,
  .stream_clear = stream_clear,
  .stream_wait = stream_wait,
  .stream_follow = stream_follow,
  .stream_wait_event = stream_wait_event,
  .launch_begin = launch_begin,
  .launch_end = launch_end,
  .event_init = event_init,
  .event_clear = event_clear,
  .event_record = event_record,
  .event_wait = event_wait,
  .event_elapsed = event_elapsed,
  .graph_init = cudet_cuda_graph_init,
  .graph_clear = cudet_cuda_graph_clear,
  .graph_run = cudet_cuda_graph_run,
};
