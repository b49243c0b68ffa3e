"""The .deb's whole life, under a real systemd."""

import pytest

from lab import Lab, wait_until
from lab_service import Service
from packages import make_release, only

CONFIG = "/etc/fabricscope/fabricscope.yaml"


@pytest.fixture
def node():
    """A guest of its own, since a package changes it for good."""
    with Lab(systemd=True) as machine:
        # A host that is a container forbids starting services, and may answer dpkg's questions.
        machine.run("rm -f /usr/sbin/policy-rc.d /etc/dpkg/dpkg.cfg.d/*; tests/lab/two-rails")
        yield machine


def install(node, folder, revision):
    deb = only(make_release(folder, "--revision", str(revision)), "*.deb")
    node.write("/run/fabricscope.deb", deb.read_bytes(), timeout=300)
    node.run("dpkg --no-triggers --install /run/fabricscope.deb", timeout=600)


@pytest.mark.release
def test_the_deb_is_installed_reloaded_revived_upgraded_removed_and_purged(node, tmp_path):
    service = Service(node)

    def serves_as(name):
        service.wait_until_ready()
        service.scrape_until(lambda page: page.select("fabric_node_info", node=name), name)
        assert service.scrape().value("fabric_rdma_port_state", device="rxe0") == 4
        pid = service.show("MainPID")
        assert node.run(f"readlink /proc/{pid}/exe") == "/usr/bin/fabricscope\n"
        return pid

    def runs_again(pid):
        state = node.run("systemctl show -p SubState,MainPID fabricscope").split()
        return "SubState=running" in state and f"MainPID={pid}" not in state

    install(node, tmp_path, revision=1)
    assert service.show("UnitFileState") == "enabled"
    first = serves_as("lab")

    node.run(f"echo 'node_name: edited' >>{CONFIG}; systemctl reload fabricscope")
    edited = node.read(CONFIG)
    assert serves_as("edited") == first

    node.run(f"kill -STOP {first}")
    wait_until(lambda: runs_again(first), "the watchdog's restart", timeout=300, every=2)
    assert "Watchdog timeout" in node.run("journalctl --sync; journalctl -o cat -u fabricscope")
    second = serves_as("edited")

    node.run("echo evidence >/var/lib/fabricscope/kept")
    install(node, tmp_path, revision=2)
    assert node.run("dpkg-query -W -f '${Version}' fabricscope").endswith("-2")
    assert serves_as("edited") != second
    assert node.read(CONFIG) == edited

    node.run("dpkg --no-triggers --remove fabricscope", timeout=600)
    assert (service.show("LoadState"), service.show("MainPID")) == ("not-found", "0")
    assert node.run("ss -Hltn sport = :19400") == ""
    assert (node.read(CONFIG), node.read("/var/lib/fabricscope/kept")) == (edited, "evidence\n")

    node.run("dpkg --no-triggers --purge fabricscope", timeout=600)
    places = "/etc /etc/systemd/system/*.wants /usr/{bin,share,share/doc} /var/lib{,/private}"
    left = node.run(f"find {places} -maxdepth 1 -name 'fabricscope*' 2>/dev/null", check=False)
    assert left == ""
