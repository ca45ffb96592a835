/* Keeps count of the driver's objects and calls, and fails the one that a test asks for. */
#include "driver.h"

#include <unordered_set>

namespace emulator
{

std::recursive_mutex driver_mutex;

static long counts[EMULATOR_COUNTERS], failing[EMULATOR_COUNTERS];
/* Never destroyed, since objects may be freed while the program exits. */
static auto &objects = *new std::unordered_set<const void *>;

bool
must_fail (EmulatorCounter counter)
{
  return ++counts[counter] == failing[counter];
}

void
count_bytes (long change)
{
  counts[EMULATOR_LIVE_BYTES] += change;
}

void
add_object (const void *object)
{
  objects.insert (object);
}

void
require_object (const void *object)
{
  if (!objects.contains (object))
    fault ("the driver gets %p, which it never made or has freed", object);
}

void
remove_object (const void *object)
{
  require_object (object);
  objects.erase (object);
}

static long
count (EmulatorCounter counter)
{
  EMULATOR_LOCK;
  return counter == EMULATOR_LIVE_OBJECTS ? (long) objects.size () : counts[counter];
}

static void
fail (EmulatorCounter counter, long nth)
{
  EMULATOR_LOCK;
  failing[counter] = counts[counter] + nth;
}

} // namespace emulator

extern "C"
    [[gnu::visibility ("default")]] const EmulatorControl cudet_emulator_control = { emulator::count, emulator::fail };
