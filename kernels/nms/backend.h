/* What nms.c calls. */
#pragma once

#include "device/operation.h"
#include "problem.h"

typedef gboolean CudetNmsBackend (CudetStream *stream, const CudetNmsProblem *problem, GError **error);

CUDET_ISA_DECLARE (CudetNmsBackend, cudet_nms_cpu);
CudetNmsBackend cudet_nms_cuda;
