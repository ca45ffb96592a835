/* From frames to a network's input, and from boxes back to frames. */
#include "pictures.h"

#include <math.h>

#define ORIENTATIONS 8

typedef struct {
  int left, top, width, height;
} Rectangle;

static void
reference_colour (const CudetFrame *frame, int x, int y, double rgb[3])
{
  static const double shares[][2] = { { 0.299, 0.114 }, { 0.2126, 0.0722 }, { 0.2627, 0.0593 }, { 0.212, 0.087 },
    { 0.3, 0.11 } };
  const CudetFormat *format = frame->format;
  const gboolean yuv = format->model == CUDET_COLOUR_YUV;
  const gboolean limited = frame->range == CUDET_RANGE_LIMITED || (frame->range == CUDET_RANGE_USUAL && yuv);
  const double unit = 1 << (format->bits - 8), top = (1 << format->bits) - 1;
  for (int component = 0; component < 3; component++) {
    if (yuv && component > 0) {
      const int sample = picture_get (frame, component, x >> format->chroma_shift_x, y >> format->chroma_shift_y);
      rgb[component] = (sample - 128 * unit) / (limited ? 224 * unit : top);
    } else {
      const int sample = picture_get (frame, format->model == CUDET_COLOUR_GRAY ? 0 : component, x, y);
      rgb[component] = limited ? (sample / unit - 16) / 219 : sample / top;
    }
  }
  if (yuv) {
    const double red = shares[frame->matrix][0], blue = shares[frame->matrix][1], luma = rgb[0];
    rgb[0] = luma + 2 * (1 - red) * rgb[2];
    rgb[2] = luma + 2 * (1 - blue) * rgb[1];
    rgb[1] = (luma - red * rgb[0] - blue * rgb[2]) / (1 - red - blue);
  }
  for (int channel = 0; channel < 3; channel++)
    rgb[channel] = 255 * CLAMP (rgb[channel], 0, 1);
}

static gboolean
is_on_its_side (const CudetFrame *frame)
{
  return frame->orientation == CUDET_ORIENTATION_ROTATE_RIGHT || frame->orientation == CUDET_ORIENTATION_ROTATE_LEFT ||
      frame->orientation >= CUDET_ORIENTATION_TRANSPOSE;
}

/* Adds `weight` of the upright picture's pixel. */
static void
add_upright_colour (const CudetFrame *frame, int x, int y, double weight, double sum[3])
{
  const int right = frame->width - 1, bottom = frame->height - 1;
  const int stored[ORIENTATIONS][2] = { { x, y }, { y, bottom - x }, { right - x, bottom - y }, { right - y, x },
    { right - x, y }, { x, bottom - y }, { y, x }, { right - y, bottom - x } };
  const int *place = stored[frame->orientation];
  double rgb[3];
  reference_colour (frame, CLAMP (place[0], 0, right), CLAMP (place[1], 0, bottom), rgb);
  for (int channel = 0; channel < 3; channel++)
    sum[channel] += weight * rgb[channel];
}

static Rectangle
reference_fit (const CudetFrame *frame, const CudetInputParams *params)
{
  if (params->fit == CUDET_FIT_STRETCH)
    return (Rectangle) { 0, 0, params->width, params->height };
  const double across =
      frame->pixel_aspect_d ? 1.0 * frame->width * frame->pixel_aspect_n / frame->pixel_aspect_d : frame->width;
  const double width = is_on_its_side (frame) ? frame->height : across,
               height = is_on_its_side (frame) ? across : frame->height;
  const double scale = fmin (params->width / width, params->height / height);
  Rectangle picture = { 0, 0, (int) fmax (1, rint (width * scale)), (int) fmax (1, rint (height * scale)) };
  if (params->fit == CUDET_FIT_CENTRE) {
    picture.left = (params->width - picture.width) / 2;
    picture.top = (params->height - picture.height) / 2;
  }
  return picture;
}

static void
reference_pixel (
    const CudetFrame *frame, const CudetInputParams *params, Rectangle picture, int x, int y, double rgb[3])
{
  x -= picture.left;
  y -= picture.top;
  const gboolean inside = x >= 0 && x < picture.width && y >= 0 && y < picture.height;
  rgb[0] = rgb[1] = rgb[2] = inside ? 0 : params->padding;
  const double across = (x + 0.5) * (is_on_its_side (frame) ? frame->height : frame->width) / picture.width - 0.5;
  const double down = (y + 0.5) * (is_on_its_side (frame) ? frame->width : frame->height) / picture.height - 0.5;
  for (int corner = 0; inside && corner < 4; corner++) {
    const int column = (int) floor (across) + corner % 2, row = (int) floor (down) + corner / 2;
    add_upright_colour (frame, column, row, (1 - fabs (across - column)) * (1 - fabs (down - row)), rgb);
  }
}

static float *
convert (Test *test, const CudetFrame *host, const CudetInputParams *params, CudetMapping *mapping)
{
  const CudetFrame frame = picture_upload (test, host);
  const size_t count = (size_t) params->width * params->height * params->pixel_pitch;
  void *input = test_buffer (test, CUDET_ROUND_UP (count * cudet_type_size (params->type), 16));
  TEST_OK (cudet_frame_to_input (test->stream, &frame, params, input, mapping, &error));
  return test_download_as (test, params->type, input, count);
}

/* Compares every element, then frees the test's memory. */
static void
check (Test *test, const CudetFrame *frame, const CudetInputParams *params)
{
  const float *actual = convert (test, frame, params, NULL);
  const Rectangle picture = reference_fit (frame, params);
  for (int pixel = 0; pixel < params->width * params->height; pixel++) {
    double rgb[3];
    reference_pixel (frame, params, picture, pixel % params->width, pixel / params->width, rgb);
    for (int element = 0; element < params->pixel_pitch; element++, actual++) {
      double expected = 0, tolerance = 0;
      if (element < params->channels) {
        double value = params->channels == 1 ? 0.299 * rgb[0] + 0.587 * rgb[1] + 0.114 * rgb[2]
                                             : rgb[params->order == CUDET_CHANNELS_BGR ? 2 - element : element];
        const double deviation = params->deviation[element] != 0 ? params->deviation[element] : 1;
        /* A value that is nearly a half may go either way. */
        const gboolean whole = frame->format->bits == 8, doubtful = fabs (value - floor (value) - 0.498) < 1e-3;
        value = whole && !doubtful ? floor (value + 0.502) : value;
        expected = (value - params->mean[element]) / deviation;
        tolerance = (whole && doubtful ? 0.51 : 1e-3) / deviation +
            (params->type == CUDET_TYPE_F16 ? fabs ((double) *actual) / 2000 : 0);
      }
      if (!(fabs (*actual - expected) <= tolerance))
        g_error ("%s %dx%d, orientation %d, to %dx%d: element %d of pixel %d is %g, not %g", frame->format->name,
            frame->width, frame->height, frame->orientation, params->width, params->height, element, pixel, *actual,
            expected);
    }
  }
  test_release (test);
}

static CudetInputParams
plain_input (int width, int height)
{
  return (CudetInputParams) { .width = width, .height = height, .channels = 3, .pixel_pitch = 4, .padding = 114 };
}

static void
every_format (Test *test, G_GNUC_UNUSED const void *data)
{
  int count;
  const CudetFormat *formats = cudet_formats (&count);
  const CudetInputParams params = plain_input (37, 12);
  static const int widths[] = { 16, 37, 64, 131, 305 };
  for (int index = 0; index < count; index++)
    for (int size = 0; size < (int) G_N_ELEMENTS (widths); size++) {
      CudetFrame frame = picture_new (test, formats[index].name, widths[size], widths[size] / 4, 2 * size - 2);
      frame.matrix = (index + size) % 5;
      frame.range = size % 3;
      check (test, &frame, &params);
    }
}

/* The reference reads the table of formats too, so here are the bytes of one colour as each format's name promises. */
static void
byte_orders (Test *test, G_GNUC_UNUSED const void *data)
{
  enum { R = 200, G = 100, B = 50, Y = 122, U = 91, V = 179, A = 7 };
  static const struct {
    const char *names;
    uint8_t planes[3][8];
  } cases[] = {
    { "I420 Y42B Y444 Y41B", { { Y }, { U }, { V } } },
    { "YV12", { { Y }, { V }, { U } } },
    { "NV12 NV16 NV24", { { Y }, { U, V } } },
    { "NV21", { { Y }, { V, U } } },
    { "P010_10LE P012_LE P016_LE", { { 0, Y }, { 0, U, 0, V } } },
    { "I420_10LE I422_10LE Y444_10LE", { { Y * 4 % 256, Y / 64 }, { U * 4 % 256, U / 64 }, { V * 4 % 256, V / 64 } } },
    { "I420_12LE", { { Y * 16 % 256, Y / 16 }, { U * 16 % 256, U / 16 }, { V * 16 % 256, V / 16 } } },
    { "Y444_16LE", { { 0, Y }, { 0, U }, { 0, V } } },
    { "YUY2", { { Y, U, A, V } } },
    { "UYVY", { { U, Y, V, A } } },
    { "YVYU", { { Y, V, A, U } } },
    { "AYUV", { { A, Y, U, V } } },
    { "VUYA", { { V, U, Y, A } } },
    { "RGB RGBA RGBx", { { R, G, B, A } } },
    { "BGR BGRA BGRx", { { B, G, R, A } } },
    { "ARGB xRGB", { { A, R, G, B } } },
    { "ABGR xBGR", { { A, B, G, R } } },
    { "RGBP", { { R }, { G }, { B } } },
    { "BGRP", { { B }, { G }, { R } } },
    { "GBR", { { G }, { B }, { R } } },
  };
  const CudetInputParams params = plain_input (1, 1);
  for (size_t index = 0; index < G_N_ELEMENTS (cases); index++) {
    g_auto (GStrv) names = g_strsplit (cases[index].names, " ", -1);
    for (char **name = names; *name; name++) {
      CudetFrame frame = picture_new (test, *name, 1, 1, 0);
      for (int plane = 0; plane < cudet_format_planes (frame.format); plane++)
        memcpy (frame.planes[plane], cases[index].planes[plane], frame.strides[plane]);
      const double expected[] = { R, G, B, 0 };
      TEST_ASSERT_CLOSE (convert (test, &frame, &params, NULL), expected, 4, 0.03);
    }
  }
}

static void
random_cases (Test *test, G_GNUC_UNUSED const void *data)
{
  int count;
  const CudetFormat *formats = cudet_formats (&count);
#define PICK(low, high) g_rand_int_range (test->random, low, (high) + 1)
  for (int round = 0; round < (test_is_emulator () ? 96 : 480); round++) {
    const int limit = round % 5 ? 90 : 3;
    const char *format = formats[PICK (0, count - 1)].name;
    const int width = PICK (1, 3 * limit), height = PICK (1, limit);
    CudetFrame frame = picture_new (test, format, width, height, 2 * PICK (-1, 3));
    frame.orientation = round % ORIENTATIONS;
    frame.pixel_aspect_d = PICK (0, 3);
    frame.pixel_aspect_n = frame.pixel_aspect_d ? PICK (1, 4) : 0;
    CudetInputParams params = {
      .fit = round / ORIENTATIONS % 3, .mean = { 103.5f, 116.3f, 123.7f }, .deviation = { 57.4f, 0, 255 }
    };
    params.width = PICK (1, 70);
    params.height = PICK (1, 40);
    params.channels = PICK (0, 3) ? 3 : 1;
    params.pixel_pitch = params.channels == 3 ? 4 : PICK (1, 8);
    params.type = PICK (0, 2) ? CUDET_TYPE_F32 : CUDET_TYPE_F16;
    params.order = PICK (0, 1);
    params.padding = (float) PICK (0, 255);
    check (test, &frame, &params);
  }
}

static void
odd_chroma (Test *test, const void *format)
{
  const CudetFrame frame = picture_new (test, format, 321, 241, 0);
  int row_bytes, rows;
  cudet_frame_plane_size (&frame, 1, &row_bytes, &rows);
  g_assert_cmpint (row_bytes, ==, 161 * frame.format->components[1].step);
  g_assert_cmpint (rows, ==, 121);
  const CudetInputParams params = plain_input (321, 241);
  check (test, &frame, &params);
}

static void
padded_rgb_rows (Test *test, G_GNUC_UNUSED const void *data)
{
  const CudetFrame frame = picture_new (test, "RGB", 642, 40, 2);
  g_assert_cmpint (frame.strides[0], ==, 1928);
  const CudetInputParams params = plain_input (320, 20);
  check (test, &frame, &params);
}

static void
range_is_followed (Test *test, G_GNUC_UNUSED const void *data)
{
  CudetFrame frame = picture_new (test, "NV12", 2, 2, 0);
  for (int component = 0; component < 3; component++)
    picture_fill (&frame, component, component ? 128 : 16);
  frame.matrix = CUDET_MATRIX_BT709;
  const CudetInputParams params = plain_input (1, 1);
  for (frame.range = CUDET_RANGE_USUAL; frame.range <= CUDET_RANGE_FULL; frame.range++) {
    const float *pixel = convert (test, &frame, &params, NULL);
    for (int channel = 0; channel < 3; channel++)
      g_assert_cmpfloat_with_epsilon (pixel[channel], frame.range == CUDET_RANGE_FULL ? 16 : 0, 1e-3);
  }
}

static void
huge_frames (Test *test, G_GNUC_UNUSED const void *data)
{
  static const int sizes[][4] = { { 1920, 1080, 640, 640 }, { 7680, 4320, 416, 416 },
    { CUDET_MAX_FRAME_SIDE, 2, 64, 64 }, { 2, CUDET_MAX_FRAME_SIDE, 64, 64 },
    { CUDET_MAX_FRAME_SIDE, 2, CUDET_MAX_FRAME_SIDE - 1, 2 } };
  for (size_t index = 0; index < G_N_ELEMENTS (sizes); index++) {
    const CudetFrame frame = picture_new (test, "NV12", sizes[index][0], sizes[index][1], 0);
    const CudetInputParams params = plain_input (sizes[index][2], sizes[index][3]);
    check (test, &frame, &params);
  }
}

/* A white rectangle is found in the input, and must map back to where it was drawn. */
static void
boxes_map_back (Test *test, G_GNUC_UNUSED const void *data)
{
  const float drawn[4] = { 4, 2, 12, 8 };
  CudetFrame frame = picture_new (test, "GRAY8", 32, 20, 0);
  for (int y = 0; y < frame.height; y++)
    for (int x = 0; x < frame.width; x++)
      picture_set (&frame, 0, x, y, x >= 4 && x < 12 && y >= 2 && y < 8 ? 255 : 0);
  for (int round = 0; round < ORIENTATIONS * 6; round++) {
    frame.orientation = round % ORIENTATIONS;
    frame.pixel_aspect_n = 1 + round / (ORIENTATIONS * 3);
    frame.pixel_aspect_d = 1;
    const CudetInputParams params = { 64, 65, 1, 1, .fit = round / ORIENTATIONS % 3 };
    CudetMapping mapping;
    const float *input = convert (test, &frame, &params, &mapping);
    float box[4] = { INFINITY, INFINITY, 0, 0 };
    for (int pixel = 0; pixel < params.width * params.height; pixel++) {
      const int place[2] = { pixel % params.width, pixel / params.width };
      for (int axis = 0; axis < 2 && input[pixel] > 128; axis++) {
        box[axis] = fminf (box[axis], (float) place[axis]);
        box[axis + 2] = fmaxf (box[axis + 2], (float) place[axis] + 1);
      }
    }
    cudet_mapping_box (&mapping, box);
    for (int side = 0; side < 4; side++)
      g_assert_cmpfloat_with_epsilon (box[side], drawn[side], 0.3);
  }
}

static void
known_fits (void)
{
  CudetMapping mapping =
      cudet_frame_mapping (&(CudetFrame) { .width = 1920, .height = 1080 }, 640, 640, CUDET_FIT_CENTRE);
  float box[4] = { 300, 400, 460, 500.5f };
  cudet_mapping_box (&mapping, box);
  const float expected[4] = { 900, 780, 1380, 1081.5f };
  g_assert_cmpmem (box, sizeof box, expected, sizeof expected);
  g_assert_cmpint (mapping.frame_height, ==, 1080);

  mapping = cudet_frame_mapping (&(CudetFrame) { .width = 3775, .height = 1571 }, 1280, 1280, CUDET_FIT_CENTRE);
  g_assert_cmpfloat (mapping.origin_y, ==, 373);
  g_assert_cmpfloat_with_epsilon (1571 / mapping.scale_y, 533, 1e-3);

  /* 12.5 rows round to 12. */
  mapping = cudet_frame_mapping (&(CudetFrame) { .width = 128, .height = 25 }, 64, 64, CUDET_FIT_CORNER);
  g_assert_cmpfloat_with_epsilon (25 / mapping.scale_y, 12, 1e-3);
}

static void
planes_are_laid_out_apart (void)
{
  CudetFrame frame = { .format = cudet_format_find ("I420"), .width = 321, .height = 241 };
  const size_t size = cudet_frame_lay_out (&frame, NULL);
  g_autofree uint8_t *memory = g_malloc (size);
  cudet_frame_lay_out (&frame, memory);
  const uint8_t *end = memory;
  for (int plane = 0; plane < 3; plane++) {
    g_assert_true ((uint8_t *) frame.planes[plane] >= end);
    g_assert_cmpint (frame.strides[plane], >=, plane ? 161 : 321);
    end = (uint8_t *) frame.planes[plane] + (size_t) frame.strides[plane] * (plane ? 121 : 241);
  }
  g_assert_true (end <= memory + size);
  g_assert_null (cudet_format_find ("v210"));
}

static void
nonsense_is_refused (Test *test, G_GNUC_UNUSED const void *data)
{
  const CudetFrame host = picture_new (test, "P010_10LE", 8, 8, 0), sound = picture_upload (test, &host);
  void *input = test_buffer (test, sizeof (float) * 4 * 8 * 8);
#define REFUSED(change, words)                                                                               \
  do {                                                                                                       \
    CudetFrame frame = sound;                                                                                \
    CudetInputParams params = plain_input (8, 8);                                                            \
    change;                                                                                                  \
    TEST_FAILS (cudet_frame_to_input (test->stream, &frame, &params, input, NULL, &error), ARGUMENT, words); \
  } while (0)
  REFUSED (frame.format = NULL, "no pixel format");
  REFUSED (frame.width = 0, "0x8");
  REFUSED (frame.height = CUDET_MAX_FRAME_SIDE + 1, "8x32769");
  REFUSED (frame.planes[1] = NULL, "Plane 1");
  REFUSED (frame.strides[0] = 14, "stride of 14");
  REFUSED (frame.strides[0] = 17, "aligned");
  REFUSED (frame.orientation = ORIENTATIONS, "orientation");
  REFUSED (frame.pixel_aspect_n = -1, "aspect");
  REFUSED (params.channels = 2, "2 channels");
  REFUSED (params.type = CUDET_TYPE_U8, "float32");
  REFUSED (params.mean[2] = NAN, "finite");
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);
  test_add ("/frame/every-format", every_format, NULL);
  test_add ("/frame/byte-orders", byte_orders, NULL);
  test_add ("/frame/random", random_cases, NULL);
  test_add ("/frame/odd-chroma/i420", odd_chroma, "I420");
  test_add ("/frame/odd-chroma/nv12", odd_chroma, "NV12");
  test_add ("/frame/padded-rgb-rows", padded_rgb_rows, NULL);
  test_add ("/frame/range", range_is_followed, NULL);
  test_add_large ("/frame/huge", huge_frames, NULL);
  test_add ("/frame/boxes-map-back", boxes_map_back, NULL);
  test_add ("/frame/nonsense", nonsense_is_refused, NULL);
  g_test_add_func ("/frame/known-fits", known_fits);
  g_test_add_func ("/frame/lay-out", planes_are_laid_out_apart);
  return g_test_run ();
}
