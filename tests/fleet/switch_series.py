"""What a daemon that hears sFlow shows of the switches, and what daemons on them hear by LLDP."""

from collections import defaultdict

from fleet import Fleet, Flow, Labels, Port, SwitchPort
from port_series import chassis, light
from target import Add, Target, only
from waves import Level, Wave, plus, times

Ends = tuple[Port, Port]
POLL_SECONDS = 30
NOTICES_PER_SECOND = 100  # a switch limits its drop notifications


def _counters(fleet: Fleet, target: Target, labels: Labels, port: SwitchPort) -> None:
    def counter(name: str, rate: Wave | None, old: float = 0, **more: str) -> None:
        total: Level = int(old)
        if rate:
            unit = 1e-6 if name.endswith("seconds") else 1
            total = fleet.time.polled(target.total(rate, old, unit=unit), POLL_SECONDS)
        target.gauge(f"fabric_switch_port_{name}_total", labels | more, total)

    rates, worn = port.rates, fleet.spread(1, 1e5) * (fleet.chance.random() < 0.2)
    discards = {"receive": fleet.time.flat(0), "transmit": fleet.time.flat(0)}
    for reason, flow, dropped in port.drops:
        inbound = flow.source.far is port if flow else reason == "ingress_vlan_filter"
        direction = "receive" if inbound else "transmit"
        discards[direction] = plus(discards[direction], dropped)
    for direction, pfc in (("receive", "pfc_received"), ("transmit", "pfc_sent")):
        counter("bytes", rates.get(f"{direction}_bytes"), 1e15, direction=direction)
        counter("packets", rates.get(f"{direction}_packets"), 3e11, direction=direction)
        counter("discards", discards[direction] if port.drops else None, worn, direction=direction)
        counter("pfc_frames", rates.get(pfc), 10 * worn, direction=direction)
    counter("errors", rates.get("fcs_errors"), worn // 7, direction="receive")
    counter("errors", None, direction="transmit")
    counter("fcs_errors", rates.get("fcs_errors"), worn // 7)
    for name in ("symbol_errors", "pfc_storms", "pfc_storms_restored"):
        counter(name, rates.get(name))
    counter("pfc_pause_seconds", rates.get("pfc_received_seconds"))


def _addresses(source: Port, destination: Port) -> Labels:
    return {"source_address": source.address, "destination_address": destination.address}


def _born(target: Target, name: str, labels: Labels, rate: Wave, old: float = 0) -> None:
    """A count of the daemon's own, whose series begins with its first event."""
    total = target.total(rate, old if rate[0] else 0, target.restart)
    target.gauge(name, labels, total if all(total) else only(total, total))


def _drops(target: Target, labels: Labels, port: SwitchPort) -> None:
    notices: dict[str, Wave] = {}
    for reason, flow, dropped in port.drops:
        if not reason:
            continue
        noticed = [min(rate, NOTICES_PER_SECOND) for rate in dropped]
        notices[reason] = plus(notices[reason], noticed) if reason in notices else noticed
        if flow:
            ends = labels | {"reason": reason} | _addresses(flow.source, flow.target)
            _born(target, "fabric_switch_flow_drops_total", ends, noticed)
    for reason, noticed in notices.items():
        _born(target, "fabric_switch_drops_total", labels | {"reason": reason}, noticed, 5000)


def write_sflow(fleet: Fleet, target: Target, carried: dict[Flow, Wave]) -> None:
    received: dict[SwitchPort, dict[Ends, Wave]] = defaultdict(dict)
    for flow, rate in carried.items():
        for hop in flow.hops:
            flows, ends = received[hop.ingress], (flow.source, flow.target)
            flows[ends] = plus(flows[ends], rate) if ends in flows else rate
    with_optics = "optics" in fleet.layers and fleet.chance.random() < 0.7
    for number, (switch, ports) in enumerate(fleet.switches.items()):
        agent = {"agent_address": f"10.0.{number // 250}.{number % 250 + 1}", "host_name": switch}
        target.gauge("fabric_switch_info", {"switch": switch} | agent)
        for index, port in enumerate(ports, 1):
            labels = {"switch": switch, "switch_port": port.name}
            names = {"if_index": str(index), "port_name": port.name}
            target.gauge("fabric_switch_port_info", labels | names)
            target.gauge("fabric_switch_port_enabled", labels)
            target.gauge("fabric_switch_port_up", labels, port.levels.get("up", 1))
            width = port.levels.get("width")
            speed: Level = times(width, fleet.line_rate) if width else fleet.line_rate
            target.gauge("fabric_switch_port_speed_bytes_per_second", labels, speed)
            _counters(fleet, target, labels, port)
            _drops(target, labels, port)
            _sampled(fleet, target, labels, port, received[port])
            if with_optics and isinstance(port.peer, Port):
                margin = light(fleet, target, "fabric_switch_optics", labels, port)["receive"]
                target.gauge("fabric_switch_optics_receive_margin_decibels", labels, margin)


def _sampled(
    fleet: Fleet, target: Target, labels: Labels, port: SwitchPort, flows: dict[Ends, Wave]
) -> None:
    error = fleet.time.noise(0.03)
    for (source, destination), rate in flows.items():
        ends = labels | _addresses(source, destination)
        _born(target, "fabric_switch_flow_bytes_total", ends, times(rate, error), 1e13)
    for direction in ("receive", "transmit"):
        more = labels | {"direction": direction}
        for what, old in (("bytes", 1e13), ("packets", 2.4e9), ("ecn_marked_packets", 0)):
            name, counted = f"fabric_switch_roce_{what}_total", port.rates.get(
                f"{direction}_{what}"
            )
            if counted:
                target.counter(name, more, times(counted, error), old, target.restart)
            elif f"{direction}_bytes" in port.rates:
                target.gauge(name, more, 0)


def write_neighbors(fleet: Fleet, add: Add) -> None:
    for switch, ports in fleet.switches.items():
        target = Target(fleet, add, "fabricscope", f"{switch}:19400", switch)
        own = {"role": "switch", "chassis_id": chassis(switch), "system_name": switch}
        target.gauge("fabric_neighbor_local_info", own)
        for port in ports:
            if isinstance(peer := port.peer, Port):
                kind, name, its_port = "host", peer.node.name, peer.netdev
            else:
                kind, name, its_port = "switch", peer.switch, peer.name
            labels = {"netdev": port.name, "network": "scale-out", "protocol": "lldp", "kind": kind}
            labels |= {"switch": name, "switch_id": chassis(name)}
            labels |= {"switch_port": its_port, "switch_port_id": its_port}
            target.gauge("fabric_neighbor_info", labels, only(1, port.levels.get("up")))
