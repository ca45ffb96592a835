/* The tensors of ONNX's own test cases, in the data folder's onnx-node. */
#pragma once

#include "support.h"

typedef struct {
  int rank, dims[8];
  void *data; /* lasts until the test ends */
  size_t size;
} OnnxTensor;

/* Reads a tensor such as "input_0" or "output_0" of a case. Without the data it skips the test, and is FALSE. */
gboolean onnx_case_read (Test *test, const char *case_name, const char *tensor_name, OnnxTensor *tensor);
