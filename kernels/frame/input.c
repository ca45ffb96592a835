/* Fits a frame into a network's input, and hands the work to a back end. */
#include "input.h"
#include "describe.h"

#include <math.h>

/* How the stored frame's axes lie in the upright picture. */
typedef struct {
  bool transposed, x_reversed, y_reversed;
} Turn;

static const Turn turns[] = {
  [CUDET_ORIENTATION_IDENTITY] = { false, false, false },
  [CUDET_ORIENTATION_ROTATE_RIGHT] = { true, false, true },
  [CUDET_ORIENTATION_ROTATE_HALF] = { false, true, true },
  [CUDET_ORIENTATION_ROTATE_LEFT] = { true, true, false },
  [CUDET_ORIENTATION_FLIP_HORIZONTAL] = { false, true, false },
  [CUDET_ORIENTATION_FLIP_VERTICAL] = { false, false, true },
  [CUDET_ORIENTATION_TRANSPOSE] = { true, false, false },
  [CUDET_ORIENTATION_TRANSVERSE] = { true, true, true },
};

static void
place_picture (CudetInputAxis *axis, double length, CudetFit fit, bool reversed)
{
  /* Halves round to even, as in the models' own Python code. */
  axis->picture_length = fit == CUDET_FIT_STRETCH ? axis->length : MAX (1, (int) rint (length));
  axis->halves = cudet_divisor (2 * axis->picture_length);
  axis->per_half = 1 / (float) axis->halves.value;
  const int padding = axis->length - axis->picture_length, before = fit == CUDET_FIT_CENTRE ? padding / 2 : 0;
  axis->picture_start = reversed ? padding - before : before;
  axis->step = reversed ? -axis->step : axis->step;
}

static void
fit_frame (
    const CudetFrame *frame, CudetArea area, int width, int height, CudetFit fit, CudetInputAxis *x, CudetInputAxis *y)
{
  const Turn turn = turns[frame->orientation];
  const CudetInputAxis across = { .length = width, .step = 1 }, down = { .length = height, .step = width };
  *x = turn.transposed ? down : across;
  *y = turn.transposed ? across : down;
  const CudetFrame part = cudet_frame_shape_of_area (frame, area);
  x->frame_start = area.x;
  y->frame_start = area.y;
  x->frame_length = part.width;
  y->frame_length = part.height;

  const double true_width = cudet_frame_true_width (&part);
  const double scale = fmin (x->length / true_width, (double) y->length / part.height);
  place_picture (x, true_width * scale, fit, turn.x_reversed);
  place_picture (y, part.height * scale, fit, turn.y_reversed);
}

static void
map_axis (const CudetInputAxis *axis, float *origin, float *scale)
{
  const float size = (float) axis->frame_length / (float) axis->picture_length;
  *origin = (float) (axis->step < 0 ? axis->length - axis->picture_start : axis->picture_start);
  *scale = axis->step < 0 ? -size : size;
  *origin -= (float) axis->frame_start / *scale;
}

static CudetMapping
map_axes (const CudetFrame *frame, const CudetInputAxis *x, const CudetInputAxis *y)
{
  CudetMapping mapping = cudet_mapping_identity (frame->width, frame->height);
  mapping.transposed = turns[frame->orientation].transposed;
  map_axis (x, &mapping.origin_x, &mapping.scale_x);
  map_axis (y, &mapping.origin_y, &mapping.scale_y);
  return mapping;
}

CudetMapping
cudet_frame_mapping (const CudetFrame *frame, int input_width, int input_height, CudetFit fit)
{
  CudetInputAxis x, y;
  fit_frame (frame, (CudetArea) { 0 }, input_width, input_height, fit, &x, &y);
  return map_axes (frame, &x, &y);
}

static gboolean
check_input (const CudetInputParams *params, const void *input, GError **error)
{
  if (MIN (params->width, params->height) < 1 || MAX (params->width, params->height) > CUDET_MAX_FRAME_SIDE)
    return CUDET_FAIL (error, ARGUMENT, "The input is %dx%d, but each side must be from 1 to %d pixels.", params->width,
        params->height, CUDET_MAX_FRAME_SIDE);
  if (!(params->channels == 3 && params->pixel_pitch == 4) && !(params->channels == 1 && params->pixel_pitch >= 1))
    return CUDET_FAIL (error, ARGUMENT,
        "The input has %d channels at a pitch of %d, but a picture gives three at a pitch of 4, or one.",
        params->channels, params->pixel_pitch);
  if (params->type != CUDET_TYPE_F32 && params->type != CUDET_TYPE_F16)
    return CUDET_FAIL (error, ARGUMENT, "The input must be float32 or float16.");
  if ((unsigned) params->fit > CUDET_FIT_STRETCH || (unsigned) params->order > CUDET_CHANNELS_BGR)
    return CUDET_FAIL (error, ARGUMENT, "The input's fit or order of channels is not a known one.");
  for (int channel = 0; channel < params->channels; channel++)
    if (!isfinite (params->mean[channel]) || !isfinite (params->deviation[channel]) || !isfinite (params->padding))
      return CUDET_FAIL (error, ARGUMENT, "The input's mean, deviation and padding must be finite.");
  if (!input || (uintptr_t) input % 16)
    return CUDET_FAIL (error, ARGUMENT, "The input's memory is missing, or is not aligned to 16 bytes.");
  return TRUE;
}

static void
describe_colours (const CudetFrame *frame, const CudetInputParams *params, CudetInputArguments *arguments)
{
  arguments->colour = cudet_frame_to_rgb (frame);
  arguments->rounded = frame->format->bits == 8;
  arguments->reversed = params->order == CUDET_CHANNELS_BGR && params->channels == 3;

  /* A channel that the input lacks keeps a scale and a bias of zero. */
  for (int channel = 0; channel < params->channels; channel++) {
    const float deviation = params->deviation[channel] != 0 ? params->deviation[channel] : 1;
    arguments->scale[channel] = 1 / deviation;
    arguments->bias[channel] = -params->mean[channel] / deviation;
    arguments->padding[channel] = (params->padding - params->mean[channel]) / deviation;
  }
}

gboolean
cudet_frame_to_input (CudetStream *stream, const CudetFrame *frame, const CudetInputParams *params, void *input,
    CudetMapping *mapping, GError **error)
{
  if (!cudet_frame_check (frame, error) || !cudet_frame_check_area (frame, params->area, error) ||
      !check_input (params, input, error))
    return FALSE;

  CudetInputArguments arguments = { .format = frame->format,
    .colours = cudet_format_colours (frame->format),
    .input = input,
    .channels = params->channels,
    .pixel_pitch = params->pixel_pitch,
    .type = params->type };
  for (int component = 0; component < arguments.colours; component++)
    arguments.samples[component] = cudet_frame_samples (frame, component);
  fit_frame (frame, params->area, params->width, params->height, params->fit, &arguments.x, &arguments.y);
  arguments.origin =
      MAX (0, -arguments.x.step) * (arguments.x.length - 1) + MAX (0, -arguments.y.step) * (arguments.y.length - 1);
  describe_colours (frame, params, &arguments);
  if (mapping)
    *mapping = map_axes (frame, &arguments.x, &arguments.y);

  if (cudet_stream_is_cuda (stream))
    return CUDET_LAUNCH (stream, error, cudet_input_launch, &arguments);
  return CUDET_ISA_PICK (cudet_stream_device (stream), cudet_input_run) (stream, &arguments, error);
}
