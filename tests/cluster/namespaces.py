"""Machines made of namespaces, cables made of veths, and real lldpd on them.

    with Site(tmp_path) as site:
        leaf, node = site.machine("leaf1"), site.machine("node1")
        site.connect(node, "rail0", leaf, "swp1")
        leaf.start_lldpd(switch=True)
        daemon = node.start_daemon("--set", "neighbors.netdevs=rail*")

A machine has a network, a /sys, a /run and a host name of its own, and nothing outside has a name
for it. So tests can run side by side, no frame reaches the real machine, and nothing is left over.
"""

import ctypes
import json
import os
import socket
import subprocess
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self, TypeVar

from harness import Daemon
from lab import wait_until

T = TypeVar("T")

_CLONE_NEWNET = 0x40000000
_BOOT = """
    mount -t sysfs sysfs /sys
    mount -t tmpfs -o mode=755 tmpfs /run
    echo "$0" >/proc/sys/kernel/hostname
    echo 1 >/proc/sys/net/ipv6/conf/default/disable_ipv6
    ip link set lo up
    echo ready
    read -r _
"""


def _copy(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


class Machine:
    def __init__(self, name: str, folder: Path) -> None:
        self.name = name
        self._folder = folder
        self._cleanup = ExitStack()
        self._lldpd: subprocess.Popen[bytes] | None = None
        holder = subprocess.Popen(
            ["unshare", "--net", "--mount", "--uts", "sh", "-ec", _BOOT, name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self._cleanup.callback(holder.communicate)  # it ends with its input, and so with us
        assert holder.stdout and holder.stdout.readline() == b"ready\n", "namespaces need root"
        self.pid = holder.pid
        # Put before a command, this runs it on the machine.
        self.launcher = ["nsenter", f"--target={self.pid}", "--net", "--mount", "--uts"]

    def close(self) -> None:
        """Stop all that runs on it. Its cables go with it."""
        self.stop_lldpd()
        self._cleanup.close()

    def run(self, *words: object, stdin: str = "") -> str:
        command = [*self.launcher, *map(str, words)]
        done = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=60)
        assert done.returncode == 0, f"{words}: {done.stderr}"
        return done.stdout

    def ip(self, *lines: str) -> None:
        """Each line is the arguments of one `ip` command."""
        self.run("ip", "-batch", "-", stdin="\n".join(lines) + "\n")

    def in_network(self, action: Callable[[], T]) -> T:
        """Call it on a thread in this machine's network. The sockets that it makes stay there."""

        def enter_and_act() -> T:
            with open(f"/proc/{self.pid}/ns/net") as network:
                if ctypes.CDLL(None, use_errno=True).setns(network.fileno(), _CLONE_NEWNET) != 0:
                    raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
            return action()

        with ThreadPoolExecutor(1) as thread:
            return thread.submit(enter_and_act).result()

    def send(self, netdev: str, *frames: bytes) -> None:
        """Put Ethernet frames on one of its cables."""
        with self.in_network(lambda: socket.socket(socket.AF_PACKET, socket.SOCK_RAW)) as raw:
            raw.bind((netdev, 0))
            for frame in frames:
                raw.send(frame)

    def forward(self, port: int) -> int:
        """A port of the real loopback that leads to this port of the machine's."""
        door = socket.create_server(("127.0.0.1", 0))
        self._cleanup.callback(door.close)
        self._cleanup.callback(door.shutdown, socket.SHUT_RDWR)

        def relay(outer: socket.socket) -> None:
            with suppress(OSError), outer, socket.create_connection(("127.0.0.1", port)) as inner:
                threading.Thread(target=_copy, args=(outer, inner), daemon=True).start()
                _copy(inner, outer)

        def accept() -> None:
            with suppress(OSError):
                while True:
                    threading.Thread(target=relay, args=door.accept()[:1], daemon=True).start()

        # A thread starts in the network of the one that made it.
        self.in_network(threading.Thread(target=accept, daemon=True).start)
        return int(door.getsockname()[1])

    def start_daemon(self, *flags: object, launcher: tuple[str, ...] = ()) -> Daemon:
        """`fabricscope run` with the neighbors collector. Its url works from outside."""
        daemon = Daemon(
            "--collectors=neighbors", *flags, ready=False, launcher=[*self.launcher, *launcher]
        )
        self._cleanup.enter_context(daemon)
        daemon.port = self.forward(daemon.port)
        daemon.url = f"http://127.0.0.1:{daemon.port}"
        daemon.wait_until_ready()
        return daemon

    def start_lldpd(self, *settings: str, switch: bool = False, hold: int = 30) -> None:
        """It sends every second, and is believed for `hold` seconds. Settings are lldpcli's lines.

        A switch advertises that it routes, and calls its ports by their names. The chassis id is
        the address of the first netdev, so make the cables first.
        """
        lines = [f"configure lldp tx-hold {hold}", "configure lldp tx-interval 1"]
        lines += [f"configure system hostname {self.name}"]  # or lldpd would ask the DNS
        if switch:
            self.run("sh", "-c", "echo 1 >/proc/sys/net/ipv4/ip_forward")
            lines += ["configure lldp portidsubtype ifname"]
        run = Path(f"/proc/{self.pid}/root/run")
        (run / "lldpd.conf").write_text("\n".join([*lines, *settings, ""]))
        (run / "lldpd.socket").unlink(missing_ok=True)
        # The kernel kills both halves of lldpd when the first process of their PID namespace ends.
        script = "lldpd -d -k -O /run/lldpd.conf & read -r _"
        said = self._folder / f"lldpd-{self.name}.log"
        with open(said, "w") as log:
            self._lldpd = subprocess.Popen(
                [*self.launcher, "unshare", "--pid", "--fork", "sh", "-c", script],
                stdin=subprocess.PIPE,
                stderr=log,
            )
        # It has its socket sooner, but ignores frames until it has read its settings.
        wait_until(lambda: "should resume" in said.read_text(), "lldpd", every=0.02)

    def stop_lldpd(self) -> None:
        """As in a crash: it takes nothing back, and leaves its socket."""
        if self._lldpd:
            self._lldpd.communicate()
        self._lldpd = None

    def lldpcli(self, line: str) -> str:
        return self.run("lldpcli", *line.split())

    def lldp_neighbors(self) -> list[dict[str, Any]]:
        table = json.loads(self.lldpcli("-f json0 show neighbors details"))
        return list(table["lldp"][0].get("interface", []))


class Site:
    """Machines, and the cables between them. `folder` gets lldpd's logs."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def machine(self, name: str) -> Machine:
        machine = Machine(name, self._folder)
        self._cleanup.callback(machine.close)
        return machine

    @staticmethod
    def connect(one: Machine, port: str, other: Machine, other_port: str) -> None:
        """Make both netdevs, and bring them up."""
        one.ip(f"link add {port} up type veth peer name {other_port} netns {other.pid}")
        other.ip(f"link set {other_port} up")

    @staticmethod
    def move(old: Machine, port: str, new: Machine, new_port: str) -> None:
        """Plug this end of a cable in elsewhere. The far end sees its carrier go and come."""
        old.ip(f"link set {port} down", f"link set {port} name moving netns {new.pid}")
        new.ip(f"link set moving name {new_port}", f"link set {new_port} up")
