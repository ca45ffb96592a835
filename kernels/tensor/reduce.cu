#include "access.cuh"

static constexpr unsigned BLOCK = 256;

/* The threads that share one line. They are `spacing` apart in the block: neighbours where the line is contiguous,
 * and otherwise as far apart as can be, so that a warp's loads fall together either way. */
struct Team {
  unsigned size, spacing;
};

/* Gives every member the same result, combined in a fixed order. */
template <typename Combine>
CUDET_DEVICE float
combine_in_team (Team team, float value, Combine combine)
{
  float *partial = cudet_shared<float> ();
  for (unsigned distance = team.spacing; distance < team.spacing * team.size; distance *= 2) {
    if (distance < 32) {
      value = combine (value, __shfl_xor_sync (~0u, value, (int) distance));
    } else {
      partial[threadIdx.x] = value;
      __syncthreads ();
      value = combine (value, partial[threadIdx.x ^ distance]);
      __syncthreads ();
    }
  }
  return value;
}

/* Later passes find the line in the first-level cache. */
static __global__ void
reduce_kernel (const CudetReduce reduce, const Team team, const unsigned lines)
{
  const int member = (int) (threadIdx.x / team.spacing % team.size), step = (int) team.size;
  const unsigned line =
      blockIdx.x * (BLOCK / team.size) + (team.spacing == 1 ? threadIdx.x / team.size : threadIdx.x % team.spacing);
  const int length = line < lines ? reduce.length : 0;
  int position[CUDET_AXES];
  cudet_space_position (&reduce.space, 0, line, position);
  const int input = cudet_operand_offset (&reduce.input, position),
            output = cudet_operand_offset (&reduce.output, position);
  const auto load = [&] (int i) {
    return load_element (data_of (reduce.input), reduce.input.type, input + i * reduce.input_step);
  };
  const auto add = [] (float a, float b) { return a + b; };
  cudet_let_next_start ();
  cudet_wait_for_inputs ();

  const bool is_sum = reduce.reduction == CUDET_REDUCE_SUM || reduce.reduction == CUDET_REDUCE_MEAN;
  const auto first_pass = [&] (float a, float b) { return is_sum ? a + b : fmaxf (a, b); };
  float result = is_sum ? 0 : -INFINITY;
#pragma unroll 4
  for (int i = member; i < length; i += step)
    result = first_pass (result, load (i));
  result = combine_in_team (team, result, first_pass);

  if (reduce.reduction == CUDET_REDUCE_MEAN) {
    result = cudet_vec_divide (result, (float) reduce.length);
  } else if (reduce.reduction == CUDET_REDUCE_SOFTMAX || reduce.reduction == CUDET_REDUCE_EXPECTATION) {
    const float peak = result;
    float total = 0, weighted = 0;
#pragma unroll 4
    for (int i = member; i < length; i += step) {
      const float term = cudet_vec_exp (load (i) - peak);
      total += term;
      weighted = fmaf (term, reduce.weights ? reduce.weights[i] : 0, weighted);
    }
    total = combine_in_team (team, total, add);
    if (reduce.reduction == CUDET_REDUCE_SOFTMAX) {
      for (int i = member; i < length; i += step)
        store_element (data_of (reduce.output), reduce.output.type, output + i * reduce.output_step,
            cudet_vec_divide (cudet_vec_exp (load (i) - peak), total));
      return;
    }
    result = cudet_vec_divide (combine_in_team (team, weighted, add), total);
  }
  if (member == 0 && line < lines) {
    check_half_range (result, reduce.output.type, reduce.overflow);
    store_element (data_of (reduce.output), reduce.output.type, output, result);
  }
}

CUDET_LAUNCHER
cudet_reduce_launch (const CudetQueue *queue, const CudetReduce *reduce)
{
  const bool contiguous = reduce->input_step == 1;
  const unsigned lines = cudet_space_size (&reduce->space, 0), largest_team = contiguous ? BLOCK : BLOCK / 4;
  const unsigned elements_per_thread = contiguous ? 4 : 16;
  Team team = { 1, 1 };
  while (team.size < largest_team && team.size * elements_per_thread < (unsigned) reduce->length)
    team.size *= 2;
  if (!contiguous)
    team.spacing = BLOCK / team.size;
  cudet_launch (queue, reduce_kernel,
      { .grid = dim3 (CUDET_DIVIDE_UP (lines, BLOCK / team.size), reduce->batch),
          .block = BLOCK,
          .shared_bytes = BLOCK * sizeof (float),
          .starts_early = true },
      *reduce, team, lines);
}
