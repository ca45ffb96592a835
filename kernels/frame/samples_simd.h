/* Between a component's samples, whatever lies between them, and CPU vectors. */
#pragma once

#include "device/simd.h"
#include "samples.h"

typedef uint32_t CudetWordVec __attribute__ ((vector_size (sizeof (CudetIntVec))));

/* Calls `function (..., step, wide)` with constants, so that each way of storing samples gets a loop of its own. */
#define CUDET_SAMPLES_DISPATCH(samples, function, ...)                                                          \
  ((samples)->wide ? ((samples)->step == 2 ? function (__VA_ARGS__, 2, true) : function (__VA_ARGS__, 4, true)) \
          : (samples)->step == 1 ? function (__VA_ARGS__, 1, false)                                             \
          : (samples)->step == 2 ? function (__VA_ARGS__, 2, false)                                             \
          : (samples)->step == 3 ? function (__VA_ARGS__, 3, false)                                             \
                                 : function (__VA_ARGS__, 4, false))

/* Lane n holds the `step` bytes at n * step, with zeros above them. */
CUDET_INLINE CudetIntVec
cudet_steps_load (const uint8_t *from, int step)
{
  CudetIntVec lanes;
  if (step == 4) {
    memcpy (&lanes, from, sizeof lanes);
    return lanes;
  }
#if defined(__AVX2__)
  const __m128i spread = _mm_setr_epi8 (0, 1, 2, -1, 3, 4, 5, -1, 6, 7, 8, -1, 9, 10, 11, -1);
#endif
#if defined(__AVX512F__)
  if (step == 1)
    return (CudetIntVec) _mm512_cvtepu8_epi32 (_mm_loadu_si128 ((const __m128i *) from));
  if (step == 2)
    return (CudetIntVec) _mm512_cvtepu16_epi32 (_mm256_loadu_si256 ((const __m256i *) from));
  const __m512i quarters = _mm512_permutexvar_epi32 (
      _mm512_setr_epi32 (0, 1, 2, 0, 3, 4, 5, 0, 6, 7, 8, 0, 9, 10, 11, 0), _mm512_maskz_loadu_epi32 (0xfff, from));
  return (CudetIntVec) _mm512_shuffle_epi8 (quarters, _mm512_broadcast_i32x4 (spread));
#elif defined(__AVX2__)
  if (step == 1)
    return (CudetIntVec) _mm256_cvtepu8_epi32 (_mm_loadl_epi64 ((const __m128i *) from));
  const __m128i low = _mm_loadu_si128 ((const __m128i *) from);
  if (step == 2)
    return (CudetIntVec) _mm256_cvtepu16_epi32 (low);
  const __m128i high = _mm_srli_si128 (_mm_loadu_si128 ((const __m128i *) (from + 8)), 4);
  return (CudetIntVec) _mm256_shuffle_epi8 (_mm256_set_m128i (high, low), _mm256_broadcastsi128_si256 (spread));
#else
  int32_t words[4] = { 0 };
  for (int lane = 0; lane < 4; lane++)
    memcpy (&words[lane], from + (ptrdiff_t) lane * step, step);
  return (CudetIntVec) { words[0], words[1], words[2], words[3] };
#endif
}

/* A vector of consecutive samples. It reads whole steps, so one more sample must follow them in the row. */
CUDET_INLINE CudetIntVec
cudet_samples_load (const uint8_t *from, int step, bool wide)
{
  const CudetIntVec lanes = cudet_steps_load (from, step);
  return step == 1 + wide ? lanes : lanes & (wide ? 0xffff : 0xff);
}

/* The last `count` samples of a row, from 1 to CUDET_LANES. The other lanes are zero. */
CUDET_INLINE CudetIntVec
cudet_samples_load_last (const uint8_t *from, int step, bool wide, int count)
{
  const int size = (count - 1) * step + 1 + wide;
  uint8_t bytes[sizeof (CudetIntVec)] = { 0 };
#if defined(__AVX512F__)
  _mm512_storeu_si512 (bytes, _mm512_maskz_loadu_epi8 ((1ull << size) - 1, from));
#else
  memcpy (bytes, from, size);
#endif
  return cudet_samples_load (bytes, step, wide);
}

CUDET_INLINE CudetVec
cudet_vec_from_ints (CudetIntVec lanes)
{
  return __builtin_convertvector (lanes, CudetVec);
}

/* Two vectors of numbers that fit 16 bits, or four that fit 8, packed in order into one. */
CUDET_INLINE CudetIntVec
cudet_words_narrow (const CudetIntVec lanes[2])
{
#if CUDET_LANES == 8
  return (CudetIntVec) _mm256_permute4x64_epi64 (_mm256_packus_epi32 ((__m256i) lanes[0], (__m256i) lanes[1]), 0xd8);
#else
  typedef int32_t Wide __attribute__ ((vector_size (2 * sizeof (CudetIntVec))));
  typedef uint16_t Narrow __attribute__ ((vector_size (sizeof (CudetIntVec))));
  Wide both;
  memcpy (&both, lanes, sizeof both);
  return (CudetIntVec) __builtin_convertvector (both, Narrow);
#endif
}

CUDET_INLINE CudetIntVec
cudet_bytes_narrow (const CudetIntVec lanes[4])
{
#if defined(__AVX512F__)
  const __m512i bytes = _mm512_packus_epi16 (_mm512_packus_epi32 ((__m512i) lanes[0], (__m512i) lanes[1]),
      _mm512_packus_epi32 ((__m512i) lanes[2], (__m512i) lanes[3]));
  return (CudetIntVec) _mm512_permutexvar_epi32 (
      _mm512_setr_epi32 (0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15), bytes);
#elif defined(__AVX2__)
  const __m256i bytes = _mm256_packus_epi16 (_mm256_packus_epi32 ((__m256i) lanes[0], (__m256i) lanes[1]),
      _mm256_packus_epi32 ((__m256i) lanes[2], (__m256i) lanes[3]));
  return (CudetIntVec) _mm256_permutevar8x32_epi32 (bytes, _mm256_setr_epi32 (0, 4, 1, 5, 2, 6, 3, 7));
#else
  typedef uint16_t Wide __attribute__ ((vector_size (2 * sizeof (CudetIntVec))));
  typedef uint8_t Narrow __attribute__ ((vector_size (sizeof (CudetIntVec))));
  const CudetIntVec words[2] = { cudet_words_narrow (lanes), cudet_words_narrow (lanes + 2) };
  Wide both;
  memcpy (&both, words, sizeof both);
  return (CudetIntVec) __builtin_convertvector (both, Narrow);
#endif
}
