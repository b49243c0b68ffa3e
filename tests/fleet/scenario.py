"""From a seed to a fleet with one fault, its decoys and the right answer, and on to its series."""

import random
from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple

from decoys import DECOYS
from faults import FAULTS, NO_FAULTS, Truth
from fleet import Fleet, Flow, Node, Port, Unfit
from gpu_series import write_dcgm, write_gpu, write_steps
from link_faults import Spell
from port_series import PortSeries, chassis
from switch_series import write_neighbors, write_sflow
from target import DAY, Add, Target, only
from traffic import carry
from waves import Wave, plus, times

# Seeds go through these in turn, so that any run of them has the same mix. A quarter are healthy.
KINDS = [*FAULTS, *NO_FAULTS, *NO_FAULTS, "healthy"]
FIRST_DAY = 1_672_574_400  # each seed has a day of its own, of a thousand from 2023 on
DECOY_ODDS = 0.35
COLLECTORS = ("rdma", "pci", "link", "owners", "neighbors")
BY_ADAPTER = ("rdma", "pci", "owners", "mlxlink")  # these read each on a thread of its own


class Scenario(NamedTuple):
    seed: int
    kind: str
    truth: Truth
    spell: Spell
    decoys: list[str]
    fleet: Fleet

    def question(self) -> list[str]:
        """The arguments of `why`."""
        job = self.fleet.job
        subject = ["--slurm-job", job.labels.get("slurm_job", "")]
        if "namespace" in job.labels:
            subject = ["--workload", f"{job.labels['namespace']}/{job.name}"]
        return [*subject, "--at", str(self.fleet.time.end)]

    def describe(self) -> str:
        fleet, (cause, place) = self.fleet, self.truth
        end = f"{self.spell.end:.0f} s" if self.spell.end < 1e9 else "the end"
        return (
            f"seed {self.seed}: {self.kind}, so {' '.join([cause, *place.values()])}; "
            f"from {self.spell.start:.0f} s into the period to {end}; "
            f"{'RoCE' if fleet.roce else 'InfiniBand'}, {len(fleet.nodes)} nodes of {fleet.rails} "
            f"rails, every {fleet.time.interval} s; with {', '.join(sorted(fleet.layers))}; "
            f"decoys: {', '.join(self.decoys) or 'none'}"
        )


def _spell(chance: random.Random) -> Spell:
    """Most begin in the period and last. Some began before it, and some are over by its end."""
    start = chance.uniform(-300, 0) if chance.random() < 0.15 else chance.uniform(20, 450)
    if chance.random() < 0.2:
        return Spell(start, max(start, 0) + chance.uniform(150, 300))
    return Spell(start)


def invent(seed: int, size: int = 0) -> Scenario:
    """With `size`, the job has that many nodes and the fleet every layer."""
    chance, kind = random.Random(seed), KINDS[seed % len(KINDS)]
    for _ in range(10_000):
        fleet, spell = Fleet(chance, FIRST_DAY + seed % 1000 * DAY, size), _spell(chance)
        with suppress(Unfit):
            truth = (FAULTS | NO_FAULTS)[kind](fleet, spell)
            break
    else:
        raise Unfit(kind)
    decoys = []
    for decoy in DECOYS:
        if chance.random() < DECOY_ODDS:
            with suppress(Unfit):
                decoy(fleet)
                decoys.append(decoy.__name__)
    return Scenario(seed, kind, truth, spell, decoys, fleet)


def _daemon(fleet: Fleet, add: Add, name: str, collectors: list[str]) -> Target:
    target = Target(fleet, add, "fabricscope", f"{name}:19400", name)
    target.gauge("fabric_node_info", {})
    started = [target.seconds[0] - target.uptime + target.skew] * len(target.seconds)
    if restart := target.restart:
        started[restart:] = [target.seconds[restart] - 6 + target.skew] * len(started[restart:])
    target.gauge("process_start_time_seconds", {}, started)
    passed = tuple(second + target.skew for second in target.read_at)
    for collector in collectors:
        adapters = [f"mlx5_{rail}" for rail in range(fleet.rails)]
        for source in adapters if collector in BY_ADAPTER else ["node"]:
            labels = {"collector": collector, "source": source}
            target.gauge("fabric_collector_up", labels)
            target.gauge("fabric_collector_last_success_timestamp_seconds", labels, passed)
    return target


def _owners(fleet: Fleet, target: Target, port: Port, sent: dict[Flow, Wave]) -> None:
    device = {"device": port.device}
    for job in port.users:
        owner = device | job.owner(port.node)
        target.gauge("fabric_owner_contexts", owner)
        target.gauge("fabric_owner_queue_pairs", owner | {"state": "rts"}, 16)
        target.gauge("fabric_owner_memory_regions", owner, 40)
        target.gauge("fabric_owner_registered_bytes", owner, 1 << 30)
    if fleet.roce:
        use = ("idle", "sole", "shared")[min(2, len(port.users))]
        labels = device | {"address": port.address, "netdev": port.netdev, "use": use}
        sole = port.users[0].owner(port.node) if use == "sole" else {}
        target.gauge("fabric_address_info", labels | sole | {"container": ""})
    if "flows" not in fleet.layers:
        return
    posted: dict[tuple[int, Port], Wave] = {}
    for flow, rate in sent.items():
        key = port.users.index(flow.job), flow.target
        posted[key] = plus(posted[key], rate) if key in posted else rate
    for (user, peer), rate in posted.items():
        labels = device | port.users[user].owner(port.node) | {"operation": "write"}
        labels["peer"] = peer.address if fleet.roce else f"lid:{peer.lid}"
        total = target.total(times(rate, 0.98), 1e13 * bool(rate[0]), target.restart)
        target.gauge("fabric_flow_bytes_total", labels, only(total, total))


def _node(fleet: Fleet, add: Add, node: Node, sent: dict[Port, dict[Flow, Wave]]) -> None:
    collectors = [*COLLECTORS, *sorted(fleet.layers & {"gpu", "flows"})]
    if "optics" in fleet.layers:
        collectors.append("optics" if fleet.roce else "mlxlink")
    target = _daemon(fleet, add, node.name, collectors)
    target.gauge("fabric_rdma_devices", {}, len(node.ports))
    own = {"role": "host", "chassis_id": chassis(node.name), "system_name": node.name}
    target.gauge("fabric_neighbor_local_info", own)
    for port, gpu in zip(node.ports, node.gpus):
        PortSeries(fleet, target, port).write()
        _owners(fleet, target, port, sent[port])
        if "gpu" in fleet.layers:
            write_gpu(fleet, target, gpu)
    if "dcgm" in fleet.layers:
        write_dcgm(fleet, add, node)
    if "steps" in fleet.layers:
        write_steps(fleet, add, node)


def write(scenario: Scenario, add: Add) -> None:
    """Once for a scenario. `add` is a History's."""
    fleet = scenario.fleet
    carried = carry(fleet)
    sent: dict[Port, dict[Flow, Wave]] = defaultdict(dict)
    for flow, rate in carried.items():
        sent[flow.source][flow] = rate
    for node in fleet.nodes:
        _node(fleet, add, node, sent)
    if "sflow" in fleet.layers:
        write_sflow(fleet, _daemon(fleet, add, "monitor", ["sflow"]), carried)
    if "switch_neighbors" in fleet.layers:
        write_neighbors(fleet, add)
