"""layer_norm(x @ w + bias + skip) in float16, beside torch.compile and a Paddle-style pair. Microseconds."""

import argparse
import contextlib
import json
import statistics
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F

from harness import Graph, Unsupported, compiled, launch, print_row, race, randn, set_count, text_of

ROWS = (1, 16, 128, 512, 4096, 32768)
LAYERS = ((384, 384), (1536, 384), (768, 768), (3072, 768), (4096, 1024))
GELU = 2


class Operands(NamedTuple):
    x: Any
    w: Any
    bias: Any
    skip: Any
    gamma: Any
    beta: Any
    y: Any


def make_sets(m: int, k: int, n: int, most: int = 1000) -> list[Operands]:
    count = min(most, set_count(2 * (m * k + k * n + 2 * m * n)))
    x, w, skip, y = randn(count, m, k), randn(count, n, k, scale=k**-0.5), randn(count, m, n) + 1, randn(count, m, n)
    return list(map(Operands, x, w, randn(count, n), skip, randn(count, n), randn(count, n), y))


def calls_for(m: int) -> int:
    return 100 if m <= 512 else 20 if m <= 4096 else 6


def fc_norm(x: Any, w: Any, bias: Any, skip: Any, gamma: Any, beta: Any) -> Any:
    return F.layer_norm(F.linear(x, w, bias) + skip, gamma.shape, gamma, beta)


def ours(workspace: Any, design: int = -1, norm: bool = True) -> Callable[[Operands], Any]:
    def run(s: Operands) -> Any:
        operands = s if norm else s._replace(skip=None)
        launch("fc", *operands, workspace, workspace.nbytes, *s.x.shape, len(s.w), 0 if norm else GELU, design)
        return s.y

    return run


def paddle_style(s: Operands) -> Any:
    torch.mm(s.x, s.w.view(s.w.shape[::-1]), out=s.y)
    launch("paddle_style", s.y, s.bias, s.skip, s.gamma, s.beta, *s.y.shape)
    return s.y


def compare(m: int, k: int, n: int, workspace: Any) -> tuple[float, float]:
    sets, peer = make_sets(m, k, n), compiled(fc_norm)
    contenders = {"compile": lambda s: peer(*s[:-1]), "paddle": paddle_style, "ours": ours(workspace)}
    graphs = {name: Graph(run, sets, calls_for(m)) for name, run in contenders.items()}
    x, w, *rest = (t.double() for t in sets[-1][:-1])
    for name, graph in graphs.items():
        graph.check(name, fc_norm(x, w.view(k, n).T if name == "paddle" else w, *rest))
    times = race(graphs)
    ratios = times["compile"] / times["ours"], times["paddle"] / times["ours"]
    print_row(m, k, n, *times.values(), *ratios, text_of("fc_choice"))
    return ratios


def time_designs(m: int, k: int, n: int, norm: bool, workspace: Any) -> None:
    sets, times = make_sets(m, k, n, most=48), {}
    last = [t.double() for t in sets[-1][:-1]]
    exact = fc_norm(*last) if norm else F.gelu(F.linear(*last[:3]))
    for index, name in enumerate(text_of("fc_designs", m, k, n, 0 if norm else GELU, norm).splitlines()):
        with contextlib.suppress(Unsupported):
            graph = Graph(ours(workspace, index, norm), sets, calls_for(m) // 2 - 2)
            graph.check(name, exact)
            times[name] = round(min(graph.samples(2)), 2)
            time.sleep(6 * graph.calls * times[name] * 1e-6 * (m > 512))
    print(json.dumps({"shape": [m, k, n], "norm": norm, "times": times}), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", type=int, default=ROWS)
    parser.add_argument(
        "--layers", nargs="+", type=lambda text: tuple(map(int, text.split("x"))), default=LAYERS, metavar="KxN"
    )
    parser.add_argument("--designs", choices=["norm", "gelu"], help="times each design of ours instead, as JSON lines")
    arguments = parser.parse_args()
    shapes = [(m, k, n) for m in arguments.rows for k, n in arguments.layers]
    workspace = torch.empty(64 << 20, dtype=torch.uint8, device="cuda")
    if arguments.designs:
        for m, k, n in shapes:
            time_designs(m, k, n, arguments.designs == "norm", workspace)
        return
    print_row("M", "K", "N", "torch.compile", "Paddle style", "ours", "x compile", "x Paddle", "design")
    ratios = {shape: compare(*shape, workspace) for shape in shapes}
    for title, most_rows in (("M <= 16", 16), ("all", max(arguments.rows))):
        if chosen := [pair for shape, pair in ratios.items() if shape[0] <= most_rows]:
            for peer, column in zip(("torch.compile", "Paddle style"), zip(*chosen, strict=True), strict=True):
                print(f"{title}: {statistics.geometric_mean(column):.2f} times {peer}, at least {min(column):.2f}")


if __name__ == "__main__":
    main()
