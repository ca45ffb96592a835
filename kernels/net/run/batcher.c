/* There is no worker thread and no timeout. The caller whose picture is first in the queue takes a free lane, and runs
 * all that is waiting on its own stream; the others sleep until their pictures are done. So a lone stream never waits
 * or changes threads, and batches grow just as far as the load makes them. */
#include "batcher.h"

#include "device/threads.h"
#include "net/loaded.h"

/* While one runs, the next batch is being queued in the other. */
#define GPU_LANES 2
/* With only one, a core idles while its lane changes hands: eight streams of a small network lost a fifth. */
#define LANES_A_CORE 4

struct CudetBatcher {
  CudetNet *net;
  CudetProgram *program;
  CudetInputInfo input;

  pthread_mutex_t lock;
  GQueue waiting; /* of Entry */
  GPtrArray *free_lanes;
  int users, lanes, max_lanes;
};

/* One call of cudet_batcher_run (). */
typedef struct {
  pthread_cond_t wake;
  int unfinished;
  gboolean runs_a_batch;
  CudetOutcome outcome;
  GError *error;
} Request;

typedef struct {
  GList link;
  Request *request;
  const CudetPicture *picture;
  gboolean runs_alone;
  GError *error;
} Entry;

typedef struct {
  CudetLane *lane;
  Entry *entries[CUDET_MAX_BATCH];
  int count;
  GError *lack_of_room;
  gboolean overflowed;
} Batch;

static void
batcher_free (CudetBatcher *batcher)
{
  for (guint i = 0; i < batcher->free_lanes->len; i++)
    cudet_lane_free (batcher->free_lanes->pdata[i]);
  g_ptr_array_unref (batcher->free_lanes);
  pthread_mutex_destroy (&batcher->lock);
  cudet_program_free (batcher->program);
  g_free (batcher);
}

CudetLane *
cudet_batcher_new_lane (const CudetBatcher *batcher)
{
  return cudet_lane_new (batcher->program, &batcher->input);
}

/* The first lane is made ready at once, so that a lack of memory shows at start-up. */
static CudetBatcher *
batcher_new (CudetNet *net, CudetStream *stream, gboolean uses_half, GError **error)
{
  CudetProgram *program = cudet_program_new (cudet_stream_device (stream), net->graph, net->outputs, uses_half, error);
  if (!program)
    return NULL;
  CudetBatcher *batcher = g_new (CudetBatcher, 1);
  *batcher = (CudetBatcher) { .net = net,
    .program = program,
    .free_lanes = g_ptr_array_new (),
    .lanes = 1,
    .input = { .pixel_pitch = program->plan->input_pitch, .type = program->plan->input.type } };
  pthread_mutex_init (&batcher->lock, NULL);
  cudet_net_input_size (net, &batcher->input.width, &batcher->input.height, &batcher->input.channels);
  batcher->max_lanes = cudet_stream_is_cuda (stream) ? GPU_LANES : LANES_A_CORE * cudet_core_count ();

  CudetLane *lane = cudet_batcher_new_lane (batcher);
  g_ptr_array_add (batcher->free_lanes, lane);
  if (!cudet_lane_reserve (lane, 1, error) || !cudet_lane_record (lane, stream, 1, error)) {
    batcher_free (batcher);
    return NULL;
  }
  g_ptr_array_add (net->batchers, batcher);
  return batcher;
}

CudetBatcher *
cudet_batcher_join (CudetNet *net, CudetStream *stream, gboolean uses_half, GError **error)
{
  pthread_mutex_lock (&net->batchers_lock);
  CudetBatcher *batcher = NULL;
  for (guint i = 0; i < net->batchers->len; i++) {
    const CudetProgram *program = ((CudetBatcher *) net->batchers->pdata[i])->program;
    if (program->uses_half == uses_half && cudet_device_equal (program->device, cudet_stream_device (stream)))
      batcher = net->batchers->pdata[i];
  }
  if (batcher || (batcher = batcher_new (net, stream, uses_half, error))) {
    pthread_mutex_lock (&batcher->lock);
    batcher->users++;
    pthread_mutex_unlock (&batcher->lock);
  }
  pthread_mutex_unlock (&net->batchers_lock);
  return batcher;
}

void
cudet_batcher_leave (CudetBatcher *batcher)
{
  CudetNet *net = batcher->net;
  pthread_mutex_lock (&net->batchers_lock);
  pthread_mutex_lock (&batcher->lock);
  int users = --batcher->users;
  /* With more lanes than users, one at least is free. */
  g_autoptr (CudetLane) spare = batcher->lanes > users ? g_ptr_array_steal_index (batcher->free_lanes, 0) : NULL;
  batcher->lanes -= spare != NULL;
  pthread_mutex_unlock (&batcher->lock);
  g_clear_pointer (&spare, cudet_lane_free);
  if (users == 0) {
    g_ptr_array_remove (net->batchers, batcher);
    batcher_free (batcher);
  }
  pthread_mutex_unlock (&net->batchers_lock);
}

gboolean
cudet_batcher_uses_half (const CudetBatcher *batcher)
{
  return batcher->program->uses_half;
}

/* The entry whose caller may start a batch now, or NULL. A caller that is busy with some of its pictures is passed
 * over, or the rest of them would keep every other stream from the free lanes. */
static Entry *
next_start (const CudetBatcher *batcher)
{
  gboolean has_lane = batcher->free_lanes->len > 0 || batcher->lanes < batcher->max_lanes;
  for (const GList *link = batcher->waiting.head; has_lane && link; link = link->next)
    if (!((Entry *) link->data)->request->runs_a_batch)
      return link->data;
  return NULL;
}

static void
wake_next_leader (const CudetBatcher *batcher)
{
  const Entry *start = next_start (batcher);
  if (start)
    pthread_cond_signal (&start->request->wake);
}

static Batch
take_batch (CudetBatcher *batcher, Entry *start)
{
  GPtrArray *free_lanes = batcher->free_lanes;
  batcher->lanes += free_lanes->len == 0;
  Batch batch = { .lane = free_lanes->len ? g_ptr_array_steal_index (free_lanes, free_lanes->len - 1)
                                          : cudet_batcher_new_lane (batcher) };
  /* Each size needs a graph of its own, so the large ones come in steps. */
  int size = MIN ((int) g_list_length (&start->link), MAX (cudet_lane_limit (batch.lane), 1));
  size -= size > 8 ? size % 4 : 0;
  GList *next = &start->link;
  do {
    Entry *entry = batch.entries[batch.count++] = next->data;
    next = next->next;
    g_queue_unlink (&batcher->waiting, &entry->link);
  } while (batch.count < size && !start->runs_alone && !((Entry *) next->data)->runs_alone);
  return batch;
}

/* A picture that cannot be put in fails by itself. */
static void
run_batch (Batch *batch, CudetStream *stream)
{
  gboolean has_room = cudet_lane_reserve (batch->lane, batch->count, &batch->lack_of_room);
  int slots = 0;
  for (int i = 0; has_room && i < batch->count; i++)
    slots +=
        cudet_lane_put (batch->lane, stream, slots, batch->entries[i]->picture, &batch->entries[i]->error) != FALSE;
  g_autoptr (GError) error = NULL;
  if (slots == 0)
    cudet_stream_wait (stream, NULL);
  else if (!cudet_lane_run (batch->lane, stream, slots, &batch->overflowed, &error))
    for (int i = 0; i < batch->count; i++)
      if (!batch->entries[i]->error)
        batch->entries[i]->error = g_error_copy (error);
}

static void
finish_entry (Entry *entry, const Batch *batch)
{
  Request *request = entry->request;
  request->outcome.overflowed |= batch->overflowed && !entry->error;
  if (!request->error)
    request->error = g_steal_pointer (&entry->error);
  g_clear_error (&entry->error);
  if (--request->unfinished == 0)
    pthread_cond_signal (&request->wake);
}

/* Without memory to grow, the streams make do with what there is. The pictures of a batch that overflowed run again one
 * by one, to find whose it was. */
static void
finish_batch (CudetBatcher *batcher, Batch *batch)
{
  if (cudet_lane_limit (batch->lane) > 0) {
    g_ptr_array_add (batcher->free_lanes, batch->lane);
  } else {
    cudet_lane_free (batch->lane);
    batcher->lanes--;
    batcher->max_lanes = MAX (batcher->lanes, 1);
  }
  for (int i = batch->count - 1; i >= 0; i--) {
    Entry *entry = batch->entries[i];
    entry->runs_alone |= batch->overflowed;
    int *largest = &entry->request->outcome.largest_batch;
    *largest = MAX (*largest, batch->lack_of_room ? 0 : batch->count);
    if (batcher->lanes == 0)
      entry->error = g_error_copy (batch->lack_of_room);
    if (!entry->error && (batch->lack_of_room || (batch->overflowed && batch->count > 1)))
      g_queue_push_head_link (&batcher->waiting, &entry->link);
    else
      finish_entry (entry, batch);
  }
  g_clear_error (&batch->lack_of_room);
}

gboolean
cudet_batcher_run (CudetBatcher *batcher, CudetStream *stream, const CudetPicture *pictures, int count,
    CudetOutcome *outcome, GError **error)
{
  pthread_mutex_lock (&batcher->lock);
  /* Another stream may run these pictures, and must not be kept waiting for their upload or their decoder. */
  if (count > 1 || batcher->users > 1) {
    pthread_mutex_unlock (&batcher->lock);
    if (!cudet_stream_wait (stream, error))
      return FALSE;
    pthread_mutex_lock (&batcher->lock);
  }
  Request request = { .wake = PTHREAD_COND_INITIALIZER, .unfinished = count };
  g_autofree Entry *entries = g_new (Entry, count);
  for (int i = 0; i < count; i++) {
    entries[i] = (Entry) { .link.data = &entries[i], .request = &request, .picture = &pictures[i] };
    g_queue_push_tail_link (&batcher->waiting, &entries[i].link);
  }
  while (request.unfinished) {
    Entry *start = next_start (batcher);
    if (!start || start->request != &request) {
      pthread_cond_wait (&request.wake, &batcher->lock);
      continue;
    }
    Batch batch = take_batch (batcher, start);
    request.runs_a_batch = TRUE;
    wake_next_leader (batcher);
    pthread_mutex_unlock (&batcher->lock);
    run_batch (&batch, stream);
    pthread_mutex_lock (&batcher->lock);
    request.runs_a_batch = FALSE;
    finish_batch (batcher, &batch);
    wake_next_leader (batcher);
  }
  pthread_mutex_unlock (&batcher->lock);
  pthread_cond_destroy (&request.wake);
  *outcome = request.outcome;
  if (request.error)
    g_propagate_error (error, request.error);
  return !request.error;
}
