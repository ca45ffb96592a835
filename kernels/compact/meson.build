cudet_sources += files('compact.c', 'compact_cpu.c')
cudet_simd_sources += files('compact_simd.c')
cudet_cuda_sources += files('compact.cu', 'peaks.cu')
