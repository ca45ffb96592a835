/* Matrix products on the CPU. A task packs a few columns of the right matrix once, whatever its order, and sweeps the
 * left matrix's rows over them with the sums in registers. */
#include "arithmetic.h"
#include "cpu.h"
#include "loop.h"
#include "tile.h"

#define ROWS 4
#define VECTORS (CUDET_REGISTERS == 32 ? 4 : 3)
#define COLUMNS (VECTORS * CUDET_LANES)
#define PANEL_DEPTH 256

typedef struct {
  CudetVec vectors[VECTORS][PANEL_DEPTH];
  int depth, columns;
} Panel;

static float *
element (const CudetMatrices *matrices, const int *position, int row, int column)
{
  return (float *) matrices->stack.data + cudet_operand_offset (&matrices->stack, position) +
      (ptrdiff_t) row * matrices->row_stride + (ptrdiff_t) column * matrices->column_stride;
}

static CudetTileShape
shape_in (const CudetMatrices *matrices, int columns, int rows)
{
  return (CudetTileShape) { MIN (columns, CUDET_LANES), MIN (rows, CUDET_LANES), matrices->column_stride,
    matrices->row_stride };
}

static void
pack (Panel *panel, const CudetMatrices *right, const int *position, int first_row, int first_column)
{
  for (int vector = 0, column = 0; vector < VECTORS; vector++, column += CUDET_LANES)
    if (column >= panel->columns)
      memset (panel->vectors[vector], 0, panel->depth * sizeof (CudetVec));
    else
      for (int row = 0; row < panel->depth; row += CUDET_LANES)
        cudet_tile_load (panel->vectors[vector] + row, 1,
            element (right, position, first_row + row, first_column + column),
            shape_in (right, panel->columns - column, panel->depth - row));
}

static void
multiply (CudetVec (*result)[CUDET_LANES], const Panel *panel, const float *const *left, ptrdiff_t step)
{
  CudetVec sums[VECTORS * ROWS];
#pragma GCC unroll 16
  for (int i = 0; i < VECTORS * ROWS; i++)
    sums[i] = result[i % VECTORS][i / VECTORS];
  for (int k = 0; k < panel->depth; k++) {
#pragma GCC unroll 16
    for (int i = 0; i < VECTORS * ROWS; i++)
      sums[i] = cudet_vec_fma (cudet_vec_splat (left[i / VECTORS][k * step]), panel->vectors[i % VECTORS][k], sums[i]);
  }
#pragma GCC unroll 16
  for (int i = 0; i < VECTORS * ROWS; i++)
    result[i % VECTORS][i / VECTORS] = sums[i];
}

static void
sweep (const CudetMatmul *matmul, const Panel *panel, const int *position, int first_depth, int first_column)
{
  const CudetMatrices *output = &matmul->output;
  CudetVec sums[VECTORS][CUDET_LANES];
  for (int row = 0; row < matmul->rows; row += ROWS) {
    int rows = MIN (ROWS, matmul->rows - row);
    const float *left[ROWS];
    for (int i = 0; i < ROWS; i++) {
      left[i] = element (&matmul->left, position, row + MIN (i, rows - 1), first_depth);
      for (int vector = 0; vector < VECTORS; vector++)
        sums[vector][i] = cudet_vec_splat (0);
    }
    for (int column = 0; first_depth && column < panel->columns; column += CUDET_LANES)
      cudet_tile_load (sums[column / CUDET_LANES], 1, element (output, position, row, first_column + column),
          shape_in (output, panel->columns - column, rows));
    multiply (sums, panel, left, matmul->left.column_stride);
    for (int column = 0; column < panel->columns; column += CUDET_LANES)
      cudet_tile_store (element (output, position, row, first_column + column), sums[column / CUDET_LANES], 1,
          shape_in (output, panel->columns - column, rows));
  }
}

static void
multiply_panels (const void *arguments, int first, int end)
{
  const CudetMatmul *matmul = arguments;
  int panels = CUDET_DIVIDE_UP (matmul->columns, COLUMNS);
  Panel panel;
  for (int item = first; item < end; item++) {
    int position[CUDET_AXES], first_column = item % panels * COLUMNS;
    cudet_space_position (&matmul->space, 0, item / panels, position);
    panel.columns = MIN (COLUMNS, matmul->columns - first_column);
    for (int first_depth = 0; first_depth < matmul->depth; first_depth += PANEL_DEPTH) {
      panel.depth = MIN (PANEL_DEPTH, matmul->depth - first_depth);
      pack (&panel, &matmul->right, position, first_depth, first_column);
      sweep (matmul, &panel, position, first_depth, first_column);
    }
  }
}

void
CUDET_ISA_NAME (cudet_cpu_matmul) (const CudetMatmul *matmul)
{
  cudet_loop (multiply_panels, matmul,
      CUDET_DIVIDE_UP (matmul->columns, COLUMNS) * cudet_space_size (&matmul->space, 0),
      (int64_t) matmul->rows * matmul->depth);
}
