/* What the suites that run GStreamer share: 1080p H.264, and its decoder. */
#pragma once

#include "bench.h"

#include <gst/analytics/analytics.h>

/* Starts GStreamer, and returns the clip as samples: its access units, or else its first frame as the device's
 * decoder gives it. The list is empty, and this says why, if the clip or the decoder is missing. */
GPtrArray *bench_video_samples (const Bench *bench, gboolean decoded, GError **error);
/* The part of a launch line that decodes one of so many streams, for g_free (). A GPU's frames stay in its memory. */
char *bench_video_decoder (const Bench *bench, int streams);
/* "cpu" or "cuda". */
const char *bench_device_option (const Bench *bench);

/* Waits that long, and is FALSE as soon as the bus has an error. */
gboolean bench_video_wait (GstBus *bus, GstClockTime time, GError **error);

typedef struct {
  int x, y, width, height;
  float score;
  GQuark label;
} BenchObject;

/* The frame's detections, as BenchObject. */
GArray *bench_video_objects (GstBuffer *frame);
