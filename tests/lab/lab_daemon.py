"""The binary, run in the lab and read from the host."""

import json
import shlex
from typing import Any

from harness import Scraped
from lab import Lab
from page import Page

GUEST_BINARY = "build/fabricscope"


def command(*words: object) -> str:
    return shlex.join([GUEST_BINARY, *map(str, words)])


def one_pass(lab: Lab, *flags: object) -> Page:
    return Page(lab.run(command("metrics", *flags)))


def status(lab: Lab, *flags: object) -> Any:
    return json.loads(lab.run(command("status", "--json", *flags)))


class LabDaemon(Scraped):
    """`fabricscope run` on the forwarded port. It ends with the test."""

    def __init__(self, lab: Lab, *flags: object, prefix: str = "", url: str = "") -> None:
        """`prefix` is a command to run it under, such as setpriv."""
        self.url = url or lab.url
        self.process = lab.start(f"exec {prefix} {command('run', *flags)}")
        self.process.wait_for_output("serving")
        self.wait_until_ready()

    def log(self) -> str:
        return self.process.output()
