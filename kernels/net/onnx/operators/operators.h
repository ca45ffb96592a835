/* ONNX's operators, each as a function that builds the same result from the graph's few kinds of node. */
#pragma once

#include "net/onnx/file.h"

/* A request for one output of one ONNX node. */
typedef struct {
  const CudetOnnxFile *file;
  const CudetOnnx__Node *node;
  CudetNetGraph *graph;
  GHashTable *values; /* from a tensor's name to its CudetNode */
  CudetNode *input;   /* the first */
  int output, variant;
} CudetOnnxCall;

typedef CudetNode *CudetOnnxTranslate (const CudetOnnxCall *call);

typedef enum {
  CUDET_ONNX_RUNS,        /* on the picture or on constants */
  CUDET_ONNX_FOLDS,       /* on constants alone */
  CUDET_ONNX_READS_SHAPE, /* its result is constant whatever its input is */
} CudetOnnxReach;

typedef struct {
  const char *name;
  CudetOnnxTranslate *translate;
  int needed_inputs;
  int variant; /* tells apart the operators that share a function */
  CudetOnnxReach reach;
} CudetOnnxOperator;

/* NULL if the node's operator is not supported. */
const CudetOnnxOperator *cudet_onnx_operator (const CudetOnnx__Node *node);

/* Each file's rows. They end with an empty one. */
extern const CudetOnnxOperator cudet_onnx_arithmetic[], cudet_onnx_constants[], cudet_onnx_pictures[],
    cudet_onnx_quantized[], cudet_onnx_reductions[], cudet_onnx_shapes[];

/* Reading a call's arguments. What is wrong with one is left in the graph's error. */

#define CUDET_ONNX_FAIL(call, code, ...) cudet_net_graph_fail ((call)->graph, CUDET_ERROR_##code, __VA_ARGS__)

/* NULL if it is left out. */
CudetNode *cudet_onnx_input (const CudetOnnxCall *call, int index);
int64_t cudet_onnx_integer (const CudetOnnxCall *call, const char *attribute, int64_t fallback);
float cudet_onnx_real (const CudetOnnxCall *call, const char *attribute, float fallback);
const char *cudet_onnx_text (const CudetOnnxCall *call, const char *attribute, const char *fallback);
/* A constant that older opsets give as an attribute and newer ones as an input. NULL if there is neither. */
CudetNode *cudet_onnx_constant (const CudetOnnxCall *call, const char *attribute, int input);

#define CUDET_ONNX_NO_INPUT (-1)

typedef struct {
  int count;
  int64_t at[2 * CUDET_AXES];
} CudetOnnxList;

/* The same as a short list, which is empty if there is neither. */
CudetOnnxList cudet_onnx_list (const CudetOnnxCall *call, const char *attribute, int input);
/* The same as a shape, which may still hold zeros and negative numbers. */
CudetShape cudet_onnx_shape (const CudetOnnxCall *call, const char *attribute, int input);
/* Counts a negative axis from the end. */
int cudet_onnx_axis (const CudetOnnxCall *call, int64_t axis, int rank);
/* A bit for each axis of the list. */
unsigned cudet_onnx_axes (const CudetOnnxCall *call, const CudetOnnxList *list, int rank);

/* A list of values as a tensor that broadcasts along one axis of `rank`. */
CudetNode *cudet_onnx_along (CudetNode *values, int axis, int rank);
/* pictures.c: a convolution with the call's attributes. */
CudetNode *cudet_onnx_convolve (const CudetOnnxCall *call, CudetNode *input, CudetNode *weights, CudetNode *bias);
/* reductions.c: these keep the reduced axes, with a length of one. */
CudetNode *cudet_onnx_reduce (CudetReduction reduction, CudetNode *input, unsigned axes);
CudetNode *cudet_onnx_multiply_matrices (CudetNode *left, CudetNode *right);
/* shapes.c: spreads channels over blocks of pixels. `channels_first` is ONNX's CRD order. */
CudetNode *cudet_onnx_depth_to_space (CudetNode *input, int64_t block_y, int64_t block_x, gboolean channels_first);
