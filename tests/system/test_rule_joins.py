"""The recording rules, under each way of scraping. A join that fails, fails the case."""

import pytest

from rule_cases import LLAMA, SCRAPES, SLURM, Fleet

pytestmark = pytest.mark.parametrize("scrape", SCRAPES)

ML = {"owner": "ml/Job/llama", "namespace": "ml", "workload": "Job/llama"}
JOB = {"owner": "slurm:4711", "slurm_job": "4711"}


def link(node, switch="", switch_port="", serial="", netdev="eth0"):
    labels = {"node": node, "device": "d0", "port": "1", "netdev": netdev}
    module = {"module_serial": serial, "module_part": serial and "DR4"}
    return labels | {"switch": switch, "switch_port": switch_port} | module, 1


def test_every_link_is_there_once_with_what_is_known_of_it(scrape, tmp_path):
    fleet = Fleet(14, step=2, scrape=scrape)
    fleet.port("whole").hears("leaf", "1").holds("A")
    fleet.port("whole", "vf", parent="d0")
    fleet.port("bare")
    fleet.port("copper").hears("leaf", "2")
    fleet.port("unheard").holds("B")
    fleet.port("infiniband", netdev="").hears("quantum", "7")
    fleet.port("two").hears("a-host", "eth9", kind="host").hears("leaf", "3")
    fleet.port("twice").hears("leaf", "4").hears("leaf", "4", protocol="cdp")
    fleet.port("forgotten").hears("leaf", "5", end=1)
    fleet.port("dark").hears("leaf", "6", end=1).goes_down(1)
    bond = fleet.port("bond", netdev="bond0")
    bond.hears("left", "1", netdev="m0").holds("L", netdev="m0")
    bond.hears("right", "1", netdev="m1").holds("R", netdev="m1")

    # These changed while Prometheus was restarting, so it still has what was there before.
    moved = fleet.port("moved").hears("old", "1", end=13, abandoned="yes").holds("NEW", start=13)
    moved.link.gauge("fabric_neighbor_info", 1, 13, kind="switch", switch="new", switch_port="1")
    moved.link.gauge("fabric_optics_info", end=13, serial="OLD", abandoned="yes")
    moved.link.gauge("link:fabric_module:info", end=13, module_serial="OLDER", abandoned="yes")
    moved.link.gauge("link:fabric_neighbor:timestamp", 700, end=13, switch="x", abandoned="yes")

    fleet.gives(
        "link:fabric_link:info",
        [
            link("whole", "leaf", "1", "A"),
            link("bare"),
            link("copper", "leaf", "2"),
            link("unheard", serial="B"),
            link("infiniband", "quantum", "7", netdev=""),
            link("two", "leaf", "3"),
            link("twice", "leaf", "4"),
            link("forgotten"),
            link("dark", "leaf", "6"),
            link("bond", "left", "1", "L", "m0"),
            link("bond", "right", "1", "R", "m1"),
            link("moved", "new", "1", "NEW"),
        ],
    )
    fleet.check(tmp_path)


def test_a_job_is_a_pod_or_a_slurm_job_and_never_the_daemon(scrape, tmp_path):
    fleet = Fleet(2, scrape=scrape)
    shared = fleet.port("shared").runs(LLAMA).runs(LLAMA | {"pod": "llama-1"}).runs(SLURM)
    shared.runs({"unit": "opensm.service", "user": "root"}).runs({"command": "[nvme_rdma]"})
    shared.runs({"namespace": "monitoring", "pod": "fabricscope-x", "container": "fabricscope"})
    fleet.port("sriov", "vf", parent="d0").runs(LLAMA)
    fleet.port("nameless").runs(LLAMA | {"workload": ""})
    fleet.port("ucx").carries(1e5).gauge("fabric_owner_contexts", port="", **SLURM)
    fleet.port("opened").gauge("fabric_owner_contexts", port="", **SLURM)
    for owner in LLAMA, SLURM, {"command": "Xorg", "user": "root"}:
        fleet.gpu("shared", 0).gauge("fabric_gpu_owner_info", **owner)

    on = {"device": "d0", "via": "d0"}
    fleet.gives(
        "device:fabric_job:info",
        [
            (on | ML | {"node": "shared"}, 1),
            (on | JOB | {"node": "shared"}, 1),
            (on | ML | {"node": "sriov", "via": "vf"}, 1),
            (on | {"node": "nameless", "owner": "ml", "namespace": "ml"}, 1),
            (on | JOB | {"node": "ucx"}, 1),
        ],
    )
    gpu = fleet.gpu("shared", 0).labels
    fleet.gives("gpu:fabric_job:info", [(gpu | ML, 1), (gpu | JOB, 1)])
    fleet.check(tmp_path)


def test_rates_take_the_counters_that_a_port_has(scrape, tmp_path):
    fleet = Fleet(5, scrape=scrape)
    roce = fleet.port("roce").has_ber(2**-30).counter("fabric_rdma_transmit_bytes_total", 1e9)
    roce.link.counter("fabric_link_transmit_bytes_total", 25e9)
    roce.link.gauge("fabric_link_speed_bytes_per_second", 50e9)
    infiniband = fleet.port("ib", netdev="").counter("fabric_rdma_receive_bytes_total", 12.5e9)
    infiniband.gauge("fabric_mlxlink_bit_error_ratio", 0, stage="effective")
    infiniband.gauge("fabric_mlxlink_bit_error_ratio", 1e-6, stage="raw")
    soft = fleet.port("soft").carries(1000).counter("fabric_rdma_retransmits_total", 4).loses(2)
    for port in roce, infiniband, soft:
        port.gauge("fabric_rdma_port_speed_bytes_per_second", 50e9)

    fleet.gives(
        "link:fabric_utilization:ratio1m",
        [
            (roce.link.labels | {"direction": "transmit"}, 0.5),
            (infiniband.labels | {"direction": "receive"}, 0.25),
        ],
    )
    fleet.gives(
        "round(link:fabric_ber:ratio5m * 2^30)", [(roce.link.labels, 1), (infiniband.labels, 1074)]
    )
    fleet.gives("port:fabric_loss:ratio1m", [(soft.labels, 0.004)])
    fleet.check(tmp_path)


def test_a_page_outlasts_every_duplicate(scrape, tmp_path):
    """Two jobs and two neighbours, what a restart leaves, and a daemon that is there twice."""
    fleet = Fleet(4, scrape=scrape)
    port = fleet.port("a").runs(LLAMA).runs(SLURM).damages().loses().has_ber(1e-9)
    port.hears("leaf", "1").hears("stray", "1", kind="host").holds("S1")
    port.link.gauge("fabric_optics_info", end=0.5, serial="S1", firmware="old", abandoned="yes")
    port.link.gauge("link:fabric_link:info", end=0.5, module_serial="S1", abandoned="yes")
    fleet.node("sflow", switch="leaf", switch_port="1").counter(
        "fabric_switch_port_fcs_errors_total", 3
    )
    for (name, labels), at in list(fleet.series.items()):
        if ":" not in name:
            successor = {"instance": "successor"} | ({"pod": "next"} if scrape == "stamped" else {})
            fleet.series[name, tuple((successor | dict(labels)).items())] = at

    where = port.labels | {"switch": "leaf", "switch_port": "1"}
    for job, why in (ML, "--workload ml/Job/llama"), (JOB, "--slurm-job 4711"):
        summary = f"{job['owner']} is hurt by the link of a d0/1 to leaf 1, module S1: errors"
        fleet.fires("FabricJobOnBadLink", where | job, summary, why)
    fleet.gives("port:fabric_packets:rate1m", [(port.labels, 1e5)])
    fleet.gives(
        "sum by (signal) (link:fabric_errors:rate1m)",
        [({"signal": "crc"}, 5), ({"signal": "switch_fcs"}, 3)],
    )
    fleet.check(tmp_path)
