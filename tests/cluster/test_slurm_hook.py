"""The shipped hook as the Prolog and the HealthCheckProgram of a real Slurm, in a namespace."""

import subprocess

import pytest

from hooks import HookedNode
from lab import wait_until
from namespaces import Site

CONFIG = """
ClusterName=test
SlurmctldHost=node1(192.0.2.1)
SlurmUser=root
AuthType=auth/none
CredType=cred/none
MpiDefault=none
ProctrackType=proctrack/pgid
SlurmdParameters=config_overrides
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
NodeName=node1 NodeAddr=192.0.2.1 CPUs=1
PartitionName=all Nodes=node1 Default=YES
"""


class Slurm:
    def __init__(self, machine, folder, node):
        self.machine, self.folder, self.node = machine, folder, node
        self.prefix = ["env", f"SLURM_CONF={folder}/slurm.conf"]

    def start(self, settings):
        hook = self.node.bin / "fabricscope-slurm"
        text = CONFIG.format(folder=self.folder) + settings.format(hook=hook)
        (self.folder / "slurm.conf").write_text(text)
        # It uses no cgroup here, but would look for their version.
        (self.folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        self.node.program("scontrol", f'exec {" ".join(self.prefix)} /usr/bin/scontrol "$@"')
        # With PIDs of their own, every step and hook ends with them.
        jail = "setpriv --pdeathsig KILL unshare --pid --mount-proc --kill-child".split()
        daemons = ["sh", "-c", "slurmctld -D & slurmd -D & wait"]
        self.daemons = subprocess.Popen([*self.machine.launcher, *jail, *self.prefix, *daemons])

    def run(self, *words):
        return self.machine.run(*self.prefix, *words)

    def wait_for(self, state):
        """Returns the reason."""

        def look():
            return self.run("sh", "-c", "sinfo -h -o '%T|%E' || true").strip()

        line = wait_until(lambda: (line := look()).startswith(state) and line, state, 120)
        return line.split("|")[1]


@pytest.fixture
def slurm(tmp_path):
    with Site(tmp_path) as site:
        machine = site.machine("node1")
        machine.ip("link add lan up type bridge", "address add 192.0.2.1/24 dev lan")
        slurm = Slurm(machine, tmp_path, HookedNode(tmp_path))
        yield slurm
        slurm.daemons.kill()
        slurm.daemons.wait()


def test_the_prolog_lets_a_job_run_until_the_node_has_a_fault_of_its_own(slurm):
    slurm.node.lose_subnet_manager()
    slurm.start("Prolog={hook}\n")
    slurm.wait_for("idle")
    assert slurm.run("srun", "echo", "trained") == "trained\n"

    slurm.node.train_down()
    slurm.run("sbatch", f"--chdir={slurm.folder}", "--wrap=touch ran")
    assert slurm.wait_for("drained").startswith("fabricscope: critical: pcie_link")
    assert not (slurm.folder / "ran").exists()


def test_the_health_check_drains_with_the_finding_and_keeps_anothers_reason(slurm):
    slurm.node.train_down()
    slurm.start("HealthCheckProgram={hook}\nHealthCheckInterval=1\n")
    assert "x4 at 32 GT/s" in slurm.wait_for("drained")

    slurm.run("scontrol", "update", "NodeName=node1", "State=DRAIN", "Reason=ticket 7")
    slurm.run("sh", "-c", f"! {slurm.node.bin}/fabricscope-slurm")
    assert slurm.wait_for("drained") == "ticket 7"
