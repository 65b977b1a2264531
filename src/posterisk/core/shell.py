"""Quote the words of a printed command, so that it can be pasted into the user's shell."""

import re
import shlex
import sys
from collections.abc import Iterable
from functools import cache
from typing import Literal

from shellingham import ShellDetectionFailure, detect_shell

Shell = Literal["posix", "cmd", "powershell", "pwsh"]

_PLAIN = re.compile(r"[\w./:=+-]+", re.ASCII)
# What some shell still reads between double quotes. PowerShell takes curly quotes for straight.
_SPECIAL = re.compile(r'["“”„$`!]|%.*%|\\(\\|$)')


@cache
def users_shell() -> Shell:
    """The shell that started this process. `powershell` is Windows' own, and `pwsh` version 7."""
    if sys.platform != "win32":
        return "posix"
    try:
        name = detect_shell()[0]
    except (ShellDetectionFailure, OSError):
        return "cmd"
    on_windows: dict[str, Shell] = {"cmd": "cmd", "powershell": "powershell", "pwsh": "pwsh"}
    return on_windows.get(name, "posix")


def quote(word: str, shell: Shell | None = None) -> str:
    """Quote a word, in the one form that every shell reads if there is one, since reports travel.

    >>> print(quote("age>=18"), quote("cost>$5", "posix"), quote("cost>$5", "cmd"))
    "age>=18" 'cost>$5' "cost>$5"
    """
    if _PLAIN.fullmatch(word):
        return word
    if not _SPECIAL.search(word):
        return f'"{word}"'
    match shell or users_shell():
        case "posix":
            return shlex.quote(word)
        case "cmd":
            # Nothing escapes a per cent sign, but no variable has quotes in its name.
            return "%".join(f'"{_for_windows(part)}"' for part in word.split("%"))
        case "powershell":
            # It puts double quotes around a word with a space, and escapes nothing.
            has_space = re.search(r"\s", word)
            word = _for_windows(word) if has_space else re.sub(r'(\\*)"', r'\1\1\\"', word)
    return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"


def _for_windows(text: str) -> str:
    """Escape text that a Windows program will find between double quotes.

    A quote is doubled. With a backslash before it, `cmd.exe` would take it for the closing one.
    """
    return re.sub(r'(\\+)(?="|$)', r"\1\1", text).replace('"', '""')


def command_line(words: Iterable[str]) -> str:
    return " ".join(map(quote, words))
