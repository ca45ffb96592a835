/* What the parts of the harness share. Most suites need only bench.h. */
#pragma once

#include "bench.h"

#define BENCH_MAX_PEERS 8

typedef struct {
  const char *suite;
  char **cases, **models;
  double seconds; /* for each case */
  gboolean csv, peers, check_only, layers;
  gboolean own_report; /* the suite times and prints its cases itself, and has no peers */
} BenchOptions;

/* The time of one run, in microseconds. */
typedef struct {
  double median, mean, deviation, minimum, maximum;
} BenchTimes;

typedef struct {
  int count;
  struct {
    const char *name; /* interned */
    double median;
  } peers[BENCH_MAX_PEERS];
} BenchPeerTimes;

/* harness.c. The first two are for a suite with its own report. */
const BenchOptions *bench_options (const Bench *bench);
void bench_count_case (Bench *bench);
gboolean bench_run_suite (
    const BenchOptions *options, CudetDevice *device, gboolean (*suite) (Bench *, GError **), GError **error);

/* timing.c. `inputs` holds `sets` rows of BENCH_MAX_INPUTS pointers. */
gboolean bench_time (CudetStream *stream, const BenchCase *item, void *const *inputs, int sets, double seconds,
    BenchTimes *times, GError **error);

/* limits.c */
gboolean bench_measure_limits (CudetStream *stream, BenchLimits *limits, GError **error);

/* peers.c */
typedef struct BenchPeers BenchPeers;
BenchPeers *bench_peers_start (const BenchOptions *options, CudetDevice *device, GError **error);
gboolean bench_peers_time (BenchPeers *peers, const BenchCase *item, BenchPeerTimes *times, GError **error);
void bench_peers_stop (BenchPeers *peers);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (BenchPeers, bench_peers_stop)

/* report.c */
typedef struct BenchReport BenchReport;
BenchReport *bench_report_begin (const BenchOptions *options, CudetDevice *device, const BenchLimits *limits);
void bench_report_case (
    BenchReport *report, const BenchCase *item, const BenchTimes *times, const BenchPeerTimes *peer_times);
/* Starts a row: in CSV with the suite and the device, and in a table with that width. */
void bench_print_case_name (const BenchOptions *options, const char *name, const char *device, int width);
/* Prints each group's geometric mean, and frees the report. */
void bench_report_end (BenchReport *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (BenchReport, bench_report_end)
