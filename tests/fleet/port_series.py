"""What the daemon shows of one port: a ConnectX-7's series, by docs/metrics.md."""

import math
import zlib

from fleet import LANES, End, Fleet, Labels, Port
from history import Values
from target import Target, only
from waves import Level, Wave, least, plus, switched, times

ROCE_PRIORITY = 3
LOW_ALARM_DBM = -9.0
LIGHT_LIMITS = {
    "low_alarm": LOW_ALARM_DBM,
    "low_warning": -6.0,
    "high_warning": 4.0,
    "high_alarm": 6.0,
}
HEAT_LIMITS = {"low_alarm": -5, "low_warning": 0, "high_warning": 70, "high_alarm": 75}

# Counters that mostly stand still, without `fabric_` and `_total`.
RDMA_COUNTERS = """rdma_ack_timeouts rdma_cnp_handled rdma_cnp_sent rdma_duplicate_requests
rdma_ecn_marked_packets rdma_icrc_errors rdma_out_of_buffer rdma_out_of_sequence
rdma_requester_completion_errors rdma_retransmits rdma_retries_exceeded rdma_rnr_naks_received
rdma_sequence_naks_received rdma_transmit_wait_ticks""".split()
# Those of InfiniBand's that stop at their width.
NARROW_COUNTERS = {
    "rdma_excessive_buffer_overruns": 15,
    "rdma_local_link_integrity_errors": 15,
    "rdma_link_downed": 255,
    "rdma_link_error_recoveries": 255,
    "rdma_receive_errors": 65535,
    "rdma_receive_remote_physical_errors": 65535,
    "rdma_symbol_errors": 65535,
    "rdma_transmit_discards": 65535,
}
LINK_COUNTERS = ["link_carrier_changes", "link_down_events", "link_pcs_symbol_errors"]
ETHERNET_COUNTERS = """link_crc_errors link_fec_uncorrectable_blocks link_pause_received
link_pause_sent link_pause_storm_errors link_pause_storm_warnings link_receive_discards
link_symbol_errors link_transmit_discards""".split()
PFC_COUNTERS = ["pfc_received", "pfc_received_seconds", "pfc_sent", "pfc_sent_seconds"]


def watts(dbm: float) -> float:
    return round(10 ** (dbm / 10) * 1e4) / 1e7  # a module counts in steps of 0.1 µW


def chassis(name: str, digits: int = 12) -> str:
    return f"{zlib.crc32(name.encode()):0{digits}x}"


def light(fleet: Fleet, target: Target, prefix: str, labels: Labels, end: End) -> dict[str, Wave]:
    """Writes each lane's light. Returns each direction's margin."""
    margins, time = {}, fleet.time
    for direction, usual in (("receive", fleet.chance.uniform(-1, 1.5)), ("transmit", 1.5)):
        lanes = []
        for lane in range(1, LANES + 1):
            dbm = time.flat(usual + fleet.chance.uniform(-0.5, 0.5))
            loss = end.dimmed.get((direction, lane))
            if loss:
                dbm = plus(dbm, times(loss, -1))
            if loss or direction == "receive":  # a laser is regulated
                drift = time.polled(time.noise(0.05), 30 if loss else 240)
                dbm = time.polled([level + by - 1 for level, by in zip(dbm, drift)], 30)
            steps = {level: watts(level) for level in set(dbm)}
            power: Level = [steps[level] for level in dbm] if len(steps) > 1 else steps[dbm[0]]
            target.gauge(f"{prefix}_{direction}_power_watts", labels | {"lane": str(lane)}, power)
            lanes.append(dbm)
        margins[direction] = [dbm - LOW_ALARM_DBM for dbm in least(*lanes)]
    for lane in range(1, LANES + 1):
        target.gauge(f"{prefix}_bias_amperes", labels | {"lane": str(lane)}, 0.06)
    target.gauge(f"{prefix}_temperature_celsius", labels, fleet.chance.randint(42, 60))
    target.gauge(f"{prefix}_voltage_volts", labels, 3.3)
    return margins


class PortSeries:
    def __init__(self, fleet: Fleet, target: Target, port: Port) -> None:
        self._fleet, self._target, self._port = fleet, target, port
        self._rdma = {"device": port.device, "port": "1"}
        self._link = self._rdma | {"netdev": port.netdev}
        self._up = port.levels.get("up")
        self._width = port.levels.get("width")
        self._worn = fleet.chance.random() < 0.25  # it has old errors
        self._cleared = 0  # the scrape at which somebody had cleared its counters
        if fleet.chance.random() < 0.02:
            self._cleared = fleet.chance.randrange(1, len(fleet.time.seconds))

    def write(self) -> None:
        self._identity()
        self._traffic()
        self._counters()
        self._bit_errors()
        self._pci()
        self._neighbor()
        if self._fleet.roce:
            self._ethernet()
        if "optics" in self._fleet.layers:
            self._optics()
        for check, severity, when in self._port.findings:
            labels = self._link | {"check": check, "severity": severity, "scope": "node"}
            self._target.gauge("fabric_check_finding", labels, only(1, when))

    def _by_state(self, up: float, down: float) -> Level:
        return switched(self._up, down, up) if self._up else up

    def _by_width(self, full: float) -> Level:
        return times(self._width, full) if self._width else full

    def _identity(self) -> None:
        gauge, port, roce = self._target.gauge, self._port, self._fleet.roce
        device = {"device": port.device, "driver": "mlx5_core", "model": "MT4129", "function": "pf"}
        device |= {"board": "MT_0000000838", "firmware": port.firmware, "numa_node": "0"}
        device |= {"guid": f"0200:0000:0000:{port.lid:04x}", "pci_address": self._pci_address()}
        gauge("fabric_rdma_device_info", device)
        layer = "Ethernet" if roce else "InfiniBand"
        gauge("fabric_rdma_port_info", self._link | {"link_layer": layer})
        gauge("fabric_rdma_port_state", self._rdma, self._by_state(4, 1))
        gauge("fabric_rdma_port_physical_state", self._rdma, self._by_state(5, 3 if roce else 2))
        speed = self._by_width(self._fleet.line_rate)
        gauge("fabric_rdma_port_speed_bytes_per_second", self._rdma, speed)
        gauge("fabric_rdma_port_width_lanes", self._rdma, self._by_width(LANES))
        gauge("fabric_link_enabled", self._link)
        gauge("fabric_link_up", self._link, self._by_state(1, 0))
        gauge("fabric_link_speed_bytes_per_second", self._link, only(speed, self._up))
        gauge("fabric_link_mtu_bytes", self._link, port.levels.get("mtu", 9000 if roce else 4092))
        if roce:
            gid = {"index": "3", "type": "roce_v2", "interface": port.netdev}
            gauge("fabric_rdma_port_gid_info", self._rdma | gid | {"address": port.address})
        else:
            gauge("fabric_rdma_port_lid", self._rdma, port.lid)
            gauge("fabric_rdma_port_subnet_manager_lid", self._rdma)

    def _traffic(self) -> None:
        target = self._target
        for name in ("transmit_bytes", "receive_bytes", "transmit_packets", "receive_packets"):
            rate = self._port.rates.get(name)
            old = int(target.uptime * (2e9 if "bytes" in name else 5e5))
            total: Values = tuple(target.total(rate, old, self._cleared)) if rate else old
            target.gauge(f"fabric_rdma_{name}_total", self._rdma, total)
            if self._fleet.roce:
                target.gauge(f"fabric_link_{name}_total", self._link, total)
                if "bytes" in name:
                    labels = self._link | {"priority": str(ROCE_PRIORITY)}
                    target.gauge(f"fabric_link_priority_{name}_total", labels, total)

    def _old(self, most: float) -> int:
        worn = self._worn and self._fleet.chance.random() < 0.6
        return int(self._fleet.spread(1, most)) if worn else 0

    def _counters(self) -> None:
        target, rates, roce = self._target, self._port.rates, self._fleet.roce
        for name in RDMA_COUNTERS + LINK_COUNTERS + ETHERNET_COUNTERS * roce:
            labels = self._rdma if name.startswith("rdma") else self._link
            old = self._old(40 if name in LINK_COUNTERS[:2] else 1e6)
            target.counter(f"fabric_{name}_total", labels, rates.get(name), old, self._cleared)
        for name, most in NARROW_COUNTERS.items():
            old = 0 if roce else self._old(most / 4)
            if name in rates:
                total = [min(value, most) for value in target.total(rates[name], old)]
                target.gauge(f"fabric_{name}_total", self._rdma, total)
            else:
                target.gauge(f"fabric_{name}_total", self._rdma, old)

    def _bit_errors(self) -> None:
        fleet, target, time = self._fleet, self._target, self._fleet.time
        bits = fleet.line_rate * 8 * 1.0625
        decoded = times(self._width, bits) if self._width else time.flat(bits)
        if self._up:
            decoded = times(decoded, self._up)
        usual = times(time.noise(0.3), fleet.spread(1e-11, 2e-7))
        # Lanes with nothing wrong are alike, which spares writing each.
        rates = {0: times(times(usual, decoded), 1 / LANES)}
        for lane, ber in self._port.lane_ber.items():
            rates[lane] = plus(rates[0], times(times(ber, decoded), 1 / LANES))
        old = usual[0] * bits * target.uptime / LANES
        totals = {n: tuple(target.total(rate, old, self._cleared)) for n, rate in rates.items()}
        lanes = [lane if lane in rates else 0 for lane in range(1, LANES + 1)]
        for lane, key in enumerate(lanes, 1):
            labels = self._link | {"lane": str(lane)}
            target.gauge("fabric_link_lane_fec_bit_errors_total", labels, totals[key])
        errors = tuple(map(sum, zip(*(totals[key] for key in lanes))))
        target.gauge("fabric_link_fec_bit_errors_total", self._link, errors)
        if fleet.roce:
            target.gauge("fabric_link_fec_corrected_blocks_total", self._link, errors)
        counted = tuple(target.total(decoded, bits * target.uptime, target.restart))
        target.gauge("fabric_link_fec_bit_times_total", self._link, counted)
        each = map(math.fsum, zip(*(rates[key] for key in lanes)))
        ratio = [wrong / (all_bits or bits) for wrong, all_bits in zip(each, decoded)]
        ratio = time.polled(ratio, 30)
        target.gauge("fabric_link_pre_fec_error_ratio", self._link, only(ratio, self._up))

    def _pci_address(self) -> str:
        return f"0000:{0x10 * (self._port.rail + 1):02x}:00.0"

    def _pci(self) -> None:
        gauge, port, device = self._target.gauge, self._port, {"device": self._port.device}
        # A fleet at 200 Gb/s has Gen5 adapters in Gen4 slots, which is no fault.
        best = 32e9 if self._fleet.line_rate > 25e9 else 16e9
        bandwidth = best * 16 * 128 / 130 / 8
        width, speed = port.levels.get("pcie_width"), port.levels.get("pcie_speed")
        share = width or speed
        bridge = f"0000:{0x10 * (port.rail + 1) - 1:02x}:00.0"
        identity = {
            "pci_address": self._pci_address(),
            "vendor_id": "0x15b3",
            "device_id": "0x1021",
        }
        gauge("fabric_pci_info", device | identity | {"root_port": bridge})
        gauge("fabric_pci_path_narrowest_info", device | {"bridge": bridge})
        levels: dict[str, Level] = {
            "link_lanes": times(width, 16) if width else 16,
            "link_max_lanes": 16,
            "slot_max_lanes": 16,
            "link_speed_transfers_per_second": times(speed, best) if speed else best,
            "link_max_speed_transfers_per_second": 32e9,
            "slot_max_speed_transfers_per_second": best,
            "path_bandwidth_bytes_per_second": times(share, bandwidth) if share else bandwidth,
            "path_max_bandwidth_bytes_per_second": bandwidth,
        }
        for name, level in levels.items():
            gauge(f"fabric_pci_{name}", device, level)
        errors, corrected = "fabric_pci_aer_errors_total", device | {"severity": "correctable"}
        self._target.counter(errors, corrected, port.rates.get("pci_aer_errors"), self._old(500))
        for severity in ("nonfatal", "fatal"):
            gauge(errors, device | {"severity": severity}, 0)

    def _neighbor(self) -> None:
        fleet, target, far = self._fleet, self._target, self._port.far
        own = self._link | {"network": "scale-out"}
        if "neighbors" not in fleet.layers:
            target.gauge("fabric_neighbor_entries", own, 0)
            target.gauge("fabric_neighbor_silent", self._link | {"cause": "queries_off"})
            return
        # It is forgotten with the carrier and by a restart, until the switch speaks again.
        heard = None
        if self._up or target.restart:
            heard = list(self._up or fleet.time.flat(1))
            heard = least(heard, [1, *heard])
            if target.restart:
                heard[target.restart] = 0
        place = {"switch": far.switch, "switch_port": far.name}
        said = {"protocol": "lldp" if fleet.roce else "infiniband", "kind": "switch"}
        said["switch_id"] = chassis(far.switch, 12 if fleet.roce else 16)
        said["switch_port_id"] = far.name
        target.gauge("fabric_neighbor_entries", own, heard or 1)
        target.gauge("fabric_neighbor_info", own | place | said, only(1, heard))
        if fleet.roce:
            mtu = only(far.levels.get("mtu", 9216), heard)
            target.gauge("fabric_neighbor_mtu_bytes", self._link | place, mtu)
            for priority in range(8):
                labels = self._link | place | {"priority": str(priority)}
                lossless = only(int(priority == ROCE_PRIORITY), heard)
                target.gauge("fabric_neighbor_pfc_enabled", labels, lossless)

    def _ethernet(self) -> None:
        target, pfc = self._target, self._port.levels.get("pfc")
        target.gauge("fabric_link_max_speed_bytes_per_second", self._link, self._fleet.line_rate)
        target.gauge("fabric_link_fec_info", self._link | {"active": "rs", "configured": "auto"})
        for priority in range(8):
            enabled = (pfc or 1) if priority == ROCE_PRIORITY else 0
            labels = self._link | {"priority": str(priority)}
            target.gauge("fabric_link_pfc_enabled", labels, enabled)
        labels = self._link | {"priority": str(ROCE_PRIORITY)}
        for name in PFC_COUNTERS:
            unit, old = (1e-6, self._old(100)) if "seconds" in name else (1, self._old(1e7))
            rate = self._port.rates.get(name)
            total: Level = target.total(rate, old, self._cleared, unit) if rate else old
            # mlx5 lists these only while PFC is on.
            target.gauge(f"fabric_link_{name}_total", labels, only(total, pfc))

    def _optics(self) -> None:
        gauge = self._target.gauge
        module = {"vendor": "EXAMPLE", "part_number": "DR4-500", "serial": f"S{self._port.lid:06}"}
        gauge("fabric_optics_info", self._link | module | {"standard": "CMIS"})
        gauge("fabric_optics_module_state", self._link | {"state": "ready"})
        margins = light(self._fleet, self._target, "fabric_optics", self._link, self._port)
        for direction, margin in margins.items():
            steady = len(set(margin)) == 1
            name = f"fabric_optics_{direction}"
            gauge(f"{name}_margin_decibels", self._link, margin[0] if steady else margin)
            for level, dbm in LIGHT_LIMITS.items():
                gauge(f"{name}_power_threshold_watts", self._link | {"level": level}, watts(dbm))
        for level, limit in HEAT_LIMITS.items():
            gauge(
                "fabric_optics_temperature_threshold_celsius", self._link | {"level": level}, limit
            )
