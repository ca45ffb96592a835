#include "detect/decode.h"
#include "frame/frame.h"
#include "support.h"

#include <math.h>

enum { WIDTH = 200, HEIGHT = 88, LEVELS = 3, BINS = 5, MOST_LANDMARKS = 35 };

typedef struct {
  CudetBoxCoding box;
  CudetScoreCoding score;
  int classes;
  bool in_planes, multi_label, filters;
  int landmarks, landmark_values;
  float threshold;
} Case;

/* A head with one tensor for each level, and the same tensors on the host and on the device. */
typedef struct {
  CudetHead head;
  float *host[LEVELS];
  const float *device[LEVELS];
} Outputs;

static float *
value_at (const Outputs *outputs, CudetField field, int anchor, int value)
{
  return outputs->host[field.tensor] + field.offset + (size_t) anchor * field.anchor_step +
      (size_t) value * field.value_step;
}

/* Scores are multiples of 1/64, so that classes tie and none is near a threshold that it does not equal. */
static float
random_score (Test *test, const Case *item)
{
  const int draw = g_rand_int_range (test->random, 0, 8 * item->classes);
  const float probability = (float) g_rand_int_range (test->random, 0, draw < 6 ? 65 : 8) / 64;
  return draw == 6 ? NAN : item->score == CUDET_SCORE_LOGIT ? 12 * probability - 6 : probability;
}

static Outputs
make_outputs (Test *test, const Case *item)
{
  Outputs outputs = { .head = { 0, item->classes, item->box, item->score, 3, 2, 0.5f, BINS, item->landmarks,
                          item->landmark_values, .level_count = LEVELS } };
  const int box_values = item->box == CUDET_BOX_DISTRIBUTION ? 4 * BINS : 4;
  const int values = box_values + 1 + item->classes + item->landmarks * item->landmark_values;
  for (int index = 0; index < LEVELS; index++) {
    const int stride = 4 << index, columns = CUDET_DIVIDE_UP (WIDTH, stride),
              anchors = columns * CUDET_DIVIDE_UP (HEIGHT, stride);
    const int anchor_step = item->in_planes ? 1 : values, step = item->in_planes ? anchors : 1;
    CudetLevel *level = &outputs.head.levels[index];
    *level = (CudetLevel) { anchors, columns, stride, .box = { index, 0, anchor_step, step },
      .objectness = { index, box_values * step, anchor_step, step },
      .scores = { index, (box_values + 1) * step, anchor_step, step },
      .landmarks = { index, (box_values + 1 + item->classes) * step, anchor_step, step } };
    outputs.head.anchors += anchors;
    outputs.host[index] = test_random_floats (test, (size_t) anchors * values, 0, 3);
    for (int anchor = 0; anchor < anchors; anchor++) {
      *value_at (&outputs, level->objectness, anchor, 0) = (float) g_rand_int_range (test->random, 0, 9) / 8;
      for (int class = 0; class < item->classes; class ++)
        *value_at (&outputs, level->scores, anchor, class) = random_score (test, item);
    }
    outputs.device[index] = test_upload (test, outputs.host[index], sizeof (float) * anchors * values);
  }
  return outputs;
}

static double
reference_score (const Outputs *outputs, const CudetLevel *level, int anchor, int class)
{
  const double value = *value_at (outputs, level->scores, anchor, class),
               product = value * *value_at (outputs, level->objectness, anchor, 0);
  const double scores[] = { [CUDET_SCORE_CLASS] = value,
    [CUDET_SCORE_PRODUCT] = product,
    [CUDET_SCORE_GEOMETRIC_MEAN] = sqrt (product),
    [CUDET_SCORE_LOGIT] = 1 / (1 + exp (-value)) };
  return scores[outputs->head.score_coding];
}

/* A coordinate of the anchor's, along x (0) or y (1), in the frame's pixels. */
static double
reference_place (const CudetDecodeParams *params, const CudetLevel *level, int anchor, int axis, double value)
{
  const int cell = axis ? anchor / level->columns : anchor % level->columns;
  const double input =
      cudet_box_needs_grid (params->head->box_coding) ? (cell + 0.5 + value) * level->stride : value * (axis ? 2 : 3);
  return axis ? (input - params->mapping.origin_y) * params->mapping.scale_y
              : (input - params->mapping.origin_x) * params->mapping.scale_x;
}

static double
reference_side (const Outputs *outputs, const CudetLevel *level, int anchor, int side)
{
  const double sign = side < 2 ? -1 : 1, own = *value_at (outputs, level->box, anchor, side);
  const double centre = *value_at (outputs, level->box, anchor, side % 2),
               size = *value_at (outputs, level->box, anchor, 2 + side % 2);
  double total = 0, moment = 0;
  for (int bin = 0; outputs->head.box_coding == CUDET_BOX_DISTRIBUTION && bin < BINS; bin++) {
    const double weight = exp ((double) *value_at (outputs, level->box, anchor, side * BINS + bin));
    total += weight;
    moment += bin * weight;
  }
  const double sides[] = { [CUDET_BOX_CENTRE] = centre + sign * size / 2,
    [CUDET_BOX_CORNERS] = own,
    [CUDET_BOX_GRID] = centre + sign * exp (size) / 2,
    [CUDET_BOX_DISTANCES] = sign * own,
    [CUDET_BOX_DISTRIBUTION] = sign * moment / total };
  return sides[outputs->head.box_coding];
}

typedef struct {
  const float *boxes, *scores;
  const int32_t *classes, *indices;
  const CudetLandmark *landmarks;
  int count;
} Found;

static Found
decode (Test *test, const CudetDecodeParams *params, const float *const *tensors)
{
  const int capacity = cudet_decode_capacity (params);
  const size_t size = capacity * sizeof (float),
               points_size = (size_t) capacity * params->head->landmarks * sizeof (CudetLandmark);
  const CudetCandidates candidates = { test_buffer (test, 4 * size), CUDET_TYPE_F32, test_buffer (test, size),
    test_buffer (test, size), test_buffer (test, size), test_buffer (test, sizeof (int32_t)), capacity };
  CudetLandmark *landmarks = points_size ? test_buffer (test, points_size) : NULL;
  TEST_OK (cudet_decode (test->stream, params, tensors, &candidates, landmarks, &error));
  return (Found) { test_download (test, candidates.boxes, 4 * size), test_download (test, candidates.scores, size),
    test_download (test, candidates.classes, size), test_download (test, candidates.indices, size),
    landmarks ? test_download (test, landmarks, points_size) : NULL,
    *(int32_t *) test_download (test, candidates.count, sizeof (int32_t)) };
}

static void
check_geometry (const CudetDecodeParams *params, const Outputs *outputs, const CudetLevel *level, int anchor,
    const Found *found, size_t position)
{
  for (int side = 0; side < 4; side++)
    g_assert_cmpfloat_with_epsilon (found->boxes[4 * position + side],
        reference_place (params, level, anchor, side % 2, reference_side (outputs, level, anchor, side)), 1e-3);
  const int points = outputs->head.landmarks, values = outputs->head.landmark_values;
  for (int point = 0; point < points; point++) {
    const CudetLandmark *landmark = &found->landmarks[position * points + point];
    g_assert_cmpfloat_with_epsilon (landmark->x,
        reference_place (params, level, anchor, 0, *value_at (outputs, level->landmarks, anchor, point * values)),
        1e-3);
    g_assert_cmpfloat_with_epsilon (landmark->y,
        reference_place (params, level, anchor, 1, *value_at (outputs, level->landmarks, anchor, point * values + 1)),
        1e-3);
    g_assert_cmpfloat (
        landmark->confidence, ==, values == 3 ? *value_at (outputs, level->landmarks, anchor, point * 3 + 2) : 1);
  }
}

/* Returns the number of candidates. */
static int
check_case (Test *test, Case item)
{
  g_test_message ("box %d, score %d, %d classes, planes %d, multi-label %d", item.box, item.score, item.classes,
      item.in_planes, item.multi_label);
  const Outputs outputs = make_outputs (test, &item);
  CudetClassFilter filter = { .restricts = item.filters };
  memset (filter.chosen, 0x55, sizeof filter.chosen);
  const CudetDecodeParams params = { &outputs.head, { 4, 12, 1.5f, 2.5f, 0, 640, 480 }, item.threshold,
    item.multi_label, &filter };
  const Found found = decode (test, &params, outputs.device);

  int count = 0, index = 0;
  for (const CudetLevel *level = outputs.head.levels; level < outputs.head.levels + LEVELS; level++)
    for (int anchor = 0; anchor < level->anchors; anchor++, index++) {
      int best = -1;
      for (int class = 0; class < item.classes; class ++)
        if (*value_at (&outputs, level->scores, anchor, class) >
            (best < 0 ? -INFINITY : *value_at (&outputs, level->scores, anchor, best)))
          best = class;
      for (int class = 0; class < item.classes; class ++) {
        const double score = reference_score (&outputs, level, anchor, class);
        if (!(score > item.threshold) || (!item.multi_label && class != best) || (item.filters && class % 2))
          continue;
        g_assert_cmpint (count, <, found.count);
        g_assert_cmpint (found.indices[count], ==, index);
        g_assert_cmpint (found.classes[count], ==, class);
        g_assert_cmpfloat_with_epsilon (found.scores[count], score, 1e-6);
        check_geometry (&params, &outputs, level, anchor, &found, count++);
      }
    }
  g_assert_cmpint (found.count, ==, count);
  test_release (test);
  return count;
}

static void
codings (Test *test, G_GNUC_UNUSED const void *data)
{
  static const int classes[] = { 1, 2, 3, 17, 80, 9, 33 };
  for (int round = 0; round < 40; round++) {
    const Case item = { round % 5, round % 4, classes[round % 7], g_rand_boolean (test->random), round >= 20,
      round % 3 == 0, .threshold = 0.25f };
    g_assert_cmpint (check_case (test, item), >, 0);
  }
}

static void
landmarks (Test *test, G_GNUC_UNUSED const void *data)
{
  check_case (test,
      (Case) {
          CUDET_BOX_GRID, CUDET_SCORE_GEOMETRIC_MEAN, 1, .landmarks = 5, .landmark_values = 2, .threshold = 0.5f });
  check_case (test,
      (Case) {
          CUDET_BOX_CENTRE, CUDET_SCORE_CLASS, 1, true, .landmarks = 17, .landmark_values = 3, .threshold = 0.5f });
  check_case (test,
      (Case) { CUDET_BOX_CORNERS, CUDET_SCORE_CLASS, 3, false, true, .landmarks = MOST_LANDMARKS, .landmark_values = 3,
          .threshold = 0.5f });
}

static void
all_and_none (Test *test, G_GNUC_UNUSED const void *data)
{
  for (int score = 0; score < 4; score++) {
    g_assert_cmpint (
        check_case (
            test, (Case) { .score = score, .classes = 20, .in_planes = true, .multi_label = true, .threshold = -1 }),
        >, 28000);
    g_assert_cmpint (check_case (test, (Case) { .score = score, .classes = 20, .threshold = 0 }), >, 1000);
    g_assert_cmpint (check_case (test, (Case) { .score = score, .classes = 20, .threshold = 1 }), ==, 0);
  }
}

static void
many_classes (Test *test, G_GNUC_UNUSED const void *data)
{
  check_case (test, (Case) { .classes = 601, .in_planes = true, .filters = true, .threshold = 0.25f });
  check_case (test, (Case) { .classes = 601, .multi_label = true, .filters = true, .threshold = 0.25f });
}

static void
assert_box (const float *box, const float expected[4])
{
  for (int side = 0; side < 4; side++)
    g_assert_cmpfloat_with_epsilon (box[side], expected[side], 0.01);
}

/* Suppression clips: (900, 780, 1380, 1081.5) then ends at 1080. */
static void
letterbox (Test *test, G_GNUC_UNUSED const void *data)
{
  const CudetTensorInfo tensor = { "yolo-v8-out", true, 3, { 1, 5, 2 }, 0, 0 };
  const float values[] = { 380, 640, 450.25f, 639.5f, 160, 1280, 100.5f, 533, 0.9f, 0.9f };
  const float *tensors[] = { test_upload (test, values, sizeof values) };
  CudetHead head;
  TEST_OK (cudet_head_from_tensors (&tensor, 1, 640, 640, &head, &error));
  CudetDecodeParams params = { .head = &head,
    .mapping = cudet_frame_mapping (&(CudetFrame) { .width = 1920, .height = 1080 }, 640, 640, CUDET_FIT_CENTRE) };
  assert_box (decode (test, &params, tensors).boxes, (float[]) { 900, 780, 1380, 1081.5f });
  params.mapping = cudet_frame_mapping (&(CudetFrame) { .width = 3775, .height = 1571 }, 1280, 1280, CUDET_FIT_CENTRE);
  assert_box (decode (test, &params, tensors).boxes + 4, (float[]) { 0, 0, 3775, 1571 });
}

static void
standard_tensors (Test *test, G_GNUC_UNUSED const void *data)
{
  CudetHead head;
  const CudetDecodeParams params = {
    .head = &head, .mapping = cudet_mapping_identity (64, 32), .score_threshold = 0.25f
  };
  const CudetTensorInfo yolox[] = { { "depth", false, 2, { 5, 5 }, 0, 0 },
    { "yolox-out", false, 3, { 1, 32 + 8 + 2, 7 }, 0, 0 } };
  float rows[42][7] = { [32 + 5] = { 0.5f, 0.25f, 0, logf (2), 0.5f, 0.2f, 0.8f } };
  TEST_OK (cudet_head_from_tensors (yolox, 2, 64, 32, &head, &error));
  Found found = decode (test, &params, (const float *[]) { NULL, test_upload (test, rows, sizeof rows) });
  g_assert_cmpint (found.count, ==, 1);
  g_assert_cmpint (found.classes[0], ==, 1);
  g_assert_cmpfloat (found.scores[0], ==, 0.4f);
  assert_box (found.boxes, (float[]) { 16, 4, 32, 36 });
  TEST_FAILS (cudet_head_from_tensors (yolox, 2, 640, 480, &head, &error), UNSUPPORTED, "42 anchors");
  TEST_FAILS (cudet_head_from_tensors (yolox, 1, 64, 32, &head, &error), UNSUPPORTED, "yolo-v8-out");

  const CudetTensorInfo faces[] = { { "ssd-mobilenet-v1-variant-1-out-boxes", false, 3, { 1, 2, 4 }, 0, 0 },
    { "ultra-lightweight-face-detection-rfb-320-v1-variant-1-out-scores", false, 3, { 1, 2, 2 }, 0, 0 } };
  const float boxes[] = { 0, 0, 1, 1, 0.25f, 0.25f, 0.5f, 1 }, scores[] = { 0.9f, 0.1f, 0.3f, 0.7f };
  TEST_OK (cudet_head_from_tensors (faces, 2, 64, 32, &head, &error));
  found = decode (test, &params,
      (const float *[]) { test_upload (test, boxes, sizeof boxes), test_upload (test, scores, sizeof scores) });
  g_assert_cmpint (found.count, ==, 1);
  assert_box (found.boxes, (float[]) { 16, 8, 32, 32 });

  const CudetTensorInfo masks[] = { { "yolo-v8-segmentation-out-detections", true, 3, { 1, 116, 8400 }, 0, 0 },
    { "yolo-v8-segmentation-out-protos", true, 4, { 1, 32, 160, 160 }, 0, 0 } };
  TEST_OK (cudet_head_from_tensors (masks, 2, 768, 576, &head, &error));
  g_assert_cmpint (head.classes, ==, 80);
  TEST_FAILS (cudet_head_from_tensors (masks, 1, 640, 640, &head, &error), UNSUPPORTED, "protos");

  const CudetTensorInfo broken[] = { { "yolo-v8-out", true, 3, { 1, 4, 100 }, 0, 0 },
    { "yolo-v8-out", true, 3, { 2, 84, 100 }, 0, 0 }, { "yolo-v8-out", true, 3, { 1, 84, 0 }, 0, 0 },
    { "yolo-v8-out", true, 1, { 84 }, 0, 0 } };
  for (size_t i = 0; i < G_N_ELEMENTS (broken); i++)
    TEST_FAILS (
        cudet_head_from_tensors (&broken[i], 1, 640, 640, &head, &error), UNSUPPORTED, "Cannot decode yolo-v8-out");
}

static void
refusals (Test *test, G_GNUC_UNUSED const void *data)
{
  const Outputs outputs = make_outputs (test, &(Case) { .classes = 2 });
  void *room = test_buffer (test, 64);
  const CudetCandidates candidates = { room, CUDET_TYPE_F32, room, room, room, room, outputs.head.anchors };
  const CudetDecodeParams params = { .head = &outputs.head, .multi_label = true };
  TEST_FAILS (
      cudet_decode (test->stream, &params, outputs.device, &candidates, NULL, &error), ARGUMENT, "2906 candidates");
  TEST_FAILS (cudet_decode (test->stream, &params, (const float *[LEVELS]) { NULL }, &candidates, NULL, &error),
      ARGUMENT, "missing");
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);
  test_add ("/decode/codings", codings, NULL);
  test_add ("/decode/landmarks", landmarks, NULL);
  test_add ("/decode/all-and-none", all_and_none, NULL);
  test_add ("/decode/many-classes", many_classes, NULL);
  test_add ("/decode/letterbox", letterbox, NULL);
  test_add ("/decode/standard-tensors", standard_tensors, NULL);
  test_add ("/decode/refusals", refusals, NULL);
  return g_test_run ();
}
