/* Detections as GStreamer's analytics metadata.
 *
 * A GstAnalyticsODMtd has a label but neither a class number nor landmarks. Those are entries of our own in the same
 * meta, which the detection has a relation to: "class-number", an int32 that all objects of a class share, and
 * "landmarks", an array of CudetLandmark that follows the frame through scalers as the box does. A third,
 * "skipped", marks a frame that carries an earlier frame's result, and is an int32: how many frames earlier. */
#pragma once

#include "detect/labels.h"
#include "frame/mapping.h"
#include "nms/boxes.h"
#include "plugin.h"

#include <gst/analytics/analytics.h>

/* The meta's memory grows with the square of its entries. */
#define GST_CUDET_MAX_ANALYTICS_OBJECTS 10000

typedef struct {
  CudetDetections detections;     /* of one image, in host memory */
  const CudetLandmark *landmarks; /* `landmark_count` for each detection */
  int landmark_count;
  const CudetLabels *labels; /* NULL names classes by their numbers */
  /* Boxes are mapped, then clipped to its frame if it has a size, then rounded. */
  CudetMapping to_frame;
} GstCudetObjects;

/* Adds the objects, up to the limit above, to whatever the buffer has. The meta is there even with none. */
void gst_cudet_analytics_attach (GstBuffer *buffer, const GstCudetObjects *objects);

void gst_cudet_analytics_mark_skipped (GstBuffer *buffer, int age);
/* The age of the oldest result that the frame carries: zero unless a detector skipped it. */
int gst_cudet_analytics_age (GstBuffer *buffer);

/* A detection's class, or -1. */
int gst_cudet_analytics_class (const GstAnalyticsODMtd *detection);
/* Its landmarks, or NULL. */
const CudetLandmark *gst_cudet_analytics_landmarks (const GstAnalyticsODMtd *detection, int *count);
