"""`topology import`: one small fabric in every format, as people save it and as it breaks."""

import json
import subprocess
from collections import Counter
from pathlib import Path

import pytest
import yaml

from fabric import as_csv, as_ibnetdiscover, groups, odd, rail_fabric, topology
from harness import BINARY, fabricscope

SAMPLES = Path(__file__).parent / "topology"
FILES = {path.name: path.read_text() for path in sorted(SAMPLES.iterdir()) if path.suffix != ".map"}
TREE = [
    [["gpu01", "gpu02"], ["gpu03"], ["gpu04"]],
    [["gpu01", "gpu02", "gpu03"], ["gpu04"]],
    [["gpu01", "gpu02", "gpu03", "gpu04"]],
]
CHAINS = {
    each["id"]: each["network_layers"] for each in json.loads(FILES["instances.json"])["instances"]
}


def tree(found):
    return [
        [sorted(map(str.lower, hosts)) for hosts in groups(found, level)]
        for level in ("leaf", "spine", "core")
    ]


def nodes(*keys):
    items = [
        {"metadata": {"name": name, "labels": dict(zip(keys, above))}}
        for name, above in CHAINS.items()
    ]
    return {"kind": "List", "items": items + [{"metadata": {"name": "control"}}]}


def config_map(key, name):
    data = FILES[name].replace("\n", "\n    ")
    return f"apiVersion: v1\nkind: ConfigMap\ndata:\n  {key}: |\n    {data}"


@pytest.fixture
def saved(tmp_path):
    def save(content):
        (tmp_path / "file").write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / "file"

    return save


SAVINGS = {
    "as it is": lambda text: text,
    "by Windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "by PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "with comments in Latin-1": lambda text: f"# salle été\n\n{text}\n# fin\n".encode("latin-1"),
    "from a chat": lambda text: f"```\n{text}```".replace(" ", "\xa0"),
    "from a terminal": lambda text: text.replace("gpu01", "\x1b[31mgpu01\x1b[0m"),
    "in capitals": str.upper,
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_tree_however_it_is_saved(saved, name):
    for how, save in SAVINGS.items():
        assert tree(topology("import", saved(save(FILES[name])))) == TREE, how


CSV = FILES["links.csv"]
BODY = CSV.partition("\n")[2]
CABLES = [line.split(",")[:4] for line in BODY.splitlines() if "storage" not in line]


def cables(form):
    return "".join(form.format(*cable) + "\n" for cable in CABLES)


DIALECTS = {
    "source and target": "source,target\n" + cables("{0},{2}"),
    "the switch first": "From,From Port,To,To Port\n" + cables("{2},{3},{0},{1}"),
    "from both ends": "device,interface,peer_device,peer_interface\n"
    + cables("{0},{1},{2},{3}\n{2},{3},{0},{1}"),
    "no headings": cables("{0},{2}"),
    "no headings, with ports": cables("{0} {1} {2} {3}"),
    "ports after colons": cables("{2}:{3},{0}:{1}"),
    "with and without a domain": CSV.replace("rail1,leaf2,swp2", "rail1,leaf2.lab,swp2"),
    "YAML's source and target": "links:\n" + cables("- {{source: {2}, target: {0}}}"),
    "YAML's pairs": cables("- [{0}, {2}]"),
    "YAML's peers": "leaf1: [gpu01, gpu02]\nleaf3: gpu03\nleaf5:\n- gpu04\n"
    "spine1: leaf[1,3]\nspine2: [leaf5]\ncore1: [spine1, spine2]\n",
    "lists of switches": "- {hosts: [gpu01, gpu02], switches: [a1, a2]}\n"
    "- {host: gpu03, switch: a3}\n- {host: gpu04, switch: b, uplinks: [t1, t2], core: c}\n"
    "- {switch: 'a[1-3]', peer_switch: 's[1-2]', core: c}\n",
    "scontrol's empty switch": FILES["tree.conf"] + "SwitchName=spare Level=0 Nodes=(null)\n",
    "semicolons": "sep=;\n" + CSV.replace(",", ";"),
    "tabs": CSV.replace(",", "\t"),
    "spaces": CSV.replace(",", "   "),
    "quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in CSV.splitlines()),
    "a title and empty rows": "Host and switch cabling,,,,\n,,,,\n" + CSV + ",,,,\n",
    "other headings": "Node,Interface,Switch Name,Port,Network\n" + BODY,
    "headings in a comment": "# " + CSV,
    "two files in one": CSV + CSV,
    "Markdown": "|host|port|switch|port|network|\n|:--|--|--|--|--|\n"
    + "".join(f"| {line.replace(',', ' | ')} |\n" for line in BODY.splitlines()),
    "a row for each host": 'note,host,leaf,spine,core\n"a ""new""\nrack","gpu01,gpu02",a,s1,c\n'
    ",gpu03,b,s1,c\n,gpu04,d,s2,c\n,gpu01,a,s1,c",
    "YAML's anchors": FILES["links.yaml"].replace(
        "- {host: gpu03, switch: leaf3}",
        "- &a {host: gpu03, switch: leaf3}\n  - {<<: *a, host: gpu04, switch: leaf5}",
    ),
    "links in JSON": json.dumps(yaml.safe_load(FILES["links.yaml"])["links"]),
    "loose Slurm": FILES["tree.conf"]
    .replace("=", " = ")
    .replace("gpu[01-02]", '"gpu01, \\\n gpu02" # new'),
    "scontrol": FILES["tree.conf"].replace("Switches=leaf5", "Level=1 Nodes=gpu04 Switches=leaf5"),
    "Slinky's tree": config_map("topology.conf", "tree.conf"),
    "Slinky's YAML": config_map("topology.yaml", "slurm.yaml"),
    "Topograph's labels": yaml.dump(nodes(*(f"fabric.topograph.run/tier-{n}" for n in range(3)))),
    "its older labels": json.dumps(
        nodes(*(f"network.topology.nvidia.com/{level}" for level in ("leaf", "spine", "core")))
    ),
    "a recorded session": "$ sudo ibnetdiscover\nibwarn: [7] timeout\nNon-Chassis Nodes\n"
    + FILES["ibnetdiscover.txt"].replace("[33]", "[33][ext 6]"),
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_dialect_gives_the_same_tree(saved, dialect):
    assert tree(topology("import", saved(DIALECTS[dialect]))) == TREE


IB = FILES["ibnetdiscover.txt"]
FAULTS = {
    "is empty": "# nothing\n",
    "save the sheet as CSV": "PK\x03\x04",
    'line 1: "gpu01,rail0,leaf1,swp1,scale-out" does not begin': BODY,
    'line 3: which of "gpu2" and "stor1" is the switch?': "source,target\ngpu1,tor1\ngpu2,stor1\n",
    'line 1: "machine,leaf label" does not begin': "machine,leaf label\ngpu1,leaf1\n",
    'line 1: "gpu1,leaf1,spine1,core1" does not begin': "gpu1,leaf1,spine1,core1\n",
    "line 2: the link has only one end": "gpu1,leaf1\ngpu2,\n",
    '"gpu[1-4]" needs quotes here': "- {host: gpu[1-4], switch: leaf1}\n",
    'line 1: "port" takes text': "- {host: gpu1, port: [a, b], switch: leaf1}\n",
    "line 1: no link follows": "host,switch\n",
    'line 1: the headings "host" and "Node" mean the same': "host,Node,switch\n",
    "line 3: has 2 of 5 cells; is the file cut off?": CSV[: CSV.index("rail1") + 2],
    "line 2: a quote is not closed": 'host,switch\n"gpu1,leaf1\ngpu2,leaf1\n',
    "line 2: has more cells": "host,switch\ngpu1,gpu2,leaf1\n",
    'line 20: port "swp1" of "leaf1" already leads to "gpu01" on line 2': CSV
    + "gpu09,rail0,Leaf1,SWP1,\n",
    'line 20: port "rail0" of "gpu01" already leads to "leaf1" on line 2': CSV
    + "gpu01,rail0,leaf3,swp9,\n",
    'line 10: the network "stroage"': CSV.replace("storage", "stroage"),
    "has no named host on a switch": "switch,peer_switch\nleaf1,spine1\n",
    "line 3: the switch is missing": "host,switch\ngpu1,leaf1\ngpu2,\n",
    "line 2: a link needs the key `switch`": "links:\n  - host: gpu01\n",
    "line 7: found unexpected end of stream; is the file cut off?": FILES["links.yaml"][:160],
    "YAML is indented with spaces": "links:\n\t- {host: a, switch: b}\n",
    "its aliases make it too large": "a0: &a0 [x]\n"
    + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(20)),
    "line 1: expected `links`": "services:\n  web: {}\n",
    'line 1: a bracket of "gpu[01-" has no partner': "SwitchName=a Nodes=gpu[01-",
    'line 1: the value of "nodes" is not finished': "SwitchName=a Nodes=gpu1,",
    'line 1: "9-1" is not a range': "SwitchName=a Nodes=gpu[9-1]\n",
    "line 1: the list has over": "SwitchName=a Nodes=a[1-999]b[1-999]\n",
    'is no key of a tree or of blocks; did you mean "nodes"?': "SwitchName=a Nods=x\n",
    'line 1: switch "b" is not defined': "SwitchName=a Switches=b\n",
    'line 8: "LEAF1" is already on line 2': FILES["tree.conf"] + "SwitchName=LEAF1 Nodes=x\n",
    'line 2: "b" is below itself': "SwitchName=a Nodes=x\nSwitchName=b Switches=a,b\n",
    'line 3: "gpu01" is already in the block on line 1': FILES["block.conf"].replace(
        "gpu04", "gpu01"
    ),
    'line 5: block size "3"': FILES["block.conf"].replace(",4", ",3"),
    "line 8: a topology has switches or blocks": FILES["tree.conf"] + FILES["block.conf"],
    'line 4: "gpu01" comes twice': FILES["instances.json"].replace("gpu02", "gpu01"),
    "has no record; is the file cut off?": IB[: len(IB) // 2].rpartition("\n")[0],
    "line 8: line 15 gives port 1": IB.replace('[1]\t"H', '[9]\t"H', 1),
    "is already on line 7": IB + IB,
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_bad_file_gets_its_line_and_leaves_the_map_alone(saved, tmp_path, message):
    good = (SAMPLES / "version-1.map").read_bytes()
    (tmp_path / "map").write_bytes(good)
    done = fabricscope(
        "topology", "import", saved(FAULTS[message]), "--map", tmp_path / "map", status=2
    )
    assert message in done.stderr and str(tmp_path / "file") in done.stderr
    assert (done.stdout, (tmp_path / "map").read_bytes()) == ("", good)


def test_ibnetdiscover_that_is_cut_off_anywhere_is_refused(saved):
    for size in range(IB.index("Switch"), IB.rindex("[") + 2, 53):
        assert ": line " in fabricscope("topology", "import", saved(IB[:size]), status=2).stderr


def test_adapters_that_name_no_host_are_reported_and_aggregation_nodes_are_not(saved):
    found = topology("import", saved(IB))
    assert sorted((kind, switch) for kind, _, _, switch in odd(found)) == [
        ("unnamed", "leaf2"),
        ("unnamed", "leaf3"),
    ]

    twins = topology("import", saved(IB.replace("gpu03", "ubuntu").replace("gpu04", "ubuntu")))
    assert groups(twins) == [["gpu01", "gpu02"]]
    assert Counter(kind for kind, *_ in odd(twins)) == {"unnamed": 2, "same-name": 2}


def test_a_host_on_a_spine_splits_nothing_above_the_leaves(saved):
    found = topology("import", saved(CSV + "ufm,ib0,spine1,swp9,\n"))
    assert groups(found, "spine") == [["gpu01", "gpu02", "gpu03", "ufm"], ["gpu04"]]
    assert len(groups(found, "core")) == 1


def test_a_spine_in_the_hosts_column_is_a_switch(saved):
    found = topology("import", saved("node,switch\na,l1\nb,l2\nSpine-1,l1\nSpine-1,l2\n"))
    assert (groups(found), groups(found, "spine")) == ([["a"], ["b"]], [["a", "b"]])


def test_a_leaf_with_no_host_is_no_host(saved):
    assert tree(topology("import", saved(CSV + "leaf7,swp49,spine2,swp3,\n"))) == TREE


def test_a_short_name_is_the_one_host_that_has_it_with_a_domain(saved):
    found = topology("import", saved("host,switch\na,l1\na.x,l2\nb,l3\nb.x,l4\nb.y,l5\n"))
    assert sorted(found["hosts"]) == ["a.x", "b", "b.x", "b.y"]


def test_topographs_numbered_switches_keep_their_numbers(saved):
    found = topology("import", saved("SwitchName=switch.1.2 Nodes=a\n"))
    assert found["hosts"]["a"]["leaf"].startswith("leaf-switch-1-2-")


def test_hosts_that_are_cabled_alike_stay_together_among_many_with_one_cable(saved):
    table = 'host,switch\na[1-20],l1\nb[1-20],l2\ngpu[1-4],"l1,l2"\n'
    hosts = topology("import", saved(table))["hosts"]
    assert len({hosts[f"gpu{n}"]["leaf"] for n in range(1, 5)}) == 1


def test_the_storage_network_has_domains_of_its_own():
    assert groups(topology("import", SAMPLES / "links.csv"), "storage_leaf") == [["gpu01", "gpu04"]]


def test_names_carry_over_from_one_format_and_spelling_to_another(saved, tmp_path):
    cables = rail_fabric(pods=2, groups=2, hosts=3, rails=4)
    first = topology("import", saved(as_ibnetdiscover(cables)), "--map", tmp_path / "map")["hosts"]
    qualified = [
        cable._replace(lower=cable.lower.upper() + ".net") if cable.network else cable
        for cable in cables
    ]
    second = topology("import", saved(as_csv(qualified)), "--map", tmp_path / "map")["hosts"]
    assert second == {host.upper() + ".net": seat for host, seat in first.items()}


def test_a_version_1_map_is_read_for_ever(tmp_path):
    found = topology("import", SAMPLES / "version-1.map", "--map", tmp_path / "map")
    assert found["hosts"]["gpu3.example.net"] == {
        "leaf": "leaf-b",
        "spine": "spine-a",
        "core": "core-a",
        "storage_leaf": None,
        "nvlink_domain": None,
        "absent_since_timestamp_seconds": 1767225600,
    }
    assert (tmp_path / "map").read_bytes() == (SAMPLES / "version-1.map").read_bytes()


def test_a_pipe_is_read_and_a_person_gets_tables():
    command = [BINARY, "topology", "import", "-"]
    lines = subprocess.check_output(command, input=IB, text=True).splitlines()
    assert lines[0] == "4 hosts, 7 switches, 11 links"
    assert lines[2].split() == ["CORE", "SPINE", "LEAF", "HOSTS", "NAMES"]
    assert lines[3].split()[3:] == ["2", "gpu[01-02]"]
    assert lines[-1].endswith("names no host")


def test_a_real_fabric_has_eight_groups_and_one_host_with_crossed_rails(shared_data):
    found = topology("import", shared_data / "ibnetdiscover/ibnetdiscover.out")
    racks = [[host for host in hosts if "-dgx-" in host] for hosts in groups(found)]
    assert sorted(map(len, racks), reverse=True) == [18, 18, 17, 16, 15, 14, 11, 10]
    assert all(len({host[:3] for host in rack}) == 1 for rack in racks)
    assert len(groups(found, "spine")) == len(groups(found, "core")) == 1
    assert [each[:3] for each in odd(found) if "-dgx-" in each[1]] == [
        ("wrong-rail", "b08-p1-dgx-08-c01", port) for port in ("HCA-5", "HCA-6")
    ]
    # 69 as they left the factory, and 3 of "localhost".
    assert Counter(kind for kind, *_ in odd(found))["unnamed"] == 72

    theirs = groups(topology("import", shared_data / "ibnetdiscover/subset.topology.conf"))
    assert len(theirs) == 3 and all(any(set(few) <= set(rack) for rack in racks) for few in theirs)


@pytest.mark.parametrize(
    "name, counts",
    [
        ("tree.topology.conf", [12, 6, 1]),
        ("block.topology.conf", [12, 6, 3]),
        ("tree.topology.yaml", [2, 1, 1]),
        ("block.topology.yaml", [2, 1, 1]),
    ],
)
def test_topographs_own_examples(shared_data, name, counts):
    assert (
        list(map(len, tree(topology("import", shared_data / f"ibnetdiscover/example-{name}"))))
        == counts
    )
