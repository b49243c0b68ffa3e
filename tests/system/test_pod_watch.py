"""The watch on this node's Pods, against a server that misbehaves. tests/cluster has a real one."""

import json
import socket

import pytest

from api_server import ApiServer, make_certificate, pod_list, watch_settings
from harness import fabricscope, make_node
from lab import wait_until


@pytest.fixture
def api(tmp_path):
    with ApiServer(tmp_path / "account") as server:
        yield server


@pytest.fixture
def start(start_daemon, tmp_path):
    node = make_node(tmp_path / "sys", 2)

    def start_watching(url, credentials, *flags, **options):
        settings = [f"--set={setting}" for setting in watch_settings(url, credentials)]
        return start_daemon("--sysfs", node, "--interval=100ms", *settings, *flags, **options)

    return start_watching


def call(api, index):
    wait_until(lambda: len(api.calls) > index, f"request {index}")
    return api.calls[index]


def problems(page):
    return sum(one.value for one in page.select("fabric_collector_problems", collector="owners"))


def test_it_asks_for_the_metadata_of_this_nodes_pods_alone(api, start):
    start(api.url, api.credentials)
    for request in call(api, 0), call(api, 1):
        assert request.path == "/api/v1/pods"
        assert request.query["fieldSelector"] == "spec.nodeName=gpu01"
        assert "as=PartialObjectMetadata" in request.headers["Accept"]
        assert request.headers["Authorization"] == "Bearer first"
    assert call(api, 1).query["resourceVersion"] == "10"


def test_it_connects_when_every_low_descriptor_is_taken(api, start):
    fill = 'ulimit -Sn 2048; for n in {3..1100}; do eval "exec $n</dev/null"; done; exec "$@"'
    start(api.url, api.credentials, launcher=["bash", "-c", fill, "bash"])
    assert "watch" in call(api, 1).query


def test_in_a_pod_it_finds_the_server_in_the_environment_and_only_if_asked(api, start):
    env = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(api.server_port)}
    start("", api.credentials, "--set=owners.workloads=false", env=env).scrape_after_passes(3)
    assert api.calls == []
    start("", api.credentials, env=env)
    assert "watch" in call(api, 1).query


def test_a_watch_goes_on_from_its_bookmark_with_the_rotated_token(api, start):
    start(api.url, api.credentials)
    call(api, 1)
    (api.credentials / "token").write_text("second")
    event = json.dumps({"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": "77"}}})
    for piece in event[:20], event[20:] + "\n", "":
        api.events.put(piece.encode())
    assert call(api, 2).query["resourceVersion"] == "77"
    assert call(api, 2).headers["Authorization"] == "Bearer second"


def test_an_expired_version_brings_a_new_list_and_no_complaint(api, start):
    daemon = start(api.url, api.credentials)
    call(api, 1)
    api.answer = lambda _: (200, pod_list([], "99"))
    api.send_event("ERROR", kind="Status", code=410, message="too old resource version")
    assert "watch" not in call(api, 2).query
    assert call(api, 3).query["resourceVersion"] == "99"
    assert "Kubernetes" not in daemon.log()


@pytest.mark.parametrize(
    "event", [b"<html>\n", b"[1]\n", b"[" * 100_000 + b"\n", b"x" * 5_000_000], ids=len
)
def test_nonsense_in_a_watch_brings_a_new_list(api, start, event):
    daemon = start(api.url, api.credentials)
    call(api, 1)
    api.events.put(event)
    assert "watch" not in call(api, 2).query
    assert daemon.stop() == 0


def test_an_overloaded_server_is_left_alone_for_as_long_as_it_asks(api, start):
    api.answer = lambda _: (429, b"Too many requests")
    start(api.url, api.credentials)
    assert call(api, 1).at - call(api, 0).at >= 1


def test_a_reload_keeps_the_watch(api, start):
    daemon = start(api.url, api.credentials)
    call(api, 1)
    daemon.reload()
    daemon.scrape_after_passes(3, "owners")
    assert len(api.calls) == 2


def test_a_refusal_is_explained_once_retried_ever_more_slowly_and_forgotten_when_cured(api, start):
    api.answer = lambda _: (403, b'{"kind": "Status", "message": "pods is forbidden\\u001b"}')
    daemon = start(api.url, api.credentials)
    # The pauses are at least half of 0.25, 0.5 and 1 s.
    assert call(api, 3).at - call(api, 0).at > 0.875
    assert problems(daemon.scrape_fresh("owners")) == 1
    assert daemon.log().count("Kubernetes API: status 403 (pods is forbidden\\x1b)") == 1
    api.answer = lambda _: (200, pod_list([]))
    daemon.scrape_until(lambda page: problems(page) == 0, "the complaint to end")


@pytest.mark.parametrize(
    "body, complaint",
    [
        (pod_list([{"metadata": {"annotations": {"a": "x" * (17 << 20)}}}]), "a reply is over"),
        (pod_list([{"metadata": {"uid": str(n)}} for n in range(5000)]), "more than 4096 Pods"),
        (b"<html>a proxy</html>", "the reply is not a list of Pods"),
    ],
    ids=["huge", "many", "not JSON"],
)
def test_when_the_pod_list_is_unusable_the_metrics_are_served_without_it(
    api, start, body, complaint
):
    api.answer = lambda _: (200, body)
    daemon = start(api.url, api.credentials)
    daemon.wait_for_log(f"Kubernetes API: {complaint}")
    assert len(daemon.scrape_fresh().select("fabric_rdma_transmit_bytes_total")) == 2


def test_a_list_too_large_for_one_reply_is_read_in_pages(api, start):
    def answer(request):
        if "limit" not in request.query:
            return 200, b" " * (17 << 20)
        return 200, pod_list([], "12", **{"continue": "" if "continue" in request.query else "a&="})

    api.answer = answer
    start(api.url, api.credentials)
    assert call(api, 2).query["continue"] == "a&="
    assert call(api, 3).query["resourceVersion"] == "12"


def test_the_token_is_kept_from_a_server_that_the_authority_does_not_vouch_for(api, start):
    make_certificate(api.credentials)
    start(api.url, api.credentials).wait_for_log("ca.crt does not vouch for its certificate")
    assert api.calls == []


def test_the_token_is_kept_from_a_server_with_anothers_certificate(start, tmp_path):
    with ApiServer(tmp_path / "account", certified_for="192.0.2.1") as api:
        start(api.url, api.credentials).wait_for_log("its certificate is for another name")
        assert api.calls == []


def test_missing_credentials_are_named(api, start, tmp_path):
    start(api.url, tmp_path).wait_for_log("Kubernetes API: .*/token: no such file")


def test_a_server_without_tls_is_refused_in_the_configuration():
    flags = ["--check-config", "--set=kubernetes.server=http://127.0.0.1"]
    assert "is not https://HOST" in fabricscope("run", *flags, status=2).stderr


def test_it_is_ready_and_stops_cleanly_while_the_server_never_answers(api, start):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        daemon = start(f"https://127.0.0.1:{silent.getsockname()[1]}", api.credentials)
        with silent.accept()[0]:
            assert daemon.stop() == 0
