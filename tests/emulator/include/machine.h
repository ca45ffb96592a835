/* What a kernel that is built for the host calls. Values go in and out by copy: an address that is handed over would
 * make the compiler check every later access to that variable. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(default)
namespace emulator
{

struct Index {
  unsigned x, y, z;
};

struct Launch {
  Index grid, block;
  size_t shared_bytes;
  bool starts_early;
  void (*kernel) ();
  void (*call) (const void *arguments);
  const void *arguments;
  size_t argument_bytes;
};

/* A launch that CUDA would refuse leaves an error for the thread to take. */
void launch (void *stream, const Launch &launch);
const char *take_launch_error ();

/* None of these changes while a thread lives. */
[[gnu::const]] int compute_capability ();
[[gnu::const]] Index thread_index ();
[[gnu::const]] Index block_index ();
[[gnu::const]] Index block_size ();
[[gnu::const]] Index grid_size ();
[[gnu::const]] unsigned lane ();
[[gnu::const]] void *shared_memory ();

/* Prints the message and where the kernel is, and aborts. */
[[noreturn, gnu::format (printf, 1, 2)]] void fault (const char *format, ...);

struct Tally {
  int in_favour, against;
};
Tally meet_block (bool vote, int line);

enum class Meeting : uint8_t { SYNC, SHUFFLE, BALLOT, MATCH, TWO_MATRICES, FOUR_MATRICES, MULTIPLY };
uint64_t meet_warp (Meeting meeting, unsigned mask, uint64_t value, unsigned source_lane);

typedef uint32_t Words __attribute__ ((vector_size (16)));
typedef float Floats __attribute__ ((vector_size (16)));
Words load_matrices (Meeting meeting, const void *row);
Floats multiply (Floats sums, Words a, uint32_t b_first, uint32_t b_second);

void copy_async (void *shared, const void *global, int size, int valid_bytes);
void commit_copies ();
void wait_for_copies (unsigned pending_groups);
void wait_for_inputs ();

/* These surround an atomic access. In global memory they are where other threads and blocks get their turn. */
void begin_atomic (const void *address, size_t size, bool writes);
void end_atomic (const void *address, bool changed);
void pause ();

} // namespace emulator
#pragma GCC visibility pop
