#include "blocks.h"

/* A group's columns are shared evenly between as few blocks as can hold them. */
static CudetBlock
next_block (const CudetConvShape *shape, CudetRead read, int first_output)
{
  int column_outputs = CUDET_LANES / cudet_read_fold (read);
  int outputs_left = shape->group_outputs - first_output % shape->group_outputs;
  int columns_left = CUDET_DIVIDE_UP (outputs_left, column_outputs);
  /* Of three columns a block, the fourth would be alone in its cache line. */
  int widest = CUDET_MAX_COLUMNS == 3 && columns_left != 3 ? 2 : CUDET_MAX_COLUMNS;
  int columns = CUDET_DIVIDE_UP (columns_left, CUDET_DIVIDE_UP (columns_left, widest));
  int outputs = MIN (columns * column_outputs, outputs_left);
  return (CudetBlock) {
    .read = read,
    .columns = columns,
    .first_input = first_output / shape->group_outputs * shape->group_inputs,
    .first_output = first_output,
    .outputs = outputs,
    .overlap = read == CUDET_READ_ONE && columns > 1 ? columns * CUDET_LANES - outputs : 0,
  };
}

double
cudet_blocks_cost (const CudetConvShape *shape, int taps, CudetRead *read)
{
  const double lone_column = 1.2; /* it waits for its loads */
  const double folding = 5, finishing = 4;
  double best = G_MAXDOUBLE;
  *read = CUDET_READ_ONE;
  for (CudetRead each = CUDET_READ_ONE; each <= CUDET_READ_WHOLE; each++) {
    int fold = cudet_read_fold (each);
    int64_t columns = CUDET_DIVIDE_UP ((int64_t) shape->group_outputs * fold, CUDET_LANES);
    int tap_steps = CUDET_DIVIDE_UP (shape->group_inputs, fold);
    double column_cost =
        (double) taps * tap_steps * (columns == 1 ? lone_column : 1) + finishing + (fold > 1 ? folding : 0);
    /* Folded blocks have fewer outputs, so the input is read more often. */
    double cost = column_cost * (double) columns * shape->params.groups * (fold > 1 ? 1.05 : 1);
    if (shape->group_inputs >= fold && cost < best) {
      best = cost;
      *read = each;
    }
  }
  return best;
}

static void
pack_block (const CudetBlock *block, const CudetConvShape *shape, const float *weights, const float *bias)
{
  size_t taps = (size_t) shape->params.kernel_height * shape->params.kernel_width;
  size_t inputs = shape->group_inputs;
  size_t fold = cudet_read_fold (block->read);
  size_t step_floats = (size_t) block->columns * CUDET_LANES;
  size_t slots = block->outputs + block->overlap;
  size_t outputs[CUDET_MAX_COLUMNS * CUDET_LANES];
  for (size_t slot = 0; slot < slots; slot++) {
    outputs[slot] = block->first_output + slot - (slot + CUDET_LANES >= step_floats ? block->overlap : 0);
    block->weights[slot * fold] = bias ? bias[outputs[slot]] : 0;
  }
  for (size_t input = 0; input < inputs; input++) {
    size_t step = input / fold, lane = input - cudet_step_channel (shape, block->read, (int) step);
    for (size_t tap = 0; tap < taps; tap++) {
      float *to = block->weights + (1 + tap * CUDET_DIVIDE_UP (inputs, fold) + step) * step_floats + lane;
      for (size_t slot = 0; slot < slots; slot++)
        to[slot * fold] = weights[(outputs[slot] * inputs + input) * taps + tap];
    }
  }
}

gboolean
cudet_blocks_pack (CudetBlocks *blocks, const CudetConvShape *shape, CudetRead read, const float *weights,
    const float *bias, int taps, CudetConvStore *store)
{
  *blocks = (CudetBlocks) { .tap_steps = CUDET_DIVIDE_UP (shape->group_inputs, cudet_read_fold (read)) };
  for (int output = 0; output < shape->params.output_channels; blocks->count++) {
    CudetBlock block = next_block (shape, read, output);
    blocks->columns += block.columns;
    output += block.outputs;
  }

  size_t column_floats = ((size_t) taps * blocks->tap_steps + 1) * CUDET_LANES;
  blocks->list = cudet_conv_store_take (store, blocks->count, sizeof (CudetBlock));
  float *packed = cudet_conv_store_take (store, column_floats * blocks->columns, sizeof (float));
  if (!packed)
    return FALSE;
  for (int index = 0, output = 0; index < blocks->count; index++) {
    CudetBlock *block = &blocks->list[index];
    *block = next_block (shape, read, output);
    block->weights = packed;
    pack_block (block, shape, weights, bias);
    packed += column_floats * block->columns;
    output += block->outputs;
  }
  return TRUE;
}
