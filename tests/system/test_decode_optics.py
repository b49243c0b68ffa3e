"""`fabricscope decode optics`, on the project's own modules and on FBOSS's."""

import json
import re
import subprocess
import textwrap

import pytest

import eeprom_images as images
from eeprom_images import at, ethtool_hex
from harness import BINARY, fabricscope


@pytest.fixture
def decode(tmp_path):
    def run(dump, *flags, status=0):
        file = tmp_path / "dump"
        file.write_bytes(dump.encode() if isinstance(dump, str) else dump)
        return fabricscope("decode", "optics", file, *flags, status=status)

    return run


@pytest.fixture
def decoded(decode):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return lambda dump: json.loads(decode(dump, "--json").stdout, parse_constant=refuse)


def test_json_has_the_fixed_fields_in_base_units(decoded):
    module = decoded(images.qsfp_dd())
    assert [module[key] for key in ("vendor", "part_number", "serial")] == [
        "ACME",
        "QDD-DR4",
        "C0001",
    ]
    assert (module["temperature_celsius"], module["voltage_volts"]) == (55, 3.3)
    fields = ("lane", "bias_amperes", "tx_power_watts", "rx_power_watts")
    assert [[lane[field] for field in fields] for lane in module["lanes"]] == [
        [1, 0.160, 0.0020, 0.0013],
        [2, 0.162, 0.0021, 0.0010],
        [3, 0.164, 0.0022, 0.0011],
        [4, 0.166, 0.0023, 0.0012],
    ]
    assert module["worst_rx_margin"] == {"lane": 2, "db": pytest.approx(10)}
    assert module["notes"] == []


def test_the_table_is_in_dbm_and_names_the_lanes_beyond_a_threshold(decode):
    dim = images.qsfp_dd().put(at(0x11, 188), images.milliwatts(0.15, 0))
    text = decode(dim).stdout
    rows = [" ".join(line.split()) for line in text.splitlines()]
    assert "1 activated 160.00 3.01 10.00 1.14 11.14" in rows[7]
    assert rows[8].endswith("-8.24 1.76 rx power low warning")
    assert rows[9].endswith("dark -30.00 rx power low alarm")
    assert "rx power dBm -10.00 -6.99 4.77 6.02" in rows
    assert "rx -30.00 dB on lane 3" in text


def test_darkness_is_zero_watts_and_never_infinite(decoded):
    lane = decoded(images.qsfp28().put(34, bytes(2)))["lanes"][0]
    assert (lane["rx_power_watts"], lane["rx_power_dbm"]) == (0, None)
    assert lane["rx_margin_db"] == pytest.approx(-26.99, abs=0.01)


def test_nonsense_thresholds_raise_no_alarm(decode, decoded):
    image = images.qsfp28().put(at(3, 176), images.milliwatts(0, 3.4, 0, 1.7))
    text = decode(image).stdout
    assert not re.search(r"inf\b|nan\b|rx power|RX MARGIN|BEYOND", text)
    assert "the thresholds for receive power are out of order" in text
    assert decoded(image)["worst_rx_margin"] is None


def test_a_lane_that_is_switched_off_has_no_margin_and_no_alarm(decode, decoded):
    image = images.qsfp_dd().put(at(0x11, 128), [0x11] * 4).put(at(0x11, 154), bytes(48))
    text = decode(image).stdout
    assert "deactivated" in text and not re.search("low alarm|MARGIN|BEYOND", text)
    lanes = decoded(image)["lanes"]
    assert [(lane["tx_margin_db"], lane["rx_margin_db"]) for lane in lanes] == [(None, None)] * 4


@pytest.mark.parametrize("name", ["Cmis200G", "Cmis400GLr4", "Cmis2x400GFr4"])
def test_a_real_modules_placeholder_for_an_alarm_gives_no_margin(decoded, shared_data, name):
    folder = shared_data / "eeprom" / name
    module = decoded(images.from_pages(folder))
    assert module["worst_rx_margin"] is None and module["worst_tx_margin"]
    assert "receive power is a placeholder" in " ".join(module["notes"])


def test_passive_copper_has_an_identity_and_no_readings(decoded):
    cable = decoded(images.passive_copper())
    assert (cable["serial"], cable["media"]) == ("D0001", "passive_copper")
    assert (cable["temperature_celsius"], cable["voltage_volts"], cable["lanes"]) == (
        None,
        None,
        [],
    )


def test_a_hostile_name_stays_text(decode, decoded):
    image = images.qsfp28().put(148, b'\x1b[2J"\xff\n\\')
    assert "\x1b" not in decode(image).stdout
    assert decoded(image)["vendor"] == r'\x1b[2J"\xff\x0a' + "\\"


TICKET_FORMS = {
    "as printed": lambda text: text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "BOM": lambda text: "\ufeff" + text,
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16BE without a BOM": lambda text: text.encode("utf-16-be"),
    "upper case": str.upper,
    "indented": lambda text: textwrap.indent(text.expandtabs(), "    "),
    "between prompts": lambda text: f"\x1b[1mgpu:~#\x1b[0m ethtool -m eth0 hex on\n{text}gpu:~# ",
    "quoted in a mail": lambda text: "See page 2, José:\n" + textwrap.indent(text, "> "),
    "coloured by grep": lambda text: text.replace("11 08", "\x1b[01;31m\x1b[K11\x1b[m\x1b[K 08"),
    "from a serial console": lambda text: text.replace("\n", "\r\0\n"),
    "fenced": lambda text: f"```{text.strip()}```",
    "no-break spaces": lambda text: text.replace(" ", "\u00a0"),
    "double-spaced, no heading": lambda text: text.split("\n", 2)[2].replace("\n", "\n\n"),
    "on one line": lambda text: " ".join(text.split()),
    "time-stamped": lambda text: textwrap.indent(text, "2025-01-02T03:04:05Z gpu17: "),
}


@pytest.mark.parametrize("form", TICKET_FORMS)
def test_hex_from_a_ticket_reads_like_the_raw_bytes(decoded, form):
    image = images.qsfp28()
    assert decoded(TICKET_FORMS[form](ethtool_hex(image))) == decoded(image)


def test_a_dump_can_be_piped_in(decoded):
    image = images.sfp()
    output = subprocess.check_output([BINARY, "decode", "optics", "-", "--json"], input=image)
    assert json.loads(output) == decoded(image)


@pytest.mark.parametrize(
    "dump, reason",
    [
        (b"", "the file is empty"),
        (b"\xff" * 640, "the memory is blank (0xFF)"),
        (ethtool_hex(b"\xff" * 256), "the memory is blank (0xFF)"),
        (images.qsfp28()[:100], "too short: SFF-8636 needs bytes 0 to 223"),
        (images.qsfp28().put(0, [0x7E]), "unknown identifier 0x7E"),
        (ethtool_hex(images.qsfp28()).replace("0x0010:\t\t00", "0x0010:\t\t0O"), "line 4: "),
        ("\tIdentifier      : 0x11 (QSFP28)\n", "make the dump with `ethtool -m DEV hex on`"),
        ("netlink error: Input/output error\n", 'no line like "0x0000: 11 08 ..."'),
        (images.qsfp28().decode("latin-1").encode("utf-16"), "saved as UTF-16"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 60 else "",
)
def test_a_bad_dump_gives_its_name_the_reason_and_no_number(decode, dump, reason):
    done = decode(dump, "--json", status=2)
    assert "dump: " in done.stderr and reason in done.stderr
    assert done.stdout == ""


def test_a_file_that_is_not_there_is_named(tmp_path):
    assert (
        "absent: no such file"
        in fabricscope("decode", "optics", tmp_path / "absent", status=2).stderr
    )


# FBOSS's name for each interface, and SFF-8024's. A CMIS cable goes by its host side.
INTERFACES = {
    "LR_10G": "10GBASE-LR",
    "BASE_T_10G": "10GBASE-T",
    "CWDM4_100G": "100G-CWDM4",
    "CR4_100G": "100GBASE-CR4",
    "FR1_100G": "100GBASE-FR1",
    "CR4_200G": "200GBASE-CR4",
    "FR4_200G": "200GBASE-FR4",
    "LR4_400G_10KM": "400G-LR4-10",
    "DR4_400G": "400GBASE-DR4",
    "CR8_400G": "400G-CR8",
    "FR4_2x400G": "2x400GBASE-FR4",
    "DR4_2x400G": "2x400GBASE-DR4",
    "DR4_2x800G": "2x800GBASE-DR4",
    "ZR_800G": "800ZR+",
    "CR8_800G": "800GAUI-8",
}
# FBOSS's name for a quantity; ours, our unit, and how many of FBOSS's units that is.
QUANTITIES = {
    "temp": ("temperature", "celsius", 1),
    "vcc": ("voltage", "volts", 1),
    "tx_bias": ("bias", "amperes", 1000),
    "tx_pwr": ("tx_power", "watts", 1000),
    "rx_pwr": ("rx_power", "watts", 1000),
}


def our_word(theirs):
    for quantity, (ours, *_) in QUANTITIES.items():
        theirs = theirs.replace(quantity, ours)
    return theirs.replace("warn", "warning")


def in_fboss_terms(module, key, wanted):
    """The value of `key` in expected.json, from our JSON. `wanted` only says which parts."""

    def scaled(value, factor):
        return pytest.approx(value * factor, rel=1e-9)

    def lanes(field):
        return [scaled(lane[field], 1000) for lane in module["lanes"]]

    def threshold(quantity, level):
        name, unit, factor = QUANTITIES[quantity]
        return scaled(module["thresholds"][f"{name}_{unit}"][our_word(level)], factor)

    def module_flag(quantity, level):
        return int(our_word(f"{quantity}_{level}") in module["flags"])

    def lane_flag(name):
        raised = module["flags"].get(our_word(name), [])
        return [int(lane["lane"] in raised) for lane in module["lanes"]]

    def nested(value_of):
        return {name: {level: value_of(name, level) for level in wanted[name]} for name in wanted}

    renamed = {
        "vendor_name": "vendor",
        "temperature_c": "temperature_celsius",
        "vcc_v": "voltage_volts",
        "cmis_revision": "standard_revision",
    }
    derived = {
        "media_interface": lambda: {v: k for k, v in INTERFACES.items()}[module["interface"]],
        "tx_bias_ma": lambda: lanes("bias_amperes"),
        "tx_power_mw": lambda: lanes("tx_power_watts"),
        "rx_power_mw": lambda: lanes("rx_power_watts"),
        "rx_snr_db": lambda: [observable["value"] for observable in module["observables"]],
        "thresholds": lambda: nested(threshold),
        "module_flags": lambda: nested(module_flag),
        "lane_flags": lambda: {name: lane_flag(name) for name in wanted},
    }
    return derived[key]() if key in derived else module[renamed.get(key, key)]


def test_the_modules_of_fboss_decode_to_all_that_its_tests_assert(decoded, shared_data):
    expected = json.loads((shared_data / "eeprom/expected.json").read_text())
    assert len(expected) == 18
    for name, facts in expected.items():
        facts.pop("upstream_test", None)
        module = decoded(images.from_pages(shared_data / "eeprom" / name))
        assert {key: in_fboss_terms(module, key, facts[key]) for key in facts} == facts, name
