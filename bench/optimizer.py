"""Runs `graphfuse optimize` beside other optimizers: time, peak memory, and the ops that are left.

The peers are those that this Python has installed: Paddle 2.6 for a .pdmodel, and onnxsim, onnxslim, onnxscript and
onnxruntime for ONNX. Our time is that of the whole process. A peer's leaves out starting Python and its imports,
though its memory includes them. Ops are counted by `graphfuse inspect`. A ratio is the peer's figure over ours.
"""

import json
import statistics
import sys
import tempfile
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import peers
from common import Failure, make_parser, model_in, print_row, run_process


@dataclass
class Result:
    seconds: float
    peak_mb: float
    ops: int


def count_ops(graphfuse: Path, model: Path) -> int:
    return int(json.loads(run_process(graphfuse, "inspect", model, "--json").output)["total_ops"])


def optimize(name: str, graphfuse: Path, model: Path, target: str) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        if name == "graphfuse":
            process = run_process(graphfuse, "optimize", model, "-o", folder, "--target", target)
            seconds = process.seconds
        else:
            process = run_process(sys.executable, peers.__file__, name, model, folder)
            seconds = float(process.output.split()[-1])
        return Result(seconds, process.peak_mb, count_ops(graphfuse, Path(folder)))


def compare(graphfuse: Path, model: Path, target: str, names: list[str], rounds: int) -> bool:
    """Prints one row for each contender. False if graphfuse failed."""
    results: dict[str, list[Result]] = {name: [] for name in ["graphfuse", *names]}
    for _ in range(rounds):
        for name in list(results):
            try:
                results[name].append(optimize(name, graphfuse, model, target))
            except Failure as failure:
                print_row(f"  {name}", [f"  failed: {failure}"])
                del results[name]
                if name == "graphfuse":
                    return False
    medians = {
        name: Result(statistics.median(run.seconds for run in runs), max(run.peak_mb for run in runs), runs[0].ops)
        for name, runs in results.items()
    }
    ours = medians["graphfuse"]
    print_row("  input", ["", "", "", "", count_ops(graphfuse, model)])
    for name, each in medians.items():
        times = [f"{each.seconds:.3f}", f"{each.seconds / ours.seconds:.1f}"]
        print_row(f"  {name}", [*times, f"{each.peak_mb:.0f}", f"{each.peak_mb / ours.peak_mb:.1f}", each.ops])
    return True


def main() -> int:
    parser = make_parser(__doc__)
    parser.add_argument("--target", help="by default paddle-cpu for a Paddle model, and portable for ONNX")
    parser.add_argument("--peer", action="append", choices=peers.PEERS, help="only this one; may be repeated")
    options = parser.parse_args()

    succeeded = True
    for folder in options.folders:
        model = model_in(folder)
        target = options.target or ("portable" if model.suffix == ".onnx" else "paddle-cpu")
        suited = [name for name in options.peer or peers.PEERS if model.suffix in peers.PEERS[name].suffixes]
        print_row(folder.name, ["seconds", "ratio", "peak MB", "ratio", "ops"])
        succeeded &= compare(options.graphfuse, model, target, list(filter(find_spec, suited)), options.rounds)
    return 0 if succeeded else 1


if __name__ == "__main__":
    sys.exit(main())
