"""Each target's PIR output."""

import paddle
import pytest
from test_pir import save

import paddle_blocks
from support import optimize


def save_block(block, folder):
    return save(lambda net: block(lambda _, array: net.input(*array.shape, value=array), net.weight), folder)


@pytest.mark.parametrize("block", paddle_blocks.EXPECTED)
def test_each_target(block, tmp_path):
    paddle_blocks.check_targets(block, *save_block(block, tmp_path), tmp_path)


def test_paddle_accepts_the_ops_that_it_runs_only_on_a_gpu(tmp_path):
    output = optimize(save_block(paddle_blocks.encoder, tmp_path)[0], tmp_path / "out", "--target", "paddle-gpu")
    program = paddle.static.Program()
    paddle.base.core.deserialize_pir_program(str(output), program)
    ops = {op.name(): op for op in program.global_block().ops}
    for name in ("multihead_matmul", "skip_layernorm", "fused_embedding_eltwise_layernorm"):
        op = ops[f"pd_op.{name}"]
        assert (op.num_operands(), op.num_results()) == (len(op.get_input_names()), len(op.get_output_names()))
        assert set(op.get_attr_names()) <= set(op.attrs())


def test_operands_stay_as_onednn_needs_them(tmp_path):
    paddle_blocks.check_with_onednn(*save_block(paddle_blocks.small_operands, tmp_path), tmp_path)
