#include "conv_check.h"

#include <math.h>

/* Where a tensor's elements are in its buffer. */
typedef struct {
  CudetType type;
  size_t run, pixel_pitch; /* the neighbouring elements, and the distance between such runs */
  size_t image_elements, image_pitch;
  size_t offset, count;
} View;

static View
make_view (const ConvCase *item, CudetType type, CudetPitch pitch, size_t image_elements, size_t channels)
{
  View view = { .type = type, .image_elements = image_elements, .offset = item->offset };
  view.run = item->params.layout == CUDET_LAYOUT_NCHW ? 1 : channels;
  view.pixel_pitch = MAX (pitch.pixel, view.run);
  view.image_pitch = pitch.image ? pitch.image : image_elements / view.run * view.pixel_pitch;
  view.count = image_elements * MAX (item->batch, 1);
  return view;
}

static size_t
place (const View *view, size_t index)
{
  size_t within = index % view->image_elements;
  return view->offset + index / view->image_elements * view->image_pitch + within / view->run * view->pixel_pitch +
      within % view->run;
}

/* A buffer ends with its tensor's last element. */
static size_t
buffer_elements (const View *view)
{
  return place (view, view->count - 1) + 1;
}

static char *
image_address (const View *view, void *buffer, size_t image)
{
  return buffer ? (char *) buffer + place (view, image * view->image_elements) * cudet_type_size (view->type) : NULL;
}

static float *
random_values (Test *test, CudetType type, size_t count, float limit)
{
  float *values = test_random_floats (test, count, -limit, limit);
  if (type == CUDET_TYPE_F16)
    test_round_to_half (values, count);
  return values;
}

static void *
upload (Test *test, const View *view, const float *values)
{
  size_t count = buffer_elements (view);
  float *spread = memset (test_memory (test, count * sizeof (float)), TEST_POISON, count * sizeof (float));
  for (size_t i = 0; i < view->count; i++)
    spread[place (view, i)] = values[i];
  return test_upload_as (test, view->type, spread, count);
}

static float *
download (Test *test, const View *view, const void *buffer)
{
  size_t count = buffer_elements (view);
  float *spread = test_download_as (test, view->type, buffer, count);
  float *values = test_memory (test, view->count * sizeof (float));
  for (size_t i = 0; i < view->count; i++) {
    values[i] = spread[place (view, i)];
    spread[place (view, i)] = NAN;
  }
  for (size_t i = 0; i < count; i++)
    if (!isnan (spread[i]))
      g_error ("Element %zu of the buffer is no part of the output, but was written", i);
  return values;
}

static void
say_case (const ConvCase *item)
{
  const CudetConvParams *params = &item->params;
  g_autofree char *shape = conv_describe (params);
  g_test_message ("%s, padding %d %d %d %d, batch %d, layout %d, types %d %d, pixel pitches %zu %zu, offset %d", shape,
      params->pad_top, params->pad_left, params->pad_bottom, params->pad_right, item->batch, params->layout,
      params->input_type, params->output_type, params->input_pitch.pixel, params->output_pitch.pixel, item->offset);
}

void
conv_check (Test *test, const ConvCase *item)
{
  const CudetConvParams *params = &item->params;
  say_case (item);
  ConvSizes sizes = conv_sizes (params);
  View input = make_view (item, params->input_type, params->input_pitch, sizes.input, params->input_channels);
  View output = make_view (item, params->output_type, params->output_pitch, sizes.output, params->output_channels);
  View residual = make_view (item, params->output_type, params->residual_pitch, sizes.output, params->output_channels);

  /* The sums spread over a few units, where the activations bend. */
  float weight_limit = 6 / sqrtf ((float) sizes.weights / (float) params->output_channels);
  float *values = random_values (test, input.type, input.count, 1);
  for (size_t i = 0; item->is_rectified && i < input.count; i++)
    values[i] = MAX (values[i], 0);
  ConvOperands all = { .input = values };
  all.weights = random_values (test, input.type, sizes.weights, weight_limit);
  all.bias = item->no_bias ? NULL : random_values (test, input.type, params->output_channels, 1);
  all.residual = params->residual ? random_values (test, residual.type, residual.count, 1) : NULL;
  double *expected = test_memory (test, output.count * sizeof (double));
  for (size_t i = 0; i < output.count; i++) {
    ConvOperands image = all;
    image.input += i / sizes.output * sizes.input;
    image.residual = all.residual ? all.residual + i / sizes.output * sizes.output : NULL;
    expected[i] = conv_reference (params, &sizes, &image, i % sizes.output);
  }

  g_autoptr (CudetConv) conv = NULL;
  TEST_OK (conv = cudet_conv_new (test->device, params, all.weights, all.bias, &error));
  void *inputs = upload (test, &input, all.input);
  void *residuals = all.residual ? upload (test, &residual, all.residual) : NULL;
  size_t output_size = buffer_elements (&output) * cudet_type_size (output.type);
  void *outputs = test_buffer (test, output_size);
  CudetConvBuffers buffers = {
    .input = image_address (&input, inputs, 0),
    .residual = image_address (&residual, residuals, 0),
    .output = image_address (&output, outputs, 0),
    .batch = item->batch,
  };
  TEST_OK (cudet_conv_run (test->stream, conv, &buffers, &error));
  float *found = download (test, &output, outputs);
  TEST_ASSERT_CLOSE (found, expected, output.count, input.type == CUDET_TYPE_F16 ? 2e-3 : 1e-5);

  if (item->batch > 1) {
    size_t last = item->batch - 1;
    outputs = test_buffer (test, output_size);
    buffers = (CudetConvBuffers) {
      .input = image_address (&input, inputs, last),
      .residual = image_address (&residual, residuals, last),
      .output = image_address (&output, outputs, last),
    };
    TEST_OK (cudet_conv_run (test->stream, conv, &buffers, &error));
    size_t first = last * sizes.output, size = sizes.output * sizeof (float);
    g_assert_cmpmem (download (test, &output, outputs) + first, size, found + first, size);
  }
  test_release (test);
}

void
conv_check_forms (Test *test, const ConvCase *item)
{
  ConvCase form = *item;
  conv_check (test, &form);
  form.params.input_type = CUDET_TYPE_F16;
  conv_check (test, &form);
  form.params.output_type = CUDET_TYPE_F16;
  conv_check (test, &form);
  form = *item;
  form.params.layout = CUDET_LAYOUT_NCHW;
  form.params.input_pitch.pixel = form.params.output_pitch.pixel = form.params.residual_pitch.pixel = 0;
  conv_check (test, &form);
}
