/* A convolution as the back ends get it. C and CUDA both compile this. */
#pragma once

#include "params.h"

/* The front has checked it, and has filled in every default: no stride, dilation, group count or pitch is zero. In
 * NCHW the pixel pitches are 1, and an image's planes are packed.
 *
 * These fit an int: the weights' count, the padded height and width, the elements that one image of any tensor spans,
 * and in a run the batch times the pixels of the input or of the output. A batch's elements need a size_t. */
typedef struct {
  CudetConvParams params;
  int output_height, output_width;
  int group_inputs, group_outputs; /* the channels of one group */
} CudetConvShape;
