/* The arguments of the operations in tensor.h, and the launchers of their kernels.
 *
 * A GPU repeats an operation `batch` times, with each tensor `batch_pitch` bytes further on. The CPU does it once. */
#pragma once

#include "conv/activation.h"
#include "device/launcher.h"

#define CUDET_AXES 6

/* A tensor in any order. Strides count elements, and zero repeats a value along an axis. */
typedef struct {
  void *data;
  CudetType type; /* float16 only on a GPU */
  int strides[CUDET_AXES];
  size_t batch_pitch;
} CudetOperand;

/* The positions that an operation visits. */
typedef struct {
  int rank;
  int dims[CUDET_AXES];
} CudetSpace;

typedef enum {
  /* Of the running value and the step's operand. */
  CUDET_MAP_ADD,
  CUDET_MAP_SUBTRACT,
  CUDET_MAP_SUBTRACT_FROM,
  CUDET_MAP_MULTIPLY,
  CUDET_MAP_DIVIDE,
  CUDET_MAP_DIVIDE_INTO,
  CUDET_MAP_MIN,
  CUDET_MAP_MAX,
  /* Of the running value alone. */
  CUDET_MAP_ACTIVATE,
  CUDET_MAP_ABS,
  CUDET_MAP_EXP,
  CUDET_MAP_LOG,
  CUDET_MAP_SQRT,
  CUDET_MAP_SIN,
  CUDET_MAP_COS,
} CudetMapOperation;

typedef struct {
  CudetMapOperation operation;
  CudetActivation activation;
  CudetOperand operand;
  float scalar; /* stands in for an operand without data */
} CudetMapStep;

#define CUDET_MAP_STEPS 4

/* Takes each input element through a chain of steps. With no steps it copies, reorders and converts. */
typedef struct {
  CudetSpace space;
  CudetOperand input, output;
  int step_count;
  CudetMapStep steps[CUDET_MAP_STEPS];
  /* For a CUDA graph whose outputs move between runs: the bytes to add to `output.data`, for each of the batch. */
  const ptrdiff_t *output_shifts;
  uint32_t *overflow; /* as for a convolution */
  int batch;
} CudetMap;

typedef enum {
  CUDET_REDUCE_SUM,
  CUDET_REDUCE_MEAN,
  CUDET_REDUCE_MAX,
  CUDET_REDUCE_SOFTMAX,
  CUDET_REDUCE_EXPECTATION, /* the sum of `weights` under the softmax */
} CudetReduction;

/* At each position of the space, works on one line of `length` elements. Only a softmax writes a whole line. */
typedef struct {
  CudetReduction reduction;
  CudetSpace space;
  CudetOperand input, output;
  int length, input_step, output_step;
  const float *weights;
  uint32_t *overflow;
  int batch;
} CudetReduce;

typedef struct {
  CudetOperand stack;
  int row_stride, column_stride;
} CudetMatrices;

/* At each position of the space, one product of a rows x depth and a depth x columns matrix. */
typedef struct {
  CudetSpace space;
  CudetMatrices left, right, output;
  int rows, depth, columns;
  uint32_t *overflow;
  int batch;
} CudetMatmul;

/* Rows of pixels that are `pitch` elements apart. */
typedef struct {
  void *data;
  CudetType type;
  int height, width, channels, pitch;
  size_t batch_pitch;
} CudetImage;

typedef struct {
  int size, stride, dilation, pad_before, pad_after;
} CudetWindow;

typedef enum {
  CUDET_POOL_MAX,
  CUDET_POOL_AVERAGE,
  CUDET_POOL_AVERAGE_WITH_PADDING,
} CudetPooling;

typedef struct {
  CudetPooling pooling;
  CudetImage input, output;
  CudetWindow y, x;
  int batch;
} CudetPool;

/* Where one output row or column comes from. */
typedef struct {
  int first, second;
  float second_share;
} CudetTap;

typedef struct {
  CudetImage input, output;
  const CudetTap *rows, *columns;
  bool blends; /* otherwise only the first of each tap counts */
  int batch;
} CudetResize;

/* Output channel n is input channel `sources[n]`. */
typedef struct {
  CudetImage input, output;
  const int *sources;
  int batch;
} CudetPick;

CUDET_LAUNCHER cudet_map_launch (const CudetQueue *queue, const CudetMap *map);
CUDET_LAUNCHER cudet_reduce_launch (const CudetQueue *queue, const CudetReduce *reduce);
CUDET_LAUNCHER cudet_matmul_launch (const CudetQueue *queue, const CudetMatmul *matmul);
CUDET_LAUNCHER cudet_pool_launch (const CudetQueue *queue, const CudetPool *pool);
CUDET_LAUNCHER cudet_resize_launch (const CudetQueue *queue, const CudetResize *resize);
CUDET_LAUNCHER cudet_pick_launch (const CudetQueue *queue, const CudetPick *pick);
