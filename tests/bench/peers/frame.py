"""Whole frames, by OpenCV. Its results must match ours. Its usual builds have no CUDA, so a GPU has no peer."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import cv2
import numpy as np

from .case import Array, Case, PeerTimes, require_close

ROW_ALIGNMENT = 64
# Each plane's samples to a pixel, and how much it is subsampled.
PLANES = {
    "GRAY8": [(1, 1)],
    "YUY2": [(2, 1)],
    "RGB": [(3, 1)],
    "BGRx": [(4, 1)],
    "I420": [(1, 1), (1, 2), (1, 2)],
    "NV12": [(1, 1), (2, 2)],
}
TO_RGB = {
    "GRAY8": cv2.COLOR_GRAY2RGB,
    "YUY2": cv2.COLOR_YUV2RGB_YUY2,
    "BGRx": cv2.COLOR_BGRA2RGB,
    "I420": cv2.COLOR_YUV2RGB_I420,
    "NV12": cv2.COLOR_YUV2RGB_NV12,
}
REPEAT: dict[str, Any] = {"borderType": cv2.BORDER_REPLICATE}
MOTION_CELLS = 1 << 16


def read_frames(case: Case, name: str) -> Iterator[list[Array]]:
    """Each frame's planes, as [row, pixel, sample]."""
    width, height = case.integers("width", "height")
    data = case.array(name, np.uint8)
    while len(data):
        planes = []
        for samples, divisor in PLANES[case.parameters["format"]]:
            rows, row_bytes = height // divisor, width // divisor * samples
            stride = row_bytes + -row_bytes % ROW_ALIGNMENT
            plane, data = np.split(data, [rows * stride])
            planes.append(plane.reshape(rows, stride)[:, :row_bytes].reshape(rows, -1, samples).copy())
        yield planes


def as_one_array(planes: list[Array]) -> Array:
    """The form that cvtColor takes."""
    return planes[0] if len(planes) == 1 else np.concatenate(planes, axis=None).reshape(-1, planes[0].shape[1])


def time_input(case: Case) -> float:
    """The steps of the detectors' own Python code, each into memory that is already there."""
    side, turned = case.integers("side", "turned")
    frame, conversion = as_one_array(next(read_frames(case, "frames"))), TO_RGB.get(case.parameters["format"])
    size = np.array(case.integers("width", "height"))
    size = np.round(size * side / size.max()).astype(int)
    width, height = size[::-1] if turned else size
    left, top = (side - width) // 2, (side - height) // 2
    canvas, result = np.full((side, side, 3), 114, np.uint8), np.empty((side, side, 3), np.float32)
    rgb = frame if conversion is None else cv2.cvtColor(frame, conversion)

    def convert() -> None:
        if conversion is not None:
            cv2.cvtColor(frame, conversion, rgb)
        small = cv2.resize(rgb, size.tolist())
        canvas[top : top + height, left : left + width] = (
            cv2.rotate(small, cv2.ROTATE_90_CLOCKWISE) if turned else small
        )
        np.multiply(canvas, np.float32(1 / 255), out=result)

    convert()
    require_close("OpenCV", result, case.array("expected", np.float32, side, side, 4)[..., :3], 5e-3)
    return case.wall_time(convert)


def choose_filter(kernel: str, black: int) -> Callable[[Array, Array], object]:
    """A function from one plane into another. Edges are drawn above `black`."""
    name, _, size_text = kernel.partition(":")
    size = int(size_text or 3)
    slopes: list[Any] = [None] * 3

    def sobel(plane: Array, to: Array) -> None:
        slopes[0] = cv2.Sobel(plane, cv2.CV_32F, 1, 0, slopes[0], **REPEAT)
        slopes[1] = cv2.Sobel(plane, cv2.CV_32F, 0, 1, slopes[1], **REPEAT)
        slopes[2] = cv2.magnitude(*slopes)
        cv2.convertScaleAbs(slopes[2], to, beta=black)

    def laplacian(plane: Array, to: Array) -> None:
        slopes[0] = cv2.Laplacian(plane, cv2.CV_16S, slopes[0], **REPEAT)
        cv2.convertScaleAbs(slopes[0], to)
        if black:
            cv2.add(to, np.full(4, float(black)), to)

    named: dict[str, Callable[[Array, Array], object]] = {
        "gaussian": lambda plane, to: cv2.GaussianBlur(plane, (size, size), 0, to, **REPEAT),
        "box": lambda plane, to: cv2.blur(plane, (size, size), to, **REPEAT),
        "sobel": sobel,
        "laplacian": laplacian,
    }
    if name in named:
        return named[name]
    rows, divisor = ("0,-1,0;-1,5,-1;0,-1,0/1" if name == "sharpen" else kernel).split("/")
    matrix = np.array([row.split(",") for row in rows.split(";")], np.float32) / float(divisor)
    return lambda plane, to: cv2.filter2D(plane, -1, matrix, to, **REPEAT)


def time_filter(case: Case) -> float:
    kernel, planes = case.parameters["kernel"], next(read_frames(case, "frames"))
    is_yuv = len(planes) > 1
    apply, results = choose_filter(kernel, 16 * is_yuv), [np.empty_like(plane) for plane in planes]

    def run() -> None:
        for index, (plane, to) in enumerate(zip(planes, results, strict=True)):
            if index > 0 and kernel in ("sobel", "laplacian"):
                to.fill(128)
            else:
                apply(plane, to)

    run()
    # OpenCV rounds halves up, and its blurs round their weights to eight bits.
    for found, ours in zip(results, next(read_frames(case, "expected")), strict=True):
        if (difference := cv2.absdiff(found, ours).max()) > 1:
            raise ValueError(f"OpenCV differs from our result by {difference} levels")
    return case.wall_time(run)


def time_motion(case: Case) -> float:
    """MOG2, an opening and connected components, on a picture as small as our grid."""
    frames = itertools.cycle([as_one_array(planes) for planes in read_frames(case, "frames")])
    size = np.array(case.integers("width", "height"))
    grid = (size * min(1, np.sqrt(MOTION_CELLS / size.prod()))).astype(int).tolist()
    background, square = cv2.createBackgroundSubtractorMOG2(detectShadows=False), np.ones((3, 3), np.uint8)
    conversion = TO_RGB[case.parameters["format"]]
    rgb = cv2.cvtColor(next(frames), conversion)

    def count_objects() -> int:
        mask = background.apply(cv2.resize(cv2.cvtColor(next(frames), conversion, rgb), grid), learningRate=0.02)
        return int(cv2.connectedComponentsWithStats(cv2.morphologyEx(mask, cv2.MORPH_OPEN, square))[0]) - 1

    if max(count_objects() for _ in range(8)) < case.integers("boxes")[0]:
        raise ValueError("OpenCV did not find the boxes")
    return case.wall_time(count_objects)


def time_cpu(case: Case) -> PeerTimes:
    if case.parameters["format"] not in PLANES:
        return {}
    cv2.setNumThreads(case.threads)
    return {
        "opencv": {"input": time_input, "filter": time_filter, "motion": time_motion}[case.name.split("/")[0]](case)
    }


def time_cuda(_case: Case) -> PeerTimes:
    return {}
