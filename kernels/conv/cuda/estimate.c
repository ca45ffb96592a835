#include "estimate.h"

#include <glib.h>
#include <math.h>

double
cudet_mma_clocks (const CudetGpu *gpu)
{
  return gpu->compute_capability == 80                                          ? 2
      : gpu->compute_capability / 10 == 9 || gpu->compute_capability / 10 == 10 ? 1.6
                                                                                : 4;
}

double
cudet_fma_clocks (const CudetGpu *gpu)
{
  return gpu->compute_capability <= 80 ? 0.5 : 0.25;
}

static int
resident_blocks (const CudetGpu *gpu, const CudetWorkload *work)
{
  const gboolean is_turing = gpu->compute_capability < 80;
  const int reserved = is_turing ? 0 : 1024;
  const int by_shared = (gpu->max_shared_bytes + reserved) / (work->shared_bytes + reserved);
  const int by_threads = MIN (65536 / work->registers, is_turing ? 1024 : 1536) / work->threads;
  return MIN (MIN (by_shared, by_threads), 16);
}

/* A block alone. A warp issues about every third clock, and uses one of the multiprocessor's four quarters. */
static double
phase_clocks (const CudetPhase *phase, int warps, double bandwidth)
{
  const double issue = phase->instructions / MIN (4.0, warps / 3.0);
  const double math = phase->math_clocks * ceil (warps / 4.0) * 4 / warps;
  return MAX (MAX (MAX (issue, math), phase->chain), MAX (phase->shared_clocks, phase->bytes / bandwidth)) +
      phase->delay;
}

/* A multiprocessor is bound either by its busiest unit, or by how long each block takes and how many it holds. */
double
cudet_estimate_clocks (const CudetGpu *gpu, const CudetWorkload *work)
{
  if (work->blocks > G_MAXINT)
    return INFINITY;
  const int warps = work->threads / 32, resident = resident_blocks (gpu, work);
  const int turns = ((int) work->blocks - 1) / gpu->multiprocessors + 1;
  const double bandwidth = CLAMP (24.0 * gpu->multiprocessors / work->blocks, 24, 48);

#define TOTAL(field) (work->prepare.field + work->load.field + work->compute.field + work->finish.field)
  const double issue = TOTAL (instructions) / 4, math = TOTAL (math_clocks), shared = TOTAL (shared_clocks);
  const double traffic = TOTAL (bytes) / bandwidth;
#undef TOTAL
  const double busiest = MAX (MAX (issue, math), MAX (shared, traffic));
  const double busy = busiest + 0.2 * (issue + math + shared + traffic - busiest);

  const double prepare = phase_clocks (&work->prepare, warps, bandwidth);
  const double load = phase_clocks (&work->load, warps, bandwidth);
  const double compute = phase_clocks (&work->compute, warps, bandwidth);
  const double waits = (work->slabs - work->stages) * CUDET_MEMORY_CLOCKS / MAX (work->stages - 1, 1);
  const double slabs =
      work->stages == 1 ? load + compute + waits : MAX (MAX (load, compute), waits) + MIN (load, compute) / work->slabs;
  const double alone = prepare + CUDET_MEMORY_CLOCKS + slabs + phase_clocks (&work->finish, warps, bandwidth);

  /* Starting early takes room beside the kernel in front. */
  const gboolean starts_early = gpu->compute_capability >= 90 && 2 * turns <= resident;
  const double latency = alone * MAX (1.0, (double) turns / resident) - (starts_early ? 0.7 * prepare : 0);
  return sqrt (latency * latency + turns * busy * turns * busy);
}
