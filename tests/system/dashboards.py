"""The shipped dashboards' queries, filled in and sent as Grafana does it.

    for panel in panels(prometheus, owner="slurm:4711", node="a", device="rxe0"):
        if panel.needs <= {"owners", "link"} and not panel.may_be_empty:
            assert any(run(prometheus, query) for query in panel.queries), panel.title
"""

import json
import re
import time
import urllib.parse
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from harness import REPOSITORY, get
from prometheus import Prometheus

Json = dict[str, Any]
Labels = dict[str, str]
DASHBOARDS: dict[str, Json] = {
    path.stem: json.loads(path.read_text())
    for path in sorted((REPOSITORY / "config/grafana").glob("*.json"))
}
PERIOD_SECONDS = 300


class Query(NamedTuple):
    expression: str
    is_instant: bool


class Panel(NamedTuple):
    dashboard: str
    title: str
    needs: frozenset[str]  # besides `rdma`; docs/dashboards.md has the words
    may_be_empty: bool  # while nothing is wrong
    queries: list[Query]
    json: Json


def _ask(prometheus: Prometheus, path: str, parameters: Mapping[str, object]) -> Any:
    response = get(f"{prometheus.url}/api/v1/{path}?{urllib.parse.urlencode(parameters)}")
    assert response.status == 200, f"{parameters}: {response.body.decode()}"
    return json.loads(response.body)["data"]


def fill(text: str, values: Mapping[str, str | Sequence[str]]) -> str:
    """A list in `values` is what was chosen. A text stands as it is, like a custom All."""

    def formatted(match: re.Match[str]) -> str:
        value = values[match["name"]]
        if isinstance(value, str):
            return value
        if match["format"] == "raw":
            return ",".join(value)
        escaped = [re.sub(r"[\\^$*+?.()|[\]{}/]", r"\\\g<0>", one) for one in value]
        return escaped[0] if len(escaped) == 1 else f"({'|'.join(escaped)})"

    text = text.replace("$__rate_interval", "1m").replace("$__range", f"{PERIOD_SECONDS}s")
    return re.sub(r"\$\{(?P<name>\w+):(?P<format>raw|regex)\}", formatted, text)


def variables(
    prometheus: Prometheus, dashboard: str, /, **chosen: str
) -> dict[str, str | Sequence[str]]:
    """Each variable's query is run. It takes what is chosen, else All, else its first value."""
    values: dict[str, str | Sequence[str]] = {}
    for variable in DASHBOARDS[dashboard]["templating"]["list"]:
        if variable["type"] != "query":
            continue
        name = variable["name"]
        call = re.fullmatch(r"label_values\((.+), (\w+)\)", fill(variable["query"], values))
        assert call, variable["query"]
        offered = _ask(prometheus, f"label/{call[2]}/values", {"match[]": call[1]})
        if name in chosen:
            assert chosen[name] in offered, f"{dashboard} offers as {name} only {offered}"
            values[name] = [chosen[name]]
        elif variable.get("includeAll"):
            values[name] = variable["allValue"] or offered
        else:
            values[name] = offered[:1]
    return values


def panels(prometheus: Prometheus, /, *dashboards: str, **chosen: str) -> Iterator[Panel]:
    """Those that have queries, of these dashboards or of all."""
    for dashboard in dashboards or DASHBOARDS:
        values = variables(prometheus, dashboard, **chosen)
        for panel in DASHBOARDS[dashboard]["panels"]:
            if "targets" not in panel:
                continue
            needs = re.search(r"Needs: (.*)\.$", panel["description"])
            yield Panel(
                dashboard,
                panel["title"],
                frozenset(needs[1].split(", ") if needs else ()),
                "noValue" in panel["fieldConfig"]["defaults"],
                [Query(fill(each["expr"], values), each["instant"]) for each in panel["targets"]],
                panel,
            )


def run(prometheus: Prometheus, query: Query) -> list[tuple[Labels, float]]:
    """Each series' labels and its last value, now or in the last five minutes. An error fails."""
    if query.is_instant:
        found = _ask(prometheus, "query", {"query": query.expression})["result"]
        return [(series["metric"], float(series["value"][1])) for series in found]
    now = time.time()
    period = {"start": now - PERIOD_SECONDS, "end": now, "step": 5}
    found = _ask(prometheus, "query_range", {"query": query.expression} | period)["result"]
    return [(series["metric"], float(series["values"][-1][1])) for series in found]
