#include "settings.h"

#include "machine.h"

#include <glib.h>

namespace emulator
{

static const Gpu &
choose_gpu ()
{
  static const Gpu gpus[] = {
    { "hopper", "Emulated Hopper", 90, 132, 227 << 10 },
    { "ampere", "Emulated Ampere", 86, 28, 99 << 10 },
    { "turing", "Emulated Turing", 75, 40, 64 << 10 },
    { "pascal", "Emulated Pascal", 61, 20, 48 << 10 },
    { "none", "no GPU", 0, 0, 0 },
  };
  const char *option = g_getenv ("CUDET_EMULATOR_GPU") ?: gpus[0].option;
  for (const Gpu &candidate : gpus)
    if (g_str_equal (candidate.option, option))
      return candidate;
  fault ("CUDET_EMULATOR_GPU is \"%s\", but must be hopper, ampere, turing, pascal or none", option);
}

const Gpu &
gpu ()
{
  static const Gpu &chosen = choose_gpu ();
  return chosen;
}

int
compute_capability ()
{
  return gpu ().compute_capability;
}

uint32_t
seed ()
{
  return g_ascii_strtoull (g_getenv ("CUDET_EMULATOR_SEED") ?: "1", nullptr, 10);
}

uint32_t
random_below (uint32_t limit)
{
  static GRand *const generator = g_rand_new_with_seed (seed ());
  return (uint64_t) g_rand_int (generator) * limit >> 32;
}

} // namespace emulator
