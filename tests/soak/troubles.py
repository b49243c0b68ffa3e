"""What a soak does to its node. Each trouble lasts while its `with` does, and is then undone.

`turn` counts the rounds, so that each brings names that the daemon has not seen yet.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

import sflow_datagrams as sflow
from gpus import xid
from harness import Scraped
from lab import DAEMON_PORT, PCI_FUNCTIONS, wait_until
from lab_nic import Nic
from lab_pods import start_pod
from lab_rdma import RdmaDevice
from soak_node import HW_COUNTERS, NAME, SFLOW_PORT, STATE_DIR, Node

Trouble = Callable[[Node, int], AbstractContextManager[None]]

RESETTABLE = "mlx5_1", "rail1", PCI_FUNCTIONS[2]
CLIENTS = 200
_PODS = "/api/v1/namespaces/default/pods"


@contextmanager
def an_adapter_comes_and_goes(node: Node, turn: int) -> Iterator[None]:
    device_name, netdev, pci = RESETTABLE
    nic = Nic(node.lab, netdev, "mlx5_core", pci)
    device = RdmaDevice(node.lab, device_name, HW_COUNTERS, netdev=netdev, pci=pci)
    device.set_counters({"port_xmit_data": 1000 + turn})
    node.daemon.scrape_until(
        lambda page: page.value("fabric_rdma_transmit_bytes_total", device=device_name), "its bytes"
    )
    device.hang_reads()
    yield
    device.remove()
    nic.remove()


@contextmanager
def pods_come_and_go(node: Node, turn: int) -> Iterator[None]:
    """Each has 32 queue pairs, of which some traffic is dropped. They are killed at work."""
    lab, sender = node.lab, f"sender-{turn}"
    spec = {"nodeName": NAME, "containers": [{"name": "main", "image": "none"}]}
    node.cluster.call("POST", _PODS, {"metadata": {"name": sender}, "spec": spec})
    # The delay paces the traffic, which would otherwise keep the emulator busy.
    lab.run("tc -n leaf qdisc add dev swp1 root netem delay 100ms loss 1%")
    command = "timeout 300 ib_write_bw -x 1 -F -s 1024 -q 32 -t 1 -u 18 --run_infinitely"
    receiver = start_pod(lab, f"receiver-{turn}", f"{command} -d rxe1")
    wait_until(lambda: lab.run("ss -Hltn sport = :18515"), "the receiver")
    pods = [start_pod(lab, sender, f"{command} -d rxe0 127.0.0.1"), receiver]
    node.daemon.scrape_until(
        lambda page: page.select("fabric_flow_bytes_total", pod=sender), "the Pod's flow"
    )
    yield
    for pod in pods:
        pod.kill()
    lab.run("tc -n leaf qdisc del dev swp1 root")
    node.cluster.call("DELETE", f"{_PODS}/{sender}?gracePeriodSeconds=0")


@contextmanager
def the_neighbour_changes(node: Node, turn: int) -> Iterator[None]:
    port = f"Ethernet2/{turn}"
    node.switch.advertise(node.rail.nic, name=port)
    node.daemon.scrape_until(
        lambda page: page.select("fabric_neighbor_info", switch_port=port), "the new neighbour"
    )
    yield
    node.switch.restore(node.rail.nic)


@contextmanager
def a_new_switch_reports_drops(node: Node, turn: int) -> Iterator[None]:
    frame = sflow.header(sflow.roce("192.0.2.1", "192.0.2.2"))
    samples = [sflow.flow(frame), sflow.drop(frame), sflow.counters(1, sflow.port_counters(1))]
    datagram = sflow.datagram(*samples, agent=f"198.51.100.{turn % 250 + 1}")
    node.lab.run(f"cat >/dev/udp/127.0.0.1/{SFLOW_PORT}", stdin=datagram)
    node.devlink.set_trap("ingress_vlan_filter", True)
    yield
    node.devlink.set_trap("ingress_vlan_filter", False)


@contextmanager
def lldpd_restarts(node: Node, _: int) -> Iterator[None]:
    node.lldpd.kill()
    yield
    node.lldpd = node.start_lldpd()


@contextmanager
def the_api_server_restarts(node: Node, _: int) -> Iterator[None]:
    node.cluster.stop("kube-apiserver")
    yield
    node.cluster.start_api_server()


@contextmanager
def prometheus_restarts(node: Node, _: int) -> Iterator[None]:
    with node.prometheus:
        node.prometheus.wait_for("fabric_node_info")
    yield
    node.prometheus = node.start_prometheus()


@contextmanager
def the_clock_jumps(node: Node, turn: int) -> Iterator[None]:
    days = 400 if turn % 2 else -400
    node.lab.run(f"date --set '{days} days'")
    yield
    node.lab.run(f"date --set '{-days} days'")


@contextmanager
def descriptors_run_out(node: Node, _: int) -> Iterator[None]:
    """The limit falls to the lowest number that is free, so that nothing more can be opened."""

    def unsupported() -> set[str]:
        states = Scraped.scrape(node.daemon).select("fabric_collector_state", state="unsupported")
        return {f"{one.labels['collector']}: {one.labels['source']}" for one in states}

    pid, before = node.daemon.process.pid, unsupported()
    usual = node.lab.run(f"prlimit --pid {pid} --nofile --noheadings --output SOFT").strip()
    taken = set(map(int, node.lab.run(f"ls /proc/{pid}/fd").split()))
    node.lab.run(f"prlimit --pid {pid} --nofile={min(set(range(len(taken) + 1)) - taken)}:")
    yield
    assert unsupported() <= before, "a shortage is a failure, and not a thing that the node lacks"
    node.lab.run(f"prlimit --pid {pid} --nofile={usual}:")


@contextmanager
def the_disk_runs_out(node: Node, _: int) -> Iterator[None]:
    """A link that goes down and an Xid give the daemon something to write."""
    node.lab.run(f"! cat /dev/zero >{STATE_DIR}/filler")
    node.rail.nic.set_carrier(False)
    node.lab.write("/sys/module/lab_log/parameters/say", xid(0, 13) + "\n")
    yield
    node.rail.nic.set_carrier(True)
    node.lab.run(f"rm {STATE_DIR}/filler")


@contextmanager
def clients_misbehave(node: Node, _: int) -> Iterator[None]:
    crowd = node.lab.start(f"exec /usr/bin/python3 tests/soak/crowd.py {DAEMON_PORT} {CLIENTS} 300")
    crowd.wait_for_output("connected")
    yield
    assert crowd.poll() is None, crowd.output()
    crowd.kill()


TROUBLES: list[Trouble] = [
    an_adapter_comes_and_goes,
    pods_come_and_go,
    the_neighbour_changes,
    a_new_switch_reports_drops,
    lldpd_restarts,
    the_api_server_restarts,
    prometheus_restarts,
    the_clock_jumps,
    descriptors_run_out,
    the_disk_runs_out,
    clients_misbehave,
]
