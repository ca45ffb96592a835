/* What a test can ask of the emulator. A program finds these at run time, so the same one runs without it too. */
#pragma once

#include <dlfcn.h>
#include <stdbool.h>
#include <stddef.h>

typedef enum {
  EMULATOR_ALLOCATIONS,  /* requests so far for device or pinned memory, a stream, an event or a graph */
  EMULATOR_LAUNCHES,     /* of kernels and of graphs, so far */
  EMULATOR_WAITS,        /* so far, by the host */
  EMULATOR_LIVE_OBJECTS, /* allocations and contexts that are not yet freed */
  EMULATOR_LIVE_BYTES,   /* of device and pinned memory */
  EMULATOR_COUNTERS,
} EmulatorCounter;

typedef struct {
  long (*count) (EmulatorCounter counter);
  /* Makes one allocation, launch or wait fail: the next if `nth` is 1, and none if it is 0. */
  void (*fail) (EmulatorCounter counter, long nth);
} EmulatorControl;

/* NULL unless the emulator is loaded. */
static inline const EmulatorControl *
emulator_control (void)
{
  return (const EmulatorControl *) dlsym (RTLD_DEFAULT, "cudet_emulator_control");
}
