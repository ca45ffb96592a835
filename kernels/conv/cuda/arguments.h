/* What the host hands to the convolution's kernels, and their launchers.
 *
 * All but the dot kernel work alike. A block owns a tile of output pixels, and copies the input that the tile's
 * windows cover, its patch, to shared memory once. There every tap of every output is at the output's offset plus
 * the tap's offset, so kernel size, stride, dilation and padding are data, and need no code of their own. */
#pragma once

#include "conv/shape.h"
#include "device/divisor.h"
#include "device/launcher.h"

/* Distances in elements. */
typedef struct {
  void *data;
  size_t image;
  int pixel, channel;
} CudetConvTensor;

/* What becomes of the sums. */
typedef struct {
  CudetConvTensor output, residual;
  CudetActivation activation;
  CudetResidual residual_kind;
  bool is_half;
  bool is_aligned; /* a thread's channels are one aligned vector, in both tensors */
  bool is_plain;   /* and none of them is missing, and they have the input's type */
  uint32_t *overflow;
} CudetConvEpilogue;

typedef struct {
  CudetConvTensor input;
  CudetConvEpilogue epilogue;
  const void *weights; /* with the bias, as the kernel's host code packed them */
} CudetConvOperands;

/* The rows or the columns of a patch, called slots. They are sorted into phases, within which one output's slot
 * follows another's whatever the stride. Overlapping windows have a phase for each remainder of the stride. Windows
 * that share little, from a long stride or a wide dilation, have one for each tap. */
typedef struct {
  int inputs, outputs, stride, pad;
  CudetDivisor taps, tile, tiles;
  CudetDivisor slots, phases, phase_length;
  int phase_step; /* in the input, where a phase's slots are a stride apart */
  int span;       /* the inputs from a tile's first to its last */
  int tap_step;   /* tap times this, divided by the phases, gives its slot and its phase */
  int run_step;   /* taps this far apart are in neighbouring slots */
  int slot_bytes;
} CudetPatchAxis;

typedef struct {
  CudetPatchAxis y, x;
  int pixels, bytes;
  int piece_bytes;    /* of one copy: what the input's alignment allows */
  CudetDivisor lanes; /* the threads that share a pixel's pieces */
  int pixels_at_once;
} CudetPatch;

/* One pixel of a patch: its offset in the image, in elements or -1 for padding, and in shared memory, in bytes. */
typedef struct __attribute__ ((aligned (8))) {
  int source, target;
} CudetPatchPixel;

typedef struct {
  int blocks, threads, shared_bytes;
} CudetConvGrid;

typedef enum {
  CUDET_PRODUCT_HALF,
  CUDET_PRODUCT_NARROW, /* float16 with up to four inputs, as in a first layer */
  CUDET_PRODUCT_FLOAT,
} CudetProduct;

/* A step of a product takes some taps of one chunk of the input channels. An octet is 8 outputs of one group. */
typedef struct {
  int taps, channels;
  int chunk_bytes; /* of one pixel */
  int octet_bytes; /* of one step's weights */
} CudetProductSizes;

#ifdef __cplusplus
#define CUDET_CONSTANT constexpr CUDET_INLINE
#else
#define CUDET_CONSTANT CUDET_INLINE
#endif

CUDET_CONSTANT CudetProductSizes
cudet_product_sizes (CudetProduct product)
{
  const CudetProductSizes half = { 1, 16, 32, 256 }, narrow = { 4, 4, 8, 256 }, single = { 1, 4, 16, 128 };
  return product == CUDET_PRODUCT_HALF ? half : product == CUDET_PRODUCT_NARROW ? narrow : single;
}

/* The shares of a warp that are built, as X (product, rows of 16 pixels, columns of 8 outputs, registers). */
/* clang-format off */
#define CUDET_GEMM_HALF_TILES(X) \
  X (HALF, 1, 1, 56) X (HALF, 1, 2, 64) X (HALF, 2, 2, 72) X (HALF, 2, 4, 96) X (HALF, 4, 1, 80) \
  X (HALF, 4, 2, 104) X (HALF, 4, 3, 120) X (HALF, 4, 4, 128) X (HALF, 4, 5, 168) X (HALF, 4, 8, 232) \
  X (NARROW, 1, 1, 56) X (NARROW, 2, 3, 88) X (NARROW, 4, 2, 112)
#define CUDET_GEMM_FLOAT_TILES(X) X (FLOAT, 1, 1, 56) X (FLOAT, 2, 2, 120) X (FLOAT, 2, 4, 184) X (FLOAT, 4, 1, 128)
/* clang-format on */
/* Sixteen warps leave each thread 128 registers. The same code takes a few more before Hopper. */
#define CUDET_GEMM_MAX_WARPS(registers, capability) ((registers) <= 128 && (capability) >= 90 ? 16 : 8)

/* A slab is the chunks that are in shared memory together. The weights are [chunk][step][octet], and then the bias. */
typedef struct {
  CudetConvOperands operands;
  CudetPatch patch;
  CudetConvGrid grid;
  CudetProduct product;
  int rows, columns; /* of a warp */
  CudetDivisor row_warps, column_warps;
  int split, split_shift; /* a power of two: so many warps take the same outputs' steps in turn */

  int group_inputs, group_outputs, group_octets, all_octets;
  CudetDivisor groups, column_blocks;
  int block_octets;
  size_t bias_offset;

  CudetDivisor taps, step_pieces; /* a block's 16-byte pieces of weights */
  int chunks, steps, slab_chunks, slab_steps, slabs;

  /* Shared memory has three tables: the patch's pixels, the steps' offsets in the patch, and the tile's pixels in the
   * output. Then come the stages, a patch and its weights each. The sums replace the stages, as
   * float4 [split][half of an octet][octet][pixel]. */
  int steps_offset, step_pitch, outputs_offset;
  int stages, stages_offset, stage_bytes;
  int octet_pitch, half_pitch;
  int tile_pixels;
  /* The threads that store are a grid. Neighbours have neighbouring channels or, in planes, neighbouring pixels. */
  CudetDivisor store_lanes;
  int store_rows;
  bool is_planar;
} CudetGemm;

/* How the four channels that a thread of the grouped kernel sums find their inputs. */
typedef enum {
  CUDET_GROUPS_DEPTHWISE, /* each has its own */
  CUDET_GROUPS_PAIRS,     /* the same, and two sums make an output */
  CUDET_GROUPS_SHARED,    /* they are of one group */
  CUDET_GROUPS_MIXED,
} CudetGroupsKind;

/* The square windows that are unrolled, as X (taps, phases): the phases are the lesser of stride and taps. */
#define CUDET_DEPTHWISE_SQUARES(X) X (3, 1) X (3, 2) X (3, 3) X (5, 1) X (5, 2)
#define CUDET_PLANAR_SQUARES(X) X (3, 1)

#define CUDET_WINDOW_MAX_THREADS 256
#define CUDET_GROUPED_STRIP 4
#define CUDET_PLANAR_STRIP 8

/* For the grouped and the planar kernel. A block takes some whole groups, and an item of its work is a set of channels
 * in a strip of rows of one column. A block's weights are its bias, and then [ky][kx][input of the group] rows like it.
 * Shared memory holds them, the patch, and for the grouped kernel the patch's pixels. */
typedef struct {
  CudetConvOperands operands;
  CudetPatch patch;
  CudetConvGrid grid;
  CudetGroupsKind kind;
  int strip, set_channels;
  int square_taps, square_phases; /* zero unless the window is square and not dilated */
  int input_channels, output_channels, group_inputs;
  CudetDivisor group_outputs, group_sets;
  CudetDivisor channel_blocks, block_sets;
  int block_inputs, block_outputs;
  int strips, strips_at_once; /* of a tile, for each set */
  int row_floats, weight_bytes;
  int channel_bytes; /* in the patch */
} CudetWindows;

/* The shares of a team that are built, as X (pixels, outputs, registers), and the vectors that it loads at once. */
#define CUDET_DOT_TILES(X) X (1, 1, 48) X (1, 4, 88) X (4, 1, 88) X (4, 4, 120) X (4, 8, 176)
#define CUDET_DOT_TOGETHER(pixels, outputs) ((pixels) + (outputs) <= 5 ? 2 : 1)
#define CUDET_DOT_MAX_THREADS 256

/* A team of threads shares the sums of some pixels and outputs, and takes their vectors of 16 bytes in turn. The
 * weights are [output][chunk of the channels][tap][vector], and then the bias. Pixels are counted through the batch. */
typedef struct {
  CudetConvOperands operands;
  CudetConvShape shape;
  CudetConvGrid grid;
  int team, team_shift, team_pixels, team_outputs;
  int pixels, block_pixels;
  int vectors, chunk_shift; /* of a sum, and the logarithm of a chunk's */
  CudetDivisor groups, group_blocks, taps, kernel_width, output_height, output_width, image_pixels;
  size_t bias_offset;
  bool reads_vectors; /* the input's are whole and aligned */
} CudetDot;

CUDET_LAUNCHER cudet_conv_gemm_half_launch (const CudetQueue *queue, const CudetGemm *gemm);
CUDET_LAUNCHER cudet_conv_gemm_float_launch (const CudetQueue *queue, const CudetGemm *gemm);
CUDET_LAUNCHER cudet_conv_grouped_launch (const CudetQueue *queue, const CudetWindows *windows, CudetType input_type);
CUDET_LAUNCHER cudet_conv_planar_launch (const CudetQueue *queue, const CudetWindows *windows);
CUDET_LAUNCHER cudet_conv_dot_launch (const CudetQueue *queue, const CudetDot *dot);
