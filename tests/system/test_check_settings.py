"""The checks of settings on captures, which have files and no kernel to ask."""

import json
import shutil
import subprocess

import pytest

from harness import BINARY, make_node


@pytest.fixture
def sysfs(tmp_path):
    return make_node(tmp_path / "sys", 4)


def findings(sysfs):
    words = [BINARY, "check", "--json", "--window=50ms", f"--sysfs={sysfs}"]
    verdict = json.loads(subprocess.run(words, capture_output=True, timeout=60).stdout)
    return [(found["check"], found["severity"], found["device"]) for found in verdict["findings"]]


def port(sysfs, number):
    return sysfs / f"class/infiniband/mlx5_{number}/ports/1"


def test_a_capture_that_lacks_the_files_has_no_fault(sysfs):
    shutil.rmtree(port(sysfs, 1) / "gids")
    shutil.rmtree(port(sysfs, 2) / "gid_attrs")
    assert findings(sysfs) == []


@pytest.mark.parametrize(
    "file, text",
    [
        ("gids/0", "0000:" * 7 + "0000"),
        ("gids/0", "fe80:" + "0000:" * 6 + "0001"),
        ("gid_attrs/types/0", "IB/RoCE v1"),
    ],
)
def test_a_rail_without_a_routable_roce_v2_gid_is_named(sysfs, file, text):
    (port(sysfs, 1) / file).write_text(text)
    assert findings(sysfs) == [("missing_gid", "critical", "mlx5_1")]


def test_an_iwarp_ports_gid_is_not_judged(sysfs):
    (port(sysfs, 1) / "gid_attrs/types/0").write_text("IB/RoCE v1")
    (port(sysfs, 1) / "../../node_type").write_text("4: RNIC")
    assert findings(sysfs) == []
