"""From what a switch sees to whose it is: addresses, and real sFlow from Open vSwitch."""

import math
import signal

import pytest

from api_server import pod_list, watch_settings
from lab import PCI_FUNCTIONS, wait_until
from lab_daemon import LabDaemon
from lab_pods import start_bystander, start_pod, start_writes, uid_of
from prometheus import Prometheus

OWNERS = ["--collectors=owners", "--interval=500ms"]
SAMPLING = 4
FLOW_BYTES = "fabric_switch_flow_bytes_total"


def uses(page, device):
    return {
        one.labels["address"]: (one.labels["use"], one.labels.get("pod"))
        for one in page.select("fabric_address_info", device=device)
        if "." in one.labels["address"] or one.labels["address"].startswith("2001:")
    }


def test_an_address_is_a_pods_own_or_the_hosts_with_one_user_or_many(lab):
    # No capability is needed.
    daemon = LabDaemon(lab, *OWNERS, prefix="setpriv --reuid=nobody --regid=nogroup --clear-groups")

    def until(expected):
        daemon.scrape_until(lambda page: uses(page, "rxe0") == expected, str(expected))

    until({"192.0.2.1": ("idle", None)})
    # As Multus gives one: a macvlan on the adapter, in the Pod's own network.
    pod = start_bystander(lab, "with-network", "rxe0", 18600, prefix="unshare --net")
    until({"192.0.2.1": ("sole", "with-network")})
    lab.run(
        f"""
        ip link add net1 link e0 netns {pod.pid} type macvlan
        nsenter -t {pod.pid} -n ip -batch - <<END
        link set net1 up
        address add 198.51.100.7/24 dev net1
        address add 2001:db8::7/64 dev net1 nodad\nEND
        """
    )
    own = dict.fromkeys(["198.51.100.7", "2001:db8::7"], ("own", "with-network"))
    until(own | {"192.0.2.1": ("idle", None)})
    start_bystander(lab, "first", "rxe0", 18601)
    until(own | {"192.0.2.1": ("sole", "first")})
    start_bystander(lab, "second", "rxe0", 18602)
    until(own | {"192.0.2.1": ("shared", None)})
    assert uses(daemon.scrape(), "rxe1") == {"192.0.2.2": ("idle", None)}


def test_a_function_that_a_pod_has_to_itself_is_that_pods_before_it_is_opened(
    lab, make_nic, make_rdma_device
):
    make_nic("vf0", pci=PCI_FUNCTIONS[0])
    make_rdma_device("lab0", netdev="vf0", pci=PCI_FUNCTIONS[0])
    pod = start_pod(lab, "tenant", "unshare --net sh -c 'echo running; exec sleep 600'")
    pod.wait_for_output("running")
    lab.run(
        f"""
        ip link set vf0 netns {pod.pid}
        nsenter -t {pod.pid} -n ip link set vf0 up
        nsenter -t {pod.pid} -n ip address add 198.51.100.8/24 dev vf0
        """
    )
    try:
        LabDaemon(lab, *OWNERS).scrape_until(
            lambda page: uses(page, "lab0") == {"198.51.100.8": ("own", "tenant")}, "its address"
        )
    finally:
        lab.run(f"nsenter -t {pod.pid} -n ip link set vf0 netns 1")


@pytest.fixture
def open_vswitch(lab):
    """In the place of the bridge of two-rails. It samples to the guest's port 6343."""
    lab.run(
        """
        modprobe openvswitch
        mkdir -p /run/openvswitch
        ovsdb-tool create /run/openvswitch/conf.db
        for port in swp0 swp1; do
            ip -n leaf link set $port netns 1
            ip link set $port up
        done
        """
    )
    lab.start("exec ovsdb-server /run/openvswitch/conf.db --remote=punix:/run/openvswitch/db.sock")
    lab.run(
        f"""
        ovs-vsctl --retry --no-wait init -- add-br leaf \\
            -- add-port leaf swp0 -- add-port leaf swp1 \\
            -- --id=@sflow create sflow agent=lo target='"127.0.0.1:6343"' sampling={SAMPLING} \\
            polling=1 header=128 -- set bridge leaf sflow=@sflow
        """
    )
    switch = lab.start("exec ovs-vswitchd")
    switch.wait_for_output("ovs-vswitchd (Open vSwitch)")
    yield
    lab.stop_processes()
    lab.run(
        """
        ovs-dpctl del-dp ovs-system
        rm -r /run/openvswitch
        for port in swp0 swp1; do
            ip link set $port netns leaf
            ip -n leaf link set $port master br0 up
        done
        """
    )


def start_api_server(lab, pods):
    """A stand-in that lists these Pods as a PyTorchJob's. Returns the daemon's flags for it."""
    job = {"kind": "PyTorchJob", "name": "llama", "controller": True}
    items = [{"metadata": {"uid": uid_of(pod), "ownerReferences": [job]}} for pod in pods]
    lab.write("/run/pods.json", pod_list(items))
    server = lab.start(
        """
        PYTHONPATH=tests/system exec /usr/bin/python3 -u -c '
import pathlib, signal, api_server
api = api_server.ApiServer(pathlib.Path("/run/account"))
api.answer = lambda _: (200, pathlib.Path("/run/pods.json").read_bytes())
print(api.url)
signal.pause()'
        """
    )
    server.wait_for_output("https://")
    return [f"--set={one}" for one in watch_settings(server.output().strip(), "/run/account")]


def test_a_switch_ports_traffic_is_the_senders_workloads_within_sampling_error(
    lab, open_vswitch, tmp_path
):
    watch = start_api_server(lab, ["llama-worker-7"])
    daemon = LabDaemon(lab, *OWNERS, "--collectors=sflow", "--sflow-listen=127.0.0.1:6343", *watch)

    def received(what):
        return int(lab.read(f"/sys/class/net/swp0/statistics/rx_{what}"))

    with Prometheus(tmp_path, [lab.port]) as prometheus:
        daemon.scrape_until(
            lambda page: page.select("fabric_switch_port_info", switch_port="swp0"), "port names"
        )
        packets, carried = -received("packets"), -received("bytes")
        sender, _ = start_writes(lab, "llama-worker-7", "store-0")
        wait_until(lambda: packets + received("packets") > 4000, "traffic", 280)
        (rate,) = prometheus.wait_for(
            'owner:fabric_switch_bytes:rate1m{switch_port="swp0",source_workload!="",'
            'destination_pod!=""} > 0'
        )
        sender.send_signal(signal.SIGSTOP)
        wanted = {
            "source_workload": "PyTorchJob/llama",
            "source_pod": "llama-worker-7",
            "source_attribution": "sole",
            "destination_pod": "store-0",
        }
        assert wanted.items() <= rate.labels.items()

        # The agent holds its last samples back for up to a second.
        daemon.scrape_after_passes(4, "sflow")
        packets, carried = packets + received("packets"), carried + received("bytes")
        # Chance alone is further off once in 150,000 runs.
        tolerance = 4.5 * math.sqrt((SAMPLING - 1) / packets)
        sampled = {"switch_port": "swp0"}
        total = daemon.scrape_until(
            lambda page: page.value(FLOW_BYTES, **sampled) >= (1 - tolerance) * carried, "samples"
        ).value(FLOW_BYTES, **sampled)
        (attributed,) = prometheus.wait_for(
            f"""sum(
                {FLOW_BYTES}{{switch_port="swp0"}} * on (source_address)
                group_left address:fabric_source:info{{source_workload="PyTorchJob/llama"}}
            ) >= {total}"""
        )
    print(f"{attributed.value / carried:.4f} of {carried} bytes; tolerance {tolerance:.4f}")
    assert attributed.value == pytest.approx(carried, rel=tolerance)
