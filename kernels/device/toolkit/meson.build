# Finds nvcc and builds the kernels with it. Without it, the library gets a back end that reports the lack.
cuda_backend_sources = files('../no_cuda.c')
cuda_backend_dependencies = []

nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: get_option('cuda'))
have_cuda = nvcc.found()

if have_cuda
  gpu_architectures = get_option('gpu_architectures')
  nvcc_flags = ['-std=c++20', '-O3', '-fmad=false', '-Xfatbin=-compress-all',
    '-Xcompiler=-fPIC,-fvisibility=hidden,-ffp-contract=off,-fno-exceptions',
    '-Xptxas=--warn-on-spills,--warn-on-local-memory-usage']
  foreach architecture : gpu_architectures
    nvcc_flags += '-gencode=arch=compute_@0@,code=sm_@0@'.format(architecture)
  endforeach
  nvcc_flags += '-gencode=arch=compute_@0@,code=compute_@0@'.format(gpu_architectures[-1])
  if get_option('werror')
    nvcc_flags += ['-Werror=all-warnings', '-Xcompiler=-Werror']
  endif

  # A trial shows whether nvcc is new enough and accepts these flags and the host's compiler, and where its toolkit
  # keeps things.
  nvcc_trial = run_command(nvcc, nvcc_flags, '-v', '-M', '-x', 'cu', '-include', files('../cuda/version.h'), '/dev/null', check: false)
  have_cuda = nvcc_trial.returncode() == 0
  if not have_cuda
    complaint = []
    foreach line : nvcc_trial.stderr().split('\n')
      complaint += line.startswith('#$') ? [] : line
    endforeach
    complaint = nvcc.full_path() + ' cannot build the kernels:\n' + '\n'.join(complaint)
    assert(not get_option('cuda').enabled(), complaint)
    warning(complaint)
  endif
endif

if have_cuda
  toolkit_includes = []
  toolkit_libraries = []
  foreach line : nvcc_trial.stderr().split('\n')
    if line.startswith('#$ INCLUDES=') or line.startswith('#$ LIBRARIES=')
      foreach word : line.split('"')
        toolkit_includes += word.startswith('-I') ? ['-isystem' + word.substring(2)] : []
        toolkit_libraries += word.startswith('-L') ? [word.substring(2)] : []
      endforeach
    endif
  endforeach

  cuda_backend_sources = cudet_driver_sources
  cuda_backend_dependencies = declare_dependency(
    compile_args: toolkit_includes,
    include_directories: cudet_include,
    link_args: '-Wl,--exclude-libs,libcudart_static.a',
    dependencies: [
      cc.find_library('cudart_static', dirs: toolkit_libraries, static: true),
      cc.find_library('stdc++'),
      cc.find_library('rt'),
      dependency('dl'),
    ])

  fs = import('fs')
  ccache = find_program('ccache', required: false)
  nvcc_command = (ccache.found() ? [ccache] : []) + [nvcc, nvcc_flags, '-I', '@SOURCE_ROOT@/kernels',
    '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@']
  foreach source : cudet_cuda_sources
    name = fs.name(fs.parent(source)) + '_' + fs.name(source)
    cuda_backend_sources += custom_target(
      input: source,
      output: name + '.o',
      depfile: name + '.d',
      command: nvcc_command)
  endforeach
endif

summary('CUDA kernels', have_cuda ? 'for ' + ', '.join(gpu_architectures) : 'no')
