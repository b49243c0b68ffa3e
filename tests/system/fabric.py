"""Generated fabrics, in the forms in which `topology` meets them."""

import json
import random
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from harness import fabricscope

Labels = dict[str, str]


class Cable(NamedTuple):
    lower: str
    port: str
    upper: str
    upper_port: str
    network: str = ""  # a host's cable has one


def rail_fabric(pods: int, groups: int, hosts: int, rails: int, spines: int = 2) -> list[Cable]:
    """Each pod has groups of hosts, a leaf for each group and rail, and spines for each rail.

    Several pods are joined by as many cores as leave no link oversubscribed, or at least by one
    for each of a pod's spines."""
    cables = []
    planes = max(groups // pods, 1)
    for pod in range(pods):
        for group in range(groups):
            for rail in range(rails):
                leaf = f"leaf{pod * groups + group + 1}-{rail}"
                for slot in range(hosts):
                    host = f"gpu{(pod * groups + group) * hosts + slot + 1}"
                    cables.append(Cable(host, f"rail{rail}", leaf, f"swp{slot + 1}", "scale-out"))
                for slot in range(spines):
                    spine = f"spine{pod + 1}-{rail}-{slot}"
                    cables.append(Cable(leaf, f"swp{hosts + slot + 1}", spine, f"swp{group + 1}"))
                    if pods > 1:
                        core = f"core{rail}-{slot}-{group % planes}"
                        port = f"swp{group // planes * pods + pod + 1}"
                        cables.append(Cable(spine, f"swp{groups + group + 1}", core, port))
    return cables


def as_csv(cables: Iterable[Cable]) -> str:
    rows = [
        f"{lower},{port},{upper},{upper_port},,,{network}\n"
        if network
        else f",,{lower},{port},{upper},{upper_port},\n"
        for lower, port, upper, upper_port, network in cables
    ]
    return "host,host_port,switch,switch_port,peer_switch,peer_switch_port,network\n" + "".join(
        rows
    )


def as_ibnetdiscover(cables: Iterable[Cable]) -> str:
    chance = random.Random(1)
    guids: dict[str, str] = defaultdict(lambda: f"{chance.getrandbits(64):016x}")
    records: dict[tuple[str, str], list[str]] = defaultdict(list)
    for lower, port, upper, upper_port, network in cables:
        top = (f"S-{guids[upper]}", f"MF0;{upper}:MQM9700/U1", upper_port[3:])
        bottom = (
            (f"H-{guids[lower + port]}", f"{lower} {port}", "1")
            if network
            else (f"S-{guids[lower]}", f"MF0;{lower}:MQM9700/U1", port[3:])
        )
        for near, far in (top, bottom), (bottom, top):
            link = f'[{near[2]}]\t"{far[0]}"[{far[2]}]\t\t# "{far[1]}" lid 1 4xNDR\n'
            records[near[:2]].append(link)
    return "".join(
        f"\nvendid=0x2c9\nsysimgguid=0x{node[2:]}\n"
        + ("Switch\t128" if node[0] == "S" else "Ca\t1")
        + f' "{node}"\t\t# "{description}"\n'
        + "".join(links)
        for (node, description), links in records.items()
    )


def chassis_id(name: str) -> str:
    return random.Random(name).randbytes(6).hex(":")


def node_series(cables: Iterable[Cable], switches_report: bool = True) -> Iterator[Labels]:
    """The labels of fabric_neighbor_local_info."""
    roles: dict[str, str] = {}
    for cable in cables:
        roles |= {cable.lower: "host" if cable.network else "switch", cable.upper: "switch"}
    for name, role in roles.items():
        if role == "host" or switches_report:
            yield {"chassis_id": chassis_id(name), "node": name, "role": role, "system_name": name}


def neighbor_series(cables: list[Cable], switches_report: bool = True) -> Iterator[Labels]:
    """The labels of fabric_neighbor_info."""
    ids = {node["node"]: node["chassis_id"] for node in node_series(cables)}

    def hears(node: str, port: str, peer: str, peer_port: str, /, **more: str) -> Labels:
        own = {"node": node, "netdev": port, "network": "other", "kind": "switch"}
        return own | {"switch": peer, "switch_id": ids[peer], "switch_port": peer_port} | more

    for lower, port, upper, upper_port, network in cables:
        if network:
            yield hears(lower, port, upper, upper_port, network=network, device=port, port="1")
        if switches_report:
            yield hears(upper, upper_port, lower, port, kind="host" if network else "switch")
        if switches_report and not network:
            yield hears(lower, port, upper, upper_port)


def vector(series: Iterable[Labels], **more: object) -> bytes:
    result = [{"metric": labels, "value": [1767225600.123, "1"]} for labels in series]
    reply = {"status": "success", "data": {"resultType": "vector", "result": result}} | more
    return json.dumps(reply, separators=(",", ":")).encode()


class _Handler(BaseHTTPRequestHandler):
    server: "Canned"

    def do_GET(self) -> None:
        self._send(self.server.replies["page"])

    def do_POST(self) -> None:
        query = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        self.server.calls.append((self.path, query["query"], self.headers["Authorization"]))
        known = [body for word, body in self.server.replies.items() if word in query["query"]]
        self._send(known[0] if known else vector([]))

    def _send(self, body: bytes) -> None:
        self.send_response(self.server.status)
        self.end_headers()
        step = self.server.piece or len(body) or 1
        with suppress(OSError):
            for at in range(0, len(body), step):
                self.wfile.write(body[at : at + step])

    def log_message(self, format: str, *args: object) -> None:
        pass


class Canned(ThreadingHTTPServer):
    """A query gets the reply whose key it contains, and a GET the one under "page"."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.replies: dict[str, bytes] = {}
        self.calls: list[tuple[str, str, str]] = []
        self.status = 200
        self.piece = 0  # bytes to a write
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def show(self, cables: list[Cable], switches_report: bool = True) -> None:
        self.replies["neighbor_local_info"] = vector(node_series(cables, switches_report))
        self.replies["neighbor_info"] = vector(neighbor_series(cables, switches_report))

    def server_close(self) -> None:
        self.shutdown()
        super().server_close()


def topology(*words: object) -> Any:
    """What `topology WORD... --json` prints."""
    return json.loads(fabricscope("topology", *words, "--json").stdout)


def groups(printed: Any, level: str = "leaf") -> list[list[str]]:
    members = defaultdict(list)
    for host, seat in printed["hosts"].items():
        if seat[level]:
            members[seat[level]].append(host)
    return sorted(map(sorted, members.values()))


def odd(printed: Any) -> list[tuple[str, ...]]:
    return [
        (each["kind"], each["node"], each["port"], each["switch"]) for each in printed["oddities"]
    ]
