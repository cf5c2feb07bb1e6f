"""ONNX's own node tests, from Debian's libonnx-testdata."""

import os
import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from support import CANNOT_RUN, GRAPHFUSE, assert_same, optimize

NODES = Path(os.environ.get("ONNX_TEST_DATA", "/usr/share/libonnx-testdata/data")) / "node"
CASES = sorted(folder.name for folder in NODES.iterdir())
TALLY = Counter()


def meaning(graph):
    """The nodes and constants of a graph, apart from names and from where the constants are kept."""
    values = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    nodes = []
    for node in graph.node:
        attributes = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
        if node.op_type == "Constant" and len(attributes) == 1:
            (value,) = attributes.values()
            values[node.output[0]] = numpy_helper.to_array(value) if "value" in attributes else np.array(value)
            continue
        operands = [values[name].tolist() if name in values else bool(name) for name in node.input]
        nested = {
            key: meaning(value) if isinstance(value, onnx.GraphProto) else value for key, value in attributes.items()
        }
        if node.op_type != "Identity":
            nodes.append((node.domain, node.op_type, repr(operands), nested))
    return nodes


def tensors(folder, kind, declared):
    files = [folder / f"{kind}_{index}.pb" for index in range(len(declared))]
    return {
        info.name: numpy_helper.to_array(onnx.load_tensor(file)) for info, file in zip(declared, files, strict=True)
    }


def is_numpy(info):
    """NumPy has no bfloat16, and the test data predates ONNX's stand-in for it."""
    return info.type.tensor_type.elem_type not in (0, onnx.TensorProto.STRING, onnx.TensorProto.BFLOAT16)


def execute(model, feed, folder):
    """None if the executor declines the model."""
    np.savez(folder / "in.npz", **feed)
    command = [
        GRAPHFUSE,
        "run",
        model,
        "--inputs",
        folder / "in.npz",
        "--outputs",
        folder / "out.npz",
        "--threads",
        "1",
    ]
    done = subprocess.run([*command, "--no-optimize"], capture_output=True, text=True)
    if done.returncode == CANNOT_RUN:
        assert "the executor cannot run onnx." in done.stderr or "cannot run ai.onnx" in done.stderr
        return None
    assert done.returncode == 0, done.stderr
    return dict(np.load(folder / "out.npz"))


@pytest.mark.parametrize("name", CASES)
def test_node(name, tmp_path):
    path = NODES / name / "model.onnx"
    original, copy = onnx.load(path), onnx.load(optimize(path, tmp_path / "copy", "--passes", "none"))
    assert meaning(copy.graph) == meaning(original.graph)
    assert (copy.graph.input, copy.opset_import) == (original.graph.input, original.opset_import)
    assert [output.name for output in copy.graph.output] == [output.name for output in original.graph.output]
    lowered = optimize(path, tmp_path / "lowered", "--no-replay")
    onnx.checker.check_model(lowered)
    TALLY["written"] += 1

    if not all(map(is_numpy, [*original.graph.input, *original.graph.output])):
        return
    feed = tensors(NODES / name / "test_data_set_0", "input", original.graph.input)
    if (outputs := execute(path, feed, tmp_path)) is None:
        return
    wanted = tensors(NODES / name / "test_data_set_0", "output", original.graph.output)
    tolerance = 1e-3 if any(array.dtype == "float16" for array in wanted.values()) else 1e-4
    assert_same(outputs, wanted, tolerance)
    assert_same(execute(lowered, feed, tmp_path), wanted, tolerance)
    TALLY["evaluated"] += 1


def test_the_documented_counts():
    if TALLY["written"] != len(CASES):
        pytest.skip("not all the node tests have run")
    assert TALLY == {"written": 932, "evaluated": 512}
