/* A filter's pass on the GPU: samples become floats with their border, go through conv.h, and become samples again.
 * A large picture goes in bands, so that the floats stay in the cache and take little memory. */
#include "backend.h"
#include "conv/conv.h"

#define BAND_FLOATS (9 << 18)

void
cudet_filter_cuda_clear (CudetCudaFilter *filter)
{
  for (size_t step = 0; step < G_N_ELEMENTS (filter->steps); step++)
    g_clear_pointer (&filter->steps[step], cudet_conv_free);
  *filter = (CudetCudaFilter) { 0 };
}

static gboolean
prepare (CudetStream *stream, CudetCudaFilter *filter, const CudetFilterKernel *kernel, const CudetFilterBand *input,
    int dilation, GError **error)
{
  if (filter->width == input->pitch && filter->height == input->rows && filter->dilation == dilation)
    return TRUE;
  if (!cudet_stream_wait (stream, error))
    return FALSE;
  cudet_filter_cuda_clear (filter);

  int height = input->rows;
  for (int step = 0; step < kernel->step_count; step++) {
    const CudetFilterMatrix *matrix = &kernel->steps[step];
    /* The padding reaches no sample. It only keeps the pitch the same. */
    const CudetConvParams params = { .height = height,
      .width = input->pitch,
      .input_channels = 1,
      .output_channels = matrix->outputs,
      .kernel_height = matrix->height,
      .kernel_width = matrix->width,
      .dilation_x = dilation,
      .pad_right = (matrix->width - 1) * dilation,
      .layout = CUDET_LAYOUT_NCHW };
    filter->steps[step] = cudet_conv_new (cudet_stream_device (stream), &params, matrix->weights, NULL, error);
    if (!filter->steps[step])
      return FALSE;
    height -= matrix->height - 1;
  }
  filter->width = input->pitch;
  filter->height = input->rows;
  filter->dilation = dilation;
  return TRUE;
}

gboolean
cudet_filter_cuda_pass (CudetStream *stream, CudetCudaFilter *filter, const CudetFilterKernel *kernel,
    const CudetFilterPass *pass, GError **error)
{
  const int height = pass->from.height;
  if (pass->result == CUDET_FILTER_NOTHING)
    return CUDET_LAUNCH (stream, error, cudet_filter_pack_launch, pass, &(CudetFilterBand) { .rows = height });

  const int margin = CUDET_ROUND_UP (pass->left, 4), pitch = CUDET_ROUND_UP (pass->from.width + 2 * margin, 32);
  const int rows = CUDET_DIVIDE_UP (height, CUDET_DIVIDE_UP (height, MAX (BAND_FLOATS / pitch, kernel->height)));
  CudetFilterBand input = { .rows = rows + kernel->height - 1, .pitch = pitch, .margin = margin };
  CudetFilterBand sums = { .pitch = pitch, .second = (size_t) rows * pitch };
  /* A convolution reads a few floats past the last row, since it starts within the margin. */
  const size_t input_floats = (size_t) input.rows * pitch + 32;
  static const char owner;
  input.values = cudet_stream_scratch (
      stream, &owner, sizeof (float) * (input_floats + kernel->steps[0].outputs * sums.second), error);
  if (!input.values || !prepare (stream, filter, kernel, &input, pass->dilation, error))
    return FALSE;

  const CudetConvBuffers steps[2] = {
    { .input = input.values + margin - pass->left, .output = input.values + input_floats },
    { .input = input.values + input_floats, .output = input.values },
  };
  sums.values = steps[kernel->step_count - 1].output;
  for (sums.first_row = 0; sums.first_row < height; sums.first_row += rows) {
    input.first_row = sums.first_row - pass->top;
    sums.rows = MIN (rows, height - sums.first_row);
    if (!CUDET_LAUNCH (stream, error, cudet_filter_unpack_launch, pass, &input) ||
        !cudet_conv_run (stream, filter->steps[0], &steps[0], error) ||
        (filter->steps[1] && !cudet_conv_run (stream, filter->steps[1], &steps[1], error)) ||
        !CUDET_LAUNCH (stream, error, cudet_filter_pack_launch, pass, &sums))
      return FALSE;
  }
  return TRUE;
}
