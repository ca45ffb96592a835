/* Runs a model's file, for the network runner's tests. */
#pragma once

#include "net/net.h"
#include "onnx_writer.h"
#include "support.h"

/* The caller frees it. */
CudetNet *net_load (const char *path);
size_t net_input_count (const CudetNet *net);

/* Uploads a planar picture of up to four channels, and gives it new memory for its outputs. */
CudetPicture net_picture (Test *test, const CudetNet *net, const float *planar);
/* The block of outputs, on the host. */
const void *net_result (Test *test, const CudetNet *net, const CudetPicture *picture);
/* Both, with a run in between. */
const void *net_run_on (Test *test, CudetRunner *runner, const CudetNet *net, const float *planar);
/* The same with a runner of its own. */
const void *net_run (Test *test, CudetNet *net, CudetPrecision precision, const float *picture);

/* Fails unless one output is within a relative error of `expected`. */
void net_assert_output (
    Test *test, const CudetNet *net, const void *block, int index, const float *expected, double tolerance);
/* Fails unless one output has this shape, such as "1x4x2", and these values, with spaces between them. */
void net_assert_values (
    Test *test, const CudetNet *net, const void *block, int index, const char *shape, const char *values);
