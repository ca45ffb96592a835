cudet_sources += files('conv.c', 'cuda.c')
subdir('cpu')
