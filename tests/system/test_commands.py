"""`status`, and what the command line says to mistakes."""

import json
import os
import pty
import subprocess
from contextlib import suppress
from itertools import islice

import pytest

from harness import BINARY, REPOSITORY, fabricscope, frozen, make_node, put


@pytest.fixture
def tree(tmp_path):
    return make_node(tmp_path / "sys", adapters=12)


def on_a_terminal(*words, **environment):
    ours, theirs = pty.openpty()
    with open(theirs, "wb") as terminal:
        subprocess.run([BINARY, *words], stdout=terminal, env=environment, check=True, timeout=60)
    shown = b""
    with open(ours, "rb", buffering=0) as screen, suppress(OSError):  # EIO is its end
        while more := screen.read(1 << 16):
            shown += more
    assert b"mlx5_0" in shown
    return shown.decode()


def test_status_lists_ports_in_natural_order_with_their_reasons(tree):
    port = tree / "class/infiniband/mlx5_10/ports/1"
    (port / "state").write_text("1: DOWN\n")
    (port / "phys_state").write_text("2: Polling\n")
    (port / "counters/symbol_error").write_text("\x1b[2J\n")
    text = fabricscope("status", "--sysfs", tree, "--interval=50ms", "--collectors=rdma").stdout
    rows = [line.split() for line in text.splitlines()]
    assert [row[0] for row in rows[1:13]] == [f"mlx5_{n}/1" for n in range(12)]
    assert rows[1][:5] == ["mlx5_0/1", "rail0", "Ethernet", "active", "400G"]
    assert rows[11][3:5] == ["down", "(polling)"]
    assert ["pci", "off", "-"] in rows
    assert 'rdma: mlx5_10: ports/1/counters/symbol_error: holds "\\x1b[2J", not a number' in text
    assert "\x1b" not in text


def test_a_copy_of_sysfs_is_given_as_the_reason_that_no_owner_is_known(tree):
    text = fabricscope("status", "--sysfs", tree, "--interval=50ms", "--collectors=owners").stdout
    assert "is not a running kernel's sysfs" in text


def test_status_has_colour_only_on_a_terminal_that_wants_it(tmp_path):
    words = "status", "--sysfs", make_node(tmp_path, 1), "--interval", "50ms"
    assert "\x1b[32mactive" in on_a_terminal(*words, TERM="xterm")
    assert "\x1b" not in on_a_terminal(*words, TERM="xterm", NO_COLOR="1")


def test_status_watches_rates_and_takes_no_reset_for_traffic(tree):
    counters = tree / "class/infiniband/mlx5_0/ports/1/counters"
    command = [BINARY, "status", "--watch", "--json", "--sysfs", tree, "--interval", "500ms"]

    def change(name, by):
        put(tree, "mlx5_0", f"ports/1/counters/{name}", int((counters / name).read_text()) + by)

    with subprocess.Popen(command, stdout=subprocess.PIPE) as watcher:
        try:
            reports = (json.loads(line)["ports"][0] for line in islice(watcher.stdout, 100))
            moved = next(reports)
            assert moved["transmit_bytes_per_second"] == 0
            # A report is of the last two passes, so a late one can miss a single burst.
            while not moved["transmit_bytes_per_second"]:
                with frozen(watcher):
                    change("port_xmit_data", 250_000)
                    change("port_xmit_packets", 1000)
                    change("port_rcv_data", -1)
                moved = next(reports)
        finally:
            watcher.kill()
    assert moved["transmit_bytes_per_second"] / moved["transmit_packets_per_second"] == (
        pytest.approx(1000)
    )
    assert moved["receive_bytes_per_second"] is None


def test_one_pass_ends_although_an_adapter_hangs(tree):
    file = tree / "class/infiniband/mlx5_3/fw_ver"
    file.unlink()
    os.mkfifo(file)
    done = fabricscope("metrics", "--sysfs", tree)
    assert "rdma: mlx5_3: a read has not returned" in done.stderr
    assert 'fabric_collector_up{collector="rdma",source="mlx5_3"} 0' in done.stdout
    assert done.stdout.count("\nfabric_rdma_port_state{") == 11


@pytest.mark.parametrize(
    "words, complaint",
    [
        ("statu", 'unexpected "statu"; did you mean "status"?'),
        ("run --intervl=1s", 'unexpected "--intervl"; did you mean "--interval"?'),
        ("run --interval 5", '--interval: "5" has no unit; did you mean "5s"?'),
        ("run --compat node-exporter", 'did you mean "node_exporter"?'),
        ("--config x run", "--config goes after the command"),
        ("run --set rdma=3", '"rdma" is a section'),
        ("run --config /", "/: is a directory"),
        ("run --set http.bearer_token_file=/", "http.bearer_token_file: /: is a directory"),
        ("run --set interval", "--set: expected KEY=VALUE"),
        ("run --config /no/such.yaml", "/no/such.yaml: no such file or directory"),
        ("metrics --sysfs /no/such", "sysfs: /no/such: no such file or directory"),
        ("run --set http.client_ca_file=/ca.pem", "TLS needs both"),
    ],
)
def test_a_mistake_is_named_and_exits_with_2(words, complaint):
    done = fabricscope(*words.split(), status=2)
    assert complaint in done.stderr
    assert done.stdout == ""


def test_a_full_disk_is_no_success(tree):
    with open("/dev/full", "w") as full:
        command = [BINARY, "metrics", "--sysfs", tree]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1
    assert "standard output: no space left on device" in done.stderr


def test_the_shipped_configurations_are_valid():
    fabricscope("run", "--check-config", "--config", REPOSITORY / "config/fabricscope.yaml")
    command = ["promtool", "check", "config", REPOSITORY / "config/prometheus/prometheus.yml"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0 and "WARNING" not in done.stdout, done.stdout + done.stderr


def test_systemd_has_nothing_to_say_about_the_unit(tmp_path):
    unit = tmp_path / "fabricscope.service"
    shipped = (REPOSITORY / "systemd/fabricscope.service").read_text()
    unit.write_text(shipped.replace("/usr/local/bin/fabricscope", f'"{BINARY}"'))
    done = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")
