"""Paddle 3 still loads ProgramDesc models, so it must load ours."""

import numpy as np
import pytest

from support import EXAMPLE, assert_same, optimize, run_paddle


@pytest.mark.parametrize("target", ["portable", "paddle-cpu"])
def test_paddle_3_gives_the_same_answers(tmp_path, target):
    feed = {"ids": np.arange(12).reshape(2, 6)}
    assert_same(run_paddle(optimize(EXAMPLE, tmp_path, "--target", target), feed), run_paddle(EXAMPLE, feed))
