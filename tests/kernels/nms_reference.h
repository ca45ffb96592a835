/* Suppression as its rules state it, for the tests and the benchmarks to check against. It shares no code with the
 * library. */
#pragma once

#include "nms/nms.h"

/* One image on the host. A list of candidates has one column, and may name its classes. */
typedef struct {
  const CudetBox *boxes;
  const float *scores;    /* [count][columns] */
  const int32_t *classes; /* NULL means the column */
  int count, columns;
  bool box_per_column;
} NmsImage;

typedef struct {
  CudetBox box; /* clipped */
  float score;
  int32_t class_number, position;
} NmsRow;

/* The result, as an array of NmsRow. */
GArray *nms_reference (const CudetNmsParams *params, const NmsImage *image);
