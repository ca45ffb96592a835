#include "harness.h"
#include "pipeline.h"

#include <malloc.h>
#include <math.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define STRETCHES 5
/* A pipeline takes longer to settle than a kernel, so it runs for this many times `--seconds`. */
#define TIME_FACTOR 10

typedef struct {
  GPtrArray *clip;
  GstClockTime first_pts, clip_time;

  GMutex lock;
  int streams_started;
  GArray *arrivals, *latencies; /* of doubles, in microseconds */
  GHashTable *objects;          /* of a frame, by its time in the clip */
  gboolean differs;
} Run;

typedef struct {
  Run *run;
  guint64 fed;    /* the source's thread's */
  gint64 entered; /* the sink's thread's, as is the rest */
  gboolean started;
} Stream;

static void
feed (GstElement *source, G_GNUC_UNUSED guint bytes, Stream *stream)
{
  const Run *run = stream->run;
  g_autoptr (GstBuffer) unit = gst_buffer_copy (gst_sample_get_buffer (run->clip->pdata[stream->fed % run->clip->len]));
  unit->pts += stream->fed++ / run->clip->len * run->clip_time - run->first_pts;
  unit->dts = GST_CLOCK_TIME_NONE;
  GST_BUFFER_FLAG_UNSET (unit, GST_BUFFER_FLAG_DISCONT);
  GstFlowReturn flow;
  g_signal_emit_by_name (source, "push-buffer", unit, &flow);
}

static GstPadProbeReturn
note_entry (G_GNUC_UNUSED GstPad *pad, G_GNUC_UNUSED GstPadProbeInfo *info, gpointer stream)
{
  ((Stream *) stream)->entered = g_get_monotonic_time ();
  return GST_PAD_PROBE_OK;
}

static GstPadProbeReturn
note_arrival (G_GNUC_UNUSED GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  Stream *stream = data;
  Run *run = stream->run;
  GstBuffer *frame = gst_pad_probe_info_get_buffer (info);
  GArray *list = bench_video_objects (frame);
  const gsize size = list->len * sizeof (BenchObject);
  g_autoptr (GBytes) objects = g_bytes_new_take (g_array_free (list, FALSE), size);
  gpointer place = GSIZE_TO_POINTER (frame->pts % run->clip_time);

  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&run->lock);
  const double now = (double) g_get_monotonic_time (), latency = now - (double) stream->entered;
  g_array_append_val (run->arrivals, now);
  if (stream->entered)
    g_array_append_val (run->latencies, latency);
  run->streams_started += !stream->started;
  stream->started = TRUE;
  if (!g_hash_table_contains (run->objects, place))
    g_hash_table_insert (run->objects, place, g_bytes_ref (objects));
  run->differs |= !g_bytes_equal (objects, g_hash_table_lookup (run->objects, place));
  return GST_PAD_PROBE_OK;
}

static void
watch (GstElement *bin, const char *name, GstPadProbeCallback note, Stream *stream)
{
  g_autoptr (GstElement) element = gst_bin_get_by_name (GST_BIN (bin), name);
  g_autoptr (GstPad) pad = gst_element_get_static_pad (element, "sink");
  gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BUFFER, note, stream, NULL);
}

static gboolean
add_stream (GstElement *pipeline, const char *line, const char *model, Stream *stream, GError **error)
{
  GstElement *bin = gst_parse_bin_from_description_full (line, FALSE, NULL, GST_PARSE_FLAG_FATAL_ERRORS, error);
  if (!bin)
    return FALSE;
  gst_bin_add (GST_BIN (pipeline), bin);
  g_autoptr (GstElement) source = gst_bin_get_by_name (GST_BIN (bin), "source");
  g_object_set (source, "caps", gst_sample_get_caps (stream->run->clip->pdata[0]), NULL);
  g_signal_connect (source, "need-data", G_CALLBACK (feed), stream);
  watch (bin, "sink", note_arrival, stream);
  if (model) {
    gst_child_proxy_set (GST_CHILD_PROXY (bin), "detector::model", model, NULL);
    watch (bin, "cudaconv", note_entry, stream);
  }
  return TRUE;
}

/* Plays for that long, and on until every stream has begun and so many frames have arrived. */
static gboolean
play (GstElement *pipeline, Run *run, double seconds, int streams, guint frames, GError **error)
{
  GstClockTime time = (GstClockTime) (seconds * GST_SECOND);
  for (gboolean done = FALSE; !done; time = 50 * GST_MSECOND) {
    if (!bench_video_wait (GST_ELEMENT_BUS (pipeline), time, error))
      return FALSE;
    g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&run->lock);
    done = run->streams_started == streams && run->arrivals->len >= frames;
  }
  return TRUE;
}

static double
percentile (GArray *values, int percentage)
{
  g_array_sort (values, bench_compare_doubles);
  return values->len ? g_array_index (values, double, CUDET_DIVIDE_UP (values->len * percentage, 100) - 1) : NAN;
}

static double
median_frame_time (const GArray *arrivals)
{
  g_autoptr (GArray) times = g_array_new (FALSE, FALSE, sizeof (double));
  const guint frames = (arrivals->len - 1) / STRETCHES;
  for (guint first = 0; times->len < STRETCHES; first += frames) {
    const double time =
        (g_array_index (arrivals, double, first + frames) - g_array_index (arrivals, double, first)) / frames;
    g_array_append_val (times, time);
  }
  return percentile (times, 50);
}

static double
host_mebibytes (void)
{
  g_autofree char *text = NULL;
  if (!g_file_get_contents ("/proc/self/statm", &text, NULL, NULL))
    return NAN;
  return g_ascii_strtod (strchr (text, ' '), NULL) * getpagesize () / (1 << 20);
}

static double
gpu_mebibytes (void)
{
  g_autofree char *text = NULL;
  int status;
  const char *command = "nvidia-smi --id=0 --query-gpu=memory.used --format=csv,noheader,nounits";
  return g_spawn_command_line_sync (command, &text, NULL, &status, NULL) && status == 0 ? g_ascii_strtod (text, NULL)
                                                                                        : NAN;
}

static gboolean
measure (const Bench *bench, GstElement *pipeline, Run *run, PipelineResult *result, GError **error)
{
  const double seconds = bench_options (bench)->check_only ? 0 : bench_options (bench)->seconds * TIME_FACTOR;
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  if (!play (pipeline, run, seconds / 6, result->streams, 0, error))
    return FALSE;
  g_mutex_lock (&run->lock);
  g_array_set_size (run->arrivals, 0);
  g_array_set_size (run->latencies, 0);
  const gint64 start = g_get_monotonic_time ();
  const clock_t processor_start = clock ();
  g_mutex_unlock (&run->lock);
  if (!play (pipeline, run, seconds, result->streams, MAX (result->streams, 2 * STRETCHES), error))
    return FALSE;

  g_mutex_lock (&run->lock);
  const double elapsed = (double) (g_get_monotonic_time () - start) / G_USEC_PER_SEC;
  result->cores = (double) (clock () - processor_start) / CLOCKS_PER_SEC / elapsed;
  result->fps = run->arrivals->len / elapsed;
  result->frame_us = median_frame_time (run->arrivals);
  for (int i = 0; i < 3; i++)
    result->latency_ms[i] = percentile (run->latencies, (int[]) { 50, 95, 99 }[i]) / 1000;
  const gboolean differs = run->differs;
  g_mutex_unlock (&run->lock);
  result->host_mib = host_mebibytes ();
  result->gpu_mib = cudet_device_is_cuda (bench_device (bench)) ? gpu_mebibytes () : NAN;
  return !differs || BENCH_WRONG (error, "one frame gave different detections at different times or in two streams");
}

gboolean
pipeline_measure (
    const Bench *bench, GPtrArray *clip, const char *model, int streams, PipelineResult *result, GError **error)
{
  malloc_trim (0); /* what the run before has freed does not count */
  const GstBuffer *first = gst_sample_get_buffer (clip->pdata[0]);
  g_autoptr (GArray) arrivals = g_array_new (FALSE, FALSE, sizeof (double));
  g_autoptr (GArray) latencies = g_array_new (FALSE, FALSE, sizeof (double));
  g_autoptr (GHashTable) objects = g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) g_bytes_unref);
  Run run = { clip, first->pts, first->duration * clip->len, .arrivals = arrivals, .latencies = latencies,
    .objects = objects };

  g_autofree char *decoder = bench_video_decoder (bench, streams);
  g_autofree char *line =
      g_strdup_printf ("appsrc name=source format=time ! %s ! %s%s ! fakesink name=sink async=false", decoder,
          model ? "cudadetect name=detector device=" : "identity", model ? bench_device_option (bench) : "");
  g_autofree Stream *states = g_new0 (Stream, streams);
  g_autoptr (GstElement) pipeline = gst_object_ref_sink (gst_pipeline_new (NULL));
  for (int i = 0; i < streams; i++) {
    states[i].run = &run;
    if (!add_stream (pipeline, line, model, &states[i], error))
      return FALSE;
  }
  *result = (PipelineResult) { .streams = streams };
  const gboolean success = measure (bench, pipeline, &run, result, error);
  gst_element_set_state (pipeline, GST_STATE_NULL);
  return success;
}
