"""Turns an ONNX detector into a PyTorch graph, so that cuDNN and torch.compile can run it."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import onnx
import onnxruntime
import torch
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn import functional

Attributes = dict[str, Any]


class UnsupportedModelError(Exception):
    pass


def convolve(given: Attributes, x: Any, weight: Any, bias: Any = None) -> Any:
    padding = given.get("pads", [0, 0])[:2]
    return functional.conv2d(
        x, weight, bias, given.get("strides", 1), padding, given.get("dilations", 1), given.get("group", 1)
    )


def pool(given: Attributes, x: Any) -> Any:
    padding, ceiling = given.get("pads", [0, 0])[:2], bool(given.get("ceil_mode"))
    return functional.max_pool2d(x, given["kernel_shape"], given.get("strides", 1), padding, ceil_mode=ceiling)


def resize(given: Attributes, x: Any, _region: Any, scales: Any, sizes: Any = None) -> Any:
    size = (sizes or [int(side * scale) for side, scale in zip(x.shape, scales, strict=True)])[2:]
    if given.get("mode") != b"linear":
        return functional.interpolate(x, size)
    corners = given.get("coordinate_transformation_mode") == b"align_corners"
    return functional.interpolate(x, size, mode="bilinear", align_corners=corners)


def reshape(_: Attributes, x: Any, shape: list[int]) -> Any:
    """The shapes in the graph are for one picture, so the first axis follows the batch."""
    return x.reshape(
        [x.shape[axis] if side == 0 or (axis, side) == (0, 1) else side for axis, side in enumerate(shape)]
    )


def cut(given: Attributes, x: Any, *bounds: Any) -> Any:
    starts, ends, axes, steps = (*(bounds or (given["starts"], given["ends"], given.get("axes"))), None, None)[:4]
    ranges = [slice(None)] * x.dim()
    for i, axis in enumerate(axes or range(len(starts))):
        ranges[axis] = slice(starts[i], min(ends[i], x.shape[axis]), steps[i] if steps else None)
    return x[tuple(ranges)]


def split(given: Attributes, x: Any, sizes: Any = None) -> Any:
    sizes, axis = sizes or given.get("split"), given.get("axis", 0)
    return x.split(sizes, axis) if sizes else x.chunk(given["outputs"], axis)


# Each takes the node's attributes, and then its inputs.
OPERATORS: dict[str, Callable[..., Any]] = {
    "Add": lambda _, x, y: x + y,
    "Cast": lambda _, x: x,
    "Clip": lambda given, x, low=None, high=None: x.clamp(given.get("min", low), given.get("max", high)),
    "Concat": lambda given, *parts: torch.cat(parts, given["axis"]),
    "Conv": convolve,
    "Div": lambda _, x, y: x / y,
    "Exp": lambda _, x: x.exp(),
    "GlobalAveragePool": lambda _, x: x.mean((2, 3), keepdim=True),
    "HardSigmoid": lambda given, x: (x * given.get("alpha", 0.2) + given.get("beta", 0.5)).clamp(0, 1),
    "HardSwish": lambda _, x: functional.hardswish(x),
    "LeakyRelu": lambda given, x: functional.leaky_relu(x, given.get("alpha", 0.01)),
    "MatMul": lambda _, x, y: x @ y,
    "MaxPool": pool,
    "Mul": lambda _, x, y: x * y,
    "Pow": lambda _, x, y: x**y,
    "Relu": lambda _, x: x.relu(),
    "Reshape": reshape,
    "Resize": resize,
    "Sigmoid": lambda _, x: x.sigmoid(),
    "Slice": cut,
    "Softmax": lambda given, x: x.softmax(given.get("axis", -1)),
    "Split": split,
    "Sub": lambda _, x, y: x - y,
    "Transpose": lambda given, x: x.permute(given["perm"]),
}


def simplify(model: onnx.ModelProto, shape: tuple[int, ...]) -> onnx.GraphProto:
    """Fixes the input's size, and has ONNX Runtime fold constants, shapes and batch norms."""
    weights = {tensor.name for tensor in model.graph.initializer}
    (source,) = (value for value in model.graph.input if value.name not in weights)
    for dimension, side in zip(source.type.tensor_type.shape.dim, shape, strict=True):
        dimension.dim_value = side
    del model.graph.input[:]
    model.graph.input.append(source)
    model.ir_version = max(model.ir_version, 4)  # from which weights need not be inputs
    with tempfile.TemporaryDirectory() as folder:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = str(Path(folder, "simple.onnx"))
        options.log_severity_level = 3
        onnxruntime.InferenceSession(
            model.SerializeToString(),
            options,
            providers=["CPUExecutionProvider"],
            disabled_optimizers=["SliceConcatToSpaceToDepthFusion"],
        )
        return onnx.load(options.optimized_model_filepath).graph


def load_constants(graph: onnx.GraphProto, like: torch.Tensor) -> dict[str, Any]:
    """Weights become tensors. Sizes, scales and single numbers stay plain Python."""
    scales = {name for node in graph.node if node.op_type == "Resize" for name in node.input[1:]}
    constants: dict[str, Any] = {"": None}
    for initializer in graph.initializer:
        value = onnx.numpy_helper.to_array(initializer)
        if value.dtype.kind == "i" or value.ndim == 0 or initializer.name in scales:
            constants[initializer.name] = value.tolist()
        else:
            layout = torch.channels_last if value.ndim == 4 else torch.contiguous_format
            constants[initializer.name] = torch.tensor(value).to(like, memory_format=layout)
    return constants


def convert(model: onnx.ModelProto, image: torch.Tensor) -> Any:
    """A module from an image like this one to the list of the model's outputs."""
    graph = simplify(model, (1, *image.shape[1:]))
    if missing := sorted({node.op_type for node in graph.node} - OPERATORS.keys()):
        raise UnsupportedModelError(f"no PyTorch peer for a model with {', '.join(missing)}")
    constants = load_constants(graph, image)

    def network(picture: torch.Tensor) -> list[torch.Tensor]:
        values = {**constants, graph.input[0].name: picture}
        sigmoid_of: dict[int, torch.Tensor] = {}
        for node in graph.node:
            inputs = [values[name] for name in node.input]
            given = {attribute.name: onnx.helper.get_attribute_value(attribute) for attribute in node.attribute}
            # Exporters write SiLU as two nodes, where PyTorch's users have one kernel.
            if node.op_type == "Mul" and sigmoid_of.get(id(inputs[1])) is inputs[0]:
                result = functional.silu(inputs[0])
            else:
                result = OPERATORS[node.op_type]({**given, "outputs": len(node.output)}, *inputs)
            if node.op_type == "Sigmoid":
                sigmoid_of[id(result)] = inputs[0]
            values.update(zip(node.output, result if isinstance(result, tuple) else [result], strict=True))
        return [values[output.name] for output in graph.output]

    traced = make_fx(network)(image)
    traced.graph.eliminate_dead_code()
    traced.recompile()
    return traced
