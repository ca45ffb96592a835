/* Puts an operation's axes in the order that suits the device, and hands it over. */
#include "cpu.h"

/* A space with all operands that move through it. */
typedef struct {
  CudetSpace *space;
  int count;
  CudetOperand *operands[CUDET_MAP_STEPS + 2];
} Walk;

static void
swap_ints (int *values, int a, int b)
{
  int value = values[a];
  values[a] = values[b];
  values[b] = value;
}

/* The other axes keep their order. */
static void
move_axis (const Walk *walk, int from, int to)
{
  for (int direction = to > from ? 1 : -1; from != to; from += direction) {
    swap_ints (walk->space->dims, from, from + direction);
    for (int i = 0; i < walk->count; i++)
      swap_ints (walk->operands[i]->strides, from, from + direction);
  }
}

static gboolean
continues (const Walk *walk, int axis)
{
  for (int i = 0; i < walk->count; i++) {
    const int *strides = walk->operands[i]->strides;
    if (strides[axis] != (int64_t) strides[axis - 1] * walk->space->dims[axis - 1])
      return FALSE;
  }
  return TRUE;
}

/* Leaves the fewest axes, the first operand's fastest one first. The unused ones get a length of one. */
static void
simplify (const Walk *walk)
{
  CudetSpace *space = walk->space;
  const int *strides = walk->operands[0]->strides;
  for (int axis = space->rank - 1; axis >= 0; axis--)
    if (space->dims[axis] == 1)
      move_axis (walk, axis, --space->rank);
  for (int axis = 1; axis < space->rank; axis++)
    for (int place = axis; place > 0 && ABS (strides[place]) < ABS (strides[place - 1]); place--)
      move_axis (walk, place, place - 1);
  for (int axis = space->rank - 1; axis > 0; axis--)
    if (continues (walk, axis)) {
      space->dims[axis - 1] *= space->dims[axis];
      move_axis (walk, axis, --space->rank);
    }
  for (int axis = space->rank; axis < CUDET_AXES; axis++)
    space->dims[axis] = 1;
}

/* The axis along which an operand is contiguous, if that is not axis 0; otherwise 0. */
static int
crossing_axis (const Walk *walk)
{
  for (int i = 0; i < walk->count; i++)
    for (int axis = 1; axis < walk->space->rank; axis++)
      if (walk->operands[i]->strides[axis] == 1 && walk->operands[i]->strides[0] > 1)
        return axis;
  return 0;
}

/* A short axis would leave most of a vector empty. */
static void
lengthen_first_axis (const Walk *walk)
{
  const int *dims = walk->space->dims;
  int longest = 0;
  for (int axis = 1; axis < walk->space->rank; axis++)
    if (dims[axis] > dims[longest])
      longest = axis;
  if (dims[0] < 8)
    move_axis (walk, longest, 0);
}

gboolean
cudet_map (CudetStream *stream, const CudetMap *map, GError **error)
{
  CudetMap ordered = *map;
  Walk walk = { &ordered.space, 2, { &ordered.output, &ordered.input } };
  for (int i = 0; i < map->step_count; i++)
    if (map->steps[i].operand.data)
      walk.operands[walk.count++] = &ordered.steps[i].operand;
  simplify (&walk);
  if (cudet_stream_is_cuda (stream)) {
    move_axis (&walk, crossing_axis (&walk), 0);
    return CUDET_LAUNCH (stream, error, cudet_map_launch, &ordered);
  }
  lengthen_first_axis (&walk);
  move_axis (&walk, MAX (crossing_axis (&walk), 1), 1);
  CUDET_ISA_PICK (cudet_stream_device (stream), cudet_cpu_map) (&ordered);
  return TRUE;
}

gboolean
cudet_reduce (CudetStream *stream, const CudetReduce *reduce, GError **error)
{
  CudetReduce ordered = *reduce;
  Walk walk = { &ordered.space, 2, { &ordered.input, &ordered.output } };
  simplify (&walk);
  if (cudet_stream_is_cuda (stream))
    return CUDET_LAUNCH (stream, error, cudet_reduce_launch, &ordered);
  lengthen_first_axis (&walk);
  CUDET_ISA_PICK (cudet_stream_device (stream), cudet_cpu_reduce) (&ordered);
  return TRUE;
}

gboolean
cudet_matmul (CudetStream *stream, const CudetMatmul *matmul, GError **error)
{
  CudetMatmul ordered = *matmul;
  simplify (&(Walk) { &ordered.space, 3, { &ordered.output.stack, &ordered.left.stack, &ordered.right.stack } });
  if (cudet_stream_is_cuda (stream))
    return CUDET_LAUNCH (stream, error, cudet_matmul_launch, &ordered);
  CUDET_ISA_PICK (cudet_stream_device (stream), cudet_cpu_matmul) (&ordered);
  return TRUE;
}

gboolean
cudet_pool (CudetStream *stream, const CudetPool *pool, GError **error)
{
  if (cudet_stream_is_cuda (stream))
    return CUDET_LAUNCH (stream, error, cudet_pool_launch, pool);
  CUDET_ISA_PICK (cudet_stream_device (stream), cudet_cpu_pool) (pool);
  return TRUE;
}

gboolean
cudet_resize (CudetStream *stream, const CudetResize *resize, GError **error)
{
  if (cudet_stream_is_cuda (stream))
    return CUDET_LAUNCH (stream, error, cudet_resize_launch, resize);
  CUDET_ISA_PICK (cudet_stream_device (stream), cudet_cpu_resize) (resize);
  return TRUE;
}

gboolean
cudet_pick (CudetStream *stream, const CudetPick *pick, GError **error)
{
  if (cudet_stream_is_cuda (stream))
    return CUDET_LAUNCH (stream, error, cudet_pick_launch, pick);
  CUDET_ISA_PICK (cudet_stream_device (stream), cudet_cpu_pick) (pick);
  return TRUE;
}
