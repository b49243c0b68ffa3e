"""Each alert, where it must fire and where it nearly must. In every case all others are quiet."""

import re

import pytest

from harness import REPOSITORY
from rule_cases import ALERTS, LLAMA, SLURM, Fleet

ML = {"owner": "ml/Job/llama", "namespace": "ml", "workload": "Job/llama"}
JOB = {"owner": "slurm:4711", "slurm_job": "4711"}
WHY_ML, WHY_JOB = "--workload ml/Job/llama", "--slurm-job 4711"
CASES = []


def case(minutes, step=1, spares=""):
    """`spares` names the alerts that the case comes near to, without setting them off."""

    def register(build):
        fleet = Fleet(minutes, step)
        build(fleet)
        CASES.append(pytest.param(fleet, spares.split(), id=build.__name__))

    return register


def slurm(number):
    return SLURM | {"slurm_job": str(number)}


def far(switch, port):
    return {"switch": switch, "switch_port": port}


def hurts(fleet, port, causes, where=None, text=""):
    summary = f"ml/Job/llama is hurt by the link of {port.labels['node']} d0/1{text}: {causes}"
    fleet.fires("FabricJobOnBadLink", port.labels | (where or {}) | ML, summary, WHY_ML)


def weak(fleet, port, causes, text=""):
    node = port.labels["node"]
    summary = f"Weak link of {node} d0/1{text}: {causes}"
    fleet.fires("FabricWeakLink", port.labels, summary, f"--node {node}")


@case(18, 2, "FabricWeakLink FabricJobLosingPackets FabricSLOFastBurn FabricNodeFinding")
def a_bad_optic_under_a_job_is_one_page(fleet):
    bad = fleet.port("a").runs(LLAMA).hears("leaf", "swp1").holds("C1", margin=0.5)
    bad.damages().loses().finding("lane_power")
    fleet.port("b").runs(LLAMA).hears("leaf", "swp2").holds("C2").loses()
    hurts(fleet, bad, "dim errors", far("leaf", "swp1"), " to leaf swp1, module C1")


@case(4, spares="FabricJobsOnBadSwitch")
def each_kind_of_bad_link_pages(fleet):
    died = fleet.port("died").runs(LLAMA, end=2).hears("leaf", "1", end=2).goes_down(2)
    hurts(fleet, died.finding("link_down"), "down", far("leaf", "1"), " to leaf 1")
    outbound = fleet.port("outbound").runs(LLAMA).hears("leaf", "2").loses()
    fleet.node("sflow", **far("leaf", "2")).counter("fabric_switch_port_fcs_errors_total", 1)
    hurts(fleet, outbound, "errors", far("leaf", "2"), " to leaf 2")
    infiniband = fleet.port("ib", netdev="").runs(LLAMA)
    hurts(fleet, infiniband.counter("fabric_rdma_receive_errors_total", 20), "errors")
    flapping = fleet.port("flapping").runs(LLAMA).counter("fabric_rdma_link_downed_total", 1 / 30)
    hurts(fleet, flapping, "flapping")
    hurts(fleet, fleet.port("slow").runs(LLAMA).finding("odd_speed", "warning"), "slow")
    fleet.port("sriov", "vf", parent="d0").runs(LLAMA).loses()
    hurts(fleet, fleet.port("sriov").damages(), "errors")
    bond = fleet.port("bond", netdev="m1").runs(LLAMA).damages().loses()
    bond.hears("left", "1", netdev="m0").holds("L", netdev="m0").hears("right", "1").holds("R")
    hurts(fleet, bond, "errors", far("right", "1"), " to right 1, module R")


@case(375, 25, "FabricJobOnBadLink")
def a_counter_that_has_just_filled_up_still_names_its_link(fleet):
    for node, full_from in ("long", 0), ("just", 330):
        port = fleet.port(node, netdev="").runs(LLAMA).loses(0.5, start=330)
        port.gauge("fabric_rdma_counter_saturated", start=full_from, counter="port_rcv_errors")
    hurts(fleet, port, "errors")


@case(8)
def a_link_that_goes_down_pages_without_the_daemons_checks(fleet):
    hurts(fleet, fleet.port("a").runs(LLAMA).goes_down(5.5), "down")


@case(18, 2, "FabricJobOnBadLink FabricWeakLink")
def a_weak_link_that_hurts_nobody_is_a_ticket(fleet):
    for node in "peer1", "peer2", "peer3", "peer4":
        fleet.port(node).holds("P").has_ber(1e-9)
    weak(fleet, fleet.port("idle").damages(50), "errors")
    weak(fleet, fleet.port("unharmed").runs(LLAMA).damages(0.1), "errors")
    weak(fleet, fleet.port("dimmer").runs(LLAMA).holds("D", margin=3.5), "dim", ", module D")
    weak(fleet, fleet.port("noisier").holds("N").has_ber(2e-6), "ber", ", module N")
    fleet.port("a-little-dimmer").holds("E", margin=4.5).has_ber(5e-7)
    fleet.port("uncabled").holds("U", margin=-30).goes_down(0)
    fleet.port("once").runs(LLAMA).damages(50, 1, 2).loses(50, 1, 2)


@case(18, 2, "FabricWeakLink")
def links_that_are_all_alike_are_not_weak(fleet):
    for node in "abc":
        fleet.port(node).runs(LLAMA).holds("P", margin=2).has_ber(2e-6)


@case(9, spares="FabricJobOnBadLink")
def a_link_that_goes_down_after_its_job_ended_does_not_page(fleet):
    fleet.port("a").runs(LLAMA, end=4).goes_down(6)


@case(3, spares="FabricJobOnBadLink FabricJobsOnBadNode")
def a_dead_switch_is_one_page(fleet):
    for n in range(10):
        fleet.port(f"n{n}").runs(slurm(n)).hears("leaf", str(n)).finding("link_down")
    summary = "10 links of the switch leaf are hurting jobs"
    fleet.fires("FabricJobsOnBadSwitch", {"switch": "leaf"}, summary, "--node n0")


@case(3, spares="FabricJobOnBadLink FabricJobsOnBadSwitch")
def a_node_that_loses_all_its_links_is_one_page(fleet):
    for n in range(8):
        fleet.port("a", f"d{n}").runs(LLAMA).hears(f"leaf{n}", "1").finding("link_down")
    fleet.fires("FabricJobsOnBadNode", {"node": "a"}, "8 links of a are hurting jobs", "--node a")


@case(7, spares="FabricPauseStorm FabricJobLosingPackets FabricJobOnBadAdapter")
def a_bad_adapter_explains_its_pauses_and_losses(fleet):
    fleet.port("a").runs(SLURM).finding("pcie_link").is_paused(0.75).loses()
    fleet.port("b").runs(LLAMA).finding("pcie_link", "warning")
    fleet.port("idle").finding("adapter_health").is_paused(1)
    summary = "slurm:4711 is on 1 adapter(s) with a critical finding"
    fleet.fires("FabricJobOnBadAdapter", JOB | {"trouble": "adapter"}, summary, WHY_JOB)


@case(35, 5, "FabricNodeFinding FabricJobCongested")
def findings_and_congestion_are_tickets(fleet):
    fleet.port("a").finding("acs", "warning").finding("cnp_rate", "warning", "fabric")
    summary = "a has the finding acs"
    fleet.fires("FabricNodeFinding", {"node": "a", "check": "acs"}, summary, "--node a")
    fleet.port("b").runs(LLAMA).counter("fabric_rdma_cnp_handled_total", 5000)
    summary = "ml/Job/llama is held back by congestion: cnp at 5%"
    fleet.fires("FabricJobCongested", ML | {"trouble": "cnp"}, summary, f"{WHY_ML} --since 45m")
    fleet.port("c").runs(SLURM).counter("fabric_rdma_cnp_handled_total", 500).is_paused(0.04)


@case(7, spares="FabricWidespreadLoss FabricJobLosingPackets")
def loss_with_no_bad_link_is_a_page_for_the_job(fleet):
    for node in "abc":
        fleet.port(node).runs(LLAMA | {"workload": ""}).loses(100 if node == "b" else 50)
    fleet.port("slight").runs(SLURM).loses(5)
    labels = {"owner": "ml", "namespace": "ml", "trouble": "loss"}
    summary = "ml loses 0.1% of the packets on its worst port"
    fleet.fires("FabricJobLosingPackets", labels, summary, "--node b")


@case(7, spares="FabricJobLosingPackets")
def loss_in_many_jobs_is_one_page(fleet):
    for n in range(10):
        fleet.port(f"n{n}").runs(slurm(n)).loses(50 + n)
    summary = "10 jobs lose packets, and no link of theirs is to blame"
    fleet.fires("FabricWidespreadLoss", {"trouble": "loss"}, summary, "--slurm-job 9")


@case(35, 5, "FabricJobCongested FabricWidespreadLoss")
def a_pause_storm_is_one_page(fleet):
    for n in range(10):
        fleet.port(f"n{n}").runs(slurm(n)).is_paused(0.6 + n / 100).loses()
    summary = "10 port(s) under jobs are paused for most of the time"
    fleet.fires("FabricPauseStorm", {"trouble": "pause"}, summary, "--slurm-job 9")


@case(3)
def a_gpu_that_fails_under_a_job_pages(fleet):
    fleet.gpu("a", 3).gauge("fabric_gpu_up", 0, 1).gauge("fabric_gpu_owner_info", end=1, **LLAMA)
    summary = "ml/Job/llama is hurt by 1 GPU(s); a GPU 3: lost"
    fleet.fires("FabricJobOnBadGPU", ML, summary, WHY_ML)
    b, c, d = (fleet.gpu(node, 0).gauge("fabric_gpu_owner_info", **SLURM) for node in "bcd")
    b.gauge("fabric_gpu_xid_last_timestamp_seconds", 10, xid="48", action="reset_gpu")
    c.counter("fabric_gpu_ecc_errors_total", 1, kind="uncorrected")
    d.gauge("fabric_gpu_throttled", reason="hardware_thermal")
    summary = "slurm:4711 is hurt by 3 GPU(s); b GPU 0: xid; c GPU 0: ecc; d GPU 0: throttled"
    fleet.fires("FabricJobOnBadGPU", JOB, summary, WHY_JOB)


@case(3)
def a_fatal_error_of_an_nvswitch_pages(fleet):
    fleet.gpu("a", 0).gauge("fabric_gpu_up").gauge("fabric_gpu_owner_info", **LLAMA)
    fleet.gpu("b", 0).gauge("fabric_gpu_up").gauge("fabric_gpu_owner_info", **SLURM)
    for node, severity in ("a", "fatal"), ("b", "nonfatal"):
        fleet.node(node).gauge("fabric_gpu_sxid_last_timestamp_seconds", 10, severity=severity)
    fleet.fires("FabricJobOnBadGPU", ML, "ml/Job/llama is hurt by 1 GPU(s); a GPU 0: xid", WHY_ML)


@case(16, 2, "FabricJobOnBadGPU FabricWeakGPU")
def a_gpu_that_is_idle_or_unlike_its_peers_is_a_ticket(fleet):
    gpus = [fleet.gpu("a", n) for n in range(7)]
    for gpu in gpus:
        gpu.gauge("fabric_gpu_temperature_celsius", 65, sensor="gpu")
    for gpu in gpus[1:]:
        gpu.gauge("fabric_gpu_owner_info", **LLAMA)
    gpus[0].gauge("fabric_gpu_up", 0)
    gpus[1].gauge("fabric_gpu_nvlink_down", link="4").gauge("fabric_gpu_remap_pending")
    gpus[2].gauge("fabric_gpu_temperature_celsius", 85, sensor="gpu")
    gpus[3].gauge("fabric_gpu_throttled", reason="power_cap")
    gpus[4].counter("fabric_gpu_ecc_errors_total", 1, kind="corrected")
    gpus[5].gauge("fabric_gpu_xid_last_timestamp_seconds", 900, action="restart_application")
    gpus[6].gauge("fabric_gpu_xid_last_timestamp_seconds", -400, action="reset_gpu")
    for n, causes in {0: "lost", 1: "nvlink remap", 2: "hot", 6: "service"}.items():
        fleet.fires("FabricWeakGPU", gpus[n].labels, f"GPU {n} of a: {causes}", "--node a")


def burning(fleet, bad_devices):
    """Ten jobs' devices, of which some lose too little for a page of their own."""
    for n in range(10):
        fleet.port(f"n{n}").runs(LLAMA).loses(5 - n / 10 if n < bad_devices else 0)


@case(15, 5, "FabricSLOSlowBurn")
def a_budget_that_goes_fast_pages(fleet):
    burning(fleet, 2)
    summary = "The objective delivery spends its budget 150.0 times too fast"
    fleet.fires("FabricSLOFastBurn", {"slo": "delivery"}, summary, "--node n0 --since 6h")


@case(75, 15, "FabricSLOFastBurn")
def a_budget_that_went_fast_a_while_ago_is_a_ticket(fleet):
    fleet.port("a").runs(LLAMA).loses(5, end=17)
    summary = "The objective delivery spends its budget 166.7 times too fast"
    fleet.fires("FabricSLOSlowBurn", {"slo": "delivery"}, summary, "--node a --since 6h")


@case(16, 4, "FabricDaemonDown")
def many_daemons_that_are_down_are_one_ticket(fleet):
    for node in "abc":
        fleet.node(node).gauge("up", 0)
    summary = "Prometheus reaches no fabricscope daemon, or misses over a tenth of them"
    fleet.fires("FabricMonitoringBlind", {}, summary)


@case(12, 4)
def no_daemon_at_all_is_a_ticket(fleet):
    fleet.series.clear()
    fleet.node("a").gauge("up", job="other")
    summary = "Prometheus reaches no fabricscope daemon, or misses over a tenth of them"
    fleet.fires("FabricMonitoringBlind", {}, summary)


@case(75, 15, "FabricMonitoringBlind")
def each_way_of_being_blind_is_a_ticket(fleet):
    fleet.node("a").gauge("up", 0)
    fleet.fires("FabricDaemonDown", {"node": "a"}, "Prometheus cannot scrape the daemon of a")
    for source in "d0", "d1":
        fleet.node("b").gauge("fabric_collector_up", 0, collector="rdma", source=source)
    summary = "The collector rdma of b fails or is stuck"
    fleet.fires("FabricCollectorFailing", {"node": "b", "collector": "rdma"}, summary)
    fleet.port("c").runs({"command": "unknown"}).runs({"command": "[ib_core]"})
    summary = "1 node(s) carry traffic of no known owner, so that nothing there can page"
    fleet.fires("FabricJobsInvisible", {}, summary)
    fleet.node("").gauge("fabric_build_info", job="nameless")
    fleet.node("d").gauge("fabric_owner_contexts", job="renaming", exported_pod="llama-0")
    for job in "nameless", "renaming":
        summary = f"The scrape job {job} lacks the label node, or honor_labels"
        fleet.fires("FabricLabelsWrong", {"job": job}, summary)
    fleet.node("sflow").counter("fabric_sflow_datagrams_total", 1, end=50, switch="leaf")
    summary = "The switch leaf has stopped sending sFlow"
    fleet.fires("FabricSwitchSilent", {"switch": "leaf"}, summary)


@case(
    75,
    15,
    "FabricDaemonDown FabricCollectorFailing FabricJobsInvisible FabricLabelsWrong "
    "FabricSwitchSilent FabricSLOSlowBurn",
)
def a_healthy_fleet_is_quiet(fleet):
    fleet.node("a").gauge("up", 0, instance="gone").gauge("up").gauge("up", 0, job="other")
    fleet.node("a").add("fabric_collector_up", lambda minute: minute < 70, collector="rdma")
    fleet.port("a").runs(LLAMA).loses(0.5).gauge("fabric_owner_contexts", port="", **LLAMA)
    fleet.port("storage").runs({"command": "[nvme_rdma]"})
    fleet.node("sflow").counter("fabric_sflow_datagrams_total", 1, switch="leaf")


@pytest.mark.parametrize("fleet, spares", CASES)
def test_case(fleet, spares, tmp_path):
    fleet.check(tmp_path)


def test_every_alert_has_a_case_that_fires_and_one_that_spares_it():
    assert {name for case in CASES for name in case.values[0].alerts} == set(ALERTS)
    assert {name for case in CASES for name in case.values[1]} == set(ALERTS)


def test_every_alert_has_its_entry_in_the_runbook():
    runbook = (REPOSITORY / "docs/runbook.md").read_text()
    entries = dict(re.findall(r"^## (Fabric\w+)\n\n\*\*(\w+)", runbook, re.MULTILINE))
    assert entries == {name: rule["labels"]["severity"].title() for name, rule in ALERTS.items()}
    for name, rule in ALERTS.items():
        assert rule["annotations"]["runbook"] == f"docs/runbook.md#{name.lower()}"
