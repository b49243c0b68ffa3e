"""`decode sflow` against tshark, against other projects' published outputs, and on bad files."""

import gzip
import json
import re
import struct
import subprocess
from xml.etree import ElementTree

import pytest

from harness import BINARY, fabricscope
from sflow_datagrams import (
    UNSUPPORTED,
    carried,
    counters,
    datagram,
    drop,
    ethernet,
    flow,
    header,
    ip,
    own_datagrams,
    pcap,
    port_counters,
    port_name,
    roce,
    tagged,
    udp,
    words,
)

# Ours, then the field of tshark, the words of tcpdump and the key of Telegraf.
FIELDS = [
    ("sampling_rate", "flow_sample.sampling_rate", "rate", "sampling_interval"),
    ("pool", "flow_sample.sample_pool", "pool", "in_total_packets"),
    ("held_back", "flow_sample.dropped_packets", "drops", "sampling_drops"),
    ("input", "flow_sample.input_interface", "input", None),
    ("output", "flow_sample.output_interface_value", None, "out_snmp"),
    ("reason_code", None, None, "reason"),
    ("queue", None, None, "out_queue"),
    ("header.frame_bytes", "header.frame_length", None, "l2_bytes"),
    ("header.stripped_bytes", "header.payload_stripped", "stripped bytes", None),
    ("header.sampled_bytes", "header.sampled_header_length", "header_size", None),
    ("vlans.input_vlan", "vlan.in", "src vlan", "vlan_src"),
    ("vlans.input_priority", "pri.in", "src pri", "vlan_src_priority"),
    ("vlans.output_vlan", "vlan.out", "dst vlan", "vlan_dst"),
    ("vlans.output_priority", "pri.out", "dst pri", "vlan_dst_priority"),
    ("ethernet.source", "eth.src", None, "in_src_mac"),
    ("ethernet.destination", "eth.dst", None, "out_dst_mac"),
    ("ip.source", "ip.src", None, "src"),
    ("ip.destination", "ip.dst", None, "dst"),
    ("ip.protocol", None, None, "protocol"),
    ("ip.ttl", "ip.ttl", None, "ttl"),
    ("ip.dscp", "ip.dsfield.dscp", None, None),
    ("ip.ecn", "ip.dsfield.ecn", None, None),
    ("transport.source_port", "udp.srcport", None, "src_port"),
    ("transport.destination_port", "udp.dstport", None, "dst_port"),
    ("transport.tcp_flags", "tcp.flags", None, None),
    ("vxlan.vni", "vxlan.vni", None, None),
    ("roce.opcode", "infiniband.bth.opcode", None, None),
    ("roce.destination_queue_pair", "infiniband.bth.destqp", None, None),
    ("roce.sequence", "infiniband.bth.psn", None, None),
    ("roce.partition_key", "infiniband.bth.p_key", None, None),
    ("port_name", None, None, "port_name"),
    ("port.if_index", "ifindex", "ifindex", "interface"),
    ("port.type", "iftype", "iftype", "interface_type"),
    ("port.speed_bits_per_second", "ifspeed", "ifspeed", "speed"),
    ("port.duplex", "ifdirection", "ifdirection", None),
    ("port.enabled", "ifadmin_status", None, None),
    ("port.up", "ifoper_status", None, None),
    ("port.promiscuous", "ifpromisc", "promisc mode", "promiscuous"),
    ("port.unknown_protocols", "ifinunk", "unknown protos", "in_unknown_protocol"),
    *(
        (f"port.{ours}.{name}", f"if{way}{shark}", dump.format(way.title()), f"{way}_{telegraf}")
        for ours, way in (("receive", "in"), ("transmit", "out"))
        for name, shark, dump, telegraf in (
            ("bytes", "oct", "{} octets", "bytes"),
            ("unicast", "pkt", "{} octets .*? unicast pkts", "unicast_packets_total"),
            ("multicast", "mcast", "{} octets .*? multicast pkts", "mcast_packets_total"),
            ("broadcast", "bcast", "{} octets .*? broadcast pkts", "broadcast_packets_total"),
            ("discards", "disc", "{} octets .*? discards", "dropped_packets"),
            ("errors", "err", "{} errors", "errors"),
        )
    ),
    *(
        (f"ethernet.{name}", f"dot3Stats{shark}", dump, telegraf)
        for name, shark, dump, telegraf in (
            ("alignment_errors", "AlignmentErrors", "align errors", "errors_alignment"),
            ("fcs_errors", "FCSErrors", "fcs errors", "errors_fcs"),
            ("single_collisions", "SingleCollisionFrames", "single collision", None),
            ("multiple_collisions", "MultipleCollisionFrames", "multiple collision", None),
            ("sqe_test_errors", "SQETestErrors", "test error", "errors_sqetest"),
            ("deferred_transmissions", "DeferredTransmissions", "deferred", "deferred"),
            ("late_collisions", "LateCollisions", "late collision", "collisions_late"),
            ("excessive_collisions", "ExcessiveCollisions", "excessive collision", None),
            ("mac_transmit_errors", "InternalMacTransmitErrors", "mac trans error", None),
            ("carrier_sense_errors", "CarrierSenseErrors", "carrier error", None),
            ("frames_too_long", "FrameTooLongs", "frames too long", "errors_frame_too_long"),
            ("mac_receive_errors", "InternalMacReceiveErrors", "mac receive errors", None),
            ("symbol_errors", "SymbolErrors", "symbol errors", "errors_symbols"),
        )
    ),
]
TSHARK, TCPDUMP, TELEGRAF = 1, 2, 3
TSHARK_SYNONYMS = {
    "flow_sample.input_interface_value": "flow_sample.input_interface",
    "flow_sample.output_interface.value": "flow_sample.output_interface_value",
    "ipv6.src": "ip.src",
    "ipv6.dst": "ip.dst",
    "ipv6.hlim": "ip.ttl",
    "ipv6.tclass.dscp": "ip.dsfield.dscp",
    "ipv6.tclass.ecn": "ip.dsfield.ecn",
    "tcp.srcport": "udp.srcport",
    "tcp.dstport": "udp.dstport",
}


def decode(path, status=0):
    return json.loads(fabricscope("decode", "sflow", path, "--json", status=status).stdout)


def flat(tree, prefix=""):
    """The leaves of a sample by their paths, with null as the wire has it."""
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from flat(value, f"{prefix}{key}.")
        elif key != "output" or value is not None:
            yield prefix + key, 0xFFFFFFFF if value is None else value


def number_or_text(text):
    return int(text, 0) if re.fullmatch(r"\d+|0x[0-9a-f]+", text) else text


def assert_same(sample, column, theirs):
    """Each field that the other decoder has a name for is in both or in neither, and equal."""
    ours = dict(flat(sample))
    if column == TSHARK and "output_count" in ours:
        ours["output"] = ours["output_count"]
    rows = [(row[0], row[column]) for row in FIELDS if row[column]]
    assert {path: ours[path] for path, _ in rows if path in ours} == {
        path: number_or_text(theirs[name]) for path, name in rows if name in theirs
    }


def tshark_fields(element):
    """Of a field that repeats, the innermost header's, but the outermost frame's."""
    found = {}
    for field in element.iter("field"):
        name = re.sub(r"^sflow(_245)?\.", "", field.get("name"))
        if not (name.startswith("eth.") and name in found):
            found[TSHARK_SYNONYMS.get(name, name)] = field.get("show")
    return found


def compare_with_tshark(capture):
    """Returns the number of samples. tshark 4.0 knows no drop notification, and loses its place
    in a record that it does not know, such as those with names."""
    pdml = subprocess.run(["tshark", "-r", capture, "-T", "pdml"], capture_output=True, check=True)
    packets = list(ElementTree.fromstring(pdml.stdout))
    compared = 0
    for ours in decode(capture)["datagrams"]:
        sflow = packets[ours["packet"] - 1].find("proto[@name='sflow']")
        head = tshark_fields(sflow)
        assert ours["agent"] == head.get("agent", head.get("agent.v6"))
        assert ours["sub_agent"] == int(head["sub_agent_id"])
        assert ours["sequence"] == int(head["sequence_number"])
        assert ours["uptime_seconds"] == int(head["sysuptime"]) / 1000
        if {"host_name", "port_name"} & set(ours["samples"][0]):
            continue
        # tshark puts InfiniBand and VXLAN beside sFlow, not in it: their place tells the sample.
        beside = packets[ours["packet"] - 1].findall("proto")
        for sample, theirs in zip(ours["samples"], sflow.findall("field[@name='']"), strict=True):
            start = int(theirs.get("pos"))
            span = range(start, start + int(theirs.get("size")))
            theirs.extend(proto for proto in beside if int(proto.get("pos", 0)) in span)
            assert_same(sample, TSHARK, tshark_fields(theirs))
            compared += 1
    return compared


def write(folder, content):
    (folder / "file").write_bytes(content)
    return folder / "file"


def captured(*payloads):
    return pcap(ethernet(carried(payload)) for payload in payloads)


def test_our_own_datagrams_decode_as_in_tshark(tmp_path):
    port = port_counters(
        12, (2**40, 2**41), (1, 2, 3, 4, 5), (6, 7, UNSUPPORTED, 9, 10), status=1
    )
    expanded = datagram(
        counters(12, port, tagged(2, words(*range(101, 114))), expanded=True),
        flow(header(roce()), ports=(2**31, 2), expanded=True),
        agent="2001:db8::3",
    )
    assert compare_with_tshark(write(tmp_path, captured(own_datagrams()[0], expanded))) == 8


def test_the_published_captures_decode_as_in_tshark(shared_data, tmp_path):
    captures = sorted(shared_data.glob("sflow/tcpdump/*.pcap"))
    assert [compare_with_tshark(capture) for capture in captures] == [61, 1, 142]
    bare = sorted(shared_data.glob("sflow/**/*.bin"))
    payloads = [path.read_bytes() for path in bare if not re.search("drop|15375", str(path))]
    assert compare_with_tshark(write(tmp_path, captured(*payloads))) == 14


@pytest.mark.parametrize(
    "name, others", [("sflow-print-v6", 0), ("sflow_expanded", 0), ("sflow_multiple_*", 5)]
)
def test_tcpdumps_captures_decode_as_it_publishes(shared_data, name, others):
    [capture] = shared_data.glob(f"sflow/tcpdump/{name}.pcap")
    published = capture.with_suffix(".out").read_text().split("sFlowv5, ")[1:]
    report = decode(capture)
    assert report["other_packets"] == others
    for ours, text in zip(report["datagrams"], published, strict=True):
        head, *samples = re.split(r"\t(?:expanded )?(?:flow|counter) sample", text)
        uptime = round(ours["uptime_seconds"] * 1000)
        assert "agent {agent}, agent-id {sub_agent}, seqnum {sequence}, ".format(**ours) in head
        assert f"uptime {uptime}," in head
        for sample, lines in zip(ours["samples"], samples, strict=True):
            assert (
                "seqnum {sequence}, type {source_type}, idx {source_index},".format(**sample)
                in lines
            )
            labels = [row[TCPDUMP] for row in FIELDS if row[TCPDUMP]]
            found = {label: re.search(rf"\b{label} (\d+)", lines) for label in labels}
            assert_same(sample, TCPDUMP, {key: hit[1] for key, hit in found.items() if hit})


@pytest.mark.parametrize("case", ["issue_15375", "issue_15918", "issue_18876", "v5_example"])
def test_telegrafs_datagrams_decode_as_it_publishes(shared_data, case):
    folder = shared_data / f"sflow/telegraf/sflow_{case}"
    [ours] = decode(folder / "message.bin")["datagrams"]
    lines = (folder / "expected.out").read_text().strip().splitlines()
    for sample, line in zip(ours["samples"], lines, strict=True):
        pairs = re.findall(r'(\w+)=(?:"([^"]*)"|(\d+)u)', line)
        theirs = {key: text or number for key, text, number in pairs}
        assert (ours["agent"], sample["sequence"]) == (
            theirs["agent_ip"],
            int(theirs["seq_number"]),
        )
        if (
            theirs.get("protocol") == "hopopt"
        ):  # Telegraf stops at this header, before an MLD report
            theirs["protocol"] = "icmpv6"
        assert_same(sample, TELEGRAF, theirs)


@pytest.mark.parametrize(
    "name, record",
    [
        ("egress_queue", {"queue": 42}),
        ("acl", {"acl": {"number": 42, "name": "foo!", "direction": "egress"}}),
        ("function", {"function": "foobar"}),
    ],
)
def test_goflow2s_drops_decode_as_its_tests_expect(shared_data, name, record):
    [ours] = decode(shared_data / f"sflow/goflow2/drop_{name}.bin")["datagrams"]
    source = {"type": "drop", "sequence": 2, "source_type": 0, "source_index": 1}
    fixed = {"held_back": 256, "input": 1, "output": 2, "reason": "host_unreachable"}
    assert ours["samples"] == [source | fixed | {"reason_code": 1} | record]


def test_the_text_shows_what_no_other_decoder_here_knows(tmp_path):
    text = fabricscope("decode", "sflow", write(tmp_path, captured(*own_datagrams()))).stdout
    for part in (
        "datagram packet=4 timestamp_seconds=1700000000.25 sender=192.0.2.3 agent=192.0.2.3 ",
        "\n  drop sequence=9 source_type=0 source_index=0 held_back=40 input=1 output=12 "
        "reason=no_buffer_space reason_code=259 queue=3 kernel_reason=QDISC_DROP "
        "function=nf_hook_slow\n    trap group=buffer_drops name=tail_drop\n"
        '    acl number=12 name="no rdma" direction=ingress\n',
        "input=2147483648 output=1073741824 queue=3 queue_depth_bytes=70000 "
        "transit_delay_seconds=2.5e-06\n",
        "input=1 output=- reason=acl ",
        "vlan id=200 priority=5\n    inner_vlan id=300 priority=0\n",
        "vxlan vni=5001 source=10.3.0.1 destination=10.3.0.2 ",
        "roce operation=cnp ",
        "partition_key=65535 nak=sequence_error\n",
        "host_name=leaf3\n",
        "pfc frames_sent=21 frames_received=22 pause_seconds=1.5 storms_detected=2 ",
        "voltage_volts=3.3 temperature_celsius=-5.5\n",
        "receive power_watts=5e-05 least_watts=0.0001 most_watts=0.004 wavelength_nanometers=1310",
    ):
        assert part in text


def test_every_kind_of_capture_gives_the_same_samples(tmp_path):
    payload = own_datagrams()[3]
    [expected] = decode(write(tmp_path, payload))["datagrams"]
    expected |= {"packet": 1, "timestamp_seconds": 1700000000.25, "sender": "192.0.2.3"}
    packet = carried(payload)
    frame = ethernet(packet, [7]) + b"FCS."
    files = [
        pcap([frame]),
        pcap([frame], order=">"),
        pcap([packet], link_type=101),
        pcap([struct.pack("<I", 2) + packet], link_type=0),
        pcap([struct.pack(">HHH8sH", 0, 772, 6, b"", 0x0800) + packet], link_type=113),
        pcap([struct.pack(">HHIHBB8s", 0x0800, 0, 1, 772, 0, 6, b"") + packet], link_type=276),
        pcap([ethernet(ip("192.0.2.3", "192.0.2.9", udp(9999, payload)))]),
    ]
    for formats in (["pcapng"], ["nsecpcap"], ["nsecpcap", "pcapng"]):
        content = files[0]
        for name in formats:
            command = ["editcap", "-F", name, write(tmp_path, content), "-"]
            content = subprocess.run(command, capture_output=True, check=True).stdout
        files.append(content)
    for content in files:
        assert decode(write(tmp_path, content))["datagrams"] == [expected]


def test_datagrams_end_to_end_as_netcat_saves_them_are_all_shown(tmp_path):
    file = write(tmp_path, b"".join(datagram(drop(), sequence=n) for n in (7, 8, 9)) + b"junk")
    shown = json.loads(fabricscope("decode", "sflow", file, "--json").stdout)["datagrams"]
    assert [each["sequence"] for each in shown] == [7, 8, 9]
    assert fabricscope("decode", "sflow", file).stdout.endswith("after the last datagram: 4\n")


def test_it_reads_a_pipe_and_shows_no_control_character():
    payload = datagram(counters(1, port_name(b"\x1b[2J\xff\n")))
    for flags in ([], ["--json"]):
        command = [BINARY, "decode", "sflow", "-", *flags]
        shown = subprocess.run(command, input=payload, capture_output=True, check=True).stdout
        assert "[2J" in shown.decode() and b"\x1b" not in shown


def test_all_that_is_whole_is_shown_before_the_damage_is_named(tmp_path):
    two = datagram(drop(), drop())
    frame = ethernet(carried(two))
    for content, samples, complaint in (
        (two[:-1], [1], "file: it ends before its samples do"),
        (captured(two, two)[:-1], [2], "the capture is cut short after packet 1"),
        (
            pcap([frame, frame[:-1]]),
            [2, 1],
            "packet 2: it ends before its samples do; capture whole",
        ),
    ):
        done = fabricscope("decode", "sflow", write(tmp_path, content), "--json", status=2)
        assert [len(each["samples"]) for each in json.loads(done.stdout)["datagrams"]] == samples
        assert complaint in done.stderr


@pytest.mark.parametrize(
    "content, complaint",
    [
        (b"", "it is empty"),
        (b"hello, world", "neither pcap nor pcapng, and as a datagram it is not sFlow version 5"),
        (gzip.compress(pcap([]), mtime=0), "it is compressed"),
        (captured(b"\0\5 NetFlow"), "none of its 1 packets is sFlow version 5"),
        (pcap([]), "the capture has no packet"),
        (pcap([b"radio"], link_type=105), "packet 1 has link type 105"),
        (bytes.fromhex("0a0d0d0a 04000000 4d3c2b1a"), "the capture is damaged at its start"),
    ],
    ids=["empty", "text", "gzip", "netflow", "no-packet", "wireless", "pcapng"],
)
def test_a_file_with_no_sflow_is_refused_with_the_cause(tmp_path, content, complaint):
    done = fabricscope("decode", "sflow", write(tmp_path, content), status=2)
    assert complaint in done.stderr and done.stdout == ""
