cudet_sources += files('decode.c', 'labels.c', 'parts.c', 'recipes.c')
cudet_simd_sources += files('decode_simd.c')
cudet_cuda_sources += files('decode.cu')
subdir('motion')
