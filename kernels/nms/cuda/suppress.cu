/* Suppression on a GPU: gather the keys of a list's candidates, sort them, and go through them in tiles.
 *
 * A list's length is known only on the device, so one launch serves every length. A short list stays in the shared
 * memory of its team's first block, and the others leave at once. One of middle length is sorted by each block for
 * itself, which is faster than waiting for each other. Where classes are split, a second launch merges them. */
#include "sort.cuh"
#include "tile.cuh"

struct Shared {
  union {
    SortSpace sort;
    struct {
      CudetKey keys[CUDET_NMS_BLOCK_KEYS];
      TileSpace tile;
    };
  };
  CudetKey ceiling;
  int mailbox;
};
static_assert (sizeof (Shared) <= 48 << 10, "every GPU gives a block this much without being asked");

constexpr int GATHERED_AT_ONCE = 4, LANES_A_BOX = 8;

CUDET_DEVICE CudetKey
key_at (const CudetNmsProblem &problem, int image, int position)
{
  const float score = cudet_nms_score (&problem, image, position);
  return score > problem.params.score_threshold ? cudet_key (score, position) : CUDET_NO_KEY;
}

/* A few lanes read each box's scores, so that a warp's loads fill whole sectors. */
static __global__ void
find_best_classes (const __grid_constant__ CudetNmsLaunch launch)
{
  const CudetDenseBoxes &input = launch.problem.input;
  const size_t row = ((size_t) blockIdx.x * blockDim.x + threadIdx.x) / LANES_A_BOX;
  const bool exists = row < (size_t) input.batch * input.count;
  CudetKey best = CUDET_NO_KEY;
  if (exists) {
    const int image = (int) (row / input.count), first = (int) (row % input.count) * input.classes;
#pragma unroll 4
    for (int class_number = threadIdx.x % LANES_A_BOX; class_number < input.classes; class_number += LANES_A_BOX)
      best = min (best, key_at (launch.problem, image, first + class_number));
  }
  for (int distance = LANES_A_BOX / 2; distance > 0; distance /= 2)
    best = min (best, __shfl_xor_sync (WHOLE_WARP, best, distance));
  if (exists && threadIdx.x % LANES_A_BOX == 0)
    launch.best_keys[row] = best;
}

struct Source {
  const CudetNmsLaunch &launch;
  int image, list, length;
};

CUDET_DEVICE CudetKey
read_key (const Source &source, int entry)
{
  const CudetNmsProblem &problem = source.launch.problem;
  if (entry >= source.length)
    return CUDET_NO_KEY;
  if (problem.params.best_class_only)
    return source.launch.best_keys[(size_t) source.image * source.length + entry];
  return key_at (problem, source.image, entry * problem.lists + source.list);
}

/* Appends the keys from `floor` up to `ceiling` among a few entries for each thread, in any order. */
CUDET_DEVICE void
gather_keys (const Source &source, int first, CudetKey floor, CudetKey ceiling, CudetKey *keys, int *count)
{
  CudetKey found[GATHERED_AT_ONCE];
#pragma unroll
  for (int i = 0; i < GATHERED_AT_ONCE; i++)
    found[i] = read_key (source, first + i * blockDim.x + threadIdx.x);
#pragma unroll
  for (const CudetKey key : found)
    if (key >= floor && key < ceiling)
      keys[atomicAdd (count, 1)] = key;
}

/* One warp estimates, from a sample, the key that has `wanted` smaller ones. */
CUDET_DEVICE void
estimate_ceiling (const Source &source, int wanted, CudetKey *ceiling)
{
  const CudetKey key = read_key (source, (2 * threadIdx.x + 1) * source.length / 64);
  int rank = 0;
#pragma unroll 8
  for (int lane = 0; lane < 32; lane++)
    rank += __shfl_sync (WHOLE_WARP, key, lane) < key;
  if (key != CUDET_NO_KEY && rank == wanted * 32 / source.length)
    *ceiling = key;
}

/* Gathers the next keys of a short list, from `floor` on, sorts them into `shared.keys` behind the `kept` ones, and
 * moves the floor up. Under a limit most keys are never reached, so a round takes only about `wanted`. */
CUDET_DEVICE int
sort_round (const Source &source, Shared &shared, int wanted, CudetKey &floor, int kept)
{
  __syncthreads ();
  if (threadIdx.x == 0) {
    shared.ceiling = CUDET_NO_KEY;
    shared.mailbox = 0;
  }
  __syncwarp ();
  if (threadIdx.x < 32 && wanted < source.length)
    estimate_ceiling (source, wanted, &shared.ceiling);
  __syncthreads ();

  const CudetKey ceiling = shared.ceiling;
  CudetKey *keys = shared.keys + kept;
#pragma unroll 1
  for (int first = 0; first < source.length; first += GATHERED_AT_ONCE * blockDim.x)
    gather_keys (source, first, floor, ceiling, keys, &shared.mailbox);
  __syncthreads ();
  const int count = shared.mailbox;
  const CudetKey *sorted = sort_in_block (keys, shared.sort.spare, count);
  if (sorted != keys) {
#pragma unroll 1
    for (int index = threadIdx.x; index < count; index += blockDim.x)
      keys[index] = sorted[index];
    __syncthreads ();
  }
  floor = ceiling;
  return count;
}

CUDET_DEVICE void
suppress_alone (const Source &source, Shared &shared)
{
  const int size = blockDim.x / 2;
  Progress progress = {};
  CudetKey floor = 0;
  for (int wanted = 4 * min (source.launch.problem.limit, CUDET_NMS_BLOCK_KEYS); progress.tiles != FINISHED;
      wanted *= 2) {
    const int count = sort_round (source, shared, wanted, floor, progress.kept);
    const SortedList list = { source.image, shared.keys + progress.kept, count, floor == CUDET_NO_KEY, shared.keys,
      nullptr };
    progress.tiles = 0;
    do
      suppress_tile (source.launch, shared.tile, list, progress.tiles, progress);
    while (progress.tiles < CUDET_DIVIDE_UP (count, size));
  }
}

CUDET_DEVICE void
suppress_in_team (const Source &source, Shared &shared, CudetNmsTeamState *state, int team_size)
{
  const size_t capacity = source.launch.problem.length;
  SortedList list = { source.image, shared.keys, 0, true, source.launch.kept_keys + blockIdx.y * capacity, state };
  Team team = join_team (state, &shared.mailbox);
  if (source.length <= CUDET_NMS_BLOCK_KEYS) {
    CudetKey floor = 0;
    list.count = sort_round (source, shared, source.length, floor, 0);
  } else {
    const int gathered = GATHERED_AT_ONCE * blockDim.x;
    CudetKey *keys = source.launch.team_keys + 2 * blockIdx.y * capacity;
    share_tasks (team, CUDET_DIVIDE_UP (source.length, gathered),
        [&] (int task) { gather_keys (source, task * gathered, 0, CUDET_NO_KEY, keys, &state->keys); });
    list.count = state->keys;
    list.sorted = sort_in_team (team, shared.sort, keys, keys + capacity, list.count);
  }

  const int tiles = max (1, CUDET_DIVIDE_UP (list.count, (int) blockDim.x / 2));
  for (Progress progress = {}; progress.tiles != FINISHED && team.ticket - team.first < tiles; draw_ticket (team))
    suppress_tile (source.launch, shared.tile, list, team.ticket - team.first, progress);
  leave_team (team, team_size, list.kept);
}

/* Each row of the grid is a team. A team of several blocks has only one list.
 *
 * With short lists to spare, the GPU is crowded: smaller blocks waste fewer tests and hide each other's barriers, and
 * leaving out the code for teams frees the registers for them. */
template <bool IsCrowded>
static __global__ void
__launch_bounds__ (IsCrowded ? MAX_THREADS / 2 : MAX_THREADS, IsCrowded ? CUDET_NMS_CROWD : 1)
    suppress_lists (const __grid_constant__ CudetNmsLaunch launch)
{
  const CudetNmsProblem &problem = launch.problem;
  Shared &shared = *cudet_shared<Shared> ();
  if (problem.splits_classes)
    cudet_let_next_start ();
  cudet_wait_for_inputs ();
  const int length = cudet_nms_length (&problem);
  const bool in_team =
      !IsCrowded && (gridDim.x > 1 ? cudet_nms_suits_team (&problem, length) : length > CUDET_NMS_BLOCK_KEYS);
  const int team_size = in_team ? min ((int) gridDim.x, CUDET_DIVIDE_UP (length, MAX_TILE)) : 1;
  if ((int) blockIdx.x >= team_size)
    return;
  for (int list = blockIdx.y; list < problem.input.batch * problem.lists; list += gridDim.y) {
    const Source source = { launch, list / problem.lists, list % problem.lists, length };
    if (in_team)
      suppress_in_team (source, shared, &launch.list_states[list], team_size);
    else
      suppress_alone (source, shared);
  }
}

static __global__ void
__launch_bounds__ (MAX_THREADS, 2) merge_survivors (const __grid_constant__ CudetNmsLaunch launch)
{
  const CudetNmsProblem &problem = launch.problem;
  Shared &shared = *cudet_shared<Shared> ();
  cudet_wait_for_inputs ();
  for (int image = blockIdx.y; image < problem.input.batch; image += gridDim.y) {
    const int count = launch.merge_states[image].keys, rows = min (count, problem.params.max_total);
    CudetKey *keys = survivors_of (launch, image);
    Team team = join_team (&launch.merge_states[image], &shared.mailbox);
    keys = sort_in_team (team, shared.sort, keys, keys + problem.lists * problem.limit, count);

    const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
    for (unsigned row = thread; row < (unsigned) problem.output.capacity; row += gridDim.x * blockDim.x)
      cudet_nms_write (&problem, image, row, (int) row < rows ? keys[row] : CUDET_NO_KEY);
    if (thread == 0)
      problem.output.count[image] = rows;
    leave_team (team, gridDim.x, nullptr);
  }
}

/* As many blocks for each of `teams` as have work to do, within `blocks` for all. */
static dim3
team_grid (int teams, int tasks, int blocks)
{
  const int size = blocks / teams < tasks ? blocks / teams : tasks;
  return dim3 (size > 1 ? size : 1, teams);
}

CUDET_LAUNCHER
cudet_nms_launch (const CudetQueue *queue, const CudetNmsLaunch *launch)
{
  const CudetNmsProblem &problem = launch->problem;
  const int multiprocessors = queue->gpu.multiprocessors, images = problem.input.batch;
  if (problem.params.best_class_only && problem.length > 0) {
    const size_t blocks = CUDET_DIVIDE_UP ((size_t) images * problem.length * LANES_A_BOX, 256);
    cudet_launch (queue, find_best_classes, { dim3 (blocks), dim3 (256) }, *launch);
  }

  if (launch->teams > multiprocessors && problem.length <= CUDET_NMS_BLOCK_KEYS &&
      queue->gpu.max_shared_bytes >= 2 * (int) sizeof (Shared)) {
    cudet_launch (queue, suppress_lists<true>,
        { dim3 (1, launch->teams), dim3 (MAX_THREADS / 2), sizeof (Shared), true }, *launch);
  } else {
    const int tiles = cudet_nms_suits_team (&problem, problem.length) ? CUDET_DIVIDE_UP (problem.length, MAX_TILE) : 1;
    cudet_launch (queue, suppress_lists<false>,
        { team_grid (launch->teams, tiles, multiprocessors), dim3 (MAX_THREADS), sizeof (Shared), true }, *launch);
  }

  if (problem.splits_classes) {
    const int teams = images < launch->teams ? images : launch->teams;
    const int survivors = problem.lists * problem.limit, rows = problem.output.capacity;
    const int tasks = (survivors > rows ? survivors : rows) / MAX_THREADS + 1;
    cudet_launch (queue, merge_survivors,
        { team_grid (teams, tasks, 2 * multiprocessors), dim3 (MAX_THREADS), sizeof (Shared), true }, *launch);
  }
}
