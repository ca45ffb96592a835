/* From an image's scores to the keys of its candidates. Under a limit most candidates are never reached, so they are
 * gathered in rounds, each down to a lower floor. */
#pragma once

#include "compact/compact_cpu.h"
#include "sort.h"

/* A floor with about `wanted` of an image's `count` scores above it, or the threshold if that is higher. A poor guess
 * costs time alone. The best of n samples is as likely as not to be among the best 0.69 / n of all. */
static float
estimate_floor (const CudetNmsProblem *problem, int image, int count, double wanted)
{
  const float threshold = problem->params.score_threshold;
  const double share = wanted / count;
  const int samples = (int) (0.69 / share) + 1;
  if (share > 0.75 || count < SORTED_RUN * samples)
    return threshold;

  const uint32_t stride = count / (SORTED_RUN * samples);
  float best[SORTED_RUN];
  for (uint32_t sample = 0; sample < (uint32_t) samples * SORTED_RUN; sample++) {
    /* An even stride could meet one class alone. */
    uint32_t jitter = (uint64_t) (sample * 0x9e3779b9U) * stride >> 32;
    float score = cudet_nms_score (problem, image, sample * stride + jitter);
    float before = sample < SORTED_RUN ? threshold : best[sample % SORTED_RUN];
    best[sample % SORTED_RUN] = score > before ? score : before;
  }
  CudetKey keys[SORTED_RUN], sorted[SORTED_RUN];
  for (int i = 0; i < SORTED_RUN; i++)
    keys[i] = cudet_key (best[i], i);
  sort_short_run (keys, SORTED_RUN, sorted);
  const int rank = (int) (SORTED_RUN * (1 - pow (1 - share, samples)));
  return fmaxf (threshold, nextafterf (best[cudet_key_position (sorted[rank])], -INFINITY));
}

typedef struct {
  float floor, ceiling; /* a score is over the first, and not over the second */
  /* A bit for each score of 64 boxes, which is one word for each class, and is set if its class is wanted. NULL wants
   * them all. */
  const uint64_t *classes;
} Round;

/* Returns how many keys it found among `count` scores. It may write one more. */
static int
gather_keys (const CudetNmsProblem *problem, int image, int count, const Round *round, CudetKey *restrict keys)
{
  enum { WORDS = 32, CHUNK = 64 * WORDS };
  CudetCompactKernels *compaction = &CUDET_ISA_NAME (cudet_compact_kernels);
  const CudetCompactInput test = { .type = problem->input.score_type, .threshold = round->floor };
  const size_t size = cudet_type_size (test.type);
  const char *scores = (const char *) problem->input.scores + cudet_nms_place (problem, image, 0) * size;
  int found = 0;
  for (int first = 0; first < count; first += CHUNK) {
    uint64_t words[WORDS];
    int32_t positions[CHUNK];
    int length = MIN (CHUNK, count - first), word_count = CUDET_DIVIDE_UP (length, 64);
    int passed = compaction->pack (&test, scores + first * size, length, words);
    if (!passed)
      continue;
    for (int word = 0, phase = first / 64 % problem->lists; round->classes && word < word_count; word++) {
      words[word] &= round->classes[phase];
      phase = phase + 1 == problem->lists ? 0 : phase + 1;
    }
    const int32_t *end =
        compaction->expand (words, word_count, first, positions, positions + CHUNK, passed > 2 * WORDS);
    for (const int32_t *position = positions; position < end; position++) {
      float score = cudet_nms_number (scores, test.type, *position);
      keys[found] = cudet_key (score, *position);
      found += score <= round->ceiling;
    }
  }
  return found;
}

/* Up to a vector of scores. The other lanes are below every threshold. */
CUDET_INLINE CudetVec
load_scores (const CudetDenseBoxes *input, size_t place, int count)
{
  CudetVec scores = cudet_vec_splat (-INFINITY);
  if (input->score_type == CUDET_TYPE_F32) {
    const float *from = (const float *) input->scores + place;
    return cudet_vec_select (cudet_vec_lane_numbers () < count, cudet_vec_load_first (from, count), scores);
  }
  for (int lane = 0; lane < count; lane++)
    scores[lane] = cudet_nms_number (input->scores, CUDET_TYPE_F16, place + lane);
  return scores;
}

/* The same as gather_keys (), for each box's best class alone and in one round. */
static int
gather_best_classes (const CudetNmsProblem *problem, int image, CudetKey *restrict keys)
{
  const CudetDenseBoxes *input = &problem->input;
  const float threshold = problem->params.score_threshold;
  int found = 0;
  for (int row = 0; row < input->count * input->classes; row += input->classes) {
    CudetVec best = cudet_vec_splat (threshold);
    CudetIntVec best_first = { 0 };
    for (int first = row; first < row + input->classes; first += CUDET_LANES) {
      int lanes = MIN (CUDET_LANES, row + input->classes - first);
      CudetVec scores = load_scores (input, cudet_nms_place (problem, image, first), lanes);
      CudetIntVec better = scores > best;
      best = cudet_vec_max (scores, best);
      best_first = (better & first) | (~better & best_first);
    }
    CudetKey key = CUDET_NO_KEY;
    for (unsigned passed = cudet_vec_bits (best > threshold); passed; passed &= passed - 1) {
      int lane = __builtin_ctz (passed);
      key = MIN (key, cudet_key (best[lane], best_first[lane] + lane));
    }
    keys[found] = key;
    found += key != CUDET_NO_KEY;
  }
  return found;
}
