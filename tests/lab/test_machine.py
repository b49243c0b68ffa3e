"""The machine and its command channel do what the other tests rely on."""

import random
import signal
import urllib.request

import pytest

from lab import LabError, LabTimeout, wait_until


def test_a_script_gives_its_status_and_both_outputs(lab):
    assert lab.attempt("cat; echo bad >&2; exit 3", stdin="good") == (3, "good", "bad\n")
    with pytest.raises(LabError, match="exited with 1"):
        lab.run("false | cat; echo unreached")


def test_a_script_that_overruns_is_killed_and_the_machine_goes_on(lab):
    with pytest.raises(LabTimeout):
        lab.run("echo $$ >/run/overrun; sleep 1000", timeout=3)
    pid = int(lab.read("/run/overrun"))
    wait_until(lambda: lab.attempt(f"kill -0 {pid}").status, "the script to go")


def test_a_written_file_arrives_whole_and_stays_in_the_guest(lab, tmp_path):
    data = random.Random(0).randbytes(1 << 20)
    lab.run(f"mkdir -p {tmp_path}")
    lab.write(f"{tmp_path}/data", data)
    assert lab.read_bytes(f"{tmp_path}/data") == data
    assert not (tmp_path / "data").exists()


def test_a_background_process_gets_signals_and_gives_its_status(lab):
    process = lab.start("trap 'echo bye; exit 7' INT; echo hello; while :; do sleep 0.1; done")
    process.wait_for_output("hello")
    assert process.poll() is None
    process.send_signal(signal.SIGINT)
    assert process.wait() == 7
    assert process.output() == "hello\nbye\n"
    assert lab.start("exec sleep 1000").stop() == 128 + signal.SIGTERM


def test_the_host_reaches_the_daemons_port_and_the_guest_has_no_way_out(lab):
    lab.write("/run/page", "from the guest")
    lab.start("exec busybox httpd -f -p 19400 -h /run")
    wait_until(lambda: lab.run("ss -Hltn sport = :19400"), "the server")
    with urllib.request.urlopen(f"{lab.url}/page", timeout=30) as reply:
        assert reply.read() == b"from the guest"
    assert lab.run("ip route show default") == ""


def test_rdma_traffic_crosses_the_switch(lab):
    def switched_bytes():
        return int(lab.run("ip netns exec leaf cat /sys/class/net/swp1/statistics/tx_bytes"))

    before = switched_bytes()
    lab.ping_pong("rxe0", "rxe1", size=4096, messages=20)
    assert switched_bytes() - before > 20 * 4096


def test_systemd_is_pid_1_and_runs_a_sandboxed_notify_service(systemd_lab):
    assert systemd_lab.read("/proc/1/comm") == "systemd\n"
    systemd_lab.run(
        """systemd-run --unit=probe -p Type=notify -p NotifyAccess=all -p DynamicUser=yes \
        -p AmbientCapabilities=CAP_NET_ADMIN \
        bash -c 'rdma link; grep CapEff /proc/self/status; systemd-notify --ready; sleep 1000'"""
    )
    systemd_lab.run("systemctl stop probe; journalctl --sync")
    journal = systemd_lab.run("journalctl --unit=probe --identifier=bash")
    assert "rxe1/1 state ACTIVE" in journal
    assert "0000000000001000" in journal
    assert systemd_lab.run("systemctl --failed --no-legend") == ""
