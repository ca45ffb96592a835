/* A detector that needs no model file: it finds what moves against the background that it learns. */
#pragma once

#include "../frame/frame.h"

CUDET_BEGIN_PUBLIC

/* The output is float32 [1, 5, CUDET_MOTION_ANCHORS], laid out as YOLOv8's with one class: a row each of centre x,
 * centre y, width, height and score. An anchor without an object is all zeros. */
#define CUDET_MOTION_ANCHORS 4096
#define CUDET_MOTION_OUTPUT_SIZE (sizeof (float) * 5 * CUDET_MOTION_ANCHORS)

/* The background of one video. */
typedef struct CudetMotion CudetMotion;

/* The stream must outlive it. */
CudetMotion *cudet_motion_new (CudetStream *stream, GError **error);
/* Waits for the queued work first. */
void cudet_motion_free (CudetMotion *motion);

/* Queues the work for the next frame, and does not wait. `output` is device memory of CUDET_MOTION_OUTPUT_SIZE bytes,
 * and may differ on each run. `mapping` takes its boxes to the frame, and is set before the call returns.
 * The first frame, and the first of a new size, only teaches the background. */
gboolean cudet_motion_run (
    CudetMotion *motion, const CudetFrame *frame, float *output, CudetMapping *mapping, GError **error);
/* Forgets the background, as after a seek. */
void cudet_motion_reset (CudetMotion *motion);
/* Watches only that part of the frames from now on. A new area starts a new background. */
void cudet_motion_set_area (CudetMotion *motion, CudetArea area);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CudetMotion, cudet_motion_free)

CUDET_END_PUBLIC
