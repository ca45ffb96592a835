/* The driver's type names that GStreamer's CUDA headers mention, so that the plugin builds without a CUDA toolkit.
 * The plugin only hands contexts and streams on, and never looks inside one. */
#pragma once

#define CUDAAPI

typedef unsigned long long CUdeviceptr, CUtexObject, CUmemGenericAllocationHandle;

typedef int CUdevice, CUdevice_attribute, CUfilter_mode, CUgraphicsMapResourceFlags, CUgraphicsRegisterFlags, CUlimit,
    CUmemAllocationGranularity_flags, CUmemAllocationHandleType, CUmemPool_attribute, CUresult;

typedef void *CUarray, *CUcontext, *CUevent, *CUexternalMemory, *CUexternalSemaphore, *CUfunction, *CUgraphicsResource,
    *CUmemoryPool, *CUmipmappedArray, *CUmodule, *CUstream;

typedef struct CUopaque CUDA_EXTERNAL_MEMORY_BUFFER_DESC, CUDA_EXTERNAL_MEMORY_HANDLE_DESC,
    CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC, CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC,
    CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS, CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS, CUDA_MEMCPY2D, CUDA_RESOURCE_DESC,
    CUDA_RESOURCE_VIEW_DESC, CUDA_TEXTURE_DESC, CUipcEventHandle, CUipcMemHandle, CUmemAccessDesc, CUmemAllocationProp,
    CUmemLocation, CUmemPoolProps, CUuuid;
