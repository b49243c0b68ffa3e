"""The chart on a real API server, and what its accounts can do there."""

import base64
import json
import ssl
import urllib.error
import urllib.request

import pytest
import yaml

from chart import NAMESPACE, install, render
from cluster import running_cluster
from fabric import Canned, rail_fabric
from harness import REPOSITORY, fabricscope
from hooks import HOOKS, HookedNode
from lab import wait_until
from sidecar import QUICKLY, Sidecar

MAP = REPOSITORY / "tests/system/topology/version-1.map"
OWN, OTHER = "gpu1.example.net", "gpu3.example.net"
HERE = f"/api/v1/namespaces/{NAMESPACE}"
TAINT = {"key": "nvidia.com/gpu", "effect": "NoSchedule"}
KEYS = {"leaf": "example.com/rack", "core": ""}


class Account:
    """A token and the server's certificate, in a folder as a Pod has them."""

    def __init__(self, cluster, folder, name="fabricscope", pod=None):
        self.cluster = cluster
        spec = {"boundObjectRef": {"apiVersion": "v1", "kind": "Pod", "name": pod}} if pod else {}
        reply = cluster.call("POST", f"{HERE}/serviceaccounts/{name}/token", {"spec": spec})
        self.token = reply["status"]["token"]
        (folder / "token").write_text(self.token)
        (folder / "ca.crt").symlink_to(cluster.authority)
        self.flags = [f"--kubernetes-server={cluster.url}", f"--kubernetes-credentials={folder}"]

    def refusal(self, method, path, body=None):
        """The server's reason, or "" if it would do this. It is a dry run."""
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        request = urllib.request.Request(
            f"{self.cluster.url}{path}?dryRun=All",
            None if body is None else json.dumps(body).encode(),
            {"Authorization": f"Bearer {self.token}", "Content-Type": kind},
            method=method,
        )
        tls = urllib.request.HTTPSHandler(
            context=ssl.create_default_context(cafile=self.cluster.authority)
        )
        try:
            urllib.request.build_opener(urllib.request.ProxyHandler({}), tls).open(request).close()
            return ""
        except urllib.error.HTTPError as error:
            message = json.load(error)["message"]
            assert error.code == 403, message
            return message

    def patch(self, node, **change):
        return self.refusal("PATCH", f"/api/v1/nodes/{node}", change)

    def label(self, *flags, node=OWN, status=0, **values):
        """Runs the sidecar once, with the arguments that the chart gives it."""
        pod = render(label=values)["DaemonSet/fabricscope"]["spec"]["template"]["spec"]
        words = [word.replace("$(NODE_NAME)", node) for word in pod["containers"][1]["args"]]
        words = [word for word in words if not word.startswith(("--map=", "--url="))]
        return fabricscope(*words, f"--map={MAP}", *self.flags, *flags, status=status)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        install(cluster)
        yield cluster


@pytest.fixture(scope="module")
def sidecar(cluster, tmp_path_factory):
    """The account of the DaemonSet's Pod on the Node OWN, once the policy is in force."""
    others = {"labels": {"team": "ml"}, "annotations": {"note": "x"}, "finalizers": ["a.io/keep"]}
    for name, metadata, spec in [(OWN, others, {"taints": [TAINT]}), (OTHER, {}, {})]:
        cluster.call("POST", "/api/v1/nodes", {"metadata": {"name": name} | metadata, "spec": spec})
    pod = render()["DaemonSet/fabricscope"]["spec"]["template"]
    pod["metadata"]["name"], pod["spec"]["nodeName"] = "sidecar", OWN
    cluster.call("POST", f"{HERE}/pods", pod)
    account = Account(cluster, tmp_path_factory.mktemp("sidecar"), pod="sidecar")
    wait_until(lambda: "no other Node" in account.patch(OTHER), "the policy", 120)
    return account


def labels_of(cluster, node):
    return cluster.call("GET", f"/api/v1/nodes/{node}")["metadata"].get("labels", {})


def test_the_node_gets_its_labels_and_loses_them_again(cluster, sidecar):
    sidecar.label("--once")
    assert labels_of(cluster, OWN) == {
        "team": "ml",
        "fabricscope.io/leaf": "leaf-a",
        "fabricscope.io/spine": "spine-a",
        "fabricscope.io/core": "core-a",
        "fabricscope.io/storage-leaf": "storage-leaf-a",
    }
    sidecar.label("--remove")
    assert labels_of(cluster, OWN) == {"team": "ml"}


def test_the_same_token_is_refused_on_another_node(cluster, sidecar):
    complaint = sidecar.label("--once", node=OTHER, status=1).stderr
    assert f"a Pod on {OWN} may change no other Node" in complaint
    assert labels_of(cluster, OTHER) == {}


def test_the_same_token_is_refused_on_another_key(cluster, sidecar):
    complaint = sidecar.label("--once", "--key=leaf=team", status=1).stderr
    assert "team is not one of the sidecar's labels" in complaint
    assert labels_of(cluster, OWN) == {"team": "ml"}


def test_it_may_write_its_annotations(sidecar):
    keys = ["fabricscope.io/leaf-switches", "fabricscope.io/storage-leaf-switches"]
    assert sidecar.patch(OWN, metadata={"annotations": dict.fromkeys(keys, "a")}) == ""


OWNER = {"apiVersion": "v1", "kind": "Namespace", "name": "gone", "uid": "1"}


@pytest.mark.parametrize(
    "change, complaint",
    [
        ({"metadata": {"labels": {"new": ""}}}, "new is not one of the sidecar's labels"),
        ({"metadata": {"labels": {"team": None}}}, "team is not"),
        ({"metadata": {"labels": None}}, "team is not"),
        ({"metadata": {"labels": {"fabricscope.io/other": "a"}}}, "fabricscope.io/other is not"),
        ({"metadata": {"annotations": {"note": "y"}}}, "note is not one of the sidecar's annot"),
        ({"metadata": {"annotations": None}}, "note is not"),
        ({"metadata": {"annotations": {"fabricscope.io/leaf": "a"}}}, "fabricscope.io/leaf is not"),
        ({"metadata": {"finalizers": None}}, "may not change metadata.finalizers"),
        ({"metadata": {"ownerReferences": [OWNER]}}, "may not change metadata.ownerReferences"),
        ({"metadata": {"generateName": "a"}}, "may not change metadata.generateName"),
        ({"spec": {"unschedulable": True}}, "may not change spec"),
        ({"spec": {"taints": None}}, "may not change spec"),
    ],
)
def test_it_may_change_nothing_else_of_its_own_node(sidecar, change, complaint):
    assert complaint in sidecar.patch(OWN, **change)


def test_it_has_no_other_right(sidecar):
    for method, path, body in [
        ("PATCH", f"/api/v1/nodes/{OWN}/status", {}),
        ("DELETE", f"/api/v1/nodes/{OWN}", None),
        ("GET", "/api/v1/nodes", None),
        ("GET", "/api/v1/pods", None),
        ("PATCH", f"{HERE}/configmaps/fabricscope-map", {}),
    ]:
        assert "cannot" in sidecar.refusal(method, path, body)


def test_a_token_that_names_no_node_is_refused(cluster, sidecar, tmp_path):
    change = {"labels": {"fabricscope.io/leaf": "a"}}
    assert sidecar.patch(OWN, metadata=change) == ""
    assert "not bound to a Pod" in Account(cluster, tmp_path).patch(OWN, metadata=change)


def test_the_plain_manifest_is_accepted(cluster):
    manifest = REPOSITORY / "packaging/fabricscope.yaml"
    flags = ["--server-side", "--force-conflicts", "--dry-run=server", "--validate=strict"]
    applied = cluster.run("kubectl", "apply", *flags, "-f", manifest)
    assert len(applied.splitlines()) == len(list(yaml.safe_load_all(manifest.read_text())))


@pytest.fixture
def prometheus():
    with Canned() as canned:
        canned.show(rail_fabric(pods=1, groups=2, hosts=2, rails=2))
        yield canned


def test_all_parts_install_and_the_cron_jobs_map_outlives_an_upgrade(cluster, prometheus, tmp_path):
    sflow = {"enabled": True, "config": {"sflow": {"allow": ["192.0.2.0/24"]}}}
    install(cluster, discovery={"enabled": True, "prometheus": prometheus.url}, sflow=sflow)
    job = cluster.call("GET", f"/apis/batch/v1/namespaces/{NAMESPACE}/cronjobs")["items"][0]
    pod = job["spec"]["jobTemplate"]["spec"]["template"]["spec"]
    account = Account(cluster, tmp_path, pod["serviceAccountName"])
    wait_until(lambda: not account.refusal("GET", f"{HERE}/configmaps/fabricscope-map"), "its role")
    assert "cannot" in account.refusal("PATCH", f"{HERE}/configmaps/fabricscope", {})
    assert "cannot" in account.patch(OWN)

    fabricscope(*pod["containers"][0]["args"], *account.flags)
    install(cluster)
    stored = cluster.call("GET", f"{HERE}/configmaps/fabricscope-map")["binaryData"]["fabric.map"]
    assert b'"hosts":["gpu3","gpu4"]' in base64.b64decode(stored)


@pytest.mark.parametrize(
    "values", [{"preset": "unifabric"}, {"preset": "topograph"}, {"keys": KEYS}], ids=str
)
def test_the_policy_follows_the_keys_that_the_sidecar_is_given(cluster, sidecar, values):
    def is_usual():
        return not sidecar.patch(OWN, metadata={"labels": {"fabricscope.io/core": "a"}})

    install(cluster, label=values)
    try:
        wait_until(lambda: not is_usual(), "the new policy", 120)
        sidecar.label("--once", **values)
        assert {"leaf-a", "spine-a"} < set(labels_of(cluster, OWN).values())
        sidecar.label("--remove", **values)
    finally:
        install(cluster)
        wait_until(is_usual, "the usual policy", 120)


@pytest.fixture(scope="module")
def publisher(cluster, sidecar):
    """The same account, in a release with label.condition."""
    ready = {"type": "Ready", "status": "True", "reason": "KubeletReady"}
    status = {"conditions": [ready], "capacity": {"cpu": "8"}}
    cluster.call("PATCH", f"/api/v1/nodes/{OWN}/status", {"status": status})
    install(cluster, label={"condition": True})
    wait_until(lambda: not sidecar.refusal("PATCH", f"/api/v1/nodes/{OWN}/status", {}), "RBAC", 120)
    return sidecar


def conditions_of(cluster, node):
    status = cluster.call("GET", f"/api/v1/nodes/{node}")["status"]
    return {condition["type"]: condition for condition in status.get("conditions", [])}


def test_the_condition_follows_a_real_daemon_and_leaves_the_others(
    cluster, publisher, start_daemon, tmp_path
):
    def written(status):
        def look():
            condition = conditions_of(cluster, OWN).get("FabricUnhealthy", {})
            return condition.get("status") == status and condition

        return wait_until(look, status, 60)

    before = conditions_of(cluster, OWN)
    node = HookedNode(tmp_path)
    daemon = start_daemon(*node.daemon_flags())
    flags = [f"--node-name={OWN}", f"--map={MAP}", f"--url={daemon.url}", *publisher.flags]
    with Sidecar("--condition", *flags, *QUICKLY):
        assert written("False")["lastTransitionTime"]
        node.train_down()
        assert written("True")["message"].startswith("pcie_link on mlx5_1;")
        daemon.stop()
        assert "cannot connect" in written("Unknown")["message"]
    assert conditions_of(cluster, OWN)["Ready"] == before["Ready"]
    publisher.label("--remove", condition=True)
    assert conditions_of(cluster, OWN) == before


@pytest.mark.parametrize(
    "node, change, complaint",
    [
        (OTHER, {}, "may change no other Node"),
        (OWN, {"status": {"conditions": [{"type": "Ready", "status": "False"}]}}, "no condition"),
        (OWN, {"status": {"conditions": None}}, "no condition but FabricUnhealthy"),
        (OWN, {"status": {"capacity": {"cpu": "9"}}}, "may not change status.capacity"),
        (OWN, {"status": {"images": [{"names": ["a"]}]}}, "may not change status.images"),
        (OWN, {"metadata": {"labels": {"team": "b"}}}, "team is not one of the sidecar's"),
    ],
)
def test_it_may_change_nothing_else_through_the_status(publisher, node, change, complaint):
    assert complaint in publisher.refusal("PATCH", f"/api/v1/nodes/{node}/status", change)


def test_the_init_container_is_admitted_where_pods_are_restricted(cluster):
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    cluster.call("POST", "/api/v1/namespaces", {"metadata": {"name": "jobs", "labels": labels}})
    pod = yaml.safe_load((HOOKS / "init-container.yaml").read_text())
    pod["spec"]["containers"][0]["securityContext"] = pod["spec"]["initContainers"][0][
        "securityContext"
    ]
    assert cluster.call("POST", "/api/v1/namespaces/jobs/pods?fieldValidation=Strict", pod)["spec"]
