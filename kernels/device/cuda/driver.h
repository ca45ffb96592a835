/* NVIDIA's driver, which is opened at run time so that the library loads where there is none. */
#pragma once

#include "device/backend.h"
#include "version.h"

/* Two calls go by their versioned names, because CUDA 12 and 13 give the plain ones different parameters. */
/* clang-format off */
#define CUDET_DRIVER_FUNCTIONS(X) \
  X (cuInit) X (cuDriverGetVersion) X (cuGetErrorString) X (cuDeviceGet) X (cuDeviceGetCount) X (cuDeviceGetName) \
  X (cuDeviceGetAttribute) X (cuDevicePrimaryCtxRetain) X (cuDevicePrimaryCtxRelease) X (cuCtxPushCurrent) \
  X (cuCtxPopCurrent) X (cuCtxGetDevice) X (cuMemAlloc) X (cuMemFree) X (cuMemHostAlloc) X (cuMemFreeHost) \
  X (cuMemcpyAsync) X (cuMemsetD8Async) X (cuStreamCreate) X (cuStreamDestroy) X (cuStreamWaitEvent) \
  X (cuEventCreate) X (cuEventDestroy) X (cuEventRecord) X (cuEventQuery) X (cuEventSynchronize) \
  X (cuEventElapsedTime) X (cuStreamBeginCapture) X (cuStreamEndCapture) X (cuStreamGetCaptureInfo_v3) \
  X (cuStreamUpdateCaptureDependencies_v2) X (cuGraphInstantiateWithFlags) X (cuGraphDestroy) X (cuGraphLaunch) \
  X (cuGraphExecDestroy)
/* clang-format on */

typedef struct {
#define CUDET_DRIVER_MEMBER(function) __typeof__ (function) *(function);
  CUDET_DRIVER_FUNCTIONS (CUDET_DRIVER_MEMBER)
} CudetDriver;

/* Filled in once cudet_driver_open () has succeeded. */
extern CudetDriver cudet_driver;

gboolean cudet_driver_open (GError **error);

/* TRUE for success. Otherwise it sets an error that says "CUDA could not `action`", and why. */
gboolean cudet_driver_check (CUresult result, const char *action, GError **error);

/* Pops the context that the caller pushed, and passes `result` on. */
CUresult cudet_driver_leave (CUresult result);

/* Makes a call of the driver in the device's context, and leaves the thread's own context as it was. */
#define CUDET_DRIVER_CALL(device, call) \
  (cudet_driver.cuCtxPushCurrent ((device)->context) ?: cudet_driver_leave (cudet_driver.call))
#define CUDET_DRIVER_TRY(device, call, action, error) \
  cudet_driver_check (CUDET_DRIVER_CALL (device, call), action, error)
