"""The commands and their flags."""

import json
import re

import numpy as np
import pytest
from programs import op_types

from support import (
    BAD_INPUT,
    CANNOT_RUN,
    WRONG_USAGE,
    assert_refused,
    assert_same,
    graphfuse,
    ops_of,
    optimize,
    report,
    run_paddle,
)

FUSED = "fused_fc_elementwise_layernorm"
NORM_PASS = "fc_elementwise_layernorm_fuse_pass"


def test_version():
    assert re.fullmatch(r"graphfuse \d+\.\d+\.\d+\n", graphfuse("--version").stdout)


def test_passes_and_targets_are_listed():
    passes = [entry["name"] for entry in report("passes")]
    assert passes.index("fc_fuse_pass") < passes.index(NORM_PASS) < passes.index("legalize_pass")
    assert {"portable", "paddle-cpu", "paddle-gpu", "graphfuse"} <= {entry["name"] for entry in report("targets")}


def test_optimize_ends_with_a_table(model, tmp_path):
    table = graphfuse("optimize", model, "-o", tmp_path / "out", "--target", "graphfuse").stdout
    assert re.search(r"layer_norm +4 +0\n", table)
    assert re.search(r"all ops +\d+ +\d+\n", table)


def test_optimize_reports_as_json(model, tmp_path):
    result = report("optimize", model, "-o", tmp_path / "small.pdmodel", "--target", "graphfuse")
    assert result["passes"][NORM_PASS]["rewrites"] == result["after"]["ops"][FUSED] == 4
    assert result["before"]["ops"] == ops_of(model)
    assert result["after"]["bytes"] == sum(file.stat().st_size for file in tmp_path.glob("small.*"))


def test_passes_can_be_chosen_or_skipped(model, tmp_path):
    skipped = ops_of(optimize(model, tmp_path / "skipped", "--target", "graphfuse", "--skip", NORM_PASS))
    assert "fc" in skipped and FUSED not in skipped and "dropout" not in skipped
    chosen = ops_of(optimize(model, tmp_path / "chosen", "--target", "graphfuse", "--passes", "fc_fuse_pass"))
    assert "fc" in chosen and FUSED not in chosen and "dropout" in chosen


def test_input_shape_pins_and_names_dims(model, tmp_path):
    assert list(report("inspect", model, "--input-shape", "ids=N,N")["outputs"].values()) == ["f32[N, N, 48]"]
    output = optimize(model, tmp_path / "out", "--input-shape", "ids=2,6")
    assert report("inspect", output)["inputs"] == {"ids": "i64[2, 6]"}
    feed = {"ids": np.arange(12).reshape(2, 6)}
    assert_same(run_paddle(output, feed), run_paddle(model, feed))


def test_a_target_may_be_a_file(model, tmp_path):
    target = tmp_path / "mine.pbtxt"
    target.write_text('name: "mine" op { type: "fc" require: "shape(w)[1] > 100" }')
    assert op_types(optimize(model, tmp_path / "out", "--target", target)).count("fc") == 2


def test_explain_says_why(model):
    misses = [miss for miss in report("explain", model, "--target", "paddle-cpu") if miss["pass"] == NORM_PASS]
    assert len(misses) == 4
    assert "target paddle-cpu lacks" in misses[0]["reason"]


def test_bench_times_the_model(model):
    result = report("bench", model, "--input-shape", "ids=1,4", "--threads", 1, "--seconds", 0)
    assert 0 < result["min_ms"] <= result["median_ms"] <= result["p99_ms"]
    assert (result["threads"], result["inputs"]) == (1, {"ids": "i64[1, 4]"})


def test_verify_passes_an_optimized_model(model, tmp_path):
    output = optimize(model, tmp_path / "out", "--target", "graphfuse", "--verify", "--threads", 1)
    assert report("verify", model, output, "--threads", 1)["agree"]
    np.savez(tmp_path / "feed.npz", ids=np.ones((1, 3), "int64"))
    comparisons = report("verify", model, output, "--threads", 1, "--inputs", tmp_path / "feed.npz")["comparisons"]
    assert [each["feed"] for each in comparisons] == [str(tmp_path / "feed.npz")]


def test_verify_fails_on_one_changed_weight(model, tmp_path):
    other = optimize(model, tmp_path / "out", "--passes", "none")
    weights = other.with_suffix(".pdiparams")
    weights.write_bytes(weights.read_bytes()[:-4] + np.float32(5).tobytes())
    done = graphfuse("verify", model, other, "--threads", 1, "--json", status=BAD_INPUT)
    assert not json.loads(done.stdout)["agree"]
    assert "the models differ" in done.stderr


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ("z = neg(x)\nreturn x as y, z", "z on x"),
        ("return x as z, x as y", "interface"),
        ("z = cast(x) {to: 'f64'}\nreturn x as y, z", "became f64"),
    ],
)
def test_verify_looks_at_every_output(tmp_path, other, cause):
    for name, body in (("a.gf", "return x as y, x as z"), ("b.gf", other)):
        (tmp_path / name).write_text(f"graph(x: f32[N]) {{\n{body}\n}}")
    assert_refused(tmp_path, ["verify", tmp_path / "a.gf", tmp_path / "b.gf", "--threads", 1], cause)


@pytest.mark.parametrize(
    ("flag", "cause", "status"),
    [
        ("--target=paddle-tpu", "paddle-cpu", WRONG_USAGE),
        ("--passes=fc_fuse", "did you mean 'fc_fuse_pass'", WRONG_USAGE),
        ("--skip=legalize_pass", "cannot be skipped", WRONG_USAGE),
        ("--threads=0", "--threads", WRONG_USAGE),
        ("--fast", "--fast", WRONG_USAGE),
        ("--input-shape=ids", "NAME=", WRONG_USAGE),
        ("--input-shape=ids=1,2.5", "'2.5'", WRONG_USAGE),
        ("--input-shape=x=1,2", "its inputs are ids", BAD_INPUT),
        ("--input-shape=ids=1,2,3", "cannot be i64[1, 2, 3]", BAD_INPUT),
    ],
)
def test_a_wrong_flag_is_named(model, tmp_path, flag, cause, status):
    assert_refused(tmp_path, ["optimize", model, "-o", tmp_path / "out", flag], cause, status=status)


def test_cuda_is_declined_where_no_card_is_visible(model, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    for command in ("bench", "verify"):
        assert "CUDA" in graphfuse(command, model, "--device", "cuda", status=CANNOT_RUN).stderr
    assert "--device cuda" in graphfuse("bench", model, "--precision", "f16", status=WRONG_USAGE).stderr
