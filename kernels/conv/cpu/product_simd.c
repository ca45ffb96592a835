#include "product.h"

#include "finish.h"

enum { PAIR = 2 };

CUDET_INLINE CudetVec
read_input (const float *from, const CudetRead read)
{
  return read == CUDET_READ_ONE ? cudet_vec_splat (*from)
      : read == CUDET_READ_QUAD ? cudet_vec_load_quad (from)
                                : cudet_vec_load (from);
}

CUDET_INLINE CudetVec
read_weights (const float *step, size_t column, const CudetRead read)
{
  return read == CUDET_READ_PIXELS ? cudet_vec_splat (step[column]) : cudet_vec_load (step + column * CUDET_LANES);
}

/* What stays the same from tile to tile. A short sum takes no longer than working these out again would. */
typedef struct {
  const float *bias, *weights;
  size_t steps, gap; /* in one run, and between two */
  const int *end;    /* of the last run's offsets */
  size_t last_column;
} Walk;

CUDET_INLINE void
store_tile (const CudetProduct *product, const Walk *walk, size_t first_row, CudetVec *sums, const CudetRead read,
    const int rows, const int columns)
{
  float *output = product->output;
  const int *places = product->places;
  if (cudet_read_fold (read) > 1 || (read == CUDET_READ_ONE && !places)) {
    output += first_row * columns * CUDET_LANES;
    float *last = output + walk->last_column;
    CUDET_UNROLL
    for (size_t i = 0; i < (size_t) rows * columns; i++) {
      const size_t column = i % columns;
      cudet_vec_store (
          column + 1 == (size_t) columns ? last + (i - column) * CUDET_LANES : output + i * CUDET_LANES, sums[i]);
    }
    return;
  }

  cudet_activate_all (&product->activation, sums, rows * columns);
  float *outputs[CUDET_MAX_COLUMNS];
  CUDET_UNROLL
  for (int column = 0; column < columns; column++) {
    size_t stride = read == CUDET_READ_ONE ? CUDET_LANES : product->column_stride;
    outputs[column] = output + (read == CUDET_READ_ONE && column + 1 == columns ? walk->last_column : column * stride);
    CUDET_OPAQUE (outputs[column]);
  }
  CUDET_UNROLL
  for (int row = 0; row < rows; row++) {
    ptrdiff_t place = places[first_row + row];
    CUDET_UNROLL
    for (int column = 0; column < columns; column++)
      cudet_vec_store (outputs[column] + place, sums[row * columns + column]);
  }
}

CUDET_INLINE void
multiply_tile (const CudetProduct *product, const Walk *walk, size_t first_row, const char **ahead,
    const CudetRead read, const int rows, const int columns)
{
  const int step_floats = read == CUDET_READ_PIXELS ? columns : columns * CUDET_LANES;
  const float *inputs[CUDET_MAX_ROWS];
  CudetVec sums[CUDET_MAX_ROWS * CUDET_MAX_COLUMNS];
  CUDET_OPAQUE (first_row);
  CUDET_UNROLL
  for (int row = 0; row < rows; row++) {
    inputs[row] = product->input + (product->starts + first_row)[row];
    CUDET_UNROLL
    for (int column = 0; column < columns; column++)
      sums[row * columns + column] = read_weights (walk->bias, column, read);
  }
  CUDET_UNROLL
  for (int row = 0; row < rows; row++)
    CUDET_OPAQUE (inputs[row]);

  const size_t ahead_step = product->ahead_step;
  const float *weights = walk->weights;
  for (const int *offset = product->offsets; offset < walk->end;
      offset += walk->gap, weights += walk->gap * step_floats) {
    const int *end = offset + walk->steps;
    do {
      CudetVec factors[CUDET_MAX_COLUMNS];
      CUDET_UNROLL
      for (int column = 0; column < columns; column++)
        factors[column] = read_weights (weights, column, read);
      __builtin_prefetch (*ahead, 0, 2);
      CUDET_UNROLL
      for (int row = 0; row < rows; row++) {
        CudetVec input = read_input (inputs[row] + *offset, read);
        CUDET_UNROLL
        for (int column = 0; column < columns; column++)
          sums[row * columns + column] = cudet_vec_fma (input, factors[column], sums[row * columns + column]);
      }
      *ahead += ahead_step;
      weights += step_floats;
      CUDET_OPAQUE (offset);
    } while (++offset < end);
  }
  store_tile (product, walk, first_row, sums, read, rows, columns);
}

CUDET_INLINE void
multiply_rows (const CudetBlock *block, const CudetProduct *product, const CudetRead read, const int columns)
{
  const int rows = cudet_tile_rows (columns);
  /* A last few rows go in pairs while that is quicker than a whole tile. A step takes eight sums' time at least. */
  const int in_pairs =
      columns == 1 || read == CUDET_READ_PIXELS ? 0 : (rows * columns - 1) / MAX (PAIR * columns, 8) * PAIR;
  Walk walk = {
    .bias = block->weights,
    .weights =
        block->weights + (1 + (size_t) product->first_step) * columns * (read == CUDET_READ_PIXELS ? 1 : CUDET_LANES),
    .steps = product->steps,
    .gap = product->runs > 1 ? product->run_stride - product->steps : 0,
    .end = product->offsets + (product->runs ? (product->runs - 1) * product->run_stride + product->steps : 0),
    .last_column = (columns - 1) * CUDET_LANES - (read == CUDET_READ_ONE ? block->overlap : 0),
  };
  __asm__ ("" : "+m"(walk));
  const char *ahead = product->ahead;
  int row = 0;
  for (; product->rows - row > in_pairs; row += rows)
    multiply_tile (product, &walk, row, &ahead, read, rows, columns);
  for (; in_pairs && row < product->rows; row += PAIR)
    multiply_tile (product, &walk, row, &ahead, read, PAIR, columns);
}

typedef void (*Kernel) (const CudetBlock *block, const CudetProduct *product);

#define KERNEL(name, read, columns)                                                   \
  static void name##_##columns (const CudetBlock *block, const CudetProduct *product) \
  {                                                                                   \
    multiply_rows (block, product, read, columns);                                    \
  }
#if CUDET_REGISTERS == 32
#define KERNELS(name, read) KERNEL (name, read, 1) KERNEL (name, read, 2) KERNEL (name, read, 3) KERNEL (name, read, 4)
#define LIST(name) { name##_1, name##_2, name##_3, name##_4 }
#else
#define KERNELS(name, read) KERNEL (name, read, 1) KERNEL (name, read, 2) KERNEL (name, read, 3)
#define LIST(name) { name##_1, name##_2, name##_3 }
#endif

KERNELS (one, CUDET_READ_ONE)
KERNELS (quad, CUDET_READ_QUAD)
KERNELS (whole, CUDET_READ_WHOLE)
KERNELS (pixels, CUDET_READ_PIXELS)

void
cudet_multiply (const CudetBlock *block, const CudetProduct *product)
{
  static const Kernel kernels[][CUDET_MAX_COLUMNS] = {
    [CUDET_READ_ONE] = LIST (one),
    [CUDET_READ_QUAD] = LIST (quad),
    [CUDET_READ_WHOLE] = LIST (whole),
    [CUDET_READ_PIXELS] = LIST (pixels),
  };
  kernels[block->read][block->columns - 1](block, product);
  cudet_fold_lanes (product->output, (size_t) product->rows * block->columns, cudet_read_fold (block->read));
}
