"""What packaging/release makes, as tar, dpkg, skopeo, systemd and man read it."""

import json
import os
import re
import shutil
import subprocess
import tarfile

import pytest

from harness import REPOSITORY, fabricscope, make_node
from packages import make_release, only
from page import Page


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def version():
    return fabricscope("--version").stdout.split()[-1]


def files_in(folder):
    return {str(file.relative_to(folder)) for file in folder.rglob("*") if file.is_file()}


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    return make_release(tmp_path_factory.mktemp("release") / "a dist")


@pytest.fixture(scope="module")
def roots(dist, tmp_path_factory):
    """For each package, the root that it was unpacked into and its prefix there."""
    deb, tarball = tmp_path_factory.mktemp("deb"), tmp_path_factory.mktemp("tarball")
    output_of("dpkg-deb", "--extract", only(dist, "*.deb"), deb)
    local = tarball / "usr/local"
    local.mkdir(parents=True)
    output_of("tar", "-xf", only(dist, "*-linux-*.tar.gz"), "-C", local, "--strip-components=1")
    return {"deb": (deb, "usr"), "tarball": (tarball, "usr/local")}


def test_every_file_has_its_checksum(dist):
    checked = output_of("sha256sum", "--check", "--strict", "SHA256SUMS", cwd=dist)
    assert set(re.findall(r"(.+): OK", checked)) == files_in(dist) - {"SHA256SUMS"}


@pytest.mark.release
def test_another_time_and_umask_give_the_same_bytes_and_replace_only_a_release(dist, tmp_path):
    for name in ("fabricscope_0.0.1-1_amd64.deb", "fabricscope-0.0.1-source.tar.gz", "notes"):
        (tmp_path / name).write_text("older")
    usual = os.umask(0o077)
    try:
        make_release(tmp_path)
    finally:
        os.umask(usual)
    assert (tmp_path / "SHA256SUMS").read_text() == (dist / "SHA256SUMS").read_text()
    assert files_in(tmp_path) == files_in(dist) | {"notes"}


@pytest.mark.parametrize("package", ["deb", "tarball"])
def test_a_package_has_the_binary_its_descriptions_and_every_shipped_file(roots, package):
    root, prefix = roots[package]
    wanted = {
        "bin/fabricscope",
        "lib/systemd/system/fabricscope.service",
        "share/bash-completion/completions/fabricscope",
        "share/fish/vendor_completions.d/fabricscope.fish",
        "share/doc/fabricscope/NOTICES",
        "share/doc/fabricscope/libraries.tsv",
    }
    if package == "deb":
        wanted |= {"share/man/man1/fabricscope.1.gz", "share/zsh/vendor-completions/_fabricscope"}
    else:
        wanted |= {"share/man/man1/fabricscope.1", "share/zsh/site-functions/_fabricscope"}
    for pattern in ("config/**/*.*", "docs/**/*.md", "systemd/*.conf"):
        shipped = REPOSITORY.glob(pattern)
        wanted |= {f"share/fabricscope/{file.relative_to(REPOSITORY)}" for file in shipped}
    assert wanted - files_in(root / prefix) == set()
    assert os.access(root / prefix / "share/fabricscope/config/hooks/fabricscope-slurm", os.X_OK)


@pytest.mark.parametrize("package", ["deb", "tarball"])
def test_the_unit_and_its_drop_ins_run_the_packages_own_binary(roots, package):
    root, prefix = roots[package]
    units = [*root.rglob("*.service"), *root.rglob("*.conf")]
    programs = re.findall(
        r"^Exec\w+=-?(\S*fabricscope)", "\n".join(u.read_text() for u in units), re.M
    )
    assert len(programs) >= 3 and set(programs) == {f"/{prefix}/bin/fabricscope"}


def test_a_unit_follows_a_prefix_with_any_name(tmp_path):
    folder = tmp_path / "R&D | 100%"
    folder.mkdir()
    shutil.copy("/bin/true", folder / "fabricscope")
    unit = shutil.copy(REPOSITORY / "systemd/fabricscope.service", tmp_path)
    output_of(REPOSITORY / "packaging/point-units", folder, unit)
    assert "/usr/local" not in (tmp_path / "fabricscope.service").read_text()
    output_of("systemd-analyze", "verify", "--man=no", unit)


def test_systemd_rates_the_unit_2_0_at_most(roots):
    unit = only(roots["deb"][0], "**/fabricscope.service")
    report = output_of("systemd-analyze", "security", "--offline=yes", unit)
    assert float(re.search(r"Overall exposure level for \S+ ([\d.]+)", report)[1]) <= 2.0


def test_unpacking_the_tarball_cannot_change_a_folder_or_a_configuration(dist):
    with tarfile.open(only(dist, "*-linux-*.tar.gz")) as archive:
        members = archive.getmembers()
    assert {(file.isfile(), file.uid, file.mode & ~0o111) for file in members} == {(True, 0, 0o644)}
    assert {file.name.split("/")[1] for file in members} == {"bin", "lib", "share"}


def test_the_image_is_an_empty_root_in_which_the_same_binary_runs(dist, roots, tmp_path):
    image, root = tmp_path / "image", tmp_path / "root"
    archive = shutil.copy(only(dist, "*-image.tar"), tmp_path)
    output_of("skopeo", "--insecure-policy", "copy", f"oci-archive:{archive}", f"dir:{image}")
    [layer] = json.loads((image / "manifest.json").read_text())["layers"]
    root.mkdir()
    output_of("tar", "-xf", image / layer["digest"].removeprefix("sha256:"), "-C", root)
    texts = {f"licenses/{name}" for name in ("LICENSE", "NOTICES", "libraries.tsv")}
    assert files_in(root) == {"fabricscope"} | texts
    for other, prefix in roots.values():
        output_of("cmp", root / "fabricscope", other / prefix / "bin/fabricscope")

    make_node(root / "sys", 2)
    enter = ["unshare", *["--map-root-user"] * (os.geteuid() != 0), f"--root={root}"]
    done = subprocess.run([*enter, "/fabricscope", "metrics"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert len(Page(done.stdout).select("fabric_rdma_port_state")) == 2


def test_the_list_of_libraries_agrees_with_the_binary_and_each_has_its_notice(dist, roots):
    rows = [line.split("\t") for line in (dist / "libraries.tsv").read_text().splitlines()[1:]]
    versions = {name: number for name, number, _ in rows}
    uses = {name: use for name, _, use in rows}
    # One of each kind: the compiler's own, one that another needs, Debian's, and one built here.
    assert {uses[name] for name in ("glibc", "gcc-12", "elfutils", "libnl3", "libmnl")} == {
        "linked"
    }
    assert (uses["cli11"], uses["nlohmann-json3"]) == ("headers", "headers")
    assert "catch2" not in uses

    binary = (roots["deb"][0] / "usr/bin/fabricscope").read_bytes()
    # The compiler and OpenSSL each leave their own version in it.
    assert binary.count(f"GCC: (Debian {versions['gcc-12']})".encode()) > 0
    assert binary.count(versions["openssl"].partition("-")[0].encode() + b"\0") > 0

    notices = (dist / "NOTICES").read_text()
    parts = re.split(r"\n={80}\n(.+)\n={80}\n", notices)
    texts = dict(zip(parts[1::2], parts[2::2]))
    assert all("copyright" in texts[f"{name} {versions[name]}"].lower() for name in versions)
    for licence in ("LGPL-2.1", "LGPL-3", "GPL-3", "Apache-2.0"):
        assert "TERMS AND CONDITIONS" in texts[f"/usr/share/common-licenses/{licence}"].upper()


def test_a_file_of_unknown_origin_in_the_binary_stops_the_notices(tmp_path):
    (tmp_path / "records").mkdir()
    (tmp_path / "build.ninja").write_text("build fabricscope: phony\n")
    (tmp_path / "fabricscope.map").write_text(f" 40 40 8 1  {tmp_path}/libstray.a(a.o):(.text)\n")
    command = ["/usr/bin/python3", REPOSITORY / "packaging/notices.py", *[tmp_path] * 3]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1 and "libstray.a is in the binary, and no package" in done.stderr
    assert not (tmp_path / "NOTICES").exists()


def test_the_source_is_there_to_link_again_with(dist):
    with tarfile.open(only(dist, "*-source.tar.gz")) as archive:
        modes = {file.name.partition("/")[2]: file.mode for file in archive}
    assert (modes["packaging/build"], modes["src/cli/main.cpp"]) == (0o755, 0o644)
    assert not [name for name in modes if name.startswith("build/")]


def test_the_version_is_the_one_in_meson_build_everywhere(dist):
    """UPDATE_GOLDEN=1 carries a new one to the files that must spell it out."""
    assert f"version: '{version()}'" in (REPOSITORY / "meson.build").read_text()
    assert output_of("dpkg-deb", "--field", only(dist, "*.deb"), "Version") == f"{version()}-1\n"
    assert all(version() in file.name for file in dist.glob("fabricscope*"))

    spelt = r"(fabricscope[:_-]|^version: |^appVersion: )[0-9]+\.[0-9]+\.[0-9]+"
    places = ["README.md", "config", "docs", "packaging"]
    names = output_of("git", "grep", "-lE", spelt, *places, cwd=REPOSITORY).splitlines()
    assert "packaging/chart/Chart.yaml" in names
    for file in (REPOSITORY / name for name in names):
        current = re.sub(spelt, lambda old: old[1] + version(), file.read_text(), flags=re.M)
        if os.environ.get("UPDATE_GOLDEN"):
            file.write_text(current)
        assert file.read_text() == current, f"{file} has another version"


@pytest.mark.parametrize("flags", [["--revision", "0"], ["--revison", "2"], ["--output"]])
def test_a_wrong_flag_is_named(flags):
    done = subprocess.run(
        [REPOSITORY / "packaging/release", *flags], capture_output=True, text=True
    )
    assert done.returncode != 0 and flags[0] in done.stderr


def test_a_linked_library_that_apt_has_a_newer_version_of_is_named(tmp_path):
    def outdated(*rows):
        (tmp_path / "list").write_text("".join("\t".join(row) + "\n" for row in [["head"], *rows]))
        command = [REPOSITORY / "packaging/outdated", tmp_path / "list"]
        done = subprocess.run(command, capture_output=True, text=True)
        return done.returncode, done.stderr

    newest = re.search(r"Candidate: (\S+)", output_of("apt-cache", "policy", "libssl-dev"))[1]
    spared = [("openssl", newest, "linked"), ("cli11", "0.1", "headers"), ("ours", "1", "linked")]
    assert outdated(*spared) == (0, "")
    remark = f"openssl 3.0.9-1 is linked in, and apt has {newest}\n"
    assert outdated(("openssl", "3.0.9-1", "linked")) == (1, remark)
