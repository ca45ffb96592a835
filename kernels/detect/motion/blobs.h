/* From the listed cells to objects. Each step runs once for each cell of the list, in any order or all at once, and
 * ends before the next begins. */
#pragma once

#include "conv/activate.h"
#include "stages.h"

/* A blob is cut at a column that is under this many tenths of the tallest on each side. */
#define WAIST_TENTHS 8
/* The area, in cells, that scores one half. */
#define MIDDLING_AREA 72

typedef enum {
  CUDET_BLOBS_START,
  CUDET_BLOBS_JOIN,
  CUDET_BLOBS_SPAN,
  CUDET_BLOBS_RESERVE,
  CUDET_BLOBS_OUTLINE,
  CUDET_BLOBS_CUT,
} CudetBlobStep;

/* A GPU's threads share these numbers. The CPU has the list to itself. */
#ifdef __cplusplus
#define CUDET_RAISE(place, value) atomicMax (place, value)
#define CUDET_LOWER(place, value) atomicMin (place, value)
#define CUDET_TAKE(place, amount) atomicAdd (place, amount)
#define CUDET_REPLACE(place, old, value) (atomicCAS (place, old, value) == (old))
#else
#define CUDET_RAISE(place, value) (*(place) = MAX (*(place), value))
#define CUDET_LOWER(place, value) (*(place) = MIN (*(place), value))
#define CUDET_TAKE(place, amount) ((*(place) += (amount)) - (amount))
#define CUDET_REPLACE(place, old, value) (*(place) = (value), true)
#endif

CUDET_VEC_FUNCTION bool
cudet_blob_has (const CudetMotionArguments *arguments, int cell)
{
  return cell >= 0 && cell < arguments->width * arguments->height &&
      arguments->density[cell] > arguments->density_threshold;
}

/* It shortens the path as it goes. That is safe among threads, since any ancestor is as good as the parent. */
CUDET_VEC_FUNCTION int
cudet_blob_root (volatile CudetBlobCell *cells, int cell)
{
  for (int parent = cells[cell].parent; parent != cell;) {
    const int grandparent = cells[parent].parent;
    if (grandparent != parent)
      cells[cell].parent = grandparent;
    cell = parent;
    parent = grandparent;
  }
  return cell;
}

CUDET_VEC_FUNCTION void
cudet_blob_join (CudetBlobCell *cells, int a, int b)
{
  do {
    const int root_a = cudet_blob_root (cells, a), root_b = cudet_blob_root (cells, b);
    a = root_a < root_b ? root_a : root_b;
    b = root_a < root_b ? root_b : root_a;
  } while (a != b && !CUDET_REPLACE (&cells[b].parent, b, a));
}

/* Makes an object of the columns from `left` to the one before `right`, unless they are only a speck. */
CUDET_VEC_FUNCTION void
cudet_blob_emit (const CudetMotionArguments *arguments, const CudetBlobColumn *columns, int origin, int left, int right)
{
  CudetMotionObject object = { origin + left, arguments->height, origin + right, 0, 0 };
  for (int x = left; x < right; x++) {
    object.top = columns[x].top < object.top ? columns[x].top : object.top;
    object.bottom = columns[x].bottom > object.bottom ? columns[x].bottom : object.bottom;
    object.area += columns[x].area;
  }
  if (object.area >= CUDET_MOTION_LEAST_AREA) {
    const int cell = columns[left].top * arguments->width + object.left;
    arguments->objects[cell] = object;
    arguments->object_flags[cell] = 1;
  }
}

/* Things that pass side by side touch, and leave a waist in their blob's outline. The outline is used in place of the
 * area so that a hole, such as a car's window, makes no waist. */
CUDET_VEC_FUNCTION void
cudet_blob_cut (const CudetMotionArguments *arguments, CudetBlobCell root)
{
  const CudetBlobColumn *columns = arguments->columns + root.columns;
  const int width = root.right - root.left + 1;
  int left = 0, peak = 0, waist = 0, waist_height = 0;
  for (int x = 0; x < width; x++) {
    const int height = columns[x].bottom - columns[x].top, lesser = height < peak ? height : peak;
    if (10 * waist_height < WAIST_TENTHS * lesser && lesser - waist_height >= 4) {
      cudet_blob_emit (arguments, columns, root.left, left, waist);
      left = waist + 1;
      peak = 0;
    }
    if (height > peak || height < waist_height) {
      peak = height > peak ? height : peak;
      waist = x;
      waist_height = height;
    }
  }
  cudet_blob_emit (arguments, columns, root.left, left, width);
}

/* Only the ends of a column's run of cells add to the blob, which spares most of the atomic operations. */
CUDET_VEC_FUNCTION void
cudet_blob_outline (const CudetMotionArguments *arguments, int cell)
{
  const int width = arguments->width;
  const bool starts = !cudet_blob_has (arguments, cell - width), ends = !cudet_blob_has (arguments, cell + width);
  if (!starts && !ends)
    return;
  const CudetBlobCell *root = &arguments->cells[cudet_blob_root (arguments->cells, cell)];
  const int y = cell / width;
  CudetBlobColumn *column = &arguments->columns[root->columns + cell % width - root->left];
  CUDET_LOWER (&column->top, y);
  CUDET_RAISE (&column->bottom, y + 1);
  (void) CUDET_TAKE (&column->area, ends * (y + 1) - starts * y);
}

CUDET_VEC_FUNCTION void
cudet_blobs_step (const CudetMotionArguments *arguments, CudetBlobStep step, int cell)
{
  CudetBlobCell *cells = arguments->cells;
  const int width = arguments->width;
  switch (step) {
  case CUDET_BLOBS_START: {
    const CudetBlobCell alone = { cudet_blob_has (arguments, cell - width) ? cell - width : cell, width, 0, 0 };
    cells[cell] = alone;
    *arguments->columns_used = 0;
    break;
  }
  case CUDET_BLOBS_JOIN:
    /* Two columns are joined where they first touch. */
    if (cudet_blob_has (arguments, cell - 1) &&
        !(cudet_blob_has (arguments, cell - width) && cudet_blob_has (arguments, cell - width - 1)) && cell % width)
      cudet_blob_join (cells, cell, cell - 1);
    break;
  case CUDET_BLOBS_SPAN:
    if (cudet_blob_has (arguments, cell - width)) {
      /* Every cell of a run shortens the path at once, so that its last cell is not left a long walk. */
      cudet_blob_root (cells, cell);
    } else {
      CudetBlobCell *root = &cells[cudet_blob_root (cells, cell)];
      CUDET_LOWER (&root->left, cell % width);
      CUDET_RAISE (&root->right, cell % width);
    }
    break;
  case CUDET_BLOBS_RESERVE:
    if (cells[cell].parent == cell) {
      const int count = cells[cell].right - cells[cell].left + 1, first = CUDET_TAKE (arguments->columns_used, count);
      const CudetBlobColumn empty = { arguments->height, 0, 0 };
      cells[cell].columns = first;
      for (int column = first; column < first + count; column++)
        arguments->columns[column] = empty;
    }
    break;
  case CUDET_BLOBS_OUTLINE:
    cudet_blob_outline (arguments, cell);
    break;
  case CUDET_BLOBS_CUT:
    if (cells[cell].parent == cell)
      cudet_blob_cut (arguments, cells[cell]);
    break;
  }
}

/* Writes one anchor of the output, once the list holds the objects' cells. */
CUDET_VEC_FUNCTION void
cudet_blobs_report (const CudetMotionArguments *arguments, int anchor)
{
  CudetMotionObject object = { 0, 0, 0, 0, 0 };
  if (anchor < *arguments->count) {
    object = arguments->objects[arguments->list[anchor]];
    arguments->object_flags[arguments->list[anchor]] = 0;
  }
  const float values[5] = { (float) (object.left + object.right) / 2, (float) (object.top + object.bottom) / 2,
    (float) (object.right - object.left), (float) (object.bottom - object.top),
    (float) object.area / (float) (object.area + MIDDLING_AREA) };
  for (int row = 0; row < 5; row++)
    arguments->output[row * arguments->anchors + anchor] = values[row];
}
