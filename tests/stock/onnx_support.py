"""Making ONNX models, and judging them with stock onnxruntime."""

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper

from support import assert_same, optimize

RNG = np.random.default_rng(0)


def normal(*dims, dtype="float32"):
    return RNG.standard_normal(dims).astype(dtype)


def model_of(text, opset=17, ir=8, imports="", **weights):
    model = onnx.parser.parse_model(f'<ir_version: {ir}, opset_import: ["": {opset}{imports}]> {text}')
    model.graph.initializer.extend(numpy_helper.from_array(np.asarray(value), name) for name, value in weights.items())
    return model


def save(model, folder, **options):
    path = folder / "in" / "model.onnx"
    path.parent.mkdir(exist_ok=True)
    onnx.save(model, path, **options)
    return path


def run_stock(path, feed):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(path, options)
    return dict(zip([output.name for output in session.get_outputs()], session.run(None, feed), strict=True))


def op_types(path):
    return [node.op_type for node in onnx.load(path, load_external_data=False).graph.node]


def optimize_and_judge(path, feeds, *flags, tolerance=1e-5):
    """The output is valid, gives the same answers, and stays the same when it is optimized again."""
    out = optimize(path, path.parent.parent / "out", *flags)
    onnx.checker.check_model(out, full_check=True)
    for feed in feeds:
        assert_same(run_stock(out, feed), run_stock(path, feed), tolerance)
    assert optimize(out, path.parent.parent / "again", *flags).read_bytes() == out.read_bytes()
    return out
