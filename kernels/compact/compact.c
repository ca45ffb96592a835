/* Checks compaction's arguments, and hands them to a back end. */
#include "compact/compact.h"

#include "compact/compact_cpu.h"

CudetLookBack *
cudet_look_back_state (CudetStream *stream, size_t blocks, GError **error)
{
  static const char owner;
  return cudet_stream_scratch (stream, &owner, sizeof (CudetLookBack) + blocks * sizeof (uint64_t), error);
}

/* The lowest byte that passes once it is divided by `divisor`, or 256. */
static int
lowest_byte (float threshold, float divisor)
{
  int lowest = 0;
  for (int step = 256; step > 0; step /= 2)
    if (lowest + step <= 256 && !((float) (lowest + step - 1) / divisor > threshold))
      lowest += step;
  return lowest;
}

static gboolean
keeps_nothing (const CudetCompactInput *input)
{
  return input->width == 0 || input->rows == 0 || (input->type == CUDET_TYPE_U8 && input->lowest > UINT8_MAX);
}

/* With `tiles`, the elements are tiles that become whole candidates. */
static gboolean
compact (CudetStream *stream, const CudetCompactInput *input, const CudetTiles *tiles, const CudetCandidates *results,
    GError **error)
{
  if (!results->count || (!keeps_nothing (input) && (!input->values || !results->indices)))
    return CUDET_FAIL (error, ARGUMENT, "Compaction needs its input, and room for the indices and the count.");
  if (keeps_nothing (input))
    return cudet_fill (stream, results->count, 0, input->batch * sizeof (int32_t), error);

  if (cudet_stream_is_cuda (stream)) {
    CudetCompactPlan plan;
    cudet_compact_plan (cudet_device_gpu (cudet_stream_device (stream)), input, &plan);
    const size_t chained_blocks = plan.blocks_per_array > 1 ? (size_t) plan.blocks_per_array * input->batch : 0;
    plan.look_back = cudet_look_back_state (stream, chained_blocks, error);
    return plan.look_back && CUDET_LAUNCH (stream, error, cudet_compact_launch, input, &plan, tiles, results);
  }

  if (!cudet_compact_cpu (stream, input, results->indices, results->count, error))
    return FALSE;
  for (int position = 0; tiles && position < *results->count; position++)
    cudet_tile_to_candidate (tiles, results->indices[position], results, position);
  return TRUE;
}

gboolean
cudet_compact (CudetStream *stream, const CudetCompactParams *params, int32_t *indices, int32_t *counts, GError **error)
{
  const size_t size = cudet_type_size (params->type);
  if (params->length < 0 || params->batch < 0)
    return CUDET_FAIL (error, ARGUMENT, "Cannot compact %d arrays of %d elements.", params->batch, params->length);
  if ((uintptr_t) params->values % size != 0)
    return CUDET_FAIL (error, ARGUMENT, "The values to compact are not aligned to %zu bytes.", size);

  const CudetCompactInput input = {
    .values = params->values,
    .type = params->type,
    .batch = MAX (params->batch, 1),
    .rows = 1,
    .width = params->length,
    .pitch = params->length * size,
    .threshold = params->threshold,
    .lowest = lowest_byte (params->threshold, 1),
  };
  return compact (stream, &input, NULL, &(CudetCandidates) { .indices = indices, .count = counts }, error);
}

static CudetTiles
tiles_of (const CudetMask *mask)
{
  const int size = CLAMP (mask->tile_size, 1, CUDET_MAX_MASK_SIDE);
  const int width = CLAMP (mask->width, 0, CUDET_MAX_MASK_SIDE), height = CLAMP (mask->height, 0, CUDET_MAX_MASK_SIDE);
  return (CudetTiles) { mask->pixels, width, height, mask->pitch, size, CUDET_DIVIDE_UP (width, size),
    CUDET_DIVIDE_UP (height, size), NULL };
}

int
cudet_mask_tiles (const CudetMask *mask)
{
  const CudetTiles tiles = tiles_of (mask);
  return tiles.columns * tiles.rows;
}

static gboolean
find_peaks (CudetStream *stream, CudetTiles *tiles, GError **error)
{
  static const char owner;
  tiles->peaks = cudet_stream_scratch (stream, &owner, (size_t) tiles->columns * tiles->rows, error);
  if (!tiles->peaks)
    return FALSE;
  if (cudet_stream_is_cuda (stream))
    return CUDET_LAUNCH (stream, error, cudet_peaks_launch, tiles);
  cudet_peaks_cpu (stream, tiles);
  return TRUE;
}

static gboolean
compact_mask (CudetStream *stream, const CudetMask *mask, bool as_tiles, const CudetCandidates *results, GError **error)
{
  CudetTiles tiles = tiles_of (mask);
  if (tiles.width != mask->width || tiles.height != mask->height || mask->pitch < mask->width)
    return CUDET_FAIL (error, ARGUMENT,
        "Cannot compact a mask of %dx%d with a pitch of %d: its sides are at most %d, "
        "and its pitch is at least its width.",
        mask->width, mask->height, mask->pitch, CUDET_MAX_MASK_SIDE);
  if (mask->tile_size < 0 || mask->tile_size > CUDET_MAX_MASK_SIDE)
    return CUDET_FAIL (error, ARGUMENT, "A tile's size is from 1 to %d, not %d.", CUDET_MAX_MASK_SIDE, mask->tile_size);

  const gboolean pitched = tiles.size == 1 && mask->pitch > mask->width;
  CudetCompactInput input = {
    .values = mask->pixels,
    .type = CUDET_TYPE_U8,
    .batch = 1,
    .rows = pitched ? mask->height : 1,
    .width = pitched ? mask->width : tiles.columns * tiles.rows,
    .pitch = mask->pitch,
    .lowest = lowest_byte (mask->threshold, 255),
  };
  if (tiles.size > 1 && mask->pixels && !keeps_nothing (&input)) {
    if (!find_peaks (stream, &tiles, error))
      return FALSE;
    input.values = tiles.peaks;
  }
  return compact (stream, &input, as_tiles ? &tiles : NULL, results, error);
}

gboolean
cudet_compact_mask (CudetStream *stream, const CudetMask *mask, int32_t *indices, int32_t *count, GError **error)
{
  return compact_mask (stream, mask, false, &(CudetCandidates) { .indices = indices, .count = count }, error);
}

gboolean
cudet_compact_tiles (CudetStream *stream, const CudetMask *mask, const CudetCandidates *candidates, GError **error)
{
  if (!candidates->boxes || !candidates->scores || candidates->box_type != CUDET_TYPE_F32 ||
      candidates->capacity < cudet_mask_tiles (mask))
    return CUDET_FAIL (error, ARGUMENT, "The mask needs room for %d candidates with float32 boxes and scores.",
        cudet_mask_tiles (mask));
  return compact_mask (stream, mask, true, candidates, error);
}
