/* Copies from global to shared memory, in pieces of a fixed size. */
#pragma once

#include "pack.cuh"

struct Copy {
  char *to;
  const void *from;
  bool is_padding; /* it becomes zero, and `from` means nothing */
};

template <int Size>
CUDET_DEVICE auto
load_piece (const void *from, int valid_bytes)
{
  const auto *parts = static_cast<const uint16_t *> (from);
  if constexpr (Size == 2) {
    return valid_bytes ? *parts : uint16_t{};
  } else {
    Pack<uint32_t, Size / 4> piece = {};
    if (valid_bytes == Size) {
      piece = *static_cast<const decltype (piece) *> (from);
    } else if (valid_bytes) {
#pragma unroll
      for (int part = 0; part < Size / 2 - 1; part++)
        if (2 * part < valid_bytes)
          piece.at[part / 2] |= (uint32_t) parts[part] << part % 2 * 16;
    }
    return piece;
  }
}

/* Starts the copies that `describe` gives for `first`, `first + step` and so on. Each reads `valid_bytes`, and the rest
 * of its piece becomes zero. They go in fours without a branch, so that none waits for the one before it. */
template <int Size, typename Describe>
CUDET_DEVICE void
copy_pieces (int first, int step, int end, int valid_bytes, Describe describe)
{
  using Piece = decltype (load_piece<Size> (nullptr, 0));
  constexpr int together = 4;
#pragma unroll 1
  for (; first < end; first += together * step) {
    Copy copies[together];
    bool exist[together];
#pragma unroll
    for (int turn = 0; turn < together; turn++) {
      exist[turn] = first + turn * step < end;
      copies[turn] = describe (first + turn * step);
    }

    const bool is_async = Size > 2 && cudet_copies_are_async ();
    Piece pieces[together] = {};
#pragma unroll
    for (int turn = 0; turn < together; turn++) {
      const bool reads = exist[turn] && !copies[turn].is_padding;
      if (is_async)
        cudet_copy_async < Size<4 ? 4 : Size> (copies[turn].to, copies[turn].from, valid_bytes, reads);
      else if (reads)
        pieces[turn] = load_piece<Size> (copies[turn].from, valid_bytes);
    }
#pragma unroll
    for (int turn = 0; turn < together; turn++)
      if (exist[turn] && (!is_async || copies[turn].is_padding))
        *reinterpret_cast<Piece *> (copies[turn].to) = pieces[turn];
  }
}

CUDET_DEVICE void
wait_for_all_copies ()
{
  cudet_copy_commit ();
  cudet_copy_wait<0> ();
  __syncthreads ();
}
