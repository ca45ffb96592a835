/* Whole frames: the conversion to a network's input, the picture filters and the motion detector. Each result is
 * checked against the CPU's baseline code, and the peers check that against their own. */
#include "bench.h"
#include "detect/motion.h"
#include "frame/filter.h"

#include <math.h>
#include <string.h>

#define CLIP_FRAMES 8

typedef struct {
  const char *format;
  int width, height;
} Picture;

typedef struct {
  CudetFrame frame; /* without its memory */
  size_t frame_size, result_size;
  void *result, *expected;

  CudetInputParams input;
  CudetFilter *filter;
  CudetMotion *motion;
  int next_frame;
} Work;

typedef gboolean (*Operation) (CudetStream *stream, void *const *inputs, void *data, GError **error);

static Work
start_work (Picture picture)
{
  Work work = { .frame = { cudet_format_find (picture.format), picture.width, picture.height } };
  work.frame_size = cudet_frame_lay_out (&work.frame, NULL);
  return work;
}

static CudetFrame
frame_at (const Work *work, void *memory)
{
  CudetFrame frame = work->frame;
  cudet_frame_lay_out (&frame, memory);
  return frame;
}

/* Noisy stripes, with three dark boxes that move to the right. */
static void *
draw_frames (const Work *work, int count)
{
  uint8_t *memory = g_malloc0_n (count, work->frame_size);
  uint32_t random = 1;
  for (int index = 0; index < count; index++) {
    const CudetFrame frame = frame_at (work, memory + index * work->frame_size);
    for (int plane = 0; plane < cudet_format_planes (frame.format); plane++) {
      int row_bytes, rows;
      cudet_frame_plane_size (&frame, plane, &row_bytes, &rows);
      for (int y = 0; y < rows; y++)
        for (int x = 0; x < row_bytes; x++) {
          const int column = x * 32 / row_bytes, row = y * 16 / rows;
          const gboolean boxed = column == 3 * index + 2 && row % 5 > 1;
          random = random * 1664525 + 1013904223;
          const int value = (boxed ? 30 : 100 + (column + row) % 7 * 10) + (int) (random >> 29);
          ((uint8_t *) frame.planes[plane])[(size_t) y * frame.strides[plane] + x] =
              (uint8_t) (frame.format->bits > 8 && x % 2 == 0 ? value & 0xc0 : value);
        }
    }
  }
  return memory;
}

static CudetStream *
open_baseline (GError **error)
{
  g_autoptr (CudetDevice) device = cudet_device_new_cpu (CUDET_CPU_BASELINE, error);
  return device ? cudet_stream_new (device, error) : NULL;
}

/* Runs the operation on the baseline, and keeps its result as the one to expect. */
static void *
find_expected (CudetStream *baseline, Work *work, Operation operation, void *frames, GError **error)
{
  g_autofree void *expected = work->result = work->expected = g_malloc0 (work->result_size);
  return operation (baseline, &frames, work, error) ? g_steal_pointer (&expected) : NULL;
}

static gboolean
time_case (Bench *bench, Work *work, BenchCase item, const char *parameters, GError **error)
{
  g_autofree char *words = g_strdup_printf (
      "format=%s width=%d height=%d %s", work->frame.format->name, work->frame.width, work->frame.height, parameters);
  item.parameters = words;
  item.data = work;
  item.inputs[1] =
      (BenchInput) { "expected", work->expected, work->expected ? work->result_size : 0, .peers_only = TRUE };
  work->result = bench_memory (bench, work->result_size, error);
  return work->result && cudet_fill (bench_stream (bench), work->result, 0, work->result_size, error) &&
      bench_run (bench, &item, error);
}

static gboolean
run_input (CudetStream *stream, void *const *inputs, void *data, GError **error)
{
  const Work *work = data;
  const CudetFrame frame = frame_at (work, inputs[0]);
  return cudet_frame_to_input (stream, &frame, &work->input, work->result, NULL, error);
}

static gboolean
check_input (CudetStream *stream, void *data, GError **error)
{
  const Work *work = data;
  const float *expected = work->expected;
  g_autofree float *found = bench_download (stream, work->result, work->result_size, error);
  for (size_t index = 0; found && index < work->result_size / sizeof (float); index++)
    if (!(fabsf (found[index] - expected[index]) < 1.01f / 255))
      return BENCH_WRONG (error, "Element %zu is %g, not %g", index, found[index], expected[index]);
  return found != NULL;
}

static gboolean
time_input (Bench *bench, CudetStream *baseline, Picture picture, int side, gboolean turned, GError **error)
{
  g_autofree char *name = g_strdup_printf (
      "input/%s-%dx%d-to-%d%s", picture.format, picture.width, picture.height, side, turned ? "-turned" : "");
  if (!bench_wants (bench, name))
    return TRUE;
  Work work = start_work (picture);
  work.frame.orientation = turned ? CUDET_ORIENTATION_ROTATE_RIGHT : CUDET_ORIENTATION_IDENTITY;
  work.input = (CudetInputParams) { side, side, 3, 4, .deviation = { 255, 255, 255 }, .padding = 114 };
  work.result_size = sizeof (float) * 4 * side * side;
  g_autofree void *frame = draw_frames (&work, 1);
  g_autofree void *expected = find_expected (baseline, &work, run_input, frame, error);
  g_autofree char *parameters = g_strdup_printf ("side=%d turned=%d", side, turned);
  /* Only the two rows around each of the input's are read. */
  const double read = fmin (1, 2.0 * side / MAX (picture.width, picture.height)) * (double) work.frame_size;
  const BenchCase item = { name, .bytes = read + (double) work.result_size,
    .inputs = { { "frames", frame, work.frame_size } }, .run = run_input, .check = check_input };
  return expected && time_case (bench, &work, item, parameters, error);
}

static gboolean
run_filter (CudetStream *stream, void *const *inputs, void *data, GError **error)
{
  const Work *work = data;
  const CudetFrame from = frame_at (work, inputs[0]), to = frame_at (work, work->result);
  return cudet_filter_run (stream, work->filter, &from, &to, error);
}

static gboolean
check_filter (CudetStream *stream, void *data, GError **error)
{
  const Work *work = data;
  const uint8_t *expected = work->expected;
  g_autofree uint8_t *found = bench_download (stream, work->result, work->result_size, error);
  for (size_t index = 0; found && index < work->result_size; index++)
    if (ABS (found[index] - expected[index]) > 1)
      return BENCH_WRONG (error, "Byte %zu is %d, not %d", index, found[index], expected[index]);
  return found != NULL;
}

static gboolean
time_filter (Bench *bench, CudetStream *baseline, Picture picture, const char *kernel, GError **error)
{
  g_autofree char *name = g_strdup_printf ("filter/%s/%s-%dx%d", g_ascii_isalpha (*kernel) ? kernel : "matrix",
      picture.format, picture.width, picture.height);
  if (!bench_wants (bench, name))
    return TRUE;
  Work work = start_work (picture);
  work.result_size = work.frame_size;
  g_autofree void *frame = draw_frames (&work, 1);
  g_autoptr (CudetFilter) plain = work.filter = cudet_filter_new (cudet_stream_device (baseline), kernel, error);
  g_autofree void *expected = plain ? find_expected (baseline, &work, run_filter, frame, error) : NULL;
  g_autoptr (CudetFilter) filter = work.filter =
      expected ? cudet_filter_new (bench_device (bench), kernel, error) : NULL;
  g_autofree char *parameters = g_strconcat ("kernel=", kernel, NULL);
  const BenchCase item = { name, .bytes = 2.0 * (double) work.frame_size,
    .inputs = { { "frames", frame, work.frame_size } }, .run = run_filter, .check = check_filter };
  return filter && time_case (bench, &work, item, parameters, error);
}

static gboolean
run_motion (G_GNUC_UNUSED CudetStream *stream, void *const *inputs, void *data, GError **error)
{
  Work *work = data;
  /* The first call shows the whole clip a few times, so that the check meets a background that is learnt. */
  do {
    const CudetFrame frame =
        frame_at (work, (uint8_t *) inputs[0] + work->next_frame++ % CLIP_FRAMES * work->frame_size);
    if (!cudet_motion_run (work->motion, &frame, work->result, NULL, error))
      return FALSE;
  } while (work->next_frame < 3 * CLIP_FRAMES);
  return TRUE;
}

static gboolean
check_motion (CudetStream *stream, void *data, GError **error)
{
  const Work *work = data;
  g_autofree float *found = bench_download (stream, work->result, work->result_size, error);
  int count = 0;
  for (int anchor = 0; found && anchor < CUDET_MOTION_ANCHORS; anchor++)
    count += found[4 * CUDET_MOTION_ANCHORS + anchor] > 0.25f;
  return found && (count == 3 || BENCH_WRONG (error, "It found %d boxes, not 3", count));
}

static gboolean
time_motion (Bench *bench, Picture picture, GError **error)
{
  g_autofree char *name = g_strdup_printf ("motion/%s-%dx%d", picture.format, picture.width, picture.height);
  if (!bench_wants (bench, name))
    return TRUE;
  Work work = start_work (picture);
  work.result_size = CUDET_MOTION_OUTPUT_SIZE;
  g_autofree void *frames = draw_frames (&work, CLIP_FRAMES);
  g_autoptr (CudetMotion) motion = work.motion = cudet_motion_new (bench_stream (bench), error);
  const BenchCase item = { name, .inputs = { { "frames", frames, CLIP_FRAMES * work.frame_size } }, .run = run_motion,
    .check = check_motion };
  return motion && time_case (bench, &work, item, "boxes=3", error);
}

gboolean
bench_suite_frame (Bench *bench, GError **error)
{
  static const Picture decoded[] = { { "I420", 320, 240 }, { "I420", 768, 576 }, { "NV12", 1280, 720 },
    { "NV12", 1920, 1080 }, { "NV12", 3840, 2160 } };
  static const Picture others[] = { { "I420", 1920, 1080 }, { "YUY2", 1920, 1080 }, { "RGB", 1920, 1080 },
    { "BGRx", 1920, 1080 }, { "GRAY8", 1920, 1080 }, { "P010_10LE", 3840, 2160 } };
  static const Picture filtered[] = { { "GRAY8", 321, 241 }, { "GRAY8", 1920, 1080 }, { "NV12", 1920, 1080 },
    { "RGB", 1920, 1080 }, { "NV12", 3840, 2160 } };
  static const char *const kernels[] = { "gaussian", "gaussian:15", "box", "box:15", "sobel", "laplacian", "sharpen",
    "1,4,0,2,3;2,-1,5,1,1;3,1,9,-2,4;1,2,2,6,1;-3,1,1,2,5/51" };

  g_autoptr (CudetStream) baseline = open_baseline (error);
  gboolean ok = baseline != NULL;
  for (size_t index = 0; index < G_N_ELEMENTS (decoded); index++)
    ok = ok && time_input (bench, baseline, decoded[index], 416, FALSE, error) &&
        time_input (bench, baseline, decoded[index], 640, FALSE, error);
  for (size_t index = 0; index < G_N_ELEMENTS (others); index++)
    ok = ok && time_input (bench, baseline, others[index], 416, FALSE, error);
  ok = ok && time_input (bench, baseline, decoded[3], 416, TRUE, error);
  for (size_t kernel = 0; kernel < G_N_ELEMENTS (kernels); kernel++)
    for (size_t index = 0; index < G_N_ELEMENTS (filtered); index++)
      ok = ok && time_filter (bench, baseline, filtered[index], kernels[kernel], error);
  for (size_t index = 0; index < G_N_ELEMENTS (decoded); index++)
    ok = ok && time_motion (bench, decoded[index], error);
  return ok;
}
