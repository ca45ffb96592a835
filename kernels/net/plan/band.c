#include "band.h"

int
cudet_step_row_unit (const CudetStep *step)
{
  return cudet_node_is (step->node, CUDET_NODE_CONV) ? cudet_conv_row_unit (&step->node->conv) : 1;
}

int
cudet_chain_window_owner (CudetChain chain, const CudetView *view)
{
  for (int i = 0; view->buffer != CUDET_NO_BUFFER && i < chain.length - 1; i++)
    if (chain.steps[i].output.buffer == view->buffer)
      return i;
  return -1;
}

static gboolean
keeps_rows (const CudetStep *step)
{
  return !step->node || step->node->kind == CUDET_NODE_MAP || step->node->kind == CUDET_NODE_PICK;
}

/* Of the first input. `rows` may go beyond the picture. */
static CudetRange
rows_read (const CudetStep *step, CudetRange rows)
{
  const CudetNode *node = step->node;
  if (keeps_rows (step))
    return rows;
  if (node->kind == CUDET_NODE_RESIZE) {
    const CudetTap *taps = g_bytes_get_data (node->data, NULL);
    CudetTap top = taps[MIN (rows.first, step->shape.dims[2] - 1)], bottom = taps[MAX (rows.end - 1, 0)];
    return (CudetRange) { top.first, MAX (bottom.first, bottom.second) + 1 };
  }
  const CudetConvParams *conv = &node->conv;
  CudetWindow window = node->kind == CUDET_NODE_POOL
      ? node->pool.y
      : (CudetWindow) { conv->kernel_height, conv->stride_y, conv->dilation_y, conv->pad_top, conv->pad_bottom };
  int64_t first = (int64_t) rows.first * window.stride - window.pad_before, height = node->inputs[0]->shape.dims[2];
  int64_t end = first + (int64_t) (cudet_range_length (rows) - 1) * window.stride +
      (int64_t) (window.size - 1) * window.dilation + 1;
  return (CudetRange) { (int) CLAMP (first, 0, height), (int) CLAMP (end, 0, height) };
}

static void
widen (CudetBand *band, int owner, CudetRange rows)
{
  if (owner >= 0)
    band->windows[owner] =
        (CudetRange) { MIN (band->windows[owner].first, rows.first), MAX (band->windows[owner].end, rows.end) };
}

CudetBand
cudet_band_find (CudetChain chain, CudetRange rows, const CudetBand *above)
{
  CudetBand band = { 0 };
  for (int i = 0; i < chain.length; i++)
    band.windows[i].first = G_MAXINT;
  for (int i = chain.length - 1; i >= 0; i--) {
    const CudetStep *step = &chain.steps[i];
    int owner = cudet_chain_window_owner (chain, &step->output), unit = cudet_step_row_unit (step);
    CudetRange wanted = owner < 0 ? rows : band.windows[owner], *own = &band.rows[i];
    int first = MAX (wanted.first / unit * unit, above ? above->rows[i].end : 0),
        end = CUDET_ROUND_UP (wanted.end, unit);
    own->end = MIN (end, (int) step->shape.dims[2]);
    own->first = MIN (first, own->end);
    widen (&band, owner, *own);
    for (size_t input = 0; input < G_N_ELEMENTS (step->inputs); input++)
      widen (&band, cudet_chain_window_owner (chain, &step->inputs[input]),
          input == 0 ? rows_read (step, (CudetRange) { own->first, end }) : *own);
  }
  return band;
}

void
cudet_band_slide (const CudetPlan *plan, CudetChain chain, const CudetBand *above, const CudetBand *band, char *windows)
{
  for (int i = 0; i < chain.length; i++) {
    const CudetView *view = &chain.steps[i].output;
    int gone = band->windows[i].first - above->windows[i].first, kept = above->windows[i].end - band->windows[i].first;
    if (gone > 0 && kept > 0) {
      char *window = windows + cudet_plan_buffer (plan, view)->offset;
      size_t row = view->strides[2] * sizeof (float);
      memmove (window, window + gone * row, kept * row);
    }
  }
}

static void
shift (CudetChain chain, const CudetBand *band, CudetView *view, int first_row)
{
  int owner = cudet_chain_window_owner (chain, view);
  view->offset += (first_row - (owner < 0 ? 0 : band->windows[owner].first)) * view->strides[2];
}

CudetStep
cudet_band_step (CudetChain chain, const CudetBand *band, int index)
{
  CudetStep step = chain.steps[index];
  step.first_row = band->rows[index].first;
  step.shape.dims[2] = cudet_range_length (band->rows[index]);
  shift (chain, band, &step.output, cudet_node_is (step.node, CUDET_NODE_CONV) ? 0 : step.first_row);
  if (step.shape.dims[2] == 1)
    step.output.strides[2] = 0;
  for (size_t i = 0; i < G_N_ELEMENTS (step.inputs); i++)
    shift (chain, band, &step.inputs[i], keeps_rows (&step) ? step.first_row : 0);
  return step;
}
