"""The dashboards and the rules, in a real Prometheus that scrapes a daemon and a made-up fleet."""

import json
import os
import re
import runpy

import pytest

from dashboards import DASHBOARDS, fill, panels, run
from harness import REPOSITORY, Daemon, get, make_node
from lab import wait_until
from prometheus import Prometheus
from rule_cases import GROUPS, LLAMA, SLURM, Exporter, Fleet

# Whatever is special in PromQL's strings and regular expressions.
NODE, SWITCH = "a.b\\c\"d'e", "leaf (1)|[x]+\\"
CHOSEN = {"owner": "ml/Job/llama", "node": NODE, "device": "d0"}
FOREIGN = {
    "training_step_duration_seconds": {"rank", "namespace", "pod", "workload", "slurm_job"},
    "DCGM_FI_PROF_SM_ACTIVE": {"gpu", "UUID"},
    "ALERTS": {"alertname", "alertstate", "severity", "owner", "device", "port", "switch", "slo"},
    "up": set(),
}
DOCUMENTED = {
    name: set(re.findall(r"\w+", labels))
    for name, labels in re.findall(
        r"^\| `(\w+)` \| \w+ \|(.*?)\|", (REPOSITORY / "docs/metrics.md").read_text(), re.MULTILINE
    )
}


def troubled_fleet():
    """Two jobs below one switch. The link of NODE hurts both, and that of `idle` is weak."""
    fleet = Fleet(0)
    bad = fleet.port(NODE).runs(LLAMA).runs(SLURM).hears(SWITCH, "1").holds("C1", 0.5)
    bad.has_ber(1e-4).damages().loses().is_paused(0.1).finding("lane_power")
    fleet.port("b").runs(LLAMA).hears(SWITCH, "2").holds("C2").has_ber(1e-9)
    fleet.port("idle").hears("other", "1").damages()
    fleet.port("unheard")
    fleet.node("other", netdev="swp9").gauge(
        "fabric_neighbor_info", kind="switch", switch="spine", switch_port="1"
    )
    fleet.node(NODE).gauge("fabric_rdma_devices")
    for name in "transmit_bytes receive_bytes cnp_sent cnp_handled ecn_marked_packets".split():
        bad.counter(f"fabric_rdma_{name}_total", 5000)
    bad.counter("fabric_rdma_transmit_wait_ticks_total", 9)
    bad.counter("fabric_rdma_link_downed_total", 0)
    bad.gauge("fabric_rdma_port_speed_bytes_per_second", 50e9)
    for name in "bandwidth", "max_bandwidth":
        bad.gauge(f"fabric_pci_path_{name}_bytes_per_second", 63e9, port="")
    for name in "receive_power_watts", "transmit_power_watts", "bias_amperes":
        bad.link.gauge(f"fabric_optics_{name}", 0.001, lane="1")
    bad.link.gauge("fabric_optics_receive_power_threshold_watts", 1e-4, level="low_alarm")
    bad.link.gauge("fabric_optics_temperature_celsius", 40)
    bad.link.counter("fabric_link_lane_fec_bit_errors_total", 7, lane="1")

    gpu = fleet.gpu(NODE, 0).gauge("fabric_gpu_owner_info", **LLAMA).gauge("DCGM_FI_PROF_SM_ACTIVE")
    gpu.gauge("fabric_gpu_clock_hertz", 1e9, clock="sm").gauge("fabric_gpu_up", 0)
    gpu.gauge("fabric_gpu_temperature_celsius", 70, sensor="gpu")
    fleet.node(NODE).gauge("training_step_duration_seconds", 2, rank="0", namespace="ml")
    fleet.node(NODE).gauge("training_step_duration_seconds", 9, rank="0", **SLURM | {"user": ""})

    fleet.node(NODE).gauge("fabric_address_info", address="to", use="own", **LLAMA)
    fleet.node("b").gauge("fabric_address_info", address="from", use="sole", **SLURM)
    flow = {"source_address": "from", "destination_address": "to"}
    far_end = fleet.node("sflow", switch=SWITCH, switch_port="1")
    far_end.counter("fabric_switch_flow_bytes_total", 1e6, **flow)
    far_end.counter("fabric_switch_flow_drops_total", 5, reason="no_buffer_space", **flow)
    far_end.counter("fabric_switch_port_fcs_errors_total", 1)
    far_end.counter("fabric_switch_port_discards_total", 1, direction="transmit")
    far_end.gauge("fabric_switch_optics_receive_power_watts", 0.001, lane="1")
    return fleet


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dashboards")
    tree = make_node(folder / "sys", 2, 1)
    with Daemon("--sysfs", tree) as daemon, Exporter(troubled_fleet()) as exporter:
        with Prometheus(folder, [daemon.port, exporter.port], hold="0s") as prometheus:
            prometheus.wait_for("count(sum_over_time(up[5m]) >= 3) == 2")
            prometheus.wait_for('ALERTS{alertname="FabricJobOnBadLink"}')
            prometheus.wait_for('link:fabric_fault:info{node="idle"}')
            prometheus.wait_until_rules_settle()
            yield prometheus


def shown(prometheus, dashboard, title, **chosen):
    """What each of a panel's queries gives, once each gives something."""
    [panel] = (p for p in panels(prometheus, dashboard, **chosen) if p.title == title)
    return [wait_until(lambda: run(prometheus, query), title, 60) for query in panel.queries]


def links_of(value):
    if isinstance(value, dict):
        yield from [value["url"]] if "url" in value else links_of(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from links_of(item)


def test_the_files_are_what_the_generator_writes():
    for path, text in runpy.run_path(str(REPOSITORY / "packaging/grafana/generate.py"))["files"]():
        if os.environ.get("UPDATE_GOLDEN"):
            path.write_text(text)
        assert path.read_text() == text, "run packaging/grafana/generate.py"


def test_every_link_keeps_the_time_and_sets_the_variables_of_a_dashboard():
    by_uid = {dashboard["uid"]: dashboard for dashboard in DASHBOARDS.values()}
    ways = set()
    for name, dashboard in DASHBOARDS.items():
        for url in links_of(dashboard["panels"]):
            uid, query = re.fullmatch(r"/d/([\w-]+)\?(.*)", url).groups()
            assert query.startswith("${__url_time_range}&${datasource:queryparam}&")
            wanted = {v["name"] for v in by_uid[uid]["templating"]["list"] if "multi" not in v}
            assert {"datasource", *re.findall(r"var-(\w+)=", query)} == wanted
            ways.add((name, uid.removeprefix("fabricscope-")))
    assert ways >= {("fleet", "job"), ("fleet", "port"), ("job", "port"), ("topology", "port")}


def test_every_query_gives_data_with_the_labels_that_its_panel_uses(prometheus):
    for panel in panels(prometheus, **CHOSEN):
        links = " ".join(links_of(panel.json))
        for query, target in zip(panel.queries, panel.json["targets"]):
            used = set(re.findall(r"(?:fields|labels)\.(\w+)", links))
            used |= set(re.findall(r"\{\{(\w+)\}\}", target.get("legendFormat", "")))
            used -= {"source_namespace", "source_workload", "netdev"}  # which not all series have
            found = wait_until(lambda: run(prometheus, query), query.expression, 60)
            assert all(used <= set(labels) for labels, _ in found), panel.title
            if panel.json["type"] == "table":
                columns = panel.json["transformations"][0]["options"]["indexByName"]
                assert all(set(labels) <= set(columns) for labels, _ in found), panel.title


def test_a_real_daemon_fills_the_panels_of_its_collectors(prometheus):
    chosen = {"node": "localhost", "device": "mlx5_1"}
    for panel in panels(prometheus, "port", **chosen):
        if panel.needs <= {"pci", "bytes", "congestion"} and not panel.may_be_empty:
            shown(prometheus, "port", panel.title, **chosen)
    assert shown(prometheus, "port", "Speed", **chosen) == [[({}, 400e9)]]
    links = prometheus.wait_for('link:fabric_link:info{node="localhost"}')
    assert sorted(link.labels["netdev"] for link in links) == ["rail0", "rail1"]


def test_panels_show_their_own_job_in_their_own_units(prometheus):
    light = shown(prometheus, "port", "Light received", **CHOSEN)
    assert [value for [(_, value)] in light] == pytest.approx([0, -10])
    for owner, seconds in ("ml/Job/llama", 2), ("slurm:4711", 9):
        [[(_, value)]] = shown(prometheus, "job", "Step time of the slowest ranks", owner=owner)
        assert value == seconds
    for title in "Other jobs on its links", "Who is held back on the switches where this job sends":
        [rows] = shown(prometheus, "job", title, **CHOSEN)
        assert {labels["owner"] for labels, _ in rows} == {"slurm:4711"}


@pytest.mark.parametrize(
    "chosen, arcs",
    [
        ({}, {"b": "sound", "idle": "weak", "other": "weak", "spine": "sound"}),
        ({"switch": SWITCH}, {"b": "sound"}),
        ({"owner": "slurm:4711"}, {}),
    ],
)
def test_the_node_graph_gets_the_frames_that_it_needs(prometheus, chosen, arcs):
    frames = shown(prometheus, "topology", "Links by health", **chosen)
    nodes, edges = ([labels for labels, _ in frame] for frame in frames)
    arcs = arcs | {NODE: "hurting", SWITCH: "hurting"}
    assert len(nodes) == len(arcs) and not any("source" in node for node in nodes)
    for node in nodes:
        assert [key for key in node if key.startswith("arc__")] == [f"arc__{arcs[node['id']]}"]
    assert len({edge["id"] for edge in edges}) == len(edges)
    assert {edge[end] for edge in edges for end in ("source", "target")} == set(arcs)
    colours = {NODE: "red", "b": "green", "idle": "orange", "other": "green"}
    assert all(edge["color"] == colours[edge["target"]] for edge in edges)


def test_every_rule_works_and_every_annotation_expands(prometheus):
    groups = json.loads(get(f"{prometheus.url}/api/v1/rules").body)["data"]["groups"]
    rules = [rule for group in groups for rule in group["rules"]]
    assert [rule["lastError"] for rule in rules if "lastError" in rule] == []
    notes = [alert["annotations"] for rule in rules for alert in rule.get("alerts", [])]
    assert notes and "<error" not in json.dumps(notes)


def test_queries_and_made_up_series_have_only_names_and_labels_that_exist():
    known = DOCUMENTED | FOREIGN
    for name, labels in troubled_fleet().series:
        assert {label for label, _ in labels} <= known[name] | {"node"}, name

    known = {name: labels | {"node", "job"} for name, labels in known.items()}
    known["ALERTS"] |= {"trouble"}
    known["fabric_owner_contexts"] |= {"exported_pod"}  # what a wrong scrape makes of `pod`
    ends = "address attribution node namespace pod workload slurm_job".split()
    flow = {f"{end}_{label}" for end in ("source", "destination") for label in ends}
    flow |= {"switch", "switch_port", "reason"}
    known |= {"owner:fabric_switch_bytes:rate1m": flow, "owner:fabric_drops:increase1m": flow}

    def labels_within(query):
        """A label must be one of a series that the query reads, or one that the query makes."""
        made = set(re.findall(r'[,(]\s*"(\w+)",', query))
        bare = re.sub(r'"[^"]*"|`[^`]*`', "", query)
        names = re.findall(r"[\w:]*(?:fabric_|DCGM_|training_)[\w:]+|\bALERTS\b|\bup\b", bare)
        there = made.union(*(known[name] for name in names))
        lists = re.findall(r"\b(?:by|without|on|group_left) \(([^)]*)\)", bare)
        assert set(re.findall(r"\w+", " ".join(lists))) <= there, query
        for name, matchers in re.findall(r"([\w:]+)\{([^}]*)\}", bare):
            assert set(re.findall(r"\w+", matchers)) <= known[name] | {"owner"}, query
        return there

    rules = [rule for group in GROUPS for rule in group["rules"]]
    known |= {rule["record"]: set() for rule in rules if "record" in rule}
    traffic_first = sorted(
        rules, key=lambda rule: rule.get("record") != "port:fabric_packets:rate1m"
    )
    for rule in traffic_first:
        labels = labels_within(rule["expr"]) | set(rule.get("labels", {}))
        known.get(rule.get("record"), set()).update(labels)
    for dashboard in DASHBOARDS.values():
        values = {variable["name"]: "x" for variable in dashboard["templating"]["list"]}
        for target in (each for panel in dashboard["panels"] for each in panel.get("targets", [])):
            query = fill(target["expr"], values)
            assert not re.search(r"\$(?!1)", query), query
            labels_within(query)
