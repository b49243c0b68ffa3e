"""How often `why` is right about simulated fleets, and how long it takes.

usage: tests/bench/run why accuracy [SEEDS]    such as 0-59 or 3,17,40-45; the default is 0-239
       tests/bench/run why look SEED           keeps a Prometheus with that fleet until Ctrl-C
       tests/bench/run why speed [NODES...]    of the job; the default is 16 and 1024

Seeds below 1000 are for tuning. The rest are held out, for the figures in the docs.
"""

import argparse
import multiprocessing
import re
import shlex
import signal
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path

from faults import Truth
from harness import BINARY, get
from history import Archive, History
from page import Page
from scenario import invent, write
from scoring import ask, confusion_table, is_right, judge, served, summary

TARGET_RIGHT, TARGET_BLAMED, TARGET_SECONDS = 0.95, 0.02, 5.0
ROUNDS = 3
SPEED_SEED = 0  # a dim lane
# What one would ask first by hand: one counter of every port, over the same period.
REFERENCE = "topk(5, rate(fabric_link_crc_errors_total[10m] @ {end}))"


def seeds(text: str) -> list[int]:
    ranges = [re.fullmatch(r"(\d+)(?:-(\d+))?", part) for part in text.split(",")]
    found = [n for r in ranges if r for n in range(int(r[1]), int(r[2] or r[1]) + 1)]
    if not all(ranges) or not found:
        raise argparse.ArgumentTypeError(f"{text!r} is not like 0-59 or 3,17,40-45")
    if len({seed % 1000 for seed in found}) < len(found):
        raise argparse.ArgumentTypeError("seeds that end in the same three digits share their day")
    return found


def accuracy(chosen: list[int]) -> bool:
    verdicts = list(judge(chosen))
    right = sum(verdict.right for verdict in verdicts)
    healthy = [verdict for verdict in verdicts if verdict.truth == "clean"]
    blamed = sum(verdict.answer not in ("clean", "unknown", "error") for verdict in healthy)
    print(confusion_table(verdicts), end="\n\n")
    print(f"Right: {right} of {len(verdicts)} simulated fleets, {right / len(verdicts):.1%}.")
    print(f"Healthy fleets blamed: {blamed} of {len(healthy)}, {blamed / (len(healthy) or 1):.1%}.")
    for verdict in verdicts:
        if not verdict.right:
            print(f"\n- {verdict.scenario}\n  answered {verdict.answer}: {verdict.said}")
    return right >= TARGET_RIGHT * len(verdicts) and blamed <= TARGET_BLAMED * len(healthy)


def look(seed: int) -> bool:
    scenario = invent(seed)
    with served([scenario]) as prometheus, suppress(KeyboardInterrupt):
        command = [str(BINARY), "why", "--prometheus", prometheus.url, *scenario.question()]
        print(scenario.describe(), shlex.join(command), sep="\n", flush=True)
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        signal.pause()
    return True


def load(folder: Path, nodes: int) -> tuple[list[str], Truth, int, int]:
    scenario = invent(SPEED_SEED, nodes)
    with History(folder) as history:
        write(scenario, history.add)
    return scenario.question(), scenario.truth, scenario.fleet.time.end, len(history)


def requests(prometheus: Archive) -> int:
    """Those to its API, by its own count."""
    lines = get(f"{prometheus.url}/metrics").body.decode().splitlines()
    name = "prometheus_http_requests_total"
    page = Page("\n".join(line for line in lines if line.startswith(name)))
    return int(sum(s.value for s in page.samples if s.labels["handler"].startswith("/api/")))


def median_seconds(action: Callable[[], object]) -> float:
    rounds = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        action()
        rounds.append(time.perf_counter() - start)
    return statistics.median(rounds)


def speed(nodes: int) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        # In a process of its own, whose memory is free again before Prometheus starts.
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as writer:
            question, truth, end, series = writer.submit(load, Path(folder), nodes).result()
        with Archive(Path(folder)) as prometheus:
            before = requests(prometheus)
            answer = ask(prometheus.url, question)
            queries = requests(prometheus) - before
            seconds = median_seconds(lambda: ask(prometheus.url, question))
            peer = median_seconds(lambda: prometheus.query(REFERENCE.format(end=end)))
    right = is_right(truth, answer)
    cells = [f"{nodes:,}", f"{series:,}", queries, f"{seconds:.2f}", f"{peer:.3f}"]
    cells += [
        f"{seconds / peer:.0f}",
        "right" if right else f"wrong: {answer['cause']} {summary(answer)}",
    ]
    print("|", " | ".join(map(str, cells)), "|", flush=True)
    return right and seconds < TARGET_SECONDS


def main() -> bool:
    parser = argparse.ArgumentParser(usage=__doc__.partition("usage: ")[2])
    commands = parser.add_subparsers(dest="command", required=True, prog="tests/bench/run why")
    commands.add_parser("accuracy").add_argument("seeds", type=seeds, nargs="?", default="0-239")
    commands.add_parser("look").add_argument("seed", type=int)
    commands.add_parser("speed").add_argument("nodes", type=int, nargs="*", default=[16, 1024])
    arguments = parser.parse_args()
    if arguments.command == "accuracy":
        return accuracy(arguments.seeds)
    if arguments.command == "look":
        return look(arguments.seed)
    if min(arguments.nodes) < 2:
        parser.error("a job has two nodes or more")
    print("| nodes | series | queries | `why`, s | one plain query, s | ratio | answer |")
    print("|---" * 7 + "|")
    return all([speed(nodes) for nodes in arguments.nodes])


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
