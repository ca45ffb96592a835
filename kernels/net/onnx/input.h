/* The picture that an ONNX file takes: which input it is, its order of axes and its size. */
#pragma once

#include "file.h"
#include "net/net.h"

/* Sets the graph's input, and returns it in the file's order of axes. */
CudetNode *cudet_onnx_picture (
    const CudetOnnxFile *file, const char *name, const CudetNetParams *params, CudetNetGraph *graph, int *element);
