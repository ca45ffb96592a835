/* The inside of a CudetNet. */
#pragma once

#include "onnx/import.h"

struct CudetNet {
  char *path;
  CudetNetGraph *graph;
  CudetOnnxFacts facts;
  CudetOutputInfo *outputs;
  size_t outputs_size;
};

/* Puts the file's name in front of an error, and makes the names from the file in it safe to print. */
void cudet_net_name_file (const CudetNet *net, GError **error);
