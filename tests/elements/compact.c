/* cudacompact on detectors' heads, masks and plain tensors. */
#include "onnx_writer.h"
#include "scenes.h"

#include <math.h>

#define FLOAT32 GST_TENSOR_DATA_TYPE_FLOAT32
#define TWO_CELLS PATCHES ({ 0, 0, 8, 8, 0x0000c0 }, { 8, 16, 8, 8, RED })

static void
candidates_are_tensors (void)
{
  g_autoptr (GstHarness) harness = rig_new ("cudaconv %s precision=fp32 ! cudacompact", cells_model ());
  g_autoptr (GstBuffer) frame = rig_run (harness, scene_frame (harness, SQUARE, TWO_CELLS));
  ASSERT_TENSOR (frame, "candidate-count", -1, "1: 2");
  ASSERT_TENSOR (frame, "candidate-indices", 2, "1x16: 0 9");
  ASSERT_TENSOR (frame, "candidate-classes", 2, "1x16: 2 0");
  ASSERT_TENSOR (frame, "candidate-scores", 2, "1x16: 0.7529 1");
  ASSERT_TENSOR (frame, "candidate-boxes", 8, "1x16x4: 2 1 6 7 10 17 14 23");
}

static void
settings_change_while_playing (void)
{
  g_autoptr (GstHarness) harness = rig_new ("cudaconv %s ! cudacompact ! cudanms", cells_model ());
  static const struct {
    const char *property, *value, *objects;
  } steps[] = {
    { "classes", "Blue", "blue 2,1,6,7" },
    { "classes", "green, 0", RED_OBJECT },
    { "classes", "", RED_OBJECT "; blue 2,1,6,7" },
    { "score-threshold", "0.8", RED_OBJECT },
  };
  for (size_t i = 0; i < G_N_ELEMENTS (steps); i++) {
    rig_set (harness, "cudacompact", steps[i].property, steps[i].value);
    g_autoptr (GstBuffer) frame = rig_run (harness, scene_frame (harness, SQUARE, TWO_CELLS));
    ASSERT_OBJECTS (frame, steps[i].objects);
  }
  rig_set (harness, "cudacompact", "classes", "red,gren");
  rig_push_fails (harness, scene_frame (harness, SQUARE, TWO_CELLS), "gren");
}

static void
misspelt_class_fails_at_the_start (void)
{
  rig_start_fails ("gren|green", "cudadetect %s classes=gren", cells_model ());
  rig_start_fails ("gren|green", "cudaconv %s ! queue ! cudacompact classes=gren", cells_model ());
  /* Only the nearest model's names count. */
  rig_free (rig_new ("cudaconv model=motion ! cudaconv %s ! cudacompact classes=green", cells_model ()));
}

static void
mask_behind_a_detector_fails_at_the_start (void)
{
  rig_start_fails ("tile-size|detections", "cudadetect %s tile-size=8", cells_model ());
  rig_free (rig_new ("cudaconv %s ! cudaconv kernel=sobel ! cudacompact tile-size=8", cells_model ()));
}

static void
multi_label (void)
{
  g_autoptr (GstHarness) harness = rig_new ("cudaconv %s ! cudacompact ! cudanms", cells_model ());
  const Patch *orange = PATCHES ({ 8, 16, 8, 8, 0xffe000 });
  g_autoptr (GstBuffer) best = rig_run (harness, scene_frame (harness, SQUARE, orange));
  ASSERT_OBJECTS (best, RED_OBJECT);
  rig_set (harness, "cudacompact", "multi-label", "true");
  g_autoptr (GstBuffer) both = rig_run (harness, scene_frame (harness, SQUARE, orange));
  ASSERT_OBJECTS (both, RED_OBJECT "; green 10,17,14,23");
  rig_set (harness, "cudanms", "class-agnostic", "true");
  g_autoptr (GstBuffer) agnostic = rig_run (harness, scene_frame (harness, SQUARE, orange));
  ASSERT_OBJECTS (agnostic, RED_OBJECT);
}

static void
mask_gives_indices (void)
{
  /* Rows are 32 bytes apart. */
  const char *caps = "format=GRAY8,width=30,height=16";
  const Patch *dots = PATCHES ({ 3, 0, 1, 1, 0xffffff }, { 5, 5, 1, 1, 0x303030 }, { 28, 15, 2, 1, 0x808080 });
  g_autoptr (GstHarness) pixels = rig_new ("cudacompact");
  g_autoptr (GstBuffer) by_pixel = rig_run (pixels, scene_frame (pixels, caps, dots));
  ASSERT_TENSOR (by_pixel, "candidate-count", -1, "1: 3");
  ASSERT_TENSOR (by_pixel, "candidate-indices", 3, "1x480: 3 478 479");
  g_assert_null (rig_tensor (by_pixel, "candidate-boxes"));

  g_autoptr (GstHarness) tiles = rig_new ("cudacompact tile-size=8");
  g_autoptr (GstBuffer) by_tile = rig_run (tiles, scene_frame (tiles, caps, dots));
  ASSERT_TENSOR (by_tile, "candidate-count", -1, "1: 2");
  ASSERT_TENSOR (by_tile, "candidate-indices", 2, "1x8: 0 7");
  ASSERT_TENSOR (by_tile, "candidate-boxes", 8, "1x8x4: -4 -4 12 12 20 4 36 20");

  g_autoptr (GstHarness) boxes = rig_new ("cudacompact score-threshold=0.9 ! tee ! queue ! cudanms");
  g_autoptr (GstBuffer) suppressed = rig_run (boxes, scene_frame (boxes, caps, dots));
  ASSERT_OBJECTS (suppressed, "0 3,0,5,2");
}

static void
plain_tensor_gives_indices (void)
{
  static const float values[] = { 0.1F, 0.3F, NAN, 0.25F, 7, -1 };
  static const int32_t words[] = { 0, -1, 0, 0, 0, 5 };
  static const uint8_t bytes[] = { 0, 0, 0, 255, 1, 0, 0, 0 };
  g_autoptr (GstHarness) harness = rig_new ("cudacompact");
  gst_harness_set_src_caps_str (harness, "application/x-tensors");

  g_autoptr (GstBuffer) flat = rig_run (harness, rig_add_tensor (gst_buffer_new (), "any", FLOAT32, "2x3", values, 24));
  ASSERT_TENSOR (flat, "candidate-count", -1, "1: 2");
  ASSERT_TENSOR (flat, "candidate-indices", 2, "1x6: 1 4");
  g_autoptr (GstBuffer) flags =
      rig_run (harness, rig_add_tensor (gst_buffer_new (), "any", GST_TENSOR_DATA_TYPE_UINT8, "8", bytes, 8));
  ASSERT_TENSOR (flags, "candidate-indices", 2, "1x8: 3 4");
  g_autoptr (GstBuffer) empty = rig_run (harness, rig_add_tensor (gst_buffer_new (), "any", FLOAT32, "0", NULL, 0));
  ASSERT_TENSOR (empty, "candidate-count", -1, "1: 0");

  GstBuffer *two = rig_add_tensor (gst_buffer_new (), "words", GST_TENSOR_DATA_TYPE_INT32, "3x2", words, 24);
  rig_add_tensor (two, "values", FLOAT32, "6", values, 24);
  rig_push_fails (harness, gst_buffer_ref (two), "tensor-id|\"words\", \"values\"");
  g_autoptr (GstHarness) batched = rig_new ("cudacompact tensor-id=words batched=true");
  gst_harness_set_src_caps_str (batched, "application/x-tensors");
  g_autoptr (GstBuffer) rows = rig_run (batched, two);
  ASSERT_TENSOR (rows, "candidate-count", -1, "3: 1 0 1");
  ASSERT_TENSOR (rows, "candidate-indices", 1, "3x2: 1");

  g_autoptr (GstHarness) tiled = rig_new ("cudacompact tile-size=2");
  gst_harness_set_src_caps_str (tiled, "application/x-tensors");
  g_autoptr (GstBuffer) tiles =
      rig_run (tiled, rig_add_tensor (gst_buffer_new (), "any", GST_TENSOR_DATA_TYPE_UINT8, "1x2x4", bytes, 8));
  ASSERT_TENSOR (tiles, "candidate-count", -1, "1: 1");
  ASSERT_TENSOR (tiles, "candidate-indices", 1, "1x2: 1");
  rig_push_fails (tiled, rig_add_tensor (gst_buffer_new (), "any", FLOAT32, "2x3", values, 24), "tile-size|uint8");
}

static GstBuffer *
foreign_frame (GstHarness *harness, size_t missing_bytes)
{
  /* Two classes, and rows of eight anchors, of which the third is an object. */
  static const float head[6][8] = { { [2] = 20 }, { [2] = 10 }, { [2] = 8 }, { [2] = 4 }, { 0 }, { [2] = 0.9F } };
  return rig_add_tensor (scene_frame (harness, "format=RGB,width=64,height=64", NO_PATCHES), "yolo-v8-out", FLOAT32,
      "1x6x8", head, sizeof head - missing_bytes);
}

static void
standard_tensors_are_decoded (void)
{
  g_autoptr (GstHarness) harness = rig_new ("cudacompact ! cudanms");
  g_autoptr (GstBuffer) frame = rig_run (harness, foreign_frame (harness, 0));
  ASSERT_OBJECTS (frame, "1 16,8,24,12");
  g_autoptr (GstBuffer) skipped = rig_run (harness, scene_frame (harness, "format=RGB,width=64,height=64", NO_PATCHES));
  g_assert_null (gst_buffer_get_analytics_relation_meta (skipped));
  rig_push_fails (harness, foreign_frame (harness, 4), "yolo-v8-out");

  g_autoptr (GstHarness) described =
      rig_new ("cudacompact input-size=32x16 classes=dog labels=%s ! cudanms", test_file ("pets.txt", "cat\ndog", 7));
  g_autoptr (GstBuffer) scaled = rig_run (described, foreign_frame (described, 0));
  ASSERT_OBJECTS (scaled, "dog 32,32,48,48");
}

static void
wrong_order_names_the_cure (void)
{
  g_autoptr (GstHarness) harness = rig_new ("cudacompact");
  rig_push_fails (harness, scene_frame (harness, SQUARE, RED_CELL), "Put cudaconv with a model in front");
}

void
add_compact_tests (void)
{
  rig_add ("/compact/candidates", candidates_are_tensors);
  rig_add ("/compact/live-settings", settings_change_while_playing);
  rig_add_once ("/compact/misspelt-class", misspelt_class_fails_at_the_start);
  rig_add_once ("/compact/mask-behind-detector", mask_behind_a_detector_fails_at_the_start);
  rig_add ("/compact/multi-label", multi_label);
  rig_add ("/compact/mask", mask_gives_indices);
  rig_add ("/compact/plain", plain_tensor_gives_indices);
  rig_add ("/compact/standard", standard_tensors_are_decoded);
  rig_add ("/compact/wrong-order", wrong_order_names_the_cure);
}
