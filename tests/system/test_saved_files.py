"""A sheet or a configuration, as Windows, spreadsheets and people save it, reads as a clean one."""

import json
import re

import pytest

from harness import fabricscope

TABLE = """host,port,switch,switch_port,speed,label
gpu1,rail0,leaf1,Ethernet1/1,400G,Zürich–1
gpu2,rail0,leaf1,Ethernet1/2,400G,“€2”
"""
LIST = """cables:
  - host: gpu1
    port: rail0
    switch: leaf1
    switch_port: Ethernet1/1
    label: Zürich–1
  - {host: gpu2, port: rail0, switch: leaf1, switch_port: Ethernet1/2, label: “€2”}
"""
CONFIGURATION = """# Halle 3, Zürich
node_name: zürich–1
collectors: [rdma]
devices:
  exclude:
    - mlx5_9
"""


def each_row(change):
    return lambda text: "".join(change(row.split(",")) + "\n" for row in text.splitlines())


ANY_TEXT = {
    "clean": lambda text: text,
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "no last newline": str.rstrip,
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 with no bom": lambda text: text.encode("utf-16-be"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "non-breaking spaces": lambda text: text.replace(" ", "\u00a0").replace("\n", "\u00a0\n"),
    "zero-width space": lambda text: text.replace("1\n", "1\u200b\n"),
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "blank lines and comments": lambda text: text.replace("\n", "\n\n# host, port\n"),
    "dos end of file": lambda text: text + "\x1a",
}
TABLES = {
    "semicolons": each_row(";".join),
    "tabs": each_row("\t".join),
    "sep line": lambda text: "sep=;\n" + text.replace(",", ";"),
    "title": lambda text: 'Cabling: hall 3,,,,,\n"By host, port and switch"\n,,,,,\n' + text,
    "total": lambda text: text + ",,,,,\nTotal,2,,,,\nChecked by Kim\n",
    "headings again": lambda text: text + text,
    "quoted": each_row(lambda cells: ",".join(f'"{cell}"' for cell in cells)),
    "padded": each_row(" \u00a0, ".join),
    "reversed": each_row(lambda cells: ",".join(reversed(cells))),
    "more columns": each_row(lambda cells: ",".join(["", *cells, '"a, ""b"""', ""])),
    "headings": lambda text: "Server,NIC,ToR,ToR Port,Speed (Gb/s),Cable ID" + text[40:],
    "spellings": lambda text: text.replace("400G", "400 Gb/s").replace("gpu1", "GPU1.example.com"),
    "text cells": lambda text: text.replace("Ethernet1/1", '="1/1"').replace("Ethernet", "'"),
}
SHEETS = {
    **{f"csv, {kind}": (TABLE, change) for kind, change in (ANY_TEXT | TABLES).items()},
    **{f"yaml, {kind}": (LIST, change) for kind, change in ANY_TEXT.items()},
}


def saved(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@pytest.fixture(scope="module")
def crossed(tmp_path_factory):
    """A map with the two cables swapped, so that the finding shows all that was read."""
    folder = tmp_path_factory.mktemp("crossed")
    links = "gpu1,rail0,leaf1,Ethernet1/2\ngpu2,rail0,leaf1,Ethernet1/1\n"
    fabricscope("topology", "import", saved(folder / "links", links), "--map", folder / "map")
    return folder / "map"


@pytest.mark.parametrize("kind", SHEETS)
def test_a_sheet_reads_the_same(kind, crossed, tmp_path):
    text, change = SHEETS[kind]
    sheet = saved(tmp_path / "sheet", change(text))
    done = fabricscope("check", "--expect", sheet, "--map", crossed, "--json", status=1)
    [finding] = json.loads(done.stdout)["findings"]
    assert re.sub(r"Ethernet|line \d+, ", "", finding["evidence"]) == (
        "Two cables are swapped: gpu1 rail0 leads to leaf1 1/2, not leaf1 1/1 (cable Zürich–1); "
        "gpu2 rail0 leads to leaf1 1/1, not leaf1 1/2 (cable “€2”)"
    )


@pytest.mark.parametrize("kind", ANY_TEXT)
def test_a_configuration_reads_the_same(kind, tmp_path):
    config = saved(tmp_path / "fabricscope.yaml", ANY_TEXT[kind](CONFIGURATION))
    page = fabricscope("metrics", "--config", config, "--sysfs", tmp_path).stdout
    assert 'fabric_node_info{node="zürich–1"} 1' in page
    assert 'collector="link",source="node",state="up"' not in page
