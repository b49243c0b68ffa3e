"""The shipped unit, under a real systemd."""

import re

from lab import PCI_FUNCTIONS, REPOSITORY, wait_until
from lab_daemon import one_pass

CAP_NET_ADMIN = 1 << 12
CAP_NET_RAW = 1 << 13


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
    assert {int(held, 16) for name, _, held in threads if name != "http"} == {
        CAP_NET_ADMIN | CAP_NET_RAW
    }

    petted = service.show("WatchdogTimestampMonotonic")
    wait_until(lambda: service.show("WatchdogTimestampMonotonic") != petted, "the watchdog")


def test_it_answers_private_addresses_and_those_that_are_added(systemd_lab, service):
    def is_answered(address):
        # Only a connection that never comes about has to be waited for.
        connect = f"timeout 3 bash -c ': <>/dev/tcp/{address}/19400' && echo yes || echo $?"
        return {"yes": True, "124": False}[systemd_lab.run(connect).strip()]

    private, others = ["10.9.9.9", "172.31.0.1", "192.168.9.9"], ["203.0.113.9", "198.51.100.9"]
    systemd_lab.run("\n".join(f"ip address add {one}/32 dev lo" for one in private + others))
    service.start()
    assert [one for one in private + others if is_answered(one)] == private

    [command] = re.findall(r"sudo (.*set-property.*)", (REPOSITORY / "docs/install.md").read_text())
    systemd_lab.run(command)
    assert list(map(is_answered, [private[0], *others])) == [True, True, False]
    systemd_lab.run("rm -r /etc/systemd/system.control")
    systemd_lab.run("\n".join(f"ip address delete {one}/32 dev lo" for one in private + others))


def test_link_pci_and_devlink_read_as_much_under_the_unit_as_root_does(
    systemd_lab, service, nic, netdevsim, make_rdma_device
):
    nic.set_statistics({"rx_crc_errors_phy": 7})
    nic.set_pfc([3])
    make_rdma_device("lab0", pci=PCI_FUNCTIONS[0])
    service.start(f"netdevs: {{include: [rail0]}}\ndevlink: {{include: [{netdevsim.handle}]}}")
    page = service.scrape()
    assert page.value("fabric_link_crc_errors_total", netdev="rail0") == 7
    assert page.value("fabric_link_pfc_enabled", netdev="rail0", priority=3) == 1
    assert page.one("fabric_pci_info").labels["pci_address"] == PCI_FUNCTIONS[0]
    assert page.value("fabric_devlink_reporter_healthy", reporter="dummy") == 1

    as_root = one_pass(systemd_lab, "--config=/etc/fabricscope/fabricscope.yaml")
    prefixes = ("fabric_link_", "fabric_pci_", "fabric_devlink_")
    assert {name for name in as_root.names() if name.startswith(prefixes)} <= page.names()


def test_systemctl_reload_applies_a_good_file_and_fails_on_a_bad_one(systemd_lab, service):
    service.start("node_name: first")
    service.configure("node_name: second")
    systemd_lab.run("systemctl reload fabricscope")
    service.scrape_until(lambda page: page.select("fabric_node_info", node="second"), "the reload")

    service.configure("node_nam: third")
    assert systemd_lab.attempt("systemctl reload fabricscope").status != 0
    wait_until(lambda: 'did you mean "node_name"?' in service.log(), "the reason in the journal")
    assert service.scrape().select("fabric_node_info", node="second")
