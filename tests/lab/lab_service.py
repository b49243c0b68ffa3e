"""The shipped unit, installed in the lab that has systemd as PID 1."""

from collections.abc import Sequence

from harness import REPOSITORY
from lab import Lab
from lab_daemon import GUEST_BINARY, Emulated

_UNIT = "/etc/systemd/system/fabricscope.service"
_CONFIG = "/etc/fabricscope/fabricscope.yaml"
# With DynamicUser=, the first is a link to the second.
_STATE = "/var/lib/fabricscope /var/lib/private/fabricscope"


class Service(Emulated):
    def __init__(self, lab: Lab) -> None:
        self.lab = lab
        self.url = lab.url

    def start(self, config: str = "", drop_ins: Sequence[str] = ()) -> None:
        """`drop_ins` are files of systemd/."""
        self.lab.run(
            f"""
            install -D -m 755 {GUEST_BINARY} /usr/local/bin/fabricscope
            mkdir -p {_UNIT}.d /etc/fabricscope
            """
        )
        self.lab.write(_UNIT, (REPOSITORY / "systemd/fabricscope.service").read_text())
        for name in drop_ins:
            self.lab.write(f"{_UNIT}.d/{name}", (REPOSITORY / "systemd" / name).read_text())
        self.configure(config)
        self.lab.run("systemctl daemon-reload; systemctl start fabricscope")
        self.wait_until_ready()

    def configure(self, config: str) -> None:
        self.lab.write(_CONFIG, config)
        self.lab.run(f"chmod 644 {_CONFIG}")

    def show(self, name: str) -> str:
        return self.lab.run(f"systemctl show --value -p {name} fabricscope").strip()

    def log(self) -> str:
        """All that this start of it has written so far."""
        own = f"_SYSTEMD_INVOCATION_ID={self.show('InvocationID')}"
        return self.lab.run(f"journalctl --sync; journalctl -o cat {own}")

    def remove(self) -> None:
        """With its state, or the next test's daemon would report this one's adapters as gone."""
        self.lab.run(
            f"systemctl stop fabricscope; rm -rf {_UNIT} {_UNIT}.d /etc/fabricscope {_STATE}"
        )
        # It fails for a unit that has not failed.
        self.lab.run("systemctl reset-failed fabricscope", check=False)
