#include "detectors.h"

#include "onnx_writer.h"

#include <string.h>

typedef struct {
  Detector detector;
  GString *text;
  int tensors;
} Writer;

/* Tensors are known by their interned names. */
typedef const char *Tensor;

static Tensor G_GNUC_PRINTF (1, 2) words (const char *format, ...)
{
  va_list arguments;
  va_start (arguments, format);
  g_autofree char *text = g_strdup_vprintf (format, arguments);
  va_end (arguments);
  return g_intern_string (text);
}

/* A line whose second or third word is a new tensor's name. */
static Tensor
line (Writer *writer, const char *before, const char *after)
{
  const Tensor name = words ("t%d", writer->tensors++);
  g_string_append_printf (writer->text, "%s %s%s%s\n", before, name, *after ? " " : "", after);
  return name;
}

static Tensor
unary (Writer *writer, const char *operator, Tensor input)
{
  return line (writer, words ("%s %s", operator, input), "");
}

static Tensor
binary (Writer *writer, const char *operator, Tensor first, Tensor second)
{
  return unary (writer, operator, words ("%s,%s", first, second));
}

static Tensor
scalar (Writer *writer, const char *value)
{
  return line (writer, "floats", words ("- = %s", value));
}

static Tensor
join (Writer *writer, int axis, Tensor first, Tensor second)
{
  return first ? line (writer, words ("Concat %s,%s", first, second), words ("axis=%d", axis)) : second;
}

static Tensor
rows (Writer *writer, Tensor planes)
{
  return line (writer, words ("Transpose %s", planes), "perm=0,2,1,");
}

static Tensor
convolve (Writer *writer, int stride, int channels)
{
  Tensor features = line (writer, "AveragePool x", words ("kernel_shape=1,1, strides=%d,%d,", stride, stride));
  if (writer->detector.activation)
    features = unary (writer, writer->detector.activation, features);
  return binary (writer, "Conv", features, line (writer, "random", words ("%dx3x1x1", channels)));
}

static Tensor
reshape (Writer *writer, Tensor input, int values)
{
  return binary (writer, "Reshape", input, line (writer, "integers", words ("3 = 1,%d,-1", values)));
}

/* [1, values, cells] of one level. */
static Tensor
layer (Writer *writer, int stride, int values)
{
  return reshape (writer, convolve (writer, stride, values), values);
}

static Tensor
sigmoids (Writer *writer, int stride, int values)
{
  return unary (writer, "Sigmoid", layer (writer, stride, values));
}

/* (value + cell + point) * stride, for [1, 2, cells] of x and y. */
static Tensor
place (Writer *writer, int stride, Tensor values, const char *point)
{
  const int columns = (writer->detector.width - 1) / stride + 1,
            cells = columns * ((writer->detector.height - 1) / stride + 1);
  g_autoptr (GString) grid = g_string_new (NULL);
  for (int i = 0; i < 2 * cells; i++)
    g_string_append_printf (grid, "%s%d%s", i ? "," : "", i < cells ? i % columns : (i - cells) / columns, point);
  const Tensor sum = binary (writer, "Add", values, line (writer, "floats", words ("1x2x%d = %s", cells, grid->str)));
  return binary (writer, "Mul", sum, scalar (writer, words ("%d", stride)));
}

static Tensor
yolov8_level (Writer *writer, int stride)
{
  const Detector *detector = &writer->detector;
  const Tensor low =
      place (writer, stride, binary (writer, "Mul", layer (writer, stride, 2), scalar (writer, "-1")), ".5");
  Tensor high = place (writer, stride, layer (writer, stride, 2), ".5");
  if (detector->rounds_cells)
    high = binary (writer, "Mul", high, scalar (writer, "0.86"));
  Tensor level = detector->kind == DETECTOR_YOLOV8_CORNERS
      ? join (writer, 1, low, high)
      : join (writer, 1, binary (writer, "Div", binary (writer, "Add", low, high), scalar (writer, "2")),
            binary (writer, "Sub", high, low));
  level = join (writer, 1, level, sigmoids (writer, stride, detector->classes));
  for (int point = 0; point < 4 && (detector->extras == EXTRAS_KEYPOINTS || detector->extras == EXTRAS_FLAT_KEYPOINTS);
      point++) {
    level = join (writer, 1, level, place (writer, stride, layer (writer, stride, 2), ""));
    level = detector->extras == EXTRAS_KEYPOINTS ? join (writer, 1, level, sigmoids (writer, stride, 1)) : level;
  }
  if (detector->extras == EXTRAS_MASKS || detector->extras == EXTRAS_LONE_WEIGHTS)
    return join (writer, 1, level, layer (writer, stride, 6));
  if (detector->extras == EXTRAS_ANGLE)
    return join (writer, 1, level, binary (writer, "Sub", sigmoids (writer, stride, 1), scalar (writer, "0.25")));
  return level;
}

static Tensor
yolov5_level (Writer *writer, int stride)
{
  Tensor level = NULL;
  for (int prior = 1; prior <= 3; prior++) {
    const Tensor size =
        binary (writer, "Mul", sigmoids (writer, stride, 2), scalar (writer, words ("%d", prior * stride)));
    const Tensor box = join (writer, 1, place (writer, stride, sigmoids (writer, stride, 2), ""), size);
    level = join (writer, 2, level, join (writer, 1, box, sigmoids (writer, stride, 1 + writer->detector.classes)));
  }
  return level;
}

static Tensor
decoded_size (Writer *writer, int stride)
{
  return binary (
      writer, "Mul", unary (writer, "Exp", layer (writer, stride, 2)), scalar (writer, words ("%d", stride)));
}

/* [1, values, anchors] of a head that has one tensor. */
static Tensor
joined_level (Writer *writer, int stride)
{
  const int classes = writer->detector.classes;
  switch (writer->detector.kind) {
  case DETECTOR_YOLOV5:
    return yolov5_level (writer, stride);
  case DETECTOR_YOLOX:
    return join (writer, 1, layer (writer, stride, 4), sigmoids (writer, stride, 1 + classes));
  case DETECTOR_YOLOX_DECODED:
    return join (writer, 1,
        join (writer, 1, place (writer, stride, layer (writer, stride, 2), ""), decoded_size (writer, stride)),
        sigmoids (writer, stride, 1 + classes));
  case DETECTOR_GFL_JOINED:
    return join (writer, 1, sigmoids (writer, stride, classes), layer (writer, stride, 32));
  default:
    return yolov8_level (writer, stride);
  }
}

static void
output (Writer *writer, Tensor tensor)
{
  g_string_insert (writer->text, writer->detector.reversed ? 0 : -1, words ("output %s\n", tensor));
}

static void
write_joined (Writer *writer, int end)
{
  const Detector *detector = &writer->detector;
  Tensor head = NULL;
  for (int stride = 8; stride < end; stride *= 2)
    head = join (writer, 2, head, joined_level (writer, stride));
  if (detector->has_tail)
    g_string_append_printf (writer->text, "Identity %s rows\n", rows (writer, head));
  else
    output (writer, detector->kind <= DETECTOR_YOLOV8_CORNERS && !detector->transposed ? head : rows (writer, head));
  if (detector->extras == EXTRAS_MASKS)
    output (writer, convolve (writer, 4, 6));
}

static void
write_levels (Writer *writer, int end)
{
  const int classes = writer->detector.classes;
  for (int stride = 8; stride < end; stride *= 2)
    if (writer->detector.kind == DETECTOR_MAPS) {
      output (writer, convolve (writer, stride, 4));
      output (writer, convolve (writer, stride, classes));
    } else if (writer->detector.kind == DETECTOR_GFL) {
      output (writer, rows (writer, sigmoids (writer, stride, classes)));
      output (writer, rows (writer, layer (writer, stride, 32)));
    } else {
      output (writer, rows (writer, sigmoids (writer, stride, classes)));
      output (writer, rows (writer, sigmoids (writer, stride, 1)));
      output (writer, rows (writer, layer (writer, stride, 4)));
      output (writer, rows (writer, layer (writer, stride, 10)));
    }
}

static void
write_ssd (Writer *writer)
{
  const Tensor centre = place (writer, 8, layer (writer, 8, 2), ".5"), half = decoded_size (writer, 8);
  const Tensor corners = join (writer, 1, binary (writer, "Sub", centre, half), binary (writer, "Add", centre, half));
  output (writer,
      line (writer, words ("Softmax %s", rows (writer, layer (writer, 8, 1 + writer->detector.classes))), "axis=2"));
  output (
      writer, rows (writer, binary (writer, "Div", corners, scalar (writer, words ("%d", writer->detector.width)))));
}

const char *
detector_file (Detector detector)
{
  g_autoptr (GString) text = g_string_new (NULL);
  Writer writer = { detector, text, 0 };
  const int end = 8 << (detector.levels ? detector.levels : 3);
  if (detector.kind == DETECTOR_CLASSIFIER)
    output (&writer,
        unary (&writer, "Flatten", unary (&writer, "GlobalAveragePool", convolve (&writer, 8, detector.classes))));
  else if (detector.kind == DETECTOR_SSD)
    write_ssd (&writer);
  else if (detector.kind == DETECTOR_GFL || detector.kind == DETECTOR_YUNET || detector.kind == DETECTOR_MAPS)
    write_levels (&writer, end);
  else
    write_joined (&writer, end);
  return test_onnx_file ("opset 13\ninput %s 1x3x%dx%d %s\n%s\n%s%s", detector.front ? "picture" : "x", detector.height,
      detector.width, detector.input_type ? detector.input_type : "", detector.front ? detector.front : "", text->str,
      detector.lines ? detector.lines : "");
}
