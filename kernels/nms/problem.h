/* One call, as every back end sees it: how boxes are read, ordered and written.
 *
 * The work is a number of lists that do not affect each other: one for each image, or for each class of each image.
 * A list of candidates is a dense image with one score a box, whose classes and indices are looked up. */
#pragma once

#include "boxes.h"
#include "device/half.h"

#include <math.h>
#include <string.h>

/* Divides numbers below 2^30 by multiplying, which is several times faster on either device. */
typedef struct {
  uint32_t value, multiplier, shift;
} CudetDivisor;

CUDET_INLINE uint32_t
cudet_quotient (uint32_t number, CudetDivisor divisor)
{
  return (uint32_t) ((uint64_t) number * divisor.multiplier >> divisor.shift);
}

CUDET_INLINE uint32_t
cudet_remainder (uint32_t number, CudetDivisor divisor)
{
  return number - cudet_quotient (number, divisor) * divisor.value;
}

typedef struct {
  CudetNmsParams params; /* with real numbers for the limits and the clip, where the caller gave zeros */
  CudetDenseBoxes input;
  const int32_t *classes, *indices, *count; /* see CudetCandidates */
  CudetDetections output;
  CudetDivisor columns; /* the input's classes */
  bool is_dense;
  bool splits_classes; /* each class is a list, and the survivors of an image's lists are merged */
  bool counts_classes; /* a list has several classes, and one of them can reach its limit */
  int lists;           /* of each image */
  int length;          /* of each list, at most */
  int limit;           /* a list is finished when it has given this many boxes */
} CudetNmsProblem;

/* A box's turn: keys rise as scores fall. The low 31 bits are its position in its image's scores. No score is
 * NaN, so every key also has the bits of a normal, positive double, and compares like one. */
typedef uint64_t CudetKey;
#define CUDET_NO_KEY UINT64_MAX

CUDET_INLINE CudetKey
cudet_key (float score, uint32_t position)
{
  uint32_t bits;
  score += 0.0f; /* the two zeros are equal */
  memcpy (&bits, &score, sizeof bits);
  return (CudetKey) (bits >> 31 ? bits : bits ^ INT32_MAX) << 31 | position;
}

CUDET_INLINE uint32_t
cudet_key_position (CudetKey key)
{
  return key & INT32_MAX;
}

CUDET_INLINE float
cudet_nms_number (const void *numbers, CudetType type, size_t index)
{
  if (type == CUDET_TYPE_F32)
    return ((const float *) numbers)[index];
#ifdef __cplusplus
  return __half2float (((const __half *) numbers)[index]);
#else
  return cudet_half_to_float (((const uint16_t *) numbers)[index]);
#endif
}

CUDET_INLINE int
cudet_nms_length (const CudetNmsProblem *problem)
{
  int count = problem->count ? *problem->count : problem->length;
  return count < 0 ? 0 : count > problem->length ? problem->length : count;
}

/* Where a position of an image is in the whole array of scores. */
CUDET_INLINE size_t
cudet_nms_place (const CudetNmsProblem *problem, int image, uint32_t position)
{
  return (size_t) image * (uint32_t) (problem->input.count * problem->input.classes) + position;
}

CUDET_INLINE float
cudet_nms_score (const CudetNmsProblem *problem, int image, uint32_t position)
{
  return cudet_nms_number (
      problem->input.scores, problem->input.score_type, cudet_nms_place (problem, image, position));
}

CUDET_INLINE int32_t
cudet_nms_class (const CudetNmsProblem *problem, uint32_t position)
{
  return problem->classes ? problem->classes[position] : (int32_t) cudet_remainder (position, problem->columns);
}

CUDET_INLINE CudetBox
cudet_nms_box (const CudetNmsProblem *problem, int image, uint32_t position)
{
  const CudetDenseBoxes *input = &problem->input;
  size_t first = 4 *
      (input->box_per_class ? cudet_nms_place (problem, image, position)
                            : (size_t) image * input->count + cudet_quotient (position, problem->columns));
  CudetBox box = {
    cudet_nms_number (input->boxes, input->box_type, first),
    cudet_nms_number (input->boxes, input->box_type, first + 1),
    cudet_nms_number (input->boxes, input->box_type, first + 2),
    cudet_nms_number (input->boxes, input->box_type, first + 3),
  };
  return box;
}

/* Comparisons, because fminf () may give either zero. */
CUDET_INLINE float
cudet_nms_clamp (float value, float low, float high)
{
  value = low > value ? low : value;
  return high < value ? high : value;
}

CUDET_INLINE CudetBox
cudet_box_clip (CudetBox box, CudetBox clip)
{
  CudetBox clipped = {
    cudet_nms_clamp (box.x1, clip.x1, clip.x2),
    cudet_nms_clamp (box.y1, clip.y1, clip.y2),
    cudet_nms_clamp (box.x2, clip.x1, clip.x2),
    cudet_nms_clamp (box.y2, clip.y1, clip.y2),
  };
  return clipped;
}

CUDET_INLINE bool
cudet_nms_is_visible (const CudetNmsParams *params, CudetBox box)
{
  box = cudet_box_clip (box, params->clip);
  return fabsf (box.x2 - box.x1) >= params->min_size && fabsf (box.y2 - box.y1) >= params->min_size;
}

/* Writes one row of an image's result. CUDET_NO_KEY gives a row of zeros. */
CUDET_INLINE void
cudet_nms_write (const CudetNmsProblem *problem, int image, int row, CudetKey key)
{
  /* One wide store a box matters where the result crosses the bus to pinned memory. */
  typedef struct __attribute__ ((aligned (16), may_alias)) {
    CudetBox box;
  } Aligned;
  Aligned kept = { { 0, 0, 0, 0 } };
  float score = 0;
  int32_t position = 0, class_number = 0, index = 0;
  if (key != CUDET_NO_KEY) {
    position = (int32_t) cudet_key_position (key);
    kept.box = cudet_box_clip (cudet_nms_box (problem, image, position), problem->params.clip);
    score = cudet_nms_score (problem, image, position);
    class_number = cudet_nms_class (problem, position);
    index = problem->indices ? problem->indices[position] : (int32_t) cudet_quotient (position, problem->columns);
  }

  const CudetDetections *output = &problem->output;
  size_t place = (size_t) image * output->capacity + row;
  if ((uintptr_t) output->boxes % sizeof (Aligned))
    output->boxes[place] = kept.box;
  else if (output->boxes)
    ((Aligned *) output->boxes)[place] = kept;
  if (output->scores)
    output->scores[place] = score;
  if (output->classes)
    output->classes[place] = class_number;
  if (output->indices)
    output->indices[place] = index;
  if (output->positions)
    output->positions[place] = position;
}
