cudet_sources += files('nms.c', 'cuda/scratch.c')
cudet_simd_sources += files('cpu/suppress_simd.c')
cudet_cuda_sources += files('cuda/suppress.cu')
