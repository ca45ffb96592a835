#include "detect/standard.h"

#include "device/operation.h"

#include <string.h>

typedef struct {
  const char *recipe, *group;
  const char *boxes, *second; /* ids; the second tensor holds the scores or the masks' prototypes */
  bool column_major;
  int classes; /* zero for any number */
} Standard;

static const Standard standards[] = {
  { "yolov8", "yolo-v8-out", "yolo-v8-out", NULL, true, 0 },
  { "yolov8", "yolo-v8-segmentation-out", "yolo-v8-segmentation-out-detections", "yolo-v8-segmentation-out-protos",
      true, 0 },
  { "yolox", "yolox-out", "yolox-out", NULL, false, 0 },
  { "ultraface", "ultra-lightweight-face-detection-rfb-320-v1-variant-1-out", "ssd-mobilenet-v1-variant-1-out-boxes",
      "ultra-lightweight-face-detection-rfb-320-v1-variant-1-out-scores", false, 1 },
};

const char *
cudet_tensor_standard_group (const char *id)
{
  for (const Standard *standard = standards; id && standard < standards + G_N_ELEMENTS (standards); standard++)
    if (g_str_equal (id, standard->boxes) || g_strcmp0 (id, standard->second) == 0)
      return standard->group;
  return NULL;
}

/* The last one, since a later element's tensors come after an earlier one's. */
static int
find_tensor (const CudetOutputs *outputs, const char *id)
{
  int index = MIN (outputs->count, CUDET_MAX_HEAD_TENSORS) - 1;
  while (index >= 0 && !(id && g_strcmp0 (outputs->tensors[index].id, id) == 0))
    index--;
  return index;
}

/* Lays out those two tensors alone. `second` may be -1. */
static gboolean
lay_out_standard (
    const Standard *standard, const CudetOutputs *all, int boxes, int second, CudetHeadLayout *layout, GError **error)
{
  CudetTensorInfo tensors[CUDET_MAX_HEAD_TENSORS] = { 0 };
  tensors[boxes] = all->tensors[boxes];
  if (second >= 0)
    tensors[second] = all->tensors[second];
  const CudetOutputs outputs = { tensors, MAX (boxes, second) + 1, all->width, all->height, NULL };
  const CudetRecipe *recipe = cudet_recipe_find (standard->recipe, error);
  CudetHeadParts parts;
  return recipe && cudet_recipe_read_head (recipe, &parts, error) &&
      cudet_lay_out (
          &outputs, recipe, &parts, recipe->in_planes ? CUDET_READ_PLANES : CUDET_READ_ROWS, layout, error) &&
      (second < 0 || second == layout->prototypes || second == layout->head.levels[0].scores.tensor ||
          CUDET_FAIL (error, UNSUPPORTED, "the second does not go with the first"));
}

gboolean
cudet_head_from_tensors (
    const CudetTensorInfo *tensors, int count, int width, int height, CudetHead *head, GError **error)
{
  const CudetOutputs outputs = { tensors, count, width, height, NULL };
  g_autoptr (GString) known = g_string_new (NULL);
  for (const Standard *standard = standards; standard < standards + G_N_ELEMENTS (standards); standard++) {
    const int boxes = find_tensor (&outputs, standard->boxes), second = find_tensor (&outputs, standard->second);
    g_string_append_printf (known, "%s%s%s%s", known->len ? "; " : "", standard->boxes,
        standard->second ? " with " : "", standard->second ? standard->second : "");
    if (boxes < 0 || (standard->second && second < 0))
      continue;
    CudetHeadLayout layout;
    if (!lay_out_standard (standard, &outputs, boxes, second, &layout, error)) {
      g_autofree char *shapes = cudet_outputs_describe (&outputs);
      g_prefix_error (error, "Cannot decode %s among tensors of %s: ", standard->boxes, shapes);
      return FALSE;
    }
    *head = layout.head;
    return TRUE;
  }
  return CUDET_FAIL (
      error, UNSUPPORTED, "None of the tensors is a detector's output with a known id (%s).", known->str);
}

static gboolean
same_head (const CudetHead *a, const CudetHead *b)
{
  return a->classes == b->classes && a->box_coding == b->box_coding && a->score_coding == b->score_coding &&
      a->unit_x == b->unit_x && a->landmarks == b->landmarks && a->level_count == b->level_count &&
      memcmp (a->levels, b->levels, a->level_count * sizeof *a->levels) == 0;
}

void
cudet_name_tensors (CudetTensorInfo *tensors, int count, const CudetHeadLayout *layout, int width, int height)
{
  const CudetOutputs outputs = { tensors, count, width, height, NULL };
  const int boxes = layout->head.levels[0].box.tensor, scores = layout->head.levels[0].scores.tensor;
  const int second = scores != boxes ? scores : layout->prototypes;
  for (const Standard *standard = standards; standard < standards + G_N_ELEMENTS (standards); standard++) {
    CudetHeadLayout read;
    if ((standard->second != NULL) != (second >= 0) ||
        (standard->classes && standard->classes != layout->head.classes) || tensors[boxes].rank != 3 ||
        !lay_out_standard (standard, &outputs, boxes, second, &read, NULL) || !same_head (&read.head, &layout->head))
      continue;
    tensors[boxes].id = g_intern_static_string (standard->boxes);
    tensors[boxes].column_major = standard->column_major;
    if (second >= 0) {
      tensors[second].id = g_intern_static_string (standard->second);
      tensors[second].column_major = standard->column_major;
    }
    return;
  }
}
