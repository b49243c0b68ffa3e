"""`topology export`, and the map in a ConfigMap whose server is in trouble."""

import base64
import json
import random
import subprocess

import pytest
import yaml

from api_server import ApiServer
from fabric import Cable, as_csv, groups, rail_fabric, topology
from harness import fabricscope

FABRIC = rail_fabric(pods=2, groups=2, hosts=3, rails=2)
LEVELS = ["leaf", "spine", "core"]
HOSTILE = 'x"];\\N&lt;'


@pytest.fixture
def export(tmp_path):
    """Imports some text, and gives the result and one export of it."""

    def run(text, form, *flags, status=0):
        (tmp_path / "file").write_text(text)
        found = topology("import", tmp_path / "file", "--map", tmp_path / "map")
        done = fabricscope(
            "topology", "export", "--map", tmp_path / "map", "--format", form, *flags, status=status
        )
        (tmp_path / "exported").write_text(done.stdout)
        return found, done

    return run


def test_slurms_tree(export):
    found, done = export(as_csv(FABRIC), "slurm-tree")
    leaf, spine, core = (
        list(dict.fromkeys(seat[level] for seat in found["hosts"].values())) for level in LEVELS
    )
    assert done.stdout.splitlines()[1:] == [
        f"SwitchName={leaf[0]} Nodes=gpu[1-3]",
        f"SwitchName={leaf[1]} Nodes=gpu[4-6]",
        f"SwitchName={leaf[2]} Nodes=gpu[7-9]",
        f"SwitchName={leaf[3]} Nodes=gpu[10-12]",
        f"SwitchName={spine[0]} Switches={leaf[0]},{leaf[1]}",
        f"SwitchName={spine[1]} Switches={leaf[2]},{leaf[3]}",
        f"SwitchName={core[0]} Switches={spine[0]},{spine[1]}",
    ]


@pytest.mark.parametrize("form", ["json", "slurm-tree", "slurm-block"])
def test_an_export_reads_back_as_the_same_tree(export, tmp_path, form):
    found, _ = export(as_csv(FABRIC), form)
    again = topology("import", tmp_path / "exported")
    assert [groups(again, level) for level in LEVELS] == [groups(found, level) for level in LEVELS]
    assert form != "json" or again == found


def test_cores_that_are_joined_get_a_root_and_separate_fabrics_do_not(export):
    text = "".join(
        f"SwitchName=l{n} Nodes=n{n}\nSwitchName=s{n} Switches=l{n}\n"
        f"SwitchName=c{n} Switches=s{n}\n"
        for n in range(3)
    )
    found, done = export(text + "SwitchName=top Switches=c[0-1]\n", "slurm-tree")
    cores = [seat["core"] for seat in found["hosts"].values()]
    assert len(set(cores)) == 3
    assert done.stdout.splitlines()[10:] == [f"SwitchName=fabric-1 Switches={cores[0]},{cores[1]}"]


def test_block_sizes_follow_the_smallest_leaf_and_only_even_spines(export):
    def sizes(cables, *flags):
        return export(as_csv(cables), "slurm-block", *flags)[1].stdout.splitlines()[-1]

    assert sizes([cable for cable in FABRIC if cable.lower != "gpu1"]) == "BlockSizes=2,4"
    assert sizes(rail_fabric(pods=2, groups=3, hosts=4, rails=1)) == "BlockSizes=4"
    assert sizes(FABRIC, "--block-sizes", "3,12") == "BlockSizes=3,12"
    assert (
        "power of two"
        in export(as_csv(FABRIC), "slurm-block", "--block-sizes=3,9", status=2)[1].stderr
    )


def test_volcanos_hypernodes_are_the_tree(export):
    found, done = export(as_csv(FABRIC).upper(), "volcano")
    objects = {each["metadata"]["name"]: each for each in yaml.safe_load_all(done.stdout)}
    parents = {}
    for name, each in objects.items():
        assert (each["apiVersion"], each["kind"]) == ("topology.volcano.sh/v1alpha1", "HyperNode")
        tier = each["spec"]["tier"]
        assert found["domains"][name]["level"] == LEVELS[tier - 1]
        for member in each["spec"]["members"]:
            assert member["type"] == ("Node" if tier == 1 else "HyperNode")
            assert parents.setdefault(member["selector"]["exactMatch"]["name"], name) == name
    assert len(parents) == 12 + 4 + 2
    for host, seat in found["hosts"].items():
        assert [parents[below] for below in (host.lower(), seat["leaf"], seat["spine"])] == [
            seat[level] for level in LEVELS
        ]


def test_kueues_topology_has_the_sidecars_keys_from_the_top_down():
    def levels(*flags):
        printed = yaml.safe_load(fabricscope("topology", "export", "--format=kueue", *flags).stdout)
        assert (printed["apiVersion"], printed["kind"]) == ("kueue.x-k8s.io/v1beta2", "Topology")
        return [level["nodeLabel"] for level in printed["spec"]["levels"]]

    assert levels() == [f"fabricscope.io/{level}" for level in LEVELS[::-1]] + [
        "kubernetes.io/hostname"
    ]
    assert levels("--preset=topograph", "--key=core=")[:2] == [
        f"fabric.topograph.run/tier-{n}" for n in (1, 0)
    ]


def test_graphviz_reads_the_dot_and_shows_names_as_text(export):
    cables = [
        cable._replace(upper="leaf2-1", upper_port="swp9")
        if cable[:2] == ("gpu1", "rail1")
        else cable
        for cable in FABRIC
    ]
    _, done = export(as_csv(cables + [Cable("gpu1", "data0", HOSTILE, "swp1", "storage")]), "dot")
    graph = json.loads(subprocess.check_output(["dot", "-Tjson"], input=done.stdout, text=True))
    shown = {each["_gvid"]: each["_ldraw_"][-1]["text"] for each in graph["objects"]}
    edges = {(shown[edge["tail"]], shown[edge["head"]]): edge for edge in graph["edges"]}
    assert len(edges) == len({(cable.upper, cable.lower) for cable in cables}) + 1
    assert edges[HOSTILE, "gpu1"]["style"] == "dashed"
    assert [ends for ends, edge in edges.items() if edge.get("color") == "red"] == [
        ("leaf2-1", "gpu1")
    ]


@pytest.mark.parametrize("form", ["slurm-tree", "slurm-block", "volcano"])
def test_a_name_that_a_scheduler_cannot_take_is_left_out_aloud(export, form):
    _, done = export("host,switch\ngpu1,leaf1\nNodes=ALL,leaf1\n", form)
    assert "gpu1" in done.stdout and "all" not in done.stdout.lower()
    assert '"Nodes=ALL" is left out' in done.stderr


def test_short_names_are_refused_where_two_hosts_would_share_one(export):
    text = "host,switch\nGPU[1-2].east.net,leaf1\n"
    assert "Nodes=GPU[1-2]\n" in export(text, "slurm-tree", "--short-names")[1].stdout
    assert (
        "would be one"
        in export(text + "gpu1.west.net,leaf1\n", "slurm-tree", "--short-names", status=2)[1].stderr
    )


def test_export_needs_a_map(tmp_path):
    assert "choose --map or --config-map" in fabricscope("topology", "export", status=2).stderr
    assert (
        "no such file"
        in fabricscope("topology", "export", "--map", tmp_path / "none", status=2).stderr
    )


@pytest.fixture
def api(tmp_path):
    with ApiServer(tmp_path / "credentials") as server:
        yield server


@pytest.fixture
def store(api, tmp_path):
    def run(text, *answers, status=0):
        script = [(code, json.dumps(body).encode()) for code, body in answers]
        api.answer = lambda call: script.pop(0)
        (tmp_path / "file").write_text(text)
        flags = [
            "--config-map=gpu/map",
            "--kubernetes-server",
            api.url,
            "--kubernetes-credentials",
            api.credentials,
        ]
        done = fabricscope("topology", "import", tmp_path / "file", *flags, status=status)
        assert not script
        return done

    return run


def written(api):
    return base64.b64decode(json.loads(api.calls[-1].body)["binaryData"]["fabric.map"])


def test_after_a_conflict_the_names_are_those_of_the_other_writer(api, store):
    theirs = (
        '{"format":"fabricscope-map","version":1}\n'
        '{"hosts":["gpu1"],"labels":{"leaf":"theirs","spine":"s","core":"c"}}\n{"end":true}\n'
    )
    current = {"metadata": {"resourceVersion": "7"}, "data": {"fabric.map": theirs}}
    done = store(
        "host,switch\ngpu1,leaf1\n", (429, {}), (404, {}), (409, {}), (200, current), (200, {})
    )
    assert [call.method for call in api.calls] == ["GET", "GET", "POST", "GET", "PATCH"]
    assert api.calls[1].at - api.calls[0].at >= 1
    assert json.loads(api.calls[-1].body)["metadata"] == {"resourceVersion": "7"}
    assert b'"leaf":"theirs"' in written(api)
    assert "overloaded; trying again" in done.stderr


@pytest.mark.parametrize(
    "code, cure", [(401, "the token has expired"), (403, "needs `get`, `patch` and `create`")]
)
def test_a_config_map_that_cannot_be_read_is_not_written(store, code, cure):
    assert cure in store(as_csv(FABRIC), (code, {}), status=1).stderr


def many_cables(count):
    """Each takes some 230 bytes of a map, however that is packed."""
    chance = random.Random(1)
    return [
        Cable(
            f"gpu{n // 8}",
            chance.randbytes(100).hex(),
            f"leaf{n % 8}",
            chance.randbytes(100).hex(),
            "scale-out",
        )
        for n in range(count)
    ]


@pytest.mark.parametrize("part", ["data", "binaryData"])
def test_the_other_keys_count_against_a_config_maps_limit(store, part):
    def said_beside(size):
        value = "x" * size if part == "data" else base64.b64encode(bytes(size)).decode()
        current = {"metadata": {"resourceVersion": "7"}, part: {"notes": value}}
        return store(as_csv(many_cables(400)), (200, current), (200, {})).stderr

    assert "without the links" not in said_beside(900_000)
    assert "without the links" in said_beside(1_000_000)


def test_a_config_map_that_cannot_take_the_map_is_given_the_cure(store):
    assert "must not be immutable" in store(as_csv(FABRIC), (404, {}), (422, {}), status=1).stderr


@pytest.mark.parametrize("place", ["map", "gpu.io/map", "n" * 64 + "/map"])
def test_a_namespace_is_one_label_of_a_name(place):
    done = fabricscope("topology", "export", "--config-map", place, status=2)
    assert "is not NAMESPACE/NAME" in done.stderr


def test_a_map_too_large_for_a_config_map_goes_without_its_links(api, store, tmp_path):
    assert "without the links" in store(as_csv(many_cables(6000)), (404, {}), (201, {})).stderr
    (tmp_path / "map").write_bytes(written(api))
    found = topology("import", tmp_path / "map")
    assert (len(found["hosts"]), found["links"]) == (750, [])


def test_a_config_map_that_would_overflow_the_stack_is_refused(api):
    deep = b"[" * 200_000 + b"]" * 200_000
    api.answer = lambda call: (200, b'{"metadata":{"resourceVersion":"1"},"data":{"a":%s}}' % deep)
    flags = ["--kubernetes-server", api.url, "--kubernetes-credentials", api.credentials]
    done = fabricscope("topology", "export", "--config-map=gpu/map", *flags, status=1)
    assert "the reply is not a ConfigMap" in done.stderr
