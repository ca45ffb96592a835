/* Suppression: real proposals, the combined form's grid, the worst cases and random shapes. */
#include "nms.h"

#include <math.h>
#include <string.h>

typedef struct {
  CudetNmsParams params;
  NmsImage image;   /* the first; the others follow it in memory */
  int batch;        /* zero for a list of candidates */
  int classes;      /* of such a list */
  GArray *expected; /* of the last image; if it is NULL, the reference gives it */
  CudetDetections detections;
} Problem;

gboolean
bench_nms_detections (Bench *bench, int images, int capacity, CudetDetections *detections, GError **error)
{
  size_t rows = (size_t) images * capacity;
  CudetBox *boxes = bench_memory (bench, rows * sizeof (CudetBox) + (3 * rows + images) * sizeof (int32_t), error);
  if (!boxes)
    return FALSE;
  int32_t *words = (int32_t *) (boxes + rows);
  *detections =
      (CudetDetections) { boxes, (float *) words, words + rows, words + 2 * rows, NULL, words + 3 * rows, capacity };
  return TRUE;
}

gboolean
bench_nms_check (
    CudetStream *stream, const CudetDetections *found, int image, GArray *expected, int columns, GError **error)
{
  size_t first = (size_t) image * found->capacity, size = found->capacity * sizeof (int32_t);
  g_autofree int32_t *count = bench_download (stream, found->count + image, sizeof (int32_t), error);
  g_autofree int32_t *indices = count ? bench_download (stream, found->indices + first, size, error) : NULL;
  g_autofree int32_t *classes = indices ? bench_download (stream, found->classes + first, size, error) : NULL;
  if (!classes)
    return FALSE;
  if (*count != (int) expected->len)
    return BENCH_WRONG (error, "%d boxes are kept, and not %u", *count, expected->len);
  for (int i = 0; i < *count; i++) {
    const NmsRow *row = &g_array_index (expected, NmsRow, i);
    if (indices[i] != row->position / columns || classes[i] != row->class_number)
      return BENCH_WRONG (error, "row %d of image %d is the wrong box", i, image);
  }
  return TRUE;
}

char *
bench_nms_parameters (
    const char *form, const CudetNmsParams *params, int batch, int count, int classes, const GArray *expected)
{
  return g_strdup_printf (
      "form=%s batch=%d count=%d classes=%d overlap=%.9g score=%.9g total=%d per_class=%d clip=%d kept=%u", form, batch,
      count, classes, params->iou_threshold, params->score_threshold, params->max_total ? params->max_total : count,
      params->max_per_class, params->clip.x2 > 0, expected->len);
}

static gboolean
run_problem (CudetStream *stream, void *const *inputs, void *data, GError **error)
{
  const Problem *problem = data;
  const NmsImage *image = &problem->image;
  if (problem->batch) {
    CudetDenseBoxes dense = { inputs[0], inputs[1], .batch = problem->batch, .count = image->count,
      .classes = image->columns, .box_per_class = image->box_per_column };
    return cudet_nms_combined (stream, &problem->params, &dense, &problem->detections, error);
  }
  CudetCandidates candidates = { inputs[0], .scores = inputs[1], .classes = inputs[2], .capacity = image->count };
  return cudet_nms (stream, &problem->params, &candidates, &problem->detections, error);
}

static size_t
count_boxes (const NmsImage *image, int images)
{
  return (size_t) images * image->count * (image->box_per_column ? image->columns : 1);
}

static gboolean
check_problem (CudetStream *stream, void *data, GError **error)
{
  const Problem *problem = data;
  int last = MAX (problem->batch - 1, 0);
  return bench_nms_check (stream, &problem->detections, last, problem->expected, problem->image.columns, error);
}

static gboolean
bench_problem (Bench *bench, const char *name, Problem *problem, gboolean has_peers, GError **error)
{
  const NmsImage *image = &problem->image;
  int images = MAX (problem->batch, 1), rows = problem->params.max_total ? problem->params.max_total : image->count;
  size_t scores = (size_t) images * image->count * image->columns;
  NmsImage last = *image;
  last.boxes += count_boxes (image, images - 1);
  last.scores += scores - scores / images;
  g_autoptr (GArray) expected =
      problem->expected ? g_array_ref (problem->expected) : nms_reference (&problem->params, &last);
  problem->expected = expected;

  g_autofree char *parameters = bench_nms_parameters (problem->batch ? "dense" : "list", &problem->params, images,
      image->count, MAX (problem->classes, image->columns), expected);
  BenchCase item = {
    .name = name,
    /* Every score is read, but only the boxes whose turn comes. */
    .bytes = (double) scores * sizeof (float),
    .inputs = { { "boxes", image->boxes, count_boxes (image, images) * sizeof (CudetBox), FALSE },
        { "scores", image->scores, scores * sizeof (float), FALSE },
        { "classes", image->classes, image->classes ? scores * sizeof (int32_t) : 0, FALSE } },
    .run = run_problem,
    .check = check_problem,
    .data = problem,
    .parameters = has_peers ? parameters : NULL,
  };
  return bench_nms_detections (bench, images, rows, &problem->detections, error) && bench_run (bench, &item, error);
}

static gboolean
bench_proposals (Bench *bench, GError **error)
{
  enum { COUNT = 12000 };
  if (!bench_wants (bench, "proposals"))
    return TRUE;
  g_autofree char *boxes_path = bench_data_path ("nms/proposals.npy");
  g_autofree char *kept_path = bench_data_path ("nms/proposals-kept.txt");
  if (!boxes_path || !kept_path)
    return TRUE;
  g_autofree char *array = NULL, *kept = NULL;
  gsize size;
  if (!g_file_get_contents (boxes_path, &array, &size, error) || !g_file_get_contents (kept_path, &kept, NULL, error))
    return FALSE;
  if (size < COUNT * sizeof (CudetBox))
    return BENCH_WRONG (error, "%s does not hold %d boxes", boxes_path, COUNT);

  g_autoptr (GArray) known = g_array_new (FALSE, FALSE, sizeof (NmsRow));
  for (char *next = g_strstrip (kept); g_ascii_isdigit (next[strspn (next, "\r\n")]);)
    g_array_append_vals (known, &(NmsRow) { .position = (int32_t) g_ascii_strtoll (next, &next, 10) }, 1);
  g_autofree float *scores = g_new (float, COUNT);
  for (int i = 0; i < COUNT; i++)
    scores[i] = (float) (COUNT - i);
  Problem problem = { .params.iou_threshold = 0.7F,
    .image = { (CudetBox *) (array + size) - COUNT, scores, .count = COUNT, .columns = 1 },
    .expected = known };
  return bench_problem (bench, "proposals", &problem, TRUE, error);
}

/* The first `count` of one endless row of uniform numbers in [0, 1), which all shapes share. */
static const float *
uniform_numbers (GArray *numbers, GRand *random, size_t count)
{
  size_t made = numbers->len;
  g_array_set_size (numbers, MAX (made, count));
  for (; made < count; made++)
    g_array_index (numbers, float, made) = (float) (g_rand_int (random) >> 8) * 0x1p-24F;
  return (const float *) numbers->data;
}

static gboolean
bench_combined (Bench *bench, GError **error)
{
  static const int batches[] = { 1, 28, 32, 64 }, counts[] = { 500, 1000, 1917, 2500 }, classes[] = { 25, 90, 200 };
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  g_autoptr (GArray) numbers = g_array_new (FALSE, FALSE, sizeof (float));
  for (int shape = 0; shape < 4 * 4 * 3 * 2; shape++) {
    Problem problem = { .params = { 0.3F, 0.25F, .max_total = 9000, .max_per_class = 100, .clip = { 0, 0, 1, 1 } },
      .image = { .count = counts[shape / 6 % 4], .columns = classes[shape / 2 % 3], .box_per_column = shape % 2 },
      .batch = batches[shape / 24] };
    NmsImage *image = &problem.image;
    g_autofree char *name = g_strdup_printf (
        "combined/%dx%dx%d-q%d", problem.batch, image->count, image->columns, shape % 2 ? image->columns : 1);
    if (!bench_wants (bench, name))
      continue;
    size_t scores = (size_t) problem.batch * image->count * image->columns;
    image->scores = uniform_numbers (numbers, random, scores + 4 * count_boxes (image, problem.batch));
    image->boxes = (const CudetBox *) (image->scores + scores);
    if (!bench_problem (bench, name, &problem, TRUE, error))
      return FALSE;
  }
  return TRUE;
}

/* The boxes are stored in a random order. Each kind keeps every `step`th by rank. */
static gboolean
bench_worst (Bench *bench, GError **error)
{
  enum { COUNT = 100000, ROW = 316 };
  static const struct {
    const char *name;
    int step;
  } kinds[] = { { "worst/same", COUNT }, { "worst/apart", 1 }, { "worst/chain", 2 } };
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  g_autofree int32_t *positions = g_new0 (int32_t, COUNT);
  for (int rank = 0; rank < COUNT; rank++) {
    int other = g_rand_int_range (random, 0, rank + 1);
    positions[rank] = positions[other];
    positions[other] = rank;
  }

  g_autofree CudetBox *boxes = g_new (CudetBox, COUNT);
  g_autofree float *scores = g_new (float, COUNT);
  for (size_t kind = 0; kind < G_N_ELEMENTS (kinds); kind++) {
    int step = kinds[kind].step;
    g_autoptr (GArray) known = g_array_new (FALSE, FALSE, sizeof (NmsRow));
    for (int rank = 0; rank < COUNT; rank++) {
      int position = positions[rank];
      int left = step == 1 ? position % ROW * 12 : step == 2 ? 3 * rank : 0, top = step == 1 ? position / ROW * 12 : 0;
      boxes[position] = (CudetBox) { (float) left, (float) top, (float) left + 10, (float) top + 10 };
      scores[position] = (float) (COUNT - rank);
      if (rank % step == 0)
        g_array_append_vals (known, &(NmsRow) { .position = position }, 1);
    }
    Problem problem = {
      .params.iou_threshold = 0.5F, .image = { boxes, scores, .count = COUNT, .columns = 1 }, .expected = known
    };
    if (bench_wants (bench, kinds[kind].name) && !bench_problem (bench, kinds[kind].name, &problem, FALSE, error))
      return FALSE;
  }
  return TRUE;
}

static float
draw (GRand *random, double low, double high)
{
  return (float) g_rand_double_range (random, low, high);
}

/* Each doubling is as likely as another. */
static float
draw_scale (GRand *random, double low, double high)
{
  return expf (draw (random, log (low), log (high)));
}

/* What a detector gives: boxes that crowd around objects of all sizes, with high scores for the object's class. */
static void
draw_scene (GRand *random, int count, int columns, int classes, CudetBox *boxes, float *scores, int32_t *labels)
{
  int objects = (int) ((float) count / draw_scale (random, 1, 50)) + 1;
  g_autofree CudetBox *places = g_new (CudetBox, objects);
  for (CudetBox *place = places; place < places + objects; place++) {
    place->x1 = draw (random, 0, 1800);
    place->y1 = draw (random, 0, 1000);
    place->x2 = place->x1 + draw_scale (random, 12, 400);
    place->y2 = place->y1 + (place->x2 - place->x1) * draw_scale (random, 0.4, 2.5);
  }
  for (int i = 0; i < count; i++) {
    int object = g_rand_int_range (random, 0, objects);
    CudetBox place = places[object];
    float corners[] = { place.x1, place.y1, place.x2, place.y2 };
    for (int corner = 0; corner < 4; corner++)
      corners[corner] += draw (random, -0.15, 0.15) * (corner % 2 ? place.y2 - place.y1 : place.x2 - place.x1);
    memcpy (&boxes[i], corners, sizeof corners);
    labels[i] = object % 2 ? object / 2 % classes : 0;
    for (int column = 0; column < columns; column++)
      *scores++ = columns == 1 || column == labels[i] ? draw_scale (random, 0.002, 1) : draw_scale (random, 1e-9, 0.02);
  }
}

static gboolean
bench_sweep (Bench *bench, GError **error)
{
  static const char *const kinds[] = { "list", "classes", "dense" };
  for (int shape = 0; shape < 36; shape++) {
    g_autoptr (GRand) random = g_rand_new_with_seed (shape);
    gboolean is_dense = shape % 3 == 2;
    int count = (int) draw_scale (random, 50, is_dense ? 20000 : 30000);
    int classes = shape % 3 ? (int) draw_scale (random, 2, 120) : 1, columns = is_dense ? classes : 1;
    Problem problem = { .batch = is_dense ? (int) draw_scale (random, 1, 9) : 0, .classes = classes };
    problem.params.iou_threshold = draw (random, 0.3, 0.75);
    problem.params.score_threshold = draw_scale (random, 0.001, is_dense ? 0.3 : 0.01);
    problem.params.max_total = is_dense || g_rand_boolean (random) ? (int) draw_scale (random, 20, 2000) : 0;
    problem.params.max_per_class = is_dense ? (int) draw_scale (random, 10, 300) : 0;
    int images = MAX (problem.batch, 1);
    g_autofree char *name = g_strdup_printf (
        "sweep/%s/%dx%dx%d-most%d", kinds[shape % 3], images, count, classes, problem.params.max_total);
    if (!bench_wants (bench, name))
      continue;

    g_autofree CudetBox *boxes = g_new (CudetBox, (size_t) images * count);
    g_autofree float *scores = g_new (float, (size_t) images *count *columns);
    g_autofree int32_t *labels = g_new (int32_t, count);
    for (size_t first = 0; first < (size_t) images * count; first += count)
      draw_scene (random, count, columns, classes, boxes + first, scores + first * columns, labels);
    problem.image = (NmsImage) { boxes, scores, classes > columns ? labels : NULL, count, columns, false };
    if (!bench_problem (bench, name, &problem, TRUE, error))
      return FALSE;
  }
  return TRUE;
}

gboolean
bench_suite_nms (Bench *bench, GError **error)
{
  return bench_proposals (bench, error) && bench_combined (bench, error) && bench_nms_head (bench, error) &&
      bench_worst (bench, error) && bench_sweep (bench, error);
}
