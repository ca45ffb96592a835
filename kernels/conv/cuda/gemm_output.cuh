/* Takes a gemm block's sums from shared memory to the output.
 *
 * There the split's parts meet, threads can take the sums in the order that stores best, and the code for it is a short
 * loop whatever the warp's tile. */
#pragma once

#include "epilogue.cuh"
#include "patch.cuh"

template <typename Input> struct GemmOutput {
  const CudetGemm &gemm;
  char *shared;
  Tile tile;
  int group, first_octet;

  __device__ __forceinline__ int *pixels () const { return reinterpret_cast<int *> (shared + gemm.outputs_offset); }

  /* Each part of the split has two halves. */
  __device__ __forceinline__ float4 *sums_of (int octet, int half) const
  {
    return reinterpret_cast<float4 *> (shared + gemm.stages_offset) + half * gemm.half_pitch + octet * gemm.octet_pitch;
  }

  __device__ __forceinline__ void list_pixels () const
  {
    const CudetPatch &patch = gemm.patch;
#pragma unroll 1
    for (int index = (int) threadIdx.x; index < gemm.tile_pixels; index += (int) blockDim.x) {
      const CudetDivision place = cudet_divide (index, patch.x.tile);
      const bool exists = place.quotient < patch.y.outputs - tile.y && place.remainder < patch.x.outputs - tile.x;
      pixels ()[index] = exists ? (tile.y + place.quotient) * patch.x.outputs + tile.x + place.remainder : -1;
    }
  }

  /* Brings the residual near while the sums are made. */
  __device__ __forceinline__ void request_residual () const
  {
    const CudetConvTensor &residual = gemm.operands.epilogue.residual;
    if (!gemm.operands.epilogue.is_plain || !residual.data)
      return;
    const CudetDivision thread = cudet_divide ((int) threadIdx.x, gemm.store_lanes);
    const int channel = group * gemm.group_outputs + min (first_octet + thread.remainder, gemm.group_octets - 1) * 8;
    const Input *from = static_cast<const Input *> (residual.data) + tile.image * residual.image + channel;
#pragma unroll 1
    for (int index = thread.quotient; index < gemm.tile_pixels; index += gemm.store_rows)
      cudet_prefetch (from + max (pixels ()[index], 0) * residual.pixel);
  }

  /* `read` gives the values of one part, from a distance in float4. */
  template <int Rows, int Count, typename Read>
  __device__ __forceinline__ void add_parts (float (&values)[Rows][Count], Read read) const
  {
    read (values, 0);
#pragma unroll 1
    for (int part = 1; part < gemm.split; part++) {
      float more[Rows][Count];
      read (more, 2 * part * gemm.half_pitch);
#pragma unroll
      for (int i = 0; i < Rows * Count; i++)
        values[i / Count][i % Count] += more[i / Count][i % Count];
    }
  }

  /* A thread keeps to one octet, which it stores as a vector. */
  __device__ __forceinline__ void finish_octets () const
  {
    const CudetDivision thread = cudet_divide ((int) threadIdx.x, gemm.store_lanes);
    const int octet = first_octet + thread.remainder;
    if (thread.quotient >= gemm.store_rows || octet >= gemm.group_octets)
      return;
    Epilogue<Input, 8, Stores::PLAIN> epilogue = { gemm.operands.epilogue };
    epilogue.aim (tile.image, group * gemm.group_outputs + octet * 8, 8);
    const float4 *sums = sums_of (thread.remainder, 0);
#pragma unroll 1
    for (int index = thread.quotient; index < gemm.tile_pixels; index += gemm.store_rows) {
      const int pixel = pixels ()[index];
      float values[1][8];
      add_parts (values, [&] (float (&to)[1][8], int distance) {
        const float4 halves[] = { sums[index + distance], sums[index + distance + gemm.half_pitch] };
        memcpy (to, halves, sizeof to);
      });
      epilogue.finish (values, { pixel });
    }
    epilogue.report_overflow ();
  }

  /* A thread takes one channel of four pixels, so a warp's stores are next to each other at any alignment. */
  __device__ __forceinline__ void finish_channels () const
  {
    constexpr int rows = 4;
    const CudetDivision thread = cudet_divide ((int) threadIdx.x, gemm.store_lanes);
    if (thread.quotient >= gemm.store_rows)
      return;
    const bool is_planar = sizeof (Input) == 4 && gemm.is_planar;
    const int pixel_step = is_planar ? gemm.store_lanes.value : gemm.store_rows;
    const int channel_step = is_planar ? gemm.store_rows : gemm.store_lanes.value;
    const int channels = min (8 * gemm.block_octets, gemm.group_outputs - 8 * first_octet);
    Epilogue<Input, 1, Stores::SCATTERED> epilogue = { gemm.operands.epilogue };
#pragma unroll 1
    for (int channel = is_planar ? thread.quotient : thread.remainder; channel < channels; channel += channel_step) {
      epilogue.aim (tile.image, group * gemm.group_outputs + 8 * first_octet + channel, 1);
      const float *sums = reinterpret_cast<const float *> (sums_of (channel >> 3, channel >> 2 & 1)) + (channel & 3);
#pragma unroll 1
      for (int first = is_planar ? thread.remainder : thread.quotient; first < gemm.tile_pixels;
          first += rows * pixel_step) {
        int indices[rows], places[rows];
#pragma unroll
        for (int row = 0; row < rows; row++) {
          const int index = first + row * pixel_step;
          indices[row] = min (index, gemm.tile_pixels - 1);
          places[row] = index < gemm.tile_pixels ? pixels ()[index] : -1;
        }
        float values[rows][1];
        add_parts (values, [&] (float (&to)[rows][1], int distance) {
#pragma unroll
          for (int row = 0; row < rows; row++)
            to[row][0] = sums[4 * (indices[row] + distance)];
        });
        epilogue.finish (values, places);
      }
    }
    epilogue.report_overflow ();
  }

  __device__ __forceinline__ void finish () const
  {
    if (gemm.operands.epilogue.is_plain)
      finish_octets ();
    else
      finish_channels ();
  }
};
