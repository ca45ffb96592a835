/* Finds where a model's own choice of boxes begins. From there on shapes depend on the picture, and the library's
 * compaction and suppression do that job. */
#pragma once

#include "file.h"
#include "net/net.h"

typedef struct {
  CudetSelection kind;
  /* Tensors by name. Either `boxes` is [batch, N, 4] and `scores` is [batch, classes, N], as NonMaxSuppression takes
   * them; or `boxes` is whole rows of corners, scores and extras, and `scores` is its part of them. */
  const char *boxes, *scores;
  gboolean has_whole_rows, has_centres;
} CudetOnnxSelection;

/* `order` is the walk from the file's outputs. Takes the outputs that the selection makes out of `outputs`. */
gboolean cudet_onnx_find_selection (const CudetOnnxFile *file, const GPtrArray *order, GPtrArray *outputs,
    CudetOnnxSelection *selection, GError **error);

/* Adds the outputs that stand in for the selection's to the graph, and their names to `names`. */
void cudet_onnx_add_selection_outputs (
    const CudetOnnxSelection *selection, CudetNode *boxes, CudetNode *scores, GPtrArray *names);
