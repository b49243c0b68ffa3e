"""`probe` where there is nothing to probe with. The lab has the rest."""

import json

import pytest

from harness import fabricscope, one_pass


@pytest.fixture
def no_devices(tmp_path):
    (tmp_path / "class/infiniband").mkdir(parents=True)
    return f"--sysfs={tmp_path}"


def test_with_no_device_it_could_not_tell(no_devices):
    first, second = (
        json.loads(fabricscope("probe", no_devices, "--json", status=3).stdout) for _ in "12"
    )
    assert (first["status"], first["findings"][0]["evidence"]) == (
        "unknown",
        "There is no RDMA device",
    )
    assert first["run_id"] != second["run_id"]


def test_each_peer_that_no_rail_can_probe_is_named(no_devices):
    text = fabricscope("probe", no_devices, "127.0.0.2", "127.0.0.3@rxe9", status=3).stdout
    assert "No rail can probe 127.0.0.2\n" in text and "No rail can probe 127.0.0.3@rxe9\n" in text


@pytest.mark.parametrize(
    "flags, cause",
    [
        ("--bandwidth", "needs --rate and --duration"),
        ("--bandwidth --rate=1G", "needs --rate and --duration"),
        ("--rate=1G --duration=1s", "--rate needs --bandwidth"),
        ("--bandwidth --rate=10 --duration=1s", "such as 500M or 10G"),
        ("--bandwidth --rate=1G --duration=1h", "--duration: must be at most 10m"),
        ("--respond", "answers only listed peers"),
        ("--respond --allow=127.0.0.0/33", "not an address or a subnet"),
        ("--respond --allow=127.0.0.1", "no RDMA port to answer on"),
        ("127.0.0.0/8", "not the address of a peer's rail"),
        ("--paths=0", "must be at least 1"),
        ("--jsno", 'did you mean "--json"'),
    ],
)
def test_a_mistake_is_named_and_is_never_critical(no_devices, flags, cause):
    assert cause in fabricscope("probe", no_devices, *flags.split(), status=3).stderr


def test_the_collector_is_off_until_a_peer_is_named(no_devices):
    def state(*flags):
        page = one_pass(no_devices, *flags)
        return page.one("fabric_collector_state", collector="probe").labels["state"]

    assert state() == "off"
    assert state("--set=probe.peers=127.0.0.2") == "unsupported"
