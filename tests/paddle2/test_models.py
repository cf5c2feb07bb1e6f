"""Whole programs, built with Paddle's interface. Stock Paddle judges what we write and what we compute."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import paddle
import paddle.nn.functional as F
import pytest
from paddle import nn, static
from programs import append, export, export_as_built, message_of, normal, op_types

from support import CANNOT_RUN, assert_refused, assert_same, contents, ops_of, optimize, report, run, run_paddle


def rows():
    return static.data("x", [None, None, 8])


def transformer(pre_norm=False):
    x, mask = rows(), static.data("mask", [None, 1, 1, None])
    encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 2, 16, normalize_before=pre_norm), 2)
    encoder.eval()
    return [x, mask], [encoder(x, mask)]


def pre_norm_transformer():
    return transformer(pre_norm=True)


def cnn():
    x = static.data("x", [None, 3, None, None])
    net = nn.Sequential(
        nn.Pad2D([1, 2, 0, 1], mode="reflect"),
        nn.Conv2D(3, 4, 3, stride=2, padding=1),
        nn.BatchNorm2D(4),
        nn.Hardswish(),
        nn.Conv2D(4, 4, 3, padding="SAME", groups=4, bias_attr=False),
        nn.BatchNorm2D(4),
        nn.MaxPool2D(2, ceil_mode=True),
        nn.Conv2DTranspose(4, 6, 2, stride=2, groups=2),
        nn.BatchNorm2D(6),
        nn.Dropout(0.25, mode="downscale_in_infer"),
        nn.Upsample(scale_factor=2, mode="bilinear"),
    )
    net.eval()
    features = net(x)
    return [x], [features, nn.Linear(6, 3)(F.adaptive_avg_pool2d(features, 1).flatten(1))]


def while_loop():
    x, linear = rows(), nn.Linear(8, 8)
    turns, state = static.nn.while_loop(
        lambda turn, state: turn < 3,
        lambda turn, state: [turn + 1, F.relu(linear(state))],
        [paddle.zeros([1], "int64"), x * 1],
    )
    return [x], [state, turns]


def cond():
    x, first, second = rows(), nn.Linear(8, 8), nn.Linear(8, 8)
    return [x], [static.nn.cond(paddle.shape(x)[0] > 1, lambda: first(x), lambda: second(x) * 2)]


def write_between_fusable_ops():
    x, linear = rows(), nn.Linear(8, 8)
    state = paddle.tanh(x)
    summed = linear(state) + state
    paddle.assign(x * 3, state)
    return [x], [nn.LayerNorm(8)(summed), state + 1]


def write_after_a_copy():
    x = rows()
    state = paddle.tanh(x)
    copy = paddle.assign(state)
    append("scale", {"X": state}, {"scale": 2.0}, {"Out": state})
    return [x], [copy, copy - 3 * state]


def write_through_a_view():
    x = rows()
    source = paddle.tanh(x)
    view = append("share_data", {"X": source})[0]
    append("scale", {"X": source}, {"scale": 2.0}, {"Out": source})
    return [x], [view + x, source + x]


def unknown_op():
    x = rows()
    return [x], [nn.Linear(8, 4)(paddle.sort(nn.Linear(8, 8)(x)))]


def sequences():
    x = static.data("x", [None, 8], lod_level=1)
    # An add takes its offsets from its first operand.
    summed = nn.LayerNorm(8)(x + nn.Linear(8, 8)(x))
    return [x], [nn.Linear(8, 4)(static.nn.sequence_pool(summed, "sum"))]


ROWS = [{"x": normal(2, 5, 8)}, {"x": normal(1, 3, 8)}]
MASKED = [{**feed, "mask": np.float32(-1e4) * (normal(len(feed["x"]), 1, 1, feed["x"].shape[1]) > 1)} for feed in ROWS]
FEEDS = {
    transformer: MASKED,
    pre_norm_transformer: MASKED,
    cnn: [{"x": normal(2, 3, 12, 9)}, {"x": normal(1, 3, 7, 16)}],
    while_loop: ROWS,
    cond: ROWS,
    write_between_fusable_ops: ROWS,
    write_after_a_copy: ROWS,
    write_through_a_view: ROWS,
    unknown_op: ROWS,
    sequences: [{"x": normal(5, 8)}],
}
RUNNABLE = [build for build in FEEDS if build not in (unknown_op, sequences)]


@dataclass
class Exported:
    model: Path
    feeds: list
    lod: dict | None

    def check(self, answer):
        for feed in self.feeds:
            assert_same(answer(feed), run_paddle(self.model, feed, self.lod))


@pytest.fixture(scope="module")
def exported(request, tmp_path_factory):
    build = request.param
    # The exporter would prune a write that no output names.
    save = export_as_built if build in (write_after_a_copy, write_through_a_view) else export
    model = save(tmp_path_factory.mktemp(build.__name__), build)
    return Exported(model, FEEDS[build], {"x": [0, 2, 5]} if build is sequences else None)


def on(*builds):
    return pytest.mark.parametrize("exported", builds, indirect=True)


@on(*FEEDS)
@pytest.mark.parametrize(
    "flags", ["--target=portable", "--target=paddle-cpu", "--no-replay", "--no-replay --passes=none"]
)
def test_stock_paddle_gives_the_same_answers(exported, tmp_path, flags):
    output = optimize(exported.model, tmp_path, *flags.split())
    exported.check(lambda feed: run_paddle(output, feed, exported.lod))


@on(*FEEDS)
def test_no_passes_change_nothing(exported, tmp_path):
    output = optimize(exported.model, tmp_path, "--passes", "none")
    assert message_of(output) == message_of(exported.model)
    assert {**contents(tmp_path), output.name: None} == {**contents(exported.model.parent), output.name: None}


@on(*FEEDS)
@pytest.mark.parametrize("target", ["portable", "paddle-cpu", "paddle-gpu", "graphfuse"])
def test_optimizing_again_changes_nothing(exported, tmp_path, target):
    once = optimize(exported.model, tmp_path / "once", "--target", target)
    twice = optimize(once, tmp_path / "twice", "--target", target)
    assert contents(twice.parent) == contents(once.parent)


@on(*RUNNABLE)
def test_our_executor_gives_the_same_answers(exported, tmp_path):
    exported.check(lambda feed: run(exported.model, feed))
    exported.check(lambda feed: run(exported.model, feed, "--no-optimize"))
    for target in ("graphfuse", "paddle-gpu"):
        fused = optimize(exported.model, tmp_path / target, "--target", target)
        exported.check(lambda feed, fused=fused: run(fused, feed, "--no-optimize"))


@on(transformer)
def test_each_target_gets_its_own_fused_ops(exported, tmp_path):
    def counts(target):
        # Paddle's kernel does not broadcast, so it must be known that the mask does not enlarge the batch.
        shapes = ["--input-shape", "x=B,S,8", "--input-shape", "mask=B,1,1,S"]
        types = op_types(optimize(exported.model, tmp_path / target, "--target", target, *shapes))
        return [types.count(op) for op in ("fused_fc_elementwise_layernorm", "fc", "layer_norm", "dropout")]

    assert counts("portable") == [0, 0, 4, 0]
    assert counts("paddle-cpu") == [0, 12, 4, 0]
    assert counts("paddle-gpu") == [4, 2, 0, 0]  # multihead_matmul has taken in the other six.
    assert counts("graphfuse")[::2] == [4, 0]


@on(pre_norm_transformer)
def test_a_sum_that_is_read_again_still_fuses(exported, tmp_path):
    assert ops_of(optimize(exported.model, tmp_path, "--target", "graphfuse"))["fused_fc_elementwise_layernorm"] == 3


@on(cnn)
def test_batch_norms_fold(exported, tmp_path):
    assert op_types(exported.model).count("batch_norm") == 3
    assert "batch_norm" not in op_types(optimize(exported.model, tmp_path))


@on(while_loop, cond)
def test_passes_run_inside_blocks(exported, tmp_path):
    blocks = message_of(optimize(exported.model, tmp_path, "--target", "paddle-cpu")).blocks
    assert "fc" in [op.type for op in blocks[1].ops]


@on(unknown_op)
def test_an_unknown_op_passes_through_but_does_not_run(exported, tmp_path):
    def unknown(model):
        return [op.attrs for op in message_of(model).blocks[0].ops if op.type == "argsort"]

    output = optimize(exported.model, tmp_path, "--target", "paddle-cpu")
    assert "fc" in op_types(output)
    assert unknown(output) == unknown(exported.model) != []
    assert [entry["op"] for entry in report("inspect", output)["opaque"]] == ["paddle.argsort"]
    assert_refused(tmp_path, ["bench", output], output, "paddle.argsort", status=CANNOT_RUN)
