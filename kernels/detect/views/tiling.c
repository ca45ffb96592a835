/* From a region and a count of tiles to the areas of a frame. */
#include "detect/views.h"
#include "device/operation.h"

#include <math.h>

static gboolean
read_numbers (const char *text, const char *separators, guint count, int *numbers)
{
  g_auto (GStrv) words = g_strsplit_set (text, separators, -1);
  if (g_strv_length (words) != count)
    return FALSE;
  for (guint i = 0; i < count; i++) {
    guint64 number;
    if (!g_ascii_string_to_unsigned (g_strstrip (words[i]), 10, 0, CUDET_MAX_FRAME_SIDE, &number, NULL))
      return FALSE;
    numbers[i] = (int) number;
  }
  return TRUE;
}

gboolean
cudet_tiling_parse (CudetTiling *tiling, const char *roi, const char *tiles, GError **error)
{
  int area[4] = { 0 }, grid[2] = { 1, 1 };
  if (roi && *roi && !(read_numbers (roi, ",", 4, area) && area[2] > 0 && area[3] > 0))
    return CUDET_FAIL (error, ARGUMENT,
        "roi is \"%s\", but must be X,Y,WIDTH,HEIGHT in whole pixels up to %d, such as 100,50,640,480, and not empty",
        roi, CUDET_MAX_FRAME_SIDE);
  if (tiles && *tiles &&
      !(read_numbers (tiles, "xX", 2, grid) && grid[0] * grid[1] >= 1 && grid[0] * grid[1] <= CUDET_MAX_TILES))
    return CUDET_FAIL (error, ARGUMENT, "tiles is \"%s\", but must be COLUMNSxROWS, such as 3x2, with 1 to %d tiles",
        tiles, CUDET_MAX_TILES);
  tiling->roi = (CudetArea) { area[0], area[1], area[2], area[3] };
  tiling->columns = grid[0];
  tiling->rows = grid[1];
  return TRUE;
}

static gboolean
find_region (CudetArea roi, const CudetFrame *frame, CudetArea *region, GError **error)
{
  if (!roi.x && !roi.y && !roi.width && !roi.height)
    roi = (CudetArea) { 0, 0, frame->width, frame->height };
  if (MIN (roi.x, roi.y) < 0 || MIN (roi.width, roi.height) < 1 || roi.x >= frame->width || roi.y >= frame->height)
    return CUDET_FAIL (error, ARGUMENT, "roi is %d,%d,%d,%d, which does not start within the frame of %dx%d", roi.x,
        roi.y, roi.width, roi.height, frame->width, frame->height);
  *region =
      (CudetArea) { roi.x, roi.y, MIN (roi.width, frame->width - roi.x), MIN (roi.height, frame->height - roi.y) };
  return TRUE;
}

/* Tiles are all of one size, so that an object looks the same in each. */
static int
tile_length (int length, int tiles, float overlap)
{
  return (int) fmin (ceil (length / (tiles - (tiles - 1) * (double) overlap) - 1e-3), length);
}

static int
tile_start (int slack, int tiles, int tile)
{
  return tiles > 1 ? slack * tile / (tiles - 1) : 0;
}

gboolean
cudet_views_plan (const CudetTiling *tiling, const CudetFrame *frame, CudetViews *views, GError **error)
{
  if (MIN (tiling->columns, tiling->rows) < 0 ||
      (int64_t) MAX (tiling->columns, 1) * MAX (tiling->rows, 1) > CUDET_MAX_TILES)
    return CUDET_FAIL (error, ARGUMENT, "There cannot be %dx%d tiles: the most is %d.", tiling->columns, tiling->rows,
        CUDET_MAX_TILES);
  if (!(tiling->overlap >= 0 && tiling->overlap <= 0.5f))
    return CUDET_FAIL (error, ARGUMENT, "The tiles' overlap is %g, not from 0 to 0.5.", tiling->overlap);
  if (MIN (frame->width, frame->height) < 1 || MAX (frame->width, frame->height) > CUDET_MAX_FRAME_SIDE ||
      (unsigned) frame->orientation > CUDET_ORIENTATION_TRANSVERSE)
    return CUDET_FAIL (error, ARGUMENT,
        "The frame's orientation is not a known one, or a side of its %dx%d pixels is "
        "not from 1 to %d.",
        frame->width, frame->height, CUDET_MAX_FRAME_SIDE);
  *views = (CudetViews) { .count = 1 };
  if (!find_region (tiling->roi, frame, views->areas, error))
    return FALSE;

  const CudetArea region = views->areas[0];
  const gboolean transposed = cudet_frame_mapping (frame, 1, 1, CUDET_FIT_STRETCH).transposed;
  const int across = CLAMP (transposed ? tiling->rows : tiling->columns, 1, region.width);
  const int down = CLAMP (transposed ? tiling->columns : tiling->rows, 1, region.height);
  const int width = tile_length (region.width, across, tiling->overlap);
  const int height = tile_length (region.height, down, tiling->overlap);
  for (int tile = 0; across * down > 1 && tile < across * down; tile++)
    views->areas[views->count++] = (CudetArea) { region.x + tile_start (region.width - width, across, tile % across),
      region.y + tile_start (region.height - height, down, tile / across), width, height };
  return TRUE;
}
