"""The fixtures are a plug-in, so that tests outside this folder share the same machines."""

import pytest


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.import_plugin("lab_fixtures")
