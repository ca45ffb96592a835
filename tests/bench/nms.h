/* What the two files of the suite `nms` share. */
#pragma once

#include "../kernels/nms_reference.h"
#include "bench.h"

/* Room for the result, until the end of the next bench_run (). */
gboolean bench_nms_detections (Bench *bench, int images, int capacity, CudetDetections *detections, GError **error);
/* Compares one image's result with an array of NmsRow, whose positions are `columns` to a box. */
gboolean bench_nms_check (
    CudetStream *stream, const CudetDetections *found, int image, GArray *expected, int columns, GError **error);
/* What the peers need of the parameters, as words, for g_free (). */
char *bench_nms_parameters (
    const char *form, const CudetNmsParams *params, int batch, int count, int classes, const GArray *expected);

gboolean bench_nms_head (Bench *bench, GError **error);
