/* The oldest toolkit that will do. Meson's trial of nvcc reads this too, so an older one counts as none. */
#pragma once

#include <cuda.h>

#if CUDA_VERSION < 12030
#error "Graphs whose kernels overlap need CUDA 12.3 or later"
#endif
