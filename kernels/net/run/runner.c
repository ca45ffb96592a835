/* Runs a network on one stream, and changes to float32 if float16 is not enough. */
#include "net/loaded.h"
#include "program.h"

/* All that depends on the precision. */
typedef struct {
  CudetProgram *program;
  CudetBinding binding;
  CudetGraph *graph;
  gboolean uses_half;
} Setup;

struct CudetRunner {
  CudetStream *stream;
  CudetNet *net;
  Setup *setup;
  /* On a GPU only. */
  uint32_t *overflow;      /* pinned */
  ptrdiff_t *output_shift; /* on the device */
  void *last_outputs;
};

static void
setup_free (Setup *setup)
{
  g_clear_pointer (&setup->graph, cudet_graph_free);
  cudet_memory_free (setup->program->device, CUDET_MEMORY_DEVICE, setup->binding.blocks[CUDET_BLOCK_ARENA]);
  cudet_program_free (setup->program);
  g_free (setup);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Setup, setup_free)

static gboolean
set_up (CudetRunner *runner, gboolean uses_half, GError **error)
{
  CudetDevice *device = cudet_stream_device (runner->stream);
  CudetProgram *program = cudet_program_new (device, runner->net->graph, runner->net->outputs, uses_half, error);
  if (!program)
    return FALSE;
  g_autoptr (Setup) setup = g_new0 (Setup, 1);
  const CudetPlan *plan = program->plan;
  char *arena = cudet_memory_new (device, CUDET_MEMORY_DEVICE, plan->block_sizes[CUDET_BLOCK_ARENA], error);
  setup->program = program;
  setup->uses_half = uses_half;
  /* A recorded graph has the outputs at the arena's address, and shifts them from there. */
  setup->binding =
      (CudetBinding) { program, { arena, program->constants, arena }, runner->output_shift, runner->overflow };
  CudetGraphParams steps = { (int) plan->steps->len, cudet_binding_call, (GArray *const *) plan->follows->pdata,
    &setup->binding };
  if (!arena || !(setup->graph = cudet_graph_new (runner->stream, &steps, error)))
    return FALSE;
  g_clear_pointer (&runner->setup, setup_free);
  runner->setup = g_steal_pointer (&setup);
  runner->last_outputs = NULL;
  return TRUE;
}

static gboolean
allocate_for_gpu (CudetRunner *runner, GError **error)
{
  CudetDevice *device = cudet_stream_device (runner->stream);
  runner->overflow = cudet_memory_new (device, CUDET_MEMORY_PINNED, sizeof *runner->overflow, error);
  if (!runner->overflow)
    return FALSE;
  *runner->overflow = 0;
  runner->output_shift = cudet_memory_new (device, CUDET_MEMORY_DEVICE, sizeof *runner->output_shift, error);
  return runner->output_shift != NULL;
}

CudetRunner *
cudet_runner_new (CudetStream *stream, CudetNet *net, CudetPrecision precision, GError **error)
{
  g_autoptr (CudetRunner) runner = g_new0 (CudetRunner, 1);
  runner->stream = stream;
  runner->net = cudet_net_ref (net);
  gboolean on_gpu = cudet_stream_is_cuda (stream);
  if ((!on_gpu || allocate_for_gpu (runner, error)) &&
      set_up (runner, on_gpu && precision != CUDET_PRECISION_FP32 && cudet_weights_fit_half (net->graph), error))
    return g_steal_pointer (&runner);
  cudet_net_name_file (net, error);
  return NULL;
}

void
cudet_runner_free (CudetRunner *runner)
{
  if (!runner)
    return;
  CudetDevice *device = cudet_stream_device (runner->stream);
  cudet_stream_wait (runner->stream, NULL);
  g_clear_pointer (&runner->setup, setup_free);
  cudet_memory_free (device, CUDET_MEMORY_PINNED, runner->overflow);
  cudet_memory_free (device, CUDET_MEMORY_DEVICE, runner->output_shift);
  cudet_net_unref (runner->net);
  g_free (runner);
}

void *
cudet_runner_input (const CudetRunner *runner, CudetInputInfo *info)
{
  const CudetPlan *plan = runner->setup->program->plan;
  cudet_net_input_size (runner->net, &info->width, &info->height, &info->channels);
  info->pixel_pitch = plan->input_pitch;
  info->type = plan->input.type;
  return cudet_binding_address (&runner->setup->binding, &plan->input);
}

static gboolean
aim_at (CudetRunner *runner, void *outputs, GError **error)
{
  char **blocks = runner->setup->binding.blocks;
  if (!runner->output_shift) {
    blocks[CUDET_BLOCK_OUTPUTS] = outputs;
  } else if (outputs != runner->last_outputs) {
    ptrdiff_t shift = (ptrdiff_t) ((uintptr_t) outputs - (uintptr_t) blocks[CUDET_BLOCK_OUTPUTS]);
    if (!cudet_copy (runner->stream, runner->output_shift, &shift, sizeof shift, error))
      return FALSE;
    runner->last_outputs = outputs;
  }
  return TRUE;
}

gboolean
cudet_runner_run (CudetRunner *runner, void *outputs, GError **error)
{
  return aim_at (runner, outputs, error) && cudet_graph_run (runner->setup->graph, error);
}

GArray *
cudet_runner_profile (CudetRunner *runner, void *outputs, GError **error)
{
  return aim_at (runner, outputs, error) ? cudet_binding_profile (runner->stream, &runner->setup->binding, error)
                                         : NULL;
}

gboolean
cudet_runner_finish (CudetRunner *runner, gboolean *run_again, GError **error)
{
  *run_again = FALSE;
  if (!cudet_stream_wait (runner->stream, error))
    return FALSE;
  *run_again = runner->setup->uses_half && *runner->overflow;
  if (!*run_again || set_up (runner, FALSE, error))
    return TRUE;
  cudet_net_name_file (runner->net, error);
  return FALSE;
}

CudetPrecision
cudet_runner_precision (const CudetRunner *runner)
{
  return runner->setup->uses_half ? CUDET_PRECISION_AUTO : CUDET_PRECISION_FP32;
}
