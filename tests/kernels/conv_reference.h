/* What the convolution's tests and its benchmark share: the definition in double precision, and random shapes. */
#pragma once

#include "conv/conv.h"

/* Designated initialisers for a square kernel, padded so that stride 1 keeps the size. */
#define CONV_SHAPE(rows, columns, inputs, outputs, kernel)                                                \
  .height = (rows), .width = (columns), .input_channels = (inputs), .output_channels = (outputs),         \
  .kernel_height = (kernel), .kernel_width = (kernel), .pad_top = (kernel) / 2, .pad_left = (kernel) / 2, \
  .pad_bottom = (kernel) / 2, .pad_right = (kernel) / 2
#define CONV_STRIDE(stride) .stride_y = (stride), .stride_x = (stride)

/* One image of each tensor, packed in the layout of the parameters. `bias` and `residual` may be NULL. */
typedef struct {
  const float *input, *weights, *bias, *residual;
} ConvOperands;

/* The elements of the weights, and of one packed image of the input and of the output. */
typedef struct {
  size_t weights, input, output;
  int output_height, output_width;
} ConvSizes;

ConvSizes conv_sizes (const CudetConvParams *params);

/* The multiplications for one image. */
double conv_products (const CudetConvParams *params);

/* Element `index` of the packed output. */
double conv_reference (
    const CudetConvParams *params, const ConvSizes *sizes, const ConvOperands *operands, size_t index);

/* A valid NHWC float32 convolution of `least` to `most` multiplications, with no activation or residual. */
CudetConvParams conv_random_shape (GRand *random, double least, double most);

/* Such as "56x56x64-8-k3x3-s2x2-g4", for g_free (). */
char *conv_describe (const CudetConvParams *params);
