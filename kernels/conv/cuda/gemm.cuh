/* Convolution as a matrix product of pixels and output channels, for float16 and float32 alike.
 *
 * The input channels pass through shared memory in slabs. A slab's patch is fetched once and serves every tap, which
 * spares a 3x3 kernel most of its traffic. The tables and the first weights are in place before the input is ready,
 * so a small layer waits for memory once.
 *
 * Only a warp's tile is fixed when this is compiled. The host arranges the warps and sizes the slabs, and only
 * the split changes the order in which a sum takes its steps. */
#pragma once

#include "gemm_output.cuh"
#include "launch.cuh"
#include "patch.cuh"

/* `Warp` multiplies. It has:
 *   Input, product, rows (of 16 pixels), columns (of 8 channels);
 *   sum_row (lane), sum_column (lane): a lane holds rows r and r + 8, and columns 2c and 2c + 1, of each 16 x 8 sums;
 *   sources, source_pixel (lane, source), source_byte (lane), weight_byte (lane): where the lane reads;
 *   Operands, load (operands, patch, offsets of the sources, weights), multiply (sums, operands). */
template <typename Warp> struct GemmBlock {
  using Input = typename Warp::Input;
  static constexpr int step_taps = cudet_product_sizes (Warp::product).taps;
  static constexpr int chunk_bytes = cudet_product_sizes (Warp::product).chunk_bytes;
  static constexpr int octet_bytes = cudet_product_sizes (Warp::product).octet_bytes;

  const CudetGemm &gemm;
  char *shared = cudet_shared<char> ();
  unsigned lane = threadIdx.x % 32;
  Tile tile = {};
  int group = 0, first_octet = 0;               /* the block's, and within the group */
  int warp_pixel = 0, warp_octet = 0, part = 0; /* the warp's, and within the block */
  const uint4 *weights = nullptr;               /* the block's, in the first step */
  PatchCopier<Input, step_taps == 1 ? 16 : chunk_bytes> copier = {};
  int sources[Warp::sources] = {};
  float sums[Warp::rows][Warp::columns][4] = {};

  __device__ __forceinline__ CudetPatchPixel *pixels () const { return reinterpret_cast<CudetPatchPixel *> (shared); }
  __device__ __forceinline__ GemmOutput<Input> output () const { return { gemm, shared, tile, group, first_octet }; }
  __device__ __forceinline__ char *stage (int index) const
  {
    return shared + gemm.stages_offset + index * gemm.stage_bytes;
  }
  __device__ __forceinline__ int steps_of (int slab) const
  {
    return min (gemm.slab_steps, gemm.steps - slab * gemm.slab_steps);
  }

  /* The offsets of the steps that one warp takes in a slab. They start at an odd index, so the rest come in pairs. */
  __device__ __forceinline__ int *step_offsets (int first_step, int tap) const
  {
    return reinterpret_cast<int *> (shared + gemm.steps_offset) + (first_step * step_taps + tap) * gemm.step_pitch + 1;
  }

  /* Blocks that read the same patch are neighbours, so that it is in the cache for all but the first. */
  __device__ __forceinline__ void find_place ()
  {
    const CudetDivision column = cudet_divide ((int) blockIdx.x, gemm.column_blocks);
    const CudetDivision in_groups = cudet_divide (column.quotient, gemm.groups);
    tile = find_tile (gemm.patch, in_groups.quotient);
    group = in_groups.remainder;
    first_octet = column.remainder * gemm.block_octets;
    weights = cudet_keep (static_cast<const uint4 *> (gemm.operands.weights) +
        (size_t) (group * gemm.group_octets + first_octet) * (octet_bytes / 16));

    const CudetDivision down = cudet_divide ((int) (threadIdx.x / 32), gemm.row_warps);
    const CudetDivision across = cudet_divide (down.quotient, gemm.column_warps);
    warp_pixel = down.remainder * Warp::rows * 16;
    warp_octet = cudet_keep (across.remainder * Warp::columns);
    part = cudet_keep (across.quotient);
  }

  __device__ __forceinline__ void start_sums ()
  {
    const auto *bias =
        reinterpret_cast<const float2 *> (static_cast<const char *> (gemm.operands.weights) + gemm.bias_offset) +
        ((size_t) (group * gemm.group_octets + first_octet + warp_octet) * 4 + Warp::sum_column (lane));
#pragma unroll
    for (int column = 0; column < Warp::columns; column++) {
      const float2 pair = part ? float2{} : bias[column * 4];
#pragma unroll
      for (int row = 0; row < Warp::rows; row++) {
        sums[row][column][0] = sums[row][column][2] = pair.x;
        sums[row][column][1] = sums[row][column][3] = pair.y;
      }
    }
  }

  __device__ __forceinline__ void list_steps () const
  {
    const CudetPatch &patch = gemm.patch;
#pragma unroll 1
    for (int index = (int) threadIdx.x; index < gemm.slab_steps * step_taps; index += (int) blockDim.x) {
      const CudetDivision chunk = cudet_divide (index, gemm.taps);
      const CudetDivision tap = cudet_divide (chunk.remainder, patch.x.taps);
      const int step = index / step_taps;
      /* A narrow product has one chunk. Its last step is filled up with the first taps, under weights of zero. */
      step_offsets (step & (gemm.split - 1), index % step_taps)[step >> gemm.split_shift] =
          (step_taps > 1 ? 0 : chunk.quotient * chunk_bytes) + tap_offset (patch.y, tap.quotient) +
          tap_offset (patch.x, tap.remainder);
    }
  }

  __device__ __forceinline__ void find_sources ()
  {
    const CudetPatch &patch = gemm.patch;
#pragma unroll
    for (int source = 0; source < Warp::sources; source++) {
      const int pixel = min (warp_pixel + Warp::source_pixel (lane, source), gemm.tile_pixels - 1);
      const CudetDivision place = cudet_divide (pixel, patch.x.tile);
      sources[source] = cudet_keep (
          place.quotient * patch.y.slot_bytes + place.remainder * patch.x.slot_bytes + Warp::source_byte (lane));
    }
  }

  __device__ __forceinline__ void copy_weights (int slab, char *to) const
  {
    const int all_pieces = gemm.all_octets * (octet_bytes / 16), others = all_pieces - gemm.step_pieces.value;
    const uint4 *from = cudet_keep (weights + (size_t) (unsigned) (slab * gemm.slab_steps) * (unsigned) all_pieces);
    to += gemm.patch.bytes;
    copy_pieces<16> (
        (int) threadIdx.x, (int) blockDim.x, steps_of (slab) * gemm.step_pieces.value, 16, [&] (int piece) {
          return Copy{ to + piece * 16,
            from + (piece + (unsigned) cudet_divide (piece, gemm.step_pieces).quotient * others), false };
        });
  }

  __device__ __forceinline__ void copy_input (int slab, char *to) const
  {
    const int chunk = slab * gemm.slab_chunks, start = chunk * chunk_bytes;
    copier.copy (to, gemm.patch, pixels (),
        { start, min (gemm.slab_chunks, gemm.chunks - chunk) * chunk_bytes,
            gemm.group_inputs * (int) sizeof (Input) - start });
  }

  /* One step's operands are on their way to registers while the step before is multiplied. */
  __device__ __forceinline__ void multiply (int slab, const char *patch)
  {
    const int first = (part - slab * gemm.slab_steps) & (gemm.split - 1), step_bytes = gemm.step_pieces.value * 16;
    int steps = (steps_of (slab) - first + gemm.split - 1) >> gemm.split_shift;
    if (!steps)
      return;
    const char *factors =
        patch + gemm.patch.bytes + first * step_bytes + warp_octet * octet_bytes + Warp::weight_byte (lane);
    const auto load = [&] (typename Warp::Operands &operands, int offset) {
      Warp::load (operands, patch + offset, sources, factors);
      factors += step_bytes << gemm.split_shift;
    };

    const int *offsets = step_offsets (first, lane % step_taps);
    const int2 *pairs = reinterpret_cast<const int2 *> (offsets + 1);
    int2 pair = *pairs;
    typename Warp::Operands even, odd;
    load (even, *offsets);
#pragma unroll 1
    for (; steps > 2; steps -= 2) {
      load (odd, pair.x);
      Warp::multiply (sums, even);
      load (even, pair.y);
      pair = *++pairs;
      Warp::multiply (sums, odd);
    }
    if (steps == 2)
      load (odd, pair.x);
    Warp::multiply (sums, even);
    if (steps == 2)
      Warp::multiply (sums, odd);
  }

  /* The first slabs' weights join the first slab's group of copies. */
  __device__ __forceinline__ void run_slabs ()
  {
    int index = 0, slab = -gemm.stages;
#pragma unroll 1
    do {
      if (slab >= 0) {
        if (gemm.stages == 3)
          cudet_copy_wait<2> ();
        else if (gemm.stages == 2)
          cudet_copy_wait<1> ();
        else
          cudet_copy_wait<0> ();
        __syncthreads ();
        multiply (slab, stage (index));
        __syncthreads ();
      }
      if (slab + gemm.stages < gemm.slabs) {
        copy_input (slab + gemm.stages, stage (index));
        if (slab + gemm.stages == gemm.slabs - 1)
          output ().request_residual ();
        if (slab >= 0)
          copy_weights (slab + gemm.stages, stage (index));
      }
      cudet_copy_commit ();
      index = index + 1 == gemm.stages ? 0 : index + 1;
    } while (++slab < gemm.slabs);
  }

  __device__ __forceinline__ void finish () const
  {
    const unsigned pair = Warp::sum_column (lane);
    float4 *quads = output ().sums_of (warp_octet, 2 * part + pair / 2) + warp_pixel + Warp::sum_row (lane);
#pragma unroll
    for (int column = 0; column < Warp::columns; column++, quads += gemm.octet_pitch) {
      float2 *to = reinterpret_cast<float2 *> (quads) + pair % 2;
#pragma unroll
      for (int row = 0; row < Warp::rows; row++) {
        to[row * 32] = { sums[row][column][0], sums[row][column][1] };
        to[row * 32 + 16] = { sums[row][column][2], sums[row][column][3] };
      }
    }
    __syncthreads ();
    output ().finish ();
  }

  /* All that needs no input. */
  __device__ __forceinline__ void prepare ()
  {
    find_place ();
#pragma unroll 1
    for (int slab = 0; slab < gemm.stages; slab++)
      copy_weights (slab, stage (slab));
    start_sums ();
    list_pixels (pixels (), gemm.patch, tile, gemm.operands.input.pixel);
    list_steps ();
    output ().list_pixels ();
    find_sources ();
    copier.prepare (gemm.patch, gemm.operands.input, tile, group * gemm.group_inputs);
    __syncthreads ();
  }
};

template <typename Warp, int Registers>
static __global__ void __launch_bounds__ (32 * CUDET_GEMM_MAX_WARPS (Registers, CUDET_BUILT_CAPABILITY), 1)
    conv_gemm (const CudetGemm gemm)
{
  GemmBlock<Warp> block = { gemm };
  block.prepare ();
  cudet_wait_for_inputs ();
  cudet_let_next_start ();
  block.run_slabs ();
  block.finish ();
}

template <typename Warp, int Registers>
static void
launch_if_chosen (const CudetQueue *queue, const CudetGemm *gemm)
{
  if (gemm->product == Warp::product && gemm->rows == Warp::rows && gemm->columns == Warp::columns)
    launch_grid (queue, conv_gemm<Warp, Registers>, *gemm);
}
