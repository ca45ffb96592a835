cudet_sources += files('motion.c')
cudet_simd_sources += files('stages_simd.c')
cudet_cuda_sources += files('stages.cu')
