/* The functions that a convolution can apply to its sums. */
#pragma once

typedef enum {
  CUDET_ACTIVATION_NONE,
  CUDET_ACTIVATION_RELU,
  CUDET_ACTIVATION_LEAKY_RELU, /* alpha x below zero */
  CUDET_ACTIVATION_CLIP,       /* to the range from alpha to beta */
  CUDET_ACTIVATION_SIGMOID,
  CUDET_ACTIVATION_SILU,         /* x sigmoid (x) */
  CUDET_ACTIVATION_HARD_SIGMOID, /* alpha x + beta, clipped to the range from 0 to 1 */
  CUDET_ACTIVATION_HARD_SWISH,   /* x times the hard sigmoid with alpha 1/6 and beta 1/2 */
} CudetActivationKind;

typedef struct {
  CudetActivationKind kind;
  float alpha, beta;
} CudetActivation;
