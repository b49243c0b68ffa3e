"""What all suites share: options, other projects' samples, and the closing line."""

import os
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pytest

from harness import REPOSITORY, Daemon

pytest_plugins = ["lab_fixtures"]


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--sanitizers", action="store_true", help="also run build/asan and build/tsan")
    parser.addoption("--release", action="store_true", help="also run the tests marked `release`")


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if not config.getoption("--release"):
        long_runs = [item for item in items if item.get_closest_marker("release")]
        config.hook.pytest_deselected(items=long_runs)
        items[:] = [item for item in items if item not in long_runs]


@pytest.fixture(scope="session")
def shared_data() -> Path:
    """Other projects' samples, which are kept beside the repository and not in it."""
    folder = REPOSITORY.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("../shared/data is not there")
    return folder


@pytest.fixture
def start_daemon() -> Iterator[Callable[..., Daemon]]:
    """start_daemon(flag, ...) takes the arguments of Daemon, and stops it after the test."""
    with ExitStack() as cleanup:

        def start(*flags: object, **options: Any) -> Daemon:
            return cleanup.enter_context(Daemon(*flags, **options))

        yield start


@pytest.hookimpl(hookwrapper=True)  # type: ignore[misc]  # pluggy has no types
def pytest_runtest_makereport() -> Generator[None, Any, None]:
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"a skipped test is a failure in CI: {report.longrepr}"


def pytest_unconfigure(config: pytest.Config) -> None:
    if hasattr(config, "workerinput"):  # one of xdist's processes, which has seen only its share
        return
    stats = getattr(config.pluginmanager.get_plugin("terminalreporter"), "stats", {})
    passed, failed, errors, skipped = (
        len(stats.get(outcome, [])) for outcome in ("passed", "failed", "error", "skipped")
    )
    print(f"{passed} passed, {failed + errors} failed" + f", {skipped} skipped" * bool(skipped))
