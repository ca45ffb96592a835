/* Memory, streams, events and graphs. */
#include "support.h"

static void
copies_and_fills (Test *test, G_GNUC_UNUSED const void *data)
{
  uint8_t *bytes = test_random_bytes (test, 1001), *from = test_upload (test, bytes, 1001);
  uint8_t *to = test_buffer (test, 1001);
  TEST_OK (cudet_copy (test->stream, to, from, 1001, &error));
  TEST_OK (cudet_fill (test->stream, to + 3, 7, 100, &error));
  TEST_OK (cudet_copy (test->stream, NULL, NULL, 0, &error));
  memset (bytes + 3, 7, 100);
  g_assert_cmpmem (test_download (test, to, 1001), 1001, bytes, 1001);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);
  test_add ("/device/copies-and-fills", copies_and_fills, NULL);
  return g_test_run ();
}
