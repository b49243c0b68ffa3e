"""pytest's view of the lab. A machine boots, and a module is built, only when a test asks."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import pytest

from lab import Lab, wait_until
from lab_firmware import Firmware
from lab_netdevsim import Netdevsim
from lab_nic import Nic
from lab_rdma import RdmaDevice
from lab_service import Service


def _boot(systemd: bool) -> Iterator[Lab]:
    with Lab(systemd=systemd) as machine:
        machine.run("tests/lab/two-rails")
        yield machine


@pytest.fixture(scope="session")
def lab() -> Iterator[Lab]:
    """A plain guest with two-rails up."""
    yield from _boot(systemd=False)


@pytest.fixture(scope="session")
def systemd_lab() -> Iterator[Lab]:
    """A guest with systemd as PID 1 and two-rails up."""
    yield from _boot(systemd=True)


@pytest.fixture(scope="session")
def pcie_lab() -> Iterator[Lab]:
    """A guest with a PCIe hierarchy, and no rails."""
    with Lab(pcie=True) as machine:
        yield machine


@pytest.fixture
def current_lab(request: pytest.FixtureRequest) -> Lab:
    """Where the fixtures below work: systemd_lab or pcie_lab if the test uses one, else lab."""
    special = [name for name in ("systemd_lab", "pcie_lab") if name in request.fixturenames]
    machine: Lab = request.getfixturevalue(special[0] if special else "lab")
    return machine


@pytest.fixture(autouse=True)
def _stop_lab_processes(request: pytest.FixtureRequest) -> Iterator[None]:
    """Kill what a test left in the background, but not what a wider fixture started before it."""
    names = {"lab", "systemd_lab", "pcie_lab", "current_lab"}.intersection(request.fixturenames)
    machines: set[Lab] = {request.getfixturevalue(name) for name in names}
    counts = {machine: len(machine.processes) for machine in machines}
    yield
    for machine, count in counts.items():
        machine.stop_processes(keep=count)


@pytest.fixture
def make_nic(current_lab: Lab) -> Iterator[Callable[..., Nic]]:
    """make_nic(name, ...) takes the arguments of Nic. The ports are removed after the test."""
    with ExitStack() as cleanup:

        def make(name: str, **options: Any) -> Nic:
            nic = Nic(current_lab, name, **options)
            cleanup.callback(nic.remove)
            return nic

        yield make


@pytest.fixture
def nic(make_nic: Callable[..., Nic]) -> Nic:
    return make_nic("rail0")


@pytest.fixture
def make_rdma_device(current_lab: Lab) -> Iterator[Callable[..., RdmaDevice]]:
    """make_rdma_device(name, ...) takes the arguments of RdmaDevice, and cleans up likewise."""
    with ExitStack() as cleanup:

        def make(name: str, **options: Any) -> RdmaDevice:
            device = RdmaDevice(current_lab, name, **options)
            cleanup.callback(device.remove)
            return device

        yield make


@pytest.fixture
def netdevsim(current_lab: Lab) -> Iterator[Netdevsim]:
    device = Netdevsim(current_lab)
    yield device
    device.remove()


@pytest.fixture
def firmware(pcie_lab: Lab) -> Firmware:
    return Firmware(pcie_lab)


def _set_namespace_mode(machine: Lab, mode: str) -> None:
    # The kernel changes the mode only while no other namespace exists, and frees them lazily.
    machine.run("tests/lab/two-rails down; ip -all netns delete")
    command = f"rdma system set netns {mode}"
    wait_until(lambda: machine.attempt(command).status == 0, "all network namespaces to go")
    machine.run("tests/lab/two-rails")


@contextmanager
def exclusive_mode(machine: Lab) -> Iterator[None]:
    """Each RDMA device is in one namespace only. Both changes of mode delete all named namespaces
    and rebuild two-rails.
    """
    _set_namespace_mode(machine, "exclusive")
    running = len(machine.processes)
    yield
    machine.stop_processes(keep=running)
    _set_namespace_mode(machine, "shared")


@pytest.fixture
def exclusive_namespaces(current_lab: Lab) -> Iterator[None]:
    """Ask for this before any fixture that uses a namespace or two-rails."""
    with exclusive_mode(current_lab):
        yield


@pytest.fixture
def service(systemd_lab: Lab) -> Iterator[Service]:
    """The shipped unit. The test starts it."""
    unit = Service(systemd_lab)
    yield unit
    unit.remove()
