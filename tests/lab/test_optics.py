"""The optics collector and `decode optics`, through a real kernel and against ethtool."""

import json
import re

import pytest

import eeprom_images as images
from eeprom_images import at, milliwatts
from harness import REPOSITORY, promtool_remarks
from lab import wait_until
from lab_daemon import LabDaemon, command, one_pass, status
from page import Page

ONLY_RAILS = ("--collectors=optics", "--set=netdevs.include=rail?", "--set=netdevs.exclude=e?")
DAEMON = (*ONLY_RAILS, "--interval=300ms", "--set=optics.lock_budget=1m")  # emulation is slow
OFTEN = (*DAEMON, "--set=optics.interval=100ms")
SELDOM = (*DAEMON, "--set=optics.interval=1h")
WITHOUT_NET_ADMIN = "setpriv --bounding-set -net_admin --inh-caps -net_admin"

RX_POWER = "fabric_optics_receive_power_watts"
RX_MARGIN = "fabric_optics_receive_margin_decibels"
REQUESTS = "fabric_optics_requests_total"

# The words of `ethtool -m` for a reading and for its thresholds; our name and unit; how many of
# ethtool's units that is; and the last digit that ethtool prints.
ETHTOOL_QUANTITIES = [
    ("Module temperature", "Module temperature", "temperature", "celsius", 1, 0.01),
    ("Module voltage", "Module voltage", "voltage", "volts", 1, 1e-4),
    ("Laser (?:tx )?bias current", "Laser bias current", "bias", "amperes", 1e3, 1e-3),
    (
        "(?:Laser output|Transmit avg optical) power",
        "Laser output power",
        "transmit_power",
        "watts",
        1e3,
        1e-4,
    ),
    ("(?:Receiver|Rcvr) signal [^:(]*", "Laser rx power", "receive_power", "watts", 1e3, 1e-4),
]


def module_series(page):
    return [
        sample
        for sample in page.samples
        if sample.name.startswith("fabric_optics_") and sample.labels
    ]


def serial(page):
    return [sample.labels["serial"] for sample in page.select("fabric_optics_info")]


@pytest.mark.parametrize(
    "make, lanes",
    [
        (images.sfp, 1),
        (images.externally_calibrated_sfp, 1),
        (images.qsfp28, 4),
        (images.qsfp_dd, 4),
    ],
)
def test_readings_and_thresholds_equal_what_ethtool_prints(lab, nic, make, lanes):
    image = make()
    if make is images.qsfp_dd:
        # No bias multiplier: ethtool divides by it.
        image.put(at(1, 160), [0x07]).checksum(at(1, 130), at(1, 255))
    nic.cage.insert(image)
    printed = lab.run("ethtool -m rail0")
    page = one_pass(lab, *ONLY_RAILS)

    def printed_values(words):
        return re.findall(rf"^\s*{words}\s*(?:\(Channel \d\))?\s*: (\S+)", printed, re.M)

    info = page.one("fabric_optics_info").labels
    for words, label in {"name": "vendor", "PN": "part_number", "SN": "serial"}.items():
        assert [info[label]] == printed_values(f"Vendor {words}")
    for reading, limit, name, unit, factor, digit in ETHTOOL_QUANTITIES:
        ours = [sample.value * factor for sample in page.select(f"fabric_optics_{name}_{unit}")]
        theirs = [float(value) for value in printed_values(reading)[:lanes]]
        assert theirs and ours == pytest.approx(theirs, abs=digit), name
        thresholds = page.by("level", f"fabric_optics_{name}_threshold_{unit}")
        assert len(thresholds) == 4
        for level, value in thresholds.items():
            [shown] = printed_values(f"{limit} {level.replace('_', ' ')} threshold")
            assert value * factor == pytest.approx(float(shown), abs=digit), (name, level)


def test_a_module_is_joined_to_its_rdma_port_under_names_that_promtool_accepts(lab, nic):
    device = nic.add_soft_roce(2)
    nic.cage.insert(images.qsfp_dd_with_vdm())
    page = one_pass(lab, "--collectors=optics")
    keys = {"device": device, "port": 1, "netdev": "rail0"}
    assert page.value("fabric_optics_pre_fec_error_ratio", side="media", lane=1, **keys) == 2.4e-6
    assert page.value("fabric_optics_receive_snr_decibels", lane=2, **keys) == 21.5
    assert page.value("fabric_optics_bias_amperes", lane=1, **keys) == 0.16
    assert [remark for remark in promtool_remarks(page) if "optics" in remark] == []


def test_a_second_bank_is_read(lab, nic):
    image = images.qsfp_dd().put(at(1, 142), [0x01]).checksum(at(1, 130), at(1, 255))
    nic.cage.insert(image)
    nic.cage.write(128, image[at(0x11, 128) :], page=0x11, bank=1)
    nic.cage.write(186, milliwatts(0.5), page=0x11, bank=1)
    power = one_pass(lab, *ONLY_RAILS).by("lane", RX_POWER)
    assert sorted(map(int, power)) == [1, 2, 3, 4, 9, 10, 11, 12]
    assert (power["1"], power["9"]) == (1.3e-3, 0.5e-3)


def test_a_lane_that_is_dimmed_while_the_daemon_runs_shows(lab, nic):
    nic.cage.insert(images.qsfp_dd())
    daemon = LabDaemon(lab, *OFTEN)
    assert daemon.scrape().value(RX_MARGIN) == pytest.approx(10)

    nic.cage.write(190, milliwatts(0.05), page=0x11)
    page = daemon.scrape_until(lambda page: page.value(RX_POWER, lane=3) == 5e-5, "a dim lane")
    assert page.value(RX_MARGIN) == pytest.approx(-3.01, abs=0.01)

    nic.cage.write(190, milliwatts(0), page=0x11)
    page = daemon.scrape_until(lambda page: page.value(RX_POWER, lane=3) == 0, "a dark lane")
    assert page.value(RX_MARGIN) == pytest.approx(-30)


@pytest.mark.parametrize(
    "make, latched, once",
    [
        (images.qsfp28, {0: range(3, 22)}, [3]),
        (
            images.qsfp_dd_with_vdm,
            {0: range(8, 12), 0x11: range(134, 154), 0x2C: range(256)},
            [1, 2, 0x20],
        ),
    ],
)
@pytest.mark.parametrize("access", ["paged", "ioctl"])
def test_latched_flags_are_never_read_and_constant_pages_once(
    lab, nic, make, latched, once, access
):
    nic.cage.insert(make())
    nic.cage.set_access(access)
    page = LabDaemon(lab, *OFTEN).scrape_after_passes(3, "optics")
    assert page.value("fabric_optics_temperature_celsius")

    for number, offsets in latched.items():
        assert nic.cage.bytes_read(page=number).isdisjoint(offsets)
    pages = [read.page for read in nic.cage.reads() if read.offset == 128]
    reachable = [number for number in once if access == "paged" or number <= 3]
    assert [pages.count(number) for number in reachable] == [1] * len(reachable)
    assert sum(read.offset == 0 for read in nic.cage.reads()) > 3


def test_between_intervals_only_a_carrier_change_has_the_module_read(lab, nic):
    nic.cage.insert(images.qsfp28("Q0001"))
    daemon = LabDaemon(lab, *SELDOM)
    nic.cage.insert(images.qsfp28("Q0002").put(at(3, 178), milliwatts(0.005)))
    page = daemon.scrape_after_passes(3, "optics")
    assert serial(page) == ["Q0001"]
    assert page.value(REQUESTS) == nic.requests()["module_page"] == 12

    nic.set_carrier(False)
    nic.set_carrier(True)
    page = daemon.scrape_until(lambda page: serial(page) == ["Q0002"], "the new module")
    assert page.value(RX_MARGIN) == pytest.approx(20)


@pytest.mark.parametrize("access", ["legacy", "ioctl"])
def test_without_pages_the_flat_view_gives_all_that_it_reaches(lab, make_nic, access):
    cages = [make_nic(f"rail{number}").cage for number in range(3)]
    for cage, image in zip(cages, [images.sfp(), images.qsfp28(), images.qsfp_dd()]):
        cage.insert(image)
    paged = module_series(one_pass(lab, *ONLY_RAILS))
    for cage in cages:
        cage.set_access(access)
    done = lab.attempt(command("metrics", *ONLY_RAILS))

    def is_on_page_11h(sample):
        return sample.labels["netdev"] == "rail2" and (
            "lane" in sample.labels or "margin" in sample.name
        )

    assert module_series(Page(done.stdout)) == [s for s in paged if not is_on_page_11h(s)]
    assert "rail2: its driver does not read page 11h" in done.stderr


def refuse_modules(nic):
    nic.refuse("module_page")
    nic.refuse("module_info")


BAD_INPUTS = {
    "no module answers: input/output error; the cage is empty": lambda nic: nic.cage.pull(),
    "the memory is blank (0xFF)": lambda nic: nic.cage.insert(b"\xff" * 640),
    "unknown identifier 0x7E": lambda nic: nic.cage.write(0, b"\x7e"),
    "its driver does not read modules": refuse_modules,
    "permission denied; reading a module needs CAP_NET_ADMIN": None,
}


@pytest.mark.parametrize("reason", BAD_INPUTS)
def test_bad_input_gives_its_reason_once_and_no_number(lab, nic, reason):
    nic.cage.insert(images.qsfp28())
    prefix = ""
    if spoil := BAD_INPUTS[reason]:
        spoil(nic)
    else:
        prefix = WITHOUT_NET_ADMIN
    daemon = LabDaemon(lab, *OFTEN, prefix=prefix)
    assert module_series(daemon.scrape_after_passes(4, "optics")) == []
    assert daemon.log().count(f"rail0: {reason}") == 1
    assert f"rail0: {reason}" in lab.run(f"{prefix} {command('status', *ONLY_RAILS)}")


def test_an_empty_cage_is_left_alone_until_its_carrier_changes(lab, nic):
    daemon = LabDaemon(lab, *SELDOM)
    assert daemon.scrape_after_passes(5, "optics").value(REQUESTS) == 2
    nic.cage.insert(images.passive_copper())
    nic.set_carrier(False)
    page = daemon.scrape_until(lambda page: serial(page) == ["D0001"], "the cable")
    assert {sample.name for sample in module_series(page)} == {
        "fabric_optics_info",
        "fabric_optics_checksum_valid",
    }


def test_a_module_pulled_in_the_middle_of_a_reading_takes_its_series_along(lab, nic):
    nic.cage.insert(images.qsfp_dd("C0001"))
    daemon = LabDaemon(lab, *SELDOM)
    nic.cage.pull(after_reads=4)
    nic.set_carrier(False)
    daemon.process.wait_for_output("rail0: no module answers")
    assert daemon.log().count("rail0: the module stopped answering while it was being read") == 1
    assert module_series(daemon.scrape_fresh("optics")) == []

    nic.cage.insert(images.qsfp_dd("C0002"))
    nic.set_carrier(True)
    daemon.scrape_until(lambda page: serial(page) == ["C0002"], "its successor")


def test_a_bad_checksum_and_nonsense_thresholds_are_flagged_and_the_readings_kept(lab, nic):
    nic.cage.insert(images.qsfp_dd().put(at(2, 192), milliwatts(0, 4)))
    page = one_pass(lab, *ONLY_RAILS)
    assert page.value("fabric_optics_checksum_valid") == 0
    assert page.value(RX_POWER, lane=2) == 1e-3
    assert page.names().isdisjoint({RX_MARGIN, "fabric_optics_receive_power_threshold_watts"})
    shown = json.dumps(status(lab, *ONLY_RAILS))
    assert "checksum at byte 255 of page 02h" in shown
    assert "thresholds for receive power are out of order" in shown


def test_slow_drivers_are_read_in_turn_and_none_is_starved(lab, make_nic):
    nics = [make_nic(f"rail{number}") for number in range(2)]
    for nic in nics:
        nic.cage.insert(images.qsfp28())
    daemon = LabDaemon(lab, *OFTEN, "--set=optics.lock_budget=100ms")
    for nic in nics:
        nic.delay("module_page", 0.05)
    daemon.process.wait_for_output("too slowly for optics.lock_budget")
    for nic in nics:
        nic.cage.write(34, milliwatts(0.2))
    for nic in nics:
        daemon.scrape_until(
            lambda page: page.value(RX_POWER, netdev=nic.name, lane=1) == 2e-4, nic.name
        )
    assert daemon.scrape().value("fabric_optics_budget_exhausted_total") > 0


def test_the_module_that_has_waited_longest_is_read_first(lab, make_nic):
    nics = [make_nic(f"rail{number}") for number in range(4)]
    for nic in nics:
        nic.cage.insert(images.qsfp28())
        nic.delay("module_page", 0.035)
    # A pass affords one module, which is not due on the next pass, but on the one after.
    pace = "--interval=500ms", "--set=optics.interval=700ms", "--set=optics.lock_budget=100ms"
    LabDaemon(lab, *ONLY_RAILS, *pace)

    def readings():
        return [(nic.requests()["module_page"] - 12) // 3 for nic in nics]

    wait_until(lambda: max(readings()) >= 4, "four further readings of one module")
    assert min(readings()) >= 3


def test_without_a_netdev_optics_is_unsupported_as_link_is(lab):
    flags = ("--collectors=link,optics", "--set=netdevs.exclude=*")
    assert lab.attempt(command("metrics", *flags)).stderr.count("no RDMA port has a netdev") == 2


def test_the_shipped_unit_may_read_modules_either_way(systemd_lab, service, make_nic):
    for name, access in ("rail0", "paged"), ("rail1", "ioctl"):
        cage = make_nic(name).cage
        cage.insert(images.qsfp28())
        cage.set_access(access)
    service.start('netdevs: {include: ["rail?"]}')
    assert service.scrape().by("netdev", RX_POWER, lane=3) == {"rail0": 5e-4, "rail1": 5e-4}


def decode_in_guest(lab, script):
    return json.loads(lab.run(f"({script}) | {command('decode', 'optics', '-', '--json')}"))


@pytest.mark.parametrize("form", ["raw", "hex"])
def test_what_ethtool_dumps_is_decoded(lab, nic, form):
    for image, watts in (images.sfp(), [2.5e-4]), (images.qsfp28(), [1e-3, 8e-4, 5e-4, 9e-4]):
        nic.cage.insert(image)
        module = decode_in_guest(lab, f"ethtool -m rail0 {form} on")
        assert [lane["rx_power_watts"] for lane in module["lanes"]] == watts
        assert module["notes"] == []


def test_the_command_that_a_note_suggests_completes_a_cmis_dump(lab, nic):
    nic.cage.insert(images.qsfp_dd())
    first = "ethtool -m rail0 hex on"
    [note] = decode_in_guest(lab, first)["notes"]
    second = note[note.index("ethtool") :].replace("DEV", "rail0")
    module = decode_in_guest(lab, f"{first}; echo '# {second}'; {second}")
    assert [lane["rx_power_watts"] for lane in module["lanes"]] == [1.3e-3, 1e-3, 1.1e-3, 1.2e-3]
    assert module["notes"] == []


def test_the_manuals_loop_dumps_a_cmis_module_whose_driver_refuses_the_plain_dump(lab, nic):
    nic.cage.insert(images.qsfp_dd())
    nic.refuse("module_info")
    manual = (REPOSITORY / "docs/collectors/optics.md").read_text()
    [loop] = re.findall(r"^for part .*?^done", manual, re.M | re.S)
    module = decode_in_guest(lab, loop.replace("eth0", "rail0"))
    assert (len(module["lanes"]), module["notes"]) == (4, [])
