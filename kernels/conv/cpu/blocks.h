/* Cuts an NHWC convolution's output channels into the blocks of product.h, and packs their weights. */
#pragma once

#include "product.h"

typedef struct {
  CudetBlock *list;
  int count;
  int columns;   /* of all blocks together */
  int tap_steps; /* a block's steps are [tap][tap_steps], and go through its group's channels in order */
} CudetBlocks;

/* The first channel that a tap's step reads. The last step moves back, over its neighbour, to end with the group. */
static inline int
cudet_step_channel (const CudetConvShape *shape, CudetRead read, int step)
{
  return MIN (step * cudet_read_fold (read), shape->group_inputs - cudet_read_fold (read));
}

/* Vector operations for each output pixel, with the best way to read, which `read` gets. */
#define cudet_blocks_cost CUDET_ISA_NAME (cudet_blocks_cost)
double cudet_blocks_cost (const CudetConvShape *shape, int taps, CudetRead *read);

/* Each block gets room for `taps` taps, and its weights fill the first of them. `bias` may be NULL. */
#define cudet_blocks_pack CUDET_ISA_NAME (cudet_blocks_pack)
gboolean cudet_blocks_pack (CudetBlocks *blocks, const CudetConvShape *shape, CudetRead read, const float *weights,
    const float *bias, int taps, CudetConvStore *store);
