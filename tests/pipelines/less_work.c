/* What tiles gain and what skipping saves, on pets.avi against its ground truth. Each case prints its figures. The
 * slow ones, which `-m slow` adds, are the tables of docs/less-work.md. */
#include "command.h"
#include "scores.h"
#include "support.h"

#include <glib/gstdio.h>

/* A mosaic of 3840x2160 holds twenty frames, without their top rows, where nobody walks. */
enum { COLUMNS = 5, ROWS = 4, CELLS = COLUMNS * ROWS, CELL_WIDTH = 768, CELL_HEIGHT = 540, CUT_ROWS = 36 };

typedef struct {
  char *video, *model, *scratch, *clip;
  Frames *truth;
} Material;

static void
material_clear (Material *material)
{
  if (material->scratch) {
    g_remove (material->clip);
    g_rmdir (material->scratch);
  }
  g_free (material->video);
  g_free (material->model);
  g_free (material->scratch);
  g_free (material->clip);
  g_clear_pointer (&material->truth, g_ptr_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Material, material_clear)

/* Makes a clip of `frames` frames through one of ffmpeg's filters, unless the case is skipped. */
static gboolean
material_make (Material *material, const char *model, const char *filter, int frames)
{
  g_autofree char *tracks = test_data_path ("video/pets-truth.csv"), *count = g_strdup_printf ("%d", frames);
  if (!tracks || !(material->video = test_data_path ("video/pets.avi")) || !(material->model = test_data_path (model)))
    return FALSE;
  material->truth = frames_from_tracks (tracks);
  TEST_OK (material->scratch = g_dir_make_tmp (NULL, &error));
  material->clip = g_build_filename (material->scratch, "clip.mkv", NULL);
  g_auto (Outcome) outcome = command_try ("ffmpeg -v error -i %s -vf %s -frames:v %s -c:v rawvideo -pix_fmt yuv420p %s",
      material->video, filter, count, material->clip);
  assert_succeeded (&outcome);
  return TRUE;
}

typedef struct {
  Frames *found;
  int runs; /* of the network */
} Result;

static void
result_clear (Result *result)
{
  g_ptr_array_unref (result->found);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Result, result_clear)

static Result
detect (const Material *material, const char *properties)
{
  g_autofree char *line = g_strconcat ("detect %s %s classes=person max-detections=0 ", properties, NULL);
  g_auto (Outcome) outcome = command_try (line, material->clip, material->model);
  assert_succeeded (&outcome);
  Result result = { frames_from_output (outcome.output), 0 };
  g_auto (GStrv) between_marks = g_strsplit (outcome.output, "\"skipped\":true", -1);
  result.runs = (int) (result.found->len + 1 - g_strv_length (between_marks));
  return result;
}

static Frames *
mosaic_truth (const Frames *tracks, int mosaics, int step)
{
  Frames *truth = g_ptr_array_new_with_free_func ((GDestroyNotify) g_array_unref);
  for (int cell = 0; cell < mosaics * CELLS; cell++) {
    if (cell % CELLS == 0)
      g_ptr_array_add (truth, g_array_new (FALSE, FALSE, sizeof (Box)));
    const int x = cell % COLUMNS * CELL_WIDTH, y = cell % CELLS / COLUMNS * CELL_HEIGHT - CUT_ROWS;
    for (guint i = 0; i < frames_box_count (tracks, cell * step); i++) {
      const Box *box = frames_box (tracks, cell * step, i);
      const Box moved = { box->x1 + x, box->y1 + y, box->x2 + x, .y2 = box->y2 + y };
      g_array_append_val ((GArray *) truth->pdata[cell / CELLS], moved);
    }
  }
  return truth;
}

static Matches
score_tiles (const Material *material, const Frames *truth, const char *properties)
{
  g_auto (Result) result = detect (material, properties);
  const Matches matches = score_matches (result.found, truth, 0);
  g_test_message ("%-30s recall %.3f, precision %.3f", properties, matches.recall, matches.precision);
  return matches;
}

static void
tiles_find_small_people (const void *model)
{
  /* 5x4 tiles would have their seams where the mosaic has, and nobody stands there. */
  static const char *const others[] = { "tiles=2x2", "tiles=3x2", "tiles=4x3", "tiles=8x5" };
  const int mosaics = g_test_slow () ? 13 : 2, step = g_test_slow () ? 3 : 19;
  g_autofree char *filter = g_strdup_printf (
      "framestep=%d,crop=%d:%d:0:%d,tile=%dx%d", step, CELL_WIDTH, CELL_HEIGHT, CUT_ROWS, COLUMNS, ROWS);
  g_auto (Material) material = { 0 };
  if (!material_make (&material, model, filter, mosaics))
    return;
  g_autoptr (Frames) truth = mosaic_truth (material.truth, mosaics, step);
  const Matches whole = score_tiles (&material, truth, "tiles=1x1");
  for (size_t i = 0; g_test_slow () && i < G_N_ELEMENTS (others); i++)
    score_tiles (&material, truth, others[i]);
  const Matches tiled = score_tiles (&material, truth, "tiles=7x3");
  g_assert_cmpfloat (tiled.recall, >, MAX (whole.recall + 0.5, 0.8));
  g_assert_cmpfloat (tiled.precision, >, 0.6);
}

/* Somebody walks in every frame of pets.avi, so the parts of it stand for quieter cameras. */
static void
skipping_loses_little (const void *roi)
{
  static const char *const choices[] = { "skip-still=true", "interval=2", "interval=5" };
  g_auto (Material) material = { 0 };
  const int first = g_test_slow () ? 0 : 150;
  g_autofree char *filter = g_strdup_printf ("trim=start_frame=%d,setpts=PTS-STARTPTS", first);
  if (!material_make (&material, "models/yolox_nano.onnx", filter, g_test_slow () ? 795 : 100))
    return;
  g_auto (Result) all = detect (&material, roi);
  g_ptr_array_remove_range (material.truth, 0, first);
  g_ptr_array_set_size (material.truth, (int) all.found->len);
  for (size_t i = 0; i < (g_test_slow () ? G_N_ELEMENTS (choices) : 1); i++) {
    g_autofree char *properties = g_strjoin (" ", roi, choices[i], NULL);
    g_auto (Result) some = detect (&material, properties);
    const double kept = score_matches (some.found, all.found, 0).recall;
    g_test_message ("%-40s runs on %d of %u frames, keeps %.3f of the boxes; recall %.3f, from %.3f", properties,
        some.runs, some.found->len, kept, score_matches (some.found, material.truth, 0).recall,
        score_matches (all.found, material.truth, 0).recall);
    if (i == 0)
      g_assert_cmpfloat (kept, >=, 0.95);
    if (!g_test_slow ())
      g_assert_cmpint (some.runs, <, 0.7 * all.runs);
  }
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);
  g_test_add_data_func ("/tiles/yolox_nano", "models/yolox_nano.onnx", tiles_find_small_people);
  g_test_add_data_func ("/skipping/lawn", "roi=384,376,384,200", skipping_loses_little);
  if (g_test_slow ()) {
    g_test_add_data_func ("/tiles/yolov8n", "models/yolov8n.onnx", tiles_find_small_people);
    g_test_add_data_func ("/skipping/left", "roi=0,100,230,230", skipping_loses_little);
    g_test_add_data_func ("/skipping/whole", "roi=0,0,768,576", skipping_loses_little);
  }
  return g_test_run ();
}
