"""The arm64 release under QEMU's user-mode emulator, against the binary for this machine."""

import gzip
import json
import os
import subprocess
import tarfile

import pytest

import eeprom_images as images
import harness
from harness import fabricscope, get, make_node, one_pass, put
from packages import make_release, only
from page import Page
from sflow_datagrams import carried, ethernet, own_datagrams, pcap

pytestmark = pytest.mark.release


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    return make_release(tmp_path_factory.mktemp("arm64"), "--arm64")


@pytest.fixture(params=[4096, 65536])
def on_both(request, dist, tmp_path, monkeypatch):
    """on_both(ask) gives the answers of the two binaries. Grace's kernels have pages of 64 KiB."""
    subprocess.run(["dpkg-deb", "--extract", only(dist, "*_arm64.deb"), tmp_path], check=True)
    emulated = tmp_path / "emulated"
    program = tmp_path / "usr/bin/fabricscope"
    emulated.write_text(f'#!/bin/sh\nexec qemu-aarch64-static -p {request.param} {program} "$@"\n')
    emulated.chmod(0o755)

    def ask_both(ask):
        with monkeypatch.context() as patch:
            patch.setattr(harness, "BINARY", emulated)
            theirs = ask()
        return theirs, ask()

    return ask_both


@pytest.fixture
def tree(tmp_path):
    """With bytes above 127, which are negative in a `char` on x86-64 alone."""
    sysfs = make_node(tmp_path / "sys", adapters=3, vfs=1)
    device = sysfs / "class/infiniband/mlx5_0"
    (device / "board_id").write_bytes("é€".encode() + b'\x80\xff\x01"\n')
    (device / "ports/1/hw_counters" / os.fsdecode(b"odd\xe9")).write_text("7\n")
    put(sysfs, "mlx5_1", "ports/1/hw_counters/out_of_sequence", 2**63 + 1)
    return sysfs


def of_the_adapters(page):
    lines = [line for line in page.text.splitlines() if line.startswith("fabric_rdma_")]
    assert len(lines) > 100
    return lines


def test_the_packages_are_marked_arm64_and_hold_debians_newest_glibc(dist):
    field = subprocess.check_output(["dpkg-deb", "--field", only(dist, "*.deb"), "Architecture"])
    assert field == b"arm64\n"
    archive = f"oci-archive:{only(dist, '*-arm64-image.tar')}"
    image = json.loads(subprocess.check_output(["skopeo", "inspect", archive]))
    assert image["Architecture"] == "arm64"
    with tarfile.open(only(dist, "*-linux-arm64.tar.gz")) as files:
        assert [name for name in files.getnames() if name.endswith("/man1/fabricscope.1")]
    rows = [line.split("\t") for line in (dist / "libraries.tsv").read_text().splitlines()]
    linked = {name for name, _, use in rows if use == "linked"}
    assert {"glibc", "gcc-12", "openssl", "libisal"} <= linked
    assert not [name for name in linked if "cross" in name]


def test_one_pass_gives_the_same_series(on_both, tree):
    theirs, ours = on_both(lambda: of_the_adapters(one_pass("--sysfs", tree)))
    assert theirs == ours


def test_a_daemon_serves_the_same_series_plain_and_compressed(on_both, tree, start_daemon):
    def scrape():
        daemon = start_daemon("--sysfs", tree, "--collectors=rdma")
        packed = get(f"{daemon.url}/metrics", {"Accept-Encoding": "gzip"}).body
        unpacked = Page(gzip.decompress(packed).decode())
        pages = of_the_adapters(daemon.scrape()), of_the_adapters(unpacked)
        assert daemon.stop() == 0
        return pages

    theirs, ours = on_both(scrape)
    assert theirs == ours


@pytest.mark.parametrize("form", [[], ["--json"]])
def test_dumps_are_decoded_alike(on_both, tmp_path, form):
    modules = [images.externally_calibrated_sfp(), images.qsfp28(), images.qsfp_dd_with_vdm()]
    frozen = images.qsfp_dd().put(14, b"\xf6\x80")  # -9.5 degrees
    dumps = [("optics", module) for module in [*modules, frozen]]
    dumps += [("sflow", pcap(ethernet(carried(payload)) for payload in own_datagrams()))]
    for kind, content in dumps:
        (tmp_path / "dump").write_bytes(content)
        theirs, ours = on_both(lambda: fabricscope("decode", kind, tmp_path / "dump", *form).stdout)
        assert theirs == ours != ""
