/* Chooses the frames that a network need not see, because the last result will do.
 *
 *     gboolean run = cudet_skipper_next (skipper, &params);
 *     if (run && !cudet_skipper_look (skipper, &params, &frame, &run, error))
 *       return FALSE;
 *     if (run) ...
 */
#pragma once

#include "views.h"

CUDET_BEGIN_PUBLIC

/* All zeros skips nothing. Any of it may change from frame to frame. */
typedef struct {
  int interval; /* only every Nth frame is looked at; zero means one */

  /* A frame that is looked at is skipped too if it matches the one that the network last saw. So changes add up, and
   * no mover is too slow. */
  bool skip_still;
  float threshold; /* the greatest change that counts as none, in levels of 0 to 255 */
  int recheck;     /* a result this many frames old is renewed all the same; zero means never */
  /* What the network would see. The comparison covers the same region, at the scale of its finest view. */
  const CudetViews *views;
  int input_width, input_height;
} CudetSkipParams;

/* The state of one video. The stream must outlive it. */
typedef struct CudetSkipper CudetSkipper;

CudetSkipper *cudet_skipper_new (CudetStream *stream);
void cudet_skipper_free (CudetSkipper *skipper);

/* Counts a frame, and returns whether it is one to look at. The others need not even reach the device. */
gboolean cudet_skipper_next (CudetSkipper *skipper, const CudetSkipParams *params);
/* Decides whether the network must run on that frame. With `skip_still` it waits for the stream. */
gboolean cudet_skipper_look (
    CudetSkipper *skipper, const CudetSkipParams *params, const CudetFrame *frame, gboolean *run, GError **error);
/* The frames since the last that was to run: zero if that is this one. */
int cudet_skipper_age (const CudetSkipper *skipper);
/* Makes the next frame run. Call it when the last result no longer fits: after a seek, or for other views. */
void cudet_skipper_reset (CudetSkipper *skipper);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CudetSkipper, cudet_skipper_free)

CUDET_END_PUBLIC
