/* Compaction's inner loops, for one instruction set. */
#include "compact/compact_cpu.h"
#include "device/simd.h"

#include <math.h>

#ifdef __SSE2__
#include <immintrin.h>
#endif

#define VECTOR_BYTES ((int) sizeof (CudetVec))

typedef uint8_t Bytes __attribute__ ((vector_size (sizeof (CudetVec))));
typedef int16_t Shorts __attribute__ ((vector_size (sizeof (CudetVec))));

CUDET_INLINE Bytes
load_bytes (const uint8_t *from)
{
  Bytes bytes;
  memcpy (&bytes, from, sizeof bytes);
  return bytes;
}

CUDET_INLINE Bytes
max_bytes (Bytes a, Bytes b)
{
#if defined(__AVX512F__)
  return (Bytes) _mm512_max_epu8 ((__m512i) a, (__m512i) b);
#elif defined(__AVX2__)
  return (Bytes) _mm256_max_epu8 ((__m256i) a, (__m256i) b);
#elif defined(__SSE2__)
  return (Bytes) _mm_max_epu8 ((__m128i) a, (__m128i) b);
#else
  const Bytes greater = (Bytes) (a > b);
  return (a & greater) | (b & ~greater);
#endif
}

/* Bit n is set if byte n of a comparison is true. */
CUDET_INLINE uint64_t
byte_bits (Bytes comparison)
{
#if defined(__AVX512F__)
  return _mm512_movepi8_mask ((__m512i) comparison);
#elif defined(__AVX2__)
  return (uint32_t) _mm256_movemask_epi8 ((__m256i) comparison);
#elif defined(__SSE2__)
  return (uint32_t) _mm_movemask_epi8 ((__m128i) comparison);
#else
  uint64_t halves[2];
  memcpy (halves, &comparison, sizeof halves);
  const uint64_t one_bit_each = 0x8040201008040201, add_bytes = 0x0101010101010101;
  return (halves[0] & one_bit_each) * add_bytes >> 56 | (halves[1] & one_bit_each) * add_bytes >> 56 << 8;
#endif
}

/* Two comparisons, one after the other, at half their width. */
CUDET_INLINE Bytes
narrow (Bytes first, Bytes second)
{
#if defined(__AVX512F__)
  const __m512i packed = _mm512_packs_epi16 ((__m512i) first, (__m512i) second);
  return (Bytes) _mm512_permutexvar_epi64 (_mm512_setr_epi64 (0, 2, 4, 6, 1, 3, 5, 7), packed);
#elif defined(__AVX2__)
  return (Bytes) _mm256_permute4x64_epi64 (_mm256_packs_epi16 ((__m256i) first, (__m256i) second), 0xd8);
#elif defined(__SSE2__)
  return (Bytes) _mm_packs_epi16 ((__m128i) first, (__m128i) second);
#else
  return __builtin_shufflevector (first, second, 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
#endif
}

/* Bit n is set if element n of four comparisons of 32-bit elements is true. */
CUDET_INLINE uint64_t
wide_bits (const Bytes parts[4])
{
#if defined(__AVX512F__)
  uint64_t bits = 0;
#pragma GCC unroll 4
  for (int part = 0; part < 4; part++)
    bits |= (uint64_t) cudet_vec_bits ((CudetIntVec) parts[part]) << 16 * part;
  return bits;
#elif defined(__AVX2__) /* One permutation mends both rounds of packing. */
  const __m256i packed = _mm256_packs_epi16 (_mm256_packs_epi16 ((__m256i) parts[0], (__m256i) parts[1]),
      _mm256_packs_epi16 ((__m256i) parts[2], (__m256i) parts[3]));
  return byte_bits ((Bytes) _mm256_permutevar8x32_epi32 (packed, _mm256_setr_epi32 (0, 4, 1, 5, 2, 6, 3, 7)));
#else
  return byte_bits (narrow (narrow (parts[0], parts[1]), narrow (parts[2], parts[3])));
#endif
}

CUDET_INLINE int
count_bits (uint64_t word)
{
#if defined(__POPCNT__) || defined(__aarch64__)
  return __builtin_popcountll (word);
#else /* The built-in would be a call. */
  word -= word >> 1 & 0x5555555555555555;
  word = (word & 0x3333333333333333) + (word >> 2 & 0x3333333333333333);
  return (int) (((word + (word >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56);
#endif
}

enum { HALF_INFINITY = 0x7c00 };

/* A float16's rank is its bits without the sign, negated if it is negative. This is the lowest rank that is kept. */
static int
lowest_half_rank (float threshold)
{
  if (!(threshold < INFINITY))
    return HALF_INFINITY + 1;
  const float size = fminf (fabsf (threshold), 65535.0f);
  const int exponent = size < 0x1p-14f ? -14 : ilogbf (size);
  const double rank = (exponent + 14) * 1024.0 + ldexpf (size, 10 - exponent);
  return (int) floor (threshold < 0 ? -rank : rank) + 1;
}

typedef struct {
  float threshold;
  int lowest;
} Limit;

/* True for the elements that are kept, but for int32, where the opposite is one instruction less. */
CUDET_INLINE Bytes
compare (CudetType type, const uint8_t *elements, Limit limit)
{
  const Bytes vector = load_bytes (elements);
  switch (type) {
  case CUDET_TYPE_F32:
    return (Bytes) ((CudetVec) vector > limit.threshold);
  case CUDET_TYPE_I32:
    return (Bytes) ((CudetIntVec) vector == 0);
  case CUDET_TYPE_F16: {
    const Shorts sign = (Shorts) vector >> 15, rank = (((Shorts) vector & 0x7fff) ^ sign) - sign;
    return (Bytes) ((rank >= (int16_t) limit.lowest) & (rank <= HALF_INFINITY));
  }
  case CUDET_TYPE_U8:
    break;
  }
  return (Bytes) (vector >= (uint8_t) limit.lowest);
}

CUDET_INLINE uint64_t
pack_word (CudetType type, const uint8_t *elements, Limit limit)
{
  const int size = (int) cudet_type_size (type);
  uint64_t word = 0;
#pragma GCC unroll 4
  for (int first = 0; first < 64; first += VECTOR_BYTES) {
    Bytes parts[4];
#pragma GCC unroll 4
    for (int part = 0; part < size; part++)
      parts[part] = compare (type, elements + (ptrdiff_t) (first * size + part * VECTOR_BYTES), limit);
    word |= (size == 4 ? wide_bits (parts) : byte_bits (size == 2 ? narrow (parts[0], parts[1]) : parts[0])) << first;
  }
  return type == CUDET_TYPE_I32 ? ~word : word;
}

CUDET_INLINE int
pack_as (CudetType type, const uint8_t *elements, int count, Limit limit, uint64_t *words)
{
  const size_t size = cudet_type_size (type);
  int kept = 0;
  for (; count >= 64; count -= 64, elements += 64 * size) {
    const uint64_t word = pack_word (type, elements, limit);
    kept += count_bits (word);
    *words++ = word;
  }
  if (count > 0) {
    uint8_t last[64 * sizeof (float)] = { 0 };
    memcpy (last, elements, count * size);
    *words = pack_word (type, last, limit) & ((UINT64_C (1) << count) - 1);
    kept += count_bits (*words);
  }
  return kept;
}

static int
pack (const CudetCompactInput *input, const void *values, int count, uint64_t *words)
{
  const Limit limit = { input->threshold, input->lowest };
  switch (input->type) {
  case CUDET_TYPE_F32:
    return pack_as (CUDET_TYPE_F32, values, count, limit, words);
  case CUDET_TYPE_I32:
    return pack_as (CUDET_TYPE_I32, values, count, limit, words);
  case CUDET_TYPE_F16:
    return pack_as (CUDET_TYPE_F16, values, count, (Limit) { .lowest = lowest_half_rank (input->threshold) }, words);
  case CUDET_TYPE_U8:
    break;
  }
  return pack_as (CUDET_TYPE_U8, values, count, limit, words);
}

#if defined(__AVX2__) && !defined(__AVX512F__)
/* The places of a byte's set bits, a byte each. */
#define PLACE(byte, bit) ((uint64_t) ((byte) >> (bit) & 1) * (bit) << 8 * __builtin_popcount ((byte) % (1 << (bit))))
#define PLACES(n) \
  (PLACE (n, 1) | PLACE (n, 2) | PLACE (n, 3) | PLACE (n, 4) | PLACE (n, 5) | PLACE (n, 6) | PLACE (n, 7))
#define PLACES_4(n) PLACES (n), PLACES ((n) + 1), PLACES ((n) + 2), PLACES ((n) + 3)
#define PLACES_16(n) PLACES_4 (n), PLACES_4 ((n) + 4), PLACES_4 ((n) + 8), PLACES_4 ((n) + 12)
#define PLACES_64(n) PLACES_16 (n), PLACES_16 ((n) + 16), PLACES_16 ((n) + 32), PLACES_16 ((n) + 48)
#endif

typedef uint32_t Indices __attribute__ ((vector_size (sizeof (CudetVec))));

/* The places of the set bits among CUDET_LANES, in the first lanes. */
CUDET_INLINE Indices
places_of (unsigned bits)
{
#if defined(__AVX512F__)
  const __m512i lanes = (__m512i) cudet_vec_lane_numbers ();
  return (Indices) _mm512_mask_compress_epi32 (lanes, (__mmask16) bits, lanes);
#elif defined(__AVX2__)
  static const uint64_t places[256] = { PLACES_64 (0), PLACES_64 (64), PLACES_64 (128), PLACES_64 (192) };
  return (Indices) _mm256_cvtepu8_epi32 (_mm_loadl_epi64 ((const __m128i *) &places[bits]));
#else
  static const Indices places[16] = { { 0 }, { 0 }, { 1 }, { 0, 1 }, { 2 }, { 0, 2 }, { 1, 2 }, { 0, 1, 2 }, { 3 },
    { 0, 3 }, { 1, 3 }, { 0, 1, 3 }, { 2, 3 }, { 0, 2, 3 }, { 1, 2, 3 }, { 0, 1, 2, 3 } };
  return places[bits];
#endif
}

/* A vector at a time. It writes up to a vector past the word's last index. */
CUDET_INLINE void
expand_dense (uint64_t word, uint32_t first, int32_t *indices)
{
  Indices start = (Indices) { 0 } + first;
#pragma GCC unroll 16
  for (int part = 0; part < 64 / CUDET_LANES; part++, word >>= CUDET_LANES, start += CUDET_LANES) {
    const unsigned bits = word & ((1u << CUDET_LANES) - 1);
    const Indices found = start + places_of (bits);
    memcpy (indices, &found, sizeof found);
    indices += CUDET_LANES == 4 ? (int) (0x4332322132212110 >> 4 * bits & 7) : count_bits (bits);
  }
}

enum { SPARSE_BITS = 3 };

/* Always SPARSE_BITS indices, of which the spare ones mean nothing: a branch for each bit would be mispredicted. */
CUDET_INLINE void
expand_sparse (uint64_t word, uint32_t first, int32_t *indices)
{
#pragma GCC unroll 4
  for (int place = 0; place < SPARSE_BITS; place++, word &= word - 1) {
#ifdef __BMI__
    indices[place] = (int32_t) (first + _tzcnt_u64 (word));
#else
    indices[place] = (int32_t) (first + __builtin_ctzll (word | UINT64_C (1) << 63));
#endif
  }
}

static int32_t *
expand (const uint64_t *words, int count, int first_index, int32_t *indices, const int32_t *limit, bool dense)
{
  uint32_t first = first_index;
  const uint64_t *end = words + count;
  for (; words < end; words++, first += 64) {
    const uint64_t word = *words;
    const int kept = count_bits (word);
    if (limit - indices < kept + CUDET_LANES)
      break;
    if (dense || kept > SPARSE_BITS)
      expand_dense (word, first, indices);
    else
      expand_sparse (word, first, indices);
    indices += kept;
  }
  for (; words < end && indices < limit; words++, first += 64)
    for (uint64_t word = *words; word; word &= word - 1)
      *indices++ = (int32_t) (first + __builtin_ctzll (word));
  return indices;
}

/* Finds each column's peak, and then widens the columns to windows by doubling, so that the work stays in vectors
 * however narrow the tiles are. */
static void
find_peaks (const CudetTiles *tiles, int row)
{
  enum { WIDEST_WINDOW = 64 };
  _Alignas (64) uint8_t columns[CUDET_MAX_MASK_SIDE + 2 * WIDEST_WINDOW];
  const int width = tiles->width, size = tiles->size, height = MIN (size, tiles->height - row * size);
  const size_t pitch = tiles->pitch;
  const uint8_t *top = tiles->pixels + (size_t) row * size * pitch;

  memset (columns + width, 0, (size_t) 2 * WIDEST_WINDOW);
  memcpy (columns, top, width);
  for (int y = 1; y < height; y += 4) {
    const uint8_t *lines[4];
    for (int line = 0; line < 4; line++)
      lines[line] = top + MIN (y + line, height - 1) * pitch;
    for (int next = 0; next < width && width >= VECTOR_BYTES; next += VECTOR_BYTES) {
      const int x = MIN (next, width - VECTOR_BYTES);
      const Bytes upper = max_bytes (load_bytes (lines[0] + x), load_bytes (lines[1] + x));
      const Bytes lower = max_bytes (load_bytes (lines[2] + x), load_bytes (lines[3] + x));
      const Bytes peaks = max_bytes (load_bytes (columns + x), max_bytes (upper, lower));
      memcpy (columns + x, &peaks, sizeof peaks);
    }
    for (int x = 0; x < width && width < VECTOR_BYTES; x++)
      for (int line = 0; line < 4; line++)
        columns[x] = MAX (columns[x], lines[line][x]);
  }

  int window = 1;
  for (; window * 2 <= MIN (size, WIDEST_WINDOW); window *= 2)
    for (int x = 0; x < width; x += VECTOR_BYTES) {
      const Bytes peaks = max_bytes (load_bytes (columns + x), load_bytes (columns + x + window));
      memcpy (columns + x, &peaks, sizeof peaks);
    }

  uint8_t *peaks = tiles->peaks + (size_t) row * tiles->columns;
  for (int left = 0; left < width; left += size) {
    uint8_t peak = columns[left];
    for (int x = MIN (left + size, width) - window; x > left; x -= window)
      peak = MAX (peak, columns[x]);
    *peaks++ = peak;
  }
}

CudetCompactKernels CUDET_ISA_NAME (cudet_compact_kernels) = { pack, expand, find_peaks };
