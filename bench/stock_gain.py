"""Times a stock runtime, with all its own passes on, on a model and on what `graphfuse optimize` makes of it.

Run it with a Python that has the runtime. The two take turns in one process, and their answers are compared. A ratio
above 1 means that the optimized model is faster.
"""

import argparse
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from common import Failure, make_parser, model_in, print_row, run_process
from peer_runtime import PEERS, Arrays, Run


def best_ms(run: Run, feed: Arrays, seconds: float) -> float:
    """The least time, because whatever else the machine does only adds to it."""
    times: list[float] = []
    while len(times) < 2 or sum(times) < seconds:
        start = time.perf_counter()
        run(feed)
        times.append(time.perf_counter() - start)
    return 1e3 * min(times)


def compare(model: Path, options: argparse.Namespace) -> tuple[float, float]:
    """The milliseconds before and after."""
    runtime = options.runtime or ("onnxruntime" if model.suffix == ".onnx" else "Paddle")
    feed = dict(np.load(model.parent / options.feed))
    with tempfile.TemporaryDirectory() as folder:
        run_process(options.graphfuse, "optimize", model, "-o", folder, "--target", options.target, *options.flag)
        runs = [PEERS[runtime]()(path, options.threads) for path in (model, Path(folder, model.name))]
        for wanted, got in zip(*(run(feed) for run in runs), strict=True):
            typical = np.sqrt(np.mean(np.square(wanted, dtype="float64")))
            if not np.allclose(got, wanted, rtol=1e-3, atol=1e-3 * typical):
                raise Failure("the answers differ")
        rounds = [[best_ms(run, feed, options.seconds) for run in runs] for _ in range(options.rounds)]
    before, after = map(statistics.median, zip(*rounds, strict=True))
    return before, after


def main() -> int:
    parser = make_parser(__doc__)
    parser.add_argument("--target", default="portable")
    parser.add_argument("--runtime", choices=PEERS, help="by default onnxruntime, or Paddle with oneDNN")
    parser.add_argument("--flag", action="append", default=[], help="one more for `graphfuse optimize`")
    parser.add_argument("--feed", default="feed-0.npz", help="the inputs, in each folder")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=0.3, help="of timing, for each model in each round")
    options = parser.parse_args()

    ratios = []
    print_row(f"{options.target}, threads: {options.threads}", ["original ms", "optimized ms", "ratio"])
    for folder in options.folders:
        # In a process of its own, which a runtime may bring down.
        with ProcessPoolExecutor(1) as process:
            turn = process.submit(compare, model_in(folder), options)
        if error := turn.exception():
            print_row(folder.name, [f"  failed: {' '.join(str(error).split())[:200]}"])
            continue
        before, after = turn.result()
        ratios.append(before / after)
        print_row(folder.name, [f"{before:.3f}", f"{after:.3f}", f"{ratios[-1]:.2f}"])
    if ratios:
        print_row("geometric mean", ["", "", f"{statistics.geometric_mean(ratios):.2f}"])
    return 0 if len(ratios) == len(options.folders) else 1


if __name__ == "__main__":
    sys.exit(main())
