#include "memory.h"

#include <string.h>

/* A block of a size that nobody has asked for in this many requests is left over from another stream format. */
#define STALE_AFTER_REQUESTS 64

struct GstCudetPool {
  CudetDevice *device;
  GstCudaContext *context;

  GMutex lock;
  GPtrArray *idle; /* the most recently used come last; NULL once the pool is closed */
  guint64 requests;

  GMutex download_lock;
  CudetStream *download_stream;
};

static void
pool_clear (gpointer data)
{
  GstCudetPool *pool = data;
  cudet_stream_free (pool->download_stream);
  cudet_device_unref (pool->device);
  g_mutex_clear (&pool->lock);
  g_mutex_clear (&pool->download_lock);
}

static void
block_free (gpointer data)
{
  GstCudetBlock *block = data;
  cudet_event_free (block->written);
  cudet_memory_free (block->pool->device, block->kind, block->data);
  g_atomic_rc_box_release_full (block->pool, pool_clear);
  g_free (block);
}

static GstCudetBlock *
block_new (GstCudetPool *pool, CudetMemoryKind kind, size_t size, GError **error)
{
  GstCudetBlock *block = g_new (GstCudetBlock, 1);
  *block = (GstCudetBlock) { g_atomic_rc_box_acquire (pool), pool->context, kind, .size = size };
  if (!(block->written = cudet_event_new (pool->device, error)) ||
      !(block->data = cudet_memory_new (pool->device, kind, size, error)))
    g_clear_pointer (&block, block_free);
  return block;
}

GstCudetPool *
gst_cudet_pool_new (CudetDevice *device, GstCudaContext *context)
{
  GstCudetPool *pool = g_atomic_rc_box_new0 (GstCudetPool);
  pool->device = cudet_device_ref (device);
  pool->context = context;
  pool->idle = g_ptr_array_new_with_free_func (block_free);
  g_mutex_init (&pool->lock);
  g_mutex_init (&pool->download_lock);
  return pool;
}

void
gst_cudet_pool_close (GstCudetPool *pool)
{
  g_mutex_lock (&pool->lock);
  GPtrArray *idle = g_steal_pointer (&pool->idle);
  g_mutex_unlock (&pool->lock);
  g_ptr_array_unref (idle);
  g_atomic_rc_box_release_full (pool, pool_clear);
}

/* Eight sizes to the octave, so that inputs whose size varies still find their blocks again. */
static size_t
size_class (size_t size)
{
  const size_t step = (size_t) 1 << (MAX (g_bit_storage (size), 12) - 4);
  return CUDET_ROUND_UP (MAX (size, 1), step);
}

static GstCudetBlock *
take_idle (GstCudetPool *pool, CudetMemoryKind kind, size_t size)
{
  for (guint i = pool->idle->len; i-- > 0;) {
    const GstCudetBlock *block = pool->idle->pdata[i];
    if (block->kind == kind && block->size == size)
      return g_ptr_array_steal_index (pool->idle, i);
  }
  /* Freeing stalls a GPU as allocating does, so it waits for a moment when the pool must grow anyway. */
  for (guint i = pool->idle->len; i-- > 0;) {
    const GstCudetBlock *block = pool->idle->pdata[i];
    if (pool->requests - block->last_use > STALE_AFTER_REQUESTS)
      g_ptr_array_remove_index (pool->idle, i);
  }
  return NULL;
}

GstCudetBlock *
gst_cudet_pool_acquire (GstCudetPool *pool, CudetMemoryKind kind, size_t size, GError **error)
{
  size = size_class (size);
  g_mutex_lock (&pool->lock);
  pool->requests++;
  GstCudetBlock *block = pool->idle ? take_idle (pool, kind, size) : NULL;
  g_mutex_unlock (&pool->lock);

  if (!block && !(block = block_new (pool, kind, size, error)))
    return NULL;
  g_atomic_ref_count_init (&block->references);
  return block;
}

GstCudetBlock *
gst_cudet_block_ref (GstCudetBlock *block)
{
  g_atomic_ref_count_inc (&block->references);
  return block;
}

void
gst_cudet_block_unref (GstCudetBlock *block)
{
  if (!g_atomic_ref_count_dec (&block->references))
    return;
  /* Once the block is on the list, a close on another thread may free it, and the pool with it. */
  GstCudetPool *pool = g_atomic_rc_box_acquire (block->pool);
  g_mutex_lock (&pool->lock);
  block->last_use = pool->requests;
  if (pool->idle)
    g_ptr_array_add (pool->idle, g_steal_pointer (&block));
  g_mutex_unlock (&pool->lock);
  g_clear_pointer (&block, block_free);
  g_atomic_rc_box_release_full (pool, pool_clear);
}

/* A part that is shared from another has only `memory`, whose parent is the whole. */
typedef struct {
  GstMemory memory;
  GstCudetBlock *block;
  guint8 *data;
  GstCudetBlock *download;
} Memory;

typedef struct {
  GstAllocator parent;
  GstCudetPool *pool; /* NULL for the one that only wraps blocks */
} GstCudetAllocator;
typedef GstAllocatorClass GstCudetAllocatorClass;
G_DEFINE_TYPE (GstCudetAllocator, gst_cudet_allocator, GST_TYPE_ALLOCATOR)

static Memory *
whole_of (GstMemory *memory)
{
  return (Memory *) (memory->parent ? memory->parent : memory);
}

static guint8 *
download (Memory *whole, GError **error)
{
  GstCudetPool *pool = whole->block->pool;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&pool->download_lock);
  if (whole->download)
    return whole->download->data;
  if (!pool->download_stream && !(pool->download_stream = cudet_stream_new (pool->device, error)))
    return NULL;

  GstCudetBlock *copy = gst_cudet_pool_acquire (pool, CUDET_MEMORY_PINNED, whole->memory.maxsize, error);
  if (!copy)
    return NULL;
  if (!cudet_copy (pool->download_stream, copy->data, whole->data, whole->memory.maxsize, error) ||
      !cudet_stream_wait (pool->download_stream, error)) {
    gst_cudet_block_unref (copy);
    return NULL;
  }
  whole->download = copy;
  return copy->data;
}

static gpointer
memory_map (GstMemory *memory, G_GNUC_UNUSED gsize size, GstMapFlags flags)
{
  Memory *whole = whole_of (memory);
  const GstCudetBlock *block = whole->block;
  if (!block->context)
    return whole->data;

  g_autoptr (GError) error = NULL;
  guint8 *data = NULL;
  if (cudet_event_wait (block->written, &error))
    data = block->kind == CUDET_MEMORY_PINNED || (flags & GST_MAP_CUDA) ? whole->data : download (whole, &error);
  if (!data)
    GST_ERROR ("cannot map memory: %s", error->message);
  return data;
}

static void
memory_unmap (G_GNUC_UNUSED GstMemory *memory)
{
}

static GstMemory *
memory_share (GstMemory *memory, gssize offset, gssize size)
{
  Memory *part = g_new0 (Memory, 1);
  gst_memory_init (&part->memory, GST_MEMORY_FLAG_READONLY, memory->allocator, &whole_of (memory)->memory,
      memory->maxsize, memory->align, memory->offset + offset, size < 0 ? memory->size - offset : (gsize) size);
  return &part->memory;
}

static void
memory_free (G_GNUC_UNUSED GstAllocator *allocator, GstMemory *memory)
{
  Memory *self = (Memory *) memory;
  g_clear_pointer (&self->download, gst_cudet_block_unref);
  g_clear_pointer (&self->block, gst_cudet_block_unref);
  g_free (self);
}

static GstMemory *
allocate_pinned (GstAllocator *allocator, gsize size, GstAllocationParams *params)
{
  GstCudetPool *pool = ((GstCudetAllocator *) allocator)->pool;
  const gsize whole_size = params->prefix + size + params->padding;
  GstCudetBlock *block =
      pool ? gst_cudet_pool_acquire (pool, CUDET_MEMORY_PINNED, whole_size + params->align, NULL) : NULL;
  if (!block)
    return gst_allocator_alloc (NULL, size, params);

  Memory *whole = g_new (Memory, 1);
  *whole = (Memory) { .block = block, .data = block->data + (-(guintptr) block->data & params->align) };
  gst_memory_init (&whole->memory, params->flags, allocator, NULL, whole_size, params->align, params->prefix, size);
  memset (whole->data, 0, params->prefix);
  memset (whole->data + params->prefix + size, 0, params->padding);
  return &whole->memory;
}

static void
allocator_finalize (GObject *object)
{
  GstCudetPool *pool = ((GstCudetAllocator *) object)->pool;
  if (pool)
    g_atomic_rc_box_release_full (pool, pool_clear);
  G_OBJECT_CLASS (gst_cudet_allocator_parent_class)->finalize (object);
}

static void
gst_cudet_allocator_class_init (GstCudetAllocatorClass *class)
{
  G_OBJECT_CLASS (class)->finalize = allocator_finalize;
  class->alloc = allocate_pinned;
  class->free = memory_free;
}

static void
gst_cudet_allocator_init (GstCudetAllocator *self)
{
  self->parent.mem_type = "CudetMemory";
  self->parent.mem_map = memory_map;
  self->parent.mem_unmap = memory_unmap;
  self->parent.mem_share = memory_share;
}

GstAllocator *
gst_cudet_pool_pinned_allocator (GstCudetPool *pool)
{
  GstCudetAllocator *allocator = g_object_new (gst_cudet_allocator_get_type (), NULL);
  allocator->pool = g_atomic_rc_box_acquire (pool);
  return gst_object_ref_sink (allocator);
}

static GstAllocator *
wrapping_allocator (void)
{
  static GstAllocator *allocator;
  if (g_once_init_enter (&allocator)) {
    GstAllocator *made = gst_object_ref_sink (g_object_new (gst_cudet_allocator_get_type (), NULL));
    GST_OBJECT_FLAG_SET (made, GST_OBJECT_FLAG_MAY_BE_LEAKED);
    g_once_init_leave (&allocator, made);
  }
  return allocator;
}

GstBuffer *
gst_cudet_block_wrap (GstCudetBlock *block, void *data, size_t size, GstMemoryFlags flags)
{
  Memory *whole = g_new (Memory, 1);
  *whole = (Memory) { .block = gst_cudet_block_ref (block), .data = data };
  /* What is written to the host's copy would never reach the GPU, so a writer gets memory of its own. */
  if (block->context)
    flags |= GST_MEMORY_FLAG_READONLY;
  gst_memory_init (&whole->memory, flags, wrapping_allocator (), NULL, size, 0, 0, size);

  GstBuffer *buffer = gst_buffer_new ();
  gst_buffer_append_memory (buffer, &whole->memory);
  return buffer;
}

GstCudetBlock *
gst_cudet_memory_block (GstMemory *memory, guint8 **data)
{
  if (!G_TYPE_CHECK_INSTANCE_TYPE (memory->allocator, gst_cudet_allocator_get_type ()))
    return NULL;
  if (data)
    *data = whole_of (memory)->data + memory->offset;
  return whole_of (memory)->block;
}
