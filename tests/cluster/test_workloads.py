"""Workloads, from Pods made on a real API server as their controllers make them."""

import itertools
import subprocess
from typing import NamedTuple

import pytest

from api_server import watch_settings
from cluster import running_cluster
from harness import REPOSITORY
from lab import wait_until

PODS = "/api/v1/namespaces/default/pods"
NUMBERS = itertools.count(100)


class Owner(NamedTuple):
    namespace: str
    pod: str
    workload: str
    problem: str


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    subprocess.run(
        [REPOSITORY / "packaging/build", "release", "tests/cluster/owner-of"], check=True
    )
    with running_cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def account(cluster):
    return cluster.make_account("fabricscope", "list", "watch")


class Node:
    """A /proc of its own and no Pod logs, so that every name is the API's."""

    def __init__(self, cluster, folder):
        self.cluster, self.folder, self.resolver = cluster, folder, None

    def watch(self, account):
        settings = watch_settings(self.cluster.url, account)
        settings += [
            f"owners.{key}={self.folder}" for key in ("procfs", "pod_logs", "container_logs")
        ]
        self.resolver = subprocess.Popen(
            [REPOSITORY / "build/tests/cluster/owner-of", *settings],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def run_pod(self, controller="", node="gpu01", cgroup_uid="", **metadata):
        """The PID of its process. The Pod is called pod-PID."""
        pid = next(NUMBERS)
        if controller:
            kind, name = controller.split("/")
            reference = {"apiVersion": "v1", "kind": kind, "name": name, "uid": "1"}
            metadata["ownerReferences"] = [
                {"apiVersion": "v1", "kind": "ConfigMap", "name": "bystander", "uid": "2"},
                reference | {"controller": True},
            ]
        pod = {
            "metadata": {"name": f"pod-{pid}", **metadata},
            "spec": {"nodeName": node, "containers": [{"name": "main", "image": "none"}]},
        }
        uid = self.cluster.call("POST", PODS, pod)["metadata"]["uid"]
        process = self.folder / str(pid)
        process.mkdir()
        (process / "stat").write_text(f"{pid} (python) S" + " 1" * 30)
        (process / "status").write_text(f"Tgid:\t{pid}\nUid:\t0\n")
        (process / "cgroup").write_text(f"0::/kubepods/pod{cgroup_uid or uid}/{'c' * 64}\n")
        return pid

    def owner(self, pid):
        print(pid, file=self.resolver.stdin, flush=True)
        return Owner(*self.resolver.stdout.readline().rstrip("\n").split("\t"))

    def named(self, pid):
        wait_until(lambda: self.owner(pid).namespace, f"the name of pod-{pid}", 120)
        return self.owner(pid)


@pytest.fixture
def node(cluster, tmp_path):
    node = Node(cluster, tmp_path)
    yield node
    node.resolver.communicate(timeout=30)  # which the open watch must not outlast
    assert node.resolver.returncode == 0


KUBEFLOW = "training.kubeflow.org"
WORKLOADS = [
    ("Job/tune", {}, "Job/tune"),
    ("Job/pre-workers-0", {"jobset.sigs.k8s.io/jobset-name": "pre"}, "JobSet/pre"),
    ("PyTorchJob/llama", {f"{KUBEFLOW}/job-name": "llama"}, "PyTorchJob/llama"),
    ("MPIJob/nccl", {}, "MPIJob/nccl"),
    (
        "Job/nccl-launcher",
        {f"{KUBEFLOW}/job-name": "nccl", f"{KUBEFLOW}/operator-name": "mpi-operator"},
        "MPIJob/nccl",
    ),
    ("StatefulSet/vllm-0", {"leaderworkerset.sigs.k8s.io/name": "vllm"}, "LeaderWorkerSet/vllm"),
    ("StatefulSet/store", {}, "StatefulSet/store"),
    ("ReplicaSet/web-a-6d4cf56db6", {"pod-template-hash": "6d4cf56db6"}, "Deployment/web-a"),
    ("ReplicaSet/plain-set", {}, "ReplicaSet/plain-set"),
    ("Job/odd", {"kind": "a", "name": "b", "jobset.sigs.k8s.io/jobset-name": "c"}, "JobSet/c"),
    ("", {}, ""),
]


@pytest.mark.parametrize("source", ["list", "watch"])
def test_each_kind_of_workload_is_named(node, account, source):
    if source == "watch":
        node.watch(account)
        node.named(node.run_pod())
    pods = {node.run_pod(owner, labels=labels): name for owner, labels, name in WORKLOADS}
    if source == "list":
        node.watch(account)
    for pid, workload in pods.items():
        assert node.named(pid) == ("default", f"pod-{pid}", workload, "")


def test_another_nodes_pod_is_not_seen_and_a_deleted_one_is_forgotten(node, account, cluster):
    node.watch(account)
    theirs, ours = node.run_pod("Job/a", node="gpu02"), node.run_pod("Job/a")
    node.named(ours)
    assert node.owner(theirs).workload == ""
    cluster.call("DELETE", f"{PODS}/pod-{ours}?gracePeriodSeconds=0")
    wait_until(lambda: node.owner(ours).workload == "", "the Pod to be forgotten")


def test_a_static_pod_is_found_through_its_mirror(node, account):
    digest = "5b1a7c3e9d2f4a6b8c0d1e2f3a4b5c6d"
    annotations = {"kubernetes.io/config.mirror": digest}
    pid = node.run_pod("Node/gpu01", cgroup_uid=digest, annotations=annotations)
    node.watch(account)
    assert node.named(pid) == ("default", f"pod-{pid}", "", "")


def test_an_account_that_may_not_watch_is_told_so_in_the_servers_words(node, cluster):
    pid = node.run_pod("Job/a")
    node.watch(cluster.make_account("lister", "list"))
    wait_until(lambda: 'cannot watch resource "pods"' in node.owner(pid).problem, "the refusal")


def test_workloads_outlast_the_server_and_the_watch_resumes(node, account, cluster):
    node.watch(account)
    before = node.run_pod("Job/before")
    node.named(before)
    cluster.stop("kube-apiserver")
    wait_until(lambda: node.owner(before).problem, "the complaint")
    assert node.owner(before).workload == "Job/before"
    cluster.start_api_server()
    assert node.named(node.run_pod("Job/after")).workload == "Job/after"
    wait_until(lambda: not node.owner(before).problem, "the complaint to end")


def test_a_pod_list_far_over_four_mebibytes_is_read(node, account):
    pids = [node.run_pod("Job/big", annotations={"a": "x" * 250_000}) for _ in range(70)]
    node.watch(account)
    assert {node.named(pid).workload for pid in pids} == {"Job/big"}
