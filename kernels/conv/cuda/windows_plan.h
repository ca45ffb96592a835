/* What the planners of the grouped and the planar kernel share. */
#pragma once

#include "method.h"

/* A method's variant gives the groups of a block, and the method describes its channels from that. */
typedef struct {
  int block_groups, block_sets;
  int set_channels; /* the sums of a set */
  CudetGroupsKind kind;
  gboolean is_planar;
} CudetWindowsChannels;

/* Chooses the tile, the strip and the threads. */
void cudet_windows_plan (
    const CudetConvProblem *problem, int batch, CudetWindowsChannels channels, CudetConvPlan *plan);

/* Each group has `group_columns` floats of a row of weights. */
GBytes *cudet_windows_pack (const CudetConvShape *shape, const CudetWindows *windows, int group_columns,
    const float *weights, const float *bias);

char *cudet_windows_describe (const CudetWindows *windows, const char *kind);
