"""A release, made as its maintainer makes it."""

import subprocess
from pathlib import Path

from harness import REPOSITORY


def make_release(folder: Path, *flags: str) -> Path:
    command = [str(REPOSITORY / "packaging/release"), "--output", str(folder), *flags]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return folder


def only(folder: Path, pattern: str) -> Path:
    [found] = folder.glob(pattern)
    return found
