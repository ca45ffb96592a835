/* The motion detector's stages on the GPU. Each kernel is short, so each may start while the last one ends. */
#include "background.h"
#include "blobs.h"

namespace
{

constexpr int block_threads = 256, blob_blocks = 32;

CUDET_DEVICE void
take_turn ()
{
  cudet_wait_for_inputs ();
  cudet_let_next_start ();
}

/* Found bit by bit, from counts over the block. */
CUDET_DEVICE int
block_median (int residual)
{
  int median = 0;
  for (int bit = 1 << (CUDET_LIGHTING_RESIDUAL_BITS - 1); bit; bit /= 2)
    if (__syncthreads_count (residual < median + bit) < CUDET_LIGHTING_SAMPLES / 2)
      median += bit;
  return median;
}

using LightingSums = int[CUDET_LIGHTING_ROUNDS][3][CUDET_LIGHTING_SUMS];

/* One block, with a thread for each sample. Every thread solves for the fit, which saves handing it round. */
__global__ void
__launch_bounds__ (CUDET_LIGHTING_SAMPLES) motion_lighting (const CudetMotionArguments arguments)
{
  LightingSums &totals = *cudet_shared<LightingSums> ();
  if (threadIdx.x < sizeof totals / sizeof (int))
    cudet_shared<int> ()[threadIdx.x] = 0;
  take_turn ();

  const CudetLightingSample sample = cudet_lighting_sample (&arguments, (int) threadIdx.x);
  const CudetLighting last = *arguments.lighting;
  CudetLighting fit = cudet_lighting_unchanged ();
  int residual = cudet_lighting_residual (&fit, &sample), median = block_median (residual);
#pragma unroll 1
  for (auto &total : totals) {
#pragma unroll
    for (int colour = 0; colour < 3; colour++) {
      int sums[CUDET_LIGHTING_SUMS] = {};
      if (cudet_lighting_is_explained (residual, median))
        cudet_lighting_add (sums, &sample, colour);
#pragma unroll
      for (int sum = 0; sum < CUDET_LIGHTING_SUMS; sum++) {
        for (int distance = 16; distance; distance /= 2)
          sums[sum] += __shfl_xor_sync (~0u, sums[sum], distance);
        if (threadIdx.x % 32 == 0)
          atomicAdd (&total[colour][sum], sums[sum]);
      }
    }
    __syncthreads ();
#pragma unroll
    for (int colour = 0; colour < 3; colour++)
      cudet_lighting_solve (&fit, colour, total[colour], cudet_lighting_noise (&last, median));
    residual = cudet_lighting_residual (&fit, &sample);
    median = block_median (residual);
  }
  if (threadIdx.x == 0)
    cudet_lighting_finish (arguments.lighting, fit, median);
}

/* A warp's cells are one block of the background, so each field is one full line of memory. */
__global__ void
__launch_bounds__ (block_threads) motion_cells (const CudetMotionArguments arguments)
{
  take_turn ();
  const unsigned cell = blockIdx.x * block_threads + threadIdx.x;
  if ((int) cell >= arguments.width * arguments.height)
    return;

  const CudetLighting lighting = *arguments.lighting;
  const float4 pixel = reinterpret_cast<const float4 *> (arguments.picture)[cell];
  const float seen[3] = { pixel.x, pixel.y, pixel.z };
  float *stored = cudet_background_field (&arguments, cell, 0), fields[CUDET_MOTION_MODEL_FIELDS];
#pragma unroll
  for (ptrdiff_t field = 0; field < CUDET_MOTION_MODEL_FIELDS; field++)
    fields[field] = stored[field * CUDET_MOTION_MODEL_BLOCK];
  CudetCellModel model;
  memcpy (&model, fields, sizeof model);
  arguments.marks[cell] = cudet_cell_update (&model, &lighting, seen);
  memcpy (fields, &model, sizeof model);
#pragma unroll
  for (ptrdiff_t field = 0; field < CUDET_MOTION_MODEL_FIELDS; field++)
    stored[field * CUDET_MOTION_MODEL_BLOCK] = fields[field];
}

/* The list's length stays on the device. A usual scene gives each thread one cell at most. */
__global__ void
__launch_bounds__ (block_threads) motion_blobs (const CudetMotionArguments arguments, CudetBlobStep step)
{
  take_turn ();
  const int count = *arguments.count;
#pragma unroll 1
  for (int index = (int) (blockIdx.x * block_threads + threadIdx.x); index < count;
      index += blob_blocks * block_threads)
    cudet_blobs_step (&arguments, step, arguments.list[index]);
}

__global__ void
__launch_bounds__ (block_threads) motion_report (const CudetMotionArguments arguments)
{
  cudet_wait_for_inputs ();
  cudet_blobs_report (&arguments, (int) (blockIdx.x * block_threads + threadIdx.x));
}

} // namespace

CUDET_LAUNCHER
cudet_motion_launch (const CudetQueue *queue, const CudetMotionArguments *arguments, CudetMotionStage stage)
{
  const auto grid = [] (int threads) {
    return CudetLaunch{ dim3 (CUDET_DIVIDE_UP (threads, block_threads)), dim3 (block_threads), 0, true };
  };
  switch (stage) {
  case CUDET_MOTION_COMPARE:
    cudet_launch (
        queue, motion_lighting, { dim3 (1), dim3 (CUDET_LIGHTING_SAMPLES), sizeof (LightingSums), true }, *arguments);
    cudet_launch (queue, motion_cells, grid (arguments->width * arguments->height), *arguments);
    break;
  case CUDET_MOTION_GROUP:
    for (int step = CUDET_BLOBS_START; step <= CUDET_BLOBS_CUT; step++)
      cudet_launch (queue, motion_blobs, grid (blob_blocks * block_threads), *arguments, (CudetBlobStep) step);
    break;
  case CUDET_MOTION_REPORT:
    cudet_launch (queue, motion_report, grid (arguments->anchors), *arguments);
    break;
  }
}
