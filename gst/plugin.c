#include "plugin.h"

GST_DEBUG_CATEGORY (gst_cudet_debug);

void
gst_cudet_add_pads (gpointer element_class, GstCaps *sink, GstCaps *source)
{
  gst_element_class_add_pad_template (element_class, gst_pad_template_new ("sink", GST_PAD_SINK, GST_PAD_ALWAYS, sink));
  gst_element_class_add_pad_template (element_class, gst_pad_template_new ("src", GST_PAD_SRC, GST_PAD_ALWAYS, source));
  GST_MINI_OBJECT_FLAG_SET (sink, GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
  GST_MINI_OBJECT_FLAG_SET (source, GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
  gst_caps_unref (sink);
  gst_caps_unref (source);
}

void
gst_cudet_post_error (gpointer element, const GError *error)
{
  switch (error->domain == CUDET_ERROR ? error->code : CUDET_ERROR_DEVICE) {
  case CUDET_ERROR_NO_DEVICE:
    GST_ELEMENT_ERROR (element, RESOURCE, NOT_FOUND, ("%s", error->message), (NULL));
    break;
  case CUDET_ERROR_ARGUMENT:
    GST_ELEMENT_ERROR (element, RESOURCE, SETTINGS, ("%s", error->message), (NULL));
    break;
  case CUDET_ERROR_FILE:
  case CUDET_ERROR_FORMAT:
  case CUDET_ERROR_UNSUPPORTED:
    GST_ELEMENT_ERROR (element, RESOURCE, OPEN_READ, ("%s", error->message), (NULL));
    break;
  default:
    GST_ELEMENT_ERROR (element, RESOURCE, FAILED, ("%s", error->message), (NULL));
  }
}

static gboolean
plugin_init (GstPlugin *plugin)
{
  GST_DEBUG_CATEGORY_INIT (gst_cudet_debug, "cudadetect", 0, "Object detection");
  return gst_element_register (plugin, "cudaconv", GST_RANK_NONE, gst_cudet_conv_get_type ()) &&
      gst_element_register (plugin, "cudacompact", GST_RANK_NONE, gst_cudet_compact_get_type ()) &&
      gst_element_register (plugin, "cudanms", GST_RANK_NONE, gst_cudet_nms_get_type ()) &&
      gst_element_register (plugin, "cudadetect", GST_RANK_NONE, gst_cudet_detect_get_type ()) &&
      gst_element_register (plugin, "objectjsonenc", GST_RANK_NONE, gst_cudet_json_enc_get_type ()) &&
      gst_element_register (plugin, "framemeter", GST_RANK_NONE, gst_cudet_meter_get_type ());
}

#define PACKAGE "gst-cudadetect"
GST_PLUGIN_DEFINE (GST_VERSION_MAJOR, GST_VERSION_MINOR, cudadetect, "Finds objects in video, on a GPU or the CPU",
    plugin_init, VERSION, "MIT/X11", PACKAGE, PACKAGE)
