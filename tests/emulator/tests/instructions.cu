#include "instructions.h"

#include <device/intrinsics.cuh>

struct Tile {
  uint32_t rows[32][4];
};

CUDET_DEVICE void
multiply (Lane &lane)
{
  float long_sums[4], short_sums[4];
  for (int i = 0; i < 4; i++)
    long_sums[i] = short_sums[i] = lane.sums[i];
  cudet_mma (long_sums, lane.a, lane.b[0], lane.b[1]);
  cudet_mma_k8 (short_sums, lane.a[0], lane.a[1], lane.b[0]);
  for (int i = 0; i < 4; i++) {
    lane.product_k16[i] = long_sums[i];
    lane.product_k8[i] = short_sums[i];
  }
}

CUDET_DEVICE void
copy_row (Lane &lane, Tile &tile, int valid_bytes)
{
  cudet_copy_async<16> (tile.rows[threadIdx.x], lane.row, valid_bytes);
  cudet_copy_commit ();
  cudet_copy_wait<0> ();
}

CUDET_DEVICE void
load (Lane &lane, Tile &tile)
{
  copy_row (lane, tile, (int) threadIdx.x % 17);
  for (int i = 0; i < 4; i++)
    lane.copied[i] = tile.rows[threadIdx.x][i];
  copy_row (lane, tile, 16);
  __syncwarp ();
  cudet_load_matrices (lane.four_matrices, tile.rows[lane.address]);
  cudet_load_matrices (lane.two_matrices, tile.rows[lane.address]);
}

CUDET_DEVICE void
exchange (Lane &lane)
{
  lane.picked = __shfl_sync (~0U, threadIdx.x, (int) lane.address, 8);
  lane.from_below = __shfl_up_sync (~0U, threadIdx.x, 3, 16);
  lane.from_above = __shfl_down_sync (~0U, threadIdx.x, 5, 8);
  lane.flipped = __shfl_xor_sync (~0U, threadIdx.x, 9, 8);
  lane.ballot = __ballot_sync (~0U, lane.key == 0);
  lane.half_ballot = __ballot_sync (0x55555555U << threadIdx.x % 2, lane.key == 0);
  lane.matches = __match_any_sync (~0U, lane.key);
}

static __global__ void
instructions (Lane *lanes)
{
  multiply (lanes[threadIdx.x]);
  load (lanes[threadIdx.x], *cudet_shared<Tile> ());
  exchange (lanes[threadIdx.x]);
}

CUDET_LAUNCHER
run_instructions (const CudetQueue *queue, Lane *lanes)
{
  cudet_launch (queue, instructions, { dim3 (1), dim3 (32), sizeof (Tile) }, lanes);
}
