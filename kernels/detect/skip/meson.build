cudet_sources += files('skipper.c')
cudet_cuda_sources += files('changes.cu')
