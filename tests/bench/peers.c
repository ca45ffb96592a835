/* Talks to the Python process that times the peers. It gets each case right after our own timing, so that both see
 * the machine in the same state. peers/__main__.py describes the messages. */
#include "device/threads.h"
#include "harness.h"

#include <stdio.h>
#include <sys/wait.h>

struct BenchPeers {
  GPid process;
  FILE *requests, *replies;
};

static gboolean
read_reply (BenchPeers *peers, BenchPeerTimes *times, GError **error)
{
  char line[1024];
  if (!fgets (line, sizeof line, peers->replies))
    return BENCH_WRONG (error, "the peers failed");
  g_auto (GStrv) words = g_strsplit (g_strstrip (line), " ", -1);
  for (char **word = words; word[0] && word[1] && times->count < BENCH_MAX_PEERS; word += 2) {
    times->peers[times->count].name = g_intern_string (word[0]);
    times->peers[times->count++].median = g_ascii_strtod (word[1], NULL);
  }
  return TRUE;
}

BenchPeers *
bench_peers_start (const BenchOptions *options, CudetDevice *device, GError **error)
{
  const char *python = g_getenv ("CUDET_PEERS_PYTHON"), *folder = g_getenv ("CUDET_PEERS_FOLDER");
  g_autofree char *threads = g_strdup_printf ("%d", cudet_thread_count ());
  g_autofree char *seconds = g_strdup_printf ("%g", options->seconds);
  const char *command[] = { python ? python : "python3", "-m", "peers", options->suite,
    cudet_device_is_cuda (device) ? "cuda" : "cpu", threads, seconds, NULL };
  g_auto (GStrv) environment = g_environ_setenv (g_get_environ (), "PYTHONPATH", folder ? folder : SOURCE_FOLDER, TRUE);
  /* OpenVINO gets the same cap on its instruction set as we do. */
  if (!cudet_device_is_cuda (device) && g_getenv ("CUDET_CPU") && cudet_device_cpu_level (device) < CUDET_CPU_AVX512)
    environment = g_environ_setenv (
        environment, "ONEDNN_MAX_CPU_ISA", cudet_device_cpu_level (device) == CUDET_CPU_AVX2 ? "AVX2" : "SSE41", TRUE);

  GPid process;
  int requests, replies;
  if (!g_spawn_async_with_pipes (NULL, (char **) command, environment, G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD,
          NULL, NULL, &process, &requests, &replies, NULL, error))
    return NULL;
  g_autoptr (BenchPeers) peers = g_new (BenchPeers, 1);
  *peers = (BenchPeers) { process, fdopen (requests, "w"), fdopen (replies, "r") };

  /* Nothing is timed while Python still loads its libraries. */
  BenchPeerTimes none = { 0 };
  return read_reply (peers, &none, error) ? g_steal_pointer (&peers) : NULL;
}

gboolean
bench_peers_time (BenchPeers *peers, const BenchCase *item, BenchPeerTimes *times, GError **error)
{
  fprintf (peers->requests, "%s\n%s time_share=%g\n", item->name, item->parameters, item->time_share);
  for (const BenchInput *input = item->inputs; input < item->inputs + BENCH_MAX_INPUTS; input++) {
    if (input->data && !input->not_for_peers) {
      fprintf (peers->requests, "%s %zu\n", input->name, input->size);
      fwrite (input->data, 1, input->size, peers->requests);
    }
  }
  fputc ('\n', peers->requests);
  fflush (peers->requests);
  return read_reply (peers, times, error);
}

void
bench_peers_stop (BenchPeers *peers)
{
  fclose (peers->requests);
  fclose (peers->replies);
  waitpid (peers->process, NULL, 0);
  g_free (peers);
}
