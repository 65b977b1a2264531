"""A study finishes while pages read its progress, which on Windows holds the file open."""

import time
from concurrent.futures import ThreadPoolExecutor

import httpx

from posterisk.app.running.runs import Run
from posterisk.app.workspace import Workspace
from tests.app.driving import PATIENCE

TABS = 2


def polled_study(app, cohort):
    """Run a study with its page open. Return its ending, and the number of pages of progress."""
    study = app.upload(cohort)
    app.answer(study, outcome="died", predictor=["age", "marker"], models=["logistic"], jobs="1")
    app.request("POST", f"{study}/run")

    def poll(_):
        pages, deadline = 0, time.monotonic() + 4 * PATIENCE
        with httpx.Client(timeout=PATIENCE, trust_env=False, follow_redirects=True) as tab:
            while 'data-poll="run"' in tab.get(app.url(study)).raise_for_status().text:
                assert time.monotonic() < deadline
                pages += 1
                time.sleep(0.1)  # ten times as often as a browser
        return pages

    with ThreadPoolExecutor(TABS) as tabs:
        pages = sum(tabs.map(poll, range(TABS)))
    entry = Workspace(app.folder.resolve()).entries[app.out(study).name]
    return Run(entry).ending, pages


def test_a_study_finishes_while_its_page_is_polled(app, cohort):
    ending, pages = polled_study(app, cohort)
    assert (ending.stopped, ending.findings) == (None, ())
    assert ending.conclusion
    assert pages > TABS
