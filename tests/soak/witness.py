"""What must be true of every scrape in a soak, and of all of them together."""

import http.client
import re
import statistics
import threading
import time
from collections.abc import Iterable
from typing import NamedTuple, Self

from harness import Scraped
from page import Page

LONGEST_SCRAPE_SECONDS = 1.0
# malloc keeps some of what the busiest moment so far needed.
MEMORY_SLACK_BYTES = 1 << 20

_COUNTED = re.compile(r"(?m)^# TYPE (\w+) (?:counter|histogram)$")


class Usage(NamedTuple):
    memory_bytes: float
    descriptors: float
    threads: float

    @classmethod
    def on(cls, page: Page) -> Self:
        names = "process_resident_memory_bytes", "process_open_fds", "process_threads"
        return cls(*(page.one(name).value for name in names))


def growth(rounds: list[Usage]) -> list[str]:
    """What stays, all through the last third of the rounds, above the most of the first third."""
    third = max(len(rounds) // 3, 1)
    early, late = zip(*rounds[:third]), zip(*rounds[-third:])
    slacks = Usage(MEMORY_SLACK_BYTES, 0, 0)
    return [
        f"{what} grew from {max(before)} to {min(after)}"
        for what, before, after, slack in zip(Usage._fields, early, late, slacks)
        if min(after) > max(before) + slack
    ]


class Counters:
    """Follows each counter from page to page. One that leaves a page may start again."""

    def __init__(self, resettable: Iterable[str]) -> None:
        """`resettable` are the label values of devices that are made anew, with counters at 0."""
        self._resettable = set(resettable)
        self._last: dict[tuple[str, str], float] = {}

    def fallen(self, page: Page) -> list[str]:
        families = set(_COUNTED.findall(page.text))
        now = {
            (sample.name, str(sample.labels)): sample.value
            for sample in page.samples
            if families & {sample.name, sample.name.rpartition("_")[0]}
            and self._resettable.isdisjoint(sample.labels.values())
        }
        last, self._last = self._last, now
        return [
            f"{''.join(series)} fell from {last[series]} to {value}"
            for series, value in now.items()
            if value < last.get(series, value)
        ]


class Witness:
    """Scrapes once a second, as a well-behaved client, and notes all that is wrong."""

    def __init__(self, daemon: Scraped, resettable: Iterable[str]) -> None:
        self.during = "the start"
        self.complaints: list[str] = []
        self.scrape_seconds: list[float] = []
        self._daemon = daemon
        self._counters = Counters(resettable)
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._watch)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()

    def summary(self) -> str:
        took = self.scrape_seconds
        return (
            f"{len(took)} scrapes: median {statistics.median(took):.3f} s, most {max(took):.3f} s"
        )

    def _watch(self) -> None:
        while not self._done.wait(1):
            self.complaints += [f"during {self.during}: {fault}" for fault in self.look()]

    def look(self) -> list[str]:
        try:
            start = time.monotonic()
            text = self._daemon.scrape_text()
            took = time.monotonic() - start
            # A Page refuses a broken line, and a series that is there twice.
            faults = self._counters.fallen(Page(text))
        except (AssertionError, OSError, http.client.HTTPException) as error:
            return [f"a scrape failed: {error!r}"]
        self.scrape_seconds.append(took)
        return faults + [f"a scrape took {took:.2f} s"] * (took > LONGEST_SCRAPE_SECONDS)
