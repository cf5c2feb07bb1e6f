"""Blocks that use each fused op, built with the part of Paddle's interface that both of its formats can export.

A block takes `data(name, array)`, which makes an input, and `weight(*shape)`.
"""

import numpy as np
import paddle
from paddle.nn import functional as F

from support import EVERY_RUNTIME, assert_same, ops_of, optimize, report, run, run_paddle, runtimes_line

RNG = np.random.default_rng(0)
BATCH, LENGTH, WIDTH = 2, 5, 16


def floats(*shape):
    return RNG.standard_normal(shape).astype("float32")


def heads(x, count):
    return x.reshape([0, 0, count, 4]).transpose([0, 2, 1, 3])


def attend(q, k, v, mask):
    weights = F.softmax(mask(paddle.matmul(q, k, transpose_y=True) * 0.5))
    return paddle.matmul(weights, v).transpose([0, 2, 1, 3]).reshape([0, 0, WIDTH])


def encoder(data, weight):
    def norm(x):
        return F.layer_norm(x, WIDTH, weight(WIDTH), weight(WIDTH))

    def linear(x):
        return paddle.matmul(x, weight(WIDTH, WIDTH)) + weight(WIDTH)

    words, kinds = (F.embedding(data(name, RNG.integers(0, 9, (BATCH, LENGTH))), weight(9, WIDTH)) for name in "ab")
    x, bias = norm(words + kinds), data("bias", floats(BATCH, 1, 1, LENGTH))
    x = norm(x + linear(attend(*(heads(linear(x), 4) for _ in "qkv"), lambda scores: scores + bias)))
    return [norm(x + F.gelu(linear(x)))]


def decoder(data, weight):
    x, cos, sin = (
        data("x", floats(BATCH, LENGTH, WIDTH)),
        data("cos", floats(LENGTH, 4)),
        data("sin", floats(LENGTH, 4)),
    )
    drop = data("drop", RNG.random((BATCH, 1, LENGTH, LENGTH)) < 0.3).astype("float32")

    def turn(y):
        a, b = paddle.split(y, 2, axis=3)
        return y * cos + paddle.concat([-b, a], axis=3) * sin

    def repeat(y):
        return paddle.tile(y.unsqueeze(2), [1, 1, 2, 1, 1]).reshape([0, 4, LENGTH, 4])

    def fill(scores):
        return scores * paddle.logical_not(drop).astype("float32") + drop * -3.0

    q, k, v = (heads(paddle.matmul(x, weight(WIDTH, 4 * count)), count) for count in (4, 2, 2))
    x = x + attend(turn(q), repeat(turn(k)), repeat(v), fill)
    h = x * paddle.rsqrt(paddle.mean(x * x, axis=-1, keepdim=True) + 1e-3) * weight(WIDTH)
    return [x, F.silu(paddle.matmul(h, weight(WIDTH, 8))) * paddle.matmul(h, weight(WIDTH, 8))]


def convolutions(data, weight):
    x = data("x", floats(BATCH, 4, 6, 6))
    h = F.relu(F.conv2d(x, weight(4, 4, 3, 3), weight(4), padding=1) + x)
    h = F.hardswish(F.conv2d(h, weight(4, 1, 3, 3), padding=1, groups=4)) * 1.5 + 0.25
    rows = F.layer_norm(h.reshape([0, 2, 72]), 72)
    return [rows.reshape([0, 4, 6, 6]) * weight(4, 1, 1)]


def small_operands(data, _):
    """Tempts us with what Paddle's oneDNN kernels get wrong: a dividend that is broadcast, and a constant of rank 0."""
    x, row = data("x", floats(BATCH, 4, 6) ** 2 + 1), data("row", floats(BATCH, 1, 6))
    return [paddle.expand(row, [BATCH, 4, 6]) / x, row * paddle.reciprocal(paddle.sqrt(x)), paddle.full_like(x, 2) - x]


def check_with_onednn(model, feed, folder):
    feed = in_order(model, feed)
    assert_same(run_paddle(optimize(model, folder / "out"), feed, onednn=True), run_paddle(model, feed))


def in_order(model, feed):
    return {name: feed[name] for name in report("inspect", model)["inputs"]}


# Some of the ops that each block must be left with, under graphfuse and under paddle-gpu.
EXPECTED = {
    encoder: (
        {
            "fused_embedding_eltwise_layernorm",
            "multihead_attention",
            "fused_fc_elementwise_layernorm",
            "skip_layer_norm",
        },
        {"fused_embedding_eltwise_layernorm", "multihead_matmul", "fused_fc_elementwise_layernorm", "skip_layer_norm"},
    ),
    decoder: ({"multihead_attention", "rotary_embedding", "skip_rms_norm", "gated_activation"}, {"softmax"}),
    convolutions: ({"fused_conv", "group_norm"}, {"hard_swish"}),
}


def check_targets(block, model, feed, folder):
    """Each target's output gives stock Paddle's answers: in our executor, turned back, and in Paddle if it says so."""
    feed = in_order(model, feed)
    wanted = run_paddle(model, feed)
    expected = dict(zip(["graphfuse", "paddle-gpu"], EXPECTED[block], strict=True))
    for target in ("portable", "paddle-cpu", "paddle-gpu", "graphfuse"):
        runtimes = runtimes_line(model, folder / target, target)
        output = folder / target / model.name
        assert expected.get(target, set()) <= {op.split(".")[-1] for op in ops_of(output)}, target
        assert (b"graphfuse_" in output.read_bytes()) == (runtimes == "graphfuse")
        assert_same(run(output, feed, "--no-optimize"), wanted)
        assert_same(run_paddle(optimize(output, folder / "back"), feed), wanted)
        if runtimes == EVERY_RUNTIME or runtimes.endswith(("Paddle", "Paddle 3")):
            assert_same(run_paddle(output, feed), wanted)
