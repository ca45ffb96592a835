/* Compaction: the fixed workloads, frames in tiles, and random shapes. */
#include "compact/compact.h"
#include "bench.h"

#include <math.h>
#include <string.h>

typedef struct {
  CudetCompactParams params;
  CudetMask mask; /* in place of `params` if it has a width */
  int32_t *indices, *counts;
  GArray *expected; /* every array's list, one after the other */
} Compaction;

static gboolean
run_compaction (CudetStream *stream, void *const *inputs, void *data, GError **error)
{
  Compaction *work = data;
  work->params.values = work->mask.pixels = inputs[0];
  return work->mask.width ? cudet_compact_mask (stream, &work->mask, work->indices, work->counts, error)
                          : cudet_compact (stream, &work->params, work->indices, work->counts, error);
}

static gboolean
check_compaction (CudetStream *stream, void *data, GError **error)
{
  const Compaction *work = data;
  const size_t length = work->params.length, batch = work->params.batch;
  g_autofree int32_t *counts = bench_download (stream, work->counts, batch * sizeof (int32_t), error);
  g_autofree int32_t *indices =
      counts ? bench_download (stream, work->indices, batch * length * sizeof (int32_t), error) : NULL;
  size_t seen = 0;
  for (size_t array = 0; indices && array < batch; seen += counts[array++])
    if ((size_t) counts[array] > MIN (length, work->expected->len - seen) ||
        (counts[array] &&
            memcmp (indices + array * length, (int32_t *) work->expected->data + seen,
                counts[array] * sizeof (int32_t)) != 0))
      return BENCH_WRONG (error, "the list of array %zu is wrong", array);
  return indices &&
      (seen == work->expected->len || BENCH_WRONG (error, "%zu of %u elements were kept", seen, work->expected->len));
}

static gboolean
time_compaction (Bench *bench, const char *name, Compaction *work, const void *values, size_t size,
    const char *parameters, GError **error)
{
  const size_t batch = work->params.batch;
  const BenchCase item = {
    .name = name,
    .bytes = (double) (size + (work->expected->len + batch) * sizeof (int32_t)),
    .inputs = { { "values", values, size } },
    .run = run_compaction,
    .check = check_compaction,
    .data = work,
    .parameters = parameters,
  };
  return (work->indices = bench_memory (bench, batch * work->params.length * sizeof (int32_t), error)) &&
      (work->counts = bench_memory (bench, batch * sizeof (int32_t), error)) && bench_run (bench, &item, error);
}

static const char *const type_names[] = {
  [CUDET_TYPE_F32] = "float32", [CUDET_TYPE_U8] = "uint8", [CUDET_TYPE_I32] = "int32"
};

static gboolean
bench_flags (Bench *bench, const char *name, CudetType type, int length, int batch, double density, GError **error)
{
  if (!bench_wants (bench, name))
    return TRUE;
  const size_t total = (size_t) length * batch, size = total * cudet_type_size (type);
  g_autoptr (GRand) random = g_rand_new_with_seed (length);
  g_autoptr (GArray) expected = g_array_new (FALSE, FALSE, sizeof (int32_t));
  g_autofree void *values = g_malloc (size);
  const guint32 limit = (guint32) (density * G_MAXUINT32);
  for (size_t i = 0; i < total; i++) {
    const int32_t kept = g_rand_int (random) < limit, index = (int32_t) (i % length);
    if (type == CUDET_TYPE_U8)
      ((uint8_t *) values)[i] = kept;
    else if (type == CUDET_TYPE_I32)
      ((int32_t *) values)[i] = kept;
    else
      ((float *) values)[i] = kept ? 0.75f : 0.25f;
    if (kept)
      g_array_append_val (expected, index);
  }
  Compaction work = { .params = { NULL, type, length, batch, 0.5f }, .expected = expected };
  g_autofree char *parameters = g_strdup_printf ("type=%s batch=%d kept=%u", type_names[type], batch, expected->len);
  return time_compaction (bench, name, &work, values, size, parameters, error);
}

/* From the pixels: half of the tiles have one bright pixel. */
static gboolean
bench_peaks (Bench *bench, const char *name, CudetMask mask, GError **error)
{
  if (!bench_wants (bench, name))
    return TRUE;
  const int side = mask.tile_size, columns = CUDET_DIVIDE_UP (mask.width, side);
  const size_t size = (size_t) mask.pitch * mask.height;
  g_autoptr (GRand) random = g_rand_new_with_seed (side);
  g_autoptr (GArray) expected = g_array_new (FALSE, FALSE, sizeof (int32_t));
  g_autofree uint8_t *pixels = g_malloc (size);
  for (size_t i = 0; i < size; i++)
    pixels[i] = g_rand_int (random) % 128;
  for (int32_t tile = 0; tile < cudet_mask_tiles (&mask); tile++) {
    const int x = tile % columns * side + g_rand_int_range (random, 0, side),
              y = tile / columns * side + g_rand_int_range (random, 0, side);
    if (g_rand_boolean (random)) {
      pixels[MIN (y, mask.height - 1) * mask.pitch + MIN (x, mask.width - 1)] = 200;
      g_array_append_val (expected, tile);
    }
  }
  Compaction work = {
    .params = { .length = cudet_mask_tiles (&mask), .batch = 1 }, .mask = mask, .expected = expected
  };
  g_autofree char *parameters =
      g_strdup_printf ("type=uint8 batch=1 kept=%u width=%d tile=%d", expected->len, mask.width, side);
  return time_compaction (bench, name, &work, pixels, size, parameters, error);
}

static gboolean
bench_densities (Bench *bench, const char *stem, CudetType type, int length, GError **error)
{
  g_autofree char *sparse = g_strconcat (stem, "1%", NULL), *dense = g_strconcat (stem, "50%", NULL);
  return bench_flags (bench, sparse, type, length, 1, 0.01, error) &&
      bench_flags (bench, dense, type, length, 1, 0.5, error);
}

static gboolean
bench_frames (Bench *bench, gboolean from_pixels, GError **error)
{
  static const int heights[] = { 360, 720, 1080, 2160 };
  for (size_t i = 0; i < G_N_ELEMENTS (heights); i++)
    for (int side = 4; side <= 64; side *= 2) {
      const CudetMask mask = { NULL, heights[i] * 16 / 9, heights[i], heights[i] * 16 / 9, side, 0.5f };
      g_autofree char *name =
          g_strdup_printf (from_pixels ? "peaks/%dp-by-%d" : "frames/%dp-by-%d-", mask.height, side);
      if (from_pixels ? !bench_peaks (bench, name, mask, error)
                      : !bench_densities (bench, name, CUDET_TYPE_I32, cudet_mask_tiles (&mask), error))
        return FALSE;
    }
  return TRUE;
}

static gboolean
bench_random_shapes (Bench *bench, GError **error)
{
  static const CudetType types[] = { CUDET_TYPE_U8, CUDET_TYPE_I32, CUDET_TYPE_F32 };
  g_autoptr (GRand) random = g_rand_new_with_seed (3);
  for (int round = 0; round < 24; round++) {
    const CudetType type = types[round % 3];
    const double total = pow (2, g_rand_double_range (random, 8, 24)),
                 density = pow (10, g_rand_double_range (random, -3, 0));
    const int batch = round % 4 ? 1 : g_rand_int_range (random, 2, 65), length = (int) total / batch;
    g_autofree char *name = g_strdup_printf ("random/%s-%dx%d-%.2g%%", type_names[type], batch, length, 100 * density);
    if (!bench_flags (bench, name, type, length, batch, density, error))
      return FALSE;
  }
  return TRUE;
}

gboolean
bench_suite_compact (Bench *bench, GError **error)
{
  return bench_densities (bench, "tiles/", CUDET_TYPE_I32, 65536, error) &&
      bench_densities (bench, "tiles1080/", CUDET_TYPE_I32, 8160, error) &&
      bench_densities (bench, "mask1080/", CUDET_TYPE_U8, 1920 * 1080, error) &&
      bench_densities (bench, "mask4k/", CUDET_TYPE_U8, 3840 * 2160, error) &&
      bench_densities (bench, "bytes/", CUDET_TYPE_U8, 1 << 26, error) &&
      bench_densities (bench, "words/", CUDET_TYPE_I32, 1 << 26, error) && bench_frames (bench, FALSE, error) &&
      bench_frames (bench, TRUE, error) && bench_random_shapes (bench, error);
}
