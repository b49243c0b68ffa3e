"""The Helm chart: rendered, or installed as its users install it."""

import json
import subprocess
from typing import Any

import yaml

from cluster import Cluster, programs
from harness import REPOSITORY

CHART = REPOSITORY / "packaging/chart"
NAMESPACE = "fabricscope"


class Refused(Exception):
    """Helm would not take these values."""


def render(**values: object) -> dict[str, Any]:
    """The objects, by "KIND/NAME"."""
    done = subprocess.run(
        [programs() / "helm", "template", "fabricscope", CHART, "-n", NAMESPACE, "--values=-"],
        input=json.dumps(values),
        capture_output=True,
        text=True,
    )
    if done.returncode != 0:
        raise Refused(done.stderr)
    objects = [each for each in yaml.safe_load_all(done.stdout) if each]
    return {f"{each['kind']}/{each['metadata']['name']}": each for each in objects}


def install(cluster: Cluster, **values: object) -> None:
    """Install or upgrade the one release."""
    flags = ["--install", "--reset-values", "--create-namespace", "-n", NAMESPACE, "--values=-"]
    cluster.run("helm", "upgrade", "fabricscope", CHART, *flags, stdin=json.dumps(values))
