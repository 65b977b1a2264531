"""Printed words come back unchanged from real shells."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from posterisk.core import shell
from posterisk.core.shell import quote

PORTABLE = [
    "age>=18", "age<65", "blood sugar=0", "ward=A&E", "a|b", "a,b", "@home", "x;y", "(a)", "[1]",
    "bmi=weight / (height / 100)^2", "a*b", "O'Brien", "O’Brien", "fat %", "#1", "größe",
    r"C:\Users\Ann Lee\run", r"C:\run",
]  # fmt: skip
SPECIAL = [
    "cost>$5", "$PATH", "%PATH%", "5% to 10%", "a!=b", "old=`age in years` > 65", "“a b” isn’t",
    'male=if(sex = "M", 1, 0)', 'sex="M"', 'x=if(a = "<5 & b", 1, 0)', "it's $1", r"a\"b",
    r"\\server\share\my run", "C:\\",
]  # fmt: skip
ECHO = "import json, sys; print(json.dumps(sys.argv[1:]))"


def arguments_through(name, line, folder):
    (folder / "echo.py").write_text(ECHO)
    command = f"{quote(sys.executable)} echo.py {line}"
    if name in ("posix", "cmd"):
        if name != ("cmd" if os.name == "nt" else "posix"):
            pytest.skip("this system has another shell")
    elif found := shutil.which("pwsh"):
        # Version 7 can imitate the PowerShell that comes with Windows.
        passing = "Legacy" if name == "powershell" else "Standard"
        script = f"$PSNativeCommandArgumentPassing = '{passing}'; & {command}"
        command = [found, "-NoProfile", "-Command", script]
    else:
        pytest.skip("needs PowerShell 7")
    ran = subprocess.run(command, shell=isinstance(command, str), cwd=folder, capture_output=True)
    assert [path.name for path in folder.iterdir()] == ["echo.py"]
    return json.loads(ran.stdout)


@pytest.mark.parametrize("name", ["posix", "cmd", "powershell", "pwsh"])
def test_a_shell_gives_back_each_word_and_writes_no_file(name, tmp_path):
    words = [*PORTABLE, *SPECIAL]
    line = " ".join(quote(word, name) for word in words)
    assert arguments_through(name, line, tmp_path) == words


@pytest.mark.parametrize("word", PORTABLE)
def test_most_words_are_written_alike_for_every_shell(word):
    assert {quote(word, name) for name in ("posix", "cmd", "powershell", "pwsh")} == {f'"{word}"'}


@pytest.mark.parametrize(
    ("parent", "expected"), [("pwsh", "pwsh"), ("cmd", "cmd"), ("bash", "posix"), (None, "cmd")]
)
def test_on_windows_the_shell_is_the_one_that_started_the_command(monkeypatch, parent, expected):
    def detect():
        if parent is None:
            raise shell.ShellDetectionFailure
        return parent, f"{parent}.exe"

    monkeypatch.setattr(shell, "detect_shell", detect)
    monkeypatch.setattr(sys, "platform", "win32")
    assert shell.users_shell.__wrapped__() == expected
