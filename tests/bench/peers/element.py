"""The peers of the whole element are those of the bare network: they neither convert a frame nor suppress boxes."""

import math
import os

import numpy as np

from . import network
from .case import Case, PeerTimes
from .runtimes import onnxruntime_session, time_openvino, time_runtimes


def add_picture(case: Case) -> None:
    values = math.prod(case.integers("channels", "height", "width"))
    case.inputs["picture"] = np.random.default_rng(1).random(values, np.float32).tobytes()


def time_cpu(case: Case) -> PeerTimes:
    add_picture(case)
    model, fed = network.load(case)
    # ONNX Runtime's instruction set cannot be capped.
    if os.environ.get("CUDET_CPU"):
        return {"openvino": time_openvino(case, model.SerializeToString(), fed)}
    return time_runtimes(case, model.SerializeToString(), fed)


def time_cuda(case: Case) -> PeerTimes:
    add_picture(case)
    model, fed = network.load(case)
    first_output = onnxruntime_session(case, model.SerializeToString()).run(None, fed)[0]
    case.inputs["first_output"] = first_output.astype(np.float32).tobytes()
    return network.time_cuda(case)
