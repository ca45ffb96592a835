#include "lane.h"

#define MAX_BYTES ((size_t) 1 << 30)

struct CudetLane {
  CudetInputInfo input;
  int capacity, limit;
  /* On a GPU the graphs have the outputs at the arena's address, and shift them from there. */
  CudetBinding binding;
  CudetGraph *graphs[CUDET_MAX_BATCH + 1]; /* by the size of the batch */
  ptrdiff_t shifts[CUDET_MAX_BATCH];
  gboolean shifts_changed;
};

CudetLane *
cudet_lane_new (const CudetProgram *program, const CudetInputInfo *input)
{
  CudetLane *lane = g_new0 (CudetLane, 1);
  lane->input = *input;
  lane->binding = (CudetBinding) { .program = program, .blocks[CUDET_BLOCK_CONSTANTS] = program->constants };
  size_t arena = program->plan->block_sizes[CUDET_BLOCK_ARENA];
  lane->limit = cudet_device_is_cuda (program->device) ? CUDET_MAX_BATCH : 1;
  while (lane->limit > 1 && lane->limit * arena > MAX_BYTES)
    lane->limit /= 2;
  return lane;
}

static void
drop_arena (CudetLane *lane)
{
  for (size_t i = 0; i < G_N_ELEMENTS (lane->graphs); i++)
    g_clear_pointer (&lane->graphs[i], cudet_graph_free);
  cudet_memory_free (lane->binding.program->device, CUDET_MEMORY_DEVICE, lane->binding.blocks[CUDET_BLOCK_ARENA]);
}

void
cudet_lane_free (CudetLane *lane)
{
  drop_arena (lane);
  cudet_memory_free (lane->binding.program->device, CUDET_MEMORY_PINNED, lane->binding.overflow);
  g_free (lane);
}

int
cudet_lane_limit (const CudetLane *lane)
{
  return lane->limit;
}

static gboolean
grow (CudetLane *lane, int batch, GError **error)
{
  CudetBinding *binding = &lane->binding;
  CudetDevice *device = binding->program->device;
  if (!binding->overflow &&
      !(binding->overflow = cudet_memory_new (device, CUDET_MEMORY_PINNED, sizeof *binding->overflow, error)))
    return FALSE;
  int capacity = batch == 1 ? 1 : 1 << g_bit_storage (batch - 1);
  size_t arenas = capacity * binding->program->plan->block_sizes[CUDET_BLOCK_ARENA];
  char *memory = cudet_memory_new (device, CUDET_MEMORY_DEVICE, arenas + sizeof lane->shifts, error);
  if (!memory)
    return FALSE;
  drop_arena (lane);
  binding->blocks[CUDET_BLOCK_ARENA] = binding->blocks[CUDET_BLOCK_OUTPUTS] = memory;
  binding->output_shifts = cudet_device_is_cuda (device) ? (const ptrdiff_t *) (memory + arenas) : NULL;
  lane->shifts_changed = binding->output_shifts != NULL;
  lane->capacity = capacity;
  return TRUE;
}

gboolean
cudet_lane_reserve (CudetLane *lane, int batch, GError **error)
{
  if (batch <= lane->capacity || grow (lane, batch, error))
    return TRUE;
  lane->limit = lane->capacity;
  return FALSE;
}

gboolean
cudet_lane_record (CudetLane *lane, CudetStream *stream, int batch, GError **error)
{
  const CudetPlan *plan = lane->binding.program->plan;
  CudetGraphParams steps = { (int) plan->steps->len, cudet_binding_call, (GArray *const *) plan->follows->pdata,
    &lane->binding };
  lane->binding.batch = batch;
  return lane->graphs[batch] || (lane->graphs[batch] = cudet_graph_new (stream, &steps, error));
}

gboolean
cudet_lane_put (CudetLane *lane, CudetStream *stream, int slot, const CudetPicture *picture, GError **error)
{
  CudetBinding *binding = &lane->binding;
  if (binding->output_shifts) {
    ptrdiff_t shift = (ptrdiff_t) ((uintptr_t) picture->outputs - (uintptr_t) binding->blocks[CUDET_BLOCK_OUTPUTS]);
    lane->shifts_changed |= shift != lane->shifts[slot];
    lane->shifts[slot] = shift;
  } else {
    binding->blocks[CUDET_BLOCK_OUTPUTS] = picture->outputs;
  }
  void *input = cudet_binding_address (binding, &binding->program->plan->input, slot);
  return !picture->fill || picture->fill (stream, input, &lane->input, picture->data, error);
}

static gboolean
send_shifts (CudetLane *lane, CudetStream *stream, GError **error)
{
  if (lane->shifts_changed)
    lane->shifts_changed =
        !cudet_copy (stream, (void *) lane->binding.output_shifts, lane->shifts, sizeof lane->shifts, error);
  return !lane->shifts_changed;
}

gboolean
cudet_lane_run (CudetLane *lane, CudetStream *stream, int batch, gboolean *overflowed, GError **error)
{
  *lane->binding.overflow = 0;
  gboolean is_queued = cudet_lane_record (lane, stream, batch, error) && send_shifts (lane, stream, error) &&
      cudet_graph_run_on (lane->graphs[batch], stream, error);
  /* Even after a failure, nothing may still read the frames or write the lane. */
  gboolean is_done = cudet_stream_wait (stream, is_queued ? error : NULL);
  *overflowed = *lane->binding.overflow != 0;
  return is_queued && is_done;
}

GArray *
cudet_lane_profile (CudetLane *lane, CudetStream *stream, GError **error)
{
  lane->binding.batch = 1;
  return send_shifts (lane, stream, error) ? cudet_binding_profile (stream, &lane->binding, error) : NULL;
}
