"""Optimized ONNX models against their originals, both in stock onnxruntime."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx_support import model_of, normal, op_types, optimize_and_judge, run_stock, save
from onnxruntime import quantization

from support import BAD_INPUT, CANNOT_RUN, assert_refused, assert_same, graphfuse, optimize, report, run

HIDDEN = 64


def encoder(opset=17):
    """One attention block, with the shape arithmetic that tracing leaves behind."""

    def unsqueeze(x):
        return f"Unsqueeze({x}, front)" if opset >= 13 else f"Unsqueeze<axes=[0]>({x})"

    heads = "".join(
        f"""{p}0 = MatMul(h, w{p}) {p}1 = Add({p}0, b{p}) {p}s = Shape({p}1)
            {p}b = Gather({p}s, zero) {p}l = Gather({p}s, one) {p}bv = {unsqueeze(p + "b")} {p}lv = {unsqueeze(p + "l")}
            {p}t = Concat<axis=0>({p}bv, {p}lv, split) {p}2 = Reshape({p}1, {p}t) {p}3 = Transpose<perm=[0,2,1,3]>({p}2)
        """
        for p in "qkv"
    )
    weights = {f"w{p}": normal(HIDDEN, HIDDEN) / 8 for p in "qkv"} | {f"b{p}": normal(HIDDEN) for p in "qkv"}
    return model_of(
        f"""g (int64[B, S] ids, int64[B, S] unused) => (float[B, S, {HIDDEN}] y) {{
            h = Gather(table, ids) {heads}
            keys = Transpose<perm=[0,1,3,2]>(k3) scores = MatMul(q3, keys) p = Softmax<axis=3>(scores) o = MatMul(p, v3)
            ot = Transpose<perm=[0,2,1,3]>(o) hs = Shape(h) merged = Reshape(ot, hs) y = Add(merged, h) }}""",
        opset,
        table=normal(50, HIDDEN) / 2,
        zero=0,
        one=1,
        front=[0],
        split=[4, HIDDEN // 4],
        **weights,
    )


def tokens(batch, length):
    ids = np.arange(batch * length).reshape(batch, length) % 50
    return {"ids": ids, "unused": ids}


@pytest.mark.parametrize("opset", [7, 11, 13, 17, 22])
@pytest.mark.parametrize("flags", [[], ["--no-replay"]])
def test_shape_arithmetic_folds_while_sizes_stay_dynamic(tmp_path, opset, flags):
    path = save(encoder(opset), tmp_path)
    out = optimize_and_judge(path, [tokens(2, 5), tokens(1, 9)], *flags)
    assert not {"Shape", "Unsqueeze", "Concat"} & set(op_types(out))
    assert op_types(out).count("Transpose") == 4
    model = onnx.load(out)
    assert model.opset_import[0].version == opset
    assert [value.name for value in model.graph.input] == ["ids", "unused"]
    assert_same(run(path, tokens(3, 4)), run_stock(path, tokens(3, 4)), 1e-4)


def test_int8_keeps_its_arithmetic(tmp_path):
    path = save(encoder(), tmp_path)
    quantization.quantize_dynamic(path, path)
    out = optimize_and_judge(path, [tokens(2, 5)], tolerance=0)
    assert op_types(out).count("MatMulInteger") == 3
    assert "Shape" not in op_types(out)
    assert out.stat().st_size <= path.stat().st_size
    assert_refused(tmp_path, ["run", path, "--inputs", "absent.npz"], "MatMulInteger", status=CANNOT_RUN)


def test_a_weight_that_is_stored_narrow_stays_so(tmp_path):
    text = "g (float[B, 128] x) => (float[B, 128] y) { w = Cast<to=1>(half) y = MatMul(x, w) }"
    path = save(model_of(text, half=normal(128, 128, dtype="float16")), tmp_path)
    feed = {"x": normal(3, 128)}
    assert op_types(optimize_and_judge(path, [feed])) == ["Cast", "MatMul"]
    assert_same(run(path, feed), run_stock(path, feed))


@pytest.mark.parametrize("ir, opset", [(3, 8), (8, 17)])
def test_conv_takes_in_padding_and_batch_norm(tmp_path, ir, opset):
    pad = "Pad(x, sides)" if opset > 10 else "Pad<pads=[0,0,1,2,0,0,1,0]>(x)"
    text = f"""g (float[B, 2, 6, 6] x) => (float[B, 4, 6, 6] y) {{
        p = {pad} c = Conv(p, w) n = BatchNormalization(c, g, b, m, v) y = Mul(n, f) }}"""
    weights = {"w": normal(4, 2, 3, 3), "g": normal(4), "b": normal(4), "m": normal(4), "f": normal(4, 1, 1)}
    model = model_of(text, opset, ir, v=normal(4) ** 2 + 1, sides=[0, 0, 1, 2, 0, 0, 1, 0], **weights)
    if ir == 3:
        declare = onnx.helper.make_tensor_value_info
        model.graph.input.extend(declare(each.name, each.data_type, each.dims) for each in model.graph.initializer)
    assert op_types(optimize_and_judge(save(model, tmp_path), [{"x": normal(2, 2, 6, 6)}])) == ["Conv"]


CONTROL_FLOW = """g (float[3] x, int64 n, bool flag)
    => (float[3] last, float[?, 3] rows, float[3] picked, float[3] sum) {
    outer = Relu(x)
    last, rows = Loop(n, yes, x) <body = b (int64 i, bool going, float[3] s) => (bool on, float[3] next, float[3] row) {
        on = Identity(going) again = Relu(x) same = Mul(s, unit) next = Add(same, again) row = Neg(next) }>
    picked = If(flag) <else_branch = e () => (float[3] a) { a = Identity(outer) },
                       then_branch = t () => (float[3] b) {
        b = If(yes) <then_branch = tt () => (float[3] c) { c = Exp(x) },
                     else_branch = te () => (float[3] d) { d = Log(x) }> }>
    sum, trail = Scan(x, table) <num_scan_inputs = 1, body = c (float[3] t, float[3] r) => (float[3] u, float[3] o) {
        scaled = Mul(r, unit) u = Add(t, scaled) o = Identity(u) }>
}"""


def test_passes_run_inside_control_flow(tmp_path):
    path = save(model_of(CONTROL_FLOW, yes=True, unit=np.float32(1), table=normal(4, 3)), tmp_path)
    feeds = [{"x": normal(3), "n": np.array(n), "flag": np.array(flag)} for n, flag in ((3, True), (1, False))]
    ops = report("inspect", optimize_and_judge(path, feeds))["ops"]
    assert (ops["relu"], ops["branch"], ops["loop"], ops["onnx.Scan"]) == (1, 1, 1, 1)
    assert not {"elementwise_mul", "log"} & set(ops)
    without_scan = optimize(path, tmp_path / "cut", "--cut-outputs", "last,rows,picked")
    for feed in feeds:
        assert_same(run(without_scan, feed), run_stock(without_scan, feed))


def test_local_functions_are_kept_or_inlined(tmp_path):
    text = """g (float[4] x) => (float[4] y) { h = local.Leak<slope = 0.5>(x) y = local.Leak<slope = 0.25>(h) }
        <domain: "local", opset_import: ["": 17]>
        Leak <slope> (a) => (b) { t = LeakyRelu<alpha: float = @slope>(a) b = Neg(t) }"""
    path, feed = save(model_of(text, imports=', "local": 1'), tmp_path), {"x": normal(4)}
    assert op_types(optimize_and_judge(path, [feed])) == ["Leak", "Leak"]
    assert op_types(optimize_and_judge(path, [feed], "--inline-functions")) == ["LeakyRelu", "Neg"] * 2
    assert_same(run(path, feed), run_stock(path, feed))


def test_an_overridable_initializer_is_a_constant_only_on_request(tmp_path):
    text = "g (float[4] x, float gain) => (float[4] y) { h = Mul(x, gain) y = Relu(h) }"
    path, x = save(model_of(text, gain=np.float32(1)), tmp_path), normal(4)
    feeds = [{"x": x}, {"x": x, "gain": np.array(-2, "float32")}]
    assert op_types(optimize_and_judge(path, feeds)) == ["Mul", "Relu"]
    for feed in feeds:
        assert_same(run(path, feed), run_stock(path, feed))
    assert op_types(optimize_and_judge(path, feeds[:1], "--constant-initializers")) == ["Relu"]


def test_what_is_not_known_is_kept_and_explained(tmp_path):
    text = """g (float[2, 3] x) => (float[2, 3] y) {
        a = vendor.Mystery<knob = 3>(x) b = Relu<novelty = 1>(a) y = Pad<mode = "wrap">(b, sides) }"""
    model = model_of(text, 19, imports=', "vendor": 1', sides=[0, 0, 0, 0])
    model.doc_string = "kept"
    model.metadata_props.add(key="author", value="a test")
    path = save(model, tmp_path)
    written = onnx.load(optimize(path, tmp_path / "out"))
    assert written.graph.node == model.graph.node
    assert (written.doc_string, written.metadata_props) == (model.doc_string, model.metadata_props)
    reasons = {each["op"]: each["reason"] for each in report("inspect", path)["opaque"]}
    assert "no definition" in reasons["vendor.Mystery"]
    assert "novelty" in reasons["onnx.Relu"]
    assert "wrap" in reasons["onnx.Pad"]


def test_a_later_opset_is_left_alone(tmp_path):
    path = save(model_of("g (float[2] x) => (float[2] y) { h = Identity(x) y = Relu(h) }", opset=999), tmp_path)
    assert op_types(optimize(path, tmp_path / "out")) == ["Identity", "Relu"]
    assert "opset 999" in report("inspect", path)["opaque"][0]["reason"]


def test_nodes_may_be_out_of_order(tmp_path):
    path = save(model_of("g (float[2] x) => (float[2] y) { y = Relu(h) h = Neg(x) }"), tmp_path)
    assert op_types(optimize_and_judge(path, [{"x": normal(2)}])) == ["Neg", "Relu"]


def test_weights_in_constant_nodes_are_folded(tmp_path):
    model = model_of("g (float[B, 40] x) => (float[B, 30] y) { t = Transpose(w) y = MatMul(x, t) }")
    model.graph.node.insert(
        0, onnx.helper.make_node("Constant", [], ["w"], value=numpy_helper.from_array(normal(30, 40)))
    )
    assert op_types(optimize_and_judge(save(model, tmp_path), [{"x": normal(2, 40)}])) == ["MatMul"]


def test_pinning_and_cutting(tmp_path):
    path = save(encoder(), tmp_path)
    pinned = onnx.load(optimize_and_judge(path, [tokens(2, 5)], "--input-shape", "ids=2,5"))
    assert [dim.dim_value for dim in pinned.graph.output[0].type.tensor_type.shape.dim] == [2, 5, HIDDEN]
    part = optimize(path, tmp_path / "part", "--cut-inputs", "h", "--cut-outputs", "q1")
    weights = {each.name: numpy_helper.to_array(each) for each in onnx.load(path).graph.initializer}
    h = normal(2, 3, HIDDEN)
    assert_same(run_stock(part, {"h": h}), {"q1": h @ weights["wq"] + weights["bq"]})
    assert_refused(tmp_path, ["optimize", path, "-o", tmp_path / "no/", "--cut-outputs", "scorse"], "'scores'")


def test_the_folding_limit(tmp_path):
    text = "g (float[64, 64] x) => (float[64, 64] y) { t = Tile(row, times) y = Add(x, t) }"
    path = save(model_of(text, row=normal(1, 64), times=[64, 1]), tmp_path)
    assert op_types(optimize(path, tmp_path / "small")) == ["Tile", "Add"]
    assert op_types(optimize(path, tmp_path / "large", "--fold-limit", "1MB")) == ["Add"]


def test_the_gate_for_ci(tmp_path):
    path, out = save(encoder(), tmp_path), tmp_path / "out.onnx"
    assert_refused(tmp_path, ["optimize", path, out, "--require", "fc_fuse_pass=4"], "fc_fuse_pass made 3 rewrites")
    assert_refused(tmp_path, ["optimize", path, out, "--verify", "--input-range", "ids=50,60"], "nothing was compared")
    graphfuse("optimize", path, out, "--verify", "--require", "fc_fuse_pass=3", "--threads", 1)
    assert len(report("verify", path, out, "--threads", 1)["comparisons"]) == 3
    wrong = encoder()
    wrong.graph.node[-1].op_type = "Sub"
    onnx.save(wrong, out)
    assert "the models differ" in graphfuse("verify", path, out, "--threads", 1, status=BAD_INPUT).stderr


def test_verify_draws_again_until_the_original_takes_the_sizes(tmp_path):
    text = """g (float[B, 1, H, W] x) => (float[B, 1, H, W] y) {
        small = MaxPool<kernel_shape=[32,32], strides=[32,32]>(x)
        large = Resize(small, , scales) y = Concat<axis=1>(x, large) }"""
    path = save(model_of(text, scales=np.array([1, 1, 32, 32], "float32")), tmp_path)
    feeds = [each["feed"] for each in report("verify", path, path, "--threads", 1)["comparisons"]]
    assert feeds == ["x[2, 1, 32, 64]", "x[1, 1, 64, 64]", "x[2, 1, 32, 32]"]


def test_one_name_for_the_height_and_the_width_ties_nothing(tmp_path):
    text = """g (float[any, any] x) => (int64 h, int64 w) { s = Shape(x) h = Gather(s, zero) w = Gather(s, one) }"""
    path, feed = save(model_of(text, zero=0, one=1), tmp_path), {"x": normal(2, 5)}
    assert_same(run(optimize_and_judge(path, [feed]), feed), {"h": np.array(2), "w": np.array(5)})


def test_the_shape_rule_of_an_opaque_op_says_nothing_of_its_values(tmp_path):
    text = """g (float[2] x) => (float[2] y) { q = QuantizeLinear(n, step) m = Cast<to=7>(q) k = Add(m, m)
        f = Cast<to=1>(k) y = Mul(x, f) }"""
    path = save(model_of(text, n=np.array([40, 80], "int32"), step=np.float32(4)), tmp_path)
    assert op_types(optimize(path, tmp_path / "out")) == op_types(path)


@pytest.mark.parametrize(
    "image, window, attributes",
    [
        ((2, 4, 9, 7), (6, 4, 1, 1), ""),
        ((2, 4, 9, 7), (6, 4, 1, 1), "<strides=[2,2]>"),
        ((1, 4, 3, 3), (5, 4, 3, 3), ""),
        ((2, 4, 9, 7), (6, 2, 3, 2), "<group=2, pads=[2,0,1,3], dilations=[2,1], strides=[1,3]>"),
        ((2, 4, 9, 7), (4, 1, 3, 3), '<group=4, auto_pad="SAME_LOWER", strides=[2,2]>'),
        ((3, 2, 37), (5, 2, 4), "<pads=[1,0]>"),
        ((1, 2, 4, 5, 6), (3, 2, 2, 3, 1), "<pads=[1,0,0,0,1,2]>"),
    ],
)
def test_convolution_in_the_executor(tmp_path, image, window, attributes):
    text = f"g (float{list(image)} x) => (float[{','.join('?' * len(image))}] y) {{ y = Conv{attributes}(x, w, b) }}"
    path, feed = save(model_of(text, w=normal(*window), b=normal(window[0])), tmp_path), {"x": normal(*image)}
    assert_same(run(path, feed), run_stock(path, feed))
