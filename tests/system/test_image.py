"""The container image, as skopeo reads it."""

import json
import os
import subprocess
import tarfile

import pytest

from harness import BINARY, REPOSITORY, fabricscope


def pack(binary, output, *flags):
    command = [REPOSITORY / "packaging/image", "--binary", binary, "--output", output, *flags]
    return subprocess.run(command, capture_output=True, text=True)


def skopeo(*words):
    return subprocess.check_output(["skopeo", "--insecure-policy", *words], text=True)


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    """The archive, and the digest that was printed."""
    archive = tmp_path_factory.mktemp("image") / "image.tar"
    return archive, pack(BINARY, archive).stdout.strip()


def test_it_holds_the_binary_and_nothing_else(image, tmp_path):
    archive, digest = image
    assert json.loads(skopeo("inspect", f"oci-archive:{archive}"))["Digest"] == digest
    skopeo("copy", f"oci-archive:{archive}", f"dir:{tmp_path}")
    [layer] = json.loads((tmp_path / "manifest.json").read_text())["layers"]
    with tarfile.open(tmp_path / layer["digest"].removeprefix("sha256:")) as root:
        assert [(file.name, file.mode) for file in root] == [("fabricscope", 0o755)]
        assert root.extractfile("fabricscope").read() == BINARY.read_bytes()


def test_the_archive_lists_its_folders_so_that_skopeo_needs_no_root(image):
    with tarfile.open(image[0]) as archive:
        assert [entry.name for entry in archive if entry.isdir()] == ["blobs", "blobs/sha256"]


def test_it_is_also_an_archive_of_dockers_under_the_binarys_version(image):
    version = fabricscope("--version").stdout.split()[-1]
    name = f"docker-archive:{image[0]}:localhost/fabricscope:{version}"
    config = json.loads(skopeo("inspect", "--config", name))["config"]
    assert config["Entrypoint"] + config["Cmd"] == ["/fabricscope", "run"]


def test_the_same_binary_gives_the_same_bytes(image, tmp_path):
    copy = tmp_path / "another name"
    copy.write_bytes(BINARY.read_bytes())
    os.utime(copy, (1, 1))
    pack(copy, tmp_path / "again.tar")
    assert (tmp_path / "again.tar").read_bytes() == image[0].read_bytes()


def test_what_could_not_run_is_refused_and_leaves_the_last_image(tmp_path):
    output, cut = tmp_path / "image.tar", tmp_path / "cut"
    output.write_text("the last image")
    cut.write_bytes(BINARY.read_bytes()[:100_000])
    for binary, flags, complaint in [
        ("/bin/ls", [], "it is linked dynamically"),
        (REPOSITORY / "LICENSE", [], "it is not a 64-bit ELF program"),
        (cut, [], "it is cut off"),
        (tmp_path / "absent", [], "absent: No such file or directory"),
        (BINARY, ["--name", "localhost:5000/untagged"], "is not REPOSITORY:TAG"),
    ]:
        done = pack(binary, output, *flags)
        assert done.returncode != 0 and complaint in done.stderr
    assert output.read_text() == "the last image"
