"""Whole models: ONNX Runtime and OpenVINO on the CPU, and PyTorch with cuDNN on the GPU."""

import os

import numpy as np
import onnx

from .case import Array, Case, PeerTimes, require_close
from .runtimes import onnxruntime_session, time_runtimes

FLOAT32_TOLERANCE = 1e-3
# The peers compute in float16 or in integers where the file says so, and we do not.
COARSE_TOLERANCE = 5e-2
INTEGER_OPERATORS = {"ConvInteger", "QLinearConv", "QuantizeLinear"}


def load(case: Case) -> tuple[onnx.ModelProto, dict[str, Array]]:
    """The model, and our picture in the form that it takes."""
    model = onnx.load(os.fsdecode(case.inputs["path"]))
    weights = {tensor.name for tensor in model.graph.initializer}
    source = next(value for value in model.graph.input if value.name not in weights)
    channels, height, width = case.integers("channels", "height", "width")
    picture = case.array("picture", np.float32, 1, channels, height, width)
    declared = source.type.tensor_type
    if declared.shape.dim[3].dim_value == channels:
        picture = picture.transpose(0, 2, 3, 1)
    return model, {source.name: picture.astype(onnx.helper.tensor_dtype_to_np_dtype(declared.elem_type), order="C")}


def time_cpu(case: Case) -> PeerTimes:
    model, fed = load(case)
    serialized = model.SerializeToString()
    found = onnxruntime_session(case, serialized).run(None, fed)[0]
    coarse = found.dtype == np.float16 or any(node.op_type in INTEGER_OPERATORS for node in model.graph.node)
    tolerance = COARSE_TOLERANCE if coarse else FLOAT32_TOLERANCE
    require_close("ONNX Runtime", found, case.array("first_output", np.float32), tolerance)
    return time_runtimes(case, serialized, fed)


def time_cuda(case: Case) -> PeerTimes:
    """Float16 and channels last, both as it is and through torch.compile."""
    import torch

    from .gpu import device_time
    from .onnx_to_torch import UnsupportedModelError, convert

    torch.backends.cudnn.benchmark = True
    model, fed = load(case)
    (picture,) = fed.values()
    (batch,) = case.integers("batch")
    image = torch.from_numpy(picture.repeat(batch, axis=0)).to("cuda", torch.float16, memory_format=torch.channels_last)
    times = {}
    with torch.no_grad():
        try:
            plain = convert(model, image)
        except UnsupportedModelError as error:
            print(f"{case.name}: {error}")
            return {}
        for peer, network in ("pytorch", plain), ("torch.compile", torch.compile(plain, options={"freezing": True})):
            found = network(image)[0][-1:].float().cpu().numpy()
            require_close(peer, found, case.array("first_output", np.float32), COARSE_TOLERANCE)
            times[peer] = device_time(network, image)
    torch.compiler.reset()
    return times
