# A second libcudet, whose kernels and driver run on the host. It also stands in for libcuda.so.1.
# A test runs on them with `env: emulator_environment, depends: emulator_libraries`.
cpp = meson.get_compiler('cpp')
fs = import('fs')
emulator_include = include_directories('.', 'include')

# The sanitizers are there for their calls before each access: see include/language/checks.h.
emulated_kernel_flags = ['-x', 'c++', '-std=gnu++20', '-O1', '-g1', '-fPIC', '-fvisibility=hidden', '-fno-exceptions',
  '-ffp-contract=off', '-fno-math-errno', '-fno-strict-aliasing', '-U_FORTIFY_SOURCE',
  '-fsanitize=thread,alignment', '-fno-sanitize-recover=alignment',
  '-I' + meson.current_source_dir() / 'include', '-I' + meson.project_source_root() / 'kernels']
emulated_kernel_flags += cpp.get_id() == 'gcc' ? [
  '--param=tsan-instrument-func-entry-exit=0', '--param=tsan-distinguish-volatile=1',
] : [
  '-mllvm', '-tsan-instrument-func-entry-exit=0', '-mllvm', '-tsan-distinguish-volatile=1',
]
emulated_kernel_command = [cpp.cmd_array(), emulated_kernel_flags,
  '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@']

emulated_kernels = []
foreach source : cudet_cuda_sources
  name = fs.name(fs.parent(source)) + '_' + fs.name(source)
  emulated_kernels += custom_target(input: source, output: name + '.o', depfile: name + '.d',
    command: emulated_kernel_command)
endforeach

# No sanitizer follows a switch of stacks, and the tests' time depends on this being optimised.
emulator = static_library('emulator',
  'driver/context.cpp', 'driver/control.cpp', 'driver/graph.cpp', 'driver/launch.cpp', 'driver/stream.cpp',
  'driver/transfer.cpp', 'machine/access.cpp', 'machine/fault.cpp', 'machine/fiber.cpp', 'machine/grid.cpp',
  'machine/memory.cpp', 'machine/settings.cpp', 'machine/warp.cpp',
  include_directories: [emulator_include, cudet_include],
  cpp_args: ['-g1', '-fno-trapping-math', '-fno-semantic-interposition'],
  dependencies: glib_dep,
  gnu_symbol_visibility: 'hidden',
  override_options: ['b_sanitize=none', 'optimization=3'])

emulated_libcudet = shared_library('cudet', cudet_driver_sources, 'driver/unsupported.c', emulated_kernels,
  include_directories: [emulator_include, cudet_include],
  link_whole: [cudet_host_parts, emulator],
  link_args: '-Wl,-Bsymbolic-functions',
  dependencies: [cudet_dependencies, dependency('dl')],
  gnu_symbol_visibility: 'hidden',
  soversion: 0)

emulated_libcuda = custom_target(input: emulated_libcudet, output: 'libcuda.so.1',
  command: ['ln', '-sf', '@PLAINNAME@', '@OUTPUT@'], build_by_default: true)

emulator_libraries = [emulated_libcudet, emulated_libcuda]
emulator_environments = {}
foreach gpu, seed : {'hopper': '1', 'turing': '2'}
  variables = environment({'CUDET_TEST_REQUIRE_EMULATOR': '1', 'CUDET_EMULATOR_GPU': gpu, 'CUDET_EMULATOR_SEED': seed})
  variables.prepend('LD_LIBRARY_PATH', meson.current_build_dir())
  # Meson puts the real libcudet first on that path, so ours must already be loaded, under its other name.
  variables.prepend('LD_PRELOAD', 'libcuda.so.1')
  variables.append('ASAN_OPTIONS', 'verify_asan_link_order=0')
  emulator_environments += {gpu: variables}
endforeach
emulator_environment = emulator_environments['hopper']
