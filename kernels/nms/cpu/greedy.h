/* The greedy pass over one list, a sorted run at a time. Whether a box stays cannot be predicted, so a run is first
 * tested against the kept boxes, and what is left of it against itself, with no branch on any answer. */
#pragma once

#include "kept.h"

typedef struct {
  int32_t class_number, count; /* a count of zero marks a free slot */
} Tally;

typedef struct {
  const CudetNmsProblem *problem;
  int image, given;
  CudetKey *survivors; /* NULL if they go straight to the result */
  Kept kept;
  Tally *tallies; /* a hash table, since a candidate's class is any number */
  unsigned tally_bits;
} List;

static void
list_place (List *list, const CudetNmsProblem *problem, int capacity, char *memory, size_t *used)
{
  list->problem = problem;
  list->tally_bits = g_bit_storage (MIN (capacity, problem->limit)) + 1;
  list->tallies = take_memory (memory, used, problem->counts_classes ? sizeof (Tally) << list->tally_bits : 0);
  kept_place (&list->kept, capacity, memory, used);
}

static void
list_start (List *list, CudetKey *survivors)
{
  list->survivors = survivors;
  list->given = list->kept.count = list->kept.in_tree = list->kept.top_level = 0;
  if (list->problem->counts_classes)
    memset (list->tallies, 0, sizeof (Tally) << list->tally_bits);
}

static Tally *
find_tally (const List *list, int32_t class_number)
{
  size_t mask = ((size_t) 1 << list->tally_bits) - 1;
  size_t slot = (uint32_t) class_number * 0x9e3779b97f4a7c15U >> (64 - list->tally_bits);
  while (list->tallies[slot].count && list->tallies[slot].class_number != class_number)
    slot = (slot + 1) & mask;
  list->tallies[slot].class_number = class_number;
  return &list->tallies[slot];
}

/* Adds a kept box to the result if it belongs there. */
CUDET_INLINE void
give_box (List *list, CudetKey key)
{
  const CudetNmsProblem *problem = list->problem;
  const uint32_t position = cudet_key_position (key);
  if (problem->params.min_size > 0 &&
      !cudet_nms_is_visible (&problem->params, cudet_nms_box (problem, list->image, position)))
    return;
  if (problem->counts_classes) {
    Tally *tally = find_tally (list, cudet_nms_class (problem, position));
    if (tally->count == problem->params.max_per_class)
      return;
    tally->count++;
  }
  if (list->survivors)
    list->survivors[list->given++] = key;
  else
    cudet_nms_write (problem, list->image, list->given++, key);
}

/* Fills `nodes` with the keys' boxes, and returns a bit for each that is a candidate. */
CUDET_INLINE uint32_t
load_run (const List *list, const CudetKey *keys, int count, KeptNode *nodes)
{
  const CudetNmsProblem problem = *list->problem; /* a copy, which no store can change */
  const bool has_groups = !problem.splits_classes && !problem.params.class_agnostic;
  float x1[SORTED_RUN], y1[SORTED_RUN], x2[SORTED_RUN], y2[SORTED_RUN];
  int32_t groups[SORTED_RUN];
  for (int i = 0; i < CUDET_ROUND_UP (count, CUDET_LANES); i++) {
    const uint32_t position = cudet_key_position (keys[MIN (i, count - 1)]);
    const CudetBox box = cudet_nms_box (&problem, list->image, position);
    x1[i] = box.x1;
    y1[i] = box.y1;
    x2[i] = box.x2;
    y2[i] = box.y2;
    groups[i] = has_groups ? cudet_nms_class (&problem, position) : 0;
  }

  uint32_t open = 0;
  for (int first = 0; first < count; first += CUDET_LANES, nodes++) {
    const CudetVec corners[] = { cudet_vec_load (x1 + first), cudet_vec_load (y1 + first), cudet_vec_load (x2 + first),
      cudet_vec_load (y2 + first) };
    nodes->extent = cudet_extent (corners[0], corners[1], corners[2], corners[3]);
    memcpy (&nodes->group, groups + first, sizeof nodes->group);
    nodes->last_group = nodes->group;
    open |= cudet_vec_bits (cudet_are_finite (corners[0], corners[1], corners[2], corners[3])) << first;
  }
  /* A class that is full needs no more boxes, unless they can suppress those of others. */
  for (int i = 0; problem.counts_classes && has_groups && i < count; i++)
    open &= ~((uint32_t) (find_tally (list, groups[i])->count == problem.params.max_per_class) << i);
  return open & UINT32_MAX >> (SORTED_RUN - count);
}

CUDET_INLINE CudetExtent
splat_box (const KeptNode *nodes, unsigned number)
{
  const CudetExtent *boxes = &nodes[number / CUDET_LANES].extent;
  const unsigned lane = number % CUDET_LANES;
  return (CudetExtent) { cudet_vec_splat (boxes->left[lane]), cudet_vec_splat (boxes->top[lane]),
    cudet_vec_splat (boxes->right[lane]), cudet_vec_splat (boxes->bottom[lane]), cudet_vec_splat (boxes->area[lane]) };
}

/* A KeyReader. */
static bool
consider_boxes (void *data, const CudetKey *keys, int count)
{
  List *list = data;
  const float threshold = list->problem->params.iou_threshold;
  const int limit = list->problem->limit;
  KeptNode nodes[SORTED_RUN / CUDET_LANES];
  uint32_t open = load_run (list, keys, count, nodes), stays = 0;

  for (uint32_t untested = list->kept.count ? open : 0; untested; untested &= untested - 1) {
    const unsigned i = __builtin_ctz (untested);
    const CudetExtent box = splat_box (nodes, i);
    open ^= (uint32_t) kept_suppresses (&list->kept, &box, nodes[i / CUDET_LANES].group[i % CUDET_LANES], threshold)
        << i;
  }
  for (; open; open &= open - 1) {
    const unsigned i = __builtin_ctz (open);
    const CudetExtent box = splat_box (nodes, i);
    uint32_t suppressors = 0;
    for (unsigned node = 0; node <= i / CUDET_LANES; node++)
      suppressors |= suppressing_lanes (&nodes[node], &box, nodes[i / CUDET_LANES].group[i % CUDET_LANES], threshold)
          << node * CUDET_LANES;
    stays |= (uint32_t) !(suppressors & stays) << i;
  }

  kept_add (&list->kept, nodes, stays);
  for (; stays && list->given < limit; stays &= stays - 1)
    give_box (list, keys[__builtin_ctz (stays)]);
  return list->given < limit;
}
