"""`topology export --format html`, in headless Chromium, with series from a real Prometheus."""

import shlex
from contextlib import ExitStack
from urllib.parse import urlencode

import pytest

from browser import Browser, Tab
from fabric import Cable, Canned, neighbor_series, rail_fabric, topology, vector
from harness import fabricscope
from history import Archive, History
from lab import free_port, wait_until
from map_scene import AT, Scene, export, export_large, export_map, gpus

FOUR = rail_fabric(pods=1, groups=2, hosts=2, rails=2)
CLOCK = vector([{}]).replace(b'"1"', b'"%d"' % AT)
HOSTILE = "</script><!--<img src=stray>'\"&amp;#é$(x)"


@pytest.fixture(scope="module")
def browser():
    with Browser() as running:
        yield running


@pytest.fixture
def open_map(browser):
    """No page may ask for anything, or leave a word in the console."""
    with ExitStack() as cleanup:
        tabs = []

        def open_at(url, **selection):
            tabs.append(tab := Tab(browser, f"{url}#{urlencode(selection)}"))
            cleanup.callback(tab.close)
            wait_until(lambda: tab.text("h1") or tab.complaints(), "the page", 90)
            assert tab.complaints() == []
            return tab

        yield open_at
        for tab in tabs:
            assert tab.complaints() == []
            assert [
                url for url in tab.requests() if not url.startswith(("map.html", "data:"))
            ] == []


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    """The cluster `a` is FOUR, which two servers scrape. The cluster `b` has hostile names."""
    folder = tmp_path_factory.mktemp("prometheus")
    with History(folder) as history:
        for replica in "12":
            scene = Scene(history, FOUR, cluster="a", replica=replica)
            scene.report({"gpu2": ("rail1", "lane_power", "critical")}, unheard=["gpu4"])
            scene.run(gpus(2, 3), namespace="train", workload="llama")
            scene.run(["gpu1"], command="[ib_core]")
            scene.run(["gpu1"], unit="fabricscope.service")
            daemon = {"namespace": "monitoring", "pod": "fabricscope-x", "container": "fabricscope"}
            scene.run(["gpu3"], **daemon)
            scene.add("owner_contexts", "gpu1", device="mlx5_0", command="mpirun", **daemon)
            scene.add("rdma_device_info", "gpu2", device="mlx5_9", parent="mlx5_0")
            scene.add("owner_queue_pairs", "gpu2", device="mlx5_9", slurm_job="77")
        scene = Scene(
            history, [Cable(HOSTILE, HOSTILE, HOSTILE + "2", HOSTILE, "storage")], cluster="b"
        )
        scene.report({HOSTILE: (HOSTILE, HOSTILE, "warning")})
        scene.run([HOSTILE], slurm_job=HOSTILE)
    with Archive(folder) as archive:
        yield archive


def asking(prometheus, cluster="a", at=AT):
    return "--prometheus", prometheus.url, "--match", f"cluster={cluster}", "--at", at


@pytest.fixture(scope="module")
def four(tmp_path_factory, prometheus):
    return export(tmp_path_factory.mktemp("four"), FOUR, *asking(prometheus))


def names(tab, looks):
    return sorted(tab.each(f"#plan .tile{looks}", "e.title.split(' · ')[0]"))


def wires(tab, looks=""):
    """The pair of machines that each line touches."""
    return sorted(
        tab.each(
            f"#wires path{looks}",
            """[0, e.getTotalLength()].map(length => {
                const {x, y} = e.getPointAtLength(length).matrixTransform(e.getScreenCTM());
                return [...document.querySelectorAll("#plan .tile")].find(tile => {
                    const box = tile.getBoundingClientRect();
                    return box.left < x && x < box.right && box.top - 1 < y && y < box.bottom + 1;
                }).title.split(" · ")[0];
            }).sort()""",
        )
    )


def test_without_prometheus_all_cables_of_a_small_fabric_show_and_nothing_is_ok(open_map, tmp_path):
    tab = open_map(export(tmp_path, FOUR))
    assert tab.text("#tally") == "?4 not known"
    assert names(tab, ".ok") == [] and names(tab, ".host.unknown") == gpus(1, 4)
    assert wires(tab) == sorted(sorted([cable.lower, cable.upper]) for cable in FOUR)
    tab.click('[title^="gpu3"]')
    tab.wait_for("Not known", "#subject")
    assert tab.texts("#ports tbody") == ["?rail0 leaf2-0 swp1", "?rail1 leaf2-1 swp1"]


def test_a_finding_is_on_its_link_and_a_silent_host_is_not_known(open_map, four):
    tab = open_map(four)
    assert tab.text("#tally") == "✕1 critical ?1 not known ✓2 OK at 2026-01-01T00:00:00Z"
    assert tab.texts("#plan .host") == ["✓ gpu1", "✕ gpu2", "✓ gpu3", "? gpu4"]
    assert wires(tab, ".sick") == [["gpu2", "leaf1-1"]]
    assert tab.texts("#findings li") == [
        "✕lane power gpu2 rail1 ↔ leaf1-1 swp2 module SN00003 under train/llama"
    ]
    assert "gpu4" in tab.text("#unheard")


def test_a_job_is_hurt_only_by_the_links_that_it_uses(open_map, four):
    tab = open_map(four)
    assert tab.texts("#jobs li") == ["✕train/llama 2 hosts", "✓mpirun 1 host", "✓job 77 1 host"]
    tab.click('#jobs [href*="77"]')
    tab.wait_for("--slurm-job 77 --at 2026-01-01T00:00:00Z", "#subject")
    assert "Shares ports train/llama" in tab.text("#subject")
    assert names(tab, ".in-job") == ["gpu2", "leaf1-0"]  # by way of its virtual function


def test_the_keyboard_reaches_everything_and_the_address_keeps_it(open_map, four):
    tab = open_map(four, job="train/llama")
    tab.press("/")
    tab.call("Input.insertText", text="sn00003")
    assert tab.texts("#matches a") == ["gpu2 rail1"]
    tab.press("Enter")
    tab.wait_for("Module ACME QDD-DR4 · SN00003 Light margin −0.6 dB", "#subject")
    assert tab.evaluate("location.hash") == "#job=train%2Fllama&host=gpu2&port=rail1"

    for subject in "gpu2", "train/llama", "":
        tab.press("Escape")
        wait_until(lambda: tab.text("#subject h2") == subject, f"the step out to {subject!r}")
    for key in "Tab", "Tab", "ArrowRight", "Enter":
        tab.press(key)
    tab.wait_for("gpu2", "#subject h2")
    tab.evaluate("history.back()")
    tab.wait_for("Unheard", "aside")

    assert "Not in this map: gpu9" in open_map(four, host="gpu9").text("aside")


def test_a_map_with_other_names_than_the_daemons_still_gets_their_findings(
    open_map, prometheus, tmp_path
):
    cables = [
        cable._replace(lower=f"{cable.lower.upper()}.example.org", port="", upper_port="")
        for cable in FOUR
        if cable.lower in ("gpu1", "gpu2")
    ]
    tab = open_map(export(tmp_path, cables, *asking(prometheus)))
    assert wires(tab, ".sick") == [["GPU2.example.org", "leaf1-1"]]
    assert tab.texts('[aria-label^="In Prometheus, but not"] .tile') == ["✓ gpu3"]


def test_an_nvlink_domain_lights_its_hosts_and_a_sick_gpu_is_named(open_map, tmp_path):
    sick = {"node": "gpu2", "check": "gpu_lost", "severity": "critical", "gpu": "5"}
    with Canned() as server:
        server.show(FOUR)
        racks = [{"node": node, "domain": "rack-7"} for node in gpus(2, 3)]
        server.replies["nvlink_domain_info"] = vector(racks)
        server.replies["gpu) (fabric_check_finding"] = vector([sick])
        server.replies["time()"] = CLOCK
        fabricscope("topology", "discover", "--prometheus", server.url, "--map", tmp_path / "map")
        tab = open_map(export_map(tmp_path, "--prometheus", server.url), host="gpu3")
    tab.click('#subject [data-key="NVLink"] a')
    tab.wait_for("rack-7", "#subject h2")
    assert names(tab, ":not(.dim)") == gpus(2, 3)
    assert tab.texts("#findings li") == ["✕gpu lost GPU 5 gpu2"]


def test_a_miswired_cable_is_drawn_and_listed(open_map, tmp_path):
    cables = [
        cable._replace(upper="leaf2-2", upper_port="swp9")
        if cable[:2] == ("gpu1", "rail2")
        else cable
        for cable in rail_fabric(pods=1, groups=2, hosts=4, rails=4)
    ]
    tab = open_map(export(tmp_path, cables))
    assert wires(tab, ".odd") == [["gpu1", "leaf2-2"]]
    assert tab.text("#oddities li").startswith("◆miswired gpu1 rail2 ↔ leaf2-2")


def test_an_adapter_with_no_name_is_an_oddity_and_no_host(open_map, shared_data, tmp_path):
    capture = shared_data / "ibnetdiscover/ibnetdiscover.out"
    printed = topology("import", capture, "--map", tmp_path / "map")
    tab = open_map(export_map(tmp_path))
    assert names(tab, ".host") == sorted(printed["hosts"])
    assert len(tab.texts("#oddities li")) == len(printed["oddities"]) > len(names(tab, ".odd"))


def test_names_from_the_wire_stay_text(open_map, prometheus, tmp_path):
    cables = [Cable(HOSTILE, HOSTILE, HOSTILE + "2", HOSTILE, "scale-out")]
    with Canned() as server:
        server.replies["neighbor_info"] = vector(neighbor_series(cables, switches_report=False))
        fabricscope("topology", "discover", "--prometheus", server.url, "--map", tmp_path / "map")
    tab = open_map(export_map(tmp_path, *asking(prometheus, "b")), q="<IMG")
    assert tab.texts("#matches a") == [f"job {HOSTILE}", HOSTILE, HOSTILE + "2"]
    tab.click("#matches li:first-child a")
    tab.wait_for(f"job {HOSTILE}", "#subject h2")
    assert shlex.split(tab.text("#subject code"))[4:6] == ["--slurm-job", HOSTILE]
    tab.each("#findings p:nth-child(2) a:first-child", "e.click()")
    tab.wait_for(f"{HOSTILE} {HOSTILE}", "#subject h2")
    assert tab.each("body img", "1") == []


def test_the_policy_admits_no_other_script(browser, four, tmp_path):
    page = open(four.removeprefix("file://")).read()
    (tmp_path / "map.html").write_text(page.replace("<title>", "<script>ran = 1</script><title>"))
    tab = Tab(browser, (tmp_path / "map.html").as_uri())
    tab.wait_for("Fabric map", "h1")
    assert tab.evaluate("typeof ran") == "undefined"
    assert "Content Security Policy" in tab.complaints()[0]
    tab.close()


def test_1024_hosts_fit_on_a_screen_with_only_the_lines_that_matter(open_map, tmp_path):
    tab = open_map(export_large(tmp_path), job="train/llama")
    tab.resize(1280, 720)
    assert tab.each("main", "[e.scrollWidth - e.clientWidth, e.scrollHeight - e.clientHeight]") == [
        [0, 0]
    ]
    assert len(names(tab, ".host")) == 1024
    assert names(tab, ".host.in-job") == sorted(gpus(257, 464) + gpus(513, 560))
    assert "Spans 9 leaves, 2 spines, 1 core" in tab.text("#subject")
    tab.click('[title^="gpu1000 "]')
    tab.wait_for("gpu1000", "#subject h2")
    assert wires(tab) == [["gpu1000", f"leaf32-{n}"] for n in range(8)] + [["gpu371", "leaf12-5"]]


def test_a_time_with_no_data_is_a_warning_and_no_health(open_map, prometheus, tmp_path):
    tab = open_map(export(tmp_path, FOUR, *asking(prometheus, at="2025-12-31T23:00:00Z")))
    assert "no verdict of any host" in tab.text("#health") and names(tab, ".ok") == []
    flags = "--map", tmp_path / "map", "--format=html", *asking(prometheus, "c")
    assert "no health is known" in fabricscope("topology", "export", *flags).stderr


def test_every_query_has_the_token_and_their_number_is_fixed(tmp_path):
    (tmp_path / "token").write_text("sesame\n")
    for cables in FOUR, rail_fabric(pods=2, groups=4, hosts=8, rails=2):
        with Canned() as server:
            server.show(cables, switches_report=False)
            server.replies["time()"] = CLOCK
            export(
                tmp_path,
                cables,
                "--prometheus",
                server.url,
                f"--prometheus-token-file={tmp_path}/token",
            )
            assert [token for _, _, token in server.calls] == ["Bearer sesame"] * 10
        page = (tmp_path / "map.html").read_text()
        assert "sesame" not in page and server.url not in page


@pytest.mark.parametrize(
    "flags, status, complaint",
    [
        ("--format=html --prometheus={absent}", 1, "cannot connect"),
        ("--format=html --prometheus={real} --at=teatime", 2, "teatime"),
        ("--format=html --prometheus={real} --match=a=~(", 1, "status 400"),
        ("--format=html --at=1767225600", 2, "--prometheus"),
        ("--format=dot --prometheus={real}", 2, "only for --format html"),
    ],
)
def test_a_failure_writes_no_page(prometheus, tmp_path, flags, status, complaint):
    export(tmp_path, FOUR)
    words = flags.format(real=prometheus.url, absent=f"http://127.0.0.1:{free_port()}").split()
    done = fabricscope("topology", "export", "--map", tmp_path / "map", *words, status=status)
    assert complaint in done.stderr and done.stdout == ""
