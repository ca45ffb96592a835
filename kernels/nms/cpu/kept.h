/* The boxes that a list has kept so far, and the search for one that overlaps a newcomer.
 *
 * The latest few are simply all tested, a vector at a time. Older ones lie under a tree of bounding boxes, so that a
 * hundred thousand kept boxes cost each newcomer a few dozen tests. Boxes come by score and not by place, so whenever
 * their number reaches a multiple of a power of two, that many of the last are rearranged to put neighbours together.
 */
#pragma once

#include "nms/overlap.h"
#include "sort.h"

#define KEPT_MIN_SPAN 512
#define KEPT_MAX_SPAN 65536
#define KEPT_MAX_LEVELS 16

/* At level 0 each lane is a box. Above, it bounds a node of the level below, and has the least area in that. Only
 * boxes of one group suppress each other. */
typedef struct {
  CudetExtent extent;
  CudetIntVec group, last_group;
} KeptNode;

typedef struct {
  KeptNode *levels[KEPT_MAX_LEVELS];
  KeptNode *moved;        /* room for a span's nodes */
  CudetKey *keys, *spare; /* and for its keys */
  int count, in_tree, top_level;
} Kept;

/* Takes `bytes` from `memory` at `*used`. With NULL for memory it only measures. */
static void *
take_memory (char *memory, size_t *used, size_t bytes)
{
  void *part = memory ? memory + *used : NULL;
  *used += CUDET_ROUND_UP (bytes, 64);
  return part;
}

static void
kept_place (Kept *kept, int capacity, char *memory, size_t *used)
{
  size_t nodes = capacity, span = MIN (capacity, KEPT_MAX_SPAN);
  for (int level = 0; level == 0 || nodes > 1; level++) {
    nodes = CUDET_DIVIDE_UP (nodes, CUDET_LANES);
    kept->levels[level] = take_memory (memory, used, nodes * sizeof (KeptNode));
  }
  kept->moved = take_memory (memory, used, span / CUDET_LANES * sizeof (KeptNode));
  kept->keys = take_memory (memory, used, span * sizeof (CudetKey));
  kept->spare = take_memory (memory, used, span * sizeof (CudetKey));
}

CUDET_INLINE void
copy_lane (KeptNode *to, unsigned to_lane, const KeptNode *from, unsigned lane)
{
  to->extent.left[to_lane] = from->extent.left[lane];
  to->extent.top[to_lane] = from->extent.top[lane];
  to->extent.right[to_lane] = from->extent.right[lane];
  to->extent.bottom[to_lane] = from->extent.bottom[lane];
  to->extent.area[to_lane] = from->extent.area[lane];
  to->group[to_lane] = from->group[lane];
  to->last_group[to_lane] = from->last_group[lane];
}

/* Makes one lane of `parent` bound the first `lanes` of `child`. */
static void
bound_node (KeptNode *parent, int lane, const KeptNode *child, int lanes)
{
  const CudetExtent *boxes = &child->extent;
  float left = INFINITY, top = INFINITY, right = -INFINITY, bottom = -INFINITY, area = INFINITY;
  int32_t group = INT32_MAX, last_group = INT32_MIN;
  for (int i = 0; i < lanes; i++) {
    left = MIN (left, boxes->left[i]);
    top = MIN (top, boxes->top[i]);
    right = MAX (right, boxes->right[i]);
    bottom = MAX (bottom, boxes->bottom[i]);
    area = MIN (area, boxes->area[i]);
    group = MIN (group, child->group[i]);
    last_group = MAX (last_group, child->last_group[i]);
  }
  if (lane == 0)
    memset (parent, 0, sizeof *parent);
  parent->extent.left[lane] = left;
  parent->extent.top[lane] = top;
  parent->extent.right[lane] = right;
  parent->extent.bottom[lane] = bottom;
  parent->extent.area[lane] = area;
  parent->group[lane] = group;
  parent->last_group[lane] = last_group;
}

/* Bounds the boxes from `first` on anew, at every level. */
static void
bound_boxes (Kept *kept, int first)
{
  int level = 0;
  for (int lanes = kept->count; lanes > CUDET_LANES; lanes = CUDET_DIVIDE_UP (lanes, CUDET_LANES), level++) {
    first /= CUDET_LANES;
    for (int node = level < kept->top_level ? first : 0; node * CUDET_LANES < lanes; node++)
      bound_node (&kept->levels[level + 1][node / CUDET_LANES], node % CUDET_LANES, &kept->levels[level][node],
          MIN (CUDET_LANES, lanes - node * CUDET_LANES));
  }
  kept->top_level = level;
}

/* A coordinate as one of 32768 steps from `origin`, with a zero after each bit. */
CUDET_INLINE CudetIntVec
spread_bits (CudetVec coordinate, float origin, float scale)
{
  CudetVec steps = cudet_vec_max ((coordinate - origin) * scale, cudet_vec_splat (0));
  CudetIntVec bits = __builtin_convertvector (cudet_vec_min (steps, cudet_vec_splat (32767)), CudetIntVec);
  bits = (bits | bits << 8) & 0x00ff00ff;
  bits = (bits | bits << 4) & 0x0f0f0f0f;
  bits = (bits | bits << 2) & 0x33333333;
  return (bits | bits << 1) & 0x55555555;
}

static bool
move_boxes (void *data, const CudetKey *keys, int count)
{
  Kept *kept = data;
  for (int i = 0; i < count; i++) {
    unsigned from = keys[i] % KEPT_MAX_SPAN, to = kept->in_tree++;
    copy_lane (
        &kept->levels[0][to / CUDET_LANES], to % CUDET_LANES, &kept->moved[from / CUDET_LANES], from % CUDET_LANES);
  }
  return true;
}

/* Orders the last `span` boxes by group, and then along a Z-shaped curve through their centres. */
static void
arrange_boxes (Kept *kept, int span)
{
  int first = kept->count - span, nodes = span / CUDET_LANES;
  memcpy (kept->moved, &kept->levels[0][first / CUDET_LANES], nodes * sizeof (KeptNode));

  KeptNode all = kept->moved[0], bounds;
  for (int node = 1; node < nodes; node++) {
    const CudetExtent *boxes = &kept->moved[node].extent;
    all.extent.left = cudet_vec_min (all.extent.left, boxes->left);
    all.extent.top = cudet_vec_min (all.extent.top, boxes->top);
    all.extent.right = cudet_vec_max (all.extent.right, boxes->right);
    all.extent.bottom = cudet_vec_max (all.extent.bottom, boxes->bottom);
  }
  bound_node (&bounds, 0, &all, CUDET_LANES);
  float left = bounds.extent.left[0], top = bounds.extent.top[0];
  float scale = 16384 / MAX (bounds.extent.right[0] - left, bounds.extent.bottom[0] - top);

  for (int node = 0; node < nodes; node++) {
    const KeptNode *boxes = &kept->moved[node];
    CudetIntVec curve = spread_bits (boxes->extent.left + boxes->extent.right, 2 * left, scale) |
        spread_bits (boxes->extent.top + boxes->extent.bottom, 2 * top, scale) << 1;
    for (int lane = 0; lane < CUDET_LANES; lane++) {
      /* The fixed bit keeps the key a normal double. */
      CudetKey order = (CudetKey) (0x8000 | (boxes->group[lane] & 0x3fff)) << 30 | curve[lane];
      kept->keys[node * CUDET_LANES + lane] = order * KEPT_MAX_SPAN + node * CUDET_LANES + lane;
    }
  }
  kept->in_tree = first;
  read_in_order (kept->keys, kept->spare, span, move_boxes, kept);
  bound_boxes (kept, first);
}

/* Adds the boxes of `nodes` whose bits are set. */
CUDET_INLINE void
kept_add (Kept *kept, const KeptNode *nodes, uint32_t boxes)
{
  /* Spare lanes hold boxes without area. */
  KeptNode *own = kept->levels[0];
  int used = CUDET_DIVIDE_UP (kept->count, CUDET_LANES);
  memset (
      own + used, 0, (CUDET_DIVIDE_UP (kept->count + __builtin_popcount (boxes), CUDET_LANES) - used) * sizeof *own);
  for (unsigned count = kept->count; boxes; boxes &= boxes - 1) {
    unsigned box = __builtin_ctz (boxes);
    copy_lane (&own[count / CUDET_LANES], count % CUDET_LANES, &nodes[box / CUDET_LANES], box % CUDET_LANES);
    kept->count = (int) ++count;
    if (count % KEPT_MIN_SPAN == 0)
      arrange_boxes (kept, (int) MIN (count & -count, KEPT_MAX_SPAN));
  }
}

/* The lanes of a node above level 0 that may hold a box which suppresses this one. */
CUDET_INLINE unsigned
lanes_to_search (const KeptNode *node, const CudetExtent *box, int32_t group, float threshold)
{
  /* A union is at least as large as either box. The margin covers rounding. */
  CudetVec needed = 0.999f * threshold * cudet_vec_max (box->area, node->extent.area);
  CudetVec shared = cudet_shared_area (box, &node->extent);
  return cudet_vec_bits ((shared >= needed) & (shared > 0) & (node->group <= group) & (node->last_group >= group));
}

CUDET_INLINE unsigned
suppressing_lanes (const KeptNode *node, const CudetExtent *box, int32_t group, float threshold)
{
  return cudet_vec_bits (cudet_overlaps (box, &node->extent, threshold) & (node->group == group));
}

CUDET_INLINE bool
tree_suppresses (const Kept *kept, const CudetExtent *box, int32_t group, float threshold)
{
  struct {
    int level, node;
  } stack[KEPT_MAX_LEVELS * CUDET_LANES];
  stack[0].level = kept->top_level;
  stack[0].node = 0;
  for (int size = 1; size-- > 0;) {
    int level = stack[size].level, node = stack[size].node;
    for (unsigned lanes = lanes_to_search (&kept->levels[level][node], box, group, threshold); lanes;
        lanes &= lanes - 1) {
      int child = node * CUDET_LANES + __builtin_ctz (lanes);
      if (level > 1) {
        stack[size].level = level - 1;
        stack[size++].node = child;
      } else if (suppressing_lanes (&kept->levels[0][child], box, group, threshold)) {
        return true;
      }
    }
  }
  return false;
}

CUDET_INLINE bool
kept_suppresses (const Kept *kept, const CudetExtent *box, int32_t group, float threshold)
{
  /* A branch on the answer costs as much as several vectors of tests. */
  enum { VECTORS_A_BRANCH = 16 };
  if (kept->in_tree && tree_suppresses (kept, box, group, threshold))
    return true;
  const int end = CUDET_DIVIDE_UP (kept->count, CUDET_LANES);
  unsigned found = 0;
  for (int node = kept->in_tree / CUDET_LANES; node < end && !found;)
    for (int stop = MIN (end, node + VECTORS_A_BRANCH); node < stop; node++)
      found |= suppressing_lanes (&kept->levels[0][node], box, group, threshold);
  return found;
}
