"""Seeded random graphs of the ops that the simplifier rewrites, judged by onnxruntime at several sizes.

GRAPH_SEEDS=5000 runs more of them.
"""

import os

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from onnx_support import run_stock, save
from onnxruntime.capi import onnxruntime_pybind11_state as runtime_errors

from support import assert_same, optimize, run

OPSET = 18
REJECTIONS = (runtime_errors.Fail, runtime_errors.InvalidArgument, runtime_errors.RuntimeException)
SIZES = [(2, 6), (1, 1), (3, 4), (4, 6), (1, 9)]


def feed_of(batch, length):
    """Small whole numbers, so that a cast or a comparison does not magnify rounding."""
    rng = np.random.default_rng(batch)
    shapes = {"x": (batch, length, 4), "z": (batch, length, 4), "m": (batch, length), "k": (2, 3, 4)}
    return {name: rng.integers(-4, 5, shape).astype("float32") for name, shape in shapes.items()}


class RandomGraph:
    """Each op is chosen to fit the first feed. The other sizes count where the original takes them."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.values = feed_of(*SIZES[0])
        self.pool, self.nodes, self.constants = list(self.values), [], []

    def choice(self, *items):
        return items[self.rng.integers(len(items))]

    def below(self, limit):
        return int(self.rng.integers(limit))

    def constant(self, value):
        name = f"c{len(self.values)}"
        self.values[name] = np.asarray(value)
        self.constants.append(numpy_helper.from_array(self.values[name], name))
        return name

    def op(self, kind, *operands, **attributes):
        inputs = [each if isinstance(each, str) else self.constant(each) for each in operands]
        node = helper.make_node(kind, inputs, [f"v{len(self.values)}"], **attributes)
        evaluator = ReferenceEvaluator(node, opsets={"": OPSET})
        (self.values[node.output[0]],) = evaluator.run(None, {name: self.values[name] for name in inputs})
        self.nodes.append(node)
        return node.output[0]

    def size(self, size):
        """A vector that holds `size` on the first feed: a constant, or some value's dim."""
        dims = [(name, axis) for name in self.pool for axis, dim in enumerate(self.values[name].shape) if dim == size]
        if not dims or self.below(4) == 0:
            return self.constant([size])
        name, axis = self.choice(*dims)
        if self.below(2):
            return self.op("Shape", name, start=axis, end=axis + 1)
        return self.op("Unsqueeze", self.op("Gather", self.op("Shape", name), axis), [0])

    def sizes(self, shape):
        return self.op("Concat", *map(self.size, shape), axis=0)

    def reshape(self, x, shape):
        same_size = [self.values[name].shape for name in self.pool if self.values[name].size == np.prod(shape)]
        at = self.below(len(shape))
        merged = (*shape[:at], int(np.prod(shape[at : at + 2])), *shape[at + 2 :])
        target = list(self.choice(merged, (*shape[:at], 1, *shape[at:]), *same_size[-3:]))
        if self.below(2):
            target[self.below(len(target))] = -1
        if self.below(2):
            return self.op("Reshape", x, self.sizes(target), allowzero=self.below(2))
        copied = [0 if axis < len(shape) and dim == shape[axis] else dim for axis, dim in enumerate(target)]
        return self.op("Reshape", x, copied)

    def change_ones(self, x, shape):
        ones = [axis for axis, dim in enumerate(shape) if dim == 1]
        if ones and len(shape) > 1 and self.below(2):
            return self.op("Squeeze", x, [self.choice(*ones)])
        return self.op("Unsqueeze", x, [self.below(2 * len(shape) + 2) - len(shape) - 1])

    def flatten(self, x, shape):
        return self.op("Flatten", x, axis=self.below(len(shape) + 1))

    def transpose(self, x, shape):
        return self.op("Transpose", x, perm=self.rng.permutation(len(shape)).tolist())

    def slice(self, x, shape):
        axis, step = self.below(len(shape)), self.choice(1, 1, 1, 2, -1)
        bounds = [0, 0, 1, 2, -1, -2, shape[axis], 2**63 - 1]
        start, end = self.choice(*bounds), self.choice(*bounds)
        if step < 0:
            start, end = -1, self.choice(0, -(2**63))
        stop = self.size(end) if 0 < end < 100 else [end]
        return self.op("Slice", x, [start], stop, [axis - self.choice(0, len(shape))], [step])

    def halves(self, x, shape):
        axis, at = self.below(len(shape)), self.choice(1, 2, -1)
        parts = self.op("Slice", x, [at], [2**63 - 1], [axis]), self.op("Slice", x, [0], [at], [axis])
        return self.op("Concat", *parts, axis=axis)

    def concat(self, x, shape):
        twins = [name for name in self.pool if self.values[name].shape == shape]
        return self.op("Concat", *(x, self.choice(*twins))[: self.choice(1, 2, 2)], axis=self.below(len(shape)))

    def expand(self, x, shape):
        return self.op(
            "Expand", x, self.sizes([self.choice(1, 2, 6) if dim == 1 else self.choice(1, dim) for dim in shape])
        )

    def pad(self, x, shape):
        return self.op("Pad", x, [self.choice(0, 0, 0, 1) for _ in 2 * shape], mode=self.choice("constant", "edge"))

    def arithmetic(self, x, shape):
        twins = [name for name in self.pool if self.values[name].shape == shape]
        filled = np.full(self.choice((), (1,), shape[-1:], (1,) * (len(shape) + 1)), self.choice(0, 1, 2), "float32")
        other = self.choice(filled, self.rng.integers(-2, 3, shape[-1:]).astype("float32"), self.choice(*twins))
        return self.op(self.choice("Add", "Sub", "Mul", "Max"), *(x, other)[:: self.choice(1, -1)])

    def unary(self, x, _):
        return self.op(self.choice("Relu", "Neg", "Abs", "Identity"), x)

    def casts(self, x, _):
        kinds = onnx.TensorProto
        for to in (
            self.choice(kinds.INT32, kinds.DOUBLE, kinds.BOOL),
            self.choice(kinds.INT64, kinds.BOOL),
            kinds.FLOAT,
        ):
            x = self.op("Cast", x, to=to)
        return x

    def linear(self, x, shape):
        product = self.op("MatMul", x, self.rng.integers(-1, 2, (shape[-1], 4)).astype("float32"))
        return self.op("Add", product, np.arange(4, dtype="float32").reshape(self.choice((4,), (1, 4), (1, 1, 4))))

    def model(self):
        steps = [self.change_ones, self.flatten, self.slice, self.halves, self.concat, self.expand, self.pad]
        steps += [self.casts, self.linear] + 2 * [self.reshape, self.transpose, self.arithmetic, self.unary]
        for _ in range(14):
            x = self.choice(self.choice(*self.pool), self.pool[-1], self.pool[-1])
            result = self.choice(*steps)(x, self.values[x].shape)
            if 0 < self.values[result].size < 2000 and self.values[result].ndim < 6:
                self.pool.append(result)
        declare, kind = helper.make_tensor_value_info, onnx.TensorProto.FLOAT
        dims = {"x": ["B", "S", 4], "z": ["B", None, 4], "m": ["B", "S"], "k": [2, 3, 4]}
        outputs = dict.fromkeys([self.pool[-1], self.choice(*self.pool), self.choice(*self.pool)])
        graph = helper.make_graph(
            self.nodes,
            "random",
            [declare(name, kind, shape) for name, shape in dims.items()],
            [declare(name, kind, [None] * self.values[name].ndim) for name in outputs],
            self.constants,
        )
        return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", OPSET)])


@pytest.mark.parametrize("seed", range(int(os.environ.get("GRAPH_SEEDS", 150))))
def test_random_graph(tmp_path, seed):
    path = save(RandomGraph(seed).model(), tmp_path)
    out = optimize(path, tmp_path / "out")
    onnx.checker.check_model(out, full_check=True)
    assert optimize(out, tmp_path / "again").read_bytes() == out.read_bytes()
    for sizes in SIZES:
        feed = feed_of(*sizes)
        try:
            wanted = run_stock(path, feed)
        except REJECTIONS:
            assert sizes != SIZES[0]
            continue
        assert_same(run_stock(out, feed), wanted)
        if sizes == SIZES[0]:
            assert_same(run(path, feed), wanted)
