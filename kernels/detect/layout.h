/* Finds where a model's output tensors hold its boxes, scores and landmarks, once a recipe has said how those are
 * coded. The sizes, the classes and the grids all come from the tensors. */
#pragma once

#include "detect/recipe.h"
#include "net/trace.h"

typedef struct {
  const CudetTensorInfo *tensors;
  int count;
  int width, height;   /* of the model's input */
  const CudetNet *net; /* NULL for another element's tensors */
} CudetOutputs;

/* Which axis of a tensor counts its anchors. */
typedef enum {
  CUDET_READ_ROWS,   /* [anchors, values], or NHWC */
  CUDET_READ_PLANES, /* [values, anchors], or NCHW */
  CUDET_READ_LONGER, /* the longer one of each tensor */
} CudetReading;

/* What an anchor carries besides its box and its scores. */
typedef enum {
  CUDET_EXTRAS_NONE,
  CUDET_EXTRAS_LANDMARKS,
  CUDET_EXTRAS_MASK_WEIGHTS,
  CUDET_EXTRAS_ANGLE,
  CUDET_EXTRAS_UNKNOWN,
} CudetExtras;

typedef struct {
  CudetHead head;
  CudetExtras extras;
  int extra_values;
  int prototypes; /* the tensor that mask weights apply to, or -1 */
} CudetHeadLayout;

/* The error says what does not fit, as the end of a sentence. */
gboolean cudet_lay_out (const CudetOutputs *outputs, const CudetRecipe *recipe, const CudetHeadParts *parts,
    CudetReading reading, CudetHeadLayout *layout, GError **error);

/* Finds doubling strides whose grids have that many cells in all, and returns their number, or zero. */
int cudet_find_strides (const CudetOutputs *outputs, int cells, int strides[CUDET_MAX_LEVELS]);

/* One value of one of a level's anchors. Without a network its origin is unknown. */
CudetTrace cudet_outputs_trace (const CudetOutputs *outputs, CudetField field, int anchor, int value);
/* Whether the model's metadata has that value. */
gboolean cudet_outputs_state (const CudetOutputs *outputs, const char *key, const char *value);
/* Their shapes, for a message and g_free (). */
char *cudet_outputs_describe (const CudetOutputs *outputs);
