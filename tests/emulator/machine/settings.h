/* What the environment chooses: the GPU to pose as, and the seed of every shuffled order. */
#pragma once

#include <cstdint>

namespace emulator
{

struct Gpu {
  const char *option, *name;
  int compute_capability; /* 0 if there is no GPU */
  int multiprocessors, max_shared_bytes;
};

const Gpu &gpu ();
uint32_t seed ();
/* From 0 to `limit` - 1. The caller holds the driver's lock. */
uint32_t random_below (uint32_t limit);

} // namespace emulator
