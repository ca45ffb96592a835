#include "pictures.h"

#include <stdlib.h>

/* A plane's memory starts `before` bytes in front of its first row. */
static size_t
plane_extent (const CudetFrame *frame, int plane, size_t *before)
{
  int row_bytes, rows;
  cudet_frame_plane_size (frame, plane, &row_bytes, &rows);
  const size_t to_last_row = (size_t) abs (frame->strides[plane]) * (rows - 1);
  *before = frame->strides[plane] < 0 ? to_last_row : 0;
  return to_last_row + row_bytes;
}

CudetFrame
picture_new (Test *test, const char *format, int width, int height, int slack)
{
  CudetFrame frame = { .format = cudet_format_find (format), .width = width, .height = height };
  g_assert_nonnull (frame.format);
  const uint16_t valid_bits = (uint16_t) (((1 << frame.format->bits) - 1) << frame.format->shift);
  for (int plane = 0; plane < cudet_format_planes (frame.format); plane++) {
    int row_bytes, rows;
    cudet_frame_plane_size (&frame, plane, &row_bytes, &rows);
    frame.strides[plane] = slack < 0 ? slack - row_bytes : row_bytes + slack;
    size_t before;
    const size_t size = plane_extent (&frame, plane, &before);
    uint8_t *memory = test_random_bytes (test, size);
    for (size_t word = 0; frame.format->bits > 8 && word < size / 2; word++)
      ((uint16_t *) memory)[word] &= valid_bits;
    frame.planes[plane] = memory + before;
  }
  return frame;
}

static CudetFrame
copy_planes (Test *test, const CudetFrame *frame, void *(*copy) (Test *test, const void *memory, size_t size))
{
  CudetFrame result = *frame;
  for (int plane = 0; plane < cudet_format_planes (frame->format); plane++) {
    size_t before;
    const size_t size = plane_extent (frame, plane, &before);
    result.planes[plane] = (uint8_t *) copy (test, (uint8_t *) frame->planes[plane] - before, size) + before;
  }
  return result;
}

CudetFrame
picture_upload (Test *test, const CudetFrame *host)
{
  return copy_planes (test, host, test_upload);
}

CudetFrame
picture_download (Test *test, const CudetFrame *device)
{
  return copy_planes (test, device, test_download);
}

void
picture_component_size (const CudetFrame *frame, int component, int *width, int *height)
{
  const gboolean chroma = component == 1 || component == 2;
  *width = CUDET_DIVIDE_UP (frame->width, 1 << (chroma ? frame->format->chroma_shift_x : 0));
  *height = CUDET_DIVIDE_UP (frame->height, 1 << (chroma ? frame->format->chroma_shift_y : 0));
}

static uint8_t *
sample_at (const CudetFrame *frame, int component, ptrdiff_t x, ptrdiff_t y)
{
  const CudetComponent place = frame->format->components[component];
  return (uint8_t *) frame->planes[place.plane] + y * frame->strides[place.plane] + place.offset + x * place.step;
}

int
picture_get (const CudetFrame *frame, int component, int x, int y)
{
  const uint8_t *sample = sample_at (frame, component, x, y);
  return frame->format->bits > 8 ? (sample[0] | sample[1] << 8) >> frame->format->shift : sample[0];
}

void
picture_set (const CudetFrame *frame, int component, int x, int y, int value)
{
  uint8_t *sample = sample_at (frame, component, x, y);
  sample[0] = (uint8_t) (value << frame->format->shift);
  if (frame->format->bits > 8)
    sample[1] = (uint8_t) (value << frame->format->shift >> 8);
}

void
picture_fill (const CudetFrame *frame, int component, int value)
{
  int width, height;
  picture_component_size (frame, component, &width, &height);
  for (int y = 0; y < height; y++)
    for (int x = 0; x < width; x++)
      picture_set (frame, component, x, y, value);
}
