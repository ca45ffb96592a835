# Tests of the emulator itself. Each brings kernels of its own.
foreach name, gpus : {'faults': ['hopper'], 'instructions': ['hopper', 'turing']}
  kernels = custom_target(input: name + '.cu', output: name + '.cu.o', depfile: name + '.cu.d',
    command: emulated_kernel_command)
  program = executable(name, name + '.c', kernels,
    link_with: [emulated_libcudet, test_support],
    link_args: '-Wl,--allow-shlib-undefined', # clang still lists the sanitizers' names, though nothing calls them
    include_directories: [cudet_include, '../../kernels'],
    dependencies: [cudet_dependencies, dependency('dl')])
  foreach gpu : gpus
    test(name + '-' + gpu, program, suite: 'emulator', protocol: 'tap', timeout: 300,
      env: emulator_environments[gpu], depends: emulator_libraries)
  endforeach
endforeach

test('mutations', find_program('../mutate.py'), args: meson.project_build_root(), suite: 'emulator', protocol: 'tap',
  timeout: 300, depends: [emulator_libraries, kernel_test_programs])

if have_cuda
  kernels = custom_target(input: 'instructions.cu', output: 'instructions.nvcc.o', depfile: 'instructions.nvcc.d',
    command: nvcc_command)
  test('instructions',
    executable('instructions-gpu', 'instructions.c', kernels, dependencies: [test_support_dep, cuda_backend_dependencies]),
    suite: 'kernels', protocol: 'tap')
endif
