#include "passes.h"

gboolean
cudet_net_simplify (CudetNetGraph *graph, GError **error)
{
  CudetNode *(*const rules[]) (CudetNode *) = {
    cudet_rule_name_activations,
    cudet_rule_fuse_into_conv,
    cudet_rule_absorb_input,
    cudet_rule_shorten_idioms,
    cudet_rule_sink_shuffles,
    cudet_rule_convolve_before_enlarging,
    cudet_rule_chain_maps,
  };
  cudet_pass_unbatch (graph);
  for (size_t i = 0; i < G_N_ELEMENTS (rules) && !graph->error; i++)
    cudet_net_graph_rewrite (graph, rules[i]);
  if (!graph->error)
    cudet_pass_merge_siblings (graph);
  if (!graph->error)
    return TRUE;
  g_propagate_error (error, g_steal_pointer (&graph->error));
  return FALSE;
}
