"""Compares the picture filters with OpenCV's on random pictures, and fails if a sample differs by more than one.

OpenCV works on floats here, since its 8-bit blurs round their weights.
"""

import ctypes
import sys
from collections.abc import Callable, Iterator
from ctypes import byref, c_int, c_void_p
from functools import partial
from typing import Any

import cv2
import numpy as np
import numpy.typing as npt

from .library import Library, argument_parser

Array = npt.NDArray[Any]

FORMATS: dict[str, tuple[int, Any]] = {"GRAY8": (1, np.uint8), "RGB": (3, np.uint8), "GRAY16_LE": (1, np.uint16)}
SIZES = (1, 1), (7, 3), (321, 241), (1920, 1080)
REPEAT: dict[str, Any] = {"borderType": cv2.BORDER_REPLICATE}


class Frame(ctypes.Structure):
    _fields_ = (
        ("format", c_void_p),
        ("width", c_int),
        ("height", c_int),
        ("planes", c_void_p * 4),
        ("strides", c_int * 4),
        *((name, c_int) for name in ("matrix", "range", "orientation", "pixel_aspect_n", "pixel_aspect_d")),
    )


def sobel(picture: Array) -> Any:
    return cv2.magnitude(cv2.Sobel(picture, -1, 1, 0, **REPEAT), cv2.Sobel(picture, -1, 0, 1, **REPEAT))


def kernels(random: np.random.Generator) -> Iterator[tuple[str, Callable[[Array], Any]]]:
    """Each kernel's text, and what OpenCV does for it."""
    for size in 3, 5, 7, 15, 31:
        deviation = 0.15 * size + 0.35 if size > 5 else 0
        yield f"gaussian:{size}", partial(cv2.GaussianBlur, ksize=(size, size), sigmaX=deviation, **REPEAT)
        yield f"box:{size}", partial(cv2.blur, ksize=(size, size), **REPEAT)
    yield "sobel", sobel
    yield "laplacian", lambda picture: np.abs(cv2.Laplacian(picture, -1, **REPEAT))
    yield "sharpen", partial(cv2.filter2D, ddepth=-1, kernel=np.array([[0, -1, 0], [-1, 5, -1], [0, -1, 0]]), **REPEAT)
    for shape in (3, 3), (1, 9), (4, 2), (7, 6):
        matrix = random.integers(-3, 10, shape)
        text = "; ".join(" ".join(map(str, row)) for row in matrix) + f" / {3 * matrix.size}"
        yield text, partial(cv2.filter2D, ddepth=-1, kernel=matrix / (3 * matrix.size), **REPEAT)


def run_filter(library: Library, handle: c_void_p, format_name: str, picture: Array) -> Array:
    pixel_format = library.ask("format_find", c_void_p, format_name.encode())
    source, target = library.upload(picture), library.allocate(picture.nbytes)
    height, width, _ = picture.shape
    frames = [Frame(pixel_format, width, height, (plane,), (picture.nbytes // height,)) for plane in (source, target)]
    library.call("filter_run", library.stream, handle, *map(byref, frames))
    result = library.download(target, picture.shape, picture.dtype)
    library.release()
    return result


def main() -> int:
    device = argument_parser(__doc__).parse_args().device
    library, random, worst = Library(device), np.random.default_rng(1), 0
    for text, peer in kernels(random):
        handle = library.call("filter_new", library.device, text.encode())
        differences = []
        for format_name, (channels, element) in FORMATS.items():
            for width, height in SIZES[:-1] if device == "emulator" else SIZES:
                largest = np.iinfo(element).max
                picture = random.integers(0, largest + 1, (height, width, channels)).astype(element)
                expected = np.rint(peer(picture.astype(np.float32))).clip(0, largest).ravel()
                differences.append(np.abs(run_filter(library, handle, format_name, picture).ravel() - expected))
        library.ask("filter_free", None, handle)
        difference = np.concatenate(differences)
        worst = max(worst, int(difference.max()))
        print(f"{text[:32]:32} {np.count_nonzero(difference):5} of {difference.size} differ, by {difference.max():.0f}")
    return int(worst > 1)


if __name__ == "__main__":
    sys.exit(main())
