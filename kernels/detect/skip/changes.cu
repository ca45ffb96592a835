/* A thread compares one cell. Its five loads are whole pixels of 16 bytes, and a warp's lie in rows. */
#include "changes.h"

#include <device/intrinsics.cuh>

namespace
{

constexpr int across = 32, down = 4;

__global__ void
__launch_bounds__ (across *down) compare_cells (const CudetChangeArguments arguments)
{
  cudet_wait_for_inputs ();
  cudet_let_next_start ();
  const int column = (int) (blockIdx.x * across + threadIdx.x), row = (int) (blockIdx.y * down + threadIdx.y);
  if (column < arguments.columns && row < arguments.rows)
    cudet_cell_compare (&arguments, column, row);
}

} // namespace

CUDET_LAUNCHER
cudet_changes_launch (const CudetQueue *queue, const CudetChangeArguments *arguments)
{
  cudet_launch (queue, compare_cells,
      { .grid = dim3 (CUDET_DIVIDE_UP (arguments->columns, across), CUDET_DIVIDE_UP (arguments->rows, down)),
          .block = dim3 (across, down),
          .starts_early = true },
      *arguments);
}
