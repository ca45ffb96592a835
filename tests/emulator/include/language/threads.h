/* CUDA's built-in variables, barriers, shuffles, votes and atomics. */
#pragma once

#include "arithmetic.h"

#define threadIdx (emulator::thread_index ())
#define blockIdx (emulator::block_index ())
#define blockDim (emulator::block_size ())
#define gridDim (emulator::grid_size ())
constexpr int warpSize = 32;

#define __syncthreads() ((void) emulator::meet_block (false, __LINE__))
#define __syncthreads_count(vote) (emulator::meet_block (vote, __LINE__).in_favour)
#define __syncthreads_or(vote) ((int) (emulator::meet_block (vote, __LINE__).in_favour > 0))
#define __syncthreads_and(vote) ((int) (emulator::meet_block (vote, __LINE__).against == 0))

EMULATOR_BUILTIN void __syncwarp (unsigned mask = ~0U) { emulator::meet_warp (emulator::Meeting::SYNC, mask, 0, 0); }

/* One thread runs at a time, so memory is always in order. */
EMULATOR_BUILTIN void __threadfence () {}
EMULATOR_BUILTIN void __threadfence_block () {}
EMULATOR_BUILTIN void __threadfence_system () {}
EMULATOR_BUILTIN void __nanosleep (unsigned) { emulator::pause (); }

/* __ldg is left out: it is undefined for what the kernel in front writes, once a kernel starts early. */
template <typename Value> EMULATOR_BUILTIN Value __ldcg (const Value *address) { return *address; }
template <typename Value> EMULATOR_BUILTIN Value __ldcs (const Value *address) { return *address; }
template <typename Value> EMULATOR_BUILTIN void __stcs (Value *address, Value value) { *address = value; }

EMULATOR_BUILTIN unsigned __ballot_sync (unsigned mask, int vote)
{
  return emulator::meet_warp (emulator::Meeting::BALLOT, mask, vote != 0, 0);
}
EMULATOR_BUILTIN int __any_sync (unsigned mask, int vote) { return __ballot_sync (mask, vote) != 0; }
EMULATOR_BUILTIN int __all_sync (unsigned mask, int vote) { return __ballot_sync (mask, !vote) == 0; }
EMULATOR_BUILTIN unsigned __match_any_sync (unsigned mask, uint64_t key)
{
  return emulator::meet_warp (emulator::Meeting::MATCH, mask, key, 0);
}

template <typename Value> EMULATOR_BUILTIN Value __shfl_sync (unsigned mask, Value value, int source, int width = 32)
{
  static_assert (sizeof value <= 8);
  uint64_t bits = 0;
  memcpy (&bits, &value, sizeof value);
  bits = emulator::meet_warp (
      emulator::Meeting::SHUFFLE, mask, bits, (emulator::lane () & -width) | (source & (width - 1)));
  memcpy (static_cast<void *> (&value), &bits, sizeof value);
  return value;
}

template <typename Value>
EMULATOR_BUILTIN Value __shfl_up_sync (unsigned mask, Value value, unsigned distance, int width = 32)
{
  const unsigned place = emulator::lane () & (width - 1);
  return __shfl_sync (mask, value, place >= distance ? place - distance : place, width);
}

template <typename Value>
EMULATOR_BUILTIN Value __shfl_down_sync (unsigned mask, Value value, unsigned distance, int width = 32)
{
  const unsigned place = emulator::lane () & (width - 1);
  return __shfl_sync (mask, value, place + distance < (unsigned) width ? place + distance : place, width);
}

/* A lane may read from an earlier group of `width`, but not from a later one. */
template <typename Value>
EMULATOR_BUILTIN Value __shfl_xor_sync (unsigned mask, Value value, int flipped, int width = 32)
{
  const unsigned lane = emulator::lane (), other = lane ^ flipped;
  return __shfl_sync (mask, value, other <= (lane | (width - 1)) ? other : lane);
}

namespace emulator
{

template <typename Word>
[[gnu::no_sanitize_thread]] static Word update (
    Word *address, Word (*change) (Word, Word, Word), Word value, Word expected = 0)
{
  static_assert (std::is_integral_v<Word> && sizeof (Word) >= 4, "float atomics would make runs differ");
  begin_atomic (address, sizeof (Word), true);
  const Word old = *address;
  *address = change (old, value, expected);
  end_atomic (address, *address != old);
  return old;
}

} // namespace emulator

#define EMULATOR_ATOMIC(name, result)                                                                   \
  template <typename Word> EMULATOR_BUILTIN Word name (Word *address, std::type_identity_t<Word> value) \
  {                                                                                                     \
    return emulator::update<Word> (                                                                     \
        address, [] ([[maybe_unused]] Word old, Word value, Word) -> Word { return result; }, value);   \
  }

EMULATOR_ATOMIC (atomicAdd, (uint64_t) old + value)
EMULATOR_ATOMIC (atomicSub, (uint64_t) old - value)
EMULATOR_ATOMIC (atomicMin, min (old, value))
EMULATOR_ATOMIC (atomicMax, max (old, value))
EMULATOR_ATOMIC (atomicAnd, (old & value))
EMULATOR_ATOMIC (atomicOr, old | value)
EMULATOR_ATOMIC (atomicXor, old ^ value)
EMULATOR_ATOMIC (atomicInc, old >= value ? 0 : old + 1)
EMULATOR_ATOMIC (atomicExch, value)

template <typename Word>
EMULATOR_BUILTIN Word atomicCAS (Word *address, std::type_identity_t<Word> expected, std::type_identity_t<Word> value)
{
  return emulator::update<Word> (
      address, [] (Word old, Word value, Word expected) { return old == expected ? value : old; }, value, expected);
}
