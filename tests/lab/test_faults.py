"""Faults in nodes that were healthy, as `check`, `why`, the alerts and the dashboards tell them."""

import json
import subprocess
import time

import pytest

import dashboards
import lab_rig
from eeprom_images import at, milliwatts
from harness import BINARY, fabricscope
from lab import wait_until
from lab_faults import FAULTS
from lab_loss import MIDDLE_OF_SEND, losing
from lab_rig import FAR_DEVICE, JOB, SWITCH
from prometheus import Prometheus

# These last until they are mended. The finding of a single event, such as a flap, is exported for
# six seconds, and Prometheus misses it if the emulator is held up for as long.
ON_EVERY_CHANGE = {"swapped_cables", "hot_module"}
ROWS = [
    pytest.param(one, id=one.name, marks=() if one.name in ON_EVERY_CHANGE else pytest.mark.release)
    for one in FAULTS
]


@pytest.fixture(scope="module")
def rig(lab):
    with lab_rig.rig(lab) as made:
        yield made


@pytest.fixture(scope="module")
def prometheus(rig, tmp_path_factory):
    with Prometheus(tmp_path_factory.mktemp("prometheus"), [], hold="4s") as server:
        server.scrape({"node-a": rig.lab.port, "node-b": rig.lab.second_port})
        server.wait_for("count(fabric_node_info) == 2")
        yield server


def await_scrape(prometheus):
    """Until it has scraped node-a anew. Returns the time."""
    prometheus.wait_for(f'timestamp(fabric_node_info{{node="node-a"}}) > {time.time()}')
    return time.time()


def why(prometheus, subject, since):
    words = ["why", "--json", f"--prometheus={prometheus.url}", subject]
    words += [f"--since={since:.3f}", f"--at={time.time() + 1:.0f}"]
    done = subprocess.run([BINARY, *words], capture_output=True, text=True)
    print(done.stdout, done.stderr)
    return json.loads(done.stdout)


def test_a_healthy_node_with_old_errors_and_traffic_gives_no_finding(rig, prometheus):
    rig.await_health()
    since = await_scrape(prometheus)
    start = time.monotonic()
    rig.lab.write_messages(rig.rails[0].device, FAR_DEVICE, messages=10)
    rig.await_passes()
    status, verdict = rig.check(start)
    assert (status, verdict["status"], verdict["findings"]) == (0, "ok", [])
    assert rig.daemon.scrape().value("fabric_link_crc_errors_total", netdev="rail0") > 0
    await_scrape(prometheus)
    assert why(prometheus, f"--slurm-job={JOB}", since)["cause"] == "clean"
    assert prometheus.query('ALERTS{severity="page"}') == []


def test_a_job_on_a_dim_lossy_link_pages_and_why_names_the_module(rig, prometheus):
    sick = rig.rails[2]
    where = {"node": "node-a", "device": sick.device, "switch": SWITCH}
    where["switch_port"] = rig.switch.port_of(sick.nic)

    def pages():
        sick.count(rx_corrected_bits_phy=10**8, rx_crc_errors_phy=5)
        # With every `for` alike, the page for unexplained loss can come first, and must then go.
        firing = prometheus.query('ALERTS{severity="page", alertstate="firing"}')
        return {page.labels["alertname"] for page in firing} == {"FabricJobOnBadLink"} and firing

    with rig.job("4712", [rig.rails[0], sick]):
        prometheus.wait_for('count(device:fabric_job:info{owner="slurm:4712"}) == 4')
        since = await_scrape(prometheus)
        sick.nic.cage.insert(sick.module().put(at(0x11, 190), milliwatts(0.12)))
        with losing(rig.lab, sick.nic.peer, range(0, 20_000, 40), MIDDLE_OF_SEND):
            [page] = wait_until(pages, "the link's page alone", every=1)
            answer = why(prometheus, "--slurm-job=4712", since)
            words = ["why", f"--prometheus={prometheus.url}", "--slurm-job=4712"]
            text = fabricscope(*words, f"--since={since:.3f}", status=1).stdout
            print(text)
            chosen = {"owner": "slurm:4712", "node": "node-a", "device": sick.device}
            has_data = {
                panel.title: any([dashboards.run(prometheus, query) for query in panel.queries])
                or panel.may_be_empty
                or not panel.needs <= {"link", "optics", "neighbors", "owners", "checks", "probe"}
                for panel in dashboards.panels(prometheus, **chosen)
            }
    sick.restore()

    assert (where | {"slurm_job": "4712"}).items() <= page.labels.items()
    expected = where | {"cause": "link", "module_serial": sick.serial}
    assert expected.items() <= answer["causes"][0].items()
    assert [job["slurm_job"] for job in answer["causes"][0]["other_jobs"]] == [JOB]
    assert sick.serial in text and where["switch_port"] in text
    assert len(has_data) > 20 and [title for title in has_data if not has_data[title]] == []


@pytest.mark.parametrize("fault", ROWS)
def test_the_fault_is_the_only_finding_and_the_first_cause(rig, prometheus, fault):
    rail = rig.rails[FAULTS.index(fault) % len(rig.rails)]
    rig.await_health()
    since, start = await_scrape(prometheus), time.monotonic()
    with fault.during(rig, rail):
        try:
            wait_until(lambda: rig.check(start)[1]["findings"], "a finding", every=1)
            rig.await_passes()
            exported = f'fabric_check_finding{{check="{fault.check}"}}'
            prometheus.wait_for(f"max_over_time(timestamp({exported})[1m:1s]) > {since}")
        finally:
            status, verdict = rig.check(start)
            answer = why(prometheus, "--node=node-a", since)
    print(*verdict["findings"], sep="\n")
    [finding] = verdict["findings"]

    assert (finding["check"], answer["cause"]) == (fault.check, fault.cause)
    assert answer["causes"][0]["device"] == finding["device"]
    assert status == {"warning": 1, "critical": 2}[finding["severity"]]
    assert finding["evidence"] and finding["next"]
    if fault.on_infiniband:
        assert finding["device"] == rig.infiniband.name
        return
    if fault.check == "swapped_cables":
        assert rail.nic.name in finding["evidence"]
        [rail] = [each for each in rig.rails if each.device == finding["device"]]
    else:
        assert (finding["switch"], finding["switch_port"]) == (SWITCH, rig.switch.port_of(rail.nic))
    assert (finding["device"], finding["netdev"]) == (rail.device, rail.nic.name)
    assert (finding["module_serial"], finding["cable_label"]) == (rail.serial, rail.label)
    assert f"job {JOB}" in finding["owners"] and "fabricscope" not in finding["owners"]
