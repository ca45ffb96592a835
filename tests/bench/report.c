/* Prints results as a table or as CSV. With CSV, all else goes to standard error. */
#include "harness.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define NAME_WIDTH 38

typedef struct {
  char *name, *worst_case;
  int cases;
  double log_ratios, worst_ratio;
} Group;

struct BenchReport {
  const BenchOptions *options;
  const char *device;
  BenchLimits limits;
  FILE *notes;
  GArray *groups;
};

static const struct {
  const char *csv_title, *title;
  int decimals;
} columns[] = {
  { "median_us", "median us", 2 },
  { "mean_us", "mean", 2 },
  { "deviation_us", "deviation", 2 },
  { "min_us", "min", 2 },
  { "max_us", "max", 2 },
  { "gflop_s", "GFLOP/s", 1 },
  { "gb_s", "GB/s", 1 },
  { "percent_of_limit", "% of limit", 1 },
  { "peer_us", "peer us", 2 },
  { "ratio", "ratio", 2 },
};
#define PEER_COLUMNS 2

static int
column_count (const BenchReport *report)
{
  return (int) G_N_ELEMENTS (columns) - (report->options->peers ? 0 : PEER_COLUMNS);
}

BenchReport *
bench_report_begin (const BenchOptions *options, CudetDevice *device, const BenchLimits *limits)
{
  BenchReport *report = g_new (BenchReport, 1);
  *report = (BenchReport) { options, cudet_device_is_cuda (device) ? "cuda" : "cpu", *limits,
    options->csv ? stderr : stdout, g_array_new (FALSE, FALSE, sizeof (Group)) };

  fprintf (report->notes, "%s. Measured limits: %.1f GB/s", cudet_device_name (device), limits->bytes * 1e-3);
  if (limits->operations > 0)
    fprintf (report->notes, ", %.0f GFLOP/s", limits->operations * 1e-3);
  fputc ('\n', report->notes);

  if (options->csv)
    printf ("suite,case,device");
  else
    printf ("%-*s", NAME_WIDTH, options->suite);
  for (int i = 0; i < column_count (report); i++)
    printf (options->csv ? ",%s" : " %10s", options->csv ? columns[i].csv_title : columns[i].title);
  puts (!options->peers ? "" : options->csv ? ",peers" : "  peers");
  return report;
}

static void
add_to_group (BenchReport *report, const char *name, double ratio)
{
  const char *slash = strrchr (name, '/');
  g_autofree char *group_name = slash ? g_strndup (name, slash - name) : g_strdup (report->options->suite);
  guint index = 0;
  while (index < report->groups->len && !g_str_equal (g_array_index (report->groups, Group, index).name, group_name))
    index++;
  if (index == report->groups->len) {
    Group first = { .name = g_steal_pointer (&group_name), .worst_ratio = INFINITY };
    g_array_append_val (report->groups, first);
  }

  Group *group = &g_array_index (report->groups, Group, index);
  group->cases++;
  group->log_ratios += log (ratio);
  if (ratio < group->worst_ratio) {
    g_free (group->worst_case);
    group->worst_case = g_strdup (name);
    group->worst_ratio = ratio;
  }
}

void
bench_print_case_name (const BenchOptions *options, const char *name, const char *device, int width)
{
  if (!options->csv) {
    printf ("%-*s", width, name);
    return;
  }
  g_autoptr (GString) text = g_string_new (name);
  g_string_replace (text, "\"", "\"\"", 0);
  const char *quote = strpbrk (name, ",\"\r\n") ? "\"" : "";
  printf ("%s,%s%s%s,%s", options->suite, quote, text->str, quote, device);
}

void
bench_report_case (
    BenchReport *report, const BenchCase *item, const BenchTimes *times, const BenchPeerTimes *peer_times)
{
  double best_peer = 0;
  for (int i = 0; i < peer_times->count; i++)
    best_peer = i == 0 ? peer_times->peers[i].median : fmin (best_peer, peer_times->peers[i].median);
  double at_limit = item->bytes / report->limits.bytes;
  if (report->limits.operations > 0)
    at_limit = fmax (at_limit, item->operations / report->limits.operations);

  const double values[G_N_ELEMENTS (columns)] = { times->median, times->mean, times->deviation, times->minimum,
    times->maximum, item->operations / times->median * 1e-3, item->bytes / times->median * 1e-3,
    100 * at_limit / times->median, best_peer, best_peer / times->median };
  gboolean csv = report->options->csv;
  bench_print_case_name (report->options, item->name, report->device, NAME_WIDTH);
  for (int i = 0; i < column_count (report); i++) {
    if (values[i] > 0)
      printf (csv ? ",%.*f" : " %10.*f", columns[i].decimals + csv, values[i]);
    else
      printf (csv ? ",%s" : " %10s", "");
  }
  if (report->options->peers)
    fputs (csv ? "," : "  ", stdout);
  for (int i = 0; i < peer_times->count; i++)
    printf ("%s%s=%.2f", i ? " " : "", peer_times->peers[i].name, peer_times->peers[i].median);
  putchar ('\n');
  fflush (stdout);

  if (best_peer > 0)
    add_to_group (report, item->name, best_peer / times->median);
}

void
bench_report_end (BenchReport *report)
{
  for (guint i = 0; i < report->groups->len; i++) {
    Group *group = &g_array_index (report->groups, Group, i);
    if (group->cases > 1)
      fprintf (report->notes, "%s: %.2f times the best peer's speed (geometric mean of %d); the worst is %.2f, at %s\n",
          group->name, exp (group->log_ratios / group->cases), group->cases, group->worst_ratio, group->worst_case);
    g_free (group->name);
    g_free (group->worst_case);
  }
  g_array_unref (report->groups);
  g_free (report);
}
