"""Includes run one way, as the table in docs/architecture.md has them."""

import re

import pytest

from harness import REPOSITORY

TABLE = (REPOSITORY / "docs/architecture.md").read_text().partition("\n## Layout\n")[2]
# Each layer's name, and those that it may use, in the table's order.
LAYERS = {
    name: set(re.findall(r"\w+", uses))
    for name, uses in re.findall(r"^\| `src/(\w+)/` \|.*\|(.*)\|$", TABLE, re.M)
}


def sources(folder):
    return sorted((REPOSITORY / folder).rglob("*.[ch]pp"))


def folders_included(folder):
    """Each with one of the files that include from it."""
    return {
        included: str(file.relative_to(REPOSITORY))
        for file in sources(folder)
        for included in re.findall(r'^#include "([^/"]+)/', file.read_text(), re.M)
    }


def test_the_table_has_every_folder_and_each_uses_only_those_above_it():
    folders = {entry.name for entry in (REPOSITORY / "src").iterdir() if entry.is_dir()}
    assert set(LAYERS) == folders - {"pch"}
    above = {"bpf"}
    for name, uses in LAYERS.items():
        assert uses <= above or (name, uses) == ("cli", {"all"})
        above.add(name)


@pytest.mark.parametrize("name", [name for name in LAYERS if name != "cli"])
def test_a_layer_includes_only_what_the_table_allows(name):
    allowed = LAYERS[name] | {name, "fabricscope"}
    found = folders_included(f"src/{name}")
    assert name in found
    assert {folder: file for folder, file in found.items() if folder not in allowed} == {}


def test_the_public_headers_need_nothing_else():
    assert set(folders_included("include")) == {"fabricscope"}


def test_json_is_parsed_only_behind_the_guard_on_its_depth():
    parsers = [it.name for it in sources("src") if re.search(r"[Jj]son::parse\(", it.read_text())]
    assert parsers == ["json_parse.hpp"]
