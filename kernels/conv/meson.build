cudet_sources += files('conv.c')
subdir('cpu')
subdir('cuda')
