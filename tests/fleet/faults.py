"""Each fault, done to the job that is asked about, and the right answer for it."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from effects import congest, flows_from, flows_of, flows_to, lose, mark, pause, push_back, slow
from fleet import Fleet, Gpu, Job, Labels, Port, SwitchPort
from link_faults import LINK_FAULTS, Spell, bottleneck
from waves import Wave, blend, switched, times

STANDSTILL = 1e9
FULL = 0.95  # of the line rate, on average, on a link that is congested


class Truth(NamedTuple):
    cause: str
    place: Labels  # by the names of the answer's fields; for congestion, the culprit's labels


def _at(cause: str, port: Port) -> Truth:
    return Truth(cause, {"node": port.node.name, "device": port.device})


def _link(fault: Callable[[Fleet, Port, Spell], None], fleet: Fleet, spell: Spell) -> Truth:
    port = fleet.pick(fleet.job.ports)
    fault(fleet, port, spell)
    return _at("link", port)


def _converge(fleet: Fleet, culprit: Job, target: Port, when: Wave, uplink: int) -> None:
    """All the culprit's ranks on that rail start to send to one, and fill its link."""
    senders = [port for port in culprit.ports if port.rail == target.rail and port is not target]
    fleet.need(len(senders) >= 2)
    slowdown = fleet.spread(1.15, 2.2)
    others = [flow for flow in fleet.flows if flow.target is target or flow.job is fleet.job]
    room = FULL - max(flow.share for flow in others) / slowdown
    for sender in senders:
        fleet.connect(culprit, sender, target, room / len(senders), uplink).demand = when
    queued = congest(fleet, target.far, when)
    slow(others + queued, when, slowdown)


def incast(fleet: Fleet, spell: Spell) -> Truth:
    """Into a process of another job that shares an adapter with this one."""
    culprit, target = fleet.pick(fleet.jobs[1:]), fleet.pick(fleet.job.ports)
    culprit.join(target)
    _converge(fleet, culprit, target, spell.wave(fleet), fleet.jobs.index(culprit))
    return Truth("congestion", culprit.labels)


def incast_next_door(fleet: Fleet, spell: Spell) -> Truth:
    """Into another port of the leaf. Its pauses stop the spine's link that this job comes by."""
    fleet.need("neighbors" in fleet.layers)
    culprit = fleet.pick(fleet.jobs[1:])
    entries = {f.target.far.switch: f for f in fleet.flows if f.job is fleet.job and f.hops[1:]}
    target = fleet.pick([port for port in culprit.ports if port.far.switch in entries])
    when, blocked = spell.wave(fleet), entries[target.far.switch]
    _converge(fleet, culprit, target, when, uplink=0)
    downlink = blocked.hops[1].egress
    fleet.need(any(flow.job is culprit and flow.crosses(downlink) for flow in fleet.flows))
    pause(fleet, downlink, times(times(when, fleet.spread(0.1, 0.3)), fleet.time.noise(0.3)))
    congest(fleet, downlink, when)
    return Truth("congestion", culprit.labels)


def shared_uplink(fleet: Fleet, spell: Spell) -> Truth:
    """Another job's traffic grows, and ECMP has hashed it onto the uplink that this job uses."""
    fleet.need("neighbors" in fleet.layers)
    crossing = [flow for flow in fleet.flows if flow.hops[1:]]
    ours = {flow.source.far.switch: flow for flow in crossing if flow.job is fleet.job}
    theirs = fleet.pick(
        [flow for flow in crossing if flow.job is not fleet.job and flow.source.far.switch in ours]
    )
    culprit, when = theirs.job, spell.wave(fleet)
    theirs.hops = fleet.route(theirs.source, theirs.target, uplink=0)
    slowdown, demand = fleet.spread(1.15, 1.9), blend(when, fleet.chance.choice((0, 0.1, 0.3)), 1)
    for flow in (flow for flow in fleet.flows if flow.job is culprit):
        flow.share, flow.demand = FULL - ours[theirs.source.far.switch].share / slowdown, demand
    slow(congest(fleet, theirs.hops[0].egress, when), when, slowdown)
    return Truth("congestion", culprit.labels)


def _storm(fleet: Fleet, port: Port, spell: Spell) -> Truth:
    """The adapter stops taking packets in, and pauses its switch nearly without a break."""
    fleet.need(fleet.roce)
    when, share = spell.wave(fleet), fleet.chance.uniform(0.55, 0.97)
    paused = [min(0.99, value) for value in times(times(when, share), fleet.time.noise(0.05))]
    pause(fleet, port.far, paused)
    push_back(fleet, port.far, times(paused, 0.9))
    for flow in flows_to(fleet, port):
        mark(fleet, flow, times(when, fleet.spread(0.005, 0.1)))
    # The leaf's shared buffer fills, and then it pauses everybody who sends into it.
    fed = [f for f in fleet.flows if any(hop.egress.switch == port.far.switch for hop in f.hops)]
    feeders = {flow.source for flow in flows_to(fleet, port)} | {port}
    for source in dict.fromkeys(flow.source for flow in fed if flow.source not in feeders):
        pause(fleet, source, times(paused, fleet.chance.uniform(0.3, 0.8)))
    for job in dict.fromkeys(flow.job for flow in fed):
        job.slow(when, 1 / (1.02 - share * (1 if job in port.users else 0.8)))
    if fleet.chance.random() < 0.5:  # its own watchdog is on
        port.count("link_pause_storm_warnings", when, fleet.spread(0.05, 1))
        port.count("link_pause_storm_errors", when, fleet.spread(0.02, 0.05))
    if fleet.chance.random() < 0.4:  # the switch's is, and empties the queue
        port.far.count("pfc_storms", when, 0.03)
        port.far.count("pfc_storms_restored", when, 0.03)
        dropped = times(times(when, fleet.spread(5, 500)), fleet.time.noise(0.6))
        port.far.drops.append(("", None, dropped))
        lose(fleet, flows_to(fleet, port), dropped)
    return _at("pause_storm", port)


def pause_storm(fleet: Fleet, spell: Spell) -> Truth:
    return _storm(fleet, fleet.pick(fleet.job.ports), spell)


def pause_storm_next_door(fleet: Fleet, spell: Spell) -> Truth:
    leaves = {port.far.switch for port in fleet.job.ports}
    others = [port for job in fleet.jobs[1:] for port in job.ports if port.far.switch in leaves]
    return _storm(fleet, fleet.pick(others), spell)


def _drop(fleet: Fleet, egress: SwitchPort, spell: Spell) -> Truth:
    """A buffer that is not lossless, or a bad entry in a table."""
    fleet.need("sflow" in fleet.layers)
    when, packets = spell.wave(fleet), fleet.spread(5, 3000)
    flows = [flow for flow in fleet.flows if flow.crosses(egress)]
    # A switch that sends no notifications gives no reason, and only its counter tells.
    reason = fleet.chance.choice(("no_buffer_space", "no_buffer_space", "acl", "red", ""))
    dropped = times(times(when, packets), fleet.time.noise(0.6))
    egress.drops += [(reason, flow, times(dropped, 1 / len(flows))) for flow in flows]
    lose(fleet, flows, dropped)
    slow(flows, when, 1.05 + 0.07 * packets**0.4)
    return Truth("switch_drops", {"switch": egress.switch, "switch_port": egress.name})


def drops_at_leaf(fleet: Fleet, spell: Spell) -> Truth:
    return _drop(fleet, fleet.pick(fleet.job.ports).far, spell)


def drops_between_switches(fleet: Fleet, spell: Spell) -> Truth:
    hops = [hop for flow in fleet.flows if flow.job is fleet.job for hop in flow.hops[:-1]]
    return _drop(fleet, fleet.pick(hops).egress, spell)


def _pcie(level: str, fleet: Fleet, spell: Spell) -> Truth:
    """The adapter cannot hand on what arrives, and pauses its switch."""
    port, when, part = fleet.pick(fleet.job.ports), spell.wave(fleet), fleet.chance.choice((2, 4))
    port.levels[level] = switched(when, 1, 1 / part)
    if fleet.chance.random() < 0.6:
        port.count("pci_aer_errors", fleet.time.pulse(spell.start), fleet.spread(5, 2000))
    paused = times(times(when, fleet.spread(0.03, 0.1) * part), fleet.time.noise(0.05))
    pause(fleet, port.far, paused)
    push_back(fleet, port.far, times(paused, 0.6))
    for flow in flows_to(fleet, port):
        mark(fleet, flow, times(times(when, fleet.spread(0.002, 0.05)), fleet.time.noise(0.3)))
    bottleneck(fleet, port, when, part / 1.26)  # a sound bus has that much to spare
    return _at("pcie", port)


def _misset(fleet: Fleet, spell: Spell, check: str, severity: str) -> tuple[Port, Wave]:
    fleet.need(fleet.roce)
    port, when = fleet.pick(fleet.job.ports), spell.wave(fleet)
    port.findings.append((check, severity, when))
    return port, when


def small_mtu(fleet: Fleet, spell: Spell) -> Truth:
    """The node's own, so that its connections take four packets for one."""
    fleet.need(fleet.rails > 2)
    port, when = _misset(fleet, spell, "odd_mtu", "warning")
    port.levels["mtu"] = switched(when, 9000, 1500)
    slow(flows_of(fleet, port), when, fleet.spread(1.06, 1.3))
    return _at("setting", port)


def small_mtu_at_switch(fleet: Fleet, spell: Spell) -> Truth:
    """Full packets no longer pass, however often they are sent."""
    port, when = _misset(fleet, spell, "mtu_mismatch", "critical")
    port.far.levels["mtu"] = switched(when, 9216, 1518)
    for flow in flows_of(fleet, port):
        tries = times(when, fleet.spread(3, 30))
        flow.source.count("rdma_ack_timeouts", tries)
        flow.source.count("rdma_retries_exceeded", fleet.time.pulse(spell.start + 30), 4)
        port.far.drops.append(("pkt_too_big", flow, times(tries, 16)))
    slow(flows_of(fleet, port), when, STANDSTILL)
    return _at("setting", port)


def pfc_off(fleet: Fleet, spell: Spell) -> Truth:
    """The adapter drops in every burst in which it would have paused, and obeys no pause."""
    port, when = _misset(fleet, spell, "pfc_mismatch", "warning")
    port.levels["pfc"] = switched(when, 1, 0)
    packets = fleet.spread(20, 2000)
    dropped = times(times(when, packets), fleet.time.noise(0.6))
    port.count("link_receive_discards", dropped)
    lose(fleet, flows_to(fleet, port), dropped)
    if fleet.chance.random() < 0.5:
        for flow in flows_from(fleet, port):
            port.far.drops.append(("no_buffer_space", flow, times(dropped, 0.2)))
            lose(fleet, [flow], times(dropped, 0.2))
    slow(flows_of(fleet, port), when, 1.05 + 0.07 * packets**0.4)
    return _at("setting", port)


def _gpu(fault: Callable[[Fleet, Gpu, Spell], float], fleet: Fleet, spell: Spell) -> Truth:
    """`fault` returns how much longer a step takes. That GPU works, while all others wait."""
    fleet.need("gpu" in fleet.layers)
    port = fleet.pick(fleet.job.ports)
    gpu = port.node.gpus[port.rail]
    slowdown, when = fault(fleet, gpu, spell), spell.wave(fleet)
    fleet.job.slow(when, slowdown)
    if slowdown < STANDSTILL:
        gpu.levels["busy"] = when
    return Truth("gpu", {"node": gpu.node.name, "gpu": str(gpu.index)})


def throttled(fleet: Fleet, gpu: Gpu, spell: Spell) -> float:
    when = spell.wave(fleet)
    reason = fleet.chance.choice(("software_thermal", "hardware_thermal", "power_brake"))
    clock = fleet.chance.uniform(*(0.55, 0.85) if reason == "software_thermal" else (0.25, 0.5))
    gpu.levels["clock"] = switched(when, 1, clock)
    gpu.throttled[reason] = when
    if reason != "software_thermal":
        gpu.throttled["hardware_slowdown"] = when
    if reason != "power_brake":
        gpu.levels["heat"] = fleet.time.between(spell.start - 90, spell.end, ramp=90)
    return 0.3 + 0.7 / clock


def off_the_bus(fleet: Fleet, gpu: Gpu, spell: Spell) -> float:
    spell.end = STANDSTILL
    gpu.xids.append((79, spell.start))
    gpu.levels["up"] = switched(spell.wave(fleet), 1, 0)
    return STANDSTILL


def ecc_error(fleet: Fleet, gpu: Gpu, spell: Spell) -> float:
    spell.start, spell.end = max(spell.start, 30), STANDSTILL
    gpu.xids += [(48, spell.start), (63, spell.start)]
    gpu.count("uncorrected", fleet.time.pulse(spell.start), fleet.chance.randint(1, 4))
    gpu.count(
        "corrected", fleet.time.between(spell.start - 120, spell.start), fleet.spread(0.1, 50)
    )
    gpu.levels["remapped"] = spell.wave(fleet)
    return STANDSTILL


def nvlink_errors(fleet: Fleet, gpu: Gpu, spell: Spell) -> float:
    when = spell.wave(fleet)
    errors = times(times(when, fleet.spread(5, 5000)), fleet.time.noise(0.6))
    gpu.count("crc", errors)
    gpu.count("replay", errors, 0.8)
    if fleet.chance.random() < 0.5:
        gpu.count("recovery", when, 0.03)
        gpu.xids.append((74, spell.start))
        gpu.levels["links_down"] = times(when, fleet.chance.randint(1, 4))
    return fleet.spread(1.1, 1.7)


def healthy(fleet: Fleet, spell: Spell) -> Truth:
    return Truth("clean", {})


def data_loader(fleet: Fleet, spell: Spell) -> Truth:
    """Every GPU waits for input, so steps are slow and the network has less to do."""
    fleet.job.slow(times(spell.wave(fleet, True), fleet.time.noise(0.05)), fleet.spread(1.2, 2.5))
    return healthy(fleet, spell)


def checkpoint(fleet: Fleet, spell: Spell) -> Truth:
    """It stands nearly still while it writes, and may have done so before."""
    start, seconds = max(spell.start, 0), fleet.chance.uniform(40, 150)
    for second in (start, start - fleet.chance.choice((900, 1800, 3600))):
        fleet.job.slow(fleet.time.between(second, second + seconds), fleet.spread(4, 20))
    return healthy(fleet, spell)


Fault = Callable[[Fleet, Spell], Truth]


def _named(*faults: Fault) -> dict[str, Fault]:
    return {fault.__name__: fault for fault in faults}


FAULTS: dict[str, Fault] = {
    **{fault.__name__: partial(_link, fault) for fault in LINK_FAULTS},
    **_named(incast, incast_next_door, shared_uplink, pause_storm, pause_storm_next_door),
    **_named(drops_at_leaf, drops_between_switches),
    **{level: partial(_pcie, level) for level in ("pcie_width", "pcie_speed")},
    **_named(small_mtu, small_mtu_at_switch, pfc_off),
    **{f.__name__: partial(_gpu, f) for f in (throttled, off_the_bus, ecc_error, nvlink_errors)},
}
NO_FAULTS = _named(healthy, data_loader, checkpoint)
