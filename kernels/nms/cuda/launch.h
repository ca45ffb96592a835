/* What the CUDA back end's host code hands to its kernels. */
#pragma once

#include "device/launcher.h"
#include "nms/problem.h"

/* One block handles a list of up to this many entries, in its shared memory. Longer ones take a team of blocks. */
#define CUDET_NMS_BLOCK_KEYS 2944

/* What a team's blocks share. It is all zeros between launches. */
typedef struct {
  uint64_t tasks_done;
  uint64_t progress; /* tiles that are settled, and in the low half the boxes that they kept */
  int given;         /* the boxes that those tiles added to the result */
  int keys, tickets, blocks_gone;
} CudetNmsTeamState;

typedef struct {
  CudetNmsProblem problem;
  CudetNmsTeamState *states; /* one for each list */
  int teams;                 /* they take the lists in turn */
  CudetKey *team_keys;       /* twice `length` for each team, if lists can be long */
  CudetKey *best_keys;       /* one for each box, with `best_class_only` */
  /* For dense boxes: twice `lists` * `limit` places for each image, and how many are filled. */
  CudetKey *survivors;
  int *survivor_counts;
} CudetNmsLaunch;

CUDET_LAUNCHER cudet_nms_launch (const CudetQueue *queue, const CudetNmsLaunch *launch);
