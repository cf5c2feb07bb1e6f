"""Timing on the card, and the way to our kernels."""

import ctypes
import functools
import math
import os
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

BUILD = Path(os.environ.get("GRAPHFUSE_BUILD", Path(__file__).parents[2] / "build"))
ROTATED_BYTES = 150e6  # Three times an H100's L2.
HALF_TOLERANCE = 1e-3

STREAM = torch.cuda.Stream()
torch.cuda.set_stream(STREAM)
torch.set_grad_enabled(False)


class Unsupported(Exception):
    """A design does not fit on this card."""


@functools.cache
def entry_point(name: str) -> Any:
    function = ctypes.CDLL(str(BUILD / "bench" / "cuda" / "libcuda_bench.so"))[name]
    function.restype = ctypes.c_char_p
    return function


def text_of(name: str, *arguments: Any) -> str:
    words = (ctypes.c_void_p(a.data_ptr() if isinstance(a, torch.Tensor) else int(a or 0)) for a in arguments)
    return str((entry_point(name)(*words) or b"").decode())


def launch(name: str, *arguments: Any) -> None:
    if error := text_of(name, *arguments, STREAM.cuda_stream):
        raise (Unsupported if error.startswith("UNIMPLEMENTED") else RuntimeError)(error)


def randn(*shape: int, scale: float = 1) -> Any:
    return (torch.randn(*shape, device="cuda") * scale).half()


def set_count(bytes_in_set: int) -> int:
    return max(2, math.ceil(ROTATED_BYTES / bytes_in_set))


def relative_error(actual: Any, exact: Any) -> float:
    error = float((actual.double() - exact).norm() / exact.norm())
    return error if math.isfinite(error) else math.inf


class Graph:
    """At least `calls` calls of `run`, over `sets` in turn, as one CUDA graph."""

    def __init__(self, run: Callable[[Any], Any], sets: Sequence[Any], calls: int = 40) -> None:
        self.calls = len(sets) * math.ceil(calls / len(sets))
        run(sets[0])
        STREAM.synchronize()
        self.graph = torch.cuda.CUDAGraph()
        # Results are held, so that PyTorch's outputs rotate like ours.
        self.outputs: list[Any] = [None] * len(sets)
        self.graph.capture_begin()
        try:
            for i in range(self.calls):
                self.outputs[i % len(sets)] = None
                self.outputs[i % len(sets)] = run(sets[i % len(sets)])
        finally:
            self.graph.capture_end()

    def samples(self, count: int) -> list[float]:
        """Microseconds a call. A first replay warms up, and hides the host's launch of the next."""
        events = [torch.cuda.Event(enable_timing=True) for _ in range(count + 1)]
        for event in events:
            self.graph.replay()
            event.record()
        STREAM.synchronize()
        return [a.elapsed_time(b) * 1e3 / self.calls for a, b in zip(events, events[1:], strict=False)]

    def check(self, name: str, exact: Any, tolerance: float = HALF_TOLERANCE) -> None:
        """`exact` is the result for the last set."""
        self.outputs[-1].fill_(math.nan)
        self.graph.replay()
        if (error := relative_error(self.outputs[-1], exact)) > tolerance:
            raise AssertionError(f"{name} has the error {error:.1e}")


def race(graphs: Mapping[str, Graph], rounds: int = 7) -> dict[str, float]:
    """Medians over interleaved rounds. The card rests between them, so that its power limit does not decide."""
    samples: dict[str, list[float]] = {name: [] for name in graphs}
    time.sleep(0.2)
    for _ in range(rounds):
        for name, graph in graphs.items():
            samples[name] += graph.samples(3)
            time.sleep(3 * 4 * graph.calls * samples[name][-1] * 1e-6)
    return {name: statistics.median(times) for name, times in samples.items()}


def compiled(function: Callable[..., Any], mode: str = "default") -> Any:
    torch._dynamo.reset()
    return torch.compile(function, dynamic=False, mode=mode)


def print_row(*cells: object) -> None:
    print("| " + " | ".join(f"{c:.2f}" if isinstance(c, float) else str(c) for c in cells) + " |", flush=True)
