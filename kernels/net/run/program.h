/* A plan with its weights on one device. It never changes, and holds nothing of any one run. */
#pragma once

#include "conv/conv.h"
#include "net/plan/plan.h"

typedef struct {
  CudetDevice *device;
  CudetPlan *plan;
  CudetConv **convs; /* by step */
  void *constants;
  gboolean uses_half;
} CudetProgram;

CudetProgram *cudet_program_new (CudetDevice *device, const CudetNetGraph *graph, const CudetOutputInfo *outputs,
    gboolean uses_half, GError **error);
void cudet_program_free (CudetProgram *program);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (CudetProgram, cudet_program_free)

/* Whether float16 can hold every convolution's weights. */
gboolean cudet_weights_fit_half (const CudetNetGraph *graph);

/* Whether one call of the step's convolution can take all the pictures of a batch. */
gboolean cudet_program_joins_batch (const CudetProgram *program, const CudetStep *step);

/* The memory of a run. Each picture of a batch has an arena of its own, right behind the one before. */
typedef struct {
  const CudetProgram *program;
  char *blocks[CUDET_BLOCKS];
  int batch; /* one on the CPU */
  /* On a GPU only: see CudetMap. */
  const ptrdiff_t *output_shifts;
  uint32_t *overflow;
} CudetBinding;

/* profile.c: see cudet_runner_profile (). */
GArray *cudet_binding_profile (CudetStream *stream, CudetBinding *binding, GError **error);

/* calls.c */
void *cudet_binding_address (const CudetBinding *binding, const CudetView *view, int picture);
/* Queues one step of the plan. `data` is a CudetBinding. */
gboolean cudet_binding_call (CudetStream *stream, int index, void *data, GError **error);
