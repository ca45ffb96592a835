#include "faults.h"

#include <device/intrinsics.cuh>

/* For the faults that only a wrong result shows. */
CUDET_DEVICE void
expect (bool is_right)
{
  if (!is_right)
    emulator::fault ("wrong result");
}

static __global__ void
reads_past_the_end (Trial trial)
{
  expect (trial.words[threadIdx.x + trial.is_faulty] == 0);
}

static __global__ void
writes_before_the_start (Trial trial)
{
  trial.words[(int) threadIdx.x - trial.is_faulty] = 1;
}

static __global__ void
overruns_shared_memory (Trial trial)
{
  cudet_shared<uint32_t> ()[threadIdx.x + trial.is_faulty] = 1;
}

static __global__ void
reads_host_memory (Trial trial)
{
  expect (*(trial.is_faulty ? trial.host : trial.words) == 0);
}

static __global__ void
misaligns_a_vector (Trial trial)
{
  expect (reinterpret_cast<const uint4 *> (trial.words + (trial.is_faulty ? 2 : 4))->w == 0);
}

static __global__ void
reads_before_a_barrier (Trial trial)
{
  uint32_t *shared = cudet_shared<uint32_t> ();
  shared[threadIdx.x] = 1;
  if (trial.is_faulty)
    __syncwarp ();
  else
    __syncthreads ();
  trial.words[threadIdx.x] = shared[threadIdx.x ^ 32];
}

static __global__ void
counts_on_lockstep (Trial trial)
{
  uint32_t *shared = cudet_shared<uint32_t> ();
  shared[threadIdx.x] = 1;
  __syncwarp ();
  const uint32_t neighbour = shared[threadIdx.x ^ 1];
  if (!trial.is_faulty)
    __syncwarp ();
  shared[threadIdx.x] = neighbour + 1;
}

static __global__ void
counts_on_zeros (Trial trial)
{
  if (!trial.is_faulty)
    cudet_shared<uint32_t> ()[threadIdx.x] = 0;
  expect (cudet_shared<uint32_t> ()[threadIdx.x] == 0);
}

static __global__ void
waits_for_too_few_copies (Trial trial)
{
  uint32_t *word = cudet_shared<uint32_t> () + threadIdx.x;
  *word = 0;
  cudet_copy_async<4> (word, trial.words, 4);
  cudet_copy_commit ();
  cudet_copy_commit ();
  if (trial.is_faulty)
    cudet_copy_wait<2> ();
  else
    cudet_copy_wait<1> ();
  expect (*word == 0);
}

static __global__ void
splits_a_barrier (Trial trial)
{
  if (trial.is_faulty && threadIdx.x < 32)
    __syncthreads ();
  __syncthreads ();
}

static __global__ void
shuffles_without_a_lane (Trial trial)
{
  if (!trial.is_faulty || threadIdx.x != 3)
    __shfl_sync (~0U, 1, 0);
  __syncthreads ();
}

/* Each block waits for the one before it, which may not have started unless places go by tickets. */
static __global__ void
counts_on_block_order (Trial trial)
{
  uint64_t *turn = reinterpret_cast<uint64_t *> (trial.words);
  if (threadIdx.x != 0)
    return;
  const unsigned place = trial.is_faulty ? blockIdx.x : atomicAdd (trial.words + 2, 1);
  while (cudet_load_acquire (turn) != place) {
  }
  cudet_store_release (turn, place + 1);
}

static __global__ void
signals_before_the_data (Trial trial)
{
  uint64_t *flag = reinterpret_cast<uint64_t *> (trial.words);
  if (threadIdx.x == 0) {
    if (!trial.is_faulty)
      trial.words[2] = 1;
    cudet_store_release (flag, 1);
    trial.words[2] = 1;
  } else if (threadIdx.x >= 32) {
    while (cudet_load_acquire (flag) == 0) {
    }
    expect (trial.words[2] == 1);
  }
}

static __global__ void
writes_early (Trial trial)
{
  if (!trial.is_faulty)
    cudet_wait_for_inputs ();
  trial.words[threadIdx.x] = 1;
  cudet_wait_for_inputs ();
}

static __global__ void
reads_early (Trial trial)
{
  if (!trial.is_faulty)
    cudet_wait_for_inputs ();
  expect (trial.words[threadIdx.x] == 1);
  cudet_wait_for_inputs ();
}

static __global__ void
returns_early (Trial trial)
{
  if (!trial.is_faulty)
    cudet_wait_for_inputs ();
}

template <void (*Kernel) (Trial), int Blocks = 1, bool StartsEarly = false>
static void
launch (const CudetQueue *queue, Trial trial)
{
  cudet_launch (
      queue, Kernel, { dim3 (Blocks), dim3 (FAULT_THREADS), FAULT_THREADS * sizeof (uint32_t), StartsEarly }, trial);
}

static void
launch_writer_and_reader (const CudetQueue *queue, Trial trial)
{
  launch<writes_early> (queue, trial);
  launch<reads_early, 1, true> (queue, trial);
}

/* Each signal is a race that one order wins, so there are several. */
static void
launch_signals (const CudetQueue *queue, Trial trial)
{
  for (size_t first = 0; first < FAULT_THREADS; first += 4)
    launch<signals_before_the_data> (queue, { trial.words + first, trial.host, trial.is_faulty });
}

static void
launch_too_many_threads (const CudetQueue *queue, Trial trial)
{
  cudet_launch (queue, returns_early, { dim3 (1), dim3 (32, trial.is_faulty ? 33 : 32) }, trial);
}

static void
launch_too_tall_a_grid (const CudetQueue *queue, Trial trial)
{
  cudet_launch (queue, returns_early, { dim3 (1, trial.is_faulty ? 65536 : 65535), dim3 (1) }, trial);
}

static void
launch_with_too_much_memory (const CudetQueue *queue, Trial trial)
{
  cudet_launch (
      queue, returns_early, { dim3 (1), dim3 (1), (size_t) queue->gpu.max_shared_bytes + trial.is_faulty }, trial);
}

const Fault faults[] = {
  { "read-past-the-end", "*reads out of bounds: 4 bytes at offset 256 of*", launch<reads_past_the_end> },
  { "write-before-the-start", "*writes out of bounds: 4 bytes at offset -4 of*", launch<writes_before_the_start> },
  { "shared-overrun", "*offset 256 of 256 bytes of shared memory*", launch<overruns_shared_memory> },
  { "host-memory", "*neither device nor pinned*", launch<reads_host_memory> },
  { "misaligned-vector", "*misaligned*", launch<misaligns_a_vector> },
  { "missing-barrier", "*race:*", launch<reads_before_a_barrier> },
  { "lockstep", "*race:*", launch<counts_on_lockstep> },
  { "uncleared-shared-memory", "*wrong result*", launch<counts_on_zeros> },
  { "unfinished-copy", "*wrong result*", launch<waits_for_too_few_copies> },
  { "split-barrier", "*different barriers*", launch<splits_a_barrier> },
  { "absent-lane", "*deadlock: lanes fffffff7*", launch<shuffles_without_a_lane> },
  { "block-order", "*deadlock: threads spin*", launch<counts_on_block_order, FAULT_BLOCKS> },
  { "signal-before-data", "*wrong result*", launch_signals },
  { "early-write", "*starts early writes*", launch<writes_early, 1, true> },
  { "early-read", "*starts early reads*", launch_writer_and_reader },
  { "early-return", "*returns without*", launch<returns_early, 1, true> },
  { "large-block", "*the block is empty or too large*", launch_too_many_threads },
  { "large-grid", "*the grid is empty or too large*", launch_too_tall_a_grid },
  { "large-shared-memory", "*less shared memory*", launch_with_too_much_memory },
};
const size_t fault_count = sizeof faults / sizeof *faults;
