"""The daemon over a tree that changes, breaks and hangs under it."""

import fcntl
import os
import re
import shutil
import socket
import subprocess

import pytest

from harness import BINARY, REPOSITORY, Scraped, fabricscope, get, make_node, one_pass, put
from lab import free_port
from prometheus import Prometheus

GOLDEN = REPOSITORY / "tests/system/golden.prom"


@pytest.fixture
def tree(tmp_path):
    return make_node(tmp_path / "sys", adapters=3, vfs=1)


def port_of(tree, device):
    return tree / "class/infiniband" / device / "ports/1"


def test_the_binary_needs_no_loader_or_library():
    headers = subprocess.check_output(["readelf", "-ld", BINARY], text=True)
    assert "LOAD" in headers and "INTERP" not in headers and "NEEDED" not in headers


def test_the_rdma_series_are_those_of_the_golden_file(tmp_path):
    text = one_pass("--sysfs", make_node(tmp_path, adapters=1, vfs=1)).text
    series = "".join(re.findall(r"^(?:# TYPE )?fabric_rdma_.*\n", text, re.MULTILINE))
    if os.environ.get("UPDATE_GOLDEN"):
        GOLDEN.write_text(series)
    assert series == GOLDEN.read_text()


def test_the_metric_reference_is_current():
    reference = fabricscope("metrics", "--reference").stdout
    if os.environ.get("UPDATE_GOLDEN"):
        (REPOSITORY / "docs/metrics.md").write_text(reference)
    assert reference == (REPOSITORY / "docs/metrics.md").read_text()


def test_a_host_without_rdma_says_so_once(start_daemon, tmp_path):
    daemon = start_daemon("--sysfs", tmp_path, "--interval", "20ms", "--collectors", "rdma")
    page = daemon.scrape_after_passes(5)
    assert page.value("fabric_rdma_devices") == 0
    assert page.value("fabric_collector_errors_total") == 0
    assert daemon.log().count("no RDMA device") == 1
    assert "warning" not in daemon.log()
    assert daemon.stop() == 0


def test_devices_come_go_and_are_renamed(start_daemon, tree, tmp_path):
    links = tree / "class/infiniband"
    (links / "mlx5_2").rename(tmp_path / "unplugged")
    daemon = start_daemon("--sysfs", tree, "--interval", "50ms", "--exclude-devices", "mlx5_[3-5]")

    def wait_for(*names):
        daemon.scrape_until(
            lambda page: set(page.by("device", "fabric_rdma_receive_bytes_total")) == set(names)
            and set(page.by("source", "fabric_collector_up", collector="rdma")) == {*names, "node"},
            f"the devices {names}",
        )

    wait_for("mlx5_0", "mlx5_1")
    (tmp_path / "unplugged").rename(links / "mlx5_2")
    wait_for("mlx5_0", "mlx5_1", "mlx5_2")
    (links / "mlx5_0").rename(links / "rail0")
    (links / "mlx5_1").unlink()
    wait_for("rail0", "mlx5_2")


def test_a_listing_that_fails_loses_no_device(start_daemon, tree):
    # Through a link, which can be replaced at once: a class that is absent does list no device.
    listing = tree / "class/infiniband"
    listing.symlink_to(listing.rename(tree / "class/aside"))
    daemon = start_daemon("--sysfs", tree, "--interval", "50ms")
    (tree / "file").write_text("not a folder")
    (tree / "file").rename(listing)
    daemon.wait_for_log("cannot list devices")
    assert daemon.scrape_after_passes(3).value("fabric_rdma_devices") == 6
    assert daemon.log().count("cannot list devices") == 1


def test_a_counter_that_is_replaced_or_removed_is_noticed(start_daemon, tree):
    daemon = start_daemon("--sysfs", tree, "--interval", "50ms")
    counters = port_of(tree, "mlx5_0") / "counters"
    (tree / "new").write_text("250\n")
    (tree / "new").rename(counters / "port_xmit_data")
    (counters / "symbol_error").unlink()
    page = daemon.scrape_fresh()
    assert page.value("fabric_rdma_transmit_bytes_total", device="mlx5_0") == 1000
    assert page.value("fabric_rdma_symbol_errors_total", device="mlx5_0") is None
    assert page.by("reason", "fabric_collector_problems", collector="rdma") == {"missing": 1}


def test_each_bad_file_costs_one_series_and_is_counted(tree):
    whole = one_pass("--sysfs", tree)
    counters = port_of(tree, "mlx5_1") / "hw_counters"
    (counters / "np_cnp_sent").write_text("")
    (counters / "out_of_buffer").write_text("N/A (no PMA)\n")
    (counters / "packet_seq_err").write_bytes(b"\xff\x00 12\n")
    (counters / "rp_cnp_handled").unlink()
    (counters / "rp_cnp_handled").mkdir()  # it opens, and the read fails
    (counters / "rx_dct_connect").unlink()
    (counters / "rx_dct_connect").symlink_to("gone")

    def count(page):
        return sum(sample.name.startswith("fabric_rdma_") for sample in page.samples)

    page = one_pass("--sysfs", tree)
    assert count(page) == count(whole) - 5
    source = {"collector": "rdma", "source": "mlx5_1"}
    assert page.value("fabric_collector_up", **source) == 1
    assert page.value("fabric_collector_errors_total", **source) == 5
    problems = page.by("reason", "fabric_collector_problems", **source)
    assert problems == {"malformed": 3, "failed": 1, "missing": 1}


def test_a_broken_device_hides_no_neighbour(tree):
    shutil.rmtree(port_of(tree, "mlx5_0").parent)
    page = one_pass("--sysfs", tree)
    assert len(page.select("fabric_rdma_receive_bytes_total")) == 5
    assert page.value("fabric_collector_errors_total", collector="rdma", source="mlx5_0") == 1


def test_what_a_filter_leaves_out_is_never_opened(tree, tmp_path):
    trace = tmp_path / "trace"
    flags = ["--include-devices", "mlx5_[01]", "--exclude-devices", "mlx5_1"]
    flags += ["--set", "rdma.exclude_counters=*_errors,np_*"]
    subprocess.run(
        ["strace", "-f", "-y", "-e", "trace=%file", "-o", trace]
        + [BINARY, "metrics", "--sysfs", tree, *flags],
        check=True,
        capture_output=True,
    )
    calls = "\n".join(line for line in trace.read_text().splitlines()[1:] if str(tree) in line)
    assert '"port_xmit_data"' in calls
    assert not re.search(r'mlx5_[1-5]|_errors"|"np_|"lifespan"|O_WRONLY|O_RDWR', calls)


def test_a_read_that_hangs_costs_one_adapter_and_frees_the_port_on_sigterm(start_daemon, tree):
    flags = "--sysfs", tree, "--interval=100ms", f"--listen=127.0.0.1:{free_port()}"
    daemon = start_daemon(*flags, "--collectors", "rdma")
    threads = daemon.scrape().value("process_threads")
    os.mkfifo(tree / "fifo")
    (tree / "fifo").rename(port_of(tree, "mlx5_1") / "counters/symbol_error")
    daemon.wait_for_log("mlx5_1: a read has not returned")

    put(tree, "mlx5_2", "ports/1/counters/port_xmit_data", 25)
    page = daemon.scrape_until(
        lambda page: page.value("fabric_rdma_transmit_bytes_total", device="mlx5_2") == 100,
        "a fresh value from another adapter",
    )
    assert set(page.by("device", "fabric_rdma_port_state")) == {
        *("mlx5_0", "mlx5_3"),
        *("mlx5_2", "mlx5_5"),
    }
    assert page.value("fabric_collector_up", source="mlx5_1") == 0
    assert page.value("fabric_collector_state", source="mlx5_1", state="stuck") == 1
    assert get(f"{daemon.url}/healthz").status == 200

    daemon.reload()
    assert daemon.scrape().value("process_threads") == threads
    assert daemon.stop() == 0
    start_daemon(*flags).scrape_until(
        lambda page: page.value("fabric_rdma_port_state", device="mlx5_0") == 4, "the successor"
    )


def test_it_is_not_ready_until_the_first_pass_is_over(start_daemon, tree):
    file = port_of(tree, "mlx5_0") / "counters/symbol_error"
    file.unlink()
    os.mkfifo(file)
    daemon = start_daemon("--sysfs", tree, "--interval", "1h", ready=False)
    assert get(f"{daemon.url}/readyz").status == 503
    assert get(f"{daemon.url}/healthz").status == 200
    file.write_text("7\n")
    daemon.wait_until_ready()
    assert daemon.scrape().value("fabric_rdma_symbol_errors_total", device="mlx5_0") == 7


def test_a_reload_applies_a_good_file_and_survives_a_bad_one(start_daemon, tree, tmp_path):
    config = tmp_path / "config.yaml"
    config.write_text("node_name: first\ninterval: 1h\n")
    daemon = start_daemon("--config", config, "--sysfs", tree)

    config.write_text("node_name: second\ninterval: 50ms\nsysfs: /overridden\nhttp.workers: 3\n")
    assert "http.workers: takes effect at the next start" in daemon.reload()
    assert daemon.scrape_after_passes(2).value("fabric_node_info", node="second") == 1

    config.write_text("node_name: third\nintervall: 1h\n")
    assert f'{config}:2: unknown key "intervall"; did you mean "interval"?' in daemon.reload()
    page = daemon.scrape_after_passes(2)
    assert page.value("fabric_node_info", node="second") == 1
    assert page.value("fabric_config_last_reload_successful") == 0
    assert page.by("result", "fabric_config_reloads_total") == {"success": 1, "failure": 1}


def test_a_log_that_nobody_reads_stalls_nothing(tree):
    daemon = Scraped()
    daemon.url = f"http://127.0.0.1:{free_port()}"
    command = [BINARY, "run", "--sysfs", tree, "--interval=50ms", "--listen", daemon.url[7:]]
    with subprocess.Popen(["timeout", "-sKILL", "5m", *command], stderr=subprocess.PIPE) as process:
        next(line for line in process.stderr if b"serving" in line)
        fcntl.fcntl(process.stderr, fcntl.F_SETPIPE_SZ, 4096)
        for file in port_of(tree, "mlx5_0").glob("*counters/*"):
            file.write_text("N/A (no PMA)\n")
        daemon.scrape_until(lambda page: page.value("fabric_log_lines_dropped_total"), "a drop")
        daemon.scrape_after_passes(3)
        process.terminate()
        assert process.wait() == 0


def test_it_tells_systemd_that_it_is_ready_alive_and_stopping(start_daemon, tmp_path):
    name = f"fabricscope-test-{os.getpid()}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(f"\0{name}")
        manager.settimeout(30)
        daemon = start_daemon("--sysfs", tmp_path, env={"NOTIFY_SOCKET": f"@{name}"})
        assert [manager.recv(99) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
        daemon.process.terminate()
        while (message := manager.recv(99)) == b"WATCHDOG=1":
            pass
        assert message == b"STOPPING=1"


def test_hostile_names_reach_prometheus_as_text(start_daemon, tree, tmp_path):
    name = 'a"},b="\\\nc'
    (tree / "class/infiniband/mlx5_0").rename(tree / "class/infiniband" / name)
    (tree / "class/infiniband" / name / "board_id").write_bytes(b"x\xff\x1b[2J\xc3\xa9")
    for twin in b"odd\xfe", b"odd\xff":  # the same, once made valid
        (port_of(tree, name) / "hw_counters" / os.fsdecode(twin)).write_text("1\n")
    daemon = start_daemon("--sysfs", tree)
    assert daemon.scrape().select("fabric_rdma_vendor_counter_total", counter="odd\ufffd")

    with Prometheus(tmp_path, [daemon.port]) as prometheus:
        [found] = prometheus.wait_for('fabric_rdma_device_info{board=~"x.*"}')
    assert found.labels["device"] == name
    assert found.labels["board"] == "x\ufffd\ufffd[2Jé"
    assert found.labels["node"] == "localhost"
