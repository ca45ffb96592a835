/* Reads all of a head's scores at the speed of the cache, to find the few anchors that are worth a closer look. */
#include "detect/decode_cpu.h"
#include "device/simd.h"

CUDET_INLINE void
add_flags (int32_t *flags, CudetIntVec added)
{
  CudetIntVec found;
  memcpy (&found, flags, sizeof found);
  found |= added;
  memcpy (flags, &found, sizeof found);
}

/* A few planes at a time, each read straight through, so that the prefetcher keeps up. Nearly nothing passes. */
static void
flag_planes (CudetValues values, int classes, int count, float floor, int32_t *flags)
{
  const int whole = count / (2 * CUDET_LANES) * (2 * CUDET_LANES);
  const CudetVec floors = cudet_vec_splat (floor);
  for (int first = 0; first < classes; first += CUDET_PLANES_AT_ONCE) {
    const int32_t flag = (int32_t) (1u << first / cudet_classes_per_flag (classes));
    const float *planes[CUDET_PLANES_AT_ONCE];
    for (int plane = 0; plane < CUDET_PLANES_AT_ONCE; plane++)
      planes[plane] = values.first + (size_t) MIN (first + plane, classes - 1) * values.step;
    for (int anchor = 0; anchor < whole; anchor += 2 * CUDET_LANES) {
      CudetVec left = floors, right = floors;
#pragma GCC unroll 8
      for (int plane = 0; plane < CUDET_PLANES_AT_ONCE; plane++) {
        left = cudet_vec_max (cudet_vec_load (planes[plane] + anchor), left);
        right = cudet_vec_max (cudet_vec_load (planes[plane] + anchor + CUDET_LANES), right);
      }
      if (G_UNLIKELY (cudet_vec_bits (cudet_vec_max (left, right) > floors))) {
        add_flags (flags + anchor, (left > floors) & flag);
        add_flags (flags + anchor + CUDET_LANES, (right > floors) & flag);
      }
    }
    for (int anchor = whole; anchor < count; anchor++)
      for (int plane = 0; plane < CUDET_PLANES_AT_ONCE; plane++)
        flags[anchor] |= planes[plane][anchor] > floor ? flag : 0;
  }
}

CUDET_INLINE bool
row_passes (CudetValues values, int classes, float floor)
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
  return cudet_vec_bits (peak > floor);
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
      flags[anchor] = -(int32_t) cudet_objectness_passes (decoding, objectness[anchor * objectness_step]);
  } else if (step == 1) {
    memset (flags, 0, count * sizeof *flags);
    flag_planes (values, classes, count, floor, flags);
  } else {
    for (int anchor = 0; anchor < count; anchor++)
      flags[anchor] =
          -(int32_t) row_passes ((CudetValues) { values.first + anchor * step, values.step }, classes, floor);
  }
}
