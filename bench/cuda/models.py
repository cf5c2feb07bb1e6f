"""Encoders in float16 at 128 tokens with a padding mask, beside torch.compile in reduce-overhead mode. Microseconds.

"On the card" is a single call on an idle card, between two events, with its inputs and outputs there.
"From the host" is the wall time from NumPy inputs to a float32 output in host memory.
"""

import argparse
import copy
import json
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import BertConfig, BertModel

from harness import BUILD, compiled, print_row, relative_error

MODELS = {"bert-base": {}, "minilm-l6": {"hidden_size": 384, "num_hidden_layers": 6, "intermediate_size": 1536}}
TOKENS = 128
TOLERANCE = 3e-3


class Encoder(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, name: str) -> None:
        super().__init__()
        torch.manual_seed(0)
        self.bert = BertModel(BertConfig(**MODELS[name]), add_pooling_layer=False)
        for parameter in self.bert.parameters():
            if parameter.dim() == 1:  # Biases start as zeros, and scales as ones.
                parameter += 0.05 * torch.randn_like(parameter)

    def forward(self, ids: Any, mask: Any) -> Any:
        return self.bert(input_ids=ids, attention_mask=mask).last_hidden_state


def with_ready_mask(model: Any, ids: Any, mask: Any) -> Any:
    """The peer's best case: transformers would otherwise read the mask on the host, which breaks the graph."""
    additive = (1 - mask[:, None, None, :].to(model.bert.dtype)) * -1e4
    return model(ids, additive.expand(-1, 1, TOKENS, -1))


def make_inputs(batch: int) -> dict[str, Any]:
    lengths = torch.randint(TOKENS // 2, TOKENS, (batch, 1))
    return {"ids": torch.randint(1000, 30000, (batch, TOKENS)), "mask": (torch.arange(TOKENS) < lengths).long()}


def export(model: Any, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    inputs, dims = make_inputs(2), {0: "batch", 1: "tokens"}
    torch.onnx.export(
        model,
        tuple(inputs.values()),
        path,
        input_names=list(inputs),
        output_names=["y"],
        dynamic_shapes=(dims, dims),
        verbose=False,
    )


def graphfuse(*arguments: object) -> Any:
    command = [BUILD / "graphfuse", *arguments, "--device", "cuda", "--precision", "f16", "--json"]
    return json.loads(subprocess.run([str(part) for part in command], stdout=subprocess.PIPE, check=True).stdout)


def on_card(run: Callable[[], Any]) -> float:
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    start.record()
    run()
    end.record()
    torch.cuda.synchronize()
    return float(start.elapsed_time(end) * 1e3)


def from_host(run: Callable[..., Any], inputs: dict[str, Any], pinned: Any) -> float:
    start = time.perf_counter()
    pinned.copy_(run(*(t.to("cuda", non_blocking=True) for t in inputs.values())).float())
    return (time.perf_counter() - start) * 1e6


def compare(name: str, model: Any, path: Path, batch: int) -> tuple[float, float]:
    inputs, feed, result = make_inputs(batch), path.with_name("feed.npz"), path.with_name("result.npz")
    np.savez(feed, **{key: t.numpy() for key, t in inputs.items()})
    resident = [t.cuda() for t in inputs.values()]
    exact = with_ready_mask(copy.deepcopy(model).double().cuda(), *resident)
    half, peer = copy.deepcopy(model).half().cuda(), compiled(with_ready_mask, "reduce-overhead")
    graphfuse("run", path, "--inputs", feed, "--outputs", result)
    errors = [relative_error(y, exact) for y in (peer(half, *resident), torch.from_numpy(np.load(result)["y"]).cuda())]
    if max(errors) > TOLERANCE:
        raise AssertionError(f"the errors are {errors}")
    pinned, rounds = torch.empty(exact.shape, pin_memory=True), []
    for _ in range(3):
        card = statistics.median(on_card(lambda: peer(half, *resident)) for _ in range(100))
        host = statistics.median(from_host(lambda *t: peer(half, *t), inputs, pinned) for _ in range(100))
        ours = graphfuse("bench", path, "--inputs", feed, "--seconds", 0.2)
        rounds.append((card, ours["device_ms"] * 1e3, host, ours["median_ms"] * 1e3))
    times = [statistics.median(column) for column in zip(*rounds, strict=True)]
    ratios = times[0] / times[1], times[2] / times[3]
    print_row(name, batch, *times[:2], ratios[0], *times[2:], ratios[1], *(f"{e:.1e}" for e in errors))
    return ratios


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--batches", nargs="*", type=int, default=[1, 32])
    parser.add_argument("--folder", type=Path, default=BUILD / "encoders", help="keeps the exported models")
    arguments = parser.parse_args()
    print_row(
        "model",
        "batch",
        "peer on the card",
        "ours",
        "ratio",
        "peer from the host",
        "ours",
        "ratio",
        "peer's error",
        "ours",
    )
    ratios = []
    for name in arguments.models:
        model, path = Encoder(name).eval(), arguments.folder / name / "model.onnx"
        if not path.exists():
            export(model, path)
        ratios += [compare(name, model, path, batch) for batch in arguments.batches]
    for title, column in zip(("on the card", "from the host"), zip(*ratios, strict=True), strict=False):
        print(f"{title}: {statistics.geometric_mean(column):.2f} times torch.compile")


if __name__ == "__main__":
    main()
