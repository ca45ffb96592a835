/* The device memory through which the blocks of one launch add up their counts. See look_back.cuh. */
#pragma once

#include "device/portable.h"

/* A status word for each block follows it. */
typedef struct {
  uint64_t ticket;
  uint64_t rest_of_cache_line[15];
} CudetLookBack;

#ifndef __cplusplus
#include "device/device.h"

/* The stream's one state, with room for a launch of that many blocks. */
CudetLookBack *cudet_look_back_state (CudetStream *stream, size_t blocks, GError **error);
#endif
