"""Runs a model in a peer's runtime at float32, and reports as `graphfuse bench --json` does. runtime.py calls it."""

import argparse
import json
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from common import paddle_config

Arrays = dict[str, NDArray[Any]]
Run = Callable[[Arrays], list[NDArray[Any]]]
# Importing is left out of the time to the first answer, so a peer is a function that imports and gives its opener.
Open = Callable[[Path, int], Run]


def onnxruntime(optimizes: bool) -> Open:
    import onnxruntime as ort

    def open_model(model: Path, threads: int) -> Run:
        options = ort.SessionOptions()
        options.intra_op_num_threads = threads
        if not optimizes:
            options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        return partial(ort.InferenceSession(model, options, providers=["CPUExecutionProvider"]).run, None)

    return open_model


def paddle(optimizes: bool) -> Open:
    from paddle import inference

    def open_model(model: Path, threads: int) -> Run:
        config = paddle_config(model)
        config.set_cpu_math_library_num_threads(threads)
        config.switch_ir_optim(optimizes)
        if optimizes:
            config.enable_mkldnn()
        elif hasattr(config, "disable_mkldnn"):
            config.disable_mkldnn()
        predictor = inference.create_predictor(config)

        def run(inputs: Arrays) -> list[NDArray[Any]]:
            for name in predictor.get_input_names():
                predictor.get_input_handle(name).copy_from_cpu(inputs[name])
            predictor.run()
            return [predictor.get_output_handle(name).copy_to_cpu() for name in predictor.get_output_names()]

        return run

    return open_model


def openvino() -> Open:
    import openvino as ov  # type: ignore[import-not-found, import-untyped, unused-ignore]

    def open_model(model: Path, threads: int) -> Run:
        settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": threads}
        request = ov.Core().compile_model(model, "CPU", settings).create_infer_request()

        def run(inputs: Arrays) -> list[NDArray[Any]]:
            request.infer(inputs, share_inputs=True, share_outputs=True)
            return [tensor.data for tensor in request.output_tensors]

        return run

    return open_model


PEERS: dict[str, Callable[[], Open]] = {
    "OpenVINO": openvino,
    "onnxruntime": partial(onnxruntime, True),
    "Paddle": partial(paddle, True),
    "plain-onnxruntime": partial(onnxruntime, False),
    "plain-Paddle": partial(paddle, False),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("model", type=Path)
    parser.add_argument("--inputs", type=Path, action="append", required=True, help="several are used in turn")
    parser.add_argument("--outputs", type=Path, required=True, help="for the answer to the first")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=0)
    parser.add_argument("--runs", type=int, default=0)
    options = parser.parse_args()

    open_model = PEERS[options.peer]()
    feeds = [dict(np.load(path)) for path in options.inputs]
    start = time.perf_counter()
    run = open_model(options.model, options.threads)
    outputs = run(feeds[0])
    report = {"first_answer_ms": 1e3 * (time.perf_counter() - start)}
    np.savez(options.outputs, *outputs)
    if options.runs:
        run(feeds[0])
        times: list[float] = []
        end = time.perf_counter() + options.seconds
        while len(times) < options.runs or time.perf_counter() < end:
            start = time.perf_counter()
            run(feeds[len(times) % len(feeds)])
            times.append(1e3 * (time.perf_counter() - start))
        report |= {"median_ms": statistics.median(times), "p99_ms": sorted(times)[len(times) * 99 // 100]}
    print("\n" + json.dumps(report))


if __name__ == "__main__":
    main()
