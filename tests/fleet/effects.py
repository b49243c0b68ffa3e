"""What trouble in one place does elsewhere: loss, marks and pauses, and the jobs that they slow."""

from collections.abc import Iterable

from fleet import PACKET_BYTES, Fleet, Flow, Port, SwitchPort
from waves import Wave, times

PAUSE_FRAMES = 25_000  # for each second of pause: the longest that one can ask for is about 80 µs
WAIT_TICKS = 2.5e8  # InfiniBand's, for each second without credit


def flows_to(fleet: Fleet, port: Port) -> list[Flow]:
    return [flow for flow in fleet.flows if flow.target is port]


def flows_from(fleet: Fleet, port: Port) -> list[Flow]:
    return [flow for flow in fleet.flows if flow.source is port]


def flows_of(fleet: Fleet, port: Port) -> list[Flow]:
    return flows_to(fleet, port) + flows_from(fleet, port)


def slow(flows: Iterable[Flow], when: Wave, factor: float) -> None:
    for job in dict.fromkeys(flow.job for flow in flows):
        job.slow(when, factor)


def lose(fleet: Fleet, flows: list[Flow], packets: Wave) -> None:
    """The receiver sees a gap and says so. The sender goes back, or times out on a last packet."""
    for flow in flows:
        lost = times(packets, 1 / len(flows))
        flow.target.count("rdma_out_of_sequence", lost, 0.9)
        flow.source.count("rdma_sequence_naks_received", lost, 0.85)
        flow.source.count("rdma_ack_timeouts", lost, 0.04)
        flow.target.count("rdma_duplicate_requests", lost, 0.02)
        flow.target.count("rdma_ack_timeouts", lost, 0.005)  # acknowledgements are lost too
        if fleet.roce:
            flow.source.count("rdma_retransmits", lost, 0.1)


def pause(fleet: Fleet, sender: Port | SwitchPort, share: Wave) -> None:
    """The other end of its cable keeps `sender` from sending, for that share of the time."""
    if not fleet.roce:
        sender.count("rdma_transmit_wait_ticks", share, WAIT_TICKS)
        return
    frames = times(share, PAUSE_FRAMES)
    pauser = sender.far if isinstance(sender, Port) else sender.peer
    for end, direction in ((sender, "received"), (pauser, "sent")):
        end.count(f"pfc_{direction}", frames)
        end.count(f"pfc_{direction}_seconds", share)


def push_back(fleet: Fleet, egress: SwitchPort, share: Wave) -> None:
    """A queue that does not drain stops whoever feeds it, and less so whoever feeds those."""
    distances: dict[Port | SwitchPort, int] = {}
    for flow in (flow for flow in fleet.flows if flow.crosses(egress)):
        before = flow.hops[: [hop.egress for hop in flow.hops].index(egress) + 1]
        distances |= {hop.ingress.peer: far for far, hop in enumerate(reversed(before))}
    for sender, distance in distances.items():
        pause(fleet, sender, times(share, 0.8**distance * fleet.chance.uniform(0.7, 0.95)))


def mark(fleet: Fleet, flow: Flow, share: Wave, hop: int = -1) -> None:
    """That share of its packets is marked. The receiver tells the sender, which backs off."""
    if fleet.roce:
        marked = times(share, flow.share * fleet.line_rate / PACKET_BYTES)
        flow.target.count("rdma_ecn_marked_packets", marked)
        notices = [min(0.6 * rate, 150_000) for rate in marked]
        flow.target.count("rdma_cnp_sent", notices)
        flow.source.count("rdma_cnp_handled", notices)
        for later in flow.hops[hop:][1:]:  # a switch samples before it adds its own mark
            later.ingress.count("receive_ecn_marked_packets", marked)
            later.egress.count("transmit_ecn_marked_packets", marked)


def congest(fleet: Fleet, egress: SwitchPort, when: Wave) -> list[Flow]:
    """More wants to leave by that port than fits. Returns the flows that queue there."""
    queued = [flow for flow in fleet.flows if flow.crosses(egress)]
    marked = fleet.spread(0.02, 0.3)
    for flow in queued:
        hop = [hop.egress for hop in flow.hops].index(egress)
        mark(fleet, flow, times(times(when, marked), fleet.time.noise(0.3)), hop)
    # Where congestion control keeps up, there is hardly a pause. InfiniBand has only its credits.
    paused = fleet.spread(0.005, 0.25) if fleet.roce else fleet.spread(0.1, 0.4)
    push_back(fleet, egress, times(times(when, paused), fleet.time.noise(0.3)))
    return queued
