/* Many streams on one network: shared weights, batches that form by themselves, and faults that stay with their stream.
 */
#include "../emulator/control.h"
#include "net_support.h"

#include <pthread.h>
#include <semaphore.h>

/* A picture with values of 100 overflows float16 in its first layer. */
#define MODEL                                                                                                 \
  "opset 13\ninput x 1x3x8x8\noutput y\nfloats w 16x3x1x1 = 300\nrandom v 64x16x3x3\nConv x,w a\nConv a,v b " \
  "pads=1,1,1,1,\nMaxPool b y kernel_shape=2,2,"

enum { PLAIN, HOLDS_A_LANE, FAILS, OVERFLOWS, COMES_AND_GOES };

typedef struct {
  int role, rounds;
  CudetDevice *device;
  const char *path;
  CudetPicture picture;
  const float *expected;
  sem_t *holding, *released;

  pthread_t thread;
  int failures, largest_batch;
  CudetPrecision precision;
} Client;

static gboolean
fill (CudetStream *stream, void *input, const CudetInputInfo *info, void *data, GError **error)
{
  Client *client = data;
  if (client->role == FAILS) {
    g_set_error (error, CUDET_ERROR, CUDET_ERROR_ARGUMENT, "a bad frame");
    return FALSE;
  }
  if (client->role == HOLDS_A_LANE) {
    sem_post (client->holding);
    sem_wait (client->released);
  }
  return client->picture.fill (stream, input, info, client->picture.data, error);
}

static void
run_round (Client *client, CudetStream *stream, CudetRunner *runner, const CudetNet *net)
{
  size_t size = cudet_net_outputs_size (net);
  g_autofree float *found = g_malloc (size);
  TEST_OK (cudet_fill (stream, client->picture.outputs, TEST_POISON, size, &error));
  if (!cudet_runner_run (runner, &(CudetPicture) { fill, client, client->picture.outputs }, 1, NULL)) {
    client->failures++;
    return;
  }
  TEST_OK (cudet_copy (stream, found, client->picture.outputs, size, &error) && cudet_stream_wait (stream, &error));
  g_assert_cmpmem (found, size, client->expected, size);
  client->largest_batch = MAX (client->largest_batch, cudet_runner_last_batch (runner));
  client->precision = cudet_runner_precision (runner);
}

static void *
serve (void *data)
{
  Client *client = data;
  for (int round = 0; round < client->rounds;) {
    g_autoptr (CudetStream) stream = cudet_stream_new (client->device, NULL);
    g_autoptr (CudetNet) net = net_load (client->path);
    g_autoptr (CudetRunner) runner = NULL;
    TEST_OK (runner = cudet_runner_new (stream, net, CUDET_PRECISION_AUTO, &error));
    do
      run_round (client, stream, runner, net);
    while (++round < client->rounds && client->role != COMES_AND_GOES);
  }
  return NULL;
}

/* Each client's picture is its own, and `expected` is what a runner by itself makes of it. */
static void
prepare (Test *test, Client *clients, const int *roles, int count, int rounds)
{
  const char *path = test_onnx_file (MODEL);
  g_autoptr (CudetNet) net = net_load (path);
  for (int i = 0; i < count; i++) {
    g_autoptr (CudetRunner) runner = NULL;
    TEST_OK (runner = cudet_runner_new (test->stream, net, CUDET_PRECISION_AUTO, &error));
    float *planar = test_random_floats (test, net_input_count (net), 0, roles[i] == OVERFLOWS ? 200 : 1);
    clients[i] = (Client) { .role = roles[i],
      .rounds = rounds,
      .device = test->device,
      .path = path,
      .picture = net_picture (test, net, planar) };
    clients[i].expected = net_run_on (test, runner, net, planar);
  }
}

static void
start (Client *client)
{
  g_assert_cmpint (pthread_create (&client->thread, NULL, serve, client), ==, 0);
}

static void
check (Test *test, const Client *client)
{
  pthread_join (client->thread, NULL);
  g_assert_cmpint (client->failures, ==, client->role == FAILS ? client->rounds : 0);
  if (cudet_device_is_cuda (test->device))
    g_assert_cmpint (client->precision, ==, client->role == OVERFLOWS ? CUDET_PRECISION_FP32 : CUDET_PRECISION_AUTO);
}

static void
streams_keep_to_themselves (Test *test, G_GNUC_UNUSED const void *data)
{
  const int roles[] = { PLAIN, COMES_AND_GOES, PLAIN, FAILS, OVERFLOWS, PLAIN, COMES_AND_GOES, PLAIN };
  Client clients[G_N_ELEMENTS (roles)];
  prepare (test, clients, roles, G_N_ELEMENTS (roles), test_is_emulator () ? 10 : 200);
  for (size_t i = 0; i < G_N_ELEMENTS (roles); i++)
    start (&clients[i]);
  for (size_t i = 0; i < G_N_ELEMENTS (roles); i++)
    check (test, &clients[i]);
}

/* Two streams hold both lanes while four more arrive. How long those take to arrive is unknown, so it tries again. */
static void
waiting_frames_form_a_batch (Test *test, const void *odd_role)
{
  const int roles[] = { HOLDS_A_LANE, HOLDS_A_LANE, PLAIN, GPOINTER_TO_INT (odd_role), PLAIN, PLAIN };
  Client clients[G_N_ELEMENTS (roles)];
  sem_t holding, released;
  sem_init (&holding, 0, 0);
  sem_init (&released, 0, 0);
  int largest = 0;
  for (gulong wait = 20000; largest < 4 && wait < 10 * G_USEC_PER_SEC; wait *= 4) {
    prepare (test, clients, roles, G_N_ELEMENTS (roles), 1);
    for (size_t i = 0; i < G_N_ELEMENTS (roles); i++) {
      clients[i].holding = &holding;
      clients[i].released = &released;
      start (&clients[i]);
      if (roles[i] == HOLDS_A_LANE)
        sem_wait (&holding);
    }
    g_usleep (wait);
    sem_post (&released);
    sem_post (&released);
    for (size_t i = 0; i < G_N_ELEMENTS (roles); i++)
      check (test, &clients[i]);
    largest = clients[2].largest_batch;
  }
  g_assert_cmpint (largest, ==, 4);
}

/* More than a batch holds, as from a frame with many tiles. */
#define MANY_PICTURES 65

/* The first of them holds its lane. */
static void *
serve_many_pictures (void *data)
{
  Client *client = data;
  CudetPicture pictures[MANY_PICTURES] = { { fill, client, client->picture.outputs } };
  g_autoptr (CudetStream) stream = cudet_stream_new (client->device, NULL);
  g_autoptr (CudetNet) net = net_load (client->path);
  g_autoptr (CudetRunner) runner = cudet_runner_new (stream, net, CUDET_PRECISION_AUTO, NULL);
  const size_t size = cudet_net_outputs_size (net);
  char *outputs = cudet_memory_new (client->device, CUDET_MEMORY_DEVICE, MANY_PICTURES * size, NULL);
  for (int i = 1; i < MANY_PICTURES; i++)
    pictures[i] = (CudetPicture) { client->picture.fill, client->picture.data, outputs + i * size };
  TEST_OK (cudet_runner_run (runner, pictures, G_N_ELEMENTS (pictures), &error));
  cudet_memory_free (client->device, CUDET_MEMORY_DEVICE, outputs);
  return NULL;
}

static void
many_pictures_hold_nobody_up (Test *test, G_GNUC_UNUSED const void *data)
{
  Client clients[2];
  sem_t holding, released;
  sem_init (&holding, 0, 0);
  sem_init (&released, 0, 0);
  prepare (test, clients, (int[]) { HOLDS_A_LANE, PLAIN }, 2, 1);
  clients[0].holding = &holding;
  clients[0].released = &released;
  g_assert_cmpint (pthread_create (&clients[0].thread, NULL, serve_many_pictures, &clients[0]), ==, 0);
  sem_wait (&holding);
  start (&clients[1]);
  check (test, &clients[1]);
  sem_post (&released);
  pthread_join (clients[0].thread, NULL);
}

static void
one_copy_of_the_weights (Test *test, G_GNUC_UNUSED const void *data)
{
  const char *path = test_onnx_file (MODEL);
  g_autoptr (CudetNet) net = net_load (path), again = net_load (path);
  g_assert_true (net == again);
  g_autoptr (CudetDevice) twin = cudet_device_new_cuda (0, NULL);
  g_autoptr (CudetStream) stream = cudet_stream_new (twin, NULL);
  g_autoptr (CudetRunner) first = cudet_runner_new (test->stream, net, CUDET_PRECISION_AUTO, NULL);
  long before = emulator_control ()->count (EMULATOR_LIVE_BYTES);
  g_autoptr (CudetRunner) second = cudet_runner_new (stream, again, CUDET_PRECISION_AUTO, NULL);
  g_assert_true (first && second);
  g_assert_cmpint (emulator_control ()->count (EMULATOR_LIVE_BYTES), ==, before);
}

static void
a_changed_file_is_read_again (void)
{
  g_autoptr (GByteArray) first = test_onnx_bytes (MODEL), second = test_onnx_bytes (MODEL "\nmetadata version 2");
  g_autoptr (CudetNet) old = net_load (test_file ("retrained.onnx", first->data, first->len));
  g_autoptr (CudetNet) new = net_load (test_file ("retrained.onnx", second->data, second->len));
  g_assert_null (cudet_net_metadata (old, "version"));
  g_assert_cmpstr (cudet_net_metadata (new, "version"), ==, "2");
}

static void
no_memory_for_a_batch (Test *test, G_GNUC_UNUSED const void *data)
{
  Client clients[3];
  prepare (test, clients, (int[]) { PLAIN, PLAIN, PLAIN }, 3, 1);
  g_autoptr (CudetNet) net = net_load (clients[0].path);
  g_autoptr (CudetRunner) runner = cudet_runner_new (test->stream, net, CUDET_PRECISION_AUTO, NULL);
  emulator_control ()->fail (EMULATOR_ALLOCATIONS, 1);
  TEST_OK (cudet_runner_run (
      runner, ((CudetPicture[]) { clients[0].picture, clients[1].picture, clients[2].picture }), 3, &error));
  g_assert_cmpint (cudet_runner_last_batch (runner), ==, 1);
  for (int i = 0; i < 3; i++)
    net_assert_output (test, net, net_result (test, net, &clients[i].picture), 0, clients[i].expected, 0);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);
  test_add ("/net/streams/keep-to-themselves", streams_keep_to_themselves, NULL);
  test_add_cuda ("/net/streams/batch", waiting_frames_form_a_batch, GINT_TO_POINTER (PLAIN));
  test_add_cuda ("/net/streams/batch-with-a-bad-frame", waiting_frames_form_a_batch, GINT_TO_POINTER (FAILS));
  test_add_cuda ("/net/streams/batch-with-an-overflow", waiting_frames_form_a_batch, GINT_TO_POINTER (OVERFLOWS));
  test_add ("/net/streams/many-pictures-hold-nobody-up", many_pictures_hold_nobody_up, NULL);
  g_test_add_func ("/net/streams/changed-file", a_changed_file_is_read_again);
  if (test_is_emulator ()) {
    test_add_cuda ("/net/streams/one-copy-of-the-weights", one_copy_of_the_weights, NULL);
    test_add_cuda ("/net/streams/no-memory-for-a-batch", no_memory_for_a_batch, NULL);
  }
  return g_test_run ();
}
