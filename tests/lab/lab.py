"""One long-lived virtual machine, driven from the host through guest/agent.c."""

import enum
import itertools
import os
import shlex
import signal
import socket
import struct
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, Self, TypeVar

LAB = Path(__file__).resolve().parent
REPOSITORY = LAB.parent.parent
OLD_KERNEL = os.environ.get("FABRICSCOPE_LAB_KERNEL") == "6.1"
DAEMON_PORT = 19400
SECOND_PORT = 19402  # for a second daemon
# The idle functions that `vm` gives every guest, to be the parents of the lab's devices.
PCI_FUNCTIONS = [f"0000:00:{slot}.0" for slot in (10, 11, 12, 13)]
# With `pcie`, each endpoint's path from its root port down.
PCIE_BEHIND_SWITCH = ["0000:00:04.0", "0000:01:00.0", "0000:02:00.0", "0000:03:00.0"]
PCIE_IN_SLOT = ["0000:00:05.0", "0000:04:00.0"]

# Only a test that fails waits this long, so it allows for a very busy host.
PATIENCE = 180

_BOOT_SECONDS = 600
_GRACE_SECONDS = 60
_TIMED_OUT = -1

T = TypeVar("T")

_reserved_ports: list[socket.socket] = []


class LabError(Exception):
    """A command failed, or the machine did."""


class LabTimeout(LabError):
    """Something did not happen in time. The machine is still usable."""


class Result(NamedTuple):
    status: int
    stdout: str
    stderr: str


class _Operation(enum.IntEnum):
    RUN = 0
    READ = 1
    WRITE = 2


def artifact(name: str) -> Path:
    """The host's folder with a download or build of the lab, made on first use."""
    folder = subprocess.check_output([LAB / "artifact", name], text=True)
    return Path(folder.removesuffix("\n"))


def wait_until(
    condition: Callable[[], T | None], what: str, timeout: float = PATIENCE, every: float = 0.1
) -> T:
    """The first true value that `condition` returns."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise LabTimeout(f"waited {timeout} s for {what}")
        time.sleep(every)
    return value


def free_port() -> int:
    """A TCP port of the loopback that refuses connections, and that the kernel gives to nobody else
    while this process lives. A server can still ask for it, with the usual SO_REUSEADDR.
    """
    holder = socket.socket()
    holder.bind(("127.0.0.1", 0))
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    _reserved_ports.append(holder)
    return int(holder.getsockname()[1])


def _encode(data: bytes | str) -> bytes:
    return data.encode() if isinstance(data, str) else data


class Lab:
    """A booted guest. It stops on close(), when this process ends, or after `seconds`."""

    def __init__(
        self,
        systemd: bool = False,
        seconds: int = 6 * 3600,
        memory: str = "2G",
        pcie: bool = False,
        reach: str = "",
    ) -> None:
        artifact("kernel")  # A slow download must not count as a slow boot.
        agent = artifact("agent") / "agent"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.second_port = free_port()
        self.second_url = f"http://127.0.0.1:{self.second_port}"
        self.processes: list[Process] = []
        self._numbers = itertools.count()
        self._lock = threading.Lock()
        self._modules: set[str] = set()
        self._log = tempfile.TemporaryFile()
        self._channel, theirs = socket.socketpair()
        options = f"--seconds {seconds} --memory {memory} --forward {self.port}:{DAEMON_PORT}"
        options += f" --forward {self.second_port}:{SECOND_PORT}"
        options += f" --channel {theirs.fileno()}" + " --systemd" * systemd + " --pcie" * pcie
        options += f" --reach {reach}" * bool(reach)
        with theirs:
            self._vm = subprocess.Popen(
                ["setpriv", "--pdeathsig", "TERM", LAB / "vm", *options.split(), agent],
                cwd=REPOSITORY,
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                pass_fds=[theirs.fileno()],
            )
        try:
            self._channel.settimeout(_BOOT_SECONDS)
            self._receive(len(b"ready"))
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._vm.terminate()
        self._vm.wait()
        self._channel.close()
        self._log.close()

    def run(
        self, script: str, check: bool = True, timeout: float = PATIENCE, stdin: bytes | str = b""
    ) -> str:
        """The standard output of a script, run by `bash -e -o pipefail` in the repository."""
        result = self.attempt(script, timeout, stdin)
        if check and result.status != 0:
            raise LabError(f"{script}\nexited with {result.status}\n{result.stdout}{result.stderr}")
        return result.stdout

    def attempt(self, script: str, timeout: float = PATIENCE, stdin: bytes | str = b"") -> Result:
        """Like run(), for a script whose status or standard error is the point."""
        status, output, errors = self._request(_Operation.RUN, script, _encode(stdin), timeout)
        return Result(status, output.decode(errors="replace"), errors)

    def start(self, script: str) -> "Process":
        """Run a script in the background."""
        process = Process(self, script, f"/run/lab/process{next(self._numbers)}")
        self.processes.append(process)
        return process

    def stop_processes(self, keep: int = 0) -> None:
        """Kill all that start() began, except the first `keep`."""
        while len(self.processes) > keep:
            self.processes.pop().kill()

    def read(self, path: str, timeout: float = PATIENCE) -> str:
        return self.read_bytes(path, timeout).decode(errors="replace")

    def read_bytes(self, path: str, timeout: float = PATIENCE) -> bytes:
        status, output, errors = self._request(_Operation.READ, path, b"", timeout)
        if status != 0:
            raise LabError(errors.strip())
        return output

    def write(self, path: str, data: bytes | str, timeout: float = PATIENCE) -> None:
        """Write a guest's file, whose folder must exist. The host's files never change."""
        status, _, errors = self._request(_Operation.WRITE, path, _encode(data), timeout)
        if status != 0:
            raise LabError(errors.strip())

    def ping_pong(self, client: str, server: str, size: int = 4096, messages: int = 20) -> None:
        """Send `messages` of `size` bytes each way between two Soft-RoCE devices, over RC.

        Not for a lossy path: if the last acknowledgement is lost, one end leaves and the other
        retransmits for ever. It also retransmits whenever the emulator is held up for 67 ms.
        """
        command = f"ibv_rc_pingpong --gid-idx 1 --events --size {size} --iters {messages}"
        self._exchange(command, client, server)

    def write_messages(self, client: str, server: str, messages: int) -> None:
        """RDMA writes of 16 packets, one at a time. Only what the server misses is sent again,
        since the client waits a minute for an answer.
        """
        command = "ib_write_bw --gid-index 1 --CPU-freq --size 16384 --tx-depth 1 --qp-timeout 24"
        self._exchange(f"{command} --iters {messages}", client, server)

    def _exchange(self, command: str, client: str, server: str) -> None:
        listener = self.start(f"exec {command} --ib-dev {server}")
        wait_until(lambda: self.run("ss -Hltn sport = :18515"), f"the server of {command}")
        self.run(f"{command} --ib-dev {client} 127.0.0.1")
        if listener.wait() != 0:
            raise LabError(listener.output())

    def load_module(self, name: str, needs: str = "", parameters: str = "") -> None:
        """Build and load one of the lab's modules, after the stock modules that it needs."""
        if name in self._modules:
            return
        # It goes through the channel, as the guest may have cached the folder without it.
        self.write(f"/run/lab/{name}.ko", (artifact(name) / f"{name}.ko").read_bytes())
        if needs:
            self.run(f"modprobe -a {needs}")
        self.run(f"insmod /run/lab/{name}.ko {parameters}")
        self._modules.add(name)

    def _request(
        self, operation: _Operation, subject: str, data: bytes, timeout: float
    ) -> tuple[int, bytes, str]:
        encoded = subject.encode()
        header = struct.pack("<4I", operation, int(timeout * 1000), len(encoded), len(data))
        with self._lock:
            if self._vm.poll() is not None:
                raise LabError("the machine has stopped")
            try:
                self._channel.settimeout(timeout + _GRACE_SECONDS)
                self._channel.sendall(header + encoded + data)
                status, output_size, errors_size = struct.unpack("<iII", self._receive(12))
                output = self._receive(output_size)
                errors = self._receive(errors_size).decode(errors="replace")
            except BaseException:
                # A reply that is still on its way would be taken for the next one.
                self._vm.terminate()
                self._vm.wait()
                raise
        if status == _TIMED_OUT:
            so_far = output.decode(errors="replace") + errors
            raise LabTimeout(f"{subject}\ndid not end in {timeout} s\n{so_far}")
        return status, output, errors

    def _receive(self, size: int) -> bytes:
        data = bytearray()
        while len(data) < size:
            part = self._channel.recv(size - len(data))
            if not part:
                self._vm.wait()
                self._log.seek(0)
                raise LabError(f"the machine stopped\n{self._log.read().decode(errors='replace')}")
            data += part
        return bytes(data)


class Process:
    """A script in the guest's background, in a process group of its own.

    `pid` is its shell. Start the script with `exec` to make that the program itself, and so to get
    the program's own status from stop().
    """

    def __init__(self, lab: Lab, script: str, files: str) -> None:
        self._lab = lab
        self._script = script
        self._files = files
        # With job control the script gets its own group, and no signal is ignored.
        pid = lab.run(
            f"""
            : >{files}.status >{files}.output
            read -r pid < <(
                set +e -m
                bash -e -o pipefail -c {shlex.quote(script)} </dev/null &>{files}.output &
                echo $!
                set +m
                wait $!
                echo $? >{files}.status
            )
            echo "$pid"
            """
        )
        self.pid = int(pid)

    def output(self) -> str:
        """Its standard output and standard error so far."""
        return self._lab.read(f"{self._files}.output")

    def poll(self) -> int | None:
        """Its exit status, 128 plus the signal if one killed it, or None while it runs."""
        status = self._lab.read(f"{self._files}.status")
        return int(status) if status else None

    def wait(self, timeout: float = PATIENCE) -> int:
        wait_until(lambda: self.poll() is not None, f"the end of {self._script}", timeout)
        return int(self._lab.read(f"{self._files}.status"))

    def wait_for_output(self, text: str, timeout: float = PATIENCE) -> None:
        def appeared() -> bool:
            ended = self.poll() is not None
            output = self.output()
            if ended and text not in output:
                raise LabError(f"{self._script}\nended without printing {text!r}\n{output}")
            return text in output

        wait_until(appeared, f"{text!r} from {self._script}", timeout)

    def send_signal(self, number: signal.Signals) -> None:
        """Signal the whole group, if any of it is left."""
        self._lab.run(f"kill -{number.value} -- -{self.pid}", check=False)

    def stop(self, timeout: float = PATIENCE) -> int:
        """Send SIGTERM, then SIGKILL after `timeout`, and return the exit status."""
        self.send_signal(signal.SIGTERM)
        try:
            return self.wait(timeout)
        except LabTimeout:
            self.send_signal(signal.SIGKILL)
            return self.wait(timeout)

    def kill(self) -> None:
        """Send SIGKILL and wait until the whole group has gone, with its ports and queue pairs."""
        self._lab.run(f"while kill -KILL -- -{self.pid}; do sleep 0.02; done")
        self.wait()
