/* What a network needs besides convolution. The network runner is the only caller, and has checked the arguments. */
#pragma once

#include "arguments.h"
#include "device/operation.h"

gboolean cudet_map (CudetStream *stream, const CudetMap *map, GError **error);
gboolean cudet_reduce (CudetStream *stream, const CudetReduce *reduce, GError **error);
gboolean cudet_matmul (CudetStream *stream, const CudetMatmul *matmul, GError **error);
gboolean cudet_pool (CudetStream *stream, const CudetPool *pool, GError **error);
gboolean cudet_resize (CudetStream *stream, const CudetResize *resize, GError **error);
gboolean cudet_pick (CudetStream *stream, const CudetPick *pick, GError **error);
