/* A plan with its weights on one device. It never changes, and holds nothing of any one run. */
#pragma once

#include "conv/conv.h"
#include "net/plan/plan.h"

typedef struct {
  CudetDevice *device;
  CudetPlan *plan;
  CudetConv **convs; /* by step */
  void *constants;
} CudetProgram;

CudetProgram *cudet_program_new (CudetDevice *device, const CudetNetGraph *graph, const CudetOutputInfo *outputs,
    gboolean uses_half, GError **error);
void cudet_program_free (CudetProgram *program);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (CudetProgram, cudet_program_free)

/* Whether float16 can hold every convolution's weights. */
gboolean cudet_weights_fit_half (const CudetNetGraph *graph);

/* The memory of one stream's runs. */
typedef struct {
  const CudetProgram *program;
  char *blocks[CUDET_BLOCKS];
  /* On a GPU only: see CudetMap. */
  const ptrdiff_t *output_shift;
  uint32_t *overflow;
} CudetBinding;

/* profile.c: see cudet_runner_profile (). */
GArray *cudet_binding_profile (CudetStream *stream, CudetBinding *binding, GError **error);

/* calls.c */
void *cudet_binding_address (const CudetBinding *binding, const CudetView *view);
/* Queues one step of the plan. `data` is a CudetBinding. */
gboolean cudet_binding_call (CudetStream *stream, int index, void *data, GError **error);
