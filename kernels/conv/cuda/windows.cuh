/* The sums of the grouped and the planar kernel, for windows with too few inputs to be a matrix product. */
#pragma once

#include "epilogue.cuh"
#include "launch.cuh"
#include "patch.cuh"

/* Where a block works. Its weights are on their way once this returns. */
struct WindowsBlock {
  Tile tile;
  int first_input, first_output;
  const float *weights;
  char *patch;
};

CUDET_DEVICE WindowsBlock
start_block (const CudetWindows &windows)
{
  const CudetDivision block = cudet_divide ((int) blockIdx.x, windows.channel_blocks);
  char *shared = cudet_shared<char> ();
  const auto *weights = cudet_keep (
      static_cast<const uint4 *> (windows.operands.weights) + (size_t) block.remainder * (windows.weight_bytes / 16U));
  copy_pieces<16> ((int) threadIdx.x, (int) blockDim.x, windows.weight_bytes / 16, 16,
      [&] (int piece) { return Copy{ shared + piece * 16, weights + piece, false }; });
  return { find_tile (windows.patch, block.quotient), block.remainder * windows.block_inputs,
    block.remainder * windows.block_outputs, reinterpret_cast<const float *> (shared), shared + windows.weight_bytes };
}

/* Finishes the strip at a place in the block's tile, as far as the picture goes. */
template <typename Finisher, int Strip, int Count>
CUDET_DEVICE void
finish_strip (Finisher &epilogue, float (&values)[Strip][Count], const CudetPatch &patch, Tile tile, int y, int x)
{
  int pixels[Strip];
#pragma unroll
  for (int row = 0; row < Strip; row++)
    pixels[row] = !row || row < patch.y.outputs - tile.y - y ? (tile.y + y + row) * patch.x.outputs + tile.x + x : -1;
  epilogue.finish (values, pixels);
}

/* A strip's sums. `Read` gives the `Channels` inputs for one tap, from the address of a pixel's channel.
 *
 * Taps in neighbouring slots, a run, slide along the strip: four rows of three taps read six inputs, not twelve.
 * Where `Taps` is not zero, the window is a square of so many taps in so many `Phases`, and its loops are unrolled.
 * The order of the terms is the same either way. */
template <int Strip, int Channels, int Taps, int Phases, typename Read> struct StripSums {
  using Values = Pack<float, Channels>;
  static constexpr int longest_run = 5;

  const CudetWindows &windows;
  const char *corner; /* of the first window, in the patch */
  const float *bias;
  int inputs, slot_bytes;
  Read read;
  float sums[Strip][Channels] = {};

  __device__ __forceinline__ int taps (const CudetPatchAxis &axis) const { return Taps ? Taps : axis.taps.value; }
  __device__ __forceinline__ int run_step () const { return Taps ? Phases : windows.patch.y.run_step; }

  __device__ __forceinline__ int offset (const CudetPatchAxis &axis, int tap) const
  {
    return Taps ? (tap % Phases * axis.phase_length.value + tap / Phases) * axis.slot_bytes : tap_offset (axis, tap);
  }

  /* A loop that runs at least once. */
  template <int Turns, typename Body> static __device__ __forceinline__ void repeat (int turns, Body body)
  {
    int turn = 0;
    if constexpr (Turns) {
#pragma unroll
      for (; turn < Turns; turn++)
        body (turn);
    } else {
#pragma unroll 1
      do
        body (turn);
      while (++turn < turns);
    }
  }

  template <int Length> __device__ __forceinline__ void add_run (int first_tap)
  {
    const CudetPatch &patch = windows.patch;
    if constexpr (Length > 1)
      if (first_tap + (Length - 1) * run_step () >= taps (patch.y))
        return add_run<Length - 1> (first_tap);

    const int tap_floats = taps (patch.x) * inputs * windows.row_floats;
    const float *weights = bias + windows.row_floats + first_tap * tap_floats;
    const char *row = corner + offset (patch.y, first_tap);
    repeat<Taps> (taps (patch.x), [&] (int tap_x) {
      const char *column = row + offset (patch.x, tap_x);
      repeat<0> (inputs, [&] (int) {
        Values values[Strip + Length - 1];
#pragma unroll
        for (int slot = 0; slot < Strip + Length - 1; slot++)
          values[slot] = read (column + slot * slot_bytes);
#pragma unroll
        for (int tap = 0; tap < Length; tap++) {
          const Values factors = *reinterpret_cast<const Values *> (weights + tap * run_step () * tap_floats);
#pragma unroll
          for (int y = 0; y < Strip; y++)
#pragma unroll
            for (int channel = 0; channel < Channels; channel++)
              sums[y][channel] = fmaf (values[y + tap].at[channel], factors.at[channel], sums[y][channel]);
        }
        column += windows.channel_bytes;
        weights += windows.row_floats;
      });
    });
  }

  __device__ __forceinline__ void add_all ()
  {
    const Values start = *reinterpret_cast<const Values *> (bias);
#pragma unroll
    for (auto &row : sums)
      memcpy (row, &start, sizeof row);
    repeat<Taps ? Phases : 0> (run_step (), [&] (int tap) {
#pragma unroll 1
      do
        add_run<Taps ? CUDET_DIVIDE_UP (Taps, Phases) : longest_run> (tap);
      while (Taps == 0 && (tap += longest_run * run_step ()) < taps (windows.patch.y));
    });
  }
};
