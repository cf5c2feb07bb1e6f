"""The optimizers that optimizer.py compares with. `peers.py NAME MODEL FOLDER` runs one, and prints its seconds."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from common import paddle_config


def paddle(model: Path, folder: Path) -> None:
    from paddle import inference

    config = paddle_config(model)
    config.set_optim_cache_dir(str(folder))
    config.enable_save_optim_model(True)
    inference.create_predictor(config)


def onnxsim(model: Path, folder: Path) -> None:
    import onnx
    from onnxsim import simplify

    simplified, _ = simplify(onnx.load(model))
    onnx.save(simplified, folder / model.name)


def onnxslim(model: Path, folder: Path) -> None:
    from onnxslim import slim

    slim(str(model), str(folder / model.name))


def onnxscript(model: Path, folder: Path) -> None:
    from onnxscript import ir, optimizer

    loaded = ir.load(model)
    optimizer.optimize(loaded)
    ir.save(loaded, folder / model.name, external_data=f"{model.name}.data")


def onnxruntime(model: Path, folder: Path) -> None:
    import onnxruntime as runtime

    options = runtime.SessionOptions()
    # The highest level whose output is still made of standard ops.
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(folder / model.name)
    # Without this, the output still points at the input's external data.
    options.add_session_config_entry("session.optimized_model_external_initializers_file_name", f"{model.name}.data")
    options.add_session_config_entry("session.disable_prepacking", "1")  # That serves only a run.
    runtime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


@dataclass
class Peer:
    optimize: Callable[[Path, Path], None]
    module: str
    suffixes: tuple[str, ...] = (".onnx",)


PEERS = {
    "paddle": Peer(paddle, "paddle.inference", (".pdmodel", "")),
    "onnxsim": Peer(onnxsim, "onnxsim"),
    "onnxslim": Peer(onnxslim, "onnxslim"),
    "onnxscript": Peer(onnxscript, "onnxscript.optimizer"),
    "onnxruntime": Peer(onnxruntime, "onnxruntime"),
}


def main(name: str, model: str, folder: str) -> None:
    import_module(PEERS[name].module)  # Off the clock.
    start = time.perf_counter()
    PEERS[name].optimize(Path(model), Path(folder))
    print(f"\n{time.perf_counter() - start}")


if __name__ == "__main__":
    main(*sys.argv[1:])
