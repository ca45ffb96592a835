/* What Ultralytics' exporter writes into a model's metadata, as Python prints it. */
#pragma once

#include "net/net.h"

/* The classes' names in order, for g_strfreev (). NULL without an error means that the file has none. */
GStrv cudet_metadata_names (const CudetNet *net, GError **error);
/* A pose model's number of keypoints, and the values of each. Zero for any other model. */
int cudet_metadata_keypoints (const CudetNet *net, int *values);
