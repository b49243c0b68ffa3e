"""Every collector at once, on whichever kernel FABRICSCOPE_LAB_KERNEL names."""

import json

import pytest

from gpus import gpu_element, report
from lab import OLD_KERNEL, PCI_FUNCTIONS
from lab_daemon import LabDaemon

SETTINGS = {
    "collectors": ["default", "flows", "sflow", "drops", "probe", "mlxlink"],
    "interval": "1s",
    "state_dir": "",
    "devlink": {"include": ["netdevsim/netdevsim1"]},
    "sflow": {"listen": "127.0.0.1:6343"},
    "probe": {"allow": ["192.0.2.0/24"]},
    "gpu": {"program": "/run/nvidia-smi"},
}
WORKING = {"rdma", "link", "optics", "pci", "devlink", "owners", "neighbors", "gpu", "flows"}
WORKING |= {"sflow", "drops", "probe", "checks"}


@pytest.mark.release
def test_every_collector_works_but_mlxlink_which_has_no_port(lab, nic, make_rdma_device, netdevsim):
    assert lab.read("/proc/sys/kernel/osrelease").startswith("6.1." if OLD_KERNEL else "6.12.")
    make_rdma_device("mlx5_0", netdev=nic.name, pci=PCI_FUNCTIONS[0])
    lab.write("/run/nvidia-smi", f"#!/bin/sh\necho '{report([gpu_element(0)])}'\n")
    lab.write("/run/everything.yaml", json.dumps(SETTINGS))
    lab.run("chmod 755 /run/nvidia-smi; modprobe drop_monitor")
    daemon = LabDaemon(lab, "--config=/run/everything.yaml")

    def in_state(page, state):
        found = page.select("fabric_collector_state", state=state)
        return {sample.labels["collector"] for sample in found}

    page = daemon.scrape_until(lambda page: in_state(page, "up") == WORKING, "every collector")
    daemon.process.stop()
    assert "mlxlink" in in_state(page, "unsupported")
    states = {sample.labels["state"] for sample in page.select("fabric_collector_state")}
    assert states == {"up", "unsupported"}, daemon.log()
