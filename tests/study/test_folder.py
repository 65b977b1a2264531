import errno
from pathlib import Path

import pytest

from posterisk import PosteriskError
from posterisk.study.folder import Folder

FIRST = {"results.json": b"first", "figures/old.svg": b"old"}


def contents(folder):
    files = (
        path for path in folder.rglob("*") if path.is_file() and ".posterisk" not in path.parts
    )
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.fixture
def filled(tmp_path):
    Folder.claim(tmp_path, "first", overwrite=False).fill(FIRST)
    return tmp_path


def test_claiming_writes_nothing(tmp_path):
    Folder.claim(tmp_path / "run", "first", overwrite=False)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("name", ["thesis.docx", "results.json"])
def test_a_folder_of_something_else_is_refused_even_with_overwrite(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(PosteriskError, match=f"something else, such as '{name}'"):
        Folder.claim(tmp_path, "first", overwrite=True)


@pytest.mark.parametrize("out", ["notes", "notes/run"])
def test_a_file_is_not_a_folder(tmp_path, out):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(PosteriskError, match="notes is a file"):
        Folder.claim(tmp_path / out, "first", overwrite=True)


def test_only_a_different_study_needs_overwrite(filled):
    Folder.claim(filled, "first", overwrite=False)
    with pytest.raises(PosteriskError, match="overwrite = true"):
        Folder.claim(filled, "second", overwrite=False)


def test_overwriting_removes_our_old_files_and_keeps_the_users(filled):
    (filled / "figures" / "mine.png").write_bytes(b"mine")
    Folder.claim(filled, "second", overwrite=True).fill({"results.json": b"second"})
    assert contents(filled) == {"results.json": b"second", "figures/mine.png": b"mine"}


def test_a_users_file_is_not_replaced_by_one_of_the_same_name(filled):
    (filled / "report.html").write_bytes(b"mine")
    with pytest.raises(PosteriskError, match=r"report\.html"):
        Folder.claim(filled, "second", overwrite=True).fill({"report.html": b"ours"})
    assert contents(filled) == FIRST | {"report.html": b"mine"}


def test_an_earlier_output_that_is_now_an_input_survives(filled):
    folder = Folder.claim(filled, "second", overwrite=True)
    folder.fill({"results.json": b"second"}, inputs=[filled / "figures" / "old.svg"])
    assert contents(filled) == FIRST | {"results.json": b"second"}


def test_a_full_disk_leaves_the_earlier_results_whole(filled, monkeypatch):
    write = Path.write_bytes

    def until_full(path, data):
        if data == b"large":
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, data)

    monkeypatch.setattr(Path, "write_bytes", until_full)
    with pytest.raises(OSError, match="No space"):
        Folder.claim(filled, "second", overwrite=True).fill({"results.json": b"new", "b": b"large"})
    assert contents(filled) == FIRST
