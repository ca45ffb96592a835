/* Pooled blocks of a device's memory, and the GstMemory that hands them on.
 *
 * A pool grows instead of blocking. A block keeps its pool, device and CUDA context alive, so an application may hold
 * any number of them past the end of the pipeline. */
#pragma once

#include "context.h"

typedef struct GstCudetPool GstCudetPool;

typedef struct {
  GstCudetPool *pool;
  GstCudaContext *context; /* NULL on the CPU */
  CudetMemoryKind kind;
  guint8 *data;
  size_t size;
  CudetEvent *written; /* readers wait for it */

  gatomicrefcount references;
  guint64 last_use;
} GstCudetBlock;

/* `context` is the device's, or NULL on the CPU. */
GstCudetPool *gst_cudet_pool_new (CudetDevice *device, GstCudaContext *context);
/* Gives up the owner's reference. Blocks that are still out are freed as they come back. */
void gst_cudet_pool_close (GstCudetPool *pool);

/* At least `size` bytes, not cleared. Whoever queues work on a block holds it until that work is over. */
GstCudetBlock *gst_cudet_pool_acquire (GstCudetPool *pool, CudetMemoryKind kind, size_t size, GError **error);
GstCudetBlock *gst_cudet_block_ref (GstCudetBlock *block);
void gst_cudet_block_unref (GstCudetBlock *block);

/* Lets an element upstream put its frames in pinned blocks, which upload without a copy on the host. */
GstAllocator *gst_cudet_pool_pinned_allocator (GstCudetPool *pool);

/* A buffer of `size` bytes at `data`, which lies in the block. Mapping it waits until it is written. An ordinary map
 * of a GPU's memory copies it to the host, once; one with GST_MAP_CUDA gives the device's address. */
GstBuffer *gst_cudet_block_wrap (GstCudetBlock *block, void *data, size_t size, GstMemoryFlags flags);
/* The block behind such memory, or NULL for any other. `data`, which is optional, is set to the memory's start. */
GstCudetBlock *gst_cudet_memory_block (GstMemory *memory, guint8 **data);
