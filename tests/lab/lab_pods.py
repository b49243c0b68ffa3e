"""Processes in the lab that look to /proc and /var/log as a kubelet's do, and their traffic."""

import hashlib
import uuid

from lab import Lab, Process, wait_until


def uid_of(pod: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_DNS, pod))


def start_pod(lab: Lab, name: str, command: str) -> Process:
    """Runs a command as the container `main` of the Pod team-a/NAME."""
    uid, container = uid_of(name), hashlib.sha256(name.encode()).hexdigest()
    cgroup = f"/sys/fs/cgroup/kubepods/pod{uid}/{container}"
    return lab.start(
        f"""
        mkdir -p {cgroup} /var/log/containers
        echo $$ >{cgroup}/cgroup.procs
        ln -sf /var/log/pods/team-a_{name}_{uid}/main/0.log \\
            /var/log/containers/{name}_team-a_main-{container}.log
        exec {command}
        """
    )


def start_writes(lab: Lab, sender: str, receiver: str, port: int = 18515) -> list[Process]:
    """One Pod on rxe0 writes to another on rxe1, 8 KiB at a time, for at most 15 minutes."""
    # Without -F it ends when a held-up emulator spoils its measurement of the processor's clock.
    command = f"timeout 900 ib_write_bw -F -x 1 -p {port} -s 8192 -t 1 --run_infinitely"
    server = start_pod(lab, receiver, f"{command} -d rxe1")
    wait_until(lambda: lab.run(f"ss -Hltn sport = :{port}"), "the receiver")
    return [start_pod(lab, sender, f"{command} -d rxe0 127.0.0.1"), server]


def start_bystander(lab: Lab, name: str, device: str, port: int, prefix: str = "") -> Process:
    """A Pod that has a device open, and sends nothing."""
    return start_pod(lab, name, f"{prefix} ibv_rc_pingpong -g 1 -d {device} -p {port}")
