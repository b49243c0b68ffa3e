"""Directed-route queries in ibsim's fabric, which has no subnet manager. smpquery is the oracle."""

import os
import re
import subprocess
from contextlib import ExitStack

import pytest

from harness import REPOSITORY
from lab import wait_until
from page import Page

PROGRAM = "tests/cluster/infiniband-neighbors"
FABRIC = """
switchguid=0x00aabb0000000001
Switch 40 "MF0;leaf7:MQM9700/U1"
[17] "node1 mlx5_0"[1]

Hca 3 "node1 mlx5_0"
[1] "MF0;leaf7:MQM9700/U1"[17]
[2] "node2 mlx5_3"[1]

caguid=0xe09d730300000020
Hca 1 "node2 mlx5_3"
[1] "node1 mlx5_0"[2]
"""


class Simulator:
    def __init__(self, folder, cleanup):
        self.folder = folder
        self.cleanup = cleanup
        self.environment = os.environ | {"IBSIM_SOCKNAME": f"fabricscope-{os.getpid()}"}

    def start(self, fabric):
        log = self.folder / "ibsim.log"
        command = ["setpriv", "--pdeathsig", "KILL", "stdbuf", "-oL", "ibsim", "-s", "-n", fabric]
        with open(log, "w") as output:
            process = subprocess.Popen(command, env=self.environment, stdout=output)
        self.cleanup.callback(process.wait)
        self.cleanup.callback(process.kill)
        wait_until(lambda: "simulator ready" in log.read_text(), "ibsim", 60)

    def run(self, host, *command):
        return subprocess.check_output(
            ["ibsim-run", *command],
            env=self.environment | {"SIM_HOST": host},
            cwd=self.folder,
            text=True,
            timeout=60,
        )

    def collect(self, host, state="5: LinkUp"):
        """ibsim gives a program one adapter, ibsim0, with one port."""
        port = self.folder / "sys/class/infiniband/ibsim0/ports/1"
        port.mkdir(parents=True, exist_ok=True)
        (port / "link_layer").write_text("InfiniBand\n")
        (port / "phys_state").write_text(f"{state}\n")
        return Page(self.run(host, REPOSITORY / "build" / PROGRAM, self.folder / "sys"))


@pytest.fixture(scope="module", autouse=True)
def program():
    subprocess.run([REPOSITORY / "packaging/build", "release", PROGRAM], check=True)


@pytest.fixture
def ibsim(tmp_path):
    with ExitStack() as cleanup:
        yield Simulator(tmp_path, cleanup)


@pytest.fixture
def small_fabric(ibsim, tmp_path):
    (tmp_path / "fabric").write_text(FABRIC)
    ibsim.start(tmp_path / "fabric")


def far_end(page):
    labels = page.one("fabric_neighbor_info", device="ibsim0", protocol="infiniband").labels
    return [labels[key] for key in ("kind", "switch", "switch_id", "switch_port")]


@pytest.mark.parametrize(
    "host, kind, name",
    [("node1 mlx5_0", "switch", "leaf7"), ("node2 mlx5_3", "host", "node1 mlx5_0")],
)
def test_a_port_names_the_other_end_as_smpquery_does(ibsim, small_fabric, host, kind, name):
    told = dict(re.findall(r"(\w+):\.*(.*)", ibsim.run(host, "smpquery", "-D", "nodeinfo", "0,1")))
    page = ibsim.collect(host)
    assert far_end(page) == [kind, name, told["Guid"].removeprefix("0x"), told["LocalPort"]]
    assert page.value("fabric_neighbor_entries", network="scale-out") == 1


def test_a_port_that_is_down_or_gets_no_reply_says_so(ibsim, tmp_path):
    (tmp_path / "fabric").write_text(FABRIC + '\ndo Error "MF0;leaf7:MQM9700/U1" 100\n')
    ibsim.start(tmp_path / "fabric")
    for state, cause in [
        ("2: Polling", "no_carrier"),
        ("3: Disabled", "disabled"),
        ("5: LinkUp", "no_reply"),
    ]:
        page = ibsim.collect("node1 mlx5_0", state)
        assert page.by("cause", "fabric_neighbor_silent") == {cause: 1}
        assert page.value("fabric_neighbor_entries") == 0
    assert "# ibsim0/1: the neighbour does not answer" in page.text


def test_hosts_of_a_real_fabric_find_the_switch_ports_that_ibnetdiscover_lists(
    ibsim, shared_data, tmp_path
):
    text = (shared_data / "ibnetdiscover/ibnetdiscover.out").read_text()
    (tmp_path / "fabric").write_text(text.replace("xNDR", "xQDR"))  # ibsim 0.10 is older than NDR
    ibsim.start(tmp_path / "fabric")
    cables = re.findall(r'^Ca.*"(H-\w+)".*dgx.*\n\[1\].*"S-(\w+)"\[(\d+)\].*"MF0;(.*):', text, re.M)
    assert len(cables) > 400
    for adapter, guid, port, name in cables[::50]:
        assert far_end(ibsim.collect(adapter)) == ["switch", name, guid, port]
