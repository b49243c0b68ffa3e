"""pytest's view of the lab. A machine boots, and a module is built, only when a test asks."""

from collections.abc import Iterator

import pytest

from lab import Lab


def _boot(systemd: bool) -> Iterator[Lab]:
    with Lab(systemd=systemd) as machine:
        machine.run("tests/lab/two-rails")
        yield machine


@pytest.fixture(scope="session")
def lab() -> Iterator[Lab]:
    """A plain guest with two-rails up."""
    yield from _boot(systemd=False)


@pytest.fixture(scope="session")
def systemd_lab() -> Iterator[Lab]:
    """A guest with systemd as PID 1 and two-rails up."""
    yield from _boot(systemd=True)


@pytest.fixture(autouse=True)
def _stop_lab_processes(request: pytest.FixtureRequest) -> Iterator[None]:
    """Kill what a test left in the background, but not what a wider fixture started before it."""
    names = {"lab", "systemd_lab"}.intersection(request.fixturenames)
    machines: list[Lab] = [request.getfixturevalue(name) for name in names]
    counts = [len(machine.processes) for machine in machines]
    yield
    for machine, count in zip(machines, counts):
        machine.stop_processes(keep=count)
