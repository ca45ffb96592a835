/* The description of a convolution. See conv.h for its use. */
#pragma once

#include "../device/portable.h"
#include "activation.h"

typedef enum {
  CUDET_LAYOUT_NHWC,
  CUDET_LAYOUT_NCHW, /* float32 only */
} CudetLayout;

typedef enum {
  CUDET_RESIDUAL_NONE,
  CUDET_RESIDUAL_AFTER_ACTIVATION,
  CUDET_RESIDUAL_BEFORE_ACTIVATION,
} CudetResidual;

/* Distances in elements; zero means packed. With them an NHWC tensor can be some of the channels of a wider one.
 * The elements in between are never written, and their values never matter. */
typedef struct {
  size_t pixel, image;
} CudetPitch;

typedef struct {
  int height, width; /* of the input */
  int input_channels, output_channels;
  int kernel_height, kernel_width;
  int stride_y, stride_x, dilation_y, dilation_x, groups; /* zero means one */
  int pad_top, pad_left, pad_bottom, pad_right;
  CudetActivation activation;
  CudetResidual residual; /* it has the output's shape and type */

  CudetLayout layout;
  /* Float32 for both, float16 for both, or float16 to float32. Sums are float32. */
  CudetType input_type, output_type;
  CudetPitch input_pitch, output_pitch, residual_pitch;
} CudetConvParams;

/* Any address that suits the type is right. Addresses and pitches that are multiples of 16 bytes are the fastest,
 * as is a pixel pitch of 4 for an input of up to four channels. */
typedef struct {
  const void *input, *residual;
  void *output; /* it overlaps neither */
  int batch;    /* zero means one. An image's result is the same, bit for bit, in any batch. */
  /* Optional, and ignored on the CPU: set to 1 if a float16 output is not finite, and otherwise left alone. */
  uint32_t *overflow;
} CudetConvBuffers;
