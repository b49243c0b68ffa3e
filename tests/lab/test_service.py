"""The shipped unit, under a real systemd."""

from lab import wait_until

CAP_NET_ADMIN = 1 << 12


def test_it_serves_without_root_and_its_http_threads_hold_no_capability(systemd_lab, service):
    service.start()
    assert service.scrape().value("fabric_rdma_port_state", device="rxe0") == 4

    tasks = systemd_lab.run(
        f"""
        for task in /proc/{service.show("MainPID")}/task/*; do
            awk '/^(Name|Uid|CapPrm):/ {{printf "%s ", $2}} END {{print ""}}' "$task/status"
        done
        """
    )
    threads = [line.split() for line in tasks.splitlines()]
    assert all(uid != "0" for _, uid, _ in threads)
    assert {int(held, 16) for name, _, held in threads if name == "http"} == {0}
    assert {int(held, 16) for name, _, held in threads if name != "http"} == {CAP_NET_ADMIN}

    petted = service.show("WatchdogTimestampMonotonic")
    wait_until(lambda: service.show("WatchdogTimestampMonotonic") != petted, "the watchdog")


def test_systemctl_reload_applies_a_good_file_and_fails_on_a_bad_one(systemd_lab, service):
    service.start("node_name: first")
    service.configure("node_name: second")
    systemd_lab.run("systemctl reload fabricscope")
    service.scrape_until(lambda page: page.select("fabric_node_info", node="second"), "the reload")

    service.configure("node_nam: third")
    assert systemd_lab.attempt("systemctl reload fabricscope").status != 0
    wait_until(lambda: 'did you mean "node_name"?' in service.log(), "the reason in the journal")
    assert service.scrape().select("fabric_node_info", node="second")
