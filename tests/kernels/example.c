/* The library's example prints what its manual says. */
#include "support.h"

#define main example_main
#include "../../pipelines/find_squares.c" /* NOLINT(bugprone-suspicious-include): a program is under test */
#undef main

static void
finds_both_squares (void)
{
  if (g_test_subprocess ())
    exit (example_main ());
  g_test_trap_subprocess (NULL, 0, 0);
  g_test_trap_assert_passed ();
  g_test_trap_assert_stdout ("*: 50 bright windows\n"
                             "a square at (8, 16), of brightness 1\n"
                             "a square at (40, 32), of brightness 0.75\n");
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);
  g_test_add_func ("/example/finds-both-squares", finds_both_squares);
  return g_test_run ();
}
