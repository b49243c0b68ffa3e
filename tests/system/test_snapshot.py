"""`snapshot`, `decode snapshot` and `diff`, on synthetic trees and on the stored version 1."""

import gzip
import json
import os
import re
import subprocess
import time
import uuid

import pytest

from harness import BINARY, REPOSITORY, fabricscope, make_node, put
from lab import wait_until
from snapshots import QUICK, diff, loaded, sealed, take, written

TIME = "timestamp_seconds"
VERSION_1 = REPOSITORY / "tests/system/snapshot-version-1.json"
WHOLE = VERSION_1.read_bytes()
BODY = WHOLE[: WHOLE.rindex(b'"sha256"')]
SYMBOLS = "fabric_rdma_symbol_errors_total"


@pytest.fixture
def node(tmp_path):
    return make_node(tmp_path / "sys", 2)


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


def changes(difference, kind):
    return [change for change in difference["changes"] if change["kind"] == kind]


def test_it_saves_a_new_file_that_the_documented_commands_verify(node, out, monkeypatch):
    monkeypatch.chdir(out)
    flags = ["--sysfs", node, "--window=50ms", "--node-name=../gpu 1", "--note=rail 3 \x1b[2J"]
    receipt = json.loads(fabricscope("snapshot", *flags, "--json").stdout)
    [path] = out.iterdir()
    assert re.fullmatch(r"snapshot-\.\._gpu_1-\d{8}T\d{6}Z-[0-9a-f]{8}\.json", path.name)
    snapshot = loaded(path)
    assert (receipt["path"], receipt["sha256"]) == (path.name, snapshot["sha256"])
    assert uuid.UUID(snapshot["run_id"]).version == 4
    assert (snapshot["note"], snapshot["collected_by"]) == ("rail 3 \x1b[2J", "command")
    assert "\x1b" not in fabricscope("decode", "snapshot", path).stdout
    assert "\x1b" not in fabricscope("diff", path, path).stdout

    page = (REPOSITORY / "docs/snapshots.md").read_text()
    by_hand = re.findall(r"^(?:head|jq) .*FILE.*", page, re.M)
    printed = [
        subprocess.check_output(line.replace("FILE", path.name), shell=True, text=True)
        for line in by_hand
    ]
    assert printed[0].split()[0] == printed[1].strip() == snapshot["sha256"]
    assert "mlx5_1" in printed[-1]


def test_every_source_is_read_twice_however_short_the_window(tmp_path, out):
    node = make_node(tmp_path / "sys", 8)
    for number in range(5):
        fabricscope("snapshot", "--sysfs", node, "--window=10ms", "--output", out / str(number))
        assert loaded(out / str(number))["evidence"]["settled"]


def test_counts_keep_all_their_bits(node, out):
    put(node, "mlx5_0", "ports/1/counters/port_rcv_packets", 2**64 - 9)
    first = take(node, out / "a")
    put(node, "mlx5_0", "ports/1/counters/port_rcv_packets", 2**64 - 2)
    second = take(node, out / "b")
    assert 2**64 - 9 in [series["points"][0][1] for series in loaded(first)["history"]["series"]]
    [change] = diff(first, second)["changes"]
    assert (change["before"], change["after"], change["rise"]) == (2**64 - 9, 2**64 - 2, 7)


def test_it_replaces_a_file_only_when_forced_and_leaves_no_draft(node, out):
    flags = ["snapshot", "--sysfs", node, "--window=50ms", *QUICK, "--output"]
    (out / "mine").write_text("precious")
    (out / "dangling").symlink_to("nowhere")
    os.mkfifo(out / "pipe")
    assert "--force replaces it" in fabricscope(*flags, out / "mine", status=2).stderr
    assert "exists" in fabricscope(*flags, out / "dangling", status=2).stderr
    assert "not a plain file" in fabricscope(*flags, out / "pipe", "--force", status=2).stderr
    assert "no such file" in fabricscope(*flags, out / "absent/a", status=2).stderr

    limited = ["prlimit", "--fsize=4096", BINARY, *flags, out / "mine", "--force"]
    assert "file too large" in subprocess.run(limited, capture_output=True, text=True).stderr
    assert (out / "mine").read_text() == "precious"
    fabricscope(*flags, out / "mine", "--force")
    assert loaded(out / "mine")["node"] == "gpu01"
    assert sorted(os.listdir(out)) == ["dangling", "mine", "pipe"]


def test_from_a_daemon_it_has_the_past_and_not_the_token(node, out, start_daemon):
    token = out / "token"
    token.write_text("s3cret-t0ken")
    flags = ["--sysfs", node, "--interval=50ms", *QUICK, f"--set=http.bearer_token_file={token}"]
    url = start_daemon(*flags).url
    put(node, "mlx5_1", "ports/1/counters/symbol_error", 7)

    def symbol_errors():
        text = fabricscope("snapshot", "--url", url, "--token-file", token, "--output=-").stdout
        (out / "a").write_text(text)
        for series in loaded(out / "a")["history"]["series"]:
            if (series["name"], series["labels"].get("device")) == (SYMBOLS, "mlx5_1"):
                return {value for _, value in series["points"]}

    wait_until(lambda: symbol_errors() == {0, 7}, "both values in the history")
    assert loaded(out / "a")["collected_by"] == "daemon"
    assert "s3cret" not in (out / "a").read_text()


@pytest.mark.parametrize("version", [1, 2])
def test_every_version_opens_whole(version):
    path = VERSION_1.with_name(f"snapshot-version-{version}.json")
    stored = loaded(path)
    assert stored["version"] == version
    if version == 1:  # it left these out where they were null
        stored["verdict"]["findings"][0] |= {"node": None, "gpu": None}
    assert json.loads(fabricscope("decode", "snapshot", "--json", path).stdout) == stored["verdict"]
    shown = " ".join(fabricscope("decode", "snapshot", path).stdout.split())
    points = sum(len(series["points"]) for series in stored["history"]["series"])
    [trigger], finding = stored["triggers"], stored["verdict"]["findings"][0]
    for part in [
        stored["run_id"],
        stored.get("taken") or time.strftime("%FT%TZ", time.gmtime(stored[TIME])),
        f"trigger {trigger['check']}",
        f"series {len(stored['evidence']['observations'])} history {points} points",
        finding["evidence"],
        finding["module_serial"],
    ]:
        assert part in shown


def flipped(at):
    return WHOLE[:at] + bytes([WHOLE[at] ^ 1]) + WHOLE[at + 1 :]


def with_verdict(text):
    return sealed(re.sub(rb'(?m)^"verdict":.*', lambda _: b'"verdict":' + text + b",", BODY))


REFUSED = {
    "a bit": (lambda: flipped(len(WHOLE) // 2), "does not match its SHA-256 hash"),
    "a bit of the hash": (lambda: flipped(len(WHOLE) - 9), "does not match its SHA-256 hash"),
    "cut": (lambda: WHOLE[:-40], "not its SHA-256 hash, so it was cut off"),
    "cut at a line": (lambda: BODY, "cut off"),
    "cut at once": (lambda: WHOLE[:20], "is cut off"),
    "added to": (lambda: WHOLE + b"{}\n", "is damaged"),
    "crlf": (lambda: WHOLE.replace(b"\n", b"\r\n"), "CRLF"),
    "indented": (lambda: json.dumps(json.loads(WHOLE), indent=2).encode(), "rewritten"),
    "newer": (lambda: WHOLE.replace(b":1,", b":3,", 1), "is fabricscope-snapshot version 3"),
    "empty": (lambda: b"", "is empty"),
    "gzip": (lambda: gzip.compress(WHOLE), "gunzip it first"),
    "a map": ((REPOSITORY / "tests/system/topology/version-1.map").read_bytes, "not a snapshot"),
    "deep": (lambda: with_verdict(b"[" * 10**6), "nested deeper"),
    "wide": (lambda: with_verdict(b"{" + b'"a":1,' * 10**5 + b'"b":1}'), "more keys"),
    "long": (lambda: with_verdict(b"[" + b"0," * 5 * 10**6 + b"0]"), "more values"),
    "no verdict": (lambda: with_verdict(b"7"), "not a verdict"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_bad_file_is_refused_with_the_cause(case, out):
    content, cause = REFUSED[case]
    (out / "bad").write_bytes(content())
    done = fabricscope("diff", VERSION_1, out / "bad", status=2)
    assert f"{out}/bad: " in done.stderr and cause in done.stderr and done.stdout == ""


def test_a_huge_or_endless_file_is_refused_unread(out):
    (out / "huge").write_bytes(WHOLE)
    os.truncate(out / "huge", 2**40)
    for path, cause in [(out / "huge", "larger than"), ("/dev/zero", "not a"), (out, "directory")]:
        assert cause in fabricscope("decode", "snapshot", path, status=2).stderr


def test_diff_says_what_changed_the_gravest_first_in_either_order(tmp_path, out):
    node = make_node(tmp_path / "sys", 4)
    first = take(node, out / "a")
    assert fabricscope("diff", first, first).stdout.endswith("\nno change\n")
    put(node, "mlx5_0", "ports/1/counters/symbol_error", 12)
    put(node, "mlx5_1", "fw_ver", "28.40.1000")
    put(node, "mlx5_2", "ports/1/counters/port_rcv_data", 5)
    (node / "class/infiniband/mlx5_3").unlink()
    second = take(node, out / "b")

    difference = diff(first, second)
    found = [(it["kind"], it["device"]) for it in difference["changes"] if it["kind"] != "finding"]
    assert found == [
        ("device", "mlx5_3"),
        ("reset", "mlx5_2"),
        ("errors", "mlx5_0"),
        ("firmware", "mlx5_1"),
    ]
    apart = loaded(second)["evidence"][TIME] - loaded(first)["evidence"][TIME]
    assert difference["elapsed_seconds"] == pytest.approx(apart, abs=0.05)
    assert changes(difference, "errors")[0]["rise"] == 12
    assert "firmware: 28.39.1002 -> 28.40.1000" in fabricscope("diff", first, second).stdout

    backwards = diff(second, first)
    assert [note["kind"] for note in backwards["caveats"]] == ["swapped"]
    assert backwards["changes"] == difference["changes"]


def test_when_every_counter_rose_the_text_is_short_and_the_json_complete(node, out):
    earlier = loaded(take(node, out / "a"))
    earlier["history"]["series"] = []
    first = written(earlier, out / "a")
    later = loaded(first)
    later["uptime_seconds"] += 100
    later["evidence"][TIME] += 100
    for seen in later["evidence"]["observations"]:
        seen["last"] += 50 if "rise" in seen else 0
    second = written(later, out / "b")

    rises = diff(first, second)["changes"]
    assert len(rises) > 50 and {(it["rise"], it["per_second"]) for it in rises} == {(50, 0.5)}
    assert len(fabricscope("diff", first, second).stdout.splitlines()) < 35
    assert len(fabricscope("diff", "--all", first, second).stdout.splitlines()) > len(rises)
