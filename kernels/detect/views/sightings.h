/* Decides which of the views' detections are one object. */
#pragma once

#include "detect/views.h"

/* What one view saw of one object. */
typedef struct {
  CudetBox box; /* with its corners in order */
  float score;
  int32_t class_index, index, view;
  CudetLandmark *landmarks;
} CudetSighting;

/* Leaves one sighting of each object in the list, by view and then as they were. It may change their landmarks. */
void cudet_sightings_merge (GArray *sightings, const CudetMergeParams *params);
