/* Runs programs as a user would. */
#pragma once

#include "frames.h"

typedef struct {
  gboolean succeeded; /* a program that dies of a signal fails the test */
  char *output, *errors;
} Outcome;

void outcome_clear (Outcome *outcome);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Outcome, outcome_clear)

/* Runs a command line, in which each %s stands for one argument's text, whatever it holds. The programs in
 * pipelines/ are on the path. */
Outcome command_try (const char *line, ...) G_GNUC_PRINTF (1, 2);
/* The same, for one that must succeed and print objectjsonenc's lines. */
Frames *command_frames (const char *line, ...) G_GNUC_PRINTF (1, 2);

void assert_succeeded (const Outcome *outcome);
void assert_says (const char *text, const char *words);
