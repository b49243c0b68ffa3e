"""What looks like a cause and is none. Faulty and healthy fleets have them alike."""

from effects import mark, pause
from fleet import LANES, Fleet, Gpu, Port
from link_faults import Spell, bit_errors, dim_lane, flap, slow_link
from waves import blend, times


def _untouched(port: Port) -> bool:
    return not (port.lane_ber or port.dimmed or port.far.dimmed or port.levels or port.findings)


def _own_port(fleet: Fleet) -> Port:
    return fleet.pick([port for port in fleet.job.ports if _untouched(port)])


def _own_gpus(fleet: Fleet) -> list[Gpu]:
    return [gpu for node in fleet.job.nodes for gpu in node.gpus if gpu.job is fleet.job]


def _sound_gpu(fleet: Fleet) -> Gpu:
    return fleet.pick([gpu for gpu in _own_gpus(fleet) if not gpu.levels and not gpu.xids])


def high_ber(fleet: Fleet) -> None:
    """As it always was, and FEC repairs all of it."""
    port, ber = _own_port(fleet), fleet.spread(1e-6, 3e-5)
    port.lane_ber = dict.fromkeys(range(1, LANES + 1), times(fleet.time.noise(0.05), ber))
    if ber > 1.2e-5:
        port.findings.append(("pre_fec_ber", "warning", fleet.time.flat(1)))


def dim_but_sound_lane(fleet: Fleet) -> None:
    fleet.need("optics" in fleet.layers)
    port, loss = _own_port(fleet), fleet.chance.uniform(3, 7)
    port.dimmed["receive", fleet.chance.randint(1, LANES)] = fleet.time.flat(loss)
    if loss > 5:
        port.findings.append(("odd_lane", "warning", fleet.time.flat(1)))


def lively_congestion_control(fleet: Fleet) -> None:
    """One connection has always had more marks and pauses than the rest."""
    flow = fleet.pick([flow for flow in fleet.flows if flow.job is fleet.job])
    mark(fleet, flow, times(fleet.time.noise(0.6), fleet.spread(1e-3, 8e-3)))
    pause(fleet, flow.source, times(fleet.time.noise(0.6), fleet.spread(1e-3, 1e-2)))


def power_cap(fleet: Fleet) -> None:
    """A busy GPU meets its power limit all day."""
    gpus = _own_gpus(fleet)
    for gpu in fleet.chance.sample(gpus, fleet.chance.choice((1, len(gpus) // 2, len(gpus)))):
        gpu.throttled["power_cap"] = fleet.time.noise(0.05, density=0.7)


def warm_gpu(fleet: Fleet) -> None:
    _sound_gpu(fleet).levels["heat"] = fleet.time.flat(fleet.chance.uniform(0.5, 0.75))


def old_xid(fleet: Fleet) -> None:
    """An earlier job's bad pointer, or a memory error that was dealt with."""
    _sound_gpu(fleet).xids.append((fleet.chance.choice((13, 31, 63)), -fleet.spread(4e3, 2e5)))


def sick_link_elsewhere(fleet: Fleet) -> None:
    """It hurts another job, perhaps on the same node, or nobody."""
    ports = [port for port in fleet.ports if _untouched(port) and fleet.job not in port.users]
    # A culprit that is slowed would no longer congest anything.
    port = fleet.pick([p for p in ports if all(min(job.pace) == 1 for job in p.users)])
    spell = Spell(fleet.chance.uniform(-900, 400))
    fleet.chance.choice((dim_lane, bit_errors, flap, slow_link))(fleet, port, spell)


def fault_that_ended(fleet: Fleet) -> None:
    end = fleet.chance.uniform(-1500, -240)
    spell = Spell(end - fleet.chance.uniform(60, 300), end)
    fleet.chance.choice((dim_lane, bit_errors, flap))(fleet, _own_port(fleet), spell)


def light_rank(fleet: Fleet) -> None:
    """The last stage of a pipeline sends less than the others."""
    node, part = fleet.pick(list(fleet.job.nodes)), fleet.chance.uniform(0.2, 0.6)
    for flow in fleet.flows:
        if flow.job is fleet.job and flow.source.node is node:
            flow.share *= part


def busy_neighbour(fleet: Fleet) -> None:
    """Another job's traffic grows, on links of its own."""
    job = fleet.pick([job for job in fleet.jobs[1:] if min(job.pace) == 1])
    job.demand = blend(fleet.time.between(fleet.chance.uniform(-100, 450)), 0.2, 1)


def lodger(fleet: Fleet) -> None:
    """A quiet process of another job has one of this job's adapters open."""
    job, port = fleet.pick(fleet.jobs[1:]), _own_port(fleet)
    fleet.need(job not in port.users)
    job.join(port)


def odd_firmware(fleet: Fleet) -> None:
    port = _own_port(fleet)
    port.firmware = "28.37.1014"
    port.findings.append(("odd_firmware", "warning", fleet.time.flat(1)))


def stray_drops(fleet: Fleet) -> None:
    """A filter has always kept out some of what is not RoCE."""
    fleet.need("sflow" in fleet.layers)
    dropped = times(fleet.time.noise(0.6), fleet.spread(0.02, 1))
    _own_port(fleet).far.drops.append(("ingress_vlan_filter", None, dropped))


DECOYS = (
    high_ber,
    dim_but_sound_lane,
    lively_congestion_control,
    power_cap,
    warm_gpu,
    old_xid,
    sick_link_elsewhere,
    fault_that_ended,
    light_rank,
    busy_neighbour,
    lodger,
    odd_firmware,
    stray_drops,
)
