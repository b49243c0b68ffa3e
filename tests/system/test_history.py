"""The loader of made-up histories, against what a real Prometheus reads back."""

import json
import random
import urllib.parse

import pytest

from harness import get
from history import Archive, History, Scrapes

START = 1_700_000_000


def samples(prometheus, selector, at):
    query = urllib.parse.urlencode({"query": f"{selector}[1d]", "time": at})
    found = json.loads(get(f"{prometheus.url}/api/v1/query?{query}").body)["data"]["result"]
    return [[(time, float(value)) for time, value in series["values"]] for series in found]


def test_prometheus_reads_back_every_sample_and_every_absence(tmp_path):
    chance = random.Random(1)
    seconds = [START]
    for _ in range(299):
        seconds.append(round(seconds[-1] + chance.choice([15, 15, 15.004, 14.9, 40, 200, 700]), 3))
    scrapes = Scrapes(seconds, failed={0, 50, 51})
    series = {
        "counter": [n * n * 4096 for n in range(300)],
        "noise": [chance.gauss(0, 1e9) for _ in range(300)],
        "steps": [n // 100 - 1 for n in range(300)],
        "brief": [None] * 200 + [1] * 10 + [None] * 90,
    }
    with History(tmp_path) as history:
        for name, values in series.items():
            history.add(name, {"pod": 'é"\n', "unset": ""}, scrapes, values)
        history.add("never", {}, scrapes, [None] * 300)
        for port in range(100):
            history.add("constant", {"port": str(port)}, scrapes, 0.1)
    with History(tmp_path) as history:
        history.add("counter", {}, Scrapes([START + 400 * 86400]), 7)

    def scraped(values):
        pairs = enumerate(zip(seconds, values))
        return [pair for n, pair in pairs if n not in (0, 50, 51) and pair[1] is not None]

    with Archive(tmp_path) as prometheus:
        for name, values in series.items():
            selector = name + r'{pod="é\"\n"}'
            assert samples(prometheus, selector, seconds[-1]) == [scraped(values)]
        assert samples(prometheus, "constant", seconds[-1]) == [scraped([0.1] * 300)] * 100
        assert samples(prometheus, "never", seconds[-1]) == []
        assert samples(prometheus, "counter", START + 400 * 86400) == [[(START + 400 * 86400, 7)]]
        for name, scrape in (("counter", 50), ("brief", 210)):
            assert prometheus.query(f"{name} @ {seconds[scrape - 1]}")
            assert not prometheus.query(f"{name} @ {seconds[scrape]}")


def test_what_no_scrape_could_have_given_is_refused(tmp_path):
    with pytest.raises(ValueError, match="must rise"):
        Scrapes([START, START])
    with History(tmp_path) as history:
        history.add("up", {}, Scrapes([START]), 1)
        with pytest.raises(ValueError, match="added before"):
            history.add("up", {"node": ""}, Scrapes([START]), 1)
        with pytest.raises(ValueError, match="2 values for 1 scrapes"):
            history.add("down", {}, Scrapes([START]), [1, 2])
