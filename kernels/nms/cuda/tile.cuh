/* The greedy pass, over one tile of a sorted list at a time.
 *
 * Two neighbouring threads hold each candidate, and test it against the boxes that earlier tiles kept. Only those that
 * remain are tested against each other, and one warp settles them from the bits of that. The keys of the kept boxes
 * overwrite the front of the sorted list, which has been read by then.
 *
 * In a team each block holds a different tile, and tests kept boxes as the tiles before it publish them. Nearly all the
 * tests thus run side by side, and only the settling goes in order. */
#pragma once

#include "nms/overlap.h"
#include "team.cuh"

constexpr int MAX_THREADS = 512, MAX_TILE = MAX_THREADS / 2, TILE_WORDS = MAX_TILE / 32;
constexpr unsigned ALL_LANES = ~0u;
constexpr int FINISHED = INT32_MAX;

struct alignas (16) Entry {
  CudetExtent extent;
  int group; /* only boxes of one group suppress each other */
  int class_number;
  int is_visible;
};

struct Progress {
  int tiles; /* that are settled, or FINISHED */
  int kept, given;
};

struct TileSpace {
  Entry entries[MAX_TILE];
  unsigned suppressors[TILE_WORDS][MAX_TILE]; /* for each entry, a bit for each earlier one that overlaps it */
  unsigned kept[TILE_WORDS];
  alignas (16) int warp_counts[3][MAX_THREADS / 32];
  Progress progress;
};

/* Reads a key's box, and is false if that is not finite. */
CUDET_DEVICE bool
load_entry (const CudetNmsProblem &problem, int image, CudetKey key, Entry &entry)
{
  const CudetBox box = cudet_nms_box (&problem, image, cudet_key_position (key));
  entry.class_number = problem.splits_classes ? 0 : cudet_nms_class (&problem, cudet_key_position (key));
  entry.group = problem.params.class_agnostic ? 0 : entry.class_number;
  entry.extent = cudet_extent (box.x1, box.y1, box.x2, box.y2);
  entry.is_visible = cudet_nms_is_visible (&problem.params, box);
  return cudet_are_finite (box.x1, box.y1, box.x2, box.y2);
}

struct Rank {
  int before, total;
};

/* Counts the threads that are `chosen`. `warp_counts` must have been idle since the last barrier. */
CUDET_DEVICE Rank
rank_in_block (bool chosen, int *warp_counts)
{
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  const unsigned lanes = __ballot_sync (ALL_LANES, chosen);
  if (lane == 0)
    warp_counts[warp] = __popc (lanes);
  __syncthreads ();
  /* Both sums in one word. Each half of the warp finds them for itself. */
  const int other = lane % 16;
  int sums = other < (int) blockDim.x / 32 ? warp_counts[other] * (other < warp ? 0x10001 : 1) : 0;
#pragma unroll
  for (int distance = 8; distance > 0; distance /= 2)
    sums += __shfl_xor_sync (ALL_LANES, sums, distance);
  return { (sums >> 16) + __popc (lanes & ((1u << lane) - 1)), sums & 0xffff };
}

/* Waits until more than `tiles` tiles are settled. `given` is right only once the caller's own tile is next. */
CUDET_DEVICE Progress
await_progress (CudetNmsTeamState *state, TileSpace &space, int tiles, int own_tile)
{
  __syncthreads ();
  if (threadIdx.x == 0) {
    const uint64_t word = await_word (&state->progress, (uint64_t) (tiles + 1) << 32);
    const int settled = (int) (word >> 32);
    space.progress = { settled, (int) word, settled == own_tile ? state->given : 0 };
  }
  __syncthreads ();
  return space.progress;
}

CUDET_DEVICE void
find_suppressors (TileSpace &space, int count, float threshold)
{
  const int lane = threadIdx.x % 32;
  for (int word = 0; word * 32 < count; word++) {
    const int column = word * 32 + lane;
    const Entry earlier = space.entries[min (column, count - 1)];
    for (int row = word * 32 + threadIdx.x / 32; row < count; row += blockDim.x / 32) {
      const Entry &later = space.entries[row];
      const unsigned bits = __ballot_sync (ALL_LANES,
          column < row && earlier.group == later.group && cudet_overlaps (&earlier.extent, &later.extent, threshold));
      if (lane == 0)
        space.suppressors[word][row] = bits;
    }
  }
}

/* One warp finds the kept entries, 32 at a time. Within those it repeats "keep what no kept entry suppresses", which
 * settles at least one more lane each time and stops changing at the greedy answer. */
CUDET_DEVICE void
settle (TileSpace &space, int count)
{
  unsigned suppressed[TILE_WORDS] = {};
#pragma unroll
  for (int word = 0; word < TILE_WORDS; word++) {
    if (word * 32 >= count)
      break;
    const int row = word * 32 + threadIdx.x;
    const bool is_open = row < count && !suppressed[word];
    const unsigned suppressors = is_open ? space.suppressors[word][row] : 0;
    unsigned kept = __ballot_sync (ALL_LANES, is_open), before;
    do {
      before = kept;
      kept = __ballot_sync (ALL_LANES, is_open && !(suppressors & kept));
    } while (kept != before);
    if (threadIdx.x == 0)
      space.kept[word] = kept;
#pragma unroll
    for (int later = word + 1; later < TILE_WORDS; later++)
      if (later * 32 + (int) threadIdx.x < count)
        suppressed[later] |= space.suppressors[word][later * 32 + threadIdx.x] & kept;
  }
}

CUDET_DEVICE bool
is_kept (const TileSpace &space, int place)
{
  return space.kept[place / 32] >> place % 32 & 1;
}

CUDET_DEVICE bool
counts_against (const Entry &earlier, const Entry &later)
{
  return earlier.is_visible && earlier.class_number == later.class_number;
}

CUDET_DEVICE CudetKey *
survivors_of (const CudetNmsLaunch &launch, int image)
{
  return launch.survivors + (size_t) 2 * image * (launch.problem.lists * launch.problem.limit);
}

struct SortedList {
  int image;
  CudetKey *kept;         /* where the keys of kept boxes are collected */
  const CudetKey *sorted; /* the keys to go through, behind those that were kept before */
  int count;
  bool is_complete;         /* no keys follow these */
  CudetNmsTeamState *state; /* NULL for a block that works alone */
};

/* Settles one tile and gives its boxes to the result. `progress` is what the block knows, and is brought up to date. */
CUDET_DEVICE void
suppress_tile (const CudetNmsLaunch &launch, TileSpace &space, const SortedList &list, int tile, Progress &progress)
{
  const CudetNmsProblem &problem = launch.problem;
  const float threshold = problem.params.iou_threshold;
  const int size = blockDim.x / 2, index = tile * size + threadIdx.x / 2, half = threadIdx.x % 2;
  const CudetKey key = index < list.count ? list.sorted[index] : CUDET_NO_KEY;
  Entry own = {};
  bool is_alive = key != CUDET_NO_KEY && load_entry (problem, list.image, key, own);
  int class_count = 0;

  for (int tested = 0; tested < progress.kept || progress.tiles < tile;) {
    if (tested == progress.kept) {
      progress = await_progress (list.state, space, progress.tiles, tile);
      if (progress.tiles == FINISHED)
        return;
      continue;
    }
    const int batch = min (MAX_TILE, progress.kept - tested);
    __syncthreads ();
    if ((int) threadIdx.x < batch)
      load_entry (problem, list.image, list.kept[tested + threadIdx.x], space.entries[threadIdx.x]);
    __syncthreads ();
    if (is_alive) {
#pragma unroll 4
      for (int other = half; other < batch; other += 2) {
        const Entry kept = space.entries[other];
        if (is_alive && kept.group == own.group && cudet_overlaps (&kept.extent, &own.extent, threshold))
          is_alive = false;
      }
    }
    if (problem.counts_classes && is_alive)
      for (int other = half; other < batch; other += 2)
        class_count += counts_against (space.entries[other], own);
    is_alive &= __shfl_xor_sync (ALL_LANES, (int) is_alive, 1) != 0;
    tested += batch;
  }
  class_count += __shfl_xor_sync (ALL_LANES, class_count, 1);
  /* A class that is full needs no more boxes, unless they can suppress those of others. */
  is_alive &= half == 0 && (class_count < problem.params.max_per_class || problem.params.class_agnostic);

  const Rank alive = rank_in_block (is_alive, space.warp_counts[0]);
  if (is_alive)
    space.entries[alive.before] = own;
  __syncthreads ();
  find_suppressors (space, alive.total, threshold);
  __syncthreads ();
  if (threadIdx.x < 32)
    settle (space, alive.total);
  __syncthreads ();

  const bool keeps = is_alive && is_kept (space, alive.before);
  if (problem.counts_classes && keeps)
    for (int other = 0; other < alive.before; other++)
      class_count += is_kept (space, other) && counts_against (space.entries[other], own);
  const bool gives = keeps && own.is_visible && class_count < problem.params.max_per_class;
  const Rank kept = rank_in_block (keeps, space.warp_counts[1]);
  if (keeps)
    list.kept[progress.kept + kept.before] = key;
  const Rank given = rank_in_block (gives, space.warp_counts[2]);

  const int row = progress.given + given.before;
  progress = { tile + 1, progress.kept + kept.total, min (progress.given + given.total, problem.limit) };
  if (progress.given == problem.limit || (list.is_complete && (tile + 1) * size >= list.count))
    progress.tiles = FINISHED;
  if (threadIdx.x == 0 && list.state) {
    list.state->given = progress.given;
    cudet_store_release (&list.state->progress, (uint64_t) progress.tiles << 32 | progress.kept);
  }

  if (gives && row < problem.limit) {
    if (problem.is_dense)
      survivors_of (launch, list.image)[atomicAdd (&launch.survivor_counts[list.image], 1)] = key;
    else
      cudet_nms_write (&problem, 0, row, key);
  }
  if (threadIdx.x == 0 && progress.tiles == FINISHED && !problem.is_dense)
    *problem.output.count = progress.given;
}
