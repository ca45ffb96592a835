/* The scheduler. A warp runs until all its lanes wait, and then a random one follows. Blocks start in a shuffled order.
 * They overlap only at atomics and spins, since nothing else lets one block wait for another. */
#include "grid.h"

#include "memory.h"
#include "settings.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

namespace emulator
{

constinit thread_local Thread *current;
const Launch *running_launch;
const void *running_context;

namespace
{

constexpr unsigned MOST_THREADS = 8192;
constexpr unsigned PAUSES_IN_DEADLOCK = 1 << 24;

struct Scheduler {
  Fiber host;
  std::vector<Warp *> runnable, spare_warps;
  std::vector<Block *> spare_blocks;
  unsigned resident, idle_pauses;
} &scheduler = *new Scheduler{};

uint64_t
volume (Index size)
{
  return (uint64_t) size.x * size.y * size.z;
}

Index
unravel (uint64_t number, Index size)
{
  return { (unsigned) (number % size.x), (unsigned) (number / size.x % size.y), (unsigned) (number / size.x / size.y) };
}

template <typename Item>
Item &
take_spare (std::vector<Item *> &spares)
{
  if (spares.empty ())
    return *new Item{};
  Item *item = spares.back ();
  spares.pop_back ();
  return *item;
}

/* No access before this can race with one after it. */
void
begin_epoch (Block &block)
{
  if (block.clock > UINT32_MAX / 2) {
    std::ranges::fill (block.last_read, 0);
    std::ranges::fill (block.last_written, 0);
    block.clock = 0;
  }
  block.epoch = block.clock += STAMP_TICK;
  for (Warp *warp : block.warps)
    warp->epoch = block.epoch;
}

/* Every thread is at the barrier. They all become ready, and the scheduler picks among their warps. */
void
open_barrier (Block &block)
{
  block.tally = { block.votes, block.at_barrier - block.votes };
  block.at_barrier = block.votes = 0;
  begin_epoch (block);
  for (Warp *warp : block.warps)
    if ((warp->ready = warp->alive))
      scheduler.runnable.push_back (warp);
}

[[noreturn]] void
run_thread ()
{
  running_launch->call (running_launch->arguments);
  Thread &thread = *current;
  if (thread.is_early)
    fault ("a thread of a kernel that starts early returns without cudet_wait_for_inputs ()");
  note_progress ();
  thread.warp->alive &= ~thread.bit ();
  thread.block->alive--;
  if (thread.warp->meeting)
    recount_meetings (*thread.warp);
  suspend (thread);
  __builtin_unreachable ();
}

void
start_warp (Block &block, unsigned first, unsigned count)
{
  Warp &warp = take_spare (scheduler.spare_warps);
  warp.alive = warp.ready = ~0U >> (32 - count);
  for (unsigned lane = 0; lane < count; lane++) {
    Thread &thread = warp.threads[lane];
    thread.warp = &warp;
    thread.block = &block;
    thread.number = first + lane;
    thread.index = unravel (thread.number, running_launch->block);
    thread.is_early = running_launch->starts_early;
    thread.copies.clear ();
    thread.fiber.start (run_thread);
  }
  block.warps.push_back (&warp);
  scheduler.runnable.push_back (&warp);
}

void
start_block (uint64_t number)
{
  Block &block = take_spare (scheduler.spare_blocks);
  block.index = unravel (number, running_launch->grid);
  block.shared_bytes = running_launch->shared_bytes;
  if (!block.shared) {
    char *surroundings = new (std::align_val_t (128)) char[2 * SHARED_REACH];
    block.shared = surroundings + SHARED_REACH;
  }
  if (block.last_read.size () <= block.shared_bytes) {
    block.last_read.resize (block.shared_bytes + 1);
    block.last_written.resize (block.shared_bytes + 1);
  }
  memset (block.shared, POISON, block.shared_bytes);

  block.alive = (int) volume (running_launch->block);
  for (int first = 0; first < block.alive; first += 32)
    start_warp (block, first, std::min (32, block.alive - first));
  begin_epoch (block);
  scheduler.resident++;
}

void
end_block (Block &block)
{
  scheduler.spare_warps.insert (scheduler.spare_warps.end (), block.warps.begin (), block.warps.end ());
  block.warps.clear ();
  scheduler.spare_blocks.push_back (&block);
  scheduler.resident--;
}

/* Returns whether the warp stopped to let others run. */
bool
run_some_warp ()
{
  std::swap (scheduler.runnable[random_below (scheduler.runnable.size ())], scheduler.runnable.back ());
  Warp &warp = *scheduler.runnable.back ();
  scheduler.runnable.pop_back ();
  const unsigned order = random_below (64);
  warp.first_lane = order / 2;
  warp.runs_downwards = order % 2;
  scheduler.host.switch_to (take_ready_thread (warp).fiber);

  Block &block = *current->block;
  if (warp.paused) {
    warp.ready = std::exchange (warp.paused, 0);
    scheduler.runnable.push_back (&warp);
    return true;
  }
  if (warp.meeting)
    fault ("deadlock: lanes %08x wait in a shuffle, vote or matrix instruction for lanes that wait elsewhere",
        warp.meeting);
  if (block.alive == 0)
    end_block (block);
  else if (block.at_barrier == block.alive)
    open_barrier (block);
  return false;
}

/* A step that visits every one of `count` blocks. */
uint64_t
choose_step (uint64_t count)
{
  uint64_t step = random_below (std::min<uint64_t> (count, UINT32_MAX)) + 1;
  while (std::gcd (step, count) != 1)
    step++;
  return step;
}

} // namespace

void
run_grid (const Launch &launch, const void *context)
{
  running_launch = &launch;
  running_context = context;
  /* One block at a time shows up a kernel that counts on more, and many take a protocol down its rare paths. */
  const unsigned crowds[] = { 1, 3, 8, 64 };
  const unsigned most_blocks = std::min<uint64_t> (crowds[random_below (4)], MOST_THREADS / volume (launch.block));
  const uint64_t blocks = volume (launch.grid), step = choose_step (blocks);

  uint64_t started = 0, number = random_below (UINT32_MAX) % blocks;
  for (bool paused = false; started < blocks || scheduler.resident; paused = run_some_warp ())
    if (started < blocks && (scheduler.resident == 0 || (paused && scheduler.resident < most_blocks))) {
      start_block (number);
      number = (number + step) % blocks;
      started++;
    }
  current = nullptr;
}

void
leave_warp (Thread &thread)
{
  thread.fiber.switch_to (scheduler.host);
}

void
note_progress ()
{
  scheduler.idle_pauses = 0;
}

void
pause ()
{
  Thread &thread = *current;
  if (++scheduler.idle_pauses == PAUSES_IN_DEADLOCK)
    fault ("deadlock: threads spin on a word that none of the %u running blocks writes", scheduler.resident);
  thread.warp->paused |= thread.bit ();
  suspend (thread);
}

Tally
meet_block (bool vote, int line)
{
  Thread &thread = *current;
  Block &block = *thread.block;
  if (block.at_barrier++ && block.barrier_line != line)
    fault ("the block's threads are at different barriers, on lines %d and %d", block.barrier_line, line);
  block.barrier_line = line;
  block.votes += vote;
  suspend (thread);
  return block.tally;
}

Index
thread_index ()
{
  return current->index;
}
Index
block_index ()
{
  return current->block->index;
}
Index
block_size ()
{
  return running_launch->block;
}
Index
grid_size ()
{
  return running_launch->grid;
}
unsigned
lane ()
{
  return current->lane ();
}
void *
shared_memory ()
{
  return current->block->shared;
}
void
wait_for_inputs ()
{
  current->is_early = false;
}

} // namespace emulator
