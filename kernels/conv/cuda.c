/* The CUDA back end, which has no kernels yet. */
#include "backend.h"

CudetCudaConv *
cudet_conv_cuda_new (G_GNUC_UNUSED CudetDevice *device, G_GNUC_UNUSED const CudetConvShape *shape,
    G_GNUC_UNUSED const float *weights, G_GNUC_UNUSED const float *bias, GError **error)
{
  g_set_error_literal (error, CUDET_ERROR, CUDET_ERROR_UNSUPPORTED, "Convolution: there are no CUDA kernels yet.");
  return NULL;
}

void
cudet_conv_cuda_free (G_GNUC_UNUSED CudetCudaConv *conv)
{
}

gboolean
cudet_conv_cuda_run (G_GNUC_UNUSED CudetStream *stream, G_GNUC_UNUSED const CudetCudaConv *conv,
    G_GNUC_UNUSED const CudetConvBuffers *buffers, GError **error)
{
  return CUDET_FAIL (error, UNSUPPORTED, "Convolution: there are no CUDA kernels yet.");
}
