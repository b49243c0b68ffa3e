"""The simulated fleets that `why` is judged on, and the judging."""

import re
from collections import defaultdict

import pytest

from faults import Truth
from harness import fabricscope
from scenario import KINDS, invent, write
from scoring import Verdict, confusion_table, is_right, served
from traffic import carry

EVERY_KIND = range(len(KINDS))
SCRAPE_LABELS = {"job", "instance", "node"}


def series(seed):
    found = []
    write(invent(seed), lambda name, labels, _, values: found.append((name, labels, values)))
    return found


def test_every_name_and_label_is_the_daemons():
    reference = fabricscope("metrics", "--reference").stdout
    rows = re.findall(r"^\| `(\w+)` \| \w+ \| (.*?) \|", reference, re.MULTILINE)
    known = {name: set(labels.split(", ")) | SCRAPE_LABELS for name, labels in rows}
    written = defaultdict(set)
    for seed in EVERY_KIND:
        for name, labels, _ in series(seed):
            written[name].update(labels)
    for others in ("up", "DCGM_FI_PROF_SM_ACTIVE", "training_step_duration_seconds"):
        del written[others]
    assert set(written) - set(known) == set()
    assert {name: on - known[name] for name, on in written.items() if on - known[name]} == {}


def test_a_seed_always_gives_the_same_fleet():
    assert series(5) == series(5) != series(5 + len(KINDS))


def test_no_link_carries_more_than_its_speed():
    for seed in EVERY_KIND:
        fleet = invent(seed).fleet
        carry(fleet)
        for end in fleet.ports + [port for ports in fleet.switches.values() for port in ports]:
            width = end.levels.get("width", fleet.time.flat(1))
            for name in {"transmit_bytes", "receive_bytes"} & set(end.rates):
                load = [rate / share for rate, share in zip(end.rates[name], width)]
                minutes = zip(load, load[1:], load[2:], load[3:])
                assert max(map(sum, minutes)) / 4 < fleet.line_rate, seed


def test_a_dim_lane_shows_in_prometheus_and_its_whole_job_slows():
    dim, other = invent(0), invent(1)
    assert dim.kind == "dim_lane"
    end, place = dim.fleet.time.end, dim.truth.place
    with served([dim, other]) as prometheus:
        fall = "max_over_time({0}[45m] @ {1}) - min_over_time({0}[10m] @ {1})"
        fallen = prometheus.query(
            fall.format("fabric_optics_receive_margin_decibels", end) + " > 4"
        )
        assert place in [{name: port.labels[name] for name in place} for port in fallen]
        rate = "rate(fabric_rdma_transmit_bytes_total[10m] @ {})"
        kept = prometheus.query(f"{rate.format(end)} / {rate.format(end - 1500)}")
        assert len(kept) == len(dim.fleet.ports)
    own = {(port.node.name, port.device) for port in dim.fleet.job.ports}
    shares = [port.value for port in kept if (port.labels["node"], port.labels["device"]) in own]
    assert len(shares) == len(own) and max(shares) < 0.99


LINK = Truth("link", {"node": "a", "device": "mlx5_0"})
CONGESTION = Truth("congestion", {"slurm_job": "7"})


@pytest.mark.parametrize(
    "truth, cause, causes, right",
    [
        (LINK, "link", [LINK.place], True),
        (LINK, "pcie", [LINK.place], False),
        (LINK, "link", [{"node": "a", "device": "mlx5_1"}, LINK.place], False),
        (CONGESTION, "congestion", [{"culprits": [{"slurm_job": "7", "user": "u"}]}], True),
        (CONGESTION, "congestion", [{"culprits": [{"slurm_job": "8"}, CONGESTION.place]}], False),
        (CONGESTION, "congestion", [{"culprits": []}], False),
        (Truth("clean", {}), "clean", [], True),
        (Truth("clean", {}), "unknown", [], False),
    ],
)
def test_an_answer_needs_the_cause_and_the_place_first(truth, cause, causes, right):
    assert is_right(truth, {"cause": cause, "causes": causes}) == right


def test_the_table_keeps_a_wrong_place_off_its_diagonal():
    answers = [("link", True), ("link", True), ("link", False), ("congestion", False)]
    table = confusion_table([Verdict("", "link", *answer, "") for answer in answers])
    head, _, link = ([cell.strip() for cell in row.split("|")] for row in table.split("\n")[:3])
    cells = {name: cell for name, cell in zip(head, link) if cell}
    assert cells == {"truth": "link", "link": "2", "congestion": "1", "wrong place": "1"}
