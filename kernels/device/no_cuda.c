/* Takes the place of cuda/ in a build without CUDA. */
#include "device/backend.h"

CudetDevice *
cudet_device_new_cuda (G_GNUC_UNUSED int index, GError **error)
{
  g_set_error_literal (error, CUDET_ERROR, CUDET_ERROR_NO_DEVICE,
      "this build has no CUDA support. Build it again where nvcc is installed, with -Dcuda=enabled");
  return NULL;
}

CudetDevice *
cudet_device_new_for_context (G_GNUC_UNUSED void *cuda_context, void *owner, GDestroyNotify release, GError **error)
{
  if (release)
    release (owner);
  return cudet_device_new_cuda (0, error);
}
