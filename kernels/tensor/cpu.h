/* The CPU's versions of the operations in tensor.h. */
#pragma once

#include "tensor.h"

/* Vectors run along axis 0 of the space, and axis 1 gives the rows of a tile. */
typedef void CudetCpuMap (const CudetMap *map);
/* Vectors run along axis 0 of the space. */
typedef void CudetCpuReduce (const CudetReduce *reduce);
typedef void CudetCpuMatmul (const CudetMatmul *matmul);
typedef void CudetCpuPool (const CudetPool *pool);
typedef void CudetCpuResize (const CudetResize *resize);
typedef void CudetCpuPick (const CudetPick *pick);

CUDET_ISA_DECLARE (CudetCpuMap, cudet_cpu_map);
CUDET_ISA_DECLARE (CudetCpuReduce, cudet_cpu_reduce);
CUDET_ISA_DECLARE (CudetCpuMatmul, cudet_cpu_matmul);
CUDET_ISA_DECLARE (CudetCpuPool, cudet_cpu_pool);
CUDET_ISA_DECLARE (CudetCpuResize, cudet_cpu_resize);
CUDET_ISA_DECLARE (CudetCpuPick, cudet_cpu_pick);
