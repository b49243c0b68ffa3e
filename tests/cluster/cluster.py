"""A real API server and etcd on the loopback, with no kubelet, and no controllers until asked."""

import json
import re
import ssl
import subprocess
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from api_server import make_certificate
from harness import REPOSITORY
from lab import free_port, wait_until

RBAC = "/apis/rbac.authorization.k8s.io/v1"
# Where Pods look for the API server: the first address for Services, on the lab's own network.
SERVICE_ADDRESS = "10.0.2.97"
_SERVICE_RANGE = "10.0.2.96/28"


def programs() -> Path:
    """The folder with etcd, Kubernetes and Helm, installed on first use."""
    return Path(subprocess.check_output([REPOSITORY / "tests/cluster/install"], text=True).strip())


class Cluster:
    def __init__(self, folder: Path) -> None:
        self._programs = programs()
        self._folder = folder
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        self._port = free_port()
        self._etcd = f"http://127.0.0.1:{free_port()}"
        self.url = f"https://127.0.0.1:{self._port}"
        self.authority = folder / "ca.crt"
        make_certificate(folder, f"127.0.0.1,IP:{SERVICE_ADDRESS}")
        (folder / "kubeconfig").write_text(self.kubeconfig(self.url))
        subprocess.run(["openssl", "genrsa", "-out", folder / "signing.key"], check=True)
        (folder / "tokens.csv").write_text("admin,admin,1,system:masters\n")
        self._opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}),
            urllib.request.HTTPSHandler(
                context=ssl.create_default_context(cafile=folder / "ca.crt")
            ),
        )

    def start_etcd(self) -> None:
        self._start(
            "etcd",
            f"--listen-client-urls={self._etcd} --advertise-client-urls={self._etcd}"
            f" --listen-peer-urls=http://127.0.0.1:{free_port()} --unsafe-no-fsync",
        )

    def start_api_server(self) -> None:
        self._start(
            "kube-apiserver",
            f"--etcd-servers={self._etcd} --bind-address=127.0.0.1 --secure-port={self._port}"
            " --advertise-address=127.0.0.1 --endpoint-reconciler-type=none"
            " --tls-cert-file=ca.crt --tls-private-key-file=server.key --cert-dir=."
            " --token-auth-file=tokens.csv --authorization-mode=RBAC"
            " --service-account-issuer=test --service-account-key-file=signing.key"
            " --service-account-signing-key-file=signing.key"
            " --disable-admission-plugins=ServiceAccount"
            f" --service-cluster-ip-range={_SERVICE_RANGE} --allow-privileged",
        )

        def is_ready() -> bool:
            assert self._processes["kube-apiserver"].poll() is None, f"see {self._folder}"
            with suppress(OSError):
                self._opener.open(self._request("GET", "/readyz"), timeout=10).close()
                return bool(self.call("GET", "/api/v1/namespaces/default"))
            return False

        wait_until(is_ready, "the API server", 300)

    def start_controllers(self) -> None:
        """Those that give a DaemonSet its Pods, and a namespace the server's certificate."""
        common = "--kubeconfig=kubeconfig --leader-elect=false --secure-port=0"
        controllers = "--controllers=daemonset,root-ca-cert-publisher --root-ca-file=ca.crt"
        self._start("kube-controller-manager", f"{common} {controllers}")
        self._start("kube-scheduler", common)

    def kubeconfig(self, url: str) -> str:
        """An administrator's, for a client that finds the server at `url`."""
        server = {"server": url, "certificate-authority": str(self.authority)}
        return json.dumps(
            {
                "apiVersion": "v1",
                "kind": "Config",
                "clusters": [{"name": "test", "cluster": server}],
                "users": [{"name": "test", "user": {"token": "admin"}}],
                "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
                "current-context": "test",
            }
        )

    def run(self, program: str, *words: object, stdin: str = "") -> str:
        """The output of helm or kubectl, as an administrator. A warning is a failure."""
        done = subprocess.run(
            [str(self._programs / program), *map(str, words)],
            env={"HOME": str(self._folder), "KUBECONFIG": str(self._folder / "kubeconfig")},
            input=stdin,
            capture_output=True,
            text=True,
        )
        assert (done.returncode, done.stderr) == (0, ""), done.stderr
        return done.stdout

    def stop(self, *programs: str) -> None:
        """By default, all."""
        for program in programs or list(self._processes):
            process = self._processes.pop(program)
            process.kill()
            process.wait()

    def call(self, method: str, path: str, body: object = None) -> Any:
        """As an administrator."""
        with self._opener.open(self._request(method, path, body), timeout=60) as reply:
            return json.load(reply)

    def requests(self, resource: str, verb: str) -> int:
        """How many it has answered, by its own metrics."""
        series = rf'(?m)^apiserver_request_total{{.*,resource="{resource}".*verb="{verb}".*}} (\d+)'
        with self._opener.open(self._request("GET", "/metrics"), timeout=60) as reply:
            return sum(map(int, re.findall(series, reply.read().decode())))

    def make_account(self, name: str, *verbs: str, resource: str = "pods") -> Path:
        """A service account that may do these to a resource, as the folder that its Pod sees."""
        accounts = "/api/v1/namespaces/default/serviceaccounts"
        named = {"metadata": {"name": name}}
        rule = {"apiGroups": [""], "resources": resource.split(), "verbs": verbs}
        binding = {
            "roleRef": {"kind": "ClusterRole", "name": name},
            "subjects": [{"kind": "ServiceAccount", "namespace": "default", "name": name}],
        }
        self.call("POST", accounts, named)
        self.call("POST", f"{RBAC}/clusterroles", named | {"rules": [rule]})
        self.call("POST", f"{RBAC}/clusterrolebindings", named | binding)
        review = {
            "user": f"system:serviceaccount:default:{name}",
            "resourceAttributes": {"verb": verbs[0], "resource": resource.split()[0]},
        }
        reviews = "/apis/authorization.k8s.io/v1/subjectaccessreviews"

        def is_in_force() -> bool:
            return bool(self.call("POST", reviews, {"spec": review})["status"]["allowed"])

        wait_until(is_in_force, "the role")
        folder = self._folder / name
        folder.mkdir()
        token = self.call("POST", f"{accounts}/{name}/token", {"spec": {}})["status"]["token"]
        (folder / "token").write_text(token)
        (folder / "ca.crt").symlink_to(self._folder / "ca.crt")
        return folder

    def _request(self, method: str, path: str, body: object = None) -> urllib.request.Request:
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": "Bearer admin", "Content-Type": kind}
        data = None if body is None else json.dumps(body).encode()
        return urllib.request.Request(self.url + path, data, headers, method=method)

    def _start(self, program: str, flags: str) -> None:
        with open(self._folder / f"{program}.log", "a") as log:
            self._processes[program] = subprocess.Popen(
                ["setpriv", "--pdeathsig", "KILL", str(self._programs / program), *flags.split()],
                cwd=self._folder,
                stdout=log,
                stderr=log,
            )


@contextmanager
def running_cluster(folder: Path) -> Iterator[Cluster]:
    cluster = Cluster(folder)
    try:
        cluster.start_etcd()
        cluster.start_api_server()
        yield cluster
    finally:
        cluster.stop()
