/* Compaction: the positions of the elements that pass a test, in rising order, and their count.
 *
 *     CudetCompactParams params = { .values = flags, .type = CUDET_TYPE_U8, .length = length };
 *     if (!cudet_compact (stream, &params, indices, count, error))
 *       return FALSE;
 *
 * Each call queues its work and does not wait: the count stays in the device's memory. Results may go to pinned
 * memory too. Entries past the count are left as they were. */
#pragma once

#include "../device/device.h"
#include "../nms/boxes.h"

CUDET_BEGIN_PUBLIC

typedef struct {
  const void *values; /* [batch][length], at any address that is aligned for the type */
  CudetType type;
  int length;
  int batch; /* zero means one */
  /* Bytes and floats are kept if they are greater, so zero suits flags. NaN is never kept. Int32 are always flags,
   * kept if they are not zero. */
  float threshold;
} CudetCompactParams;

/* `indices` is [batch][length], with positions counted within each array. `counts` is [batch]. */
gboolean cudet_compact (
    CudetStream *stream, const CudetCompactParams *params, int32_t *indices, int32_t *counts, GError **error);

#define CUDET_MAX_MASK_SIDE 32768

/* A picture of bytes, seen as square tiles. Those at the right and the bottom may be cut short. */
typedef struct {
  const uint8_t *pixels;
  int width, height;
  int pitch;       /* the bytes from one row to the next */
  int tile_size;   /* zero means one: each pixel stands alone */
  float threshold; /* a tile is kept if its peak, divided by 255, is greater */
} CudetMask;

/* The number of tiles: the room that the results need. */
int cudet_mask_tiles (const CudetMask *mask);

/* Lists the kept tiles, numbered row by row without the pitch's padding. */
gboolean cudet_compact_mask (
    CudetStream *stream, const CudetMask *mask, int32_t *indices, int32_t *count, GError **error);

/* The same list as candidates for suppression, of class 0. A tile's score is its peak divided by 255, and its float32
 * box is the whole tile with half a tile around it, not clipped. `classes` may be NULL; the other arrays are written.
 */
gboolean cudet_compact_tiles (
    CudetStream *stream, const CudetMask *mask, const CudetCandidates *candidates, GError **error);

CUDET_END_PUBLIC
