"""External data, and files that are not what they should be."""

import os

import numpy as np
import onnx
import pytest
from onnx_support import model_of, normal, optimize_and_judge, run_stock, save

from support import assert_refused, assert_same, graphfuse, optimize

FEED = {"x": normal(2, 64)}


def layer():
    text = "g (float[B, 64] x) => (float[B, 64] y) { h = MatMul(x, w) y = Add(h, b) }"
    return model_of(text, w=normal(64, 64), b=normal(64))


def save_with_data(folder, location="weights.bin"):
    path = save(layer(), folder, save_as_external_data=True, location="weights.bin")
    model = onnx.load(path, load_external_data=False)
    model.graph.initializer[0].external_data[0].value = location
    path.write_bytes(model.SerializeToString())
    return path


def refuses(folder, path, *pieces):
    assert_refused(folder, ["optimize", path, "-o", folder / "out/"], *pieces)


def test_external_data_stays_external_unless_asked(tmp_path):
    path = save_with_data(tmp_path)
    assert sorted(os.listdir(optimize_and_judge(path, [FEED]).parent)) == ["model.onnx", "model.onnx.data"]
    whole = optimize(path, tmp_path / "whole", "--no-external-data")
    assert os.listdir(whole.parent) == ["model.onnx"]
    apart = optimize(whole, tmp_path / "apart", "--external-data")
    assert apart.stat().st_size < 2000
    assert_same(run_stock(apart, FEED), run_stock(path, FEED))


def test_a_cache_of_links_loads(tmp_path):
    path, blobs = save_with_data(tmp_path), tmp_path / "blobs"
    wanted = run_stock(path, FEED)
    blobs.mkdir()
    for index, file in enumerate(sorted(path.parent.iterdir())):
        file.symlink_to(file.rename(blobs / f"hash{index}"))
    assert_same(run_stock(optimize(path, tmp_path / "out"), FEED), wanted)


def test_more_than_two_gigabytes_need_no_flag(tmp_path):
    rows, columns = 1 << 20, 520
    model = model_of(f"g (int64[N] ids) => (float[N, {columns}] y) {{ same = Identity(ids) y = Gather(table, same) }}")
    table = model.graph.initializer.add(name="table", data_type=onnx.TensorProto.FLOAT, dims=[rows, columns])
    table.data_location = onnx.TensorProto.EXTERNAL
    table.external_data.add(key="location", value="table.bin")
    path, last = save(model, tmp_path), normal(columns)
    with open(path.with_name("table.bin"), "wb") as file:
        file.seek((rows - 1) * columns * 4)
        file.write(last.tobytes())
    out = optimize(path, tmp_path / "out", "--no-external-data")
    try:
        assert_same(run_stock(out, {"ids": np.array([rows - 1])}), {"y": last[None]})
    finally:
        out.with_name("model.onnx.data").unlink()


def test_missing_external_data(tmp_path):
    refuses(tmp_path, save_with_data(tmp_path, "gone.bin"), "gone.bin", "No such file")


def test_short_external_data(tmp_path):
    path = save_with_data(tmp_path)
    os.truncate(path.with_name("weights.bin"), 100)
    refuses(tmp_path, path, "weights.bin", "cut short")


@pytest.mark.parametrize("how", ["relative", "absolute", "link"])
def test_external_data_outside_the_folder(tmp_path, how):
    outside = tmp_path / "elsewhere.bin"
    path = save_with_data(
        tmp_path, {"relative": "../elsewhere.bin", "absolute": str(outside), "link": "weights.bin"}[how]
    )
    path.with_name("weights.bin").symlink_to(path.with_name("weights.bin").rename(outside))
    refuses(tmp_path, path, "outside the model's folder")


@pytest.mark.parametrize("name", ["model.onnx", "weights.bin"])
def test_a_git_lfs_pointer(tmp_path, name):
    path = save_with_data(tmp_path)
    path.with_name(name).write_text("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n")
    refuses(tmp_path, path, name, "Git LFS pointer")


@pytest.mark.parametrize(
    "name, start, cause",
    [
        ("model.onnx", b"PK\x03\x04", "PyTorch"),
        ("model.pt", b"PK\x03\x04", "PyTorch"),
        ("model.onnx", b"\x1c\0\0\0TFL3", "TensorFlow"),
        ("saved_model.pb", b"\x08\x01", "TensorFlow"),
        ("model.onnx", b"", "empty"),
    ],
)
def test_another_kind_of_file(tmp_path, name, start, cause):
    (tmp_path / name).write_bytes(start)
    refuses(tmp_path, tmp_path / name, name, cause)


def test_a_file_that_is_cut_anywhere(tmp_path):
    path = save(layer(), tmp_path)
    whole = path.read_bytes()
    for size in [*range(1, 80, 7), len(whole) // 2, *range(len(whole) - 40, len(whole), 3)]:
        path.write_bytes(whole[:size])
        refuses(tmp_path, path, path, "cut short")


@pytest.mark.parametrize(
    "body, cause",
    [
        ("a = Relu(y) y = Neg(a)", "cycle"),
        ("y = Relu(nowhere)", "'nowhere'"),
        ("y = Relu(x) y = Neg(x)", "two nodes write"),
        ("z = Relu(x)", "output 'y'"),
    ],
)
def test_a_broken_graph(tmp_path, body, cause):
    path = save(model_of(f"g (float[2] x) => (float[2] y) {{ {body} }}"), tmp_path)
    refuses(tmp_path, path, path, cause)


def test_an_input_is_never_replaced(tmp_path):
    path = save(layer(), tmp_path, save_as_external_data=True, location="other.onnx.data")
    for output in (path, path.with_name("other.onnx")):
        assert_refused(tmp_path, ["optimize", path, output], "this is an input")
    graphfuse("optimize", path, path.with_name("third.onnx"))
