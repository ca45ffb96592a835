#include "sparse.h"

#include "finish.h"

#include <math.h>

enum {
  MIN_INPUTS = 48,
  MAX_INPUTS = 64, /* a bit each */
  COLUMNS = 2,
  SUMS = 8, /* of one pixel: enough for two multipliers, and their weights fit the first-level cache */
};

/* Each multiplication loads its own weights, which only narrower vectors have the time for. */
bool
cudet_sparse_suits (const CudetConvShape *shape, const CudetBlocks *blocks)
{
  const CudetConvParams *params = &shape->params;
  int inputs = params->input_channels;
  bool suits = CUDET_LANES == 8 && params->kernel_height * params->kernel_width == 1 && params->groups == 1 &&
      params->residual == CUDET_RESIDUAL_NONE && inputs >= MIN_INPUTS && inputs <= MAX_INPUTS &&
      inputs % CUDET_LANES == 0 && params->output_channels % (SUMS * CUDET_LANES) == 0 &&
      blocks->list[0].read == CUDET_READ_ONE;
  /* Adding zero would change an infinite weight's sum, or a bias of minus zero. */
  for (int block = 0; suits && block < blocks->count; block++)
    for (int i = 0; suits && i < (1 + inputs) * COLUMNS * CUDET_LANES; i++) {
      float weight = blocks->list[block].weights[i];
      suits = isfinite (weight) && (i >= COLUMNS * CUDET_LANES || weight != 0 || !signbit (weight));
    }
  return suits;
}

CUDET_INLINE uint64_t
find_nonzero (const float *input, int channels)
{
  uint64_t bits = 0;
  for (int channel = 0; channel < channels; channel += CUDET_LANES)
    bits |= (uint64_t) cudet_vec_bits (cudet_vec_load (input + channel) != 0.0f) << channel;
  return bits;
}

static void
multiply_blocks (const CudetBlock *blocks, const CudetProduct *product)
{
  const int channels = product->steps, rows = product->rows;
  const float *weights[SUMS / COLUMNS];
  CUDET_UNROLL
  for (int block = 0; block < SUMS / COLUMNS; block++)
    weights[block] = blocks[block].weights;
  /* Finding them a pixel ahead lets the processor learn early where each loop ends. */
  uint64_t next = find_nonzero (product->input + product->starts[0], channels);
  for (int row = 0; row < rows; row++) {
    const float *input = product->input + product->starts[row];
    uint64_t left = next;
    next = find_nonzero (product->input + product->starts[row + 1], channels);
    CudetVec sums[SUMS];
    CUDET_UNROLL
    for (size_t i = 0; i < SUMS; i++)
      sums[i] = cudet_vec_load (weights[i / COLUMNS] + i % COLUMNS * CUDET_LANES);
    for (; left; left &= left - 1) {
      size_t channel = __builtin_ctzll (left), step = channel * COLUMNS * CUDET_LANES;
      CudetVec factor = cudet_vec_splat (input[channel]);
      CUDET_OPAQUE (step);
      CUDET_UNROLL
      for (size_t i = 0; i < SUMS; i++)
        sums[i] = cudet_vec_fma (
            factor, cudet_vec_load (weights[i / COLUMNS] + step + (COLUMNS + i % COLUMNS) * CUDET_LANES), sums[i]);
    }
    cudet_activate_all (&product->activation, sums, SUMS);
    float *output = product->output + blocks->first_output + product->places[row];
    CUDET_UNROLL
    for (size_t i = 0; i < SUMS; i++)
      cudet_vec_store (output + i * CUDET_LANES, sums[i]);
  }
}

bool
cudet_sparse_multiply (const CudetBlocks *blocks, const CudetProduct *product)
{
  const int channels = product->steps, most_in_100 = 70;
  int sampled = __builtin_popcountll (find_nonzero (product->input + product->starts[0], channels)) +
      __builtin_popcountll (find_nonzero (product->input + product->starts[product->rows - 1], channels));
  if (100 * sampled >= most_in_100 * 2 * channels)
    return false;
  for (int block = 0; block < blocks->count; block += SUMS / COLUMNS)
    multiply_blocks (blocks->list + block, product);
  return true;
}
