"""From cables to labels: a two-tier fabric of namespaces, with lldpd, daemons and Prometheus.

Groups a, b and c each have three nodes, and a leaf for each rail. Two spines join the leaves of a
and b, and a third has those of c. The nodes of a run lldpd, and the others the built-in listener.
"""

from contextlib import ExitStack

import pytest

from fabric import groups, odd, topology
from harness import fabricscope
from lab import wait_until
from namespaces import Site
from prometheus import Prometheus
from sidecar import CORE, LEAF, SPINE, STORAGE, StandInNode

RAILS = range(3)
SPINES = {"a": ["spine1", "spine2"], "b": ["spine1", "spine2"], "c": ["spine3"]}
STORAGE_LEAVES = {"a": "store1", "b": "store2", "c": "store2"}
ON_NODES = ["neighbors.netdevs=rail*,st0", "networks.scale_out=rail*", "networks.storage=st0"]


class Fabric:
    """It knows its own cables, and so what Prometheus must come to say."""

    def __init__(self, site):
        self.site = site
        self.machines, self.daemons = {}, {}
        self.cables = {}  # both ways, from (machine, port) to (machine, port)
        self.dark = set()  # the ends of cables that carry nothing
        for group, spines in SPINES.items():
            for rail in RAILS:
                for number, spine in enumerate(spines):
                    uplink = f"leaf-{group}{rail}", f"swp5{number}"
                    self.connect(uplink, (spine, f"swp{'abc'.index(group) + 1}{rail}"))
            for number in range(3):
                self.cable_node(group, number)
        for name in self.machines:
            self.start(name)

    def machine(self, name):
        if name not in self.machines:
            self.machines[name] = self.site.machine(name)
        return self.machines[name]

    def connect(self, one, other):
        self.site.connect(self.machine(one[0]), one[1], self.machine(other[0]), other[1])
        self.cables |= {one: other, other: one}

    def cable_node(self, group, number):
        node = f"gpu-{group}{number}"
        for rail in RAILS:
            self.connect((node, f"rail{rail}"), (f"leaf-{group}{rail}", f"swp{number}"))
        self.connect((node, "st0"), (STORAGE_LEAVES[group], f"swp{'abc'.index(group) + 1}{number}"))

    def start(self, name):
        machine, is_node = self.machines[name], name.startswith("gpu")
        if not is_node or name.startswith("gpu-a"):
            machine.start_lldpd(switch=not is_node)
        settings = [f"--set={setting}" for setting in ON_NODES if is_node]
        self.daemons[name] = machine.start_daemon("--interval=1s", *settings)

    def set_link(self, end, state):
        self.machines[end[0]].ip(f"link set {end[1]} {state}")
        ends = {end, self.cables[end]}
        self.dark = self.dark | ends if state == "down" else self.dark - ends

    def swap(self, one, other):
        """The cables in these two switch ports change places."""
        first, second = self.machines[one[0]], self.machines[other[0]]
        self.site.move(first, one[1], second, "spare")
        self.site.move(second, other[1], first, one[1])
        second.ip("link set spare down", f"link set spare name {other[1]} up")
        far, other_far = self.cables[one], self.cables[other]
        self.cables |= {one: other_far, other_far: one, other: far, far: other}

    def replace_switch(self, old, new):
        """With another name and other addresses, and so another chassis id."""
        for end in [end for end in self.cables if end[0] == old]:
            far = self.cables.pop(end)
            self.site.move(self.machines[old], end[1], self.machine(new), end[1])
            self.machines[new].ip(f"link set {end[1]} address 02:00:00:00:00:{end[1][3:]:0>2}")
            self.cables |= {(new, end[1]): far, far: (new, end[1])}
        self.machines.pop(old).close()
        del self.daemons[old]
        self.start(new)

    def wait_until_scraped(self, prometheus):
        prometheus.scrape({name: daemon.port for name, daemon in self.daemons.items()})
        expected = {
            (*end, *far)
            for end, far in self.cables.items()
            if end not in self.dark and not far[0].startswith("gpu")
        }

        def differences():
            keys = "node", "netdev", "switch", "switch_port"
            heard = prometheus.query("fabric_neighbor_info")
            heard = {tuple(sample.labels[key] for key in keys) for sample in heard}
            # Not every node sends, but none may still be heard over a dark cable.
            return expected ^ {one for one in heard if one[:2] in self.dark or one[2][:3] != "gpu"}

        try:
            wait_until(lambda: not differences(), "Prometheus to know the cabling", 120)
        finally:
            print("differences:", differences())


class Operator:
    def __init__(self, fabric, prometheus, folder):
        self.fabric, self.prometheus = fabric, prometheus
        self.first_map = folder / "first.map"
        self.first = self.discover(self.first_map)

    def discover(self, path):
        self.fabric.wait_until_scraped(self.prometheus)
        return topology("discover", "--prometheus", self.prometheus.url, "--map", path)

    def discover_again(self, path):
        """Check the domains with no earlier map, and their names with the first one."""
        check_domains(self.discover(path), self.fabric)
        path.write_bytes(self.first_map.read_bytes())
        found = self.discover(path)
        check_domains(found, self.fabric)
        assert {name: found["hosts"][name] for name in self.first["hosts"]} == self.first["hosts"]
        return found

    def labels_of(self, name):
        """By the first map."""
        host = self.first["hosts"][name]
        keys = {LEAF: "leaf", SPINE: "spine", CORE: "core", STORAGE: "storage_leaf"}
        return {key: host[level] for key, level in keys.items()}

    def label(self, node, name, *flags, status=0):
        flags += (f"--node-name={name}", f"--url={self.fabric.daemons[name].url}")
        return fabricscope("label", "--once", *node.flags[1:], *flags, status=status).stderr


def check_domains(found, fabric):
    def nodes_of(*domains):
        nodes = sorted(name for name in fabric.machines if name.startswith("gpu"))
        return [[node for node in nodes if node[4] in letters] for letters in domains]

    assert groups(found, "leaf") == nodes_of("a", "b", "c")
    assert groups(found, "spine") == groups(found, "core") == nodes_of("ab", "c")
    assert groups(found, "storage_leaf") == nodes_of("a", "bc")


@pytest.fixture(scope="module")
def operator(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fabric")
    with ExitStack() as stack:
        fabric = Fabric(stack.enter_context(Site(folder)))
        yield Operator(fabric, stack.enter_context(Prometheus(folder, [])), folder)


@pytest.fixture
def fabric(operator):
    return operator.fabric


@pytest.fixture
def node(tmp_path):
    with StandInNode(tmp_path / "account") as server:
        server.labels = {}
        yield server


@pytest.fixture
def path(tmp_path):
    return tmp_path / "fabric.map"


def test_the_domains_are_those_of_the_cabling(operator, fabric):
    check_domains(operator.first, fabric)
    assert odd(operator.first) == []


@pytest.mark.parametrize("name", ["gpu-a0", "gpu-b2"])
def test_a_node_alone_finds_the_leaves_that_the_map_gives_it(operator, node, name):
    expected = operator.labels_of(name)
    operator.label(node, name)
    assert node.labels == {key: expected[key] for key in (LEAF, STORAGE)}
    operator.label(node, name, f"--map={operator.first_map}")
    assert node.labels == expected


def test_a_pulled_cable_changes_no_domain(operator, fabric, node, path, request):
    operator.label(node, "gpu-a1")
    request.addfinalizer(lambda: fabric.set_link(("leaf-a1", "swp1"), "up"))
    fabric.set_link(("leaf-a1", "swp1"), "down")
    assert odd(operator.discover_again(path)) == [("silent", "gpu-a1", "rail1", None)]
    assert "rail1 hears nothing (no_carrier)" in operator.label(node, "gpu-a1", status=1)
    assert len(node.writes()) == 1


def test_swapped_cables_are_outvoted_and_named(operator, fabric, node, path, request):
    operator.label(node, "gpu-b0")
    ports = ("leaf-b0", "swp0"), ("leaf-c0", "swp2")
    request.addfinalizer(lambda: fabric.swap(*ports))
    fabric.swap(*ports)
    assert odd(operator.discover_again(path)) == [
        ("miswired", "gpu-b0", "rail0", "leaf-c0"),
        ("miswired", "gpu-c2", "rail0", "leaf-b0"),
    ]
    assert "but rail0 hears leaf-c0" in operator.label(node, "gpu-b0")
    assert len(node.writes()) == 1


@pytest.mark.parametrize("old, new", [("leaf-c0", "spare1"), ("spine3", "spare2")])
def test_a_replaced_switch_renames_nothing(operator, fabric, node, path, old, new):
    operator.label(node, "gpu-c1")
    fabric.replace_switch(old, new)
    assert odd(operator.discover_again(path)) == []
    operator.label(node, "gpu-c1")
    assert len(node.writes()) == 1


def test_a_node_that_starts_with_rail_0_down_joins_its_group(operator, fabric, node, path):
    fabric.cable_node("b", 3)
    fabric.set_link(("leaf-b0", "swp3"), "down")
    fabric.start("gpu-b3")
    assert odd(operator.discover_again(path)) == [("silent", "gpu-b3", "rail0", None)]
    expected = operator.labels_of("gpu-b0")

    assert "2 of 3 scale-out rails" in operator.label(node, "gpu-b3", status=1)
    assert node.labels == {STORAGE: expected[STORAGE]}
    operator.label(node, "gpu-b3", f"--map={path}")
    assert node.labels == expected

    fabric.set_link(("leaf-b0", "swp3"), "up")
    fabric.wait_until_scraped(operator.prometheus)
    node.labels, node.annotations = {}, {}
    operator.label(node, "gpu-b3")
    assert node.labels[LEAF] == expected[LEAF]
