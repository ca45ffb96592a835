/* Some rows of a convolution's output, for a caller that shares rows among threads itself. Only for the CPU, and for
 * one image in float32 NHWC. The results are those of cudet_conv_run (), bit for bit. */
#pragma once

#include "conv.h"

typedef struct {
  int first, end;
} CudetRange;

static inline int
cudet_range_length (CudetRange range)
{
  return range.end - range.first;
}

/* One of `parts` nearly equal parts of 0 to `length`, cut at multiples of `unit`. */
static inline CudetRange
cudet_range_part (int length, int unit, int part, int parts)
{
  int64_t units = CUDET_DIVIDE_UP ((int64_t) length, unit);
  int64_t end = units * (part + 1) / parts * unit;
  return (CudetRange) { (int) (units * part / parts * unit), (int) MIN (end, length) };
}

/* The same for any range, with the multiples counted from its start. */
static inline CudetRange
cudet_range_cut (CudetRange range, int unit, int part, int parts)
{
  CudetRange cut = cudet_range_part (cudet_range_length (range), unit, part, parts);
  return (CudetRange) { range.first + cut.first, range.first + cut.end };
}

/* Rows begin at multiples of this. Input rows are read as if they ended at one too. */
static inline int
cudet_conv_row_unit (const CudetConvParams *params)
{
  return params->groups <= 1 && params->kernel_height >= 3 ? 4 : 1;
}

/* The floats of scratch memory that one thread needs: a whole number of cache lines. */
size_t cudet_conv_thread_floats (const CudetConv *conv);

/* The addresses are those of row 0, though only the rows that are touched need exist. `scratch` is aligned, and has
 * room for cudet_thread_count () threads. */
void cudet_conv_run_rows (const CudetConv *conv, const CudetConvBuffers *buffers, CudetRange rows, float *scratch);
