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

/* A network made ready for one stream, which must outlive it: packed weights, planned memory and a recorded graph. */
typedef struct CudetRunner CudetRunner;

CudetRunner *cudet_runner_new (CudetStream *stream, CudetNet *net, CudetPrecision precision, GError **error);
void cudet_runner_free (CudetRunner *runner);

/* Where to put the picture before each run, and in what form. */
void *cudet_runner_input (const CudetRunner *runner, CudetInputInfo *info);
/* Queues the network. `outputs` is device memory of cudet_net_outputs_size () bytes, and may differ on each run. */
gboolean cudet_runner_run (CudetRunner *runner, void *outputs, GError **error);
/* Waits for the run. If float16 overflowed, it sets `run_again`: the runner has changed to float32 for good, and the
 * caller puts the picture in again, in its new form, and repeats the run. */
gboolean cudet_runner_finish (CudetRunner *runner, gboolean *run_again, GError **error);
CudetPrecision cudet_runner_precision (const CudetRunner *runner);

typedef struct {
  char name[96]; /* such as "conv 3x3/2 1x16x320x320 > 1x32x160x160" */
  double operations, bytes, microseconds;
} CudetLayer;

/* One run with its kernels one after another, each between two events. Returns a CudetLayer for each. */
GArray *cudet_runner_profile (CudetRunner *runner, void *outputs, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CudetNet, cudet_net_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (CudetRunner, cudet_runner_free)

CUDET_END_PUBLIC
