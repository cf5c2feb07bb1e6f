"""Attention in float16 with 12 heads, beside cuDNN through PyTorch. Microseconds."""

import itertools
from typing import Any

import torch
import torch.nn.functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel

from harness import Graph, launch, print_row, race, randn, set_count

HEADS = 12


def compare(size: int, batch: int, tokens: int, masked: bool) -> None:
    sets = [
        each.unbind() for each in randn(set_count(8 * batch * tokens * HEADS * size), 4, batch, tokens, HEADS, size)
    ]
    lengths = torch.randint(tokens // 2, tokens, (batch, 1, 1, 1), device="cuda")
    mask = (torch.arange(tokens, device="cuda") >= lengths).half() * -1e4 if masked else None

    def attend(q: Any, k: Any, v: Any, backend: Any) -> Any:
        with sdpa_kernel(backend):
            heads_first = (t.transpose(1, 2) for t in (q, k, v))
            return F.scaled_dot_product_attention(*heads_first, None if mask is None else mask.to(q.dtype)).transpose(
                1, 2
            )

    def ours(s: Any, capability: int) -> Any:
        launch("attention", *s[:3], mask, s[3], batch, tokens, HEADS, size, capability)
        return s[3]

    graphs = {
        "cuDNN": Graph(lambda s: attend(s[0], s[1], s[2], SDPBackend.CUDNN_ATTENTION), sets),
        "ours": Graph(lambda s: ours(s, 0), sets),
        "ours as sm_80": Graph(lambda s: ours(s, 80), sets),
    }
    q, k, v, _ = (t.double() for t in sets[-1])
    exact = attend(q, k, v, SDPBackend.MATH)
    for name, graph in graphs.items():
        graph.check(name, exact)
    times = race(graphs)
    print_row(size, batch, tokens, "yes" if masked else "no", *times.values(), times["cuDNN"] / times["ours"])


if __name__ == "__main__":
    print_row("head size", "batch", "tokens", "mask", "cuDNN", "ours", "ours as sm_80", "x cuDNN")
    for size, (batch, tokens), masked in itertools.product(
        (64, 32), ((1, 128), (32, 128), (8, 512), (2, 2048)), (True, False)
    ):
        compare(size, batch, tokens, masked)
