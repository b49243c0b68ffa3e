"""The page in Chromium, for a node whose switch, modules and processes have markup for names."""

from browser import Browser, Tab
from harness import get
from lab import wait_until
from lab_scene import scene

SWITCH, VENDOR, COMMAND = "<img src=stray onerror=alert(1)>", "<u>ACME&amp;</u>", "<s>rank"


def test_a_dim_lane_is_shown_with_both_ends_its_module_and_whose_traffic_is_on_it(lab):
    with scene(lab, ["llama"], SWITCH, VENDOR), Browser() as browser:
        lab.run(f"cp $(command -v ibv_rc_pingpong) '/run/{COMMAND}'")
        lab.start(f"exec '/run/{COMMAND}' -g 1 -d rxe2 -p 18610")
        wait_until(lambda: get(f"{lab.url}/api/v1/checks").status == 200, "a verdict")
        tab = Tab(browser, f"{lab.url}/?refresh=2")

        dim = '#cables [data-key="rxe3/1 rail1"]'
        tab.wait_for(f"{SWITCH} Ethernet1/2", f'{dim} [data-key="Far end"]')
        tab.wait_for(f"{VENDOR} QDD-DR4 C0002", f'{dim} [data-key="Module"]')
        # 1.2, 1.1, 0.12 and 1.3 mW, over a low alarm of 0.1 mW.
        assert tab.texts(f"{dim} .lane") == ["10.8", "10.4", "▲0.8", "11.1"]
        assert len(tab.texts("#cables .lane .marked")) == 1
        tab.click(f"{dim} button")
        assert tab.texts(f'{dim} td[data-key="Received, dBm"]') == ["0.8", "0.4", "▲−9.2", "1.1"]

        finding = '#verdict [data-key$="rxe3/1 rail1"]'
        for words in f"rxe3/1 rail1 ↔ {SWITCH} Ethernet1/2", "C0002", "team-a/llama-1", "Next":
            tab.wait_for(words, finding)
        assert "lane 3" in tab.text(finding).lower()
        assert tab.text('#ports [data-key="rxe3/1"] [data-key="Finding"]')

        tab.wait_for(COMMAND, "#owners")
        tab.wait_for("team-a/llama-1 rxe3 → 192.0.2.3 send", "#flows")
        tab.wait_for("b/s", "#flows")
        drawn = "e.getBBox().height > 2"
        wait_until(lambda: tab.each("#ports path", drawn).count(True) == 4, "two sparklines")

        assert not tab.texts("img, u, s")
        assert (tab.strays(), tab.complaints()) == ([], [])
