/* Filters a picture with a small matrix. Edges repeat the border. */
#pragma once

#include "frame.h"

CUDET_BEGIN_PUBLIC

/* It is used from one stream at a time, and follows changes of the frames' size and format. */
typedef struct CudetFilter CudetFilter;

/* `kernel` is "sobel", "laplacian" or "sharpen"; "gaussian" or "box", with an optional odd size as in "gaussian:9"; or
 * a matrix with semicolons between its rows and an optional divisor: "1 2 1; 2 4 2; 1 2 1 / 16". Other text is an
 * error that says what is wrong with it. See docs/filters.md. */
CudetFilter *cudet_filter_new (CudetDevice *device, const char *kernel, GError **error);
/* Free it once its work is over. */
void cudet_filter_free (CudetFilter *filter);

/* The two frames have one format and size, and do not overlap. Every sample of `to` is written. */
gboolean cudet_filter_run (
    CudetStream *stream, CudetFilter *filter, const CudetFrame *from, const CudetFrame *to, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CudetFilter, cudet_filter_free)

CUDET_END_PUBLIC
