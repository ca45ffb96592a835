/* Reductions on the CPU. Each lane has a line of its own, so nothing is ever summed across a vector. */
#include "arithmetic.h"
#include "cpu.h"
#include "loop.h"
#include "tile.h"

/* Short lines are loaded once, whatever the number of passes. */
#define PIECE (4 * CUDET_LANES)

typedef struct {
  const CudetReduce *reduce;
  const float *input;
  int lanes, loaded_from;
  CudetVec tile[PIECE];
} Lines;

/* Loads the lines' elements from `first` on, unless they are still there, and says how many it holds. */
static int
load_piece (Lines *lines, int first)
{
  const CudetReduce *reduce = lines->reduce;
  int rows = MIN (PIECE, reduce->length - first);
  for (int row = 0; row < rows && lines->loaded_from != first; row += CUDET_LANES)
    cudet_tile_load (lines->tile + row, 1, lines->input + (ptrdiff_t) (first + row) * reduce->input_step,
        (CudetTileShape) { lines->lanes, MIN (CUDET_LANES, rows - row), reduce->input.strides[0], reduce->input_step });
  lines->loaded_from = first;
  return rows;
}

static CudetVec
largest (Lines *lines)
{
  CudetVec result = cudet_vec_splat (-INFINITY);
  for (int first = 0; first < lines->reduce->length; first += PIECE)
    for (int row = 0, rows = load_piece (lines, first); row < rows; row++)
      result = cudet_vec_max (lines->tile[row], result);
  return result;
}

static CudetVec
total (Lines *lines)
{
  CudetVec result = { 0 };
  for (int first = 0; first < lines->reduce->length; first += PIECE) {
    CudetVec piece = { 0 };
    for (int row = 0, rows = load_piece (lines, first); row < rows; row++)
      piece += lines->tile[row];
    result += piece;
  }
  return result;
}

/* The softmax's denominator, and the same sum with the weights if there are any. */
static CudetVec
total_of_exponentials (Lines *lines, CudetVec peak, CudetVec *weighted)
{
  const float *weights = lines->reduce->weights;
  CudetVec result = { 0 }, with_weights = { 0 };
  for (int first = 0; first < lines->reduce->length; first += PIECE)
    for (int row = 0, rows = load_piece (lines, first); row < rows; row++) {
      CudetVec term = cudet_vec_exp (lines->tile[row] - peak);
      result += term;
      with_weights = cudet_vec_fma (term, cudet_vec_splat (weights ? weights[first + row] : 0), with_weights);
    }
  *weighted = with_weights;
  return result;
}

static void
write_softmax (Lines *lines, float *output)
{
  const CudetReduce *reduce = lines->reduce;
  CudetVec peak = largest (lines), unused, result[CUDET_LANES];
  CudetVec scale = 1.0f / total_of_exponentials (lines, peak, &unused);
  for (int first = 0; first < reduce->length; first += PIECE) {
    for (int done = 0, rows = load_piece (lines, first); done < rows; done += CUDET_LANES) {
      CudetTileShape shape = { lines->lanes, MIN (CUDET_LANES, rows - done), reduce->output.strides[0],
        reduce->output_step };
      for (int row = 0; row < shape.rows; row++)
        result[row] = cudet_vec_exp (lines->tile[done + row] - peak) * scale;
      cudet_tile_store (output + (ptrdiff_t) (first + done) * reduce->output_step, result, 1, shape);
    }
  }
}

static CudetVec
summarise (Lines *lines)
{
  CudetVec weighted, sum;
  switch (lines->reduce->reduction) {
  case CUDET_REDUCE_MAX:
    return largest (lines);
  case CUDET_REDUCE_MEAN:
    return total (lines) / (float) lines->reduce->length;
  case CUDET_REDUCE_EXPECTATION:
    sum = total_of_exponentials (lines, largest (lines), &weighted);
    return weighted / sum;
  default:
    return total (lines);
  }
}

/* The vectors of one position on axis 0 come together, because they tend to share cache lines. */
static void
reduce_vectors (const void *arguments, int first, int end)
{
  const CudetReduce *reduce = arguments;
  int others = cudet_space_size (&reduce->space, 1);
  Lines lines = { .reduce = reduce };
  for (int vector = first; vector < end; vector++) {
    int position[CUDET_AXES];
    cudet_space_position (&reduce->space, 1, vector % others, position);
    position[0] = vector / others * CUDET_LANES;
    lines.input = (const float *) reduce->input.data + cudet_operand_offset (&reduce->input, position);
    lines.lanes = MIN (CUDET_LANES, reduce->space.dims[0] - position[0]);
    lines.loaded_from = -1;
    float *output = (float *) reduce->output.data + cudet_operand_offset (&reduce->output, position);
    if (reduce->reduction == CUDET_REDUCE_SOFTMAX) {
      write_softmax (&lines, output);
    } else {
      CudetVec result = summarise (&lines);
      cudet_tile_store (output, &result, 1, (CudetTileShape) { lines.lanes, 1, reduce->output.strides[0], 0 });
    }
  }
}

void
CUDET_ISA_NAME (cudet_cpu_reduce) (const CudetReduce *reduce)
{
  int vectors = CUDET_DIVIDE_UP (reduce->space.dims[0], CUDET_LANES) * cudet_space_size (&reduce->space, 1);
  cudet_loop (reduce_vectors, reduce, vectors, (int64_t) CUDET_LANES * reduce->length);
}
