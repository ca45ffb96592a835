/* A pointwise product that skips the inputs that are zero, as half of them are behind a ReLU. It adds the others in the
 * same order as product.h does, so which of the two runs never shows in a result. */
#pragma once

#include "blocks.h"

#define cudet_sparse_suits CUDET_ISA_NAME (cudet_sparse_suits)
bool cudet_sparse_suits (const CudetConvShape *shape, const CudetBlocks *blocks);

/* All blocks, straight to their places. It does nothing, and is false, if too few inputs are zero. */
#define cudet_sparse_multiply CUDET_ISA_NAME (cudet_sparse_multiply)
bool cudet_sparse_multiply (const CudetBlocks *blocks, const CudetProduct *product);
