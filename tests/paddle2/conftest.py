import shutil

import pytest

from support import EXAMPLE


@pytest.fixture
def model(tmp_path):
    """A copy of the example model, in tmp_path/in."""
    return shutil.copytree(EXAMPLE.parent, tmp_path / "in") / EXAMPLE.name
