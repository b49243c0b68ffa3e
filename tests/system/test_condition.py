"""When the sidecar writes its condition. tests/cluster has the real API server and daemon."""

import json

import pytest

from api_server import ApiServer
from harness import fabricscope
from lab import wait_until
from sidecar import Rails, Sidecar, write_map


def verdict(severity="ok", scope="node", evidence="errors rose"):
    finding = {"check": "crc_errors", "severity": severity, "scope": scope, "evidence": evidence}
    place = {"device": "mlx5_3", "port": "1", "netdev": "rail3", "switch": "leaf\x1b4"}
    findings = [] if severity == "ok" else [finding | place | {"switch_port": None}]
    return json.dumps({"status": severity, "findings": findings, "not_checked": []}).encode()


class Node(ApiServer):
    def __init__(self, folder):
        super().__init__(folder)
        self.condition, self.patches = {}, []
        self.answer = self._answer

    def _answer(self, call):
        if call.method == "PATCH":
            self.patches += json.loads(call.body)["status"]["conditions"]
            self.condition = self.condition | self.patches[-1]
        status = {"conditions": [self.condition] if self.condition else []}
        return 200, json.dumps({"metadata": {"resourceVersion": "7"}, "status": status}).encode()

    def wait_for(self, status):
        wait_until(lambda: self.condition.get("status") == status, status)


@pytest.fixture
def daemon():
    with Rails() as daemon:
        yield daemon


@pytest.fixture
def node(tmp_path, daemon):
    with Node(tmp_path) as node:
        node.flags = [
            *("--condition", "--node-name=gpu01", "--interval=10ms", f"--url={daemon.url}"),
            *(f"--kubernetes-server={node.url}", f"--kubernetes-credentials={tmp_path}"),
            f"--map={write_map(tmp_path / 'map', gpu01={})}",
        ]
        yield node


@pytest.mark.parametrize(
    "page, status, words",
    [
        (verdict(), "False", "no critical fault"),
        (verdict("warning"), "False", "no critical fault"),
        (verdict("critical", "fabric"), "False", "no critical fault"),
        (verdict("critical"), "True", "crc_errors on mlx5_3/1 (rail3) to leaf"),
        (verdict("unknown"), "Unknown", "crc_errors on mlx5_3"),
        (b"", "Unknown", "status 503"),
        (b"<html>", "Unknown", "not a verdict"),
        (b'{"findings": [{"severity": 7}]}', "Unknown", "not a verdict"),
    ],
    ids=range(8),
)
def test_only_a_critical_fault_of_the_node_makes_it_true(node, daemon, page, status, words):
    daemon.page = page
    assert fabricscope("label", *node.flags, "--once", "--dry-run").stdout.endswith(f"={status}\n")
    assert node.patches == []
    fabricscope("label", *node.flags, "--once")
    assert node.condition["status"] == status and words in node.condition["message"]
    assert node.condition["message"].isprintable()


def test_a_steady_fault_is_written_once_whatever_its_figures(node, daemon):
    daemon.page = verdict("critical")
    daemon.next_pages = [verdict("critical", evidence=f"{n} errors") for n in range(10)]
    with Sidecar(*node.flags, "--settle=0s"):
        node.wait_for("True")
        daemon.wait_for_looks(20)
    assert len(node.patches) == 1


def test_what_has_not_lasted_is_not_written(node, daemon):
    node.condition = {"type": "FabricUnhealthy", "status": "False"}
    daemon.page = verdict("critical")
    with Sidecar(*node.flags, "--settle=1h"):
        daemon.wait_for_looks(20)
    assert node.patches == []


def test_a_fault_is_cleared_only_after_the_recovery_even_across_restarts(node, daemon):
    node.condition = {"type": "FabricUnhealthy", "status": "True"}
    daemon.page = verdict()
    with Sidecar(*node.flags, "--settle=0s", "--recovery=1h"):
        daemon.wait_for_looks(10)
        daemon.page = b""
        node.wait_for("Unknown")
        daemon.page = verdict()
        daemon.wait_for_looks(10)
    assert [patch["status"] for patch in node.patches] == ["Unknown"]

    node.condition = {"type": "FabricUnhealthy", "status": "True"}
    with Sidecar(*node.flags, "--settle=0s", "--recovery=100ms"):
        node.wait_for("False")


def test_a_heartbeat_is_no_transition(node, daemon):
    daemon.page = verdict()
    with Sidecar(*node.flags, "--settle=0s", "--resync=20ms"):
        wait_until(lambda: len(node.patches) > 1, "a heartbeat")
    assert ["lastTransitionTime" in patch for patch in node.patches[:2]] == [True, False]
    assert node.patches[1]["lastHeartbeatTime"]
