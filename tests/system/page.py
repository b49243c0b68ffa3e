"""A page of metrics, parsed strictly enough that a broken or repeated line fails the test."""

import re
from typing import NamedTuple

_LABEL = r'(\w+)="((?:[^"\\\n]|\\["\\n])*)"'
_LINE = re.compile(rf"(?P<name>\w+)(?:\{{(?P<labels>{_LABEL}(?:,{_LABEL})*)\}})? (?P<value>\S+)")


class Sample(NamedTuple):
    name: str
    labels: dict[str, str]
    value: float  # an int where the page has one, so that 64-bit counts compare exactly


def _unescape(text: str) -> str:
    return re.sub(r"\\(.)", lambda match: "\n" if match[1] == "n" else match[1], text)


def _parse(line: str) -> Sample:
    match = _LINE.fullmatch(line)
    assert match, f"not a sample: {line!r}"
    labels = {name: _unescape(text) for name, text in re.findall(_LABEL, match["labels"] or "")}
    value = match["value"]
    return Sample(match["name"], labels, int(value) if value.isdigit() else float(value))


class Page:
    def __init__(self, text: str) -> None:
        self.text = text
        lines = [line for line in text.split("\n") if line and not line.startswith("#")]
        self.samples = [_parse(line) for line in lines]
        keys = {(sample.name, frozenset(sample.labels.items())) for sample in self.samples}
        assert len(keys) == len(self.samples), "a series is on the page twice"

    def names(self) -> set[str]:
        return {sample.name for sample in self.samples}

    def select(self, name: str, /, **labels: object) -> list[Sample]:
        """The series of that name that have at least these labels."""
        return [
            sample
            for sample in self.samples
            if sample.name == name
            and all(sample.labels.get(key, "") == str(value) for key, value in labels.items())
        ]

    def one(self, name: str, /, **labels: object) -> Sample:
        found = self.select(name, **labels)
        assert len(found) == 1, f"{len(found)} series are {name}{labels}"
        return found[0]

    def value(self, name: str, /, **labels: object) -> float | None:
        """The value of the one such series, or None if there is none."""
        return self.one(name, **labels).value if self.select(name, **labels) else None

    def by(self, label: str, name: str, /, **labels: object) -> dict[str, float]:
        """The values of such series, keyed by one label."""
        return {found.labels[label]: found.value for found in self.select(name, **labels)}
