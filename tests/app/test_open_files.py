"""Windows refuses to replace, remove or reopen a file while another process has it open."""

import errno
import os
import shutil
from collections import Counter
from pathlib import Path
from threading import Event, Thread

import pytest

from posterisk.app.drafts.review import Cache
from posterisk.app.running import worker
from posterisk.app.running.runs import Ending, Run
from posterisk.app.uploads import attach_file
from posterisk.app.workspace import Draft, Workspace

OPTIONS = {"outcome": "died", "predictor": ["age"], "models": ["logistic"], "folds": 2, "jobs": 0}


@pytest.fixture
def entry(tmp_path, cohort):
    begun = Workspace(tmp_path / "studies").begin("first", Draft(file="cohort.csv"))
    shutil.copyfile(cohort, begun.data("cohort.csv"))
    return begun


@pytest.fixture
def hold(monkeypatch):
    """Refuses each kind of access to these files so many times in a row, and counts refusals."""

    def held(*names, times=3):
        in_a_row, refused = Counter(), Counter()

        def refusing(real):
            def access(*paths, **more):
                name = Path(paths[-1]).name
                if name in names and in_a_row[real, name] < times:
                    in_a_row[real, name] += 1
                    refused[name] += 1
                    raise PermissionError(errno.EACCES, "Access denied", name)
                in_a_row[real, name] = 0
                return real(*paths, **more)

            return access

        for owner, name in ((os, "replace"), (os, "unlink"), (Path, "read_bytes")):
            monkeypatch.setattr(owner, name, refusing(getattr(owner, name)))
        return refused

    monkeypatch.setattr("time.sleep", lambda _: None)
    return held


def test_a_run_finishes_though_its_progress_can_never_be_written(entry, hold, coarse_pictures):
    run = Run(entry)
    run.request(OPTIONS)
    refused = hold("progress.json", times=float("inf"))
    ending = worker._attempt(run, entry.draft, run.ticket, Event())
    assert (ending.stopped, entry.has_results) == (None, True)
    assert refused["progress.json"]


def test_a_run_starts_and_ends_while_its_records_are_being_read(entry, hold):
    run, records = Run(entry), ("ticket.json", "ending.json")
    refused = hold(*records)
    run.request(OPTIONS)
    assert run.ticket.options == OPTIONS
    run.end(run.ticket, Ending(stopped="It was cancelled."))
    assert (run.ticket, run.ending.stopped) == (None, "It was cancelled.")
    run.request(OPTIONS)
    assert run.ending is None
    assert refused.keys() == {*records}


def test_an_answer_is_saved_while_the_draft_is_being_read(entry, hold):
    refused = hold("draft.json")
    entry.save(Draft(answers={"seed": 1}))
    assert entry.draft.answers == {"seed": 1}
    assert refused


@pytest.mark.parametrize("name", ["cohort.csv", "other.csv"])
def test_a_file_is_replaced_while_it_is_being_read(entry, hold, tmp_path, name):
    (tmp_path / name).write_text("age\n1\n")
    refused = hold("cohort.csv")
    attach_file(entry, tmp_path / name)
    assert {path.name: path.read_text() for path in entry.data("").iterdir()} == {name: "age\n1\n"}
    assert refused


def test_an_entry_is_deleted_while_its_files_are_being_read(entry, hold):
    refused = hold("cohort.csv", "draft.json")
    entry.delete()
    assert not entry.own.exists()
    assert len(refused) == 2


def test_the_cache_is_not_cleared_until_the_checks_have_closed_their_file():
    cache, reading, closed = Cache(), Event(), Event()

    def read():
        reading.set()
        closed.wait()

    Thread(target=cache.cached, args=("table", "key", read), kwargs={"wait": True}).start()
    reading.wait()
    clearing = Thread(target=cache.clear)
    clearing.start()
    clearing.join(0.05)
    has_waited = clearing.is_alive()
    closed.set()
    clearing.join()
    assert has_waited
