# A test runs on the emulator with `env: emulator_environment, depends: emulator_libraries`.
emulator_libraries = []
emulator_environment = environment({'CUDET_TEST_REQUIRE_EMULATOR': '1'})
emulator_environment.prepend('LD_LIBRARY_PATH', meson.current_build_dir())
