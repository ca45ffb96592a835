#include "nms_reference.h"

#include <math.h>

static bool
overlaps (CudetBox a, CudetBox b, float threshold)
{
  float width = MIN (MAX (a.x1, a.x2), MAX (b.x1, b.x2)) - MAX (MIN (a.x1, a.x2), MIN (b.x1, b.x2));
  float height = MIN (MAX (a.y1, a.y2), MAX (b.y1, b.y2)) - MAX (MIN (a.y1, a.y2), MIN (b.y1, b.y2));
  if (width <= 0 || height <= 0)
    return false;
  float areas = fabsf ((a.x2 - a.x1) * (a.y2 - a.y1)) + fabsf ((b.x2 - b.x1) * (b.y2 - b.y1));
  return width * height / (areas - width * height) > threshold;
}

static int
compare_rows (const void *first, const void *second)
{
  const NmsRow *a = first, *b = second;
  return a->score > b->score ? -1 : a->score < b->score ? 1 : a->position - b->position;
}

static int
best_column (const float *scores, int columns)
{
  int best = 0;
  for (int column = 1; column < columns; column++)
    if (scores[column] > scores[best] || isnan (scores[best]))
      best = column;
  return best;
}

static GArray *
sorted_candidates (const CudetNmsParams *params, const NmsImage *image)
{
  GArray *candidates = g_array_new (FALSE, FALSE, sizeof (NmsRow));
  for (int number = 0; number < image->count; number++) {
    int first = number * image->columns, best = best_column (image->scores + first, image->columns);
    for (int column = 0; column < image->columns; column++) {
      int position = first + column;
      CudetBox box = image->boxes[image->box_per_column ? position : number];
      NmsRow row = { box, image->scores[position], image->classes ? image->classes[position] : column, position };
      if (row.score > params->score_threshold && (column == best || !params->best_class_only) && isfinite (box.x1) &&
          isfinite (box.y1) && isfinite (box.x2) && isfinite (box.y2))
        g_array_append_val (candidates, row);
    }
  }
  g_array_sort (candidates, compare_rows);
  return candidates;
}

static CudetBox
clip_box (CudetBox box, CudetBox clip)
{
  if (clip.x1 == 0 && clip.y1 == 0 && clip.x2 == 0 && clip.y2 == 0)
    return box;
  return (CudetBox) { CLAMP (box.x1, clip.x1, clip.x2), CLAMP (box.y1, clip.y1, clip.y2),
    CLAMP (box.x2, clip.x1, clip.x2), CLAMP (box.y2, clip.y1, clip.y2) };
}

GArray *
nms_reference (const CudetNmsParams *params, const NmsImage *image)
{
  g_autoptr (GArray) candidates = sorted_candidates (params, image);
  g_autoptr (GHashTable) kept_by_class = g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) g_array_unref);
  g_autoptr (GHashTable) rows_by_class = g_hash_table_new (NULL, NULL);
  GArray *rows = g_array_new (FALSE, FALSE, sizeof (NmsRow));

  for (guint i = 0; i < candidates->len && (!params->max_total || (int) rows->len < params->max_total); i++) {
    NmsRow row = g_array_index (candidates, NmsRow, i);
    void *own_class = GINT_TO_POINTER (row.class_number), *rivals = params->class_agnostic ? NULL : own_class;
    int class_rows = GPOINTER_TO_INT (g_hash_table_lookup (rows_by_class, own_class));
    bool class_is_full = params->max_per_class && class_rows == params->max_per_class;
    if (class_is_full && !params->class_agnostic)
      continue;

    if (!g_hash_table_contains (kept_by_class, rivals))
      g_hash_table_insert (kept_by_class, rivals, g_array_new (FALSE, FALSE, sizeof (CudetBox)));
    GArray *kept = g_hash_table_lookup (kept_by_class, rivals);
    bool is_suppressed = false;
    for (guint other = 0; other < kept->len && !is_suppressed; other++)
      is_suppressed = overlaps (g_array_index (kept, CudetBox, other), row.box, params->iou_threshold);
    if (is_suppressed)
      continue;
    g_array_append_val (kept, row.box);

    row.box = clip_box (row.box, params->clip);
    if (class_is_full || MIN (fabsf (row.box.x2 - row.box.x1), fabsf (row.box.y2 - row.box.y1)) < params->min_size)
      continue;
    g_array_append_val (rows, row);
    g_hash_table_insert (rows_by_class, own_class, GINT_TO_POINTER (class_rows + 1));
  }
  return rows;
}
