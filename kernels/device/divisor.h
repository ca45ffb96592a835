/* Division by a number that is known before the launch, in three instructions where a GPU would take twenty. */
#pragma once

#include "portable.h"

typedef struct {
  int value;
  uint32_t multiplier, shift;
} CudetDivisor;

typedef struct {
  int quotient, remainder;
} CudetDivision;

/* `value` is at least one. */
CUDET_INLINE CudetDivisor
cudet_divisor (int value)
{
  CudetDivisor divisor = { value, 0, 0 };
  while (1U << divisor.shift < (uint32_t) value)
    divisor.shift++;
  divisor.multiplier = (uint32_t) (((uint64_t) ((1U << divisor.shift) - value) << 32) / (uint32_t) value + 1);
  return divisor;
}

/* Exact for every `number` that is not negative. */
CUDET_INLINE CudetDivision
cudet_divide (int number, CudetDivisor divisor)
{
  const uint32_t high = (uint32_t) ((uint64_t) (uint32_t) number * divisor.multiplier >> 32);
  const int quotient = (int) ((high + (uint32_t) number) >> divisor.shift);
  const CudetDivision division = { quotient, number - quotient * divisor.value };
  return division;
}
