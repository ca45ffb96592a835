"""Compaction: numpy on the CPU and CUB on the GPU. Both see a batch as one array, which is less work than ours."""

import ctypes
import functools
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from .case import Array, Case, PeerTimes

THRESHOLD = 0.5


def load(case: Case) -> Array:
    """The values, or a mask as [tile rows, tile size, tile columns, tile size]."""
    values = case.array("values", case.parameters["type"])
    if "tile" not in case.parameters:
        return values
    width, tile = case.integers("width", "tile")
    pixels = values.reshape(-1, width)
    pixels = np.pad(pixels, [(0, -side % tile) for side in pixels.shape])
    return pixels.reshape(len(pixels) // tile, tile, -1, tile)


def require_count(case: Case, count: int) -> None:
    if [count] != case.integers("kept"):
        raise ValueError(f"the peer kept {count} elements, and we kept {case.parameters['kept']}")


def time_cpu(case: Case) -> PeerTimes:
    values = load(case)

    # numpy is many times faster on booleans than on anything else.
    def flags() -> Any:
        if values.ndim > 1:
            return values.max(axis=1).max(axis=2) > int(255 * THRESHOLD)
        if values.dtype == np.uint8:
            return values.view(np.bool_)
        return values != 0 if values.dtype == np.int32 else values > THRESHOLD

    require_count(case, len(np.flatnonzero(flags())))
    return {"numpy": case.wall_time(lambda: np.flatnonzero(flags()))}


@functools.cache
def build_cub() -> Any:
    source = Path(__file__).with_name("cub_select.cu")
    with tempfile.TemporaryDirectory() as folder:
        library = f"{folder}/cub_select.so"
        subprocess.run(
            ["nvcc", "-O3", "-arch=native", "-shared", "-Xcompiler=-fPIC", source, "-o", library], check=True
        )
        select = ctypes.CDLL(library).select_indices
    pointer = ctypes.c_void_p
    select.argtypes = [pointer, ctypes.c_size_t, pointer, ctypes.c_char, ctypes.c_int, pointer, pointer, pointer]
    select.restype = ctypes.c_long
    return select


def time_cuda(case: Case) -> PeerTimes:
    import torch

    from .gpu import device_time

    select, values = build_cub(), torch.from_numpy(load(case)).cuda()
    kind = case.parameters["type"][0].encode()

    def flags(given: torch.Tensor) -> torch.Tensor:
        return given.amax(dim=(1, 3)) > int(255 * THRESHOLD) if given.ndim > 1 else given

    length = flags(values).numel()
    indices, count = (torch.zeros(size, dtype=torch.int32, device="cuda") for size in (length, 1))
    workspace = torch.empty(select(None, 0, None, kind, length, None, None, None), dtype=torch.uint8, device="cuda")

    def call(given: torch.Tensor) -> None:
        tested, stream = flags(given), torch.cuda.current_stream().cuda_stream
        results = indices.data_ptr(), count.data_ptr()
        select(workspace.data_ptr(), workspace.numel(), tested.data_ptr(), kind, length, *results, stream)

    call(values)
    require_count(case, int(count))
    return {"cub": device_time(call, values)}
