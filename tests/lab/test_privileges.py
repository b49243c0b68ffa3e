"""The capabilities that the daemon keeps, where that takes systemd or a machine of its own."""

from lab import wait_until
from lab_daemon import LabDaemon

CAP_NET_ADMIN, CAP_NET_RAW, CAP_SYSLOG = 12, 13, 34


def test_the_unit_gives_up_a_drop_in_whose_collector_is_off(systemd_lab, service):
    config = "owners.pod_logs: /run/none\n"  # a closed one would call for CAP_DAC_READ_SEARCH
    service.start(config, drop_ins=["flows.conf", "gpu.conf"])
    status = systemd_lab.run(
        f"grep -E '^Cap(Prm|Eff|Inh|Amb)' /proc/{service.show('MainPID')}/status"
    )
    kept = 1 << CAP_NET_ADMIN | 1 << CAP_NET_RAW | 1 << CAP_SYSLOG
    assert [int(line.split()[1], 16) for line in status.splitlines()] == [kept] * 4

    service.configure(config + "collectors: [default, flows]")
    systemd_lab.run("systemctl reload fabricscope")
    wait_until(lambda: "flows: needs a restart" in service.log(), "the cure in the journal")


def test_root_still_sees_another_users_process_under_hidepid(lab):
    lab.run("chmod 666 /dev/infiniband/uverbs*")
    lab.start("exec setpriv --reuid=nobody ibv_rc_pingpong -d rxe0 -g 1 -p 18611")
    # Without gid=, root's group sees every process.
    mount = "mount -t proc -o hidepid=invisible,gid=4711 proc /proc"
    # Each of these could call for a capability of its own.
    bare = "--set=devices.follow_into_pods=false", "--set=state_dir="
    flags = "--collectors=owners", "--interval=300ms", *bare
    daemon = LabDaemon(lab, *flags, prefix=f"""unshare --mount sh -c '{mount}; exec "$@"' sh""")
    assert "gave up every capability but CAP_SYS_PTRACE\n" in daemon.log()
    daemon.scrape_until(
        lambda page: page.select("fabric_owner_queue_pairs", user="nobody"), "its queue pair"
    )
