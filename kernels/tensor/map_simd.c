/* A chain of element-wise steps on the CPU. Each step is interpreted once for a whole tile, and each operand is
 * brought into the tile's order on the way in, so reordering costs no pass of its own. */
#include "arithmetic.h"
#include "cpu.h"
#include "tile.h"

CUDET_INLINE void
apply_to_rows (
    CudetMapOperation operation, CudetActivation activation, CudetVec *tile, const CudetVec *operand, int rows)
{
  for (int row = 0; row < rows; row++)
    tile[row] = cudet_map_apply (operation, activation, tile[row], operand[row]);
}

/* The common steps get a loop each, with no choice left in it. */
static void
apply (const CudetMapStep *step, CudetVec *tile, const CudetVec *operand, int rows)
{
  if (step->operation == CUDET_MAP_ADD)
    apply_to_rows (CUDET_MAP_ADD, step->activation, tile, operand, rows);
  else if (step->operation == CUDET_MAP_MULTIPLY)
    apply_to_rows (CUDET_MAP_MULTIPLY, step->activation, tile, operand, rows);
  else if (step->operation == CUDET_MAP_ACTIVATE && step->activation.kind == CUDET_ACTIVATION_SIGMOID)
    apply_to_rows (CUDET_MAP_ACTIVATE, (CudetActivation) { .kind = CUDET_ACTIVATION_SIGMOID }, tile, operand, rows);
  else
    apply_to_rows (step->operation, step->activation, tile, operand, rows);
}

static float *
corner (const CudetOperand *operand, const int *position)
{
  return (float *) operand->data + cudet_operand_offset (operand, position);
}

static CudetTileShape
shape_in (const CudetOperand *operand, int lanes, int rows)
{
  return (CudetTileShape) { lanes, rows, operand->strides[0], operand->strides[1] };
}

static void
map_tile (const CudetMap *map, const int *position)
{
  int lanes = MIN (CUDET_LANES, map->space.dims[0] - position[0]);
  int rows = MIN (CUDET_LANES, map->space.dims[1] - position[1]);
  CudetVec tile[CUDET_LANES], operand[CUDET_LANES];
  cudet_tile_load (tile, corner (&map->input, position), shape_in (&map->input, lanes, rows));
  for (const CudetMapStep *step = map->steps; step < map->steps + map->step_count; step++) {
    if (step->operand.data)
      cudet_tile_load (operand, corner (&step->operand, position), shape_in (&step->operand, lanes, rows));
    else
      cudet_tile_load (operand, &step->scalar, (CudetTileShape) { lanes, rows, 0, 0 });
    apply (step, tile, operand, rows);
  }
  cudet_tile_store (corner (&map->output, position), tile, shape_in (&map->output, lanes, rows));
}

/* The shorter of a tile's two axes is walked first, so that a thread keeps to one part of a picture. */
static int
inner_axis (const CudetMap *map)
{
  return map->space.dims[1] < map->space.dims[0];
}

static void
map_strips (const void *arguments, int first, int end)
{
  const CudetMap *map = arguments;
  int inner = inner_axis (map), outer = 1 - inner, strips = CUDET_DIVIDE_UP (map->space.dims[outer], CUDET_LANES);
  for (int strip = first; strip < end; strip++) {
    int position[CUDET_AXES];
    cudet_space_position (&map->space, 2, strip / strips, position);
    position[outer] = strip % strips * CUDET_LANES;
    for (; position[inner] < map->space.dims[inner]; position[inner] += CUDET_LANES)
      map_tile (map, position);
  }
}

static void
map_planes (const CudetMap *map)
{
  int inner = inner_axis (map), strips = CUDET_DIVIDE_UP (map->space.dims[1 - inner], CUDET_LANES);
  cudet_loop (
      map_strips, map, strips * cudet_space_size (&map->space, 2), (int64_t) CUDET_LANES * map->space.dims[inner]);
}

/* Cuts one long line into rows of a vector each, from element `first` on. */
static void
map_line_as_rows (CudetMap map, int first, int lanes, int rows)
{
  CudetOperand *operands[CUDET_MAP_STEPS + 2] = { &map.input, &map.output };
  for (int i = 0; i < CUDET_MAP_STEPS; i++)
    operands[i + 2] = &map.steps[i].operand;
  for (int i = 0; i < map.step_count + 2; i++)
    if (operands[i]->data) {
      operands[i]->data = (float *) operands[i]->data + (ptrdiff_t) first * operands[i]->strides[0];
      operands[i]->strides[1] = operands[i]->strides[0] * CUDET_LANES;
    }
  map.space.dims[0] = lanes;
  map.space.dims[1] = rows;
  if (lanes && rows)
    map_planes (&map);
}

void
CUDET_ISA_NAME (cudet_cpu_map) (const CudetMap *map)
{
  if (map->space.rank != 1) {
    map_planes (map);
    return;
  }
  int rows = map->space.dims[0] / CUDET_LANES;
  map_line_as_rows (*map, 0, CUDET_LANES, rows);
  map_line_as_rows (*map, rows * CUDET_LANES, map->space.dims[0] % CUDET_LANES, 1);
}
