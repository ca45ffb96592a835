/* Makes a device of a GPU's context, once it is known that the kernels run there. */
#include "runtime.h"
#include "work.h"

#define OLDEST_CAPABILITY 75

static gboolean
describe_gpu (CudetDevice *device, GError **error)
{
  CUdevice gpu = 0;
  char name[256];
  if (!CUDET_DRIVER_TRY (device, cuCtxGetDevice (&gpu), "use the context", error) ||
      !CUDET_DRIVER_TRY (device, cuDeviceGetName (name, sizeof name, gpu), "name the GPU", error))
    return FALSE;
  device->name = g_strdup (name);

  int major, minor;
  const struct {
    CUdevice_attribute attribute;
    int *value;
  } facts[] = {
    { CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &major },
    { CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &minor },
    { CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &device->gpu.multiprocessors },
    { CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, &device->gpu.max_shared_bytes },
  };
  for (size_t i = 0; i < G_N_ELEMENTS (facts); i++)
    if (!CUDET_DRIVER_TRY (
            device, cuDeviceGetAttribute (facts[i].value, facts[i].attribute, gpu), "describe the GPU", error))
      return FALSE;
  device->gpu.compute_capability = major * 10 + minor;
  return TRUE;
}

static gboolean
check_kernels (CudetDevice *device, GError **error)
{
  int capability = device->gpu.compute_capability;
  if (capability < OLDEST_CAPABILITY)
    return CUDET_FAIL (error, NO_DEVICE,
        "%s is too old: its compute capability is %d.%d, and the kernels need 7.5 (Turing) or later", device->name,
        capability / 10, capability % 10);

  if (!cudet_driver_check (cudet_driver.cuCtxPushCurrent (device->context), "use the context", error))
    return FALSE;
  int architecture = cudet_runtime_architecture ();
  const char *problem = cudet_runtime_take_error ();
  cudet_driver_leave (CUDA_SUCCESS);
  if (problem)
    return CUDET_FAIL (error, NO_DEVICE,
        "this build's kernels do not load on %s: %s. Build with -Dgpu_architectures=%d", device->name, problem,
        capability);
  /* Code for an older GPU lacks the newer instructions wherever it runs, so launchers must not count on them. */
  device->gpu.compute_capability = MIN (capability, architecture);
  return TRUE;
}

CudetDevice *
cudet_device_new_for_context (void *cuda_context, void *owner, GDestroyNotify release, GError **error)
{
  g_autoptr (CudetDevice) device = cudet_device_new (&cudet_cuda_backend);
  device->context = cuda_context;
  device->owner = owner;
  device->release = release;
  if (cudet_driver_open (error) && describe_gpu (device, error) && check_kernels (device, error))
    return g_steal_pointer (&device);
  return NULL;
}

static void
release_primary_context (void *gpu)
{
  cudet_driver.cuDevicePrimaryCtxRelease (GPOINTER_TO_INT (gpu));
}

static gboolean
find_gpu (int index, CUdevice *gpu, GError **error)
{
  int count;
  if (!cudet_driver_open (error) || !cudet_driver_check (cudet_driver.cuDeviceGetCount (&count), "count GPUs", error))
    return FALSE;
  if (index < 0 || index >= count)
    return CUDET_FAIL (error, NO_DEVICE, "there is no GPU %d: this machine has %d, numbered from 0", index, count);
  return cudet_driver_check (cudet_driver.cuDeviceGet (gpu, index), "find the GPU", error);
}

CudetDevice *
cudet_device_new_cuda (int index, GError **error)
{
  CUdevice gpu = 0;
  CUcontext context;
  if (!find_gpu (index, &gpu, error) ||
      !cudet_driver_check (cudet_driver.cuDevicePrimaryCtxRetain (&context, gpu), "open the GPU", error))
    return NULL;
  return cudet_device_new_for_context (context, GINT_TO_POINTER (gpu), release_primary_context, error);
}
