"""The mlxlink collector, against a stand-in that replays a report or misbehaves."""

import json
import math
import re
import shutil
from pathlib import Path

import pytest

from harness import fabricscope, make_node, one_pass, promtool_remarks
from lab import wait_until
from page import Page

PLACE = {"device": "mlx5_0", "port": "1", "netdev": "rail0"}
OWN_REPORT = Path(__file__).with_name("mlxlink_report.json")


class StandIn:
    """A node whose first adapter is InfiniBand and second Ethernet, and its mlxlink."""

    def __init__(self, folder):
        self.folder = folder
        sysfs = make_node(folder / "sys", adapters=2, vfs=1)
        for device in "mlx5_0", "mlx5_2":  # the physical function and its virtual one
            (sysfs / f"class/infiniband/{device}/ports/1/link_layer").write_text("InfiniBand\n")
        self.program = folder / "mlxlink"
        self.settings = ["--sysfs", sysfs, "--set", f"mlxlink.program={self.program}"]
        self.flags = [*self.settings, "--collectors", "mlxlink"]
        self.program.write_text(f'#!/bin/sh\ncd "{folder}"\necho "$@" >>calls\n. ./behaviour\n')
        self.program.chmod(0o755)
        self.replay()

    def behave(self, script):
        self._replace("behaviour", script)

    def replay(self, changes=None):
        """The project's own report, with some of its sections' fields changed."""
        report = json.loads(OWN_REPORT.read_text())
        for section, fields in (changes or {}).items():
            report["result"]["output"][section].update(fields)
        self._replace("report", json.dumps(report))
        self.behave("cat report")

    def calls(self):
        calls = self.folder / "calls"
        return calls.read_text().splitlines() if calls.exists() else []

    def _replace(self, name, text):
        (self.folder / "next").write_text(text)
        (self.folder / "next").rename(self.folder / name)


@pytest.fixture
def mlxlink(tmp_path):
    return StandIn(tmp_path)


def lanes(page, name):
    return list(page.by("lane", name, **PLACE).values())


def dbm(powers):
    return [round(10 * math.log10(watts * 1000), 3) for watts in powers]


def of_the_port(page):
    return [found for found in page.samples if "port" in found.labels]


def test_the_programs_cpu_is_counted_as_the_kernel_counts_it(mlxlink, start_daemon):
    mlxlink.behave("i=0; while [ $i -lt 100000 ]; do i=$((i + 1)); done; cat report")
    daemon = start_daemon(*mlxlink.flags, "--set=mlxlink.interval=1h")
    spent = daemon.scrape_until(of_the_port, "the run").value("fabric_programs_cpu_seconds_total")
    user, system = Path(f"/proc/{daemon.process.pid}/stat").read_text().split()[15:17]
    assert 0 < int(user) + int(system) == pytest.approx(100 * spent, abs=2)


def test_it_is_off_until_asked_for(mlxlink):
    page = one_pass(*mlxlink.settings)
    assert page.by("state", "fabric_collector_state", collector="mlxlink") == {"off": 1}
    assert mlxlink.calls() == []


def test_it_only_queries_and_only_infiniband_functions_once_an_interval(mlxlink, start_daemon):
    daemon = start_daemon(*mlxlink.flags, "--interval", "50ms")
    page = daemon.scrape_after_passes(2, "mlxlink")
    assert mlxlink.calls() == ["--device 0000:10:00.0 --show_module --show_counters --json"]
    assert {found.labels["device"] for found in of_the_port(page)} == {"mlx5_0"}
    assert page.value("fabric_collector_state", source="mlx5_1", state="unsupported") == 1


def test_a_report_becomes_the_series_that_ethernet_ports_have(mlxlink):
    page = one_pass(*mlxlink.flags)
    assert lanes(page, "fabric_link_lane_fec_bit_errors_total") == [1000, 20, 3, 2**53 + 1]
    assert page.value("fabric_link_fec_bit_errors_total", **PLACE) == 2**53 + 1024
    assert page.value("fabric_link_fec_info", active="llrs") == 1
    assert page.by("stage", "fabric_mlxlink_bit_error_ratio") == {"raw": 3e-7, "effective": 0}
    assert page.value("fabric_mlxlink_counted_seconds") == 630
    assert page.value("fabric_mlxlink_advice_info", advice="Bad signal integrity") == 1

    assert page.value("fabric_optics_info", form_factor="QSFP-CMIS", serial="EX0001") == 1
    assert page.value("fabric_optics_temperature_celsius") == -3
    assert page.value("fabric_optics_voltage_volts") == 3.3
    assert lanes(page, "fabric_optics_bias_amperes") == [0.007, 0.008, 0.009, 0]
    assert lanes(page, "fabric_optics_receive_power_watts") == [0.001, 0.01, 0.0001, 0]
    thresholds = page.by("level", "fabric_optics_receive_power_threshold_watts")
    assert thresholds == {"low_alarm": 0.00001, "high_alarm": 0.01}
    assert page.value("fabric_optics_lane_state", lane=4, state="deactivated") == 1
    assert page.value("fabric_optics_receive_margin_decibels") == pytest.approx(10)
    assert promtool_remarks(page) == []


def test_the_error_ratio_is_new_errors_over_the_bits_between_two_runs(mlxlink, start_daemon):
    daemon = start_daemon(*mlxlink.flags, "--interval", "500ms", "--set", "mlxlink.interval=10ms")
    daemon.scrape_until(of_the_port, "the first run")
    errors = {"values": ["1000", "520", "3", str(2**53 + 1)]}
    mlxlink.replay({"Physical Counters and BER Info": {"Raw Physical Errors Per Lane": errors}})
    ratio = "fabric_link_pre_fec_error_ratio"
    page = daemon.scrape_until(lambda page: page.value(ratio), "errors in the ratio")
    bits = page.value("fabric_link_fec_bit_times_total")
    assert page.value(ratio) == pytest.approx(500 / bits, rel=0.01, abs=0)
    # HDR runs four lanes at 53.125 Gb/s, and at least half an interval lies between two passes.
    assert bits > 4 * 53.125e9 * 0.25


def test_passive_copper_has_an_identity_and_no_readings(mlxlink):
    mlxlink.replay({"Module Info": {"Cable Type": "Passive copper cable"}})
    page = one_pass(*mlxlink.flags)
    assert {name for name in page.names() if "optics" in name} == {"fabric_optics_info"}
    assert page.value("fabric_optics_info", media="passive_copper") == 1


def test_an_empty_cage_has_a_reason_and_no_module(mlxlink):
    mlxlink.replay({"Module Info": {"Identifier": "N/A"}})
    assert "fabric_optics_" not in one_pass(*mlxlink.flags).text
    assert "no module in the cage" in fabricscope("status", *mlxlink.flags).stdout


def test_fields_of_the_wrong_shape_give_no_number(mlxlink):
    mlxlink.replay(
        {
            "Physical Counters and BER Info": {
                "Raw Physical Errors Per Lane": {"values": ["5", "N/A", 7, None]},
                "Raw Physical BER": "7",
                "Effective Physical BER": ["1E-9"],
                "Effective Physical Errors": "-1",
                "Time Since Last Clear [Min]": {},
            },
            "Module Info": {
                "Temperature [C]": "inf [..",
                "Voltage [mV]": "[]",
                "Bias Current [mA]": "1," * 1000,
                "Rx Power Current [dBm]": "nan,1e9 [5..-5]",
                "Tx Power Current [dBm]": {"values": 3},
                "DataPath state [per lane]": "",
            },
        }
    )
    assert {found.name for found in of_the_port(one_pass(*mlxlink.flags))} == {
        "fabric_link_fec_info",
        "fabric_mlxlink_advice_info",
        "fabric_optics_info",
        "fabric_optics_module_state",
    }


# The refusal is what mstlink 4.21 prints for a user other than root.
REFUSAL = r"""printf '\033[31m \n\033[0m \n'
echo '-E- Failed to open device: "0000:10:00.0", Permission denied' >&2; exit 1"""


@pytest.mark.parametrize(
    "behaviour, cause, reason",
    [
        (REFUSAL, "denied", "Permission denied; it needs root with CAP_SYS_ADMIN"),
        ("exit 7", "failed", "exited with 7"),
        ("kill -KILL $$", "failed", "died of signal 9"),
        ("""echo '{"status": {"code": 1, "message": "no\\\\nluck"}}'""", "failed", "no luck"),
        ("head -c 500 report", "malformed", "its output is not JSON"),
        (r"printf '\377\033[2J'", "malformed", "its output is not JSON"),
        ("echo '[1, 2]'", "malformed", "its output has no port's state"),
        ("yes [ | head -c 500000", "malformed", "its output is not JSON"),
        ("exec yes", "limit", "printed more than 1048576 bytes"),
        ("exec sleep 100", "timeout", "did not end in 0.5s and was killed"),
    ],
)
def test_a_failure_takes_the_series_away_and_is_logged_once(
    mlxlink, start_daemon, behaviour, cause, reason
):
    timeout = "500ms" if cause == "timeout" else "1m"
    pace = "--interval=100ms", "--set=mlxlink.interval=10ms", f"--set=mlxlink.timeout={timeout}"
    daemon = start_daemon(*mlxlink.flags, *pace)
    daemon.scrape_until(of_the_port, "the first run")
    mlxlink.behave(behaviour)
    daemon.wait_for_log(re.escape(reason))
    page = daemon.scrape_until(
        lambda page: page.value("fabric_collector_errors_total", source="mlx5_0") > 1
        and page.value("fabric_collector_problems", source="mlx5_0", reason=cause),
        "two failures",
    )
    assert of_the_port(page) == []
    mlxlink.replay()
    daemon.scrape_until(of_the_port, "the series to return")
    assert daemon.log().count(reason) == 1


def test_a_program_that_is_missing_or_not_absolute_is_explained(mlxlink):
    mlxlink.program.unlink()
    assert "install MFT or mstflint" in fabricscope("status", *mlxlink.flags).stdout
    refusal = fabricscope("metrics", "--set", "mlxlink.program=mlxlink", status=2).stderr
    assert "absolute path" in refusal


def test_a_program_that_hangs_does_not_outlive_the_daemon(mlxlink, start_daemon):
    mlxlink.behave("echo $$ >next; mv next pid; exec sleep 100")
    daemon = start_daemon(*mlxlink.flags, "--set", "mlxlink.timeout=5m", ready=False)
    wait_until((mlxlink.folder / "pid").exists, "the program to start")
    process = Path("/proc", (mlxlink.folder / "pid").read_text().strip(), "exe")
    assert process.exists()
    assert daemon.stop() == 0
    wait_until(lambda: not process.exists(), "the program to end")


def replayed(mlxlink, sample, status=0):
    shutil.copy(sample, mlxlink.folder / "report")
    mlxlink.behave(f"cat report; exit {status}")
    done = fabricscope("metrics", *mlxlink.flags)
    return Page(done.stdout), done.stderr


def test_a_capture_gives_the_values_that_its_publisher_expects(mlxlink, shared_data):
    name = "mft-4.34.1-400g-dr4.json"
    expected = json.loads((shared_data / "mlxlink/expected.json").read_text())[name]
    page, _ = replayed(mlxlink, shared_data / "mlxlink" / name)
    assert lanes(page, "fabric_link_lane_fec_bit_errors_total") == expected["raw_errors_per_lane"]
    assert page.value("fabric_mlxlink_bit_error_ratio", stage="raw") == expected["raw_ber"]
    assert page.value("fabric_mlxlink_effective_errors_total") == expected["effective_errors"]
    assert page.value("fabric_optics_temperature_celsius") == expected["temperature_c"]
    assert page.value("fabric_optics_voltage_volts") == pytest.approx(expected["vcc_v"])
    bias_ma = [amperes * 1000 for amperes in lanes(page, "fabric_optics_bias_amperes")]
    assert bias_ma == pytest.approx(expected["tx_bias_ma"])
    assert dbm(lanes(page, "fabric_optics_receive_power_watts")) == expected["rx_power_dbm"]
    assert dbm(lanes(page, "fabric_optics_transmit_power_watts")) == expected["tx_power_dbm"]
    info = page.one("fabric_optics_info").labels
    assert [info["form_factor"], info["vendor"], info["part_number"]] == [
        expected[key] for key in ("identifier", "vendor_name", "part_number")
    ]


def test_a_captured_port_that_is_down_has_its_reason_and_module(mlxlink, shared_data):
    page, log = replayed(mlxlink, shared_data / "mlxlink/mlxlink_inactive_infiniband.json", 1)
    reason = {"reason": "polling", "detail": "signal not detected"}
    assert page.value("fabric_link_down_reason_info", **reason) == 1
    assert "error" not in " ".join(found.name for found in of_the_port(page))
    assert dbm(lanes(page, "fabric_optics_receive_power_watts")) == [-4.191, -4.377, -4.067, -4.056]
    assert "FEC Histogram is valid with active link operation only" in log


def test_every_capture_of_a_working_port_is_read_without_a_problem(mlxlink, shared_data):
    folder = shared_data / "mlxlink"
    samples = [*folder.glob("mft-*-400g-*.json"), *folder.glob("mlxlink_active_*.json")]
    assert len(samples) == 6
    for sample in samples:
        page, _ = replayed(mlxlink, sample)
        assert page.select("fabric_collector_problems", source="mlx5_0") == []
        assert len(lanes(page, "fabric_link_lane_fec_bit_errors_total")) == 4
        assert len(lanes(page, "fabric_optics_receive_power_watts")) == 4
