/* Which frames the skipper lets a network see. */
#include "detect/skip.h"
#include "pictures.h"

typedef struct {
  Test *test;
  CudetSkipper *skipper;
  CudetSkipParams params;
  CudetTiling tiling;
  CudetFrame host;
} Video;

static void
video_clear (Video *video)
{
  cudet_skipper_free (video->skipper);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Video, video_clear)

static void
paint (const Video *video, int component, CudetArea area, int level)
{
  const CudetFormat *format = video->host.format;
  const int shift_x = component ? format->chroma_shift_x : 0, shift_y = component ? format->chroma_shift_y : 0;
  for (int y = area.y; y < area.y + area.height; y++)
    for (int x = area.x; x < area.x + area.width; x++)
      picture_set (&video->host, component, x >> shift_x, y >> shift_y, level << (format->bits - 8));
}

/* Grey frames, three times as large as the network's input. */
static Video
video_new (Test *test, const char *format)
{
  const Video video = { test, cudet_skipper_new (test->stream),
    { .skip_still = true, .threshold = 20, .input_width = 32, .input_height = 32 },
    .host = picture_new (test, format, 96, 96, 0) };
  for (int component = 0; component < (video.host.format->model == CUDET_COLOUR_GRAY ? 1 : 3); component++)
    paint (&video, component, (CudetArea) { 0, 0, 96, 96 }, 128);
  return video;
}

static gboolean
runs (const Video *video)
{
  const CudetFrame frame = picture_upload (video->test, &video->host);
  CudetViews views;
  TEST_OK (cudet_views_plan (&video->tiling, &frame, &views, &error));
  CudetSkipParams params = video->params;
  params.views = &views;
  gboolean run = cudet_skipper_next (video->skipper, &params);
  if (run)
    TEST_OK (cudet_skipper_look (video->skipper, &params, &frame, &run, &error));
  g_assert_cmpint (run, ==, cudet_skipper_age (video->skipper) == 0);
  return run;
}

/* Each digit is the age of a frame's result. */
static void
assert_ages (const Video *video, const char *expected)
{
  g_autofree char *ages = g_strdup (expected);
  for (char *age = ages; *age; age++)
    *age = (char) (runs (video) ? '0' : '0' + cudet_skipper_age (video->skipper));
  g_assert_cmpstr (ages, ==, expected);
}

static void
counts_frames (Test *test, G_GNUC_UNUSED const void *data)
{
  g_auto (Video) video = video_new (test, "GRAY8");
  video.params.skip_still = false;
  assert_ages (&video, "000");
  video.params.interval = 3;
  assert_ages (&video, "120120");
  cudet_skipper_reset (video.skipper);
  assert_ages (&video, "01201");

  /* Frames that ran without the comparison leave nothing to compare with. */
  video.params.skip_still = true;
  video.params.recheck = 5;
  assert_ages (&video, "20123450");
  paint (&video, 0, (CudetArea) { 0, 0, 24, 24 }, 255);
  assert_ages (&video, "120");
  video.params.interval = 0;
  assert_ages (&video, "123401");
  cudet_skipper_reset (video.skipper);
  assert_ages (&video, "01");
  video.host.orientation = CUDET_ORIENTATION_ROTATE_HALF;
  assert_ages (&video, "01");
  video.host.width--;
  assert_ages (&video, "01");
  video.params.recheck = 0;
  assert_ages (&video, "23456789");
}

/* 24 pixels are 8 of the network's. The last component is a colour, where the format has any. */
static void
sees_small_objects (Test *test, G_GNUC_UNUSED const void *data)
{
  int count;
  const CudetFormat *formats = cudet_formats (&count);
  for (int format = 0; format < count; format += test_is_emulator () ? 4 : 1) {
    g_auto (Video) video = video_new (test, formats[format].name);
    const int component = formats[format].model == CUDET_COLOUR_GRAY ? 0 : 2;
    assert_ages (&video, "01");
    for (int corner = 0; corner < 3; corner++) {
      const int place = corner == 1 ? g_rand_int_range (test->random, 24, 48) : corner * 36;
      paint (&video, component, (CudetArea) { place, place, 24, 24 }, 153);
      assert_ages (&video, "01");
    }
    test_release (test);
  }
}

static void
slow_changes_add_up (Test *test, G_GNUC_UNUSED const void *data)
{
  g_auto (Video) video = video_new (test, "GRAY8");
  assert_ages (&video, "0");
  for (int step = 1; step <= 14; step++) {
    paint (&video, 0, (CudetArea) { 30, 30, 24, 24 }, 128 + 3 * step);
    g_assert_cmpint (runs (&video), ==, step % 7 == 0);
  }
}

static void
noise_is_no_change (Test *test, G_GNUC_UNUSED const void *data)
{
  g_auto (Video) video = video_new (test, "GRAY8");
  for (int frame = 0; frame < 10; frame++) {
    for (int pixel = 0; pixel < 96 * 96; pixel++)
      picture_set (&video.host, 0, pixel % 96, pixel / 96, g_rand_int_range (test->random, 113, 144));
    g_assert_cmpint (runs (&video), ==, frame == 0);
  }
}

static void
follows_the_views (Test *test, G_GNUC_UNUSED const void *data)
{
  g_auto (Video) video = video_new (test, "I420");
  video.tiling.roi = (CudetArea) { 1, 1, 47, 95 };
  assert_ages (&video, "01");
  paint (&video, 0, (CudetArea) { 48, 0, 48, 96 }, 200);
  assert_ages (&video, "2");

  /* Tiles make 6 pixels of the frame 8 of the network's. */
  video.tiling = (CudetTiling) { .columns = 4, .rows = 4 };
  assert_ages (&video, "01");
  for (int place = 0; place < 42; place += 7) {
    paint (&video, 0, (CudetArea) { place, 90 - place, 6, 6 }, 153);
    assert_ages (&video, "0");
  }
  gboolean run;
  TEST_FAILS (cudet_skipper_look (video.skipper, &video.params, &video.host, &run, &error), ARGUMENT, "the views");
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);
  test_add ("/skip/counts", counts_frames, NULL);
  test_add ("/skip/small", sees_small_objects, NULL);
  test_add ("/skip/slow", slow_changes_add_up, NULL);
  test_add ("/skip/noise", noise_is_no_change, NULL);
  test_add ("/skip/views", follows_the_views, NULL);
  return g_test_run ();
}
