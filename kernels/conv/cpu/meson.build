cudet_sources += files('cpu.c')
cudet_simd_sources += files('blocks_simd.c', 'convert_simd.c', 'direct_simd.c', 'finish_simd.c',
  'grouped_simd.c', 'planar_simd.c', 'planar_winograd_simd.c', 'product_simd.c', 'sparse_simd.c', 'winograd_simd.c', 'winograd_tiles_simd.c')
