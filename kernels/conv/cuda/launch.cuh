/* Every kernel of the convolution starts early, and has its grid in its arguments. */
#pragma once

#include "arguments.h"

#include <device/intrinsics.cuh>

template <typename Arguments>
static void
launch_grid (const CudetQueue *queue, void (*kernel) (Arguments), const Arguments &arguments)
{
  const CudetConvGrid &grid = arguments.grid;
  cudet_launch (queue, kernel,
      { .grid = dim3 (grid.blocks),
          .block = dim3 (grid.threads),
          .shared_bytes = (size_t) grid.shared_bytes,
          .starts_early = true },
      arguments);
}
