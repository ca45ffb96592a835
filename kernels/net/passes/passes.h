/* Makes a graph cheaper to run, and leaves its results as they are. Each rule is one for cudet_net_graph_rewrite (). */
#pragma once

#include "net/graph/graph.h"

/* Runs all passes in their order. */
gboolean cudet_net_simplify (CudetNetGraph *graph, GError **error);

/* batch.c: keeps the first picture of a fixed batch. */
void cudet_pass_unbatch (CudetNetGraph *graph);

/* maps.c */
CudetNode *cudet_rule_name_activations (CudetNode *node);
CudetNode *cudet_rule_chain_maps (CudetNode *node);

/* convolutions.c */
/* Whether each output pixel is made of all channels of the same input pixel, and of nothing else. */
gboolean cudet_conv_node_is_pointwise (const CudetNode *conv);
CudetNode *cudet_rule_fuse_into_conv (CudetNode *node);
CudetNode *cudet_rule_absorb_input (CudetNode *node);
CudetNode *cudet_rule_convolve_before_enlarging (CudetNode *node);

/* siblings.c */
void cudet_pass_merge_siblings (CudetNetGraph *graph);

/* shuffles.c */
CudetNode *cudet_rule_sink_shuffles (CudetNode *node);

/* idioms.c */
CudetNode *cudet_rule_shorten_idioms (CudetNode *node);
