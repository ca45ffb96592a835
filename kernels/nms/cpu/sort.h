/* Sorting that goes no further than its reader does: a limit on the result often needs only the first few keys. */
#pragma once

#include "device/simd.h"
#include "nms/problem.h"

#include <glib.h>

#define SORTED_RUN 32

/* Takes the next keys in order, at most SORTED_RUN of them, and says whether it wants more. */
typedef bool (*KeyReader) (void *data, const CudetKey *keys, int count);

/* Each key's place is the number of smaller ones, which takes no branch to find. */
static bool
read_short_run (const CudetKey *keys, int count, KeyReader read, void *data)
{
  /* Not every instruction set compares vectors of 64-bit integers. */
  typedef double Wide __attribute__ ((vector_size (sizeof (CudetVec))));
  typedef int64_t Places __attribute__ ((vector_size (sizeof (CudetVec))));
  enum { LANES = CUDET_LANES / 2, VECTORS = MIN (SORTED_RUN / LANES, 4) };
  union {
    CudetKey bits[SORTED_RUN];
    double values[SORTED_RUN];
    Wide vectors[SORTED_RUN / LANES];
  } run = { { 0 } };
  union {
    int64_t values[SORTED_RUN];
    Places vectors[SORTED_RUN / LANES];
  } places;

  for (int i = 0; i < count; i++)
    run.bits[i] = keys[i];
  for (int first = 0; first * LANES < count; first += VECTORS) {
    Places smaller[VECTORS] = { { 0 } };
    for (int i = 0; i < count; i++)
#pragma GCC unroll 4
      for (int vector = 0; vector < VECTORS; vector++)
        smaller[vector] -= run.vectors[first + vector] > run.values[i];
#pragma GCC unroll 4
    for (int vector = 0; vector < VECTORS; vector++)
      places.vectors[first + vector] = smaller[vector];
  }
  CudetKey sorted[SORTED_RUN];
  for (int i = 0; i < count; i++)
    sorted[places.values[i]] = keys[i];
  return read (data, sorted, count);
}

/* Hands distinct keys to `read` in rising order, and is false if that stopped early. It deals them into buckets that
 * span their range, and turns to each bucket only when it is reached. Both arrays are left in disorder. */
static bool
read_in_order (CudetKey *keys, CudetKey *spare, int count, KeyReader read, void *data) /* NOLINT(misc-no-recursion) */
{
  enum { MAX_BITS = 11 };
  if (count <= SORTED_RUN)
    return read_short_run (keys, count, read, data);

  CudetKey low = CUDET_NO_KEY, high = 0;
  for (int i = 0; i < count; i++) {
    low = MIN (low, keys[i]);
    high = MAX (high, keys[i]);
  }
  int bits = MIN (MAX_BITS, (int) g_bit_storage (count) - 2);
  int shift = MAX (0, 64 - __builtin_clzll (high - low) - bits);
  int buckets = (int) ((high - low) >> shift) + 1;

  int ends[(1 << MAX_BITS) + 1];
  memset (ends, 0, (buckets + 1) * sizeof *ends);
  for (int i = 0; i < count; i++)
    ends[((keys[i] - low) >> shift) + 1]++;
  for (int bucket = 1; bucket < buckets; bucket++)
    ends[bucket] += ends[bucket - 1];
  for (int i = 0; i < count; i++)
    spare[ends[(keys[i] - low) >> shift]++] = keys[i];

  for (int bucket = 0, start = 0; start < count; start = ends[bucket++]) {
    while (bucket + 1 < buckets && ends[bucket + 1] - start <= SORTED_RUN)
      bucket++;
    if (!read_in_order (spare + start, keys + start, ends[bucket] - start, read, data))
      return false;
  }
  return true;
}
