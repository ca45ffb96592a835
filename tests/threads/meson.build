# Tests under ThreadSanitizer. Only the files that share data between threads are built again for it.
race_flags = ['-fsanitize=thread']
if get_option('b_sanitize') != 'none' or not cc.has_multi_link_arguments(race_flags)
  warning('The suite "threads" is built without ThreadSanitizer')
  race_flags = []
endif

pool_sources = files('../../kernels/device/cores.c', '../../kernels/device/threads.c')
runner_sources = []
foreach name : ['device/cpu', 'device/no_cuda', 'device/stream', 'net/registry',
  'net/run/batcher', 'net/run/lane', 'net/run/program', 'net/run/runner']
  runner_sources += files('../../kernels' / name + '.c')
endforeach
race_tests = {
  'pool': executable('pool', 'pool.c', pool_sources,
    c_args: race_flags, link_args: race_flags, include_directories: cudet_include, dependencies: cudet_dependencies),
  # The linker takes from the library's archives only what these files lack.
  'net_streams': executable('net_streams', pool_sources, runner_sources,
    '../kernels/net_streams.c', '../kernels/net_support.c',
    c_args: race_flags, link_args: race_flags, include_directories: cudet_include,
    link_with: [test_support, cudet_host_parts], dependencies: [cudet_dependencies, dependency('dl')]),
}

# Before GCC 14, the sanitizer cannot start where the kernel spreads addresses widely. Some containers forbid the cure.
setarch = find_program('setarch', required: false)
fixes_addresses = setarch.found() and run_command(setarch, '-R', 'true', check: false).returncode() == 0
foreach name, program : race_tests
  test(name + '-races', fixes_addresses ? setarch : program, args: fixes_addresses ? ['-R', program] : [],
    suite: 'threads', protocol: 'tap', timeout: 120,
    env: {'CUDET_THREADS': '4', 'TSAN_OPTIONS': 'halt_on_error=1 atexit_sleep_ms=0'})
endforeach
