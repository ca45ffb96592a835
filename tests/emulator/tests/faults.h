/* Small kernels, each with one fault that can be switched on. */
#pragma once

#include "device/launcher.h"

enum { FAULT_THREADS = 64, FAULT_BLOCKS = 100 };

typedef struct {
  uint32_t *words;      /* FAULT_THREADS of them, all zero */
  const uint32_t *host; /* ordinary memory */
  bool is_faulty;
} Trial;

typedef struct {
  const char *name;
  const char *report; /* a pattern for what the fault must print */
  void (*launch) (const CudetQueue *queue, Trial trial);
} Fault;

#ifdef __cplusplus
extern "C" {
#endif
extern const Fault faults[];
extern const size_t fault_count;
#ifdef __cplusplus
}
#endif
