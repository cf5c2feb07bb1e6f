"""What the whole-model benchmarks share."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any


class Failure(Exception):
    """A contender gave no result, or a wrong one."""


@dataclass
class Process:
    output: str
    seconds: float
    peak_mb: float


def run_process(*command: object) -> Process:
    # A child's peak memory starts from its parent's, so whoever measures it must import nothing large.
    text_file = partial(tempfile.TemporaryFile, "w+", errors="replace")
    with text_file() as output, text_file() as errors:
        start = time.perf_counter()
        child = subprocess.Popen([str(part) for part in command], stdout=output, stderr=errors)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if child.returncode != 0:
            raise Failure((errors.read().strip().splitlines() or [f"exit status {child.returncode}"])[-1])
        return Process(output.read(), seconds, usage.ru_maxrss / 1024)


def make_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER", help="holds one model")
    parser.add_argument("--graphfuse", type=Path, default=Path(__file__).parent.parent / "build" / "graphfuse")
    parser.add_argument("--rounds", type=int, default=3, help="the contenders take turns, and the median counts")
    return parser


def model_in(folder: Path) -> Path:
    models = [file for pattern in ("*.pdmodel", "__model__", "*.onnx", "model.json") for file in folder.glob(pattern)]
    if len(models) != 1:
        sys.exit(f"{folder}: expected one model, and found {len(models)}")
    return models[0]


def paddle_config(model: Path) -> Any:
    from paddle import inference

    weights = model.with_name("__params__") if model.name == "__model__" else model.with_suffix(".pdiparams")
    if model.name == "__model__" and not weights.exists():
        config = inference.Config(str(model.parent))
    else:
        config = inference.Config(str(model), str(weights) if weights.exists() else "")
    config.disable_gpu()
    config.disable_glog_info()
    return config


def print_row(name: str, cells: Sequence[object]) -> None:
    print(f"{name:<32}" + "".join(f"{cell!s:>14}" for cell in cells), flush=True)
