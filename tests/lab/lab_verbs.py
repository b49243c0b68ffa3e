"""Programs that post: built on the host, for the lab and for the benchmark."""

import subprocess
import tempfile
from pathlib import Path

from harness import REPOSITORY
from lab import Lab

PATIENT = "LD_PRELOAD=/run/patient.so"


def _compile(source: str, output: Path, *flags: str) -> None:
    subprocess.run(
        ["gcc", "-O2", "-Wall", "-Werror", REPOSITORY / "tests" / source, "-o", output, *flags],
        check=True,
    )


def build_poster(folder: Path, name: str = "poster") -> Path:
    """tests/bench/flows/poster.c, beside a stand-in for libibverbs that is its alone."""
    folder.mkdir(parents=True, exist_ok=True)
    _compile("bench/flows/standin.c", folder / "libibverbs.so", "-shared", "-fPIC")
    libraries = [f"-L{folder}", "-Wl,-rpath,$ORIGIN", "-libverbs", "-lm"]
    _compile("bench/flows/poster.c", folder / name, *libraries)
    return folder / name


def install_patient(lab: Lab) -> None:
    """A program that has PATIENT in its environment then posts only once it is probed."""
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder) / "patient.so"
        _compile("lab/guest/patient.c", library, "-shared", "-fPIC")
        lab.write(PATIENT.partition("=")[2], library.read_bytes())


def build_cases(folder: Path) -> None:
    _compile("lab/guest/verbs_cases.c", folder / "cases.so", "-shared", "-fPIC", "-libverbs")
    _compile("lab/guest/verbs_loader.c", folder / "loader")
    archives = ["-l:librxe-rdmav34.a", "-l:libibverbs.a", "-lnl-route-3", "-lnl-3"]
    static = ["-DSTATIC_VERBS", "-DRDMA_STATIC_PROVIDERS=rxe", *archives]
    _compile("lab/guest/verbs_cases.c", folder / "static", *static)
