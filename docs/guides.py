"""Follows the worked guides, checks the output that they quote, and remakes their pictures.

`make guides` follows them all, and `python -m docs.guides PAGE...` follows some. The tests follow
them too, without the pictures. A network's figures vary with the processor, so on another one you
may have to quote the new output, which is printed.
"""

import io
import os
import re
import shlex
import shutil
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from posterisk.cli.main import main
from tests.app.driving import App, User

ROOT = Path(__file__).parents[1]
# Each guide's pictures, by their names in docs/images, with the file that each is made from.
GUIDES = {
    "tutorial.md": {"report.png": "run/report.html", "calculator.png": "calculator.html"},
    "time-to-event.md": {"incidence.png": "heart/figures/incidence.png"},
    "visits.md": {"visits.png": "children/figures/manuscript-performance.png"},
    "treatment.md": {"benefit.png": "trial/figures/benefit-plot.png"},
    "equations.md": {"equation.png": "as-published/figures/manuscript-performance.png"},
    "other-patients.md": {"external.png": "there/figures/manuscript-performance.png"},
    "sampling.md": {"sampled.png": "sampled/figures/manuscript-performance.png"},
}
_WIDTH = 1100  # pixels


def steps(page):
    """The arguments of each command in an `sh` block, with the output that the page quotes for it.

    A `text` block that comes straight after an `sh` block quotes the last command of that block.
    """
    text = (ROOT / "docs" / page).read_text("utf-8")
    pattern = r"^```sh\n(.*?)^```\n(?:\n```text\n(.*?)^```)?"
    for block, quoted in re.findall(pattern, text, flags=re.M | re.S):
        *earlier, last = (shlex.split(line)[1:] for line in block.splitlines())
        yield from ((arguments, "") for arguments in earlier)
        yield last, quoted


def run(arguments, quoted=""):
    """Run a command here, and give what it printed. It must print each quoted line."""
    printed = io.StringIO()
    with redirect_stdout(printed), redirect_stderr(printed):
        try:
            main(arguments)
        except SystemExit as stop:
            status = stop.code
    output = printed.getvalue().replace(os.sep, "/")
    spaced = " ".join(output.split())
    absent = [line for line in quoted.splitlines() if " ".join(line.split()) not in spaced]
    if absent or status != (2 if quoted.startswith("Error:") else 0):
        raise AssertionError(
            f"{shlex.join(arguments)} exited {status}, without {absent}:\n{output}"
        )
    return output


def ask_the_question(user):
    """The first two steps of the guide to the app."""
    user.begin(ROOT / "examples/heart.csv")
    user.go("Next: question")
    user.pick("Outcome", "status")
    user.tick("follow-up varies")
    user.pick("Follow-up time", "days")
    user.pick("died in", "The event")
    user.pick("transplant in", "Another event that rules it out")
    user.pick("alive in", "No event so far (censored)")
    user.type("Horizon", "3 years")
    user.pick("Patient id", "id")
    user.type("I would act at a risk of", "20")


def run_the_study(user, *models):
    """Its last two steps. It gives the output folder."""
    user.go("Next: predictors")
    user.press("Tick all")
    user.go("Next: run")
    if models:
        user.only_models(*models)
    user.go("Run the study")
    return user.finished()


def _save(picture, name):
    image = Image.open(picture).convert("RGB")
    image.thumbnail((_WIDTH, _WIDTH), Image.Resampling.LANCZOS)
    image.quantize(128, Image.Quantize.FASTOCTREE).save(ROOT / "docs/images" / name, optimize=True)


def _screenshot(page):
    page.set_viewport_size({"width": _WIDTH, "height": 760})
    page.evaluate("scrollTo(0, 0)")
    return io.BytesIO(page.screenshot())


def _follow_the_app(browser):
    with App(Path("studies").resolve()) as app, User(browser, app) as user:
        user.context.set_default_timeout(900_000)  # milliseconds, for all seven models
        ask_the_question(user)
        _save(_screenshot(user.page), "app-question.png")
        run_the_study(user)
        user.settled()
        _save(_screenshot(user.page), "app.png")


def _follow(guide, browser):
    for arguments, quoted in steps(guide):
        print(f"$ posterisk {shlex.join(arguments)}\n{run(arguments, quoted)}", flush=True)
    for name, source in GUIDES[guide].items():
        if source.endswith(".png"):
            _save(source, name)
            continue
        with browser.new_page() as page:
            page.goto(Path(source).resolve().as_uri())
            if source == "calculator.html":
                page.get_by_role("button", name="Example").click()
                page.get_by_text("Lowered most by").first.wait_for()
            _save(_screenshot(page), name)


if __name__ == "__main__":
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        for guide in sys.argv[1:] or ["app.md", *GUIDES]:
            folder = ROOT / "build/guides" / Path(guide).stem
            shutil.rmtree(folder, ignore_errors=True)
            with chdir(shutil.copytree(ROOT / "examples", folder)):
                _follow_the_app(browser) if guide == "app.md" else _follow(guide, browser)
