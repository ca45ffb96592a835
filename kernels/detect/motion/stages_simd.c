/* The motion detector's stages on the CPU. */
#include "background.h"
#include "blobs.h"
#include "conv/cpu/lanes.h"
#include "device/threads.h"

#define TASK_CELLS 4096

static int
median_residual (const CudetLighting *fit, const CudetLightingSample *samples, int *residuals)
{
  int histogram[1 << CUDET_LIGHTING_RESIDUAL_BITS] = { 0 };
  for (int index = 0; index < CUDET_LIGHTING_SAMPLES; index++)
    histogram[residuals[index] = cudet_lighting_residual (fit, &samples[index])]++;
  int median = 0;
  for (int below = histogram[0]; below < CUDET_LIGHTING_SAMPLES / 2;)
    below += histogram[++median];
  return median;
}

static void
follow_lighting (const CudetMotionArguments *arguments)
{
  CudetLightingSample samples[CUDET_LIGHTING_SAMPLES];
  int residuals[CUDET_LIGHTING_SAMPLES];
  for (int index = 0; index < CUDET_LIGHTING_SAMPLES; index++)
    samples[index] = cudet_lighting_sample (arguments, index);

  CudetLighting fit = cudet_lighting_unchanged ();
  int median = median_residual (&fit, samples, residuals);
  for (int round = 0; round < CUDET_LIGHTING_ROUNDS; round++) {
    for (int colour = 0; colour < 3; colour++) {
      int sums[CUDET_LIGHTING_SUMS] = { 0 };
      for (int index = 0; index < CUDET_LIGHTING_SAMPLES; index++)
        if (cudet_lighting_is_explained (residuals[index], median))
          cudet_lighting_add (sums, &samples[index], colour);
      cudet_lighting_solve (&fit, colour, sums, cudet_lighting_noise (arguments->lighting, median));
    }
    median = median_residual (&fit, samples, residuals);
  }
  cudet_lighting_finish (arguments->lighting, fit, median);
}

static void
update_cells (void *data, int task, G_GNUC_UNUSED int thread)
{
  const CudetMotionArguments arguments = *(const CudetMotionArguments *) data;
  const CudetLighting lighting = *arguments.lighting;
  const int end = MIN ((task + 1) * TASK_CELLS, arguments.width * arguments.height);
  for (int cell = task * TASK_CELLS; cell < end; cell += CUDET_LANES) {
    const CudetVec *pixels = (const CudetVec *) (arguments.picture + (ptrdiff_t) 4 * cell);
    const CudetVec even[2] = { cudet_vec_alternate (pixels[0], pixels[1], 0),
      cudet_vec_alternate (pixels[2], pixels[3], 0) };
    const CudetVec odd[2] = { cudet_vec_alternate (pixels[0], pixels[1], 1),
      cudet_vec_alternate (pixels[2], pixels[3], 1) };
    const CudetVec seen[3] = { cudet_vec_alternate (even[0], even[1], 0), cudet_vec_alternate (odd[0], odd[1], 0),
      cudet_vec_alternate (even[0], even[1], 1) };

    CudetCellModel model;
    CudetVec *fields = (CudetVec *) &model;
    float *stored = cudet_background_field (&arguments, cell, 0);
    CUDET_UNROLL
    for (ptrdiff_t field = 0; field < CUDET_MOTION_MODEL_FIELDS; field++)
      fields[field] = cudet_vec_load (stored + field * CUDET_MOTION_MODEL_BLOCK);
    cudet_vec_store (arguments.marks + cell, cudet_cell_update (&model, &lighting, seen));
    CUDET_UNROLL
    for (ptrdiff_t field = 0; field < CUDET_MOTION_MODEL_FIELDS; field++)
      cudet_vec_store (stored + field * CUDET_MOTION_MODEL_BLOCK, fields[field]);
  }
}

static void
group_cells (CudetMotionArguments arguments)
{
  const int count = *arguments.count;
  CUDET_UNROLL
  for (CudetBlobStep step = CUDET_BLOBS_START; step <= CUDET_BLOBS_CUT; step++)
    for (int index = 0; index < count; index++)
      cudet_blobs_step (&arguments, step, arguments.list[index]);
}

void
CUDET_ISA_NAME (cudet_motion_stage) (const CudetMotionArguments *arguments, CudetMotionStage stage)
{
  switch (stage) {
  case CUDET_MOTION_COMPARE:
    follow_lighting (arguments);
    cudet_parallel (
        CUDET_DIVIDE_UP (arguments->width * arguments->height, TASK_CELLS), update_cells, (void *) arguments);
    break;
  case CUDET_MOTION_GROUP:
    group_cells (*arguments);
    break;
  case CUDET_MOTION_REPORT:
    memset (arguments->output, 0, sizeof (float) * 5 * arguments->anchors);
    for (int anchor = 0; anchor < *arguments->count; anchor++)
      cudet_blobs_report (arguments, anchor);
    break;
  }
}
