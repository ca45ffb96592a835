/* Many streams in one process. Each must give, bit for bit, what it gives alone. */
#include "device/threads.h"
#include "scenes.h"

#include <gst/cuda/gstcuda.h>
#include <time.h>

enum { STREAMS = 12, FRAMES = 8 };

typedef struct {
  GstElement *bin, *detector, *sink;
  char *alone[FRAMES];
  int next_frame;
} Stream;

/* Two of every three streams are in one pipeline, and the others have their own. */
typedef struct {
  GstElement *pipeline;
  char *models[2];
  int gpus;
  Stream streams[STREAMS];
} Crowd;

static void
join (Crowd *crowd, int index)
{
  static const char *const formats[] = { "NV12", "I420", "RGB", "YUY2", "BGRx" };
  g_autofree char *line = g_strdup_printf (
      "videotestsrc pattern=ball foreground-color=0xff%06x ! video/x-raw,format=%s,width=%d,height=%d,framerate=%d/1 ! "
      "cudadetect name=detector score-threshold=0.05 recipe=yolov8 model=%s device=%s cuda-device-id=%d threads=%d ! "
      "appsink name=sink async=false sync=false max-buffers=1",
      RED >> index % 3 * 8, formats[index % 5], 48 + 22 * index, 130 - 8 * index, 5 + 5 * index,
      crowd->models[index % 4 == 3], rig_device (), index % crowd->gpus, index % 3);
  Stream *stream = &crowd->streams[index];
  const gboolean own_pipeline = index % 3 == 2;
  TEST_OK (stream->bin =
               own_pipeline ? gst_parse_launch (line, &error) : gst_parse_bin_from_description (line, FALSE, &error));
  gst_object_ref_sink (stream->bin);
  stream->detector = gst_bin_get_by_name (GST_BIN (stream->bin), "detector");
  stream->sink = gst_bin_get_by_name (GST_BIN (stream->bin), "sink");
  stream->next_frame = 0;
  if (!own_pipeline)
    gst_bin_add (GST_BIN (crowd->pipeline), stream->bin);
  g_assert_cmpint (gst_element_set_state (stream->bin, GST_STATE_PLAYING), !=, GST_STATE_CHANGE_FAILURE);
}

static void
leave (Crowd *crowd, int index)
{
  Stream *stream = &crowd->streams[index];
  if (!stream->bin)
    return;
  gst_element_set_state (stream->bin, GST_STATE_NULL);
  if (GST_OBJECT_PARENT (stream->bin))
    gst_bin_remove (GST_BIN (crowd->pipeline), stream->bin);
  gst_clear_object (&stream->detector);
  gst_clear_object (&stream->sink);
  gst_clear_object (&stream->bin);
}

/* The next frame's detections, and a digest of the network's output. */
static char *
pull_result (Stream *stream)
{
  g_autoptr (GstSample) sample = NULL;
  g_signal_emit_by_name (stream->sink, "try-pull-sample", 60 * GST_SECOND, &sample);
  g_assert_nonnull (sample);
  GstBuffer *frame = gst_sample_get_buffer (sample), *tensor = rig_tensor (frame, "yolo-v8-out")->data;
  g_assert_cmpuint (frame->offset, ==, stream->next_frame++);
  GstMapInfo map;
  g_assert_true (gst_buffer_map (tensor, &map, GST_MAP_READ));
  g_autofree char *digest = g_compute_checksum_for_data (G_CHECKSUM_MD5, map.data, map.size);
  gst_buffer_unmap (tensor, &map);
  g_autofree char *objects = rig_objects (frame);
  g_assert_cmpstr (objects, !=, "");
  return g_strconcat (objects, " ", digest, NULL);
}

static void
check_frame (Stream *stream)
{
  const char *expected = stream->alone[stream->next_frame];
  g_autofree char *result = pull_result (stream);
  g_assert_cmpstr (result, ==, expected);
}

/* Takes frames from the streams from `first` on, at different rates, until each is at frame `end`. */
static void
play (Crowd *crowd, int first, int end)
{
  for (int round = 0; round < 3 * end; round++)
    for (int index = first; index < STREAMS; index++) {
      Stream *stream = &crowd->streams[index];
      if (stream->bin && stream->next_frame < end && round % (1 + index % 3) == 0)
        check_frame (stream);
    }
}

static Crowd *
crowd_new (int gpus)
{
  Crowd *crowd = g_new0 (Crowd, 1);
  crowd->pipeline = gst_pipeline_new (NULL);
  crowd->gpus = gpus;
  for (int i = 0; i < 2; i++)
    crowd->models[i] = g_strdup (cells_model_with ((Cells) { .box_width = 4 + 4 * i }));
  gst_element_set_state (crowd->pipeline, GST_STATE_PLAYING);
  for (int index = 0; index < STREAMS; index++) {
    Stream *stream = &crowd->streams[index];
    join (crowd, index);
    for (int frame = 0; frame < FRAMES; frame++)
      stream->alone[frame] = pull_result (stream);
    g_assert_cmpstr (stream->alone[0], !=, stream->alone[1]);
    leave (crowd, index);
  }
  for (int index = 0; index < STREAMS; index++)
    join (crowd, index);
  return crowd;
}

static void
crowd_free (Crowd *crowd)
{
  g_assert_null (gst_bus_pop_filtered (GST_ELEMENT_BUS (crowd->pipeline), GST_MESSAGE_ERROR));
  for (int index = 0; index < STREAMS; index++) {
    leave (crowd, index);
    for (int frame = 0; frame < FRAMES; frame++)
      g_free (crowd->streams[index].alone[frame]);
  }
  gst_element_set_state (crowd->pipeline, GST_STATE_NULL);
  gst_object_unref (crowd->pipeline);
  g_free (crowd->models[0]);
  g_free (crowd->models[1]);
  g_free (crowd);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Crowd, crowd_free)

/* The first to leave is the one that loaded the model. */
static void
streams_join_and_leave (void)
{
  g_autoptr (Crowd) crowd = crowd_new (1);
  for (int end = 1; end <= FRAMES; end++) {
    play (crowd, 0, end);
    leave (crowd, end - 1);
    if (end > 2)
      join (crowd, end - 3);
  }
}

static GstPadProbeReturn
cut_frame_short (G_GNUC_UNUSED GstPad *pad, GstPadProbeInfo *info, G_GNUC_UNUSED gpointer data)
{
  info->data = gst_buffer_make_writable (info->data);
  gst_buffer_set_size (info->data, 100);
  return GST_PAD_PROBE_OK;
}

/* Stream 0 stalls throughout, stream 1 fails, and stream 3 is flushed again and again. */
static void
trouble_stays_in_its_stream (void)
{
  g_autoptr (Crowd) crowd = crowd_new (1);
  Stream *failing = &crowd->streams[1], *flushed = &crowd->streams[3];
  g_autoptr (GstPad) pad = gst_element_get_static_pad (failing->detector, "sink");
  gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BUFFER, cut_frame_short, NULL, NULL);
  g_object_set (failing->sink, "max-buffers", 0, NULL);
  for (int end = 1; end <= FRAMES; end++) {
    g_assert_true (gst_element_seek_simple (flushed->sink, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, 0));
    flushed->next_frame = 0;
    play (crowd, 2, end);
  }

  GstBus *bus = GST_ELEMENT_BUS (crowd->pipeline);
  GstMessage *message = gst_bus_timed_pop_filtered (bus, 60 * GST_SECOND, GST_MESSAGE_ERROR);
  g_assert_nonnull (message);
  gst_element_set_state (failing->bin, GST_STATE_NULL);
  for (; message; message = gst_bus_pop_filtered (bus, GST_MESSAGE_ERROR)) {
    g_assert_true (gst_object_has_as_ancestor (message->src, GST_OBJECT (failing->bin)));
    gst_message_unref (message);
  }
  leave (crowd, 1);
  join (crowd, 1);
  play (crowd, 0, FRAMES);
}

static int
gpu_of (GstElement *detector)
{
  g_autoptr (GstQuery) query = gst_query_new_context (GST_CUDA_CONTEXT_TYPE);
  g_autoptr (GstPad) pad = gst_element_get_static_pad (detector, "src");
  g_assert_true (gst_pad_query (pad, query));
  GstContext *context;
  guint gpu;
  gst_query_parse_context (query, &context);
  g_assert_true (gst_structure_get_uint (gst_context_get_structure (context), "cuda-device-id", &gpu));
  return (int) gpu;
}

static void
two_gpus_share_the_streams (void)
{
  g_autoptr (CudetDevice) second = cudet_device_new_cuda (1, NULL);
  if (!second) {
    g_test_skip ("there is only one GPU");
    return;
  }
  g_autoptr (Crowd) crowd = crowd_new (2);
  play (crowd, 0, FRAMES);
  for (int index = 0; index < STREAMS; index++)
    g_assert_cmpint (gpu_of (crowd->streams[index].detector), ==, index % 2);
}

static void
stalled_streams_use_no_cpu (void)
{
  g_autoptr (Crowd) crowd = crowd_new (1);
  play (crowd, 0, 2);
  /* The queues take a moment to fill. */
  clock_t used = CLOCKS_PER_SEC;
  for (int attempt = 0; attempt < 50 && used >= CLOCKS_PER_SEC / 1000; attempt++) {
    const clock_t before = clock ();
    g_usleep (G_USEC_PER_SEC / 10);
    used = clock () - before;
  }
  g_assert_cmpint (used, <, CLOCKS_PER_SEC / 1000);
}

static GstPadProbeReturn
hold_back (G_GNUC_UNUSED GstPad *pad, G_GNUC_UNUSED GstPadProbeInfo *info, G_GNUC_UNUSED gpointer data)
{
  return GST_PAD_PROBE_OK;
}

/* While cudaconv cannot take them, frames are accepted and uploaded: wiping them then changes nothing. */
static void
upload_does_not_wait_for_the_network (void)
{
  g_autoptr (GstHarness) harness = rig_new ("cudadetect %s", cells_model ());
  gst_buffer_unref (rig_run (harness, scene_frame (harness, SQUARE, NO_PATCHES)));
  g_autoptr (GstElement) conv = gst_bin_get_by_name (GST_BIN (harness->element), "cudaconv");
  g_autoptr (GstPad) pad = gst_element_get_static_pad (conv, "sink");
  const gulong probe = gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BLOCK_DOWNSTREAM, hold_back, NULL, NULL);
  for (int i = 0; i < 2; i++) {
    /* In two memories, as a decoder's planes may be. */
    g_autoptr (GstBuffer) picture = scene_frame (harness, SQUARE, RED_CELL);
    gsize size;
    g_autofree guint8 *pixels = NULL;
    gst_buffer_extract_dup (picture, 0, G_MAXSIZE, (gpointer *) &pixels, &size);
    guint8 *rest = g_memdup2 (pixels + size / 2, size / 2);
    GstBuffer *input =
        gst_buffer_append (gst_buffer_new_memdup (pixels, size / 2), gst_buffer_new_wrapped (rest, size / 2));
    g_assert_cmpint (gst_harness_push (harness, input), ==, GST_FLOW_OK);
    memset (rest, 0, size / 2);
  }
  gst_pad_remove_probe (pad, probe);
  for (int i = 0; i < 2; i++) {
    g_autoptr (GstBuffer) frame = gst_harness_pull (harness);
    ASSERT_OBJECTS (frame, RED_OBJECT);
  }
}

static double
seconds_on (clockid_t clock)
{
  struct timespec time;
  clock_gettime (clock, &time);
  return (double) GST_TIMESPEC_TO_TIME (time) / GST_SECOND;
}

/* The part of some frames' processor time that other threads than this one spend. */
static double
part_of_helpers (GstHarness *harness, GstBuffer *picture)
{
  const double own = seconds_on (CLOCK_THREAD_CPUTIME_ID), all = seconds_on (CLOCK_PROCESS_CPUTIME_ID);
  while (seconds_on (CLOCK_THREAD_CPUTIME_ID) < own + 0.1)
    gst_buffer_unref (rig_run (harness, gst_buffer_ref (picture)));
  return 1 - (seconds_on (CLOCK_THREAD_CPUTIME_ID) - own) / (seconds_on (CLOCK_PROCESS_CPUTIME_ID) - all);
}

static void
threads_limit_the_helpers (void)
{
  g_autoptr (GstHarness) harness = rig_new ("cudaconv kernel=gaussian:9 threads=1");
  g_autoptr (GstBuffer) picture = scene_frame (harness, "format=BGRx,width=1280,height=720", NO_PATCHES);
  g_assert_cmpfloat (part_of_helpers (harness, picture), <, 0.1);
  rig_set (harness, "cudaconv", "threads", "0");
  for (int attempt = 0; cudet_core_count () > 1 && part_of_helpers (harness, picture) < 0.1; attempt++)
    g_assert_cmpint (attempt, <, 50);
}

void
add_streams_tests (void)
{
  rig_add ("/streams/join-and-leave", streams_join_and_leave);
  rig_add ("/streams/trouble", trouble_stays_in_its_stream);
  rig_add_cuda ("/streams/two-gpus", two_gpus_share_the_streams);
  rig_add_cuda ("/streams/upload", upload_does_not_wait_for_the_network);
  rig_add_once ("/streams/idle", stalled_streams_use_no_cpu);
  rig_add_once ("/streams/threads", threads_limit_the_helpers);
}
