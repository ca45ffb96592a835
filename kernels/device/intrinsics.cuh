/* Every line of PTX, and the way to launch. The emulator has its own version of this one header, so kernels include
 * it as <device/intrinsics.cuh> and no CUDA header besides.
 *
 * Kernels may also use CUDA's built-in variables, vector and half types, barriers, shuffles, votes, integer atomics
 * and arithmetic. They do not use __shared__ or <<< >>>. */
#pragma once

#include "device/launcher.h"

#include <cuda_fp16.h>
#include <cuda_runtime.h>

#define CUDET_DEVICE static __device__ __forceinline__

struct CudetLaunch {
  dim3 grid, block;
  size_t shared_bytes = 0;
  /* The kernel may start before the one in front of it ends. Each thread then calls cudet_wait_for_inputs () before
   * it writes global memory, reads any that a kernel writes, or returns. */
  bool starts_early = false;
};

template <typename... Parameters, typename... Arguments>
static inline void
cudet_launch (const CudetQueue *queue, void (*kernel) (Parameters...), CudetLaunch launch, Arguments... arguments)
{
  /* The limit belongs to the kernel, so a tighter one could refuse another thread's launch, or a graph's. */
  if (launch.shared_bytes > 48 << 10)
    cudaFuncSetAttribute (kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, queue->gpu.max_shared_bytes);
  cudaLaunchAttribute early = {};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  cudaLaunchConfig_t config = { launch.grid, launch.block, launch.shared_bytes, (cudaStream_t) queue->stream, &early,
    launch.starts_early && queue->gpu.compute_capability >= 90 ? 1u : 0u };
  cudaLaunchKernelEx (&config, kernel, arguments...);
}

/* Returns when the kernels in front of this one have ended and their writes are visible. */
CUDET_DEVICE void
cudet_wait_for_inputs ()
{
#if __CUDA_ARCH__ >= 900
  asm volatile ("griddepcontrol.wait;" ::: "memory");
#endif
}

/* Lets the next kernel be scheduled and run up to its cudet_wait_for_inputs (). */
CUDET_DEVICE void
cudet_let_next_start ()
{
#if __CUDA_ARCH__ >= 900
  asm volatile ("griddepcontrol.launch_dependents;");
#endif
}

/* The block's shared memory: the launch's `shared_bytes`, aligned to 128 and not cleared. */
template <typename Layout>
CUDET_DEVICE Layout *
cudet_shared ()
{
  extern __shared__ __align__ (128) unsigned char cudet_shared_bytes[];
  return reinterpret_cast<Layout *> (cudet_shared_bytes);
}

/* Starts to copy `valid_bytes` (0 to Size) from global to shared memory, and fills the rest of Size (4, 8 or 16) with
 * zeros. Both addresses are aligned to Size. The bytes land by the wait for their group. */
template <int Size>
CUDET_DEVICE void
cudet_copy_async (void *shared, const void *global, int valid_bytes)
{
#if __CUDA_ARCH__ >= 800
  const unsigned address = (unsigned) __cvta_generic_to_shared (shared);
  if constexpr (Size == 16)
    asm volatile ("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(address), "l"(global), "r"(valid_bytes)
        : "memory");
  else
    asm volatile (
        "cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(address), "l"(global), "n"(Size), "r"(valid_bytes)
        : "memory");
#else
  struct alignas (Size) Piece {
    uint32_t words[Size / 4];
  } piece = {};
  if (valid_bytes == Size)
    piece = *static_cast<const Piece *> (global);
  *static_cast<Piece *> (shared) = piece;
  if (valid_bytes != Size)
    for (int byte = 0; byte < valid_bytes; byte++)
      static_cast<char *> (shared)[byte] = static_cast<const char *> (global)[byte];
#endif
}

/* Closes the thread's current group of copies. */
CUDET_DEVICE void
cudet_copy_commit ()
{
#if __CUDA_ARCH__ >= 800
  asm volatile ("cp.async.commit_group;" ::: "memory");
#endif
}

/* Waits until at most `Pending` of the thread's own groups are unfinished. Other threads need a barrier too. */
template <int Pending>
CUDET_DEVICE void
cudet_copy_wait ()
{
#if __CUDA_ARCH__ >= 800
  asm volatile ("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
#endif
}

/* Loads 8x8 matrices of halves from shared memory. Lane 8m + r gives the address of row r of matrix m; lane l receives
 * columns 2 (l % 4) and the next of row l / 4 of each matrix. */
CUDET_DEVICE void
cudet_load_matrices (uint32_t (&fragments)[4], const void *row)
{
  asm volatile ("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
      : "=r"(fragments[0]), "=r"(fragments[1]), "=r"(fragments[2]), "=r"(fragments[3])
      : "r"((unsigned) __cvta_generic_to_shared (row))
      : "memory");
}

CUDET_DEVICE void
cudet_load_matrices (uint32_t (&fragments)[2], const void *row)
{
  asm volatile ("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0,%1}, [%2];"
      : "=r"(fragments[0]), "=r"(fragments[1])
      : "r"((unsigned) __cvta_generic_to_shared (row))
      : "memory");
}

/* sums (16x8 floats) += a (16x8 halves) * b (8x8 halves), in the fragment layouts of PTX's m16n8k8. */
CUDET_DEVICE void
cudet_mma_k8 (float (&sums)[4], uint32_t a_top, uint32_t a_bottom, uint32_t b)
{
  asm ("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a_top), "r"(a_bottom), "r"(b));
}

/* sums (16x8 floats) += a (16x16 halves) * b (16x8 halves), in the fragment layouts of PTX's m16n8k16. */
CUDET_DEVICE void
cudet_mma (float (&sums)[4], const uint32_t (&a)[4], uint32_t b_first, uint32_t b_second)
{
#if __CUDA_ARCH__ >= 800
  asm ("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b_first), "r"(b_second));
#else
  cudet_mma_k8 (sums, a[0], a[1], b_first);
  cudet_mma_k8 (sums, a[2], a[3], b_second);
#endif
}

/* A word that blocks of one launch signal each other through. Whatever was written before the store is visible after
 * the load that sees it. A block may spin on the load only for a block that is known to have started. */
CUDET_DEVICE void
cudet_store_release (uint64_t *global, uint64_t value)
{
  asm volatile ("st.release.gpu.global.u64 [%0], %1;" ::"l"(global), "l"(value) : "memory");
}

CUDET_DEVICE uint64_t
cudet_load_acquire (const uint64_t *global)
{
  uint64_t value;
  asm volatile ("ld.acquire.gpu.global.u64 %0, [%1];" : "=l"(value) : "l"(global) : "memory");
  return value;
}

/* The same without the ordering, for a word that is itself the whole message. */
CUDET_DEVICE void
cudet_store_relaxed (uint64_t *global, uint64_t value)
{
  asm volatile ("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(global), "l"(value) : "memory");
}

CUDET_DEVICE uint64_t
cudet_load_relaxed (const uint64_t *global)
{
  uint64_t value;
  asm volatile ("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(value) : "l"(global) : "memory");
  return value;
}
