"""What the lab's switch says of itself: lldpd on the far ends of some rails."""

from lab import Lab
from lab_lldpd import start_lldpd
from lab_nic import Nic

_SOCKET = "/run/switch.socket"
_IEEE_8021, _IEEE_8023 = "00,80,c2", "00,12,0f"


def _tlv(organisation: str, subtype: int, body: bytes) -> str:
    return f"custom-tlv replace oui {organisation} subtype {subtype} oui-info {body.hex(',')}"


def _settings(
    nic: Nic, name: str = "", vlan: int = 0, frame_bytes: int = 0, lossless_priority: int = -1
) -> list[str]:
    said = {
        f"portidsubtype local {name}": name,
        _tlv(_IEEE_8021, 1, vlan.to_bytes(2, "big")): vlan,
        _tlv(_IEEE_8023, 4, frame_bytes.to_bytes(2, "big")): frame_bytes,
        _tlv(_IEEE_8021, 11, bytes([8, 1 << max(lossless_priority, 0)])): lossless_priority >= 0,
    }
    return [f"ports {nic.peer} lldp {what}" for what, wanted in said.items() if wanted]


class Switch:
    """Its ports are Ethernet1/1 and on, with VLAN 1, frames of 1,518 bytes and PFC on priority 3.

    lldpd ends with the lab's other background processes.
    """

    def __init__(self, lab: Lab, name: str, nics: list[Nic], seconds_apart: int = 1) -> None:
        self._lab = lab
        self._nics = nics
        settings = [f'system hostname "{name}"', "lldp tx-hold 120"]
        settings += [f"lldp tx-interval {seconds_apart}"]
        for nic in nics:
            settings += self._usual(nic)
        start_lldpd(lab, settings, _SOCKET, "leaf", "rail*")

    def port_of(self, nic: Nic) -> str:
        return f"Ethernet1/{self._nics.index(nic) + 1}"

    def advertise(
        self,
        nic: Nic,
        name: str = "",
        vlan: int = 0,
        frame_bytes: int = 0,
        lossless_priority: int = -1,
    ) -> None:
        """Change some of what the port at the far end of `nic` says."""
        self._tell(_settings(nic, name, vlan, frame_bytes, lossless_priority))

    def restore(self, nic: Nic) -> None:
        self._tell(self._usual(nic))

    def _usual(self, nic: Nic) -> list[str]:
        return _settings(nic, self.port_of(nic), 1, 1518, 3)

    def _tell(self, settings: list[str]) -> None:
        lines = [f"configure {setting}" for setting in settings]
        self._lab.run(f"lldpcli -u {_SOCKET}", stdin="\n".join([*lines, "update\n"]))
