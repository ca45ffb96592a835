/* Greedy non-maximum suppression: go through the boxes by falling score, and keep each one unless a kept box of its
 * class overlaps it by more than the threshold.
 *
 *     CudetNmsParams params = { .iou_threshold = 0.45f, .max_total = 300 };
 *     if (!cudet_nms (stream, &params, &candidates, &detections, error) || !cudet_stream_wait (stream, error))
 *       return FALSE;
 *
 * It is exact for any number of boxes, and every back end gives the same result, bit for bit. Overlap is intersection
 * over union in float32. A box without area overlaps nothing, and one with a NaN score or a coordinate that is not
 * finite is passed over. On a GPU all of it happens on the device. The stream's scratch memory grows in proportion to
 * the input, and a repeated call allocates nothing. */
#pragma once

#include "../device/device.h"
#include "boxes.h"

CUDET_BEGIN_PUBLIC

/* Suppresses a list of candidates. Rows past the count are left as they were. */
gboolean cudet_nms (CudetStream *stream, const CudetNmsParams *params, const CudetCandidates *candidates,
    const CudetDetections *detections, GError **error);
/* The most rows that it can give. */
int cudet_nms_rows (const CudetNmsParams *params, const CudetCandidates *candidates);

/* Suppresses each image of a dense batch, as TensorFlow's CombinedNonMaxSuppression does. Equal scores go by box, and
 * then by class. Image n's rows start at n * `detections->capacity`, and those past its count are zeros. */
gboolean cudet_nms_combined (CudetStream *stream, const CudetNmsParams *params, const CudetDenseBoxes *dense,
    const CudetDetections *detections, GError **error);
/* The rows of each image's padded result: `max_total`, or fewer with `pad_per_class`. With no `max_total`, the most
 * that can be kept. */
int cudet_nms_combined_rows (const CudetNmsParams *params, const CudetDenseBoxes *dense);

CUDET_END_PUBLIC
