/* Convolution as long dot products, for few outputs, few pixels, or windows too large for shared memory.
 *
 * A team of threads shares each sum, reading 16 bytes each straight from global memory. So a deep layer of a few
 * pixels still fills the GPU, one output costs no more than one, and a tiny layer waits for memory once. */
#include "epilogue.cuh"
#include "launch.cuh"

template <typename Input, int Pixels, int Outputs> struct DotTeam {
  static constexpr int width = 16 / sizeof (Input);
  /* A small tile needs several vectors under way to hide their delay. */
  static constexpr int together = CUDET_DOT_TOGETHER (Pixels, Outputs);
  using Vector = Words<Input, width>;

  struct Window {
    const Input *image;         /* at the group's first channel */
    unsigned top, left, offset; /* of its corner, which may be before the picture's */
  };

  const CudetDot &dot;
  int member = 0, first_pixel = 0, first_output = 0, outputs = 0; /* the last two are the block's */
  Window windows[Pixels] = {};
  const Input *weights[Outputs] = {};
  float sums[Pixels][Outputs] = {};

  /* Past the last pixel or output, a team repeats it. */
  __device__ __forceinline__ void find_place ()
  {
    const CudetConvParams &params = dot.shape.params;
    const CudetConvTensor &input = dot.operands.input;
    const CudetDivision column = cudet_divide ((int) blockIdx.x, dot.group_blocks);
    const CudetDivision group = cudet_divide (column.quotient, dot.groups);
    member = (int) threadIdx.x & (dot.team - 1);
    first_pixel = group.quotient * dot.block_pixels;
    first_output = group.remainder * dot.shape.group_outputs + column.remainder * Outputs;
    outputs = min (dot.shape.group_outputs - column.remainder * Outputs, Outputs);
#pragma unroll
    for (int i = 0; i < Outputs; i++)
      weights[i] = cudet_keep (static_cast<const Input *> (dot.operands.weights) +
          (size_t) (first_output + min (i, outputs - 1)) * dot.vectors * width);
#pragma unroll
    for (int i = 0; i < Pixels; i++) {
      const int in_block = min ((int) (threadIdx.x >> dot.team_shift) * Pixels + i, dot.pixels - 1 - first_pixel);
      const CudetDivision x = cudet_divide (first_pixel + in_block, dot.output_width);
      const CudetDivision y = cudet_divide (x.quotient, dot.output_height);
      const unsigned top = y.remainder * params.stride_y - params.pad_top;
      const unsigned left = x.remainder * params.stride_x - params.pad_left;
      windows[i] = { cudet_keep (static_cast<const Input *> (input.data) + y.quotient * input.image +
                         group.remainder * dot.shape.group_inputs * input.channel),
        cudet_keep (top), cudet_keep (left), cudet_keep ((top * params.width + left) * input.pixel) };
    }
  }

  struct Terms {
    Vector inputs[Pixels], factors[Outputs];
  };

  template <bool Whole> __device__ __forceinline__ Terms load (int vector) const
  {
    const CudetConvParams &params = dot.shape.params;
    const CudetConvTensor &input = dot.operands.input;
    const int last = dot.vectors - 1, index = min (vector, last), pitch = Whole ? 1 : input.channel;
    const CudetDivision chunk = cudet_divide (index >> dot.chunk_shift, dot.taps);
    const CudetDivision tap = cudet_divide (chunk.remainder, dot.kernel_width);
    const unsigned channel =
        (((unsigned) chunk.quotient << dot.chunk_shift) + (index & ((1 << dot.chunk_shift) - 1))) * width;
    const unsigned down = tap.quotient * params.dilation_y, across = tap.remainder * params.dilation_x;
    const unsigned offset = (down * params.width + across) * input.pixel + channel * pitch;
    const int channels = vector > last ? 0 : (int) (dot.shape.group_inputs - channel);

    Terms terms = {};
#pragma unroll
    for (int i = 0; i < Outputs; i++)
      if (channels > 0)
        terms.factors[i] = Vector::load (weights[i] + (size_t) index * width);
#pragma unroll
    for (int i = 0; i < Pixels; i++) {
      const Window &window = windows[i];
      const bool is_inside =
          window.top + down < (unsigned) params.height && window.left + across < (unsigned) params.width;
      const Input *from = window.image + (window.offset + offset);
      if constexpr (Whole) {
        if (is_inside && channels > 0)
          terms.inputs[i] = Vector::load (from);
      } else {
#pragma unroll
        for (int j = 0; j < width; j++, from += pitch)
          if (is_inside && j < channels)
            terms.inputs[i].load_one (j, from);
      }
    }
    return terms;
  }

  template <bool Whole> __device__ __forceinline__ void multiply ()
  {
    constexpr int turns = Whole ? together : 1;
#pragma unroll 1
    for (int vector = member; vector < dot.vectors; vector += turns * dot.team) {
      Terms terms[turns];
#pragma unroll
      for (int turn = 0; turn < turns; turn++)
        terms[turn] = load<Whole> (vector + turn * dot.team);
#pragma unroll
      for (const Terms &some : terms)
#pragma unroll
        for (int j = 0; j < width; j++)
#pragma unroll
          for (int pixel = 0; pixel < Pixels; pixel++)
#pragma unroll
            for (int output = 0; output < Outputs; output++)
              sums[pixel][output] = fmaf (some.inputs[pixel][j], some.factors[output][j], sums[pixel][output]);
    }
  }

  using Sums = Pack<float, Outputs>;

  /* Leaves each warp's part of each team's sums in shared memory. */
  __device__ __forceinline__ void share_sums (Sums *parts)
  {
#pragma unroll 1
    for (int distance = min (dot.team, 32) / 2; distance; distance /= 2)
#pragma unroll
      for (auto &row : sums)
#pragma unroll
        for (float &sum : row)
          sum += __shfl_xor_sync (~0U, sum, distance);
    if (member % 32 == 0) {
#pragma unroll
      for (int pixel = 0; pixel < Pixels; pixel++) {
        Sums part;
        memcpy (&part, sums[pixel], sizeof part);
        parts[member / 32 * dot.block_pixels + (threadIdx.x >> dot.team_shift) * Pixels + pixel] = part;
      }
    }
    __syncthreads ();
  }
};

/* The block's first threads finish one pixel each. */
template <typename Input, int Pixels, int Outputs>
static __global__ void
__launch_bounds__ (CUDET_DOT_MAX_THREADS, 1) conv_dot (const CudetDot dot)
{
  using Team = DotTeam<Input, Pixels, Outputs>;
  Team team = { dot };
  team.find_place ();
  const auto *bias =
      reinterpret_cast<const float *> (static_cast<const char *> (dot.operands.weights) + dot.bias_offset);
  float values[1][Outputs];
#pragma unroll
  for (int i = 0; i < Outputs; i++)
    values[0][i] = bias[team.first_output + min (i, team.outputs - 1)];
  cudet_wait_for_inputs ();
  cudet_let_next_start ();

  if (dot.reads_vectors)
    team.template multiply<true> ();
  else
    team.template multiply<false> ();
  auto *parts = cudet_shared<typename Team::Sums> ();
  team.share_sums (parts);
  if ((int) threadIdx.x >= min (dot.block_pixels, dot.pixels - team.first_pixel))
    return;

  parts += threadIdx.x;
#pragma unroll 1
  for (int member = 0; member < dot.team; member += 32, parts += dot.block_pixels) {
    const auto part = *parts;
#pragma unroll
    for (int i = 0; i < Outputs; i++)
      values[0][i] += part.at[i];
  }
  const CudetDivision place = cudet_divide (team.first_pixel + (int) threadIdx.x, dot.image_pixels);
  Epilogue<Input, Outputs, Outputs == 1 ? Stores::SCATTERED : Stores::ANY> epilogue = { dot.operands.epilogue };
  epilogue.aim (place.quotient, team.first_output, team.outputs);
  epilogue.finish (values, { place.remainder });
  epilogue.report_overflow ();
}

CUDET_LAUNCHER
cudet_conv_dot_launch (const CudetQueue *queue, const CudetDot *dot)
{
  const bool is_half = dot->shape.params.input_type == CUDET_TYPE_F16;
#define LAUNCH(pixels, outputs, registers)                            \
  if (dot->team_pixels == (pixels) && dot->team_outputs == (outputs)) \
    launch_grid (queue, is_half ? conv_dot<__half, pixels, outputs> : conv_dot<float, pixels, outputs>, *dot);
  CUDET_DOT_TILES (LAUNCH)
}
