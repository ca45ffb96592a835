"""ONNX Runtime and OpenVINO on the CPU, in float32 and with as many threads as we have."""

import time
from typing import Any

import onnx
import onnxruntime

from .case import Array, Case, PeerTimes

# Idle workers spin for a moment, and would take a core from whatever is timed next.
SETTLE_SECONDS = 0.02


def single_node_model(
    operator: str, fed: dict[str, Array], constants: dict[str, Array], result_type: int, **attributes: Any
) -> bytes:
    """A model of one node, whose inputs are the fed ones and then the constants."""
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node(operator, [*fed, *constants], ["result"], **attributes)],
        operator,
        [
            onnx.helper.make_tensor_value_info(name, onnx.helper.np_dtype_to_tensor_dtype(value.dtype), value.shape)
            for name, value in fed.items()
        ],
        [onnx.helper.make_tensor_value_info("result", result_type, None)],
        [onnx.numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    model = onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 13)], ir_version=8)
    return bytes(model.SerializeToString())


def onnxruntime_session(case: Case, model: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = case.threads
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def time_onnxruntime(case: Case, model: bytes, fed: dict[str, Array]) -> float:
    session = onnxruntime_session(case, model)
    return case.wall_time(lambda: session.run(None, fed))


def time_openvino(case: Case, model: bytes, fed: dict[str, Array], **counts: int) -> float:
    import openvino

    core = openvino.Core()
    graph = core.read_model(model)
    if graph.is_dynamic():
        graph.reshape({name: list(value.shape) for name, value in fed.items()})
    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": case.threads, "PERFORMANCE_HINT": "LATENCY"}
    request = core.compile_model(graph, "CPU", settings).create_infer_request()
    request.infer(fed)
    # The inputs stay in place and the outputs are not copied, as in its C interface.
    median = case.wall_time(lambda: request.infer(share_outputs=True), **counts)
    time.sleep(SETTLE_SECONDS)
    return median


def time_runtimes(case: Case, model: bytes, fed: dict[str, Array]) -> PeerTimes:
    return {"onnxruntime": time_onnxruntime(case, model, fed), "openvino": time_openvino(case, model, fed)}
