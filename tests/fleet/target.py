"""One target of Prometheus: when its scrapes come and fail, and how its counters are read."""

from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from operator import mul

from fleet import Fleet, Labels
from history import Scrapes, Values
from waves import PAST_SECONDS, PERIOD_SECONDS, Wave

Add = Callable[[str, Labels, Scrapes, Values], None]
PASS_SECONDS = 5  # the daemon serves what it read last
DAY = 86400


def only(values: Sequence[float] | float, when: Wave | None) -> Values:
    """A series that is on the page only at some times."""
    if when is None:
        return values
    if isinstance(values, Sequence):
        return [value if there else None for value, there in zip(values, when)]
    return [values if there else None for there in when]


class Target:
    def __init__(self, fleet: Fleet, add: Add, job: str, instance: str, node: str = "") -> None:
        chance, time = fleet.chance, fleet.time
        self._add, self._labels = add, {"job": job, "instance": instance, "node": node}
        ticks = len(time.seconds)
        phase = chance.uniform(0, time.interval - 1)
        # Prometheus rounds away a jitter of 2 ms, and keeps what is more.
        late = [0.02 * value for value in time.noise(0.6, density=0.2)]
        self.seconds = [time.unix(now) + phase + by for now, by in zip(time.seconds, late)]
        self.skew = chance.choice((-1, 1)) * fleet.spread(2, 120) if chance.random() < 0.03 else 0

        # Where a scrape comes just as a pass ends, it gets now that pass and now the one before.
        ages = [chance.uniform(0, PASS_SECONDS)] * ticks
        if chance.random() < 0.08:
            ages = [PASS_SECONDS * bool(value) for value in time.noise(0.6, density=0.2)]
        self.read_at = [second - age for second, age in zip(self.seconds, ages)]
        self._spans = [0.0, *(b - a for a, b in zip(self.read_at, self.read_at[1:]))]

        self.failed: set[int] = set()
        if chance.random() < 0.12:
            first = chance.randrange(ticks)
            self.failed.update(range(first, first + chance.randint(1, 60 // time.interval)))
        self.restart = 0  # the first scrape after it, if there is one
        if chance.random() < 0.06:
            self.restart = time.tick(chance.uniform(60 - PAST_SECONDS, PERIOD_SECONDS))
            self.failed.add(self.restart - 1)
        self.uptime = chance.uniform(3, 40) * DAY
        self._scrapes = Scrapes(self.seconds, self.failed)
        up = [float(tick not in self.failed) for tick in range(ticks)]
        add("up", self._labels, Scrapes(self.seconds) if self.failed else self._scrapes, up)

    def gauge(self, name: str, labels: Labels, values: Values = 1) -> None:
        self._add(name, labels | self._labels, self._scrapes, values)

    def total(self, rate: Iterable[float], old: float = 0, reset: int = 0, unit: float = 1) -> Wave:
        """The readings of a counter of whole `unit`s, which starts anew at the scrape `reset`."""
        steps = list(map(mul, rate, self._spans))
        sums = list(accumulate(steps[: reset or None], initial=old // unit * unit + unit / 2))[1:]
        if reset:
            sums += accumulate(steps[reset:])
        return [value // unit * unit for value in sums]

    def counter(
        self, name: str, labels: Labels, rate: Wave | None, old: float = 0, reset: int = 0
    ) -> None:
        if rate is None and not (reset and old):
            self.gauge(name, labels, int(old))
            return
        unit = 1e-6 if name.endswith("_seconds_total") else 1
        self.gauge(name, labels, self.total(rate or [0] * len(self._spans), old, reset, unit))
