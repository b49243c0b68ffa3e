"""The gpu collector on the real /dev/kmsg, under the shipped unit. nvidia-smi is a stand-in."""

from gpus import gpu_element, report, xid

XIDS = "fabric_gpu_xid_events_total"
CONFIG = "collectors: [gpu]\ninterval: 200ms\ngpu: {program: /run/nvidia-smi}"


def test_xids_are_counted_once_across_a_restart_and_an_overrun(systemd_lab, service):
    lab = systemd_lab
    lab.load_module("lab_log")

    def say(message, to="/sys/module/lab_log/parameters/say"):
        lab.run(f"echo '{message}' >{to}")

    def await_counts(counts):
        return service.scrape_until(lambda page: page.by("xid", XIDS) == counts, str(counts))

    # No driver has this major number, so a device that may be opened fails in its own way.
    lab.write(
        "/run/nvidia-smi",
        f"""#!/bin/sh
        cat /dev/nvidiactl 2>&1 | grep -q 'No such device or address' || exit 9
        echo '{report([gpu_element(0)])}'""",
    )
    lab.run("chmod 755 /run/nvidia-smi; mknod -m 666 /dev/nvidiactl c 195 255")
    say(xid(0, 13))
    service.start(CONFIG)
    page = service.scrape_until(lambda page: page.select("fabric_gpu_power_watts"), "a reading")
    assert not page.select(XIDS) and "gpu.conf" in service.log()

    lab.run("systemctl stop fabricscope")
    service.start(CONFIG, ["gpu.conf"])
    say("<0>" + xid(0, 79), to="/dev/kmsg")
    say(xid(0, 31))
    await_counts({"13": 1, "31": 1})

    pid = service.show("MainPID")
    flood = (
        "for n in $(seq 400); do printf '%0900d\\n' $n >/sys/module/lab_log/parameters/say; done"
    )
    lab.run(f"kill -STOP {pid}; {flood}; kill -CONT {pid}")
    say(xid(0, 31))
    assert await_counts({"13": 1, "31": 2}).value("fabric_gpu_kernel_log_lost_total") > 0

    lab.run("systemctl stop fabricscope")
    say(xid(0, 13))
    lab.run("systemctl start fabricscope")
    service.wait_until_ready()
    await_counts({"13": 2, "31": 2})
    service.scrape_until(lambda page: page.select("fabric_gpu_power_watts"), "a reading")
    lab.run("rm /dev/nvidiactl")
