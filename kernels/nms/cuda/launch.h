/* What the CUDA back end's host code hands to its kernels. */
#pragma once

#include "device/launcher.h"
#include "nms/problem.h"

/* A block sorts up to this many keys in its shared memory, and settles this many boxes at a time. */
#define CUDET_NMS_BLOCK_KEYS 2944
#define CUDET_NMS_TILE 256
/* The most blocks that share a multiprocessor. */
#define CUDET_NMS_CROWD 3

/* Whether a list is worth the cost of its blocks' signals to each other. A limit usually ends a list at about twice as
 * many candidates. */
CUDET_INLINE bool
cudet_nms_suits_team (const CudetNmsProblem *problem, int length)
{
  return length > CUDET_NMS_BLOCK_KEYS || (length > CUDET_NMS_TILE && problem->limit > CUDET_NMS_TILE / 2);
}

/* What a team's blocks share. */
typedef struct {
  uint64_t tasks_done;
  /* The tiles that are settled, and in the low half the boxes that they kept, or that they added to the result. */
  uint64_t kept, given;
  int keys, tickets, blocks_gone;
} CudetNmsTeamState;

typedef struct {
  CudetNmsProblem problem;
  int teams; /* they take the lists in turn */
  /* These three are all zeros between calls. */
  CudetNmsTeamState *list_states;
  CudetNmsTeamState *merge_states; /* one for each image, whose `keys` counts its survivors */
  CudetKey *kept_keys;             /* `length` for each team, if lists can suit one */

  CudetKey *team_keys; /* twice `length` for each team, if lists can be too long for a block */
  CudetKey *best_keys; /* one for each box, with `best_class_only` */
  CudetKey *survivors; /* twice `lists` * `limit` for each image, where classes are split */
} CudetNmsLaunch;

CUDET_LAUNCHER cudet_nms_launch (const CudetQueue *queue, const CudetNmsLaunch *launch);
