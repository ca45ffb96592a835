/* A few numbers that one instruction loads or stores. */
#pragma once

#include <device/intrinsics.cuh>

template <typename Element, int Count>
struct alignas (sizeof (Element) * Count > 16 ? 16 : sizeof (Element) * Count) Pack {
  Element at[Count];
};

/* Floats, or halves in pairs, as they were loaded. The compiler would take an array of halves apart at once. */
template <typename Element, int Count> struct Words {
  static constexpr bool has_pairs = sizeof (Element) == 2;
  Pack<uint32_t, has_pairs ? (Count + 1) / 2 : Count> words;

  static __device__ __forceinline__ Words load (const Element *from)
  {
    return { *reinterpret_cast<const decltype (words) *> (from) };
  }

  /* Into a place that is zero. */
  __device__ __forceinline__ void load_one (int index, const Element *from)
  {
    if constexpr (has_pairs)
      words.at[index / 2] |= (uint32_t) __half_as_ushort (*from) << index % 2 * 16;
    else
      words.at[index] = __float_as_uint (*from);
  }

  __device__ __forceinline__ float operator[] (int index) const
  {
    if constexpr (has_pairs) {
      __half2 pair;
      memcpy (static_cast<void *> (&pair), &words.at[index / 2], sizeof pair);
      return index % 2 ? __high2float (pair) : __low2float (pair);
    } else {
      return __uint_as_float (words.at[index]);
    }
  }
};
