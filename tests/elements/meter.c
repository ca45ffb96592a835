/* framemeter. Its clock is the test's wherever a figure is checked. */
#include "control.h"
#include "onnx_writer.h"
#include "scenes.h"

static GString *summary;

static void
keep_summary (const char *text)
{
  g_string_append (summary, text);
}

/* Ends the stream, and returns the last message's figures. */
static GstStructure *
finish (GstHarness *harness)
{
  summary = summary ? g_string_truncate (summary, 0) : g_string_new (NULL);
  const GPrintFunc usual = g_set_printerr_handler (keep_summary);
  g_assert_true (gst_harness_push_event (harness, gst_event_new_eos ()));
  g_set_printerr_handler (usual);
  for (;;) {
    g_autoptr (GstMessage) message = rig_message (harness, GST_MESSAGE_ELEMENT);
    g_assert_nonnull (message);
    gboolean final;
    if (gst_structure_get_boolean (gst_message_get_structure (message), "final", &final) && final)
      return gst_structure_copy (gst_message_get_structure (message));
  }
}

static double
figure (const GstStructure *report, const char *field)
{
  g_auto (GValue) value = G_VALUE_INIT;
  g_assert_true (gst_structure_has_field (report, field));
  g_assert_true (g_value_transform (gst_structure_get_value (report, field), g_value_init (&value, G_TYPE_DOUBLE)));
  return g_value_get_double (&value);
}

static GstBuffer *
timed_frame (GstHarness *harness, int index, const Patch *patches)
{
  GstBuffer *buffer = scene_frame (harness, SQUARE, patches);
  GST_BUFFER_PTS (buffer) = index * 40 * GST_MSECOND;
  GST_BUFFER_DURATION (buffer) = 40 * GST_MSECOND;
  return buffer;
}

static void
stages_and_counts (void)
{
  const char *path = test_file ("frames.csv", "", 0);
  g_autoptr (GstHarness) harness =
      rig_new ("cudaconv %s ! cudacompact ! cudanms max-detections=1 ! objectjsonenc ! framemeter location=%s",
          cells_model (), path);
  for (int i = 0; i < 3; i++)
    gst_buffer_unref (rig_run (harness, timed_frame (harness, i, PATCHES ({ 0, 0, 8 * (i + 1), 8, RED }))));
  g_autoptr (GstStructure) report = finish (harness);
  g_assert_cmpfloat (figure (report, "frames"), ==, 3);
  g_assert_cmpfloat (figure (report, "warm-up-frames"), ==, 1);
  g_assert_cmpfloat (figure (report, "candidates"), ==, 2.5);
  g_assert_cmpfloat (figure (report, "detections"), ==, 1);
  g_assert_cmpfloat (figure (report, "fps"), >, 0);
  g_assert_cmpint (figure (report, "upload-ms") > 0, ==, g_str_equal (rig_device (), "cuda"));
  double sum = 0;
  for (const char *const *stage = (const char *[]) { "conv-ms", "compact-ms", "nms-ms", NULL }; *stage; stage++) {
    g_assert_cmpfloat (figure (report, *stage), >, 0);
    sum += figure (report, *stage);
  }
  g_assert_cmpfloat (sum, <=, figure (report, "latency-worst-ms"));
  g_assert_true (g_regex_match_simple (
      "3 frames, .* frames/s, 0 dropped\n.*median.*worst.*\n.*conv.*\n.*candidates 2.5.*\n.*warm-up", summary->str, 0,
      0));

  g_autofree char *rows = NULL;
  TEST_OK (g_file_get_contents (path, &rows, NULL, &error));
  g_assert_true (g_regex_match_simple (
      "^frame,pts,elapsed,latency_ms,upload_ms,conv_ms,compact_ms,nms_ms,candidates,detections,dropped,warm_up\n"
      "0,0.000000,([0-9.]+,){6}1,1,0,1\n1,0.040000,([0-9.]+,){6}2,1,0,0\n2,0.080000,([0-9.]+,){6}3,1,0,0\n$",
      rows, 0, 0));
}

static long
waits_for_frames (const char *tail, double *candidates)
{
  g_autoptr (GstHarness) harness = rig_new ("cudaconv %s ! cudacompact %s", cells_model (), tail);
  long before = 0;
  for (int i = 0; i < 4; i++) {
    if (i == 1 && emulator_control ())
      before = emulator_control ()->count (EMULATOR_WAITS);
    gst_buffer_unref (rig_run (harness, timed_frame (harness, i, PATCHES ({ 0, 0, 8 * (i + 1), 8, RED }))));
  }
  const long waits = emulator_control () ? emulator_control ()->count (EMULATOR_WAITS) - before : 0;
  if (candidates) {
    g_autoptr (GstStructure) report = finish (harness);
    *candidates = figure (report, "candidates");
  }
  return waits;
}

static void
queued_work_is_measured_without_a_wait (void)
{
  double candidates;
  g_assert_cmpint (waits_for_frames ("! framemeter", &candidates), ==, waits_for_frames ("", NULL));
  g_assert_cmpfloat (candidates, ==, 3);
}

static void
latency_percentiles (void)
{
  g_autoptr (GstHarness) harness = rig_new ("framemeter");
  gst_harness_set_live (harness, TRUE);
  /* A slow first frame, and then each of the latencies from 1 to 200 ms. */
  for (int i = 0; i <= 200; i++) {
    GstBuffer *buffer = scene_frame (harness, SQUARE, NO_PATCHES);
    GST_BUFFER_PTS (buffer) = i * GST_SECOND;
    g_assert_true (gst_harness_set_time (harness, i * GST_SECOND + (i ? i * 77 % 200 + 1 : 900) * GST_MSECOND));
    gst_buffer_unref (rig_run (harness, buffer));
  }
  g_autoptr (GstStructure) report = finish (harness);
  g_assert_cmpfloat_with_epsilon (figure (report, "latency-median-ms"), 100, 0.5);
  g_assert_cmpfloat_with_epsilon (figure (report, "latency-p95-ms"), 190, 1);
  g_assert_cmpfloat_with_epsilon (figure (report, "latency-p99-ms"), 198, 1);
  g_assert_cmpfloat (figure (report, "latency-worst-ms"), ==, 200);
  g_assert_cmpfloat (figure (report, "warm-up-ms"), ==, 900);
  g_assert_false (gst_structure_has_field (report, "conv-ms"));
}

static void
dropped_frames (void)
{
  static const int indices[] = { 0, 1, 4, 5, 7 };
  for (int numbered = 0; numbered < 2; numbered++) {
    g_autoptr (GstHarness) harness = rig_new ("framemeter");
    for (size_t i = 0; i < G_N_ELEMENTS (indices); i++) {
      GstBuffer *buffer = timed_frame (harness, numbered ? 0 : indices[i], NO_PATCHES);
      if (numbered) {
        buffer->offset = indices[i];
        buffer->offset_end = indices[i] + 1;
      }
      gst_buffer_unref (rig_run (harness, buffer));
    }
    /* A seek drops nothing. */
    GstSegment segment;
    gst_segment_init (&segment, GST_FORMAT_TIME);
    g_assert_true (gst_harness_push_event (harness, gst_event_new_segment (&segment)));
    gst_buffer_unref (rig_run (harness, timed_frame (harness, 100, NO_PATCHES)));
    g_autoptr (GstStructure) report = finish (harness);
    g_assert_cmpfloat (figure (report, "dropped"), ==, 3);
  }
}

static void
messages_at_an_interval (void)
{
  g_autoptr (GstHarness) harness = rig_new ("framemeter interval=0.001");
  for (int i = 0; i < 4; i++) {
    g_usleep (2000);
    gst_buffer_unref (rig_run (harness, timed_frame (harness, i, NO_PATCHES)));
    g_autoptr (GstMessage) message = rig_message (harness, GST_MESSAGE_ELEMENT);
    g_assert_cmpint (message != NULL, ==, i > 0);
    if (message) {
      g_assert_cmpfloat (figure (gst_message_get_structure (message), "frames"), ==, i == 1 ? 2 : 1);
      g_assert_cmpfloat (figure (gst_message_get_structure (message), "fps"), <=, 500);
    }
  }
  gst_structure_free (finish (harness));
}

static void
unwritable_file (void)
{
  rig_start_fails ("/no/such/frames.csv|No such file", "framemeter location=/no/such/frames.csv");
  rig_start_fails ("/dev/full|No space", "framemeter location=/dev/full");
}

void
add_meter_tests (void)
{
  rig_add ("/meter/stages", stages_and_counts);
  rig_add ("/meter/no-wait", queued_work_is_measured_without_a_wait);
  rig_add_once ("/meter/latency", latency_percentiles);
  rig_add_once ("/meter/dropped", dropped_frames);
  rig_add_once ("/meter/interval", messages_at_an_interval);
  rig_add_once ("/meter/unwritable", unwritable_file);
}
