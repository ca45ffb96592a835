/* What compaction's front hands to its back ends. */
#pragma once

#include "compact/look_back.h"
#include "device/launcher.h"
#include "nms/boxes.h"

/* `batch` arrays, each of `rows` rows. Elements are numbered within their array, without the padding between rows. */
typedef struct {
  const void *values;
  CudetType type;
  int batch, rows, width;
  size_t pitch;    /* in bytes, from one row to the next and from an array's last row to the next array */
  float threshold; /* for floats */
  int lowest;      /* the lowest byte that is kept, from 0 to 255 */
} CudetCompactInput;

/* A mask's tiles, and an array for their peaks. */
typedef struct {
  const uint8_t *pixels;
  int width, height, pitch;
  int size, columns, rows;
  uint8_t *peaks;
} CudetTiles;

/* Fills in the candidate at `position` for a tile with that peak. */
CUDET_INLINE void
cudet_tile_to_candidate (const CudetTiles *tiles, int tile, const CudetCandidates *candidates, size_t position)
{
  const int row = tile / tiles->columns, column = tile - row * tiles->columns;
  const uint8_t peak = tiles->size == 1 ? tiles->pixels[(size_t) row * tiles->pitch + column] : tiles->peaks[tile];
  const float size = (float) tiles->size, left = ((float) column - 0.5f) * size, top = ((float) row - 0.5f) * size;
  const CudetBox box = { left, top, left + 2 * size, top + 2 * size };
  ((CudetBox *) candidates->boxes)[position] = box;
  candidates->scores[position] = (float) peak / 255.0f;
  if (candidates->classes)
    candidates->classes[position] = 0;
}

/* How a GPU divides the work. A word is 32 elements, and a block is 8 warps. */
typedef struct {
  int words_per_warp, words_per_row, blocks_per_array;
  CudetLookBack *look_back;
} CudetCompactPlan;

/* Sets all of the plan but `look_back`. It launches nothing. */
CUDET_LAUNCHER cudet_compact_plan (const CudetGpu *gpu, const CudetCompactInput *input, CudetCompactPlan *plan);
/* With `tiles`, it fills in the rest of the candidates too. Otherwise it writes their indices and counts alone. */
CUDET_LAUNCHER cudet_compact_launch (const CudetQueue *queue, const CudetCompactInput *input,
    const CudetCompactPlan *plan, const CudetTiles *tiles, const CudetCandidates *results);
CUDET_LAUNCHER cudet_peaks_launch (const CudetQueue *queue, const CudetTiles *tiles);
