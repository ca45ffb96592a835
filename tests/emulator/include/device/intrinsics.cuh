/* The emulator's twin of kernels/device/intrinsics.cuh, which says what each of these does. */
#pragma once

#include "device/launcher.h"
#include "language/checks.h"
#include "language/threads.h"

#define CUDET_DEVICE static __forceinline__

typedef const char *cudaError_t;
constexpr cudaError_t cudaSuccess = nullptr;
struct cudaFuncAttributes {
  int ptxVersion;
};

CUDET_DEVICE cudaError_t cudaGetLastError () { return emulator::take_launch_error (); }
CUDET_DEVICE const char *cudaGetErrorString (cudaError_t error) { return error; }

CUDET_DEVICE cudaError_t cudaFuncGetAttributes (cudaFuncAttributes *attributes, void (*) ())
{
  attributes->ptxVersion = emulator::compute_capability ();
  return cudaSuccess;
}

struct CudetLaunch {
  dim3 grid, block;
  size_t shared_bytes = 0;
  bool starts_early = false;
};

template <typename... Parameters>
static void cudet_launch (const CudetQueue *queue, void (*kernel) (Parameters...), CudetLaunch launch,
    std::type_identity_t<Parameters>... arguments)
{
  static_assert ((std::is_trivially_copyable_v<Parameters> && ...) && (sizeof (Parameters) + ... + 0) <= 4096);
  const auto call = [=] { kernel (arguments...); };
  emulator::launch (queue->stream,
      { { launch.grid.x, launch.grid.y, launch.grid.z }, { launch.block.x, launch.block.y, launch.block.z },
          launch.shared_bytes, launch.starts_early, reinterpret_cast<void (*) ()> (kernel),
          [] (const void *copy) { (*static_cast<decltype (call) *> (copy)) (); }, &call, sizeof call });
}

CUDET_DEVICE void cudet_wait_for_inputs () { emulator::wait_for_inputs (); }
CUDET_DEVICE void cudet_let_next_start () {}

template <typename Layout> CUDET_DEVICE Layout *cudet_shared ()
{
  return static_cast<Layout *> (emulator::shared_memory ());
}

template <typename Value> CUDET_DEVICE Value cudet_keep (Value value) { return value; }

CUDET_DEVICE float cudet_rough_exp2 (float value) { return value < -126 ? 0 : exp2f (value); }
CUDET_DEVICE float cudet_rough_reciprocal (float value)
{
  return fabsf (value) > 0x1p126F ? copysignf (0, value) : 1 / value;
}

CUDET_DEVICE bool cudet_copies_are_async () { return emulator::compute_capability () >= 80; }

template <int Size>
CUDET_DEVICE void cudet_copy_async (void *shared, const void *global, int valid_bytes, bool is_wanted = true)
{
  static_assert (Size == 4 || Size == 8 || Size == 16);
  if (is_wanted)
    emulator::copy_async (shared, global, Size, valid_bytes);
}

/* It is checked as a read: one that came too early would leave stale data in the cache. */
extern "C" void emulator_read1 (const void *address);
CUDET_DEVICE void cudet_prefetch (const void *global) { emulator_read1 (global); }

CUDET_DEVICE void cudet_copy_commit () { emulator::commit_copies (); }
template <int Pending> CUDET_DEVICE void cudet_copy_wait () { emulator::wait_for_copies (Pending); }

CUDET_DEVICE void cudet_load_matrices (uint32_t (&fragments)[4], const void *row)
{
  const emulator::Words words = emulator::load_matrices (emulator::Meeting::FOUR_MATRICES, row);
  memcpy (fragments, &words, sizeof fragments);
}

CUDET_DEVICE void cudet_load_matrices (uint32_t (&fragments)[2], const void *row)
{
  const emulator::Words words = emulator::load_matrices (emulator::Meeting::TWO_MATRICES, row);
  memcpy (fragments, &words, sizeof fragments);
}

CUDET_DEVICE void cudet_mma (float (&sums)[4], const uint32_t (&a)[4], uint32_t b_first, uint32_t b_second)
{
  const emulator::Floats result = emulator::multiply (emulator::Floats{ sums[0], sums[1], sums[2], sums[3] },
      emulator::Words{ a[0], a[1], a[2], a[3] }, b_first, b_second);
  memcpy (sums, &result, sizeof sums);
}

CUDET_DEVICE void cudet_mma_k8 (float (&sums)[4], uint32_t a_top, uint32_t a_bottom, uint32_t b)
{
  cudet_mma (sums, { a_top, a_bottom, 0, 0 }, b, 0);
}

CUDET_DEVICE void cudet_store_relaxed (uint64_t *global, uint64_t value) { atomicExch (global, value); }
CUDET_DEVICE void cudet_store_release (uint64_t *global, uint64_t value) { atomicExch (global, value); }

[[gnu::no_sanitize_thread]] static inline uint64_t cudet_load_relaxed (const uint64_t *global)
{
  emulator::begin_atomic (global, sizeof *global, false);
  return *global;
}

CUDET_DEVICE uint64_t cudet_load_acquire (const uint64_t *global) { return cudet_load_relaxed (global); }
