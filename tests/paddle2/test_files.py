"""Layouts, folders, arrays, and files that are wrong."""

import shutil

import numpy as np
import pytest
from paddle import nn, static
from programs import edit, export, message_of, op_types, save_separately

from support import assert_refused, assert_same, contents, graphfuse, optimize, report, run, run_paddle

FEED = {"ids": np.arange(12).reshape(2, 6)}


def weights_of(model):
    return model.with_suffix(".pdiparams")


def save_combined(model, folder):
    folder.mkdir()
    shutil.copy(weights_of(model), folder / "__params__")
    return shutil.copy(model, folder / "__model__")


def conv_bn():
    x, net = static.data("x", [None, 2, 4, 4]), nn.Sequential(nn.Conv2D(2, 3, 1), nn.BatchNorm2D(3))
    net.eval()
    return [x], [net(x)]


@pytest.mark.parametrize("save", [save_separately, save_combined])
def test_older_layouts_are_kept(model, tmp_path, save):
    old = save(model, tmp_path / "old")
    wanted = run_paddle(model, FEED)
    output = optimize(old.parent, tmp_path / "out", "--target", "paddle-cpu")
    assert output.name == "__model__"
    assert output.with_name("__params__").exists() == (save is save_combined)
    assert_same(run_paddle(output, FEED), wanted)
    assert_same(run(old, FEED), wanted)

    same = optimize(old, tmp_path / "same", "--passes", "none")
    assert message_of(same) == message_of(old)
    assert {**contents(same.parent), old.name: None} == {**contents(old.parent), old.name: None}

    graphfuse("optimize", old, "-o", tmp_path / "new.pdmodel")
    assert_same(run_paddle(tmp_path / "new.pdmodel", FEED), wanted)


def test_folded_weights_leave_no_stale_files(tmp_path):
    old = save_separately(export(tmp_path / "in", conv_bn), tmp_path / "old")
    output = optimize(old.parent, tmp_path / "out")
    assert len(contents(output.parent)) == 3  # The program, a filter and a bias.
    feed = {"x": np.ones((1, 2, 4, 4), "float32")}
    assert_same(run_paddle(output, feed), run_paddle(old, feed))


def test_a_program_without_weights_still_fits_them_afterwards(model, tmp_path):
    wanted = run_paddle(model, FEED)
    weights = weights_of(model).rename(tmp_path / "elsewhere")
    assert "there is no" in report("optimize", model, "-o", tmp_path / "out", "--target", "paddle-cpu")["notes"][0]
    output = tmp_path / "out" / model.name
    assert list(contents(output.parent)) == [model.name]
    assert "fc" in op_types(output)
    weights.rename(weights_of(output))
    assert_same(run_paddle(output, FEED), wanted)
    assert_refused(tmp_path, ["bench", model], weights_of(model), "missing")


def test_nothing_is_folded_into_absent_weights(tmp_path):
    model = export(tmp_path / "in", conv_bn)
    weights_of(model).unlink()
    assert "batch_norm" in op_types(optimize(model, tmp_path / "out"))


@pytest.mark.parametrize("name", ["model.pdmodel", "model.pdiparams", "model", "."])
def test_a_model_is_named_by_any_of_its_files(model, name):
    assert report("inspect", model.parent / name)["model"] == str(model)


def test_the_output_can_replace_the_folder(tmp_path):
    model = export(tmp_path / "in", conv_bn)
    (model.parent / "tokenizer").mkdir()
    for name in ("inference.yml", "tokenizer/vocab.txt", "model.pdiparams.info"):
        (model.parent / name).write_text(name)

    notes = report("optimize", model.parent, "-o", tmp_path / "out")["notes"]
    written = contents(tmp_path / "out")
    assert set(contents(model.parent)) - set(written) == {"model.pdiparams.info"}
    assert written["tokenizer/vocab.txt"] == b"tokenizer/vocab.txt"
    assert "model.pdiparams.info is left out" in notes[0]

    assert "model.pdiparams.info" in contents(optimize(model.parent, tmp_path / "same", "--passes", "none").parent)
    assert set(contents(optimize(model, tmp_path / "alone").parent)) == {"model.pdmodel", "model.pdiparams"}


def test_several_models_are_listed(model, tmp_path):
    other = shutil.copy(model, model.with_name("other.pdmodel"))
    assert_refused(tmp_path, ["optimize", model.parent, "-o", tmp_path / "out"], model, other)


def cut(file, size):
    file.write_bytes(file.read_bytes()[:size])


def make_cycle(program):
    first, second = [op for op in program.blocks[0].ops if op.type == "layer_norm"][:2]
    next(slot for slot in first.inputs if slot.parameter == "X").arguments[0] = second.outputs[-1].arguments[0]


def read_undeclared(program):
    program.blocks[0].ops[1].inputs[0].arguments[0] = "nowhere"


LFS_POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n"
DAMAGE = {
    "missing": (".pdmodel", lambda file: file.unlink(), "No such file"),
    "empty": (".pdmodel", lambda file: cut(file, 0), "is empty"),
    "cut": (".pdmodel", lambda file: cut(file, 5000), "cut"),
    "text": (".pdmodel", lambda file: file.write_text("<html>Not found</html>"), "Paddle program"),
    "cycle": (".pdmodel", lambda file: edit(file, make_cycle), "cycle"),
    "undeclared": (".pdmodel", lambda file: edit(file, read_undeclared), "'nowhere'"),
    "weights empty": (".pdiparams", lambda file: cut(file, 0), "cut short"),
    "weights cut": (".pdiparams", lambda file: cut(file, -1), "cut short"),
    "weights too long": (".pdiparams", lambda file: file.write_bytes(file.read_bytes() + b"12"), "2 bytes follow"),
    "weights not fetched": (".pdiparams", lambda file: file.write_text(LFS_POINTER), "Git LFS"),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_damaged_file_is_named(model, tmp_path, kind):
    suffix, damage, cause = DAMAGE[kind]
    damage(model.with_suffix(suffix))
    assert_refused(tmp_path, ["optimize", model, "-o", tmp_path / "new" / "out"], model.with_suffix(suffix), cause)


def test_another_models_weights_are_noticed(model, tmp_path):
    shutil.copy(weights_of(export(tmp_path / "other", conv_bn)), weights_of(model))
    assert_refused(tmp_path, ["optimize", model, "-o", tmp_path / "out"], weights_of(model), "another model")


def test_a_missing_separate_weight_is_named(model, tmp_path):
    old = save_separately(model, tmp_path / "old")
    weight = old.with_name("linear_0.w_0")
    weight.unlink()
    assert_refused(tmp_path, ["optimize", old, "-o", tmp_path / "out"], weight, "No such file")


@pytest.mark.parametrize("absolute", [False, True])
def test_a_name_never_leads_outside_the_folder(model, tmp_path, absolute):
    old = save_separately(model, tmp_path / "old")
    outside = old.with_name("linear_0.w_0").rename(tmp_path / "outside")
    name = str(outside) if absolute else "../outside"

    def rename(program):
        next(variable for variable in program.blocks[0].vars if variable.name == "linear_0.w_0").name = name
        for slot in (slot for op in program.blocks[0].ops for slot in op.inputs if slot.arguments == ["linear_0.w_0"]):
            slot.arguments[0] = name

    edit(old, rename)
    assert_refused(tmp_path, ["optimize", old, "-o", tmp_path / "out"], old, "outside the model's folder")


def test_an_input_is_never_overwritten(model, tmp_path):
    (tmp_path / "link").symlink_to(model.parent)
    for output in (model, model.parent, tmp_path / "link"):
        assert_refused(tmp_path, ["optimize", model, "-o", output], "this is an input")
    feed = tmp_path / "feed.npz"
    np.savez(feed, **FEED)
    assert_refused(tmp_path, ["run", model, "--inputs", feed, "--outputs", feed], feed, "this is an input")


def test_a_failed_run_keeps_an_earlier_output(model, tmp_path):
    optimize(model, tmp_path / "out")
    arguments = ["optimize", model, "-o", tmp_path / "out", "--target=paddle-cpu", "--require=conv_bn_fuse_pass=1"]
    assert_refused(tmp_path, arguments, "conv_bn_fuse_pass made 0 rewrites")


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({}, "ids is missing"),
        ({"idz": FEED["ids"]}, "no input 'idz'"),
        ({"ids": np.zeros((2, 6), "float32")}, "f32[2, 6]"),
        ({"ids": np.zeros(6, "int64")}, "i64[6]"),
        ({"ids": np.full((1, 1), 100)}, "id 100 is outside"),
        ({"ids": np.array([["a"]])}, "dtype"),
    ],
)
def test_a_wrong_feed_is_named(model, tmp_path, arrays, cause):
    feed = tmp_path / "feed.npz"
    np.savez(feed, **arrays)
    assert_refused(tmp_path, ["run", model, "--inputs", feed, "--outputs", tmp_path / "y.npz"], feed, cause)


def test_a_damaged_feed_is_named(model, tmp_path):
    feed = tmp_path / "feed.npz"
    arguments = ["run", model, "--inputs", feed, "--outputs", tmp_path / "y.npz"]
    assert_refused(tmp_path, arguments, feed, "No such file")
    np.savez(feed, **FEED)
    feed.write_bytes(feed.read_bytes().replace(FEED["ids"].tobytes(), FEED["ids"][::-1].tobytes()))
    assert_refused(tmp_path, arguments, feed, "damaged")
    cut(feed, 100)
    assert_refused(tmp_path, arguments, feed, "npz")


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("endian", ["<", ">"])
def test_any_array_of_numbers_loads(tmp_path, save, order, endian):
    arrays, declarations = {}, []
    for code in ("b1", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"):
        for shape in ((2, 3, 4), (), (0, 2)):
            name = f"{code}_{len(shape)}"
            arrays[name] = np.array((np.arange(np.prod(shape)) * 5 % 7).reshape(shape), endian + code, order=order)
            declarations.append(f"{name}: {'bool' if code == 'b1' else code[0] + str(8 * int(code[1]))}")
    model, inputs, outputs = tmp_path / "echo.gf", tmp_path / "in.npz", tmp_path / "out.npz"
    model.write_text(f"graph({', '.join(declarations)}) {{ return {', '.join(arrays)} }}")
    save(inputs, **arrays)
    graphfuse("run", model, "--inputs", inputs, "--outputs", outputs, "--threads", 1)
    native = {name: array.astype(array.dtype.newbyteorder("=")) for name, array in arrays.items()}
    assert_same(dict(np.load(outputs)), native, tolerance=0)
