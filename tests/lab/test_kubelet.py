"""The chart on a real kubelet. The tests share one Node and one release, and run in order."""

import base64
import re
import signal

import pytest

import eeprom_images
from chart import NAMESPACE, install
from harness import REPOSITORY
from lab import PCI_FUNCTIONS
from lab_kubelet import NODE, PATIENCE_SECONDS, PAUSE_IMAGE, start_node
from lab_lldpd import start_lldpd
from lab_nic import Nic
from lab_rdma import RdmaDevice

TRAINER = {"namespace": "ml", "pod": "trainer-0", "container": "pytorch"}
PING_PONG = "/usr/bin/ibv_rc_pingpong --gid-idx 1 --events --size 4096 --iters 1000000"
CAP_NET_ADMIN, CAP_NET_RAW = 12, 13
SWITCH = "system hostname leaf1", "lldp tx-interval 5", "lldp tx-hold 60"
PROMPT_LABELS = {"extraArgs": ["--interval=3s", "--settle=3s"]}


def roll_out(node, **values):
    """Returns once the release's only Pod is new and ready."""
    install(node.cluster, label=PROMPT_LABELS, **values)

    def is_done():
        path = f"/apis/apps/v1/namespaces/{NAMESPACE}/daemonsets/fabricscope"
        daemons = node.cluster.call("GET", path)
        wanted = {"observedGeneration": daemons["metadata"]["generation"]}
        wanted |= {"updatedNumberScheduled": 1, "numberReady": 1}
        return wanted.items() <= daemons["status"].items()

    node.wait_until(is_done, "the Pod to be ready")


def shown(node, name, **labels):
    return node.wait_until(lambda: node.scrape().select(name, **labels), f"{name}{labels}")


def status_of(node, command):
    """/proc/PID/status of the image's process that runs this command."""
    search = f"grep -lPa '^/fabricscope\\0{command}\\0-' /proc/[0-9]*/cmdline"
    path = node.lab.run(search, check=False)
    lines = node.lab.read(path.strip().replace("cmdline", "status")).splitlines()
    return {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    """Three rails to the switch leaf1, one with a module, and the chart with its default rights."""
    with start_node(tmp_path_factory.mktemp("kubelet")) as node:
        nic = Nic(node.lab, "rail0")
        nic.add_soft_roce(2)
        nic.cage.insert(eeprom_images.qsfp_dd())
        start_lldpd(node.lab, SWITCH, "/run/leaf.socket", "leaf", timeout=PATIENCE_SECONDS)
        roll_out(node)
        yield node


@pytest.fixture(scope="module")
def trainer(node):
    """A Pod that has played ping-pong with the host's other rail. Its partner, which this gives,
    is stopped, since the traffic would leave the kubelet little of the emulator.
    """
    node.lab.run("tc -n leaf qdisc add dev swp1 root netem delay 25ms")
    partner = node.lab.start(f"exec {PING_PONG} --ib-dev rxe1")
    node.wait_until(lambda: node.lab.run("ss -Hltn sport = :18515"), "the ping-pong server")
    folders = {name: f"/{name}" for name in ("usr", "lib", "lib64", "etc")}
    folders["etc"] += "/libibverbs.d"
    container = {
        "name": "pytorch",
        "image": PAUSE_IMAGE,
        "command": f"{PING_PONG} --ib-dev rxe0 127.0.0.1".split(),
        # No device plug-in is here to hand it the adapter.
        "securityContext": {"privileged": True, "runAsUser": 0},
        "volumeMounts": [{"name": name, "mountPath": path} for name, path in folders.items()],
    }
    job = {"apiVersion": "batch/v1", "kind": "Job", "name": "llama", "uid": "1", "controller": True}
    spec = {
        "nodeName": NODE,
        "hostNetwork": True,
        "containers": [container],
        "volumes": [{"name": name, "hostPath": {"path": path}} for name, path in folders.items()],
    }
    metadata = {"name": "trainer-0", "ownerReferences": [job]}
    node.cluster.call("POST", "/api/v1/namespaces", {"metadata": {"name": "ml"}})
    node.cluster.call("POST", "/api/v1/namespaces/ml/pods", {"metadata": metadata, "spec": spec})
    sent = "/sys/class/infiniband/rxe0/ports/1/hw_counters/sent_pkts"
    node.wait_until(lambda: int(node.lab.read(sent)) > 20, "the Pod's traffic")
    partner.send_signal(signal.SIGSTOP)
    return partner


def test_the_pod_is_ready_with_two_capabilities_and_its_sidecar_with_none(node):
    daemon, sidecar = status_of(node, "run"), status_of(node, "label")
    assert int(daemon["CapBnd"], 16) == 1 << CAP_NET_ADMIN | 1 << CAP_NET_RAW
    assert (int(sidecar["CapBnd"], 16), sidecar["Uid"].split()[0]) == (0, "65532")
    assert daemon["Seccomp"] == sidecar["Seccomp"] == "2"

    page = node.scrape()
    assert page.one("fabric_node_info").labels["node"] == NODE
    assert page.by("device", "fabric_rdma_port_state") == {"rxe0": 4, "rxe1": 4, "rxe2": 4}
    assert page.value("fabric_optics_info", netdev="rail0") == 1


def test_metrics_show_its_neighbours(node):
    for device, port in {"rxe0": "swp0", "rxe1": "swp1", "rxe2": "rail0-sw"}.items():
        shown(node, "fabric_neighbor_info", device=device, switch="leaf1", switch_port=port)


def test_a_pod_that_sends_rdma_traffic_appears_by_name(node, trainer):
    [held] = shown(node, "fabric_owner_queue_pairs", state="rts", **TRAINER)
    assert (held.labels["device"], held.value) == ("rxe0", 1)


def test_the_sidecar_labels_its_node_by_what_the_daemon_hears(node):
    leaf = node.wait_until(lambda: node.labels().get("fabricscope.io/leaf"), "the label")
    assert re.fullmatch("leaf-1-[0-9a-f]{10}", leaf)


@pytest.fixture(scope="module")
def upgraded(node, trainer):
    """The release again, with a map and all that is optional."""
    # mlxlink's stand-in is a script, so it needs the host's shell, loader and libraries.
    node.lab.write(
        "/usr/bin/mlxlink",
        f"""#!/bin/sh -e
        if true 2>/dev/null >/usr/written || [ -e /run/containerd ]; then exit 1; fi
        : >>/sys/bus/pci/devices/$2/config >/tmp/mlxlink.lock
        [ $(head -c 256 /sys/bus/pci/devices/$2/config | wc -c) = 256 ]
        echo '{(REPOSITORY / "tests/system/mlxlink_report.json").read_text()}'
        """,
    )
    node.lab.run("chmod 755 /usr/bin/mlxlink")
    RdmaDevice(node.lab, "lab0", link_layer="InfiniBand", pci=PCI_FUNCTIONS[0])
    RdmaDevice(node.lab, "lab1").move_to("leaf")

    socket = "/run/lldpd/lldpd.socket"
    start_lldpd(node.lab, ["system hostname as-lldpd-says"], socket, timeout=PATIENCE_SECONDS)

    stored = (REPOSITORY / "tests/system/topology/version-1.map").read_text()
    fabric = base64.b64encode(stored.replace("gpu1.", f"{NODE}.").encode()).decode()
    patch = f"-n {NAMESPACE} patch configmap fabricscope-map --type merge --patch-file /dev/stdin"
    node.cluster.run("kubectl", *patch.split(), stdin=f"binaryData: {{fabric.map: {fabric}}}")

    roll_out(
        node,
        collectors={"flows": True, "mlxlink": True, "drops": True},
        hostPrograms={"enabled": True},
        config={
            "owners": {"workloads": True},
            "devices": {"follow_into_pods": True},
            "mlxlink": {"timeout": "2m", "interval": "1h"},
            "neighbors": {"source": "lldpd", "lldpd_socket": socket},
        },
    )
    return node


@pytest.mark.release
def test_flows_count_the_pods_bytes_under_its_workload(upgraded, trainer):
    labels = TRAINER | {"device": "rxe0", "operation": "send", "workload": "Job/llama"}
    trainer.send_signal(signal.SIGCONT)
    [sent] = shown(upgraded, "fabric_flow_bytes_total", **labels)
    trainer.send_signal(signal.SIGSTOP)
    assert sent.value >= 4096


@pytest.mark.release
def test_the_hosts_programs_run_from_its_mount(upgraded):
    shown(upgraded, "fabric_optics_info", device="lab0", serial="EX0001")
    upgraded.lab.run("test -e /tmp/mlxlink.lock")
    shown(upgraded, "fabric_neighbor_local_info", system_name="as-lldpd-says")
    shown(upgraded, "fabric_neighbor_info", device="rxe0", switch="leaf1")


@pytest.mark.release
def test_the_runtimes_seccomp_profile_admits_drops_and_a_look_into_a_namespace(upgraded):
    shown(upgraded, "fabric_collector_state", collector="drops", state="up")
    shown(upgraded, "fabric_rdma_port_state", device="lab1")


@pytest.mark.release
def test_the_sidecar_takes_its_labels_from_the_config_map(upgraded):
    upgraded.wait_until(lambda: upgraded.labels().get("fabricscope.io/spine"), "the map's labels")
    assert upgraded.labels()["fabricscope.io/leaf"] == "leaf-a"
