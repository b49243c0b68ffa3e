"""The binary, run in the lab and read from the host."""

import json
import shlex
from collections.abc import Callable, Collection
from typing import Any

from harness import Scraped
from lab import Lab, wait_until
from page import Page

GUEST_BINARY = "build/fabricscope"


def command(*words: object) -> str:
    return shlex.join([GUEST_BINARY, *map(str, words)])


def one_pass(lab: Lab, *flags: object) -> Page:
    return Page(lab.run(command("metrics", *flags)))


def status(lab: Lab, *flags: object) -> Any:
    return json.loads(lab.run(command("status", "--json", *flags)))


class Emulated(Scraped):
    """A daemon in a guest. A pass can take so long there that its source counts as stuck, which
    makes the daemon ready with no data, or takes the source's series off a page.
    """

    hung: Collection[str] = ()  # the sources that the test has hung

    def scrape(self) -> Page:
        """The next page on which every source has its say."""

        def whole() -> Page | None:
            page = Scraped.scrape(self)
            states = (one.labels for one in page.select("fabric_collector_state"))
            late = {one["source"] for one in states if one["state"] in ("starting", "stuck")}
            return None if late.difference(self.hung) else page

        return wait_until(whole, "a page with no source that is starting or stuck")

    def scrape_until(self, condition: Callable[[Page], object], what: str) -> Page:
        """Less often than on the host, since each page is taken from the emulator's time."""
        return wait_until(
            lambda: page if condition(page := self.scrape()) else None, what, every=0.2
        )

    def wait_until_ready(self) -> None:
        super().wait_until_ready()
        self.scrape()


class LabDaemon(Emulated):
    """`fabricscope run` on the forwarded port. It ends with the test."""

    def __init__(
        self, lab: Lab, *flags: object, prefix: str = "", url: str = "", hung: Collection[str] = ()
    ) -> None:
        """`prefix` is a command to run it under, such as setpriv."""
        self.url = url or lab.url
        self.hung = hung
        self.process = lab.start(f"exec {prefix} {command('run', *flags)}")
        self.process.wait_for_output("serving")
        self.wait_until_ready()

    def log(self) -> str:
        return self.process.output()
