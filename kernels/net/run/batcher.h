/* What the runners of one network, precision and device share: the weights, a few lanes, and a queue of pictures. */
#pragma once

#include "lane.h"

typedef struct CudetBatcher CudetBatcher;

/* Finds the batcher for the stream's device, or makes it. */
CudetBatcher *cudet_batcher_join (CudetNet *net, CudetStream *stream, gboolean uses_half, GError **error);
void cudet_batcher_leave (CudetBatcher *batcher);

gboolean cudet_batcher_uses_half (const CudetBatcher *batcher);
/* A lane outside the queue, for the caller to free. */
CudetLane *cudet_batcher_new_lane (const CudetBatcher *batcher);

typedef struct {
  gboolean overflowed; /* one of these pictures did, and not another runner's */
  int largest_batch;
} CudetOutcome;

gboolean cudet_batcher_run (CudetBatcher *batcher, CudetStream *stream, const CudetPicture *pictures, int count,
    CudetOutcome *outcome, GError **error);
