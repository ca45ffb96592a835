/* Orders a file's tensors. The file's own order is not trusted, and no depth of graph can exhaust the stack. */
#include "file.h"

typedef struct {
  const char *name;
  const CudetOnnx__Node *producer; /* NULL if the walk ends here */
  size_t next_input;
} Visit;

GPtrArray *
cudet_onnx_walk (const CudetOnnxFile *file, guint count, const char *const *wanted, const char *stops, GError **error)
{
  g_autoptr (GPtrArray) order = g_ptr_array_new ();
  g_autoptr (GHashTable) seen = g_hash_table_new (g_str_hash, g_str_equal);
  g_autoptr (GHashTable) unfinished = g_hash_table_new (g_str_hash, g_str_equal);
  g_autoptr (GArray) stack = g_array_new (FALSE, FALSE, sizeof (Visit));
  for (guint started = 0; started < count || stack->len;) {
    Visit *top = stack->len ? &g_array_index (stack, Visit, stack->len - 1) : NULL;
    if (top && (!top->producer || top->next_input == top->producer->n_inputs)) {
      g_hash_table_remove (unfinished, top->name);
      g_ptr_array_add (order, (char *) top->name);
      g_array_set_size (stack, stack->len - 1);
      continue;
    }
    const char *name = top ? top->producer->inputs[top->next_input++] : wanted[started++];
    if (g_hash_table_contains (unfinished, name)) {
      g_set_error (error, CUDET_ERROR, CUDET_ERROR_FORMAT, "the tensor \"%s\" depends on itself", name);
      return NULL;
    }
    if ((top && !*name) || !g_hash_table_add (seen, (char *) name))
      continue;
    const CudetOnnx__Node *producer = cudet_onnx_producer (file, name);
    g_hash_table_add (unfinished, (char *) name);
    g_array_append_vals (stack, &(Visit) { name, cudet_onnx_is_one_of (producer, stops) ? NULL : producer, 0 }, 1);
  }
  return g_steal_pointer (&order);
}
