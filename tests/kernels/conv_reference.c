#include "conv_reference.h"

#include <math.h>

ConvSizes
conv_sizes (const CudetConvParams *params)
{
  ConvSizes sizes;
  cudet_conv_output_size (params, &sizes.output_height, &sizes.output_width);
  sizes.weights = (size_t) params->output_channels * (params->input_channels / MAX (params->groups, 1)) *
      params->kernel_height * params->kernel_width;
  sizes.input = (size_t) params->height * params->width * params->input_channels;
  sizes.output = (size_t) sizes.output_height * sizes.output_width * params->output_channels;
  return sizes;
}

double
conv_products (const CudetConvParams *params)
{
  ConvSizes sizes = conv_sizes (params);
  return (double) sizes.weights * sizes.output_height * sizes.output_width;
}

static double
activate (CudetActivation activation, double x)
{
  switch (activation.kind) {
  case CUDET_ACTIVATION_RELU:
    return x < 0 ? 0 : x;
  case CUDET_ACTIVATION_LEAKY_RELU:
    return x < 0 ? activation.alpha * x : x;
  case CUDET_ACTIVATION_CLIP:
    return CLAMP (x, activation.alpha, activation.beta);
  case CUDET_ACTIVATION_SIGMOID:
    return 1 / (1 + exp (-x));
  case CUDET_ACTIVATION_SILU:
    return x / (1 + exp (-x));
  case CUDET_ACTIVATION_HARD_SIGMOID:
    return CLAMP (activation.alpha * x + activation.beta, 0, 1);
  case CUDET_ACTIVATION_HARD_SWISH:
    return x * CLAMP (x / 6 + 0.5, 0, 1);
  case CUDET_ACTIVATION_NONE:
    break;
  }
  return x;
}

double
conv_reference (const CudetConvParams *params, const ConvSizes *sizes, const ConvOperands *operands, size_t index)
{
  gboolean planar = params->layout == CUDET_LAYOUT_NCHW;
  size_t pixels = (size_t) sizes->output_height * sizes->output_width;
  size_t output = planar ? index / pixels : index % params->output_channels;
  int64_t pixel = (int64_t) (planar ? index % pixels : index / params->output_channels);
  size_t pixel_step = planar ? 1 : params->input_channels;
  size_t channel_step = planar ? (size_t) params->height * params->width : 1;
  size_t inputs = params->input_channels / MAX (params->groups, 1);
  size_t first_input = output / (params->output_channels / MAX (params->groups, 1)) * inputs;
  size_t taps = (size_t) params->kernel_height * params->kernel_width;
  int64_t top = pixel / sizes->output_width * MAX (params->stride_y, 1) - params->pad_top;
  int64_t left = pixel % sizes->output_width * MAX (params->stride_x, 1) - params->pad_left;

  double sum = operands->bias ? operands->bias[output] : 0;
  const float *weights = operands->weights + output * inputs * taps;
  for (int64_t row = 0; row < params->kernel_height; row++) {
    for (int64_t column = 0; column < params->kernel_width; column++, weights++) {
      int64_t y = top + row * MAX (params->dilation_y, 1), x = left + column * MAX (params->dilation_x, 1);
      if (y < 0 || y >= params->height || x < 0 || x >= params->width)
        continue;
      const float *input = operands->input + (y * params->width + x) * pixel_step + first_input * channel_step;
      for (size_t channel = 0; channel < inputs; channel++)
        sum += (double) input[channel * channel_step] * weights[channel * taps];
    }
  }
  if (params->residual == CUDET_RESIDUAL_BEFORE_ACTIVATION)
    sum += operands->residual[index];
  sum = activate (params->activation, sum);
  return params->residual == CUDET_RESIDUAL_AFTER_ACTIVATION ? sum + operands->residual[index] : sum;
}

static gboolean
one_in (GRand *random, int chances)
{
  return g_rand_int_range (random, 0, chances) == 0;
}

/* From 1 to `most`, with each doubling as likely as the next. */
static int
any_size (GRand *random, int most)
{
  return (int) pow (most + 1, g_rand_double (random));
}

/* Half of them are multiples of eight, as in most networks. */
static int
any_channels (GRand *random, int most)
{
  return most >= 8 && one_in (random, 2) ? 8 * any_size (random, most / 8) : any_size (random, most);
}

static CudetConvParams
any_shape (GRand *random)
{
  static const int kernels[] = { 1, 1, 1, 3, 3, 3, 3, 3, 5, 5, 2, 4, 7 }, strides[] = { 1, 1, 1, 1, 1, 2, 2, 3, 4 };
#define ANY(list) (list)[g_rand_int_range (random, 0, G_N_ELEMENTS (list))]
  CudetConvParams params = { .groups = 1 };
  params.height = any_size (random, 300);
  params.width = one_in (random, 2) ? params.height : any_size (random, 300);
  params.kernel_height = ANY (kernels);
  params.kernel_width = one_in (random, 5) ? ANY (kernels) : params.kernel_height;
  params.stride_y = ANY (strides);
  params.stride_x = one_in (random, 5) ? ANY (strides) : params.stride_y;
  params.dilation_y = one_in (random, 6) ? ANY (strides) + 1 : 1;
  params.dilation_x = one_in (random, 8) ? ANY (strides) : params.dilation_y;
#undef ANY
  params.pad_top = params.pad_bottom = params.kernel_height / 2 * params.dilation_y;
  params.pad_left = params.pad_right = params.kernel_width / 2 * params.dilation_x;
  int *pads[] = { &params.pad_top, &params.pad_left, &params.pad_bottom, &params.pad_right };
  for (size_t side = one_in (random, 3) ? 0 : G_N_ELEMENTS (pads); side < G_N_ELEMENTS (pads); side++)
    *pads[side] = g_rand_int_range (random, 0, *pads[side] + 3);

  gboolean depthwise = one_in (random, 5);
  if (depthwise || one_in (random, 4))
    params.groups = any_channels (random, depthwise ? 512 : 64);
  params.input_channels = params.groups * (depthwise ? 1 : any_channels (random, 512 / params.groups));
  params.output_channels = params.groups * (depthwise ? 1 : any_channels (random, 512 / params.groups));
  return params;
}

CudetConvParams
conv_random_shape (GRand *random, double least, double most)
{
  for (;;) {
    CudetConvParams params = any_shape (random);
    double products = conv_products (&params);
    if (products >= MAX (least, 1) && products <= most && (double) conv_sizes (&params).input <= most)
      return params;
  }
}

char *
conv_describe (const CudetConvParams *params)
{
  GString *text = g_string_new (NULL);
  g_string_printf (text, "%dx%dx%d-%d-k%dx%d", params->height, params->width, params->input_channels,
      params->output_channels, params->kernel_height, params->kernel_width);
  if (params->stride_y > 1 || params->stride_x > 1)
    g_string_append_printf (text, "-s%dx%d", MAX (params->stride_y, 1), MAX (params->stride_x, 1));
  if (params->dilation_y > 1 || params->dilation_x > 1)
    g_string_append_printf (text, "-d%dx%d", MAX (params->dilation_y, 1), MAX (params->dilation_x, 1));
  if (params->groups > 1)
    g_string_append_printf (text, "-g%d", params->groups);
  return g_string_free (text, FALSE);
}
