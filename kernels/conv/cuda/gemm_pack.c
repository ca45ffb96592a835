#include "gemm_pack.h"

#include "device/half.h"

CudetGemm
cudet_gemm_for (const CudetConvShape *shape)
{
  const CudetConvParams *params = &shape->params;
  const int taps = params->kernel_height * params->kernel_width;
  CudetGemm gemm = {
    .group_inputs = shape->group_inputs,
    .group_outputs = shape->group_outputs,
    .group_octets = (shape->group_outputs - 1) / 8 + 1,
    .groups = cudet_divisor (params->groups),
    .taps = cudet_divisor (taps),
    .is_planar = params->layout == CUDET_LAYOUT_NCHW,
  };
  gemm.product = params->input_type == CUDET_TYPE_F32 ? CUDET_PRODUCT_FLOAT
      : shape->group_inputs <= 4                      ? CUDET_PRODUCT_NARROW
                                                      : CUDET_PRODUCT_HALF;
  const CudetProductSizes sizes = cudet_product_sizes (gemm.product);
  gemm.all_octets = gemm.group_octets * params->groups;
  gemm.chunks = (shape->group_inputs - 1) / sizes.channels + 1;
  gemm.steps = gemm.chunks * ((taps - 1) / sizes.taps + 1);
  gemm.bias_offset = ((size_t) gemm.steps * gemm.all_octets + CUDET_GEMM_SPARE_OCTETS) * sizes.octet_bytes;
  return gemm;
}

/* One chunk of one output's weights, whose steps are `step_bytes` apart. In a step an output has 16 halves or 4 floats
 * in a row, so that a lane finds its fragment in one load. */
static void
pack_chunk (char *to, size_t step_bytes, CudetProduct product, const float *weights, int channels, int taps)
{
  for (int channel = 0; channel < channels; channel++, weights += taps) {
    /* A lane's fragment is two neighbouring channels, and the two that are eight further on. */
    const int in_fragments = channel % 8 / 2 * 4 + channel / 8 * 2 + channel % 2;
    for (int tap = 0; tap < taps; tap++) {
      if (product == CUDET_PRODUCT_HALF)
        ((uint16_t *) (to + tap * step_bytes))[in_fragments] = cudet_half_from_float (weights[tap]);
      else if (product == CUDET_PRODUCT_NARROW)
        ((uint16_t *) (to + tap / 4 * step_bytes))[tap % 4 * 4 + channel] = cudet_half_from_float (weights[tap]);
      else
        ((float *) (to + tap * step_bytes))[channel] = weights[tap];
    }
  }
}

GBytes *
cudet_gemm_pack (const CudetConvProblem *problem, const CudetConvPlan *plan, const float *weights, const float *bias)
{
  const CudetGemm *gemm = &plan->gemm;
  const CudetProductSizes sizes = cudet_product_sizes (gemm->product);
  const size_t step_bytes = (size_t) gemm->all_octets * sizes.octet_bytes;
  const size_t size = gemm->bias_offset + ((size_t) gemm->all_octets + CUDET_GEMM_SPARE_OCTETS) * 8 * sizeof (float);
  const int taps = gemm->taps.value;
  char *packed = g_malloc0 (size);

  for (int chunk = 0; chunk < gemm->chunks; chunk++) {
    const int first_input = chunk * sizes.channels;
    for (int output = 0; output < problem->shape->params.output_channels; output++) {
      const size_t column =
          (size_t) (output / gemm->group_outputs) * gemm->group_octets * 8 + output % gemm->group_outputs;
      pack_chunk (packed + (size_t) chunk * taps * step_bytes + column * (sizes.octet_bytes / 8), step_bytes,
          gemm->product, weights + ((size_t) output * gemm->group_inputs + first_input) * taps,
          MIN (sizes.channels, gemm->group_inputs - first_input), taps);
      ((float *) (packed + gemm->bias_offset))[column] = bias[output];
    }
  }
  return g_bytes_new_take (packed, size);
}
