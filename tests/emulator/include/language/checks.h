/* Kernels are compiled with -fsanitize=thread,alignment, only for the call that this puts before each access. These
 * lines send the calls to machine/access.cpp. They bind within the one object, so a sanitizer's own library can still
 * serve the rest of the program. */
#pragma once

#define EMULATOR_REDIRECT(from, to) asm (".set " #from ", emulator_" #to);
#define EMULATOR_REDIRECT_SIZE(size)                                  \
  EMULATOR_REDIRECT (__tsan_read##size, read##size)                   \
  EMULATOR_REDIRECT (__tsan_write##size, write##size)                 \
  EMULATOR_REDIRECT (__tsan_unaligned_read##size, read##size)         \
  EMULATOR_REDIRECT (__tsan_unaligned_write##size, write##size)       \
  EMULATOR_REDIRECT (__tsan_volatile_read##size, volatile_read##size) \
  EMULATOR_REDIRECT (__tsan_volatile_write##size, volatile_write##size)

EMULATOR_REDIRECT_SIZE (1)
EMULATOR_REDIRECT_SIZE (2)
EMULATOR_REDIRECT_SIZE (4)
EMULATOR_REDIRECT_SIZE (8)
EMULATOR_REDIRECT_SIZE (16)
EMULATOR_REDIRECT (__tsan_read_range, read)
EMULATOR_REDIRECT (__tsan_write_range, write)
EMULATOR_REDIRECT (__tsan_init, ignore)
EMULATOR_REDIRECT (__ubsan_handle_type_mismatch_v1_abort, misaligned)
