cudet_sources += files('threads.c')
