/* CUB's DeviceSelect for compact.py. */
#include <cub/device/device_select.cuh>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

struct Passes {
  __host__ __device__ bool operator() (float value) const { return value > 0.5f; }
};

/* `type` is 'u' for bytes, 'i' for int32 and 'f' for floats. Returns the workspace's size, or -1. With no workspace it
 * does nothing else. */
extern "C" long
select_indices (void *workspace, size_t size, const void *values, char type, int length, int *indices, int *count,
    cudaStream_t stream)
{
  const auto select = [&] (auto flags) {
    return cub::DeviceSelect::Flagged (
        workspace, size, thrust::counting_iterator<int> (0), flags, indices, count, length, stream);
  };
  const cudaError_t status = type == 'u' ? select (static_cast<const char *> (values))
      : type == 'i'                      ? select (static_cast<const int *> (values))
                    : select (thrust::make_transform_iterator (static_cast<const float *> (values), Passes ()));
  return status == cudaSuccess ? (long) size : -1;
}
