/* From a frame to a network's input on the GPU. */
#include "input_pixel.h"

namespace
{

constexpr int block_threads = 256;

template <bool Wide>
CUDET_DEVICE float
read_sample (const CudetSamples &samples, int x, int y)
{
  return (float) cudet_sample_read (
      cudet_samples_row (&samples, y >> samples.shift_y) + (unsigned) ((x >> samples.shift_x) * samples.step), Wide);
}

template <bool Wide, CudetColourModel Model>
CUDET_DEVICE CudetPixel
read_pixel (const CudetSamples (&samples)[3], int x, int y)
{
  constexpr bool coloured = Model != CUDET_COLOUR_GRAY;
  return { read_sample<Wide> (samples[0], x, y), coloured ? read_sample<Wide> (samples[1], x, y) : 0,
    coloured ? read_sample<Wide> (samples[2], x, y) : 0 };
}

CUDET_DEVICE void
store_pixel (const CudetInputArguments &arguments, size_t pixel, CudetPixel elements)
{
  const bool half = arguments.type == CUDET_TYPE_F16;
  if (arguments.pixel_pitch == 4 && half) {
    const __half2 halves[2] = { __floats2half2_rn (elements.first, elements.second),
      __floats2half2_rn (elements.third, 0) };
    uint2 words; /* which, unlike a pair of __half2, is stored in one instruction */
    memcpy (&words, halves, sizeof words);
    static_cast<uint2 *> (arguments.input)[pixel] = words;
  } else if (arguments.pixel_pitch == 4) {
    static_cast<float4 *> (arguments.input)[pixel] = make_float4 (elements.first, elements.second, elements.third, 0);
  } else {
#pragma unroll 1
    for (int element = 0; element < arguments.pixel_pitch; element++) {
      const float value = element == 0 ? elements.first : 0;
      if (half)
        static_cast<__half *> (arguments.input)[pixel * arguments.pixel_pitch + element] = __float2half_rn (value);
      else
        static_cast<float *> (arguments.input)[pixel * arguments.pixel_pitch + element] = value;
    }
  }
}

/* A thread makes one pixel. Its twelve loads are independent, so they cost one trip to memory, and only the rows that
 * have weight are read. The pixel leaves in one store. */
template <bool Wide, CudetColourModel Model>
__global__ void
__launch_bounds__ (block_threads) frame_to_input (const CudetInputArguments arguments)
{
  const int x = (int) (blockIdx.x * blockDim.x + threadIdx.x), y = (int) (blockIdx.y * blockDim.y + threadIdx.y);
  if (x >= arguments.x.length || y >= arguments.y.length)
    return;

  CudetPixel elements = { arguments.padding[0], arguments.padding[1], arguments.padding[2] };
  const int picture_x = x - arguments.x.picture_start, picture_y = y - arguments.y.picture_start;
  if ((unsigned) picture_x < (unsigned) arguments.x.picture_length &&
      (unsigned) picture_y < (unsigned) arguments.y.picture_length) {
    const CudetTap tap_x = cudet_input_tap (&arguments.x, picture_x), tap_y = cudet_input_tap (&arguments.y, picture_y);
    const auto row = [&] (int frame_y) {
      return cudet_input_between (&arguments.colour, Model,
          read_pixel<Wide, Model> (arguments.samples, tap_x.first, frame_y),
          read_pixel<Wide, Model> (arguments.samples, tap_x.second, frame_y), tap_x.weight);
    };
    elements = cudet_input_elements (&arguments, cudet_pixel_mix (row (tap_y.first), row (tap_y.second), tap_y.weight));
  }
  store_pixel (arguments, arguments.origin + x * arguments.x.step + y * arguments.y.step, elements);
}

template <bool Wide>
auto
kernel_for (CudetColourModel model)
{
  return model == CUDET_COLOUR_YUV ? frame_to_input<Wide, CUDET_COLOUR_YUV>
      : model == CUDET_COLOUR_RGB  ? frame_to_input<Wide, CUDET_COLOUR_RGB>
                                   : frame_to_input<Wide, CUDET_COLOUR_GRAY>;
}

} // namespace

CUDET_LAUNCHER
cudet_input_launch (const CudetQueue *queue, const CudetInputArguments *arguments)
{
  /* When rows become columns, a warp takes 8x4 pixels, so that its stores still fill whole sectors. */
  const int across = arguments->x.step == 1 || arguments->x.step == -1 ? 32 : 8, down = block_threads / across;
  const CudetLaunch launch = { dim3 (CUDET_DIVIDE_UP (arguments->x.length, across),
                                   CUDET_DIVIDE_UP (arguments->y.length, down)),
    dim3 (across, down) };
  cudet_launch (queue, (arguments->samples[0].wide ? kernel_for<true> : kernel_for<false>) (arguments->format->model),
      launch, *arguments);
}
