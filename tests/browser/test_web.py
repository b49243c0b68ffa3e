"""The page at /, in headless Chromium, against the real daemon on synthetic nodes."""

import re
import threading
import time
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from browser import Browser, Tab
from harness import REPOSITORY, Daemon, frozen, get, make_node, put, take_down
from lab import free_port, wait_until

MARKUP = '<img src="stray"><b>&amp;'
PREFIX = "/api/v1/namespaces/monitoring/pods/fabricscope-x:19400/proxy"
TOKEN = {"Authorization": "Bearer open-sesame"}
FAST = "--interval=200ms", "--collectors=rdma,pci,checks"


@pytest.fixture(scope="module")
def browser():
    with Browser() as running:
        yield running


@pytest.fixture
def open_tab(browser):
    with ExitStack() as cleanup:

        def open_at(url, **options):
            # Until then the answer is 503, which the console would show.
            wait_until(lambda: get(f"{url}/api/v1/checks", TOKEN).status == 200, "a verdict", 60)
            tab = Tab(browser, f"{url}/?refresh=1", **options)
            cleanup.callback(tab.close)
            return tab

        yield open_at


@pytest.fixture
def node(tmp_path):
    return make_node(tmp_path / "sys", 8)


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    """A daemon with 136 devices. Once it has a verdict it rests, so no source can be late."""
    folder = tmp_path_factory.mktemp("crowded")
    tree, config = make_node(folder / "sys", 8, 16), folder / "config.yaml"
    config.write_text("interval: 1s\n")
    with Daemon("--sysfs", tree, "--config", config, "--collectors=rdma,pci,checks") as daemon:
        daemon.scrape_until(lambda page: page.select("fabric_check_status", status="ok"), "ok")
        config.write_text("interval: 1h\n")
        daemon.reload()
        yield daemon


@pytest.fixture
def bare(tmp_path, start_daemon):
    """A daemon with no device."""
    return start_daemon("--sysfs", tmp_path, *FAST)


def port_file(node, device, name):
    return node / f"class/infiniband/mlx5_{device}/ports/1/{name}"


def cell(device, title):
    return f'#ports [data-key="mlx5_{device}/1"] [data-key^="{title}"]'


def wait_for_refresh(tab):
    before = tab.text("#updated")
    wait_until(lambda: tab.text("#updated") != before, "a refresh", 60)


def when_current(tab, script):
    """Its value at a moment when no notice of a late answer has moved the page down."""
    guarded = f"document.getElementById('alarm') ? [] : [{script}]"
    return wait_until(lambda: tab.evaluate(guarded), "a timely answer", 90)[0]


def test_the_binary_serves_each_file_as_it_is_written_and_under_a_strict_policy(crowded):
    folder = REPOSITORY / "src/serve/web"
    files = [file for kind in ("js", "css", "svg") for file in folder.glob(f"*.{kind}")]
    assert files
    for file in files:
        assert get(f"{crowded.url}/web/{file.name}").body == file.read_bytes(), file.name
    policy = get(f"{crowded.url}/").headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "require-trusted-types-for 'script'" in policy
    assert not re.search(r"unsafe|\*|:", policy)
    for path in "/web/", "/web/tsconfig.json", "/web/../metrics":
        assert get(crowded.url + path).status == 404


def test_a_fault_reaches_the_verdict_and_its_port_and_absent_is_not_zero(
    node, start_daemon, open_tab
):
    for name in "np_cnp_sent", "rp_cnp_handled":
        port_file(node, 1, f"hw_counters/{name}").unlink()
    (node / "class/infiniband/mlx5_2/fw_ver").write_text(MARKUP)
    daemon = start_daemon("--sysfs", node, *FAST, "--node-name", MARKUP)
    tab = open_tab(daemon.url)
    tab.wait_for("0 b/s", cell(0, "↑"))
    assert tab.texts("#ports tbody th") == [f"mlx5_{n}/1 rail{n}" for n in range(8)]
    assert [tab.text(cell(n, "CNP")) for n in (0, 1)] == ["0", "–"]
    assert "Pause/s" not in tab.text("#ports")
    assert "Not known" in tab.text("#flows")

    sent = int(port_file(node, 2, "counters/port_xmit_data").read_text())
    put(node, "mlx5_2", "ports/1/counters/port_xmit_data", sent + 10**9)
    daemon.scrape_fresh()  # so whatever shows the faults has the burst too
    put(node, "mlx5_2", "ports/1/counters/symbol_error", 1200)
    take_down(node, "mlx5_5")
    tab.wait_for("1.2k", cell(2, "Errors"))
    tab.wait_for("down", cell(5, "State"))
    tab.wait_for("✕Critical", "#verdict h2")
    tab.wait_for("mlx5_5/1", "#verdict article")
    assert "✕" in tab.text(cell(5, "Finding")) and not tab.text(cell(0, "Finding"))
    assert all(text.startswith("Next ") for text in tab.texts("#verdict .next"))
    tall = tab.each("#ports path", "e.getBBox().height > 10")
    assert [index for index, is_tall in enumerate(tall) if is_tall] == [4]  # mlx5_2, upward

    tab.click_at_once('[data-fold="port mlx5_2/1"]')
    assert "fabric_rdma_transmit_bytes_total 4G" in tab.text("#ports .detail")  # in four octets
    assert f"Firmware {MARKUP}" in tab.text("#ports .detail")
    assert tab.text("h1") == f"{MARKUP} fabricscope" and not tab.texts("img")
    assert (tab.strays(), tab.complaints()) == ([], [])


def test_a_node_without_devices_says_why_and_is_not_called_ok(bare, open_tab):
    tab = open_tab(bare.url)
    tab.wait_for("Could not tell", "#verdict h2")
    assert "No RDMA port" in tab.text("#ports")
    assert re.search(
        r"rdma up, with gaps no RDMA device in \S+/infiniband", tab.text("#collectors")
    )
    assert tab.complaints() == []


def test_functions_unfold_by_keyboard_and_a_refresh_disturbs_nothing(crowded, open_tab):
    tab = open_tab(crowded.url)
    tab.wait_for("136 ports")
    assert len(tab.texts("#ports tbody th")) == 8
    for _ in range(30):
        tab.press("Tab")
        if tab.text(":focus") == "16 VFs":
            break
    tab.press("Enter")
    assert tab.texts("#ports .child th") == [f"mlx5_{8 + n}/1 rail0v{n}" for n in range(16)]

    # The clock is the one text that is sure to change.
    tab.each("#updated", "getSelection().setBaseAndExtent(e.firstChild, 0, e.firstChild, 14)")
    when_current(tab, "scrollTo(0, 150)")
    wait_for_refresh(tab)
    assert when_current(tab, "[scrollY, String(getSelection()).length]") == [150, 14]
    assert tab.text(":focus") == "16 VFs" and len(tab.texts("#ports .child")) == 16

    tab.click_at_once('[data-fold="port mlx5_1/1"]')
    tab.resize(340)
    assert not any(tab.each("html, .table", "e.scrollWidth > e.clientWidth"))
    assert tab.complaints() == []


def test_sparklines_join_replies_skip_a_reset_and_forget_after_ten_minutes(bare, open_tab):
    replies = [
        [[0, 0], [100, 1000], [690, 1000]],
        [[690.001, 1000], [700, 1500], [710, 20], [720, 220]],
    ]
    tab = open_tab(bare.url)
    tab.wait_for("Ports")
    script = """async (replies) => {
        const traffic = new (await import("./web/traffic.js")).Traffic();
        const name = "fabric_rdma_transmit_bytes_total", labels = {device: "a", port: "1"};
        const windows = [];
        for (const points of replies) {
            const history = (span) => (windows.push(span), {series: [{name, labels, points}]});
            await traffic.refresh({history}, {all: () => [{labels}]});
        }
        const steps = traffic.steps(name, labels).map((one) => Object.values(one).map(Math.round));
        return [traffic.from, traffic.to, steps, windows[0], windows[1] < 60];
    }"""
    steps = [[100, 690, 0], [690, 700, 50], [710, 720, 20]]
    assert tab.evaluate(f"({script})({replies})") == [120, 720, steps, 600, True]


def test_text_has_enough_contrast_in_light_and_in_dark(bare, open_tab):
    def luminance(colour):  # as WCAG 2 defines it
        digits = colour[1:] if len(colour) == 7 else "".join(2 * digit for digit in colour[1:])
        parts = [value / 255 for value in bytes.fromhex(digits)]
        linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in parts]
        return sum(c * weight for c, weight in zip(linear, (0.2126, 0.7152, 0.0722)))

    def shades(names):
        colours = [f"getComputedStyle(e).getPropertyValue('--{name}')" for name in names.split()]
        return [luminance(tab.each("html", colour)[0]) + 0.05 for colour in colours]

    tab = open_tab(bare.url)
    tab.wait_for("Ports")
    for scheme in "light", "dark":
        tab.prefer(scheme)
        for ground in shades("page panel inset"):
            for ink in shades("text quiet accent ok warning critical"):
                assert (ground / ink if scheme == "light" else ink / ground) >= 4.5


def test_it_asks_nothing_while_hidden_or_paused_and_owns_up_to_old_values(
    node, start_daemon, open_tab
):
    flags = "--sysfs", node, *FAST, f"--listen=127.0.0.1:{free_port()}"
    daemon = start_daemon(*flags)
    tab = open_tab(daemon.url)

    def rounds():
        return sum("evidence" in url for url in tab.requests())

    def assert_idle():
        before = rounds()
        time.sleep(1.5)
        assert rounds() == before

    tab.wait_for("Ports")
    tab.set_hidden(True)
    assert_idle()
    tab.set_hidden(False)
    wait_for_refresh(tab)

    tab.click_at_once("#pause")
    assert "Paused" in tab.text("#alarm")
    assert_idle()

    with frozen(daemon.process):  # it takes connections, and answers none
        tab.click_at_once("#pause")
        tab.wait_for("Not known now", "#verdict h2")
    wait_until(lambda: not tab.texts("#alarm, .old"), "fresh values", 60)

    daemon.stop()
    tab.wait_for("The daemon does not answer. All below is as of", "#alarm")
    assert "Not known now" in tab.text("#verdict h2") and "mlx5_7/1" in tab.text(".old")

    start_daemon(*flags)
    wait_until(lambda: not tab.texts("#alarm, .old"), "the successor's values", 60)


@pytest.fixture
def behind_prefix():
    """behind_prefix(url) is where a proxy offers that server, by a path such as kubectl's."""
    with ExitStack() as cleanup:

        def start(url):
            class Proxy(BaseHTTPRequestHandler):
                def do_GET(self):
                    if not self.path.startswith(f"{PREFIX}/"):
                        return self.send_error(404)
                    reply = get(url + self.path.removeprefix(PREFIX), dict(self.headers))
                    self.send_response_only(reply.status)
                    for header in reply.headers.items():
                        self.send_header(*header)
                    self.end_headers()
                    self.wfile.write(reply.body)

            server = cleanup.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Proxy))
            threading.Thread(target=server.serve_forever, args=(0.05,)).start()
            cleanup.callback(server.shutdown)
            return f"http://127.0.0.1:{server.server_port}{PREFIX}"

        yield start


def test_behind_a_prefix_it_asks_for_the_token_and_keeps_it_to_itself(
    node, tmp_path, start_daemon, behind_prefix, open_tab
):
    (tmp_path / "token").write_text("open-sesame\n")
    guard = f"--set=http.bearer_token_file={tmp_path}/token"
    daemon = start_daemon("--sysfs", node, *FAST, guard, "--node-name=gpu-17")
    tab = open_tab(behind_prefix(daemon.url))

    tab.wait_for("needs its bearer token")
    assert "gpu-17" not in tab.evaluate("document.documentElement.outerHTML")
    for token, outcome in ("guess", "was refused"), ("open-sesame ", "gpu-17"):
        tab.call("Input.insertText", text=token)
        tab.press("Enter")
        tab.wait_for(outcome)
    tab.wait_for("mlx5_7/1", "#ports")

    assert tab.evaluate("localStorage.length + sessionStorage.length + document.cookie") == "0"
    assert not tab.strays() and not any("sesame" in url for url in tab.requests())
    assert ["401" in complaint for complaint in tab.complaints()] == [True, True]
