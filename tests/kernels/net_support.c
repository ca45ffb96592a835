#include "net_support.h"

#include <math.h>

CudetNet *
net_load (const char *path)
{
  CudetNet *net;
  TEST_OK (net = cudet_net_load (&(CudetNetParams) { .path = path }, &error));
  return net;
}

size_t
net_input_count (const CudetNet *net)
{
  int width, height, channels;
  cudet_net_input_size (net, &width, &height, &channels);
  return (size_t) width * height * channels;
}

static void
put_picture (Test *test, CudetRunner *runner, const float *picture)
{
  CudetInputInfo info;
  void *input = cudet_runner_input (runner, &info);
  size_t pixels = (size_t) info.width * info.height, count = pixels * info.pixel_pitch;
  float *packed = test_memory (test, count * sizeof (float));
  for (size_t i = 0; i < count; i++) {
    size_t channel = i % info.pixel_pitch;
    packed[i] = channel < (size_t) info.channels ? picture[channel * pixels + i / info.pixel_pitch] : NAN;
  }
  TEST_OK (cudet_copy (test->stream, input, test_upload_as (test, info.type, packed, count),
      count * cudet_type_size (info.type), &error));
}

const void *
net_run_on (Test *test, CudetRunner *runner, const CudetNet *net, const float *picture)
{
  size_t size = CUDET_ROUND_UP (cudet_net_outputs_size (net), 16);
  void *outputs = test_buffer (test, size);
  for (gboolean again = TRUE; again;) {
    put_picture (test, runner, picture);
    TEST_OK (cudet_runner_run (runner, outputs, &error) && cudet_runner_finish (runner, &again, &error));
  }
  return test_download (test, outputs, size);
}

const void *
net_run (Test *test, CudetNet *net, CudetPrecision precision, const float *picture)
{
  g_autoptr (CudetRunner) runner = NULL;
  TEST_OK (runner = cudet_runner_new (test->stream, net, precision, &error));
  const void *outputs = net_run_on (test, runner, net, picture);
  /* A kernel that read rubbish in float16 must not hide behind the change to float32. */
  if (cudet_device_is_cuda (test->device))
    g_assert_cmpint (cudet_runner_precision (runner), ==, precision);
  return outputs;
}

static const CudetOutputInfo *
output_at (const CudetNet *net, int index)
{
  int count;
  const CudetOutputInfo *outputs = cudet_net_outputs (net, &count);
  g_assert_cmpint (index, <, count);
  return &outputs[index];
}

void
net_assert_output (
    Test *test, const CudetNet *net, const void *block, int index, const float *expected, double tolerance)
{
  const CudetOutputInfo *output = output_at (net, index);
  size_t count = output->size / sizeof (float);
  double *wide = test_memory (test, count * sizeof (double));
  for (size_t i = 0; i < count; i++)
    wide[i] = expected[i];
  TEST_ASSERT_CLOSE ((const float *) ((const char *) block + output->offset), wide, count, tolerance);
}

void
net_assert_values (Test *test, const CudetNet *net, const void *block, int index, const char *shape, const char *values)
{
  const CudetOutputInfo *output = output_at (net, index);
  g_autoptr (GString) actual_shape = g_string_new (NULL);
  for (int axis = 0; axis < output->rank; axis++)
    g_string_append_printf (actual_shape, "%s%" G_GINT64_FORMAT, axis ? "x" : "", output->dims[axis]);
  g_assert_cmpstr (actual_shape->str, ==, shape);
  g_auto (GStrv) words = g_strsplit (values, " ", 0);
  g_assert_cmpuint (g_strv_length (words), ==, output->size / sizeof (float));
  float *expected = test_memory (test, output->size);
  for (int i = 0; words[i]; i++)
    expected[i] = (float) g_ascii_strtod (words[i], NULL);
  net_assert_output (test, net, block, index, expected, 1e-5);
}
