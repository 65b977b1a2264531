"""`score`, `calculator` and `simulate` lose no file, and leave no part of one."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

RELEASED = Path(__file__).parents[1] / "released"
MODEL, PATIENTS = RELEASED / "version-1.posterisk", RELEASED / "patients.csv"
COMMANDS = [["score", MODEL, PATIENTS], ["calculator", MODEL], ["simulate", "teddy"]]
each_command = pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
posix = pytest.mark.skipif(os.name != "posix", reason="needs pipes and signals")


def many_patients(folder, copies, last=""):
    header, *rows = PATIENTS.read_text().splitlines(keepends=True)
    (folder / "many.csv").write_text(header + "".join(rows) * copies + last)
    return folder / "many.csv"


@each_command
def test_a_file_is_replaced_and_that_is_said(posterisk, command, tmp_path):
    out = tmp_path / "out"
    assert "Replaced" not in posterisk(*command, "--out", out).err
    whole = out.read_bytes()
    out.write_text("earlier")
    ran = posterisk(*command, "--out", out)
    assert (ran.status, out.read_bytes()) == (0, whole)
    assert f"Replaced the earlier {out}" in ran.err


@each_command
@pytest.mark.parametrize("name", ["renamed.bin", "damaged.posterisk", "link.csv"])
def test_a_model_file_is_never_replaced(posterisk, command, name, tmp_path):
    shutil.copy(MODEL, tmp_path / "renamed.bin")
    (tmp_path / "damaged.posterisk").write_bytes(MODEL.read_bytes()[:-500])
    (tmp_path / "link.csv").symlink_to("renamed.bin")
    before = (tmp_path / name).read_bytes()
    ran = posterisk(*command, "--out", tmp_path / name)
    assert (ran.status, (tmp_path / name).read_bytes()) == (2, before)
    assert "is a model file" in ran.err


def test_a_late_ragged_row_leaves_standard_output_empty(posterisk, tmp_path):
    ran = posterisk("score", MODEL, many_patients(tmp_path, 3000, last="1,2\n"))
    assert (ran.status, ran.out) == (2, "")
    assert "24002" in ran.err.replace(",", "")


@posix
def test_a_pipe_gets_the_file_and_nothing_else(posterisk, tmp_path):
    posterisk("calculator", MODEL, "--out", tmp_path / "page.html")
    command = [sys.executable, "-m", "posterisk", "calculator", MODEL, "--out", "/dev/fd/1"]
    piped = subprocess.run(command, capture_output=True, check=True).stdout
    assert piped == (tmp_path / "page.html").read_bytes()


@posix
@pytest.mark.parametrize(
    ("name", "before", "status", "left"),
    [
        ("SIGTERM", "SIG_DFL", 143, []),
        ("SIGHUP", "SIG_DFL", 129, []),
        ("SIGHUP", "SIG_IGN", 0, ["s"]),
    ],
)
def test_a_signalled_score_leaves_no_hidden_file(tmp_path, name, before, status, left):
    patients, folder = many_patients(tmp_path, 50_000 if status else 4_000), tmp_path / "scores"
    folder.mkdir()
    command = [sys.executable, "-m", "posterisk", "score", MODEL, patients, "--out", folder / "s"]
    ours = signal.signal(signal.Signals[name], signal.Handlers[before])  # for it to inherit
    with subprocess.Popen(command) as scoring:
        signal.signal(signal.Signals[name], ours)
        while not any(path.stat().st_size for path in folder.iterdir()):
            assert scoring.poll() is None
            time.sleep(0.02)
        scoring.send_signal(signal.Signals[name])
    assert (scoring.returncode, [path.name for path in folder.iterdir()]) == (status, left)


@posix
def test_a_file_that_the_shell_is_adding_to_keeps_its_start(posterisk, tmp_path):
    with (tmp_path / "log").open("a") as log:
        print("earlier", file=log, flush=True)
        posterisk("score", MODEL, PATIENTS, "--out", f"/dev/fd/{log.fileno()}")
    scores = posterisk("score", MODEL, PATIENTS).out
    assert (tmp_path / "log").read_text(encoding="utf-8") == f"earlier\n{scores}"
