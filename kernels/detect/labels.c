#include "detect/labels.h"

#include "device/operation.h"

#include <string.h>

struct CudetLabels {
  int count;
  GStrv names;
};

static const char *const coco_names[] = { "person", "bicycle", "car", "motorcycle", "airplane", "bus", "train", "truck",
  "boat", "traffic light", "fire hydrant", "stop sign", "parking meter", "bench", "bird", "cat", "dog", "horse",
  "sheep", "cow", "elephant", "bear", "zebra", "giraffe", "backpack", "umbrella", "handbag", "tie", "suitcase",
  "frisbee", "skis", "snowboard", "sports ball", "kite", "baseball bat", "baseball glove", "skateboard", "surfboard",
  "tennis racket", "bottle", "wine glass", "cup", "fork", "knife", "spoon", "bowl", "banana", "apple", "sandwich",
  "orange", "broccoli", "carrot", "hot dog", "pizza", "donut", "cake", "chair", "couch", "potted plant", "bed",
  "dining table", "toilet", "tv", "laptop", "mouse", "remote", "keyboard", "cell phone", "microwave", "oven", "toaster",
  "sink", "refrigerator", "book", "clock", "vase", "scissors", "teddy bear", "hair drier", "toothbrush", NULL };

CudetLabels *
cudet_labels_new_from_names (const char *const *names)
{
  CudetLabels *labels = g_atomic_rc_box_new (CudetLabels);
  labels->names = g_strdupv ((char **) names);
  labels->count = (int) g_strv_length (labels->names);
  return labels;
}

/* The file as UTF-8. Windows programs save "Unicode" text as UTF-16, and say so with its byte-order mark. */
static char *
read_text (const char *path, GError **error)
{
  g_autofree char *bytes = NULL;
  gsize size, read = 0, written = 0;
  g_autoptr (GError) failure = NULL;
  if (!g_file_get_contents (path, &bytes, &size, &failure)) {
    g_set_error (error, CUDET_ERROR, CUDET_ERROR_FILE, "cannot read the labels: %s", failure->message);
    return NULL;
  }
  const gboolean is_wide = g_str_has_prefix (bytes, "\xff\xfe") || g_str_has_prefix (bytes, "\xfe\xff");
  g_autofree char *text =
      g_convert (bytes, (gssize) size, "UTF-8", is_wide ? "UTF-16" : "UTF-8", &read, &written, NULL);
  if (text && read == size && g_utf8_validate (text, (gssize) written, NULL))
    return g_steal_pointer (&text);
  g_set_error (
      error, CUDET_ERROR, CUDET_ERROR_FORMAT, "the labels are not UTF-8 text. Save the file with that encoding.");
  return NULL;
}

static gboolean
is_blank (const char *character)
{
  const gunichar byte_order_mark = 0xfeff;
  return g_unichar_isspace (g_utf8_get_char (character)) || g_utf8_get_char (character) == byte_order_mark;
}

static char *
trim (char *line)
{
  for (char *end = line + strlen (line); end > line && is_blank (g_utf8_prev_char (end));)
    *(end = g_utf8_prev_char (end)) = '\0';
  while (is_blank (line))
    line = g_utf8_next_char (line);
  return line;
}

static CudetLabels *
read_labels (const char *path, int classes, GError **error)
{
  g_autofree char *text = read_text (path, error);
  if (!text)
    return NULL;
  g_auto (GStrv) lines = g_strsplit_set (text, "\r\n", -1);
  g_autoptr (GPtrArray) names = g_ptr_array_new ();
  for (char **line = lines; *line; line++) {
    char *name = trim (*line);
    if (*name)
      g_ptr_array_add (names, name);
  }
  if (names->len != (guint) classes) {
    g_set_error (error, CUDET_ERROR, CUDET_ERROR_FORMAT,
        "the file has %u name%s, but the model has %d class%s. Give one name on each line.", names->len,
        names->len == 1 ? "" : "s", classes, classes == 1 ? "" : "es");
    return NULL;
  }
  g_ptr_array_add (names, NULL);
  return cudet_labels_new_from_names ((const char *const *) names->pdata);
}

CudetLabels *
cudet_labels_new (const char *path, int classes, GError **error)
{
  if (path && *path) {
    g_autofree char *shown = g_filename_display_name (path);
    CudetLabels *labels = read_labels (path, classes, error);
    if (!labels)
      g_prefix_error (error, "%s: ", shown);
    return labels;
  }
  if (classes == G_N_ELEMENTS (coco_names) - 1)
    return cudet_labels_new_from_names (coco_names);
  g_auto (GStrv) numbers = g_new0 (char *, (size_t) MAX (classes, 0) + 1);
  for (int index = 0; index < classes; index++)
    numbers[index] = g_strdup_printf ("%d", index);
  return cudet_labels_new_from_names ((const char *const *) numbers);
}

CudetLabels *
cudet_labels_ref (CudetLabels *labels)
{
  return g_atomic_rc_box_acquire (labels);
}

static void
clear_labels (void *labels)
{
  g_strfreev (((CudetLabels *) labels)->names);
}

void
cudet_labels_unref (CudetLabels *labels)
{
  g_atomic_rc_box_release_full (labels, clear_labels);
}

int
cudet_labels_count (const CudetLabels *labels)
{
  return labels->count;
}

const char *
cudet_labels_name (const CudetLabels *labels, int index)
{
  return labels->names[index];
}

/* The parts between commas, in a form that compares equal however their accents were typed. */
static GStrv
split_items (const char *text, gboolean folds_case)
{
  g_autofree char *cased = folds_case ? g_utf8_casefold (text, -1) : g_strdup (text);
  g_autofree char *normal = g_utf8_normalize (cased, -1, G_NORMALIZE_ALL_COMPOSE);
  GStrv items = g_strsplit (normal, ",", -1);
  for (char **item = items; *item; item++)
    g_strstrip (*item);
  return items;
}

static void
choose_class (CudetClassFilter *filter, int index)
{
  filter->restricts = true;
  filter->chosen[index / 32] |= 1u << index % 32;
}

/* Chooses the classes of the longest name that the items start with, since a name may have commas of its own. Returns
 * the items that it takes. */
static int
choose_name (const GPtrArray *names, char *const *items, CudetClassFilter *filter)
{
  int longest = 0;
  for (int pass = 0; pass < 2; pass++)
    for (guint index = 0; index < names->len; index++) {
      char *const *name = names->pdata[index];
      int length = 0;
      while (name[length] && g_strcmp0 (name[length], items[length]) == 0)
        length++;
      if (!name[length])
        longest = MAX (longest, length);
      if (pass == 1 && !name[length] && length == longest && length > 0)
        choose_class (filter, (int) index);
    }
  return longest;
}

static GPtrArray *
split_names (const CudetLabels *labels, gboolean folds_case)
{
  GPtrArray *names = g_ptr_array_new_with_free_func ((GDestroyNotify) g_strfreev);
  for (int index = 0; index < labels->count; index++)
    g_ptr_array_add (names, split_items (labels->names[index], folds_case));
  return names;
}

static gboolean
fail_unknown (const CudetLabels *labels, const char *item, GError **error)
{
  enum { MOST_SHOWN = 100 };
  g_autoptr (GString) names = g_string_new (NULL);
  for (int index = 0; index < MIN (labels->count, MOST_SHOWN); index++)
    g_string_append_printf (names, "%s%s", index ? ", " : "", labels->names[index]);
  return CUDET_FAIL (error, ARGUMENT,
      "The model has no class \"%s\". Its classes are the numbers from 0 to %d, or by name: %s%s.", item,
      labels->count - 1, names->str, labels->count > MOST_SHOWN ? " and more" : "");
}

gboolean
cudet_labels_choose (const CudetLabels *labels, const char *text, CudetClassFilter *filter, GError **error)
{
  g_autofree char *valid = g_utf8_make_valid (text ? text : "", -1);
  CudetClassFilter choice = { 0 };
  if (*g_strstrip (valid) && labels->count > CUDET_MAX_FILTERED_CLASSES)
    return CUDET_FAIL (error, ARGUMENT, "Cannot choose among more than %d classes.", CUDET_MAX_FILTERED_CLASSES);
  g_auto (GStrv) items = split_items (valid, FALSE);
  g_auto (GStrv) folded_items = split_items (valid, TRUE);
  g_autoptr (GPtrArray) names = *items ? split_names (labels, FALSE) : NULL;
  g_autoptr (GPtrArray) folded_names = *items ? split_names (labels, TRUE) : NULL;

  for (int first = 0, taken; items[first]; first += MAX (taken, 1)) {
    taken = choose_name (names, items + first, &choice);
    taken = taken ? taken : choose_name (folded_names, folded_items + first, &choice);
    guint64 number;
    if (taken || !*items[first])
      continue;
    if (labels->count < 1 || !g_ascii_string_to_unsigned (items[first], 10, 0, labels->count - 1, &number, NULL))
      return fail_unknown (labels, items[first], error);
    choose_class (&choice, (int) number);
  }
  *filter = choice;
  return TRUE;
}
