"""A device of the kernel's own netdevsim, for devlink: health reporters, versions and traps."""

from lab import Lab

_BUS = "/sys/bus/netdevsim"


class Netdevsim:
    """The devlink device `handle`, with one port, whose netdev is `netdev` and is up.

    Its reporters are "empty" and "dummy". It runs fw.mgmt 10.20.30 and stores the same.
    """

    def __init__(self, lab: Lab, number: int = 1) -> None:
        self.handle = f"netdevsim/netdevsim{number}"
        self._lab = lab
        self._number = number
        self._debugfs = f"/sys/kernel/debug/{self.handle}"
        lab.load_module("netdevsim", needs="psample macsec")
        lab.write(f"{_BUS}/new_device", f"{number} 1")
        self._exists = True
        self.netdev = lab.run(f"ls {_BUS}/devices/netdevsim{number}/net").strip()
        lab.run(f"ip link set {self.netdev} up")

    def remove(self) -> None:
        if self._exists:
            self._lab.write(f"{_BUS}/del_device", str(self._number))
            self._exists = False

    def break_health(self, recovers: bool = True) -> None:
        """Report an error to the reporter "dummy", which stays in error unless it `recovers`."""
        self._lab.write(f"{self._debugfs}/health/fail_recover", str(int(not recovers)))
        # The write passes on the failure of the recovery.
        self._lab.run(f"echo broken by a test >{self._debugfs}/health/break_health", check=recovers)

    def recover(self) -> None:
        self._lab.write(f"{self._debugfs}/health/fail_recover", "0")
        self._lab.run(f"devlink health recover {self.handle} reporter dummy")

    def set_trap(self, trap: str, firing: bool) -> None:
        """While a drop trap fires, it reports ten packets a second."""
        action = "trap" if firing else "drop"
        self._lab.run(f"devlink trap set {self.handle} trap {trap} action {action}")
