/* An ONNX file, and the tensors that it stores. */
#pragma once

#include "net/graph/graph.h"
#include "net/onnx.pb-c.h"

/* ONNX's numbers for the types of elements. */
typedef enum {
  CUDET_ONNX_FLOAT = 1,
  CUDET_ONNX_UINT8 = 2,
  CUDET_ONNX_INT8 = 3,
  CUDET_ONNX_UINT16 = 4,
  CUDET_ONNX_INT16 = 5,
  CUDET_ONNX_INT32 = 6,
  CUDET_ONNX_INT64 = 7,
  CUDET_ONNX_BOOL = 9,
  CUDET_ONNX_FLOAT16 = 10,
  CUDET_ONNX_DOUBLE = 11,
  CUDET_ONNX_UINT32 = 12,
  CUDET_ONNX_UINT64 = 13,
  CUDET_ONNX_BFLOAT16 = 16,
} CudetOnnxElement;

typedef struct {
  CudetOnnx__Model *model;
  char *folder, *target_folder; /* without links. They differ if the file is a link itself. */
  int opset;
  GHashTable *producers; /* from a tensor's name to its CudetOnnx__Node */
  GHashTable *weights;   /* from a tensor's name to its CudetOnnx__Tensor */
} CudetOnnxFile;

CudetOnnxFile *cudet_onnx_file_read (const char *path, GError **error);
void cudet_onnx_file_free (CudetOnnxFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (CudetOnnxFile, cudet_onnx_file_free)

const char *cudet_onnx_entry (size_t count, CudetOnnx__Entry *const *entries, const char *key);
gboolean cudet_onnx_is_standard (const char *domain);
gboolean cudet_onnx_element_is_real (int64_t element);

/* The node that makes a tensor, or NULL for an input or a weight. */
const CudetOnnx__Node *cudet_onnx_producer (const CudetOnnxFile *file, const char *tensor);
/* Whether the node, which may be NULL, is one of the standard operators in a list between spaces. */
gboolean cudet_onnx_is_one_of (const CudetOnnx__Node *node, const char *types);
const CudetOnnx__Attribute *cudet_onnx_attribute (const CudetOnnx__Node *node, const char *name);

/* walk.c */

/* The names of the `wanted` tensors and of all that they are made from, inputs first. The walk does not go behind the
 * operators in `stops`. It fails on a cycle. */
GPtrArray *cudet_onnx_walk (
    const CudetOnnxFile *file, guint count, const char *const *wanted, const char *stops, GError **error);

/* tensors.c */

void cudet_onnx_element_range (int64_t element, double *lowest, double *highest);
/* It takes over the memory of raw floats, so each tensor is read once. */
CudetNode *cudet_onnx_tensor (const CudetOnnxFile *file, CudetOnnx__Tensor *tensor, CudetNetGraph *graph);
