/* The order of a gemm's weights. */
#pragma once

#include "method.h"

/* A block may have so many octets past the end of its group. It reads their weights, and drops their sums. */
#define CUDET_GEMM_SPARE_OCTETS 7

/* Fills in what describes the sums: the kind of product, its steps and its octets. */
CudetGemm cudet_gemm_for (const CudetConvShape *shape);

GBytes *cudet_gemm_pack (
    const CudetConvProblem *problem, const CudetConvPlan *plan, const float *weights, const float *bias);
