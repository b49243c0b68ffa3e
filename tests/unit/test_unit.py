"""Runs each Catch2 test by itself, so that one command, one filter and one count serve all."""

import os
import re
import subprocess

from harness import REPOSITORY

BUILDS = {"plain": "build", "asan": "build/asan", "tsan": "build/tsan"}
STRICT = {"UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1", "TSAN_OPTIONS": "halt_on_error=1"}


def run(build, *words):
    # ThreadSanitizer's fixed address ranges collide with a newer kernel's wider randomisation.
    prefix = [] if build == "plain" else ["setarch", "--addr-no-randomize"]
    program = "thread-tests" if build == "tsan" else "unit-tests"
    return subprocess.run(
        [*prefix, REPOSITORY / BUILDS[build] / "tests/unit" / program, *words],
        cwd=REPOSITORY,
        env=os.environ | STRICT,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=300,
    )


def pytest_generate_tests(metafunc):
    cases = []
    for build in BUILDS if metafunc.config.getoption("--sanitizers") else ["plain"]:
        names = run(build, "--list-test-names-only", "*").stdout.splitlines()
        assert names, f"{BUILDS[build]} lists no test"
        shared = run(build, "--list-test-names-only", "[shared]").stdout.splitlines()
        cases += [(build, name, name in shared) for name in names]
    ids = [f"{build}: {name}" for build, name, _ in cases]
    metafunc.parametrize("build, name, needs_samples", cases, ids=ids)


def test_unit(request, build, name, needs_samples):
    if needs_samples:
        request.getfixturevalue("shared_data")
    literal = "".join("\\" + letter if letter in ',[]\\~"' else letter for letter in name)
    done = run(build, literal)
    assert done.returncode == 0, done.stdout + done.stderr
    # Catch2 also passes a name that matches nothing, and a test that asserts nothing.
    assert re.search(r"\(\d+ assertions? in 1 test case\)", done.stdout), done.stdout
