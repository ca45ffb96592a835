/* Sorting by rank: keys are distinct, so a key's place is the number of smaller ones. Threads need nothing from each
 * other within a pass, any count will do, and the same merge serves shared and global memory. */
#pragma once

#include "team.cuh"

constexpr int FIRST_RUN = 64, MERGED_RUNS = 4, TEAM_RUN = 1024;

/* A kernel's shared memory for sorting. */
struct SortSpace {
  CudetKey keys[CUDET_NMS_BLOCK_KEYS], spare[CUDET_NMS_BLOCK_KEYS];
};

CUDET_DEVICE void
swap_arrays (CudetKey *&a, CudetKey *&b)
{
  CudetKey *first = a;
  a = b;
  b = first;
}

/* Moves one key to its place in the merger of its sorted run with the neighbouring ones. `run` is a power of two. The
 * binary searches go in step, so that their loads overlap. */
CUDET_DEVICE void
merge_key (const CudetKey *from, CudetKey *to, unsigned count, unsigned run, unsigned index)
{
  const CudetKey key = from[index];
  const unsigned group = index & ~(MERGED_RUNS * run - 1);
  unsigned next[MERGED_RUNS - 1];
#pragma unroll
  for (unsigned other = 1; other < MERGED_RUNS; other++)
    next[other - 1] = (index ^ other * run) & ~(run - 1);

  unsigned place = group + (index & (run - 1));
#pragma unroll 1
  for (unsigned span = run; span > 0; span /= 2) {
    const unsigned step = (span + 1) / 2;
#pragma unroll
    for (unsigned &first : next)
      if (first + step <= count && from[first + step - 1] < key) {
        first += step;
        place += step;
      }
  }
  to[place] = key;
}

/* Sorts keys that the block has just written, and returns the one of the two arrays that then holds them. */
CUDET_DEVICE CudetKey *
sort_in_block (CudetKey *keys, CudetKey *spare, int count)
{
  __syncthreads ();
#pragma unroll 1
  for (int index = threadIdx.x; index < count; index += blockDim.x) {
    const CudetKey key = keys[index];
    const int first = index & -FIRST_RUN, end = min (first + FIRST_RUN, count);
    int place = first;
#pragma unroll 8
    for (int other = first; other < end; other++)
      place += keys[other] < key;
    spare[place] = key;
  }
  for (int run = FIRST_RUN; run < count; run *= MERGED_RUNS) {
    swap_arrays (keys, spare);
    __syncthreads ();
#pragma unroll 1
    for (int index = threadIdx.x; index < count; index += blockDim.x)
      merge_key (keys, spare, count, run, index);
  }
  __syncthreads ();
  return spare;
}

/* The same for a team, in global memory. */
CUDET_DEVICE CudetKey *
sort_in_team (Team &team, SortSpace &space, CudetKey *keys, CudetKey *spare, int count)
{
  share_tasks (team, CUDET_DIVIDE_UP (count, TEAM_RUN), [&] (int task) {
    CudetKey *run = keys + task * TEAM_RUN;
    const int size = min (TEAM_RUN, count - task * TEAM_RUN);
#pragma unroll 1
    for (int index = threadIdx.x; index < size; index += blockDim.x)
      space.keys[index] = run[index];
    const CudetKey *sorted = sort_in_block (space.keys, space.spare, size);
#pragma unroll 1
    for (int index = threadIdx.x; index < size; index += blockDim.x)
      run[index] = sorted[index];
  });
  for (int64_t run = TEAM_RUN; run < count; run *= MERGED_RUNS) {
    share_tasks (team, CUDET_DIVIDE_UP (count, (int) blockDim.x), [&] (int task) {
      const int index = task * blockDim.x + threadIdx.x;
      if (index < count)
        merge_key (keys, spare, count, (unsigned) run, index);
    });
    swap_arrays (keys, spare);
  }
  return keys;
}
