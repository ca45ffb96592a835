#include "product.h"

enum { MAX_ROWS = 8, PAIR = 2 };

CUDET_INLINE CudetVec
read_input (const float *from, const CudetRead read, CudetIntVec lanes, int span)
{
  switch (read) {
  case CUDET_READ_ONE:
    return cudet_vec_splat (*from);
  case CUDET_READ_QUAD:
    return cudet_vec_load_quad (from);
  case CUDET_READ_GATHER:
#if CUDET_LANES == 4
    (void) span;
    return (CudetVec){ from[lanes[0]], from[lanes[1]], from[lanes[2]], from[lanes[3]] };
#else
    return cudet_vec_permute (cudet_vec_load_first (from, span), lanes);
#endif
  default:
    return cudet_vec_load (from);
  }
}

/* Rows past the end repeat the tile's first. */
CUDET_INLINE void
multiply_tile (const CudetBlock *block, const CudetProduct *product, int first_row, const char **ahead,
    const CudetRead read, const int rows, const int columns)
{
  const bool planar = read == CUDET_READ_PIXELS;
  const int step_floats = planar ? columns : columns * CUDET_LANES;
  const float *inputs[MAX_ROWS];
  CudetVec sums[MAX_ROWS][CUDET_MAX_COLUMNS];
  CUDET_UNROLL
  for (int row = 0; row < rows; row++) {
    inputs[row] = product->input + product->starts[first_row + row < product->rows ? first_row + row : first_row];
    CUDET_UNROLL
    for (int column = 0; column < columns; column++)
      sums[row][column] = cudet_vec_splat (planar ? block->weights[column] : 0);
  }

  const CudetIntVec lanes = block->lanes;
  const int span = block->span;
  const size_t ahead_step = product->ahead_step;
  for (int run = 0; run < product->runs; run++) {
    const int *offset = product->offsets + (size_t) run * product->run_stride;
    const int *end = offset + product->steps;
    const float *weights = block->weights + (offset - product->offsets + product->first_step + planar) * step_floats;
    do {
      CudetVec factors[CUDET_MAX_COLUMNS];
      CUDET_UNROLL
      for (int column = 0; column < columns; column++)
        factors[column] =
            planar ? cudet_vec_splat (weights[column]) : cudet_vec_load (weights + (size_t) column * CUDET_LANES);
      __builtin_prefetch (*ahead, 0, 2);
      *ahead += ahead_step;
      CUDET_UNROLL
      for (int row = 0; row < rows; row++) {
        CudetVec input = read_input (inputs[row] + *offset, read, lanes, span);
        CUDET_UNROLL
        for (int column = 0; column < columns; column++)
          sums[row][column] = cudet_vec_fma (input, factors[column], sums[row][column]);
      }
      weights += step_floats;
    } while (++offset < end);
  }

  float *to = product->sums + (planar ? 0 : (size_t) first_row * columns * CUDET_LANES);
  const size_t column_stride = planar ? product->column_stride : CUDET_LANES;
  CUDET_UNROLL
  for (int row = 0; row < rows; row++) {
    if (planar && first_row + row >= product->rows)
      break;
    float *place = to + (planar ? product->places[first_row + row] : row * columns * CUDET_LANES);
    CUDET_UNROLL
    for (int column = 0; column < columns; column++)
      cudet_vec_store (place + column * column_stride, sums[row][column]);
  }
}

CUDET_INLINE void
multiply_rows (const CudetBlock *block, const CudetProduct *product, const CudetRead read, const int columns)
{
  const int rows = cudet_tile_rows (columns);
  /* A last few rows go in pairs while that is quicker than a whole tile. A step takes eight sums' time at least. */
  const int in_pairs = columns == 1 ? 0 : (rows * columns - 1) / MAX (PAIR * columns, 8) * PAIR;
  const char *ahead = product->ahead;
  int row = 0;
  for (; product->rows - row > in_pairs; row += rows)
    multiply_tile (block, product, row, &ahead, read, rows, columns);
  for (; in_pairs && row < product->rows; row += PAIR)
    multiply_tile (block, product, row, &ahead, read, PAIR, columns);
}

/* Each pass adds neighbouring lanes, and so halves the array. */
static void
fold_sums (float *sums, size_t vectors, int fold)
{
  for (; fold > 1; fold /= 2) {
    vectors = CUDET_DIVIDE_UP (vectors, 2);
    for (size_t i = 0; i < vectors; i++) {
      CudetVec a = cudet_vec_load (sums + 2 * i * CUDET_LANES);
      CudetVec b = cudet_vec_load (sums + (2 * i + 1) * CUDET_LANES);
      cudet_vec_store (sums + i * CUDET_LANES, cudet_vec_alternate (a, b, 0) + cudet_vec_alternate (a, b, 1));
    }
  }
}

typedef void (*Kernel) (const CudetBlock *block, const CudetProduct *product);

#define KERNEL(name, read, columns)                                                   \
  static void name##_##columns (const CudetBlock *block, const CudetProduct *product) \
  {                                                                                   \
    multiply_rows (block, product, read, columns);                                    \
  }
#if CUDET_REGISTERS == 32
#define KERNELS(name, read) KERNEL (name, read, 1) KERNEL (name, read, 2) KERNEL (name, read, 3) KERNEL (name, read, 4)
#define LIST(name)                         \
  {                                        \
    name##_1, name##_2, name##_3, name##_4 \
  }
#else
#define KERNELS(name, read) KERNEL (name, read, 1) KERNEL (name, read, 2) KERNEL (name, read, 3)
#define LIST(name)               \
  {                              \
    name##_1, name##_2, name##_3 \
  }
#endif

KERNELS (one, CUDET_READ_ONE)
KERNELS (quad, CUDET_READ_QUAD)
KERNELS (whole, CUDET_READ_WHOLE)
KERNELS (pixels, CUDET_READ_PIXELS)
KERNEL (gather, CUDET_READ_GATHER, 1)

void
cudet_multiply (const CudetBlock *block, const CudetProduct *product)
{
  static const Kernel kernels[][CUDET_MAX_COLUMNS] = {
    [CUDET_READ_ONE] = LIST (one),
    [CUDET_READ_QUAD] = LIST (quad),
    [CUDET_READ_WHOLE] = LIST (whole),
    [CUDET_READ_GATHER] = { gather_1 },
    [CUDET_READ_PIXELS] = LIST (pixels),
  };
  kernels[block->read][block->columns - 1](block, product);
  fold_sums (product->sums, (size_t) product->rows * block->columns, cudet_read_fold (block->read));
}
