"""What the chart renders, without a server."""

import json
import os
import re
import shutil
import subprocess

import pytest
import yaml

from chart import CHART, Refused, render
from cluster import programs
from harness import REPOSITORY, Daemon, fabricscope

VALUES = yaml.safe_load((CHART / "values.yaml").read_text())
SFLOW = {"enabled": True, "config": {"sflow": {"allow": ["127.0.0.1"]}}}
ALL_PARTS = {
    "discovery": {"enabled": True, "prometheus": "http://127.0.0.1:1"},
    "sflow": SFLOW,
    "podMonitor": {"enabled": True},
    "prometheusRule": {"enabled": True},
    "dashboards": {"enabled": True},
}
LOGS = {"/var/log/pods", "/var/log/containers"}


def collectors_of_the_binary():
    """Whether each is on by default. Their settings switch `sflow` and `probe` on."""
    with Daemon("--set", "state_dir=/nonexistent") as daemon:
        states = [sample.labels for sample in daemon.scrape().select("fabric_collector_state")]
    listed = [state for state in states if state["collector"] not in ("sflow", "probe")]
    return {state["collector"]: state["state"] != "off" for state in listed}


def pod_of(objects, name="DaemonSet/fabricscope"):
    return objects[name]["spec"]["template"]["spec"]


def settings_of(objects, name="fabricscope"):
    return yaml.safe_load(objects[f"ConfigMap/{name}"]["data"]["fabricscope.yaml"])


def only(collector, **values):
    """The Pod that has `rdma` and this collector, no sidecar and no state."""
    collectors = {name: name in ("rdma", collector) for name in VALUES["collectors"]}
    return pod_of(render(collectors=collectors, label={"enabled": False}, stateDir="", **values))


def capabilities(pod):
    return set(pod["containers"][0]["securityContext"]["capabilities"]["add"])


def granted_by(unit):
    lines = re.findall(r"^CapabilityBoundingSet=(.*)", unit.read_text(), re.M)
    return {name.removeprefix("CAP_") for line in lines for name in line.split()}


def host_paths(pod, writable):
    paths = {
        each["name"]: each["hostPath"]["path"] for each in pod["volumes"] if "hostPath" in each
    }
    mounts = [mount for container in pod["containers"] for mount in container["volumeMounts"]]
    chosen = {mount["name"] for mount in mounts if mount["readOnly"] != writable}
    return {path for name, path in paths.items() if name in chosen}


def test_the_plain_manifest_is_current():
    environment = os.environ | {"PATH": f"{programs()}:{os.environ['PATH']}"}
    made = subprocess.check_output([REPOSITORY / "packaging/manifest"], env=environment, text=True)
    manifest = REPOSITORY / "packaging/fabricscope.yaml"
    if os.environ.get("UPDATE_GOLDEN"):
        manifest.write_text(made)
    assert manifest.read_text() == made, "run this test with UPDATE_GOLDEN=1"


def test_the_chart_has_the_binarys_version_and_its_collectors_with_their_defaults():
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    assert chart["version"] == chart["appVersion"] == fabricscope("--version").stdout.split()[-1]
    assert VALUES["collectors"] == collectors_of_the_binary()


def test_by_default_it_has_the_units_capabilities_and_writes_only_its_own_folder():
    pod = pod_of(render())
    assert capabilities(pod) == granted_by(REPOSITORY / "systemd/fabricscope.service")
    assert host_paths(pod, writable=False) == LOGS | {"/etc/passwd"}
    assert host_paths(pod, writable=True) == {"/var/lib/fabricscope"}
    daemon, sidecar = pod["containers"]
    assert "token" not in [mount["name"] for mount in daemon["volumeMounts"]]
    assert sidecar["securityContext"]["capabilities"] == {"drop": ["ALL"]}


def test_state_is_kept_where_the_value_says_and_the_daemon_looks():
    pod = pod_of(render(stateDir="/mnt/kept"))
    [volume] = [each for each in pod["volumes"] if each["name"] == "state"]
    assert volume["hostPath"] == {"path": "/mnt/kept", "type": "DirectoryOrCreate"}
    [mount] = [each for each in pod["containers"][0]["volumeMounts"] if each["name"] == "state"]
    defaults = (REPOSITORY / "config/fabricscope.yaml").read_text().splitlines()
    assert f"#state_dir: {mount['mountPath']}" in defaults


def test_counters_alone_take_nothing_but_the_hosts_network():
    pod = only("rdma")
    assert (capabilities(pod), pod["hostPID"]) == (set(), False)
    assert [volume["name"] for volume in pod["volumes"]] == ["config"]
    assert "ClusterRole/fabricscope" not in render(label={"enabled": False})


@pytest.mark.parametrize(
    "drop_in, collector, values",
    [
        ("flows", "flows", {}),
        ("pod-devices", "rdma", {"config": {"devices": {"follow_into_pods": True}}}),
    ],
)
def test_a_feature_adds_the_capabilities_of_its_drop_in(drop_in, collector, values):
    drop_in = REPOSITORY / f"systemd/{drop_in}.conf"
    assert capabilities(only(collector, **values)) == granted_by(drop_in)


def test_probes_lock_memory_and_are_refused_without_a_device_plug_in():
    config = {"probe": {"allow": ["192.0.2.0/24"]}}
    with pytest.raises(Refused, match="resources.limits"):
        render(config=config)
    pod = only("rdma", config=config, resources={"limits": {"rdma/shared": 1}})
    assert capabilities(pod) == {"IPC_LOCK"}


def test_the_hosts_programs_are_read_only_and_mlxlink_writes_what_its_drop_in_lets_it():
    pod = only("rdma", hostPrograms={"enabled": True})
    assert (capabilities(pod), host_paths(pod, writable=True)) == ({"SYS_CHROOT"}, set())
    pod = only("mlxlink", hostPrograms={"enabled": True})
    assert capabilities(pod) == {"SYS_CHROOT"} | granted_by(REPOSITORY / "systemd/mlxlink.conf")
    assert host_paths(pod, writable=True) == {"/sys/devices", "/tmp"}


def test_gpu_access_is_refused_unless_the_pod_is_privileged_and_writes_nothing():
    assert only("gpu")["volumes"] == only("rdma")["volumes"]
    values = {"gpuAccess": True, "hostPrograms": {"enabled": True}}
    with pytest.raises(Refused, match="set securityContext.privileged"):
        render(**values)
    pod = only("gpu", securityContext={"privileged": True}, **values)
    assert capabilities(pod) == {"SYS_CHROOT"} | granted_by(REPOSITORY / "systemd/gpu.conf")
    assert pod["hostPID"] and not host_paths(pod, writable=True)
    assert {"/dev", "/proc", "/usr"} <= host_paths(pod, writable=False)
    assert "allowPrivilegeEscalation" not in pod["containers"][0]["securityContext"]


def test_each_daemon_takes_the_flags_and_the_file_that_it_is_given(tmp_path):
    objects = render(
        collectors={name: True for name in VALUES["collectors"]},
        hostPrograms={"enabled": True},
        config={"interval": "2s", "flows": {"budget": "2%"}, "owners": {"max_queue_pairs": 100000}},
        sflow=SFLOW,
    )
    for kind, name in [("DaemonSet", "fabricscope"), ("Deployment", "fabricscope-sflow")]:
        (tmp_path / name).write_text(objects[f"ConfigMap/{name}"]["data"]["fabricscope.yaml"])
        flags = pod_of(objects, f"{kind}/{name}")["containers"][0]["args"]
        fabricscope(*flags, "--config", tmp_path / name, "--check-config")


def test_a_command_in_the_container_finds_the_daemons_collectors_and_programs():
    collectors = {name: name in ("rdma", "mlxlink") for name in VALUES["collectors"]}
    settings = settings_of(render(collectors=collectors, hostPrograms={"enabled": True}))
    assert settings["collectors"] == ["mlxlink", "rdma"]
    assert settings["programs"] == {"root": "/host"}


def test_a_change_of_settings_restarts_the_pods():
    before, after = (
        render(config={"interval": interval})["DaemonSet/fabricscope"]["spec"]["template"]
        for interval in ("1s", "2s")
    )
    assert before != after


def test_probes_and_sidecar_follow_the_daemons_port_and_tls():
    http = {"tls_certificate_file": "/tls/crt", "tls_key_file": "/tls/key"}
    daemon, sidecar = pod_of(render(port=9000, config={"http": http}))["containers"]
    assert daemon["readinessProbe"]["httpGet"]["scheme"] == "HTTPS"
    assert "--url=https://127.0.0.1:9000" in sidecar["args"]
    daemon, _ = pod_of(render(config={"http": http | {"client_ca_file": "/tls/ca"}}))["containers"]
    assert daemon["livenessProbe"]["tcpSocket"] == {"port": "metrics"}


def test_the_pod_monitors_select_their_pods_and_keep_the_owners_labels():
    objects = render(podMonitor={"enabled": True, "labels": {"a": "b"}}, sflow=SFLOW)
    for kind, name in [("DaemonSet", "fabricscope"), ("Deployment", "fabricscope-sflow")]:
        monitor, pod = objects[f"PodMonitor/{name}"], objects[f"{kind}/{name}"]["spec"]["template"]
        assert monitor["metadata"]["labels"]["a"] == "b"
        assert monitor["spec"]["selector"]["matchLabels"] == pod["metadata"]["labels"]
        [endpoint] = monitor["spec"]["podMetricsEndpoints"]
        assert endpoint["port"] == pod["spec"]["containers"][0]["ports"][0]["name"]
        assert endpoint["honorLabels"] is True
        assert "node" in [step.get("targetLabel") for step in endpoint["relabelings"]]


def test_a_users_endpoint_adds_to_each_monitor_and_the_scheme_is_each_daemons_own():
    mine = {"targetLabel": "cluster", "replacement": "a"}
    endpoint = {"relabelings": [mine], "interval": "5s"}
    tls = {"config": SFLOW["config"] | {"http": {"tls_certificate_file": "/tls/crt"}}}
    objects = render(podMonitor={"enabled": True, "endpoint": endpoint}, sflow=SFLOW | tls)
    for name, scheme, steps in [("fabricscope", "http", 4), ("fabricscope-sflow", "https", 5)]:
        [made] = objects[f"PodMonitor/{name}"]["spec"]["podMetricsEndpoints"]
        assert (made["scheme"], made["interval"]) == (scheme, "5s")
        assert made["relabelings"][steps - 1 :] == [mine]


def test_the_prometheus_rule_has_the_shipped_rules():
    shipped = sorted((REPOSITORY / "config/prometheus").glob("*.rules.yml"))
    if os.environ.get("UPDATE_GOLDEN"):
        for rules in shipped:
            shutil.copy(rules, CHART / "rules")
    objects = render(prometheusRule={"enabled": True, "labels": {"a": "b"}})
    made = objects["PrometheusRule/fabricscope-rules"]
    assert made["metadata"]["labels"]["a"] == "b"
    groups = [group for rules in shipped for group in yaml.safe_load(rules.read_text())["groups"]]
    assert made["spec"]["groups"] == groups, "run this test with UPDATE_GOLDEN=1"


def test_the_dashboards_go_where_grafanas_sidecar_looks():
    where = {"namespace": "grafana", "annotations": {"grafana_folder": "Fabric"}}
    objects = render(dashboards={"enabled": True} | where)
    shipped = sorted((REPOSITORY / "config/grafana").glob("*.json"))
    assert len(shipped) == 4
    for path in shipped:
        made = objects[f"ConfigMap/fabricscope-dashboard-{path.stem}"]
        assert where.items() <= made["metadata"].items()
        assert made["metadata"]["labels"]["grafana_dashboard"] == "1"
        assert json.loads(made["data"][f"fabricscope-{path.name}"]) == json.loads(path.read_text())


def test_every_pod_is_placed_marked_and_given_volumes_by_the_same_values():
    placing = {"affinity": {"podAffinity": {}}, "priorityClassName": "high"}
    volume, mount = {"name": "tls", "emptyDir": {}}, {"name": "tls", "mountPath": "/tls"}
    values = placing | {"podLabels": {"a": "b"}, "podAnnotations": {"c": "d"}}
    values |= {"extraVolumes": [volume], "extraVolumeMounts": [mount]}
    objects = render(**values, sflow=SFLOW | values, discovery=ALL_PARTS["discovery"] | values)
    job = objects["CronJob/fabricscope-discovery"]["spec"]["jobTemplate"]
    for owner in objects["DaemonSet/fabricscope"], objects["Deployment/fabricscope-sflow"], job:
        metadata, pod = (owner["spec"]["template"][key] for key in ("metadata", "spec"))
        assert (metadata["labels"]["a"], metadata["annotations"]["c"]) == ("b", "d")
        assert placing.items() <= pod.items()
        assert volume in pod["volumes"] and mount in pod["containers"][0]["volumeMounts"]


def test_null_stands_for_an_empty_value():
    """Which is what a key gives whose lines are all commented out."""

    def nulls(defaults):
        return {key: None for key, value in defaults.items() if value in ({}, [])}

    parts = {name: nulls(VALUES[name]) | part for name, part in ALL_PARTS.items()}
    assert render(**nulls(VALUES), **parts) == render(**ALL_PARTS)
    inside = {"enabled": True, "config": None, "service": {"type": "ClusterIP"}}
    objects = render(config=None, sflow=inside, podMonitor={"enabled": True})
    assert list(settings_of(objects)) == ["collectors"]
    assert settings_of(objects, "fabricscope-sflow") == {}


@pytest.mark.parametrize(
    "values, complaint",
    [
        ({"collectors": {"flow": True}}, "'flow' not allowed"),
        ({"collectors": {"flows": "false"}}, "want boolean"),
        ({"collectors": {name: False for name in VALUES["collectors"]}}, "all are off"),
        ({"collectors": {"mlxlink": True}}, "set hostPrograms.enabled"),
        ({"config": {"neighbors": {"source": "lldpd"}}}, "give it a folder of its own"),
        ({"config": {"listen": ":80"}}, "config.listen: the chart sets it from port"),
        ({"config": {"state_dir": "/a/b"}}, "config.state_dir: the chart sets it from stateDir"),
        ({"stateDir": "/var"}, "/stateDir"),
        ({"sflow": {"enabled": True}}, "sflow.config.sflow.allow: name the switches"),
        ({"sflow": {"enabled": True, "config": {"listen": ":80"}}}, "sflow.config.listen: the"),
        ({"sflow": SFLOW | {"config": {"sflow": {"listen": ":9"}}}}, "is sflow.service.port"),
        ({"label": None}, "missing property 'label'"),
        ({"label": {"admissionPolicy": None}}, "missing property 'admissionPolicy'"),
        ({"discovery": {"enabled": True}}, "discovery.prometheus: give the URL"),
        ({"label": {"keys": {"leaf": 'a"] || true || ["'}}}, "/label/keys/leaf"),
        ({"image": {"repository": "localhost/fabricscope:1"}}, "/image/repository"),
    ],
)
def test_a_wrong_value_is_refused_by_name(values, complaint):
    with pytest.raises(Refused, match=complaint):
        render(**values)
