"""Writes ONNX models of single patterns at real sizes, each with its inputs, as folders for runtime.py."""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]
RANDOM = np.random.default_rng(0)


@dataclass
class Pattern:
    name: str
    nodes: str  # In ONNX's text form. They compute `y`.
    inputs: Arrays
    weights: Arrays


def normal(*shape: int, fan_in: int = 1) -> NDArray[np.float32]:
    return np.asarray(RANDOM.normal(0, fan_in**-0.5, shape), np.float32)


def products() -> Iterator[Pattern]:
    linear, norm = "p = MatMul(x, w) h = Add(p, b)", "s = Add(h, skip) y = LayerNormalization(s, gamma, beta)"
    sizes = (1, 768, 768), (16, 384, 384), (128, 768, 768), (128, 3072, 768), (2048, 120, 120), (4096, 384, 384)
    for m, k, n in sizes:
        weights = {"w": normal(k, n, fan_in=k), "b": normal(n), "gamma": normal(n), "beta": normal(n)}
        inputs = {"x": normal(1, m, k), "skip": normal(1, m, n)}
        yield Pattern(f"fc-add-norm-{m}x{k}x{n}", f"{linear} {norm}", inputs, weights)
    weights = {"w": normal(384, 1536, fan_in=384), "b": normal(1536)}
    yield Pattern("fc-gelu-128x384x1536", f"{linear} y = Gelu(h)", {"x": normal(1, 128, 384)}, weights)
    inputs = {"h": normal(1, 512, 768), "skip": normal(1, 512, 768)}
    yield Pattern("add-norm-512x768", norm, inputs, {"gamma": normal(768), "beta": normal(768)})


def attention(batch: int, tokens: int, heads: int, size: int) -> Pattern:
    """The sequences are padded to one length from between all and a quarter of it."""
    orders = {"q": "0,2,1,3", "k": "0,2,3,1", "v": "0,2,1,3"}
    nodes = " ".join(f"{x}r = Reshape({x}, apart) {x}h = Transpose<perm=[{to}]>({x}r)" for x, to in orders.items())
    nodes += " dots = MatMul(qh, kh) scaled = Mul(dots, scale) scores = Add(scaled, mask) weights = Softmax(scores)"
    nodes += " mixed = MatMul(weights, vh) turned = Transpose<perm=[0,2,1,3]>(mixed) y = Reshape(turned, merged)"
    mask = np.zeros((batch, 1, 1, tokens), np.float32)
    for row, length in zip(mask, np.linspace(tokens, tokens // 4, batch, dtype=int), strict=True):
        row[..., length:] = np.finfo(np.float32).min
    inputs: Arrays = {name: normal(batch, tokens, heads * size) for name in orders} | {"mask": mask}
    weights: Arrays = {"apart": np.array([0, 0, heads, size]), "merged": np.array([0, 0, -1])}
    weights["scale"] = np.array(size**-0.5, np.float32)
    return Pattern(f"attention-{batch}x{tokens}x{heads}x{size}", nodes, inputs, weights)


def conv_blocks(name: str, block: str, channels: int, side: int, filters: dict[str, tuple[int, int]]) -> Pattern:
    """Four blocks, so that the layout's change at the ends counts for little. A filter is its inputs and its side."""
    nodes, weights = "", {}
    for i in range(4):
        nodes += block.format(i=i, x=f"x{i}", y=f"x{i + 1}" if i < 3 else "y", channels=channels)
        weights[f"b{i}"] = normal(channels, fan_in=100)
        for letter, (inputs, window) in filters.items():
            weights[f"{letter}{i}"] = normal(channels, inputs, window, window, fan_in=inputs * window**2)
    return Pattern(f"{name}-{channels}x{side}", nodes, {"x0": normal(1, channels, side, side)}, weights)


def patterns() -> Iterator[Pattern]:
    yield from products()
    yield attention(1, 128, 12, 32)
    yield attention(8, 256, 12, 64)
    residual = "c{i} = Conv<pads=[1,1,1,1]>({x}, w{i}, b{i}) s{i} = Add(c{i}, {x}) {y} = Relu(s{i}) "
    for channels, side in (64, 56), (256, 14):
        yield conv_blocks("conv3x3", residual, channels, side, {"w": (channels, 3)})
    separable = "d{i} = Conv<pads=[2,2,2,2], group={channels}>({x}, k{i}) h{i} = HardSwish(d{i}) "
    separable += "c{i} = Conv(h{i}, w{i}, b{i}) {y} = HardSwish(c{i}) "
    yield conv_blocks("separable", separable, 96, 80, {"k": (1, 5), "w": (96, 1)})


def write(pattern: Pattern, folder: Path) -> None:
    inputs = ", ".join(f"float{list(array.shape)} {name}" for name, array in pattern.inputs.items())
    rank = next(iter(pattern.inputs.values())).ndim
    signature = f"pattern ({inputs}) => (float[{','.join('?' * rank)}] y)"
    model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["" : 20]> {signature} {{ {pattern.nodes} }}')
    model.graph.initializer.extend(onnx.numpy_helper.from_array(array, name) for name, array in pattern.weights.items())
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(model, folder / "model.onnx")
    np.savez(folder / "feed-0.npz", allow_pickle=False, **pattern.inputs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    for pattern in patterns():
        write(pattern, folder / pattern.name)


if __name__ == "__main__":
    main()
