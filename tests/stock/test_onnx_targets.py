"""Each target's ONNX output, in the stock runtimes and in the tools that come after us."""

import re
import sys

import numpy as np
import onnx
import pytest
from onnx_support import model_of, normal, op_types, optimize_and_judge, run_stock, save
from onnxruntime import quantization
from onnxruntime.transformers import float16

from support import EVERY_RUNTIME, assert_refused, assert_same, graphfuse, ops_of, optimize, report, run, runtimes_line

TARGETS = ["portable", "onnxruntime", "graphfuse"]
NORM = """
    {y}_mean = ReduceMean <axes = [-1]> ({x})   {y}_off = Sub({x}, {y}_mean)   {y}_square = Pow({y}_off, two)
    {y}_spread = ReduceMean <axes = [-1]> ({y}_square)   {y}_safe = Add({y}_spread, epsilon)   {y}_root = Sqrt({y}_safe)
    {y}_normal = Div({y}_off, {y}_root)   {y}_scaled = Mul({y}_normal, gamma)   {y} = Add({y}_scaled, beta)"""
HEADS = "{0}3 = MatMul(x, w{0})   {0}4 = Reshape({0}3, heads)   {0} = Transpose <perm = {1}> ({0}4)\n"
PROJECTIONS = HEADS.format("q", [0, 2, 1, 3]) + HEADS.format("k", [0, 2, 1, 3]) + HEADS.format("v", [0, 2, 1, 3])
SCORES = "kt = Transpose <perm = [0, 1, 3, 2]> ({1})   product = MatMul({0}, kt)   scores = Mul(product, half)\n"
PADDING = """keep = Reshape(mask, keys)   bias = Where(keep, zero, never)   masked = Add(scores, bias)
    soft = Softmax <axis = 3> (masked)   lost = IsNaN(soft)   weights = Where(lost, zero, soft)\n"""
MIX = "o = MatMul(weights, v)   ot = Transpose <perm = [0, 2, 1, 3]> (o)   mixed = Reshape(ot, joined)\n"
ROTATE = """{0}a, {0}b = Split <axis = 3> ({0})   {0}n = Neg({0}b)   {0}r = Concat <axis = 3> ({0}n, {0}a)
    {0}c = Mul({0}, cos)   {0}s = Mul({0}r, sin)   {0}_turned = Add({0}c, {0}s)\n"""
BLOCKS = {
    "encoder": PROJECTIONS + SCORES.format("q", "k") + PADDING + MIX
    + "p = MatMul(mixed, wo)   sum = Add(p, x)" + NORM.format(x="sum", y="h")
    + """ wide = MatMul(h, w1)   u = Div(wide, root2)   t = Erf(u)   s = Add(t, one)   g = Mul(wide, s)
        a = Mul(g, half)   back = MatMul(a, w2)   sum2 = Add(back, h)""" + NORM.format(x="sum2", y="y"),
    "decoder": """twice = Concat <axis = 3> (angles, angles)   c = Cos(twice)   s = Sin(twice)
        cos = Transpose <perm = [0, 2, 1, 3]> (c)   sin = Transpose <perm = [0, 2, 1, 3]> (s)\n"""
    + PROJECTIONS + ROTATE.format("q") + ROTATE.format("k") + SCORES.format("q_turned", "k_turned")
    + "weights = Softmax <axis = 3> (scores)" + MIX
    + """sum = Add(mixed, x)   square = Mul(sum, sum)   mean = ReduceMean <axes = [-1]> (square)
        safe = Add(mean, epsilon)   root = Sqrt(safe)   normal = Div(sum, root)   h = Mul(gamma, normal)
        gate = MatMul(h, w1)   up = MatMul(h, w3)
        open = Sigmoid(gate)   active = Mul(gate, open)   both = Mul(active, up)   y = MatMul(both, w2)""",
    "convolutions": """image = Transpose <perm = [0, 2, 1]> (x)   c = Conv <pads = [1, 1]> (image, filter, beta)
        sum = Add(c, image)   r = Relu(sum)   m = Mul(r, half)   shifted = Add(m, one)
        groups = Reshape(shifted, grouped)   n = InstanceNormalization(groups, ones, zeros)
        sizes = Shape(shifted)   y = Reshape(n, sizes)""",
}  # fmt: skip
FUSED = {
    "encoder": ["fc", "multihead_attention", "fused_fc_elementwise_layernorm"],
    "decoder": ["multihead_attention", "rotary_embedding", "gated_activation", "skip_rms_norm"],
    "convolutions": ["fused_conv", "group_norm"],
}


def block(name, opset=17, dtype="float32"):
    numbers = {"zero": 0, "half": 0.5, "one": 1, "two": 2, "root2": 2**0.5, "epsilon": 1e-3, "never": -np.inf}
    sizes = {"heads": [0, 0, 2, 8], "joined": [0, 0, 16], "keys": [0, 1, 1, -1], "grouped": [0, 2, -1]}
    shapes = {"w1": (16, 32), "w2": (32, 16), "w3": (16, 32), "gamma": (16,), "beta": (16,), "filter": (16, 16, 3)}
    weights = {key: normal(*dims) / 4 for key, dims in (shapes | {f"w{role}": (16, 16) for role in "qkvo"}).items()}
    floats = numbers | weights | {"ones": [1, 1], "zeros": [0, 0]}
    constants = {key: np.array(value, dtype) for key, value in floats.items()} | sizes
    used = {key: value for key, value in constants.items() if re.search(rf"\b{key}\b", BLOCKS[name])}
    real = {"float32": "float", "float16": "float16"}[dtype]
    interface = f"({real}[B, S, 16] x, bool[B, S] mask, {real}[1, S, 1, 4] angles) => ({real}[?, ?, ?] y)"
    return model_of(f"g {interface} {{ {BLOCKS[name]} }}", opset, ir=7, **used)


def feeds(dtype="float32"):
    masks = [[[1, 1, 0], [0, 0, 0], [0, 1, 1]], [[1, 0, 1, 1, 1]]]
    return [
        {
            "x": normal(*mask.shape, 16, dtype=dtype),
            "mask": mask,
            "angles": normal(1, mask.shape[1], 1, 4, dtype=dtype),
        }
        for mask in (np.array(each, bool) for each in masks)
    ]


@pytest.mark.parametrize("opset", [9, 11, 13, 17])
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", BLOCKS)
def test_the_output_runs_and_turns_back(name, target, opset, tmp_path):
    path, inputs = save(block(name, opset), tmp_path), feeds()
    out = optimize_and_judge(path, inputs, "--target", target)
    back = onnx.load(standard := optimize(out, tmp_path / "back"))
    assert not back.functions and [entry.domain for entry in back.opset_import] == [""]
    for feed in inputs:
        assert_same(run(out, feed), run_stock(path, feed))
        assert_same(run_stock(standard, feed), run_stock(path, feed))
    if target == "graphfuse":
        assert set(FUSED[name]) <= {kind.split("__")[0] for kind in op_types(out)}


def test_an_encoder_layer_is_five_nodes(tmp_path):
    ops = ops_of(optimize(save(block("encoder"), tmp_path), tmp_path / "out", "--target", "graphfuse"))
    assert ops == {"reshape": 1, "fc": 2, "multihead_attention": 1, "fused_fc_elementwise_layernorm": 2}


@pytest.mark.parametrize("name", ["encoder", "decoder"])
def test_halves_fuse_too(name, tmp_path):
    path = save(block(name, dtype="float16"), tmp_path)
    out = optimize_and_judge(path, feeds("float16"), "--target", "graphfuse", tolerance=1e-2)
    assert "multihead_attention" in op_types(out)


def test_a_softmax_of_halves_that_is_cast_to_floats(tmp_path):
    text = """g (float16[B, 2, S, 4] q, float16[B, 2, 4, S] k) => (float16[B, 2, S, 4] y) {
        small = Mul(q, half)   scores = MatMul(small, k)   wide = Cast <to = 1> (scores)   soft = Softmax(wide)
        weights = Cast <to = 10> (soft)   y = MatMul(weights, q) }"""
    path = save(model_of(text, half=np.float16(0.5)), tmp_path)
    feed = {"q": normal(1, 2, 3, 4, dtype="float16"), "k": normal(1, 2, 4, 3, dtype="float16")}
    out = optimize_and_judge(path, [feed], "--target", "graphfuse", tolerance=1e-2)
    # The scale stays before the sum, which could overflow without it.
    assert op_types(out) == ["Mul", "Transpose", "sdpa"]


def test_onnxruntime_gets_its_own_ops(tmp_path):
    decoder = op_types(optimize(save(block("decoder"), tmp_path), tmp_path / "decoder", "--target", "onnxruntime"))
    assert (decoder.count("MultiHeadAttention"), decoder.count("RotaryEmbedding")) == (1, 2)
    encoder = op_types(optimize(save(block("encoder"), tmp_path), tmp_path / "encoder", "--target", "onnxruntime"))
    assert (encoder.count("Sum"), encoder.count("MultiHeadAttention"), encoder.count("IsNaN")) == (2, 1, 0)


@pytest.mark.parametrize("biased", ["qv", "qkv"])
def test_onnxruntime_adds_the_biases_within_its_attention(biased, tmp_path):
    model = block("encoder")
    for role in biased:
        index, product = next((i, node) for i, node in enumerate(model.graph.node) if node.output == [f"{role}3"])
        product.output[0] = f"{role}2"
        model.graph.node.insert(index + 1, onnx.helper.make_node("Add", [f"{role}2", f"b{role}"], [f"{role}3"]))
        model.graph.initializer.append(onnx.numpy_helper.from_array(normal(16), f"b{role}"))
    path, inputs = save(model, tmp_path), feeds()
    out = optimize_and_judge(path, inputs, "--target", "onnxruntime")
    assert next(node for node in onnx.load(out).graph.node if node.op_type == "MultiHeadAttention").input[3]
    assert_same(run(out, inputs[0]), run_stock(path, inputs[0]))


def test_the_same_ops_from_another_tool_pass_through(tmp_path):
    text = """g (float[B, S, 8] x) => (float[B, S, 8] y) {
        y = com.microsoft.MultiHeadAttention <num_heads = 2, scale = 0.5> (x, x, x) }"""
    path, feed = save(model_of(text, imports=', "com.microsoft": 1'), tmp_path), {"x": normal(2, 3, 8)}
    assert op_types(optimize_and_judge(path, [feed])) == ["MultiHeadAttention"]
    assert_same(run(path, feed), run_stock(path, feed))


def test_rms_norm_is_a_standard_op_from_opset_23(tmp_path):
    text = """g (float[B, 8] x) => (float[B, 8] y) { square = Mul(x, x)   mean = ReduceMean(square, last)
        safe = Add(mean, epsilon)   root = Sqrt(safe)   normal = Div(x, root)   y = Mul(normal, gamma) }"""
    path = save(model_of(text, 23, ir=10, last=[-1], epsilon=np.float32(0.1), gamma=normal(8)), tmp_path)
    assert op_types(optimize_and_judge(path, [{"x": normal(2, 8)}])) == ["RMSNormalization"]


@pytest.mark.parametrize("target", TARGETS)
def test_every_value_has_its_type(target, tmp_path):
    graph = onnx.load(optimize(save(block("decoder"), tmp_path), tmp_path / "out", "--target", target)).graph
    declared = {info.name: info.type.tensor_type for info in [*graph.value_info, *graph.output]}
    assert set(declared) == {name for node in graph.node for name in node.output}
    assert all(kind.elem_type and kind.HasField("shape") for kind in declared.values())
    product = next(node.output[0] for node in graph.node if node.op_type in ("MatMul", "fc"))
    assert [dim.dim_param for dim in declared[product].shape.dim] == ["B", "S", ""]


class Calibration(quantization.CalibrationDataReader):
    def __init__(self):
        self.left = iter(feeds()[1:])

    def get_next(self):
        return next(self.left, None)


def quantize_statically(source, destination):
    quantization.quantize_static(source, destination, Calibration())


def convert_to_halves(source, destination):
    onnx.save(float16.convert_float_to_float16(onnx.load(source), keep_io_types=True), destination)


@pytest.mark.parametrize("tool", [quantization.quantize_dynamic, quantize_statically, convert_to_halves])
@pytest.mark.parametrize("target", ["portable", "onnxruntime"])
@pytest.mark.parametrize("name", BLOCKS)
def test_the_next_tool_covers_as_many_weights(name, target, tool, tmp_path):
    def narrowed_weights(source):
        tool(source, result := source.with_name("narrow.onnx"))
        assert np.isfinite(run_stock(result, feeds()[1])["y"]).all()
        weights = [tensor for tensor in onnx.load(result).graph.initializer if len(tensor.dims) > 1]
        return sum(np.prod(tensor.dims) for tensor in weights if tensor.data_type != onnx.TensorProto.FLOAT)

    path = save(block(name), tmp_path)
    assert narrowed_weights(optimize(path, tmp_path / "out", "--target", target)) >= narrowed_weights(path) > 0


@pytest.mark.parametrize("target", TARGETS)
def test_the_runtimes_that_load_the_output(target, tmp_path):
    """graphfuse and onnxruntime run each target's output in the first test."""
    line = runtimes_line(save(block("decoder"), tmp_path), tmp_path / "out", target)
    assert line == (EVERY_RUNTIME if target == "portable" else "graphfuse, onnxruntime")


@pytest.mark.parametrize("name", BLOCKS)
def test_openvino_runs_portable_output(name, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "openvino_telemetry", None)  # It would report the import over the network.
    openvino = pytest.importorskip("openvino")
    path, feed = save(block(name), tmp_path), feeds()[0]
    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1}
    compiled = openvino.Core().compile_model(optimize(path, tmp_path / "out"), "CPU", settings)
    outputs = compiled({port.any_name: feed[port.any_name] for port in compiled.inputs})
    assert_same({"y": outputs[0]}, run_stock(path, feed), 1e-4)


def test_a_printed_target_is_a_target_file(tmp_path):
    path = save(block("decoder"), tmp_path)
    for target in TARGETS:
        (file := tmp_path / f"{target}.pbtxt").write_text(graphfuse("targets", target).stdout)
        outputs = [optimize(path, tmp_path / name, "--target", each) for name, each in (("a", target), ("b", file))]
        assert outputs[0].read_bytes() == outputs[1].read_bytes()
    assert {"onnx": ["graphfuse", "onnxruntime"]} in [entry["loaded_by"] for entry in report("targets")]


def test_a_target_gets_just_the_ops_that_it_lists(tmp_path):
    path, file = save(block("encoder"), tmp_path), tmp_path / "mine.pbtxt"
    file.write_text('name: "mine" op { each: ["fc", "multihead_attention"] }')
    ops = ops_of(optimize_and_judge(path, feeds(), "--target", file))
    # An fc gets a gelu or a residual only if its entry names them.
    assert (ops["multihead_attention"], ops["fc"], ops["erf"], ops["layer_norm"]) == (1, 4, 1, 2)


@pytest.mark.parametrize(
    ("text", "pieces"),
    [
        ('op { type: "sdpaa" }', ["unknown op 'sdpaa'"]),
        ('op { type: "erf" lacking: true }', ["cannot express erf"]),
        ('wants: "no_pass"', ["unknown pass 'no_pass'"]),
        ('lower { match: "y = gelu(x)" replace: "y = mine.Gelu(x)" }', ["cannot express mine.Gelu"]),
        ('lower { match: "y = gelu(x)" replace: "y = gelu(x)" }', ["never settle on gelu"]),
    ],
)
def test_a_fault_in_a_target_file_is_named_with_its_line(text, pieces, tmp_path):
    path, file = save(block("encoder"), tmp_path), tmp_path / "mine.pbtxt"
    file.write_text(f'name: "mine"\n\n{text}')
    place = f"{file}:" if text.startswith("wants") else f"{file}:3"
    assert_refused(tmp_path, ["optimize", path, "-o", tmp_path / "out", "--target", file], place, *pieces)


@pytest.mark.parametrize(
    ("target", "opset", "types"),
    [
        ("portable", 11, ["Add", "Clip", "Mul", "Div"]),
        ("portable", 14, ["HardSwish"]),
        ("onnxruntime", 11, ["HardSigmoid", "Mul"]),
    ],
)
def test_hard_swish_is_spelled_for_the_runtime(target, opset, types, tmp_path):
    text = """g (float[B, 8] x) => (float[B, 8] y) {
        s = Add(x, three)   c = Clip(s, zero, six)   d = Div(c, six)   y = Mul(x, d) }"""
    path = save(model_of(text, opset, zero=np.float32(0), three=np.float32(3), six=np.float32(6)), tmp_path)
    assert op_types(optimize_and_judge(path, [{"x": normal(4, 8) * 3}], "--target", target)) == types
