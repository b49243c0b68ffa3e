"""`why`'s reasoning, on small written-out histories in a real Prometheus.

Each test's `story` spoils a quiet fabric. All are loaded at once, each on a day of its own.
"""

import json
import urllib.parse

import pytest
from harness import fabricscope, get
from history import Archive
from why_fabric import (
    LENGTH,
    NODES,
    ONSET,
    SLURM,
    Fabric,
    counter,
    level,
    owner_of,
    port,
    steady,
    switch_port,
)

FIRST_DAY = 1_740_000_000 // 86400 * 86400
STORIES = []
JOB = ("--workload", "llama")


def story(spoil):
    STORIES.append(spoil)
    return spoil


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("why")
    for day, spoil in enumerate(STORIES):
        fabric = Fabric()
        spoil(fabric)
        fabric.write(folder, FIRST_DAY + day * 86400)
    with Archive(folder) as archive:
        yield archive


@pytest.fixture
def run(prometheus):
    def run(spoil, *flags, status):
        end = FIRST_DAY + STORIES.index(spoil) * 86400 + LENGTH
        return fabricscope(
            "why", "--prometheus", prometheus.url, "--at", end, *flags, status=status
        )

    return run


@pytest.fixture
def why(run, prometheus):
    """The answer, once it is known that each query in it can be pasted and finds something."""

    def why(spoil, *flags, status=1):
        answer = json.loads(run(spoil, *(flags or JOB), "--json", status=status).stdout)
        for query in filter(None, (step["query"] for step in answer["chain"])):
            reply = get(f"{prometheus.url}/api/v1/query?query={urllib.parse.quote(query)}")
            assert json.loads(reply.body)["data"]["result"], query
        return answer

    return why


def first(answer, *fields):
    return tuple(answer["causes"][0][field] for field in ("cause", *fields))


@story
def dim_lane(fabric):
    fabric.slow_down()
    bad = port("n2", 1)
    fabric.set("fabric_optics_receive_margin_decibels", bad, level(8, 0.4))
    fabric.set("fabric_optics_receive_power_watts", {**bad, "lane": "3"}, level(6.3e-4, 1.1e-4))
    fabric.set("fabric_link_crc_errors_total", bad, counter(0, 20))
    fabric.lose("n2", 1, 18)
    fabric.lose("n1", 1, 25)
    fabric.set("fabric_rdma_transmit_bytes_total", port("n3", 0), counter(10e9, 1e9))
    fabric.set("fabric_owner_queue_pairs", {"node": "n2", "device": "mlx5_1", **SLURM}, steady(2))


def test_a_bad_optic_is_named_and_not_the_peer_that_retransmits_or_the_quietest_port(why):
    answer = why(dim_lane)
    fields = ("node", "device", "netdev", "switch", "switch_port", "module_serial")
    assert first(answer, *fields) == (
        "link",
        "n2",
        "mlx5_1",
        "rail1",
        "leaf1",
        "Ethernet2",
        "S-n2-1",
    )
    (cause,) = answer["causes"]
    assert [job["slurm_job"] for job in cause["other_jobs"]] == ["77"]
    assert (
        "CRC errors: 6,000, lately 20 a second; none before; none on a usual peer"
        in cause["evidence"]
    )
    assert answer["no_data"] == ["nccl", "dcgm", "switch"]


def test_the_text_goes_from_the_symptom_to_the_cause(run):
    text = run(dim_lane, *JOB, status=1).stdout
    order = [
        "3 nodes with 6 GPUs",
        "A step takes 3 s; 2 s before",
        "since 00:25:15",
        "leaf1 Ethernet2",
    ]
    order += [
        "serial S-n2-1",
        "CRC errors",
        "Lane 3",
        "Slurm job 77",
        "A bad link",
        "Clean and reseat",
    ]
    places = [text.index(words) for words in order]
    assert places == sorted(places)


@pytest.mark.parametrize(
    "subject",
    ["--workload=ml/llama", "--workload=PyTorchJob/llama", "--workload=ml/pytorchjob/llama"]
    + ["--pod=llama-n1", "--pod=ml/llama-n3", "--slurm-job=77", "--node=n2"],
)
def test_every_way_to_name_the_job_finds_it(why, subject):
    assert first(why(dim_lane, subject), "node", "device") == ("link", "n2", "mlx5_1")


def test_a_long_period_is_thinned_out_and_still_right(why):
    assert first(why(scraped_every_second, *JOB), "node", "device") == ("link", "n2", "mlx5_1")


@story
def scraped_every_second(fabric):
    dim_lane(fabric)
    fabric.first, fabric.interval = 900, 2


@story
def down_at_the_last_moment(fabric):
    fabric.interval = 1
    fabric.set("fabric_rdma_port_state", port("n3", 1), level(4, 1, LENGTH))
    fabric.set("fabric_link_carrier_changes_total", port("n3", 1), level(2, 3, LENGTH))


@pytest.mark.parametrize("step", [7, 11, 13])
def test_thinning_keeps_the_newest_sample_wherever_its_steps_fall(why, step):
    answer = why(down_at_the_last_moment, *JOB, f"--since={120 * step}s")
    assert first(answer, "node", "device") == ("link", "n3", "mlx5_1")


@story
def twice_and_stamped(fabric):
    dim_lane(fabric)
    stamp = {"namespace": "monitoring", "pod": "fabricscope-x7k2p"}
    fabric.scraped_as = [{**stamp, "replica": "a"}, {**stamp, "replica": "b"}]


def test_replicas_count_once_and_the_daemons_own_pod_owns_nothing(why, run):
    assert why(twice_and_stamped)["causes"][0]["evidence"] == why(dim_lane)["causes"][0]["evidence"]
    (other,) = why(twice_and_stamped)["causes"][0]["other_jobs"]
    assert (other["slurm_job"], other["namespace"], other["pod"]) == ("77", None, None)
    assert "no Pod" in run(twice_and_stamped, "--pod=fabricscope-x7k2p", status=3).stderr


@story
def oddities(fabric):
    fabric.slow_down()
    fabric.set("fabric_link_fec_bit_errors_total", port("n1", 0), counter(1.2e7))
    fabric.set("fabric_link_fec_bit_times_total", port("n1", 0), counter(4.25e11))
    fabric.set("fabric_check_finding", port("n1", 0, check="pre_fec_ber"), steady(1))
    fabric.set("fabric_optics_receive_margin_decibels", port("n2", 0), level(8, 0.5))
    fabric.set("fabric_link_carrier_changes_total", port("n3", 0), level(12, 2))
    fabric.set("fabric_link_crc_errors_total", port("n4", 0), counter(0, 500))
    errors = switch_port("spine1", "Ethernet9")
    fabric.set("fabric_switch_port_fcs_errors_total", errors, counter(0, 40))
    gpu = {"node": "n1", "gpu": "0"}
    fabric.set("fabric_gpu_throttled", {**gpu, "reason": "power_cap"}, level(None, 1))
    xid = {**gpu, "xid": "13", "action": "restart_application"}
    fabric.set("fabric_gpu_xid_events_total", xid, level(None, 1))


def test_what_is_odd_but_harmless_old_or_not_the_jobs_is_not_blamed(why):
    answer = why(oddities, status=0)
    assert answer["cause"] == "clean" and "Look at the job itself" in answer["summary"]
    assert {text.split()[0] for text in answer["noticed"]} == {"n1", "n2", "spine1"}


@story
def dirty_at_the_switch(fabric):
    fabric.slow_down()
    far = switch_port("leaf0", "Ethernet1")
    fabric.set("fabric_switch_port_fcs_errors_total", far, counter(0, 9))
    fabric.lose("n1", 0, 4)
    fabric.lose("n2", 0, 9)


@story
def loss_alone(fabric):
    """Soft-RoCE has packets and retransmissions, and no bytes or bit errors."""
    fabric.remove("fabric_link", "fabric_optics", "fabric_rdma_transmit_bytes", "training")
    for node, rate in (("n1", 1), ("n2", 1), ("n3", 2)):
        fabric.lose(node, 0, rate)


@story
def flap(fabric):
    fabric.set("fabric_link_carrier_changes_total", port("n3", 1), level(2, 4))


@story
def down(fabric):
    fabric.set("fabric_rdma_port_state", port("n3", 1), level(4, 1))
    cable = port("n3", 1, switch="leaf1", switch_port="Ethernet3")
    fabric.set("fabric_neighbor_info", cable, level(1, None))


@story
def down_in_the_last_sample(fabric):
    fabric.set("fabric_rdma_port_state", port("n3", 1), level(4, 1, LENGTH))


@story
def down_in_one_sample(fabric):
    fabric.set("fabric_rdma_port_state", port("n3", 1), lambda t: 1 if t == ONSET else 4)


@story
def always_half_speed(fabric):
    fabric.set("fabric_rdma_port_speed_bytes_per_second", port("n1", 1), steady(25e9))


@story
def narrow_pcie(fabric):
    fabric.slow_down()
    adapter = {"node": "n2", "device": "mlx5_0"}
    fabric.set("fabric_pci_path_bandwidth_bytes_per_second", adapter, level(63e9, 15.75e9))
    fabric.set("fabric_link_pfc_sent_seconds_total", port("n2", 0), counter(0, 0.6))
    fabric.set("fabric_link_pfc_received_seconds_total", port("n1", 0), counter(0, 0.5))


@story
def small_mtu(fabric):
    fabric.slow_down()
    fabric.set("fabric_link_mtu_bytes", port("n1", 1), level(9000, 1500))


@story
def mtu_that_was_put_back(fabric):
    fabric.steps(lambda t: 3 if 1230 <= t < 1380 else 2)
    fabric.set("fabric_link_mtu_bytes", port("n1", 1), lambda t: 1500 if 1230 <= t < 1380 else 9000)


@story
def fec_off(fabric):
    fabric.slow_down()
    fabric.set("fabric_link_fec_info", port("n1", 1, active="rs"), level(1, None))
    fabric.set("fabric_link_fec_info", port("n1", 1, active="off"), level(None, 1))
    fabric.set("fabric_link_crc_errors_total", port("n1", 1), counter(0, 50))


@story
def lost_on_the_way_out(fabric):
    """The receiver would have counted the damage, had its own cable done it."""
    fabric.slow_down()
    fabric.set("fabric_rdma_sequence_naks_received_total", port("n1", 1), counter(0, 19))
    fabric.set("fabric_rdma_out_of_sequence_total", port("n2", 1), counter(0, 20))


def test_of_two_ends_the_one_whose_direction_nobody_watches_comes_first(why):
    assert [cause["node"] for cause in why(lost_on_the_way_out)["causes"]] == ["n1", "n2"]


@story
def storm_from_another_job(fabric):
    fabric.slow_down()
    fabric.set("fabric_link_pfc_sent_seconds_total", port("n4", 0), counter(0, 0.7))
    for node in NODES[:3]:
        fabric.set("fabric_link_pfc_received_seconds_total", port(node, 0), counter(0, 0.8))
        fabric.set("fabric_check_finding", port(node, 0, check="pause_storm"), level(None, 1))


def loss_all_over(fabric):
    fabric.slow_down()
    for node in NODES[:3]:
        fabric.lose(node, 0, 5)


@story
def bad_uplink(fabric):
    loss_all_over(fabric)
    uplink = {"source": "leaf0:9339", "interface_name": "Ethernet49"}
    fabric.set("interfaces_interface_state_counters_in_fcs_errors", uplink, counter(0, 15))


@story
def one_burst_of_drops(fabric):
    """increase() sees nothing of it, since the series is born with all of them."""
    loss_all_over(fabric)
    dropped = switch_port("leaf0", "Ethernet50", reason="no_buffer_space")
    fabric.set("fabric_switch_drops_total", dropped, level(None, 4000))
    elsewhere = switch_port("leaf0", "Ethernet4", reason="acl")
    fabric.set("fabric_switch_drops_total", elsewhere, counter(0, 900))


@story
def infiniband_errors(fabric):
    fabric.slow_down()
    fabric.remove("fabric_link", "fabric_rdma_cnp", "fabric_optics")
    far = {"switch": "leaf1", "port": "Ethernet3", "guid": "0x7c"}
    fabric.set("infiniband_switch_port_symbol_error_total", far, counter(0, 30))


@pytest.mark.parametrize(
    "spoil, expected",
    [
        (dirty_at_the_switch, ("link", "n1", "mlx5_0", "leaf0", "Ethernet1")),
        (loss_alone, ("link", "n3", "mlx5_0", "leaf0", "Ethernet3")),
        (flap, ("link", "n3", "mlx5_1", "leaf1", "Ethernet3")),
        (down, ("link", "n3", "mlx5_1", "leaf1", "Ethernet3")),
        (down_in_the_last_sample, ("link", "n3", "mlx5_1", "leaf1", "Ethernet3")),
        (down_in_one_sample, ("link", "n3", "mlx5_1", "leaf1", "Ethernet3")),
        (always_half_speed, ("link", "n1", "mlx5_1", "leaf1", "Ethernet1")),
        (infiniband_errors, ("link", "n3", "mlx5_1", "leaf1", "Ethernet3")),
        (bad_uplink, ("link", None, None, "leaf0", "Ethernet49")),
        (narrow_pcie, ("pcie", "n2", "mlx5_0", "leaf0", "Ethernet2")),
        (small_mtu, ("setting", "n1", "mlx5_1", "leaf1", "Ethernet1")),
        (mtu_that_was_put_back, ("setting", "n1", "mlx5_1", "leaf1", "Ethernet1")),
        (fec_off, ("setting", "n1", "mlx5_1", "leaf1", "Ethernet1")),
        (storm_from_another_job, ("pause_storm", "n4", "mlx5_0", "leaf0", "Ethernet4")),
        (one_burst_of_drops, ("switch_drops", None, None, "leaf0", "Ethernet50")),
    ],
)
def test_each_fault_is_the_only_cause_and_in_its_place(why, spoil, expected):
    answer = why(spoil)
    assert first(answer, "node", "device", "switch", "switch_port") == expected
    assert len(answer["causes"]) == 1


@story
def noisy_neighbor(fabric):
    fabric.slow_down()
    for node in NODES:
        fabric.set("fabric_rdma_cnp_handled_total", port(node, 0), counter(300, 40_000))
    fabric.set("fabric_rdma_transmit_bytes_total", port("n4", 0), counter(10e9, 30e9))
    queue = {"source": "leaf0", "interface_name": "Ethernet49", "queue": "3"}
    fabric.set("SAI_QUEUE_STAT_SHARED_WATERMARK_BYTES", queue, level(2e4, 4e6))
    bystander = {"node": "n9", "device": "mlx5_0"}
    fabric.set("fabric_rdma_transmit_bytes_total", bystander, counter(0, 48e9))
    fabric.set("fabric_owner_queue_pairs", {**bystander, "slurm_job": "99"}, steady(1))


def test_congestion_names_the_queue_and_who_fills_it_and_not_who_sends_most(why):
    answer = why(noisy_neighbor)
    assert first(answer, "switch", "switch_port") == ("congestion", "leaf0", "Ethernet49")
    assert [owner["slurm_job"] for owner in answer["causes"][0]["culprits"]] == ["77"]


@story
def flows_from_a_shared_address(fabric):
    noisy_neighbor(fabric)
    fabric.scraped_as = [{"namespace": "monitoring", "pod": "fabricscope-x7k2p"}]
    address = {"node": "n4", "device": "mlx5_0", "address": "10.0.0.4", "use": "shared"}
    fabric.set("fabric_address_info", address, steady(1))
    flow = switch_port("leaf0", "Ethernet4", source_address="10.0.0.4")
    fabric.set("fabric_switch_flow_bytes_total", flow, counter(0, 20e9))


def test_a_switchs_flows_lead_to_the_adapters_user_and_not_to_the_daemons_pod(why):
    (culprit,) = why(flows_from_a_shared_address)["causes"][0]["culprits"]
    assert (culprit["slurm_job"], culprit["pod"]) == ("77", None)


@story
def congestion_that_costs_nothing(fabric):
    noisy_neighbor(fabric)
    fabric.steps(steady(2))


def test_congestion_is_no_cause_while_the_steps_are_as_fast_as_before(why):
    (noticed,) = why(congestion_that_costs_nothing, status=0)["noticed"]
    assert noticed.endswith("but the job is no slower")


@story
def hot_gpu(fabric):
    fabric.slow_down()
    gpu = {"node": "n3", "gpu": "1"}
    fabric.set("fabric_gpu_clock_hertz", {**gpu, "clock": "sm"}, level(1.98e9, 1.1e9))
    fabric.set("fabric_gpu_throttled", {**gpu, "reason": "hardware_thermal"}, level(None, 1))


@story
def first_xid(fabric):
    fabric.slow_down()
    xid = {"node": "n3", "gpu": "1", "xid": "48", "action": "reset_gpu"}
    fabric.set("fabric_gpu_xid_events_total", xid, level(None, 1))
    fabric.set("fabric_gpu_xid_events_total", {**xid, "node": "n1"}, steady(7))


@story
def slow_gpu_by_dcgm_and_nccl(fabric):
    fabric.remove("fabric_gpu", "training")
    for node in NODES:
        fabric.set("nccl_bus_bandwidth_gbs", {"node": node}, level(45, 30))
        for gpu in "01":
            clock = level(1980, 900 if (node, gpu) == ("n3", "1") else 1980)
            fabric.set("DCGM_FI_DEV_SM_CLOCK", {"Hostname": node, "gpu": gpu}, clock)


@story
def lost_before_the_period(fabric):
    fabric.slow_down()
    gpu = {"node": "n3", "gpu": "1"}
    fabric.set("fabric_gpu_up", gpu, level(1, 0, 1100))
    fabric.set("fabric_gpu_owner_info", {**gpu, **owner_of("n3")}, level(1, None, 1100))


@pytest.mark.parametrize(
    "spoil", [hot_gpu, lost_before_the_period, first_xid, slow_gpu_by_dcgm_and_nccl]
)
def test_a_sick_gpu_is_named(why, spoil):
    answer = why(spoil)
    assert first(answer, "node", "gpu") == ("gpu", "n3", "1") and len(answer["causes"]) == 1
    assert "50% slower" in answer["chain"][1]["text"]


@story
def findings_with_seconds_of_past(fabric):
    fabric.remove("fabric_owner", "fabric_gpu", "training")
    fabric.first, fabric.interval = LENGTH - 30, 1
    fabric.set("fabric_check_finding", port("n1", 0, check="crc_errors"), steady(1))
    fresh = level(None, 1, LENGTH - 8)
    fabric.set("fabric_check_finding", port("n1", 1, check="swapped_cables"), fresh)
    fabric.set("fabric_check_finding", port("n2", 1, check="cnp_rate"), steady(1))


def test_the_daemons_newest_finding_is_the_cause_on_a_node(why):
    answer = why(findings_with_seconds_of_past, "--node=n1", "--since=20s")
    assert first(answer, "device", "check") == ("setting", "mlx5_1", "swapped_cables")
    answer = why(findings_with_seconds_of_past, "--node=n2", "--since=20s")
    assert first(answer, "device", "check") == ("congestion", "mlx5_1", "cnp_rate")
    why(findings_with_seconds_of_past, "--node=n3", "--since=20s", status=0)


@story
def a_silent_node_and_a_fast_clock(fabric):
    for (name, pairs), curve in list(fabric.series.items()):
        if ("node", "n2") in pairs and name.startswith("fabric"):
            fabric.series[name, pairs] = lambda t, curve=curve: curve(t) if t < ONSET else None
    start = FIRST_DAY + STORIES.index(a_silent_node_and_a_fast_clock) * 86400
    for node, ahead in (("n1", 90), ("n3", -3)):
        name = "fabric_collector_last_success_timestamp_seconds"
        fabric.set(name, {"node": node, "collector": "rdma"}, lambda t, by=ahead: start + t + by)


def test_without_a_nodes_data_nothing_is_called_clean(why):
    answer = why(a_silent_node_and_a_fast_clock, status=3)
    skew, silence = answer["warnings"]
    assert answer["cause"] == "unknown" and "ports of n2 have no data" in silence
    assert "on n1 (90 s ahead)." in skew


@story
def own_names(fabric):
    fabric.remove("training")
    for phase, curve in (("train", level(2000, 2500)), ("eval", steady(100))):
        labels = {"host": "n4", "job_id": "77", "phase": phase}
        fabric.set("trainer_iteration_milliseconds", labels, curve)


def test_the_shipped_name_map_finds_step_times_under_other_names(why, request):
    assert "steps" in why(own_names, "--slurm-job=77", status=0)["no_data"]
    names = request.config.rootpath / "config/name-map.yaml"
    answer = why(own_names, "--slurm-job=77", f"--name-map={names}", status=0)
    assert answer["chain"][1]["text"] == "A step takes 2.5 s; 2 s before: 25% slower"


ODD = 'a.b"} or x{\\|é'


@story
def odd_names(fabric):
    dim_lane(fabric)
    renamed = {"n2": ODD, "PyTorchJob/llama": f"Job/{ODD}", "leaf1": "leaf\x1b[2J\n1"}
    fabric.series = {
        (name, tuple((label, renamed.get(value, value)) for label, value in pairs)): curve
        for (name, pairs), curve in fabric.series.items()
    }


def test_names_stay_names_in_a_query_and_on_the_terminal(why, run):
    assert first(why(odd_names, "--workload", ODD), "node", "switch") == (
        "link",
        ODD,
        "leaf\x1b[2J\n1",
    )
    text = run(odd_names, "--node", ODD, status=1).stdout
    assert "\x1b" not in text and "leaf\\x1b[2J\\x0a1" in text


@story
def two_llamas(fabric):
    other = {"node": "n4", "device": "mlx5_0", "namespace": "dev", "workload": "Job/llama"}
    fabric.set("fabric_owner_queue_pairs", other, steady(1))
    ended = {"node": "n4", "device": "mlx5_0", "slurm_job": "5"}
    fabric.set("fabric_owner_queue_pairs", ended, level(1, None, 600))


@pytest.mark.parametrize(
    "subject, said",
    [
        ("--workload=llama", "fits dev/Job/llama and ml/PyTorchJob/llama"),
        ("--workload=ml/lama", "did you mean dev/Job/llama or ml/PyTorchJob/llama?"),
        ("--workload=.*", "there are dev/Job/llama and ml/PyTorchJob/llama"),
        ("--pod=llama", "did you mean ml/llama-n1 or ml/llama-n2 or ml/llama-n3?"),
        ("--slurm-job=5", "it was there in the six hours before"),
        ("--node=n1.example.com", "did you mean n1?"),
    ],
)
def test_an_unknown_name_gets_the_nearest(run, subject, said):
    assert said in run(two_llamas, subject, status=3).stderr


def move_owner(fabric, node, rail, metric, device):
    fabric.remove("fabric_owner_queue_pairs", node=node, device=f"mlx5_{rail}")
    fabric.set(metric, {"node": node, "device": device, **owner_of(node)}, steady(1))


@story
def bad_link_under_a_virtual_function(fabric):
    fabric.slow_down()
    fabric.set("fabric_link_crc_errors_total", port("n2", 1), counter(0, 20))
    move_owner(fabric, "n2", 1, "fabric_owner_queue_pairs", "mlx5_9")
    function = {"node": "n2", "device": "mlx5_9", "parent": "mlx5_1"}
    fabric.set("fabric_rdma_device_info", function, steady(1))


@story
def bad_link_under_a_job_that_shows_no_queue_pair(fabric):
    fabric.remove("training_step", "fabric_gpu_owner_info")
    fabric.set("fabric_link_crc_errors_total", port("n2", 1), counter(0, 20))
    for node in NODES:
        for rail in 0, 1:
            move_owner(fabric, node, rail, "fabric_owner_contexts", f"mlx5_{rail}")


@pytest.mark.parametrize(
    "spoil", [bad_link_under_a_virtual_function, bad_link_under_a_job_that_shows_no_queue_pair]
)
def test_a_link_is_the_jobs_however_it_uses_the_adapter(why, spoil):
    assert first(why(spoil), "node", "device", "module_serial") == (
        "link",
        "n2",
        "mlx5_1",
        "S-n2-1",
    )
