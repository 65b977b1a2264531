"""The folder fills up, is moved, and is changed by hand."""

import errno
import os
import shutil
import sys
from pathlib import Path
from threading import Event

import pytest

from posterisk.app.drafts import creation
from posterisk.app.finished import command_of
from posterisk.app.running.queues import running_queues
from posterisk.app.running.runs import Ending, Run
from posterisk.app.server import serve
from posterisk.app.workspace import Draft, Workspace, safe_name
from posterisk.core.errors import PosteriskError
from tests.app.driving import PATIENCE, App


def no_room(*_):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.fixture
def entry(tmp_path, cohort):
    begun = Workspace(tmp_path / "studies").begin("first", Draft(file="cohort.csv"))
    shutil.copyfile(cohort, begun.data("cohort.csv"))
    return begun


def test_a_copy_that_is_cut_short_leaves_no_study_of_fewer_patients(entry, monkeypatch):
    def copy_half(source, target):
        target.write_bytes(source.read_bytes()[:5000])
        assert [*entry.workspace.root.rglob("cohort.csv")] == [source]  # were it to crash here
        no_room()

    monkeypatch.setattr(os, "link", no_room)
    monkeypatch.setattr(shutil, "copyfile", copy_half)
    with pytest.raises(OSError, match="No space"):
        creation.copy_of(entry)
    assert [*entry.own.parent.iterdir()] == [entry.own]


def test_a_run_can_end_on_a_full_disk(entry, monkeypatch):
    run = Run(entry)
    run.request({})
    monkeypatch.setattr("posterisk.app.workspace.write_atomically", no_room)
    run.end(run.ticket, Ending(stopped="It was cancelled."))
    assert run.state == "draft"


@pytest.mark.parametrize("stuck", ["cohort.csv", "predictions.csv"])
def test_a_study_stays_listed_while_an_open_file_keeps_it_from_going(entry, monkeypatch, stuck):
    def unlink(path, real=os.unlink, **more):
        if Path(path).name == stuck:
            raise PermissionError
        real(path, **more)

    def worst_first(folder):
        for path in sorted(folder.rglob("*.*"), key=lambda path: path.name == stuck):
            if path.is_file():
                path.unlink()

    (entry.out / ".posterisk").mkdir(parents=True)
    for name in ("results.json", "predictions.csv"):
        (entry.out / name).touch()
    if stuck == "predictions.csv":  # as in a command's folder
        shutil.rmtree(entry.own)
    monkeypatch.setattr("time.sleep", lambda _: None)
    monkeypatch.setattr(os, "unlink", unlink)
    monkeypatch.setattr(shutil, "rmtree", worst_first)
    with pytest.raises(PermissionError):
        entry.delete()
    assert entry.name in entry.workspace.entries


def test_results_that_were_moved_out_and_linked_outlive_their_study(entry, cohort):
    entry.out.symlink_to(cohort.parent)
    entry.delete()
    assert (cohort.exists(), entry.workspace.entries) == (True, {})


def test_a_study_whose_plan_was_removed_shows_no_command(entry):
    Run(entry).write(Ending(options={"outcome": "died"}))
    assert command_of(entry, str) is None


def test_runs_still_take_turns_after_the_folder_could_not_be_read(entry, monkeypatch):
    def queue(_, lane):
        if lane not in failed:
            failed.add(lane)
            raise OSError
        asked_again.set()
        return []

    failed, asked_again = set(), Event()
    monkeypatch.setattr("posterisk.app.running.queues.queue", queue)
    with running_queues(entry.workspace):
        assert asked_again.wait(PATIENCE)


def test_a_name_keeps_the_vowels_of_any_script(entry):
    assert safe_name("रोगी ผู้ป่วย.csv") == "रोगी ผู้ป่วย.csv"
    assert entry.workspace.begin("रोगी ผู้ป่วย", Draft()).name.endswith("-रोगी-ผู้ป่วย")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_folder_whose_name_is_no_text_does_not_hide_the_others(app):
    folder = app.folder / os.fsdecode(b"caf\xe9")
    (folder / ".posterisk").mkdir(parents=True)
    (folder / "results.json").write_text("{}")
    assert app.request("GET", "/").status_code == 200


def test_a_file_that_was_removed_by_hand_is_chosen_again(user, cohort):
    user.begin(cohort)
    user.type("Label of age", "Age at entry")
    shutil.rmtree(user.app.folder / ".app/entries" / user.app.out(user.study).name / "data")
    user.visit(user.study)
    assert "Choose the file again" in user.text("#file-said")
    user.choose_file("Replace the file", cohort)
    assert user.page.get_by_label("Label of age").input_value() == "Age at entry"


def test_a_study_whose_page_fails_can_be_deleted(user):
    entry = Workspace(user.app.folder).begin("no model", Draft(task="score"))
    user.visit(f"/studies/{entry.name}")
    assert "model.posterisk: No such file" in user.text()
    user.go("Delete this study")
    user.go("Delete it")
    assert not entry.own.exists()


def test_a_folder_that_is_moved_is_not_made_anew_and_can_be_put_back(tmp_path, cohort):
    with App(tmp_path / "studies") as app:
        study = app.upload(cohort)
        moved = app.folder.rename(tmp_path / "moved")
        for method, path in (("GET", "/"), ("GET", study), ("POST", "/demo")):
            assert "has been moved" in app.request(method, path).text
        assert not app.folder.exists()
        moved.rename(app.folder)
        assert app.request("GET", f"{study}/data").status_code == 200


def test_a_folder_that_cannot_be_written_is_refused_in_words(cohort):
    with pytest.raises(PosteriskError, match=r"Cannot keep studies in .* Choose another folder"):
        serve(cohort, 0, str, open_browser=False)
