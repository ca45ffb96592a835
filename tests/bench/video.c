#include "video.h"

#include "device/threads.h"

#include <glib/gstdio.h>

const char *
bench_device_option (const Bench *bench)
{
  return cudet_device_is_cuda (bench_device (bench)) ? "cuda" : "cpu";
}

static const char *
decoder_factory (const Bench *bench)
{
  return cudet_device_is_cuda (bench_device (bench)) ? "nvh264dec" : "avdec_h264";
}

char *
bench_video_decoder (const Bench *bench, int streams)
{
  if (cudet_device_is_cuda (bench_device (bench)))
    return g_strconcat (decoder_factory (bench), " ! capsfilter caps=\"video/x-raw(memory:CUDAMemory)\"", NULL);
  /* By itself each would start a thread for every core. */
  return g_strdup_printf ("%s max-threads=%d", decoder_factory (bench), CLAMP (cudet_core_count () / streams, 1, 16));
}

gboolean
bench_video_wait (GstBus *bus, GstClockTime time, GError **error)
{
  g_autoptr (GstMessage) message = gst_bus_timed_pop_filtered (bus, time, GST_MESSAGE_ERROR);
  if (message)
    gst_message_parse_error (message, error, NULL);
  return !message;
}

static GPtrArray *
new_samples (void)
{
  return g_ptr_array_new_with_free_func ((GDestroyNotify) gst_sample_unref);
}

static GPtrArray *
read_clip (const Bench *bench, const char *path, gboolean decoded, GError **error)
{
  g_autofree char *decoder = decoded ? bench_video_decoder (bench, 1) : g_strdup ("identity");
  g_autofree char *line =
      g_strdup_printf ("filesrc name=file ! qtdemux ! h264parse ! video/x-h264,alignment=au,"
                       "stream-format=byte-stream ! %s ! appsink name=sink sync=false max-buffers=1",
          decoder);
  g_autoptr (GstElement) pipeline = gst_parse_launch_full (line, NULL, GST_PARSE_FLAG_FATAL_ERRORS, error);
  if (!pipeline)
    return NULL;
  gst_child_proxy_set (GST_CHILD_PROXY (pipeline), "file::location", path, NULL);
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "sink");
  g_autoptr (GPtrArray) samples = new_samples ();
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  GstSample *sample;
  do {
    g_signal_emit_by_name (sink, "try-pull-sample", 20 * GST_SECOND, &sample);
    if (sample)
      g_ptr_array_add (samples, sample);
  } while (sample && !decoded);
  const gboolean success = bench_video_wait (GST_ELEMENT_BUS (pipeline), 0, error);
  gst_element_set_state (pipeline, GST_STATE_NULL);
  return success ? g_steal_pointer (&samples) : NULL;
}

/* A GPU kit brings the clip. Elsewhere it is made from the 720p one. */
GPtrArray *
bench_video_samples (const Bench *bench, gboolean decoded, GError **error)
{
  gst_init (NULL, NULL);
  g_autoptr (GstElementFactory) factory = gst_element_factory_find (decoder_factory (bench));
  if (!factory)
    g_printerr ("Skipping what needs %s: GStreamer has no such element here.\n", decoder_factory (bench));
  g_autofree char *original = factory ? bench_data_path ("video/highway.mp4") : NULL;
  if (!original)
    return new_samples ();
  g_autofree char *folder = g_path_get_dirname (original), *path = g_build_filename (folder, "highway-1080p.mp4", NULL);
  if (g_file_test (path, G_FILE_TEST_EXISTS))
    return read_clip (bench, path, decoded, error);

  g_autofree char *made = NULL;
  const int file = g_file_open_tmp ("cudet-XXXXXX.mp4", &made, error);
  if (file < 0)
    return NULL;
  g_close (file, NULL);
  const char *command[] = { "ffmpeg", "-v", "error", "-y", "-i", original, "-frames:v", decoded ? "1" : "1000", "-an",
    "-vf", "scale=1920:1080", "-codec:v", "libx264", "-preset", "veryfast", "-crf", "34", made, NULL };
  int status;
  GPtrArray *samples =
      g_spawn_sync (NULL, (char **) command, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL, &status, error) &&
          (status == 0 || BENCH_WRONG (error, "ffmpeg could not make a 1080p clip of %s with libx264", original))
      ? read_clip (bench, made, decoded, error)
      : NULL;
  g_remove (made);
  return samples;
}

GArray *
bench_video_objects (GstBuffer *frame)
{
  GArray *objects = g_array_new (FALSE, FALSE, sizeof (BenchObject));
  GstAnalyticsRelationMeta *meta = gst_buffer_get_analytics_relation_meta (frame);
  gpointer state = NULL;
  GstAnalyticsODMtd entry;
  while (meta && gst_analytics_relation_meta_iterate (meta, &state, gst_analytics_od_mtd_get_mtd_type (), &entry)) {
    BenchObject object = { .label = gst_analytics_od_mtd_get_obj_type (&entry) };
    gst_analytics_od_mtd_get_location (&entry, &object.x, &object.y, &object.width, &object.height, &object.score);
    g_array_append_val (objects, object);
  }
  return objects;
}
