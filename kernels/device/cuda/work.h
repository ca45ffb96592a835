/* The CUDA back end's table, and the members of it that have a file of their own. */
#pragma once

#include "driver.h"

extern const CudetBackend cudet_cuda_backend;

gboolean cudet_cuda_graph_init (CudetGraph *graph, GError **error);
void cudet_cuda_graph_clear (CudetGraph *graph);
gboolean cudet_cuda_graph_run (CudetGraph *graph, GError **error);
