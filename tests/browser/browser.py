"""Headless Chromium, driven through its DevTools pipe."""

import base64
import json
import os
import select
import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from typing import Any, Self

from lab import wait_until

_PROGRAMS = "chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"
_FLAGS = """--headless --remote-debugging-pipe --disable-gpu --disable-quic --no-first-run
    --disable-background-networking --disable-component-update --disable-sync --no-proxy-server
    --disable-dev-shm-usage --hide-scrollbars --disable-lcd-text""".split()
_KEYS = {
    "Tab": (9, ""),
    "Enter": (13, "\r"),
    "Escape": (27, ""),
    "ArrowUp": (38, ""),
    "ArrowRight": (39, ""),
    "ArrowDown": (40, ""),
    "/": (191, "/"),
}


class Browser:
    def __init__(self) -> None:
        program = next((path for name in _PROGRAMS if (path := shutil.which(name))), None)
        assert program, f"none of {_PROGRAMS} is on PATH; run packaging/deps browser"
        self.events: list[dict[str, Any]] = []
        self._calls = 0
        self._unread = b""
        self._cleanup = ExitStack()
        profile = self._cleanup.enter_context(
            tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        )
        self._log = self._cleanup.enter_context(tempfile.TemporaryFile())
        flags = [*_FLAGS, f"--user-data-dir={profile}", *["--no-sandbox"] * (os.geteuid() == 0)]
        # It reads descriptor 3 and writes 4, and ends when the first is closed.
        process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh", program, *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
        )
        self._cleanup.enter_context(process)
        assert process.stdin and process.stdout
        self._input, self._output = process.stdin, process.stdout

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def call(self, method: str, session: str = "", /, **parameters: object) -> Any:
        self._calls += 1
        request = {"id": self._calls, "method": method, "params": parameters}
        self._input.write(
            json.dumps(request | ({"sessionId": session} if session else {})).encode()
        )
        self._input.write(b"\0")
        self._input.flush()
        while (message := self._receive()).get("id") != self._calls:
            self.events.append(message)
        assert "error" not in message, (method, message)
        return message["result"]

    def _receive(self) -> Any:
        while b"\0" not in self._unread:
            ready = select.select([self._output], [], [], 120)[0]
            if not (more := ready and os.read(self._output.fileno(), 1 << 20)):
                self._log.seek(0)
                raise AssertionError(f"Chromium does not answer: {self._log.read().decode()}")
            self._unread += more
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)


class Tab:
    def __init__(self, browser: Browser, url: str, width: int = 1280) -> None:
        self._browser = browser
        self._target = browser.call("Target.createTarget", url="about:blank")["targetId"]
        attached = browser.call("Target.attachToTarget", targetId=self._target, flatten=True)
        self._session = attached["sessionId"]
        self._folder = url.rpartition("/")[0] + "/"
        for domain in "Network", "Runtime", "Log":
            self.call(f"{domain}.enable")
        self.resize(width)
        self.call("Page.navigate", url=url)

    def close(self) -> None:
        self._browser.call("Target.closeTarget", targetId=self._target)

    def call(self, method: str, /, **parameters: object) -> Any:
        return self._browser.call(method, self._session, **parameters)

    def evaluate(self, script: str) -> Any:
        reply = self.call(
            "Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def each(self, selector: str, expression: str) -> list[Any]:
        """The expression's value for each element `e` that the selector finds."""
        elements = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return list(self.evaluate(f"{elements}.map(e => {expression})"))

    def texts(self, selector: str) -> list[str]:
        return [" ".join(text.split()) for text in self.each(selector, "e.innerText")]

    def text(self, selector: str = "body") -> str:
        return " ".join(self.texts(selector))

    def wait_for(self, words: str, selector: str = "body") -> None:
        try:
            wait_until(lambda: words in self.text(selector), f"{words!r} in {selector}", 90)
        except Exception as error:
            raise AssertionError((words, self.text(), self.complaints())) from error

    def click(self, selector: str) -> None:
        box = "(e.scrollIntoView({block: 'nearest'}), e.getBoundingClientRect().toJSON())"
        [place] = self.each(selector, box)
        x, y = place["x"] + place["width"] / 2, place["y"] + place["height"] / 2
        for kind in "mousePressed", "mouseReleased":
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def click_at_once(self, selector: str) -> None:
        """Aim and click in one step, on a page that may draw itself anew between the two."""
        script = """{
            e.scrollIntoView({block: "nearest"});
            const {x, y, width, height} = e.getBoundingClientRect();
            const hit = document.elementFromPoint(x + width / 2, y + height / 2);
            return e.contains(hit) && hit.dispatchEvent(new MouseEvent("click", {bubbles: true}));
        }"""
        assert self.each(selector, script) == [True], f"something covers {selector}"

    def press(self, key: str) -> None:
        code, text = _KEYS[key]
        for kind in "keyDown", "keyUp":
            self.call(
                "Input.dispatchKeyEvent", type=kind, key=key, windowsVirtualKeyCode=code, text=text
            )

    def resize(self, width: int, height: int = 800) -> None:
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **metrics)
        has_it = f"innerWidth == {width} && innerHeight == {height}"
        wait_until(lambda: bool(self.evaluate(has_it)), "the new size")

    def prefer(self, scheme: str) -> None:
        wish = {"name": "prefers-color-scheme", "value": scheme}
        self.call("Emulation.setEmulatedMedia", features=[wish])

    def set_hidden(self, hidden: bool) -> None:
        window = self._browser.call("Browser.getWindowForTarget", targetId=self._target)["windowId"]
        state = {"windowState": "minimized" if hidden else "normal"}
        self._browser.call("Browser.setWindowBounds", windowId=window, bounds=state)
        wait_until(lambda: bool(self.evaluate("document.hidden")) == hidden, "the window")

    def picture(self) -> bytes:
        """A PNG of the whole page."""
        [[width, height]] = self.each("body", "[innerWidth, e.offsetHeight]")
        clip = {"x": 0, "y": 0, "width": width, "height": height, "scale": 1}
        shot = self.call("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)
        return base64.b64decode(shot["data"])

    def requests(self) -> list[str]:
        """Every address that was asked for; those beside the page's own are made relative."""
        sent = self._events("Network.requestWillBeSent")
        return [event["request"]["url"].removeprefix(self._folder) for event in sent]

    def strays(self) -> list[str]:
        """The requests for anything but the page's files and the API."""
        return [url for url in self.requests()[1:] if not url.startswith(("web/", "api/v1/"))]

    def complaints(self) -> list[str]:
        """All that the console shows."""
        return [
            *(event["entry"]["text"] for event in self._events("Log.entryAdded")),
            *map(str, self._events("Runtime.exceptionThrown")),
            *map(str, self._events("Runtime.consoleAPICalled")),
        ]

    def _events(self, method: str) -> list[Any]:
        self.evaluate("0")  # they come in with the replies
        return [
            event["params"]
            for event in self._browser.events
            if (event.get("sessionId"), event["method"]) == (self._session, method)
        ]
