"""Half an hour of troubles, one after the other. SOAK_MINUTES gives another length."""

import itertools
import os
import signal
import time

import pytest

import crowd
from harness import make_node
from page import Page
from soak_node import soak_node
from troubles import CLIENTS, RESETTABLE, TROUBLES
from witness import Counters, Usage, Witness, growth

SECONDS = round(60 * float(os.environ.get("SOAK_MINUTES", 30)))
# Longer than the daemon gives a connection.
TROUBLE_SECONDS = 12


def await_recovery(daemon):
    """A page on which every collector works."""

    def ailing(page):
        states = page.select("fabric_collector_state")
        working = {one.labels["collector"] for one in states if one.labels["state"] == "up"}
        return [
            one.labels
            for one in states
            if one.labels["state"] in ("failed", "stuck") or one.labels["collector"] not in working
        ]

    try:
        return daemon.scrape_until(lambda page: not ailing(page), "every collector to be up")
    except Exception:
        print(*ailing(daemon.scrape()), sep="\n")
        raise


@pytest.mark.release
def test_the_daemon_outlasts_every_trouble(tmp_path):
    rounds = []
    with soak_node(tmp_path, SECONDS + 3600) as node:
        try:
            await_recovery(node.daemon)
            end = time.monotonic() + SECONDS
            with Witness(node.daemon, RESETTABLE) as witness:
                for turn in itertools.takewhile(
                    lambda _: time.monotonic() < end, itertools.count()
                ):
                    for trouble in TROUBLES:
                        witness.during = f"round {turn}, {trouble.__name__}"
                        with trouble(node, turn):
                            time.sleep(TROUBLE_SECONDS)
                    rounds.append(Usage.on(await_recovery(node.daemon)))
            assert node.daemon.process.stop() == 0
        finally:
            print(node.daemon.log())

    print(*rounds, witness.summary(), *witness.complaints, sep="\n")
    assert witness.complaints + growth(rounds) == []


@pytest.mark.release
def test_a_scrape_at_the_back_of_a_whole_crowd_is_answered_in_time(tmp_path, start_daemon):
    """On the host and with no priority. The daemon stands still while the crowd queues up."""
    node = make_node(tmp_path, 8, 16)
    daemon = start_daemon(f"--sysfs={node}", "--interval=500ms", "--set=state_dir=")
    witness = Witness(daemon, [])
    for _ in range(20):
        clients = [crowd.client(daemon.port, manner) for manner in range(CLIENTS)]
        daemon.process.send_signal(signal.SIGSTOP)
        for client in clients:
            next(client)
        daemon.process.send_signal(signal.SIGCONT)
        assert witness.look() == []
    print(witness.summary())


def test_a_counter_may_fall_only_after_a_gap_or_a_reset():
    def page(**values):
        lines = [f'a_total{{device="{device}"}} {value}' for device, value in values.items()]
        return Page("\n".join(["# TYPE a_total counter", *lines, f"level {values['kept']}"]))

    counters = Counters(resettable=["remade"])
    assert counters.fallen(page(kept=5, remade=5, away=5)) == []
    assert counters.fallen(page(kept=5, remade=0)) == []
    assert counters.fallen(page(kept=4, away=1)) == ["a_total{'device': 'kept'} fell from 5 to 4"]


def test_a_leak_is_growth_and_a_peak_is_not():
    flat = [Usage(20 << 20, 90, 20)] * 6
    assert growth([*flat, Usage(30 << 20, 300, 21)]) == []
    leak = [Usage(20 << 20, 90 + turn, 20) for turn in range(6)]
    assert growth(leak) == ["descriptors grew from 91 to 94"]
