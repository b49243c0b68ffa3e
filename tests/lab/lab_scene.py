"""A busy node in the lab, with something for every part of the page.

Each job has two Pods, on two rails of its own, with Soft-RoCE between them. Each rail has a module
and hears lldpd on the switch, and one lane of the second is dim.
Run as a program, it takes the README's picture.
"""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import eeprom_images as images
from browser import Browser, Tab
from eeprom_images import at, milliwatts
from lab import Lab, Process, wait_until
from lab_daemon import LabDaemon
from lab_nic import Nic
from lab_pods import start_pod
from lab_switch import Switch
from lab_verbs import PATIENT, install_patient

# The modules' low warning is at 0.2 mW, and their low alarm at 0.1 mW.
RECEIVED_MILLIWATTS = [
    (1.3, 1.0, 1.1, 1.2),
    (1.2, 1.1, 0.12, 1.3),
    (1.1, 1.2, 1.4, 1.0),
    (0.9, 1.2, 1.1, 1.0),
]
_CONFIG = {
    "node_name": "lab-node",
    "interval": "2s",
    "collectors": ["default", "flows"],
    "devices": {"exclude": ["rxe0", "rxe1"]},
    # The emulator is slow.
    "flows": {"budget": "100%"},
    "link": {"lock_budget": "1m"},
    "optics": {"lock_budget": "1m"},
}


def _equip(lab: Lab, nic: Nic, number: int, vendor: str) -> None:
    nic.set_link(400_000, lanes=4, supported=["400000baseDR4/Full"])
    nic.set_fec(["auto"], "rs")
    nic.set_pfc([3])
    nic.set_fec_statistics(corrected_bits=0, uncorrectable_blocks=0)
    nic.set_statistics({"rx_packets": 0})
    module = images.qsfp_dd(f"C000{number + 1}").put(129, vendor.ljust(16).encode())
    module.put(at(0x11, 186), milliwatts(*RECEIVED_MILLIWATTS[number]))
    nic.cage.insert(module.checksum(128, 222))
    nic.add_soft_roce(number + 2)
    # The delay paces the traffic, which would otherwise keep the emulator busy.
    lab.run(f"tc -n leaf qdisc add dev {nic.peer} root netem delay 15ms")


def _start_job(lab: Lab, name: str, first: int) -> Process:
    port = 18600 + first
    command = f"env {PATIENT} ibv_rc_pingpong -g 1 -e -n 100000 -s 4096 -p {port}"
    start_pod(lab, f"{name}-0", f"{command} -d rxe{first}")
    wait_until(lambda: lab.run(f"ss -Hltn sport = :{port}"), "the first rank")
    return start_pod(lab, f"{name}-1", f"{command} -d rxe{first + 1} 127.0.0.1")


@contextmanager
def scene(lab: Lab, jobs: list[str], switch: str, vendor: str) -> Iterator[list[Process]]:
    """The daemon is at lab.url. Yields a rank of each job."""
    with ExitStack() as cleanup:
        nics = []
        for number in range(2 * len(jobs)):
            nics.append(Nic(lab, f"rail{number}"))
            cleanup.callback(nics[-1].remove)
            _equip(lab, nics[-1], number, vendor)
        cleanup.callback(lab.stop_processes, keep=len(lab.processes))
        lab.run("mountpoint -q /sys/fs/cgroup || mount -t cgroup2 none /sys/fs/cgroup")
        lab.write("/run/scene.yaml", json.dumps(_CONFIG))
        Switch(lab, switch, nics)
        install_patient(lab)
        daemon = LabDaemon(lab, "--config", "/run/scene.yaml")
        up = "fabric_collector_up"
        wait_until(lambda: daemon.scrape().value(up, collector="flows"), "the probes")
        yield [_start_job(lab, name, 2 + 2 * number) for number, name in enumerate(jobs)]


def take_picture(path: str) -> None:
    with Lab() as lab:
        lab.run("tests/lab/two-rails")
        with scene(lab, ["llama", "embed"], "leaf-1", "ACME") as ranks:
            # The jobs compute and exchange by turns, each at its own pace.
            for rank, busy in zip(ranks, (6, 14)):
                turn = f"kill -STOP {rank.pid}; sleep 4; kill -CONT {rank.pid}"
                lab.start(f"for _ in $(seq 20); do sleep {busy}; {turn}; done")
            time.sleep(70)
            with Browser() as browser:
                tab = Tab(browser, f"{lab.url}/", width=1160)
                tab.wait_for("Collectors")
                picture = tab.picture()
    subprocess.run(["pngquant", "--force", "--output", path, "96", "-"], input=picture, check=True)


if __name__ == "__main__":
    take_picture(sys.argv[1])
