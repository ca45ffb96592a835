/* The way back from a network's input to the frame that it was made from. */
#pragma once

#include "../device/portable.h"

typedef enum {
  CUDET_FIT_CENTRE,  /* keeps the aspect ratio, and pads both sides */
  CUDET_FIT_CORNER,  /* keeps the aspect ratio, and pads the right or the bottom */
  CUDET_FIT_STRETCH, /* fills the input */
} CudetFit;

/* A stored frame's x is (x - origin_x) * scale_x, where x is the input's x, or its y if `transposed`. Likewise y. */
typedef struct {
  float origin_x, origin_y, scale_x, scale_y;
  int transposed;
  int frame_width, frame_height; /* as stored */
} CudetMapping;

/* For coordinates that are already the frame's. */
CUDET_INLINE CudetMapping
cudet_mapping_identity (int frame_width, int frame_height)
{
  const CudetMapping mapping = { 0, 0, 1, 1, 0, frame_width, frame_height };
  return mapping;
}

/* Takes x, y from the input's pixels to the stored frame's, in place. A pixel's corners are whole numbers. */
CUDET_INLINE void
cudet_mapping_point (const CudetMapping *mapping, float point[2])
{
  const float x = mapping->transposed ? point[1] : point[0], y = mapping->transposed ? point[0] : point[1];
  point[0] = (x - mapping->origin_x) * mapping->scale_x;
  point[1] = (y - mapping->origin_y) * mapping->scale_y;
}

/* The same for x1, y1, x2, y2. Corners that were in order stay in order. It does not clip, because suppression
 * compares whole boxes. */
CUDET_INLINE void
cudet_mapping_box (const CudetMapping *mapping, float box[4])
{
  cudet_mapping_point (mapping, box);
  cudet_mapping_point (mapping, box + 2);
  const float x1 = box[0], y1 = box[1];
  if (mapping->scale_x < 0) {
    box[0] = box[2];
    box[2] = x1;
  }
  if (mapping->scale_y < 0) {
    box[1] = box[3];
    box[3] = y1;
  }
}
