#include "file.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <stdlib.h>

const char *
cudet_onnx_entry (size_t count, CudetOnnx__Entry *const *entries, const char *key)
{
  for (size_t i = 0; i < count; i++)
    if (g_strcmp0 (entries[i]->key, key) == 0)
      return entries[i]->value;
  return NULL;
}

gboolean
cudet_onnx_is_standard (const char *domain)
{
  return !*domain || g_str_equal (domain, "ai.onnx");
}

gboolean
cudet_onnx_element_is_real (int64_t element)
{
  return element == CUDET_ONNX_FLOAT || element == CUDET_ONNX_FLOAT16 || element == CUDET_ONNX_DOUBLE ||
      element == CUDET_ONNX_BFLOAT16;
}

const CudetOnnx__Node *
cudet_onnx_producer (const CudetOnnxFile *file, const char *tensor)
{
  return g_hash_table_lookup (file->producers, tensor);
}

gboolean
cudet_onnx_is_one_of (const CudetOnnx__Node *node, const char *types)
{
  g_auto (GStrv) list = g_strsplit (types, " ", 0);
  return node && cudet_onnx_is_standard (node->domain) && g_strv_contains ((const char *const *) list, node->type);
}

const CudetOnnx__Attribute *
cudet_onnx_attribute (const CudetOnnx__Node *node, const char *name)
{
  for (size_t i = 0; i < node->n_attributes; i++)
    if (g_str_equal (node->attributes[i]->name, name))
      return node->attributes[i];
  return NULL;
}

static gboolean
check_size (const char *path, GError **error)
{
  GStatBuf status;
  if (g_stat (path, &status) != 0)
    return CUDET_FAIL (error, FILE, "cannot open the model: %s", g_strerror (errno));
  if (!S_ISREG (status.st_mode))
    return CUDET_FAIL (
        error, FILE, "this is %s, not a model's file", S_ISDIR (status.st_mode) ? "a folder" : "a device or a pipe");
  if (status.st_size == 0)
    return CUDET_FAIL (error, FORMAT, "the file is empty");
  if (status.st_size > G_MAXINT32)
    return CUDET_FAIL (error, FORMAT, "the file is over 2 GiB, which no ONNX file is");
  return TRUE;
}

/* The two files that people most often take for an ONNX model get a word of their own. */
static const char *
explain_unreadable (const char *bytes)
{
  if (g_str_has_prefix (bytes, "PK\3\4"))
    return "this is a zip archive, such as a PyTorch checkpoint, not an ONNX model. Export it to ONNX first";
  if (g_str_has_prefix (bytes, "version https://git-lfs"))
    return "this is a Git LFS pointer, not the ONNX model itself. Fetch the model with \"git lfs pull\"";
  return "the file is truncated or damaged, or is not an ONNX model";
}

static CudetOnnx__Model *
parse (const char *path, GError **error)
{
  g_autofree char *bytes = NULL;
  g_autoptr (GError) cause = NULL;
  gsize size = 0;
  if (!check_size (path, error))
    return NULL;
  if (!g_file_get_contents (path, &bytes, &size, &cause)) {
    g_set_error (error, CUDET_ERROR, CUDET_ERROR_FILE, "cannot read the model: %s", cause->message);
    return NULL;
  }
  CudetOnnx__Model *model = cudet_onnx__model__unpack (NULL, size, (const uint8_t *) bytes);
  if (model && model->graph && model->graph->n_outputs && model->n_operator_sets)
    return model;
  cudet_onnx__model__free_unpacked (model, NULL);
  g_set_error_literal (error, CUDET_ERROR, CUDET_ERROR_FORMAT, explain_unreadable (bytes));
  return NULL;
}

static gboolean
index_names (CudetOnnxFile *file, GError **error)
{
  const CudetOnnx__Graph *graph = file->model->graph;
  for (size_t i = 0; i < graph->n_weights; i++)
    g_hash_table_insert (file->weights, graph->weights[i]->name, graph->weights[i]);
  for (size_t i = 0; i < graph->n_nodes; i++)
    for (size_t k = 0; k < graph->nodes[i]->n_outputs; k++) {
      char *name = graph->nodes[i]->outputs[k];
      if (*name &&
          (g_hash_table_contains (file->weights, name) ||
              !g_hash_table_insert (file->producers, name, graph->nodes[i])))
        return CUDET_FAIL (error, FORMAT, "the tensor \"%s\" is defined twice", name);
    }
  return TRUE;
}

static gboolean
find_opset (CudetOnnxFile *file, GError **error)
{
  for (size_t i = 0; i < file->model->n_operator_sets; i++)
    if (cudet_onnx_is_standard (file->model->operator_sets[i]->domain))
      file->opset = (int) CLAMP (file->model->operator_sets[i]->version, 0, G_MAXINT);
  return file->opset > 0 || CUDET_FAIL (error, FORMAT, "the file names no opset of ONNX's own");
}

static gboolean
find_folders (CudetOnnxFile *file, const char *path, GError **error)
{
  g_autofree char *folder = g_path_get_dirname (path);
  g_autofree char *target = realpath (path, NULL);
  if (!target || !(file->folder = realpath (folder, NULL)))
    return CUDET_FAIL (error, FILE, "cannot find the model's folder: %s", g_strerror (errno));
  file->target_folder = g_path_get_dirname (target);
  return TRUE;
}

CudetOnnxFile *
cudet_onnx_file_read (const char *path, GError **error)
{
  g_autoptr (CudetOnnxFile) file = g_new0 (CudetOnnxFile, 1);
  file->producers = g_hash_table_new (g_str_hash, g_str_equal);
  file->weights = g_hash_table_new (g_str_hash, g_str_equal);
  file->model = parse (path, error);
  return file->model && find_folders (file, path, error) && find_opset (file, error) && index_names (file, error)
      ? g_steal_pointer (&file)
      : NULL;
}

void
cudet_onnx_file_free (CudetOnnxFile *file)
{
  g_hash_table_unref (file->producers);
  g_hash_table_unref (file->weights);
  cudet_onnx__model__free_unpacked (file->model, NULL);
  g_free (file->folder);
  g_free (file->target_folder);
  g_free (file);
}
