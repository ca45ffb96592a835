cudet_sources += files('cpu.c', 'device.c', 'stream.c', 'threads.c')
