"""Folding keeps stock Paddle's answer on the values that its kernels treat in their own way."""

import numpy as np
import paddle
import paddle.nn.functional as F
import pytest
from paddle import static
from programs import export, normal, op_types

from support import assert_same, optimize, run_paddle


def constant(*elements):
    return paddle.assign(np.array(elements, "float32"))


EDGES = {
    "cast": lambda: constant(1.0009, 0.3, -2.0019).astype("float16"),
    "log_softmax": lambda: F.log_softmax(constant(0, -100, 1)),
    "equal": lambda: paddle.equal(constant(0, 1e-9, 1), constant(1e-9, 0, 2)),
    "relu": lambda: F.relu(constant(np.nan, -1, 1)),
    "maximum": lambda: paddle.maximum(constant(np.nan, 0, 1), constant(0, np.nan, 2)),
    "min": lambda: paddle.min(constant(1, np.nan, 0), keepdim=True),
    "avg_pool": lambda: F.avg_pool2d(constant(2).reshape([1, 1, 1, 1]), 1, padding=[0, 1]).flatten(),
    "strided_slice": lambda: paddle.strided_slice(constant(1, 2, 3, 4, 5), [0], [0], [9], [2]),
}


def export_sum_with(folder, make_constant):
    def build():
        x = static.data("x", [3])
        return [x], [x + make_constant().astype("float32")]

    return export(folder, build)


@pytest.mark.parametrize("edge", EDGES)
def test_edge_values_keep_their_answer(edge, tmp_path):
    model, feed = export_sum_with(tmp_path, EDGES[edge]), {"x": normal(3)}
    assert_same(run_paddle(optimize(model, tmp_path / "out"), feed), run_paddle(model, feed))


def test_ordinary_values_still_fold(tmp_path):
    model = export_sum_with(tmp_path, lambda: F.relu(F.log_softmax(constant(0, -1, 1))).astype("float16"))
    assert not {"relu", "log_softmax", "cast"} & set(op_types(optimize(model, tmp_path / "out")))
