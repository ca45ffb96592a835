/* The emulated driver's objects. Misuse that a real driver might let pass is a fault here. */
#pragma once

#include "control.h"
#include "machine.h"

#include <cuda.h>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

namespace emulator
{

using Work = std::function<void ()>;

/* Queued work. It runs only when the host waits for it, or for something behind it. */
struct Operation {
  Work work;
  std::vector<std::shared_ptr<Operation>> earlier;
  bool is_done = false;
  int64_t microseconds = 0; /* when it was done */
};

/* Each entry point holds this while it runs, kernels included. */
extern std::recursive_mutex driver_mutex;
#define EMULATOR_LOCK const std::lock_guard lock (emulator::driver_mutex)

/* Counts an allocation, launch or wait, and says whether a test has asked for it to fail. */
bool must_fail (EmulatorCounter counter);
void count_bytes (long change);

void add_object (const void *object);
void remove_object (const void *object);
void require_object (const void *object);

/* The calling thread's. It faults without one. */
CUcontext current_context ();
/* NULL is the present context's default stream. */
CUstream find_stream (CUstream stream);
/* Queues the work, or adds it to the graph that the stream is capturing. */
void queue (CUstream stream, Work work);
void capture (CUstream stream, Work work);
/* Runs what is queued on the context's blocking streams, or on all of them. */
void finish_context (CUcontext context, bool only_blocking);

} // namespace emulator

struct CUstream_st {
  CUcontext context;
  bool is_blocking; /* it takes turns with the default stream */
  std::shared_ptr<emulator::Operation> last = {};
  CUgraph captured = nullptr;
  CUstreamCaptureStatus capture_status = CU_STREAM_CAPTURE_STATUS_NONE;
  std::vector<CUgraphNode> capture_ends = {};
};

struct CUctx_st {
  CUdevice device;
  CUstream_st default_stream = { this, true };
  std::vector<CUstream> streams = { &default_stream };
};
