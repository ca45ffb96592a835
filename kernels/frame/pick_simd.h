/* Picks the two neighbouring samples of each of a row's pixels, whatever the format.
 *
 * Gather instructions are slow. So each group of four pixels loads the few 16-byte windows of the row that hold its
 * samples, most often one, and a shuffle of bytes puts them in place. */
#pragma once

#include "conv/cpu/lanes.h"
#include "input.h"

#include <glib.h>

enum {
  CUDET_PICK_GROUPS = CUDET_LANES / 4,
  CUDET_PICK_WINDOW = 16,
  CUDET_PICK_MAX_WINDOWS = 4,
};

/* One window for each group of a vector. */
typedef struct {
  uint8_t shuffle[CUDET_PICK_GROUPS][CUDET_PICK_WINDOW];
  int starts[CUDET_PICK_GROUPS];
} CudetWindow;

/* How to pick components that take turns in one row. Without a shuffle, or from a very short row, `windows` is zero and
 * `places` is used. */
typedef struct {
  int components, offsets[3]; /* each one's bytes after the earliest */
  int vectors, windows;
  CudetWindow *table; /* [vector][window] */
  int (*places)[2];   /* for each pixel, where in the row its two samples start */
} CudetPicker;

/* Covers a group's samples with windows, which it fills in if there is a table. Returns how many it takes. */
static inline int
cudet_picker_cover (const int (*places)[2], int size, int span, int row_bytes, CudetWindow *table, int group)
{
  int count = 0;
  for (int lane = 0, start = 0; lane < 4; lane++) {
    if (lane == 0 || places[lane][1] + span > start + CUDET_PICK_WINDOW) {
      start = MIN (places[lane][0], row_bytes - CUDET_PICK_WINDOW);
      count++;
    }
    for (int half = 0; table && half < 2; half++)
      for (int byte = 0; byte < size; byte++)
        table[count - 1].shuffle[group][4 * lane + 2 * half + byte] = (uint8_t) (places[lane][half] + byte - start);
    if (table)
      table[count - 1].starts[group] = start;
  }
  return count;
}

/* The picker comes with its components and its `vectors`, and with room for its tables. */
static inline void
cudet_picker_prepare (CudetPicker *picker, const CudetSamples *samples, const CudetInputAxis *axis)
{
  for (int x = 0; x < picker->vectors * CUDET_LANES; x++) {
    const CudetTap tap = cudet_input_tap (axis, MIN (x, axis->picture_length - 1));
    picker->places[x][0] = (tap.first >> samples->shift_x) * samples->step;
    picker->places[x][1] = (tap.second >> samples->shift_x) * samples->step;
  }
  const int size = 1 + samples->wide,
            span = size + MAX (picker->offsets[0], MAX (picker->offsets[1], picker->offsets[2]));
  const int row_bytes = (samples->width - 1) * samples->step + span;
  const ptrdiff_t groups = CUDET_LANES > 4 && row_bytes >= CUDET_PICK_WINDOW ? picker->vectors * CUDET_PICK_GROUPS : 0;
  picker->windows = 0;
  for (ptrdiff_t group = 0; group < groups; group++) {
    const int windows = cudet_picker_cover (picker->places + 4 * group, size, span, row_bytes, NULL, 0);
    picker->windows = MAX (picker->windows, windows);
  }
  for (int window = 0; window < picker->vectors * picker->windows; window++) {
    picker->table[window] = (CudetWindow) { 0 };
    memset (picker->table[window].shuffle, 0x80, sizeof picker->table->shuffle); /* which gives zeros */
  }
  for (ptrdiff_t group = 0; group < groups; group++)
    cudet_picker_cover (picker->places + 4 * group, size, span, row_bytes,
        picker->table + group / CUDET_PICK_GROUPS * picker->windows, (int) (group % CUDET_PICK_GROUPS));
}

#if CUDET_LANES > 4
CUDET_INLINE CudetIntVec
cudet_window_load (const CudetWindow *window, const uint8_t *row)
{
  const int *starts = window->starts;
  const __m256i low = _mm256_loadu2_m128i ((const __m128i *) (row + starts[1]), (const __m128i *) (row + starts[0]));
#if CUDET_LANES == 16
  const __m256i high = _mm256_loadu2_m128i ((const __m128i *) (row + starts[3]), (const __m128i *) (row + starts[2]));
  return (CudetIntVec) _mm512_inserti64x4 (_mm512_castsi256_si512 (low), high, 1);
#else
  return (CudetIntVec) low;
#endif
}

CUDET_INLINE CudetIntVec
cudet_window_shuffle (CudetIntVec bytes, CudetIntVec shuffle)
{
#if CUDET_LANES == 16
  return (CudetIntVec) _mm512_shuffle_epi8 ((__m512i) bytes, (__m512i) shuffle);
#else
  return (CudetIntVec) _mm256_shuffle_epi8 ((__m256i) bytes, (__m256i) shuffle);
#endif
}

CUDET_INLINE void
cudet_pick_by_windows (CudetPicker picker, const uint8_t *row, CudetIntVec *pairs, const int windows, const int count)
{
  for (ptrdiff_t vector = 0; vector < picker.vectors; vector++) {
    CudetIntVec picked[3] = { 0 };
    CUDET_UNROLL
    for (int window = 0; window < windows; window++, picker.table++) {
      const CudetIntVec bytes = cudet_window_load (picker.table, row);
      const CudetIntVec shuffle = (CudetIntVec) cudet_vec_load ((const float *) picker.table->shuffle);
      CUDET_UNROLL
      for (int component = 0; component < count; component++)
        picked[component] |=
            cudet_window_shuffle (bytes, count == 1 ? shuffle : shuffle + picker.offsets[component] * 0x01010101);
    }
    CUDET_UNROLL
    for (ptrdiff_t component = 0; component < count; component++)
      pairs[component * picker.vectors + vector] = picked[component];
  }
}
#endif

/* `pairs` is [component][vector]. A lane gets a pixel's first sample in its low half, and its second in the other. */
static inline void
cudet_picker_run (const CudetPicker *picker, const CudetSamples *samples, int y, CudetIntVec *pairs)
{
  const uint8_t *row = cudet_samples_row (samples, y) - picker->offsets[0];
#if CUDET_LANES > 4
  CUDET_UNROLL
  for (int windows = 1; windows <= CUDET_PICK_MAX_WINDOWS; windows++) {
    CUDET_UNROLL
    for (int count = 1; count <= 3; count++)
      if (windows == picker->windows && count == picker->components)
        cudet_pick_by_windows (*picker, row, pairs, windows, count);
  }
#endif
  const bool wide = samples->wide;
  const int pixels = picker->vectors * CUDET_LANES;
  uint32_t *pair = (uint32_t *) pairs;
  for (int component = 0; picker->windows == 0 && component < picker->components; component++) {
    const uint8_t *first = row + picker->offsets[component];
    for (int (*place)[2] = picker->places, (*end)[2] = place + pixels; place < end; place++)
      *pair++ = cudet_sample_read (first + (*place)[0], wide) |
          (uint32_t) cudet_sample_read (first + (*place)[1], wide) << 16;
  }
}
