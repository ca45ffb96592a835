/* What one warp is given and what each of its lanes gets from the instructions that the emulator imitates. */
#pragma once

#include "device/launcher.h"

typedef struct {
  uint32_t row[4];     /* the lane's row of a tile in shared memory */
  uint32_t a[4], b[2]; /* pairs of halves */
  float sums[4];
  uint32_t address; /* the row that it names to ldmatrix */
  uint32_t key;

  float product_k16[4], product_k8[4];
  uint32_t four_matrices[4], two_matrices[2];
  uint32_t copied[4]; /* `row` after a cp.async of lane % 17 bytes */
  uint32_t picked, from_below, from_above, flipped, ballot, half_ballot, matches;
} __attribute__ ((aligned (16))) Lane;

CUDET_LAUNCHER run_instructions (const CudetQueue *queue, Lane *lanes);
