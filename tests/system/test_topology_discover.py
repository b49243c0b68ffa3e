"""`topology discover`, against a real Prometheus and against canned replies."""

import json
import time

import pytest

from fabric import Cable, Canned, chassis_id, groups, neighbor_series, node_series, odd
from fabric import rail_fabric, topology, vector
from harness import fabricscope
from lab import free_port
from prometheus import Prometheus

FABRIC = rail_fabric(pods=2, groups=2, hosts=2, rails=2)
LEAVES = [["gpu1", "gpu2"], ["gpu3", "gpu4"], ["gpu5", "gpu6"], ["gpu7", "gpu8"]]
SPINES = [LEAVES[0] + LEAVES[1], LEAVES[2] + LEAVES[3]]
HOSTILE = 'a"} or {b="\\\né<script>'


@pytest.fixture
def server():
    with Canned() as canned:
        canned.show(FABRIC)
        yield canned


@pytest.fixture
def discover(server, tmp_path):
    return lambda *more: topology(
        "discover", "--prometheus", server.url, "--map", tmp_path / "map", *more
    )


def without(host, port):
    return [cable for cable in FABRIC if cable[:2] != (host, port)]


def page_of(metric, series, **more):
    def text(labels):
        return ",".join(
            f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in labels.items()
        )

    # With a time of its own, a sample outlives a scrape that fails.
    sample = f"1 {time.time_ns() // 10**6}\n"
    return "".join(f"fabric_neighbor_{metric}{{{text(each | more)}}} {sample}" for each in series)


def test_a_real_prometheus_gives_the_tree_of_one_cluster_among_two(server, tmp_path):
    cables = without("gpu3", "rail1")
    cables += [Cable(f"gpu{n}", "data0", HOSTILE, f"swp{n}", "storage") for n in (1, 2, 3)]
    other = [Cable("cpu1", "rail0", "tor", "swp1", "scale-out")]
    silent = [{"node": "gpu3", "netdev": name, "cause": "no_carrier"} for name in ("rail1", "eno1")]
    counts = [{"node": "gpu3", "netdev": "rail1", "network": "scale-out"}]
    counts += [{"node": "gpu3", "netdev": "eno1", "network": "other"}]
    page = page_of("local_info", node_series(other), cluster="b")
    page += page_of("info", neighbor_series(other), cluster="b")
    for replica in "12":
        more = {"cluster": HOSTILE, "replica": replica}
        page += page_of("local_info", node_series(cables), **more)
        page += page_of("info", neighbor_series(cables), **more)
        page += page_of("silent", silent, **more) + page_of("entries", counts, **more)
    server.replies["page"] = page.encode()

    with Prometheus(tmp_path, [server.server_port]) as prometheus:
        prometheus.wait_for("fabric_neighbor_entries")
        command = ["discover", "--prometheus", prometheus.url]
        found = topology(*command, "--match", f"cluster={HOSTILE}")
        assert "cpu1" in topology(*command)["hosts"]
        assert "cpu1" in topology(*command, "--match", "node=~.pu.*")["hosts"]
        secret = prometheus.url.replace("//", "//me:hunter2@")
        refused = fabricscope("topology", "discover", "--prometheus", secret, status=2)
        none = fabricscope("topology", *command, "--match", "cluster=c", status=1)
        astray = fabricscope(
            "topology", "discover", "--prometheus", prometheus.url + "/x", status=1
        )

    assert groups(found) == LEAVES
    assert groups(found, "spine") == SPINES
    assert groups(found, "core") == [SPINES[0] + SPINES[1]]
    assert groups(found, "storage_leaf") == [["gpu1", "gpu2", "gpu3"]]
    assert found["domains"][found["hosts"]["gpu1"]["storage_leaf"]]["switches"] == [HOSTILE]
    assert len(found["links"]) == len(cables)
    assert odd(found) == [("silent", "gpu3", "rail1", None)]
    assert "no_carrier" in found["oddities"][0]["detail"]
    assert "password" in refused.stderr and "hunter2" not in refused.stderr
    assert "has no fabric_neighbor_info series" in none.stderr
    assert "status 404; give the URL under which /api/v1/query is served" in astray.stderr


def test_hosts_alone_give_leaves_which_keep_their_names_when_switches_join(server, discover):
    server.show(FABRIC, switches_report=False)
    first = discover()
    assert groups(first) == LEAVES
    assert groups(first, "spine") == groups(first, "core") == [SPINES[0] + SPINES[1]]

    server.show(FABRIC)
    second = discover()
    assert groups(second, "spine") == SPINES
    for level in "leaf", "core":
        assert second["hosts"]["gpu8"][level] == first["hosts"]["gpu8"][level]

    server.show(FABRIC, switches_report=False)
    assert discover()["hosts"] == second["hosts"]


def test_two_swapped_cables_are_reported_and_move_nobody(server, discover):
    before = discover()
    swapped = {("gpu2", "rail1"): "leaf2-1", ("gpu3", "rail1"): "leaf1-1"}
    server.show([cable._replace(upper=swapped.get(cable[:2], cable.upper)) for cable in FABRIC])
    after = discover()
    assert after["hosts"] == before["hosts"]
    assert odd(after) == [("miswired", *port, leaf) for port, leaf in swapped.items()]


def test_hosts_that_are_not_scraped_keep_their_labels_until_they_are_forgotten(server, discover):
    before = discover()["hosts"]
    server.show([cable for cable in FABRIC if cable.lower == "gpu1"])
    after = discover()["hosts"]
    since = "absent_since_timestamp_seconds"
    assert [host for host in after if not after[host][since]] == ["gpu1"]
    assert {host: seat | {since: None} for host, seat in after.items()} == before
    assert discover("--forget-after", "0s")["hosts"] == {"gpu1": before["gpu1"]}


def test_nvlink_domains_are_the_scale_up_network_and_slurms_blocks(server, discover, tmp_path):
    def export(*flags, status=0):
        return fabricscope("topology", "export", "--map", tmp_path / "map", *flags, status=status)

    def show(**racks):
        series = [{"node": f"gpu{n}", "domain": name} for name in racks for n in racks[name]]
        server.replies["nvlink_domain_info"] = vector(series + [{"node": "gpu8", "domain": "a b"}])

    discover()
    assert "no NVLink domain" in export("--format=slurm-block", "--nvlink", status=1).stderr

    show(a="1237", b="4567")
    found = discover()
    racks = [["gpu1", "gpu2", "gpu3"], ["gpu4", "gpu5", "gpu6"]]
    assert (groups(found, "nvlink_domain"), groups(found)) == (racks, LEAVES)
    assert found["domains"]["a"] == {"level": "nvlink-domain", "switches": []}
    assert odd(found) == [("split", "gpu7", None, None)]
    assert json.loads(export().stdout) == found
    assert export("--format=slurm-block", "--nvlink").stdout.splitlines()[1:] == [
        "BlockName=a Nodes=gpu[1-3]",
        "BlockName=b Nodes=gpu[4-6]",
        "BlockSizes=3",
    ]
    levels = export("--format=kueue", "--nvlink").stdout.split('"')[1::2]
    assert levels[-2:] == ["fabricscope.io/nvlink-domain", "kubernetes.io/hostname"]

    show(a="12", b="456")
    assert groups(discover(), "nvlink_domain") == racks
    assert groups(discover("--forget-after=0s"), "nvlink_domain") == [racks[0][:2], racks[1]]


def test_switches_with_the_factorys_name_are_told_apart_by_their_ids(server, discover):
    server.replies["neighbor_info"] = vector(
        s | {"switch": "sonic"} for s in neighbor_series(FABRIC)
    )
    found = discover()
    assert (groups(found), groups(found, "spine")) == (LEAVES, SPINES)


def test_a_switch_that_does_not_know_its_id_is_found_by_its_name(server, discover):
    server.replies["neighbor_local_info"] = vector(
        s | {"chassis_id": ""} for s in node_series(FABRIC)
    )
    found = discover()
    assert groups(found, "spine") == SPINES
    assert len(found["links"]) == len(FABRIC)


def test_hosts_that_forward_and_the_management_network_are_no_uplinks(server, discover):
    switches = {cable.upper for cable in FABRIC}
    cables = FABRIC + [Cable(name, "eth0", "oob", f"swp{name}") for name in switches]
    server.show(cables)
    server.replies["neighbor_info"] = vector(
        s | {"kind": "switch"} for s in neighbor_series(cables)
    )
    found = discover()
    assert groups(found, "spine") == SPINES
    assert len(found["links"]) == len(FABRIC)


def test_a_host_that_hears_nothing_is_placed_by_the_switches_that_hear_it(server, discover):
    server.replies["neighbor_info"] = vector(
        s for s in neighbor_series(FABRIC) if s["node"] != "gpu4"
    )
    server.replies["neighbor_silent"] = vector(
        {"node": "gpu4", "netdev": rail, "network": "scale-out", "cause": "firmware"}
        for rail in ("rail0", "rail1")
    )
    assert groups(discover()) == LEAVES


def test_a_port_that_hears_many_switches_cannot_outvote_the_others(server, discover):
    forged = [Cable("gpu1", "rail0", f"forged{n}", "swp1", "scale-out") for n in range(5)]
    server.show(FABRIC + forged, switches_report=False)
    found = discover()
    assert groups(found) == LEAVES
    assert odd(found) == [("crowded", "gpu1", "rail0", None)]
    assert chassis_id("forged0") not in json.dumps(found)


def test_a_path_a_token_and_a_reply_in_single_bytes(server, tmp_path):
    cables = [Cable("gpu1", "rail0", HOSTILE, "swp1", "scale-out")]
    remarks = ["PromQL info: x", "3 more warning annotations omitted"]
    server.replies = {"neighbor_info": vector(neighbor_series(cables), warnings=remarks)}
    server.piece = 1
    (tmp_path / "token").write_text("secret\n")
    url = server.url + "/select/0/prometheus/"
    found = topology("discover", "--prometheus", url, f"--prometheus-token-file={tmp_path}/token")
    assert found["links"][0]["switch"] == HOSTILE
    assert {(path, token) for path, _, token in server.calls} == {
        ("/select/0/prometheus/api/v1/query", "Bearer secret")
    }


WHOLE = list(neighbor_series(FABRIC))
FAILURES = {
    "has no fabric_neighbor_info series": (200, vector([])),
    "no `node` label": (200, vector(s | {"node": ""} for s in WHOLE)),
    "no scale-out or storage port": (200, vector(s | {"network": "other"} for s in WHOLE)),
    "the reply is cut off": (200, vector(WHOLE)[:-200]),
    "partial: a store is down": (200, vector(WHOLE[:4], warnings=["a store is down"])),
    "partial: isPartial": (200, vector(WHOLE[:4], isPartial=True)),
    "not that of Prometheus's API": (200, b"<html>Sign in</html>"),
    "not that of Prometheus": (200, b'{"a":' + b"[" * 100000),
    "status 401; it wants a token": (401, b""),
    "status 422 (too many samples)": (422, b'{"status":"error","error":"too many samples"}'),
    "status 503": (503, b"Service Unavailable"),
}


@pytest.mark.parametrize("message", [*FAILURES, "cannot connect"])
def test_an_empty_or_failed_discovery_leaves_the_map_alone(server, discover, tmp_path, message):
    discover()
    good = (tmp_path / "map").read_bytes()
    url = server.url if message in FAILURES else f"http://127.0.0.1:{free_port()}"
    server.status, server.replies["neighbor_info"] = FAILURES.get(message, (200, b""))
    if server.status != 200:
        server.replies["neighbor_local_info"] = server.replies["neighbor_info"]
    done = fabricscope(
        "topology", "discover", "--prometheus", url, "--map", tmp_path / "map", status=1
    )
    assert message in done.stderr and url in done.stderr
    assert (tmp_path / "map").read_bytes() == good
    assert [path.name for path in tmp_path.iterdir()] == ["map"]


def test_a_map_that_has_not_changed_is_not_written(discover, tmp_path):
    discover()
    before = (tmp_path / "map").stat().st_ino
    discover()
    assert (tmp_path / "map").stat().st_ino == before


def test_a_file_that_is_no_map_is_not_overwritten(server, tmp_path):
    (tmp_path / "notes").write_text("mine\n")
    done = fabricscope(
        "topology", "discover", "--prometheus", server.url, "--map", tmp_path / "notes", status=2
    )
    assert "is not a fabric map" in done.stderr
    assert (tmp_path / "notes").read_text() == "mine\n"
