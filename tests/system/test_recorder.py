"""The daemon's history, peaks and verdicts, and how a command gets its evidence."""

import json
import os
import time

import pytest

from harness import fabricscope, get, make_node, promtool_remarks, put, take_down
from lab import free_port

BYTES = "fabric_rdma_transmit_bytes_total"
PEAK = "fabric_peak_transmit_bytes_per_second"


@pytest.fixture
def tree(tmp_path):
    return make_node(tmp_path / "sys", adapters=2, vfs=1)


@pytest.fixture
def flags(tree, tmp_path):
    return "--sysfs", tree, "--set", f"state_dir={tmp_path}"


def api(daemon, route):
    response = get(f"{daemon.url}/api/v1/{route}")
    assert response.status == 200, response.body
    return json.loads(response.body)


def of_device(series, name, device):
    return next(it for it in series if it["name"] == name and it["labels"]["device"] == device)


def check(*words, status=0):
    return json.loads(fabricscope("check", "--json", *words, status=status).stdout)


def test_a_burst_between_two_scrapes_is_in_the_history_the_evidence_and_the_peak(
    start_daemon, tree, flags
):
    start, words = 2**61 + 1, 1_000_000
    put(tree, "mlx5_0", "ports/1/counters/port_xmit_data", start)
    began = time.time()
    daemon = start_daemon(*flags, "--interval", "50ms")
    page = daemon.scrape_until(lambda page: len(page.select(PEAK)) == 2, "a rate of each adapter")
    assert page.value(PEAK, device="mlx5_0") == 0
    put(tree, "mlx5_0", "ports/1/counters/port_xmit_data", start + words)
    daemon.scrape_until(lambda page: page.value(PEAK, device="mlx5_0"), "the burst")
    page = daemon.scrape_fresh()

    history = api(daemon, f"history?name={BYTES}&name=fabric_rdma_port_state&window=10m")
    assert {it["name"] for it in history["series"]} == {BYTES, "fabric_rdma_port_state"}
    times, values = zip(*of_device(history["series"], BYTES, "mlx5_0")["points"])
    assert values == (4 * start,) * 2 + (4 * (start + words),) * 2
    assert began <= times[0] and list(times) == sorted(times) and times[-1] <= time.time()

    seen = of_device(api(daemon, "evidence")["observations"], BYTES, "mlx5_0")
    assert (seen["first"], seen["rise"]) == (4 * start, 4 * words)
    # Passes start at least an interval apart, and whoever scrapes gets the same.
    peak = page.value(PEAK, device="mlx5_0")
    assert 4 * words / (times[-1] - times[0]) < peak <= 4 * words / 0.05
    assert daemon.scrape().value(PEAK, device="mlx5_0") == peak
    assert len(page.select(PEAK)) == 2
    assert page.value("fabric_recorder_bytes") > 0
    assert [line for line in promtool_remarks(page) if "peak" in line or "check" in line] == []


def test_a_bad_question_is_told_what_is_wrong(start_daemon, flags):
    daemon = start_daemon(*flags)
    for route, cause in {
        "history?window=60": 'did you mean "60s"',
        "history?window=25h": "window: must be at most 24h",
        "history?window=1s&window=2s": "twice",
        "history?names=x": 'did you mean "name"',
        "history?name=a,b": "once for each metric",
        "history?" + "&".join(f"name=m{n}" for n in range(65)): "at most 64",
        "evidence?window=": "window: ",
        "evidence?window=%1b[2J": "not a duration",
        "evidence?name=x": "window",
    }.items():
        response = get(f"{daemon.url}/api/v1/{route}")
        assert response.status == 400 and cause in response.body.decode(), route
        assert b"\x1b" not in response.body
    assert api(daemon, "history?name=no_such_metric")["series"] == []


def test_the_daemon_serves_exports_and_logs_a_finding_that_comes_and_goes(
    start_daemon, tree, flags
):
    daemon = start_daemon(*flags, "--interval", "50ms", "--set", "checks.window=300ms")

    def await_status(status):
        return daemon.scrape_until(
            lambda page: page.by("status", "fabric_check_status") == {status: 1}, status
        )

    await_status("ok")
    take_down(tree, "mlx5_0")
    daemon.wait_for_log(r"checks: link_down on mlx5_0/1.* \(critical\): \w+")
    daemon.scrape_until(lambda page: page.select("fabric_check_finding", check="link_down"), "it")
    labels = await_status("critical").one("fabric_check_finding", check="link_down").labels
    assert labels.items() >= {"severity": "critical", "scope": "node", "device": "mlx5_0"}.items()
    served, own = api(daemon, "checks"), check("--url", daemon.url, *flags, status=2)
    assert served.keys() == own.keys()
    assert served["findings"][0]["check"] == own["findings"][0]["check"] == "link_down"

    put(tree, "mlx5_0", "ports/1/state", "4: ACTIVE")
    put(tree, "mlx5_0", "ports/1/phys_state", "5: LinkUp")
    assert await_status("ok").select("fabric_check_finding") == []
    assert daemon.log().count("checks: link_down") == 2
    daemon.wait_for_log(r"link_down .* \(critical\) is over")


def test_there_is_no_verdict_before_two_passes_nor_with_checks_off(start_daemon, flags):
    young = start_daemon(*flags, "--interval", "1h")
    response = get(f"{young.url}/api/v1/checks")
    assert response.status == 503 and b"no verdict yet" in response.body
    assert young.scrape().by("status", "fabric_check_status") == {"unknown": 1}

    off = start_daemon(*flags, "--collectors", "-checks")
    response = get(f"{off.url}/api/v1/checks")
    assert response.status == 404 and b"checks are off" in response.body
    page = off.scrape()
    assert page.by("state", "fabric_collector_state", collector="checks") == {"off": 1}
    assert page.select("fabric_check_status") == []


def test_a_command_finds_the_daemon_by_its_configuration_and_waits_for_two_passes(
    start_daemon, tree, tmp_path
):
    (tmp_path / "token").write_text("secret\n")
    (tmp_path / "wrong").write_text("guess\n")
    listen = f"127.0.0.1:{free_port()}"
    config = tmp_path / "config.yaml"
    config.write_text(
        f"listen: {listen}\nsysfs: {tree}\nstate_dir: {tmp_path}\ninterval: 500ms\n"
        f"http:\n  bearer_token_file: {tmp_path}/token\n"
    )
    words = "--config", config, "--window", "100ms"
    assert check(*words)["window_seconds"] == 0.1  # nobody listens, so it collects

    start_daemon("--config", config, "--listen", listen, "--node-name", "daemon", ready=False)
    verdict = check("--config", config)
    assert (verdict["node"], verdict["status"]) == ("daemon", "ok")
    for own_way in ["--no-daemon"], ["--sysfs", tree], ["--exclude-devices", "mlx5_1"]:
        assert check(*words, *own_way)["node"] != "daemon"
    refused = fabricscope("check", *words, "--token-file", tmp_path / "wrong", status=3)
    assert "bearer token" in refused.stderr


def test_a_daemon_that_was_named_must_answer(flags):
    url = f"http://127.0.0.1:{free_port()}"
    assert "cannot connect" in fabricscope("check", *flags, "--url", url, status=3).stderr
    both = fabricscope("check", *flags, "--url", url, "--no-daemon", status=3)
    assert "--no-daemon" in both.stderr


def test_alone_a_command_gives_up_on_an_adapter_that_hangs(tree, flags):
    file = tree / "class/infiniband/mlx5_0/fw_ver"
    file.unlink()
    os.mkfifo(file)
    verdict = check(*flags, "--window", "100ms", "--interval", "1s", status=3)
    assert [(it["check"], it["device"]) for it in verdict["findings"]] == [
        ("adapter_hung", "mlx5_0")
    ]


def test_a_verdict_stands_for_its_interval_unless_the_settings_change(start_daemon, tree, flags):
    slow = "--interval=50ms", "--set=checks.interval=1h", "--set=checks.window=24h"
    daemon = start_daemon(*flags, *slow)
    daemon.scrape_until(lambda page: page.select("fabric_check_status", status="ok"), "a verdict")
    take_down(tree, "mlx5_0")
    daemon.scrape_fresh()
    assert daemon.scrape_after_passes(40, "checks").select("fabric_check_status", status="ok")
    daemon.reload()
    daemon.wait_for_log("checks: link_down")
