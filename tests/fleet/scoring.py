"""Asks `why` about simulated fleets, and judges its first answer."""

import json
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from faults import Truth
from harness import BINARY
from history import Archive, History
from scenario import Scenario, invent, write

CAUSES = ("link", "congestion", "pause_storm", "switch_drops", "pcie", "setting", "gpu", "clean")
ANSWERS = (*CAUSES, "unknown", "error")
BATCH = 28  # the fleets that one Prometheus holds


class Verdict(NamedTuple):
    scenario: str  # in words
    truth: str
    answer: str
    right: bool
    said: str


@contextmanager
def served(scenarios: Sequence[Scenario]) -> Iterator[Archive]:
    with tempfile.TemporaryDirectory() as folder:
        for scenario in scenarios:
            with History(Path(folder)) as history:
                write(scenario, history.add)
        with Archive(Path(folder)) as prometheus:
            yield prometheus


def ask(url: str, question: list[str]) -> dict[str, Any]:
    command = [str(BINARY), "why", "--prometheus", url, *question, "--json"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    if done.returncode not in (0, 1, 3) or not done.stdout:
        return {"cause": "error", "causes": [{"summary": done.stderr.strip()}]}
    return dict(json.loads(done.stdout))


def summary(answer: dict[str, Any]) -> str:
    return str(answer["causes"][0]["summary"]) if answer["causes"] else ""


def is_right(truth: Truth, answer: dict[str, Any]) -> bool:
    """Only the first cause counts, and of its culprits only the first."""
    if answer["cause"] != truth.cause:
        return False
    named = (answer["causes"] or [{}])[0]
    if truth.cause == "congestion":
        named = (named["culprits"] or [{}])[0]
    return all(named.get(field) == value for field, value in truth.place.items())


def judge(seeds: Sequence[int]) -> Iterator[Verdict]:
    for at in range(0, len(seeds), BATCH):
        scenarios = [invent(seed) for seed in seeds[at : at + BATCH]]
        with served(scenarios) as prometheus:
            for scenario in scenarios:
                answer, truth = ask(prometheus.url, scenario.question()), scenario.truth
                right, said = is_right(truth, answer), summary(answer)
                yield Verdict(scenario.describe(), truth.cause, answer["cause"], right, said)


def confusion_table(verdicts: Sequence[Verdict]) -> str:
    """A row for each truth, a column for each answer, and one for a right cause wrongly placed."""
    columns = [*ANSWERS, "wrong place"]
    cells = Counter(
        (v.truth, "wrong place" if v.answer == v.truth and not v.right else v.answer)
        for v in verdicts
    )
    rows = [["truth", *columns], ["---"] * (1 + len(columns))]
    rows += [[truth, *(str(cells[truth, name] or "") for name in columns)] for truth in CAUSES]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
