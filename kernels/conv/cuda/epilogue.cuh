/* Takes a thread's sums through the residual and the activation to the output, and watches for overflow. */
#pragma once

#include "arguments.h"
#include "conv/activate.h"
#include "pack.cuh"

template <CudetActivationKind Kind, int Rows, int Count>
CUDET_DEVICE void
activate_as (CudetActivation activation, float (&values)[Rows][Count])
{
#pragma unroll
  for (auto &row : values)
#pragma unroll
    for (float &value : row)
      value = cudet_activate ({ Kind, activation.alpha, activation.beta }, value);
}

/* One branch serves all the values, and the commonest come first. */
template <int Rows, int Count>
CUDET_DEVICE void
activate (CudetActivation activation, float (&values)[Rows][Count])
{
  if (activation.kind == CUDET_ACTIVATION_SILU)
    activate_as<CUDET_ACTIVATION_SILU> (activation, values);
  else if (activation.kind == CUDET_ACTIVATION_NONE)
    return;
  else if (activation.kind == CUDET_ACTIVATION_RELU)
    activate_as<CUDET_ACTIVATION_RELU> (activation, values);
  else if (activation.kind == CUDET_ACTIVATION_LEAKY_RELU)
    activate_as<CUDET_ACTIVATION_LEAKY_RELU> (activation, values);
  else if (activation.kind == CUDET_ACTIVATION_CLIP)
    activate_as<CUDET_ACTIVATION_CLIP> (activation, values);
  else if (activation.kind == CUDET_ACTIVATION_HARD_SWISH)
    activate_as<CUDET_ACTIVATION_HARD_SWISH> (activation, values);
  else if (activation.kind == CUDET_ACTIVATION_SIGMOID)
    activate_as<CUDET_ACTIVATION_SIGMOID> (activation, values);
  else
    activate_as<CUDET_ACTIVATION_HARD_SIGMOID> (activation, values);
}

/* What is known of a thread's channels when a kernel is compiled. */
enum class Stores {
  PLAIN, /* see is_plain in CudetConvEpilogue */
  SCATTERED,
  ANY,
};

/* A thread finishes `Count` neighbouring channels at a time, in a few pixels. */
template <typename Input, int Count, Stores Known> struct Epilogue {
  static constexpr bool from_half = sizeof (Input) == 2, is_plain = Known == Stores::PLAIN;
  using Halves = Pack<uint32_t, (Count + 1) / 2>;
  using Floats = Pack<float, Count>;

  const CudetConvEpilogue &arguments;
  char *output = nullptr, *residual = nullptr; /* the first channel, in the image's first pixel */
  int count = 0;                               /* the channels that exist: at least one */
  uint32_t exponent_carries = 0;

  __device__ __forceinline__ bool is_half () const { return from_half && (is_plain || arguments.is_half); }
  __device__ __forceinline__ bool exists (int channel) const { return is_plain || !channel || channel < count; }
  __device__ __forceinline__ int pitch (const CudetConvTensor &tensor) const
  {
    return is_plain || from_half ? 1 : tensor.channel;
  }

  __device__ __forceinline__ bool is_vector () const
  {
    return is_plain || (Known == Stores::ANY && arguments.is_aligned && count >= Count);
  }

  __device__ __forceinline__ void aim (int image, int channel, int existing)
  {
    const auto start = [&] (const CudetConvTensor &tensor) {
      const size_t element = (unsigned) image * tensor.image + (unsigned) (channel * pitch (tensor));
      return static_cast<char *> (tensor.data) + element * (is_half () ? 2 : 4);
    };
    output = cudet_keep (start (arguments.output));
    residual = cudet_keep (arguments.residual_kind == CUDET_RESIDUAL_NONE ? output : start (arguments.residual));
    count = existing;
  }

  template <typename Element> __device__ __forceinline__ void add_residual (float (&values)[Count], int pixel) const
  {
    const Element *from = reinterpret_cast<const Element *> (residual) + pixel * arguments.residual.pixel;
    Words<Element, Count> terms = {};
    if (is_vector ()) {
      terms = terms.load (from);
    } else {
#pragma unroll
      for (int i = 0; i < Count; i++, from += pitch (arguments.residual))
        if (exists (i))
          terms.load_one (i, from);
    }
#pragma unroll
    for (int i = 0; i < Count; i++)
      values[i] += terms[i];
  }

  /* A half is not finite if its exponent is all ones, so that adding one to it carries. */
  __device__ __forceinline__ void store_halves (const float (&values)[Count], int pixel)
  {
    Halves halves;
#pragma unroll
    for (int i = 0; i < Count; i += 2) {
      const __half2 both = __floats2half2_rn (values[i], values[(i + 1) % Count]);
      memcpy (&halves.at[i / 2], &both, sizeof both);
      exponent_carries |= (halves.at[i / 2] & (exists (i + 1) ? 0x7c007c00 : exists (i) ? 0x7c00 : 0)) + 0x04000400;
    }
    uint16_t *to = reinterpret_cast<uint16_t *> (output) + pixel * arguments.output.pixel;
    if (is_vector ()) {
      *reinterpret_cast<Halves *> (to) = halves;
    } else {
#pragma unroll
      for (int i = 0; i < Count; i++)
        if (exists (i))
          to[i] = (uint16_t) (halves.at[i / 2] >> i % 2 * 16);
    }
  }

  __device__ __forceinline__ void store_floats (const float (&values)[Count], int pixel) const
  {
    float *to = reinterpret_cast<float *> (output) + pixel * arguments.output.pixel;
    if (is_vector ()) {
      Floats floats;
      memcpy (&floats, values, sizeof floats);
      *reinterpret_cast<Floats *> (to) = floats;
    } else {
#pragma unroll
      for (int i = 0; i < Count; i++, to += pitch (arguments.output))
        if (exists (i))
          *to = values[i];
    }
  }

  /* A pixel of -1 does not exist. */
  template <int Rows> __device__ __forceinline__ void finish (float (&values)[Rows][Count], const int (&pixels)[Rows])
  {
    const auto add_residuals = [&] {
#pragma unroll
      for (int row = 0; row < Rows; row++) {
        if (is_half ())
          add_residual<__half> (values[row], max (pixels[row], 0));
        else
          add_residual<float> (values[row], max (pixels[row], 0));
      }
    };
    if (arguments.residual_kind == CUDET_RESIDUAL_BEFORE_ACTIVATION)
      add_residuals ();
    activate (arguments.activation, values);
    if (arguments.residual_kind == CUDET_RESIDUAL_AFTER_ACTIVATION)
      add_residuals ();
    if (is_half ()) {
#pragma unroll
      for (int row = 0; row < Rows; row++)
        if (pixels[row] >= 0)
          store_halves (values[row], pixels[row]);
    } else {
#pragma unroll
      for (int row = 0; row < Rows; row++)
        if (pixels[row] >= 0)
          store_floats (values[row], pixels[row]);
    }
  }

  __device__ __forceinline__ void report_overflow () const
  {
    if (from_half && exponent_carries & 0x80008000 && arguments.overflow)
      *arguments.overflow = 1;
  }
};
