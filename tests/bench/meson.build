bench_suites = files(
  'frame.c',
  'compact.c',
  'conv.c', '../kernels/conv_reference.c',
  'network.c',
  'nms.c', 'nms_head.c', '../kernels/nms_reference.c',
)

bench_loads = []
foreach name, flags : instruction_sets
  bench_loads += static_library('bench-loads-' + name, 'loads_simd.c',
    c_args: flags + ['-DCUDET_ISA=' + name], include_directories: cudet_include, dependencies: glib_dep)
endforeach

cudet_bench = executable('cudet-bench',
  bench_suites, 'harness.c', 'limits.c', 'main.c', 'peers.c', 'report.c', 'timing.c',
  c_args: '-DSOURCE_FOLDER="@0@"'.format(meson.current_source_dir()),
  link_with: bench_loads,
  dependencies: test_support_dep)
