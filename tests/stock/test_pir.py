"""Paddle 3's PIR format, judged by stock Paddle with its passes off. GRAPHFUSE names the binary."""

from __future__ import annotations

import json
import shutil
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import paddle
import pytest
from paddle import _pir_ops as ops
from paddle import inference
from paddle.nn import functional as F
from paddle.static.nn import cond, while_loop

from support import CANNOT_RUN, assert_refused, assert_same, contents, graphfuse, optimize, run

Arrays = dict[str, np.ndarray]
Json = dict[str, Any]


class Net:
    """Makes the inputs and the weights of a program, with seeded values."""

    def __init__(self) -> None:
        self.rng = np.random.default_rng(0)
        self.inputs: list[Any] = []
        self.feed: Arrays = {}

    def input(self, *shape: int, value: np.ndarray | None = None) -> Any:
        name = f"in{len(self.inputs)}"
        sizes = [2 if size < 0 else size for size in shape]
        self.feed[name] = self.rng.normal(size=sizes).astype("float32") if value is None else value
        self.inputs.append(paddle.static.data(name, shape, self.feed[name].dtype))
        return self.inputs[-1]

    def weight(self, *shape: int, low: float = -1.0) -> Any:
        values = self.rng.uniform(low, 1.0, shape).astype("float32")
        return paddle.create_parameter(shape, "float32", default_initializer=paddle.nn.initializer.Assign(values))

    def norm(self, x: Any, channels: int) -> Any:
        return F.batch_norm(x, *(self.weight(channels, low=0.5) for _ in range(4)), training=False)


def save(build: Callable[[Net], list[Any]], folder: Path) -> tuple[Path, Arrays]:
    net = Net()
    paddle.enable_static()
    main, startup = paddle.static.Program(), paddle.static.Program()
    with paddle.static.program_guard(main, startup), paddle.static.scope_guard(paddle.static.Scope()):
        outputs = build(net)
        executor = paddle.static.Executor(paddle.CPUPlace())
        executor.run(startup)
        # Pruning would drop the writes whose results are unused.
        prefix = str(folder / "in" / "model")
        paddle.static.save_inference_model(prefix, net.inputs, outputs, executor, skip_prune_program=True)
    return folder / "in" / "model.json", net.feed


def run_stock(model: Path, feed: Arrays, runs: int = 1) -> list[Arrays]:
    """The outputs of each run, which differ where a program writes a parameter."""
    weights = model.with_suffix(".pdiparams")
    config = inference.Config(str(model), str(weights) if weights.exists() else "")
    config.disable_gpu()
    config.disable_mkldnn()
    config.disable_glog_info()
    config.switch_ir_optim(False)
    config.delete_pass("constant_folding_pass")  # It runs even with the others off.
    predictor = inference.create_predictor(config)
    assert predictor.get_input_names() == list(feed)
    answers = []
    for _ in range(runs):
        for name, value in feed.items():
            predictor.get_input_handle(name).copy_from_cpu(value)
        predictor.run()
        answers.append({name: predictor.get_output_handle(name).copy_to_cpu() for name in predictor.get_output_names()})
    return answers


def main_ops(program: Json) -> list[Json]:
    return program["program"]["regions"][0]["blocks"][0]["ops"]


def ops_in(model: Path) -> Iterator[Json]:
    pending = main_ops(json.loads(model.read_text()))
    while pending:
        op = pending.pop()
        yield op
        pending += [inner for region in op.get("regions", []) for block in region["blocks"] for inner in block["ops"]]


def census(model: Path) -> Counter[str]:
    return Counter(op["#"] for op in ops_in(model))


def edit(model: Path, change: Callable[[Json], object]) -> None:
    program = json.loads(model.read_text())
    change(program)
    model.write_text(json.dumps(program))


def first_op(program: Json, tag: str) -> Json:
    return next(op for op in main_ops(program) if op["#"] == tag)


def count_to(limit: int, step: Callable[..., list[Any]], *state: Any) -> list[Any]:
    start = paddle.full([1], 0, "int64")
    return while_loop(lambda i, *_: i < limit, lambda i, *rest: [i + 1, *step(i, *rest)], [start, *state])[1:]


# Programs.


def convolutions(net: Net) -> list[Any]:
    x = F.relu(net.norm(F.conv2d(net.input(-1, 3, 8, 8), net.weight(4, 3, 3, 3), padding=1), 4))
    x = F.hardswish(F.conv2d(x, net.weight(4, 1, 3, 3), net.weight(4), padding=1, groups=4))
    x = F.max_pool2d(F.max_pool2d(x, 2, 1, "SAME", ceil_mode=True), 3, 2, "SAME", ceil_mode=True)
    x = net.norm(F.conv2d_transpose(F.max_pool2d(x, 2), net.weight(4, 2, 2, 2), stride=2), 2)
    return [F.adaptive_avg_pool2d(x, 1), F.avg_pool2d(x, 3, 2, 1), F.prelu(x, net.weight(2)), net.norm(x, 2)]


def encoder(net: Net) -> list[Any]:
    x = F.embedding(net.input(-1, 3, value=np.array([[0, 4, 2], [1, 1, 3]])), net.weight(5, 8))
    hidden = F.dropout(F.linear(x, net.weight(8, 8), net.weight(8)), 0.25, training=False, mode="downscale_in_infer")
    x = F.layer_norm(F.linear(F.gelu(hidden), net.weight(8, 8), net.weight(8)) + x, [8], net.weight(8), net.weight(8))
    return [F.softmax(paddle.matmul(x, x, transpose_y=True) * 0.5), F.log_softmax(x, 1)]


def arithmetic(net: Net) -> list[Any]:
    x, y = net.input(-1, 4), net.input(4)
    whole, divisor = (x * 9).astype("int64"), paddle.assign(np.array([2, -3, 4, 5]))
    unary = [F.leaky_relu, F.silu, F.relu6, F.hardsigmoid, paddle.square, paddle.erf, paddle.floor, paddle.isnan]
    results = [function(x * 4) for function in unary] + [x.abs().rsqrt(), x.clip(-0.5, 0.25), x.pow(2), x / y]
    return [*results, paddle.where(x > y, x, -x), paddle.maximum(x, y), whole // divisor, whole % divisor]


def reductions(net: Net) -> list[Any]:
    x = net.input(-1, 3, 4)
    plain = [x.sum(1), x.sum(), x.mean([0, 2], keepdim=True), x.prod(-1), paddle.max(x, 1), paddle.min(x)]
    return [*plain, x.argmax(1), x.argmin(2, dtype="int32"), x.cumsum(1), (x > 1).any(1), (x > -9).all()]


def shapes(net: Net) -> list[Any]:
    x, ids = net.input(-1, 4, 6, 6), net.input(2, value=np.array([3, 0]))
    batch = paddle.shape(x)[0]
    parts = [paddle.concat(paddle.split(x, [1, 3], 1)[::-1], 1), paddle.stack(paddle.split(x, 2, 2), 1)]
    moved = [x.reshape([batch, -1]), x.flatten(2).unsqueeze(0).squeeze(0), x[:, 1, ::2], x.tile([1, 2, 1, 1])]
    made = [paddle.full([batch, 3], 7, "int32"), paddle.arange(batch), paddle.full_like(x, 2.0), F.one_hot(ids, 5)]
    padded = [F.pad(x, [1, 0, 2, 1], mode="reflect"), F.pad(x, [0, 0, 1, 0, 0, 2, 0, 0], value=1.5)]
    resized = [F.interpolate(x, scale_factor=2), F.interpolate(x, [batch + 2, 5], mode="bilinear")]
    others = [paddle.gather(x, ids, 1), ids.expand([3, 2]), x.tril(1), x.triu(), F.temporal_shift(x, 2)]
    return [*parts, *moved, *made, *padded, *resized, *others]


def no_weights(net: Net) -> list[Any]:
    x = net.input(3)
    return [x + paddle.assign(np.array([1.5, 2, 3], "float32")) * 2, paddle.assign(np.array([[1, 2], [3, 4]])) + 1]


def all_weights_fold(net: Net) -> list[Any]:
    return [net.input(3) + net.weight(3).sum()]


def branches(net: Net) -> list[Any]:
    x, w, b = net.input(-1, 4), net.weight(4, 4), net.weight(4)
    taken = cond(x.abs().sum() > 0, lambda: F.linear(x, w * 2, b), lambda: x.tanh())
    return [taken, cond(x.abs().sum() < 0, lambda: x * 2, lambda: paddle.assign(x)), cond(x.sum() > 0, b.exp, b.sin)]


def nested_loops(net: Net) -> list[Any]:
    w = net.weight(4, 4)

    def step(i: Any, x: Any, rows: Any) -> list[Any]:
        (inner,) = count_to(2, lambda _, y: [(y @ (w * 0.5)).tanh()], x)
        return [cond(i > 0, lambda: inner + x, lambda: inner), paddle.concat([rows, inner])]

    return count_to(3, step, net.input(-1, 4), net.input(-1, 4))


def copies_around_control_flow(net: Net) -> list[Any]:
    """With the copies gone, blocks yield their arguments, outer values and weights, some of them twice."""
    x, w = net.input(2).tanh(), net.weight(2)
    start = [x * 1.0, x * 2, x * 1.0, w * 1.0, x * 1.0]
    passed = count_to(3, lambda _, a, b, *__: [b * 1.0, a * 1.0, x * 1.0, w * 1.0, a * 1.0], *start)
    chosen = cond(x.abs().sum() > 0, lambda: (x * 1.0, x * 1.0, w * 1.0), lambda: (x * 2, x * 3, x * 4))
    again = count_to(2, lambda _, a, b: [a + b, b * w], x * 1.0, w * 1.0)
    return [*passed, *chosen, *again, x + w]


def outputs_become_equal(net: Net) -> list[Any]:
    x, w = net.input(2).exp(), net.weight(2)
    looped = count_to(2, lambda _, a: [a * 2], x * 1.0)
    same = [x, x.reshape([2]), x.reshape([1, 2]).reshape([2])]
    return [*looped, *same, w * 2, w + w, paddle.ones([2]) * 2, paddle.ones([2]) + 1]


def constant_condition(net: Net) -> list[Any]:
    x, w = net.input(4).tanh(), net.weight(4)

    def taken() -> Any:
        return ops.relu_(x * w) + x

    return [cond(w.abs().sum() > 0, taken, lambda: x * 2), x * 3]


def writes_in_place(net: Net) -> list[Any]:
    x = net.input(4, 6) * net.weight(6)
    before, early = paddle.assign(x), x @ net.weight(6, 6)
    ops.relu_(ops.reshape_(x, [2, 12]))
    return [early + net.weight(6), before * 2, x.reshape([4, 6]) * 2, x * 2]


def writes_a_copy(net: Net) -> list[Any]:
    x, w = net.input(4).tanh(), net.weight(4)
    return [ops.relu_(paddle.assign(x)), ops.relu_(paddle.assign(w)), ops.relu_(w * 1.0), x + w]


def writes_a_parameter(net: Net) -> list[Any]:
    x, total = net.input(4), net.weight(4)
    answer = x * (total * 2.0)
    paddle.assign(total + x, total)
    return [answer]


def writes_in_a_loop(net: Net) -> list[Any]:
    x, outer = net.input(2), net.input(2).tanh()

    def step(i: Any, table: Any, other: Any) -> list[Any]:
        paddle.assign(outer + x, outer)
        return [paddle.static.setitem(table, (slice(None), i[0]), outer), ops.add_(other, table)]

    return [*count_to(3, step, paddle.zeros([2, 40 * 40]) + 1, paddle.zeros([2, 40 * 40]) + 1), outer * 2]


def write_changes_the_size(net: Net) -> list[Any]:
    x = net.input(-1).tanh()
    ops.assign_out_(paddle.concat([x, x]) * net.weight(1), x)
    return [x * 2, ops.reshape_(x * 3, [2, -1])]


def arrays(net: Net) -> list[Any]:
    x, array = net.input(2, 3), paddle.tensor.create_array("float32")

    def step(i: Any, y: Any) -> list[Any]:
        paddle.tensor.array_write(y, i, array)
        return [y * 2 + 1]

    (last,) = count_to(3, step, x * net.weight(3))
    return [last, paddle.tensor.array_read(array, paddle.full([1], 1, "int64")), paddle.tensor.array_length(array)]


def rare_ops(net: Net) -> list[Any]:
    x = net.input(3, 4) * net.weight(4)
    copy = paddle.assign(x)
    ops.lerp_(copy, x * 3, paddle.full([1], 0.25))
    values, indices = paddle.topk(x, 2)
    mask = paddle.full([4], float("-inf"))
    return [
        copy + 1,
        ops.unsqueeze_(x * 2, [0]),
        values,
        indices,
        paddle.add_n(paddle.unbind(x)),
        paddle.maximum(x, mask),
        x.atan(),
    ]


RUNNABLE = [convolutions, encoder, arithmetic, reductions, shapes, no_weights, all_weights_fold, branches, nested_loops]
RUNNABLE += [writes_in_place, writes_a_copy, writes_a_parameter, writes_in_a_loop, write_changes_the_size]
RUNNABLE += [copies_around_control_flow, outputs_become_equal, constant_condition]
FLAGS = [[], ["--passes", "none"], ["--no-replay"], ["--passes", "none", "--no-replay"], ["--target", "paddle-cpu"]]

# Tests.


@pytest.mark.parametrize("flags", FLAGS, ids=" ".join)
@pytest.mark.parametrize("build", [*RUNNABLE, arrays, rare_ops])
def test_stock_paddle_gives_the_same_answers(build: Callable, flags: list[str], tmp_path: Path) -> None:
    model, feed = save(build, tmp_path)
    output = optimize(model, tmp_path / "out", *flags)
    for actual, expected in zip(run_stock(output, feed, runs=2), run_stock(model, feed, runs=2), strict=True):
        assert_same(actual, expected)
    assert contents(optimize(model, tmp_path / "anew", *flags).parent) == contents(output.parent)
    assert contents(optimize(output, tmp_path / "again", *flags).parent) == contents(output.parent)


@pytest.mark.parametrize("build", RUNNABLE)
def test_run_agrees_with_stock_paddle(build: Callable, tmp_path: Path) -> None:
    model, feed = save(build, tmp_path)
    assert_same(run(model, feed), run_stock(model, feed)[0])


def test_batch_norms_fold_into_convolutions(tmp_path: Path) -> None:
    model, _ = save(convolutions, tmp_path)
    left = census(optimize(model, tmp_path / "out"))
    assert left["1.batch_norm"] + left["1.batch_norm_"] == 1


def test_only_a_target_that_has_fused_ops_gets_them(tmp_path: Path) -> None:
    model, feed = save(encoder, tmp_path)
    expected = {"portable": (0, 0), "paddle-cpu": (2, 0), "paddle-gpu": (1, 1), "graphfuse": (0, 1)}
    for target, counts in expected.items():
        output = optimize(model, tmp_path / target, "--target", target)
        assert (census(output)["1.fc"], census(output)["1.fused_fc_elementwise_layernorm"]) == counts, target
        assert census(output)["1.graphfuse_fc"] == (target == "graphfuse")
        assert_same(run(output, feed), run_stock(model, feed)[0])


def test_writes_stay_in_place(tmp_path: Path) -> None:
    model, _ = save(writes_in_place, tmp_path)
    left = census(optimize(model, tmp_path / "out"))
    assert (left["1.relu_"], left["1.reshape_"], left["1.assign_out_"]) == (1, 1, 0)


@pytest.mark.parametrize(("version", "tag"), [(1, "0.a_i32"), (3, "0.a_i64")])
def test_new_ops_have_the_widths_of_the_version(version: int, tag: str, tmp_path: Path) -> None:
    model, _ = save(lambda net: [F.max_pool2d(net.input(1, 1, 4, 4), 2)], tmp_path)
    edit(model, lambda program: program["base_code"].update(version=version))
    program = json.loads(optimize(model, tmp_path / "out", "--no-replay").read_text())
    strides = next(entry["AT"] for entry in first_op(program, "1.pool2d")["A"] if entry["N"] == "strides")
    assert (program["base_code"]["version"], strides["D"][0]["#"]) == (version, tag)


NOVELTY = {"AT": {"#": "9.a_novel", "D": [0.1, {"deep": None}]}, "N": "novelty"}


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda op: op.update({"#": "1.invented"}), "no definition"),
        (lambda op: op.update({"#": "vendor.tanh", "extra": [1]}), "no definition"),
        (lambda op: op["A"].append(NOVELTY), "novelty is not understood"),
    ],
)
def test_what_is_unknown_passes_through(change: Callable, reason: str, tmp_path: Path) -> None:
    model, feed = save(lambda net: [net.input(4) + net.weight(4).tanh()], tmp_path)
    edit(model, lambda program: change(first_op(program, "1.tanh")))
    original = next(op for op in ops_in(model) if len(op.get("I", [])) == 1 and op["#"] != "1.fetch")
    written = first_op(json.loads(optimize(model, tmp_path / "out").read_text()), original["#"])
    assert written | {"I": 0, "O": 0} == original | {"I": 0, "O": 0}
    assert reason in graphfuse("inspect", model).stdout
    np.savez(tmp_path / "feed.npz", **feed)
    graphfuse("run", model, "--inputs", tmp_path / "feed.npz", "--outputs", tmp_path / "answer.npz", status=CANNOT_RUN)


def test_any_file_or_the_folder_names_the_model(tmp_path: Path) -> None:
    model, _ = save(encoder, tmp_path)
    (model.parent / "config.json").write_text('{"base": 1}')
    (model.parent / "tokenizer.json").write_text("[]")
    expected = optimize(model, tmp_path / "out").read_bytes()
    for index, name in enumerate([model.with_suffix(".pdiparams"), model.with_suffix(""), model.parent]):
        assert optimize(name, tmp_path / str(index)).read_bytes() == expected
    assert (tmp_path / "2" / "config.json").exists()


def test_a_program_without_its_weights_still_fits_them(tmp_path: Path) -> None:
    model, feed = save(convolutions, tmp_path)
    expected = run_stock(model, feed)[0]
    weights = model.with_suffix(".pdiparams").rename(tmp_path / "model.pdiparams")
    output = optimize(model, tmp_path / "out")
    shutil.copy(weights, output.parent)
    assert_same(run_stock(output, feed)[0], expected)


def test_a_file_for_each_weight(tmp_path: Path) -> None:
    model, feed = save(lambda net: [net.input(4) + net.weight(4) * 2], tmp_path)
    folder = tmp_path / "separate"
    folder.mkdir()
    shutil.copy(model, folder / "__model__.json")
    shutil.copy(model.with_suffix(".pdiparams"), folder / first_op(json.loads(model.read_text()), "p")["A"][3])
    optimize(folder, tmp_path / "out")
    assert sorted(contents(tmp_path / "out")) == ["__model__.json", "folded"]
    assert_same(run(tmp_path / "out", feed), run_stock(model, feed)[0])


def nest(program: Json) -> None:
    inner: list[Json] = []
    for _ in range(70):
        inner = [{"#": "1.pylayer", "A": [], "I": [], "O": [], "regions": [{"blocks": [{"args": [], "ops": inner}]}]}]
    main_ops(program).extend(inner)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda model: model.write_text(""), "empty"),
        (lambda model: model.write_text(model.read_text()[:500]), "JSON"),
        (lambda model: model.write_text("[" * 100_000), "nested"),
        (lambda model: model.write_text('{"vocab": 3}'), "not a Paddle program"),
        (lambda model: edit(model, nest), "nested"),
        (lambda model: edit(model, lambda program: main_ops(program).reverse()), "not defined before"),
        (lambda model: edit(model, lambda program: main_ops(program).append(main_ops(program)[0])), "twice"),
        (lambda model: edit(model, lambda program: main_ops(program).pop()), "fetches nothing"),
        (lambda model: edit(model, lambda program: first_op(program, "1.add").update(I=3)), "lacks its operands"),
        (lambda model: model.with_suffix(".pdiparams").write_bytes(bytes(10)), "cut short"),
    ],
)
def test_a_bad_file_gets_one_line(damage: Callable, message: str, tmp_path: Path) -> None:
    model, _ = save(all_weights_fold, tmp_path)
    damage(model)
    assert_refused(tmp_path, ["optimize", model, "-o", f"{tmp_path}/out/"], "model.", message)
