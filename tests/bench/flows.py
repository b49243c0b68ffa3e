"""What the probes cost a program that posts, and how far the estimates are from what it posted.

It needs root and two processors. Only the programs that it starts are probed.
"""

import argparse
import math
import os
import signal
import statistics
import subprocess
import tempfile
import time
from contextlib import ExitStack
from itertools import count, pairwise
from pathlib import Path
from typing import NamedTuple

from harness import REPOSITORY, Daemon
from lab_verbs import build_poster

RATES = [1_000, 10_000, 50_000, 200_000, 1_000_000, 5_000_000]
# 50,000 posts a second on average: (period in seconds, share of it in which they are posted)
BURSTS = [(1.0, 0.1), (0.1, 0.1), (0.01, 0.1), (1.0, 0.02)]
CONTROL_SECONDS = 2
SIMULATE = REPOSITORY / "build/tests/bench/bench-flows-simulate"
DAEMON_CPU, POSTER_CPU = sorted(os.sched_getaffinity(0))[-2:]


class Run(NamedTuple):
    posts: float
    seconds: float
    longest_pause: float
    waited: float  # for its processor, which the daemon never has
    loss_at_probes: float
    counted: float = 0
    coverage: float = 1
    daemon_seconds: float = 0

    @property
    def rate(self) -> float:
        return self.posts / (self.seconds - self.waited)


class Stage:
    """The poster under a name of its own and, given a budget, a daemon that probes that name."""

    def __init__(self, stack: ExitStack, name: str, budget: str = "", *flags: str) -> None:
        self.program = build_poster(Path(stack.enter_context(tempfile.TemporaryDirectory())), name)
        self.numbers = count()
        self.daemon = None
        if budget:
            settings = [f"budget={budget}", f"commands={name}", "survey_interval=1s", *flags]
            words = [word for setting in settings for word in ("--set", f"flows.{setting}")]
            self.daemon = stack.enter_context(
                Daemon("--collectors", "flows", "--interval", "1s", *words)
            )

    def run(self, *arguments: float, env: dict[str, str] | None = None) -> Run:
        device = f"bench{next(self.numbers)}"
        command = ["taskset", "-c", POSTER_CPU, self.program, device, *arguments]
        with subprocess.Popen(
            list(map(str, command)), stdout=subprocess.PIPE, text=True, env=os.environ | (env or {})
        ) as poster:
            assert poster.stdout and poster.stdout.readline() == "ready\n"
            if self.daemon:
                before = self.daemon.scrape_until(
                    lambda page: page.value("fabric_flow_processes"), "the probe"
                )
            poster.send_signal(signal.SIGUSR1)
            if self.daemon:
                time.sleep(0.75 * arguments[1])
                during = self.daemon.scrape()
            run = Run(*map(float, poster.stdout.read().split()))
        if not self.daemon:
            return run
        cpu = "process_cpu_seconds_total"
        after = self.daemon.scrape_until(
            lambda page: not page.value("fabric_flow_processes"), "the last counts"
        )
        return run._replace(
            counted=sum(s.value for s in after.select("fabric_flow_messages_total", device=device)),
            coverage=during.one("fabric_flow_coverage_ratio").value,
            daemon_seconds=after.one(cpu).value - before.one(cpu).value,
        )


def error(runs: list[Run]) -> str:
    return f"{sum(run.counted for run in runs) / sum(run.posts for run in runs) - 1:+.1%}"


def pooled_rate(runs: list[Run]) -> float:
    return sum(run.posts for run in runs) / sum(run.seconds - run.waited for run in runs)


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def steady(stack: ExitStack, options: argparse.Namespace) -> None:
    flags = [f"mechanism={options.mechanism}"]
    bare = Stage(stack, "bare")
    governed = Stage(stack, "governed", "1%", *flags)
    always = Stage(stack, "always", "100%", *flags)
    env = {"STANDIN_STEPPED": "1"} if options.stepped else {}
    heading(
        *("posts/s", "noise", "loss, always probed", "loss, governed", "loss at the probes"),
        *("coverage", "error", "longest pause: unprobed; governed", "daemon's CPU"),
    )
    for rate in options.rates:
        seconds = options.seconds * (1 if rate == 50_000 else 0.4)
        controls = [bare.run(rate, CONTROL_SECONDS, env=env)]
        runs = []
        for _ in range(options.rounds):
            runs.append(governed.run(rate, seconds / options.rounds, env=env))
            controls.append(bare.run(rate, CONTROL_SECONDS, env=env))
        at_probes = statistics.mean(run.loss_at_probes for run in runs)
        pauses = (max(run.longest_pause for run in some) * 1e3 for some in (controls, runs))
        row(
            f"{rate:,}",
            f"{statistics.median(abs(1 - a.rate / b.rate) for a, b in pairwise(controls)):.2%}",
            f"{1 - always.run(rate, 2, env=env).rate / pooled_rate(controls):.1%}",
            f"{1 - pooled_rate(runs) / pooled_rate(controls):.2%}",
            "-" if math.isnan(at_probes) else f"{at_probes:.2%}",
            f"{statistics.mean(run.coverage for run in runs):.1%}",
            error(runs),
            "{:.1f} ms; {:.1f} ms".format(*pauses),
            f"{sum(run.daemon_seconds for run in runs) / seconds:.1%}",
        )


def bursts(stack: ExitStack, options: argparse.Namespace) -> None:
    stage = Stage(stack, "bursts", "1%", f"mechanism={options.mechanism}")
    heading("period", "burst", "posts/s in it", "error", "simulated minutes within 10%")
    for period, duty in options.burst or BURSTS:
        run = stage.run(50_000, options.seconds, period, duty)
        simulated = subprocess.check_output([SIMULATE, "50000", str(period), str(duty)], text=True)
        shape = f"{period:g} s", f"{period * duty * 1e3:g} ms", f"{50_000 / duty:,.0f}"
        row(*shape, error([run]), simulated.strip())


def paced(stack: ExitStack, options: argparse.Namespace) -> None:
    """A sender that makes up for delays, with no port counter to show that."""
    stage = Stage(stack, "paced", "1%", f"mechanism={options.mechanism}")
    heading("posts/s, kept to the clock", "error")
    for rate in (50_000, 200_000):
        row(f"{rate:,}", error([stage.run(rate, options.seconds / 10, env={"POSTER_PACED": "1"})]))


def main() -> None:
    parts = {part.__name__: part for part in (steady, bursts, paced)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--rates", nargs="+", type=int, default=RATES)
    parser.add_argument("--seconds", type=float, default=60, help="for the longest rows")
    parser.add_argument("--burst", nargs=2, type=float, action="append", metavar=("PERIOD", "DUTY"))
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument(
        "--stepped", action="store_true", help="a function that begins with no push"
    )
    parser.add_argument("--mechanism", choices=["auto", "perf"], default="auto")
    options = parser.parse_args()
    os.sched_setaffinity(0, {DAEMON_CPU})
    for name in options.parts:
        with ExitStack() as stack:
            parts[name](stack, options)


if __name__ == "__main__":
    main()
