"""Two healthy nodes in one guest, for faults to be put into.

    node-a: rxe2 to rxe5 on rail0 to rail3 -- leaf-1 -- node-b: rxe6 and rxe7 on rail4 and rail5
            and the InfiniBand port ib0

Each node has its daemon. Those of node-a's rails have a module, a line in a cabling sheet, a rank
of the Slurm job 4711 and errors from long ago, and they probe node-b.
"""

import json
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import eeprom_images as images
from eeprom_images import Image
from harness import BINARY, get
from lab import DAEMON_PORT, SECOND_PORT, Lab, Process, wait_until
from lab_daemon import LabDaemon
from lab_nic import Nic
from lab_rdma import RdmaDevice
from lab_switch import Switch

JOB = "4711"
FAR_DEVICE, FAR_ADDRESS = "rxe7", "192.0.2.8"
SWITCH = "leaf-1"

_SHEET = "/run/cables.csv"
_COLLECTORS = ["rdma", "link", "optics", "neighbors", "owners", "probe", "checks"]
_BOTH = {
    "interval": "1s",
    "state_dir": "",
    "collectors": _COLLECTORS,
    # The emulator is slow.
    "link": {"lock_budget": "1m", "settings_interval": "1s"},
    "optics": {"lock_budget": "1m", "interval": "1s"},
}
_NODE_A = {
    "node_name": "node-a",
    "listen": f":{DAEMON_PORT}",
    "devices": {"include": ["rxe[2-5]", "ib0"]},
    "checks": {"window": "6s", "expect": _SHEET},
    "probe": {"peers": [FAR_ADDRESS], "interval": "500ms", "timeout": "3s", "paths": 2},
}
_NODE_B = {
    "node_name": "node-b",
    "interval": "3s",
    "listen": f":{SECOND_PORT}",
    "collectors": ["rdma", "owners", "probe"],
    "devices": {"include": ["rxe6", "rxe7"]},
    "probe": {"allow": ["192.0.2.0/24"]},
}
_OLD_ERRORS = {
    "rx_crc_errors_phy": 1200,
    "rx_discards_phy": 34_000,
    "rx_corrected_bits_phy": 5_600_000_000,
    "rx_prio3_pause_duration": 78_000_000,
}


class Rail:
    """A port with Soft-RoCE on it."""

    def __init__(self, lab: Lab, number: int) -> None:
        self.nic = Nic(lab, f"rail{number}", driver="mlx5_core")
        self.device = f"rxe{number + 2}"
        self.address = f"192.0.2.{number + 3}"
        self.serial = f"C000{number + 1}"
        self.label = f"A-{number + 1}"
        self.uncorrectable_blocks = 90
        self._statistics = dict(_OLD_ERRORS)

    def module(self) -> Image:
        return images.qsfp_dd(self.serial)

    def count(self, **rises: int) -> None:
        """Add to the driver's statistics."""
        for name, rise in rises.items():
            self._statistics[name] += rise
        self.nic.set_statistics(self._statistics)
        self.nic.set_fec_statistics(uncorrectable_blocks=self.uncorrectable_blocks)

    def restore(self) -> None:
        """All of the adapter's settings and its module as they should be. Counters stay."""
        self.nic.set_link(400_000, lanes=4, supported=["400000baseDR4/Full"])
        self.nic.set_fec(["auto"], "rs")
        self.nic.set_pfc([3])
        self.nic.set_carrier(True)
        self.nic.cage.insert(self.module())
        self.count()


class Rig:
    def __init__(self, lab: Lab, cleanup: ExitStack) -> None:
        self.lab = lab
        rails = []
        for number in range(6):
            rail = Rail(lab, number)
            cleanup.callback(rail.nic.remove)
            rail.restore()
            rail.nic.set_link_down_events(7)
            rail.nic.add_soft_roce(number + 2)
            rails.append(rail)
        self.rails, self._far_rails = rails[:4], rails[4:]
        self.infiniband = RdmaDevice(lab, "ib0", ["rp_cnp_handled"], link_layer="InfiniBand")
        cleanup.callback(self.infiniband.remove)
        self.infiniband.set_lid(5)
        self.infiniband.set_counters({"symbol_error": 300, "link_downed": 2})

        cleanup.callback(lab.stop_processes, keep=len(lab.processes))
        self.switch = Switch(lab, SWITCH, [rail.nic for rail in self.rails])
        lab.run("mountpoint -q /sys/fs/cgroup || mount -t cgroup2 none /sys/fs/cgroup")
        for number, rail in enumerate(self.rails):
            self.start_rank(f"ibv_rc_pingpong -g 1 -d {rail.device} -p {18700 + number}")
        lab.write(_SHEET, self.sheet())
        self._start_daemon(_NODE_B, lab.second_url)
        self.daemon = self._start_daemon(_NODE_A, lab.url)

    def sheet(self) -> str:
        rows = [
            f"{rail.nic.name},{SWITCH},{self.switch.port_of(rail.nic)},{rail.label}\n"
            for rail in self.rails
        ]
        return "port,switch,switch_port,label\n" + "".join(rows)

    def start_rank(self, command: str, job: str = JOB) -> Process:
        cgroup = f"/sys/fs/cgroup/system.slice/slurmstepd.scope/job_{job}/step_0"
        return self.lab.start(f"mkdir -p {cgroup}; echo $$ >{cgroup}/cgroup.procs; exec {command}")

    @contextmanager
    def job(self, number: str, rails: list[Rail]) -> Iterator[None]:
        """A rank on each of two rails exchanges messages with one on node-b, for minutes."""
        with ExitStack() as cleanup:
            for port, (rail, far) in enumerate(zip(rails, self._far_rails), 18800):
                # The delay paces the traffic, which would otherwise keep the emulator busy.
                self.lab.run(f"tc -n leaf qdisc add dev {far.nic.peer} root netem delay 25ms")
                cleanup.callback(self.lab.run, f"tc -n leaf qdisc del dev {far.nic.peer} root")
                command = f"ibv_rc_pingpong -g 1 -e -n 100000 -s 4096 -p {port}"
                cleanup.callback(self.start_rank(f"{command} -d {far.device}", number).kill)
                wait_until(lambda: self.lab.run(f"ss -Hltn sport = :{port}"), "a rank")
                client = self.start_rank(f"{command} -d {rail.device} 127.0.0.1", number)
                cleanup.callback(client.kill)
            yield

    def check(self, since: float) -> tuple[int, Any]:
        """The exit status and the JSON of `check`, for node-a since that time.monotonic()."""
        window = f"--window={max(round(1000 * (time.monotonic() - since)), 10)}ms"
        words = ["check", "--json", f"--url={self.daemon.url}", window, "--expect=-"]
        done = subprocess.run([BINARY, *words], input=self.sheet(), capture_output=True, text=True)
        assert done.stdout, done.stderr
        return done.returncode, json.loads(done.stdout)

    def await_passes(self, count: int = 3) -> None:
        """Until each of node-a's collectors has begun a pass after this call, and ended it."""

        def passes() -> list[float]:
            return [s.value for s in self.daemon.scrape().select("fabric_collector_passes_total")]

        before = passes()
        wait_until(
            lambda: all(b + count <= n for b, n in zip(before, passes())), "passes", every=0.5
        )

    def await_health(self) -> None:
        """Until bit errors are past, every rail's probes are answered, and the verdict is ok."""

        def answers() -> Counter[str]:
            page = self.daemon.scrape()
            sent, lost = (page.by("device", f"fabric_probe_{n}_total") for n in ("sent", "lost"))
            return Counter({device: int(sent[device] - lost[device]) for device in sent})

        # If the guest is held up for a whole window, the verdict goes by this, which is older.
        ratios = "fabric_link_pre_fec_error_ratio"
        self.daemon.scrape_until(
            lambda page: not any(one.value for one in page.select(ratios)), "bit errors to age"
        )
        # A lost ping is counted only once its time is up, which is after six more were sent.
        before = answers()
        wait_until(
            lambda: sum(n > 6 for n in (answers() - before).values()) == 4, "pings", every=0.5
        )
        verdict: dict[str, Any] = {}

        def is_ok() -> bool:
            response = get(f"{self.daemon.url}/api/v1/checks")
            verdict.update(json.loads(response.body) if response.status == 200 else {})
            return verdict.get("status") == "ok"

        try:
            wait_until(is_ok, "a healthy node", every=0.5)
        finally:
            print(*verdict.get("findings", []), sep="\n")

    def _start_daemon(self, settings: dict[str, Any], url: str) -> LabDaemon:
        path = f"/run/{settings['node_name']}.yaml"
        self.lab.write(path, json.dumps(_BOTH | settings))
        return LabDaemon(self.lab, "--config", path, url=url)


@contextmanager
def rig(lab: Lab) -> Iterator[Rig]:
    with ExitStack() as cleanup:
        yield Rig(lab, cleanup)
