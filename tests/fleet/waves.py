"""Quantities over a fleet's time, as one number for each scrape."""

import random
from collections.abc import Iterable
from operator import add, mul

Wave = list[float]
Level = Wave | float  # a number where it never changes

PERIOD_SECONDS = 600  # what is asked about
AFTER_SECONDS = 60  # Prometheus has gone on since
PAST_SECONDS = 2160  # before the period


def times(wave: Iterable[float], factor: float | Wave) -> Wave:
    if isinstance(factor, list):
        return list(map(mul, wave, factor))
    return [value * factor for value in wave]


def plus(wave: Wave, other: Wave) -> Wave:
    return list(map(add, wave, other))


def least(*waves: Wave) -> Wave:
    return [min(values) for values in zip(*waves)]


def blend(wave: Wave, at_zero: float, at_one: float) -> Wave:
    return [at_zero + (at_one - at_zero) * value for value in wave]


def switched(wave: Wave, off: float, on: float) -> Wave:
    return [on if value else off for value in wave]


class Timeline:
    """Seconds count from the start of the period, so those of the past are negative."""

    def __init__(self, chance: random.Random, end: int, interval: int) -> None:
        self._chance = chance
        self.end = end
        self.interval = interval
        self.seconds = range(-PAST_SECONDS, PERIOD_SECONDS + AFTER_SECONDS, interval)
        self._pools: dict[tuple[float, float], Wave] = {}

    def unix(self, second: float) -> float:
        return self.end - PERIOD_SECONDS + second

    def tick(self, second: float) -> int:
        return int(second + PAST_SECONDS) // self.interval

    def flat(self, level: float) -> Wave:
        return [level] * len(self.seconds)

    def between(self, start: float, end: float = 1e9, ramp: float = 1) -> Wave:
        """1 in that time, once it has risen for `ramp` seconds, and else 0."""
        return [min(1, (now - start) / ramp) if start < now <= end else 0 for now in self.seconds]

    def pulse(self, second: float) -> Wave:
        """The rate that makes one event, at that time."""
        wave = self.flat(0)
        wave[self.tick(second) + 1] = 1 / self.interval
        return wave

    def noise(self, sigma: float, density: float = 1) -> Wave:
        """Log-normal factors with a mean of 1, which are 0 in all but `density` of the scrapes."""
        if (sigma, density) not in self._pools:
            draw, mu = self._chance, -sigma * sigma / 2
            self._pools[sigma, density] = [
                draw.lognormvariate(mu, sigma) / density if draw.random() < density else 0
                for _ in range(5 * len(self.seconds))
            ]
        # Drawing each number anew would take most of a fleet's time.
        stride = self._chance.choice((1, 2, 3))
        start = self._chance.randrange((5 - stride) * len(self.seconds))
        cut = self._pools[sigma, density][start::stride][: len(self.seconds)]
        return cut[:: self._chance.choice((1, -1))]

    def polled(self, wave: Wave, seconds: int) -> Wave:
        """As scrapes show what is read only once in so many seconds."""
        every, held = max(1, seconds // self.interval), list(wave)
        for late in range(1, every):
            held[late::every] = wave[::every][: len(held[late::every])]
        return held
