/* The instructions that a warp's lanes execute together. Each lane leaves its operands and waits, and the last to
 * come does the work for all. */
#include "access.h"
#include "device/half.h"

namespace emulator
{
namespace
{

#define EACH_LANE(lane, lanes) \
  for (unsigned rest = (lanes), lane; rest && ((lane) = __builtin_ctz (rest), true); rest &= rest - 1)

#ifdef __x86_64__
[[gnu::target_clones ("avx2", "default")]]
#endif
void
multiply_matrices (Warp &warp)
{
  typedef float Row __attribute__ ((vector_size (32), aligned (4)));
  auto &matrices = warp.matrices;
  float a[2][16][8], b[2][8][8];
  for (int half = 0; half < 2; half++) {
    for (int row = 0; row < 16; row++)
      for (int pair = 0; pair < 8; pair++)
        a[half][row][pair] = cudet_half_to_float (matrices.a[row][pair] >> 16 * half);
    for (int pair = 0; pair < 8; pair++)
      for (int column = 0; column < 8; column++)
        b[half][pair][column] = cudet_half_to_float (matrices.b[pair][column] >> 16 * half);
  }
  for (int row = 0; row < 16; row++) {
    Row sums = *reinterpret_cast<Row *> (matrices.sums[row]);
    for (int pair = 0; pair < 8; pair++)
      sums += a[0][row][pair] * *reinterpret_cast<Row *> (b[0][pair]) +
          a[1][row][pair] * *reinterpret_cast<Row *> (b[1][pair]);
    *reinterpret_cast<Row *> (matrices.products[row]) = sums;
  }
}

void
gather_rows (Warp &warp, unsigned matrices)
{
  for (size_t row = 0; row < 8 * (size_t) matrices; row++)
    memcpy (&warp.matrices.loaded[row / 8][row % 8 * 4], reinterpret_cast<const void *> (warp.values[row]), 16);
}

unsigned
lanes_with (const Warp &warp, unsigned lanes, uint64_t value)
{
  unsigned found = 0;
  for (unsigned lane = 0; lane < 32; lane++)
    found |= (unsigned) (warp.values[lane] == value) << lane;
  return found & lanes;
}

/* Does nothing if one of the lanes is in another meeting. It may yet come out of that, or else this is a deadlock. */
[[gnu::noinline]] bool
hold_meeting (Warp &warp, unsigned lanes)
{
  const unsigned first = __builtin_ctz (lanes);
  const uint64_t purpose = warp.purposes[first];
  EACH_LANE (lane, lanes)
  if (warp.purposes[lane] != purpose)
    return false;
  const auto meeting = (Meeting) (purpose >> 32);
  if (meeting >= Meeting::TWO_MATRICES && lanes != ~0U)
    fault ("a matrix instruction needs all 32 lanes, and has %08x", lanes);

  switch (meeting) {
  case Meeting::SYNC:
    warp.epoch = warp.threads[first].block->clock += STAMP_TICK;
    break;
  case Meeting::SHUFFLE:
    EACH_LANE (lane, lanes)
    warp.results[lane] = lanes >> warp.sources[lane] & 1 ? warp.values[warp.sources[lane]] : UINT64_MAX;
    break;
  case Meeting::BALLOT: {
    const unsigned votes = lanes_with (warp, lanes, 1);
    EACH_LANE (lane, lanes)
    warp.results[lane] = votes;
    break;
  }
  case Meeting::MATCH:
    EACH_LANE (lane, lanes)
    warp.results[lane] = lanes_with (warp, lanes, warp.values[lane]);
    break;
  case Meeting::TWO_MATRICES:
  case Meeting::FOUR_MATRICES:
    gather_rows (warp, meeting == Meeting::TWO_MATRICES ? 2 : 4);
    break;
  case Meeting::MULTIPLY:
    multiply_matrices (warp);
    break;
  }
  warp.meeting &= ~lanes;
  warp.ready |= lanes;
  return true;
}

[[gnu::always_inline]] inline void
meet (Thread &thread, Meeting meeting, unsigned mask)
{
  Warp &warp = *thread.warp;
  warp.purposes[thread.lane ()] = (uint64_t) meeting << 32 | mask;
  warp.meeting |= thread.bit ();
  const unsigned lanes = mask & warp.alive;
  if ((lanes & ~warp.meeting) == 0 && hold_meeting (warp, lanes))
    warp.ready &= ~thread.bit ();
  else
    suspend (thread);
}

} // namespace

void
recount_meetings (Warp &warp)
{
  EACH_LANE (lane, warp.meeting)
  {
    const unsigned lanes = (unsigned) warp.purposes[lane] & warp.alive;
    if ((lanes & ~warp.meeting) == 0)
      hold_meeting (warp, lanes);
  }
}

uint64_t
meet_warp (Meeting meeting, unsigned mask, uint64_t value, unsigned source_lane)
{
  Thread &thread = *current;
  if (!(mask & thread.bit ()))
    fault ("lane %u is not in its own mask, %08x", thread.lane (), mask);
  thread.warp->values[thread.lane ()] = value;
  thread.warp->sources[thread.lane ()] = source_lane;
  meet (thread, meeting, mask);
  return thread.warp->results[thread.lane ()];
}

Words
load_matrices (Meeting meeting, const void *row)
{
  Thread &thread = *current;
  /* Turing wants a sound address even from a lane whose row is not loaded. */
  require_shared (thread, row, 16, "ldmatrix");
  if (meeting == Meeting::FOUR_MATRICES || thread.lane () < 16)
    note_shared_row_read (thread, row);
  thread.warp->values[thread.lane ()] = (uintptr_t) row;
  meet (thread, meeting, ~0U);
  const auto &loaded = thread.warp->matrices.loaded;
  const unsigned lane = thread.lane ();
  return Words{ loaded[0][lane], loaded[1][lane], loaded[2][lane], loaded[3][lane] };
}

Floats
multiply (Floats sums, Words a, uint32_t b_first, uint32_t b_second)
{
  Thread &thread = *current;
  auto &matrices = thread.warp->matrices;
  const size_t line = thread.lane () / 4, pair = thread.lane () % 4;
  for (size_t i = 0; i < 4; i++) {
    matrices.a[line + i % 2 * 8][pair + i / 2 * 4] = a[i];
    matrices.sums[line + i / 2 * 8][2 * pair + i % 2] = sums[i];
  }
  matrices.b[pair][line] = b_first;
  matrices.b[pair + 4][line] = b_second;
  meet (thread, Meeting::MULTIPLY, ~0U);
  const float *top = &matrices.products[line][2 * pair], *bottom = &matrices.products[line + 8][2 * pair];
  return Floats{ top[0], top[1], bottom[0], bottom[1] };
}

} // namespace emulator
