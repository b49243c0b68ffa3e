"""What docs/security.md promises, with the kernel's /proc/PID/task/*/status as the judge."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path

import pytest

from api_server import ApiServer, watch_settings
from gpus import GpuNode
from harness import REPOSITORY, fabricscope, get, make_node, take_down
from lab import wait_until
from snapshots import await_saves, await_status, watching

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root has capabilities to give up")

NUMBERS = re.findall(
    r"#define CAP_(\w+)\s+(\d+)\n", Path("/usr/include/linux/capability.h").read_text()
)
SETS = "CapPrm", "CapEff", "CapInh", "CapAmb", "CapBnd"
# With these, only a test's own settings call for a capability.
BARE = "--set=devices.follow_into_pods=false", "--set=state_dir="
STRANGER = 4711
SECRET = "hunter2-s3cr3t"


def parse_status(text):
    fields = dict(line.split(":\t", 1) for line in text.splitlines() if ":\t" in line)
    for name in SETS:
        fields[name] = {cap for cap, bit in NUMBERS if int(fields[name], 16) >> int(bit) & 1}
    return fields


OURS = parse_status(Path("/proc/self/status").read_text())["CapEff"]


def threads(daemon):
    found = []
    for task in Path(f"/proc/{daemon.process.pid}/task").iterdir():
        with suppress(FileNotFoundError, ProcessLookupError):
            found.append(parse_status((task / "status").read_text()))
    return found


def held(daemon):
    return set().union(*(thread[name] for thread in threads(daemon) for name in SETS))


def give_away(path, mode=0o600):
    path.chmod(mode)
    os.chown(path, STRANGER, STRANGER)
    return path


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    return make_node(tmp_path_factory.mktemp("sys"), adapters=1)


@pytest.fixture
def start(start_daemon, tree):
    def start_bare(*flags, **options):
        daemon = start_daemon("--sysfs", tree, *BARE, *flags, **options)
        # A thread stays listed for a moment after it was joined.
        wait_until(
            lambda: [thread["Name"] for thread in threads(daemon)].count("fabricscope") == 1,
            "the thread that tried the files to be gone",
        )
        return daemon

    return start_bare


@as_root
def test_roots_daemon_keeps_only_what_its_collectors_use_in_every_set_of_every_thread(start):
    handed_down = "--inh-caps=+net_admin,+kill", "--ambient-caps=+net_admin,+kill"
    daemon = start("--collectors=rdma,optics,gpu", launcher=("setpriv", *handed_down))
    kept = {"NET_ADMIN", "SYSLOG"} & OURS
    assert held(daemon) == kept
    assert {thread["NoNewPrivs"] for thread in threads(daemon)} == {"1"}
    [optics] = [thread for thread in threads(daemon) if thread["Name"].startswith("optics:")]
    assert [optics[name] for name in SETS] == [kept, kept, {"NET_ADMIN"}, {"NET_ADMIN"}, kept]


@as_root
def test_the_threads_that_read_the_network_hold_less(start, tmp_path):
    wanted = {"http": set(), "pods": set(), "sflow": set(), "probe": {"IPC_LOCK"} & OURS}
    with ApiServer(tmp_path) as api:
        settings = *watch_settings(api.url, api.credentials), "probe.allow=127.0.0.1"
        daemon = start("--sflow-listen=127.0.0.1:0", *(f"--set={one}" for one in settings))

        def by_kind():
            found = {}
            for thread in threads(daemon):
                usable = (thread[name] for name in SETS if name != "CapBnd")
                found.setdefault(thread["Name"].partition(":")[0], set()).update(*usable)
            return found

        wait_until(lambda: wanted.items() <= by_kind().items(), "each to have started")
        assert "NET_RAW" in by_kind()["neighbors"]


@as_root
def test_the_pages_table_is_what_the_daemon_keeps(start, tmp_path):
    page = (REPOSITORY / "docs/security.md").read_text().partition("| where |")[0]
    rows = dict(re.findall(r"^\| \[`(\w+)`\].*\|(.*)\|$", page, re.M))
    states = start().scrape().select("fabric_collector_state")
    assert {*rows, "checks"} == {state.labels["collector"] for state in states}
    for name, cell in rows.items():
        # With no sysfs it ends before a collector can touch this machine.
        flags = f"--collectors={name}", f"--sysfs={tmp_path}/none", *BARE
        [kept] = re.findall(
            "gave up every capability.*", fabricscope("run", *flags, status=2).stderr
        )
        assert set(re.findall(r"CAP_(\w+)", kept)) == set(re.findall(r"CAP_(\w+)", cell)) & OURS


@as_root
@pytest.mark.parametrize(
    "setting, kept",
    [
        ("node_name=plain", set()),
        ("devices.follow_into_pods=true", {"SYS_ADMIN", "SYS_PTRACE"}),
        ("programs.root=/", {"SYS_CHROOT"}),
        ("gpu.root=/", {"SYS_CHROOT"}),
    ],
)
def test_a_setting_keeps_what_it_calls_for(start, setting, kept):
    assert held(start("--collectors=rdma", f"--set={setting}")) == kept & OURS


@as_root
def test_privileged_ports_can_be_listened_on(start):
    options = {"launcher": ("unshare", "--net"), "ready": False}
    assert start("--collectors=rdma", "--listen=:80", **options).port == 80
    daemon = start("--collectors=rdma", "--sflow-listen=:343", **options)
    daemon.wait_for_log(r"sflow: listening on \S*:343")


@as_root
@pytest.mark.parametrize(
    "granted, kept", [("+all", "DAC_READ_SEARCH"), ("-dac_read_search", "DAC_OVERRIDE")]
)
@pytest.mark.parametrize("closed", ["config", "token"])
def test_another_users_file_is_read_again_at_a_reload(start, tmp_path, closed, granted, kept):
    (tmp_path / "config").write_text(f"http.bearer_token_file: {tmp_path}/token")
    (tmp_path / "token").write_text("first")
    give_away(tmp_path / closed)
    launcher = () if granted == "+all" else ("setpriv", f"--bounding-set={granted}")
    daemon = start("--collectors=rdma", "--config", tmp_path / "config", launcher=launcher)
    assert held(daemon) == {kept}
    (tmp_path / "token").write_text("second")
    assert "restart" not in daemon.reload()
    assert get(f"{daemon.url}/metrics", {"Authorization": "Bearer second"}).status == 200


@as_root
@pytest.mark.parametrize("closed", ["state", "state/snapshots"])
def test_snapshots_are_saved_in_another_users_folder(start_daemon, tmp_path, closed):
    node = make_node(tmp_path / "sys", 2)
    (tmp_path / closed).mkdir(parents=True)
    give_away(tmp_path / closed, 0o700)
    daemon = start_daemon(*watching(node, tmp_path / "state"))
    await_status(daemon, "ok")
    take_down(node, "mlx5_1")
    await_saves(daemon, "saved")


@as_root
def test_a_reload_that_needs_what_is_gone_asks_for_a_restart(start, tmp_path):
    config = tmp_path / "config"
    config.write_text("collectors: [rdma, optics]")
    daemon = start("--config", config)

    config.write_text("collectors: [rdma, optics, link, neighbors]\nsflow.listen: 127.0.0.1:0")
    assert re.findall(r"(\S+): needs a restart.*: (.*)", daemon.reload()) == [
        ("neighbors", "CAP_DAC_OVERRIDE, CAP_NET_RAW")
    ]
    daemon.wait_for_log("sflow: listening on")
    assert held(daemon) == {"NET_ADMIN"}

    give_away(config)
    said = daemon.reload()
    assert "reading another user's file needs a restart" in said and "not reloaded" in said


def test_a_helper_gets_no_shell_environment_descriptor_or_capability(start_daemon, tmp_path):
    node = GpuNode(tmp_path, 1)
    # A shell would split this name, and run its second half.
    program = tmp_path / "nvidia smi;false"
    program.write_text(
        f"""#!/bin/sh
        cd {tmp_path}
        if [ ! -e status ]; then
            cp /proc/$$/status /proc/$$/environ .
            ls -l /proc/$$/fd/ >descriptors
        fi
        exec {node.program} "$@"
        """
    )
    program.chmod(0o755)
    flags = *node.flags, f"--set=gpu.program={program}"
    daemon = start_daemon(*flags, env={"SOME_TOKEN": SECRET})
    daemon.scrape_until(lambda page: page.select("fabric_gpu_temperature_celsius"), "a reading")

    status = parse_status((tmp_path / "status").read_text())
    assert [status[name] for name in SETS[:4]] == [set()] * 4 and status["NoNewPrivs"] == "1"
    environment = (tmp_path / "environ").read_text()
    assert environment == "PATH=/usr/sbin:/usr/bin:/sbin:/bin\0LC_ALL=C\0"
    assert not re.search("socket:|anon_inode:|/sys/|kmsg", (tmp_path / "descriptors").read_text())


@pytest.mark.parametrize("key", ["gpu.program", "mlxlink.program", "neighbors.lldpcli"])
def test_a_helper_is_never_searched_for(key):
    refused = fabricscope("run", "--check-config", f"--set={key}=true", status=2)
    assert f"{key}: a program is named by its absolute path" in refused.stderr


@pytest.mark.parametrize(
    "command, status",
    [
        ("run --check-config --set=kubernetes.server=", 2),
        ("label --dry-run --once --kubernetes-server=", 2),
        ("label --dry-run --once --url=", 2),
        ("top --url=", 2),
        ("check --url=", 3),
        ("drops --url=http://127.0.0.1:1 --prometheus=", 2),
        ("why --prometheus=", 3),
        ("topology discover --prometheus=", 2),
    ],
)
def test_a_url_with_a_secret_is_refused_and_not_quoted(command, status):
    for url in (
        f"https://me:{SECRET}@127.0.0.1:1",
        f"https://me:{SECRET}/more@127.0.0.1:1",
        f"https://127.0.0.1:1/?token={SECRET}",
    ):
        done = fabricscope(*(command + url).split(), status=status)
        assert "a URL cannot" in done.stderr and SECRET not in done.stdout + done.stderr


@pytest.mark.parametrize(
    "config, token",
    [
        ("http.bearer_token_file: {file}", f"Bearer {SECRET}"),
        ("http: {{tls_certificate_file: {file}, tls_key_file: {file}}}", SECRET),
        (f"http.bearer_token: {SECRET}", ""),
        (f"users:\n- name: admin\n  user:\n    token: {SECRET}", ""),
    ],
    ids=["bad token", "bad key", "token in place", "kubeconfig"],
)
def test_a_secret_in_a_bad_file_is_not_quoted(tmp_path, config, token):
    (tmp_path / "file").write_text(token)
    (tmp_path / "config").write_text(config.format(file=tmp_path / "file"))
    done = fabricscope("run", "--check-config", "--config", tmp_path / "config", status=2)
    assert str(tmp_path) in done.stderr and SECRET not in done.stdout + done.stderr


def repeat_the_token(call):
    said = f"{call.headers['Authorization']} is no good"
    return 400, json.dumps({"status": "error", "error": said, "message": said}).encode()


def test_a_token_that_prometheus_repeats_is_masked(tmp_path):
    with ApiServer(tmp_path) as server:
        server.answer = repeat_the_token
        (tmp_path / "token").write_text(SECRET)
        flags = (
            f"--prometheus-token-file={tmp_path}/token",
            f"--prometheus-ca-file={tmp_path}/ca.crt",
        )
        done = fabricscope("topology", "discover", "--prometheus", server.url, *flags, status=1)
    assert "Bearer [token] is no good" in done.stderr and SECRET not in done.stderr


def test_no_token_reaches_the_log_a_route_or_a_snapshot(start_daemon, tmp_path):
    node = make_node(tmp_path / "sys", 2)
    (tmp_path / "state").mkdir()
    own = tmp_path / "token"
    own.write_text(f"own-{SECRET}")
    with ApiServer(tmp_path / "account") as api:
        api.answer = repeat_the_token
        (api.credentials / "token").write_text(f"pod-{SECRET}")
        settings = *watch_settings(api.url, api.credentials), f"http.bearer_token_file={own}"
        daemon = start_daemon(
            *watching(node, tmp_path / "state"),
            "--collectors=owners",
            *(f"--set={s}" for s in settings),
        )
        daemon.wait_for_log(r"Bearer \[token\] is no good")
        take_down(node, "mlx5_1")
        daemon.wait_for_log("saved .* for link_down")

        routes = (
            "",
            "metrics",
            "api/v1/owners",
            "api/v1/checks",
            "api/v1/evidence",
            "api/v1/history",
        )
        said = {}
        for token, status in (f"own-{SECRET}", 200), (f"wrong-{SECRET}", 401):
            for route in routes:
                reply = get(f"{daemon.url}/{route}", {"Authorization": f"Bearer {token}"})
                assert reply.status == (status if route else 200), route
                said[route, status] = f"{reply.headers} {reply.body.decode()}"
        flags = "--url", daemon.url, "--token-file", own, "--output=-"
        said["snapshot"] = fabricscope("snapshot", *flags).stdout

    said |= {file: file.read_text() for file in (tmp_path / "state").rglob("auto-*.json")}
    said["log"] = daemon.log()
    assert "is no good" in said["api/v1/owners", 200]
    assert [where for where, text in said.items() if SECRET in text] == []
