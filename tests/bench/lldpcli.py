"""The CPU that lldpcli takes when `neighbors` reads a real lldpd's table of 8 ports."""

import tempfile
from pathlib import Path

from namespaces import Site

PORTS, READINGS = 8, 100
FLAGS = "--interval=100ms", "--set=neighbors.netdevs=rail*", "--set=neighbors.source=lldpd"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Site(Path(folder)) as site:
        node, leaf = site.machine("node1"), site.machine("leaf1")
        for rail in range(PORTS):
            site.connect(node, f"rail{rail}", leaf, f"swp{rail}")
        node.start_lldpd()
        leaf.start_lldpd(switch=True)
        daemon = node.start_daemon(*FLAGS)
        first = daemon.scrape_until(
            lambda page: len(page.select("fabric_neighbor_info")) == PORTS, "the neighbours"
        )
        last = daemon.scrape_after_passes(READINGS, "neighbors")

    def rise(name: str) -> float:
        return last.one(name).value - first.one(name).value

    each = rise("fabric_programs_cpu_seconds_total") / rise("fabric_collector_passes_total")
    print(f"lldpcli: {1000 * each:.1f} ms of CPU a reading")


if __name__ == "__main__":
    main()
