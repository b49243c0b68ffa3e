"""The bytes that the jobs send, and the marks and pauses that any busy fabric has."""

from effects import mark, pause
from fleet import PACKET_BYTES, Fleet, Flow
from waves import Wave, times


def carry(fleet: Fleet) -> dict[Flow, Wave]:
    """Counts each flow at every port on its way. Returns the bytes a second of each."""
    time = fleet.time
    marked, paused = fleet.spread(1e-6, 5e-4), fleet.spread(1e-6, 5e-4)
    for job in fleet.jobs:
        job.pace = times(job.pace, time.noise(0.015))
    # A scrape holds now more and now fewer of a job's bursts.
    beats = {job: times(job.pace, time.noise(0.03)) for job in fleet.jobs}
    carried = {}
    for flow in fleet.flows:
        load = flow.demand or times(beats[flow.job], flow.job.demand)
        rate = carried[flow] = times(times(load, time.noise(0.005)), flow.share * fleet.line_rate)
        packets = times(rate, 1 / PACKET_BYTES)
        for end in (flow.source, flow.target):
            if "mtu" in end.levels:
                packets = times(packets, [1 if mtu > 4200 else 3.8 for mtu in end.levels["mtu"]])
        senders = [flow.source, *(hop.egress for hop in flow.hops)]
        receivers = [*(hop.ingress for hop in flow.hops), flow.target]
        for direction, ends in (("transmit", senders), ("receive", receivers)):
            for part in ends:
                part.count(f"{direction}_bytes", rate)
                part.count(f"{direction}_packets", packets)
        usual = fleet.spread(0.3, 3)
        mark(fleet, flow, times(times(load, time.noise(0.6, density=0.5)), marked * usual))
        if not fleet.roce or fleet.chance.random() < 0.4:
            bursts = times(load, time.noise(0.6, density=0.2))
            pause(fleet, flow.source, times(bursts, paused * usual))
    return carried
