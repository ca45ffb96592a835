/* objectjsonenc turns each frame's detections, ours or any other plugin's, into one line of JSON.
 *
 *     gst-launch-1.0 -q videotestsrc pattern=ball ! cudadetect model=motion ! objectjsonenc stream-name=cam1 ! fdsink
 */
#include "shared/analytics.h"
#include "shared/live.h"
#include "shared/properties.h"
#include "shared/tensors.h"

#include <gst/video/video.h>
#include <json-glib/json-glib.h>
#include <math.h>

typedef struct {
  GstBaseTransform parent;
  const char *stream_name; /* under the object's lock */

  int width, height;
  guint64 frame;
  gboolean live;
  GHashTable *quoted; /* from a text that outlives the run to its JSON, which is too slow to make for each object */
} GstCudetJsonEnc;

typedef GstBaseTransformClass GstCudetJsonEncClass;
G_DEFINE_TYPE (GstCudetJsonEnc, gst_cudet_json_enc, GST_TYPE_BASE_TRANSFORM)

typedef struct {
  GstAnalyticsODMtd detection;
  int x, y, width, height;
  float score;
} Object;

static const char *
quote (GstCudetJsonEnc *self, const char *text)
{
  if (!text)
    return "null";
  char *quoted = g_hash_table_lookup (self->quoted, text);
  if (!quoted) {
    g_autofree char *valid = g_utf8_make_valid (text, -1);
    g_autoptr (JsonNode) node = json_node_init_string (json_node_alloc (), valid);
    quoted = json_to_string (node, FALSE);
    g_hash_table_insert (self->quoted, (gpointer) text, quoted);
  }
  return quoted;
}

/* With a point in any locale, and with no more digits than it needs of at most `decimals`. */
static void
append_number (GString *line, double value, int decimals)
{
  if (!isfinite (value)) {
    g_string_append (line, "null");
    return;
  }
  const char format[] = { '%', '.', '0' + decimals, 'f', 0 };
  char text[64];
  size_t length = strlen (g_ascii_formatd (text, sizeof text, format, value));
  while (text[length - 1] == '0' && text[length - 2] != '.')
    length--;
  g_string_append_len (line, text, length);
}

static void
append_object (GstCudetJsonEnc *self, GString *line, const Object *object)
{
  const GstAnalyticsODMtd *detection = &object->detection;
  g_string_append_printf (line, "{\"box\":[%d,%d,%d,%d],\"score\":", object->x, object->y, object->x + object->width,
      object->y + object->height);
  append_number (line, object->score, 5);
  const int class = gst_cudet_analytics_class (detection);
  if (class < 0)
    g_string_append (line, ",\"class\":null");
  else
    g_string_append_printf (line, ",\"class\":%d", class);
  g_string_append (line, ",\"label\":");
  g_string_append (line, quote (self, g_quark_to_string (gst_analytics_od_mtd_get_obj_type (detection))));

  GstAnalyticsTrackingMtd tracking;
  guint64 track;
  if (gst_analytics_relation_meta_get_direct_related (detection->meta, detection->id, GST_ANALYTICS_REL_TYPE_ANY,
          gst_analytics_tracking_mtd_get_mtd_type (), NULL, &tracking) &&
      gst_analytics_tracking_mtd_get_info (&tracking, &track, NULL, NULL, NULL))
    g_string_append_printf (line, ",\"track\":%" G_GUINT64_FORMAT, track);

  int count;
  const CudetLandmark *landmarks = gst_cudet_analytics_landmarks (detection, &count);
  for (int i = 0; landmarks && i < count; i++) {
    append_number (g_string_append (line, i ? ",[" : ",\"landmarks\":[["), landmarks[i].x, 2);
    append_number (g_string_append_c (line, ','), landmarks[i].y, 2);
    append_number (g_string_append_c (line, ','), landmarks[i].confidence, 3);
    g_string_append (line, i + 1 < count ? "]" : "]]");
  }
  g_string_append_c (line, '}');
}

static int
best_first (gconstpointer one, gconstpointer other)
{
  const float a = ((const Object *) one)->score, b = ((const Object *) other)->score;
  return (a < b) - (a > b);
}

static void
append_objects (GstCudetJsonEnc *self, GString *line, GstBuffer *buffer)
{
  GstAnalyticsRelationMeta *meta = gst_buffer_get_analytics_relation_meta (buffer);
  g_autoptr (GArray) objects = g_array_new (FALSE, FALSE, sizeof (Object));
  gpointer state = NULL;
  Object object;
  while (meta &&
      gst_analytics_relation_meta_iterate (meta, &state, gst_analytics_od_mtd_get_mtd_type (), &object.detection))
    if (gst_analytics_od_mtd_get_location (
            &object.detection, &object.x, &object.y, &object.width, &object.height, &object.score))
      g_array_append_val (objects, object);
  g_array_sort (objects, best_first);
  for (guint i = 0; i < objects->len; i++)
    append_object (self, i ? g_string_append_c (line, ',') : line, &g_array_index (objects, Object, i));
}

static void
append_capture_time (GstBaseTransform *transform, GString *line, GstBuffer *buffer)
{
  const GstClockTime age = gst_cudet_frame_age (transform, buffer);
  g_autoptr (GDateTime) time = g_date_time_new_from_unix_utc_usec (
      g_get_real_time () - (GST_CLOCK_TIME_IS_VALID (age) ? GST_TIME_AS_USECONDS (age) : 0));
  g_autofree char *text = g_date_time_format (time, ",\"time\":\"%Y-%m-%dT%H:%M:%S.%fZ\"");
  g_string_append (line, text);
}

/* Without this, a missing element would look like a video in which nothing is found. */
static void
warn_of_undecoded_tensors (GstCudetJsonEnc *self, GstBuffer *buffer)
{
  g_autoptr (GPtrArray) tensors = gst_cudet_tensors_list (buffer);
  const GstCudetGroup *last = gst_cudet_tensors_last_group (tensors);
  if (last && last->stage != GST_CUDET_STAGE_NMS && !gst_buffer_get_analytics_relation_meta (buffer))
    GST_ELEMENT_WARNING (self, STREAM, FAILED,
        ("the frames have tensors but no detections. Is %s missing?",
            last->stage == GST_CUDET_STAGE_CONV ? "cudacompact ! cudanms" : "cudanms"),
        (NULL));
}

static GstFlowReturn
generate_output (GstBaseTransform *transform, GstBuffer **output)
{
  GstCudetJsonEnc *self = (GstCudetJsonEnc *) transform;
  g_autoptr (GstBuffer) input = g_steal_pointer (&transform->queued_buf);
  if (!input)
    return GST_FLOW_OK;
  if (self->frame == 0) {
    self->live = gst_cudet_source_is_live (transform);
    warn_of_undecoded_tensors (self, input);
  }
  GST_OBJECT_LOCK (self);
  const char *name = self->stream_name ? self->stream_name : gst_cudet_keep_text (self, GST_OBJECT_NAME (self));
  GST_OBJECT_UNLOCK (self);

  GString *line = g_string_sized_new (1024);
  g_string_append_printf (
      line, "{\"stream\":%s,\"frame\":%" G_GUINT64_FORMAT ",\"pts\":", quote (self, name), self->frame++);
  const GstClockTime pts = gst_cudet_frame_stream_time (transform, input);
  append_number (line, GST_CLOCK_TIME_IS_VALID (pts) ? (double) pts / GST_SECOND : NAN, 6);
  if (self->live)
    append_capture_time (transform, line, input);
  const int age = gst_cudet_analytics_age (input);
  if (age > 0)
    g_string_append_printf (line, ",\"skipped\":true,\"age\":%d", age);
  g_string_append_printf (line, ",\"width\":%d,\"height\":%d,\"objects\":[", self->width, self->height);
  append_objects (self, line, input);
  g_string_append (line, "]}\n");

  const gsize length = line->len;
  *output = gst_buffer_new_wrapped (g_string_free (line, FALSE), length);
  gst_buffer_copy_into (*output, input, GST_BUFFER_COPY_TIMESTAMPS, 0, -1);
  gst_cudet_buffer_copy_stages (*output, input);
  return GST_FLOW_OK;
}

static GstCaps *
transform_caps (GstBaseTransform *transform, GstPadDirection direction, GstCaps *caps, GstCaps *filter)
{
  if (gst_caps_is_empty (caps))
    return gst_caps_new_empty ();
  g_autoptr (GstCaps) result =
      gst_pad_get_pad_template_caps (direction == GST_PAD_SINK ? transform->srcpad : transform->sinkpad);
  return filter ? gst_caps_intersect_full (filter, result, GST_CAPS_INTERSECT_FIRST) : g_steal_pointer (&result);
}

static gboolean
sink_event (GstBaseTransform *transform, GstEvent *event)
{
  GstCudetJsonEnc *self = (GstCudetJsonEnc *) transform;
  if (GST_EVENT_TYPE (event) == GST_EVENT_CAPS) {
    GstCaps *caps;
    gst_event_parse_caps (event, &caps);
    self->width = self->height = 0;
    gst_structure_get (
        gst_caps_get_structure (caps, 0), "width", G_TYPE_INT, &self->width, "height", G_TYPE_INT, &self->height, NULL);
  }
  return GST_BASE_TRANSFORM_CLASS (gst_cudet_json_enc_parent_class)->sink_event (transform, event);
}

/* The pixels are never read, so a decoder need not copy its frames to plain strides. */
static gboolean
propose_allocation (G_GNUC_UNUSED GstBaseTransform *transform, G_GNUC_UNUSED GstQuery *decided, GstQuery *query)
{
  gst_query_add_allocation_meta (query, GST_VIDEO_META_API_TYPE, NULL);
  return TRUE;
}

static gboolean
start (GstBaseTransform *transform)
{
  GstCudetJsonEnc *self = (GstCudetJsonEnc *) transform;
  self->frame = 0;
  self->quoted = g_hash_table_new_full (NULL, NULL, NULL, g_free);
  return TRUE;
}

static gboolean
stop (GstBaseTransform *transform)
{
  g_clear_pointer (&((GstCudetJsonEnc *) transform)->quoted, g_hash_table_unref);
  return TRUE;
}

static void
gst_cudet_json_enc_init (GstCudetJsonEnc *self)
{
  gst_cudet_set_defaults (self);
  gst_base_transform_set_passthrough (GST_BASE_TRANSFORM (self), FALSE);
}

static void
gst_cudet_json_enc_class_init (GstCudetJsonEncClass *class)
{
  gst_cudet_describe_element (class, "Object JSON encoder", "Codec/Encoder/Metadata",
      "Writes each frame's detections as one line of JSON", gst_caps_from_string (GST_CUDET_CARRIER_CAPS),
      gst_caps_from_string (GST_CUDET_JSON_CAPS));
  gst_cudet_add_property (class, offsetof (GstCudetJsonEnc, stream_name),
      g_param_spec_string ("stream-name", "Stream name",
          "The value of \"stream\" in each line; the element's name if unset", NULL, GST_CUDET_PARAM_LIVE));

  class->start = start;
  class->stop = stop;
  class->transform_caps = transform_caps;
  class->sink_event = sink_event;
  class->propose_allocation = propose_allocation;
  class->generate_output = generate_output;
}
