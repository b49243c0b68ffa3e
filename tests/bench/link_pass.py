"""What a pass of the link collector costs with 8 ports of about 2,000 driver statistics each.

usage: tests/bench/run link_pass [host] [lab]      (default: both; `host` needs root)

host: CPU time, on veths in a namespace of their own. Their statistics have no common name, so 70 of
      each port's are asked for, which is as many as an mlx5 port has that do.
lab:  the requests in a pass, on ports that answer everything. Its CPU time is the emulator's.
"""

import json
import subprocess
import sys
from collections import Counter

from harness import REPOSITORY
from lab import Lab
from lab_nic import Nic

PROGRAM = "build/tests/bench/bench-link-pass"
PORTS = 8
TARGET_MS = 2.0
# A veth has 9 statistics for each pair of queues.
VETH_QUEUES = 223


def show(title: str, result: dict[str, float]) -> None:
    requests = {k.removeprefix("request:"): v for k, v in result.items() if ":" in k and v}
    print(f"{title}: {result['series']} series")
    print(f"  CPU a pass: {result['user_ms']:.2f} ms user, {result['system_ms']:.2f} ms system")
    print(f"  requests a pass: {sum(requests.values()):.1f}")
    for kind, count in requests.items():
        print(f"    {count:5.2f} {kind}")


def on_host() -> bool:
    queues = f"numrxqueues {VETH_QUEUES} numtxqueues {VETH_QUEUES}"
    script = f"""
        mount -t sysfs sysfs /sys
        for i in $(seq {PORTS}); do
            ip link add name rail$i {queues} type veth peer name peer$i
            ethtool -L rail$i rx {VETH_QUEUES} tx {VETH_QUEUES}
        done
        ethtool -S rail1 | tail -n +2 | wc -l
        {PROGRAM} 3000 'rail*' 'rx_queue_?_*'
    """
    command = ["unshare", "--net", "--mount", "bash", "-ec", script]
    size, line = subprocess.check_output(command, cwd=REPOSITORY, text=True).splitlines()
    result = json.loads(line)
    show(f"host, {PORTS} veths of {size} statistics", result)
    return bool(result["user_ms"] < TARGET_MS)


def mlx5_statistics() -> dict[str, int]:
    """2,000 names: those that mlx5 has with PFC on one priority, and the rest per queue."""
    both = "bytes_phy packets_phy discards_phy pause_ctrl_phy prio3_pause prio3_pause_duration"
    names = [f"{side}_{name}" for side in ("rx", "tx") for name in both.split()]
    names += "rx_crc_errors_phy rx_symbol_err_phy rx_pcs_symbol_err_phy rx_out_of_buffer".split()
    names += "rx_corrected_bits_phy link_down_events_phy tx_pause_storm_error_events".split()
    names += ["tx_pause_storm_warning_events"] + [f"rx_err_lane_{i}_phy" for i in range(4)]
    for priority in range(8):
        kinds = ("bytes", "discards", "marked", "buf_discard", "cong_discard")
        names += [f"tx_prio{priority}_bytes"] + [f"rx_prio{priority}_{kind}" for kind in kinds]
    names += [f"rx{queue}_packets" for queue in range(2000 - len(names))]
    return {name: value for value, name in enumerate(names)}


def in_lab(passes: int = 120) -> None:
    with Lab() as lab:
        nics = [Nic(lab, f"rail{number}") for number in range(PORTS)]
        for nic in nics:
            nic.set_statistics(mlx5_statistics())
            nic.set_fec_statistics(corrected_blocks=1, uncorrectable_blocks=0, corrected_bits=1)
            nic.set_pfc([3])
            lab.run(f"dcb app add dev {nic.name} dscp-prio 26:3 48:6")
        before = nics[0].requests()
        result = json.loads(lab.run(f"{PROGRAM} {passes} 'rail?' ''", timeout=240))
        show(f"emulated guest, {PORTS} ports of 2000 statistics", result)
        calls: Counter[str] = nics[0].requests() - before
        print(f"  calls that one port's driver saw in {passes + 1} passes: {dict(calls)}")


def main() -> int:
    parts = sys.argv[1:] or ["host", "lab"]
    if not set(parts) <= {"host", "lab"}:
        print(__doc__, file=sys.stderr)
        return 2
    subprocess.run([REPOSITORY / "packaging/deps", "vm", "lab"], check=True)
    met = "host" not in parts or on_host()
    if "lab" in parts:
        in_lab()
    if not met:
        print(f"over the target of {TARGET_MS} ms of user CPU", file=sys.stderr)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
