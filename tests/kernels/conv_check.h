/* Runs one convolution on a test's back end, and compares it with the reference. */
#pragma once

#include "conv_reference.h"
#include "support.h"

typedef struct {
  CudetConvParams params;
  int batch; /* zero means one */
  gboolean no_bias;
  gboolean is_rectified; /* half of the input is zero */
  int offset;            /* the elements between the start of each buffer and its tensor */
} ConvCase;

/* The data is random, and whatever lies between a tensor's elements is NaN and must stay so. The last image of a
 * batch is also run alone, for the same bits. It ends with test_release (). */
void conv_check (Test *test, const ConvCase *item);

/* The same in every form: NHWC in float32, in float16 and from float16 to float32, and NCHW. */
void conv_check_forms (Test *test, const ConvCase *item);
