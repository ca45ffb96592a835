/* The names of a model's classes. */
#pragma once

#include "../device/device.h"
#include "head.h"

CUDET_BEGIN_PUBLIC

/* It never changes, so any thread may use it. */
typedef struct CudetLabels CudetLabels;

/* Names for `classes` classes, from a UTF-8 file with one on each line that is not blank. Another number of names is an
 * error. With a NULL path, 80 classes get COCO's names, and any other count its numbers. */
CudetLabels *cudet_labels_new (const char *path, int classes, GError **error);
/* A copy of a list of UTF-8 names that ends with NULL. */
CudetLabels *cudet_labels_new_from_names (const char *const *names);
CudetLabels *cudet_labels_ref (CudetLabels *labels);
void cudet_labels_unref (CudetLabels *labels);

int cudet_labels_count (const CudetLabels *labels);
/* Valid UTF-8. `index` is below the count. */
const char *cudet_labels_name (const CudetLabels *labels, int index);

/* Reads a list of names or class numbers between commas, such as "person, traffic light, 2". Case matters only where
 * it tells two names apart. NULL or blank text chooses every class. An unknown name or number is an error. */
gboolean cudet_labels_choose (const CudetLabels *labels, const char *text, CudetClassFilter *filter, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CudetLabels, cudet_labels_unref)

CUDET_END_PUBLIC
