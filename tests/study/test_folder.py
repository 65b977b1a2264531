import errno
import os
from contextlib import ExitStack
from pathlib import Path

import pytest

from posterisk import PosteriskError
from posterisk.study.folder import LONGEST_ADDITION, Folder
from tests.open_files import held_open

FIRST = {"results.json": b"first", "figures/old.svg": b"old"}


def contents(folder):
    files = (
        path for path in folder.rglob("*") if path.is_file() and ".posterisk" not in path.parts
    )
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def fill(path, study, files, *, overwrite, inputs=()):
    with Folder.claim(path, study, overwrite=overwrite) as folder:
        folder.fill(files, inputs)


@pytest.fixture
def filled(tmp_path):
    fill(tmp_path, "first", FIRST, overwrite=False)
    return tmp_path


@pytest.mark.parametrize("name", ["thesis.docx", "results.json"])
def test_a_folder_of_something_else_is_refused_even_with_overwrite(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(PosteriskError, match=f"something else, such as '{name}'"):
        fill(tmp_path, "first", FIRST, overwrite=True)
    assert list(tmp_path.iterdir()) == [tmp_path / name]


@pytest.mark.parametrize("out", ["notes", "notes/run"])
def test_a_file_is_not_a_folder(tmp_path, out):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(PosteriskError, match="notes is a file"):
        fill(tmp_path / out, "first", FIRST, overwrite=True)


def test_only_a_different_study_needs_overwrite(filled):
    fill(filled, "first", FIRST, overwrite=False)
    with pytest.raises(PosteriskError, match="overwrite = true"):
        fill(filled, "second", FIRST, overwrite=False)


def test_overwriting_removes_our_old_files_and_keeps_the_users(filled):
    (filled / "figures" / "mine.png").write_bytes(b"mine")
    fill(filled, "second", {"results.json": b"second"}, overwrite=True)
    assert contents(filled) == {"results.json": b"second", "figures/mine.png": b"mine"}


def test_a_users_file_is_not_replaced_by_one_of_the_same_name(filled):
    (filled / "report.html").write_bytes(b"mine")
    with pytest.raises(PosteriskError, match=r"report\.html"):
        fill(filled, "second", {"report.html": b"ours"}, overwrite=True)
    assert contents(filled) == FIRST | {"report.html": b"mine"}


def test_an_earlier_output_that_is_now_an_input_survives(filled):
    fill(
        filled,
        "second",
        {"results.json": b"second"},
        inputs=[filled / "figures" / "old.svg"],
        overwrite=True,
    )
    assert contents(filled) == FIRST | {"results.json": b"second"}


def test_a_full_disk_leaves_the_earlier_results_whole(filled, monkeypatch):
    write = Path.write_bytes

    def until_full(path, data):
        if data == b"large":
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, data)

    monkeypatch.setattr(Path, "write_bytes", until_full)
    with pytest.raises(OSError, match="No space"):
        fill(filled, "second", {"results.json": b"new", "b": b"large"}, overwrite=True)
    assert contents(filled) == FIRST


def test_a_study_that_finished_just_before_the_lock_is_not_lost(tmp_path, monkeypatch):
    lock = Folder._lock

    def after_another(folder):
        monkeypatch.undo()
        fill(tmp_path, "first", FIRST, overwrite=False)
        return lock(folder)

    monkeypatch.setattr(Folder, "_lock", after_another)
    with pytest.raises(PosteriskError, match="a different study"):
        fill(tmp_path, "second", {"results.json": b"second"}, overwrite=False)
    assert contents(tmp_path) == FIRST


@pytest.mark.skipif(os.name != "posix", reason="needs modes")
def test_a_private_file_stays_private_and_so_does_unfinished_work(filled):
    (filled / "results.json").chmod(0o600)
    with Folder.claim(filled, "first", overwrite=False) as folder:
        assert folder.finished_jobs.stat().st_mode & 0o077 == 0
        folder.fill(FIRST)
    assert (filled / "results.json").stat().st_mode & 0o777 == 0o600


def test_an_edited_manuscript_is_kept_and_the_new_draft_goes_beside_it(tmp_path):
    for draft in (b"first", b"second"):
        fill(tmp_path, "study", {"manuscript.docx": draft}, overwrite=False)
    assert contents(tmp_path) == {"manuscript.docx": b"second"}
    (tmp_path / "manuscript.docx").write_bytes(b"edited")
    for draft in (b"third", b"fourth"):
        fill(tmp_path, "other", {"manuscript.docx": draft}, overwrite=True)
    assert contents(tmp_path) == {"manuscript.docx": b"edited", "manuscript-2.docx": b"fourth"}
    (tmp_path / "manuscript-2.docx").write_bytes(b"edited too")
    fill(tmp_path, "other", {"manuscript.docx": b"fifth"}, overwrite=False)
    assert contents(tmp_path)["manuscript-2.docx"] == b"edited too"
    assert Folder(tmp_path, "other").manuscript.read_bytes() == b"fifth"


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("time.sleep", lambda _: None)


def test_every_open_result_is_named_when_the_folder_is_claimed(filled, impatient):
    with (
        held_open(filled / "results.json"),
        held_open(filled / "figures/old.svg"),
        pytest.raises(PosteriskError, match=r"figures/old\.svg and results\.json in .* are open"),
    ):
        Folder.claim(filled, "second", overwrite=True).__enter__()


def test_an_edited_manuscript_may_stay_open(tmp_path):
    fill(tmp_path, "study", {"manuscript.docx": b"first"}, overwrite=False)
    (tmp_path / "manuscript.docx").write_bytes(b"edited")
    with held_open(tmp_path / "manuscript.docx"):
        fill(tmp_path, "study", {"manuscript.docx": b"second"}, overwrite=False)
    assert contents(tmp_path) == {"manuscript.docx": b"edited", "manuscript-2.docx": b"second"}


def test_a_result_that_is_opened_at_the_last_moment_leaves_all_as_it_was(
    filled, monkeypatch, impatient
):
    record, write = (filled / ".posterisk/contents.json").read_bytes(), Path.write_bytes
    with ExitStack() as excel:

        def open_meanwhile(path, data):
            if data == b"second":
                excel.enter_context(held_open(filled / "results.json"))
            return write(path, data)

        monkeypatch.setattr(Path, "write_bytes", open_meanwhile)
        with pytest.raises(PosteriskError, match=r"results\.json in .* is open"):
            fill(filled, "second", {"results.json": b"second", "b": b"b"}, overwrite=True)
    assert contents(filled) == FIRST
    assert (filled / ".posterisk/contents.json").read_bytes() == record


@pytest.mark.parametrize("moves", range(1, 6))
def test_ctrl_c_after_any_move_leaves_all_as_it_was(filled, monkeypatch, moves):
    second, replace, moved = {"results.json": b"2", "a": b"a", "figures/b": b"b"}, os.replace, []

    def interrupted(source, target):
        replace(source, target)
        if source != target and Path(target).name != "contents.json":
            moved.append(source)
            if len(moved) == moves:
                raise KeyboardInterrupt

    monkeypatch.setattr(os, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        fill(filled, "second", second, overwrite=True)
    assert contents(filled) == FIRST
    with pytest.raises(PosteriskError, match="a different study"):
        fill(filled, "second", second, overwrite=False)
    fill(filled, "second", second, overwrite=True)
    assert contents(filled) == second


def test_no_copy_of_a_read_only_result_is_left_behind(filled):
    (filled / "results.json").chmod(0o444)
    fill(filled, "second", {"results.json": b"second"}, overwrite=True)
    assert contents(filled) == {"results.json": b"second"}
    assert not list((filled / ".posterisk").rglob("results.json"))


def test_only_the_kept_work_asks_for_the_mode_that_windows_makes_an_access_list(
    tmp_path, monkeypatch
):
    asked, changed, mkdir, chmod = {}, {}, os.mkdir, os.chmod

    def make(path, mode=0o777):
        asked[Path(path).name] = mode
        mkdir(path, mode)

    def change(path, mode, **more):
        changed[Path(path).name] = mode
        chmod(path, mode, **more)

    monkeypatch.setattr(os, "mkdir", make)
    monkeypatch.setattr(os, "chmod", change)
    fill(tmp_path / "run", "first", FIRST, overwrite=False)
    private = {name: mode for name, mode in asked.items() if mode != 0o777}
    assert private == {"jobs": 0o700, "notes": 0o700}
    assert changed["new"] == changed["old"] == 0o700


@pytest.mark.parametrize("spare", [0, -1])
def test_a_path_too_long_for_windows_is_refused_when_it_is_claimed(tmp_path, monkeypatch, spare):
    """Wine has no limit, and nor has Windows once long paths are enabled, so it is imitated."""

    def limited(path, *rest, real=os.open, **more):
        if len(str(path)) > 259:
            raise FileNotFoundError(errno.ENOENT, "No such file or directory", str(path))
        return real(path, *rest, **more)

    monkeypatch.setattr(os, "open", limited)
    out = Path(str(tmp_path / "x").ljust(259 - LONGEST_ADDITION - spare, "x"))
    if spare < 0:
        with pytest.raises(PosteriskError, match=r"has 180 characters.* a shorter path"):
            Folder.claim(out, "first", overwrite=False).__enter__()
    else:
        fill(out, "first", FIRST, overwrite=False)
        assert contents(out) == FIRST
