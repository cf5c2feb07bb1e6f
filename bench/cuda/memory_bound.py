"""The kernels that memory bounds, in float16, as a share of the bytes per second of a copy of the same shape."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F

from harness import Graph, launch, print_row, race, randn, set_count

SHAPES = ((4096, 768), (32768, 1024), (16384, 384), (2048, 4096))
TOKENS, HEAD = 128, 64


def compare(m: int, n: int) -> None:
    gamma, beta, positions, cos, sin = randn(n), randn(n), randn(TOKENS, n), randn(TOKENS, HEAD), randn(TOKENS, HEAD)
    ids = torch.randperm(m, device="cuda")
    # Two inputs, which lie side by side to serve as one gated input too, and the output.
    sets = [randn(3, m, n).unbind() for _ in range(set_count(4 * m * n))]
    x, other, g, b = (t.double() for t in (*sets[-1][:2], gamma, beta))
    gate, up = torch.cat([x, other]).view(m, 2 * n).chunk(2, -1)
    heads = x.view(-1, TOKENS, n // HEAD, HEAD)
    first, second = heads.chunk(2, -1)
    kernels: dict[
        str, tuple[int, Callable[[Any], None], Any]
    ] = {  # The arrays moved, the launch, and the exact result.
        "skip + layer_norm": (
            3,
            lambda s: launch("norm", s[0], s[1], gamma, beta, s[2], m, n),
            F.layer_norm(x + other, (n,), g, b),
        ),
        "rms_norm": (2, lambda s: launch("norm", s[0], None, gamma, None, s[2], m, n), F.rms_norm(x, (n,), g, 1e-5)),
        "bias + gelu": (2, lambda s: launch("activate", s[0], beta, s[2], m, n), F.gelu(x + b)),
        "gated silu": (3, lambda s: launch("activate", s[0], None, s[2], m, n), F.silu(gate) * up),
        "embeddings + layer_norm": (
            2,
            lambda s: launch("embed", s[0], ids, positions, gamma, beta, s[2], m, n, TOKENS),
            F.layer_norm(x[ids] + positions.repeat(m // TOKENS, 1), (n,), g, b),
        ),
        "rotary": (
            2,
            lambda s: launch("rotary", s[0], cos, sin, s[2], *heads.shape),
            (heads * cos[:, None] + torch.cat([-second, first], -1) * sin[:, None]).view(m, n),
        ),
    }

    def graph_of(run: Callable[[Any], None]) -> Graph:
        def run_and_give_output(s: Any) -> Any:
            run(s)
            return s[2]

        return Graph(run_and_give_output, sets)

    graphs = {name: graph_of(run) for name, (_, run, _) in kernels.items()}
    for name, graph in graphs.items():
        graph.check(name, kernels[name][2])
    times = race(
        {
            **graphs,
            "copy": Graph(lambda s: s[2].copy_(s[0]), sets),
            "neg": Graph(lambda s: torch.neg(s[0], out=s[2]), sets),
        }
    )
    copy = min(times["copy"], times["neg"])  # In a graph, a kernel may copy faster than the copy engine.
    for name, (arrays, _, _) in kernels.items():
        print_row(name, f"{m}x{n}", times[name], copy, f"{arrays / times[name] / (2 / copy):.0%}")


if __name__ == "__main__":
    print_row("kernel", "shape", "us", "copy, us", "share")
    for shape in SHAPES:
        compare(*shape)
