"""What the Python suites share: calling the command, running stock Paddle, and comparing answers."""

import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parent.parent
GRAPHFUSE = os.environ.get("GRAPHFUSE", ROOT / "build" / "graphfuse")
EXAMPLE = ROOT / "examples" / "encoder" / "model.pdmodel"
BAD_INPUT, WRONG_USAGE, CANNOT_RUN = 1, 2, 3
EVERY_RUNTIME = "every runtime that loads the input"


def graphfuse(*arguments, status=0):
    done = subprocess.run([GRAPHFUSE, *map(str, arguments)], capture_output=True, text=True, timeout=120)
    assert done.returncode == status, done.stderr
    return done


def report(*arguments):
    """What the command prints with --json."""
    return json.loads(graphfuse(*arguments, "--json").stdout)


def optimize(model, folder, *flags):
    """Returns the path of the new model."""
    return Path(report("optimize", model, "-o", f"{folder}/", *flags)["output"])


def runtimes_line(model, folder, target):
    """The runtimes that `optimize` says will load its output, which the table in docs/targets.md must say too."""
    printed = re.search(
        r"It loads in (.*)", graphfuse("optimize", model, "-o", f"{folder}/", "--target", target).stdout
    )
    row = re.search(rf"^\| `{target}` \|(.*)", (ROOT / "docs" / "targets.md").read_text(), re.MULTILINE)
    assert row[1].split("|")[[".onnx", ".pdmodel", ".json"].index(model.suffix)].strip() == printed[1]
    return printed[1]


def ops_of(model):
    return report("inspect", model)["ops"]


def run(model, feed, *flags):
    """Our executor's outputs, by name and in order."""
    with tempfile.TemporaryDirectory() as folder:
        inputs, outputs = Path(folder, "in.npz"), Path(folder, "out.npz")
        np.savez(inputs, **feed)
        graphfuse("run", model, "--inputs", inputs, "--outputs", outputs, "--threads", 1, *flags)
        with np.load(outputs) as arrays:
            return dict(arrays)


def run_paddle(model, feed, lod=None, onednn=False):
    """Stock Paddle's outputs with its passes off unless `onednn`. It runs twice, to show a folded counter."""
    from paddle import inference

    combined = [file for file in (model.with_suffix(".pdiparams"), model.with_name("__params__")) if file.exists()]
    if model.name == "__model__" and not combined:
        config = inference.Config(str(model.parent))
    else:
        config = inference.Config(str(model), str(combined[0]) if combined else "")
    config.disable_gpu()
    config.disable_glog_info()
    config.switch_ir_optim(onednn)
    if onednn:
        config.enable_mkldnn()
    elif hasattr(config, "disable_mkldnn"):
        config.disable_mkldnn()
    config.delete_pass("constant_folding_pass")  # Paddle 3 runs it regardless of the switch.
    predictor = inference.create_predictor(config)
    assert predictor.get_input_names() == list(feed)

    def run_once():
        for name, array in feed.items():
            predictor.get_input_handle(name).copy_from_cpu(array)
        for name, offsets in (lod or {}).items():
            predictor.get_input_handle(name).set_lod([offsets])
        predictor.run()
        return {name: predictor.get_output_handle(name).copy_to_cpu() for name in predictor.get_output_names()}

    outputs = run_once()
    assert_same(run_once(), outputs)
    return outputs


def assert_same(actual, wanted, tolerance=1e-5):
    """The same names, order, dtypes and shapes. An error counts against the element's plus the typical size."""
    assert list(actual) == list(wanted)
    for name, want in wanted.items():
        got = actual[name]
        assert (got.dtype, got.shape) == (want.dtype, want.shape), name
        if want.dtype.kind == "f":
            finite = want[np.isfinite(want)].astype("float64")
            typical = np.sqrt(np.mean(finite**2)) if finite.size else 0
            np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance * typical, err_msg=name)
        else:
            np.testing.assert_array_equal(got, want, err_msg=name)


def contents(folder):
    """Everything under the folder, hidden files too: the bytes of a file, and None for a folder."""
    return {str(path.relative_to(folder)): path.read_bytes() if path.is_file() else None for path in folder.rglob("*")}


def assert_refused(folder, arguments, *pieces, status=BAD_INPUT):
    """The command fails with one line that holds all the pieces, and leaves everything under `folder` as it was."""
    before = contents(folder)
    lines = graphfuse(*arguments, status=status).stderr.splitlines()
    assert len(lines) == 1
    for piece in pieces:
        assert str(piece) in lines[0]
    assert contents(folder) == before
