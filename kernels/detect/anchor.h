/* The arithmetic of one anchor, for the CPU and for a CUDA thread. */
#pragma once

#include "compact/look_back.h"
#include "detect/head.h"
#include "device/launcher.h"
#include "frame/mapping.h"
#include "nms/boxes.h"

#include <math.h>

/* One call of cudet_decode (), as a plain value. */
typedef struct {
  CudetHead head;
  const float *tensors[CUDET_MAX_HEAD_TENSORS];
  CudetMapping mapping;
  float threshold;
  bool multi_label;
  CudetCandidates candidates;
  CudetLandmark *landmarks;
  CudetClassFilter filter;
} CudetDecoding;

/* The most blocks that cudet_decode_launch () starts. */
#define CUDET_DECODE_BLOCKS(anchors) ((size_t) (anchors) / 32 + 1)

CUDET_LAUNCHER cudet_decode_launch (const CudetQueue *queue, const CudetDecoding *decoding, CudetLookBack *look_back);

/* An anchor's number in the whole head, its level, and its number there. */
typedef struct {
  int index, level, place;
} CudetAnchor;

CUDET_INLINE CudetAnchor
cudet_anchor_find (const CudetHead *head, int index)
{
  CudetAnchor anchor = { index, 0, index };
  while (anchor.level + 1 < head->level_count && anchor.place >= head->levels[anchor.level].anchors)
    anchor.place -= head->levels[anchor.level++].anchors;
  return anchor;
}

/* An anchor's values of one field. */
typedef struct {
  const float *first;
  int step;
} CudetValues;

CUDET_INLINE CudetValues
cudet_anchor_values (const CudetDecoding *decoding, CudetField field, CudetAnchor anchor)
{
  const CudetValues values = { decoding->tensors[field.tensor] + (field.offset + anchor.place * field.anchor_step),
    field.value_step };
  return values;
}

CUDET_INLINE float
cudet_value (CudetValues values, int index)
{
  return values.first[(ptrdiff_t) (index * values.step)];
}

CUDET_INLINE bool
cudet_has_objectness (CudetScoreCoding coding)
{
  return coding == CUDET_SCORE_PRODUCT || coding == CUDET_SCORE_GEOMETRIC_MEAN;
}

CUDET_INLINE float
cudet_anchor_objectness (const CudetDecoding *decoding, CudetAnchor anchor)
{
  if (!cudet_has_objectness (decoding->head.score_coding))
    return 1;
  return *cudet_anchor_values (decoding, decoding->head.levels[anchor.level].objectness, anchor).first;
}

CUDET_INLINE float
cudet_score (CudetScoreCoding coding, float value, float objectness)
{
  switch (coding) {
  case CUDET_SCORE_PRODUCT:
    return value * objectness;
  case CUDET_SCORE_GEOMETRIC_MEAN:
    return sqrtf (value * objectness);
  case CUDET_SCORE_LOGIT:
    return 1 / (1 + expf (-value));
  case CUDET_SCORE_CLASS:
    break;
  }
  return value;
}

/* Beside an objectness the classes' values are probabilities, so most anchors fail before any of those is read. */
CUDET_INLINE bool
cudet_objectness_passes (const CudetDecoding *decoding, float objectness)
{
  const CudetScoreCoding coding = decoding->head.score_coding;
  return !cudet_has_objectness (coding) || cudet_score (coding, 1, objectness) > decoding->threshold;
}

CUDET_INLINE bool
cudet_class_passes (const CudetDecoding *decoding, int class_index, float score)
{
  return score > decoding->threshold &&
      (!decoding->filter.restricts || (decoding->filter.chosen[class_index / 32] >> class_index % 32 & 1));
}

/* A class and its value. The index is negative while no value has been seen that is a number above -infinity. */
typedef struct {
  float value;
  int index;
} CudetBestClass;

CUDET_INLINE CudetBestClass
cudet_no_class (void)
{
  const CudetBestClass none = { -INFINITY, -1 };
  return none;
}

/* Classes come in rising order, so the lowest of equals stays. */
CUDET_INLINE void
cudet_consider_class (CudetBestClass *best, int index, float value)
{
  if (value > best->value) {
    best->value = value;
    best->index = index;
  }
}

/* For each side, the mean of its bins' numbers under a softmax of their values. */
CUDET_INLINE void
cudet_distribution_means (CudetValues values, int bins, float means[4])
{
  float peaks[4] = { -INFINITY, -INFINITY, -INFINITY, -INFINITY }, totals[4] = { 0 }, moments[4] = { 0 };
  for (int bin = 0; bin < bins; bin++)
    for (int side = 0; side < 4; side++) {
      const float value = cudet_value (values, side * bins + bin);
      peaks[side] = value > peaks[side] ? value : peaks[side];
    }
  for (int bin = 0; bin < bins; bin++)
    for (int side = 0; side < 4; side++) {
      const float weight = expf (cudet_value (values, side * bins + bin) - peaks[side]);
      totals[side] += weight;
      moments[side] += weight * (float) bin;
    }
  for (int side = 0; side < 4; side++)
    means[side] = moments[side] / totals[side];
}

/* A point that the anchor gives as (x, y) lies at ((x + origin_x) * unit_x, (y + origin_y) * unit_y) in the input. */
typedef struct {
  float origin_x, origin_y, unit_x, unit_y;
} CudetAxes;

CUDET_INLINE CudetAxes
cudet_anchor_axes (const CudetHead *head, CudetAnchor anchor)
{
  CudetAxes axes = { 0, 0, head->unit_x, head->unit_y };
  if (cudet_box_needs_grid (head->box_coding)) {
    const int columns = head->levels[anchor.level].columns, row = anchor.place / columns;
    axes.origin_x = (float) (anchor.place - row * columns) + head->cell_point;
    axes.origin_y = (float) row + head->cell_point;
    axes.unit_x = axes.unit_y = (float) head->levels[anchor.level].stride;
  }
  return axes;
}

/* In the frame's pixels. */
CUDET_INLINE CudetBox
cudet_anchor_box (const CudetDecoding *decoding, CudetAnchor anchor)
{
  const CudetBoxCoding coding = decoding->head.box_coding;
  const CudetValues values = cudet_anchor_values (decoding, decoding->head.levels[anchor.level].box, anchor);
  float box[4];
  if (coding == CUDET_BOX_DISTRIBUTION)
    cudet_distribution_means (values, decoding->head.bins, box);
  else
    for (int side = 0; side < 4; side++)
      box[side] = cudet_value (values, side);

  if (coding == CUDET_BOX_CENTRE || coding == CUDET_BOX_GRID) {
    for (int axis = 0; axis < 2; axis++) {
      const float half = (coding == CUDET_BOX_GRID ? expf (box[axis + 2]) : box[axis + 2]) / 2;
      box[axis + 2] = box[axis] + half;
      box[axis] -= half;
    }
  } else if (coding != CUDET_BOX_CORNERS) {
    box[0] = -box[0];
    box[1] = -box[1];
  }

  const CudetAxes axes = cudet_anchor_axes (&decoding->head, anchor);
  float corners[4] = { (box[0] + axes.origin_x) * axes.unit_x, (box[1] + axes.origin_y) * axes.unit_y,
    (box[2] + axes.origin_x) * axes.unit_x, (box[3] + axes.origin_y) * axes.unit_y };
  cudet_mapping_box (&decoding->mapping, corners);
  const CudetBox result = { corners[0], corners[1], corners[2], corners[3] };
  return result;
}

CUDET_INLINE CudetLandmark
cudet_anchor_landmark (const CudetDecoding *decoding, CudetAnchor anchor, int index)
{
  const CudetHead *head = &decoding->head;
  const CudetValues values = cudet_anchor_values (decoding, head->levels[anchor.level].landmarks, anchor);
  const CudetAxes axes = cudet_anchor_axes (head, anchor);
  const int first = index * head->landmark_values;
  float point[2] = { (cudet_value (values, first) + axes.origin_x) * axes.unit_x,
    (cudet_value (values, first + 1) + axes.origin_y) * axes.unit_y };
  cudet_mapping_point (&decoding->mapping, point);
  const CudetLandmark landmark = { point[0], point[1],
    head->landmark_values > 2 ? cudet_value (values, first + 2) : 1 };
  return landmark;
}

/* All of a candidate but its landmarks. */
CUDET_INLINE void
cudet_candidate_write (
    const CudetCandidates *candidates, int position, int index, CudetBox box, int class_index, float score)
{
  ((CudetBox *) candidates->boxes)[position] = box;
  candidates->scores[position] = score;
  candidates->classes[position] = class_index;
  candidates->indices[position] = index;
}
