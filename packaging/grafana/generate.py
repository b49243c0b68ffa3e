#!/usr/bin/python3
"""Write config/grafana/*.json and the chart's copies from the YAML files beside this script.

docs/dashboards.md explains the keys of those.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

Json = dict[str, Any]
HERE = Path(__file__).resolve().parent
SOURCES = {path.stem: yaml.safe_load(path.read_text()) for path in sorted(HERE.glob("*.yaml"))}
DATASOURCE = {"type": "prometheus", "uid": "${datasource}"}
COLUMNS = 24
LAST_VALUE = {"reduceOptions": {"calcs": ["lastNotNull"]}}

# By a panel's type: its width, its height and its options.
TYPES: dict[str, tuple[int, int, Json]] = {
    "stat": (4, 4, LAST_VALUE | {"graphMode": "none"}),
    "timeseries": (8, 8, {"tooltip": {"mode": "multi", "sort": "desc"}}),
    "table": (12, 8, {}),
    "text": (12, 4, {"mode": "markdown"}),
    "nodeGraph": (24, 22, {}),
}


def expand(text: str, source: Json) -> str:
    """On one line, with each @NAME replaced by what the dashboard defines it as."""
    text = re.sub(r"@([A-Z_]+)", lambda name: expand(source["define"][name[1]], source), text)
    return " ".join(text.split()).replace("( ", "(")


def link(target: str, values: str) -> Json:
    """To another dashboard, whose `keys` are taken from the row or series that was clicked."""
    keys = [f"var-{key}=${{{values}.{key}:percentencode}}" for key in SOURCES[target]["keys"]]
    query = "&".join(["${__url_time_range}", "${datasource:queryparam}", *keys])
    return {"title": SOURCES[target]["title"], "url": f"/d/fabricscope-{target}?{query}"}


def field_defaults(spec: Json) -> Json:
    defaults = {key: spec[key] for key in ("unit", "decimals", "min", "max") if key in spec}
    if "empty" in spec:
        defaults["noValue"] = spec["empty"]
    if spec["type"] == "stat":
        colours = spec.get("colours", {None: "text"})
        steps = [{"value": value, "color": colour} for value, colour in colours.items()]
        defaults["thresholds"] = {"mode": "absolute", "steps": steps}
    if spec.get("log"):
        defaults["custom"] = {"scaleDistribution": {"type": "log", "log": 10}}
    if "names" in spec:
        names = {str(value): {"text": name} for value, name in spec["names"].items()}
        defaults["mappings"] = [{"type": "value", "options": names}]
    return defaults


def table_parts(spec: Json, defaults: Json) -> Json:
    """Its `columns` in order, and then the value if `value` gives that a heading."""
    heading = spec.get("value")
    layout = {
        "excludeByName": {"Time": True, "Value": not heading},
        "indexByName": {name: n for n, name in enumerate([*spec["columns"], "Value"])},
        "renameByName": {"Value": heading} if heading else {},
    }
    # A unit or a mapping would also change the labels that look like numbers, such as `port`.
    no_rows = {"noValue": defaults.pop("noValue")} if "noValue" in defaults else {}
    columns = {heading: defaults} if defaults else {}
    for target in spec.get("opens", []):
        columns[SOURCES[target]["keys"][0]] = {"links": [link(target, "__data.fields")]}
    overrides = [
        {
            "matcher": {"id": "byName", "options": column},
            "properties": [{"id": key, "value": value} for key, value in properties.items()],
        }
        for column, properties in columns.items()
    ]
    order = [{"displayName": heading, "desc": not spec.get("ascending")}] if heading else []
    return {
        "options": {"sortBy": order},
        "fieldConfig": {"defaults": no_rows, "overrides": overrides},
        "transformations": [{"id": "organize", "options": layout}],
    }


def targets(spec: Json, source: Json) -> Iterator[Json]:
    queries = spec.get("queries") or {spec.get("legend", ""): spec["query"]}
    is_range = spec["type"] == "timeseries"
    for n, (name, query) in enumerate(queries.items()):
        target: Json = {"refId": chr(ord("A") + n), "expr": expand(query, source)}
        target |= {"range": is_range, "instant": not is_range}
        if spec["type"] in ("table", "nodeGraph"):
            yield target | {"refId": name or "A", "format": "table"}
        else:
            yield target | {"legendFormat": name}


def panel(spec: Json, source: Json) -> Json:
    made = {"type": spec["type"], "title": spec["title"]}
    made["options"] = TYPES[spec["type"]][2] | spec.get("options", {})
    if spec["type"] == "text":
        return made
    needs = f"Needs: {', '.join(spec['needs'])}." if "needs" in spec else ""
    made["description"] = f"{spec.get('about', '')} {needs}".strip()
    made |= {"datasource": DATASOURCE, "targets": list(targets(spec, source))}
    defaults = field_defaults(spec)
    if spec["type"] == "table":
        return made | table_parts(spec, defaults)
    if "opens" in spec:
        defaults["links"] = [link(target, "__field.labels") for target in spec["opens"]]
    made["fieldConfig"] = {"defaults": defaults, "overrides": []}
    return made | {"transformations": spec.get("transformations", [])}


def panels(source: Json) -> Iterator[Json]:
    """Left to right, and then down."""
    y = 0
    for title, specs in source["rows"].items():
        yield {"type": "row", "title": title, "gridPos": {"x": 0, "y": y, "w": COLUMNS, "h": 1}}
        x, y, bottom = 0, y + 1, y + 1
        for spec in specs:
            width, height, _ = TYPES[spec["type"]]
            width, height = spec.get("width", width), spec.get("height", height)
            if x + width > COLUMNS:
                x, y = 0, bottom
            yield panel(spec, source) | {"gridPos": {"x": x, "y": y, "w": width, "h": height}}
            x, bottom = x + width, max(bottom, y + height)
        y = bottom


def variable(name: str, spec: Json) -> Json:
    made = {"name": name, "type": "query", "datasource": DATASOURCE, "query": spec["query"]}
    made |= {"label": spec["label"], "refresh": 2, "sort": 7}  # with the time range; naturally
    if "all" in spec:
        made |= {"multi": True, "includeAll": True, "allValue": spec["all"]}
        made["current"] = {"text": ["All"], "value": ["$__all"]}
    return made


def dashboard(name: str, source: Json) -> Json:
    variables = [variable(*named) for named in source.get("variables", {}).items()]
    datasource = {"name": "datasource", "label": "Prometheus", "type": "datasource"}
    siblings = {"type": "dashboards", "tags": ["fabricscope"]}
    return {
        "uid": f"fabricscope-{name}",
        "title": f"fabricscope / {source['title']}",
        "tags": ["fabricscope"],
        "schemaVersion": 39,
        "graphTooltip": 1,
        "time": {"from": f"now-{source['period']}", "to": "now"},
        "links": [siblings | {"keepTime": True, "includeVars": True}],
        "templating": {"list": [datasource | {"query": "prometheus"}, *variables]},
        "panels": [{"id": n} | made for n, made in enumerate(panels(source), 1)],
    }


def readable(value: Any, indent: str = "") -> str:
    """JSON, with whatever is short on one line."""
    line = json.dumps(value, ensure_ascii=False)
    if len(indent + line) <= 100 or not isinstance(value, (dict, list)):
        return line
    inner = indent + "  "
    if isinstance(value, dict):
        items = [f"{json.dumps(key)}: {readable(item, inner)}" for key, item in value.items()]
    else:
        items = [readable(item, inner) for item in value]
    return f"{line[0]}\n{inner}" + f",\n{inner}".join(items) + f"\n{indent}{line[-1]}"


def files() -> Iterator[tuple[Path, str]]:
    for name, source in SOURCES.items():
        made = dashboard(name, source)
        yield HERE.parents[1] / f"config/grafana/{name}.json", readable(made) + "\n"
        yield HERE.parent / f"chart/dashboards/{name}.json", json.dumps(made) + "\n"


if __name__ == "__main__":
    for path, text in files():
        path.write_text(text)
