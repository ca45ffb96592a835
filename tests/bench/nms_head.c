/* YOLOv8n's output on a real picture, through decoding and suppression. */
#include "detect/model.h"
#include "nms.h"

#include <stdio.h>

enum { WIDTH = 640, HEIGHT = 480, ANCHORS = 8400, CLASSES = 80 };

typedef struct {
  CudetDecodeParams decoding;
  CudetNmsParams params;
  CudetCandidates candidates;
  CudetDetections detections;
  GArray *expected;
} Head;

static gboolean
read_pixels (const char *path, void *pixels, size_t size, GError **error)
{
  g_autofree char *location = g_strconcat ("location=", path, NULL);
  const char *command[] = { "gst-launch-1.0", "-q", "filesrc", location, "!", "jpegdec", "!", "videoconvert", "!",
    "video/x-raw,format=RGB", "!", "fdsink", NULL };
  int output;
  if (!g_spawn_async_with_pipes (
          NULL, (char **) command, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL, &output, NULL, error))
    return FALSE;
  FILE *file = fdopen (output, "r");
  size_t found = fread (pixels, 1, size, file);
  fclose (file);
  return found == size || BENCH_WRONG (error, "%s is not a picture of %dx%d", path, WIDTH, HEIGHT);
}

/* Planes of centre x, centre y, width, height and each class's score, for g_free (). */
static float *
run_model (const char *model_path, const char *picture_path, CudetHead *head, GError **error)
{
  g_autoptr (CudetDevice) device = cudet_device_new_cpu (CUDET_CPU_BEST, error);
  g_autoptr (CudetStream) stream = device ? cudet_stream_new (device, error) : NULL;
  g_autoptr (CudetModel) model =
      stream ? cudet_model_new (stream, &(CudetModelParams) { .path = model_path }, error) : NULL;
  if (!model)
    return NULL;
  *head = *cudet_model_head (model);

  CudetFrame frame = { .format = cudet_format_find ("RGB"), .width = WIDTH, .height = HEIGHT };
  g_autofree void *pixels = g_malloc (cudet_frame_lay_out (&frame, NULL));
  g_autofree float *tensor = g_malloc (cudet_model_outputs_size (model));
  CudetMapping mapping;
  if (!read_pixels (picture_path, pixels, cudet_frame_lay_out (&frame, pixels), error) ||
      !cudet_model_run (model, &frame, tensor, &mapping, error))
    return NULL;
  return g_steal_pointer (&tensor);
}

static GArray *
expected_rows (const CudetNmsParams *params, const float *tensor)
{
  const float (*planes)[ANCHORS] = (const float (*)[ANCHORS]) tensor;
  g_autofree CudetBox *boxes = g_new (CudetBox, ANCHORS);
  g_autofree float *scores = g_new (float, (size_t) ANCHORS *CLASSES);
  for (int anchor = 0; anchor < ANCHORS; anchor++) {
    float x = planes[0][anchor], y = planes[1][anchor], width = planes[2][anchor], height = planes[3][anchor];
    boxes[anchor] = (CudetBox) { x - width / 2, y - height / 2, x + width / 2, y + height / 2 };
    for (int class_number = 0; class_number < CLASSES; class_number++)
      scores[anchor * CLASSES + class_number] = planes[4 + class_number][anchor];
  }
  return nms_reference (params, &(NmsImage) { boxes, scores, .count = ANCHORS, .columns = CLASSES });
}

static gboolean
run_head (CudetStream *stream, void *const *inputs, void *data, GError **error)
{
  const Head *head = data;
  return cudet_decode (stream, &head->decoding, (const float *const *) inputs, &head->candidates, NULL, error) &&
      cudet_nms (stream, &head->params, &head->candidates, &head->detections, error);
}

static gboolean
check_head (CudetStream *stream, void *data, GError **error)
{
  const Head *head = data;
  return bench_nms_check (stream, &head->detections, 0, head->expected, CLASSES, error);
}

static gboolean
bench_threshold (
    Bench *bench, const char *name, float threshold, const CudetHead *layout, const float *tensor, GError **error)
{
  CudetFrame input = { .width = WIDTH, .height = WIDTH };
  Head head = {
    .decoding = { layout, cudet_frame_mapping (&input, WIDTH, WIDTH, CUDET_FIT_STRETCH), threshold,
        .multi_label = true },
    .params = { 0.45F, threshold, .max_total = 300 },
  };
  CudetDetections room;
  if (!bench_nms_detections (bench, 1, cudet_decode_capacity (&head.decoding), &room, error) ||
      !bench_nms_detections (bench, 1, head.params.max_total, &head.detections, error))
    return FALSE;
  head.candidates = (CudetCandidates) { room.boxes, CUDET_TYPE_F32, room.scores, room.classes, room.indices, room.count,
    room.capacity };

  g_autoptr (GArray) expected = head.expected = expected_rows (&head.params, tensor);
  g_autofree char *parameters = bench_nms_parameters ("head", &head.params, 1, ANCHORS, CLASSES, expected);
  BenchCase item = {
    .name = name,
    .bytes = sizeof (float[CLASSES][ANCHORS]),
    .inputs = { { "tensor", tensor, sizeof (float[4 + CLASSES][ANCHORS]), FALSE } },
    .run = run_head,
    .check = check_head,
    .data = &head,
    .parameters = parameters,
  };
  return bench_run (bench, &item, error);
}

gboolean
bench_nms_head (Bench *bench, GError **error)
{
  /* They let about 80 and 900 candidates through. */
  static const char *const names[] = { "head/0.25", "head/0.001" };
  static const float thresholds[] = { 0.25F, 0.001F };
  if (!bench_wants (bench, names[0]) && !bench_wants (bench, names[1]))
    return TRUE;
  g_autofree char *model_path = bench_data_path ("models/yolov8n.onnx");
  g_autofree char *picture_path = bench_data_path ("coco/000000423617.jpg");
  if (!model_path || !picture_path)
    return TRUE;

  CudetHead layout;
  g_autofree float *tensor = run_model (model_path, picture_path, &layout, error);
  for (size_t i = 0; tensor && i < G_N_ELEMENTS (names); i++)
    if (bench_wants (bench, names[i]) && !bench_threshold (bench, names[i], thresholds[i], &layout, tensor, error))
      return FALSE;
  return tensor != NULL;
}
