/* Counts the cores that the process may use. */
#include "cores.h"

#include "threads.h"

#include <glib.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

/* A missing file has no parts. */
static char **
read_parts (const char *folder, const char *name, const char *separator)
{
  g_autofree char *path = g_build_filename (folder, name, NULL), *text = NULL;
  return g_strsplit (g_file_get_contents (path, &text, NULL, NULL) ? text : "", separator, -1);
}

/* Zero for "max", and where there is no such word. */
static gint64
read_number (const char *folder, const char *name, guint word)
{
  g_auto (GStrv) words = read_parts (folder, name, " ");
  return word < g_strv_length (words) ? g_ascii_strtoll (words[word], NULL, 10) : 0;
}

static int
cores_of_group (const char *folder, gboolean unified)
{
  const gint64 quota = read_number (folder, unified ? "cpu.max" : "cpu.cfs_quota_us", 0);
  const gint64 period = unified ? read_number (folder, "cpu.max", 1) : read_number (folder, "cpu.cfs_period_us", 0);
  return quota > 0 && period > 0 ? (int) MIN (CUDET_DIVIDE_UP (quota, period), G_MAXINT) : G_MAXINT;
}

static gboolean
lists_cpu (const char *controllers)
{
  g_auto (GStrv) names = g_strsplit (controllers, ",", -1);
  return g_strv_contains ((const char *const *) names, "cpu");
}

/* The process's group, as a path below `top`, the group that a mount shows at its root. Empty if it is not below. */
static char *
find_group (const char *root, gboolean unified, const char *top)
{
  g_auto (GStrv) lines = read_parts (root, "proc/self/cgroup", "\n");
  const size_t length = g_str_equal (top, "/") ? 0 : strlen (top);
  for (char **line = lines; *line; line++) {
    g_auto (GStrv) fields = g_strsplit (*line, ":", 3);
    if (g_strv_length (fields) == 3 && (unified ? !*fields[1] : lists_cpu (fields[1])) &&
        strncmp (fields[2], top, length) == 0 && fields[2][length] == '/')
      return g_strdup (fields[2] + length);
  }
  return g_strdup ("");
}

/* The line is "ID PARENT DEVICE TOP PLACE ... - TYPE SOURCE OPTIONS". */
static int
cores_of_mount (const char *root, const char *line)
{
  g_auto (GStrv) fields = g_strsplit (line, " ", -1);
  const guint count = g_strv_length (fields);
  const gboolean unified = strstr (line, " - cgroup2 ") != NULL;
  if (count < 10 || !(unified || (strstr (line, " - cgroup ") && lists_cpu (fields[count - 1]))))
    return G_MAXINT;

  g_autofree char *top = g_strcompress (fields[3]), *place = g_strcompress (fields[4]);
  g_autofree char *group = find_group (root, unified, top);
  for (int cores = G_MAXINT;; *strrchr (group, '/') = '\0') {
    g_autofree char *folder = g_build_filename (root, place, group, NULL);
    const int allowed = cores_of_group (folder, unified);
    cores = MIN (cores, allowed);
    if (!*group)
      return cores;
  }
}

int
cudet_cores_of_quota (const char *root)
{
  g_auto (GStrv) mounts = read_parts (root, "proc/self/mountinfo", "\n");
  int cores = G_MAXINT;
  for (char **mount = mounts; *mount; mount++) {
    const int allowed = cores_of_mount (root, *mount);
    cores = MIN (cores, allowed);
  }
  return cores;
}

static int core_count;

static void
count_cores (void)
{
  const char *setting = g_getenv ("CUDET_THREADS");
  gint64 count = 0;
  if (setting && *setting && !g_ascii_string_to_signed (setting, 10, 1, CUDET_MAX_THREADS, &count, NULL))
    g_message ("CUDET_THREADS is \"%s\", not a number from 1 to %d, so it is ignored.", setting, CUDET_MAX_THREADS);
  if (!count) {
    cpu_set_t allowed;
    const int affinity = sched_getaffinity (getpid (), sizeof allowed, &allowed) == 0 ? CPU_COUNT (&allowed) : G_MAXINT;
    const int quota = cudet_cores_of_quota ("/");
    count = MIN (affinity, quota);
  }
  core_count = (int) MIN (count, CUDET_MAX_THREADS);
}

int
cudet_core_count (void)
{
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once (&once, count_cores);
  return core_count;
}
