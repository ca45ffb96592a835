/* The register-tiled matrix product that does nearly all of the CPU's multiplications:
 *
 *     sums[row][column] = bias[column] + the sum over steps of input[starts[row] + offsets[step]] x
 * weights[step][column]
 *
 * With both tables the same few loops read any kernel, stride, dilation and pitch in place, so nothing is unfolded. */
#pragma once

#include "lanes.h"
#include "method.h"

/* What one step reads at its address, and so what the lanes of a sum are. */
typedef enum {
  CUDET_READ_ONE,    /* one channel for all lanes; a lane is an output channel */
  CUDET_READ_QUAD,   /* four channels, repeated; four lanes make an output, so that few outputs still fill a vector */
  CUDET_READ_WHOLE,  /* a vector of channels; all lanes make one output */
  CUDET_READ_PIXELS, /* a vector of pixels; a column is one output channel, and one weight serves all its lanes */
} CudetRead;

enum {
  CUDET_MAX_COLUMNS = CUDET_REGISTERS == 32 ? 4 : 3,
  CUDET_MAX_ROWS = 8,
  CUDET_STRIP_ROWS = 24, /* a multiple of every tile's rows */
};

/* The rows of the tallest tile that fits the registers. Eight sums keep two multipliers busy. */
CUDET_INLINE int
cudet_tile_rows (int columns)
{
  return CUDET_REGISTERS == 32 ? (columns < 4 ? 8 : 6) : (columns == 1 ? 8 : columns == 2 ? 6 : 4);
}

/* How many neighbouring lanes add up to one output, which is also how many input channels a step takes. */
CUDET_INLINE int
cudet_read_fold (CudetRead read)
{
  return read == CUDET_READ_QUAD ? 4 : read == CUDET_READ_WHOLE ? CUDET_LANES : 1;
}

/* Output channels that one tile computes together. */
typedef struct {
  CudetRead read;
  int columns;
  int first_input, first_output, outputs;
  /* The last column moves back by this many outputs, over its neighbour, so that it ends where the block does. */
  int overlap;
  float *weights; /* [1 + step][column], the bias first. Each is a vector, or for CUDET_READ_PIXELS a float. */
} CudetBlock;

typedef struct {
  const float *input;
  /* Whole tiles are computed, so both tables must go on for CUDET_MAX_ROWS more: see cudet_repeat_last (). */
  const int *starts, *places;
  int rows;
  /* The steps are `runs` of `steps`, `run_stride` apart. In the weights they begin at `first_step`. */
  const int *offsets;
  int first_step, steps, runs, run_stride;
  /* A row's vectors go to `output` plus `places[row]`, for CUDET_READ_PIXELS `column_stride` apart. Without
   * `places`, the rows' outputs follow each other cudet_block_stride () apart and get no activation, and `output` needs
   * room for [rows + CUDET_MAX_ROWS][columns] vectors. Only that form can fold. */
  float *output;
  size_t column_stride;
  CudetActivation activation;
  /* Memory that will soon be needed. It is fetched meanwhile, `ahead_step` bytes for each step of each tile. */
  const void *ahead;
  size_t ahead_step;
} CudetProduct;

CUDET_INLINE void
cudet_repeat_last (int *table, int rows)
{
  for (int i = 0, last = table[rows - 1]; i < CUDET_MAX_ROWS; i++)
    table[rows + i] = last;
}

CUDET_INLINE int
cudet_block_stride (const CudetBlock *block)
{
  return block->columns * CUDET_LANES / cudet_read_fold (block->read);
}

#define cudet_multiply CUDET_ISA_NAME (cudet_multiply)
void cudet_multiply (const CudetBlock *block, const CudetProduct *product);
