cudet_sources += files('cuda.c', 'filter.c', 'matrix.c')
cudet_simd_sources += files('cpu_simd.c')
cudet_cuda_sources += files('bands.cu')
