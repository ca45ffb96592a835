/* The memory and the graphs that one batch at a time runs in. Any stream may drive it, one after another. */
#pragma once

#include "program.h"

#define CUDET_MAX_BATCH 32

typedef struct CudetLane CudetLane;

/* It has no room yet. */
CudetLane *cudet_lane_new (const CudetProgram *program, const CudetInputInfo *input);
void cudet_lane_free (CudetLane *lane);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (CudetLane, cudet_lane_free)

/* The largest batch that it takes. */
int cudet_lane_limit (const CudetLane *lane);
/* Makes room for a batch. After a failure, the room that the lane already has becomes its limit. */
gboolean cudet_lane_reserve (CudetLane *lane, int batch, GError **error);
/* Records the graph for a batch now, and not at its first run. */
gboolean cudet_lane_record (CudetLane *lane, CudetStream *stream, int batch, GError **error);

/* Makes a picture the batch's member number `slot`. */
gboolean cudet_lane_put (CudetLane *lane, CudetStream *stream, int slot, const CudetPicture *picture, GError **error);
/* Runs the first `batch` slots and waits. `overflowed` says whether any of them left float16's range. */
gboolean cudet_lane_run (CudetLane *lane, CudetStream *stream, int batch, gboolean *overflowed, GError **error);
/* Runs the first slot: see cudet_runner_profile (). */
GArray *cudet_lane_profile (CudetLane *lane, CudetStream *stream, GError **error);
