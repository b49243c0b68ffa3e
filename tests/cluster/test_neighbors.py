"""The neighbors collector on veths, beside real lldpd, whose own table is the expected answer."""

import json
from pathlib import Path

import pytest

from harness import BINARY, get, promtool_remarks
from lab import wait_until
from lldp_frames import STATION, frame, frame_of, tlv
from namespaces import Site
from page import Page

RAILS = "--interval=200ms", "--set=neighbors.netdevs=rail*"
INFO, COUNT, SILENT = "fabric_neighbor_info", "fabric_neighbor_entries", "fabric_neighbor_silent"
FRAMES = "fabric_neighbor_frames_total"
both_sources = pytest.mark.parametrize("source", ["listener", "lldpd"])


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path) as made:
        yield made


@pytest.fixture
def node(site):
    return site.machine("node1")


@pytest.fixture
def leaf(site, node):
    """With swp1 and swp2 on the node's rail0 and rail1."""
    switch = site.machine("leaf1")
    for rail in range(2):
        site.connect(node, f"rail{rail}", switch, f"swp{rail + 1}")
    # The kernel may take a second to say so, and until then a frame that is sent once is lost.
    for machine in node, switch:
        wait_until(lambda: machine.run("ip", "link").count("state UP") == 2, "carriers")
    return switch


def until_heard(daemon, netdev, count=1, **labels):
    return daemon.scrape_until(
        lambda page: len(page.select(INFO, netdev=netdev, **labels)) == count,
        f"{count} of {labels} on {netdev}",
    )


def until_aged(daemon, netdev, seconds):
    age = "fabric_neighbor_age_seconds"
    daemon.scrape_until(lambda page: (page.value(age, netdev=netdev) or 0) >= seconds, "an age")


def until_silent(daemon, netdev, cause):
    page = daemon.scrape_until(lambda page: page.select(SILENT, netdev=netdev, cause=cause), cause)
    assert page.value(COUNT, netdev=netdev) == 0 and not page.select(INFO, netdev=netdev)
    return page


def api(daemon):
    return json.loads(get(f"{daemon.url}/api/v1/neighbors").body)


def sources(daemon):
    return {record["netdev"]: record["source"] for record in api(daemon)["records"]}


def problems(daemon):
    return api(daemon)["sources"][0]["problems"]


def test_more_netdevs_above_a_port_than_the_bound_are_reported(node, leaf):
    node.ip(*(f"link add pod{number} link rail0 type macvlan" for number in range(65)))
    assert "rail0: has over 64 netdevs above it" in str(problems(node.start_daemon(*RAILS)))


def start_passive_lldpd(node):
    """And wait until it has the ports open, for frames that are sent only once."""
    node.start_lldpd()
    wait_until(lambda: "rail1" in node.lldpcli("show interfaces"), "lldpd's ports")


def as_lldpcli_has_it(entry):
    chassis, port = entry["chassis"][0], entry["port"][0]
    chassis_id = chassis["id"][0]["value"].replace(":", "")
    return (
        entry["name"],
        chassis["name"][0]["value"] if "name" in chassis else chassis_id,
        chassis_id,
        port["id"][0]["value"],
        port["descr"][0]["value"] if "descr" in port else None,
    )


def assert_agrees_with_lldpcli(page, machine):
    count = len(page.select(INFO))
    wait_until(lambda: len(machine.lldp_neighbors()) >= count, "lldpd to hear as many")
    keys = "netdev", "switch", "switch_id", "switch_port_id", "switch_port_description"
    ours = {tuple(map(sample.labels.get, keys)) for sample in page.select(INFO)}
    assert ours == set(map(as_lldpcli_has_it, machine.lldp_neighbors()))


@both_sources
def test_each_port_names_the_other_end_as_lldpcli_does(site, node, leaf, source):
    peer = site.machine("node2")
    site.connect(node, "rail2", peer, "eth7")
    extension = "configure ports swp1 lldp custom-tlv add oui {} subtype {} oui-info {}".format
    leaf.start_lldpd(
        extension("00,80,c2", 1, "00,64"),
        extension("00,80,c2", 3, "00,c8,03,72,65,64"),
        extension("00,80,c2", 11, "08,48"),
        extension("00,12,0f", 4, "24,00"),
        "configure ports swp2 lldp portidsubtype local etp2 description Ethernet4",  # as SONiC
        switch=True,
    )
    peer.run("sh", "-c", "echo 1 >/proc/sys/net/ipv4/ip_forward")  # as a Kubernetes node
    peer.ip("link add cni0 up type bridge")
    peer.start_lldpd()
    node.start_lldpd()
    daemon = node.start_daemon(*RAILS, f"--set=neighbors.source={source}")
    page = daemon.scrape_until(
        lambda page: len(page.select(INFO)) == 3
        and page.select("fabric_neighbor_local_info", role="host", system_name="node1"),
        "three neighbours, and its own name",
    )

    assert_agrees_with_lldpcli(page, node)
    assert set(sources(daemon).values()) == {source}
    ends = {
        found.labels["netdev"]: [found.labels[key] for key in ("kind", "switch", "switch_port")]
        for found in page.select(INFO, protocol="lldp", network="scale-out")
    }
    assert ends == {
        "rail0": ["switch", "leaf1", "swp1"],
        "rail1": ["switch", "leaf1", "Ethernet4"],
        "rail2": ["host", "node2", "eth7"],
    }
    assert page.by("netdev", "fabric_neighbor_vlan_id") == {"rail0": 100}
    assert page.by("vlans", "fabric_neighbor_vlans_info") == {"200": 1}
    assert page.by("netdev", "fabric_neighbor_mtu_bytes") == {"rail0": 9216}
    lossless = page.by("priority", "fabric_neighbor_pfc_enabled", switch_port="swp1")
    assert lossless == {str(priority): priority in (3, 6) for priority in range(8)}
    assert len(page.select("fabric_neighbor_local_info")) == 1
    assert promtool_remarks(page) == []
    # Frames that say the same again do not make it young.
    until_aged(daemon, "rail0", 2)


def test_the_listener_needs_one_capability_sends_nothing_and_leaves_nothing(node, leaf):
    def settings():
        return node.run("sh", "-c", "ip -details link show rail0; ip maddress show rail0")

    before = settings()
    only = "--bounding-set=-all,+net_raw", "--inh-caps=-all"
    daemon = node.start_daemon(*RAILS, launcher=("setpriv", *only))
    leaf.send("swp1", frame(b"leaf1"))
    until_heard(daemon, "rail0")
    added = set(settings().splitlines()) ^ set(before.splitlines())
    assert [line.split() for line in added] == [["link", "01:80:c2:00:00:0e"]]
    daemon.stop()
    assert settings() == before
    assert node.run("cat", "/sys/class/net/rail0/statistics/tx_packets") == "0\n"

    deaf = node.start_daemon(*RAILS, launcher=("setpriv", "--bounding-set=-all"))
    until_silent(deaf, "rail0", "not_listening")
    assert deaf.log().count("listening for LLDP needs CAP_NET_RAW") == 1


@both_sources
def test_it_follows_a_cable_that_is_pulled_and_moved(site, node, leaf, source):
    other = site.machine("leaf2")
    site.connect(node, "rail2", other, "swp1")
    for machine in leaf, other, node:
        machine.start_lldpd(switch=machine is not node, hold=600)
    daemon = node.start_daemon(*RAILS, f"--set=neighbors.source={source}")
    until_aged(daemon, "rail0", 2)

    leaf.ip("link set swp1 down")
    until_silent(daemon, "rail0", "no_carrier")
    site.move(leaf, "swp1", other, "swp9")
    page = until_heard(daemon, "rail0", switch="leaf2", switch_port="swp9")
    assert page.value(COUNT, netdev="rail0") == 1

    node.ip("link set rail0 down")
    until_silent(daemon, "rail0", "disabled")
    node.ip("link set rail0 up")
    until_heard(daemon, "rail0", switch="leaf2")

    node.ip("link delete rail1")
    daemon.scrape_until(lambda page: page.by("netdev", COUNT).keys() == {"rail0", "rail2"}, "two")
    site.connect(node, "rail1", other, "swp5")
    until_heard(daemon, "rail1", switch_port="swp5")


def test_a_silent_port_says_why(node, leaf):
    daemon = node.start_daemon(*RAILS)
    until_silent(daemon, "rail0", "waiting")
    assert problems(daemon) == []

    whole = frame(b"leaf1")
    no_ttl = frame_of(tlv(1, b"\x07leaf1"), tlv(2, b"\x05swp1"), tlv(0, b""))
    leaf.send("swp1", whole[:20], whole[:-5], no_ttl)
    page = until_silent(daemon, "rail0", "malformed")
    daemon.scrape_until(
        lambda page: page.value(FRAMES, netdev="rail0", outcome="malformed") == 3, "3"
    )
    assert page.value(FRAMES, netdev="rail1", outcome="malformed") == 0

    leaf.send("swp1", whole)
    until_heard(daemon, "rail0")
    leaf.send("swp1", frame(b"leaf1", ttl=0))
    until_silent(daemon, "rail0", "stopped")
    daemon.wait_for_log("rail0: no neighbour: it has stopped sending LLDP")


@both_sources
def test_names_stay_text_and_neighbours_are_capped(node, leaf, source):
    start_passive_lldpd(node)
    daemon = node.start_daemon(*RAILS, f"--set=neighbors.source={source}")
    leaf.send("swp1", *(frame(b"guest", number, does=STATION) for number in range(10, 20)))
    leaf.send("swp1", frame(b"leaf1"))
    leaf.send("swp2", frame(b'a"} 1\nup{x="\\\x1f\x1b[2J\xff$(id)', number=2, port=b"<b>"))
    until_heard(daemon, "rail0", switch="leaf1")
    page = until_heard(daemon, "rail1")

    assert page.by("netdev", COUNT) == {"rail0": 4, "rail1": 1}
    daemon.wait_for_log("rail0: more than 4 neighbours")
    labels = page.one(INFO, netdev="rail1").labels
    assert labels["switch"] == 'a"} 1\nup{x="\\\ufffd\ufffd[2J\ufffd$(id)'
    assert labels["switch_port"] == "<b>"
    assert promtool_remarks(page) == []
    assert len(api(daemon)["records"]) == 5
    if source == "listener":
        assert page.by("outcome", FRAMES, netdev="rail0") == {
            "accepted": 5,
            "over_limit": 6,
            "malformed": 0,
            "dropped": 0,
        }


def test_a_flood_is_counted_and_pushes_nobody_out(node, leaf):
    daemon = node.start_daemon(*RAILS, "--interval=1s")
    leaf.send("swp1", frame(b"leaf1"))
    until_heard(daemon, "rail0")
    leaf.send("swp1", *(frame(b"forged", number) for number in range(2, 5002)))
    leaf.send("swp2", frame(b"leaf1", port=b"swp2"))
    until_heard(daemon, "rail1")
    page = daemon.scrape_until(
        lambda page: sum(page.by("outcome", FRAMES, netdev="rail0").values()) == 5001, "all frames"
    )
    assert page.value(FRAMES, netdev="rail0", outcome="dropped") > 0
    assert page.value(COUNT, netdev="rail0") == 4 and page.one(INFO, netdev="rail0", switch="leaf1")


def test_the_listener_stands_in_where_and_while_lldpd_does_not_answer(node, leaf):
    leaf.start_lldpd(switch=True)
    daemon = node.start_daemon(*RAILS)
    wait_until(lambda: set(sources(daemon).values()) == {"listener"}, "the listener")
    assert problems(daemon) == []

    node.start_lldpd("configure system interface pattern rail0")
    wait_until(lambda: sources(daemon) == {"rail0": "lldpd", "rail1": "listener"}, "lldpd")
    own = json.loads(node.lldpcli("-f json0 show chassis"))["local-chassis"][0]["chassis"][0]
    chassis_id = own["id"][0]["value"].replace(":", "")
    daemon.scrape_until(
        lambda page: page.select("fabric_neighbor_local_info", chassis_id=chassis_id), "its id"
    )

    node.stop_lldpd()
    daemon.wait_for_log("so the listener stands in: .*lldpd.socket: Connection refused")
    wait_until(lambda: set(sources(daemon).values()) == {"listener"}, "the listener again")

    flags = "--collectors=neighbors", *RAILS, "--set=neighbors.source=lldpd"
    page = Page(node.run(BINARY, "metrics", *flags))
    assert page.value("fabric_collector_up", collector="neighbors") == 0
    assert not page.select(COUNT)


def test_lldpcli_runs_from_a_read_only_mount_of_the_host(node, leaf, tmp_path):
    leaf.start_lldpd(switch=True)
    node.start_lldpd()
    host = tmp_path / "host"
    host.mkdir()
    as_in_a_container = f"""
        mount --rbind -o ro / {host}
        mount -o remount,bind,ro {host}/run
        mount -t tmpfs tmpfs /run
        exec setpriv --bounding-set=-all,+sys_chroot,+dac_override --inh-caps=-all "$@"
    """
    daemon = node.start_daemon(
        *RAILS,
        f"--set=programs.root={host}",
        "--set=neighbors.source=lldpd",
        "--set=neighbors.lldpd_socket=/var/run/lldpd.socket",  # through a link to /run
        launcher=("unshare", "--mount", "sh", "-ec", as_in_a_container, "sh"),
    )
    until_heard(daemon, "rail0", switch="leaf1", switch_port="swp1")


def test_on_a_switch_it_finds_the_ports_and_learns_its_own_name_from_them(site, node):
    switch = site.machine("sonic")
    switch.ip(*(f"link add Ethernet{n} type veth peer name asic{n}" for n in range(1, 100)))
    site.connect(node, "rail0", switch, "Ethernet0")
    site.connect(node, "eno1", switch, "eth0")
    # With this mask the bridge takes LLDP frames away from its ports, as Open vSwitch does.
    switch.ip(
        "link add Bridge up type bridge group_fwd_mask 0x4000", "link set Ethernet0 master Bridge"
    )
    switch.start_lldpd(
        "configure system interface pattern Ethernet0", "configure system hostname leaf7"
    )
    node.start_lldpd()
    daemon = switch.start_daemon("--interval=200ms", "--set=neighbors.source=listener")
    until_heard(daemon, "Ethernet0", kind="host", switch="node1", switch_port="rail0")
    page = daemon.scrape_until(
        lambda page: page.select("fabric_neighbor_local_info", system_name="leaf7"), "its own frame"
    )

    _, _, chassis_id, *_ = as_lldpcli_has_it(wait_until(node.lldp_neighbors, "the switch")[0])
    assert page.one("fabric_neighbor_local_info", role="switch", chassis_id=chassis_id)
    assert page.by("netdev", COUNT, network="scale-out").keys() == {
        f"Ethernet{n}" for n in range(100)
    }
    assert len(page.select(SILENT, cause="disabled")) == 99 and problems(daemon) == []


def test_routes_addresses_and_rules_put_ports_in_networks(site, node, leaf):
    for port in "front", "stor0", "nvme":
        site.connect(node, port, leaf, f"to-{port}")
    node.ip(
        "link add uplink link front up type macvlan",
        "address add 10.0.0.2/24 dev uplink",
        "address add 10.1.0.2/24 dev rail0",
        "address add 10.1.1.2/24 dev rail1",
        "address add 10.2.0.2/24 dev nvme",
        "route add default via 10.0.0.1 metric 10",
        "route add default via 10.1.0.1 metric 20",
    )

    def networks(*rules):
        flags = "--collectors=neighbors", "--set=neighbors.netdevs=rail*,front,stor0,nvme"
        page = Page(node.run(BINARY, "metrics", *flags, *(f"--set=networks.{r}" for r in rules)))
        found = {"scale-out": [], "storage": [], "other": []}
        for sample in page.select(COUNT):
            found[sample.labels["network"]].append(sample.labels["netdev"])
        return [" ".join(sorted(netdevs)) for netdevs in found.values()]

    assert networks() == ["nvme rail0 rail1", "stor0", "front"]
    assert networks("storage=10.2.0.0/15", "other=stor?") == ["rail0 rail1", "nvme", "front stor0"]
    assert networks("scale_out=10.1.0.0/24,uplink") == ["front rail0", "", "nvme rail1 stor0"]
    node.ip("route add default metric 1 nexthop via 10.1.0.1 nexthop via 10.1.1.1")
    assert networks()[0] == "front nvme rail0 rail1"


def test_a_port_keeps_its_network_when_its_address_or_route_goes_with_the_link(site, node, leaf):
    for port in "front", "nvme":
        site.connect(node, port, leaf, f"to-{port}")
    node.ip(
        "address add 10.0.0.2/24 dev front",
        "address add 10.1.0.2/24 dev rail0",
        "address add 10.2.0.2/24 dev nvme",
        "route add default via 10.0.0.1 metric 10",
        "route add default via 10.1.0.1 metric 20",
    )
    wait_until(lambda: node.run("ip", "link").count("state UP") == 4, "carriers")
    daemon = node.start_daemon(
        "--interval=200ms",
        "--set=neighbors.netdevs=rail*,front,nvme",
        "--set=networks.storage=10.2.0.0/16",
    )

    def networks(page):
        return {found.labels["netdev"]: found.labels["network"] for found in page.select(COUNT)}

    expected = {"front": "other", "nvme": "storage", "rail0": "scale-out", "rail1": "scale-out"}
    assert networks(until_silent(daemon, "front", "waiting")) == expected
    node.ip("address flush dev nvme", "link set nvme down", "link set front down")
    assert networks(until_silent(daemon, "front", "disabled")) == expected

    node.ip("address add 10.1.2.2/24 dev nvme")
    daemon.scrape_until(lambda page: networks(page)["nvme"] == "scale-out", "the new address")


@both_sources
def test_frames_of_real_devices_read_as_lldpd_reads_them(node, leaf, shared_data, source):
    start_passive_lldpd(node)
    daemon = node.start_daemon(*RAILS, f"--set=neighbors.source={source}")
    captures = sorted((shared_data / "lldp").glob("*.pcap"))
    leaf.send("swp1", *(capture.read_bytes()[40:] for capture in captures))  # one frame each
    page = until_heard(daemon, "rail0", count=3)
    assert_agrees_with_lldpcli(page, node)
    assert page.by("switch_port", INFO, kind="switch").keys() == {"Gi1/0/2", "g1"}
    assert page.one(INFO, kind="host").labels["switch"] == "506b4bf61eb3"  # a ConnectX's firmware
    assert page.by("switch", "fabric_neighbor_vlan_id") == {"cisco-bt-switch": 1}


def as_json0(element, is_named=False):
    """Undo what `-f json` does to lldpcli's tree."""
    if isinstance(element, list):
        return [as_json0(item, is_named)[0] for item in element]
    if not isinstance(element, dict):
        return [{"value": element}]
    if is_named:
        ((name, element),) = element.items()
        element = element | {"name": name}
    attributes = {"via", "rid", "age", "type", "value", "enabled", "vlan-id", "pvid"}
    attributes |= {"name"} if "via" in element else set()
    return [
        {
            key: child if key in attributes else as_json0(child, key in ("interface", "chassis"))
            for key, child in element.items()
        }
    ]


def test_tables_of_real_hosts_give_their_published_values(node, shared_data, tmp_path):
    samples = shared_data / "lldp"
    program = tmp_path / "lldpcli"
    program.write_text(f'#!/bin/sh\nexec cat "{tmp_path}/$6"\n')
    program.chmod(0o755)
    (tmp_path / "chassis").write_text('{"local-chassis": [{}]}')
    node.ip("link add eth0 up type veth peer name eth1", "link set eth1 up")
    node.ip("link add ens11f0 up type veth peer name ens14f0np0", "link set ens14f0np0 up")

    def read(name):
        (tmp_path / "neighbors").write_text(
            json.dumps(as_json0(json.loads((samples / name).read_text()))[0])
        )
        settings = "netdevs=e*", "source=lldpd", f"lldpcli={program}", f"lldpd_socket={program}"
        flags = (f"--set=neighbors.{setting}" for setting in settings)
        return Page(node.run(BINARY, "metrics", "--collectors=neighbors", *flags))

    wait_until(lambda: node.run("ip", "link").count("state UP") == 4, "carriers")
    expected = json.loads((samples / "expected.json").read_text())
    pages = {name: read(name) for name in expected if Path(name).suffix == ".json"}
    for name, page in pages.items():
        assert len(page.select(INFO, kind="switch")) == expected[name]["interfaces"]
    assert len(pages["empty.json"].select(SILENT, cause="not_sent")) == 4

    eth0, page = expected["clnet36.json"]["eth0"], pages["clnet36.json"]
    cable = {"netdev": "eth0", "switch": eth0["system_name"], "switch_port": eth0["port_id"]}
    assert page.one(INFO, **cable).labels["switch_id"] == eth0["chassis_id"].replace(":", "")
    assert page.value("fabric_neighbor_mtu_bytes", **cable) == eth0["max_frame_size"]
    assert page.value("fabric_neighbor_vlan_id", **cable) == eth0["vlan_id"]
    assert 0 <= page.value("fabric_neighbor_age_seconds", **cable) - eth0["age_seconds"] < 60


def test_status_shows_each_neighbour_or_why_there_is_none(site, node, leaf):
    site.connect(node, "rail10", leaf, "swp11")
    leaf.ip("link set swp11 down")
    start_passive_lldpd(node)
    pfc, vlan = tlv(127, bytes.fromhex("0080c20b0848")), tlv(127, bytes.fromhex("0080c2010064"))
    leaf.send("swp1", frame(b"leaf\x1b[2J")[:-2] + pfc + vlan + tlv(0, b""))
    wait_until(node.lldp_neighbors, "lldpd to hear it")
    wait_until(lambda: "state UP" not in node.run("ip", "link", "show", "rail10"), "the carrier")

    status = BINARY, "status", "--collectors=neighbors", *RAILS
    text = node.run(*status)
    print(text)
    rows = [line.split() for line in text.splitlines() if line.startswith("rail")]
    assert rows[0][:6] == ["rail0", "scale-out", "leaf\ufffd[2J", "swp1", "100", "3,6"]
    assert [row[:4] for row in rows[1:]] == [
        ["rail1", "scale-out", "none", "(waiting)"],
        ["rail10", "scale-out", "none", "(no_carrier)"],
    ]
    heard, waiting, _ = json.loads(node.run(*status, "--json"))["neighbors"]
    assert (heard["switch_id"], heard["pfc_priorities"]) == ("020000000001", [3, 6])
    assert (waiting["silent_cause"], waiting["switch"]) == ("waiting", None)
