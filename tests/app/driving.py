"""The real command in its own process, and a user at a browser."""

import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from urllib.parse import urlsplit

import httpx
import psutil
from axe_playwright_python.sync_playwright import Axe

from posterisk.core.options.table import OPTIONS

PATIENCE = 150  # seconds, for a run on a busy machine
_ROLES = ("link", "button")
# The keys of plans, models and confirmations that are not also ordinary words.
_KEYS = re.compile(
    "|".join(key for key in OPTIONS if "_" in key)
    + r"|--[a-z]\w+|\bbayes\b|\bcox\b|logistic(?! regression)|/updated|[a-z]=[a-z]"
)


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


class App:
    def __init__(self, folder, **environment):
        self.folder, self.environment = folder, environment
        self.log = folder.parent / "log.txt"

    def __enter__(self):
        command = ["-m", "posterisk", "app", "--folder", self.folder, "--no-browser"]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, *command], stdout=log, stderr=log, env=self.environment or None
            )
        self.address = until(lambda: re.search(r"http://\S+(?=\n)", self.log.read_text()))[0]
        self.origin, _, self.token = self.address.partition("/?token=")
        self.port = urlsplit(self.address).port
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self, how=signal.SIGINT):
        # Windows cannot send Ctrl-C to one process.
        if sys.platform == "win32" and self.process.poll() is None:
            for each in (root := psutil.Process(self.process.pid), *root.children(recursive=True)):
                with suppress(psutil.NoSuchProcess):
                    each.kill()
        else:
            self.process.send_signal(how)
        self.process.wait(PATIENCE)

    def url(self, path):
        return f"{self.origin}{path}?token={self.token}"

    def request(self, method, path, params=None, **more):
        params = {"token": self.token, **(params or {})}
        return httpx.request(
            method, self.origin + path, params=params, timeout=PATIENCE, trust_env=False, **more
        )

    def upload(self, path, name=None):
        """The address of the new draft."""
        reply = self.request(
            "PUT", "/studies", {"file": name or path.name}, content=path.read_bytes()
        )
        return urlsplit(reply.raise_for_status().json()["next"]).path.removesuffix("/data")

    def answer(self, study, **answers):
        for field, values in answers.items():
            values = [values] if isinstance(values, str) else values
            sent = {"field": field, "values": values}
            self.request("POST", f"{study}/answers", json=sent).raise_for_status()

    def out(self, study):
        return self.folder / study.rpartition("/")[2]


class User:
    """Afterwards it checks that the pages asked nothing of anyone else, and had no fault."""

    def __init__(self, browser, app):
        self.app, self.noise = app, []
        self.context = browser.new_context(viewport={"width": 1280, "height": 800})
        self.context.set_default_timeout(1000 * PATIENCE)
        self.context.on(
            "request", lambda sent: sent.url.startswith(app.origin) or self.noise.append(sent.url)
        )
        self.context.on("weberror", self.noise.append)
        self.context.on("dialog", self.noise.append)
        self.context.on("console", lambda said: "Policy" in said.text and self.noise.append(said))
        self.page = self.context.new_page()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.context.close()
        assert not self.noise

    @property
    def study(self):
        return "/".join(urlsplit(self.page.url).path.split("/")[:3])

    def settled(self):
        self.page.wait_for_load_state()
        self.page.wait_for_selector("main:not([data-unfinished])")

    def visit(self, path):
        self.page.goto(self.app.url(path))
        self.settled()

    def begin(self, file):
        self.visit("/")
        self.choose_file("Choose a file", file)

    def choose_file(self, label, file):
        with self.page.expect_navigation():
            self.page.get_by_label(label).set_input_files(file)
        self.settled()

    def type(self, label, text):
        field = self.page.get_by_label(label).first
        field.fill(text)
        field.press("Tab")
        self.settled()

    def pick(self, label, option):
        self.page.get_by_label(label).first.select_option(label=option)
        self.settled()

    def tick(self, label, is_ticked=True):
        self.page.get_by_label(label).first.set_checked(is_ticked)
        self.settled()

    def press(self, name):
        self.page.get_by_role("button", name=name).first.click()
        self.settled()

    def named(self, name):
        """The links and buttons with this name, or else with a name that holds it."""
        for exact in (True, False):
            link, button = (self.page.get_by_role(role, name=name, exact=exact) for role in _ROLES)
            if link.or_(button).count():
                break
        return link.or_(button)

    def go(self, name):
        """By a link or a button that leads to another page."""
        with self.page.expect_navigation():
            self.named(name).first.click()
        self.settled()

    def only_models(self, *keys):
        if not self.page.is_visible("#models"):
            self.page.click("#methods > summary")
        self.page.click("#models > summary")
        for box in self.page.locator("[name=models]").all():
            box.set_checked(box.get_attribute("value") in keys)
        self.settled()

    def finished(self):
        self.page.wait_for_selector("#record")
        return self.app.out(self.study)

    def download(self, name):
        with self.page.expect_download() as download:
            self.page.get_by_role("link", name=name).click()
        self.downloaded = download.value.suggested_filename
        return download.value.path().read_bytes()

    def tab_to(self, target):
        """Give the number of presses that it took."""
        target = self.page.locator(target) if isinstance(target, str) else target
        for presses in range(1, 250):
            self.page.keyboard.press("Tab")
            if target.evaluate_all("all => all.includes(document.activeElement)"):
                return presses
        raise AssertionError(target)

    def follow(self, target):
        """By the keyboard, to another page."""
        self.tab_to(target)
        with self.page.expect_navigation():
            self.page.keyboard.press("Enter")
        self.settled()

    def audit(self):
        """With every section unfolded, axe-core finds no serious fault, and no key is shown."""
        folded = "[...document.querySelectorAll('details:not([open])')]"
        self.page.evaluate(f"(window.folded = {folded}).forEach(each => each.open = true)")
        found = Axe().run(self.page).response["violations"]
        text = self.text("body").replace(" ".join(self.page.locator("pre").all_inner_texts()), "")
        width = self.page.evaluate("document.documentElement.scrollWidth")
        self.page.evaluate("folded.forEach(each => each.open = false)")
        grave = (each for each in found if each["impact"] in ("serious", "critical"))
        faults = [(each["id"], [node["html"] for node in each["nodes"]]) for each in grave]
        faults += [text[max(key.start() - 40, 0) : key.end() + 40] for key in _KEYS.finditer(text)]
        faults += [f"{width} pixels wide"] * (width > self.page.viewport_size["width"])
        assert not faults, faults

    def text(self, selector="main"):
        return " ".join(self.page.inner_text(selector).split())
