"""The rules of docs/commands.md, held for all commands at once."""

import json
import os
import re
import signal
import subprocess
import uuid
from collections import defaultdict

import pytest

from harness import (
    BINARY,
    REPOSITORY,
    Daemon,
    fabricscope,
    flags_by_command,
    get,
    make_node,
    take_down,
)
from lab import free_port, wait_until

SAMPLES = REPOSITORY / "tests/system"
MAP = SAMPLES / "topology/version-1.map"
VERDICTS = {"check", "probe", "why"}
FILES = ["token", "ca", "cert", "key"]
# With what makes each ask its server once, and end.
ASK_A_DAEMON = {
    "check": "",
    "snapshot": "--output=-",
    "top": "",
    "drops": "",
    "label": "--once --dry-run --node-name=gpu01",
}
ASK_PROMETHEUS = {
    "why": "--node=gpu01",
    "topology discover": "",
    "topology export": f"--format=html --map={MAP}",
}


@pytest.fixture(autouse=True)
def outside_a_pod(monkeypatch):
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)


def having(flag):
    return {command for command, flags in flags_by_command().items() if flag in flags}


def failing(command, *words, status):
    done = fabricscope(*command.split(), *words, status=3 if command in VERDICTS else status)
    assert done.stdout == "" and done.stderr.startswith("fabricscope: "), done
    return done.stderr


def test_a_flag_takes_the_same_kind_of_value_in_every_command():
    values = defaultdict(set)
    for flags in flags_by_command().values():
        for flag, value in flags.items():
            assert re.fullmatch(r"-(-[a-z0-9]+)+", flag)
            values[flag].add(value)
    # `why` takes one subject where `drops` takes patterns, and a time as well as a duration.
    wider = {"--pod", "--workload", "--slurm-job", "--node", "--since"}
    assert {flag for flag, kinds in values.items() if len(kinds) > 1} == wider


def test_flags_come_in_whole_groups():
    assert having("--url") == set(ASK_A_DAEMON) <= having("--config") == having("--set")
    assert having("--prometheus") == {*ASK_PROMETHEUS, "drops"}
    for kind in FILES:
        assert having(f"--{kind}-file") == having("--url")
        assert having(f"--prometheus-{kind}-file") == having("--prometheus")
    assert having("--config-map") < having("--kubernetes-server")
    assert having("--state-dir") == having("--collectors") < having("--sysfs") < having("--config")
    assert having("--watch") | having("--limit") < having("--json")


def test_only_the_daemon_offers_to_listen_and_metrics_takes_its_flags(tmp_path):
    assert having("--listen") == having("--sflow-listen") == {"run"}
    listening = "--listen=127.0.0.1:0", "--sflow-listen=127.0.0.1:0"
    fabricscope("metrics", "--check-config", f"--sysfs={tmp_path}", *listening)
    assert set(flags_by_command()["run"]) - set(flags_by_command()["metrics"]) == {
        flag.partition("=")[0] for flag in listening
    }


def test_every_command_names_a_mistake_and_exits_by_the_table():
    for command in flags_by_command():
        assert '"--no-such-flag"' in failing(command, "--no-such-flag", status=2)


def test_every_duration_takes_days():
    tried = 0
    for command, flags in flags_by_command().items():
        for flag in (flag for flag, value in flags.items() if value == "DURATION"):
            # The file that is not there ends it, once the flags are read.
            end = "--config=/no/such" if "--config" in flags else "--config-map=/"
            assert "not a duration" not in failing(command, f"{flag}=1d", end, status=2)
            tried += 1
    assert tried > 15
    fabricscope("topology", "import", "--forget-after=1w2d", SAMPLES / "topology/links.csv")


def test_a_server_that_is_away_is_no_mistake_and_no_finding():
    away = f"http://127.0.0.1:{free_port()}"
    for flag, commands in ("--url", ASK_A_DAEMON), ("--prometheus", ASK_PROMETHEUS):
        for command, more in commands.items():
            said = failing(command, flag, away, *more.split(), status=1)
            assert f"{away}: cannot connect" in said


def test_every_command_finds_the_daemon_by_its_settings(tmp_path):
    listen = f"127.0.0.1:{free_port()}"
    (tmp_path / "ours").write_text("0123456789abcdef")
    (tmp_path / "wrong").write_text("fedcba9876543210")
    config = tmp_path / "config.yaml"
    config.write_text(f"listen: {listen}\nhttp:\n  bearer_token_file: {tmp_path}/ours\n")
    with Daemon("--config", config, "--listen", listen, "--sysfs", tmp_path, "--collectors=rdma"):
        for command, more in ASK_A_DAEMON.items():
            words = f"--config={config}", f"--token-file={tmp_path}/wrong", *more.split()
            assert f"{listen}: it wants its bearer token" in failing(command, *words, status=1)
        assert "flows is off" in failing("top", "--config", config, status=1)
        said = failing("check", "--config", config, "--daemon-verdict", status=1)
        assert "`collectors` must have `checks`" in said


def test_a_reader_that_has_gone_ends_a_command_in_silence(tmp_path):
    for words in ["manual"], ["metrics", "--reference"], ["topology", "export", "--map", MAP]:
        reader, writer = os.pipe()
        os.close(reader)
        done = subprocess.run([BINARY, *words], stdout=writer, stderr=subprocess.PIPE)
        os.close(writer)
        assert (done.returncode, done.stderr) == (-signal.SIGPIPE, b"")


@pytest.fixture(scope="module")
def documents(tmp_path_factory):
    """By command or route, of a node with a link that is down and a counter that is unreadable."""
    folder = tmp_path_factory.mktemp("alike")
    node = make_node(folder / "sys", 2)
    take_down(node, "mlx5_1")
    (node / "class/infiniband/mlx5_0/ports/1/counters/symbol_error").write_text("none\n")
    here = f"--sysfs={node}", "--interval=50ms", "--collectors=rdma,checks"
    saved = folder / "saved.json"

    def printed(*words, status=0):
        return json.loads(fabricscope(*words, "--json", status=status).stdout)

    with Daemon(*here, "--sflow-listen=127.0.0.1:0", "--set=checks.window=200ms") as daemon:
        wait_until(lambda: get(f"{daemon.url}/api/v1/checks").status == 200, "a verdict")
        url = f"--url={daemon.url}"
        found = {
            route: json.loads(get(f"{daemon.url}/api/v1/{route}").body)
            for route in ("rdma", "flows", "evidence", "history", "checks")
        }
        found["drops"] = printed("drops", url)
        found["check"] = printed("check", url, f"--state-dir={folder}", status=2)
        found["snapshot"] = printed("snapshot", url, f"--state-dir={folder}", f"--output={saved}")
    return found | {
        "the file": json.loads(saved.read_text()),
        "status": printed("status", *here),
        "probe": printed("probe", f"--sysfs={folder}", status=3),
        "diff": printed("diff", SAMPLES / "snapshot-version-1.json", saved),
        "topology": printed("topology", "import", MAP),
    }


def members(value):
    """Every key of ours with its value, at any depth: no label, host or domain is one."""
    if isinstance(value, list):
        for item in value:
            yield from members(item)
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield key, inner
            if key != "labels":
                by_name = key in ("hosts", "domains")
                yield from members(list(inner.values()) if by_name else inner)


def every(documents, name):
    return [value for key, value in members(list(documents.values())) if key == name]


def test_a_time_is_unix_seconds_and_its_key_says_so(documents):
    timed = set()
    for name, document in documents.items():
        for key, value in members(document):
            assert re.fullmatch(r"[a-z][a-z0-9_]*", key) and value != "", (name, key)
            assert not (isinstance(value, str) and re.match(r"\d{4}-\d\d-\d\dT", value)), (
                name,
                key,
            )
            if key.endswith("timestamp_seconds"):
                assert value is None or 1.7e9 < value < 5e9, (name, key)
                timed.add(name)
            assert not re.search(r"(taken|time|since|_at)$", key), (name, key)
    assert timed == {"evidence", "snapshot", "the file", "probe", "diff", "topology"}


def test_a_run_id_is_a_uuid(documents):
    found = every(documents, "run_id")
    assert len(found) == 5 and {str(uuid.UUID(one)) for one in found} == set(found)


@pytest.mark.parametrize(
    "name, keys",
    [
        ("problems", "reason message"),
        ("sources", "collector source state problems"),
        (
            "findings",
            "check severity scope node gpu device port netdev switch switch_port module_serial "
            "cable_label owners evidence next symptoms",
        ),
    ],
)
def test_a_list_has_the_same_objects_wherever_it_is(documents, name, keys):
    items = [item for found in every(documents, name) for item in found]
    assert len(items) > 3
    assert {" ".join(key for key in item if key != "peer") for item in items} == {keys}


def test_check_and_probe_print_a_finding_alike(tmp_path):
    (tmp_path / "class/infiniband").mkdir(parents=True)
    for words in ["check", "--window=10ms", "--collectors=rdma"], ["probe"]:
        text = fabricscope(*words, "--sysfs", tmp_path, "--node-name=gpu01", status=3).stdout
        assert re.search(r"^gpu01: COULD NOT TELL, 1 finding ", text, re.M)
        assert re.search(r"^COULD NOT TELL \w+\n  what    [A-Z].*\n  next    [A-Z]", text, re.M)
