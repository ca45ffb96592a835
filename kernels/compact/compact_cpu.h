/* Compaction on the CPU, in two steps: elements become words of 64 bits, and words become indices. */
#pragma once

#include "compact/arguments.h"
#include "compact/compact.h"
#include "device/operation.h"

typedef const struct {
  /* Tests `count` elements at `values`, and returns how many are kept. The last word is filled up with zeros. */
  int (*pack) (const CudetCompactInput *input, const void *values, int count, uint64_t *words);
  /* Lists the set bits of `count` words, numbered from `first`, and returns the list's end. It may write anything in
   * the rest of the room, up to `limit`. `dense` says that few words are nearly empty. */
  int32_t *(*expand) (const uint64_t *words, int count, int first, int32_t *indices, const int32_t *limit, bool dense);
  /* Finds the peaks of one row of tiles. */
  void (*find_peaks) (const CudetTiles *tiles, int row);
} CudetCompactKernels;

CUDET_ISA_DECLARE (CudetCompactKernels, cudet_compact_kernels);

gboolean cudet_compact_cpu (
    CudetStream *stream, const CudetCompactInput *input, int32_t *indices, int32_t *counts, GError **error);
void cudet_peaks_cpu (CudetStream *stream, const CudetTiles *tiles);
