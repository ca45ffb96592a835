/* Loops that do nothing but load one part of the processor. */
#pragma once

#include "device/operation.h"

typedef struct {
  /* Returns the floating-point operations that it did. */
  double (*multiply_add) (int rounds);
  void (*read) (const float *values, size_t count);
} BenchLoads;

CUDET_ISA_DECLARE (const BenchLoads, bench_loads);
