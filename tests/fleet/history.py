"""Series in, and a real Prometheus that holds them out.

    with History(folder) as history:
        scrapes = Scrapes([start + 15 * n for n in range(120)], failed={40, 41})
        history.add("fabric_link_up", {"node": "gpu-001"}, scrapes, 1)
        history.add("fabric_link_crc_errors_total", {"node": "gpu-001"}, scrapes, range(120))
    with Archive(folder) as prometheus:
        prometheus.query(f"fabric_link_up @ {start + 600}")

A History is written as one block of Prometheus's own storage, so no sample is parsed or ingested,
and a target's equal constants or tuples share their bytes. A folder may have many histories.
"""

import json
import secrets
import subprocess
from array import array
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Self, cast
from weakref import WeakKeyDictionary

import tsdb
from lab import free_port, wait_until
from prometheus import Prometheus

STALE = 0x7FF0000000000002  # what Prometheus stores when a scrape no longer has a series
CHUNK_SAMPLES = 120
SEGMENT_BYTES = 512 << 20

# One value for all scrapes, or one for each, with None where the page did not have the series.
Values = float | Sequence[float | None]


class _Span(NamedTuple):
    """The samples of one chunk."""

    first: int
    last: int
    times: list[str]
    picks: list[int]  # each one's scrape, or -1 for the mark of staleness


class Scrapes:
    """When one target was scraped, in Unix seconds, and which of those scrapes failed."""

    def __init__(self, seconds: Sequence[float], failed: Collection[int] = ()) -> None:
        self.milliseconds = [round(second * 1000) for second in seconds]
        if sorted(set(self.milliseconds)) != self.milliseconds:
            raise ValueError("the times of scrapes must rise")
        self._failed = frozenset(failed)
        self._spans: dict[frozenset[int], list[_Span]] = {}

    def spans(self, absent: frozenset[int]) -> list[_Span]:
        if absent not in self._spans:
            missing = absent | self._failed | {-1}
            kept = [n for n in range(len(self.milliseconds)) if not {n, n - 1} <= missing]
            self._spans[absent] = []
            for at in range(0, len(kept), CHUNK_SAMPLES):
                scrapes = kept[at : at + CHUNK_SAMPLES]
                times = [self.milliseconds[n] for n in scrapes]
                picks = [-1 if n in missing else n for n in scrapes]
                self._spans[absent].append(_Span(times[0], times[-1], tsdb.time_bits(times), picks))
        return self._spans[absent]


class History:
    def __init__(self, folder: Path) -> None:
        self._name = "0" + secrets.token_hex(13)[1:].upper()  # which is a valid ULID
        self._block = folder / "data" / self._name
        (self._block / "chunks").mkdir(parents=True)
        self._segments = 0
        self._open_segment()
        self._series: dict[tsdb.Pairs, bytes] = {}
        self._pairs: dict[tuple[str, str], tuple[str, str]] = {}
        self._shared: WeakKeyDictionary[Scrapes, dict[Values, bytes]] = WeakKeyDictionary()
        self._times: set[int] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self._segment.close()
        if failure:
            return
        with open(self._block / "index", "wb") as index:
            tsdb.write_index(index, self._series)
        meta = {
            "version": 1,
            "ulid": self._name,
            "minTime": min(self._times),
            "maxTime": max(self._times) + 1,
            "stats": {"numSeries": len(self)},
            "compaction": {"level": 1, "sources": [self._name]},
        }
        (self._block / "meta.json").write_text(json.dumps(meta))

    def __len__(self) -> int:
        return len(self._series)

    def add(self, name: str, labels: Mapping[str, str], scrapes: Scrapes, values: Values) -> None:
        """A label with no value is left out, as Prometheus has it."""
        once = self._pairs.setdefault  # a million series have few different pairs
        pairs = tuple(sorted([once(p, p) for p in (("__name__", name), *labels.items()) if p[1]]))
        if pairs in self._series:
            raise ValueError(f"{name}{dict(labels)} was added before")
        if not isinstance(values, (int, float, tuple)):
            chunks = self._write(scrapes, values)
        elif not (chunks := self._shared.setdefault(scrapes, {}).get(values, b"")):
            each = values if isinstance(values, tuple) else [values] * len(scrapes.milliseconds)
            chunks = self._shared[scrapes][values] = self._write(scrapes, each)
        if chunks:
            self._series[pairs] = chunks

    def _open_segment(self) -> None:
        self._segments += 1
        self._segment = open(self._block / "chunks" / f"{self._segments:06}", "wb")
        self._offset = self._segment.write(tsdb.CHUNKS_HEADER)

    def _write(self, scrapes: Scrapes, values: Sequence[float | None]) -> bytes:
        if len(values) != len(scrapes.milliseconds):
            raise ValueError(f"{len(values)} values for {len(scrapes.milliseconds)} scrapes")
        absent: frozenset[int] = frozenset()
        try:
            numbers = array("d", cast(Sequence[float], values))
        except TypeError:
            absent = frozenset(n for n, value in enumerate(values) if value is None)
            numbers = array("d", [value or 0 for value in values])
        words = [*array("Q", numbers.tobytes()), STALE]
        if self._offset > SEGMENT_BYTES:
            self._segment.close()
            self._open_segment()
        chunks = []
        for span in scrapes.spans(absent):
            chunks.append((span.first, span.last, (self._segments - 1) << 32 | self._offset))
            self._offset += self._segment.write(
                tsdb.chunk(span.times, [words[n] for n in span.picks])
            )
            self._times.update((span.first, span.last))
        return tsdb.chunk_list(chunks) if chunks else b""


class Archive(Prometheus):
    """It serves the histories that the folder has by now, scrapes nothing and has no rules."""

    def __init__(self, folder: Path, *flags: str) -> None:
        (folder / "prometheus.yml").write_text("{}")
        address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{address}"
        untouched = ["--storage.tsdb.retention.time=100y", "--storage.tsdb.max-block-duration=2h"]
        command = ["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data"]
        command += [f"--web.listen-address={address}", *untouched, *flags]
        log = folder / "prometheus.log"
        with open(log, "w") as errors:
            self._process = subprocess.Popen(
                ["setpriv", "--pdeathsig", "KILL", *command], cwd=folder, stderr=errors
            )
        wait_until(
            lambda: "ready to receive" in log.read_text() or self._process.poll() is not None,
            "Prometheus",
            120,
        )
        if self._process.poll() is not None:
            raise RuntimeError(f"Prometheus ended:\n{log.read_text()}")
