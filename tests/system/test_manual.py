"""The manual's links lead somewhere, and its page of limits agrees with the settings."""

import re

from harness import REPOSITORY

README = REPOSITORY / "README.md"
PAGES = sorted((REPOSITORY / "docs").rglob("*.md"))


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.M | re.S)


def links(page):
    """Each relative link, as the file and the anchor."""
    for target in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page)):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_and_a_heading():
    broken = [
        f"{page.name}: {file}#{anchor}"
        for page in [README, *PAGES]
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert {page.resolve() for page in PAGES} - {file for file, _ in links(README)} == set()


def test_the_limits_have_every_setting_that_is_one_with_its_default():
    # Another test holds this file against the program's own defaults.
    example = (REPOSITORY / "config/fabricscope.yaml").read_text()
    limits = {
        f"`{section}.{key}`, {value}"
        for section, body in re.findall(r"^(\w+):\n((?: .*\n|\n)+)", example, re.M)
        for key, value in re.findall(r"^  #(max_\w+|\w*budget): (\d\S*)", body, re.M)
    }
    assert "`flows.max_peers`, 64" in limits
    page = re.sub(r"(?<=\d),(?=\d)", "", (REPOSITORY / "docs/limits.md").read_text())
    assert limits - set(re.findall(r"`[\w.]+`, [\w%]+", page)) == set()
