"""A real Prometheus, with the scrape configuration and the rules that the project ships."""

import json
import re
import subprocess
import urllib.parse
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from harness import REPOSITORY, get
from lab import PATIENCE, free_port, wait_until
from page import Sample


class Prometheus:
    def __init__(self, folder: Path, ports: list[int], hold: str = "", seconds: int = 2) -> None:
        """It scrapes these ports of the loopback, as the node `localhost`, and evaluates the rules
        every so many `seconds`. A `hold`, such as 10s, takes the place of every alert's `for`."""
        shipped = (REPOSITORY / "config/prometheus/prometheus.yml").read_text()
        (folder / "prometheus.yml").write_text(shipped.replace(": 15s", f": {seconds}s"))
        self._targets = folder / "fabricscope-nodes.yml"
        self._targets.write_text(json.dumps([{"targets": [f"localhost:{port}" for port in ports]}]))
        for rules in (REPOSITORY / "config/prometheus").glob("*.rules.yml"):
            text = rules.read_text()
            hurried = re.sub(r"(?m)^( +for:) \w+$", rf"\1 {hold}", text)
            (folder / rules.name).write_text(hurried if hold else text)
        address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{address}"
        with open(folder / "prometheus.log", "w") as log:
            self._process = subprocess.Popen(
                ["setpriv", "--pdeathsig", "KILL", "prometheus", "--config.file=prometheus.yml"]
                + [f"--web.listen-address={address}", "--storage.tsdb.path=data"],
                cwd=folder,
                stderr=log,
            )
        self.pid = self._process.pid
        wait_until(lambda: "ready to receive" in Path(log.name).read_text(), "Prometheus")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()

    def scrape(self, nodes: Mapping[str, int]) -> None:
        """From now on these ports of the loopback, each as the node of that name."""
        targets = [
            {"targets": [f"127.0.0.1:{port}"], "labels": {"node": node}}
            for node, port in nodes.items()
        ]
        draft = self._targets.with_suffix(".new")
        draft.write_text(json.dumps(targets))
        draft.replace(self._targets)

    def query(self, expression: str) -> list[Sample]:
        response = get(f"{self.url}/api/v1/query?query={urllib.parse.quote(expression)}")
        assert response.status == 200, response.body
        return [
            Sample(found["metric"].pop("__name__", ""), found["metric"], float(found["value"][1]))
            for found in json.loads(response.body)["data"]["result"]
        ]

    def wait_for(self, expression: str) -> list[Sample]:
        return wait_until(lambda: self.query(expression), expression)

    def wait_until_rules_settle(self) -> None:
        """Groups feed each other, and each has its own turn. It ends with a round of them all in
        which no series came or went."""

        def have_run(since: datetime) -> bool:
            groups = json.loads(get(f"{self.url}/api/v1/rules").body)["data"]["groups"]
            return all(datetime.fromisoformat(group["lastEvaluation"]) > since for group in groups)

        def made() -> set[str]:
            return {str(found[:2]) for found in self.query('{__name__=~".+:.+|ALERTS"}')}

        def is_quiet_for_a_round() -> bool:
            before, began = made(), datetime.now(UTC)
            wait_until(lambda: have_run(began), "a round of the rules", every=0.5)
            return made() == before

        wait_until(is_quiet_for_a_round, "the rules to settle", 2 * PATIENCE)
