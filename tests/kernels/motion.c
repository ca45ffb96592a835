/* The motion detector, on scenes whose objects are known. */
#include "detect/motion.h"
#include "nms/boxes.h"
#include "pictures.h"

#include <math.h>

#define MAX_SHAPES 4

/* Textured ground, with rectangles of one grey on it. */
typedef struct {
  int width, height;
  CudetBox shapes[MAX_SHAPES];
  double exposure, brightening, noise; /* the picture is (1 + exposure) * scene + brightening, plus noise */
  int ground;                          /* which texture */
  CudetOrientation orientation;
} Scene;

typedef struct {
  int count;
  CudetBox boxes[CUDET_MOTION_ANCHORS];
} Found;

static CudetFrame
draw (Test *test, const Scene *scene)
{
  CudetFrame frame = picture_new (test, "GRAY8", scene->width, scene->height, 0);
  frame.orientation = scene->orientation;
  uint8_t *pixel = frame.planes[0];
  for (int y = 0; y < frame.height; y++)
    for (int x = 0; x < frame.width; x++, pixel++) {
      const unsigned patch = x * 16 / frame.width + y * 12 / frame.height * 16 + 1;
      double value = 100 + ((patch + 200 * scene->ground) * patch * 2654435761u >> 25);
      for (const CudetBox *box = scene->shapes; box < scene->shapes + MAX_SHAPES; box++)
        value = x >= (int) box->x1 && x < (int) box->x2 && y >= (int) box->y1 && y < (int) box->y2 ? 20 : value;
      /* The pixel starts as a random byte, whose deviation is 74. */
      value = (1 + scene->exposure) * value + scene->brightening + scene->noise * (*pixel - 127.5) / 74;
      *pixel = (uint8_t) CLAMP (value, 0, 255);
    }
  return frame;
}

static float *
run (Test *test, CudetMotion *motion, const CudetFrame *host, CudetMapping *mapping)
{
  const CudetFrame frame = picture_upload (test, host);
  float *output = test_buffer (test, CUDET_MOTION_OUTPUT_SIZE);
  TEST_OK (cudet_motion_run (motion, &frame, output, mapping, &error));
  return test_download (test, output, CUDET_MOTION_OUTPUT_SIZE);
}

/* Shows the scene for some frames. The result is the last one's boxes that pass the elements' default threshold. */
static const Found *
show (Test *test, CudetMotion *motion, const Scene *scene, int frames)
{
  static Found found;
  for (int round = 0; round < frames; round++) {
    const CudetFrame frame = draw (test, scene);
    CudetMapping mapping;
    const float (*rows)[CUDET_MOTION_ANCHORS] = (void *) run (test, motion, &frame, &mapping);
    found.count = 0;
    for (int anchor = 0; anchor < CUDET_MOTION_ANCHORS; anchor++) {
      const float x = rows[0][anchor], y = rows[1][anchor], width = rows[2][anchor], height = rows[3][anchor];
      g_assert_true (rows[4][anchor] >= 0 && rows[4][anchor] < 1 && isfinite (x + y + width + height));
      float box[4] = { x - width / 2, y - height / 2, x + width / 2, y + height / 2 };
      cudet_mapping_box (&mapping, box);
      if (rows[4][anchor] > 0.25f)
        found.boxes[found.count++] = (CudetBox) { box[0], box[1], box[2], box[3] };
    }
    test_release (test);
  }
  return &found;
}

static void
expect (const Found *found, const CudetBox *boxes, int count, float tolerance)
{
  g_assert_cmpint (found->count, ==, count);
  for (const CudetBox *box = boxes; box < boxes + count; box++) {
    float least = INFINITY;
    for (const CudetBox *other = found->boxes; other < found->boxes + count; other++)
      least = fminf (least,
          fmaxf (fmaxf (fabsf (box->x1 - other->x1), fabsf (box->y1 - other->y1)),
              fmaxf (fabsf (box->x2 - other->x2), fabsf (box->y2 - other->y2))));
    g_assert_cmpfloat (least, <=, tolerance);
  }
}

static CudetMotion *
new_motion (Test *test)
{
  CudetMotion *motion;
  TEST_OK (motion = cudet_motion_new (test->stream, &error));
  return motion;
}

static void
objects_come_and_go (Test *test, G_GNUC_UNUSED const void *data)
{
  g_autoptr (CudetMotion) motion = new_motion (test);
  const Scene empty = { .width = 64, .height = 48 };
  const Scene two = { 64, 48, .shapes = { { 10, 8, 20, 30 }, { 40, 20, 55, 30 } } };
  /* The right edge of one row lies next to the left edge of the next in memory. */
  const Scene edges = { 64, 48, .shapes = { { 0, 0, 8, 48 }, { 56, 0, 64, 48 } } };
  expect (show (test, motion, &empty, 3), NULL, 0, 0);
  expect (show (test, motion, &two, 1), two.shapes, 2, 0);
  expect (show (test, motion, &empty, 1), NULL, 0, 0);
  expect (show (test, motion, &edges, 1), edges.shapes, 2, 0);
}

static void
shapes_are_grouped (Test *test, G_GNUC_UNUSED const void *data)
{
  static const struct {
    Scene scene;
    CudetBox boxes[2];
    int count;
  } cases[] = {
    /* Two that touch, a ring, a bridge over a smaller one, and a speck. */
    { { 64, 48, .shapes = { { 10, 5, 20, 40 }, { 20, 20, 23, 26 }, { 23, 10, 33, 45 } } },
        { { 10, 5, 21, 40 }, { 22, 10, 33, 45 } }, 2 },
    { { 64, 48, .shapes = { { 10, 5, 50, 10 }, { 10, 35, 50, 40 }, { 10, 5, 15, 40 }, { 45, 5, 50, 40 } } },
        { { 10, 5, 50, 40 } }, 1 },
    { { 64, 48, .shapes = { { 10, 5, 50, 10 }, { 45, 5, 50, 40 }, { 15, 20, 25, 30 } } },
        { { 10, 5, 50, 40 }, { 15, 20, 25, 30 } }, 2 },
    { { 64, 48, .shapes = { { 10, 5, 13, 8 } } }, .count = 0 },
  };
  g_autoptr (CudetMotion) motion = new_motion (test);
  for (size_t index = 0; index < G_N_ELEMENTS (cases); index++) {
    show (test, motion, &(Scene) { .width = 64, .height = 48 }, 2);
    expect (show (test, motion, &cases[index].scene, 1), cases[index].boxes, cases[index].count, 1);
  }
}

/* One detector follows the changes, and its boxes are always in the stored frame's pixels. */
static void
sizes_and_orientations (Test *test, G_GNUC_UNUSED const void *data)
{
  static const int sizes[][2] = { { 97, 61 }, { 61, 97 }, { 321, 241 }, { 1920, 1080 }, { 4000, 150 } };
  g_autoptr (CudetMotion) motion = new_motion (test);
  for (int round = 0; round < (test_is_emulator () ? 3 : 8); round++) {
    const int *size = sizes[round % G_N_ELEMENTS (sizes)];
    const float width = (float) size[0], height = (float) size[1];
    Scene scene = { size[0], size[1], .orientation = (round + 1) % 8 };
    expect (show (test, motion, &scene, 2), NULL, 0, 0);
    scene.shapes[0] = (CudetBox) { width * 0.1f, height * 0.5f, width * 0.3f, height * 0.9f };
    expect (show (test, motion, &scene, 1), scene.shapes, 1, 1 + sqrtf (width * height) / 256);
  }
  static const int slivers[][2] = { { 1, 1 }, { CUDET_MAX_FRAME_SIDE, 1 }, { 3, CUDET_MAX_FRAME_SIDE } };
  for (int round = 0; round < (test_is_emulator () ? 1 : 3); round++)
    expect (show (test, motion, &(Scene) { .width = slivers[round][0], .height = slivers[round][1] }, 2), NULL, 0, 0);
}

/* The object is found in the very frame of each change, and nothing else is. */
static void
light_and_noise (Test *test, G_GNUC_UNUSED const void *data)
{
  static const double changes[][2] = { { -0.5, 0 }, { 0.25, 0 }, { 0, 0 }, { 0, -50 }, { -0.4, 70 } };
  for (int noise = 0; noise <= 8; noise += 8) {
    g_autoptr (CudetMotion) motion = new_motion (test);
    Scene scene = { 96, 64, .noise = noise };
    expect (show (test, motion, &scene, 4), NULL, 0, 0);
    for (int round = 0; round < (int) G_N_ELEMENTS (changes); round++) {
      scene.exposure = changes[round][0];
      scene.brightening = changes[round][1];
      scene.shapes[0] = (CudetBox) { (float) (16 * round), 20, (float) (16 * round + 14), 50 };
      expect (show (test, motion, &scene, 1), scene.shapes, 1, 1);
    }
  }
}

static void
pure_noise (Test *test, G_GNUC_UNUSED const void *data)
{
  g_autoptr (CudetMotion) motion = new_motion (test);
  for (int frame = 0; frame < 60; frame++)
    expect (show (test, motion, &(Scene) { 160, 120, .exposure = -1, .brightening = 128, .noise = 74 }, 1), NULL, 0, 0);
}

static void
new_scenes (Test *test, G_GNUC_UNUSED const void *data)
{
  g_autoptr (CudetMotion) motion = new_motion (test);
  Scene scene = { .width = 64, .height = 48 };
  show (test, motion, &scene, 4);
  scene.ground = 1;
  expect (show (test, motion, &scene, 3), NULL, 0, 0);
  scene.shapes[0] = (CudetBox) { 10, 8, 20, 30 };
  expect (show (test, motion, &scene, 1), scene.shapes, 1, 0);
  cudet_motion_reset (motion);
  expect (show (test, motion, &scene, 2), NULL, 0, 0);

  /* What stood in the first frames leaves a hole, which soon closes. */
  scene.shapes[0] = (CudetBox) { 0 };
  expect (show (test, motion, &scene, 3), NULL, 0, 0);
}

static void
parking (Test *test, G_GNUC_UNUSED const void *data)
{
  g_autoptr (CudetMotion) motion = new_motion (test);
  const Scene empty = { 64, 48, .noise = 2 }, parked = { 64, 48, .shapes = { { 10, 8, 40, 20 } }, .noise = 2 };
  show (test, motion, &empty, 300);
  expect (show (test, motion, &parked, 95), parked.shapes, 1, 0);
  expect (show (test, motion, &parked, 10), NULL, 0, 0);
  expect (show (test, motion, &parked, 300), NULL, 0, 0);
  expect (show (test, motion, &empty, 1), NULL, 0, 0);
}

/* Noisy colours under a changing light, with a maze of changed cells that makes blobs of every shape. */
static void
devices_agree (Test *test, G_GNUC_UNUSED const void *data)
{
  g_autoptr (CudetDevice) cpu = cudet_device_new_cpu (CUDET_CPU_BEST, NULL);
  g_autoptr (CudetStream) stream = cudet_stream_new (cpu, NULL);
  g_autoptr (CudetMotion) twin = cudet_motion_new (stream, NULL);
  g_autoptr (CudetMotion) motion = new_motion (test);
  int objects = 0;
  for (int round = 0; round < (test_is_emulator () ? 8 : 40); round++) {
    const CudetFrame frame = picture_new (test, "RGB", 203, 150, 0);
    const uint8_t *maze = test_random_bytes (test, sizeof (uint8_t[50][68]));
    for (int y = 0; y < frame.height; y++)
      for (int x = 0; x < frame.width; x++)
        for (int colour = 0; colour < 3; colour++) {
          const gboolean changed = round > 1 && maze[y / 3 * 68 + x / 3] < 100;
          const int value = changed ? 10 + round % 2 * 60 * colour : 90 + (x * colour + y) % 100;
          picture_set (&frame, colour, x, y, value * (8 + round % 3) / 9 + picture_get (&frame, colour, x, y) % 16);
        }
    float *expected = test_memory (test, CUDET_MOTION_OUTPUT_SIZE);
    TEST_OK (cudet_motion_run (twin, &frame, expected, NULL, &error));
    g_assert_cmpmem (run (test, motion, &frame, NULL), CUDET_MOTION_OUTPUT_SIZE, expected, CUDET_MOTION_OUTPUT_SIZE);
    for (int anchor = 0; anchor < CUDET_MOTION_ANCHORS; anchor++)
      objects += expected[4 * CUDET_MOTION_ANCHORS + anchor] > 0;
    test_release (test);
  }
  g_assert_cmpint (objects, >, 300);
}

static void
nonsense_is_refused (Test *test, G_GNUC_UNUSED const void *data)
{
  g_autoptr (CudetMotion) motion = new_motion (test);
  CudetFrame frame = picture_new (test, "GRAY8", 8, 8, 0);
  TEST_FAILS (cudet_motion_run (motion, &frame, NULL, NULL, &error), ARGUMENT, "output");
  frame.height = 0;
  TEST_FAILS (
      cudet_motion_run (motion, &frame, test_buffer (test, CUDET_MOTION_OUTPUT_SIZE), NULL, &error), ARGUMENT, "8x0");
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);
  test_add ("/motion/come-and-go", objects_come_and_go, NULL);
  test_add ("/motion/shapes", shapes_are_grouped, NULL);
  test_add ("/motion/sizes", sizes_and_orientations, NULL);
  test_add ("/motion/light-and-noise", light_and_noise, NULL);
  test_add_large ("/motion/pure-noise", pure_noise, NULL);
  test_add ("/motion/new-scenes", new_scenes, NULL);
  test_add_large ("/motion/parking", parking, NULL);
  test_add ("/motion/devices-agree", devices_agree, NULL);
  test_add ("/motion/nonsense", nonsense_is_refused, NULL);
  return g_test_run ();
}
