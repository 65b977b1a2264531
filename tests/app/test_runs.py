"""Runs wait their turn, can be cancelled, and outlive the tab, a crash and a restart."""

import json
import signal
from contextlib import suppress
from types import SimpleNamespace

import psutil
import pytest

from posterisk import run_study
from posterisk.app.pages import AppContext
from posterisk.app.projects import Projects
from posterisk.app.routes import drafts, results
from posterisk.app.running.progress import SCORING, ProgressReporter
from posterisk.app.running.runs import Run
from posterisk.app.workspace import Draft, Workspace
from posterisk.study.jobs.base import ModelJob
from posterisk.study.running.runner import effort_of
from tests.app.driving import App, User, until

PREDICTORS = ["age", "marker", "smoker"]
FOLDS = 20


def started(app, cohort, folds):
    study = app.upload(cohort)
    app.answer(study, outcome="died", predictor=PREDICTORS, models=["logistic"], jobs="1")
    app.answer(study, folds=str(folds))
    app.request("POST", f"{study}/run")
    return study


def fits(app, study):
    kept = (app.out(study) / ".posterisk/jobs").glob("*.npz")
    return {path.name: path.stat().st_mtime_ns for path in kept}


def processes_of(app):
    return psutil.Process(app.process.pid).children(recursive=True)


def kill(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def are_gone(processes):
    return not any(each.is_running() and each.status() != "zombie" for each in processes)


def test_a_second_study_waits_until_the_first_is_cancelled(user, app, cohort):
    first = app.upload(cohort)
    app.answer(first, outcome="died", predictor=PREDICTORS, models=["logistic"], title="First")
    app.answer(first, refits="2000", jobs="1")
    user.visit(f"{first}/run")
    user.go("Run the study")
    user.page.wait_for_selector("#progress:has-text('done')")
    second = started(app, cohort, 2)
    user.visit(second)
    assert "Waiting its turn It starts by itself after First." in user.text()
    until(lambda: fits(app, first))
    assert not app.out(second).exists()
    assert (
        app.request("POST", f"{first}/answers", json={"field": "seed", "values": ["1"]}).status_code
        == 409
    )

    at_work = processes_of(app)
    user.visit(first)
    user.go("Cancel")
    assert "It was cancelled." in user.text()
    assert user.page.input_value("#refits") == "2000"
    user.page.close()
    until(lambda: are_gone(at_work))
    until((app.out(second) / "manuscript.docx").exists)
    assert fits(app, first)
    assert not (app.out(first) / "results.json").exists()


def test_deleting_a_running_study_stops_it_and_leaves_nothing(app, cohort):
    study = started(app, cohort, FOLDS)
    until(lambda: fits(app, study))
    at_work, name = processes_of(app), app.out(study).name
    app.request("POST", f"{study}/delete")
    until(lambda: are_gone(at_work))
    assert [path for path in app.folder.rglob("*") if name in path.parts] == []
    assert app.request("GET", study).status_code == 404


def test_a_study_resumes_after_its_own_crash_a_stop_and_a_power_cut(chromium, cohort, tmp_path):
    with App(tmp_path / "studies") as app:
        study = started(app, cohort, FOLDS)
        early = until(lambda: fits(app, study))
        crashed = processes_of(app)
        kill(crashed)
        at_work = until(lambda: {*processes_of(app)} - {*crashed})
    until(lambda: are_gone(at_work))
    assert not (app.out(study) / "results.json").exists()

    with App(tmp_path / "studies") as app:
        until(lambda: processes_of(app))
        at_work = processes_of(app)
        app.stop(signal.SIGKILL)
        kill(at_work)
    assert not (app.out(study) / "results.json").exists()

    with App(tmp_path / "studies") as app, User(chromium, app) as user:
        user.visit(study)
        resumed = json.loads((user.finished() / "results.json").read_bytes())
    assert early.items() <= fits(app, study).items()
    unbroken = run_study(
        cohort, "died", predictor=PREDICTORS, models="logistic", folds=FOLDS, jobs=1
    )
    assert resumed == unbroken.to_dict()


def test_a_run_that_keeps_dying_stops_and_says_what_to_lower(user, app, cohort):
    study, killed = started(app, cohort, 2), set()
    while len(killed) < 3:
        runner = until(lambda: {*psutil.Process(app.process.pid).children()} - killed).pop()
        runner.kill()
        killed.add(runner)
    user.visit(study)
    user.page.wait_for_selector("#start .notice")
    assert "It was stopped 3 times" in user.text("#start")
    user.page.get_by_role("link", name="Fits at a time").click()
    assert user.page.evaluate("document.activeElement.id") == "jobs"


@pytest.mark.parametrize("other_tab", ["starts it", "changes it"])
def test_a_run_is_not_asked_for_if_its_draft_moved_on_during_the_checks(
    tmp_path, monkeypatch, other_tab
):
    def review(entry, draft, *_, **__):
        if other_tab == "starts it":
            Run(entry).request({})
        else:
            entry.save(Draft(answers={"seed": 2}))
        return SimpleNamespace(draft=draft, options={"seed": 1}, checks=None)

    monkeypatch.setattr(drafts, "Review", review)
    run = Run(Workspace(tmp_path).begin("raced", Draft()))
    drafts.run(run.entry, AppContext(run.entry.workspace, "token", str))
    assert (run.ticket and run.ticket.options) == ({} if other_tab == "starts it" else None)


def test_a_scoring_shows_the_rows_so_far(tmp_path):
    run = Run(Workspace(tmp_path).begin("long", Draft(task="score", file="many.csv")))
    run.request({})
    ProgressReporter(run, run.ticket).report(SCORING, 20_000, 0)
    workspace = run.entry.workspace
    page = results.overview(run.entry, AppContext(workspace, "token", str), Projects(workspace))
    assert all(said in page.body.decode() for said in ("20,000 rows so far", "Step 2 of 2"))


def test_the_time_left_follows_the_effort_of_the_fits_and_not_their_number(
    cohort, tmp_path, monkeypatch
):
    """On a clock that each job moves on by ten seconds for each unit of its effort.

    The computer also sleeps for an hour in each job, which is no guide to the rest.
    """
    clock, slept, expected = [0.0], [0.0], []

    def slowly(job, *rest, fit=ModelJob.fit):
        clock[0] += 10 * effort_of(job)
        slept[0] += 3600
        return fit(job, *rest)

    def report(stage, done, total):
        reporter.report(stage, done, total)
        expected.append(run.progress.ends and run.progress.ends - slept[0])

    monkeypatch.setattr(ModelJob, "fit", slowly)
    clocks = SimpleNamespace(time=lambda: clock[0] + slept[0], monotonic=lambda: clock[0])
    monkeypatch.setattr("posterisk.app.running.progress.time", clocks)
    run = Run(Workspace(tmp_path).begin("paced", Draft()))
    run.request({})
    reporter = ProgressReporter(run, run.ticket)
    models = {"models": "logistic,forest", "refits": 8, "folds": 2, "jobs": 0}
    settings = {"forest": {"trees": 10}}
    run_study(cohort, "died", predictor="age", settings=settings, progress=report, **models)
    assert clock == [170]  # two forests of effort 3, and eleven regressions
    assert expected[0] is None
    assert {round(each, 6) for each in expected if each} == {170 + 0.15 * 170}
