/* The ways in which a GPU convolves. Each has a kernel, and host code that packs its weights and plans its launch. */
#pragma once

#include "arguments.h"
#include "device/operation.h"

/* What never changes for a convolution, whatever the batch. */
typedef struct {
  const CudetConvShape *shape;
  const CudetGpu *gpu;
  int variant; /* the method's choices that settle the order of the weights, or of a sum's terms */
  char *const *settings;
} CudetConvProblem;

/* A launch for one batch size, but for its addresses. */
typedef struct {
  double clocks; /* as estimated, and infinite if no tile fits */
  union {
    CudetGemm gemm;
    CudetWindows windows;
    CudetDot dot;
  };
} CudetConvPlan;

typedef struct {
  const char *name;
  gboolean (*suits) (const CudetConvShape *shape);
  int variants;
  void (*plan) (const CudetConvProblem *problem, int batch, CudetConvPlan *plan);
  /* The weights and the bias as the kernel reads them, in the plans for every batch. */
  GBytes *(*pack) (const CudetConvProblem *problem, const CudetConvPlan *plan, const float *weights, const float *bias);
  /* Its choices, in the words of CUDET_CONV_PLAN. */
  char *(*describe) (const CudetConvPlan *plan);
  void (*launch) (const CudetQueue *queue, const CudetConvShape *shape, const CudetConvPlan *plan,
      const CudetConvOperands *operands);
} CudetGpuMethod;

extern const CudetGpuMethod cudet_gpu_gemm, cudet_gpu_grouped, cudet_gpu_planar, cudet_gpu_dot;

/* The value that the variable CUDET_CONV_PLAN ("gemm rows=4 stages=2") gives a choice, or zero to leave it open.
 * It is for timing one plan against another on a card, and for tests. */
int cudet_conv_setting (const CudetConvProblem *problem, const char *name);

static inline gboolean
cudet_setting_allows (int setting, int value)
{
  return !setting || setting == value;
}

/* The largest power of two, up to 16, that divides the address of every pixel's every `step`th channel. */
int cudet_conv_alignment (const CudetConvTensor *tensor, CudetType type, int step);

/* Tells the epilogue what it may assume of a thread's `count` channels, which are counted off in runs of `run`. */
void cudet_conv_choose_stores (CudetConvEpilogue *epilogue, const CudetConvShape *shape, int count, int run);
