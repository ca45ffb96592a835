/* A head often reads one tensor several times, for a few channels each. As one convolution they read it once, and
 * fill their vectors. */
#include "passes.h"

#define MAX_CHANNELS 32 /* of them all */

static gboolean
is_narrow_pointwise (const CudetNode *node)
{
  return node->kind == CUDET_NODE_CONV && node->uses == 1 && node->shape.dims[1] < MAX_CHANNELS / 2 &&
      cudet_conv_node_is_pointwise (node);
}

static void
merge (G_GNUC_UNUSED void *input, void *list, G_GNUC_UNUSED void *data)
{
  const GPtrArray *siblings = list;
  CudetNode *members[MAX_CHANNELS], *weights[MAX_CHANNELS], *biases[MAX_CHANNELS];
  const CudetNode *first = siblings->pdata[0];
  const CudetActivation *wanted = &first->conv.activation;
  int count = 0;
  int64_t channels = 0;
  for (guint i = 0; i < siblings->len && siblings->len > 1; i++) {
    CudetNode *conv = siblings->pdata[i], *bias = conv->inputs[CUDET_CONV_BIAS];
    const CudetActivation *own = &conv->conv.activation;
    if (channels + conv->shape.dims[1] > MAX_CHANNELS || own->kind != wanted->kind || own->alpha != wanted->alpha ||
        own->beta != wanted->beta)
      continue;
    channels += conv->shape.dims[1];
    weights[count] = conv->inputs[CUDET_CONV_WEIGHTS];
    biases[count] = bias ? bias : cudet_node_constant (conv->graph, CUDET_SHAPE (conv->shape.dims[1]), FALSE, FALSE);
    members[count++] = conv;
  }
  if (count < 2)
    return;
  CudetNode *merged = cudet_node_conv (first->inputs[CUDET_CONV_INPUT], cudet_node_concat (count, weights, 0),
      cudet_node_concat (count, biases, 0), first->conv);
  int64_t start = 0;
  for (int i = 0; i < count; start += members[i++]->shape.dims[1])
    members[i]->replacement = cudet_node_slice (merged, 1, start, members[i]->shape.dims[1], 1);
}

/* Only those that lead into another convolution, which can read its channels where they are. */
void
cudet_pass_merge_siblings (CudetNetGraph *graph)
{
  g_autoptr (GHashTable) by_input = g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) g_ptr_array_unref);
  for (guint i = 0; i < graph->order->len; i++) {
    CudetNode *reader = graph->order->pdata[i];
    if (reader->kind != CUDET_NODE_CONV || !is_narrow_pointwise (reader->inputs[CUDET_CONV_INPUT]))
      continue;
    CudetNode *input = reader->inputs[CUDET_CONV_INPUT]->inputs[CUDET_CONV_INPUT];
    if (!g_hash_table_contains (by_input, input))
      g_hash_table_insert (by_input, input, g_ptr_array_new ());
    g_ptr_array_add (g_hash_table_lookup (by_input, input), reader->inputs[CUDET_CONV_INPUT]);
  }
  g_hash_table_foreach (by_input, merge, NULL);
  cudet_net_graph_sort (graph);
}
