/* Runs a convolutional network from its ONNX file: one picture in, float32 tensors out. */
#pragma once

#include "../conv/params.h"
#include "../device/device.h"

CUDET_BEGIN_PUBLIC

#define CUDET_MAX_RANK 6

typedef enum {
  CUDET_PRECISION_AUTO, /* float16 with float32 sums on a GPU, and float32 on the CPU */
  CUDET_PRECISION_FP32,
} CudetPrecision;

typedef struct {
  const char *name;
  int rank;
  int64_t dims[CUDET_MAX_RANK];
  size_t offset, size; /* in bytes, within the block that holds all outputs. The values are packed float32. */
} CudetOutputInfo;

/* The picture that the network takes, whatever order the file states: rows of pixels of `pixel_pitch` elements. */
typedef struct {
  int width, height, channels, pixel_pitch;
  CudetType type;
} CudetInputInfo;

/* A network, read and simplified. It belongs to no device and never changes. Errors about it name its file. */
typedef struct CudetNet CudetNet;

typedef struct {
  const char *path;
  /* For a model whose size is dynamic. Zero takes the size in its metadata, or else 640. */
  int input_width, input_height;
} CudetNetParams;

/* A file that is already loaded at that size, and has not changed since, gives the same network again. */
CudetNet *cudet_net_load (const CudetNetParams *params, GError **error);
CudetNet *cudet_net_ref (CudetNet *net);
void cudet_net_unref (CudetNet *net);

void cudet_net_input_size (const CudetNet *net, int *width, int *height, int *channels);
const CudetOutputInfo *cudet_net_outputs (const CudetNet *net, int *count);
/* The size of the block that holds all outputs. */
size_t cudet_net_outputs_size (const CudetNet *net);

/* What a model's own tail does to choose its boxes. The library cuts that tail off, and gives what went into it in
 * place of its outputs: "boxes" [1, N, 4], as corners in the input's pixels, "scores" [1, N, classes] and, if the
 * boxes carry keypoints or the like, "extras" [1, N, E]. */
typedef enum {
  CUDET_SELECTION_NONE,
  CUDET_SELECTION_TOP_K,       /* takes the best pairs of box and class, and needs no suppression */
  CUDET_SELECTION_SUPPRESSION, /* NonMaxSuppression */
} CudetSelection;

CudetSelection cudet_net_selection (const CudetNet *net);

/* What tells one family of models from another. */
/* A value of the file's metadata, or NULL. */
const char *cudet_net_metadata (const CudetNet *net, const char *key);
/* Whether the file uses an ONNX operator on the picture. Shape arithmetic does not count. */
gboolean cudet_net_uses_operator (const CudetNet *net, const char *name);

/* The floating-point operations of the convolutions and matrix products of one run. */
double cudet_net_operations (const CudetNet *net);
/* The convolutions as they run, without types and pitches, from index 0 until NULL. */
const CudetConvParams *cudet_net_convolution (const CudetNet *net, int index);

/* One stream's way into a network. All runners with the same network, precision and CUDA context share one copy of
 * the weights, and a GPU takes whatever pictures they have waiting as one batch. A picture's result is the same, bit
 * for bit, in any batch. The stream must outlive the runner. */
typedef struct CudetRunner CudetRunner;

CudetRunner *cudet_runner_new (CudetStream *stream, CudetNet *net, CudetPrecision precision, GError **error);
void cudet_runner_free (CudetRunner *runner);

typedef struct {
  /* Queues the work that puts the picture into `input`, and does not wait. It may be called more than once, and on
   * another runner's thread and stream. NULL leaves the input as it is, which is of use only for timing. */
  gboolean (*fill) (CudetStream *stream, void *input, const CudetInputInfo *info, void *data, GError **error);
  void *data;
  void *outputs; /* device memory of cudet_net_outputs_size () bytes */
} CudetPicture;

/* Runs pictures after the stream's queued work, and waits for them. If one overflows float16, the runner changes to
 * float32 for good and runs them again. */
gboolean cudet_runner_run (CudetRunner *runner, const CudetPicture *pictures, int count, GError **error);
CudetPrecision cudet_runner_precision (const CudetRunner *runner);
/* The size of the largest batch that a picture of the last run was in. */
int cudet_runner_last_batch (const CudetRunner *runner);

typedef struct {
  char name[96]; /* such as "conv 3x3/2 1x16x320x320 > 1x32x160x160" */
  double operations, bytes, microseconds;
  gboolean joins_next; /* they run interleaved, and the last of such a chain has the time of all */
} CudetLayer;

/* Runs one picture with the kernels one after another, each between two events. Returns a CudetLayer for each. */
GArray *cudet_runner_profile (CudetRunner *runner, const CudetPicture *picture, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CudetNet, cudet_net_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (CudetRunner, cudet_runner_free)

CUDET_END_PUBLIC
