/* roi, tiles, interval and skip-still. */
#include "onnx_writer.h"
#include "scenes.h"

/* With these tiles each half is the model's own size, and they share the cells from 24 to 32. */
#define WIDE "format=RGB,width=56,height=32"
#define HALVES "tiles=2x1 tile-overlap=0.25 score-threshold=0.6"
#define ON_THE_SEAM PATCHES ({ 24, 8, 8, 8, RED })
#define BLUE_CELL PATCHES ({ 0, 0, 8, 8, BLUE })

static void
assert_finds (GstHarness *harness, const char *caps, const Patch *patches, const char *expected)
{
  g_autoptr (GstBuffer) frame = rig_run (harness, scene_frame (harness, caps, patches));
  ASSERT_OBJECTS (frame, expected);
}

static void
roi_restricts (void)
{
  const Patch *patches = PATCHES ({ 0, 0, 8, 8, BLUE }, { 17, 21, 8, 8, RED }, { 44, 8, 8, 8, GREEN });
  g_autoptr (GstHarness) harness = rig_new ("cudadetect %s roi=9,5,32,32 score-threshold=0.5", cells_model ());
  assert_finds (harness, "format=RGB,width=64,height=48", patches, "red 19,22,23,28");
  assert_finds (harness, "format=NV12,width=53,height=37", patches, "red 19,22,23,28");
  assert_finds (harness, "format=YUY2,width=64,height=48", patches, "red 19,22,23,28");
  /* What hangs over the frame's edge is left out. */
  rig_set (harness, "cudadetect", "roi", "36,0,500,32");
  assert_finds (harness, "format=RGB,width=68,height=48", patches, "green 46,9,50,15");

  g_autoptr (GstHarness) wide = rig_new ("cudaconv recipe=yolov8 model=%s roi=24,0,32,32 ! videoscale ! "
                                         "video/x-raw,width=112,height=64 ! cudacompact ! cudanms",
      cells_model_with ((Cells) { .box_width = 12 }));
  assert_finds (wide, WIDE, ON_THE_SEAM, "red 48,18,68,30");
}

static void
tiles_merge (void)
{
  for (int end_to_end = 0; end_to_end < 2; end_to_end++) {
    g_autoptr (GstHarness) harness =
        rig_new ("cudadetect recipe=yolov8 model=%s " HALVES, cells_model_with ((Cells) { .end_to_end = end_to_end }));
    assert_finds (harness, WIDE, ON_THE_SEAM, "red 26,9,30,15");
    assert_finds (harness, WIDE, NO_PATCHES, "");
    g_autoptr (GstBuffer) frame =
        rig_run (harness, scene_frame (harness, WIDE, PATCHES ({ 0, 0, 8, 8, 0x0000c0 }, { 48, 24, 8, 8, RED })));
    ASSERT_OBJECTS (frame, "red 50,25,54,31; blue 2,1,6,7");
    ASSERT_TENSOR (frame, "candidate-count", -1, "3: 0 1 1");
    ASSERT_TENSOR (frame, "detection-indices", -1, "1x2: 47 16");
    g_assert_cmpuint (gst_buffer_get_n_meta (frame, GST_TENSOR_META_API_TYPE), ==, 3);
  }

  /* This box is wider than the tiles' overlap, so each has a piece. */
  g_autoptr (GstHarness) harness = rig_new ("cudaconv recipe=yolov8 model=%s tiles=2x1 tile-overlap=0.25 ! videoflip "
                                            "method=rotate-180 ! cudacompact score-threshold=0.6 ! cudanms",
      cells_model_with ((Cells) { .box_width = 12, .landmarks = TRUE }));
  g_autoptr (GstBuffer) frame = rig_run (harness, scene_frame (harness, WIDE, ON_THE_SEAM));
  ASSERT_OBJECTS (frame, "red 22,17,34,23");
  ASSERT_TENSOR (frame, "detection-landmarks", -1, "1x1x2x3: 28 20 0.5 32 24 1");
}

static void
push_orientation (GstHarness *harness, const char *orientation)
{
  g_assert_true (gst_harness_push_event (
      harness, gst_event_new_tag (gst_tag_list_new (GST_TAG_IMAGE_ORIENTATION, orientation, NULL))));
}

static void
tiles_are_upright (void)
{
  g_autoptr (GstHarness) harness = rig_new ("cudadetect %s " HALVES, cells_model ());
  GstBuffer *input = scene_frame (harness, "format=I420,width=32,height=56", PATCHES ({ 8, 24, 8, 8, RED }));
  push_orientation (harness, "rotate-90");
  g_autoptr (GstBuffer) frame = rig_run (harness, input);
  ASSERT_OBJECTS (frame, "red 9,26,15,30");

  g_autoptr (GstHarness) narrow = rig_new ("cudadetect %s " HALVES, cells_model ());
  assert_finds (narrow, "format=RGB,width=112,height=32,pixel-aspect-ratio=1/2", PATCHES ({ 48, 8, 16, 8, RED }),
      "red 52,9,60,15");
}

static void
motion_has_views_too (void)
{
  g_autoptr (GstHarness) harness = rig_new ("cudadetect model=motion roi=11,0,100,48 tiles=2x1");
  const char *caps = "format=GRAY8,width=112,height=48";
  for (int frame = 0; frame < 3; frame++)
    assert_finds (harness, caps, NO_PATCHES, "");
  assert_finds (
      harness, caps, PATCHES ({ 0, 0, 11, 20, 0xffffff }, { 50, 20, 24, 12, 0xffffff }), "motion 50,20,74,32");
}

/* The JSON's age of the result, or zero, and then the labels. */
static void
assert_line (GstHarness *harness, const char *caps, const Patch *patches, int age, const char *label)
{
  g_autofree char *line = rig_run_text (harness, scene_frame (harness, caps, patches));
  g_autofree char *mark = g_strdup_printf (",\"skipped\":true,\"age\":%d,", age);
  g_test_message ("%s", line);
  g_assert_true (age ? strstr (line, mark) != NULL : !strstr (line, "skipped"));
  g_assert_nonnull (strstr (line, label ? label : "\"objects\":[]"));
}

static void
interval_carries_results (void)
{
  g_autoptr (GstHarness) harness = rig_new ("cudadetect %s interval=3 ! framemeter ! objectjsonenc", cells_model ());
  assert_line (harness, SQUARE, RED_CELL, 0, "red");
  assert_line (harness, SQUARE, BLUE_CELL, 1, "\"box\":[10,17,14,23]");
  rig_set (harness, "cudadetect", "classes", "green");
  assert_line (harness, SQUARE, BLUE_CELL, 2, NULL);
  rig_set (harness, "cudadetect", "classes", "");
  assert_line (harness, SQUARE, PATCHES ({ 0, 0, 8, 8, 0x000030 }), 0, NULL);
  rig_set (harness, "cudadetect", "score-threshold", "0.1");
  assert_line (harness, SQUARE, NO_PATCHES, 1, "blue");
  rig_set (harness, "cudadetect", "interval", "1");
  assert_line (harness, SQUARE, RED_CELL, 0, "red");
}

static void
skipped_frames_stay_on_the_host (void)
{
  const char *path = test_file ("skipped.csv", "", 0);
  g_autoptr (GstHarness) harness = rig_new ("cudadetect %s interval=2 ! framemeter location=%s", cells_model (), path);
  for (int frame = 0; frame < 4; frame++)
    assert_finds (harness, SQUARE, RED_CELL, RED_OBJECT);
  g_clear_pointer (&harness, rig_free);

  g_autofree char *text = NULL;
  TEST_OK (g_file_get_contents (path, &text, NULL, &error));
  g_auto (GStrv) rows = g_strsplit (text, "\n", -1);
  g_assert_cmpuint (g_strv_length (rows), ==, 6);
  for (int frame = 0; frame < 4; frame++) {
    g_auto (GStrv) cells = g_strsplit (rows[1 + frame], ",", -1);
    const int upload_column = 4;
    g_assert_cmpint (g_ascii_strtod (cells[upload_column], NULL) > 0, ==, frame % 2 == 0);
  }
}

static void
old_results_are_forgotten (void)
{
  g_autoptr (GstHarness) harness =
      rig_new ("cudaconv %s interval=100 ! cudacompact ! cudanms ! objectjsonenc", cells_model ());
  GstSegment segment;
  gst_segment_init (&segment, GST_FORMAT_TIME);
  const char *caps = SQUARE;
  enum { START, FLUSH, SEGMENT, ROTATION, REGION, SIZE, STREAM, CHANGES };
  for (int change = START; change < CHANGES; change++) {
    if (change == FLUSH) {
      gst_harness_push_event (harness, gst_event_new_flush_start ());
      gst_harness_push_event (harness, gst_event_new_flush_stop (TRUE));
    }
    if (change == FLUSH || change == SEGMENT)
      gst_harness_push_event (harness, gst_event_new_segment (&segment));
    if (change == ROTATION)
      push_orientation (harness, "rotate-180");
    if (change == REGION)
      rig_set (harness, "cudaconv", "roi", "0,0,31,32");
    if (change == SIZE)
      caps = "format=RGB,width=48,height=32";
    if (change == STREAM)
      gst_harness_push_event (harness, gst_event_new_stream_start ("next"));
    assert_line (harness, caps, change % 2 ? BLUE_CELL : RED_CELL, 0, change % 2 ? "blue" : "red");
    /* Containers repeat their tags. */
    if (change == ROTATION)
      push_orientation (harness, "rotate-180");
    assert_line (harness, caps, NO_PATCHES, 1, change % 2 ? "blue" : "red");
  }
}

static void
still_frames_are_skipped (void)
{
  g_autoptr (GstHarness) harness =
      rig_new ("cudadetect %s " HALVES " skip-still=true recheck-interval=3 ! videoscale ! "
               "video/x-raw,width=112,height=64 ! objectjsonenc",
          cells_model ());
  for (int frame = 0; frame < 5; frame++)
    assert_line (harness, WIDE, ON_THE_SEAM, frame % 3, "\"box\":[52,18,60,30]");
  assert_line (harness, WIDE, BLUE_CELL, 0, "blue");
  assert_line (harness, WIDE, PATCHES ({ 0, 0, 8, 8, 0x0000f0 }), 1, "blue");
  rig_set (harness, "cudadetect", "still-threshold", "10");
  assert_line (harness, WIDE, PATCHES ({ 0, 0, 8, 8, 0x0000f0 }), 0, "blue");
  assert_line (harness, WIDE, NO_PATCHES, 0, NULL);
  assert_line (harness, WIDE, NO_PATCHES, 1, NULL);
}

static void
bad_values_are_refused (void)
{
  rig_start_fails ("roi|\"1,2,3\"|X,Y,WIDTH,HEIGHT", "cudaconv %s roi=1,2,3", cells_model ());
  rig_start_fails ("tiles|\"9x9\"|64", "cudaconv %s tiles=9x9", cells_model ());
  rig_start_fails ("roi|need a model", "cudaconv kernel=sobel roi=0,0,8,8");

  g_autoptr (GstHarness) outside = rig_new ("cudaconv %s roi=32,0,8,8", cells_model ());
  rig_push_fails (outside, scene_frame (outside, SQUARE, RED_CELL), "roi|32,0,8,8|32x32");
  g_autoptr (GstHarness) plain = rig_new ("cudaconv %s tiles=2x2 ! cudacompact tensor-id=yolo-v8-out", cells_model ());
  rig_push_fails (plain, scene_frame (plain, SQUARE, RED_CELL), "tiles|only boxes");
}

void
add_less_work_tests (void)
{
  rig_add ("/less-work/roi", roi_restricts);
  rig_add ("/less-work/tiles", tiles_merge);
  rig_add ("/less-work/upright", tiles_are_upright);
  rig_add ("/less-work/motion", motion_has_views_too);
  rig_add ("/less-work/interval", interval_carries_results);
  rig_add_cuda ("/less-work/no-upload", skipped_frames_stay_on_the_host);
  rig_add ("/less-work/forgets", old_results_are_forgotten);
  rig_add ("/less-work/still", still_frames_are_skipped);
  rig_add ("/less-work/errors", bad_values_are_refused);
}
