/* Blocks of one launch that work through phases together.
 *
 * A block draws each task with a ticket, and waits only for tasks with earlier tickets. Those belong to blocks that are
 * running, so it cannot deadlock however few of the blocks the GPU runs at once. Every thread of a block makes every
 * call. */
#pragma once

#include <device/intrinsics.cuh>

#include "launch.h"

constexpr unsigned WHOLE_WARP = ~0u;

struct Team {
  CudetNmsTeamState *state;
  int *mailbox; /* a word of shared memory */
  int ticket;   /* the block's next task, counted through all phases */
  int first;    /* the ticket of this phase's first task */
};

CUDET_DEVICE void
draw_ticket (Team &team)
{
  __syncthreads ();
  if (threadIdx.x == 0)
    *team.mailbox = atomicAdd (&team.state->tickets, 1);
  __syncthreads ();
  team.ticket = *team.mailbox;
}

CUDET_DEVICE Team
join_team (CudetNmsTeamState *state, int *mailbox)
{
  Team team = { state, mailbox, 0, 0 };
  draw_ticket (team);
  return team;
}

/* Waits until a word has reached `least`, and returns it. It orders no other memory. */
CUDET_DEVICE uint64_t
await_word (const uint64_t *word, uint64_t least)
{
  uint64_t value;
  do
    value = cudet_load_relaxed (word);
  while (value < least);
  return value;
}

/* Returns when the team has run `work` for every task, and the block can see all that was written. */
template <typename Work>
CUDET_DEVICE void
share_tasks (Team &team, int tasks, Work work)
{
  const int end = team.first + tasks;
  while (team.ticket < end) {
    work (team.ticket - team.first);
    __syncthreads ();
    if (threadIdx.x == 0) {
      __threadfence ();
      atomicAdd (reinterpret_cast<unsigned long long *> (&team.state->tasks_done), 1ull);
    }
    draw_ticket (team);
  }
  if (threadIdx.x == 0) {
    /* An acquiring load empties the L1 cache, so only the last one is such. */
    await_word (&team.state->tasks_done, end);
    cudet_load_acquire (&team.state->tasks_done);
  }
  __syncthreads ();
  team.first = end;
}

/* The last of the team's `size` blocks clears the state for the next launch, and the keys that it counts as kept. */
CUDET_DEVICE void
leave_team (const Team &team, int size, CudetKey *kept_keys)
{
  __syncthreads ();
  if (threadIdx.x == 0) {
    *team.mailbox = 0;
    __threadfence ();
    if (atomicAdd (&team.state->blocks_gone, 1) == size - 1) {
      __threadfence ();
      *team.mailbox = (int) cudet_load_relaxed (&team.state->kept);
      *team.state = CudetNmsTeamState{};
    }
  }
  __syncthreads ();
#pragma unroll 1
  for (int index = threadIdx.x, end = *team.mailbox; index < end; index += blockDim.x)
    kept_keys[index] = 0;
}
