/* IEEE float16 on the host, one value at a time. */
#pragma once

#include "portable.h"

#include <math.h>
#include <string.h>

static inline float
cudet_half_to_float (uint16_t half)
{
  uint32_t rest = half & 0x7fffu;
  uint32_t bits = rest >= 0x7c00u ? 0x7f800000u | rest << 13 : (rest << 13) + ((127u - 15u) << 23);
  float value;
  memcpy (&value, &bits, sizeof value);
  value = rest < 0x0400u ? (float) rest * 0x1p-24f : value;
  return half & 0x8000u ? -value : value;
}

/* Rounds to the nearest even. From 65520 up that is infinity. */
static inline uint16_t
cudet_half_from_float (float value)
{
  uint32_t bits;
  memcpy (&bits, &value, sizeof bits);
  uint32_t rest = bits & 0x7fffffffu;
  uint32_t half = (rest - ((127u - 15u) << 23) + 0xfffu + (rest >> 13 & 1)) >> 13;
  if (!(fabsf (value) < 65520.0f))
    half = isnan (value) ? 0x7e00u : 0x7c00u;
  else if (fabsf (value) < 0x1p-14f)
    half = (uint32_t) lrintf (fabsf (value) * 0x1p24f);
  return (uint16_t) ((bits >> 16 & 0x8000u) | half);
}
