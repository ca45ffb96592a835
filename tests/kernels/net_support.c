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

/* The picture on the device, in both types that a runner may ask for. */
typedef struct {
  const void *pixels[2];
} Stored;

static gboolean
copy_in (CudetStream *stream, void *input, const CudetInputInfo *info, void *data, GError **error)
{
  const char *pixels = ((const Stored *) data)->pixels[info->type == CUDET_TYPE_F16];
  g_assert_cmpint (info->pixel_pitch, ==, CUDET_ROUND_UP (info->channels, 4));
  return cudet_copy (stream, input, pixels,
      (size_t) info->width * info->height * info->pixel_pitch * cudet_type_size (info->type), error);
}

static size_t
block_size (const CudetNet *net)
{
  return CUDET_ROUND_UP (cudet_net_outputs_size (net), 16);
}

CudetPicture
net_picture (Test *test, const CudetNet *net, const float *planar)
{
  int width, height, channels;
  cudet_net_input_size (net, &width, &height, &channels);
  size_t pixels = (size_t) width * height, pitch = CUDET_ROUND_UP (channels, 4), count = pixels * pitch;
  float *packed = test_memory (test, count * sizeof (float));
  for (size_t i = 0; i < count; i++)
    packed[i] = i % pitch < (size_t) channels ? planar[i % pitch * pixels + i / pitch] : NAN;
  Stored *stored = test_memory (test, sizeof *stored);
  *stored = (Stored) { { test_upload_as (test, CUDET_TYPE_F32, packed, count),
      test_upload_as (test, CUDET_TYPE_F16, packed, count) } };
  return (CudetPicture) { copy_in, stored, test_buffer (test, block_size (net)) };
}

const void *
net_result (Test *test, const CudetNet *net, const CudetPicture *picture)
{
  return test_download (test, picture->outputs, block_size (net));
}

const void *
net_run_on (Test *test, CudetRunner *runner, const CudetNet *net, const float *planar)
{
  CudetPicture picture = net_picture (test, net, planar);
  TEST_OK (cudet_runner_run (runner, &picture, 1, &error));
  return net_result (test, net, &picture);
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
