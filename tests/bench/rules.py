"""What one evaluation of the shipped rules costs a real Prometheus, on a made-up healthy fleet."""

import argparse
import os
import signal
import statistics
import tempfile
import time
import urllib.parse
from collections.abc import Iterable
from pathlib import Path

from harness import get
from prometheus import Prometheus
from rule_cases import GROUPS, Exporter, Fleet

RAILS = 8
NODES_OF_A_JOB = 256
NODES_OF_A_LEAF = 32
WARM_UP_SECONDS = 90
QUIET_RDMA = """out_of_sequence ack_timeouts retransmits cnp_handled link_downed receive_errors
symbol_errors""".split()
QUIET_LINK = """down_events carrier_changes fec_uncorrectable_blocks pause_received_seconds
pause_sent_seconds""".split()


def fleet_of(nodes: int) -> Fleet:
    """The series that the rules read, as a RoCE node with a GPU on each rail has them."""
    fleet = Fleet(0)
    for n in range(nodes):
        node, job = f"n{n}", {"slurm_job": str(n // NODES_OF_A_JOB), "user": "1000"}
        fleet.node(node).gauge("fabric_rdma_devices", RAILS)
        for rail in range(RAILS):
            port = fleet.port(node, f"d{rail}", f"eth{rail}").runs(job).has_ber(1e-9)
            port.hears(f"leaf{n // NODES_OF_A_LEAF}-{rail}", str(n % NODES_OF_A_LEAF))
            port.holds(f"{n}-{rail}").loses(0).damages(0).is_paused(0)
            port.gauge("fabric_owner_contexts", 1, 0, 1e9, port="", **job)
            port.gauge("fabric_rdma_port_speed_bytes_per_second", 50e9)
            port.link.gauge("fabric_link_up").gauge("fabric_link_speed_bytes_per_second", 50e9)
            port.link.counter("fabric_link_pfc_sent_seconds_total", 0, priority="3")
            for direction in "transmit", "receive":
                port.counter(f"fabric_rdma_{direction}_bytes_total", 1e9)
                port.link.counter(f"fabric_link_{direction}_bytes_total", 1e9)
            for name in QUIET_RDMA:
                port.counter(f"fabric_rdma_{name}_total", 0)
            for name in QUIET_LINK:
                port.link.counter(f"fabric_link_{name}_total", 0)
            port.gauge("fabric_rdma_counter_saturated", 0, counter="port_rcv_errors")
            gpu = fleet.gpu(node, rail).gauge("fabric_gpu_up")
            gpu.gauge("fabric_gpu_owner_info", 1, 0, 1e9, **job)
            gpu.gauge("fabric_gpu_remap_pending", 0).gauge("fabric_gpu_remap_failed", 0)
            gpu.gauge("fabric_gpu_temperature_celsius", 60, sensor="gpu")
            gpu.counter("fabric_gpu_ecc_errors_total", 0, kind="uncorrected")
            gpu.counter("fabric_gpu_nvlink_errors_total", 0, kind="recovery")
    return fleet


def cpu_seconds(prometheus: Prometheus, expressions: Iterable[str], at: float) -> float:
    def used() -> float:
        fields = Path(f"/proc/{prometheus.pid}/stat").read_text().split()
        return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")

    before = used()
    for expression in expressions:
        query = urllib.parse.urlencode({"query": f"count({expression})", "time": at})
        assert get(f"{prometheus.url}/api/v1/query?{query}").status == 200
    return used() - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=250)
    nodes = parser.parse_args().nodes
    with (
        tempfile.TemporaryDirectory() as folder,
        Exporter(fleet_of(nodes)) as exporter,
        Prometheus(Path(folder), [exporter.port], seconds=15) as prometheus,
    ):
        time.sleep(WARM_UP_SECONDS)
        at = time.time()
        recorded = prometheus.query('count({__name__=~".+:.+"})')[0].value
        assert len(prometheus.query("link:fabric_ber:ratio5m")) == nodes * RAILS
        print(f"{nodes} nodes, {recorded / nodes:.0f} recorded series each")

        # With nothing left to scrape or evaluate, its CPU time is that of our queries.
        Path(folder, "prometheus.yml").write_text("{}")
        os.kill(prometheus.pid, signal.SIGHUP)
        time.sleep(5)
        costs = {
            group["name"]: statistics.median(
                cpu_seconds(prometheus, (rule["expr"] for rule in group["rules"]), at)
                for _ in range(3)
            )
            for group in GROUPS
        }
    for name, seconds in [*costs.items(), ("all", sum(costs.values()))]:
        print(f"{seconds / nodes * 1000:6.2f} s of CPU for 1,000 nodes: {name}")


if __name__ == "__main__":
    main()
