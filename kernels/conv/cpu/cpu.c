/* The CPU back end: it gives a convolution to the first method that suits it. See method.h. */
#include "convert.h"
#include "device/threads.h"

#include <string.h>

struct CudetCpuConv {
  const CudetConvShape *given;
  CudetConvShape shape; /* as the method sees it */
  bool convert_input, convert_output;
  CudetConvStore store;
  const CudetConvMethod *method;
  const void *plan;
};

void *
cudet_conv_store_take (CudetConvStore *store, size_t count, size_t size)
{
  void *piece =
      store->error ? NULL : cudet_memory_new (store->device, CUDET_MEMORY_DEVICE, count * size, &store->error);
  if (piece)
    g_ptr_array_add (store->pieces, memset (piece, 0, count * size));
  return piece;
}

int
cudet_conv_tasks (double operations, int batch)
{
  const double worth_a_thread = 4000, worth_a_task = 60000; /* about half a microsecond, and ten */
  const double most_for_a_thread = 8;
  operations *= batch;
  double threads = CLAMP (operations / worth_a_thread, 1, cudet_thread_count ());
  double each = threads < 2 ? 1 : CLAMP (operations / (int) threads / worth_a_task, 1, most_for_a_thread);
  return (int) CUDET_DIVIDE_UP ((int64_t) threads * (int) each, batch);
}

static const CudetConvMethod *
choose_method (CudetDevice *device, const CudetConvShape *shape)
{
  const CudetConvMethod *methods[] = {
    CUDET_ISA_PICK (device, cudet_conv_planar_winograd),
    CUDET_ISA_PICK (device, cudet_conv_planar),
    CUDET_ISA_PICK (device, cudet_conv_grouped),
    CUDET_ISA_PICK (device, cudet_conv_winograd),
    CUDET_ISA_PICK (device, cudet_conv_direct),
  };
  for (size_t i = 0; i < G_N_ELEMENTS (methods); i++)
    if (methods[i]->suits (shape))
      return methods[i];
  return NULL;
}

/* A pointwise convolution is the same on one long row, which is easier to cut evenly. */
static void
flatten_pointwise (CudetConvShape *shape)
{
  CudetConvParams *params = &shape->params;
  if (params->kernel_height > 1 || params->kernel_width > 1 || params->stride_y > 1 || params->stride_x > 1 ||
      shape->output_height != params->height || shape->output_width != params->width)
    return;
  shape->output_width = params->width *= params->height;
  shape->output_height = params->height = 1;
}

static CudetPitch
packed_pitch (int height, int width, int channels)
{
  return (CudetPitch) { .pixel = channels, .image = (size_t) height * width * channels };
}

static void
plan_conversions (CudetCpuConv *conv)
{
  CudetConvShape *shape = &conv->shape;
  CudetConvParams *params = &shape->params;
  bool transpose = !choose_method (conv->store.device, shape);
  conv->convert_input = transpose || params->input_type == CUDET_TYPE_F16;
  conv->convert_output = transpose || params->output_type == CUDET_TYPE_F16;
  params->input_type = params->output_type = CUDET_TYPE_F32;
  if (transpose)
    params->layout = CUDET_LAYOUT_NHWC;
  if (conv->convert_input)
    params->input_pitch = packed_pitch (params->height, params->width, params->input_channels);
  if (conv->convert_output)
    params->output_pitch = params->residual_pitch =
        packed_pitch (shape->output_height, shape->output_width, params->output_channels);
}

CudetCpuConv *
cudet_conv_cpu_new (
    CudetDevice *device, const CudetConvShape *shape, const float *weights, const float *bias, GError **error)
{
  CudetCpuConv *conv = g_new (CudetCpuConv, 1);
  *conv = (CudetCpuConv) { .given = shape, .shape = *shape, .store = { device, g_ptr_array_new (), NULL, 0 } };
  flatten_pointwise (&conv->shape);
  plan_conversions (conv);
  conv->method = choose_method (device, &conv->shape);
  conv->plan = conv->method->plan (&conv->shape, weights, bias, &conv->store);
  if (conv->plan)
    return conv;
  g_propagate_error (error, conv->store.error);
  cudet_conv_cpu_free (conv);
  return NULL;
}

void
cudet_conv_cpu_free (CudetCpuConv *conv)
{
  for (guint i = 0; i < conv->store.pieces->len; i++)
    cudet_memory_free (conv->store.device, CUDET_MEMORY_DEVICE, conv->store.pieces->pdata[i]);
  g_ptr_array_unref (conv->store.pieces);
  g_free (conv);
}

size_t
cudet_conv_cpu_thread_floats (const CudetCpuConv *conv)
{
  return CUDET_ROUND_UP (conv->store.thread_floats, 16);
}

void
cudet_conv_cpu_run_rows (const CudetCpuConv *conv, const CudetConvBuffers *buffers, CudetRange rows, float *scratch)
{
  int width = conv->given->output_width;
  CudetConvCall call = { buffers, rows, { 0, width }, scratch, cudet_conv_cpu_thread_floats (conv) };
  if (conv->shape.output_height == 1) {
    call.rows = (CudetRange) { 0, 1 };
    call.columns = (CudetRange) { rows.first * width, rows.end * width };
  }
  conv->method->run (conv->plan, &call);
}

static gboolean
run_plain (CudetStream *stream, const CudetCpuConv *conv, const CudetConvBuffers *buffers, GError **error)
{
  static const char owner;
  size_t floats = cudet_conv_cpu_thread_floats (conv) * cudet_thread_count ();
  float *scratch = cudet_stream_scratch (stream, &owner, floats * sizeof (float), error);
  if (scratch)
    cudet_conv_cpu_run_rows (conv, buffers, (CudetRange) { 0, conv->given->output_height }, scratch);
  return scratch != NULL;
}

/* One image of one of the caller's tensors, and its plain form. */
static CudetConversion
pair_tensors (const CudetCpuConv *conv, const void *tensor, CudetType type, CudetPitch pitch, int image)
{
  return (CudetConversion) {
    .tensor = (char *) tensor + image * pitch.image * cudet_type_size (type),
    .layout = conv->given->params.layout,
    .pixel_pitch = pitch.pixel,
    .pixels = conv->given->output_height * conv->given->output_width,
    .channels = conv->given->params.output_channels,
  };
}

static gboolean
run_converted (CudetStream *stream, const CudetCpuConv *conv, const CudetConvBuffers *buffers, GError **error)
{
  static const char owner;
  const CudetConvParams *given = &conv->given->params, *plain = &conv->shape.params;
  CudetConvert *convert = CUDET_ISA_PICK (conv->store.device, cudet_conv_convert);
  size_t input_floats = CUDET_ROUND_UP (plain->input_pitch.image, 16);
  size_t output_floats = conv->convert_output ? CUDET_ROUND_UP (plain->output_pitch.image, 16) : 0;
  size_t floats = input_floats + output_floats * (buffers->residual ? 2 : 1);
  float *scratch = cudet_stream_scratch (stream, &owner, floats * sizeof (float), error);
  if (!scratch)
    return FALSE;

  for (int image = 0; image < buffers->batch; image++) {
    CudetConversion input = pair_tensors (conv, buffers->input, given->input_type, given->input_pitch, image);
    CudetConversion output = pair_tensors (conv, buffers->output, given->output_type, given->output_pitch, image);
    input.pixels = given->height * given->width;
    input.channels = given->input_channels;
    input.plain = scratch;
    input.to_plain = true;
    convert (&input);
    output.plain = conv->convert_output ? scratch + input_floats : output.tensor;
    CudetConvBuffers one = { .input = input.plain, .output = output.plain, .batch = 1 };
    if (buffers->residual) {
      CudetConversion residual =
          pair_tensors (conv, buffers->residual, given->output_type, given->residual_pitch, image);
      one.residual = residual.plain = conv->convert_output ? output.plain + output_floats : residual.tensor;
      residual.to_plain = true;
      if (conv->convert_output)
        convert (&residual);
    }
    if (!run_plain (stream, conv, &one, error))
      return FALSE;
    if (conv->convert_output)
      convert (&output);
  }
  return TRUE;
}

gboolean
cudet_conv_cpu_run (CudetStream *stream, const CudetCpuConv *conv, const CudetConvBuffers *buffers, GError **error)
{
  return conv->convert_input ? run_converted (stream, conv, buffers, error) : run_plain (stream, conv, buffers, error);
}
