"""Made-up fleets for the shipped rules: as cases of `promtool test rules`, or to be scraped."""

import json
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any, Self

import yaml

from harness import REPOSITORY

Labels = dict[str, str]
RULE_FILES = [
    REPOSITORY / f"config/prometheus/{name}.rules.yml"
    for name in ("ports", "faults", "slos", "alerts")
]
GROUPS = [group for path in RULE_FILES for group in yaml.safe_load(path.read_text())["groups"]]
ALERTS = {rule["alert"]: rule for group in GROUPS for rule in group["rules"] if "alert" in rule}
SCRAPE_SECONDS = 30

# What each way of scraping puts on a node's series that do not have it.
SCRAPES: dict[str, Callable[[str], Labels]] = {
    "plain": lambda node: {"job": "fabricscope", "instance": f"{node}:19400"},
    "chart": lambda node: {"job": "fabricscope", "instance": f"at-{node}", "endpoint": "metrics"},
    "stamped": lambda node: {
        "job": "monitoring/fabricscope",
        "instance": f"at-{node}",
        "namespace": "monitoring",
        "pod": f"fabricscope-{node}",
        "container": "fabricscope",
    },
}

LLAMA = {"namespace": "ml", "workload": "Job/llama", "pod": "llama-0", "container": "main"}
SLURM = {"slurm_job": "4711", "user": "1000"}
DR4 = {"part_number": "DR4"}


def selector(name: str, labels: Mapping[str, str]) -> str:
    return name + "{" + ",".join(f"{k}={json.dumps(v)}" for k, v in labels.items() if v) + "}"


class Series:
    """Some labels, under which a case adds series. `start` and `end` are in minutes."""

    def __init__(self, fleet: "Fleet", labels: Labels) -> None:
        self.fleet, self.labels = fleet, labels

    def add(self, name: str, at: Callable[[float], float | None], **labels: str) -> Self:
        """A series whose value is a function of the minute. A second of one name replaces it."""
        labels = {key: value for key, value in (self.labels | labels).items() if value}
        self.fleet.series[name, tuple(sorted(labels.items()))] = at
        return self

    def gauge(
        self, name: str, value: float = 1, start: float = 0, end: float = 1e9, **labels: str
    ) -> Self:
        return self.add(name, lambda minute: value if start <= minute < end else None, **labels)

    def counter(
        self, name: str, per_second: float, start: float = 0, end: float = 1e9, **labels: str
    ) -> Self:
        """It is always there, and rises from `start` to `end`."""
        return self.add(
            name, lambda minute: 60 * per_second * max(min(minute, end) - start, 0), **labels
        )

    def finding(self, check: str, severity: str = "critical", scope: str = "node") -> Self:
        return self.gauge("fabric_check_finding", check=check, severity=severity, scope=scope)


class Port(Series):
    """An active port that counts packets and nothing else, as Soft-RoCE does."""

    def __init__(self, fleet: "Fleet", node: str, device: str, netdev: str, parent: str) -> None:
        super().__init__(fleet, {"node": node, "device": device, "port": "1"})
        self.netdev = netdev
        self.gauge("fabric_rdma_device_info", port="", parent=parent)
        self.gauge("fabric_rdma_port_info", netdev=netdev).gauge("fabric_rdma_port_state", 4)
        self.carries(0)

    @property
    def link(self) -> Series:
        return Series(self.fleet, self.labels | {"netdev": self.netdev})

    def carries(self, packets: float) -> Self:
        self.counter("fabric_rdma_transmit_packets_total", packets / 2)
        return self.counter("fabric_rdma_receive_packets_total", packets / 2)

    def runs(self, owner: Labels, end: float = 1e9) -> Self:
        self.gauge("fabric_owner_queue_pairs", 8, 0, end, port="", state="rts", **owner)
        return self.carries(1e5)

    def hears(self, switch: str, port: str, end: float = 1e9, **labels: str) -> Self:
        labels = {"kind": "switch", "switch": switch, "switch_port": port} | labels
        self.link.gauge("fabric_neighbor_info", 1, 0, end, **labels)
        return self

    def holds(self, serial: str, margin: float = 8, start: float = 0, **labels: str) -> Self:
        self.link.gauge("fabric_optics_info", 1, start, 1e9, serial=serial, **DR4 | labels)
        self.link.gauge("fabric_optics_receive_margin_decibels", margin, 0, 1e9, **labels)
        return self

    def has_ber(self, ratio: float) -> Self:
        self.link.counter("fabric_link_fec_bit_times_total", 4e11)
        self.link.counter("fabric_link_fec_bit_errors_total", 4e11 * ratio)
        return self

    def loses(self, per_second: float = 50, start: float = 0, end: float = 1e9) -> Self:
        return self.counter("fabric_rdma_sequence_naks_received_total", per_second, start, end)

    def damages(self, per_second: float = 5, start: float = 0, end: float = 1e9) -> Self:
        self.link.counter("fabric_link_crc_errors_total", per_second, start, end)
        return self

    def goes_down(self, minute: float) -> Self:
        return self.add("fabric_rdma_port_state", lambda now: 4 if now < minute else 1)

    def is_paused(self, share: float) -> Self:
        self.link.counter("fabric_link_pfc_received_seconds_total", share, priority="3")
        return self


class Fleet:
    """A case: series for `minutes`, and what must hold at the end of them."""

    def __init__(self, minutes: int, step: int = 1, scrape: str = "stamped") -> None:
        self.minutes, self._step, self._scrape = minutes, step, SCRAPES[scrape]
        self.series: dict[tuple[str, tuple[tuple[str, str], ...]], Any] = {}
        self.alerts: dict[str, list[dict[str, Labels]]] = {}
        self._queries: list[dict[str, object]] = []
        self.node("spare").gauge("fabric_build_info").gauge("up")

    def node(self, name: str, **labels: str) -> Series:
        return Series(self, {"node": name} | labels)

    def port(self, node: str, device: str = "d0", netdev: str = "eth0", parent: str = "") -> Port:
        return Port(self, node, device, netdev, parent)

    def gpu(self, node: str, index: int) -> Series:
        return self.node(node, gpu=str(index), UUID=f"GPU-{node}-{index}")

    def fires(self, alert: str, labels: Labels, summary: str, why: str = "") -> None:
        """`why` is what the command says of whom to look at."""
        rule = ALERTS[alert]
        notes = {"summary": summary, "runbook": rule["annotations"]["runbook"]}
        if why:
            at = self.minutes * 60
            notes["command"] = f"fabricscope why --prometheus http://prometheus {why} --at {at}"
        self.alerts.setdefault(alert, []).append(
            {"exp_labels": labels | rule["labels"], "exp_annotations": notes}
        )

    def gives(self, expression: str, samples: Sequence[tuple[Labels, float]]) -> None:
        self._queries.append(
            {
                "expr": f"({expression}) + 0",
                "eval_time": f"{self.minutes}m",
                "exp_samples": [{"labels": selector("", k), "value": v} for k, v in samples],
            }
        )

    def check(self, folder: Path) -> None:
        """Every alert that `fires` did not name must be quiet."""
        alerts = [
            {
                "alertname": name,
                "eval_time": f"{self.minutes}m",
                "exp_alerts": self.alerts.get(name, []),
            }
            for name in ALERTS
        ]
        case = {
            "interval": f"{SCRAPE_SECONDS}s",
            "external_url": "http://prometheus",
            "input_series": [self._input(*key, at) for key, at in self.series.items()],
            "alert_rule_test": alerts,
            "promql_expr_test": self._queries,
        }
        file = {
            "rule_files": [str(path) for path in RULE_FILES],
            "evaluation_interval": f"{self._step}m",
            "group_eval_order": [group["name"] for group in GROUPS],
            "tests": [case],
        }
        (folder / "case.yml").write_text(json.dumps(file, indent=1))
        done = subprocess.run(
            ["promtool", "test", "rules", folder / "case.yml"], capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr

    def _input(
        self, name: str, pairs: Sequence[tuple[str, str]], at: Callable[[float], float | None]
    ) -> Labels:
        """A series that ends is marked stale, unless it has the label `abandoned`: that is what a
        restart of Prometheus leaves. One that a rule recorded has no labels of the scrape."""
        labels = dict(pairs)
        gone = "_" if labels.pop("abandoned", "") else "stale"
        if ":" not in name:
            labels = self._scrape(labels.get("node", "")) | labels
        values = (
            at(n * SCRAPE_SECONDS / 60) for n in range(self.minutes * 60 // SCRAPE_SECONDS + 1)
        )
        text = " ".join(gone if value is None else f"{value:f}" for value in values)
        return {"series": selector(name, labels), "values": text}


class Exporter:
    """It serves a fleet's series on a free port of the loopback, as the minutes go by."""

    def __init__(self, fleet: Fleet) -> None:
        started = time.monotonic()
        series = [
            (selector(name, dict(labels)), at)
            for (name, labels), at in fleet.series.items()
            if name != "up"
        ]

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                minute = (time.monotonic() - started) / 60
                # With a time of its own, a sample outlives a scrape that fails.
                now = time.time_ns() // 10**6
                lines = (f"{name} {at(minute)} {now}\n" for name, at in series)
                self.send_response(200)
                self.end_headers()
                self.wfile.write("".join(lines).encode())

            def log_message(self, format: str, *args: Any) -> None:
                pass

        self._server = HTTPServer(("127.0.0.1", 0), Handler)
        self.port = self._server.server_port
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()
