/* Follows the scaling, cropping and turning that other elements do to a frame. */
#pragma once

#include "frame/mapping.h"
#include "plugin.h"

/* Reads the arguments of a meta's transform function as a mapping from the old frame to the new. It fails for a
 * transform that does not keep boxes upright. */
gboolean gst_cudet_mapping_from_transform (GQuark type, gconstpointer data, CudetMapping *mapping);
/* From a picture of one size to the same picture at another. */
CudetMapping gst_cudet_mapping_stretch (int from_width, int from_height, int to_width, int to_height);
/* One mapping, followed by another. */
CudetMapping gst_cudet_mapping_chain (const CudetMapping *first, const CudetMapping *second);
