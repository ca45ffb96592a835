/* Sorting that goes no further than its reader does: a limit on the result often needs only the first few keys. */
#pragma once

#include "device/simd.h"
#include "nms/problem.h"

#include <glib.h>

#define SORTED_RUN 32
#define KEYS_A_BUCKET 3 /* at least */

/* Takes the next keys in order, from one to SORTED_RUN of them, and says whether it wants more. */
typedef bool (*KeyReader) (void *data, const CudetKey *keys, int count);

/* Each key's place is the number of smaller ones, which takes no branch to find. */
static void
sort_short_run (const CudetKey *keys, int count, CudetKey *sorted)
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
    for (int i = 0; i < count; i++) {
#pragma GCC unroll 4
      for (int vector = 0; vector < VECTORS; vector++)
        smaller[vector] -= run.vectors[first + vector] > run.values[i];
    }
#pragma GCC unroll 4
    for (int vector = 0; vector < VECTORS; vector++)
      places.vectors[first + vector] = smaller[vector];
  }
  for (int i = 0; i < count; i++)
    sorted[places.values[i]] = keys[i];
}

/* Keys that are dealt by class, and within each into buckets that span their range evenly. */
typedef struct {
  CudetKey low;
  int shift, each; /* a bucket spans 1 << shift, and each class has so many */
  CudetDivisor classes;
  int *ends; /* where each bucket stops, after a zero */
} Buckets;

CUDET_INLINE unsigned
bucket_of (const Buckets *buckets, CudetKey key)
{
  return cudet_remainder (cudet_key_position (key), buckets->classes) * buckets->each +
      (unsigned) ((key - buckets->low) >> buckets->shift);
}

/* Each class gets up to `most` buckets. `ends` has room for one number
 * more than all the buckets. */
CUDET_INLINE Buckets
deal_keys (const CudetKey *keys, int count, CudetDivisor classes, int most, int *ends, CudetKey *to)
{
  CudetKey low = count ? keys[0] : 0, high = low;
  for (int i = 0; i < count; i++) {
    low = MIN (low, keys[i]);
    high = MAX (high, keys[i]);
  }
  int shift = MAX (0, 64 - __builtin_clzll ((high - low) | 1) - (int) g_bit_storage (most) + 1);
  const Buckets buckets = { low, shift, (int) ((high - low) >> shift) + 1, classes, ends };
  const int total = (int) classes.value * buckets.each;

  memset (ends, 0, (total + 1) * sizeof *ends);
  for (int i = 0; i < count; i++)
    ends[1 + bucket_of (&buckets, keys[i])]++;
  for (int bucket = 1, start = 0; bucket <= total; bucket++) {
    int size = ends[bucket];
    ends[bucket] = start;
    start += size;
  }
  for (int i = 0; i < count; i++)
    to[ends[1 + bucket_of (&buckets, keys[i])]++] = keys[i];
  return buckets;
}

static bool read_in_order (CudetKey *keys, CudetKey *spare, int count, KeyReader read, void *data);

/* The same as read_in_order () for one class of dealt keys. It turns to each bucket only when that is reached. */
static bool
read_buckets (const Buckets *buckets, int class_number, CudetKey *keys, CudetKey *spare, KeyReader read, void *data)
{
  const int *end = buckets->ends + class_number * buckets->each, *last = end + buckets->each;
  for (int start = *end++; start < *last; start = *end++) {
    while (end < last && end[1] - start <= SORTED_RUN)
      end++;
    if (!read_in_order (keys + start, spare + start, *end - start, read, data))
      return false;
  }
  return true;
}

/* Hands distinct keys to `read` in rising order, and is false if that stopped early. Both arrays are left in disorder.
 */
static bool
read_in_order (CudetKey *keys, CudetKey *spare, int count, KeyReader read, void *data)
{
  enum { MOST_BUCKETS = 2048 };
  if (count <= SORTED_RUN) {
    CudetKey sorted[SORTED_RUN];
    sort_short_run (keys, count, sorted);
    return count == 0 || read (data, sorted, count);
  }
  int ends[MOST_BUCKETS + 1];
  const CudetDivisor one = { 1, 1, 0 };
  const Buckets buckets = deal_keys (keys, count, one, MIN (count / KEYS_A_BUCKET, MOST_BUCKETS), ends, spare);
  return read_buckets (&buckets, 0, spare, keys, read, data);
}
