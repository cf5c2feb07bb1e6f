"""Exports encoder/, the small transformer of `make demo`. Needs Paddle 2.6."""

from pathlib import Path

import paddle
from paddle import nn

WORDS, WIDTH, HEADS, LAYERS = 100, 48, 4, 2


def main() -> None:
    paddle.seed(0)
    layer = nn.TransformerEncoderLayer(WIDTH, HEADS, 4 * WIDTH, activation="gelu")
    model = nn.Sequential(nn.Embedding(WORDS, WIDTH), nn.TransformerEncoder(layer, LAYERS))
    # Fresh biases are 0 and fresh scales 1, which would hide a fusion that lost them.
    for parameter in model.parameters():
        parameter.set_value(parameter + 0.05 * paddle.randn(parameter.shape))
    model.eval()
    prefix = Path(__file__).parent / "encoder" / "model"
    paddle.jit.save(model, str(prefix), [paddle.static.InputSpec([None, None], "int64", "ids")])

    # The exporter records each op's Python call stack, with the paths of this machine.
    file = prefix.with_suffix(".pdmodel")
    program = paddle.base.proto.framework_pb2.ProgramDesc.FromString(file.read_bytes())
    for op in program.blocks[0].ops:
        for attribute in op.attrs:
            if attribute.name == "op_callstack":
                attribute.ClearField("strings")
    file.write_bytes(program.SerializeToString())
    prefix.with_suffix(".pdiparams.info").unlink()  # Only training needs it.


if __name__ == "__main__":
    main()
