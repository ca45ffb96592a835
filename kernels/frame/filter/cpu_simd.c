/* A filter's pass on the CPU. It feeds the convolution's own product a row at a time, from a ring of rows that is
 * narrow enough for the nearest cache, so the picture never exists as floats. */
#include "backend.h"
#include "conv/cpu/product.h"
#include "device/threads.h"
#include "frame/samples_simd.h"
#include "level.h"

enum {
  CACHED_FLOATS = 6144,
  STRIP_UNIT = CUDET_MAX_ROWS * CUDET_LANES, /* a tile of the product, and a whole number of vectors of samples */
  MAX_STRIP = 2048,
  MAX_MARGIN = 64, /* half the largest matrix at a dilation of four, in whole vectors */
  MAX_TAPS = CUDET_FILTER_MAX_SIDE * CUDET_FILTER_MAX_SIDE,
};

/* The taps of a matrix that have any weight. */
typedef struct {
  CudetBlock block;
  int count;
  uint8_t row[MAX_TAPS], column[MAX_TAPS];
  float weights[MAX_TAPS + 2];
} Step;

typedef struct {
  const CudetFilterKernel *kernel;
  const CudetFilterPass *pass;
  Step steps[2];
  int starts[(MAX_STRIP + 2 * MAX_MARGIN) / CUDET_LANES + CUDET_MAX_ROWS];
  int strip, margin, line; /* the samples of a strip; the floats on each side of it; and those from row to row */
  int bands;
  float *scratch;
  size_t thread_floats;
} Job;

static void
list_taps (const CudetFilterMatrix *matrix, int dilation, Step *step)
{
  const int taps = matrix->width * matrix->height, outputs = matrix->outputs;
  step->block =
      (CudetBlock) { .read = CUDET_READ_PIXELS, .columns = outputs, .outputs = outputs, .weights = step->weights };
  step->count = 0;
  step->weights[0] = step->weights[1] = 0;
  for (int tap = 0; tap < taps; tap++) {
    /* The product needs one tap at least. */
    gboolean needed = tap == taps - 1 && step->count == 0;
    for (int output = 0; output < outputs; output++)
      needed |= (step->weights[(step->count + 1) * outputs + output] = matrix->weights[output * taps + tap]) != 0;
    step->row[step->count] = (uint8_t) (tap / matrix->width);
    step->column[step->count] = (uint8_t) (tap % matrix->width * dilation);
    step->count += needed;
  }
}

CUDET_INLINE void
widen (const uint8_t *from, float *to, int count, const bool wide)
{
  const int step = 1 + wide;
  ptrdiff_t done = 0;
#pragma GCC unroll 4
  for (; done + CUDET_LANES <= count; done += CUDET_LANES)
    cudet_vec_store (to + done, cudet_vec_from_ints (cudet_samples_load (from + done * step, wide)));
  for (; done < count; done++)
    to[done] = (float) cudet_sample_read (from + done * step, wide);
}

/* `line` is where the sample `left` goes. */
static void
read_row (const Job *job, int y, int left, int count, float *line)
{
  const CudetFilterPass *pass = job->pass;
  const uint8_t *row = cudet_filter_row (pass, y);
  const ptrdiff_t step = pass->from.step;
  const int first = MAX (left - job->margin, 0), end = MIN (left + count + job->margin, pass->from.width);
  if (pass->from.wide)
    widen (row + first * step, line + first - left, end - first, true);
  else
    widen (row + first * step, line + first - left, end - first, false);
  for (int x = -1; x >= left - pass->left; x--)
    line[x - left] = line[x + pass->dilation - left];
  for (int x = end; x < left + count + pass->left; x++)
    line[x - left] = line[x - pass->dilation - left];
}

/* The matrix's first row lies on row `top` of the ring at `input`. */
static void
convolve (const Job *job, const Step *step, const float *input, int top, int count, float *sums, const void *ahead)
{
  int offsets[MAX_TAPS];
  const int height = job->kernel->height;
  for (int tap = 0; tap < step->count; tap++) {
    const int row = top + step->row[tap];
    offsets[tap] = (row < height ? row : row - height) * job->line + step->column[tap];
  }
  const CudetProduct product = { .input = input,
    .starts = job->starts,
    .rows = CUDET_DIVIDE_UP (count, CUDET_LANES),
    .offsets = offsets,
    .steps = step->count,
    .runs = 1,
    .output = sums,
    .places = job->starts,
    .column_stride = job->line,
    .ahead = ahead,
    .ahead_step = CUDET_DIVIDE_UP (STRIP_UNIT * job->pass->from.step, step->count) };
  cudet_multiply (&step->block, &product);
}

/* What turns sums into samples, copied to where the compiler can see that no store changes it. */
typedef struct {
  CudetVec scale, bias;
  float largest;
  int shift, second;
  uint32_t kept;
} Finish;

/* A vector's size of samples. */
CUDET_INLINE CudetIntVec
finish_samples (const Finish *finish, const float *sums, const CudetFilterResult kind, const bool wide)
{
  CudetIntVec levels[4];
  const int parts = wide ? 2 : 4;
  CUDET_UNROLL
  for (ptrdiff_t part = 0; part < parts; part++) {
    const float *sum = sums + part * CUDET_LANES;
    const CudetVec level = cudet_filter_level (kind, cudet_vec_load (sum), cudet_vec_load (sum + finish->second),
        finish->scale, finish->bias, finish->largest);
    levels[part] = wide ? ((CudetIntVec) level & 0xffff) << finish->shift : (CudetIntVec) level & 0xff;
  }
  return wide ? cudet_words_narrow (levels) : cudet_bytes_narrow (levels);
}

CUDET_INLINE void
write_samples (const Finish finish, const float *sums, const uint8_t *others, uint8_t *to, int size,
    const CudetFilterResult kind, const bool wide)
{
  const int whole = sizeof (CudetIntVec);
  CudetWordVec samples, old = { 0 };
  for (; size >= whole; size -= whole, to += whole, others += whole, sums += whole >> wide) {
    samples = (CudetWordVec) finish_samples (&finish, sums, kind, wide);
    if (!wide && finish.kept) {
      memcpy (&old, others, whole);
      samples = (samples & ~finish.kept) | (old & finish.kept);
    }
    memcpy (to, &samples, whole);
  }
  if (size) {
    CudetWordVec last = { 0 };
    memcpy (&last, others, size);
    last = ((CudetWordVec) finish_samples (&finish, sums, kind, wide) & ~finish.kept) | (last & finish.kept);
    memcpy (to, &last, size);
  }
}

static void
write_row (const Job *job, int y, int left, int count, const float *sums)
{
  const CudetFilterPass *pass = job->pass;
  const Finish finish = { cudet_vec_load_quad (pass->scale), cudet_vec_load_quad (pass->bias), pass->largest,
    pass->shift, job->line, pass->kept };
  const ptrdiff_t start = (ptrdiff_t) left * pass->to.step;
  const uint8_t *others = cudet_samples_row (&pass->others, y) + start;
  uint8_t *to = cudet_samples_row (&pass->to, y) + start;
  CUDET_UNROLL
  for (CudetFilterResult kind = CUDET_FILTER_SUM; kind <= CUDET_FILTER_NOTHING; kind++)
    if (kind == pass->result && pass->to.wide)
      write_samples (finish, sums, others, to, 2 * count, kind, true);
    else if (kind == pass->result)
      write_samples (finish, sums, others, to, count, kind, false);
}

static void
filter_strip (const Job *job, CudetRange rows, int left, float *scratch)
{
  const CudetFilterPass *pass = job->pass;
  const int count = MIN (job->strip, pass->from.width - left), height = job->kernel->height, margin = job->margin;
  const ptrdiff_t line = job->line;
  float *ring = scratch + margin, *between = ring + height * line, *sums = scratch + (height + 1) * line;
  if (pass->result == CUDET_FILTER_NOTHING) {
    for (int y = rows.first; y < rows.end; y++)
      write_row (job, y, left, count, sums);
    return;
  }

  for (int row = 0; row < height - 1; row++)
    read_row (job, rows.first - pass->top + row, left, count, ring + row * line);
  for (int y = rows.first, top = 0; y < rows.end; y++, top = top + 1 < height ? top + 1 : 0) {
    const int newest = y - pass->top + height - 1;
    read_row (job, newest, left, count, ring + (top ? top - 1 : height - 1) * line);
    const uint8_t *next = cudet_filter_row (pass, newest + 1) + (ptrdiff_t) left * pass->from.step;
    if (job->kernel->step_count == 1) {
      convolve (job, &job->steps[0], ring - pass->left, top, count, sums, next);
    } else {
      convolve (job, &job->steps[0], ring - margin, top, count + 2 * margin, between - margin, next);
      convolve (job, &job->steps[1], between - pass->left, 0, count, sums,
          cudet_samples_row (&pass->to, y) + (ptrdiff_t) left * pass->to.step);
    }
    write_row (job, y, left, count, sums);
  }
}

static void
filter_band (void *data, int band, int thread)
{
  const Job *job = data;
  const CudetRange rows = cudet_range_part (job->pass->from.height, 1, band, job->bands);
  for (int left = 0; left < job->pass->from.width; left += job->strip)
    filter_strip (job, rows, left, job->scratch + thread * job->thread_floats);
}

gboolean
CUDET_ISA_NAME (cudet_filter_pass) (
    CudetStream *stream, const CudetFilterKernel *kernel, const CudetFilterPass *pass, GError **error)
{
  Job job;
  job.kernel = kernel;
  job.pass = pass;
  for (int step = 0; step < kernel->step_count; step++)
    list_taps (&kernel->steps[step], pass->dilation, &job.steps[step]);
  for (size_t vector = 0; vector < G_N_ELEMENTS (job.starts); vector++)
    job.starts[vector] = (int) vector * CUDET_LANES;

  const int width = pass->from.width, height = pass->from.height, lines = kernel->height + 3;
  const int strips = CUDET_DIVIDE_UP (width, MAX (CACHED_FLOATS / lines, 512));
  job.strip = CUDET_ROUND_UP (CUDET_DIVIDE_UP (width, strips), STRIP_UNIT);
  job.margin = CUDET_ROUND_UP (pass->left, CUDET_LANES);
  /* Room for the product's last tile, and an odd number of cache lines, so that the rows fall in different sets. */
  job.line = CUDET_ROUND_UP (job.strip + 2 * job.margin + STRIP_UNIT, 32) + 16;
  job.thread_floats = (size_t) lines * job.line;
  job.bands = MIN (cudet_conv_tasks ((double) width * height, 1), CUDET_DIVIDE_UP (height, 4 * kernel->height));

  static const char owner;
  job.scratch =
      cudet_stream_scratch (stream, &owner, sizeof (float) * job.thread_floats * cudet_thread_count (), error);
  if (job.scratch)
    cudet_parallel (job.bands, filter_band, &job);
  return job.scratch != NULL;
}
