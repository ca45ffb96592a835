/* cudaconv with a kernel. The library's tests check the arithmetic; these check the way of the frames. */
#include "scenes.h"

#define GREY "format=GRAY8,width=30,height=16"
#define SHIFT_RIGHT "kernel=\"0 0 0; 1 0 0; 0 0 0\""

static void
assert_same_pixels (GstBuffer *buffer, const char *caps, const Patch *patches)
{
  const GstVideoInfo info = scene_info (caps);
  g_autoptr (GstBuffer) expected = scene_draw (&info, patches);
  GstVideoFrame actual, wanted;
  g_assert_true (gst_video_frame_map (&actual, &info, buffer, GST_MAP_READ));
  g_assert_true (gst_video_frame_map (&wanted, &info, expected, GST_MAP_READ));
  for (guint plane = 0; plane < GST_VIDEO_INFO_N_PLANES (&info); plane++)
    for (int row = 0; row < info.height; row++) {
      const int size = info.width * GST_VIDEO_INFO_COMP_PSTRIDE (&info, 0);
      g_assert_cmpmem ((guint8 *) actual.data[plane] + row * actual.info.stride[plane], size,
          (guint8 *) wanted.data[plane] + row * wanted.info.stride[plane], size);
    }
  gst_video_frame_unmap (&actual);
  gst_video_frame_unmap (&wanted);
}

static void
matrix_moves_the_picture (void)
{
  g_autoptr (GstHarness) harness = rig_new ("cudaconv " SHIFT_RIGHT " ! cudaconv " SHIFT_RIGHT);
  static const char *const formats[] = { GREY, "format=RGB,width=33,height=9", "format=Y444,width=18,height=12" };
  for (size_t i = 0; i < G_N_ELEMENTS (formats); i++) {
    g_autoptr (GstBuffer) input = scene_frame (harness, formats[i], PATCHES ({ 4, 2, 5, 6, 0xc86432 }));
    GST_BUFFER_PTS (input) = i * GST_SECOND;
    g_autoptr (GstBuffer) output = rig_run (harness, gst_buffer_ref (input));
    g_assert_cmpuint (GST_BUFFER_PTS (output), ==, i * GST_SECOND);
    assert_same_pixels (output, formats[i], PATCHES ({ 6, 2, 5, 6, 0xc86432 }));
    assert_same_pixels (input, formats[i], PATCHES ({ 4, 2, 5, 6, 0xc86432 }));
  }
}

static void
output_is_ordinary_memory (void)
{
  g_autoptr (GstHarness) harness = rig_new ("cudaconv " SHIFT_RIGHT);
  g_autoptr (GstBuffer) output = rig_run (harness, scene_frame (harness, GREY, PATCHES ({ 0, 1, 30, 1, 0xffffff })));
  g_autoptr (GstBuffer) second_row = gst_buffer_copy_region (output, GST_BUFFER_COPY_MEMORY, 32, 2);
  g_assert_cmpint (gst_buffer_memcmp (second_row, 0, "\xff\xff", 2), ==, 0);

  g_autoptr (GstBuffer) changed = gst_buffer_copy (output);
  gst_buffer_memset (changed, 0, 0, gst_buffer_get_size (changed));
  assert_same_pixels (changed, GREY, NO_PATCHES);
  assert_same_pixels (output, GREY, PATCHES ({ 0, 1, 30, 1, 0xffffff }));
}

static void
detections_pass_through (void)
{
  g_autoptr (GstHarness) harness = rig_new ("cudadetect %s ! cudaconv kernel=gaussian", cells_model ());
  g_autoptr (GstBuffer) frame = rig_run (harness, scene_frame (harness, SQUARE, RED_CELL));
  ASSERT_OBJECTS (frame, RED_OBJECT);
}

static void
line_with_no_model (void)
{
  g_autoptr (GstHarness) harness = rig_new ("cudaconv kernel=sobel ! cudacompact tile-size=16 ! cudanms");
  const Patch *dot = PATCHES ({ 38, 22, 4, 4, 0xffffff });
  g_autoptr (GstBuffer) grey = rig_run (harness, scene_frame (harness, "format=GRAY8,width=96,height=64", dot));
  ASSERT_OBJECTS (grey, "0 24,8,56,40");
  g_autoptr (GstBuffer) luma = rig_run (harness, scene_frame (harness, "format=NV12,width=96,height=64", dot));
  ASSERT_OBJECTS (luma, "0 24,8,56,40");
}

static void
bad_kernel_fails_at_the_start (void)
{
  rig_start_fails ("sobol|sobel", "cudaconv kernel=sobol");
}

void
add_filter_tests (void)
{
  rig_add ("/filter/matrix", matrix_moves_the_picture);
  rig_add ("/filter/memory", output_is_ordinary_memory);
  rig_add ("/filter/metadata", detections_pass_through);
  rig_add ("/filter/no-model", line_with_no_model);
  rig_add ("/filter/bad-kernel", bad_kernel_fails_at_the_start);
}
