/* cudanms on an application's dense boxes, and the metadata that it attaches. */
#include "onnx_writer.h"
#include "scenes.h"

#include <math.h>

#define FLOAT32 GST_TENSOR_DATA_TYPE_FLOAT32

/* A overlaps B, and B overlaps C. D stands alone. */
static const float chain_boxes[] = { 0, 0, 10, 10, 3, 0, 13, 10, 6, 0, 16, 10, 20, 20, 40, 40 };
static const float chain_scores[] = { 0.9F, 0.1F, 0.8F, 0.85F, 0.7F, 0.1F, 0.1F, 0.3F };

static GstBuffer *
add_chain (GstBuffer *buffer)
{
  rig_add_tensor (buffer, "boxes", FLOAT32, "1x4x1x4", chain_boxes, sizeof chain_boxes);
  return rig_add_tensor (buffer, "scores", FLOAT32, "1x4x2", chain_scores, sizeof chain_scores);
}

static GstHarness *
dense_harness (const char *properties)
{
  GstHarness *harness = rig_new ("cudanms score-threshold=0.25 %s", properties);
  gst_harness_set_src_caps_str (harness, "application/x-tensors");
  return harness;
}

static void
dense_options (void)
{
  static const struct {
    const char *properties, *indices, *classes;
  } cases[] = {
    { "max-detections=6", "1x6: 0 1 2 3 0 0", "1x6: 0 1 0 1 0 0" },
    { "max-detections=2", "1x2: 0 1", "1x2: 0 1" },
    { "max-detections=3 max-per-class=1", "1x3: 0 1 0", "1x3: 0 1 0" },
    { "max-detections=3 max-per-class=1 pad-per-class=true", "1x2: 0 1", "1x2: 0 1" },
    { "max-detections=4 class-agnostic=true", "1x4: 0 2 3 0", "1x4: 0 0 1 0" },
    { "max-detections=5 iou-threshold=0.6", "1x5: 0 1 1 2 3", "1x5: 0 1 0 0 1" },
    { "max-detections=5 iou-threshold=0.6 best-class-only=true", "1x5: 0 1 2 3 0", "1x5: 0 1 0 1 0" },
  };
  for (size_t i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (GstHarness) harness = dense_harness (cases[i].properties);
    g_autoptr (GstBuffer) result = rig_run (harness, add_chain (gst_buffer_new ()));
    ASSERT_TENSOR (result, "detection-indices", -1, cases[i].indices);
    ASSERT_TENSOR (result, "detection-classes", -1, cases[i].classes);
  }
}

static void
plain_list (void)
{
  g_autoptr (GstHarness) harness = dense_harness ("max-detections=0");
  GstBuffer *input = rig_add_tensor (gst_buffer_new (), "boxes", FLOAT32, "4x4", chain_boxes, sizeof chain_boxes);
  g_autoptr (GstBuffer) result =
      rig_run (harness, rig_add_tensor (input, "scores", FLOAT32, "4", (float[]) { 0.9F, 0.8F, 0.7F, 1 }, 16));
  ASSERT_TENSOR (result, "detection-indices", -1, "1x4: 3 0 2 0");
}

static void
dense_from_appsrc (void)
{
  g_autofree char *line = g_strdup_printf (
      "appsrc name=source ! cudanms device=%s max-detections=2 clip-boxes=true ! appsink name=sink", rig_device ());
  g_autoptr (GstElement) pipeline = gst_parse_launch (line, NULL);
  g_autoptr (GstElement) source = gst_bin_get_by_name (GST_BIN (pipeline), "source");
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "sink");
  /* Two images with one box for each of two classes. */
  static const float boxes[] = { -0.5F, 0, 0.5F, 0.5F, 0.1F, 0.2F, 0.3F, 1.5F, 0, 0, 0.25F, 0.25F, 0, 0, NAN, 1 };
  static const float scores[] = { -0.5F, 0.75F, 0.5F, 1 };
  g_autoptr (GstBuffer) input = rig_add_tensor (gst_buffer_new (), "boxes", FLOAT32, "2x1x2x4", boxes, sizeof boxes);
  rig_add_tensor (input, "scores", FLOAT32, "2x1x2", scores, sizeof scores);

  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  GstFlowReturn flow;
  g_signal_emit_by_name (source, "push-buffer", input, &flow);
  g_autoptr (GstSample) sample = NULL;
  g_signal_emit_by_name (sink, "try-pull-sample", 60 * GST_SECOND, &sample);
  gst_element_set_state (pipeline, GST_STATE_NULL);
  g_assert_nonnull (sample);
  GstBuffer *result = gst_sample_get_buffer (sample);
  ASSERT_TENSOR (result, "detection-count", -1, "2: 2 1");
  ASSERT_TENSOR (result, "detection-scores", -1, "2x2: 0.75 -0.5 0.5 0");
  ASSERT_TENSOR (result, "detection-boxes", -1, "2x2x4: 0.1 0.2 0.3 1 0 0 0.5 0.5 0 0 0.25 0.25 0 0 0 0");
  g_assert_null (gst_buffer_get_analytics_relation_meta (result));
}

static void
dense_on_a_frame (void)
{
  g_autoptr (GstHarness) harness =
      rig_new ("cudanms score-threshold=0.25 class-agnostic=true labels=%s", test_file ("pets.txt", "cat\ndog", 7));
  g_autoptr (GstBuffer) pixels = rig_run (harness, add_chain (scene_frame (harness, SQUARE, NO_PATCHES)));
  ASSERT_OBJECTS (pixels, "cat 0,0,10,10; cat 6,0,16,10; dog 20,20,32,32");

  rig_set (harness, "cudanms", "clip-boxes", "true");
  GstBuffer *input = scene_frame (harness, SQUARE, NO_PATCHES);
  rig_add_tensor (input, "boxes", FLOAT32, "1x4", (float[]) { 0.75F, 2, 0.25F, 0.5F }, 16);
  g_autoptr (GstBuffer) fractions =
      rig_run (harness, rig_add_tensor (input, "scores", FLOAT32, "1x2", (float[]) { 0, 1 }, 8));
  ASSERT_OBJECTS (fractions, "dog 8,16,24,32");
}

static void
dense_float16_and_empty (void)
{
  static const float values[] = { 0, 0, 300, 300, 10, 10, 310, 310, 0.5F, 0.75F };
  uint16_t halves[G_N_ELEMENTS (values)];
  for (size_t i = 0; i < G_N_ELEMENTS (values); i++)
    halves[i] = test_half_from_float (values[i]);
  g_autoptr (GstHarness) harness = dense_harness ("iou-threshold=0.5");
  GstBuffer *input = rig_add_tensor (gst_buffer_new (), "boxes", GST_TENSOR_DATA_TYPE_FLOAT16, "2x4", halves, 16);
  g_autoptr (GstBuffer) one =
      rig_run (harness, rig_add_tensor (input, "scores", GST_TENSOR_DATA_TYPE_FLOAT16, "2x1", halves + 8, 4));
  ASSERT_OBJECTS (one, "0 10,10,310,310");

  input = rig_add_tensor (gst_buffer_new (), "boxes", FLOAT32, "0x4", NULL, 0);
  g_autoptr (GstBuffer) none = rig_run (harness, rig_add_tensor (input, "scores", FLOAT32, "0x1", NULL, 0));
  ASSERT_OBJECTS (none, "");
}

static void
bad_dense_input (void)
{
  static const float zeros[32];
  static const struct {
    const char *boxes, *scores;
    GstTensorDataType type;
    const char *words;
  } cases[] = {
    { "1x4x4", "1x3x2", FLOAT32, "[1, 4, 4]|[1, 3, 2]" },
    { "1x2x3x4", "1x2x2", FLOAT32, "[1, 2, 3, 4]|q is 1" },
    { "1x3x4", "1x3", FLOAT32, "[1, 3, 4]|[1, 3]" },
    { "4x5", "4x1", FLOAT32, "[4, 5]" },
    { "4", "1", FLOAT32, "[4]" },
    { "9x4", "9x1", FLOAT32, "\"boxes\"|128 bytes|144" },
    { "65536x65536x4", "1x1x1", FLOAT32, "\"boxes\"|more than" },
    { "2x4", "2x1", GST_TENSOR_DATA_TYPE_FLOAT64, "\"boxes\"|float32" },
    { "2x4", "2x1", GST_TENSOR_DATA_TYPE_INT32, "float32" },
  };
  g_autoptr (GstHarness) harness = dense_harness ("");
  rig_push_fails (harness, gst_buffer_new (), "cudacompact|\"boxes\"|\"scores\"");
  for (size_t i = 0; i < G_N_ELEMENTS (cases); i++) {
    GstBuffer *input = rig_add_tensor (gst_buffer_new (), "boxes", cases[i].type, cases[i].boxes, zeros, sizeof zeros);
    rig_push_fails (
        harness, rig_add_tensor (input, "scores", FLOAT32, cases[i].scores, zeros, sizeof zeros), cases[i].words);
  }
}

static void
very_many_detections (void)
{
  enum { COUNT = 10050 };
  g_autofree float *boxes = g_new (float, COUNT * 4), *scores = g_new (float, COUNT);
  for (int i = 0; i < COUNT; i++) {
    memcpy (boxes + i * 4, (float[]) { 2 * i, 0, 2 * i + 2, 2 }, 16);
    scores[i] = 1;
  }
  g_autoptr (GstHarness) harness = dense_harness ("max-detections=0");
  GstBuffer *input = rig_add_tensor (gst_buffer_new (), "boxes", FLOAT32, "10050x4", boxes, COUNT * 16);
  g_autoptr (GstBuffer) result =
      rig_run (harness, rig_add_tensor (input, "scores", FLOAT32, "10050x1", scores, COUNT * 4));
  ASSERT_TENSOR (result, "detection-count", -1, "1: 10050");
  g_autofree char *objects = rig_objects (result);
  g_assert_true (g_str_has_suffix (objects, "; 0 19998,0,20000,2"));
  g_autoptr (GstMessage) warning = rig_message (harness, GST_MESSAGE_WARNING);
  g_assert_nonnull (warning);
}

static void
candidates_are_suppressed (void)
{
  const Patch *row = PATCHES ({ 8, 0, 8, 8, RED }, { 16, 0, 8, 8, 0xe00000 }, { 0, 24, 8, 8, 0xc00000 });
  g_autoptr (GstHarness) harness =
      rig_new ("cudadetect recipe=yolov8 model=%s", cells_model_with ((Cells) { .box_width = 25 }));
  g_autoptr (GstBuffer) frame = rig_run (harness, scene_frame (harness, SQUARE, row));
  ASSERT_OBJECTS (frame, "red 0,1,25,7; red 0,25,17,31");
  ASSERT_TENSOR (frame, "detection-boxes", -1, "1x2x4: 0 1 24.5 7 0 25 16.5 31");
  ASSERT_TENSOR (frame, "detection-indices", -1, "1x2: 1 12");
  rig_set (harness, "cudadetect", "max-per-class", "1");
  g_autoptr (GstBuffer) capped = rig_run (harness, scene_frame (harness, SQUARE, row));
  ASSERT_OBJECTS (capped, "red 0,1,25,7");

  g_autoptr (GstHarness) end_to_end =
      rig_new ("cudadetect recipe=yolov8 model=%s", cells_model_with ((Cells) { .box_width = 25, .end_to_end = TRUE }));
  g_autoptr (GstBuffer) all = rig_run (end_to_end, scene_frame (end_to_end, SQUARE, row));
  ASSERT_OBJECTS (all, "red 0,1,25,7; red 8,1,32,7; red 0,25,17,31");
}

static void
pooled_buffers_keep_nothing (void)
{
  g_autoptr (GstHarness) harness = rig_new ("cudaconv %s ! cudacompact ! cudanms", cells_model ());
  g_autoptr (GstBufferPool) pool = gst_buffer_pool_new ();
  GstStructure *config = gst_buffer_pool_get_config (pool);
  gst_buffer_pool_config_set_params (config, NULL, 32 * 32 * 3, 1, 1);
  g_assert_true (gst_buffer_pool_set_config (pool, config) && gst_buffer_pool_set_active (pool, TRUE));
  for (int i = 0; i < 3; i++) {
    g_autoptr (GstBuffer) picture = scene_frame (harness, SQUARE, i == 1 ? NO_PATCHES : RED_CELL);
    GstBuffer *input;
    g_assert_cmpint (gst_buffer_pool_acquire_buffer (pool, &input, NULL), ==, GST_FLOW_OK);
    GstMapInfo map;
    g_assert_true (gst_buffer_map (picture, &map, GST_MAP_READ));
    gst_buffer_fill (input, 0, map.data, map.size);
    gst_buffer_unmap (picture, &map);
    g_assert_null (gst_buffer_get_tensor_meta (input));
    gst_buffer_add_analytics_relation_meta (input);
    g_autoptr (GstBuffer) frame = rig_run (harness, input);
    ASSERT_OBJECTS (frame, i == 1 ? "" : RED_OBJECT);
  }
  gst_buffer_pool_set_active (pool, FALSE);
}

static void
wrong_order_names_the_cure (void)
{
  g_autoptr (GstHarness) early = rig_new ("cudaconv %s ! cudanms", cells_model ());
  rig_push_fails (early, scene_frame (early, SQUARE, RED_CELL), "Put cudacompact in front");
  g_autoptr (GstHarness) twice = rig_new ("cudaconv %s ! cudacompact ! cudanms ! cudanms", cells_model ());
  rig_push_fails (twice, scene_frame (twice, SQUARE, RED_CELL), "Put cudacompact in front");
  g_autoptr (GstHarness) headless = rig_new ("cudaconv %s recipe=raw ! cudacompact ! cudanms", cells_model ());
  rig_push_fails (headless, scene_frame (headless, SQUARE, RED_CELL), "no boxes|recipe");
}

void
add_nms_tests (void)
{
  rig_add ("/nms/dense/options", dense_options);
  rig_add ("/nms/dense/plain-list", plain_list);
  rig_add ("/nms/dense/appsrc", dense_from_appsrc);
  rig_add ("/nms/dense/frame", dense_on_a_frame);
  rig_add ("/nms/dense/float16", dense_float16_and_empty);
  rig_add ("/nms/dense/bad", bad_dense_input);
  rig_add_once ("/nms/dense/very-many", very_many_detections);
  rig_add ("/nms/candidates", candidates_are_suppressed);
  rig_add ("/nms/pooled", pooled_buffers_keep_nothing);
  rig_add ("/nms/wrong-order", wrong_order_names_the_cure);
}
