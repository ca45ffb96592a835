/* Reads all of a head's scores at the speed of the cache, to find the few anchors that are worth a closer look. */
#include "detect/decode_cpu.h"
#include "device/simd.h"

/* Four planes at a time, each read straight through, so that the prefetcher keeps up. */
static void
flag_planes (CudetValues values, int classes, int count, float floor, int32_t *flags)
{
  const int whole = count / CUDET_LANES * CUDET_LANES;
  for (int first = 0; first < classes; first += 4) {
    const float *planes[4];
    for (int plane = 0; plane < 4; plane++)
      planes[plane] = values.first + (size_t) MIN (first + plane, classes - 1) * values.step;
    for (int anchor = 0; anchor < whole; anchor += CUDET_LANES) {
      CudetVec peak = cudet_vec_splat (floor);
#pragma GCC unroll 4
      for (int plane = 0; plane < 4; plane++)
        peak = cudet_vec_max (cudet_vec_load (planes[plane] + anchor), peak);
      CudetIntVec found;
      memcpy (&found, flags + anchor, sizeof found);
      found |= peak > floor;
      memcpy (flags + anchor, &found, sizeof found);
    }
    for (int anchor = whole; anchor < count; anchor++)
      for (int plane = 0; plane < 4; plane++)
        flags[anchor] |= planes[plane][anchor] > floor;
  }
}

CUDET_INLINE int32_t
flag_row (CudetValues values, int classes, float floor)
{
  if (values.step != 1 || classes < CUDET_LANES) {
    int32_t found = 0;
    for (int index = 0; index < classes; index++)
      found |= cudet_value (values, index) > floor;
    return found;
  }
  CudetVec peak = cudet_vec_max (cudet_vec_load (values.first + classes - CUDET_LANES), cudet_vec_splat (floor));
  for (int index = 0; index < classes - CUDET_LANES; index += CUDET_LANES)
    peak = cudet_vec_max (cudet_vec_load (values.first + index), peak);
  return (int32_t) cudet_vec_bits (peak > floor);
}

void
CUDET_ISA_NAME (cudet_flag_anchors) (
    const CudetDecoding *decoding, CudetAnchor first, int count, float floor, int32_t *flags)
{
  const CudetLevel *level = &decoding->head.levels[first.level];
  const int classes = decoding->head.classes;
  const ptrdiff_t step = level->scores.anchor_step, objectness_step = level->objectness.anchor_step;
  CudetValues values = cudet_anchor_values (decoding, level->scores, first);

  if (cudet_has_objectness (decoding->head.score_coding)) {
    const float *objectness = cudet_anchor_values (decoding, level->objectness, first).first;
    for (int anchor = 0; anchor < count; anchor++)
      flags[anchor] = cudet_objectness_passes (decoding, objectness[anchor * objectness_step]);
  } else if (step == 1) {
    memset (flags, 0, count * sizeof *flags);
    flag_planes (values, classes, count, floor, flags);
  } else {
    for (int anchor = 0; anchor < count; anchor++)
      flags[anchor] = flag_row ((CudetValues) { values.first + anchor * step, values.step }, classes, floor);
  }
}
