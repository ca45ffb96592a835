"""Single convolutions: ONNX Runtime and OpenVINO on the CPU, and cuDNN through PyTorch on the GPU."""

import numpy as np
import onnx

from .case import Array, Case, PeerTimes, require_close

# Each peer has run once already, and the largest cases take a second a run.
FEW_RUNS = {"warm_ups": 0, "min_samples": 3}


def operands(case: Case) -> tuple[Array, Array, Array]:
    """The input in NCHW, the weights and the bias."""
    shape = case.integers("batch", "inputs", "height", "width")
    outputs, kernel_height, kernel_width = case.integers("outputs", "kernel_height", "kernel_width")
    weights = case.array("weights", np.float32, outputs, -1, kernel_height, kernel_width)
    return np.resize(case.array("pattern", np.float32), shape), weights, case.array("bias", np.float32)


def require_samples(case: Case, peer: str, result: Array) -> None:
    """`result` is NCHW, while the samples' places count in our layout."""
    if case.parameters["layout"] == "nhwc":
        result = result.transpose(0, 2, 3, 1)
    found = result[np.unravel_index(case.array("places", np.int64), result.shape)]
    require_close(peer, found, case.array("expected", np.float64), 1e-2 if result.dtype == np.float16 else 1e-4)


def time_cpu(case: Case) -> PeerTimes:
    """Both take NCHW only, so their times include whatever reordering they choose to do."""
    from .runtimes import onnxruntime_session, single_node_model, time_openvino

    source, weights, bias = operands(case)
    fed = {"input": source}
    model = single_node_model(
        "Conv",
        fed,
        {"weights": weights, "bias": bias},
        onnx.TensorProto.FLOAT,
        strides=case.integers("stride_y", "stride_x"),
        dilations=case.integers("dilation_y", "dilation_x"),
        pads=case.integers("pad_top", "pad_left", "pad_bottom", "pad_right"),
        group=int(case.parameters["groups"]),
    )
    session = onnxruntime_session(case, model)
    require_samples(case, "ONNX Runtime", session.run(None, fed)[0])
    times = {"onnxruntime": case.wall_time(lambda: session.run(None, fed), **FEW_RUNS)}
    session = None  # its workers spin while it lives
    return times | {"openvino": time_openvino(case, model, fed, **FEW_RUNS)}


def time_cuda(case: Case) -> PeerTimes:
    """In our layout and type. PyTorch adds a bias, and pads unevenly, with kernels of its own: neither is timed."""
    import torch

    from .gpu import device_time

    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    dtype = getattr(torch, case.parameters["type"])
    layout = torch.channels_last if case.parameters["layout"] == "nhwc" else torch.contiguous_format
    source, weights, bias = (torch.from_numpy(array).to("cuda", dtype) for array in operands(case))
    top, left, bottom, right = case.integers("pad_top", "pad_left", "pad_bottom", "pad_right")
    rows, columns = min(top, bottom), min(left, right)
    source = torch.nn.functional.pad(source, (left - columns, right - columns, top - rows, bottom - rows))
    source, weights = source.contiguous(memory_format=layout), weights.contiguous(memory_format=layout)
    strides, dilations = case.integers("stride_y", "stride_x"), case.integers("dilation_y", "dilation_x")
    groups = int(case.parameters["groups"])

    def convolve(tensor: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.conv2d(tensor, weights, None, strides, (rows, columns), dilations, groups)

    require_samples(case, "cuDNN", (convolve(source) + bias.view(-1, 1, 1)).cpu().numpy())
    return {"cudnn": device_time(convolve, source)}
