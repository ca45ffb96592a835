#include "device/simd.h"
#include "loads.h"

/* Enough independent sums to fill two pipelines, and few enough to stay in registers. */
#define SUMS 12
/* Memory is fastest when it serves several streams at once. */
#define STREAMS 4

static double
multiply_add (int rounds)
{
  volatile float unknown = 0.5f;
  CudetVec factor = cudet_vec_splat (unknown), sums[SUMS];
  for (int i = 0; i < SUMS; i++)
    sums[i] = cudet_vec_splat (unknown);
  for (int round = 0; round < rounds; round++) {
#pragma GCC unroll 16
    for (int i = 0; i < SUMS; i++)
      sums[i] = cudet_vec_fma (sums[i], factor, factor);
  }
#pragma GCC unroll 16
  for (int i = 0; i < SUMS; i++)
    unknown = sums[i][0];
  return 2.0 * CUDET_LANES * SUMS * rounds;
}

static void
read_values (const float *values, size_t count)
{
  size_t length = count / STREAMS / CUDET_LANES * CUDET_LANES;
  CudetIntVec bits = { 0 };
  for (size_t i = 0; i < length; i += CUDET_LANES) {
#pragma GCC unroll 4
    for (int stream = 0; stream < STREAMS; stream++)
      bits |= (CudetIntVec) cudet_vec_load (values + stream * length + i);
  }
  volatile CudetIntVec result G_GNUC_UNUSED = bits;
}

const BenchLoads CUDET_ISA_NAME (bench_loads) = { multiply_add, read_values };
