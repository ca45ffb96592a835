"""Exports the Ultralytics families with random weights, and compares our tensors with ONNX Runtime's and our
detections with those of Ultralytics' own prediction."""

import fnmatch
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

# Ultralytics reads these as it is imported.
os.environ.update(YOLO_VERBOSE="false", YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false")

import numpy as np
import torch
from numpy.typing import NDArray
from ultralytics import YOLO
from ultralytics.nn.tasks import DetectionModel, PoseModel

from .library import Library, LibraryError, argument_parser
from .network import Tensor, relative_error, run_ours, run_reference

SCORE, OVERLAP = 0.25, 0.45


@dataclass
class Export:
    config: str
    classes: int = 80
    size: tuple[int, int] = (128, 128)  # height, width
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        options = "".join(f" {key}={value}" for key, value in self.options.items())
        return f"{self.config} classes={self.classes} {self.size[1]}x{self.size[0]}{options}"


def list_exports() -> list[Export]:
    """`nms=False` asks for a top-k head, `nms=True` for suppression inside, and `quantize=16` is `half`."""
    sizes = {
        "yolov5": "nsmlx",
        "yolov8": "nsmlx",
        "yolov9": "tsmce",
        "yolov10": "nsmblx",
        "yolo11": "nsmlx",
        "yolo26": "nsmlx",
    }
    variations: list[tuple[int, tuple[int, int], dict[str, Any]]] = [
        (1, (96, 160), {"simplify": False}),
        (2, (160, 96), {"dynamic": True}),
        (3, (96, 160), {"dynamic": True, "simplify": False}),
        (80, (128, 128), {"quantize": 16}),
        (3, (96, 128), {"batch": 3}),
        (2, (128, 128), {"batch": 2, "simplify": False, "opset": 12}),
    ]
    exports = []
    for family, letters in sizes.items():
        head = {"nms": False} if family in ("yolov10", "yolo26") else {}
        exports += [Export(family + letter, options=head) for letter in letters]
        exports += [Export(family + letters[0], classes, size, head | options) for classes, size, options in variations]
    exports += [Export("yolov8n", classes, size, {"nms": True} | options) for classes, size, options in variations]
    exports += [Export("yolo11n", options={"nms": True, "dynamic": True, "batch": 4})]
    exports += [Export("yolov8n", options={"opset": opset}) for opset in (10, 11, 13, 17, 20, 22)]
    exports += [
        Export("yolo26n"),
        Export("yolo12n"),
        Export("yolov5n6"),
        Export("yolov8n-p2"),
        Export("yolo11n", size=(640, 640)),
    ]
    exports += [
        Export("yolov8n-pose", 1),
        Export("yolo11n-pose", 2, options={"nms": True}),
        Export("yolo26n-pose", 1, options={"nms": False}),
    ]
    return exports


def make_pictures(count: int, size: tuple[int, int]) -> Any:
    """Detail at several scales, in whole steps of 1/255."""
    layers = [torch.nn.functional.interpolate(torch.rand(count, 3, n, n), size, mode="bilinear") for n in (3, 9, 40)]
    return (torch.stack(layers).mean(0) * 2 - 0.5).clamp(0, 1).mul(255).round() / 255


def make_model(export: Export) -> Any:
    """A new network's signal dies out after a few layers. Statistics from real passes keep it alive to the outputs."""
    model = YOLO(export.config + ".yaml")
    settings = model.model.args
    model.model = (PoseModel if model.task == "pose" else DetectionModel)(
        export.config + ".yaml", nc=export.classes, verbose=False
    )
    model.model.task, model.model.args = model.task, settings
    model.model.names = {number: f"class {number}" for number in range(export.classes)}
    for name, layer in model.model.named_modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1
            torch.nn.init.uniform_(layer.weight, 0.3, 0.7)
            torch.nn.init.uniform_(layer.bias, 0, 1)
        elif isinstance(layer, torch.nn.Conv2d) and layer.bias is not None and "cv3" in name:
            torch.nn.init.normal_(layer.weight, std=2 / layer.in_channels**0.5)
            layer.weight.data -= layer.weight.data.mean(1, keepdim=True)
            torch.nn.init.constant_(layer.bias, -2 - np.log(export.classes) / 3)
    with torch.no_grad():
        model.model.train()(make_pictures(8, export.size))
    return model


def selection_error(found: dict[str, Tensor], rows: Tensor) -> float:
    """Each row that the model chose must be one of our anchors: box, score, class and extras."""
    rows = rows[rows[:, 4] > 0]
    parts = np.concatenate([found["boxes"][0], *found.get("extras", [])], axis=1)
    expected = np.delete(rows, [4, 5], axis=1)
    anchors = np.abs(parts[None] - expected[:, None]).sum(2).argmin(1)
    scores = found["scores"][0, anchors, rows[:, 5].astype(int)]
    return max(relative_error(parts[anchors], expected), relative_error(scores, rows[:, 4]))


def tensor_error(found: dict[str, Tensor], expected: Tensor, classes: int) -> float:
    if "boxes" in found:
        return selection_error(found, expected[0])
    ours = next(iter(found.values()))
    return max(relative_error(ours[:, part], expected[:, part]) for part in (slice(None), slice(4, 4 + classes)))


def detect(path: Path, pixels: NDArray[np.uint8], device: str) -> Any:
    """Rows of corners, score and class, from the elements."""
    height, width, _ = pixels.shape
    line = (
        f"gst-launch-1.0 -q fdsrc ! rawvideoparse format=rgb width={width} height={height} ! cudadetect device={device}"
        f" precision=fp32 score-threshold={SCORE} iou-threshold={OVERLAP} model={path.name} ! objectjsonenc ! fdsink"
    )
    result = subprocess.run(line.split(), input=pixels.tobytes(), stdout=subprocess.PIPE, cwd=path.parent, check=True)
    return torch.tensor(
        [[*item["box"], item["score"], item["class"]] for item in json.loads(result.stdout)["objects"]]
    ).reshape(-1, 6)


def predict(path: Path, export: Export, task: str, pixels: NDArray[np.uint8]) -> Any:
    pictures = [pixels[:, :, ::-1].copy()] * export.options.get("batch", 1)
    rows = YOLO(path, task)(pictures, imgsz=export.size, conf=SCORE, iou=OVERLAP)[0].boxes.data
    return rows[(rows[:, 2:4] - rows[:, :2] >= 1).all(1)]


def share_with_twins(ours: Any, theirs: Any) -> float:
    """Of the boxes on both sides, those whose corners the other side has to within a pixel."""
    if min(len(ours), len(theirs)) == 0:
        return 0
    twins = ((ours[:, None] - theirs[None]).abs() <= torch.tensor([1, 1, 1, 1, 0.02, 0])).all(2)
    return float(twins.any(0).sum() + twins.any(1).sum()) / (len(ours) + len(theirs))


def check(library: Library, device: str, export: Export, folder: Path) -> tuple[bool, str]:
    torch.manual_seed(0)
    model = make_model(export)
    model.model.pt_path = str(folder / "model.pt")
    path = Path(model.export(format="onnx", imgsz=export.size, conf=SCORE, iou=OVERLAP, **export.options))
    picture, other = make_pictures(2, export.size).numpy()
    expected = next(iter(run_reference(path, picture).values()))
    started = time.perf_counter()
    found = run_ours(library, path, picture, in_float32=True)
    seconds = time.perf_counter() - started

    # ONNX Runtime rounds a float16 model's tensors, and so do we on a GPU.
    is_half = "quantize" in export.options
    error = tensor_error(found, expected, export.classes)
    contrast = tensor_error(run_ours(library, path, other, in_float32=True), expected, export.classes)
    passed = error < (2e-2 if is_half else 1e-3) and contrast > 0.2
    report = f"error {error:.1e} (another picture: {contrast:.2f}), load and run {seconds:.2f} s"
    if device != "cpu":
        half_error = tensor_error(run_ours(library, path, picture, in_float32=False), expected, export.classes)
        passed &= half_error < 5e-2
        report += f", in float16 {half_error:.1e}"
    if device != "emulator":
        pixels = (picture.transpose(1, 2, 0) * 255).round().astype(np.uint8)
        ours = detect(path, pixels, device)
        share = share_with_twins(ours, predict(path, export, model.task, pixels))
        passed &= share >= (0.9 if is_half else 0.98)
        report += f", {len(ours)} boxes, {share:.0%} agree"
    return passed, report


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="of the exports' names, such as 'yolo11n *'")
    options = parser.parse_args()
    library = Library(options.device)
    results = []
    for export in list_exports():
        if any(fnmatch.fnmatch(export.name, pattern) for pattern in options.patterns):
            with tempfile.TemporaryDirectory() as folder:
                try:
                    passed, report = check(library, options.device, export, Path(folder))
                except (LibraryError, subprocess.CalledProcessError) as error:
                    passed, report = False, str(error)
            results.append(passed)
            print(f"{'ok' if passed else 'FAILED'} {export.name}: {report}", flush=True)
    print(f"{sum(results)} passed, {len(results) - sum(results)} failed")
    return int(not results or not all(results))


if __name__ == "__main__":
    sys.exit(main())
