"""The shipped hooks, on a made-up node. tests/cluster/test_slurm_hook.py has the real Slurm."""

import json
import os
import subprocess

import pytest
import yaml

from harness import BINARY, fabricscope
from hooks import HOOKS, HookedNode
from lab import free_port, wait_until

MONITOR = json.loads((HOOKS / "node-problem-detector.json").read_text())
OK, NOT_OK, UNKNOWN = 0, 1, 2  # to node-problem-detector


@pytest.fixture
def node(tmp_path):
    node = HookedNode(tmp_path)
    node.program("scontrol", f'echo "$@" >>{tmp_path}/scontrol.log')
    return node


def run(node, hook, **variables):
    """As Slurm does: with no PATH."""
    done = subprocess.run(
        [node.bin / hook], env=variables, capture_output=True, text=True, timeout=60
    )
    return done.returncode, done.stdout


def outcomes(node, **variables):
    """The plug-in's status and message. Slurm's hook must fail with it, and only then."""
    status, message = run(node, os.path.basename(MONITOR["rules"][0]["path"]), **variables)
    assert message.count("\n") == 1
    assert len(message.encode()) <= MONITOR["pluginConfig"]["max_output_length"]
    assert run(node, "fabricscope-slurm", **variables)[0] == (status == NOT_OK)
    assert (node.bin.parent / "scontrol.log").exists() == (status == NOT_OK)
    return status, message


def test_a_healthy_node_passes(node):
    assert outcomes(node)[0] == OK


def test_a_critical_fault_of_the_node_fails(node):
    node.train_down()
    status, message = outcomes(node)
    assert status == NOT_OK and "x4 at 32 GT/s, not x16" in message


def test_a_critical_fault_beyond_the_cable_passes(node):
    node.lose_subnet_manager()
    status, message = outcomes(node)
    assert status == OK and message.startswith("critical")


def test_what_cannot_be_measured_is_unknown(node):
    node.sysfs.rename(node.sysfs.with_name("gone"))
    assert outcomes(node)[0] == UNKNOWN


@pytest.mark.parametrize(
    "script, words",
    [
        ("exec sleep 50", "took over"),
        ("kill -SEGV $$", "could not tell"),
        ("echo 'unknown command: check' >&2; exit 2", "unknown command"),
        (f'exec {BINARY} "$@" --misspelt', "misspelt"),
    ],
)
def test_a_program_that_hangs_or_fails_drains_nothing(node, script, words):
    node.program("fabricscope", script)
    seconds = "0.2" if "sleep" in script else "25"
    status, message = outcomes(node, FABRICSCOPE_SECONDS=seconds)
    assert status == UNKNOWN and words in message


def test_a_missing_program_or_plug_in_drains_nothing(node):
    node.train_down()
    assert outcomes(node, FABRICSCOPE=str(node.bin / "absent"))[0] == UNKNOWN
    (node.bin / "fabricscope-verdict").unlink()
    assert run(node, "fabricscope-slurm")[0] == 0


def test_the_init_container_fails_only_on_the_nodes_own_fault(node, start_daemon):
    pod = yaml.safe_load((HOOKS / "init-container.yaml").read_text())
    args = pod["spec"]["initContainers"][0]["args"]

    def words(port):
        return [word.replace("$(HOST_IP):19400", f"127.0.0.1:{port}") for word in args]

    assert "cannot connect" in fabricscope(*words(free_port())).stderr
    node.lose_subnet_manager()
    daemon = start_daemon(*node.daemon_flags())
    wait_until(lambda: "subnet_manager" in fabricscope(*words(daemon.port)).stdout, "a verdict")
    node.train_down()

    def status():
        return subprocess.run([BINARY, *words(daemon.port)], capture_output=True).returncode

    assert wait_until(status, "the check to fail") == 2
