"""Runs an ONNX file in the library and in ONNX Runtime."""

import ctypes
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from .library import Library

Tensor = NDArray[np.float32]


class NetParams(ctypes.Structure):
    _fields_ = (("path", ctypes.c_char_p), ("input_width", ctypes.c_int), ("input_height", ctypes.c_int))


class OutputInfo(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("rank", ctypes.c_int),
        ("dims", ctypes.c_int64 * 6),
        ("offset", ctypes.c_size_t),
        ("size", ctypes.c_size_t),
    )


Fill = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p, ctypes.POINTER(ctypes.c_int * 5))


class Picture(ctypes.Structure):
    _fields_ = (("fill", Fill), ("data", ctypes.c_void_p), ("outputs", ctypes.c_void_p))


def filler(library: Library, picture: Tensor) -> Any:
    def fill(_stream: int, memory: int, info: Any) -> bool:
        width, height, channels, pitch, is_half = info.contents
        pixels = np.full((height, width, pitch), np.nan, np.float16 if is_half else np.float32)
        pixels[:, :, :channels] = picture.transpose(1, 2, 0)
        library.upload(pixels, ctypes.c_void_p(memory))
        return True

    return Fill(fill)


def run_ours(library: Library, path: Path, picture: Tensor, in_float32: bool) -> dict[str, Tensor]:
    """The picture is planar, and has no batch."""
    net = library.call("net_load", ctypes.byref(NetParams(bytes(path))))
    runner = library.call("runner_new", library.stream, net, int(in_float32))
    size = library.ask("net_outputs_size", ctypes.c_size_t, net)
    memory, count = library.allocate(size), ctypes.c_int()
    library.call("runner_run", runner, ctypes.byref(Picture(filler(library, picture), None, memory)), 1)
    block = library.download(memory, size // 4, np.float32)
    infos = library.ask("net_outputs", ctypes.POINTER(OutputInfo), net, ctypes.byref(count))
    outputs = {
        info.name.decode(): block[info.offset // 4 :][: info.size // 4].reshape(info.dims[: info.rank])
        for info in infos[: count.value]
    }
    library.ask("runner_free", None, runner)
    library.ask("net_unref", None, net)
    library.release()
    return outputs


def run_reference(path: Path, picture: Tensor) -> dict[str, Tensor]:
    """Fills a fixed batch with copies of the picture, and returns the first one's share."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    port = session.get_inputs()[0]
    batch = port.shape[0] if isinstance(port.shape[0], int) else 1
    pictures = np.stack([picture] * batch).astype(np.float16 if "float16" in port.type else np.float32)
    results = zip(session.get_outputs(), session.run(None, {port.name: pictures}), strict=True)
    return {output.name: value[: len(value) // batch].astype(np.float32) for output, value in results}


def relative_error(found: Tensor, expected: Tensor, floor: float = 0) -> float:
    """The root mean square of the difference, over that of `expected` plus `floor`. NaN makes it infinite."""
    if found.shape != expected.shape or not np.isfinite(found).all():
        return np.inf
    difference = found.astype(np.float64) - expected
    return float(np.sqrt(np.mean(difference**2)) / (np.sqrt(np.mean(expected.astype(np.float64) ** 2)) + floor))
