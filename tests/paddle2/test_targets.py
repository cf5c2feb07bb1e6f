"""Each target's ProgramDesc output."""

import paddle
import pytest
from paddle import static
from paddle.base.framework import OpProtoHolder
from programs import export, message_of

import paddle_blocks
from support import optimize


def save(block, folder):
    feed, inputs = {}, []

    def data(name, array):
        feed[name] = array
        inputs.append(static.data(name, array.shape, array.dtype))
        return inputs[-1]

    return export(folder, lambda: (inputs, block(data, lambda *shape: paddle.create_parameter(shape, "float32")))), feed


@pytest.mark.parametrize("block", paddle_blocks.EXPECTED)
def test_each_target(block, tmp_path):
    paddle_blocks.check_targets(block, *save(block, tmp_path / "in"), tmp_path)


@pytest.mark.parametrize(
    ("block", "op"),
    [
        (paddle_blocks.encoder, "multihead_matmul"),
        (paddle_blocks.encoder, "skip_layernorm"),
        (paddle_blocks.encoder, "fused_embedding_eltwise_layernorm"),
        (paddle_blocks.convolutions, "fused_conv2d_add_act"),
    ],
)
def test_paddle_accepts_the_ops_that_it_runs_only_on_a_gpu(block, op, tmp_path):
    output = optimize(save(block, tmp_path / "in")[0], tmp_path / "out", "--target", "paddle-gpu")
    found = next(each for each in message_of(output).blocks[0].ops if each.type == op)
    known = OpProtoHolder.instance().get_op_proto(op)
    for ours, theirs in ((found.inputs, known.inputs), (found.outputs, known.outputs)):
        needed = {slot.name for slot in theirs if not slot.dispensable}
        assert needed <= {slot.parameter for slot in ours} <= {slot.name for slot in theirs}
    assert {(attr.name, attr.type) for attr in found.attrs} <= {(attr.name, attr.type) for attr in known.attrs}


def test_operands_stay_as_onednn_needs_them(tmp_path):
    paddle_blocks.check_with_onednn(*save(paddle_blocks.small_operands, tmp_path / "in"), tmp_path)
