/* The gemm in float32 throughout. */
#include "gemm.cuh"

/* Shared memory serves a warp's 16-byte loads in two passes instead of four if lanes that differ only in bit 0, or only
 * in bit 1, read the same address. So bit 0 of a lane selects channels and bit 1 pixels. */
template <int Rows, int Columns> struct FloatWarp {
  using Input = float;
  static constexpr int rows = Rows, columns = Columns, sources = 2 * Rows;
  static constexpr CudetProduct product = CUDET_PRODUCT_FLOAT;

  struct Operands {
    Pack<float, 4> pixels[2 * Rows], weights[2 * Columns];
  };

  CUDET_DEVICE int sum_row (unsigned lane) { return lane / 8 * 2 + lane / 2 % 2; }
  CUDET_DEVICE int sum_column (unsigned lane) { return lane / 4 % 2 * 2 + lane % 2; }
  CUDET_DEVICE int source_pixel (unsigned lane, int source) { return source * 8 + sum_row (lane); }
  CUDET_DEVICE int source_byte (unsigned) { return 0; }
  CUDET_DEVICE int weight_byte (unsigned lane) { return sum_column (lane) * 32; }

  CUDET_DEVICE void load (Operands &operands, const char *patch, const int (&offsets)[sources], const char *weights)
  {
#pragma unroll
    for (int source = 0; source < sources; source++)
      operands.pixels[source] = *reinterpret_cast<const Pack<float, 4> *> (patch + offsets[source]);
#pragma unroll
    for (int channel = 0; channel < 2 * Columns; channel++)
      operands.weights[channel] = reinterpret_cast<const Pack<float, 4> *> (weights)[channel / 2 * 8 + channel % 2];
  }

  CUDET_DEVICE void multiply (float (&sums)[Rows][Columns][4], const Operands &operands)
  {
#pragma unroll
    for (int input = 0; input < 4; input++)
#pragma unroll
      for (int source = 0; source < sources; source++)
#pragma unroll
        for (int channel = 0; channel < 2 * Columns; channel++) {
          float &sum = sums[source / 2][channel / 2][source % 2 * 2 + channel % 2];
          sum = fmaf (operands.pixels[source].at[input], operands.weights[channel].at[input], sum);
        }
  }
};

CUDET_LAUNCHER
cudet_conv_gemm_float_launch (const CudetQueue *queue, const CudetGemm *gemm)
{
#define LAUNCH(product, rows, columns, registers) launch_if_chosen<FloatWarp<rows, columns>, registers> (queue, gemm);
  CUDET_GEMM_FLOAT_TILES (LAUNCH)
}
