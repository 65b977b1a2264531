"""A stock Firefox, driven by WebDriver BiDi, with the few verbs of Playwright that the tests use.

Playwright itself needs its own build of Firefox, or one newer than a distribution has.
"""

import json
import re
import subprocess
from base64 import b64decode
from contextlib import contextmanager

from websockets.sync.client import connect

NEVER = 120  # seconds after which a wait counts as a hang
_KEYS = {"Tab": "\ue004", "Shift": "\ue008", "Control": "\ue009", "Backspace": "\ue003"}
_PREFERENCES = {
    "network.dns.disabled": True,  # so that Firefox's own services reach nothing
    "dom.events.testing.asyncClipboard": True,  # a test reads the clipboard without being asked
}


@contextmanager
def launched(path, profile):
    settings = (f"user_pref({json.dumps(k)}, {json.dumps(v)});" for k, v in _PREFERENCES.items())
    (profile / "user.js").write_text("\n".join(settings))
    log = profile / "log"
    command = [path, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port=0"]
    with log.open("w") as said, subprocess.Popen(command, stdout=said, stderr=said) as process:
        try:
            with connect(f"{_address(process, log)}/session", proxy=None, max_size=None) as socket:
                yield Firefox(socket)
        finally:
            process.terminate()


def _address(process, log):
    for _ in range(10 * NEVER):
        if found := re.search(r"listening on (ws://\S+)\n", log.read_text()):
            return found[1]
        try:
            process.wait(0.1)
        except subprocess.TimeoutExpired:
            continue
        break
    raise RuntimeError(f"Firefox did not start:\n{log.read_text()}")


class Firefox:
    def __init__(self, socket):
        self._socket, self._sent, self.logged = socket, 0, []
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded"])

    def send(self, method, **params):
        self._sent += 1
        self._socket.send(json.dumps({"id": self._sent, "method": method, "params": params}))
        while (reply := json.loads(self._socket.recv(NEVER))).get("id") != self._sent:
            self.logged.append(reply["params"])
        if reply["type"] == "error":
            raise RuntimeError(f"{method}: {reply['message']}")
        return reply["result"]

    def new_page(self):
        self.logged.clear()
        return Page(self, self.send("browsingContext.create", type="tab")["context"])


class Page:
    def __init__(self, browser, context):
        self._browser, self._context = browser, context
        self.keyboard = self

    def _send(self, method, **params):
        return self._browser.send(method, context=self._context, **params)

    def goto(self, url):
        self._send("browsingContext.navigate", url=url, wait="complete")

    def close(self):
        self._send("browsingContext.close")

    def set_viewport_size(self, size):
        self._send("browsingContext.setViewport", viewport=size)

    def pdf(self):
        return b64decode(self._send("browsingContext.print")["data"])

    def evaluate(self, script, argument=None):
        """An expression's value, or a function's result, as JSON carries it."""
        expression = f"""(async (x) => JSON.stringify(
            (typeof x === "function" ? await x({json.dumps(argument)}) : await x) ?? null
        ))({script})"""
        target = {"context": self._context}
        reply = self._browser.send(
            "script.evaluate", expression=expression, target=target, awaitPromise=True
        )
        if reply["type"] != "success":
            raise RuntimeError(reply["exceptionDetails"]["text"])
        return json.loads(reply["result"]["value"])

    def _on(self, selector, function):
        return self.evaluate(f"({function})(document.querySelector({json.dumps(selector)}))")

    def wait_for_selector(self, selector):
        self.evaluate(
            """async (selector) => {
              while (!document.querySelector(selector)) await new Promise((r) => setTimeout(r, 10));
            }""",
            selector,
        )

    def inner_text(self, selector):
        return self._on(selector, "(node) => node.innerText")

    def is_visible(self, selector):
        return self._on(selector, "(node) => node?.checkVisibility({ visibilityProperty: true })")

    def focus(self, selector):
        self._on(selector, "(node) => node.focus()")

    def _perform(self, kind, actions):
        self._send("input.performActions", actions=[{"type": kind, "id": kind, "actions": actions}])

    def click(self, selector):
        middle = """(node) => {
          node.scrollIntoView({ block: "nearest" });
          const { x, y, width, height } = node.getBoundingClientRect();
          return { x: Math.round(x + width / 2), y: Math.round(y + height / 2) };
        }"""
        presses = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self._perform("pointer", [{"type": "pointerMove", **self._on(selector, middle)}, *presses])

    def press(self, chord):
        keys = [_KEYS.get(key, key) for key in (chord.split("+") if len(chord) > 1 else chord)]
        down = [{"type": "keyDown", "value": key} for key in keys]
        self._perform("key", down + [each | {"type": "keyUp"} for each in reversed(down)])

    def type(self, text):
        for character in text:
            self.press(character)
