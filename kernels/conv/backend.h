/* What the front of conv.h calls. A back end checks nothing again, and `buffers->batch` is at least one. */
#pragma once

#include "device/operation.h"
#include "rows.h"
#include "shape.h"

typedef struct CudetCpuConv CudetCpuConv;
typedef struct CudetCudaConv CudetCudaConv;

/* The front keeps `device` and `shape` alive for as long as the result. `bias` is never NULL. */
CudetCpuConv *cudet_conv_cpu_new (
    CudetDevice *device, const CudetConvShape *shape, const float *weights, const float *bias, GError **error);
void cudet_conv_cpu_free (CudetCpuConv *conv);
gboolean cudet_conv_cpu_run (
    CudetStream *stream, const CudetCpuConv *conv, const CudetConvBuffers *buffers, GError **error);
size_t cudet_conv_cpu_thread_floats (const CudetCpuConv *conv);
void cudet_conv_cpu_run_rows (
    const CudetCpuConv *conv, const CudetConvBuffers *buffers, CudetRange rows, float *scratch);

CudetCudaConv *cudet_conv_cuda_new (
    CudetDevice *device, const CudetConvShape *shape, const float *weights, const float *bias, GError **error);
void cudet_conv_cuda_free (CudetCudaConv *conv);
gboolean cudet_conv_cuda_run (
    CudetStream *stream, const CudetCudaConv *conv, const CudetConvBuffers *buffers, GError **error);
