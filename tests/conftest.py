"""Being here, this file also puts support.py on the path of both suites."""

import os

import pytest

os.environ.setdefault("GLOG_minloglevel", "2")
os.environ.setdefault("OMP_NUM_THREADS", "1")
pytest.register_assert_rewrite("support", "paddle_blocks")
