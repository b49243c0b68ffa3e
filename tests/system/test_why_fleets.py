"""`why` on one simulated fleet of each kind. `tests/bench/run why look SEED` serves any of them."""

import pytest

from faults import FAULTS, NO_FAULTS
from scenario import invent
from scoring import ask, is_right, served

# Of each kind's first five seeds, the one with the fewest ports.
SEEDS = (0, 1, 86, 31, 88, 117, 6, 7, 120, 93, 94, 39, 12, 97, 98, 15, 128, 45, 102, 19, 104)
SEEDS += (21, 50, 23)


@pytest.fixture(scope="module")
def fleets():
    scenarios = {scenario.kind: scenario for scenario in map(invent, SEEDS)}
    with served(list(scenarios.values())) as prometheus:
        yield prometheus.url, scenarios


@pytest.mark.parametrize("kind", FAULTS | NO_FAULTS)
def test_the_first_answer_has_the_cause_and_its_place(fleets, kind):
    url, scenarios = fleets
    answer = ask(url, scenarios[kind].question())
    assert is_right(scenarios[kind].truth, answer), (scenarios[kind].describe(), answer["causes"])
