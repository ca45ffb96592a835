/* Brings tensors that no method takes, in float16 or in NCHW, to packed float32 NHWC and back. */
#pragma once

#include "method.h"

typedef struct {
  void *tensor;
  CudetLayout layout; /* NCHW is float32, and NHWC is float16 */
  size_t pixel_pitch;
  float *plain; /* the packed float32 NHWC */
  int pixels, channels;
  bool to_plain;
} CudetConversion;

/* Converts one image, on all threads. */
typedef void CudetConvert (const CudetConversion *conversion);
CUDET_ISA_DECLARE (CudetConvert, cudet_conv_convert);
