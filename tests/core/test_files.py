import os
import stat
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from posterisk.core.files import replacing, write_atomically
from tests.open_files import held_open

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs modes, links and pipes")


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@posix_only
@pytest.mark.parametrize("kept", [0o600, 0o640, 0o666, 0o444])
def test_a_replaced_file_keeps_its_mode_and_its_scratch_is_private(tmp_path, kept):
    (file := tmp_path / "scores.csv").write_text("old")
    file.chmod(kept)
    with replacing(file) as scratch:
        scratch.write_text("new")
        assert (mode(scratch), file.read_text()) == (0o600, "old")
    assert (mode(file), file.read_text()) == (kept, "new")


@posix_only
def test_a_new_file_gets_the_usual_mode_only_when_it_is_whole(tmp_path):
    (tmp_path / "usual").touch()
    with replacing(tmp_path / "new") as scratch:
        assert mode(scratch) == 0o600
    assert mode(tmp_path / "new") == mode(tmp_path / "usual")


@posix_only
def test_a_replaced_files_group_is_kept_or_its_rights_are_not_passed_on(tmp_path, monkeypatch):
    (file := tmp_path / "scores.csv").touch()
    file.chmod(0o640)
    other = next((group for group in os.getgroups() if group != file.stat().st_gid), 4321)
    try:
        os.chown(file, -1, other)
    except OSError:
        pytest.skip("needs a second group")
    write_atomically(file, b"new")
    assert (file.stat().st_gid, mode(file)) == (other, 0o640)

    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(os, "chown", refuse)
    write_atomically(file, b"newer")
    assert mode(file) == 0o600


@posix_only
@pytest.mark.parametrize("exists", [True, False])
def test_a_link_is_written_through(tmp_path, exists):
    if exists:
        (tmp_path / "real").write_text("old")
    (tmp_path / "link").symlink_to("real")
    write_atomically(tmp_path / "link", b"new")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "real").read_text() == "new"


@posix_only
def test_a_pipe_is_written_through(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_atomically(pipe, b"new")
        assert reader.read() == b"new"
    assert pipe.is_fifo()


@posix_only
def test_a_file_that_is_held_open_is_written_through(tmp_path):
    with (tmp_path / "redirected").open("w+b") as held:
        write_atomically(Path(f"/dev/fd/{held.fileno()}"), b"new")
        held.seek(0)
        assert held.read() == b"new"


def test_a_failure_leaves_the_old_file_and_no_other(tmp_path):
    (file := tmp_path / "scores.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(file):
        raise KeyboardInterrupt
    assert (list(tmp_path.iterdir()), file.read_text()) == ([file], "old")


def test_a_write_waits_for_a_reader_to_close_the_file(tmp_path, monkeypatch):
    (file := tmp_path / "progress.json").write_text("old")
    with ExitStack() as reader:
        reader.enter_context(held_open(file))
        monkeypatch.setattr("time.sleep", lambda _: reader.close())
        write_atomically(file, b"new")
    assert file.read_text() == "new"


def test_a_file_that_stays_open_is_named_and_left_alone(tmp_path):
    (file := tmp_path / "scores.csv").write_text("old")
    with held_open(file), pytest.raises(PermissionError) as refusal:
        write_atomically(file, b"new", seconds=0)
    assert refusal.value.filename == str(file)
    assert (list(tmp_path.iterdir()), file.read_text()) == ([file], "old")


def test_a_read_only_file_leaves_no_scratch_whether_or_not_it_can_be_replaced(tmp_path):
    (file := tmp_path / "scores.csv").touch(0o444)
    with suppress(PermissionError):
        write_atomically(file, b"new", seconds=0)
    assert list(tmp_path.iterdir()) == [file]
