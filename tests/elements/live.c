/* Live sources and files. The clock is the test's, so a case says how long each frame takes. */
#include "scenes.h"

#define PERIOD (10 * GST_MSECOND)

typedef struct {
  int frames;
  int work_ms;    /* that a frame takes if it is not dropped */
  int decode_ms;  /* that each frame takes before it arrives */
  int delay_ms;   /* of the frames from `delay_from` on, on their way from the camera */
  int delay_from; /* a frame's number */
} Load;

typedef struct {
  int passed, worst_age_ms, longest_gap;
} Outcome;

static GstHarness *
source_rig (gboolean live, const char *properties)
{
  GstHarness *harness = rig_new (
      "cudaconv %s %s ! cudacompact ! cudanms ! objectjsonenc ! framemeter interval=0", cells_model (), properties);
  gst_harness_set_live (harness, live);
  return harness;
}

/* Whether the frame came out. */
static gboolean
passes (GstHarness *harness, int index)
{
  GstBuffer *frame = scene_frame (harness, SQUARE, RED_CELL);
  GST_BUFFER_PTS (frame) = index * PERIOD;
  g_assert_cmpint (gst_harness_push (harness, frame), ==, GST_FLOW_OK);
  g_autoptr (GstBuffer) line = gst_harness_try_pull (harness);
  return line != NULL;
}

static void
discard (G_GNUC_UNUSED const char *text)
{
}

/* Also checks that framemeter accounts for every frame. */
static Outcome
run (GstHarness *harness, Load load)
{
  Outcome outcome = { 0 };
  GstClockTime now = 0;
  for (int index = 0, last = 0; index < load.frames; index++) {
    now = MAX (now, index * PERIOD + (index >= load.delay_from ? load.delay_ms * GST_MSECOND : 0));
    now += load.decode_ms * GST_MSECOND;
    gst_harness_set_time (harness, now);
    if (!passes (harness, index))
      continue;
    outcome.passed++;
    outcome.worst_age_ms = MAX (outcome.worst_age_ms, (int) ((now - index * PERIOD) / GST_MSECOND));
    outcome.longest_gap = MAX (outcome.longest_gap, index - last);
    last = index;
    now += load.work_ms * GST_MSECOND;
  }

  const GPrintFunc usual = g_set_printerr_handler (discard);
  gst_harness_push_event (harness, gst_event_new_eos ());
  g_set_printerr_handler (usual);
  g_autoptr (GstMessage) report = rig_message (harness, GST_MESSAGE_ELEMENT);
  guint64 dropped;
  g_assert_true (gst_structure_get_uint64 (gst_message_get_structure (report), "dropped", &dropped));
  g_assert_cmpint (dropped, ==, load.frames - outcome.passed);
  return outcome;
}

static Outcome
run_live (const char *properties, Load load)
{
  g_autoptr (GstHarness) harness = source_rig (TRUE, properties);
  return run (harness, load);
}

static void
backlog_is_bounded (void)
{
  /* The network never idles, and the stream ends in a run of drops. */
  Outcome outcome = run_live ("", (Load) { 203, .work_ms = 50 });
  g_assert_cmpint (outcome.worst_age_ms, ==, 100);
  g_assert_cmpint (outcome.passed, ==, 43);
  g_assert_cmpint (outcome.longest_gap, ==, 5);
  g_assert_cmpint (run_live ("max-backlog-ms=30", (Load) { 50, .work_ms = 50 }).worst_age_ms, ==, 30);
  g_assert_cmpint (run_live ("", (Load) { 400, .work_ms = 1000, .decode_ms = 4 }).worst_age_ms, <=, 104);
  g_assert_cmpint (run_live ("qos=false", (Load) { 20, .work_ms = 50 }).passed, ==, 20);
}

static void
late_sources_are_not_starved (void)
{
  g_assert_cmpint (run_live ("", (Load) { 30, .work_ms = 9, .delay_ms = 3000 }).passed, ==, 30);
  g_assert_cmpint (run_live ("", (Load) { 30, .work_ms = 5, .delay_ms = 90, .delay_from = 10 }).passed, ==, 30);
  /* A delay that has come to stay costs half a second, once. */
  g_assert_cmpint (run_live ("", (Load) { 90, .work_ms = 5, .delay_ms = 900, .delay_from = 10 }).passed, ==, 40);
  g_assert_cmpint (run_live ("", (Load) { 100, .work_ms = 50, .delay_ms = 3000 }).worst_age_ms, <=, 3100);
}

static int
count_upstream_qos (GstHarness *harness)
{
  int count = 0;
  for (GstEvent *event; (event = gst_harness_try_pull_upstream_event (harness)); gst_event_unref (event))
    count += GST_EVENT_TYPE (event) == GST_EVENT_QOS;
  return count;
}

static void
slow_decoder_is_asked_to_skip (void)
{
  g_autoptr (GstHarness) harness = source_rig (TRUE, "");
  g_assert_cmpint (run (harness, (Load) { 100, .work_ms = 5, .decode_ms = 20 }).longest_gap, <=, 26);
  g_assert_cmpint (count_upstream_qos (harness), >, 0);
}

static void
sinks_drop_only_live_frames (void)
{
  for (gboolean live = FALSE; live <= TRUE; live++) {
    g_autoptr (GstHarness) harness = source_rig (live, "");
    g_assert_true (passes (harness, 0));
    gst_harness_push_upstream_event (harness, gst_event_new_qos (GST_QOS_TYPE_UNDERFLOW, 3, 2 * PERIOD, 0));
    for (int index = 1; index < 5; index++)
      g_assert_cmpint (passes (harness, index), ==, !live || index > 2);
    g_assert_cmpint (count_upstream_qos (harness), ==, live);
  }
  g_autoptr (GstHarness) file = source_rig (FALSE, "");
  g_assert_cmpint (run (file, (Load) { 20, .work_ms = 500 }).passed, ==, 20);
}

static void
pipeline_latency_is_no_backlog (void)
{
  g_autoptr (GstHarness) harness = source_rig (TRUE, "");
  gst_harness_push_upstream_event (harness, gst_event_new_latency (30 * GST_SECOND));
  g_assert_cmpint (run (harness, (Load) { 20, .work_ms = 500 }).passed, ==, 20);
}

static void
latency_includes_the_work (void)
{
  g_autoptr (GstHarness) harness = rig_new ("cudaconv kernel=gaussian:31 threads=1");
  gst_harness_set_live (harness, TRUE);
  gst_harness_set_upstream_latency (harness, GST_SECOND);
  g_assert_cmpuint (gst_harness_query_latency (harness), ==, GST_SECOND);
  g_autoptr (GstBuffer) picture = scene_frame (harness, "format=BGRx,width=3840,height=2160", NO_PATCHES);
  gst_buffer_unref (rig_run (harness, gst_buffer_ref (picture)));
  const GstClockTime start = gst_util_get_timestamp ();
  gst_buffer_unref (rig_run (harness, gst_buffer_ref (picture)));
  const GstClockTime taken = gst_util_get_timestamp () - start,
                     added = gst_harness_query_latency (harness) - GST_SECOND;
  g_assert_cmpuint (added, >=, 5 * GST_MSECOND);
  g_assert_cmpuint (added, <=, 2 * taken);
  g_autoptr (GstMessage) message = rig_message (harness, GST_MESSAGE_LATENCY);
  g_assert_nonnull (message);
}

static void
count_frame (G_GNUC_UNUSED GstElement *identity, G_GNUC_UNUSED GstBuffer *frame, int *count)
{
  ++*count;
}

/* With a real clock, a real decoder, and a sink that finds every frame late. */
static void
file_loses_nothing_to_a_sink (void)
{
  g_autofree char *line = g_strdup_printf (
      "videotestsrc num-buffers=40 ! video/x-raw,width=32,height=32,framerate=1000/1 ! jpegenc ! jpegdec ! "
      "cudadetect %s device=%s ! identity name=slow sleep-time=5000 ! fakesink sync=true qos=true max-lateness=0",
      cells_model (), rig_device ());
  g_autoptr (GstElement) pipeline = gst_parse_launch (line, NULL);
  g_autoptr (GstElement) slow = gst_bin_get_by_name (GST_BIN (pipeline), "slow");
  int count = 0;
  g_signal_connect (slow, "handoff", G_CALLBACK (count_frame), &count);
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  g_autoptr (GstMessage) end =
      gst_bus_timed_pop_filtered (GST_ELEMENT_BUS (pipeline), 60 * GST_SECOND, GST_MESSAGE_EOS);
  gst_element_set_state (pipeline, GST_STATE_NULL);
  g_assert_nonnull (end);
  g_assert_cmpint (count, ==, 40);
}

void
add_live_tests (void)
{
  rig_add ("/live/backlog", backlog_is_bounded);
  rig_add_once ("/live/late-source", late_sources_are_not_starved);
  rig_add_once ("/live/slow-decoder", slow_decoder_is_asked_to_skip);
  rig_add_once ("/live/qos", sinks_drop_only_live_frames);
  rig_add_once ("/live/pipeline-latency", pipeline_latency_is_no_backlog);
  rig_add_once ("/live/latency", latency_includes_the_work);
  rig_add ("/live/file", file_loses_nothing_to_a_sink);
}
