"""Times `graphfuse bench` beside stock Paddle with oneDNN, and checks that their answers agree.

Run it with a Python that has Paddle. A ratio above 1 means that graphfuse is faster.
"""

import json
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from common import Failure, make_parser, model_in, paddle_config, print_row, run_process

Arrays = dict[str, NDArray[Any]]
TOLERANCE = 1e-3  # As in `graphfuse verify`.


def time_paddle(model: Path, feed: Path, threads: int, seconds: float) -> tuple[float, Arrays]:
    """The median in milliseconds, and the outputs."""
    from paddle import inference

    config = paddle_config(model)
    config.enable_mkldnn()
    config.set_cpu_math_library_num_threads(threads)
    predictor = inference.create_predictor(config)
    inputs = dict(np.load(feed))

    def run() -> Arrays:
        for name in predictor.get_input_names():
            predictor.get_input_handle(name).copy_from_cpu(inputs[name])
        predictor.run()
        return {name: predictor.get_output_handle(name).copy_to_cpu() for name in predictor.get_output_names()}

    run()
    outputs = run()
    times: list[float] = []
    end = time.perf_counter() + seconds
    while len(times) < 5 or time.perf_counter() < end:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times), outputs


def error_of(ours: Arrays, theirs: Arrays) -> float:
    """The largest difference, relative to the element's size plus the tensor's typical one."""
    worst = 0.0
    for (name, got), wanted in zip(ours.items(), theirs.values(), strict=True):
        if (got.dtype, got.shape) != (wanted.dtype, wanted.shape):
            raise Failure(f"{name} is {got.dtype}{got.shape}, and Paddle gives {wanted.dtype}{wanted.shape}")
        if np.array_equal(got, wanted):
            continue
        sizes = np.abs(wanted.astype("float64"))
        error = float(np.max(np.abs(got.astype("float64") - wanted) / (sizes + np.sqrt(np.mean(sizes**2)))))
        if got.dtype.kind != "f" or not error <= TOLERANCE:
            raise Failure(f"{name} differs from Paddle's by {error:.1e}")
        worst = max(worst, error)
    return worst


def compare(graphfuse: Path, model: Path, feed: Path, threads: int, seconds: float, rounds: int) -> list[str]:
    session = [model, "--inputs", feed, "--threads", threads]
    with tempfile.TemporaryDirectory() as folder:
        run_process(graphfuse, "run", *session, "--outputs", Path(folder, "outputs.npz"))
        outputs = dict(np.load(Path(folder, "outputs.npz")))
    our_times, their_times, errors = [], [], []
    for _ in range(rounds):
        report = run_process(graphfuse, "bench", *session, "--seconds", seconds, "--json").output
        our_times.append(json.loads(report)["median_ms"])
        # In a process that ends, so that Paddle's threads do not spin during our turn.
        with ProcessPoolExecutor(1) as process:
            turn = process.submit(time_paddle, model, feed, threads, seconds)
        if error := turn.exception():
            raise Failure(f"in Paddle: {error}".splitlines()[0])
        milliseconds, wanted = turn.result()
        their_times.append(milliseconds)
        errors.append(error_of(outputs, wanted))
    ours, theirs = statistics.median(our_times), statistics.median(their_times)
    return [f"{ours:.3f}", f"{theirs:.3f}", f"{theirs / ours:.2f}", f"{max(errors):.1e}"]


def main() -> int:
    parser = make_parser(__doc__)
    parser.add_argument("--feed", default="feed-0.npz", help="the inputs, in each folder")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=2, help="of timing, for each contender in each round")
    options = parser.parse_args()

    status = 0
    print_row(f"{options.feed}, threads: {options.threads}", ["graphfuse ms", "Paddle ms", "ratio", "error"])
    for folder in options.folders:
        model, feed = model_in(folder), folder / options.feed
        try:
            cells = compare(options.graphfuse, model, feed, options.threads, options.seconds, options.rounds)
        except Failure as failure:
            cells, status = [f"  failed: {failure}"], 1
        print_row(folder.name, cells)
    return status


if __name__ == "__main__":
    sys.exit(main())
