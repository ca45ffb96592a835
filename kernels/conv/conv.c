/* The front of the convolution: it checks a call and fills in its defaults, once for both back ends. */
#include "conv.h"

#include "backend.h"

struct CudetConv {
  CudetDevice *device;
  CudetConvShape shape;
  CudetCpuConv *cpu;
  CudetCudaConv *cuda;
};

#define REFUSE(error, ...) CUDET_FAIL (error, ARGUMENT, "Convolution: " __VA_ARGS__)

/* Zero if the kernel does not fit, or if the padded length is beyond an int. */
static int
output_length (int length, int pad_before, int pad_after, int kernel, int stride, int dilation)
{
  int64_t padded = (int64_t) length + pad_before + pad_after;
  int64_t reach = ((int64_t) kernel - 1) * MAX (dilation, 1) + 1;
  return kernel < 1 || padded < reach || padded > G_MAXINT ? 0 : (int) ((padded - reach) / MAX (stride, 1) + 1);
}

void
cudet_conv_output_size (const CudetConvParams *params, int *height, int *width)
{
  *height = output_length (
      params->height, params->pad_top, params->pad_bottom, params->kernel_height, params->stride_y, params->dilation_y);
  *width = output_length (
      params->width, params->pad_left, params->pad_right, params->kernel_width, params->stride_x, params->dilation_x);
}

static gboolean
check_ranges (const CudetConvParams *params, GError **error)
{
#define FIELD(name, low, high) { #name, (int) params->name, low, high }
  const struct {
    const char *name;
    int value, low, high;
  } fields[] = {
    FIELD (height, 1, G_MAXINT),
    FIELD (width, 1, G_MAXINT),
    FIELD (input_channels, 1, G_MAXINT),
    FIELD (output_channels, 1, G_MAXINT),
    FIELD (kernel_height, 1, G_MAXINT),
    FIELD (kernel_width, 1, G_MAXINT),
    FIELD (stride_y, 0, G_MAXINT),
    FIELD (stride_x, 0, G_MAXINT),
    FIELD (dilation_y, 0, G_MAXINT),
    FIELD (dilation_x, 0, G_MAXINT),
    FIELD (groups, 0, G_MAXINT),
    FIELD (pad_top, 0, G_MAXINT),
    FIELD (pad_left, 0, G_MAXINT),
    FIELD (pad_bottom, 0, G_MAXINT),
    FIELD (pad_right, 0, G_MAXINT),
    FIELD (activation.kind, 0, CUDET_ACTIVATION_HARD_SWISH),
    FIELD (residual, 0, CUDET_RESIDUAL_BEFORE_ACTIVATION),
    FIELD (layout, 0, CUDET_LAYOUT_NCHW),
  };
#undef FIELD
  for (size_t i = 0; i < G_N_ELEMENTS (fields); i++) {
    if (fields[i].value < fields[i].low || fields[i].value > fields[i].high)
      return REFUSE (error, "%s is %d, but must be from %d to %d.", fields[i].name, fields[i].value, fields[i].low,
          fields[i].high);
  }
  return TRUE;
}

static gboolean
check_types (const CudetConvParams *params, GError **error)
{
  gboolean from_half = params->input_type == CUDET_TYPE_F16;
  if ((!from_half && params->input_type != CUDET_TYPE_F32) ||
      (params->output_type != CUDET_TYPE_F32 && params->output_type != params->input_type))
    return REFUSE (error, "the types must be float32 for both, float16 for both, or float16 to float32.");
  if (from_half && params->layout == CUDET_LAYOUT_NCHW)
    return REFUSE (error, "the NCHW layout takes float32 only. Use NHWC for float16.");
  return TRUE;
}

static gboolean
fill_pitch (
    CudetPitch *pitch, const char *tensor, CudetLayout layout, int height, int width, int channels, GError **error)
{
  gboolean planar = layout == CUDET_LAYOUT_NCHW;
  if (planar && pitch->pixel > 1)
    return REFUSE (error, "the %s has a pixel pitch, which only the NHWC layout takes.", tensor);
  if (!planar && pitch->pixel && pitch->pixel < (size_t) channels)
    return REFUSE (error, "the %s's pixel pitch of %zu is less than its %d channels.", tensor, pitch->pixel, channels);

  size_t per_pixel = MAX (pitch->pixel, (size_t) channels);
  if ((double) height * width * (double) per_pixel > G_MAXINT)
    return REFUSE (
        error, "one image of the %s, %d x %d x %zu, has over %d elements.", tensor, height, width, per_pixel, G_MAXINT);
  size_t packed = (size_t) height * width * per_pixel;
  size_t span = packed - (per_pixel - channels);
  if (pitch->image && pitch->image < span)
    return REFUSE (error, "the %s's image pitch of %zu is less than the %zu elements that an image spans.", tensor,
        pitch->image, span);
  *pitch = (CudetPitch) { .pixel = planar ? 1 : per_pixel, .image = pitch->image ? pitch->image : packed };
  return TRUE;
}

static gboolean
describe (const CudetConvParams *given, CudetConvShape *shape, GError **error)
{
  if (!check_ranges (given, error) || !check_types (given, error))
    return FALSE;
  shape->params = *given;
  CudetConvParams *params = &shape->params;
  int *ones[] = { &params->stride_y, &params->stride_x, &params->dilation_y, &params->dilation_x, &params->groups };
  for (size_t i = 0; i < G_N_ELEMENTS (ones); i++)
    *ones[i] = MAX (*ones[i], 1);

  if (params->input_channels % params->groups || params->output_channels % params->groups)
    return REFUSE (error, "%d groups do not divide both %d input and %d output channels.", params->groups,
        params->input_channels, params->output_channels);
  shape->group_inputs = params->input_channels / params->groups;
  shape->group_outputs = params->output_channels / params->groups;
  if ((double) params->output_channels * shape->group_inputs * params->kernel_height * params->kernel_width > G_MAXINT)
    return REFUSE (error, "there are over %d weights.", G_MAXINT);

  int64_t padded_height = (int64_t) params->height + params->pad_top + params->pad_bottom;
  int64_t padded_width = (int64_t) params->width + params->pad_left + params->pad_right;
  if (padded_height > G_MAXINT || padded_width > G_MAXINT)
    return REFUSE (error, "the padding makes the input over %d pixels high or wide.", G_MAXINT);
  cudet_conv_output_size (params, &shape->output_height, &shape->output_width);
  if (!shape->output_height || !shape->output_width)
    return REFUSE (error, "a %d x %d kernel with a dilation of %d x %d does not fit the padded input of %d x %d.",
        params->kernel_height, params->kernel_width, params->dilation_y, params->dilation_x, (int) padded_height,
        (int) padded_width);

  /* A step that is never taken could still overflow an index. */
  params->stride_y = shape->output_height == 1 ? MIN (params->stride_y, (int) padded_height) : params->stride_y;
  params->stride_x = shape->output_width == 1 ? MIN (params->stride_x, (int) padded_width) : params->stride_x;
  params->dilation_y = params->kernel_height == 1 ? 1 : params->dilation_y;
  params->dilation_x = params->kernel_width == 1 ? 1 : params->dilation_x;
  if (params->residual == CUDET_RESIDUAL_NONE)
    params->residual_pitch = (CudetPitch) { 0 };
  return fill_pitch (&params->input_pitch, "input", params->layout, params->height, params->width,
             params->input_channels, error) &&
      fill_pitch (&params->output_pitch, "output", params->layout, shape->output_height, shape->output_width,
          params->output_channels, error) &&
      fill_pitch (&params->residual_pitch, "residual", params->layout, shape->output_height, shape->output_width,
          params->output_channels, error);
}

CudetConv *
cudet_conv_new (
    CudetDevice *device, const CudetConvParams *params, const float *weights, const float *bias, GError **error)
{
  g_autoptr (CudetConv) conv = g_new0 (CudetConv, 1);
  conv->device = cudet_device_ref (device);
  if (!describe (params, &conv->shape, error) || (!weights && !REFUSE (error, "the weights are NULL.")))
    return NULL;

  g_autofree float *zeros = bias ? NULL : g_new0 (float, params->output_channels);
  if (cudet_device_is_cuda (device))
    conv->cuda = cudet_conv_cuda_new (device, &conv->shape, weights, bias ? bias : zeros, error);
  else
    conv->cpu = cudet_conv_cpu_new (device, &conv->shape, weights, bias ? bias : zeros, error);
  return conv->cuda || conv->cpu ? g_steal_pointer (&conv) : NULL;
}

void
cudet_conv_free (CudetConv *conv)
{
  if (!conv)
    return;
  g_clear_pointer (&conv->cuda, cudet_conv_cuda_free);
  g_clear_pointer (&conv->cpu, cudet_conv_cpu_free);
  cudet_device_unref (conv->device);
  g_free (conv);
}

static gboolean
check_buffer (const void *address, const char *tensor, CudetType type, CudetPitch pitch, int batch, GError **error)
{
  if (!address)
    return REFUSE (error, "the %s is NULL.", tensor);
  if ((uintptr_t) address % cudet_type_size (type))
    return REFUSE (
        error, "the %s's address is not a multiple of its type's %zu bytes.", tensor, cudet_type_size (type));
  if ((double) pitch.image * (batch - 1) * (double) cudet_type_size (type) >= (double) G_MAXSSIZE)
    return REFUSE (error, "%d images at the %s's image pitch of %zu exceed any memory.", batch, tensor, pitch.image);
  return TRUE;
}

static gboolean
check_buffers (const CudetConvShape *shape, const CudetConvBuffers *buffers, GError **error)
{
  const CudetConvParams *params = &shape->params;
  int batch = buffers->batch;
  int max_batch = G_MAXINT / MAX (params->height * params->width, shape->output_height * shape->output_width);
  if (batch < 1 || batch > max_batch)
    return REFUSE (error, "batch is %d, but at this size must be from 0 to %d.", batch, max_batch);
  if (!check_buffer (buffers->input, "input", params->input_type, params->input_pitch, batch, error) ||
      !check_buffer (buffers->output, "output", params->output_type, params->output_pitch, batch, error))
    return FALSE;
  if (params->residual == CUDET_RESIDUAL_NONE && buffers->residual)
    return REFUSE (error, "a residual is given, but the parameters ask for none.");
  if (params->residual != CUDET_RESIDUAL_NONE &&
      !check_buffer (buffers->residual, "residual", params->output_type, params->residual_pitch, batch, error))
    return FALSE;
  if (buffers->output == buffers->input || buffers->output == buffers->residual)
    return REFUSE (error, "the output may not overlap the input or the residual.");
  return TRUE;
}

gboolean
cudet_conv_run (CudetStream *stream, const CudetConv *conv, const CudetConvBuffers *buffers, GError **error)
{
  if (cudet_stream_is_cuda (stream) != cudet_device_is_cuda (conv->device))
    return REFUSE (error, "its weights are on %s, but the stream is on %s.", cudet_device_name (conv->device),
        cudet_device_name (cudet_stream_device (stream)));
  CudetConvBuffers filled = *buffers;
  filled.batch = buffers->batch ? buffers->batch : 1;
  if (!check_buffers (&conv->shape, &filled, error))
    return FALSE;
  return conv->cuda ? cudet_conv_cuda_run (stream, conv->cuda, &filled, error)
                    : cudet_conv_cpu_run (stream, conv->cpu, &filled, error);
}

size_t
cudet_conv_thread_floats (const CudetConv *conv)
{
  return cudet_conv_cpu_thread_floats (conv->cpu);
}

void
cudet_conv_run_rows (const CudetConv *conv, const CudetConvBuffers *buffers, CudetRange rows, float *scratch)
{
  cudet_conv_cpu_run_rows (conv->cpu, buffers, rows, scratch);
}
