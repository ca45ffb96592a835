/* A kernel and the emulator could share one misreading of an instruction. So this test holds the emulator and a real
 * card to the same answers, and works them out another way: from the shapes and strides by which CUTLASS's MMA_Traits
 * and Copy_Traits describe the fragments. */
#include "instructions.h"

#include "device/operation.h"
#include "support.h"

/* Maps lane + 32 * value to a place in a matrix whose first axis is the fastest: the number is split into digits of
 * these sizes, lowest first, and each digit has a stride. */
typedef struct {
  int sizes[5], strides[5];
} Layout;

static const Layout a_k16 = { { 4, 8, 2, 2, 2 }, { 32, 1, 16, 8, 128 } }; /* m, k */
static const Layout b_k16 = { { 4, 8, 2, 2 }, { 16, 1, 8, 64 } };         /* n, k */
static const Layout a_k8 = { { 4, 8, 2, 2 }, { 32, 1, 16, 8 } };
static const Layout b_k8 = { { 4, 8, 2 }, { 16, 1, 8 } };
static const Layout sums = { { 4, 8, 2, 2 }, { 32, 1, 16, 8 } }; /* m, n */
/* In words: those at the address that a lane gives, and those that it receives. */
static const Layout addressed = { { 32, 4 }, { 4, 1 } };
static const Layout received = { { 32, 4 }, { 1, 32 } };

static int
place (const Layout *layout, int lane, int value)
{
  int rest = lane + 32 * value, result = 0;
  for (int digit = 0; rest; rest /= layout->sizes[digit++])
    result += rest % layout->sizes[digit] * layout->strides[digit];
  return result;
}

/* Small whole numbers, so that sums are exact in any order. */
static float
small_number (Test *test)
{
  return (float) g_rand_int_range (test->random, -7, 8);
}

static const Lane *
run (Test *test)
{
  Lane lanes[32] = { 0 };
  for (int lane = 0; lane < 32; lane++) {
    for (int i = 0; i < 8; i++) {
      lanes[lane].a[i / 2] |= (uint32_t) test_half_from_float (small_number (test)) << i % 2 * 16;
      if (i >= 4)
        continue;
      lanes[lane].b[i / 2] |= (uint32_t) test_half_from_float (small_number (test)) << i % 2 * 16;
      lanes[lane].sums[i] = small_number (test);
      lanes[lane].row[i] = g_rand_int (test->random);
    }
    lanes[lane].address = (lane * 11 + 5) % 32;
    lanes[lane].key = g_rand_int_range (test->random, 0, 4);
  }
  Lane *on_device = test_upload (test, lanes, sizeof lanes);
  TEST_OK (CUDET_LAUNCH (test->stream, &error, run_instructions, on_device));
  return test_download (test, on_device, sizeof lanes);
}

static void
check_product (const Lane *lanes, int depth)
{
  float a[16 * 16], b[8 * 16];
  for (int lane = 0; lane < 32; lane++) {
    for (int i = 0; i < depth / 2; i++)
      a[place (depth == 16 ? &a_k16 : &a_k8, lane, i)] = test_half_to_float (lanes[lane].a[i / 2] >> i % 2 * 16);
    for (int i = 0; i < depth / 4; i++)
      b[place (depth == 16 ? &b_k16 : &b_k8, lane, i)] = test_half_to_float (lanes[lane].b[i / 2] >> i % 2 * 16);
  }
  for (int lane = 0; lane < 32; lane++)
    for (int i = 0; i < 4; i++) {
      int m = place (&sums, lane, i) % 16, n = place (&sums, lane, i) / 16;
      float expected = lanes[lane].sums[i];
      for (int k = 0; k < depth; k++)
        expected += a[m + 16 * k] * b[n + 8 * k];
      g_assert_cmpfloat (depth == 16 ? lanes[lane].product_k16[i] : lanes[lane].product_k8[i], ==, expected);
    }
}

static void
mma (Test *test, G_GNUC_UNUSED const void *data)
{
  const Lane *lanes = run (test);
  check_product (lanes, 16);
  check_product (lanes, 8);
}

static void
ldmatrix (Test *test, G_GNUC_UNUSED const void *data)
{
  const Lane *lanes = run (test);
  uint32_t words[128];
  for (int lane = 0; lane < 32; lane++)
    for (int i = 0; i < 4; i++)
      words[place (&addressed, lane, i)] = lanes[lanes[lane].address].row[i];
  for (int lane = 0; lane < 32; lane++)
    for (int i = 0; i < 4; i++) {
      g_assert_cmphex (lanes[lane].four_matrices[i], ==, words[place (&received, lane, i)]);
      g_assert_cmphex (lanes[lane].two_matrices[i % 2], ==, words[place (&received, lane, i % 2)]);
    }
}

static void
short_copies (Test *test, G_GNUC_UNUSED const void *data)
{
  const Lane *lanes = run (test);
  for (int lane = 0; lane < 32; lane++) {
    uint8_t expected[16] = { 0 };
    memcpy (expected, lanes[lane].row, lane % 17);
    g_assert_cmpmem (lanes[lane].copied, 16, expected, 16);
  }
}

static uint32_t
lanes_with_key (const Lane *lanes, uint32_t key)
{
  uint32_t found = 0;
  for (int lane = 0; lane < 32; lane++)
    found |= (uint32_t) (lanes[lane].key == key) << lane;
  return found;
}

static void
shuffles_and_votes (Test *test, G_GNUC_UNUSED const void *data)
{
  const Lane *lanes = run (test);
  for (unsigned lane = 0; lane < 32; lane++) {
    g_assert_cmpuint (lanes[lane].picked, ==, lane / 8 * 8 + lanes[lane].address % 8);
    g_assert_cmpuint (lanes[lane].from_below, ==, lane % 16 < 3 ? lane : lane - 3);
    g_assert_cmpuint (lanes[lane].from_above, ==, lane % 8 < 3 ? lane + 5 : lane);
    g_assert_cmpuint (lanes[lane].flipped, ==, lane & 8 ? lane ^ 9 : lane);
    g_assert_cmphex (lanes[lane].ballot, ==, lanes_with_key (lanes, 0));
    g_assert_cmphex (lanes[lane].half_ballot, ==, lanes_with_key (lanes, 0) & (lane % 2 ? 0xaaaaaaaa : 0x55555555));
    g_assert_cmphex (lanes[lane].matches, ==, lanes_with_key (lanes, lanes[lane].key));
  }
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);
  test_add_cuda ("/instructions/mma", mma, NULL);
  test_add_cuda ("/instructions/ldmatrix", ldmatrix, NULL);
  test_add_cuda ("/instructions/short-copies", short_copies, NULL);
  test_add_cuda ("/instructions/shuffles-and-votes", shuffles_and_votes, NULL);
  return g_test_run ();
}
