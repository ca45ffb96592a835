/* Depthwise convolution and other small groups, in NHWC.
 *
 * Memory bounds these, or else the launch. All of a block's input is requested at once, so it waits for memory once
 * whatever the kernel's size. Lanes run along the channels and then the columns, as the patch and the output do, so
 * neither has a conflict or a gap. */
#include "windows.cuh"

/* The inputs of a set's four sums, from the address of the first one's. */
template <typename Input, CudetGroupsKind Kind> struct SetReader {
  static constexpr bool reads_vectors = Kind == CUDET_GROUPS_DEPTHWISE || Kind == CUDET_GROUPS_PAIRS;
  int inputs[4]; /* in the block's channels */

  __device__ __forceinline__ SetReader (const CudetWindows &windows, int set, int outputs)
  {
#pragma unroll
    for (int i = 0; i < 4; i++) {
      const int sum = set * 4 + (Kind == CUDET_GROUPS_MIXED ? min (i, outputs - 1) : 0);
      inputs[i] = reads_vectors ? sum : cudet_divide (sum, windows.group_outputs).quotient * windows.group_inputs;
    }
  }

  __device__ __forceinline__ Pack<float, 4> operator() (const char *address) const
  {
    const Input *from = reinterpret_cast<const Input *> (address);
    Words<Input, 4> elements = {};
    if constexpr (reads_vectors)
      elements = elements.load (from);
    Pack<float, 4> values;
#pragma unroll
    for (int i = 0; i < 4; i++)
      values.at[i] = reads_vectors ? elements[i] : (float) from[inputs[i] - inputs[0]];
    return values;
  }
};

template <typename Input, CudetGroupsKind Kind, int Strip, int Taps, int Phases>
static __global__ void
__launch_bounds__ (CUDET_WINDOW_MAX_THREADS, 3) conv_grouped (const CudetWindows windows)
{
  constexpr int set_outputs = Kind == CUDET_GROUPS_PAIRS ? 2 : 4, size = sizeof (Input);
  using Reader = SetReader<Input, Kind>;
  const CudetPatch &patch = windows.patch;
  const WindowsBlock block = start_block (windows);
  auto *pixels = reinterpret_cast<CudetPatchPixel *> (block.patch + patch.bytes);
  list_pixels (pixels, patch, block.tile, windows.operands.input.pixel);
  PatchCopier<Input, 16> copier;
  copier.prepare (patch, windows.operands.input, block.tile, block.first_input);

  /* A thread keeps to one set. */
  const CudetDivision thread = cudet_divide ((int) threadIdx.x, windows.block_sets);
  const int channel = block.first_output + thread.remainder * set_outputs, outputs = windows.output_channels - channel;
  const int strips = thread.quotient < windows.strips_at_once && outputs > 0 ? windows.strips : 0;
  const Reader reader (windows, thread.remainder, max (outputs, 1));
  const int set = cudet_keep (thread.remainder), first_input = cudet_keep (reader.inputs[0]);
  Epilogue<Input, set_outputs, Taps ? Stores::PLAIN : Stores::ANY> epilogue = { windows.operands.epilogue };
  epilogue.aim (block.tile.image, channel, outputs);
  __syncthreads ();

  cudet_wait_for_inputs ();
  cudet_let_next_start ();
  copier.copy (
      block.patch, patch, pixels, { 0, patch.x.slot_bytes, (windows.input_channels - block.first_input) * size });
  wait_for_all_copies ();

#pragma unroll 1
  for (int index = thread.quotient; index < strips; index += windows.strips_at_once) {
    const CudetDivision place = cudet_divide (index, patch.x.tile);
    const int x = place.remainder, y = place.quotient * Strip;
    if (y >= patch.y.outputs - block.tile.y || x >= patch.x.outputs - block.tile.x)
      continue;
    StripSums<Strip, 4, Taps, Phases, Reader> strip = { windows,
      block.patch + y * patch.y.slot_bytes + x * patch.x.slot_bytes + first_input * size, block.weights + set * 4,
      Reader::reads_vectors ? 1 : windows.group_inputs, patch.y.slot_bytes, reader };
    strip.add_all ();

    float values[Strip][set_outputs];
#pragma unroll
    for (int row = 0; row < Strip; row++)
#pragma unroll
      for (int i = 0; i < set_outputs; i++)
        values[row][i] =
            set_outputs == 4 ? strip.sums[row][i] : strip.sums[row][2 * i % 4] + strip.sums[row][2 * i % 4 + 1];
    finish_strip (epilogue, values, patch, block.tile, y, x);
  }
  epilogue.report_overflow ();
}

template <typename Input, CudetGroupsKind Kind, int Taps = 0, int Phases = 1>
static auto
kernel_for_strip (int strip)
{
  return strip == 1 ? conv_grouped<Input, Kind, 1, Taps, Phases>
                    : conv_grouped<Input, Kind, CUDET_GROUPED_STRIP, Taps, Phases>;
}

template <typename Input>
static auto
kernel_for (const CudetWindows *windows)
{
  if (windows->kind == CUDET_GROUPS_PAIRS)
    return kernel_for_strip<Input, CUDET_GROUPS_PAIRS> (windows->strip);
  if (windows->kind == CUDET_GROUPS_SHARED)
    return kernel_for_strip<Input, CUDET_GROUPS_SHARED> (windows->strip);
  if (windows->kind == CUDET_GROUPS_MIXED)
    return kernel_for_strip<Input, CUDET_GROUPS_MIXED> (windows->strip);
#define TRY(taps, phases)                                                                                          \
  if (windows->operands.epilogue.is_plain && windows->square_taps == (taps) && windows->square_phases == (phases)) \
    return kernel_for_strip<Input, CUDET_GROUPS_DEPTHWISE, taps, phases> (windows->strip);
  CUDET_DEPTHWISE_SQUARES (TRY)
  return kernel_for_strip<Input, CUDET_GROUPS_DEPTHWISE> (windows->strip);
}

CUDET_LAUNCHER
cudet_conv_grouped_launch (const CudetQueue *queue, const CudetWindows *windows, CudetType input_type)
{
  launch_grid (
      queue, input_type == CUDET_TYPE_F16 ? kernel_for<__half> (windows) : kernel_for<float> (windows), *windows);
}
