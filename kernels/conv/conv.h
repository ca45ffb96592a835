/* Convolution in two dimensions, as ONNX defines it, with bias, activation and residual in the same pass. */
#pragma once

#include "../device/device.h"
#include "params.h"

CUDET_BEGIN_PUBLIC

/* Weights, packed for one device. It never changes, so streams may share it. */
typedef struct CudetConv CudetConv;

/* `weights` is host memory, [output channels][input channels / groups][kernel height][kernel width]. `bias` is host
 * memory too, or NULL. Both are copied. */
CudetConv *cudet_conv_new (
    CudetDevice *device, const CudetConvParams *params, const float *weights, const float *bias, GError **error);
void cudet_conv_free (CudetConv *conv);

void cudet_conv_output_size (const CudetConvParams *params, int *height, int *width);

/* On a GPU it uses none of the stream's scratch memory, so a graph may run convolutions side by side. */
gboolean cudet_conv_run (CudetStream *stream, const CudetConv *conv, const CudetConvBuffers *buffers, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CudetConv, cudet_conv_free)

CUDET_END_PUBLIC
