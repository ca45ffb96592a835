"""Suppression: ONNX Runtime, OpenCV and TensorFlow on the CPU, and torchvision on the GPU."""

import functools
import os
from collections.abc import Callable
from types import ModuleType

import numpy as np

from .case import Array, Case, PeerTimes


def thresholds(case: Case) -> tuple[float, float]:
    """Of overlap and of score."""
    return float(case.parameters["overlap"]), float(case.parameters["score"])


def read_list(case: Case) -> tuple[Array, Array, Array]:
    scores = case.array("scores", np.float32)
    classes = case.array("classes", np.int32) if "classes" in case.inputs else np.zeros(len(scores), np.int32)
    return case.array("boxes", np.float32, -1, 4), scores, classes


def read_dense(case: Case) -> tuple[Array, Array]:
    """Views of the inputs, which are too large to copy idly."""
    batch, count = case.integers("batch", "count")
    boxes, scores = (np.frombuffer(case.inputs[name], np.float32) for name in ("boxes", "scores"))
    return boxes.reshape(batch, count, -1, 4), scores.reshape(batch, count, -1)


def time_checked(case: Case, call: Callable[[], int]) -> float:
    """`call` returns how many boxes it kept of the last image. Ties and rounding may change that a little."""
    kept, (expected,) = call(), case.integers("kept")
    if abs(kept - expected) > expected / 200:
        raise ValueError(f"{case.name}: the peer keeps {kept} boxes, and we keep {expected}")
    return case.wall_time(call, warm_ups=0, min_samples=3)


def onnxruntime_list(case: Case) -> Callable[[], int]:
    import onnx

    from .runtimes import onnxruntime_session, single_node_model

    boxes, scores, _ = read_list(case)
    overlap, score = np.array(thresholds(case), np.float32).reshape(2, 1)
    fed = {"boxes": boxes[None], "scores": scores[None, None]}
    limits = {"most": np.array(case.integers("total")), "overlap": overlap, "score": score}
    session = onnxruntime_session(case, single_node_model("NonMaxSuppression", fed, limits, onnx.TensorProto.INT64))
    return lambda: len(session.run(None, fed)[0])


def opencv(case: Case) -> Callable[[], int]:
    """Its boxes are left, top, width and height."""
    import cv2

    (overlap, score), (count, total) = thresholds(case), case.integers("count", "total")
    if case.parameters["form"] == "list":
        boxes, scores, classes = read_list(case)
        boxes[:, 2:] -= boxes[:, :2]
        return lambda: len(cv2.dnn.NMSBoxesBatched(boxes, scores, classes, score, overlap)[:total])

    tensor = case.array("tensor", np.float32, -1, count)
    centres, all_scores = tensor[:4].T, tensor[4:].ravel()

    def decode_and_suppress() -> int:
        passed = np.flatnonzero(all_scores > score)  # several times faster than nonzero in two dimensions
        classes, anchors = np.divmod(passed, count)
        boxes = centres[anchors]
        boxes[:, :2] -= boxes[:, 2:] / 2
        return len(cv2.dnn.NMSBoxesBatched(boxes, all_scores[passed], classes, score, overlap)[:total])

    return decode_and_suppress


@functools.cache
def load_tensorflow(threads: int) -> ModuleType:
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    import tensorflow

    tensorflow.config.threading.set_intra_op_parallelism_threads(threads)
    module: ModuleType = tensorflow
    return module


def tensorflow_dense(case: Case) -> Callable[[], int]:
    tf = load_tensorflow(case.threads)
    boxes, scores = map(tf.constant, read_dense(case))
    *limits, clip = case.integers("per_class", "total", "clip")
    # The bare operator, with its arguments converted once, costs the least around the work itself.
    settings = map(tf.constant, (*limits, *thresholds(case)))
    names = "max_output_size_per_class", "max_total_size", "iou_threshold", "score_threshold"
    arguments = dict(zip(names, settings, strict=True), boxes=boxes, scores=scores, clip_boxes=bool(clip))
    return lambda: int(tf.raw_ops.CombinedNonMaxSuppression(**arguments).valid_detections.numpy()[-1])


def time_cpu(case: Case) -> PeerTimes:
    if case.parameters["form"] == "dense":
        return {"tensorflow": time_checked(case, tensorflow_dense(case))}
    if case.integers("classes") == [1]:
        return {"onnxruntime": time_checked(case, onnxruntime_list(case))}
    return {"opencv": time_checked(case, opencv(case))}


def time_cuda(case: Case) -> PeerTimes:
    """torchvision waits for the device within each call, so these are wall times."""
    import torch
    from torchvision.ops import batched_nms, box_convert, nms

    (overlap, score), form = thresholds(case), case.parameters["form"]
    batch, count, class_count, total, per_class = case.integers("batch", "count", "classes", "total", "per_class")

    def finish(kept: torch.Tensor) -> int:
        torch.cuda.synchronize()
        return min(len(kept), total)

    if form == "list":
        arrays = read_list(case)
        boxes, scores, classes = (torch.from_numpy(array[arrays[1] > score]).cuda() for array in arrays)
        if class_count == 1:
            return {"torchvision": time_checked(case, lambda: finish(nms(boxes, scores, overlap)))}
        return {"torchvision": time_checked(case, lambda: finish(batched_nms(boxes, scores, classes, overlap)))}

    # It takes one image at a time, with corners in order. The last image's time stands for each.
    if form == "head":
        tensor = torch.from_numpy(case.array("tensor", np.float32, -1, count)).cuda()
        boxes, scores = box_convert(tensor[:4].T, "cxcywh", "xyxy")[:, None], tensor[4:].T
    else:
        boxes, scores = (torch.tensor(array[-1]).cuda() for array in read_dense(case))
        boxes = boxes.unflatten(-1, (2, 2)).sort(-2).values.flatten(-2)
    boxes = boxes.expand(count, class_count, 4)

    def select_and_suppress() -> int:
        rows, classes = (scores > score).nonzero(as_tuple=True)
        kept = batched_nms(boxes[rows, classes], scores[rows, classes], classes, overlap)
        if per_class:
            return min(int(classes[kept].bincount().clamp(max=per_class).sum()), total)
        return finish(kept)

    return {"torchvision": batch * time_checked(case, select_and_suppress)}
