/* Frames for the tests of what reads pictures. */
#pragma once

#include "frame/frame.h"
#include "support.h"

/* A frame in host memory, full of random bytes that are valid samples. Each row has `slack` spare bytes, but for the
 * last, and a negative slack stores the rows bottom up. */
CudetFrame picture_new (Test *test, const char *format, int width, int height, int slack);
/* Copies between a host frame and one in the device's guarded memory. */
CudetFrame picture_upload (Test *test, const CudetFrame *host);
CudetFrame picture_download (Test *test, const CudetFrame *device);

/* A component's own size, which for chroma may be smaller than the frame's. */
void picture_component_size (const CudetFrame *frame, int component, int *width, int *height);
/* A sample's value at the format's depth, by its place among the component's own samples. */
int picture_get (const CudetFrame *frame, int component, int x, int y);
void picture_set (const CudetFrame *frame, int component, int x, int y, int value);
void picture_fill (const CudetFrame *frame, int component, int value);
