#include "detect/metadata.h"

#include "device/operation.h"

#include <string.h>

static gboolean
skip (const char **text, char symbol)
{
  while (g_ascii_isspace (**text))
    ++*text;
  const gboolean found = **text == symbol;
  *text += found && symbol;
  return found;
}

/* What follows a backslash, in Python or JSON. Zero if it is malformed. */
static gunichar
read_escape (const char **text)
{
  static const char letters[] = "nrt\\'\"/", meanings[] = "\n\r\t\\'\"/";
  const char letter = **text;
  if (!letter)
    return 0;
  ++*text;
  if (strchr (letters, letter))
    return meanings[strchr (letters, letter) - letters];
  gunichar character = 0;
  for (int digits = letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0; digits > 0; digits--) {
    if (!g_ascii_isxdigit (**text))
      return 0;
    character = character * 16 + g_ascii_xdigit_value (*(*text)++);
  }
  return character;
}

/* A quoted string or a bare whole number, for g_free (). */
static char *
read_item (const char **text)
{
  const char quote = skip (text, '\'') ? '\'' : skip (text, '"') ? '"' : '\0';
  g_autoptr (GString) item = g_string_new (NULL);
  while (quote ? **text && **text != quote : g_ascii_isdigit (**text)) {
    const char byte = *(*text)++;
    if (byte != '\\') {
      g_string_append_c (item, byte);
      continue;
    }
    gunichar character = read_escape (text);
    if (character >> 10 == 0xd800 >> 10 && skip (text, '\\')) /* JSON's pair of surrogates */
      character = 0x10000 + ((character & 0x3ff) << 10 | (read_escape (text) & 0x3ff));
    if (!character || !g_unichar_validate (character))
      return NULL;
    g_string_append_unichar (item, character);
  }
  const gboolean is_whole = quote ? skip (text, quote) : item->len > 0;
  return is_whole && g_utf8_validate (item->str, -1, NULL) ? g_strdup (item->str) : NULL;
}

/* A list, or a dictionary whose keys are 0, 1, 2 and so on, in any order. */
static GStrv
read_list (const char *text)
{
  const char closer = skip (&text, '{') ? '}' : skip (&text, '[') ? ']' : skip (&text, '(') ? ')' : '\0';
  g_autoptr (GHashTable) items = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);
  guint count = 0;
  for (gboolean more = TRUE; !skip (&text, closer); more = skip (&text, ',')) {
    g_autofree char *key = closer == '}' ? read_item (&text) : g_strdup_printf ("%u", count);
    char *item = closer && more && key && (closer != '}' || skip (&text, ':')) ? read_item (&text) : NULL;
    if (!item)
      return NULL;
    g_hash_table_replace (items, g_steal_pointer (&key), item);
    count++;
  }

  g_auto (GStrv) list = g_new0 (char *, count + 1);
  for (guint index = 0; index < count; index++) {
    g_autofree char *key = g_strdup_printf ("%u", index);
    if (!(list[index] = g_strdup (g_hash_table_lookup (items, key))))
      return NULL;
  }
  return count && skip (&text, '\0') ? g_steal_pointer (&list) : NULL;
}

GStrv
cudet_metadata_names (const CudetNet *net, GError **error)
{
  const char *text = cudet_net_metadata (net, "names");
  GStrv names = text ? read_list (text) : NULL;
  if (text && !names)
    g_set_error (error, CUDET_ERROR, CUDET_ERROR_FORMAT,
        "the names in its metadata are no list such as {0: 'person', 1: 'bicycle'}. Give a file of names with labels.");
  return names;
}

int
cudet_metadata_keypoints (const CudetNet *net, int *values)
{
  const char *text = cudet_net_metadata (net, "kpt_shape");
  g_auto (GStrv) shape = text ? read_list (text) : NULL;
  guint64 points, point_values;
  if (!shape || g_strv_length (shape) != 2 ||
      !g_ascii_string_to_unsigned (shape[0], 10, 1, G_MAXINT16, &points, NULL) ||
      !g_ascii_string_to_unsigned (shape[1], 10, 2, 3, &point_values, NULL))
    return 0;
  *values = (int) point_values;
  return (int) points;
}
