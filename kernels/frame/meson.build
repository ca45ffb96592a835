cudet_sources += files('format.c', 'input.c')
cudet_simd_sources += files('input_simd.c')
cudet_cuda_sources += files('input.cu')
subdir('filter')
