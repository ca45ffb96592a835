/* A chain is a run of steps on pictures whose results only the chain itself reads, but for the last. The CPU takes it
 * one band of the last step's rows at a time. The tensors inside then never exist as a whole: each thread has a window
 * of a few rows on each, which stays in its cache and slides down from band to band. */
#pragma once

#include "conv/rows.h"
#include "plan.h"

#define CUDET_MAX_CHAIN 16

typedef struct {
  const CudetStep *steps;
  int length;
} CudetChain;

typedef struct {
  CudetRange rows[CUDET_MAX_CHAIN];    /* that each step computes; there may be none */
  CudetRange windows[CUDET_MAX_CHAIN]; /* by their owners */
} CudetBand;

/* A step's rows begin at multiples of this. */
int cudet_step_row_unit (const CudetStep *step);
/* The first step that writes the view's buffer, or -1 if that is not inside the chain. */
int cudet_chain_window_owner (CudetChain chain, const CudetView *view);

/* What it takes to make `rows` of the last step, after the band right above them or, with NULL, from nothing. */
CudetBand cudet_band_find (CudetChain chain, CudetRange rows, const CudetBand *above);
/* Moves the rows that `band` still needs to where it expects them. */
void cudet_band_slide (
    const CudetPlan *plan, CudetChain chain, const CudetBand *above, const CudetBand *band, char *windows);
/* One step, cut down to its rows. A convolution's tensors, and the input of a pooling or resizing, begin at row 0. */
CudetStep cudet_band_step (CudetChain chain, const CudetBand *band, int index);
