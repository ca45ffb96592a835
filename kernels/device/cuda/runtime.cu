#include "runtime.h"

#include <device/intrinsics.cuh>

/* It is built like every other kernel, so it loads where they do. */
static __global__ void
probe ()
{
}

const char *
cudet_runtime_take_error ()
{
  const cudaError_t result = cudaGetLastError ();
  return result == cudaSuccess ? nullptr : cudaGetErrorString (result);
}

int
cudet_runtime_architecture ()
{
  cudaFuncAttributes attributes;
  return cudaFuncGetAttributes (&attributes, probe) == cudaSuccess ? attributes.ptxVersion : 0;
}
