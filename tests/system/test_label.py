"""The sidecar's decisions, and its retries at statuses that a real server will not give on cue."""

import gzip
import json
import re
from contextlib import ExitStack

import pytest

from harness import Daemon, fabricscope, make_node
from lab import free_port, wait_until
from sidecar import (
    CORE,
    LEAF,
    QUICKLY,
    SPINE,
    STORAGE,
    Rails,
    Sidecar,
    StandInNode,
    page_of,
    write_map,
)

HOSTNAME = {"kubernetes.io/hostname": "gpu01"}
PLACE = {"leaf": "l1", "spine": "s1", "core": "c1", "storage-leaf": "t1"}
PLACED = HOSTNAME | {LEAF: "l1", SPINE: "s1", CORE: "c1", STORAGE: "t1"}
GROUP_A, GROUP_B = "a0 a1 a2 a3", "b0 b1 b2 b3"
BASIS = "fabricscope.io/leaf-switches"


@pytest.fixture(autouse=True)
def outside_any_pod(monkeypatch):
    for name in "KUBERNETES_SERVICE_HOST", "NODE_NAME":
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def rails():
    with Rails() as server:
        server.page = page_of(GROUP_A)
        yield server


@pytest.fixture
def node(tmp_path):
    with StandInNode(tmp_path / "account") as server:
        yield server


@pytest.fixture
def map_file(tmp_path):
    return tmp_path / "fabric.map"


@pytest.fixture
def flags(node, rails, map_file):
    return [*node.flags, f"--url={rails.url}", f"--map={map_file}"]


@pytest.fixture
def once(flags):
    """Returns the log."""
    return lambda *more, status=0: fabricscope(
        "label", "--once", *flags, *more, status=status
    ).stderr


@pytest.fixture
def start(flags):
    def start(**times):
        chosen = dict(flag[2:].split("=") for flag in QUICKLY) | times
        words = [f"--{name}={value}" for name, value in chosen.items()]
        return stack.enter_context(Sidecar(*flags, *words))

    with ExitStack() as stack:
        yield start


def test_the_map_is_the_authority_and_needs_no_daemon(node, rails, once, map_file):
    write_map(map_file, gpu00=PLACE | {"leaf": "l0"}, gpu01=PLACE)
    once()
    assert node.labels == PLACED and rails.looks == 0
    write_map(map_file, gpu01={"leaf": "l2", "spine": "s1", "core": "c1"})
    once()
    assert node.labels == HOSTNAME | {LEAF: "l2", SPINE: "s1", CORE: "c1"}
    assert json.loads(node.writes()[1].body)["metadata"]["labels"] == {LEAF: "l2", STORAGE: None}


@pytest.mark.parametrize(
    "spoil, complaint",
    [
        (lambda text: text.replace(b"gpu01", b"gpu02"), "does not have the host gpu01"),
        (lambda text: text.replace(b'"gpu01"', b'"gpu01.a", "gpu01.b"'), "several by that name"),
        (lambda text: text[: text.index(b'{"end')], "is cut off"),
        (lambda text: gzip.compress(text)[:-9], "cut off"),
        (lambda text: b"", "is empty"),
        (lambda text: text.replace(b'"version": 1', b'"version": 2'), "upgrade it"),
        (lambda text: text.replace(b"l9", b"l/9"), "cannot be a label's value"),
    ],
)
def test_a_map_that_cannot_tell_changes_nothing(node, rails, start, map_file, spoil, complaint):
    node.labels = PLACED
    good = write_map(map_file, gpu01=PLACE | {"leaf": "l9"}).read_bytes()
    map_file.write_bytes(spoil(good))
    sidecar = start()
    sidecar.wait_for_log(f"{map_file}: .*{complaint}.*; the labels stay as they are")
    wait_until(lambda: len(node.calls) >= 2, "two reads")
    assert node.writes() == [] and rails.looks == 0
    assert sidecar.log().count("\n") == 1
    map_file.write_bytes(good)
    wait_until(lambda: node.labels[LEAF] == "l9", "the mended map to count")


@pytest.mark.parametrize(
    "words, keys",
    [
        (
            "--preset=unifabric",
            [f"scale-out.unifabric.io/tier-{n}" for n in (1, 2, 3)]
            + ["storage.unifabric.io/tier-1"],
        ),
        ("--preset=topograph", [f"fabric.topograph.run/tier-{n}" for n in (0, 1, 2)]),
        ("--key=leaf=example.com/rack --key=core=,storage-leaf=", ["example.com/rack", SPINE]),
    ],
)
def test_other_keys_are_written_instead_and_removed_alike(node, once, map_file, words, keys):
    node.labels = before = HOSTNAME | {CORE: "from-another-preset"}
    write_map(map_file, gpu01=PLACE)
    once(*words.split())
    assert node.labels == before | dict(zip(keys, PLACE.values()))
    once("--remove", *words.split())
    assert (node.labels, node.annotations) == (before, {})


def test_nodes_on_the_same_switches_agree_in_any_order_of_rails(node, rails, once):
    def labels(*heard):
        node.labels, node.annotations, rails.page = {}, {}, page_of(*heard)
        once()
        return node.labels

    first = labels(GROUP_A, "t0")
    assert first.keys() == {LEAF, STORAGE} and first[LEAF].startswith("leaf-a0-")
    assert labels("a3 a2+host7 a1 a0", "t0 t0") == first
    assert labels("a0 a1 a2 b3")[LEAF] != first[LEAF]
    assert labels("") == {}


@pytest.mark.parametrize(
    "heard, complaint",
    [
        ("- b1 b2 b3", "rail0 hears nothing (no_carrier)"),
        ("b0 host7 b2 b3", "rail1 hears no switch"),
        ("b0 b1 b2+a2 b3", "rail2 hears 2 switches"),
    ],
)
def test_one_doubtful_rail_holds_its_own_network_only(node, rails, once, heard, complaint):
    node.labels = HOSTNAME | {LEAF: "old"}
    rails.page = page_of(heard, "t0")
    assert f"3 of 4 scale-out rails are heard: {complaint}" in once(status=1)
    assert node.labels[LEAF] == "old" and STORAGE in node.labels


def test_a_count_of_rails_allows_for_spare_ports_and_notices_a_lost_adapter(node, rails, once):
    rails.page = page_of("a0 a1 a2")
    assert "3 of 4 scale-out rails are heard" in once("--rails=4", status=1)
    assert node.labels == HOSTNAME
    rails.page = page_of("a0 - a1 - a2 - a3 -")
    once("--rails=4")
    assert LEAF in node.labels


@pytest.mark.parametrize("heard", ["a0 a1 b2 a3", "new0 a1 a2 a3", "a1 a2 a3", "a0 a1 b2 b3"])
def test_a_swapped_cable_new_switch_or_lost_adapter_renames_nothing(node, rails, once, heard):
    once()
    rails.page = page_of(heard)
    strays = re.findall(r"rail\d hears (\w+)", once())
    assert strays == [name for name in heard.split() if name not in GROUP_A]
    assert len(node.writes()) == 1


def test_without_its_map_a_node_keeps_its_names_until_it_is_moved(node, rails, once, map_file):
    write_map(map_file, gpu01=PLACE)
    once()
    map_file.unlink()
    once()
    assert node.labels == PLACED
    rails.page = page_of("b0 b1 b2 a3")
    once()
    assert node.labels[LEAF].startswith("leaf-") and node.labels.keys() == {
        *HOSTNAME,
        LEAF,
        STORAGE,
    }


@pytest.mark.parametrize("basis", ["", "[]", '{"version":1,"domain":"no/value"}', '{"version":1}'])
def test_a_damaged_annotation_is_replaced_with_the_stale_labels(node, once, basis):
    node.labels, node.annotations = PLACED, {BASIS: basis}
    once()
    assert node.labels[LEAF] == json.loads(node.annotations[BASIS])["domain"] != "l1"
    assert SPINE not in node.labels


def test_a_later_releases_annotation_is_left_alone(node, once):
    node.annotations = {BASIS: '{"version":2}'}
    assert "a later release wrote" in once(status=1)
    assert node.writes() == []


def test_a_switchs_name_stays_text(node, rails, once):
    once()
    odd = 'Ö"},kind="host\\\n' + "x" * 70
    rails.page = page_of(f"a0 a1 a2 {odd}", odd)
    assert all(line.startswith("fabricscope: ") for line in once().splitlines())
    assert re.fullmatch(r"storage-leaf-kind-host-x+-[0-9a-f]{10}", node.labels[STORAGE])
    assert len(node.labels[STORAGE]) == 63


@pytest.mark.parametrize(
    "page, complaint",
    [
        (b"", "status 503"),
        (b"<html>\n", "has no `neighbors` collector"),
        (page_of("", state="starting"), "collector is starting"),
        (page_of("", state="stuck") + page_of(GROUP_B), "collector is stuck"),
        (page_of(GROUP_B) + b'fabric_neighbor_entries{netdev="ra\n', "this is not a series"),
        (page_of("b0 " * 3000), "has over 4096 series"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_daemon_that_cannot_tell_changes_nothing(node, rails, once, page, complaint):
    rails.page = page
    assert re.search(f"{rails.url}: .*{complaint}", once(status=1))
    assert node.writes() == []


def test_a_real_daemon_without_the_collector_is_named_as_the_cause(node, tmp_path):
    with Daemon("--sysfs", make_node(tmp_path / "sys", 1), "--collectors=rdma") as daemon:
        log = fabricscope("label", "--once", *node.flags, "--url", daemon.url, status=1).stderr
    assert "`neighbors` collector" in log


def test_only_a_change_that_lasts_is_written(node, rails, once, start):
    once()
    first = node.labels
    # Far longer than it takes to settle, but never the same twice in a row.
    moved = page_of(GROUP_B)
    for between in page_of(GROUP_A), page_of("- b1 b2 b3"), b"", page_of("c0 c1 c2 c3"):
        rails.next_pages += [moved, between] * 8
    sidecar = start(settle="100ms")
    wait_until(lambda: not rails.next_pages, "the flapping to end")
    rails.wait_for_looks()
    assert node.labels == first and len(node.writes()) == 1

    rails.page = moved
    sidecar.wait_for_log(f"wrote {LEAF}=leaf-b0-")
    rails.wait_for_looks()
    assert len(node.writes()) == 2


def test_a_steady_sidecar_asks_nothing_and_says_nothing(node, rails, start):
    sidecar = start(resync="1h")
    sidecar.wait_for_log("scale-out: the labels are right")
    rails.wait_for_looks(2)
    before = len(node.calls), sidecar.log()
    rails.wait_for_looks(20)
    assert (len(node.calls), sidecar.log()) == before
    sidecar.process.terminate()
    assert sidecar.process.wait(30) == 0 and LEAF in node.labels


def test_the_node_is_mended_in_time_however_seldom_it_looks(node, start):
    sidecar = start(interval="1h")
    sidecar.wait_for_log("wrote")
    node.labels = HOSTNAME
    wait_until(lambda: LEAF in node.labels, "the label to come back")


def test_a_dry_run_prints_each_change_once_and_writes_none(node, flags, map_file):
    node.labels = PLACED
    write_map(map_file, gpu01={"leaf": "l2", "spine": "s1", "core": "c1"})
    done = fabricscope("label", "--once", "--dry-run", *flags)
    assert done.stdout == f"{LEAF}=l2\n{STORAGE}-\n"
    assert fabricscope("label", "--remove", "--dry-run", *flags).stdout.count("-\n") == 4
    with Sidecar("--dry-run", *flags, *QUICKLY) as sidecar:
        wait_until(lambda: len(node.calls) >= 6, "several reads")
        assert sidecar.log().count("would write") == 1
    assert node.writes() == []


def test_a_dry_run_decides_as_if_it_had_written(node, rails, flags):
    def wait_for_reads():
        count = len(node.calls) + 3
        wait_until(lambda: len(node.calls) >= count, "three reads")

    with Sidecar("--dry-run", *flags, *QUICKLY) as sidecar:
        sidecar.wait_for_log("scale-out: the labels would be right")
        for heard, line in ("a0 a1 b2 a3", "but rail2 hears b2"), (GROUP_B, f"{LEAF}=leaf-b0-"):
            rails.page = page_of(heard)
            sidecar.wait_for_log(line)
            wait_for_reads()
        log = sidecar.log()
    assert re.findall(r"would write \S+=leaf-(\w+)", log) == ["a0", "b0"]
    assert log.count("is due") == 2 and "are right" not in log


def test_a_dry_run_needs_no_cluster_and_finds_its_name_as_a_pod_does(map_file, monkeypatch):
    monkeypatch.setenv("NODE_NAME", "GPU01.example.com")
    done = fabricscope("label", "--once", "--dry-run", "--map", write_map(map_file, gpu01=PLACE))
    assert f"{LEAF}=l1\n" in done.stdout and "Node gpu01.example.com" in done.stderr


def waits_in(sidecar, times=1):
    return [float(wait) for wait in sidecar.wait_for_log(r"trying again in ([\d.]+)s", times)]


@pytest.mark.parametrize(
    "status, least, most, cure",
    [
        (401, 1, 2, "the token has expired"),
        (403, 10, 20, "needs `get` and `patch` on nodes"),
        (404, 5, 10, "the Node has not registered yet, or --node-name"),
        (409, 0.1, 0.2, "someone changed the Node"),
        (422, 10, 20, "an admission policy must allow"),
        (429, 1 + 1, 1 + 2, "the API server is overloaded"),  # after its Retry-After
        (503, 1, 2, "the API server is not well"),
    ],
)
def test_each_refusal_has_its_line_and_its_wait(node, start, status, least, most, cure):
    node.refusals["PATCH"] = [status]
    sidecar = start(resync="5m")
    assert least <= waits_in(sidecar)[0] <= most
    sidecar.wait_for_log(
        rf"patching Node gpu01: status {status} \(as the test\S+wished\); .*{cure}"
    )


def test_waits_double_up_to_a_limit_with_jitter_and_are_kept(node, start):
    node.refusals["PATCH"] = [409] * 6 + [429]
    sidecar = start(resync="400ms")
    sidecar.wait_for_log("the API server answers again")
    waits, writes = waits_in(sidecar), node.writes()
    assert 0.1 <= waits[0] <= 0.2 and all(0.2 <= wait <= 0.4 for wait in waits[1:6])
    assert len(set(waits[1:6])) > 1 and 1.2 <= waits[6] <= 1.4
    assert all(b.at - a.at >= wait - 0.005 for a, b, wait in zip(writes, writes[1:], waits))
    assert len(writes) == 8 and LEAF in node.labels


def test_an_absent_server_is_waited_for(rails, node):
    flags = [node.flags[0], node.flags[2], f"--kubernetes-server=https://127.0.0.1:{free_port()}"]
    with Sidecar(*flags, f"--url={rails.url}") as sidecar:
        assert 1 <= waits_in(sidecar)[0] <= 2
        assert "cannot connect; the API server is down" in sidecar.log()


def test_a_command_tries_again_only_what_passes_by_itself(node, once):
    node.refusals["PATCH"] = [409, 409]
    once()
    assert [call.method for call in node.calls] == ["GET", "PATCH"] * 3
    assert json.loads(node.calls[-1].body)["metadata"]["resourceVersion"] == "7"
    for status in 401, 403, 404:
        node.refusals["GET"] = [status]
        assert f"reading Node gpu01: status {status}" in once(status=1)
    node.refusals["PATCH"] = [409] * 6
    assert once("--remove", "--resync=10ms", status=1).count("status 409") == 5


@pytest.mark.parametrize(
    "reply, complaint",
    [
        (b"<html>", "the reply is not a Node"),
        (b'{"metadata": {"resourceVersion": "1", "labels": {"a": 1}}}', "the reply is not a Node"),
        (b'{"metadata": {"resourceVersion": "1"}}', "the change was undone"),
    ],
)
def test_a_reply_is_not_taken_on_trust(node, once, reply, complaint):
    node.answer = lambda call: (200, reply)
    assert complaint in once(status=1)


@pytest.mark.parametrize(
    "words, complaint",
    [
        ("", "this is not a Pod; give --kubernetes-server"),
        ("--preset=unifabrik", 'did you mean "unifabric"'),
        ("--key=leaf", "is not LEVEL=KEY"),
        ("--key=spin=a", 'did you mean "spine"'),
        ("--key=leaf=a/b/c", "is not a label's key"),
        (f"--key=leaf={SPINE}", "two levels share"),
        ("--key=leaf=kubernetes.io/hostname", "belongs to the kubelet"),
        ("--preset=topograph --key=leaf=,spine=,core=", "every level is left out"),
        ("--node-name=../pods", "cannot be a Node's name"),
        ("--url=localhost", "--url: "),
        ("--kubernetes-server=http://127.0.0.1:1", "is not https://"),
        ("--interval=0s", "must be at least 10ms"),
    ],
)
def test_a_mistake_is_refused_at_the_start(words, complaint):
    named = [] if "--node-name" in words else ["--node-name=gpu01"]
    assert complaint in fabricscope("label", *named, *words.split(), status=2).stderr


def test_the_nvlink_domain_comes_from_the_gpus_or_the_map(node, rails, once, map_file):
    key = "fabricscope.io/nvlink-domain"

    def show(*domains):
        lines = [f'fabric_gpu_nvlink_domain_info{{domain="{name}"}} 1\n' for name in domains]
        rails.page = page_of(GROUP_A) + "".join(lines).encode()

    show("nvlink-a")
    once()
    assert (node.labels[key], list(node.annotations)) == ("nvlink-a", [BASIS])
    show()
    once()
    show("nvlink-b", "nvlink-c")
    assert "the GPUs are in 2 NVLink domains" in once(status=1)
    assert node.labels[key] == "nvlink-a"

    write_map(map_file, gpu01=PLACE | {"nvlink-domain": "nvlink-d"})
    once()
    assert node.labels == PLACED | {key: "nvlink-d"}
    once("--remove")
    assert node.labels == HOSTNAME
