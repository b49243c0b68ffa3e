"""Loss at the lab's switch that leaves nothing to chance."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from lab import Lab

# By the opcode, which follows the UDP header. The next packet shows that one of these was lost.
MIDDLE_OF_SEND = "@th,64,8 1"
MIDDLE_OF_WRITE = "@th,64,8 7"


@contextmanager
def losing(lab: Lab, port: str, numbers: range, only: str = "") -> Iterator[Callable[[], int]]:
    """The switch numbers from 0 the RoCE packets that leave by `port` and meet the nft match
    `only`, and drops those with these numbers. It yields a function that counts the dropped.
    """
    chosen = f"numgen inc mod {2**31} {{ {', '.join(map(str, numbers))} }}"
    table = f"""
    table bridge loss {{
        chain forward {{
            type filter hook forward priority 0
            oifname {port} udp dport 4791 {only} {chosen} counter drop
        }}
    }}
    """

    def dropped() -> int:
        listed = lab.run("ip netns exec leaf nft list table bridge loss")
        return int(listed.partition("counter packets ")[2].split()[0])

    lab.run("ip netns exec leaf nft -f -", stdin=table)
    try:
        yield dropped
    finally:
        lab.run("ip netns exec leaf nft delete table bridge loss")


def write_with_losses(lab: Lab, client: str, server: str, port: str, losses: int) -> None:
    """Writes of which that many packets are lost on their way to `server`, which is on `port`.

    Each is in a message of its own, so each is one packet out of sequence and one NAK.
    """
    with losing(lab, port, range(5, 40 * losses, 40), MIDDLE_OF_WRITE) as dropped:
        lab.write_messages(client, server, messages=3 * losses + 2)
        assert dropped() == losses
