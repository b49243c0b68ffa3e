"""lldpd in the lab. It ends with the lab's other background processes."""

from collections.abc import Iterable
from pathlib import Path

from lab import PATIENCE, Lab, Process, wait_until

USUAL_SOCKET = "/run/lldpd.socket"


def start_lldpd(
    lab: Lab,
    settings: Iterable[str] = (),
    socket: str = USUAL_SOCKET,
    namespace: str = "",
    netdevs: str = "",
    timeout: float = PATIENCE,
) -> Process:
    """Returns once it has its socket. Each setting is what follows `configure` in lldpcli."""
    file = f"/run/{Path(socket).stem}.conf"
    lab.write(file, "".join(f"configure {line}\n" for line in settings))
    lab.run(f"rm -f {socket}")  # that of one that was killed
    flags = f"-u {socket} -O {file}" + (f" -I {netdevs}" if netdevs else "")
    enter = f"ip netns exec {namespace}" if namespace else ""
    # Before it reads its settings, lldpd would ask the DNS for any other host name.
    script = f"hostname localhost; exec lldpd -d -k {flags}"
    lldpd = lab.start(f"exec {enter} unshare --uts sh -fc '{script}'")
    wait_until(lambda: lab.attempt(f"test -S {socket}").status == 0, "lldpd's socket", timeout)
    return lldpd
