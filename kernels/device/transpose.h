/* Transposes a square of floats in vectors. */
#pragma once

#include "simd.h"

#include <glib.h>

/* The lanes of two rows, numbered through, once one bit of the row's number has changed places with that of the lane's.
 */
#define CUDET_UPPER_LANE(lane, bit) ((lane) & (bit) ? CUDET_LANES + (lane) - (bit) : (lane))
#define CUDET_LOWER_LANE(lane, bit) (CUDET_UPPER_LANE (lane, bit) + (bit))
#define CUDET_4_LANES(pick, bit, first) \
  pick (first, bit), pick ((first) + 1, bit), pick ((first) + 2, bit), pick ((first) + 3, bit)
#define CUDET_8_LANES(pick, bit, first) CUDET_4_LANES (pick, bit, first), CUDET_4_LANES (pick, bit, (first) + 4)
#define CUDET_16_LANES(pick, bit, first) CUDET_8_LANES (pick, bit, first), CUDET_8_LANES (pick, bit, (first) + 8)
#define CUDET_ALL_LANES G_PASTE (G_PASTE (CUDET_, CUDET_LANES), _LANES)

#define CUDET_EXCHANGE_BIT(tile, bit)                                                        \
  _Pragma ("GCC unroll 8") for (int pair = 0; pair < CUDET_LANES / 2; pair++)                \
  {                                                                                          \
    CudetVec *upper = (tile) + pair + (pair & -(bit)), a = upper[0], b = upper[bit];         \
    upper[0] = __builtin_shufflevector (a, b, CUDET_ALL_LANES (CUDET_UPPER_LANE, bit, 0));   \
    upper[bit] = __builtin_shufflevector (a, b, CUDET_ALL_LANES (CUDET_LOWER_LANE, bit, 0)); \
  }

CUDET_INLINE void
cudet_tile_transpose (CudetVec *tile)
{
  CUDET_EXCHANGE_BIT (tile, 1);
  CUDET_EXCHANGE_BIT (tile, 2);
#if CUDET_LANES > 4
  CUDET_EXCHANGE_BIT (tile, 4);
#endif
#if CUDET_LANES > 8
  CUDET_EXCHANGE_BIT (tile, 8);
#endif
}
