/* What a network's tail does to one value of an output. It tells a class's score from a keypoint or a mask's weight,
 * and a centre from a corner, without running the network. */
#pragma once

#include "net.h"

typedef enum {
  CUDET_ORIGIN_UNKNOWN,
  CUDET_ORIGIN_LAYER, /* as it left a convolution or a matrix product */
  CUDET_ORIGIN_SIGMOID,
  CUDET_ORIGIN_SOFTMAX,
  CUDET_ORIGIN_ARITHMETIC,
} CudetOrigin;

typedef struct {
  CudetOrigin origin; /* the last step that computed it; moving and clipping do not count */
  float resting;      /* the value when the last layers' sums are all zero */
} CudetTrace;

/* `index` counts the output's packed values. */
CudetTrace cudet_net_trace (const CudetNet *net, int output, int64_t index);

/* What a network does to the picture itself, in front of its first convolution. */
typedef struct {
  float gain;              /* the factor on the first channel; one if there is none, or it cannot be told */
  gboolean swaps_channels; /* the last one comes first */
  gboolean takes_unsigned_bytes, takes_signed_bytes;
} CudetPreparation;

CudetPreparation cudet_net_preparation (const CudetNet *net);
