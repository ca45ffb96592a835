/* Finds a block's tile, and brings its patch to shared memory. */
#pragma once

#include "arguments.h"
#include "copy.cuh"

/* The image and the first output of a tile. */
struct Tile {
  int image, y, x;
};

CUDET_DEVICE Tile
find_tile (const CudetPatch &patch, int index)
{
  const CudetDivision across = cudet_divide (index, patch.x.tiles);
  const CudetDivision down = cudet_divide (across.quotient, patch.y.tiles);
  return { down.quotient, down.remainder * patch.y.tile.value, across.remainder * patch.x.tile.value };
}

CUDET_DEVICE int
tap_offset (const CudetPatchAxis &axis, int tap)
{
  const CudetDivision place = cudet_divide (tap * axis.tap_step, axis.phases);
  return (place.remainder * axis.phase_length.value + place.quotient) * axis.slot_bytes;
}

/* The input row or column in a slot, or `axis.inputs` or more for a slot of zeros. */
CUDET_DEVICE unsigned
slot_input (const CudetPatchAxis &axis, int first_output, int slot)
{
  const CudetDivision place = cudet_divide (slot, axis.phase_length);
  const unsigned distance = (unsigned) place.remainder * axis.stride + (unsigned) place.quotient * axis.phase_step;
  return distance < (unsigned) axis.span ? first_output * axis.stride - axis.pad + distance : ~0U;
}

CUDET_DEVICE CudetPatchPixel
find_pixel (const CudetPatch &patch, Tile tile, int pixel_pitch, int index)
{
  const CudetDivision slot = cudet_divide (index, patch.x.slots);
  const unsigned y = slot_input (patch.y, tile.y, slot.quotient), x = slot_input (patch.x, tile.x, slot.remainder);
  const bool is_inside = y < (unsigned) patch.y.inputs && x < (unsigned) patch.x.inputs;
  return { is_inside ? (int) ((y * patch.x.inputs + x) * pixel_pitch) : -1,
    slot.quotient * patch.y.slot_bytes + slot.remainder * patch.x.slot_bytes };
}

/* Does the copies' arithmetic once, and before the input is ready. */
CUDET_DEVICE void
list_pixels (CudetPatchPixel *pixels, const CudetPatch &patch, Tile tile, int pixel_pitch)
{
#pragma unroll 1
  for (int index = (int) threadIdx.x; index < patch.pixels; index += (int) blockDim.x)
    pixels[index] = find_pixel (patch, tile, pixel_pitch, index);
}

/* A thread's share of the copies of a patch: some pieces of some pixels. It is worked out before the input is ready.
 * Pieces have `Widest` bytes where the input's alignment allows. */
template <typename Input, int Widest> struct PatchCopier {
  const Input *input; /* the block's first channel, in the image's first pixel */
  int channel_pitch, first_byte, first_pixel, pixel_step;

  __device__ __forceinline__ void prepare (
      const CudetPatch &patch, const CudetConvTensor &tensor, Tile tile, int channel)
  {
    const CudetDivision thread = cudet_divide ((int) threadIdx.x, patch.lanes);
    channel_pitch = sizeof (Input) == 2 ? 1 : tensor.channel;
    input = cudet_keep (static_cast<const Input *> (tensor.data) + tile.image * tensor.image + channel * channel_pitch);
    pixel_step = patch.pixels_at_once;
    first_byte = cudet_keep (thread.remainder * patch.piece_bytes);
    first_pixel = cudet_keep (thread.quotient < pixel_step ? thread.quotient : patch.pixels);
  }

  /* Of each pixel's channels, in bytes. Those past the valid ones become zero and are not read: they may be NaN. */
  struct Range {
    int start, length, valid;
  };

  template <int Size>
  __device__ __forceinline__ void copy_in (
      char *to, const CudetPatch &patch, const CudetPatchPixel *pixels, Range range) const
  {
#pragma unroll 1
    for (int byte = first_byte; byte < range.length; byte += patch.lanes.value * Size) {
      const size_t channel = (unsigned) (range.start + byte) / sizeof (Input);
      const Input *from = cudet_keep (input + channel * channel_pitch);
      copy_pieces<Size> (
          first_pixel, pixel_step, patch.pixels, max (0, min (range.valid - byte, Size)), [&] (int index) {
            const CudetPatchPixel pixel = pixels[min (index, patch.pixels - 1)];
            return Copy{ to + byte + pixel.target, from + pixel.source, pixel.source < 0 };
          });
    }
  }

  __device__ __forceinline__ void copy (
      char *to, const CudetPatch &patch, const CudetPatchPixel *pixels, Range range) const
  {
    if (patch.piece_bytes == Widest)
      copy_in<Widest> (to, patch, pixels, range);
    else if (sizeof (Input) == 4 || patch.piece_bytes == 4)
      copy_in<4> (to, patch, pixels, range);
    else
      copy_in<2> (to, patch, pixels, range);
  }
};
