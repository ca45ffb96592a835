#include "memory.h"

#include "machine.h"

#include <algorithm>
#include <cstring>
#include <sys/mman.h>

namespace emulator
{
namespace
{

constexpr size_t GRANULE = 64 << 10, ZONE_BYTES = (size_t) 16 << 30, GRANULES = ZONE_BYTES / GRANULE;
/* The search for room goes on from where it ended, and starts again beyond this. Opening the memory takes time in
 * proportion to the addresses that were ever used. */
constexpr size_t GRANULES_IN_TURN = 2048;

/* An allocation owns an unused granule on each side, so that a fault can name the one that was missed. */
struct Zone {
  char *start;
  size_t cursor, high_water;
  Allocation *owners[GRANULES];

  size_t granule (const void *address) const { return ((uintptr_t) address - (uintptr_t) start) / GRANULE; }
  bool holds (const void *address) const { return start && granule (address) < GRANULES; }
} device_zone, pinned_zone;

size_t
granules_for (size_t size)
{
  return (size + GRANULE - 1) / GRANULE + 2;
}

void
protect (char *start, size_t size, int protection)
{
  if (size && mprotect (start, size, protection) != 0)
    fault ("the protection of memory cannot be changed: %m");
}

/* Returns the first of `count` free granules, or GRANULES. */
size_t
find_room (const Zone &zone, size_t count)
{
  size_t first = zone.cursor < GRANULES_IN_TURN ? zone.cursor : 0;
  for (size_t granule = first; granule < GRANULES; granule++)
    if (zone.owners[granule])
      first = granule + 1;
    else if (granule + 1 - first == count)
      return first;
  return GRANULES;
}

} // namespace

Allocation *
allocate (size_t size, const void *context)
{
  Zone &zone = context ? device_zone : pinned_zone;
  if (!zone.start) {
    void *addresses = mmap (nullptr, ZONE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (addresses == MAP_FAILED)
      fault ("addresses for the GPU's memory cannot be reserved: %m");
    zone.start = static_cast<char *> (addresses);
  }
  const size_t count = granules_for (std::min (size, ZONE_BYTES)), first = find_room (zone, count);
  if (first == GRANULES)
    return nullptr;
  zone.cursor = first + count;
  zone.high_water = std::max (zone.high_water, zone.cursor);

  /* A GPU promises an alignment of 256, so nothing may come to rely on more. */
  auto *allocation = new Allocation{ zone.start + (first + 1) * GRANULE - 256, size, context };
  std::fill_n (zone.owners + first, count, allocation);
  protect (zone.start + first * GRANULE, count * GRANULE, PROT_READ | PROT_WRITE);
  memset (allocation->start, POISON, size);
  if (context)
    protect (zone.start + first * GRANULE, count * GRANULE, PROT_NONE);
  return allocation;
}

void
release (Allocation *allocation)
{
  Zone &zone = allocation->context ? device_zone : pinned_zone;
  const size_t first = zone.granule (allocation->start), count = granules_for (allocation->size);
  std::fill_n (zone.owners + first, count, nullptr);
  madvise (zone.start + first * GRANULE, count * GRANULE, MADV_DONTNEED);
  protect (zone.start + first * GRANULE, count * GRANULE, PROT_NONE);
  delete allocation;
}

bool
is_gpu_address (const void *address)
{
  return device_zone.holds (address) || pinned_zone.holds (address);
}

Allocation &
allocation_of (const void *address, size_t size, const char *who, const char *verb)
{
  const Zone &zone = device_zone.holds (address) ? device_zone : pinned_zone;
  if (!zone.holds (address))
    fault ("%s %s %zu bytes at %p, which is neither device nor pinned memory", who, verb, size, address);
  Allocation *allocation = zone.owners[zone.granule (address)];
  if (!allocation)
    fault ("%s %s %zu bytes at %p, which is freed or far out of bounds", who, verb, size, address);
  if (!allocation->holds (address, size))
    fault ("%s %s out of bounds: %zu bytes at offset %td of an allocation of %zu", who, verb, size,
        static_cast<const char *> (address) - allocation->start, allocation->size);
  return *allocation;
}

OpenMemory::OpenMemory ()
{
  openings++;
  protect (device_zone.start, device_zone.high_water * GRANULE, PROT_READ | PROT_WRITE);
}

OpenMemory::~OpenMemory ()
{
  protect (device_zone.start, device_zone.high_water * GRANULE, PROT_NONE);
}

} // namespace emulator
