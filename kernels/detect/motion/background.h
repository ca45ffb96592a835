/* What each cell remembers, for a CPU vector of cells or a CUDA thread.
 *
 * A cell has a usual colour and a rival, each with the number of frames that speak for it. The rival takes over once
 * it has as many. So whatever stood in the first frame fades as soon as it has been gone for as long as it was there,
 * and the ground under a parked car is still known when the car leaves. */
#pragma once

#include "conv/activate.h"
#include "lighting.h"

#define LEAST_CHANGE 7.0f     /* in levels from 0 to 255 */
#define NOISE_MARGIN 4.0f     /* times the mean square of the changes that noise makes */
#define SHADE 0.2f            /* a cell may get this much darker or brighter, if it keeps its hue */
#define LEARNING_RATE 0.04f   /* the least share of a new frame in a remembered colour */
#define RESTLESS_RATE 0.008f  /* how fast a cell that keeps changing, as leaves do, is trusted less */
#define SETTLED_FRAMES 100.0f /* what has kept still for this long no longer counts */
#define LONGEST_MEMORY 300.0f

#ifdef __cplusplus
#define CUDET_IN_NO_LANE(comparison) (!(comparison))
#else
#define CUDET_IN_NO_LANE(comparison) (!cudet_vec_bits (comparison))
#endif

typedef struct {
  CudetVec colour[3], frames;
} CudetCellMode;

/* As it is stored: CUDET_MOTION_MODEL_FIELDS vectors. */
typedef struct {
  CudetCellMode usual, rival;
  CudetVec noise;
} CudetCellModel;

CUDET_VEC_FUNCTION CudetCellMode
cudet_mode_select (CudetCellMode a, CudetCellMode b, CudetVec choose_b)
{
  CUDET_UNROLL
  for (int colour = 0; colour < 3; colour++)
    a.colour[colour] = cudet_vec_select (choose_b > 0.0f, b.colour[colour], a.colour[colour]);
  a.frames = cudet_vec_select (choose_b > 0.0f, b.frames, a.frames);
  return a;
}

/* Puts the mode in the new light, and gives the mean square of the colours' differences from it. The mode may
 * be brighter than a picture can show, so that it is still right when the light falls again. */
CUDET_VEC_FUNCTION CudetVec
cudet_mode_compare (CudetCellMode *mode, const CudetLighting *lighting, const CudetVec seen[3], CudetVec change[3])
{
  CUDET_UNROLL
  for (int colour = 0; colour < 3; colour++) {
    mode->colour[colour] =
        cudet_vec_clip (mode->colour[colour] * lighting->gain[colour] + lighting->offset[colour], -255, 1020);
    change[colour] = seen[colour] - cudet_vec_clip (mode->colour[colour], 0, 255);
  }
  return (change[0] * change[0] + change[1] * change[1] + change[2] * change[2]) * (1.0f / 3);
}

/* The same mean square, less what a shadow or a patch of light would explain. */
CUDET_VEC_FUNCTION CudetVec
cudet_mode_unexplained (const CudetCellMode *mode, const CudetVec change[3])
{
  const CudetVec brightness = cudet_vec_max (mode->colour[0] + mode->colour[1] + mode->colour[2], cudet_vec_splat (1));
  const CudetVec shade = cudet_vec_clip ((change[0] + change[1] + change[2]) / brightness, -SHADE, SHADE);
  CudetVec sum = cudet_vec_splat (0);
  CUDET_UNROLL
  for (int colour = 0; colour < 3; colour++) {
    const CudetVec rest = change[colour] - shade * mode->colour[colour];
    sum = sum + rest * rest;
  }
  return sum * (1.0f / 3);
}

/* Counts a frame for the mode where `matched` is 1, and gives that frame's share in it. */
CUDET_VEC_FUNCTION CudetVec
cudet_mode_learn (CudetCellMode *mode, const CudetVec change[3], CudetVec matched)
{
  const CudetVec rate = matched * cudet_vec_max (1.0f / (mode->frames + 1.0f), cudet_vec_splat (LEARNING_RATE));
  mode->frames = cudet_vec_min (mode->frames + matched, cudet_vec_splat (LONGEST_MEMORY));
  CUDET_UNROLL
  for (int colour = 0; colour < 3; colour++)
    mode->colour[colour] = mode->colour[colour] + rate * change[colour];
  return rate;
}

CUDET_VEC_FUNCTION CudetVec
cudet_is_less (CudetVec a, CudetVec b)
{
  return cudet_vec_select (a < b, cudet_vec_splat (1), cudet_vec_splat (0));
}

/* Learns from the cell's colours, and gives 1 if they show an object, and otherwise 0. */
CUDET_VEC_FUNCTION CudetVec
cudet_cell_update (CudetCellModel *model, const CudetLighting *lighting, const CudetVec seen[3])
{
  const CudetVec zero = cudet_vec_splat (0), one = cudet_vec_splat (1);
  const CudetCellMode fresh = { { seen[0], seen[1], seen[2] }, one };
  if (lighting->frames == 1) {
    model->usual = model->rival = fresh;
    model->rival.frames = model->noise = zero;
    return zero;
  }

  /* The median of a normal error's size is about two thirds of its deviation. */
  const float deviation = (float) lighting->residual * (1.5f / 4);
  const CudetVec noise = cudet_vec_max (model->noise, cudet_vec_splat (deviation * deviation));
  const CudetVec limit = noise * NOISE_MARGIN + LEAST_CHANGE * LEAST_CHANGE;
  CudetCellMode usual = model->usual, rival = model->rival;
  CudetVec change[3];

  const CudetVec square = cudet_mode_compare (&usual, lighting, seen, change);
  const CudetVec is_usual = cudet_vec_max (cudet_is_less (square, limit),
      cudet_is_less (cudet_mode_unexplained (&usual, change), noise + LEAST_CHANGE * LEAST_CHANGE));
  const CudetVec rate = cudet_mode_learn (&usual, change, is_usual);
  /* The 1 keeps a noiseless video from decaying into denormal numbers, which are slow. */
  const CudetVec noise_change = cudet_vec_min (square, limit) + 1.0f - model->noise;
  const CudetVec rival_square = cudet_mode_compare (&rival, lighting, seen, change);
  rival.frames = cudet_vec_max (rival.frames - is_usual * 0.5f, zero);
  model->noise = model->noise + rate * noise_change;
  if (CUDET_IN_NO_LANE (is_usual < one)) {
    model->usual = usual;
    model->rival = rival;
    return zero;
  }

  const CudetVec is_rival = (1.0f - is_usual) * cudet_is_less (rival_square, limit * 2.0f);
  const CudetVec is_new = 1.0f - is_usual - is_rival;
  model->noise = model->noise + is_new * RESTLESS_RATE * noise_change;
  cudet_mode_learn (&rival, change, is_rival);
  rival.frames = cudet_vec_max (rival.frames - is_new * 4.0f, zero);
  rival = cudet_mode_select (rival, fresh, is_new * cudet_is_less (rival.frames, one));

  const CudetVec takes_over = is_rival * (1.0f - cudet_is_less (rival.frames, usual.frames));
  model->usual = cudet_mode_select (usual, rival, takes_over);
  model->rival = cudet_mode_select (rival, usual, takes_over);
  return is_new + (is_rival - takes_over) * cudet_is_less (rival.frames, cudet_vec_splat (SETTLED_FRAMES));
}
