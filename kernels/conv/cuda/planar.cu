/* Float32 planes with few inputs to a group: RGB pictures, filters, and depthwise convolution in NCHW.
 *
 * A block reads its input once and makes every output channel from it. Lanes run along a row, so loads and stores are
 * coalesced at any width and alignment. The patch is stored column by column at an odd pitch: lanes then meet in no
 * bank, and a strip's inputs are at fixed offsets from one address. */
#include "windows.cuh"

/* With one plane a thread's copies run along the pixels, and with more along the planes, which share the arithmetic. */
CUDET_DEVICE void
copy_planes (char *to, const CudetWindows &windows, Tile tile, const float *planes, int count)
{
  const CudetConvTensor &input = windows.operands.input;
  const auto describe = [&] (CudetPatchPixel pixel, int plane) {
    return Copy{ to + plane * windows.channel_bytes + pixel.target,
      planes + ((ptrdiff_t) plane * input.channel + pixel.source), pixel.source < 0 };
  };
  if (count == 1)
    return copy_pieces<4> ((int) threadIdx.x, (int) blockDim.x, windows.patch.pixels, 4,
        [&] (int index) { return describe (find_pixel (windows.patch, tile, input.pixel, index), 0); });
#pragma unroll 1
  for (int index = (int) threadIdx.x; index < windows.patch.pixels; index += (int) blockDim.x) {
    const CudetPatchPixel pixel = find_pixel (windows.patch, tile, input.pixel, index);
    copy_pieces<4> (0, 1, count, 4, [&] (int plane) { return describe (pixel, plane); });
  }
}

template <int Channels, int Strip, int Taps, int Phases>
static __global__ void
__launch_bounds__ (CUDET_WINDOW_MAX_THREADS, 3) conv_planar (const CudetWindows windows)
{
  const CudetPatch &patch = windows.patch;
  const CudetConvTensor &input = windows.operands.input;
  const WindowsBlock block = start_block (windows);
  cudet_wait_for_inputs ();
  cudet_let_next_start ();

  const float *planes = cudet_keep (
      static_cast<const float *> (input.data) + block.tile.image * input.image + block.first_input * input.channel);
  const int inputs = min (windows.block_inputs, windows.input_channels - block.first_input);
  copy_planes (block.patch, windows, block.tile, planes, inputs);
  wait_for_all_copies ();

  const auto read = [] (const char *address) {
    Pack<float, Channels> values;
#pragma unroll
    for (float &value : values.at)
      value = *reinterpret_cast<const float *> (address);
    return values;
  };
  Epilogue<float, Channels, Stores::SCATTERED> epilogue = { windows.operands.epilogue };
#pragma unroll 1
  for (int item = (int) threadIdx.x; item < windows.strips * windows.block_sets.value; item += (int) blockDim.x) {
    const CudetDivision column = cudet_divide (item, patch.x.tile);
    const CudetDivision set = cudet_divide (column.quotient, windows.block_sets);
    const CudetDivision group = cudet_divide (set.remainder, windows.group_sets);
    const int x = column.remainder, y = set.quotient * Strip;
    const int first_input = group.quotient * windows.group_inputs, in_group = group.remainder * Channels;
    if (y >= patch.y.outputs - block.tile.y || x >= patch.x.outputs - block.tile.x || first_input >= inputs)
      continue;

    StripSums<Strip, Channels, Taps, Phases, decltype (read)> strip = { windows,
      block.patch + first_input * windows.channel_bytes + x * patch.x.slot_bytes + y * (int) sizeof (float),
      block.weights + set.remainder * Channels, windows.group_inputs, sizeof (float), read };
    strip.add_all ();

    epilogue.aim (block.tile.image, block.first_output + group.quotient * windows.group_outputs.value + in_group,
        windows.group_outputs.value - in_group);
    finish_strip (epilogue, strip.sums, patch, block.tile, y, x);
  }
}

template <int Strip, int Taps = 0, int Phases = 1>
static auto
kernel_for_set (int channels)
{
  return channels == 1 ? conv_planar<1, Strip, Taps, Phases>
      : channels == 2  ? conv_planar<2, Strip, Taps, Phases>
                       : conv_planar<4, Strip, Taps, Phases>;
}

static auto
kernel_for (const CudetWindows *windows)
{
  if (windows->strip == 1)
    return kernel_for_set<1> (windows->set_channels);
#define TRY(taps, phases)                                                   \
  if (windows->square_taps == (taps) && windows->square_phases == (phases)) \
    return kernel_for_set<CUDET_PLANAR_STRIP, taps, phases> (windows->set_channels);
  CUDET_PLANAR_SQUARES (TRY)
  return kernel_for_set<CUDET_PLANAR_STRIP> (windows->set_channels);
}

CUDET_LAUNCHER
cudet_conv_planar_launch (const CudetQueue *queue, const CudetWindows *windows)
{
  launch_grid (queue, kernel_for (windows), *windows);
}
