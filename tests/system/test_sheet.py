"""`check` with a cabling sheet: one node, a whole fabric, and a first sheet."""

import csv
import json
import shutil
import zipfile

import pytest

from fabric import Canned, as_csv, as_ibnetdiscover, rail_fabric, vector
from harness import fabricscope, get, make_node, wait_until

FABRIC = rail_fabric(pods=1, groups=2, hosts=3, rails=2)


@pytest.fixture
def node(tmp_path):
    return make_node(tmp_path / "sys", 2)


@pytest.fixture
def sheet(tmp_path):
    return tmp_path / "sheet.csv"


@pytest.fixture
def check(node):
    usual = "--sysfs", node, "--collectors", "rdma", "--node-name", "gpu1", "--window", "100ms"
    return lambda *more, status=0: fabricscope("check", *usual, *more, status=status)


def findings(done, *keys):
    return [tuple(each.get(key) for key in keys) for each in json.loads(done.stdout)["findings"]]


def test_a_first_sheet_checks_clean_until_the_node_changes(check, node, sheet):
    assert "rail0 hears no neighbour" in check("--write-sheet", sheet).stderr
    rows = list(csv.DictReader(sheet.open()))
    assert [(row["host"], row["port"], row["speed"], row["firmware"]) for row in rows] == [
        ("gpu1", rail, "400G", "28.39.1002") for rail in ("rail0", "rail1")
    ]
    check("--expect", sheet)

    sheet.write_text(sheet.read_text().replace("1002,\n", "1002,C-7\n"))
    for device in node.glob("class/infiniband/*"):
        (device / "ports/1/rate").write_text("200 Gb/sec (4X HDR)\n")
    done = check("--expect", sheet, "--json", status=2)
    assert findings(done, "check", "netdev", "cable_label") == [
        ("link_speed", rail, "C-7") for rail in ("rail0", "rail1")
    ]


def test_a_first_sheet_overwrites_nothing(check, sheet, tmp_path):
    sheet.write_text("mine")
    assert "exists, and is left alone" in check("--write-sheet", sheet, status=3).stderr
    assert sheet.read_text() == "mine"
    assert ".csv" in check("--write-sheet", tmp_path / "new.xlsx", status=3).stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["sheet.csv", "sys"]


def test_a_sheet_that_cannot_be_used_is_could_not_tell(check, sheet, tmp_path):
    with zipfile.ZipFile(tmp_path / "cables.xlsx", "w") as book:
        book.writestr("xl/workbook.xml", "")
    assert "save the sheet as CSV" in check("--expect", book.filename, status=3).stderr
    assert "sheet.csv: no such file" in check("--expect", sheet, status=3).stderr
    assert "needs a file" in check("--expect", "", status=3).stderr
    sheet.write_text("host,port\ngpu001,rail0\n")
    assert "no row for gpu1, but has gpu001" in check("--expect", sheet, status=3).stdout


def test_a_mistake_in_the_configured_sheet_hides_no_fault(check, node, sheet):
    sheet.write_text("port,speed\nrail0,fast\n")
    configured = "--set", f"checks.expect={sheet}"
    (node / "class/infiniband/mlx5_1/ports/1/state").write_text("1: DOWN\n")
    done = check(*configured, "--json", "--fail-on", "node-critical", status=2)
    assert findings(done, "check") == [("link_down",), ("sheet_unclear",)]
    assert "line 2" in findings(done, "evidence")[1][0]
    assert "line 2" in fabricscope("run", "--check-config", *configured, status=2).stderr


def test_the_daemon_and_a_snapshot_go_by_the_sheet_as_it_is_now(node, sheet, start_daemon):
    configured = "--set", f"checks.expect={sheet}"
    quickly = "--interval=50ms", "--set=checks.window=1s"  # checks may rest for half the window
    daemon = start_daemon("--sysfs", node, "--collectors=rdma,checks", *quickly, *configured)

    def await_checks(*expected):
        def has_them():
            reply = get(f"{daemon.url}/api/v1/checks")
            found = json.loads(reply.body)["findings"] if reply.status == 200 else [{}]
            return tuple(each.get("check") for each in found) == expected

        wait_until(has_them, f"the findings {expected}")

    await_checks("sheet_unclear")
    sheet.write_text("port,speed\nrail0,400G\n")
    await_checks()
    sheet.write_text("port,speed,label\nrail0,800G,C-7\n")
    await_checks("link_speed")
    asking = "check", "--url", daemon.url, "--daemon-verdict"
    assert findings(fabricscope(*asking, "--json", status=2), "cable_label") == [("C-7",)]
    assert "--daemon-verdict or --window" in fabricscope(*asking, "--window=1s", status=3).stderr
    saved = fabricscope("snapshot", "--url", daemon.url, "--output", "-", *configured)
    assert "C-7" in saved.stdout


def test_an_adapter_of_the_sheet_that_has_gone_is_one_finding_unless_it_is_lent(
    check, node, sheet, tmp_path
):
    sheet.write_text("port,label\nrail0,C-0\nrail1,C-1\n")
    flags = "--expect", sheet, "--json", "--set", f"state_dir={tmp_path}"
    check(*flags)
    folder = (node / "class/infiniband/mlx5_1").resolve().parent
    (node / "class/infiniband/mlx5_1").unlink()
    check(*flags)
    shutil.rmtree(folder)
    assert findings(check(*flags, status=2), "check", "cable_label") == [("device_gone", "C-1")]
    (node / "class/infiniband/mlx5_0").unlink()
    shutil.rmtree(next(node.glob("bus/pci/devices/*/infiniband")))
    assert findings(check(*flags, status=2), "evidence") == [("All 2 RDMA devices are gone",)]


@pytest.fixture
def against_map(tmp_path, sheet):
    """Compare the sheet with what `discover` makes of these cables."""

    def compare(cables, status, silent=()):
        with Canned() as server:
            server.show(cables)
            server.replies["neighbor_silent"] = vector(silent)
            fabricscope("topology", "discover", "--prometheus", server.url, "--map", tmp_path / "m")
        flags = "--expect", sheet, "--map", tmp_path / "m", "--json"
        return fabricscope("check", *flags, status=status)

    sheet.write_text(as_csv(FABRIC))
    return compare


def rotated(*ends):
    """Each of these ports gets the cable of the next."""
    far = {cable[:2]: cable[2:4] for cable in FABRIC}
    far |= {end: far[after] for end, after in zip(ends, ends[1:] + ends[:1])}
    return [c._replace(upper=far[c[:2]][0], upper_port=far[c[:2]][1]) for c in FABRIC]


def test_a_fabric_that_is_cabled_as_planned_is_ok_and_says_what_a_map_lacks(against_map):
    verdict = json.loads(against_map(FABRIC, 0).stdout)
    assert verdict["findings"] == []
    assert "speeds, modules and firmware" in verdict["not_checked"][0]["reason"]


@pytest.mark.parametrize(
    "ends, advice",
    [
        ([("gpu1", "rail0"), ("gpu5", "rail1")], "Swap the cables at gpu1 rail0 and gpu5 rail1"),
        ([("leaf1-0", "swp4"), ("leaf2-1", "swp5")], "at leaf1-0 swp4 and leaf2-1 swp5"),
        (
            [("gpu1", "rail0"), ("gpu4", "rail0"), ("gpu2", "rail1")],
            "from gpu1 rail0 to gpu4 rail0, from gpu4 rail0 to gpu2 rail1, from gpu2 rail1 to gpu1",
        ),
    ],
)
def test_cables_swapped_between_machines_are_one_fault(against_map, ends, advice):
    [(check, node, what_next)] = findings(against_map(rotated(*ends), 2), "check", "node", "next")
    assert (check, node) == ("swapped_cables", ends[0][0])
    assert advice in what_next


def test_a_map_tells_a_link_that_is_down_from_what_it_cannot_tell(against_map, sheet):
    sheet.write_text(as_csv(c for c in FABRIC if c.lower != "gpu6"))
    lost = [("gpu1", "rail0"), ("gpu2", "rail0"), ("gpu4", "rail0"), ("gpu4", "rail1")]
    silent = [{"node": "gpu1", "netdev": "rail0", "cause": "no_carrier", "network": "scale-out"}]
    done = against_map([c for c in FABRIC if c[:2] not in lost], 2, silent)
    down, *doubts = findings(done, "check", "node", "evidence")
    assert down[:2] == ("link_down", "gpu1")
    assert [(check, text.split(": ")[1]) for check, _, text in doubts] == [
        ("sheet_unverified", names) for names in ("gpu4", "gpu2 rail0", "gpu6")
    ]


@pytest.mark.parametrize(
    "wiring",
    [
        as_ibnetdiscover(FABRIC),
        "SwitchName=s1 Nodes=gpu[1-2]\nSwitchName=top Switches=s1\n",
        "host,port,switch,switch_id,switch_port\ngpu1,e0,sonic,a1,1/1\ngpu1,e1,sonic,a2,1/1\n",
    ],
    ids=["ibnetdiscover", "no ports", "switches of one name"],
)
def test_a_fleets_first_sheet_checks_clean(wiring, sheet, tmp_path):
    (tmp_path / "wiring").write_text(wiring)
    fabricscope("topology", "import", tmp_path / "wiring", "--map", tmp_path / "map")
    fabricscope("check", "--map", tmp_path / "map", "--write-sheet", sheet)
    assert "gpu1" in {row["host"] for row in csv.DictReader(sheet.open())}
    fabricscope("check", "--map", tmp_path / "map", "--expect", sheet)
