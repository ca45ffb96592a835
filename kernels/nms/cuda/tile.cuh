/* The greedy pass, over one tile of a sorted list at a time.
 *
 * A warp tests each of its rows of the tile against 64 boxes at once, two to a lane, so a row costs nothing more once
 * it is suppressed. The boxes are those that earlier tiles kept, and then the tile's own. One warp settles the tile
 * from the bits of that.
 *
 * In a team each block holds a different tile, and tests kept boxes as the tiles before it publish them. Nearly all the
 * tests thus run side by side, and what goes in order is one test of a tile's newly kept boxes and the settling. Every
 * word that is published shows by itself that it has arrived, so that path has no fence. */
#pragma once

#include "nms/overlap.h"
#include "team.cuh"

constexpr int MAX_TILE = CUDET_NMS_TILE, MAX_THREADS = 2 * MAX_TILE, TILE_WORDS = MAX_TILE / 32;
constexpr int ROWS_A_WARP = 16;
constexpr int FINISHED = INT32_MAX;

struct alignas (16) Entry {
  CudetExtent extent;
  int group; /* only boxes of one group suppress each other */
  int class_number;
  bool is_visible;
};

struct Progress {
  int tiles; /* that are settled, or FINISHED */
  int kept, given;
};

struct TileSpace {
  Entry rows[MAX_TILE], earlier[MAX_TILE];
  unsigned suppressors[TILE_WORDS][MAX_TILE]; /* for each row, a bit for each row that overlaps it */
  bool is_open[MAX_TILE];                     /* no earlier tile suppresses the row */
  alignas (16) unsigned kept[TILE_WORDS], given[TILE_WORDS];
  Progress progress;
};

struct SortedList {
  int image;
  const CudetKey *sorted;
  int count;
  bool is_complete; /* no keys follow these */
  /* The keys of the kept boxes. A block that works alone puts them over the sorted ones that it has read. */
  CudetKey *kept;
  CudetNmsTeamState *state; /* NULL for such a block */
};

/* Reads a key's box, and is false if that is not finite. */
CUDET_DEVICE bool
load_entry (const CudetNmsProblem &problem, int image, CudetKey key, Entry &entry)
{
  const CudetBox box = cudet_nms_box (&problem, image, cudet_key_position (key));
  const int class_number = problem.splits_classes ? 0 : cudet_nms_class (&problem, cudet_key_position (key));
  entry = { cudet_extent (box.x1, box.y1, box.x2, box.y2), problem.params.class_agnostic ? 0 : class_number,
    class_number, cudet_nms_is_visible (&problem.params, box) };
  return cudet_are_finite (box.x1, box.y1, box.x2, box.y2);
}

/* The warps take the rows in turn, since later rows have more to be tested against. */
CUDET_DEVICE int
row_of (int turn)
{
  return turn * (blockDim.x / 32) + threadIdx.x / 32;
}

CUDET_DEVICE bool
suppresses (const Entry &earlier, const Entry &later, float threshold)
{
  return cudet_overlaps (&earlier.extent, &later.extent, earlier.group == later.group ? threshold : INFINITY);
}

/* For each of the warp's rows in `turns`, hands `take` whether the lane's two boxes suppress it. The last of the
 * `count` boxes stands in for those that are missing. */
template <typename Take>
CUDET_DEVICE void
test_rows (const TileSpace &space, unsigned turns, const Entry *boxes, int count, float threshold, Take take)
{
  const int lane = threadIdx.x % 32;
  const Entry low = boxes[min (lane, count - 1)], high = boxes[min (lane + 32, count - 1)];
  while (turns) {
    const int turn = 31 - __clz ((int) turns);
    turns ^= 1u << turn;
    const Entry row = space.rows[row_of (turn)];
    take (turn, suppresses (low, row, threshold), suppresses (high, row, threshold));
  }
}

CUDET_DEVICE void
find_suppressors (TileSpace &space, unsigned open_turns, int count, float threshold)
{
  for (int first = 0; first < count; first += 64) {
    test_rows (space, open_turns, space.rows + first, count - first, threshold, [&] (int turn, bool low, bool high) {
      const unsigned lows = __ballot_sync (WHOLE_WARP, low), highs = __ballot_sync (WHOLE_WARP, high);
      if (threadIdx.x % 32 < 2)
        space.suppressors[first / 32 + threadIdx.x % 32][row_of (turn)] = threadIdx.x % 2 ? highs : lows;
    });
    open_turns &= ~0u << (first + 64) * 32 / blockDim.x;
  }
}

/* One warp finds the kept rows, 32 at a time. Within those it repeats "keep what no kept row suppresses", which
 * settles at least one more lane each time and stops changing at the greedy answer. */
CUDET_DEVICE void
settle (TileSpace &space, int count)
{
  const int lane = threadIdx.x;
  unsigned suppressed[TILE_WORDS];
#pragma unroll
  for (int word = 0; word < TILE_WORDS; word++)
    suppressed[word] = word * 32 + lane >= count || !space.is_open[word * 32 + lane];

  unsigned own_word = 0;
#pragma unroll
  for (int word = 0; word < TILE_WORDS && word * 32 < count; word++) {
    /* Loaded before they are needed. Those of rows that are not open mean nothing, and change nothing. */
    unsigned suppressors[TILE_WORDS];
#pragma unroll
    for (int later = word; later < TILE_WORDS; later++)
      suppressors[later] = space.suppressors[word][later * 32 + lane];
    unsigned kept = __ballot_sync (WHOLE_WARP, !suppressed[word]), before;
    do {
      before = kept;
      kept = __ballot_sync (WHOLE_WARP, !(suppressed[word] | (suppressors[word] & kept & ((1u << lane) - 1))));
    } while (kept != before);
#pragma unroll
    for (int later = word + 1; later < TILE_WORDS; later++)
      suppressed[later] |= suppressors[later] & kept;
    own_word = lane == word ? kept : own_word;
  }
  if (lane < TILE_WORDS) {
    space.kept[lane] = own_word;
    space.given[lane] = 0;
  }
}

CUDET_DEVICE bool
has_row (const unsigned *words, int row)
{
  return words[row / 32] >> row % 32 & 1;
}

struct Rank {
  int before, total;
};

/* Counts the set bits of a tile, and those before the thread's own. */
CUDET_DEVICE Rank
rank_among (const unsigned (&words)[TILE_WORDS])
{
  Rank rank = {};
#pragma unroll
  for (int word = 0; word < TILE_WORDS; word++) {
    if (word == (int) threadIdx.x / 32)
      rank.before = rank.total + __popc (words[word] & ((1u << threadIdx.x % 32) - 1));
    rank.total += __popc (words[word]);
  }
  return rank;
}

CUDET_DEVICE bool
counts_against (const Entry &earlier, int class_number)
{
  return earlier.is_visible & (earlier.class_number == class_number);
}

/* Waits until more than `tiles` tiles are settled. `given` is right only once the caller's own tile is next. */
CUDET_DEVICE Progress
await_progress (CudetNmsTeamState *state, TileSpace &space, int tiles)
{
  __syncthreads ();
  if (threadIdx.x == 0) {
    uint64_t kept, given;
    do {
      kept = cudet_load_relaxed (&state->kept);
      given = cudet_load_relaxed (&state->given);
    } while ((int) (kept >> 32) <= tiles || kept >> 32 > given >> 32);
    space.progress = { (int) (kept >> 32), (int) kept, (int) given };
  }
  __syncthreads ();
  return space.progress;
}

/* Marks the rows that earlier tiles leave open and finds their suppressors, or else learns that the list is finished.
 * Where a class has a limit, it returns how many boxes those tiles kept of the thread's row's class. */
CUDET_DEVICE int
test_tile (
    const CudetNmsProblem &problem, TileSpace &space, const SortedList &list, int tile, int count, Progress &progress)
{
  const float threshold = problem.params.iou_threshold;
  const int thread = threadIdx.x, lane = thread % 32;
  unsigned open_turns = __ballot_sync (WHOLE_WARP, lane < ROWS_A_WARP && space.is_open[row_of (lane)]);
  int class_count = 0, tested = 0;
  for (bool has_suppressors = false;; has_suppressors = true) {
    while (tested < progress.kept) {
      const int batch = min (MAX_TILE, progress.kept - tested);
      if (thread < batch) {
        const CudetKey *key = &list.kept[tested + thread];
        load_entry (problem, list.image, list.state ? await_word (key, 1) : *key, space.earlier[thread]);
      }
      __syncthreads ();
      for (int first = 0; first < batch && open_turns; first += 64)
        test_rows (
            space, open_turns, space.earlier + first, batch - first, threshold, [&] (int turn, bool low, bool high) {
              open_turns ^= (unsigned) !!__any_sync (WHOLE_WARP, low || high) << turn;
            });
      if (problem.counts_classes && thread < count) {
#pragma unroll 2
        for (int other = 0; other < batch; other++)
          class_count += counts_against (space.earlier[other], space.rows[thread].class_number);
      }
      tested += batch;
      if (tested < progress.kept)
        __syncthreads ();
    }
    /* As late as can be without holding up the team. */
    if (!has_suppressors)
      find_suppressors (space, open_turns, count, threshold);
    if (progress.tiles == tile)
      break;
    progress = await_progress (list.state, space, progress.tiles);
    if (progress.tiles == FINISHED)
      break;
  }
  if (lane < ROWS_A_WARP)
    space.is_open[row_of (lane)] = open_turns >> lane & 1;
  return class_count;
}

CUDET_DEVICE CudetKey *
survivors_of (const CudetNmsLaunch &launch, int image)
{
  return launch.survivors + (size_t) 2 * image * (launch.problem.lists * launch.problem.limit);
}

/* Settles one tile and gives its boxes to the result. `progress` is what the block knows, and is brought up to date.
 * The block's shared memory must have been idle since the last barrier, but for `kept` and `given`. */
CUDET_DEVICE void
suppress_tile (const CudetNmsLaunch &launch, TileSpace &space, const SortedList &list, int tile, Progress &progress)
{
  const CudetNmsProblem &problem = launch.problem;
  const int thread = threadIdx.x, size = blockDim.x / 2, count = min (size, list.count - tile * size);
  const CudetKey key = thread < count ? list.sorted[tile * size + thread] : CUDET_NO_KEY;
  if (thread < size)
    space.is_open[thread] = thread < count && load_entry (problem, list.image, key, space.rows[thread]);
  __syncthreads ();
  int class_count = test_tile (problem, space, list, tile, count, progress);
  if (progress.tiles == FINISHED)
    return;
  __syncthreads ();
  if (thread < 32)
    settle (space, count);
  __syncthreads ();

  const bool keeps = thread < count && has_row (space.kept, thread);
  const Rank kept = rank_among (space.kept);
  if (keeps && list.state)
    cudet_store_relaxed (&list.kept[progress.kept + kept.before], key);
  else if (keeps)
    list.kept[progress.kept + kept.before] = key;
  if (problem.counts_classes && keeps) {
#pragma unroll 2
    for (int other = 0; other < thread; other++)
      class_count += has_row (space.kept, other) & counts_against (space.rows[other], space.rows[thread].class_number);
  }
  const bool gives = keeps && space.rows[thread].is_visible && class_count < problem.params.max_per_class;
  const unsigned givers = __ballot_sync (WHOLE_WARP, gives);
  if (givers && thread % 32 == 0)
    space.given[thread / 32] = givers;
  __syncthreads ();

  const Rank given = rank_among (space.given);
  const int row = progress.given + given.before;
  progress = { tile + 1, progress.kept + kept.total, min (progress.given + given.total, problem.limit) };
  if (progress.given == problem.limit || (list.is_complete && (tile + 1) * size >= list.count))
    progress.tiles = FINISHED;
  if (thread == 0 && list.state) {
    cudet_store_relaxed (&list.state->given, (uint64_t) progress.tiles << 32 | progress.given);
    cudet_store_relaxed (&list.state->kept, (uint64_t) progress.tiles << 32 | progress.kept);
  }

  if (gives && row < problem.limit) {
    if (problem.splits_classes)
      survivors_of (launch, list.image)[atomicAdd (&launch.merge_states[list.image].keys, 1)] = key;
    else
      cudet_nms_write (&problem, list.image, row, key);
  }
  if (progress.tiles != FINISHED || problem.splits_classes)
    return;
  if (thread == 0)
    problem.output.count[list.image] = progress.given;
#pragma unroll 1
  for (unsigned spare = progress.given + thread; problem.is_dense && spare < (unsigned) problem.output.capacity;
      spare += blockDim.x)
    cudet_nms_write (&problem, list.image, (int) spare, CUDET_NO_KEY);
}
