/* A prefix sum across the blocks of one launch, by decoupled look-back: a block publishes its own count at once, then
 * adds up those before it until it meets one that has published its whole prefix.
 *
 * Nothing clears the state between launches, and the host passes no launch number, so a graph can replay one. The
 * ticket word holds an epoch that alternates, and a status counts only if it carries the present one. The block with
 * the last ticket flips the epoch, and wipes the statuses that the launch before wrote beyond this launch's. So no
 * status is ever two launches old, and one bit of epoch is exact. */
#pragma once

#include "compact/look_back.h"

#include <device/intrinsics.cuh>

constexpr unsigned WHOLE_WARP = 0xffffffffu;

/* The sum over this lane and those below it. */
CUDET_DEVICE int
warp_prefix_sum (int value)
{
#pragma unroll
  for (int distance = 1; distance < 32; distance *= 2) {
    const int below = __shfl_up_sync (WHOLE_WARP, value, distance);
    if ((int) (threadIdx.x % 32) >= distance)
      value += below;
  }
  return value;
}

/* A block's place in the order. The launch's blocks form chains of equal length, and each chain sums by itself. */
struct Turn {
  unsigned chain, place;
  uint64_t *status; /* NULL if the block is a whole chain */
  unsigned tag;     /* the high half of a status that holds a block's own count; the next value marks a whole prefix */
};

/* Every thread calls it, and `shared_ticket` is shared memory. Places go by tickets and not by block numbers, so a
 * block only ever waits for blocks that are running. */
CUDET_DEVICE Turn
take_turn (CudetLookBack *state, unsigned chain_length, uint64_t *shared_ticket)
{
  if (chain_length == 1)
    return { blockIdx.x, 0, nullptr, 0 };

  /* From the top: one bit of epoch, 31 of the last launch's size and 32 of tickets drawn. */
  if (threadIdx.x == 0)
    *shared_ticket = atomicAdd (reinterpret_cast<unsigned long long *> (&state->ticket), 1ull);
  __syncthreads ();
  const uint64_t word = *shared_ticket;
  const unsigned ticket = (unsigned) word, epoch = (unsigned) (word >> 63);
  uint64_t *statuses = reinterpret_cast<uint64_t *> (state + 1);

  if (ticket == gridDim.x - 1) {
    const unsigned earlier_size = (unsigned) (word >> 32) & 0x7fffffffu;
#pragma unroll 1
    for (unsigned stale = gridDim.x + threadIdx.x; stale < earlier_size; stale += blockDim.x)
      statuses[stale] = 0;
    if (threadIdx.x == 0)
      cudet_store_relaxed (&state->ticket, (uint64_t) (epoch ^ 1) << 63 | (uint64_t) gridDim.x << 32);
  }
  const unsigned chain = chain_length == gridDim.x ? 0 : ticket / chain_length;
  return { chain, ticket - chain * chain_length, statuses + ticket, 2u << epoch };
}

/* The block's first warp calls it, as soon as the count is known. */
CUDET_DEVICE void
publish_count (const Turn &turn, int count)
{
  if (turn.status && threadIdx.x == 0)
    cudet_store_relaxed (turn.status, (uint64_t) (turn.tag + (turn.place == 0)) << 32 | (unsigned) count);
}

/* The same warp calls it next, and gets the sum of the counts before its own.
 *
 * A round trip to the cache takes longer than a hundred blocks take to read their input, so each trip fetches 256
 * statuses. A trip that is repeated fetches only those that were missing. */
CUDET_DEVICE int
look_back (const Turn &turn, int count)
{
  constexpr int WINDOWS = 8;
  if (turn.place == 0)
    return 0;

  const unsigned lane = threadIdx.x;
  unsigned sum = 0, whole_prefixes = 0;
  for (unsigned passed = 0; !whole_prefixes; passed += 32 * WINDOWS) {
    uint64_t statuses[WINDOWS];
#pragma unroll
    for (int window = 0; window < WINDOWS; window++)
      statuses[window] = passed + 32 * window + lane < turn.place ? 0 : (uint64_t) (turn.tag + 1) << 32;

    unsigned found, missing;
    do {
#pragma unroll
      for (int window = 0; window < WINDOWS; window++)
        if (((unsigned) (statuses[window] >> 32) & ~1u) != turn.tag)
          statuses[window] = cudet_load_relaxed (turn.status - 1 - passed - lane - 32 * window);
      found = 0;
#pragma unroll
      for (int window = 0; window < WINDOWS; window++) {
        const unsigned tag = (unsigned) (statuses[window] >> 32);
        whole_prefixes = __ballot_sync (WHOLE_WARP, tag == turn.tag + 1);
        const unsigned needed = whole_prefixes ^ (whole_prefixes - 1); /* up to the nearest of them, or all */
        missing = __ballot_sync (WHOLE_WARP, (tag & ~1u) != turn.tag) & needed;
        found += needed >> lane & 1 ? (unsigned) statuses[window] : 0;
        if (missing | whole_prefixes)
          break;
      }
    } while (missing);
    sum += found;
  }

  const int before = __shfl_sync (WHOLE_WARP, warp_prefix_sum ((int) sum), 31);
  if (lane == 0)
    cudet_store_relaxed (turn.status, (uint64_t) (turn.tag + 1) << 32 | (unsigned) (before + count));
  return before;
}

struct BlockSums {
  int before_warp, total;
};

/* From the counts of a block's warps, in shared memory behind a barrier. */
template <int Warps>
CUDET_DEVICE BlockSums
sum_warps (const int (&counts)[Warps])
{
  BlockSums sums = {};
#pragma unroll
  for (int warp = 0; warp < Warps; warp++) {
    sums.before_warp += warp < (int) (threadIdx.x / 32) ? counts[warp] : 0;
    sums.total += counts[warp];
  }
  return sums;
}
