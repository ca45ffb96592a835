/* Between samples and a band of floats. Both kernels are bound by memory, so a thread moves four samples of each of
 * four rows, with one access for each four wherever the frame's alignment allows, and loads before it stores. */
#include "level.h"

namespace
{

constexpr int block_threads = 128, thread_rows = 4;

template <typename Sample> struct alignas (4 * sizeof (Sample)) Quad {
  Sample at[4];
};

/* Whether the four samples from `x` on are a Quad in every row. */
template <typename Sample>
CUDET_DEVICE bool
is_quad (const CudetSamples &samples, int x)
{
  return x >= 0 && x + 4 <= samples.width && ((uintptr_t) samples.first | samples.stride) % sizeof (Quad<Sample>) == 0;
}

template <typename Sample>
__global__ void
__launch_bounds__ (block_threads) filter_unpack (const CudetFilterPass pass, const CudetFilterBand band)
{
  cudet_wait_for_inputs ();
  cudet_let_next_start ();
  const int column = 4 * (int) (blockIdx.x * block_threads + threadIdx.x), x = column - band.margin;
  const int top = (int) blockIdx.y * thread_rows;
  if (column >= band.pitch)
    return;

  const auto row_at = [&] (int row) {
    return reinterpret_cast<const Sample *> (cudet_filter_row (&pass, band.first_row + top + row));
  };
  const auto store = [&] (int row, float4 values) {
    if (top + row < band.rows)
      *reinterpret_cast<float4 *> (band.values + (top + row) * band.pitch + column) = values;
  };
  if (is_quad<Sample> (pass.from, x)) {
    Quad<Sample> quads[thread_rows];
#pragma unroll
    for (int row = 0; row < thread_rows; row++)
      quads[row] = *reinterpret_cast<const Quad<Sample> *> (row_at (row) + x);
#pragma unroll
    for (int row = 0; row < thread_rows; row++)
      store (row, make_float4 (quads[row].at[0], quads[row].at[1], quads[row].at[2], quads[row].at[3]));
    return;
  }
  const int places[4] = { cudet_filter_place (&pass, x), cudet_filter_place (&pass, x + 1),
    cudet_filter_place (&pass, x + 2), cudet_filter_place (&pass, x + 3) };
#pragma unroll
  for (int row = 0; row < thread_rows; row++) {
    const Sample *samples = row_at (row);
    store (row, make_float4 (samples[places[0]], samples[places[1]], samples[places[2]], samples[places[3]]));
  }
}

template <typename Sample>
CUDET_DEVICE void
store_samples (const CudetFilterPass &pass, int x, int y, Quad<Sample> quad)
{
  Sample *to = reinterpret_cast<Sample *> (cudet_samples_row (&pass.to, y)) + x;
  const uint8_t *others = cudet_samples_row (&pass.others, y) + x;
#pragma unroll
  for (int place = 0; place < 4; place++)
    if (sizeof (Sample) == 1 && (pass.kept >> 8 * place & 1) && x + place < pass.to.width)
      quad.at[place] = others[place];
  if (is_quad<Sample> (pass.to, x)) {
    *reinterpret_cast<Quad<Sample> *> (to) = quad;
    return;
  }
#pragma unroll
  for (int place = 0; place < 4; place++)
    if (x + place < pass.to.width)
      to[place] = quad.at[place];
}

template <typename Sample, CudetFilterResult Kind>
__global__ void
__launch_bounds__ (block_threads) filter_pack (const CudetFilterPass pass, const CudetFilterBand band)
{
  cudet_wait_for_inputs ();
  cudet_let_next_start ();
  const int x = 4 * (int) (blockIdx.x * block_threads + threadIdx.x), top = (int) blockIdx.y * thread_rows;
  if (x >= pass.to.width)
    return;

  Quad<float> sums[thread_rows] = {}, seconds[thread_rows] = {};
#pragma unroll
  for (int row = 0; row < thread_rows && Kind != CUDET_FILTER_NOTHING; row++) {
    const float *values = band.values + min (top + row, band.rows - 1) * band.pitch + x;
    sums[row] = *reinterpret_cast<const Quad<float> *> (values);
    if (Kind == CUDET_FILTER_LENGTH)
      seconds[row] = *reinterpret_cast<const Quad<float> *> (values + band.second);
  }
#pragma unroll
  for (int row = 0; row < thread_rows; row++) {
    Quad<Sample> quad;
#pragma unroll
    for (int place = 0; place < 4; place++) {
      const float level = cudet_filter_level (
          Kind, sums[row].at[place], seconds[row].at[place], pass.scale[place], pass.bias[place], pass.largest);
      quad.at[place] = (Sample) (__float_as_uint (level) << (sizeof (Sample) > 1 ? pass.shift : 0));
    }
    if (top + row < band.rows)
      store_samples (pass, x, band.first_row + top + row, quad);
  }
}

CudetLaunch
cover (int width, int rows)
{
  return { dim3 (CUDET_DIVIDE_UP (width, 4 * block_threads), CUDET_DIVIDE_UP (rows, thread_rows)), dim3 (block_threads),
    0, true };
}

template <typename Sample>
auto
pack_kernel (CudetFilterResult kind)
{
  return kind == CUDET_FILTER_SUM     ? filter_pack<Sample, CUDET_FILTER_SUM>
      : kind == CUDET_FILTER_ABSOLUTE ? filter_pack<Sample, CUDET_FILTER_ABSOLUTE>
      : kind == CUDET_FILTER_LENGTH   ? filter_pack<Sample, CUDET_FILTER_LENGTH>
                                      : filter_pack<Sample, CUDET_FILTER_NOTHING>;
}

} // namespace

CUDET_LAUNCHER
cudet_filter_unpack_launch (const CudetQueue *queue, const CudetFilterPass *pass, const CudetFilterBand *band)
{
  cudet_launch (queue, pass->from.wide ? filter_unpack<uint16_t> : filter_unpack<uint8_t>,
      cover (band->pitch, band->rows), *pass, *band);
}

CUDET_LAUNCHER
cudet_filter_pack_launch (const CudetQueue *queue, const CudetFilterPass *pass, const CudetFilterBand *band)
{
  cudet_launch (queue, pass->to.wide ? pack_kernel<uint16_t> (pass->result) : pack_kernel<uint8_t> (pass->result),
      cover (pass->to.width, band->rows), *pass, *band);
}
