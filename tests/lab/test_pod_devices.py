"""A device that a Pod has to itself, under the shipped unit and its drop-in."""

import pytest

from lab import PCI_FUNCTIONS, wait_until
from lab_daemon import one_pass
from lab_fixtures import exclusive_mode

SENT = "fabric_rdma_transmit_bytes_total"
OWNED = "fabric_rdma_owner_transmit_bytes_total"
OWNER = "fabric_rdma_owner_info"


class Pod:
    """A process of another user in a Pod's cgroup, with a network namespace that has no name."""

    def __init__(self, lab, name, digit):
        uid = "-".join(digit * length for length in (8, 4, 4, 4, 12))
        cgroup = f"/sys/fs/cgroup/kubepods/pod{uid}/{digit * 64}"
        self.name, self.lab = name, lab
        self.process = lab.start(
            f"""
            mkdir -p {cgroup} /var/log/containers
            echo $$ >{cgroup}/cgroup.procs
            ln -sf /var/log/pods/ml_{name}_{uid}/main/0.log \\
                /var/log/containers/{name}_ml_main-{digit * 64}.log
            exec unshare --net setpriv --reuid=nobody sh -c 'echo running; exec sleep 600'
            """
        )
        self.process.wait_for_output("running")

    def take(self, device):
        self.lab.run(f"ip netns attach moving {self.process.pid}")
        device.move_to("moving")
        self.lab.run("ip netns delete moving")


def start(service):
    service.start("interval: 500ms", ["pod-devices.conf"])


def send(device, total_bytes):
    device.set_counters({"port_xmit_data": total_bytes // 4})


def until(service, name, value, **labels):
    return service.scrape_until(
        lambda page: page.value(name, device="lab0", **labels) == value, f"{name}{labels} = {value}"
    )


def await_return(lab):
    wait_until(lambda: "lab0" in lab.run("ls /sys/class/infiniband"), "the device's return")


def views(lab, service):
    """The daemon's descriptors of a namespace, or of the root of a mount."""
    links = lab.run(f"readlink /proc/{service.show('MainPID')}/fd/* || true").split()
    return [link for link in links if link == "/" or link.startswith("net:")]


class TestInExclusiveMode:
    @pytest.fixture(scope="class", autouse=True)
    def mode(self, systemd_lab):
        with exclusive_mode(systemd_lab):
            yield

    @pytest.mark.parametrize("pci", ["", PCI_FUNCTIONS[0]], ids=["virtual", "on PCI"])
    def test_a_device_keeps_its_counters_from_pod_to_pod_and_each_gets_only_its_own_traffic(
        self, systemd_lab, service, make_rdma_device, pci
    ):
        device = make_rdma_device("lab0", hw_counters=["out_of_sequence"], pci=pci)
        start(service)
        send(device, 1000)
        # A wrap, which only a reader that stays with the device remembers.
        for value, total in (2**32 - 5, 2**32 - 5), (2, 2**32 + 2):
            device.set_hw_counters({"out_of_sequence": value})
            until(service, "fabric_rdma_out_of_sequence_total", total)

        first = Pod(systemd_lab, "first", "a")
        first.take(device)
        assert "lab0" not in systemd_lab.run("ls /sys/class/infiniband")
        until(service, OWNED, 0, pod="first")
        send(device, 1400)
        page = until(service, OWNED, 400, namespace="ml", pod="first", container="")
        assert page.value(SENT, device="lab0") == 1400
        assert page.value("fabric_rdma_out_of_sequence_total", device="lab0") == 2**32 + 2
        assert page.value(OWNER, device="lab0", pod="first", mode="exclusive") == 1
        assert page.value("fabric_rdma_device_info", device="lab0", pci_address=pci) == 1
        until(service, "fabric_owner_overflow", 0)  # so its users were asked for, in there

        first.process.kill()
        await_return(systemd_lab)
        send(device, 2000)
        assert 'pod="first"' not in until(service, SENT, 2000).text

        Pod(systemd_lab, "second", "b").take(device)
        until(service, OWNED, 0, pod="second")
        send(device, 2080)
        until(service, OWNED, 80, pod="second")

    def test_a_device_returns_when_its_namespace_is_deleted_though_the_daemon_never_looks_again(
        self, systemd_lab, service, make_rdma_device
    ):
        device = make_rdma_device("lab0")
        send(device, 1000)
        systemd_lab.run("ip netns add tenant")
        device.move_to("tenant")
        assert one_pass(systemd_lab).value(OWNER, device="lab0", netns="tenant") == 1

        service.start("interval: 1h", ["pod-devices.conf"])
        assert service.scrape().value(SENT, device="lab0") == 1000
        systemd_lab.run("ip netns delete tenant")
        await_return(systemd_lab)

    def test_nothing_is_kept_of_namespaces_that_have_ended(
        self, systemd_lab, service, make_rdma_device
    ):
        device = make_rdma_device("lab0")
        start(service)
        # Each search for devices has some open for a moment.
        before = min((views(systemd_lab, service) for _ in range(3)), key=len)
        pod = Pod(systemd_lab, "first", "a")
        pod.take(device)
        until(service, OWNER, 1, pod="first")
        assert len(views(systemd_lab, service)) > len(before)
        pod.process.kill()
        wait_until(lambda: views(systemd_lab, service) == before, "the view to be closed")

    def test_without_the_drop_in_the_daemon_says_what_it_would_need(self, systemd_lab, service):
        service.start()
        wait_until(lambda: "pod-devices.conf" in service.log(), "the advice")


def test_in_shared_mode_a_device_is_owned_by_the_pod_that_has_its_netdev(
    systemd_lab, service, make_nic, make_rdma_device
):
    make_nic("vf0", pci=PCI_FUNCTIONS[0])
    device = make_rdma_device("lab0", netdev="vf0", pci=PCI_FUNCTIONS[0])
    send(device, 1000)
    start(service)
    assert not service.scrape().select(OWNER)

    first, second = Pod(systemd_lab, "first", "a"), Pod(systemd_lab, "second", "b")
    systemd_lab.run(f"ip link set vf0 netns {first.process.pid}")
    until(service, OWNER, 1, pod="first", mode="shared")
    send(device, 1400)
    assert [one.labels["pod"] for one in until(service, OWNED, 400).select(OWNED)] == ["first"]

    systemd_lab.run(f"nsenter -t {first.process.pid} -n ip link set vf0 netns {second.process.pid}")
    send(device, 1480)
    page = until(service, SENT, 1480)
    assert page.value(OWNED, pod="first") is None
    assert until(service, OWNER, 1, pod="second").value(OWNED, pod="second") <= 80
    systemd_lab.run(f"nsenter -t {second.process.pid} -n ip link set vf0 netns 1")
    until(service, OWNER, None)
