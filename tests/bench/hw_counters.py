"""A port's 29 hw_counters through sysfs and through RDMA netlink, on the lab's driver."""

import subprocess

from adapter import HW_COUNTERS
from harness import REPOSITORY
from lab import Lab
from lab_rdma import RdmaDevice

WAYS = "each file opened", "each file kept open", "one netlink request"


def main() -> None:
    subprocess.run([REPOSITORY / "packaging/deps", "vm", "lab", "test"], check=True)
    with Lab() as lab:
        device = RdmaDevice(lab, "mlx5_0", HW_COUNTERS)
        device.set_hw_counters({name: 10**9 + n for n, name in enumerate(HW_COUNTERS)})
        seconds = list(map(float, lab.run("build/tests/bench/bench-hw-counters mlx5_0").split()))
    print("| way | emulated CPU, µs | ratio |\n|---|---|---|")
    for way, taken in zip(WAYS, seconds, strict=True):
        print(f"| {way} | {taken * 1e6:.0f} | {taken / seconds[-1]:.1f} |")


if __name__ == "__main__":
    main()
