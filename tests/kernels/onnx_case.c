#include "onnx_case.h"

/* The tags of TensorProto's fields. */
enum { DIMS = 0x08, DATA_TYPE = 0x10, NAME = 0x42, RAW_DATA = 0x4a };

gboolean
onnx_case_read (Test *test, const char *case_name, const char *tensor_name, OnnxTensor *tensor)
{
  g_autofree char *name = g_strdup_printf ("onnx-node/%s/test_data_set_0/%s.pb", case_name, tensor_name);
  g_autofree char *path = test_data_path (name);
  if (!path)
    return FALSE;
  g_autofree char *contents = NULL;
  gsize length;
  TEST_OK (g_file_get_contents (path, &contents, &length, &error));

  *tensor = (OnnxTensor) { 0 };
  for (const char *next = contents, *end = contents + length; next < end;) {
    int tag = (uint8_t) *next++, value = 0;
    for (int shift = 0; shift == 0 || next[-1] & 0x80; shift += 7)
      value |= (*next++ & 0x7f) << shift;
    g_assert_true (tag == DIMS || tag == DATA_TYPE || ((tag == NAME || tag == RAW_DATA) && value <= end - next));
    if (tag == DIMS)
      tensor->dims[tensor->rank++] = value;
    if (tag == RAW_DATA) {
      tensor->size = value;
      tensor->data = memcpy (test_memory (test, value), next, value);
    }
    if (tag == NAME || tag == RAW_DATA)
      next += value;
  }
  g_assert_nonnull (tensor->data);
  return TRUE;
}
