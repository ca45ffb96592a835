/* Runs one convolution on a test's back end, and compares it with the reference. */
#pragma once

#include "conv_reference.h"
#include "support.h"

/* Designated initialisers for a square kernel, padded so that stride 1 keeps the size. */
#define CONV_SHAPE(rows, columns, inputs, outputs, kernel)                                                \
  .height = (rows), .width = (columns), .input_channels = (inputs), .output_channels = (outputs),         \
  .kernel_height = (kernel), .kernel_width = (kernel), .pad_top = (kernel) / 2, .pad_left = (kernel) / 2, \
  .pad_bottom = (kernel) / 2, .pad_right = (kernel) / 2
#define CONV_STRIDE(stride) .stride_y = (stride), .stride_x = (stride)

typedef struct {
  CudetConvParams params;
  int batch; /* zero means one */
  gboolean no_bias;
  int offset; /* the elements between the start of each buffer and its tensor */
} ConvCase;

/* The data is random, and whatever lies between a tensor's elements is NaN and must stay so. The last image of a
 * batch is also run alone, for the same bits. It ends with test_release (). */
void conv_check (Test *test, const ConvCase *item);

/* The same in every form: NHWC in float32, in float16 and from float16 to float32, and NCHW. */
void conv_check_forms (Test *test, const ConvCase *item);
