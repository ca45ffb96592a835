/* A rough model of a launch's time, by which the planners rank their tiles. Its rates and delays are those that are
 * published for each generation of GPU. It decides only speed, never a result. */
#pragma once

#include "device/launcher.h"

/* The clocks from asking the L2 cache or the memory behind it to an answer, and those of a barrier. */
#define CUDET_MEMORY_CLOCKS 600.0
#define CUDET_BARRIER_CLOCKS 50.0

/* What one block does between two barriers. */
typedef struct {
  double instructions;  /* of all its warps */
  double math_clocks;   /* of the multiprocessor's tensor cores or multipliers */
  double shared_clocks; /* at 128 bytes each */
  double bytes;         /* to or from the L2 cache */
  double delay;         /* waits that nothing of the block overlaps */
  double chain;         /* one warp's results that each need the one before */
} CudetPhase;

typedef struct {
  double blocks;
  int threads, registers, shared_bytes;
  CudetPhase prepare; /* it needs no input, so it can overlap the kernel in front */
  CudetPhase load, compute, finish;
  int slabs, stages; /* loading and computing take so many turns, through so many buffers */
} CudetWorkload;

/* Infinite if the launch is too large. */
double cudet_estimate_clocks (const CudetGpu *gpu, const CudetWorkload *work);

/* The clocks that a multiprocessor needs for one warp's m16n8k16 product, and for its float32 multiply-add. */
double cudet_mma_clocks (const CudetGpu *gpu);
double cudet_fma_clocks (const CudetGpu *gpu);

/* What a run of neighbouring bytes costs: whole sectors, and a request for each. */
static inline double
cudet_run_bytes (double bytes)
{
  return (bytes < 32 ? 32 : bytes) + 16;
}
