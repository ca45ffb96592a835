/* The gemm on tensor cores: float16 operands and float32 sums. */
#include "gemm.cuh"

/* ldmatrix takes an address for each pixel, so it gathers a tap from the patch at no cost. The weights were packed in
 * the order of their fragments, and need only a plain load.
 *
 * A narrow pixel is all that a lane holds of a row. The four lanes of a row then load a tap each, so that a first
 * layer's 3x3 window takes three steps instead of nine. */
template <CudetProduct Product, int Rows, int Columns> struct HalfWarp {
  using Input = __half;
  static constexpr CudetProduct product = Product;
  static constexpr bool is_narrow = Product == CUDET_PRODUCT_NARROW;
  static constexpr int rows = Rows, columns = Columns, sources = is_narrow ? 2 * Rows : Rows;

  struct Operands {
    uint32_t pixels[Rows][4];
    uint2 weights[Columns];
  };

  CUDET_DEVICE int sum_row (unsigned lane) { return lane / 4; }
  CUDET_DEVICE int sum_column (unsigned lane) { return lane % 4; }
  CUDET_DEVICE int source_pixel (unsigned lane, int source)
  {
    return is_narrow ? source * 8 + lane / 4 : source * 16 + lane % 16;
  }
  CUDET_DEVICE int source_byte (unsigned lane) { return is_narrow ? 0 : lane / 16 * 16; }
  CUDET_DEVICE int weight_byte (unsigned lane) { return lane * 8; }

  CUDET_DEVICE void load (Operands &operands, const char *patch, const int (&offsets)[sources], const char *weights)
  {
#pragma unroll
    for (int row = 0; row < Rows; row++) {
      uint32_t (&fragments)[4] = operands.pixels[row];
      if constexpr (is_narrow) {
        const uint2 top = *reinterpret_cast<const uint2 *> (patch + offsets[2 * row]);
        const uint2 bottom = *reinterpret_cast<const uint2 *> (patch + offsets[2 * row + 1]);
        fragments[0] = top.x, fragments[1] = bottom.x, fragments[2] = top.y, fragments[3] = bottom.y;
      } else {
        cudet_load_matrices (fragments, patch + offsets[row]);
      }
    }
#pragma unroll
    for (int column = 0; column < Columns; column++)
      operands.weights[column] = reinterpret_cast<const uint2 *> (weights)[column * 32];
  }

  CUDET_DEVICE void multiply (float (&sums)[Rows][Columns][4], const Operands &operands)
  {
#pragma unroll
    for (int row = 0; row < Rows; row++)
#pragma unroll
      for (int column = 0; column < Columns; column++)
        cudet_mma (sums[row][column], operands.pixels[row], operands.weights[column].x, operands.weights[column].y);
  }
};

CUDET_LAUNCHER
cudet_conv_gemm_half_launch (const CudetQueue *queue, const CudetGemm *gemm)
{
#define LAUNCH(product, rows, columns, registers) \
  launch_if_chosen<HalfWarp<CUDET_PRODUCT_##product, rows, columns>, registers> (queue, gemm);
  CUDET_GEMM_HALF_TILES (LAUNCH)
}
