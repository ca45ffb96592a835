#include "access.cuh"

static constexpr int EDGE = 32, DEPTH = 64, BLOCK = 256, LOADS = EDGE * DEPTH / BLOCK;

/* A slice of either matrix, by depth. The padding keeps pairs aligned and spreads a column over the banks. */
typedef float Slice[DEPTH][EDGE + 2];

/* One thread's share of the slices of one matrix. Neighbouring threads take neighbours in memory. */
struct Fetch {
  const void *data;
  CudetType type;
  int offset, edge_stride, depth_stride, edge_left;
  float values[LOADS];

  __device__ __forceinline__ int2 place (int load) const
  {
    const int index = load * BLOCK + (int) threadIdx.x;
    return depth_stride == 1 ? make_int2 (index / DEPTH, index % DEPTH) : make_int2 (index % EDGE, index / EDGE);
  }

  __device__ __forceinline__ void request (int first_depth, int depth)
  {
#pragma unroll
    for (int load = 0; load < LOADS; load++) {
      const int2 at = place (load);
      values[load] = at.x < edge_left && first_depth + at.y < depth
          ? load_element (data, type, offset + at.x * edge_stride + (first_depth + at.y) * depth_stride)
          : 0;
    }
  }

  __device__ __forceinline__ void deliver (Slice &slice) const
  {
#pragma unroll
    for (int load = 0; load < LOADS; load++)
      slice[place (load).y][place (load).x] = values[load];
  }
};

/* Attention's matrices are small, so tiles are small too, to reach many multiprocessors, and the next slices are in
 * flight while a block multiplies these. */
static __global__ void
__launch_bounds__ (BLOCK)
    matmul_kernel (const CudetMatmul matmul, const unsigned row_tiles, const unsigned column_tiles)
{
  Slice *slices = cudet_shared<Slice> ();
  const int first_column = (int) (blockIdx.x % column_tiles) * EDGE,
            first_row = (int) (blockIdx.x / column_tiles % row_tiles) * EDGE;
  int position[CUDET_AXES];
  cudet_space_position (&matmul.space, 0, blockIdx.x / column_tiles / row_tiles, position);
  const auto fetch = [&] (const CudetOperand &stack, int edge_stride, int depth_stride, int first, int size) {
    return Fetch{ data_of (stack), stack.type, cudet_operand_offset (&stack, position) + first * edge_stride,
      edge_stride, depth_stride, size - first, {} };
  };
  Fetch left = fetch (matmul.left.stack, matmul.left.row_stride, matmul.left.column_stride, first_row, matmul.rows);
  Fetch right =
      fetch (matmul.right.stack, matmul.right.column_stride, matmul.right.row_stride, first_column, matmul.columns);
  const int row = (int) threadIdx.x / (EDGE / 2) * 2, column = (int) threadIdx.x % (EDGE / 2) * 2;
  cudet_let_next_start ();
  cudet_wait_for_inputs ();

  float sums[4] = {};
  left.request (0, matmul.depth);
  right.request (0, matmul.depth);
  for (int done = 0; done < matmul.depth; done += DEPTH) {
    left.deliver (slices[0]);
    right.deliver (slices[1]);
    __syncthreads ();
    left.request (done + DEPTH, matmul.depth);
    right.request (done + DEPTH, matmul.depth);
#pragma unroll 16
    for (int k = 0; k < DEPTH; k++) {
      const float2 a = *reinterpret_cast<const float2 *> (&slices[0][k][row]);
      const float2 b = *reinterpret_cast<const float2 *> (&slices[1][k][column]);
      sums[0] = fmaf (a.x, b.x, sums[0]);
      sums[1] = fmaf (a.x, b.y, sums[1]);
      sums[2] = fmaf (a.y, b.x, sums[2]);
      sums[3] = fmaf (a.y, b.y, sums[3]);
    }
    __syncthreads ();
  }

  const CudetMatrices &output = matmul.output;
#pragma unroll
  for (int i = 0; i < 4; i++) {
    const int y = first_row + row + i / 2, x = first_column + column + i % 2;
    if (y < matmul.rows && x < matmul.columns) {
      check_half_range (sums[i], output.stack.type, matmul.overflow);
      store_element (data_of (output.stack), output.stack.type,
          cudet_operand_offset (&output.stack, position) + y * output.row_stride + x * output.column_stride, sums[i]);
    }
  }
}

CUDET_LAUNCHER
cudet_matmul_launch (const CudetQueue *queue, const CudetMatmul *matmul)
{
  const unsigned row_tiles = CUDET_DIVIDE_UP (matmul->rows, EDGE),
                 column_tiles = CUDET_DIVIDE_UP (matmul->columns, EDGE);
  cudet_launch (queue, matmul_kernel,
      { .grid = dim3 (row_tiles * column_tiles * cudet_space_size (&matmul->space, 0), matmul->batch),
          .block = BLOCK,
          .shared_bytes = 2 * sizeof (Slice),
          .starts_early = true },
      *matmul, row_tiles, column_tiles);
}
