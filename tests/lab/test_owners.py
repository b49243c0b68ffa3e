"""Who uses a device: real queue pairs on Soft-RoCE, made by processes in real cgroups."""

import json
import subprocess

import pytest

from api_server import pod_list, watch_settings
from harness import REPOSITORY, promtool_remarks
from lab_daemon import LabDaemon, one_pass, status

UID = "0f1e2d3c-4b5a-6978-8796-a5b4c3d2e1f0"
CONTAINER = "c0ffee01" * 8
POD = f"kubepods/burstable/pod{UID}/{CONTAINER}"
JOB = "system.slice/slurmstepd.scope/job_4711/step_0"
TRAINER = {"namespace": "ml", "pod": "trainer-0", "container": "pytorch"}
FAST = ["--collectors=owners", "--interval=300ms", "--set=owners.queries_per_second=1000000"]


@pytest.fixture(scope="session")
def hold_program(tmp_path_factory):
    program = tmp_path_factory.mktemp("hold") / "hold"
    source = REPOSITORY / "tests/lab/guest/hold.c"
    subprocess.run(["gcc", "-Wall", "-Werror", source, "-libverbs", "-o", program], check=True)
    return program.read_bytes()


@pytest.fixture
def hold(current_lab, hold_program):
    """Starts guest/hold.c on rxe0. The kubelet's logs are there, closed to all but root."""
    current_lab.write("/run/hold", hold_program)
    logs = f"/var/log/pods/ml_trainer-0_{UID}/pytorch"
    current_lab.run(
        f"""
        install /run/hold /usr/local/bin/hold
        chmod 666 /dev/infiniband/uverbs*
        mkdir -p {logs} /var/log/containers
        chmod 750 /var/log/pods
        ln -sf {logs}/0.log /var/log/containers/trainer-0_ml_pytorch-{CONTAINER}.log
        """
    )

    def start(reset=0, init=0, error=0, size=4096, cgroup="shell", prefix="", churn=0):
        process = current_lab.start(
            f"""
            mkdir -p /sys/fs/cgroup/{cgroup}
            echo $$ >/sys/fs/cgroup/{cgroup}/cgroup.procs
            exec {prefix} hold rxe0 {reset} {init} {error} {size} {churn}
            """
        )
        process.wait_for_output("holding", timeout=600)
        return process

    return start


def states(page, **owner):
    return page.by("state", "fabric_owner_queue_pairs", device="rxe0", **owner)


def problems(lab, *flags):
    sources = status(lab, "--collectors=owners", *flags)["sources"]
    return [problem["message"] for source in sources for problem in source["problems"]]


def test_the_shipped_unit_tells_a_pod_a_job_and_a_service_apart(systemd_lab, service, hold):
    hold(reset=1, init=2, error=3, size=1 << 20, cgroup=POD)
    hold(init=4, size=65536, cgroup=JOB, prefix="setpriv --reuid=nobody")
    hold(reset=5, cgroup="system.slice/store.service")
    service.start()
    page = service.scrape()

    assert states(page, **TRAINER) == {"reset": 1, "init": 2, "error": 3}
    assert states(page, slurm_job=4711, user="nobody") == {"init": 4}
    assert states(page, unit="store.service", user="root") == {"reset": 5}
    assert states(page, command="[ib_core]") == {"rts": 1}
    assert page.value("fabric_owner_registered_bytes", **TRAINER) == 1 << 20
    assert page.value("fabric_owner_registered_bytes", slurm_job=4711) == 65536
    assert page.value("fabric_owner_contexts", device="rxe0", **TRAINER) == 1
    total = sum(one.value for one in page.select("fabric_owner_queue_pairs"))
    assert total == len(json.loads(systemd_lab.run("rdma -j resource show qp")))
    assert not page.select("fabric_rdma_owner_info")  # a shared device is nobody's own
    assert "owners" not in service.log()
    assert not [remark for remark in promtool_remarks(page) if "owner" in remark]


def test_a_transfer_has_a_queue_pair_ready_to_send(lab):
    lab.start("exec ib_write_bw -d rxe1 -x 1 -D 60 -s 64")
    lab.start("until ss -Hltn sport = :18515 | grep -q .; do sleep 1; done\n"
              "exec ib_write_bw -d rxe0 -x 1 -D 60 -s 64 -t 1 127.0.0.1")  # fmt: skip
    LabDaemon(lab, *FAST).scrape_until(
        lambda page: states(page, command="ib_write_bw") == {"rts": 1}, "the connection"
    )


def test_owners_past_the_limit_are_summed_and_counted(lab, hold):
    hold(init=5, cgroup=POD)
    hold(init=3, cgroup=JOB)
    hold(init=2)
    page = one_pass(lab, "--collectors=owners", "--set=owners.max_per_device=1")
    assert states(page, **TRAINER) == {"init": 5}
    assert states(page, command="other") == {"init": 5, "rts": 1}
    assert page.value("fabric_owner_overflow", device="rxe0") == 3


def test_the_driver_is_asked_no_faster_than_allowed_and_an_owner_still_expires(lab, hold):
    process = hold(reset=500, cgroup=POD)
    daemon = LabDaemon(lab, *FAST[:2], "--set=owners.queries_per_second=1")
    page = daemon.scrape_after_passes(5, "owners")
    assert states(page, **TRAINER) == {"reset": 500}
    process.kill()
    page = daemon.scrape_until(lambda page: "trainer-0" not in page.text, "the Pod to go")
    assert page.value("fabric_owner_queries_total", source="rxe0") == 501


def test_too_many_queue_pairs_are_not_asked_about(lab, hold):
    hold(reset=20, cgroup=POD)
    limit = "--set=owners.max_queue_pairs=10"
    page = one_pass(lab, limit)
    assert states(page) == {}
    assert page.value("fabric_owner_registered_bytes", **TRAINER) == 4096
    assert "raise owners.max_queue_pairs" in " ".join(problems(lab, limit))


@pytest.mark.parametrize(
    "prefix, reason",
    [
        ("unshare --pid --fork --kill-child --mount-proc", "not the host's PID namespace"),
        (
            """unshare --mount sh -c 'mount -t proc -o hidepid=invisible proc /proc
            exec setpriv --reuid=nobody --regid=nogroup --clear-groups "$@"' sh""",
            "do not show in /proc",
        ),
    ],
    ids=["own PID namespace", "hidepid"],
)
def test_a_process_that_cannot_be_seen_is_unknown_with_a_reason(lab, hold, prefix, reason):
    hold(init=2, cgroup=POD)
    daemon = LabDaemon(lab, *FAST, prefix=prefix)
    page = daemon.scrape()
    assert states(page, command="unknown") == {"init": 2}
    assert page.value("fabric_owner_lookup_failures_total", source="rxe0") > 0
    assert reason in daemon.log()


def test_all_adapters_share_one_watch_and_a_pod_keeps_its_name_without_it(lab, hold):
    hold(init=1, cgroup=POD)
    job = {"kind": "PyTorchJob", "name": "llama", "controller": True}
    lab.write("/run/pods.json", pod_list([{"metadata": {"uid": UID, "ownerReferences": [job]}}]))
    server = lab.start(
        """
        PYTHONPATH=tests/system exec /usr/bin/python3 -u -c '
import pathlib, signal, api_server
api = api_server.ApiServer(pathlib.Path("/run/account"))
api.answer = lambda _: print("listed") or (200, pathlib.Path("/run/pods.json").read_bytes())
print(api.url)
signal.pause()'
        """
    )
    server.wait_for_output("https://")
    flags = [f"--set={one}" for one in watch_settings(server.output().strip(), "/run/account")]
    daemon = LabDaemon(lab, *FAST, *flags)
    daemon.scrape_until(
        lambda page: states(page, workload="PyTorchJob/llama", **TRAINER), "the workload"
    )
    daemon.scrape_after_passes(3, "owners")
    assert server.output().count("listed") == 1

    server.kill()
    assert states(one_pass(lab, *flags), workload="", **TRAINER) == {"init": 1}


@pytest.mark.release
def test_ten_thousand_short_lived_queue_pairs_leave_series_and_memory_as_they_were(lab, hold):
    daemon = LabDaemon(lab, *FAST)

    def after_churn(count):
        hold(churn=count).kill()
        daemon.scrape_after_passes(3, "owners")
        page = daemon.scrape()
        series = [
            one
            for one in page.samples
            if one.name.startswith("fabric_owner_") and not one.name.endswith("_total")
        ]
        memory = lab.run(f"awk '/RssAnon/ {{print $2}}' /proc/{daemon.process.pid}/status")
        return series, int(memory), page.value("fabric_owner_queries_total", source="rxe0")

    series, kibibytes, queries = after_churn(1000)
    series_after, kibibytes_after, queries_after = after_churn(10_000)
    print(f"{kibibytes} KiB, then {kibibytes_after}; {queries_after - queries} queries")
    assert queries_after - queries > 1000  # it did see them
    assert series_after == series
    assert kibibytes_after - kibibytes < 256
