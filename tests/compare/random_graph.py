"""Makes random networks, in a random opset, from the operators and idioms of detectors."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper


@dataclass(frozen=True)
class Value:
    name: str
    shape: tuple[int, ...]


class RandomGraph:
    """Each step takes a picture, which is any value of four axes, and makes another."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.opset = self.random.randint(9, 22)
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []
        self.input = Value("x", (1, self.pick(1, 3, 3, 8), self.random.randint(4, 20), self.random.randint(4, 20)))
        self.pictures = [self.input]

    def pick(self, *choices: Any) -> Any:
        return self.random.choice(choices)

    def constant(self, values: Any, element: Any = np.float32) -> str:
        self.weights.append(numpy_helper.from_array(np.asarray(values, element), f"c{len(self.weights)}"))
        return str(self.weights[-1].name)

    def integers(self, values: Any) -> str:
        return self.constant(values, np.int64)

    def noise(self, *shape: int) -> str:
        return self.constant(self.numbers.normal(size=shape) / np.sqrt(np.prod(shape[1:])))

    def add(self, operator: str, inputs: Sequence[Value | str], shape: Sequence[int], **attributes: Any) -> Value:
        result = Value(f"t{len(self.nodes)}", tuple(shape))
        names = [item if isinstance(item, str) else item.name for item in inputs]
        self.nodes.append(helper.make_node(operator, names, [result.name], **attributes))
        return result

    def reshape(self, x: Value, *shape: int) -> Value:
        return self.add("Reshape", [x, self.integers(shape)], shape)

    def transpose(self, x: Value, *order: int) -> Value:
        return self.add("Transpose", [x], [x.shape[axis] for axis in order], perm=order)

    def cut(self, x: Value, axis: int, start: int, end: int, step: int = 1) -> Value:
        shape = list(x.shape)
        shape[axis] = len(range(x.shape[axis])[start:end:step])
        if self.opset < 10:
            return self.add("Slice", [x], shape, starts=[start], ends=[end], axes=[axis])
        return self.add("Slice", [x, *(self.integers([n]) for n in (start, end, axis, step))], shape)

    def join(self, parts: Sequence[Value], axis: int) -> Value:
        shape = list(parts[0].shape)
        shape[axis] = sum(part.shape[axis] for part in parts)
        return self.add("Concat", parts, shape, axis=axis)

    def window(self, x: Value, channels: int, dilation: int) -> tuple[list[int], dict[str, Any]]:
        size, stride = self.pick(1, 1, 2, 3, 3, 5), self.pick(1, 1, 1, 2)
        pads = [size // 2] * 4 if self.random.random() < 0.8 else [self.random.randrange(size) for _ in range(4)]
        room = [x.shape[2 + axis] + pads[axis] + pads[2 + axis] - (size - 1) * dilation - 1 for axis in (0, 1)]
        if min(room) < 0:
            return self.window(x, channels, dilation)
        attributes = {"kernel_shape": [size] * 2, "strides": [stride] * 2, "pads": pads}
        return [x.shape[0], channels, *(length // stride + 1 for length in room)], attributes

    def conv(self, x: Value) -> Value:
        channels, dilation = x.shape[1], self.pick(1, 1, 1, 2)
        groups = self.pick(1, 1, 1, channels, 2 - channels % 2)
        outputs = groups * self.pick(1, 1, 2) if groups > 2 else self.pick(channels, 2, 4, 6, 16, 24, 32, 58)
        shape, attributes = self.window(x, outputs, dilation)
        weights = [self.noise(outputs, channels // groups, *attributes["kernel_shape"]), self.noise(outputs)]
        return self.add(
            "Conv", [x, *weights[: self.pick(1, 2)]], shape, group=groups, dilations=[dilation] * 2, **attributes
        )

    def conv_transpose(self, x: Value) -> Value:
        size, stride, pad, extra = self.pick((2, 2, 0, 0), (4, 2, 1, 0), (3, 2, 1, 1), (3, 1, 1, 0), (1, 2, 0, 0))
        groups = self.pick(1, x.shape[1])
        shape = [x.shape[0], 2 * groups, *((n - 1) * stride + size + extra - 2 * pad for n in x.shape[2:])]
        inputs: list[Value | str] = [x, self.noise(x.shape[1], 2, size, size), self.noise(2 * groups)]
        return self.add(
            "ConvTranspose",
            inputs,
            shape,
            strides=[stride] * 2,
            pads=[pad] * 4,
            output_padding=[extra] * 2,
            group=groups,
        )

    def pool(self, x: Value) -> Value:
        shape, attributes = self.window(x, x.shape[1], 1)
        if self.pick(True, False):
            return self.add("MaxPool", [x], shape, **attributes)
        return self.add("AveragePool", [x], shape, count_include_pad=self.pick(0, 1), **attributes)

    def resize(self, x: Value) -> Value:
        factor = self.pick(2, 2, 3) if self.opset < 10 or min(x.shape[2:]) < 2 else self.pick(2, 2, 0.5, 1.5)
        scales, mode = self.constant([1, 1, factor, factor]), self.pick("nearest", "linear")
        shape = [*x.shape[:2], *(int(n * factor) for n in x.shape[2:])]
        if self.opset < 11:
            return self.add("Upsample" if self.opset < 10 else "Resize", [x, scales], shape, mode=mode)
        coordinates = self.pick("asymmetric", "half_pixel", "pytorch_half_pixel", "align_corners")
        return self.add(
            "Resize", [x, self.constant([]), scales], shape, mode=mode, coordinate_transformation_mode=coordinates
        )

    def activate(self, x: Value) -> Value:
        names = ["Relu", "LeakyRelu", "Sigmoid", "HardSigmoid", "Tanh", "Softplus", "Abs", "Neg", "Elu"]
        result = self.add(self.pick(*names, *["HardSwish"] * (self.opset >= 14)), [x], x.shape)
        is_gate = "Sigmoid" in self.nodes[-1].op_type and self.pick(True, False)
        return self.add("Mul", [x, result], x.shape) if is_gate else result

    def batch_norm(self, x: Value) -> Value:
        statistics = [self.constant(self.numbers.uniform(0.5, 1.5, x.shape[1])) for _ in range(4)]
        return self.add("BatchNormalization", [x, *statistics], x.shape)

    def with_constant(self, x: Value) -> Value:
        shape = self.pick([], [x.shape[1], 1, 1], [self.pick(1, n) for n in x.shape])
        operator, constant = self.pick("Add", "Sub", "Mul", "Div"), self.constant(self.numbers.uniform(0.5, 1.5, shape))
        inputs: list[Value | str] = [x, constant]
        return self.add(operator, inputs if operator == "Div" else inputs[:: self.pick(1, -1)], x.shape)

    def with_other(self, x: Value) -> Value:
        other = self.pick(*(value for value in self.pictures if value.shape == x.shape))
        return self.add(self.pick("Add", "Add", "Add", "Sub", "Max"), [x, other][:: self.pick(1, -1)], x.shape)

    def concat(self, x: Value) -> Value:
        axis = self.pick(1, 1, 1, 1, 0, 2, 3)
        fits = [v for v in self.pictures if all(a == axis or v.shape[a] == x.shape[a] for a in range(4))]
        parts = [x, *self.random.choices(fits, k=self.pick(1, 1, 2))]
        return self.join(self.random.sample(parts, len(parts)), axis)

    def slice(self, x: Value) -> Value:
        axis = self.pick(1, 1, 1, 2, 3)
        length, step = x.shape[axis], self.pick(1, 1, 1, 2, -1) if self.opset > 9 else 1
        start = self.pick(0, length // 2, self.random.randrange(length))
        return self.cut(
            x, axis, start, -99 - length if step < 0 else self.pick(length, max(start + 1, length // 2)), step
        )

    def shuffle(self, x: Value) -> Value:
        batch, channels, height, width = x.shape
        groups = self.pick(*(n for n in (1, 2, 3, 4) if channels % n == 0))
        grouped = self.reshape(x, batch, groups, channels // groups, height, width)
        return self.reshape(self.transpose(grouped, 0, 2, 1, 3, 4), *x.shape)

    def rearrange(self, x: Value) -> Value:
        if self.pick(True, False):
            return self.transpose(x, 0, *self.random.sample((1, 2, 3), 3))
        return self.reshape(x, x.shape[0], *self.random.sample(x.shape[1:], 3))

    def pad(self, x: Value) -> Value:
        pads = [self.pick(0, 1, 2) * (axis % 4 >= 2) for axis in range(8)]
        shape = [n + pads[axis] + pads[4 + axis] for axis, n in enumerate(x.shape)]
        mode = self.pick("constant", "constant", "edge")
        if self.opset < 11:
            return self.add("Pad", [x], shape, pads=pads, mode=mode)
        return self.add("Pad", [x, self.integers(pads)], shape, mode=mode)

    def reduce(self, x: Value) -> Value:
        axes = self.pick([2, 3], [2, 3], [1], [3], [1, 3])
        shape = [1 if axis in axes else n for axis, n in enumerate(x.shape)]
        operator = self.pick("ReduceMean", "ReduceMax", "ReduceMin")
        if self.opset < 18:
            reduced = self.add(operator, [x], shape, axes=axes)
        else:
            reduced = self.add(operator, [x, self.integers(axes)], shape)
        return self.add("Mul", [x, self.add("Sigmoid", [reduced], shape)], x.shape)

    def softmax(self, x: Value) -> Value:
        return self.add("Softmax", [x], x.shape, axis=self.pick(1, 2, 3))

    def matmul(self, x: Value) -> Value:
        columns = self.pick(1, 5, 40)
        weights = self.constant(self.numbers.normal(size=(x.shape[3], columns)) / np.sqrt(x.shape[3]))
        if self.pick(True, False):
            return self.add("MatMul", [x, weights], [*x.shape[:3], columns])
        squashed = self.add("Tanh", [x], x.shape)
        return self.add("MatMul", [squashed, self.transpose(squashed, 0, 1, 3, 2)], [*x.shape[:3], x.shape[2]])

    def head(self, pictures: Sequence[Value]) -> Value:
        """Rows of a few channels from several scales."""
        rows = [
            self.reshape(
                self.cut(x, 1, 0, min(v.shape[1] for v in pictures)),
                1,
                min(v.shape[1] for v in pictures),
                x.shape[0] * x.shape[2] * x.shape[3],
            )
            for x in pictures
        ]
        joined = self.join(rows, 2)
        return self.transpose(joined, 0, 2, 1) if self.pick(True, False) else joined

    def model(self) -> onnx.ModelProto:
        steps: list[Callable[[Value], Value]] = [
            *[self.conv] * 6, *[self.activate, self.with_other, self.concat, self.slice, self.shuffle] * 3,
            self.conv_transpose, self.pool, self.resize, self.batch_norm, self.with_constant, self.with_constant,
            self.rearrange, self.pad, self.reduce, self.softmax, self.matmul,
        ]  # fmt: skip
        for _ in range(self.random.randint(2, 30)):
            result = self.pick(*steps)(self.pictures[-1] if self.random.random() < 0.8 else self.pick(*self.pictures))
            if np.prod(result.shape) < 20000:
                self.pictures.append(result)
        last = self.pictures[-1]
        others = self.random.choices(self.pictures[1:] or [last], k=self.pick(0, 1, 2))
        outputs = [self.head([last, *others])] if self.pick(True, False) else list(dict.fromkeys([last, *others]))
        graph = helper.make_graph(
            self.nodes,
            "random",
            [helper.make_tensor_value_info(self.input.name, onnx.TensorProto.FLOAT, self.input.shape)],
            [helper.make_tensor_value_info(value.name, onnx.TensorProto.FLOAT, value.shape) for value in outputs],
            self.weights,
        )
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", self.opset)], ir_version=10)
