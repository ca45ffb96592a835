/* Counts frames, and compares those that are due with the one that the network last saw. */
#include "changes.h"
#include "compact/compact.h"
#include "detect/skip.h"
#include "device/operation.h"
#include "device/threads.h"
#include "frame/describe.h"

#include <math.h>
#include <string.h>

/* A cell's side in the network's pixels. Detectors find little under 8, and such an object fills a cell anywhere. */
#define CELL_SIDE 4
#define TASK_ROWS 16

struct CudetSkipper {
  CudetStream *stream;
  gboolean has_result;
  int age, since_look;

  gboolean has_reference;
  CudetFrame shape; /* of the frame that the reference shows */
  CudetArea area;

  CudetChangeArguments grid;
  void *memory;
  int32_t *changed_cells, *changed_count; /* the count is pinned */
};

CudetSkipper *
cudet_skipper_new (CudetStream *stream)
{
  return g_memdup2 (&(CudetSkipper) { .stream = stream }, sizeof (CudetSkipper));
}

static void
free_grid (CudetSkipper *skipper)
{
  CudetDevice *device = cudet_stream_device (skipper->stream);
  cudet_stream_wait (skipper->stream, NULL);
  cudet_memory_free (device, CUDET_MEMORY_DEVICE, g_steal_pointer (&skipper->memory));
  cudet_memory_free (device, CUDET_MEMORY_PINNED, g_steal_pointer (&skipper->changed_count));
  skipper->grid = (CudetChangeArguments) { 0 };
  skipper->has_reference = FALSE;
}

void
cudet_skipper_free (CudetSkipper *skipper)
{
  if (skipper)
    free_grid (skipper);
  g_free (skipper);
}

void
cudet_skipper_reset (CudetSkipper *skipper)
{
  skipper->has_result = FALSE;
}

int
cudet_skipper_age (const CudetSkipper *skipper)
{
  return skipper->age;
}

gboolean
cudet_skipper_next (CudetSkipper *skipper, const CudetSkipParams *params)
{
  skipper->age += skipper->age < G_MAXINT;
  if (skipper->has_result && skipper->since_look + 1 < params->interval) {
    skipper->since_look++;
    return FALSE;
  }
  skipper->since_look = 0;
  return TRUE;
}

/* The cells along one side. There are never more than pixels, so a small frame is compared pixel by pixel. */
static int
count_cells (int region_length, int view_length, double input_length)
{
  const double cells = ceil (input_length * region_length / view_length / CELL_SIDE);
  return (int) CLAMP (cells, 1, MIN (region_length, CUDET_MAX_FRAME_SIDE / 2));
}

/* The grid lies as the stored frame does. A view may be stretched to the input, so each of its sides counts as filling
 * the input's; a side that is padded instead only gets finer cells than it needs. */
static gboolean
size_grid (CudetSkipper *skipper, const CudetSkipParams *params, const CudetFrame *frame, GError **error)
{
  const CudetFrame region = cudet_frame_shape_of_area (frame, params->views->areas[0]);
  const CudetFrame finest = cudet_frame_shape_of_area (frame, params->views->areas[params->views->count - 1]);
  const gboolean transposed = cudet_frame_mapping (frame, 1, 1, CUDET_FIT_STRETCH).transposed;
  const int columns = count_cells (region.width, finest.width, transposed ? params->input_height : params->input_width);
  const int rows = count_cells (region.height, finest.height, transposed ? params->input_width : params->input_height);
  if (columns == skipper->grid.columns && rows == skipper->grid.rows)
    return TRUE;

  free_grid (skipper);
  CudetDevice *device = cudet_stream_device (skipper->stream);
  const size_t cells = (size_t) columns * rows, size = cells * (6 * sizeof (CudetColour) + 2 * sizeof (int32_t));
  if (!(skipper->memory = cudet_memory_new (device, CUDET_MEMORY_DEVICE, size, error)) ||
      !(skipper->changed_count = cudet_memory_new (device, CUDET_MEMORY_PINNED, sizeof (int32_t), error)) ||
      !cudet_fill (skipper->stream, skipper->memory, 0, size, error))
    return FALSE;
  CudetColour *colours = skipper->memory;
  skipper->grid = (CudetChangeArguments) { columns, rows, colours, colours + 4 * cells, colours + 5 * cells,
    (float *) (colours + 6 * cells) };
  skipper->changed_cells = (int32_t *) (skipper->grid.changes + cells);
  return TRUE;
}

static void
compare_rows (void *data, int task, G_GNUC_UNUSED int thread)
{
  const CudetChangeArguments grid = *(const CudetChangeArguments *) data;
  for (int row = task * TASK_ROWS; row < MIN ((task + 1) * TASK_ROWS, grid.rows); row++)
    for (int column = 0; column < grid.columns; column++)
      cudet_cell_compare (&grid, column, row);
}

static gboolean
compare_cells (CudetSkipper *skipper, GError **error)
{
  if (cudet_stream_is_cuda (skipper->stream))
    return CUDET_LAUNCH (skipper->stream, error, cudet_changes_launch, &skipper->grid);
  cudet_parallel (CUDET_DIVIDE_UP (skipper->grid.rows, TASK_ROWS), compare_rows, &skipper->grid);
  return TRUE;
}

static gboolean
check_params (const CudetSkipParams *params, const CudetFrame *frame, GError **error)
{
  const CudetViews *views = params->views;
  if (!views || views->count < 1 || views->count > CUDET_MAX_VIEWS ||
      MIN (params->input_width, params->input_height) < 1)
    return CUDET_FAIL (error, ARGUMENT, "Skipping still frames needs the views, and the size of the network's input.");
  if (!(params->threshold >= 0) || params->recheck < 0)
    return CUDET_FAIL (error, ARGUMENT,
        "The threshold of change is %g and the recheck is %d, but neither may be "
        "negative.",
        params->threshold, params->recheck);
  return cudet_frame_check (frame, error) && cudet_frame_check_area (frame, views->areas[views->count - 1], error) &&
      cudet_frame_check_area (frame, views->areas[0], error);
}

static gboolean
find_change (
    CudetSkipper *skipper, const CudetSkipParams *params, const CudetFrame *frame, gboolean *changed, GError **error)
{
  if (!check_params (params, frame, error) || !size_grid (skipper, params, frame, error))
    return FALSE;
  const CudetChangeArguments *grid = &skipper->grid;
  CudetFrame stored = *frame;
  stored.orientation = CUDET_ORIENTATION_IDENTITY;
  const CudetInputParams picture = { .width = 2 * grid->columns,
    .height = 2 * grid->rows,
    .channels = 3,
    .pixel_pitch = 4,
    .fit = CUDET_FIT_STRETCH,
    .area = params->views->areas[0] };
  const CudetCompactParams mask = { .values = grid->changes,
    .type = CUDET_TYPE_F32,
    .length = grid->columns * grid->rows,
    .threshold = params->threshold };
  if (!cudet_frame_to_input (skipper->stream, &stored, &picture, skipper->memory, NULL, error) ||
      !compare_cells (skipper, error) ||
      !cudet_compact (skipper->stream, &mask, skipper->changed_cells, skipper->changed_count, error) ||
      !cudet_stream_wait (skipper->stream, error))
    return FALSE;
  *changed = *skipper->changed_count > 0 || !skipper->has_reference ||
      !cudet_frame_has_same_shape (frame, &skipper->shape) ||
      memcmp (&picture.area, &skipper->area, sizeof picture.area) != 0;
  return TRUE;
}

static void
keep_as_reference (CudetSkipper *skipper, const CudetSkipParams *params, const CudetFrame *frame)
{
  CudetColour *spare = (CudetColour *) skipper->grid.reference;
  skipper->grid.reference = skipper->grid.cells;
  skipper->grid.cells = spare;
  skipper->shape = *frame;
  skipper->area = params->views->areas[0];
}

gboolean
cudet_skipper_look (
    CudetSkipper *skipper, const CudetSkipParams *params, const CudetFrame *frame, gboolean *run, GError **error)
{
  *run = TRUE;
  if (params->skip_still && !find_change (skipper, params, frame, run, error))
    return FALSE;
  *run |= !skipper->has_result || (params->recheck > 0 && skipper->age >= params->recheck);
  if (!*run)
    return TRUE;
  if (params->skip_still)
    keep_as_reference (skipper, params, frame);
  skipper->has_reference = params->skip_still;
  skipper->has_result = TRUE;
  skipper->age = 0;
  return TRUE;
}
