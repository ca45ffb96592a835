#include "access.cuh"

/* A thread takes one run along axis 0, on which the input is contiguous. Neighbouring threads follow each other along
 * the output's fastest axis, so a copy that transposes still reads 16 bytes at a time and writes whole lines. All
 * operands are requested before the first step, so the chain costs one trip to memory. */
static __global__ void
map_kernel (const CudetMap map, const unsigned runs, const unsigned others, const bool transposes)
{
  const unsigned thread = thread_number ();
  const unsigned run = transposes ? thread / others : thread % runs;
  int position[CUDET_AXES];
  cudet_space_position (&map.space, 1, transposes ? thread % others : thread / runs, position);
  position[0] = (int) run * Run::length;
  const int count = min (Run::length, map.space.dims[0] - position[0]);
  cudet_let_next_start ();
  cudet_wait_for_inputs ();
  if (thread >= runs * others)
    return;

  const auto load = [&] (const CudetOperand &operand) {
    return load_run (
        data_of (operand), operand.type, cudet_operand_offset (&operand, position), operand.strides[0], count);
  };
  char *output = data_of (map.output) + (map.output_shifts ? map.output_shifts[blockIdx.y] : 0);
  Run result = load (map.input), operands[CUDET_MAP_STEPS];
#pragma unroll
  for (int step = 0; step < CUDET_MAP_STEPS; step++) {
    const float scalar = map.steps[step].scalar;
    operands[step] = { { scalar, scalar, scalar, scalar } };
    if (step < map.step_count && map.steps[step].operand.data)
      operands[step] = load (map.steps[step].operand);
  }
#pragma unroll
  for (int step = 0; step < CUDET_MAP_STEPS; step++)
    if (step < map.step_count)
#pragma unroll
      for (int i = 0; i < Run::length; i++)
        result.values[i] = cudet_map_apply (
            map.steps[step].operation, map.steps[step].activation, result.values[i], operands[step].values[i]);
#pragma unroll
  for (int i = 0; i < Run::length; i++)
    if (i < count)
      check_half_range (result.values[i], map.output.type, map.overflow);
  store_run (
      output, map.output.type, cudet_operand_offset (&map.output, position), map.output.strides[0], count, result);
}

CUDET_LAUNCHER
cudet_map_launch (const CudetQueue *queue, const CudetMap *map)
{
  const unsigned runs = CUDET_DIVIDE_UP (map->space.dims[0], Run::length), others = cudet_space_size (&map->space, 1);
  launch_threads (queue, map_kernel, runs * others, map->batch, *map, runs, others, map->output.strides[0] != 1);
}
