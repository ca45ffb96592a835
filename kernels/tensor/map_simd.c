/* A chain of element-wise steps on the CPU, a block at a time. Each step is interpreted once for a whole block, which
 * stays in the first-level cache. Operands are used where they lie if their rows are contiguous, and are otherwise
 * brought into that order on the way in, so reordering costs no pass of its own. */
#include "arithmetic.h"
#include "cpu.h"
#include "loop.h"
#include "tile.h"

#define BLOCK_VECTORS (1024 / CUDET_LANES)

/* A block is part of axes 0 and 1. */
typedef struct {
  const CudetMap *map;
  int length, rows; /* of a whole block */
  int counts[2];
} Blocking;

typedef struct {
  int position[CUDET_AXES];
  int length, rows, spacing;
} Block;

typedef struct {
  float *first;
  ptrdiff_t stride;
} Rows;

static Rows
rows_in (const CudetOperand *operand, const Block *block)
{
  return (Rows) { (float *) operand->data + cudet_operand_offset (operand, block->position), operand->strides[1] };
}

static Rows
rows_of_scratch (CudetVec *scratch, const Block *block)
{
  return (Rows) { (float *) scratch, (ptrdiff_t) block->spacing * CUDET_LANES };
}

static void
move_tiles (const CudetOperand *operand, const Block *block, CudetVec *scratch, bool stores)
{
  float *first = rows_in (operand, block).first;
  for (int row = 0; row < block->rows; row += CUDET_LANES)
    for (int lane = 0; lane < block->length; lane += CUDET_LANES) {
      CudetTileShape shape = { MIN (CUDET_LANES, block->length - lane), MIN (CUDET_LANES, block->rows - row),
        operand->strides[0], operand->strides[1] };
      float *corner = first + lane * shape.lane_stride + row * shape.row_stride;
      CudetVec *tile = scratch + row * block->spacing + lane / CUDET_LANES;
      if (stores)
        cudet_tile_store (corner, tile, block->spacing, shape);
      else
        cudet_tile_load (tile, block->spacing, corner, shape);
    }
}

static Rows
fetch (const CudetOperand *operand, const Block *block, CudetVec *scratch)
{
  if (operand->strides[0] == 1)
    return rows_in (operand, block);
  move_tiles (operand, block, scratch, false);
  return rows_of_scratch (scratch, block);
}

static Rows
fetch_operand (const CudetMapStep *step, const Block *block, CudetVec *scratch)
{
  if (step->operand.data)
    return fetch (&step->operand, block, scratch);
  for (int i = 0; i < block->spacing; i++)
    scratch[i] = cudet_vec_splat (step->scalar);
  return (Rows) { (float *) scratch, 0 };
}

/* The result overlaps neither input, so a row's last vector can step back in place of being partial. */
CUDET_INLINE void
apply_as (CudetMapOperation operation, CudetActivation activation, const Block *block, Rows to, Rows a, Rows b)
{
  int length = block->length, last = length - CUDET_LANES;
  for (int rows = block->rows; rows > 0; rows--, to.first += to.stride, a.first += a.stride, b.first += b.stride) {
    if (last < 0) {
      CudetVec result = cudet_map_apply (
          operation, activation, cudet_vec_load_first (a.first, length), cudet_vec_load_first (b.first, length));
      cudet_vec_store_first (to.first, result, length);
      continue;
    }
    for (int next = 0; next < length; next += CUDET_LANES) {
      int i = MIN (next, last);
      cudet_vec_store (to.first + i,
          cudet_map_apply (operation, activation, cudet_vec_load (a.first + i), cudet_vec_load (b.first + i)));
    }
  }
}

/* The common steps get a loop each, with no choice left in it. */
static void
apply (const CudetMapStep *step, const Block *block, Rows to, Rows a, Rows b)
{
  if (step->operation == CUDET_MAP_ADD)
    apply_as (CUDET_MAP_ADD, step->activation, block, to, a, b);
  else if (step->operation == CUDET_MAP_MULTIPLY)
    apply_as (CUDET_MAP_MULTIPLY, step->activation, block, to, a, b);
  else if (step->operation == CUDET_MAP_ACTIVATE && step->activation.kind == CUDET_ACTIVATION_NONE)
    apply_as (CUDET_MAP_ACTIVATE, (CudetActivation) { .kind = CUDET_ACTIVATION_NONE }, block, to, a, a);
  else if (step->operation == CUDET_MAP_ACTIVATE && step->activation.kind == CUDET_ACTIVATION_SIGMOID)
    apply_as (CUDET_MAP_ACTIVATE, (CudetActivation) { .kind = CUDET_ACTIVATION_SIGMOID }, block, to, a, a);
  else
    apply_as (step->operation, step->activation, block, to, a, b);
}

static void
map_block (const CudetMap *map, const Block *block)
{
  static const CudetMapStep copy = { .operation = CUDET_MAP_ACTIVATE };
  CudetVec values[2][BLOCK_VECTORS], operand[BLOCK_VECTORS];
  bool writes_rows = map->output.strides[0] == 1;
  int steps = MAX (map->step_count, 1);
  Rows value = fetch (&map->input, block, values[0]);
  for (int i = 0; i < steps; i++) {
    const CudetMapStep *step = map->step_count ? &map->steps[i] : &copy;
    Rows result =
        writes_rows && i == steps - 1 ? rows_in (&map->output, block) : rows_of_scratch (values[(i + 1) % 2], block);
    apply (step, block, result, value,
        step->operation < CUDET_MAP_ACTIVATE ? fetch_operand (step, block, operand) : value);
    value = result;
  }
  if (!writes_rows)
    move_tiles (&map->output, block, values[steps % 2], true);
}

/* The shorter of the two axes is walked first, so that a thread keeps to one part of a picture. */
static void
map_blocks (const void *arguments, int first, int end)
{
  const Blocking *blocking = arguments;
  const CudetSpace *space = &blocking->map->space;
  const int *counts = blocking->counts, inner = space->dims[1] < space->dims[0];
  for (int index = first; index < end; index++) {
    Block block = { .spacing = blocking->length / CUDET_LANES };
    int *position = block.position, strip = index / counts[inner];
    cudet_space_position (space, 2, strip / counts[!inner], position);
    position[inner] = index % counts[inner];
    position[!inner] = strip % counts[!inner];
    position[0] *= blocking->length;
    position[1] *= blocking->rows;
    block.length = MIN (blocking->length, space->dims[0] - position[0]);
    block.rows = MIN (blocking->rows, space->dims[1] - position[1]);
    map_block (blocking->map, &block);
  }
}

void
CUDET_ISA_NAME (cudet_cpu_map) (const CudetMap *map)
{
  /* Rows come in whole tiles if an operand needs tiles. */
  bool needs_tiles = map->input.strides[0] != 1 || map->output.strides[0] != 1;
  for (int i = 0; i < map->step_count; i++)
    needs_tiles |= map->steps[i].operand.data && map->steps[i].operand.strides[0] != 1;
  const int *dims = map->space.dims, unit = needs_tiles ? CUDET_LANES : 1;
  int vectors = MIN (CUDET_DIVIDE_UP (dims[0], CUDET_LANES), BLOCK_VECTORS / unit);
  Blocking blocking = { map, vectors * CUDET_LANES, BLOCK_VECTORS / vectors / unit * unit, { 0 } };
  blocking.counts[0] = CUDET_DIVIDE_UP (dims[0], blocking.length);
  blocking.counts[1] = CUDET_DIVIDE_UP (dims[1], blocking.rows);
  cudet_loop (map_blocks, &blocking, blocking.counts[0] * blocking.counts[1] * cudet_space_size (&map->space, 2),
      (int64_t) BLOCK_VECTORS * CUDET_LANES);
}
