/* Turns the tensors of an ONNX file, in all the ways that it may store them, into constants. */
#include "device/half.h"
#include "file.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

G_STATIC_ASSERT (G_BYTE_ORDER == G_LITTLE_ENDIAN);

#define FAIL(graph, tensor, code, format, ...) \
  cudet_net_graph_fail (graph, CUDET_ERROR_##code, "the tensor \"%s\" " format, (tensor)->name, ##__VA_ARGS__)

/* Zero for a type that is not supported. */
static size_t
element_size (int64_t element)
{
  static const uint8_t sizes[] = { [CUDET_ONNX_FLOAT] = 4,
    [CUDET_ONNX_UINT8] = 1,
    [CUDET_ONNX_INT8] = 1,
    [CUDET_ONNX_UINT16] = 2,
    [CUDET_ONNX_INT16] = 2,
    [CUDET_ONNX_INT32] = 4,
    [CUDET_ONNX_INT64] = 8,
    [CUDET_ONNX_BOOL] = 1,
    [CUDET_ONNX_FLOAT16] = 2,
    [CUDET_ONNX_DOUBLE] = 8,
    [CUDET_ONNX_UINT32] = 4,
    [CUDET_ONNX_UINT64] = 8,
    [CUDET_ONNX_BFLOAT16] = 2 };
  return (size_t) element < G_N_ELEMENTS (sizes) ? sizes[element] : 0;
}

void
cudet_onnx_element_range (int64_t element, double *lowest, double *highest)
{
  gboolean is_signed = element == CUDET_ONNX_INT8 || element == CUDET_ONNX_INT16 || element == CUDET_ONNX_INT32 ||
      element == CUDET_ONNX_INT64;
  double values = cudet_onnx_element_is_real (element) ? 1 : ldexp (1, 8 * (int) element_size (element));
  *lowest = is_signed ? -values / 2 : 0;
  *highest = *lowest + values - 1;
}

static double
decode (int element, const uint8_t *bytes)
{
  union {
    uint64_t bits;
    float real;
    double wide;
  } value = { 0 };
  for (size_t i = 0, size = element_size (element); i < size; i++)
    value.bits |= (uint64_t) bytes[i] << (8 * i);
  switch (element) {
  case CUDET_ONNX_BFLOAT16:
    value.bits <<= 16;
    return value.real;
  case CUDET_ONNX_FLOAT:
    return value.real;
  case CUDET_ONNX_FLOAT16:
    return cudet_half_to_float ((uint16_t) value.bits);
  case CUDET_ONNX_DOUBLE:
    return value.wide;
  case CUDET_ONNX_INT8:
    return (int8_t) value.bits;
  case CUDET_ONNX_INT16:
    return (int16_t) value.bits;
  case CUDET_ONNX_INT32:
    return (int32_t) value.bits;
  case CUDET_ONNX_INT64:
    return (double) (int64_t) value.bits;
  default:
    return (double) value.bits;
  }
}

/* Elements that lie `spacing` bytes apart, each in the low bytes of its place. */
typedef struct {
  const void *bytes;
  size_t size, spacing;
} Stored;

static Stored
stored_in_file (const CudetOnnx__Tensor *tensor)
{
#define FIELD(name) ((Stored) { tensor->name, tensor->n_##name * sizeof *tensor->name, sizeof *tensor->name })
  if (tensor->has_raw)
    return (Stored) { tensor->raw.data, tensor->raw.len, element_size (tensor->type) };
  switch (tensor->type) {
  case CUDET_ONNX_FLOAT:
    return FIELD (floats);
  case CUDET_ONNX_DOUBLE:
    return FIELD (doubles);
  case CUDET_ONNX_INT64:
    return FIELD (integers);
  case CUDET_ONNX_UINT32:
  case CUDET_ONNX_UINT64:
    return FIELD (unsigned_integers);
  default:
    return FIELD (narrow_integers);
  }
#undef FIELD
}

static gboolean
lies_in_folder (const char *path, const char *folder)
{
  size_t length = strlen (folder);
  return g_str_has_prefix (path, folder) && (path[length] == G_DIR_SEPARATOR || folder[length - 1] == G_DIR_SEPARATOR);
}

/* A model may not make us read any file that it likes, by a path or by a link. A model that is itself a link has two
 * folders: download caches link both the model and its data into one store. */
static int
open_external (const CudetOnnxFile *file, const CudetOnnx__Tensor *tensor, const char *location, CudetNetGraph *graph)
{
  g_autofree char *named = g_canonicalize_filename (location, file->folder);
  g_autofree char *beside_target = g_canonicalize_filename (location, file->target_folder);
  g_autofree char *path = realpath (g_file_test (named, G_FILE_TEST_EXISTS) ? named : beside_target, NULL);
  int descriptor = -1;
  if (!lies_in_folder (path ? path : named, file->folder) && !(path && lies_in_folder (path, file->target_folder)))
    FAIL (graph, tensor, FORMAT, "has its data in \"%s\", which is outside the model's folder", location);
  else if (!path || (descriptor = open (path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) < 0)
    FAIL (graph, tensor, FILE, "has its data in \"%s\", beside the model, which cannot be opened: %s", location,
        g_strerror (errno));
  return descriptor;
}

static void *
read_external (const CudetOnnxFile *file, const CudetOnnx__Tensor *tensor, size_t size, CudetNetGraph *graph)
{
  const char *location = cudet_onnx_entry (tensor->n_external, tensor->external, "location");
  const char *offset_text = cudet_onnx_entry (tensor->n_external, tensor->external, "offset");
  const char *length_text = cudet_onnx_entry (tensor->n_external, tensor->external, "length");
  guint64 offset = 0;
  if (!location || (offset_text && !g_ascii_string_to_unsigned (offset_text, 10, 0, G_MAXINT64 / 2, &offset, NULL)) ||
      (length_text && !g_ascii_string_to_unsigned (length_text, 10, size, size, NULL, NULL)))
    return FAIL (graph, tensor, FORMAT, "has external data whose place or length is wrong");
  int descriptor = open_external (file, tensor, location, graph);
  if (descriptor < 0)
    return NULL;
  struct stat status;
  gboolean is_there =
      fstat (descriptor, &status) == 0 && S_ISREG (status.st_mode) && offset + size <= (guint64) status.st_size;
  g_autofree void *bytes = is_there ? g_try_malloc (size + 1) : NULL;
  gboolean was_read = bytes && pread (descriptor, bytes, size, (off_t) offset) == (ssize_t) size;
  close (descriptor);
  return was_read ? g_steal_pointer (&bytes)
                  : FAIL (graph, tensor, FORMAT, "has its data in \"%s\", which is truncated", location);
}

CudetNode *
cudet_onnx_tensor (const CudetOnnxFile *file, CudetOnnx__Tensor *tensor, CudetNetGraph *graph)
{
  size_t element = element_size (tensor->type);
  if (!element)
    return FAIL (graph, tensor, UNSUPPORTED, "has elements of ONNX type %d, which is not supported", tensor->type);
  if (tensor->n_dims > CUDET_AXES)
    return FAIL (graph, tensor, UNSUPPORTED, "has over %d axes", CUDET_AXES);
  CudetShape shape = { .rank = (int) tensor->n_dims };
  for (int axis = 0; axis < shape.rank; axis++)
    shape.dims[axis] = tensor->dims[axis];
  int64_t count = cudet_shape_size (&shape);
  if (count < 0)
    return FAIL (
        graph, tensor, FORMAT, "has the shape %s, which is negative or too large", cudet_shape_text (&shape).text);

  g_autofree void *external = tensor->is_external ? read_external (file, tensor, count * element, graph) : NULL;
  if (tensor->is_external && !external)
    return NULL;
  Stored stored = external ? (Stored) { external, count * element, element } : stored_in_file (tensor);
  if (stored.size != count * stored.spacing)
    return FAIL (graph, tensor, FORMAT, "has %zu values, which do not suit its shape %s", stored.size / stored.spacing,
        cudet_shape_text (&shape).text);

  gboolean is_integer = !cudet_onnx_element_is_real (tensor->type);
  CudetNode *constant = cudet_node_constant (graph, shape, is_integer, is_integer && element > 2);
  if (!constant || !count)
    return constant;
  cudet_onnx_element_range (tensor->type, &constant->constant.lowest, &constant->constant.highest);
  if (tensor->type == CUDET_ONNX_FLOAT && (external || tensor->has_raw)) {
    g_bytes_unref (constant->data);
    constant->constant.values = external ? g_steal_pointer (&external) : g_steal_pointer (&tensor->raw.data);
    constant->data = g_bytes_new_take (constant->constant.values, stored.size);
    tensor->raw.len = 0;
    return constant;
  }
  for (int64_t i = 0; i < count; i++)
    cudet_constant_set (constant, i, decode (tensor->type, (const uint8_t *) stored.bytes + i * stored.spacing));
  return constant;
}
