"""Write libraries.tsv and NOTICES for a built binary, from what went into it.

The linker's map names every archive that gave code, and the compilers' lists of dependencies name
every header. Each such file belongs to a Debian package, or to a record of packaging/libraries.
"""

import argparse
import os
import re
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

REPOSITORY = Path(__file__).resolve().parent.parent
COMMON_LICENCES = Path("/usr/share/common-licenses")
PREAMBLE = """\
fabricscope is under the Apache License 2.0, in LICENSE. Its binary is linked statically, and holds
code from the libraries below. Each one's notice is Debian's for its whole source package, of which
only a part is used. The licences that the notices refer to come last.

Some of them, such as glibc, are under the GNU Lesser General Public License. You may change those
libraries, link fabricscope with your version, and reverse engineer it to debug such a change. Each
release has fabricscope's source beside it; docs/install.md there says how to link it again, and how
to get the libraries' sources, which whoever passes the binary on must offer with it.
"""


class Library(NamedTuple):
    name: str  # Debian's source package
    version: str
    notice: Path


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def resolved(names: Iterable[str], build: Path) -> set[Path]:
    return {(build / name).resolve() for name in set(names)}


def linked_files(build: Path) -> set[Path]:
    """A line of lld's map ends in FILE:(SECTION) or ARCHIVE(MEMBER):(SECTION)."""
    text = (build / "fabricscope.map").read_text(errors="replace")
    names = re.findall(r"^(?: +\w+){4} +(\S.*?\.[ao])(?:\([^()]+\))?:\(", text, re.M)
    if not names:
        raise ValueError(f"{build}/fabricscope.map is not a map of lld's")
    return resolved(names, build)


def included_files(build: Path) -> set[Path]:
    inputs = output_of("ninja", "-C", build, "-t", "inputs", "fabricscope").splitlines()
    objects = [name for name in inputs if name.endswith((".o", ".gch"))]
    lines = output_of("ninja", "-C", build, "-t", "deps", *objects).splitlines()
    return resolved((line.strip() for line in lines if line.startswith(" ")), build)


def recorded_owners(prefix: Path) -> dict[Path, Library]:
    owners = {}
    for record in (prefix / "records").iterdir():
        version = (record / "version").read_text().strip()
        for name in (record / "files").read_text().splitlines():
            owners[(prefix / name).resolve()] = Library(record.name, version, record / "copyright")
    return owners


def packaged_owners(files: set[Path]) -> dict[Path, Library]:
    packages = {}
    # /lib is a link to /usr/lib, and dpkg knows a file by only one of its names.
    aliases = [str(file).removeprefix("/usr") for file in files if file.is_relative_to("/usr/lib")]
    search = subprocess.run(["dpkg-query", "-S", *files, *aliases], capture_output=True, text=True)
    for line in search.stdout.splitlines():
        names, _, path = line.partition(": ")
        if "diversion" not in names:
            packages[Path(path).resolve()] = names.split(", ")[0]
    libraries = {}
    for package in set(packages.values()):
        fields = "${Package} ${source:Package} ${source:Version}"
        name, source, version = output_of("dpkg-query", "-W", "-f", fields, package).split()
        libraries[package] = Library(source, version, Path(f"/usr/share/doc/{name}/copyright"))
    return {path: libraries[package] for path, package in packages.items()}


def libraries_in(build: Path, prefix: Path) -> dict[Library, str]:
    """Each library, and whether it is "linked" or gave only "headers"."""
    linked = linked_files(build)
    owners = recorded_owners(prefix)
    files = {
        file
        for file in linked | included_files(build)
        if file in owners or not file.is_relative_to(REPOSITORY)
    }
    owners |= packaged_owners(files - owners.keys())
    if strays := files - owners.keys():
        raise ValueError(f"{min(strays)} is in the binary, and no package says under what licence")
    found: dict[tuple[str, str], tuple[Library, str]] = {}
    for file in sorted(files, key=lambda file: (file not in linked, file)):
        library = owners[file]
        found.setdefault(library[:2], (library, "linked" if file in linked else "headers"))
    return dict(sorted(found.values()))


def notices_of(libraries: Iterable[Library]) -> str:
    parts = {f"{one.name} {one.version}": one.notice.read_text() for one in libraries}
    cited = set(re.findall(r"common-licenses/([\w.+-]*\w)", "".join(parts.values())))
    # The third LGPL is written as an addition to the third GPL.
    cited |= {"GPL-3"} if cited & {"LGPL", "LGPL-3"} else set()
    for licence in sorted({(COMMON_LICENCES / name).resolve() for name in cited}):
        if licence.exists():
            parts[str(licence)] = licence.read_text()
    rule = "=" * 80
    return PREAMBLE + "".join(f"\n{rule}\n{name}\n{rule}\n\n{parts[name]}" for name in parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="Meson's folder")
    parser.add_argument("prefix", type=Path, help="what packaging/libraries prints")
    parser.add_argument("output", type=Path, help="a folder")
    flags = parser.parse_args()
    os.environ["LC_ALL"] = "C"
    try:
        libraries = libraries_in(flags.build, flags.prefix)
        rows = [f"{one.name}\t{one.version}\t{use}\n" for one, use in libraries.items()]
        (flags.output / "NOTICES").write_text(notices_of(libraries))
        (flags.output / "libraries.tsv").write_text("source\tversion\tuse\n" + "".join(rows))
    except (ValueError, OSError, subprocess.CalledProcessError) as failure:
        sys.exit(f"notices: {failure}")


if __name__ == "__main__":
    main()
