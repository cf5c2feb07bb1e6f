"""Each op that we bind, with awkward attributes, against stock Paddle: evaluated by us, and written again by us."""

import re
from dataclasses import dataclass, field

import numpy as np
import pytest
from paddle import static
from programs import append, export, export_as_built, normal

from support import ROOT, assert_same, optimize, report, run, run_paddle


@dataclass
class Case:
    op: str
    inputs: dict
    attrs: dict
    outputs: dict = field(default_factory=lambda: {"Out": 1})
    opaque: bool = False  # We must leave it alone, since Paddle has rules of its own here.


CASES = []
OUTPUTS = {
    "reshape2 flatten_contiguous_range flatten2 squeeze2 unsqueeze2 transpose2": {"Out": 1, "XShape": 1},
    "conv2d conv3d depthwise_conv2d conv2d_transpose depthwise_conv2d_transpose": {"Output": 1},
    "layer_norm": {"Y": 1, "Mean": 1, "Variance": 1},
    "batch_norm": {"Y": 1, "MeanOut": "Mean", "VarianceOut": "Variance", "SavedMean": 1, "SavedVariance": 1},
    "dropout": {"Out": 1, "Mask": 1},
    "stack": {"Y": 1},
}


def case(ops, inputs, opaque=False, parts=1, **attrs):
    for op in ops.split():
        outputs = next((slots for names, slots in OUTPUTS.items() if op in names.split()), {"Out": parts})
        CASES.append(Case(op, inputs if isinstance(inputs, dict) else {"X": inputs}, attrs, outputs, opaque))


def i32(*numbers):
    return np.array(numbers, "int32")


def i64(*numbers):
    return np.array(numbers, "int64")


def f32(*numbers):
    return np.array(numbers, "float32")


class Weight(tuple):
    """The shape of an operand that is stored, not fed."""


X = normal(2, 3, 4)
IMAGE = normal(2, 4, 7, 6)
EDGES = f32(-100, -6.5, -3, -0.5, -0.0, 0, 0.5, 1.5, 3, 6, 7, np.nan)
NUMBERS = EDGES[:-1]
FLAGS = X > 0
BOOL, INT32, INT64, FP16, FP32, FP64, UINT8 = 0, 2, 3, 4, 5, 6, 20

case("abs floor ceil erf tanh sigmoid sin cos exp assign share_data silu swish isnan_v2", EDGES)
case("relu sign relu6 hard_swish hard_sigmoid gelu leaky_relu", NUMBERS)
case("sqrt log reciprocal", f32(0, 0.25, 3, -1))
case("abs sign", i64(-3, 0, 2))
case("logical_not", FLAGS)
case("gelu", NUMBERS, approximate=True)
case("leaky_relu", NUMBERS, alpha=-0.5)
case("hard_sigmoid", NUMBERS, slope=0.1, offset=0.3)
case("pow", NUMBERS, factor=3.0)
case("pow", np.abs(X), factor=-0.5)
case("pow", i64(-2, 3), factor=2.0)
case("scale", X, scale=-2.0, bias=0.5, bias_after_scale=False)
case("scale", i64(-3, 5), scale=2.0, bias=1.0)
case("scale", i64(-3, 5), scale=2.5, bias=0.5)
case("scale", {"X": X, "ScaleTensor": f32(3)}, opaque=True, scale=1.0)
case("clip", NUMBERS, min=-1.0, max=2.0)
case("clip", i64(-5, 1, 9), min=-1.0, max=2.0)
case("clip", {"X": X, "Max": f32(0.25)}, min=-1.0, max=9.0)
case("dropout", X, dropout_prob=0.3, is_test=True)
case("dropout", X, dropout_prob=0.3, is_test=True, dropout_implementation="upscale_in_train")
case("cast", NUMBERS, in_dtype=FP32, out_dtype=FP16)  # Exact ones only: on a CPU Paddle truncates, and we round.
for code in (BOOL, INT32, INT64, FP64):
    case("cast", NUMBERS * 1.001, in_dtype=FP32, out_dtype=code)
case("cast", i64(-1, 257), in_dtype=INT64, out_dtype=UINT8)
case("cast", FLAGS, in_dtype=BOOL, out_dtype=FP32)

ARITHMETIC = "elementwise_add elementwise_sub elementwise_mul elementwise_div elementwise_max elementwise_min"
COMPARISONS = "equal not_equal less_than less_equal greater_than greater_equal"
case(ARITHMETIC, {"X": X, "Y": normal(3)}, axis=1)
case(ARITHMETIC, {"X": normal(2, 1), "Y": X}, axis=0)
case(ARITHMETIC, {"X": normal(3, 1), "Y": normal(2, 1, 4)})
case(ARITHMETIC + " elementwise_mod elementwise_floordiv", {"X": i64(-7, 7, 7, -7), "Y": i64(2, -2, 2, -2)})
case("elementwise_add", {"X": X, "Y": normal()})
case("elementwise_mod", {"X": f32(-7.5, 7.5, 6), "Y": f32(2, -2, -3)})
case("elementwise_pow", {"X": f32(-2, 0, 4), "Y": f32(3, 0, -0.5)})
case("elementwise_pow", {"X": i64(-2, 0, 4), "Y": i64(3, 0, 2)})
case(COMPARISONS, {"X": f32(1, 2, 3, np.nan), "Y": f32(2)})
case(COMPARISONS, {"X": i64(1, 2, 3).reshape(3, 1), "Y": i64(2, 3)})
case("logical_and logical_or logical_xor", {"X": FLAGS, "Y": normal(4) > 0})
case("logical_and logical_xor", {"X": f32(0, 2, -1), "Y": f32(1, 0, 3)})
case("where", {"Condition": FLAGS, "X": X, "Y": -2 * X})

case("matmul_v2", {"X": normal(2, 1, 4, 3), "Y": normal(3, 5, 4)}, trans_x=True, trans_y=True)
case("matmul_v2", {"X": normal(4), "Y": normal(2, 4, 5)}, trans_x=True)
case("matmul_v2", {"X": X, "Y": normal(4)}, trans_y=True)
case("matmul_v2 matmul", {"X": normal(4), "Y": normal(4)})
case("matmul", {"X": X, "Y": normal(5, 4)}, transpose_Y=True, alpha=0.25)
case("matmul", {"X": X, "Y": normal(3, 5)}, transpose_X=True)
case("matmul", {"X": X, "Y": normal(4)})
case("mul", {"X": X, "Y": Weight((12, 5))}, x_num_col_dims=1)
case("mul", {"X": X, "Y": Weight((4, 5))}, x_num_col_dims=2)
case("fc", {"Input": X, "W": normal(12, 5), "Bias": normal(1, 5)}, in_num_col_dims=1, activation_type="relu")
case("fc", {"Input": X, "W": normal(8, 9), "Bias": normal(5)}, in_num_col_dims=2, padding_weights=True)

REDUCTIONS = "reduce_sum reduce_mean reduce_max reduce_min reduce_prod"
case(REDUCTIONS, X, dim=[-1, 0], keep_dim=True)
case(REDUCTIONS, X, dim=[1], reduce_all=True)
case("reduce_sum reduce_max", X, dim=[])
case("reduce_sum reduce_max reduce_prod", i64(3, -4, 5), dim=[0])
case("reduce_sum", FLAGS, opaque=True, dim=[0])
case("arg_max arg_min", np.round(X), axis=-2, keepdims=True, dtype=INT32)
case("arg_max", NUMBERS, axis=0, dtype=INT64)
case("arg_max", X, opaque=True, axis=0, flatten=True, dtype=INT64)
case("cumsum", X, axis=-2, exclusive=True, reverse=True)
case("cumsum", i64(3, -4, 5))
case("softmax log_softmax", 5 * X, axis=1)
case("softmax", f32(-1e4, 0, 1e4, 1e4))
case("layer_norm", {"X": X, "Scale": normal(12), "Bias": 2 * normal(12)}, begin_norm_axis=1, epsilon=1e-3)
case("layer_norm", {"X": X, "Bias": normal(4)}, begin_norm_axis=2)
STATISTICS = {"Scale": normal(4), "Bias": f32(1, 2, 3, 4), "Mean": -normal(4), "Variance": f32(0.5, 1, 2, 0)}
case("batch_norm", {"X": IMAGE, **STATISTICS}, is_test=True, epsilon=1e-3)
case("batch_norm", {"X": X, **STATISTICS}, is_test=True, data_layout="NHWC")
case("batch_norm", {"X": normal(3, 4), **STATISTICS}, use_global_stats=True)

CONV = {"Input": IMAGE, "Filter": normal(6, 4, 3, 2)}
LAST = normal(2, 7, 6, 4)
case("conv2d", CONV, strides=[2, 1], paddings=[0, 1, 2, 3], dilations=[1, 2])
case("conv2d", CONV, strides=[2, 3], paddings=[5, 5], dilations=[2, 2], padding_algorithm="SAME")
case("conv2d", CONV, strides=[1, 1], paddings=[5, 5], padding_algorithm="VALID")
case("conv2d", {"Input": LAST, "Filter": normal(6, 2, 3, 2)}, paddings=[1, 2], groups=2, data_format="NHWC")
case("depthwise_conv2d", {"Input": IMAGE, "Filter": normal(8, 1, 3, 3)}, strides=[2, 2], paddings=[1, 1], groups=4)
VOLUME = normal(1, 2, 3, 4, 5)
case("conv3d", {"Input": VOLUME, "Filter": normal(3, 2, 2, 2, 2)}, strides=[1, 2, 1], paddings=[1, 0, 0, 1, 2, 0])
DECONV = {"Input": IMAGE, "Filter": normal(4, 3, 3, 2)}
case("conv2d_transpose", DECONV, strides=[2, 3], paddings=[1, 0], output_padding=[1, 2], groups=2)
case("conv2d_transpose", DECONV, strides=[1, 2], paddings=[0, 1, 2, 0], dilations=[2, 1])
case("conv2d_transpose", {**DECONV, "Input": LAST}, strides=[2, 2], paddings=[1, 1], data_format="NHWC")
case("conv2d_transpose", DECONV, strides=[2, 2], paddings=[1, 1], padding_algorithm="VALID")
case("conv2d_transpose", DECONV, opaque=True, strides=[2, 2], padding_algorithm="SAME")
case("depthwise_conv2d_transpose", {"Input": IMAGE, "Filter": normal(4, 1, 2, 2)}, strides=[2, 2], groups=4)
for kind in ("max", "avg"):
    for attrs in (
        {"ksize": [3, 2], "strides": [2, 2], "paddings": [1, 1]},
        {"ksize": [3, 2], "strides": [2, 1], "paddings": [0, 1, 1, 0]},
        {"ksize": [2, 3], "strides": [2, 2], "ceil_mode": True},
        {"ksize": [3, 3], "strides": [2, 2], "paddings": [1, 1], "ceil_mode": True, "exclusive": False},
        {"ksize": [2, 3], "strides": [2, 2], "padding_algorithm": "SAME"},
        {"ksize": [2, 3], "strides": [2, 2], "padding_algorithm": "VALID", "paddings": [1, 1], "ceil_mode": True},
        {"ksize": [2, 2], "strides": [2, 2], "data_format": "NHWC"},
        {"ksize": [2, 2], "paddings": [1, 1], "global_pooling": True},
    ):
        case("pool2d", IMAGE, pooling_type=kind, **attrs)
    for attrs in ({"ksize": [3, 4]}, {"ksize": [1, 1]}, {"ksize": [3, 5], "data_format": "NHWC"}):
        case("pool2d", IMAGE, opaque=kind == "max", pooling_type=kind, adaptive=True, **attrs)
case("pool2d", IMAGE, opaque=True, pooling_type="avg", ksize=[1, 1], global_pooling=True, adaptive=True)
# The last windows hold only padding.
case("pool2d", IMAGE, pooling_type="max", ksize=[2, 2], strides=[2, 2], paddings=[1, 1], ceil_mode=True)
for method in ("nearest", "bilinear"):
    op = f"{method}_interp_v2"
    for corners, mode in ((True, 1), (False, 0), (False, 1)):
        for size in (
            {"out_h": 10, "out_w": 4},
            {"out_h": 1, "out_w": 11},
            {"scale": [1.5, 0.7]},
            {"scale": [1.1, 1.1]},
        ):
            case(op, IMAGE, interp_method=method, align_corners=corners, align_mode=mode, **size)
    case(op, {"X": IMAGE, "OutSize": i32(5, 9)}, interp_method=method, out_h=2, out_w=2, data_layout="NHWC")
    case(op, {"X": IMAGE, "SizeTensor": [i32(5), i32(9)]}, interp_method=method, align_corners=False)

case("shape", {"Input": X})
case("reshape2", X, shape=[0, -1, 2])
case("reshape2", f32(1), shape=[])
case("reshape2", {"X": X, "Shape": i32(4, -1)}, shape=[2, 12])
case("reshape2", {"X": X, "ShapeTensor": [i32(0), i32(-1)]}, shape=[-1, 4])
case("flatten_contiguous_range", IMAGE, start_axis=-3, stop_axis=2)
case("flatten_contiguous_range", normal(), start_axis=0, stop_axis=-1)
case("flatten2", X, axis=0)
case("flatten2", X, axis=2)
case("squeeze2", normal(1, 3, 1), axes=[])
case("squeeze2", normal(1, 3, 1), axes=[-1, 1])
case("squeeze2", normal(1), axes=[0])
case("unsqueeze2", X, axes=[2, 0, -1])
case("transpose2", X, axis=[2, 0, 1])
case("transpose2", X, axis=[-1, 0, 1])
case("concat", {"X": [X, normal(2, 1, 4)]}, axis=-2)
case("stack", {"X": [X, -X]}, axis=-1)
case("split", X, parts=2, num=2, sections=[], axis=2)
case("split", X, parts=3, sections=[1, -1, 1], axis=2)
case("split", {"X": X, "SectionsTensorList": [i32(1), i32(2)]}, parts=2, sections=[-1, -1], axis=1)
case("slice", {"Input": X}, axes=[2, 1], starts=[-3, -100], ends=[2**31 - 1, -1])
case("slice", {"Input": X}, axes=[0, 2], starts=[1, -1], ends=[2, 2**31 - 1], decrease_axis=[0, 2])
case("slice", {"Input": NUMBERS}, axes=[0], starts=[2], ends=[3], decrease_axis=[0])
case("slice", {"Input": X}, axes=[1], starts=[-1], ends=[0], decrease_axis=[1], infer_flags=[-1])
case("slice", {"Input": X, "StartsTensor": i32(1)}, axes=[2], starts=[0], ends=[3], infer_flags=[-1])
case("slice", {"Input": X, "EndsTensorList": [i32(-1)]}, axes=[2], starts=[1], ends=[-1], infer_flags=[-1])
case("slice", {"Input": X}, opaque=True, axes=[-1], starts=[0], ends=[2])
case("strided_slice", {"Input": X}, axes=[1, 2], starts=[0, 1], ends=[100, 4], strides=[2, 2], infer_flags=[1, 1])
case("strided_slice", {"Input": X}, opaque=True, axes=[2], starts=[3], ends=[-1], strides=[-1], infer_flags=[1])
case("lookup_table_v2", {"W": normal(5, 3), "Ids": i64(4, 0, 2).reshape(3, 1)}, padding_idx=2)
case("lookup_table_v2", {"W": normal(5, 3), "Ids": i32(4, 0)})
case("gather_nd", {"X": X, "Index": i64(1, 2, 0, 1).reshape(2, 2)})
case("gather_nd", {"X": X, "Index": i32(1, 2, 3)})
case("expand_v2", normal(3, 1), shape=[2, -1, 4])
case("expand_v2", {"X": normal(3, 1), "Shape": i32(3, 2)})
case("expand_v2", {"X": normal(3, 1), "expand_shapes_tensor": [i32(-1), i32(2)]}, shape=[-1, -1])
case("tile", X, repeat_times=[2])
case("tile", normal(3), repeat_times=[2, 1, 2])
case("tile", {"X": X, "RepeatTimes": i32(1, 2, 1)})
case("tile", {"X": normal(3), "repeat_times_tensor": [i32(2), i32(3)]}, repeat_times=[-1, -1])
case("pad", X, paddings=[0, 1, 2, 0, 1, 3], pad_value=-1.5)
case("pad", i64(1, 2), paddings=[1, 1], pad_value=7.0)
for mode in ("constant", "reflect", "replicate"):
    case("pad3d", VOLUME, paddings=[3, 1, 0, 2, 1, 0], mode=mode, value=2.0)
    case("pad3d", VOLUME, paddings=[3, 1, 0, 2, 1, 0], mode=mode, data_format="NDHWC")
case("pad3d", VOLUME, opaque=True, paddings=[1] * 6, mode="circular")
case("fill_constant", {}, shape=[2, 1], dtype=FP32, value=0.0, str_value="-inf")
case("fill_constant", {}, shape=[], dtype=INT64, value=16777217.0, str_value="16777217")
case("fill_constant", {}, shape=[2], dtype=FP64, value=0.1, str_value="0.1")
case("fill_constant", {"ShapeTensor": i32(2, 3)}, dtype=BOOL, value=1.0)
case("fill_constant", {"ShapeTensorList": [i32(2), i32(3)]}, shape=[-1, -1], dtype=INT32, value=-2.0)
case("fill_any_like", X, value=2.5)
case("fill_any_like", X, value=3.0, dtype=INT64)
case("assign_value", {}, shape=[2, 1], dtype=FP32, fp32_values=[1.5, -2.0])
case("assign_value", {}, shape=[2], dtype=INT64, int64_values=[2**40 + 1, -2])
case("assign_value", {}, shape=[2], dtype=BOOL, bool_values=[1, 0])
case("range", {"Start": i64(7), "End": i64(-2), "Step": i64(-3)})
case("range", {"Start": f32(0), "End": f32(1), "Step": f32(0.3)})
case("tril_triu", X, diagonal=-1, lower=True)
case("tril_triu", X, diagonal=2, lower=False)
case("select_input", {"X": [X, -X], "Mask": i32(1)})
case("square rsqrt", f32(0, 0.25, 3, -1))
case("gather", {"X": X, "Index": i64(2, 0)}, axis=1)
case("gather", {"X": X, "Index": i64(1, 0).reshape(2, 1)}, opaque=True)
case("one_hot_v2", i64(2, 0, 1, 2).reshape(2, 2), depth=3)
case("temporal_shift", normal(6, 7, 2, 2), seg_num=3)
case("prelu", {"X": IMAGE, "Alpha": f32(0.5)}, mode="all")
case("prelu", {"X": IMAGE, "Alpha": normal(1, 4, 1, 1)}, mode="channel")
case("prelu", {"X": IMAGE, "Alpha": normal(6)}, mode="channel", data_format="NHWC")
case("pool2d", IMAGE, pooling_type="max", ksize=[2, 3], strides=[2, 2], padding_algorithm="SAME", ceil_mode=True)


def export_case(folder, case):
    feed, variables = {}, []

    def operand(given):
        if isinstance(given, list):
            return [operand(item) for item in given]
        if isinstance(given, Weight):
            return static.create_parameter(list(given), "float32")
        name = f"in{len(feed)}"
        feed[name] = given
        variables.append(static.data(name, given.shape, given.dtype))
        return variables[-1]

    def build():
        inputs = {slot: operand(given) for slot, given in case.inputs.items()}
        outputs = {slot: inputs.get(given, given) for slot, given in case.outputs.items()}
        return variables, append(case.op, inputs, case.attrs, outputs)

    has_weights = any(isinstance(given, Weight) for given in case.inputs.values())
    return (export if has_weights else export_as_built)(folder, build), feed


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.op + "-")
def test_op(tmp_path, case):
    model, feed = export_case(tmp_path, case)
    wanted = run_paddle(model, feed)
    assert bool(report("inspect", model)["opaque"]) == case.opaque
    if not case.opaque:
        assert_same(run(model, feed, "--no-optimize"), wanted)
    for name, flags in (("optimized", []), ("respelled", ["--no-replay", "--passes=none"])):
        assert_same(run_paddle(optimize(model, tmp_path / name, *flags), feed), wanted)


def test_every_bound_op_has_a_case():
    bound = set()
    for file in (ROOT / "op_defs" / "paddle").glob("*.pbtxt"):
        for definition in file.read_text().split("\nop {")[1:]:
            names = re.search(r'(type: "\w+"|each: \[.*?\])', definition, re.DOTALL)[0]
            if ("core:" in definition or "->" in names) and "own: true" not in definition:
                bound.update(re.findall(r'"(\w+)', names))
    # Stock Paddle runs these only on a GPU; test_targets.py has them.
    on_a_gpu = {"fused_fc_elementwise_layernorm", "fused_embedding_eltwise_layernorm", "skip_layernorm"}
    assert bound - {case.op for case in CASES} == on_a_gpu
