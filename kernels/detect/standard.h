/* The ids by which GStreamer's elements know each other's tensors. */
#pragma once

#include "detect/layout.h"

/* Gives the tensors their standard ids, where a reader of those would find the same head. */
void cudet_name_tensors (CudetTensorInfo *tensors, int count, const CudetHeadLayout *layout, int width, int height);
