"""Builds and edits ProgramDesc models with Paddle's own interface."""

from pathlib import Path

import numpy as np
import paddle
from paddle import static
from paddle.base.proto import framework_pb2

paddle.enable_static()


def normal(*shape, dtype="float32"):
    """The same numbers for the same shape."""
    return np.asarray(np.random.default_rng([len(shape), *shape]).standard_normal(shape), dtype)


def append(op, inputs, attrs=None, outputs=None):
    """Adds an op by its native name. `outputs` gives each slot's count, or its variable. Returns the first slot's."""
    block = static.default_main_program().current_block()

    def fresh(count):
        return [block.create_var(name=paddle.utils.unique_name.generate(op), dtype="float32") for _ in range(count)]

    slots = {
        slot: fresh(given) if isinstance(given, int) else [given] for slot, given in (outputs or {"Out": 1}).items()
    }
    block.append_op(type=op, inputs=inputs, outputs=slots, attrs=attrs)
    return next(iter(slots.values()))


def export(folder, build):
    """Saves the program that `build` makes; that returns its inputs and its outputs."""
    main, startup, scope = static.Program(), static.Program(), static.Scope()
    with static.program_guard(main, startup), static.scope_guard(scope), paddle.utils.unique_name.guard():
        inputs, outputs = build()
        executor = static.Executor(paddle.CPUPlace())
        executor.run(startup)
        # Fresh biases are 0 and fresh scales 1, which would hide a fusion that lost them.
        generator = np.random.default_rng(0)
        for parameter in main.all_parameters():
            tensor = scope.find_var(parameter.name).get_tensor()
            centre = 1 if np.all(np.array(tensor) == 1) else 0
            tensor.set(generator.normal(centre, 0.2, parameter.shape).astype("float32"), paddle.CPUPlace())
        static.save_inference_model(str(folder / "model"), inputs, outputs, executor, program=main)
    return folder / "model.pdmodel"


def export_as_built(folder, build):
    """Like export, for a program with no weights. Nothing is pruned, added or stripped."""
    main = static.Program()
    with static.program_guard(main, static.Program()), paddle.utils.unique_name.guard():
        inputs, outputs = build()
    static.io.prepend_feed_ops(main, [variable.name for variable in inputs])
    static.io.append_fetch_ops(main, [variable.name for variable in outputs])
    folder.mkdir(exist_ok=True)
    (folder / "model.pdmodel").write_bytes(static.io._serialize_program(main))
    return folder / "model.pdmodel"


def message_of(model):
    return framework_pb2.ProgramDesc.FromString(model.read_bytes())


def op_types(model):
    return [op.type for block in message_of(model).blocks for op in block.ops]


def edit(model, change):
    message = message_of(model)
    change(message)
    model.write_bytes(message.SerializeToString())


def save_separately(model, folder):
    """The same model as `__model__`, with one file for each weight."""
    with static.scope_guard(static.Scope()):
        executor = static.Executor(paddle.CPUPlace())
        program = static.load_inference_model(str(model.with_suffix("")), executor)[0]
        static.save_vars(executor, str(folder), program, predicate=static.io.is_persistable)
    copy = Path(folder, "__model__")
    copy.write_bytes(model.read_bytes())
    return copy
