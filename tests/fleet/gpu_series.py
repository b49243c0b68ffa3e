"""What the daemon, dcgm-exporter and the job itself show of a node's GPUs."""

from fleet import Fleet, Gpu, Job, Labels, Node
from target import Add, Target, only
from waves import Level, Wave, switched, times

MODEL = "NVIDIA H100 80GB HBM3"
TOP_HERTZ, MEMORY_HERTZ, LIMIT_WATTS, NVLINKS = 1980e6, 2619e6, 700, 18
XIDS = {
    13: ("graphics engine exception", "restart_application"),
    31: ("memory page fault", "restart_application"),
    48: ("double-bit ECC error", "reset_gpu"),
    63: ("row remapping recorded", "none"),
    74: ("NVLink error", "reset_gpu"),
    79: ("fallen off the bus", "restart_machine"),
}


def _labels(gpu: Gpu) -> Labels:
    uuid = f"GPU-{gpu.node.index:08x}-0000-4000-8000-{gpu.index:012x}"
    return {"gpu": str(gpu.index), "UUID": uuid}


def _identity(gpu: Gpu) -> Labels:
    bus = f"00000000:{0x10 * (gpu.index + 1) + 1:02X}:00.0"
    return _labels(gpu) | {"pci_bus_id": bus, "modelName": MODEL}


def _work(fleet: Fleet, gpu: Gpu) -> Wave:
    """The share of the time in which it computes, and does not wait for the other ranks."""
    if not gpu.job:
        return fleet.time.flat(0)
    pace = gpu.job.pace
    if busy := gpu.levels.get("busy"):
        pace = [1.15 if straggles else usual for straggles, usual in zip(busy, pace)]
    return times(times(pace, fleet.time.noise(0.015)), 0.75)


def write_gpu(fleet: Fleet, target: Target, gpu: Gpu) -> None:
    time, labels, up = fleet.time, _labels(gpu), gpu.levels.get("up")

    def gauge(name: str, values: Level, **more: str) -> None:
        target.gauge(f"fabric_gpu_{name}", labels | more, only(values, up))

    def counter(name: str, kind: str, old: float) -> None:
        rate = gpu.rates.get(kind)
        gauge(name, target.total(rate, old) if rate else int(old), kind=kind)

    target.gauge("fabric_gpu_info", _identity(gpu))
    target.gauge("fabric_gpu_up", labels, up or 1)
    adapter = {"device": gpu.node.ports[gpu.index].device, "distance": "switch"}
    target.gauge("fabric_gpu_adapter_info", labels | adapter)
    if gpu.job:
        target.gauge("fabric_gpu_owner_info", labels | gpu.job.owner(gpu.node), only(1, up))

    work, cool = _work(fleet, gpu), fleet.chance.uniform(36, 46)
    heat = gpu.levels.get("heat") or time.flat(0)
    degrees: Wave = [round((cool + 30 * w) * (1 - hot) + 89 * hot) for w, hot in zip(work, heat)]
    gauge("temperature_celsius", degrees, sensor="gpu")
    clock = gpu.levels.get("clock") or time.flat(1)
    power = [90 + 680 * w * share for w, share in zip(work, clock)]
    if capped := gpu.throttled.get("power_cap"):  # only one that works flat out meets the limit
        capped = [cap * (w > 0.65 and share == 1) for cap, w, share in zip(capped, work, clock)]
        clock = times(clock, switched(capped, 1, fleet.chance.uniform(0.88, 0.97)))
        power = [LIMIT_WATTS - 2 if cap else drawn for cap, drawn in zip(capped, power)]
        gpu.throttled["power_cap"] = capped
    hertz = [TOP_HERTZ * share // 15e6 * 15e6 for share in clock]
    gauge("clock_hertz", hertz if gpu.job else 345e6, clock="sm")
    gauge("max_clock_hertz", TOP_HERTZ, clock="sm")
    gauge("clock_hertz", MEMORY_HERTZ, clock="memory")
    gauge("max_clock_hertz", MEMORY_HERTZ, clock="memory")
    gauge("power_watts", [drawn // 1 for drawn in power])
    gauge("power_limit_watts", LIMIT_WATTS)
    gauge("utilization_ratio", 1 if gpu.job else 0)  # a rank that waits spins in a kernel
    for reason, when in (gpu.throttled if gpu.job else {"idle": time.flat(1)}).items():
        active = only(1, times(when, up or 1))
        target.gauge("fabric_gpu_throttled", labels | {"reason": reason}, active)

    worn = fleet.chance.random() < 0.15
    counter("ecc_errors_total", "corrected", worn * fleet.spread(1, 1e4))
    counter("ecc_errors_total", "uncorrected", 0)
    for kind in ("replay", "recovery", "crc"):
        counter("nvlink_errors_total", kind, worn * fleet.spread(1, 300))
    gauge("remapped_rows", 2 * worn, cause="corrected")
    gauge("remapped_rows", gpu.levels.get("remapped", 0), cause="uncorrected")
    gauge("remap_pending", gpu.levels.get("remapped", 0))
    gauge("remap_failed", 0)
    down = gpu.levels.get("links_down")
    gauge("nvlinks", [NVLINKS - links for links in down] if down else NVLINKS, state="active")
    gauge("nvlinks", down or 0, state="inactive")
    moved = tuple(target.total(times(gpu.job.pace if gpu.job else work, 8e10), 1e15))
    for direction in ("transmit", "receive"):
        target.gauge(f"fabric_gpu_nvlink_{direction}_bytes_total", labels, only(moved, up))

    for xid, second in gpu.xids:
        since, (meaning, action) = time.between(second), XIDS[xid]
        event = labels | {"xid": str(xid), "action": action}
        target.gauge("fabric_gpu_xid_events_total", event | {"meaning": meaning}, only(1, since))
        stamp = time.unix(second) + target.skew
        target.gauge("fabric_gpu_xid_last_timestamp_seconds", event, only(stamp, since))


def write_dcgm(fleet: Fleet, add: Add, node: Node) -> None:
    target = Target(fleet, add, "dcgm-exporter", f"{node.name}:9400")
    for gpu in node.gpus:
        labels = _identity(gpu) | {"device": f"nvidia{gpu.index}", "Hostname": node.name}
        active = only(fleet.time.polled(_work(fleet, gpu), 30), gpu.levels.get("up"))
        target.gauge("DCGM_FI_PROF_SM_ACTIVE", labels, active)


def _last_step(job: Job) -> Wave:
    """A job that stands still ends no step, and so goes on showing its last."""
    steps = [job.step_seconds]
    for pace in job.pace:
        steps.append(job.step_seconds / pace if pace > 1e-3 else steps[-1])
    return steps[1:]


def write_steps(fleet: Fleet, add: Add, node: Node) -> None:
    for job in dict.fromkeys(gpu.job for gpu in node.gpus if gpu.job):
        target = Target(
            fleet, add, "training", f"{node.name}:{8000 + fleet.jobs.index(job)}", node.name
        )
        steps = tuple(times(_last_step(job), fleet.time.noise(0.005)))
        owner = {k: v for k, v in job.owner(node).items() if k not in ("container", "user")}
        count = sum(gpu.job is job for gpu in node.gpus)
        for rank in range(job.nodes[node] * count, (job.nodes[node] + 1) * count):
            target.gauge("training_step_duration_seconds", owner | {"rank": str(rank)}, steps)
