/* The motion detector's memory and stages: what its back ends share.
 *
 * The frame is scaled to a grid of cells. Then:
 *
 *   compare   lighting.h follows the light, and background.h marks the cells that changed
 *             a convolution counts the marks around each cell, and compaction lists the cells with enough
 *   group     blobs.h joins those cells into blobs, and cuts the blobs into objects
 *             compaction lists the objects
 *   report    each object becomes an anchor of the output
 *
 * Whatever threads add up is a whole number, so the result depends on no order. */
#pragma once

#include "device/launcher.h"

enum {
  CUDET_MOTION_CELLS = 1 << 16,  /* the most that a grid has */
  CUDET_MOTION_LEAST_AREA = 16,  /* of an object, in cells */
  CUDET_MOTION_MODEL_BLOCK = 32, /* the background is stored as [block of cells][field][cell] */
  CUDET_MOTION_MODEL_FIELDS = 9,
};

/* How the light changed from the background to this frame. All zeros means that there is no background yet. */
typedef struct {
  float gain[3], offset[3];
  int residual; /* the median of what those leave unexplained, in quarter levels */
  int frames;   /* 1 for the frame that starts a background, 2 for the next, and 3 from then on */
} CudetLighting;

/* A cell, as part of a blob. Only the blob's first cell, its root, has more than a parent. */
typedef struct {
  int parent;
  int left, right; /* the blob's first and last column */
  int columns;     /* where its outline starts */
} CudetBlobCell;

/* One column of a blob. `bottom` is the row after its last. */
typedef struct {
  int top, bottom, area;
} CudetBlobColumn;

typedef struct {
  int left, top, right, bottom, area;
} CudetMotionObject;

/* Each array has an entry for each cell. */
typedef struct {
  int width, height;
  float *picture; /* four floats a cell */
  float *background;
  CudetLighting *lighting;
  float *marks, *density;
  float density_threshold;

  int32_t *list, *count; /* the latest compaction */
  CudetBlobCell *cells;
  CudetBlobColumn *columns;
  int *columns_used;
  CudetMotionObject *objects; /* each at the top cell of its first column */
  uint8_t *object_flags;      /* all zeros between frames */

  float *output;
  int anchors;
} CudetMotionArguments;

typedef enum {
  CUDET_MOTION_COMPARE,
  CUDET_MOTION_GROUP,
  CUDET_MOTION_REPORT,
} CudetMotionStage;

CUDET_LAUNCHER cudet_motion_launch (
    const CudetQueue *queue, const CudetMotionArguments *arguments, CudetMotionStage stage);

#ifndef __cplusplus
#include "device/operation.h"

typedef void CudetMotionFunction (const CudetMotionArguments *arguments, CudetMotionStage stage);
CUDET_ISA_DECLARE (CudetMotionFunction, cudet_motion_stage);
#endif
