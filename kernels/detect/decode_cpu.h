/* The CPU's first pass over a head. */
#pragma once

#include "detect/anchor.h"
#include "device/operation.h"

#define CUDET_PLANES_AT_ONCE 8

/* Each bit of an anchor's flags stands for this many consecutive classes. Those of a clear bit do not pass. */
CUDET_INLINE int
cudet_classes_per_flag (int classes)
{
  return ((classes - 1) / (32 * CUDET_PLANES_AT_ONCE) + 1) * CUDET_PLANES_AT_ONCE;
}

/* Flags the anchors that may pass, among `count` of one level from `first` on. `flags` starts at that anchor. An anchor
 * may pass if its objectness does, or, where it has none, if the value of one of its classes is greater than `floor`.
 */
typedef void CudetFlagAnchors (
    const CudetDecoding *decoding, CudetAnchor first, int count, float floor, int32_t *flags);

CUDET_ISA_DECLARE (CudetFlagAnchors, cudet_flag_anchors);
