"""Times `graphfuse bench` beside OpenVINO, onnxruntime and Paddle with oneDNN, at float32.

Each answer is compared with that of the model's stock runtime with its passes off. A peer counts where it is installed,
runs the model and is right. A ratio is the best peer's time over ours, so above 1 graphfuse is faster.
"""

import argparse
import json
import os
import statistics
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from chart import draw_ratios
from common import Failure, make_parser, model_in, print_row, run_process

TOLERANCE = 1e-3  # As in `graphfuse verify`.
FIGURES = ("median_ms", "p99_ms", "first_answer_ms")
Figures = dict[str, float]


def check(answer: Path, reference: Path) -> None:
    """Errors are relative to the element's size plus the tensor's typical one."""
    for got, wanted in zip(np.load(answer).values(), np.load(reference).values(), strict=True):
        if got.shape != wanted.shape:
            raise Failure(f"an output has the shape {got.shape}, not {wanted.shape}")
        if np.array_equal(got, wanted):
            continue
        sizes = np.abs(wanted.astype("float64"))
        error = float(np.max(np.abs(got.astype("float64") - wanted) / (sizes + np.sqrt(np.mean(sizes**2)))))
        if got.dtype.kind != "f" or not error <= TOLERANCE:
            raise Failure(f"an output is off by {error:.1e}")


def varied_feeds(feed: Path, axes: Sequence[str], count: int, folder: Path) -> list[Path]:
    """The feed's arrays, cut or repeated to seeded sizes. An axis is given as AXIS=LOW:HIGH:STEP."""
    random = np.random.default_rng(0)
    arrays = dict(np.load(feed))
    paths = [folder / f"varied-{i}.npz" for i in range(count)]
    for path in paths:
        varied = arrays
        for text in axes:
            axis, low, high, step = map(int, text.replace("=", ":").split(":"))
            positions = np.arange(random.choice(range(low, high + 1, step)))
            varied = {name: array.take(positions, axis, mode="wrap") for name, array in varied.items()}
        np.savez(path, **varied)
    return paths


class Contest:
    """One model and its feeds."""

    def __init__(self, folder: Path, options: argparse.Namespace, scratch: Path) -> None:
        self.options, self.model = options, model_in(folder)
        self.answer, self.reference = scratch / "answer.npz", scratch / "reference.npz"
        feed = folder / options.feed
        self.feeds = varied_feeds(feed, options.vary, options.shapes, scratch) if options.vary else [feed]
        self.stock = "onnxruntime" if self.model.suffix == ".onnx" else "Paddle"
        self.timing = [word for feed in self.feeds for word in ("--inputs", feed)]
        self.timing += ["--seconds", options.seconds, "--runs", options.runs]

    def run_peer(self, peer: str, *arguments: object) -> Figures:
        is_program_desc = "Paddle" in peer and self.model.suffix != ".json"
        python = self.options.paddle2_python if is_program_desc else sys.executable
        script = Path(__file__).with_name("peer_runtime.py")
        return self.measure(python, script, peer, self.model, *arguments)

    def measure(self, *command: object) -> Figures:
        process = run_process(*command, "--threads", self.options.threads)
        report = json.loads(process.output[process.output.rfind("\n{") + 1 :])
        return {name: report[name] for name in (*FIGURES, "peak_mb") if name in report}

    def turn(self, contender: str) -> Figures:
        """Each turn is a process of its own, so that nobody's threads spin during another's."""
        if contender == "graphfuse":
            session = [self.model, "--json", *(["--no-avx512"] if self.options.no_avx512 else [])]
            self.measure(self.options.graphfuse, "run", *session, "--inputs", self.feeds[0], "--outputs", self.answer)
            figures = self.measure(self.options.graphfuse, "bench", *session, *self.timing)
        else:
            figures = self.run_peer(contender, *self.timing, "--outputs", self.answer)
        check(self.answer, self.reference)
        return figures

    def run(self) -> dict[str, Figures]:
        """The median of each contender's rounds."""
        self.run_peer(f"plain-{self.stock}", "--inputs", self.feeds[0], "--outputs", self.reference)
        peers = ["OpenVINO"] if self.options.no_avx512 else ["OpenVINO", self.stock]
        rounds: dict[str, list[Figures]] = {name: [] for name in ["graphfuse", *peers]}
        for _ in range(self.options.rounds):
            for name in list(rounds):
                try:
                    rounds[name].append(self.turn(name))
                except Failure:
                    if name == "graphfuse":
                        raise
                    del rounds[name]
        if len(rounds) == 1:
            raise Failure("no peer gives the right answer")
        return {
            name: {figure: statistics.median(turn[figure] for turn in turns) for figure in turns[0]}
            for name, turns in rounds.items()
        }


def parse_options() -> argparse.Namespace:
    parser = make_parser(__doc__)
    parser.add_argument("--feed", default="feed-0.npz", help="the inputs, in each folder")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=2, help="of timing, for each contender in each round")
    parser.add_argument("--runs", type=int, default=5, help="the least number of calls in that time")
    parser.add_argument("--vary", action="append", metavar="AXIS=LOW:HIGH:STEP", help="changes size from call to call")
    parser.add_argument("--shapes", type=int, default=100, help="how many feeds --vary draws")
    parser.add_argument(
        "--no-avx512", action="store_true", help="limits graphfuse and OpenVINO, the only peer, to AVX2"
    )
    parser.add_argument("--paddle2-python", default=sys.executable, help="the Python whose Paddle runs .pdmodel files")
    parser.add_argument("--chart", type=Path, metavar="FILE.svg", help="draws the ratios of the medians")
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    if options.no_avx512:
        os.environ["ONEDNN_MAX_CPU_ISA"] = "AVX2"
    print_row(
        f"{options.feed}, threads: {options.threads}",
        ["ms", "best peer", "its ms", "ratio", "of p99", "first ms", "its ratio", "peak MB"],
    )
    ratios: dict[str, float] = {}
    for folder in options.folders:
        try:
            with tempfile.TemporaryDirectory() as scratch:
                peers = Contest(folder, options, Path(scratch)).run()
        except Failure as failure:
            print_row(folder.name, [f"  failed: {failure}"])
            continue
        ours = peers.pop("graphfuse")
        best = min(peers, key=lambda name: peers[name]["median_ms"])
        median, p99, first = (min(peer[figure] for peer in peers.values()) / ours[figure] for figure in FIGURES)
        ratios[folder.name] = median
        speed = [f"{ours['median_ms']:.3f}", best, f"{peers[best]['median_ms']:.3f}", f"{median:.2f}", f"{p99:.2f}"]
        print_row(folder.name, [*speed, f"{ours['first_answer_ms']:.0f}", f"{first:.2f}", f"{ours['peak_mb']:.0f}"])
    if ratios:
        print_row("geometric mean", ["", "", "", f"{statistics.geometric_mean(ratios.values()):.2f}"])
        if options.chart:
            options.chart.write_text(draw_ratios(ratios))
    return int(len(ratios) < len(options.folders))


if __name__ == "__main__":
    sys.exit(main())
