"""The fault table. Each fault is put into the rig, lasts for its `yield`, and is mended."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import NamedTuple

from eeprom_images import at, milliwatts
from lab_loss import losing, write_with_losses
from lab_rig import FAR_DEVICE, Rail, Rig

Story = Callable[[Rig, Rail], Iterator[None]]


class Fault(NamedTuple):
    name: str
    check: str  # the finding that must come first
    cause: str  # what `why` must call it
    on_infiniband: bool  # and not on the rail that it is given
    during: Callable[[Rig, Rail], AbstractContextManager[None]]


FAULTS: list[Fault] = []


def fault(check: str, cause: str, on_infiniband: bool = False) -> Callable[[Story], Story]:
    def add(story: Story) -> Story:
        @contextmanager
        def during(rig: Rig, rail: Rail) -> Iterator[None]:
            steps = story(rig, rail)
            next(steps)
            try:
                yield
            finally:  # or one failure would fail every later test
                next(steps, None)

        FAULTS.append(Fault(story.__name__, check, cause, on_infiniband, during))
        return story

    return add


@fault("probe_loss", "link")
def loss_on_one_rail(rig: Rig, rail: Rail) -> Iterator[None]:
    """Every third answer, so that neither of the mesh's two paths is singled out."""
    with losing(rig.lab, rail.nic.peer, range(0, 1000, 3)):
        yield


@fault("retransmits", "link")
def loss_that_only_a_job_meets(rig: Rig, rail: Rail) -> Iterator[None]:
    write_with_losses(rig.lab, FAR_DEVICE, rail.device, rail.nic.peer, losses=8)
    yield


@fault("probe_mtu_black_hole", "setting")
def mtu_black_hole(rig: Rig, rail: Rail) -> Iterator[None]:
    rig.lab.run(f"ip -n leaf link set {rail.nic.peer} mtu 900")
    yield
    rig.lab.run(f"ip -n leaf link set {rail.nic.peer} mtu 1500")


@fault("mtu_mismatch", "setting")
def mtu_above_the_switchs(rig: Rig, rail: Rail) -> Iterator[None]:
    rig.switch.advertise(rail.nic, frame_bytes=918)
    yield from mtu_black_hole(rig, rail)
    rig.switch.restore(rail.nic)


@fault("vlan_mismatch", "setting")
def port_in_another_vlan(rig: Rig, rail: Rail) -> Iterator[None]:
    rig.switch.advertise(rail.nic, vlan=200)
    rig.lab.run(
        f"""ip -n leaf link set br0 type bridge vlan_filtering 1
        bridge -n leaf vlan add dev {rail.nic.peer} vid 200 pvid untagged"""
    )
    yield
    rig.lab.run("ip -n leaf link set br0 type bridge vlan_filtering 0")
    rig.switch.restore(rail.nic)


@fault("pfc_mismatch", "setting")
def another_lossless_priority(rig: Rig, rail: Rail) -> Iterator[None]:
    rig.switch.advertise(rail.nic, lossless_priority=4)
    yield
    rig.switch.restore(rail.nic)


@fault("missing_gid", "setting")
def address_and_gid_lost(rig: Rig, rail: Rail) -> Iterator[None]:
    netdev, table = rail.nic.name, 1000 + int(rail.device.removeprefix("rxe"))
    rig.lab.run(f"ip -4 address flush dev {netdev}")
    yield
    rig.lab.run(
        f"""ip address add {rail.address}/24 dev {netdev}
        ip route add 192.0.2.0/24 dev {netdev} table {table}"""
    )


@fault("swapped_cables", "setting")
def swapped_cables(rig: Rig, rail: Rail) -> Iterator[None]:
    """The lab's cables cannot move, so the switch's two ports trade names."""
    pair = rail.nic, rig.rails[rig.rails.index(rail) - 1].nic
    for one, other in pair, pair[::-1]:
        rig.switch.advertise(one, name=rig.switch.port_of(other))
    yield
    for nic in pair:
        rig.switch.restore(nic)


@fault("fec_mode", "setting")
def fec_off(_: Rig, rail: Rail) -> Iterator[None]:
    rail.nic.set_fec(["off"], "off")
    rail.count(rx_crc_errors_phy=40)
    yield
    rail.restore()


@fault("link_flap", "link")
def flap(_: Rig, rail: Rail) -> Iterator[None]:
    rail.nic.set_carrier(False)
    rail.nic.set_carrier(True)
    yield


@fault("link_down", "link")
def cable_pulled(_: Rig, rail: Rail) -> Iterator[None]:
    rail.nic.set_carrier(False)
    yield
    rail.restore()


@fault("link_speed", "link")
def link_trained_slow(_: Rig, rail: Rail) -> Iterator[None]:
    rail.nic.set_link(200_000, lanes=4, supported=["400000baseDR4/Full"])
    yield
    rail.restore()


@fault("lane_power", "link")
def dim_lane(_: Rig, rail: Rail) -> Iterator[None]:
    """The module's low alarm is at 0.1 mW. What the lane does to the link is no further finding."""
    rail.nic.cage.insert(rail.module().put(at(0x11, 190), milliwatts(0.12)))
    rail.count(rx_corrected_bits_phy=10**9, rx_crc_errors_phy=12)
    yield
    rail.restore()


@fault("module_temperature", "link")
def hot_module(_: Rig, rail: Rail) -> Iterator[None]:
    rail.nic.cage.insert(rail.module().put(14, [83, 0]))
    yield
    rail.restore()


@fault("pre_fec_ber", "link")
def bit_errors(_: Rig, rail: Rail) -> Iterator[None]:
    rail.count(rx_corrected_bits_phy=10**10)
    yield


@fault("uncorrectable_blocks", "link")
def uncorrectable_blocks(_: Rig, rail: Rail) -> Iterator[None]:
    rail.uncorrectable_blocks += 500
    rail.count(rx_crc_errors_phy=400)
    yield


@fault("crc_errors", "link")
def crc_errors(_: Rig, rail: Rail) -> Iterator[None]:
    rail.count(rx_crc_errors_phy=400)
    yield


@fault("pause_storm", "pause_storm")
def pause_storm(_: Rig, rail: Rail) -> Iterator[None]:
    rail.count(rx_prio3_pause_duration=60_000_000)
    yield


@fault("discards", "congestion")
def receive_buffer_overrun(_: Rig, rail: Rail) -> Iterator[None]:
    rail.count(rx_discards_phy=100_000)
    yield


@fault("cnp_rate", "congestion", on_infiniband=True)
def congestion_notifications(rig: Rig, _: Rail) -> Iterator[None]:
    rig.infiniband.set_counters({"port_xmit_packets": 10**7, "port_xmit_data": 10**10})
    rig.infiniband.set_hw_counters({"rp_cnp_handled": 10**6})
    yield


@fault("symbol_errors", "link", on_infiniband=True)
def symbol_errors(rig: Rig, _: Rail) -> Iterator[None]:
    rig.infiniband.set_counters({"symbol_error": 900})
    yield


@fault("subnet_manager", "setting", on_infiniband=True)
def no_subnet_manager(rig: Rig, _: Rail) -> Iterator[None]:
    rig.infiniband.set_state("INIT", "LinkUp")
    yield
    rig.infiniband.set_state("ACTIVE", "LinkUp")
