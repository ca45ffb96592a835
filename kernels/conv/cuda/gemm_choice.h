/* One way to arrange a gemm's block, and what it takes in memory and in time. */
#pragma once

#include "estimate.h"
#include "patch.h"

typedef struct {
  const CudetGpu *gpu;
  CudetGemm gemm;
  CudetProductSizes sizes;
  CudetConvAxes axes;
  int batch, output_size;
} CudetGemmTask;

typedef struct {
  CudetProduct product;
  int rows, columns, registers;
} CudetWarpTile;

typedef struct {
  int height, width;
  double count, row_slots, column_slots;
} CudetGemmTile;

typedef struct {
  CudetWarpTile warp;
  int row_warps, column_warps, split;
  CudetGemmTile tile;
  int depth, stages; /* the chunks of a slab, and the slabs in shared memory */
} CudetGemmChoice;

/* A block's shared memory. Sizes are doubles until they are known to fit. */
typedef struct {
  double pixel_pitch, row_pitch, slab_steps, step_pitch, steps_offset, outputs_offset, stages_offset, stage_bytes,
      bytes;
  int octet_pitch, half_pitch;
} CudetGemmLayout;

CudetGemmLayout cudet_gemm_lay_out (const CudetGemmTask *task, const CudetGemmChoice *choice);
CudetWorkload cudet_gemm_workload (
    const CudetGemmTask *task, const CudetGemmChoice *choice, const CudetGemmLayout *layout);
/* A quick bound, from the products alone, that rules out most choices. */
double cudet_gemm_least_clocks (const CudetGemmTask *task, const CudetGemmChoice *choice);
