/* Checks a call, and states it as one problem for either back end. */
#include "nms.h"

#include "backend.h"

static int
or_unlimited (int limit)
{
  return limit > 0 ? limit : G_MAXINT;
}

static gboolean
is_float (CudetType type)
{
  return type == CUDET_TYPE_F32 || type == CUDET_TYPE_F16;
}

static gboolean
check_params (const CudetNmsParams *params, GError **error)
{
  if (!(params->iou_threshold >= 0 && params->iou_threshold <= 1))
    return CUDET_FAIL (error, ARGUMENT, "suppression: iou_threshold is %g, not from 0 to 1", params->iou_threshold);
  if (isnan (params->score_threshold) || isnan (params->min_size))
    return CUDET_FAIL (error, ARGUMENT, "suppression: score_threshold or min_size is not a number");
  if (params->max_total < 0 || params->max_per_class < 0)
    return CUDET_FAIL (error, ARGUMENT, "suppression: max_total or max_per_class is negative; zero means no limit");
  if (!(params->clip.x1 <= params->clip.x2 && params->clip.y1 <= params->clip.y2))
    return CUDET_FAIL (error, ARGUMENT, "suppression: the clip rectangle's corners are not in rising order");
  return TRUE;
}

static gboolean
check_input (const CudetDenseBoxes *input, GError **error)
{
  if (input->batch < 0 || input->count < 0 || input->classes < 1)
    return CUDET_FAIL (error, ARGUMENT, "suppression: there cannot be %d images of %d boxes in %d classes",
        input->batch, input->count, input->classes);
  /* The margin lets kernels step past the end of a list without overflow. */
  const int most = 1 << 30;
  if ((int64_t) MAX (input->count, input->batch) * input->classes > most)
    return CUDET_FAIL (error, ARGUMENT, "suppression: boxes or images, times classes, must not exceed %d", most);
  if (!is_float (input->box_type) || !is_float (input->score_type))
    return CUDET_FAIL (error, ARGUMENT, "suppression: boxes and scores must be float32 or float16");
  if (input->count > 0 && (!input->boxes || !input->scores))
    return CUDET_FAIL (error, ARGUMENT, "suppression: the boxes or the scores are missing");
  return TRUE;
}

static gboolean
check_output (const CudetDetections *output, int rows, GError **error)
{
  if (!output->count)
    return CUDET_FAIL (error, ARGUMENT, "suppression: the detections have no place for their count");
  if (output->capacity < rows)
    return CUDET_FAIL (error, ARGUMENT, "suppression: the detections have room for %d rows, but %d are needed",
        output->capacity, rows);
  return TRUE;
}

/* Fills in the part of the problem that follows from its parameters and its input. */
static void
plan (CudetNmsProblem *problem)
{
  CudetNmsParams *params = &problem->params;
  CudetDenseBoxes *input = &problem->input;
  input->batch = MAX (input->batch, 1);
  params->max_total = or_unlimited (params->max_total);
  params->max_per_class = or_unlimited (params->max_per_class);
  if (!params->clip.x1 && !params->clip.y1 && !params->clip.x2 && !params->clip.y2)
    params->clip = (CudetBox) { -INFINITY, -INFINITY, INFINITY, INFINITY };

  uint32_t columns = input->classes, shift = 30 + g_bit_storage (columns);
  problem->columns = (CudetDivisor) { columns, (uint32_t) CUDET_DIVIDE_UP (UINT64_C (1) << shift, columns), shift };
  params->best_class_only &= input->classes > 1;
  problem->splits_classes = input->classes > 1 && !params->class_agnostic && !params->best_class_only;
  problem->lists = problem->splits_classes ? input->classes : 1;
  problem->length = params->best_class_only ? input->count : input->count * (input->classes / problem->lists);

  gboolean mixes_classes = problem->classes || input->classes > problem->lists;
  problem->limit = MIN (problem->length, params->max_total);
  if (!mixes_classes)
    problem->limit = MIN (problem->limit, params->max_per_class);
  else if (problem->is_dense)
    problem->limit = (int) MIN (problem->limit, (int64_t) params->max_per_class * input->classes);
  problem->counts_classes = params->max_per_class < problem->limit;
}

static gboolean
solve (CudetStream *stream, CudetNmsProblem *problem, int rows, GError **error)
{
  if (!check_params (&problem->params, error) || !check_input (&problem->input, error) ||
      !check_output (&problem->output, rows, error))
    return FALSE;
  plan (problem);
  if (cudet_stream_is_cuda (stream))
    return cudet_nms_cuda (stream, problem, error);
  return CUDET_ISA_PICK (cudet_stream_device (stream), cudet_nms_cpu) (stream, problem, error);
}

int
cudet_nms_rows (const CudetNmsParams *params, const CudetCandidates *candidates)
{
  return MIN (candidates->capacity, or_unlimited (params->max_total));
}

gboolean
cudet_nms (CudetStream *stream, const CudetNmsParams *params, const CudetCandidates *candidates,
    const CudetDetections *detections, GError **error)
{
  CudetNmsProblem problem = {
    .params = *params,
    .input = { .boxes = candidates->boxes,
        .scores = candidates->scores,
        .box_type = candidates->box_type,
        .count = candidates->capacity,
        .classes = 1,
        .box_per_class = true },
    .classes = candidates->classes,
    .indices = candidates->indices,
    .count = candidates->count,
    .output = *detections,
  };
  return solve (stream, &problem, cudet_nms_rows (params, candidates), error);
}

int
cudet_nms_combined_rows (const CudetNmsParams *params, const CudetDenseBoxes *dense)
{
  int64_t of_all_classes = (int64_t) or_unlimited (params->max_per_class) * dense->classes;
  if (params->max_total > 0)
    return params->pad_per_class ? (int) MIN (params->max_total, of_all_classes) : params->max_total;
  int64_t candidates = (int64_t) dense->count * (params->best_class_only ? 1 : dense->classes);
  return (int) MIN (MIN (candidates, of_all_classes), G_MAXINT);
}

gboolean
cudet_nms_combined (CudetStream *stream, const CudetNmsParams *params, const CudetDenseBoxes *dense,
    const CudetDetections *detections, GError **error)
{
  CudetNmsProblem problem = { .params = *params, .input = *dense, .output = *detections, .is_dense = true };
  return solve (stream, &problem, cudet_nms_combined_rows (params, dense), error);
}
