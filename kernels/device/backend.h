/* What the CPU and CUDA each supply behind device.h. cuda/ defines the two constructors of GPU devices, or no_cuda.c
 * does in its place. */
#pragma once

#include "operation.h"

#include <stdatomic.h>

#define CUDET_MEMORY_ALIGNMENT 256

/* Each member does the work of the public function of the same name. Sizes are never zero. The `*_init` members fill
 * in an object that already has its device, and the `*_clear` members are also called after they fail. The CPU
 * leaves out those that have nothing to do there. */
typedef struct {
  void *(*memory_new) (CudetDevice *device, CudetMemoryKind kind, size_t size, GError **error);
  void (*memory_free) (CudetDevice *device, CudetMemoryKind kind, void *memory);
  gboolean (*copy) (CudetStream *stream, void *to, const void *from, size_t size, GError **error);
  gboolean (*fill) (CudetStream *stream, void *memory, uint8_t value, size_t size, GError **error);

  gboolean (*stream_init) (CudetStream *stream, GError **error);
  void (*stream_clear) (CudetStream *stream);
  gboolean (*stream_wait) (CudetStream *stream, GError **error);
  gboolean (*stream_follow) (CudetStream *stream, void *cuda_stream, GError **error);
  gboolean (*stream_wait_event) (CudetStream *stream, CudetEvent *event, GError **error);

  const CudetQueue *(*launch_begin) (CudetStream *stream);
  gboolean (*launch_end) (CudetStream *stream, const char *what, GError **error);

  gboolean (*event_init) (CudetEvent *event, GError **error);
  void (*event_clear) (CudetEvent *event);
  gboolean (*event_record) (CudetEvent *event, CudetStream *stream, GError **error);
  gboolean (*event_wait) (CudetEvent *event, GError **error);
  gboolean (*event_elapsed) (CudetEvent *start, CudetEvent *end, double *microseconds, GError **error);

  gboolean (*graph_init) (CudetGraph *graph, GError **error);
  void (*graph_clear) (CudetGraph *graph);
  gboolean (*graph_run) (CudetGraph *graph, GError **error);
} CudetBackend;

struct CudetDevice {
  const CudetBackend *backend;
  atomic_int references;
  char *name;
  CudetCpuLevel cpu_level;
  CudetGpu gpu;  /* zero on the CPU */
  void *context; /* a CUcontext, or NULL on the CPU */
  void *owner;
  GDestroyNotify release;
};

struct CudetStream {
  CudetDevice *device;
  GArray *scratch;
  CudetQueue queue;
  /* While a graph is recorded, work goes to a stream of its own, and this is the one that the graph will run on. */
  void *stream_behind_recording;
  void *marker;     /* the cudaEvent_t that waits go through */
  int launch_error; /* why the launch under way had no context */
};

struct CudetEvent {
  CudetDevice *device;
  void *handle;
  gboolean recorded;
  int64_t nanoseconds; /* the CPU's clock when it was recorded */
};

struct CudetGraph {
  CudetStream *stream;
  CudetDevice *device;
  CudetGraphParams params;
  void *handle;
};

/* A device with one reference, for a back end to fill in. */
CudetDevice *cudet_device_new (const CudetBackend *backend);

/* The error of an allocation that failed. Returns NULL. */
void *cudet_memory_fail (const CudetDevice *device, size_t size, GError **error);
