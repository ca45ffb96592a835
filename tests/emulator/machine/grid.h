/* The threads, warps and blocks of the launch that is running. Only one thread runs at a time. */
#pragma once

#include "fiber.h"
#include "machine.h"

#include <vector>

namespace emulator
{

struct Warp;
struct Block;

struct PendingCopy {
  char *to;
  const char *from;
  int size, valid_bytes;
  unsigned group;
};

struct Thread {
  Fiber fiber;
  Warp *warp;
  Block *block;
  Index index;
  unsigned number; /* within the block */
  bool is_early;   /* the kernels in front may still be running */
  unsigned closed_groups;
  std::vector<PendingCopy> copies;

  unsigned lane () const { return number % 32; }
  unsigned bit () const { return 1U << lane (); }
};

struct Warp {
  /* Sets of lanes. One that lives and is in none of the others is running, or at the block's barrier. */
  unsigned alive, ready, paused, meeting;
  unsigned first_lane; /* lanes take their turns upwards from this one, or downwards */
  bool runs_downwards;
  uint32_t epoch; /* the stamp of the last __syncwarp () */

  /* What each lane has brought to its meeting, and what it takes away. */
  uint64_t purposes[32], values[32], results[32];
  uint8_t sources[32];
  struct {
    uint32_t a[16][8], b[8][8]; /* pairs of halves along the sum's axis: a[row][pair] and b[pair][column] */
    float sums[16][8], products[16][8];
    uint32_t loaded[4][32];
  } matrices;

  Thread threads[32];
};

/* A stamp says when in its block an access happened, and by which thread. */
constexpr uint32_t STAMP_TICK = 1024;

/* No other memory is this near the start of a block's shared memory, so an access there was meant for it. */
constexpr ptrdiff_t SHARED_REACH = 256 << 10;

struct Block {
  Index index;
  std::vector<Warp *> warps;
  int alive, at_barrier, barrier_line, votes;
  Tally tally; /* of the last barrier */

  char *shared;
  size_t shared_bytes;
  std::vector<uint32_t> last_read, last_written; /* a stamp for each byte of shared memory */
  uint32_t clock, epoch;                         /* the present stamp, and that of the last barrier */
};

/* NULL in host code. */
[[gnu::tls_model ("initial-exec")]] extern constinit thread_local Thread *current;

extern const Launch *running_launch;
extern const void *running_context;

/* Runs a launch to its end. The caller holds the driver's lock and has opened the memory. */
void run_grid (const Launch &launch, const void *context);

/* Gives way to other threads, until one of them has made this one ready. */
void leave_warp (Thread &thread);

[[gnu::always_inline]] inline Thread &
take_ready_thread (Warp &warp)
{
  const unsigned ahead = warp.ready & (warp.runs_downwards ? ~0U >> (31 - warp.first_lane) : ~0U << warp.first_lane);
  const unsigned lanes = ahead ?: warp.ready;
  const unsigned lane = warp.runs_downwards ? 31 - __builtin_clz (lanes) : __builtin_ctz (lanes);
  warp.ready &= ~(1U << lane);
  return *(current = &warp.threads[lane]);
}

/* The same, but the warp's other lanes go first. */
[[gnu::always_inline]] inline void
suspend (Thread &thread)
{
  if (thread.warp->ready)
    thread.fiber.switch_to (take_ready_thread (*thread.warp).fiber);
  else
    leave_warp (thread);
}

/* Something happened that a spinning thread may be waiting for. */
void note_progress ();
/* Ends the meetings that waited only for a lane that has now returned. */
void recount_meetings (Warp &warp);

} // namespace emulator
