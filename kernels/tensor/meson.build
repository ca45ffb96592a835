cudet_sources += files('tensor.c')
cudet_simd_sources += files('image_simd.c', 'map_simd.c', 'matmul_simd.c', 'reduce_simd.c')
cudet_cuda_sources += files('image.cu', 'map.cu', 'matmul.cu', 'reduce.cu')
