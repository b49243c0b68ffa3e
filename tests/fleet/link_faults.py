"""What goes wrong with one cable and its two modules."""

from collections.abc import Callable
from dataclasses import dataclass

from effects import flows_from, flows_of, flows_to, lose, mark, push_back, slow
from fleet import LANES, Fleet, Port
from waves import Wave, plus, switched, times


@dataclass
class Spell:
    """When a fault lasts, in seconds from the start of the period."""

    start: float
    end: float = 1e9

    def wave(self, fleet: Fleet, gradual: bool = False) -> Wave:
        ramp = fleet.chance.choice((1, 30, 90)) if gradual else 1
        return fleet.time.between(self.start, self.end, ramp)


def _damage(fleet: Fleet, when: Wave) -> tuple[Wave, float]:
    """The frames a second that FEC cannot save, and how much that slows a job."""
    frames = fleet.spread(0.5, 3000)
    slowdown = 1.04 + 0.08 * frames**0.4 * fleet.chance.uniform(0.5, 1.5)
    return times(times(when, frames), fleet.time.noise(0.6)), slowdown


def _errors_inbound(fleet: Fleet, port: Port, when: Wave, lanes: list[int]) -> None:
    frames, slowdown = _damage(fleet, when)
    ber = times(times(when, fleet.spread(1e-4, 2e-3) / len(lanes)), fleet.time.noise(0.3))
    port.lane_ber |= dict.fromkeys(lanes, ber)
    port.count("link_fec_uncorrectable_blocks", frames, 1.3)
    port.count("link_pcs_symbol_errors", frames, 4)
    port.count("link_crc_errors", frames)
    if not fleet.roce:
        port.count("rdma_symbol_errors", frames, 2)
        port.count("rdma_receive_errors", frames)
    lose(fleet, flows_to(fleet, port), frames)
    slow(flows_of(fleet, port), when, slowdown)


def dim_lane(fleet: Fleet, port: Port, spell: Spell) -> None:
    """Dirt, a bend or the switch's laser: little light reaches the node on one lane."""
    fleet.need("optics" in fleet.layers)
    when, lane = spell.wave(fleet, gradual=True), fleet.chance.randint(1, LANES)
    port.dimmed["receive", lane] = times(when, fleet.chance.uniform(5, 12))
    if fleet.chance.random() < 0.4:
        port.far.dimmed["transmit", lane] = port.dimmed["receive", lane]
    _errors_inbound(fleet, port, [value**3 for value in when], [lane])


def dim_lane_at_switch(fleet: Fleet, port: Port, spell: Spell) -> None:
    """The same on the way out, where the node's own counters see no damaged frame."""
    own_laser = fleet.chance.random() < 0.5
    fleet.need("sflow" in fleet.layers or own_laser and "optics" in fleet.layers)
    when, lane = spell.wave(fleet, gradual=True), fleet.chance.randint(1, LANES)
    port.far.dimmed["receive", lane] = times(when, fleet.chance.uniform(5, 12))
    if own_laser:
        port.dimmed["transmit", lane] = port.far.dimmed["receive", lane]
    when = [value**3 for value in when]
    frames, slowdown = _damage(fleet, when)
    port.far.count("fcs_errors", frames)
    port.far.count("symbol_errors", frames, 0.7)
    flows = flows_from(fleet, port)
    lose(fleet, flows, frames)
    if not fleet.roce:  # its switches cut through, and can only mark the packet's end as bad
        for flow in flows:
            flow.target.count("rdma_receive_remote_physical_errors", frames, 0.8 / len(flows))
    slow(flows, when, slowdown)


def bit_errors(fleet: Fleet, port: Port, spell: Spell) -> None:
    """A bad connector, reflections or a failing DSP, with all the light there."""
    lanes = fleet.chance.sample(range(1, LANES + 1), fleet.chance.choice((1, 2, LANES)))
    _errors_inbound(fleet, port, spell.wave(fleet), lanes)


def _go_down(fleet: Fleet, port: Port, second: float, seconds: float) -> Wave:
    """Returns the scrapes that find it down, which may be none."""
    event = fleet.time.pulse(second)
    port.count("link_down_events", event)
    port.count("link_carrier_changes", plus(event, fleet.time.pulse(second + seconds)))
    if not fleet.roce:
        port.count("rdma_link_downed", event)
        port.count("rdma_transmit_discards", event, fleet.spread(10, 500))
    port.far.drops.append(("", None, times(event, fleet.spread(50, 2000))))
    flows = flows_of(fleet, port)
    lose(fleet, flows, times(event, fleet.spread(10, 100)))
    for flow in flows:
        flow.source.count("rdma_ack_timeouts", event, fleet.spread(8, 60))
    stalled = fleet.time.between(second, second + max(seconds, fleet.time.interval))
    slow(flows, stalled, 1 / max(0.1, 1 - (seconds + 3) / fleet.time.interval))
    return fleet.time.between(second, second + seconds)


def flap(fleet: Fleet, port: Port, spell: Spell) -> None:
    """Each time for less than the job's retries last."""
    down, last = fleet.time.flat(0), min(spell.end, 540)
    first = max(spell.start, 30) if last > 0 else spell.start  # one at least is in the period
    again = [fleet.chance.uniform(spell.start, last) for _ in range(fleet.chance.randint(0, 5))]
    for second in (first, *again):
        down = plus(down, _go_down(fleet, port, second, fleet.chance.uniform(2, 14)))
    port.levels["up"] = port.far.levels["up"] = switched(down, 1, 0)


def slow_link(fleet: Fleet, port: Port, spell: Spell) -> None:
    """It retrains, and comes back with fewer lanes."""
    when, part = spell.wave(fleet), fleet.chance.choice((2, 2, 4))
    down = _go_down(fleet, port, spell.start, fleet.chance.uniform(2, 10))
    for end in (port, port.far):
        end.levels |= {"up": switched(down, 1, 0), "width": switched(when, 1, 1 / part)}
    push_back(fleet, port.far, times(times(when, fleet.spread(0.02, 0.3)), fleet.time.noise(0.3)))
    for flow in flows_to(fleet, port):
        mark(fleet, flow, times(times(when, fleet.spread(0.005, 0.1)), fleet.time.noise(0.3)))
    bottleneck(fleet, port, when, part)


def bottleneck(fleet: Fleet, port: Port, when: Wave, part: float) -> None:
    """The share of each step that the port is busy takes `part` times as long."""
    flows = flows_of(fleet, port)
    slow(flows, when, 1 + (part - 1) * 1.2 * max((flow.share for flow in flows), default=0))


LINK_FAULTS: tuple[Callable[[Fleet, Port, Spell], None], ...] = (
    dim_lane,
    dim_lane_at_switch,
    bit_errors,
    flap,
    slow_link,
)
