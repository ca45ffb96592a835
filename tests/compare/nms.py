"""Compares suppression with TensorFlow's, torchvision's and ONNX Runtime's on random inputs.

Results must be equal. Scores are distinct, since the peers leave the order of equal ones open.
"""

import ctypes
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from ctypes import byref, c_bool, c_float, c_int, c_void_p
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

from .library import Library, argument_parser

Array = npt.NDArray[Any]


class Params(ctypes.Structure):
    _fields_ = (
        ("iou_threshold", c_float),
        ("score_threshold", c_float),
        ("max_total", c_int),
        ("max_per_class", c_int),
        ("class_agnostic", c_bool),
        ("clip", c_float * 4),
        ("min_size", c_float),
        ("best_class_only", c_bool),
        ("pad_per_class", c_bool),
    )


class Candidates(ctypes.Structure):
    _fields_ = (
        ("boxes", c_void_p),
        ("box_type", c_int),
        *((name, c_void_p) for name in ("scores", "classes", "indices", "count")),
        ("capacity", c_int),
    )


class DenseBoxes(ctypes.Structure):
    _fields_ = (
        ("boxes", c_void_p),
        ("scores", c_void_p),
        *((name, c_int) for name in ("box_type", "score_type", "batch", "count", "classes")),
        ("box_per_class", c_bool),
    )


class Detections(ctypes.Structure):
    _fields_ = (
        *((name, c_void_p) for name in ("boxes", "scores", "classes", "indices", "positions", "count")),
        ("capacity", c_int),
    )


@dataclass
class Result:
    boxes: Array
    scores: Array
    classes: Array
    indices: Array
    counts: Array


def suppress(library: Library, function: str, params: Params, source: ctypes.Structure, batch: int) -> Result:
    rows = library.ask(f"{function}_rows", c_int, byref(params), byref(source))
    forms = [
        ((batch, rows, 4), "f4"),
        ((batch, rows), "f4"),
        ((batch, rows), "i4"),
        ((batch, rows), "i4"),
        ((batch,), "i4"),
    ]
    arrays = [library.upload(np.full(shape, -1, element)) for shape, element in forms]
    detections = Detections(*arrays[:4], None, arrays[4], rows)
    library.call(function, library.stream, byref(params), byref(source), byref(detections))
    result = Result(*(library.download(array, *form) for array, form in zip(arrays, forms, strict=True)))
    library.release()
    return result


def combined(library: Library, params: Params, boxes: Array, scores: Array) -> Result:
    dense = DenseBoxes(library.upload(boxes), library.upload(scores), 0, 0, *scores.shape, boxes.shape[2] > 1)
    return suppress(library, "nms_combined", params, dense, len(scores))


def plain(library: Library, params: Params, boxes: Array, scores: Array, classes: Array) -> Array:
    candidates = Candidates(
        library.upload(boxes), 0, library.upload(scores), library.upload(classes), capacity=len(scores)
    )
    result = suppress(library, "nms", params, candidates, 1)
    return result.indices[0, : result.counts[0]]


def draw_size(random: np.random.Generator, most: int) -> int:
    return int((most + 1) ** random.random())


def draw_boxes(random: np.random.Generator, *shape: int) -> Array:
    """Some corners are out of order, and some outside [0, 1]."""
    corners = random.uniform(-0.1, 1.1, (*shape, 2))
    sizes = random.uniform(-0.2, 1, (*shape, 2)) * random.uniform(0.05, 1)
    return np.concatenate([corners, corners + sizes], axis=-1).astype(np.float32)


def draw_scores(random: np.random.Generator, *shape: int) -> Array:
    count = int(np.prod(shape))
    return (random.permutation(count).reshape(shape) / count).astype(np.float32)


def draw_params(random: np.random.Generator) -> Params:
    return Params(random.uniform(0.05, 0.9), random.uniform(-0.2, 0.8), max_per_class=draw_size(random, 500))


def compare_tensorflow(library: Library, random: np.random.Generator) -> int:
    import tensorflow as tf

    batch, count, classes = draw_size(random, 4), draw_size(random, 4000), draw_size(random, 90)
    boxes = draw_boxes(random, batch, count, random.choice([1, classes]))
    scores, params = draw_scores(random, batch, count, classes), draw_params(random)
    clips, params.pad_per_class = random.random(2) < 0.5
    params.max_total, params.clip[2:] = draw_size(random, 10000), (float(clips), float(clips))
    found = combined(library, params, boxes, scores)
    limits = params.max_per_class, params.max_total, params.iou_threshold, params.score_threshold
    expected = tf.image.combined_non_max_suppression(boxes, scores, *limits, params.pad_per_class, bool(clips))
    for ours, theirs in zip((found.boxes, found.scores, found.classes, found.counts), expected, strict=True):
        np.testing.assert_array_equal(ours, theirs.numpy())
    return int(found.counts.sum())


def compare_torchvision(library: Library, random: np.random.Generator) -> int:
    """It needs corners in order. Its batched_nms shifts coordinates, which rounds, so each class runs alone."""
    import torch
    from torchvision.ops import nms

    count = draw_size(random, 12000)
    boxes = np.sort(draw_boxes(random, count).reshape(count, 2, 2), axis=1).reshape(count, 4)
    scores = draw_scores(random, count) - 0.5
    classes = random.integers(0, draw_size(random, 90), count, np.int32)
    params = Params(random.uniform(0.05, 0.9), -np.inf, class_agnostic=random.random() < 0.3)
    groups = classes * (not params.class_agnostic)
    kept = []
    for members in (np.flatnonzero(groups == group) for group in np.unique(groups)):
        kept += list(
            members[nms(torch.tensor(boxes[members]), torch.tensor(scores[members]), params.iou_threshold).numpy()]
        )
    np.testing.assert_array_equal(
        plain(library, params, boxes, scores, classes), sorted(kept, key=lambda i: -scores[i])
    )
    return len(kept)


def compare_onnxruntime(library: Library, random: np.random.Generator) -> int:
    from onnx import helper
    from onnxruntime import InferenceSession

    batch, count, classes = draw_size(random, 4), draw_size(random, 6000), draw_size(random, 30)
    boxes, scores = draw_boxes(random, batch, count, 1), draw_scores(random, batch, count, classes)
    params = draw_params(random)
    found = combined(library, params, boxes, scores)
    triples = [
        (image, found.classes[image, row], found.indices[image, row])
        for image in range(batch)
        for row in np.argsort(found.classes[image, : found.counts[image]], kind="stable")
    ]

    fed = {
        "boxes": boxes[:, :, 0],
        "scores": scores.transpose(0, 2, 1).copy(),
        "most": np.array([params.max_per_class], np.int64),
        "overlap": np.array([params.iou_threshold], np.float32),
        "score": np.array([params.score_threshold], np.float32),
    }
    inputs = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(fed[name].dtype), None) for name in fed
    ]
    node = helper.make_node("NonMaxSuppression", list(fed), ["kept"])
    graph = helper.make_graph([node], "nms", inputs, [helper.make_empty_tensor_value_info("kept")])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    np.testing.assert_array_equal(
        np.reshape(triples, (-1, 3)), InferenceSession(model.SerializeToString()).run(None, fed)[0]
    )
    return len(triples)


PEERS: dict[str, Callable[[Library, np.random.Generator], int]] = {
    "tensorflow": compare_tensorflow,
    "torchvision": compare_torchvision,
    "onnxruntime": compare_onnxruntime,
}


def count_failures(peer: str, device: str, seeds: range) -> int:
    library = Library(device)
    kept = failed = 0
    for seed in seeds:
        try:
            kept += PEERS[peer](library, np.random.default_rng(seed))
        except AssertionError as error:
            failed += 1
            print(f"seed {seed}: {error}")
    print(f"{peer}: {len(seeds) - failed} passed, with {kept} kept boxes; {failed} failed", flush=True)
    return failed


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--peer", choices=PEERS, action="append", help="the default is all")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0, help="of the first problem")
    options = parser.parse_args()
    seeds = range(options.seed, options.seed + options.count)
    # TensorFlow and PyTorch bring libraries that can clash, so each peer has a process of its own.
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        jobs = [pool.submit(count_failures, peer, options.device, seeds) for peer in options.peer or PEERS]
        return int(sum(job.result() for job in jobs) > 0)


if __name__ == "__main__":
    sys.exit(main())
