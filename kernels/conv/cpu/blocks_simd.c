#include "blocks.h"

/* The columns of one group. */
static int
count_columns (const CudetConvShape *shape, CudetRead read)
{
  return (int) CUDET_DIVIDE_UP ((int64_t) shape->group_outputs * cudet_read_fold (read), CUDET_LANES);
}

/* A gathering block takes outputs while they fit a vector, and their inputs too. */
static CudetBlock
gather_block (const CudetConvShape *shape, int first_output)
{
  CudetBlock block = { .read = CUDET_READ_GATHER, .columns = 1, .first_output = first_output };
  block.first_input = first_output / shape->group_outputs * shape->group_inputs;
  while (block.outputs < MIN (CUDET_LANES, shape->params.output_channels - first_output)) {
    int channel = (first_output + block.outputs) / shape->group_outputs * shape->group_inputs - block.first_input;
    if (channel >= CUDET_LANES)
      break;
    block.lanes[block.outputs++] = channel;
    block.span = channel + 1;
  }
  return block;
}

/* A group's columns are shared evenly between as few blocks as can hold them. */
static CudetBlock
next_block (const CudetConvShape *shape, CudetRead read, int first_output)
{
  if (read == CUDET_READ_GATHER)
    return gather_block (shape, first_output);
  int column_outputs = CUDET_LANES / cudet_read_fold (read);
  int outputs_left = shape->group_outputs - first_output % shape->group_outputs;
  int columns_left = CUDET_DIVIDE_UP (outputs_left, column_outputs);
  /* Of three columns a block, the fourth would be alone in its cache line. */
  int widest = CUDET_MAX_COLUMNS == 3 && columns_left != 3 ? 2 : CUDET_MAX_COLUMNS;
  int columns = CUDET_DIVIDE_UP (columns_left, CUDET_DIVIDE_UP (columns_left, widest));
  return (CudetBlock){
    .read = read,
    .columns = columns,
    .first_input = first_output / shape->group_outputs * shape->group_inputs,
    .first_output = first_output,
    .outputs = MIN (columns * column_outputs, outputs_left),
  };
}

double
cudet_blocks_cost (const CudetConvShape *shape, int taps, CudetRead *read)
{
  const double lone_column = 1.2; /* it waits for its loads */
  const double folding = 5, finishing = 4, gathering = 2;
  double steps = (double) taps * shape->group_inputs;
  double best = G_MAXDOUBLE;
  for (CudetRead each = CUDET_READ_ONE; each <= CUDET_READ_WHOLE; each++) {
    int fold = cudet_read_fold (each);
    int columns = count_columns (shape, each);
    double column_cost = steps / fold * (columns == 1 ? lone_column : 1) + finishing + (fold > 1 ? folding : 0);
    /* Folded blocks have fewer outputs, so the input is read more often. */
    double cost = column_cost * columns * shape->params.groups * (fold > 1 ? 1.05 : 1);
    if (shape->group_inputs % fold == 0 && cost < best) {
      best = cost;
      *read = each;
    }
  }
  int blocks = CUDET_DIVIDE_UP (shape->params.output_channels, gather_block (shape, 0).outputs);
  double cost = (steps * gathering + finishing) * blocks;
  if (shape->params.groups > 1 && cost < best) {
    best = cost;
    *read = CUDET_READ_GATHER;
  }
  return best;
}

static void
pack_block (const CudetBlock *block, const CudetConvShape *shape, const float *weights)
{
  size_t taps = (size_t) shape->params.kernel_height * shape->params.kernel_width;
  size_t inputs = shape->group_inputs;
  size_t fold = cudet_read_fold (block->read);
  size_t step_floats = (size_t) block->columns * CUDET_LANES;
  for (size_t input = 0; input < inputs; input++) {
    for (size_t tap = 0; tap < taps; tap++) {
      const float *from = weights + (block->first_output * inputs + input) * taps + tap;
      float *to = block->weights + (tap * inputs + input) / fold * step_floats + input % fold;
      for (int output = 0; output < block->outputs; output++)
        to[output * fold] = from[output * inputs * taps];
    }
  }
}

gboolean
cudet_blocks_pack (CudetBlocks *blocks, const CudetConvShape *shape, CudetRead read, const float *weights, int taps,
    CudetConvStore *store)
{
  *blocks = (CudetBlocks){ .tap_steps = shape->group_inputs / cudet_read_fold (read) };
  for (int output = 0; output < shape->params.output_channels; blocks->count++) {
    CudetBlock block = next_block (shape, read, output);
    blocks->columns += block.columns;
    output += block.outputs;
  }

  size_t column_floats = (size_t) taps * blocks->tap_steps * CUDET_LANES;
  blocks->list = cudet_conv_store_take (store, blocks->count, sizeof (CudetBlock));
  float *packed = cudet_conv_store_take (store, column_floats * blocks->columns, sizeof (float));
  if (!packed)
    return FALSE;
  for (int index = 0, output = 0; index < blocks->count; index++) {
    CudetBlock *block = &blocks->list[index];
    *block = next_block (shape, read, output);
    block->weights = packed;
    pack_block (block, shape, weights);
    packed += column_floats * block->columns;
    output += block->outputs;
  }
  return TRUE;
}
