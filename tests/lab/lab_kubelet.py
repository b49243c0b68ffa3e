"""A Node in the lab: a real kubelet and containerd, joined to an API server on the host.

There is no network plug-in, so only Pods on the host's network run.
"""

import json
import subprocess
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeVar

from cluster import SERVICE_ADDRESS, Cluster, programs, running_cluster
from harness import BINARY, REPOSITORY
from lab import Lab, LabError, LabTimeout, artifact, wait_until
from lab_daemon import Emulated

NODE = "gpu01"
PAUSE_IMAGE = "localhost/pause:lab"
PATIENCE_SECONDS = 900

_CONTAINERD = f"""
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{PAUSE_IMAGE}"
"""

_KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "cgroupDriver": "cgroupfs",
    "resolvConf": "",
    "enableServer": False,
    "authentication": {"webhook": {"enabled": False}},
    "authorization": {"mode": "AlwaysAllow"},
    "makeIPTablesUtilChains": False,
    # Its bookkeeping would take most of an emulated processor.
    "localStorageCapacityIsolation": False,
    "evictionHard": {"memory.available": "1Mi"},
    "runtimeRequestTimeout": "10m",
}

T = TypeVar("T")


class Node(Emulated):
    """`url` is its port 19400."""

    def __init__(self, cluster: Cluster, lab: Lab, runtime: Path, images: list[Path]) -> None:
        self.cluster, self.lab, self.url = cluster, lab, lab.url
        lab.write("/run/containerd.toml", _CONTAINERD)
        lab.write("/run/kubelet.json", json.dumps(_KUBELET))
        lab.write("/run/kubeconfig", cluster.kubeconfig(f"https://{SERVICE_ADDRESS}"))
        lab.run(
            """
            # The emulator runs one processor at a time, so a second only makes threads spin.
            echo 0 >/sys/devices/system/cpu/cpu1/online
            mount --make-rshared /
            # Neither works on an overlay, and whatever the host has there is not this Node's.
            for folder in /var/lib/{containerd,kubelet} /var/log; do
                mount --mkdir -t tmpfs tmpfs $folder
            done
            """
        )
        # Go's collector, too, is slow here.
        setup = f"export PATH={runtime}/usr/bin:$PATH GOGC=400"
        self._daemons = [
            lab.start(f"{setup}; exec containerd --config /run/containerd.toml"),
        ]
        self._daemons[0].wait_for_output("successfully booted", PATIENCE_SECONDS)
        for image in images:
            lab.run(f"{setup}; ctr -n k8s.io images import {image}", timeout=PATIENCE_SECONDS)
        flags = "--config /run/kubelet.json --kubeconfig /run/kubeconfig --housekeeping-interval 1m"
        flags += f" --hostname-override {NODE} --node-ip 10.0.2.15"
        self._daemons.append(lab.start(f"{setup}; exec {programs()}/kubelet {flags}"))

    def wait_until(self, condition: Callable[[], T | None], what: str) -> T:
        """Like lab.wait_until(), but it gives up on a container that fails, and shows the logs."""

        def holds() -> T | None:
            for pod in self.cluster.call("GET", "/api/v1/pods")["items"]:
                for container in pod["status"].get("containerStatuses", []):
                    waiting = container["state"].get("waiting", {}).get("reason")
                    if container["restartCount"] or waiting not in (None, "ContainerCreating"):
                        raise LabError(json.dumps(container))
            return condition()

        try:
            return wait_until(holds, what, PATIENCE_SECONDS)
        except (LabError, LabTimeout) as failure:
            logs = [daemon.output()[-4000:] for daemon in self._daemons]
            raise LabError("\n".join([str(failure), *logs, self.logs()])) from None

    def logs(self, container: str = "*") -> str:
        return self.lab.run(f"tail -n 50 /var/log/pods/*/{container}/*.log", check=False)

    def labels(self) -> Any:
        return self.cluster.call("GET", f"/api/v1/nodes/{NODE}")["metadata"]["labels"]


def _make_image(binary: Path, archive: Path, *flags: str) -> Path:
    command = [str(REPOSITORY / "packaging/image"), f"--binary={binary}", f"--output={archive}"]
    subprocess.run([*command, *flags], check=True, capture_output=True)
    return archive


@contextmanager
def start_node(folder: Path) -> Iterator[Node]:
    """A cluster of one Node, which has two-rails and the image of fabricscope."""
    # All files come first: the guest may not see one that is made after it boots.
    runtime = artifact("runtime")
    images = [
        _make_image(BINARY, folder / "fabricscope.tar"),
        _make_image(runtime / "pause", folder / "pause.tar", f"--name={PAUSE_IMAGE}"),
    ]
    with ExitStack() as cleanup:
        cluster = cleanup.enter_context(running_cluster(folder))
        cluster.start_controllers()
        reach = f"{SERVICE_ADDRESS}:443:{cluster.url.rpartition(':')[2]}"
        lab = cleanup.enter_context(Lab(memory="5G", reach=reach))
        # The mode can change only before the first namespace.
        lab.run("modprobe ib_core; rdma system set netns exclusive", timeout=PATIENCE_SECONDS)
        lab.run("tests/lab/two-rails", timeout=PATIENCE_SECONDS)
        yield Node(cluster, lab, runtime, images)
