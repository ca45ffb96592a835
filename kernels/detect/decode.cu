/* Thresholds, compacts and decodes a head in one launch.
 *
 * Several threads share an anchor's classes, so that a head of a few thousand anchors fills the GPU and each thread has
 * all its loads in flight at once. Neighbouring lanes take neighbouring anchors where the classes lie in planes, and
 * neighbouring classes where they lie in rows. Boxes are read only for survivors, while the block looks back. */
#include "compact/look_back.cuh"
#include "detect/anchor.h"

namespace
{

constexpr int WARPS = 8, THREADS = WARPS * 32, MOST_SLICES = 8;

struct Shared {
  /* What each thread found among its classes, by slice and then by anchor. With multi-label, `index` is a count. */
  CudetBestClass found[THREADS];
  /* The block's survivors, for the warps that finish them together. */
  struct {
    CudetBox box;
    int index, position;
  } survivors[THREADS];
  int candidate_counts[WARPS], survivor_counts[WARPS];
  uint64_t ticket;
  int before;
};

/* Goes through every `slices`th class of an anchor. */
template <bool MultiLabel>
CUDET_DEVICE CudetBestClass
scan_classes (const CudetDecoding &decoding, CudetAnchor anchor, float objectness, int slice, int slices)
{
  constexpr int LOADS = MultiLabel ? 10 : 20;
  const CudetHead &head = decoding.head;
  const CudetValues values = cudet_anchor_values (&decoding, head.levels[anchor.level].scores, anchor);
  CudetBestClass best = cudet_no_class ();
  int passing = 0;
#pragma unroll 1
  for (int first = slice; first < head.classes; first += LOADS * slices) {
    float loaded[LOADS];
#pragma unroll
    for (int load = 0; load < LOADS; load++)
      loaded[load] = first + load * slices < head.classes ? cudet_value (values, first + load * slices) : NAN;
#pragma unroll
    for (int load = 0; load < LOADS; load++)
      if constexpr (MultiLabel)
        passing += cudet_class_passes (
            &decoding, first + load * slices, cudet_score (head.score_coding, loaded[load], objectness));
      else
        cudet_consider_class (&best, first + load * slices, loaded[load]);
  }
  return MultiLabel ? CudetBestClass{ 0, passing } : best;
}

/* A warp writes every class of an anchor that passes, and returns the position after them. */
CUDET_DEVICE int
write_classes (const CudetDecoding &decoding, CudetAnchor anchor, CudetBox box, int position)
{
  const CudetHead &head = decoding.head;
  const CudetValues values = cudet_anchor_values (&decoding, head.levels[anchor.level].scores, anchor);
  const float objectness = cudet_anchor_objectness (&decoding, anchor);
  const int lane = threadIdx.x % 32;
  for (int first = 0; first < head.classes; first += 32) {
    const int class_index = first + lane;
    const float value = class_index < head.classes ? cudet_value (values, class_index) : NAN;
    const float score = cudet_score (head.score_coding, value, objectness);
    const bool passes = cudet_class_passes (&decoding, class_index, score);
    const unsigned votes = __ballot_sync (WHOLE_WARP, passes);
    if (passes)
      cudet_candidate_write (
          &decoding.candidates, position + __popc (votes & ((1u << lane) - 1)), anchor.index, box, class_index, score);
    position += __popc (votes);
  }
  return position;
}

/* What is too long for one thread: a warp takes a survivor, and its lanes take the classes or the landmarks. */
template <bool MultiLabel>
CUDET_DEVICE void
finish_survivors (const CudetDecoding &decoding, const Shared &shared, int survivors)
{
  const int landmarks = decoding.landmarks ? decoding.head.landmarks : 0;
  for (int survivor = threadIdx.x / 32; survivor < survivors; survivor += WARPS) {
    const CudetAnchor anchor = cudet_anchor_find (&decoding.head, shared.survivors[survivor].index);
    const int first = shared.before + shared.survivors[survivor].position;
    const int end = MultiLabel ? write_classes (decoding, anchor, shared.survivors[survivor].box, first) : first + 1;
    for (int point = threadIdx.x % 32; point < landmarks; point += 32) {
      const CudetLandmark landmark = cudet_anchor_landmark (&decoding, anchor, point);
#pragma unroll 1
      for (int position = first; position < end; position++)
        decoding.landmarks[(size_t) position * landmarks + point] = landmark;
    }
  }
}

/* A block takes THREADS >> `slice_shift` anchors. */
template <bool MultiLabel>
__global__ void
__launch_bounds__ (THREADS, 3)
    decode_kernel (const CudetDecoding decoding, CudetLookBack *state, int slice_shift, bool in_rows)
{
  Shared &shared = *cudet_shared<Shared> ();
  const CudetHead &head = decoding.head;
  const int thread = threadIdx.x, lane = thread % 32, slices = 1 << slice_shift, anchors = THREADS >> slice_shift;
  cudet_let_next_start ();
  cudet_wait_for_inputs ();
  const Turn turn = take_turn (state, gridDim.x, &shared.ticket);
  const int first_anchor = (int) turn.place * anchors;

  const int scanned = in_rows ? thread >> slice_shift : thread & (anchors - 1);
  const int slice = in_rows ? thread & (slices - 1) : thread / anchors;
  CudetBestClass found = MultiLabel ? CudetBestClass{} : cudet_no_class ();
  if (scanned < head.anchors - first_anchor) {
    const CudetAnchor anchor = cudet_anchor_find (&head, first_anchor + scanned);
    const float objectness = cudet_anchor_objectness (&decoding, anchor);
    if (cudet_objectness_passes (&decoding, objectness))
      found = scan_classes<MultiLabel> (decoding, anchor, objectness, slice, slices);
  }
  shared.found[slice * anchors + scanned] = found;
  __syncthreads ();

  /* From here an anchor has one thread. They are the block's last, which leaves the first warp free to look back. */
  const int own = thread - (THREADS - anchors);
  CudetAnchor anchor = {};
  CudetBestClass best = cudet_no_class ();
  float score = 0;
  int count = 0;
  if (own >= 0) {
    for (int other = 0; other < slices; other++) {
      found = shared.found[other * anchors + own];
      if (MultiLabel)
        count += found.index;
      else if (found.value > best.value || (found.value == best.value && found.index < best.index))
        best = found;
    }
    anchor = cudet_anchor_find (&head, first_anchor + own);
    if (best.index >= 0) {
      score = cudet_score (head.score_coding, best.value, cudet_anchor_objectness (&decoding, anchor));
      count = cudet_class_passes (&decoding, best.index, score);
    }
  }
  const unsigned survivor_votes = __ballot_sync (WHOLE_WARP, count > 0);
  const int survivor_rank = __popc (survivor_votes & ((1u << lane) - 1));
  const int rank = MultiLabel ? warp_prefix_sum (count) - count : survivor_rank;
  if (lane == 31) {
    shared.candidate_counts[thread / 32] = rank + count;
    shared.survivor_counts[thread / 32] = __popc (survivor_votes);
  }
  __syncthreads ();

  const BlockSums candidates = sum_warps (shared.candidate_counts), survivors = sum_warps (shared.survivor_counts);
  publish_count (turn, candidates.total);
  const bool is_last = turn.place == gridDim.x - 1;
  if (candidates.total == 0 && !is_last && turn.place % 128 != 127)
    return; /* It needs no position. One block in 128 goes on all the same, so that no look back is long. */
  if (thread < 32) {
    const int before = look_back (turn, candidates.total);
    if (thread == 0)
      shared.before = before;
    if (thread == 0 && is_last)
      *decoding.candidates.count = before + candidates.total;
  }
  CudetBox box = {};
  const int position = candidates.before_warp + rank;
  if (count > 0) {
    box = cudet_anchor_box (&decoding, anchor);
    shared.survivors[survivors.before_warp + survivor_rank] = { box, anchor.index, position };
  }
  __syncthreads ();

  if (!MultiLabel && count > 0)
    cudet_candidate_write (&decoding.candidates, shared.before + position, anchor.index, box, best.index, score);
  if (MultiLabel || decoding.landmarks)
    finish_survivors<MultiLabel> (decoding, shared, survivors.total);
}

} // namespace

CUDET_LAUNCHER
cudet_decode_launch (const CudetQueue *queue, const CudetDecoding *decoding, CudetLookBack *look_back)
{
  const CudetHead &head = decoding->head;
  const bool in_rows = head.levels[0].scores.value_step == 1;
  const auto blocks = [&] (int slice_shift) { return (head.anchors - 1) / (THREADS >> slice_shift) + 1; };
  /* More slices until the GPU is full. Rows need four at least, or most of each sector that is read would be wasted. */
  int slice_shift = 0;
  while (1 << slice_shift < MOST_SLICES && head.classes >> slice_shift >= 8 &&
      (blocks (slice_shift + 1) <= 2 * queue->gpu.multiprocessors || (in_rows && slice_shift < 2)))
    slice_shift++;
  cudet_launch (queue, decoding->multi_label ? decode_kernel<true> : decode_kernel<false>,
      { .grid = dim3 (blocks (slice_shift)),
          .block = dim3 (THREADS),
          .shared_bytes = sizeof (Shared),
          .starts_early = true },
      *decoding, look_back, slice_shift, in_rows);
}
