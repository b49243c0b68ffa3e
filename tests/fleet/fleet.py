"""A simulated fleet: rail-optimised leaves under spines, and jobs that run rings over them."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from waves import Timeline, Wave, blend, plus, times

T = TypeVar("T")
Labels = dict[str, str]

PACKET_BYTES = 4170  # a full one, with its headers
LANES = 4
# The chance that a fleet has each source of series. Only RoCE has sFlow, and always has LLDP.
LAYERS = {
    "steps": 0.6,
    "dcgm": 0.5,
    "gpu": 0.7,
    "optics": 0.7,
    "flows": 0.4,
    "neighbors": 0.8,
    "sflow": 0.5,
    "switch_neighbors": 0.4,
}
JOB_NAMES = ("llama", "mixtral", "whisper", "ranker", "diffusion", "protein", "reward", "embed")


class Unfit(Exception):
    """This fleet cannot have that fault, or could not show it."""


@dataclass(eq=False, kw_only=True)
class Part:
    """What has happened to something, by the name of the series that tells of it."""

    rates: dict[str, Wave] = field(default_factory=dict)  # of counters, each second
    levels: dict[str, Wave] = field(default_factory=dict)  # of gauges, where not the usual

    def count(self, name: str, wave: Wave, factor: float = 1) -> None:
        wave = wave if factor == 1 else times(wave, factor)
        self.rates[name] = plus(self.rates[name], wave) if name in self.rates else wave


@dataclass(eq=False, kw_only=True)
class End(Part):
    """One end of a cable."""

    # The decibels that a lane has lost, by `receive` or `transmit` and the lane.
    dimmed: dict[tuple[str, int], Wave] = field(default_factory=dict)


@dataclass(eq=False)
class SwitchPort(End):
    switch: str
    name: str
    peer: "SwitchPort | Port" = field(init=False, repr=False)
    drops: "list[tuple[str, Flow | None, Wave]]" = field(default_factory=list)  # with the reason


@dataclass(eq=False)
class Gpu(Part):
    node: "Node"
    index: int
    job: "Job | None" = None
    throttled: dict[str, Wave] = field(default_factory=dict)  # by reason
    xids: list[tuple[int, float]] = field(default_factory=list)  # with the second of each


@dataclass(eq=False)
class Port(End):
    node: "Node"
    rail: int
    netdev: str
    far: SwitchPort
    users: "list[Job]" = field(default_factory=list)
    lane_ber: dict[int, Wave] = field(default_factory=dict)  # beyond the port's usual
    findings: list[tuple[str, str, Wave]] = field(default_factory=list)  # check, severity, when
    firmware: str = "28.39.1002"

    @property
    def device(self) -> str:
        return f"mlx5_{self.rail}"

    @property
    def address(self) -> str:
        return f"10.{self.rail + 1}.{self.node.index // 250}.{self.node.index % 250 + 1}"

    @property
    def lid(self) -> int:
        return 100 + 8 * self.node.index + self.rail


@dataclass(eq=False)
class Node:
    index: int
    name: str
    ports: list[Port] = field(default_factory=list, repr=False)
    gpus: list[Gpu] = field(default_factory=list, repr=False)


@dataclass(eq=False)
class Job:
    name: str
    labels: Labels  # its namespace and workload, or its Slurm job
    step_seconds: float
    pace: Wave  # 1 is its usual speed, and 0 a standstill
    demand: Wave  # its traffic at that speed, as a share of the usual
    ports: list[Port] = field(default_factory=list, repr=False)
    nodes: dict[Node, int] = field(default_factory=dict, repr=False)  # with their Pods' numbers

    def join(self, port: Port) -> None:
        self.nodes.setdefault(port.node, len(self.nodes))
        port.users.append(self)

    def owner(self, node: Node) -> Labels:
        if "slurm_job" in self.labels:
            return self.labels | {"user": self.name}
        return self.labels | {"pod": f"{self.name}-worker-{self.nodes[node]}", "container": "main"}

    def slow(self, when: Wave, factor: float) -> None:
        """In a collective every rank waits for the slowest."""
        self.pace = times(self.pace, blend(when, 1, 1 / factor))


class Hop(NamedTuple):
    ingress: SwitchPort
    egress: SwitchPort


@dataclass(eq=False)
class Flow:
    job: Job
    source: Port
    target: Port
    share: float  # of the line rate, at the job's usual pace
    hops: list[Hop]
    demand: Wave | None = None  # for one that takes what room there is, at any pace of its job

    def crosses(self, *ports: SwitchPort) -> bool:
        return any(hop.egress in ports for hop in self.hops)


class Fleet:
    """`jobs[0]` is the job that is asked about. With `size`, it has that many nodes of 8 rails."""

    def __init__(self, chance: random.Random, end: int, size: int = 0) -> None:
        self.chance = chance
        self.time = Timeline(chance, end, 15 if size else chance.choice((15, 15, 30)))
        self.roce = bool(size) or chance.random() < 0.7
        self.line_rate = chance.choice((25e9, 50e9, 50e9))
        self.layers = {name for name, odds in LAYERS.items() if size or chance.random() < odds}
        if self.roce:
            self.layers.add("neighbors")
        else:
            self.layers -= {"sflow", "switch_neighbors"}
        count = size or chance.choice((4, 4, 5, 6, 6, 6, 8, 8, 8, 10, 12, 16, 24, 32))
        self.rails = 8 if size else chance.choice((2, 4, 4, 8) if count <= 8 else (2, 2, 2, 4))
        jobs = 1 if size else chance.randint(2, min(4, count // 2))
        self.nodes = [Node(index, f"gpu-{index + 1:03}") for index in range(count)]
        self.ports: list[Port] = []
        self.switches: dict[str, list[SwitchPort]] = {}
        self.uplinks: dict[str, list[SwitchPort]] = {}
        self.jobs: list[Job] = []
        self.flows: list[Flow] = []
        per_leaf = 32 if size else chance.choice((2, 4, 8) if count <= 8 else (4, 8, 16))
        self._cable(per_leaf, uplinks=32 if size else jobs)
        self._schedule(jobs)
        self.job = self.jobs[0]

    def need(self, condition: object) -> None:
        if not condition:
            raise Unfit

    def pick(self, candidates: Sequence[T]) -> T:
        self.need(candidates)
        return self.chance.choice(candidates)

    def spread(self, low: float, high: float) -> float:
        """A strength, with every order of magnitude as likely."""
        return float(low * (high / low) ** self.chance.random())

    def connect(self, job: Job, source: Port, target: Port, share: float, uplink: int) -> Flow:
        self.flows.append(Flow(job, source, target, share, self.route(source, target, uplink)))
        return self.flows[-1]

    def route(self, source: Port, target: Port, uplink: int) -> list[Hop]:
        if source.far.switch == target.far.switch:
            return [Hop(source.far, target.far)]
        up, down = (self.uplinks[port.far.switch][uplink] for port in (source, target))
        assert isinstance(up.peer, SwitchPort) and isinstance(down.peer, SwitchPort)
        return [Hop(source.far, up), Hop(up.peer, down.peer), Hop(down, target.far)]

    def _cable(self, per_leaf: int, uplinks: int) -> None:
        style = self.chance.choice(("swp{}", "Ethernet{}", "Ethernet1/{}")) if self.roce else "{}"

        def free_port(switch: str) -> SwitchPort:
            ports = self.switches.setdefault(switch, [])
            ports.append(SwitchPort(switch, style.format(len(ports) + 1)))
            return ports[-1]

        for node in self.nodes:
            for rail in range(self.rails):
                leaf = f"leaf{node.index // per_leaf * self.rails + rail + 1}"
                self.uplinks[leaf] = []
                port = Port(node, rail, f"{'rail' if self.roce else 'ib'}{rail}", free_port(leaf))
                port.far.peer = port
                self.ports.append(port)
                node.ports.append(port)
                node.gpus.append(Gpu(node, rail))
        for leaf, ports in self.uplinks.items():
            for index in range(uplinks):
                up, down = free_port(leaf), free_port(f"spine{index % max(2, uplinks // 2) + 1}")
                up.peer, down.peer = down, up
                ports.append(up)

    def _schedule(self, count: int) -> None:
        """Every job gets two nodes or more. Some nodes stay idle, and some are halved."""
        chance, free = self.chance, self.chance.sample(self.nodes, len(self.nodes))
        slurm_share = chance.choice((0, 0, 1, 1, 0.5))
        for index, name in enumerate(chance.sample(JOB_NAMES, count)):
            kind = chance.choice(("PyTorchJob", "JobSet", "MPIJob"))
            labels = {"namespace": f"team-{chance.choice('abc')}", "workload": f"{kind}/{name}"}
            if chance.random() < slurm_share:
                labels = {"slurm_job": str(4000 + 100 * index + chance.randrange(100))}
            usual = self.time.flat(1)
            self.jobs.append(Job(name, labels, self.spread(0.4, 8), usual, usual))
        holders = self.jobs * 2
        takers = [self.jobs[0], *self.jobs]
        holders += chance.choices(takers, k=len(free) - len(holders))
        if count > 1 and len(holders) > 2 * count and chance.random() < 0.3:
            holders.pop()
        nodes = {job: [n for n, has in zip(free, holders) if has is job] for job in self.jobs}
        rails = dict.fromkeys(self.jobs, range(self.rails))
        if count > 1 and chance.random() < 0.25:
            first, second = self.jobs[:2]
            nodes[first] = nodes[second] = nodes[first] + nodes[second]
            rails[first], rails[second] = range(self.rails // 2), range(self.rails // 2, self.rails)
        for index, job in enumerate(self.jobs):
            share = chance.uniform(0.2, 0.55)
            for rail in rails[job]:
                ring = [node.ports[rail] for node in sorted(nodes[job], key=lambda n: n.index)]
                for port, following in zip(ring, ring[1:] + ring[:1]):
                    job.join(port)
                    job.ports.append(port)
                    port.node.gpus[rail].job = job
                    self.connect(job, port, following, share, uplink=index)
