"""The sidecar against a real API server, as a service account that may get and patch Nodes."""

import base64
import gzip
import itertools
import json
import shutil
from contextlib import suppress
from urllib.error import HTTPError

import pytest

from cluster import RBAC, running_cluster
from fabric import as_csv, rail_fabric
from harness import fabricscope
from lab import wait_until
from sidecar import CORE, LEAF, QUICKLY, SPINE, STORAGE, Rails, Sidecar, page_of, write_map

NODES = "/api/v1/nodes"
NUMBERS = itertools.count(1)
PLACE = {"leaf": "l1", "spine": "s1", "core": "c1", "storage-leaf": "t1"}
PLACED = {LEAF: "l1", SPINE: "s1", CORE: "c1", STORAGE: "t1"}
OTHERS = {"example.com/rack": "r7", "fabricscope.io/note": "mine"}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def account(cluster):
    return cluster.make_account("labeller", "get", "patch", resource="nodes")


class Node:
    def __init__(self, cluster, folder):
        self.cluster, self.name = cluster, f"gpu{next(NUMBERS)}"
        self.map = folder / "fabric.map"
        self.place(PLACE)

    def register(self):
        metadata = {"name": self.name, "labels": OTHERS, "annotations": OTHERS}
        self.cluster.call("POST", NODES, {"metadata": metadata, "spec": {"unschedulable": True}})

    def place(self, place):
        write_map(self.map, **{self.name: place})

    def flags(self, account):
        server = f"--kubernetes-server={self.cluster.url}", f"--kubernetes-credentials={account}"
        return [f"--node-name={self.name}", f"--map={self.map}", *server]

    def get(self):
        return self.cluster.call("GET", f"{NODES}/{self.name}")

    def wait_for(self, labels):
        """Until the server's cache has them, which is what a steady sidecar reads."""

        def cached():
            found = self.cluster.call("GET", f"{NODES}/{self.name}?resourceVersion=0")
            return found["metadata"]["labels"]

        def has_them():
            with suppress(HTTPError):  # a new Node is not there yet
                return cached() == self.get()["metadata"]["labels"] == OTHERS | labels

        wait_until(has_them, str(labels))


@pytest.fixture
def unregistered(cluster, account, tmp_path):
    return Node(cluster, tmp_path)


@pytest.fixture
def node(unregistered):
    unregistered.register()
    return unregistered


@pytest.mark.parametrize("preset", ["fabricscope", "unifabric", "topograph"])
def test_labels_come_and_go_and_nothing_else_is_touched(node, account, preset):
    def content():
        found = node.get()
        return found["metadata"]["labels"], found["metadata"]["annotations"], found["spec"]

    flags = [*node.flags(account), f"--preset={preset}"]
    before = content()
    with Sidecar(*flags, *QUICKLY, "--dry-run") as sidecar:
        sidecar.wait_for_log("would write")
    assert content() == before

    fabricscope("label", "--once", *flags)
    assert set(content()[0].values()) >= {"l1", "s1", "c1", *OTHERS.values()}
    fabricscope("label", "--remove", *flags)
    assert content() == before


def test_a_steady_sidecar_writes_nothing_but_mends_what_others_break(node, account, cluster):
    def wait_for_reads(count):
        target = cluster.requests("nodes", "GET") + count
        wait_until(lambda: cluster.requests("nodes", "GET") >= target, f"{count} reads")

    with Sidecar(*node.flags(account), *QUICKLY) as sidecar:
        sidecar.wait_for_log("wrote")
        node.wait_for(PLACED)
        wait_for_reads(2)  # the write that follows a read of a stale cache is refused, but counted
        writes = cluster.requests("nodes", "PATCH")
        node.place(PLACE)  # the same map, as a new file
        wait_for_reads(5)
        assert cluster.requests("nodes", "PATCH") == writes > 0

        broken = {"metadata": {"labels": {LEAF: None, SPINE: "wrong"}}}
        cluster.call("PATCH", f"{NODES}/{node.name}", broken)
        node.wait_for(PLACED)


def test_the_server_takes_a_name_made_of_whatever_a_switch_calls_itself(node, account):
    node.map.unlink()
    with Rails() as rails:
        rails.page = page_of("Ethernet1/1:Ö." * 9, "..")
        fabricscope("label", "--once", *node.flags(account), f"--url={rails.url}")
    assert node.get()["metadata"]["labels"].keys() == {*OTHERS, LEAF, STORAGE}


def test_a_node_is_labelled_when_it_registers_and_when_it_does_again(unregistered, account):
    node = unregistered
    with Sidecar(*node.flags(account), *QUICKLY) as sidecar:
        sidecar.wait_for_log(rf'status 404 \(nodes "{node.name}" not found\); the Node has not')
        node.register()
        node.wait_for(PLACED)
        node.cluster.call("DELETE", f"{NODES}/{node.name}")
        node.register()
        node.wait_for(PLACED)


def test_a_rotated_token_is_followed(node, cluster, account, tmp_path):
    mounted = shutil.copytree(account, tmp_path / "account")
    with Sidecar(*node.flags(mounted), *QUICKLY) as sidecar:
        node.wait_for(PLACED)
        (mounted / "token").write_text("not-valid-here")
        sidecar.wait_for_log(r"status 401 \(Unauthorized\); the token has expired")
        node.place(PLACE | {"leaf": "l2"})
        renewed = cluster.make_account("renewed", "get", "patch", resource="nodes")
        (renewed / "token").replace(mounted / "token")
        node.wait_for(PLACED | {LEAF: "l2"})


def test_an_account_that_may_not_patch_is_told_so_until_it_may(node, cluster):
    reader = cluster.make_account("reader", "get", resource="nodes")
    with Sidecar(*node.flags(reader), *QUICKLY) as sidecar:
        sidecar.wait_for_log('status 403 .*cannot patch resource "nodes".*needs `get` and `patch`')
        rule = {"apiGroups": [""], "resources": ["nodes"], "verbs": ["get", "patch"]}
        cluster.call("PATCH", f"{RBAC}/clusterroles/reader", {"rules": [rule]})
        node.wait_for(PLACED)


def test_labels_outlast_the_server_and_a_change_waits_for_it(node, account, cluster):
    with Sidecar(*node.flags(account), *QUICKLY) as sidecar:
        sidecar.wait_for_log("wrote")
        node.wait_for(PLACED)
        cluster.stop("kube-apiserver")
        sidecar.wait_for_log("cannot connect; the API server is down", times=2)
        node.place(PLACE | {"core": "c2"})
        cluster.start_api_server()
        node.wait_for(PLACED | {CORE: "c2"})
        assert sidecar.wait_for_log(r"wrote (.*)", times=2)[1:] == [f"{CORE}=c2"]


def test_the_map_is_made_kept_and_replaced_in_a_config_map(cluster, tmp_path):
    keeper = cluster.make_account("keeper", "get", "patch", "create", resource="configmaps")
    flags = ["--kubernetes-server", cluster.url, "--kubernetes-credentials", keeper]
    path = "/api/v1/namespaces/default/configmaps/fabric"

    def store(cables, place="default/fabric", status=0):
        (tmp_path / "links").write_text(as_csv(cables))
        words = ["import", tmp_path / "links", "--config-map", place, *flags]
        return fabricscope("topology", *words, status=status).stderr

    def hosts():
        return json.loads(
            fabricscope("topology", "export", "--config-map=default/fabric", *flags).stdout
        )["hosts"]

    def stored():
        return cluster.call("GET", path)

    cables = rail_fabric(pods=2, groups=16, hosts=32, rails=8)
    absent = fabricscope("topology", "export", "--config-map=default/fabric", *flags, status=2)
    assert "there is no" in absent.stderr
    store(cables)
    first, names = stored(), hosts()
    assert (
        len(names) == 1024
        and base64.b64decode(first["binaryData"]["fabric.map"])[:2] == b"\x1f\x8b"
    )
    store(cables)
    store([], status=2)
    assert stored() == first

    # As `kubectl create configmap --from-file` leaves a small map, beside a key of someone else's.
    text = gzip.decompress(base64.b64decode(first["binaryData"]["fabric.map"])).decode()
    cluster.call("PATCH", path, {"binaryData": None, "data": {"fabric.map": text, "note": "mine"}})
    store([cable._replace(upper=f"new-{cable.upper}") for cable in cables if cable.network])
    assert hosts() == names
    assert stored()["data"] == {"note": "mine"} and stored()["binaryData"] != first["binaryData"]
    assert "the namespace must exist" in store(cables, "nowhere/fabric", status=1)
