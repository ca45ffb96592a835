/* One run of the suite `pipeline`. */
#pragma once

#include "video.h"

/* What is not measured is NaN. */
typedef struct {
  int streams;
  double fps, frame_us; /* of all streams together; the second is the median over a few stretches of the run */
  double latency_ms[3]; /* from cudaconv's input to the sink: the median, and the 95th and 99th percentiles */
  double cores;         /* the process's processor time over the wall clock's */
  double host_mib;      /* the process's resident memory */
  double gpu_mib;       /* of all processes on the first GPU */
} PipelineResult;

/* Loops the clip's access units in each stream. A NULL model leaves the decoder alone. It fails unless every stream
 * finds the same objects in a frame. */
gboolean pipeline_measure (
    const Bench *bench, GPtrArray *clip, const char *model, int streams, PipelineResult *result, GError **error);
