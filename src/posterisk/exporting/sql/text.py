"""Names, text and numbers as SQL, and the layout of its clauses."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from posterisk.exporting.additive import DIGITS
from posterisk.exporting.preface import one_line

# The two databases share no infinity, so one huge number stands for an impossible value. Every
# other value is kept within LARGEST, so that no product overflows, which PostgreSQL makes an error.
IMPOSSIBLE, LARGEST, SMALLEST = "1e300", "1e100", "1e-100"
_WIDTH = 88
_LINE_BREAK = "\0"  # within quotes, where indenting the code must not change it


def identifier(name: str) -> str:
    return _quoted(name, '"')


def string(text: str) -> str:
    return _quoted(text, "'")


def _quoted(text: str, mark: str) -> str:
    return mark + text.replace(mark, 2 * mark).replace("\n", _LINE_BREAK) + mark


def finished(code: str) -> str:
    """Once it has been laid out."""
    return code.replace(_LINE_BREAK, "\n")


def exact(value: float) -> str:
    return repr(float(value) + 0.0).removesuffix(".0")


def rounded(value: float) -> str:
    return f"{value:z.{DIGITS}g}"


def double(code: str) -> str:
    return f"CAST({code} AS DOUBLE PRECISION)"


def alias(name: str, number: int) -> str:
    """A plain name that resembles the user's. The number keeps it apart from every other."""
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
    stem = re.sub("[^a-z0-9]+", "_", letters).lstrip("_0123456789")[:24].rstrip("_")
    return f"{stem or 'x'}_{number}"


def remark(text: str) -> str:
    return f"-- {one_line(text)}"


def indented(code: str) -> str:
    return "  " + code.replace("\n", "\n  ")


def among(operand: str, items: Iterable[str]) -> str:
    lines = [""]
    for item in (listed := list(items)):
        if len(lines[-1] + item) > _WIDTH:
            lines.append("")
        lines[-1] += f"{item}, "
    if len(listed) == 1:
        return f"{operand} = {listed[0]}"
    return "{} IN ({})".format(operand, "\n  ".join(map(str.rstrip, lines)).removesuffix(","))


def case(arms: Sequence[tuple[str, str]], otherwise: str | None = None) -> str:
    """Each arm is a test and its result. Without `otherwise`, any other row is NULL."""
    lines = [
        f"WHEN {test} THEN {result}" if len(test) < _WIDTH - 20 else f"WHEN {test}\n  THEN {result}"
        for test, result in arms
    ]
    lines += [f"ELSE {otherwise}"] * (otherwise is not None)
    if len(line := " ".join(lines)) < _WIDTH - 20 and "\n" not in line and "--" not in line:
        return f"CASE {line} END"
    return "CASE\n{}\nEND".format(indented("\n".join(lines)))


def values(name: str, note: str, rows: Iterable[Iterable[str]]) -> str:
    """A step of the query that is a table of these rows."""
    body = ",\n".join(f"({', '.join(row)})" for row in rows)
    return f"{remark(note)}\n{name} AS (VALUES\n{indented(body)}\n)"


def stage(name: str, note: str, fields: Iterable[str], source: str) -> str:
    """One step of the query. Without MATERIALIZED, each use of a field would work it out again."""
    body = "SELECT\n{}\nFROM {}".format(indented(",\n".join(fields)), source)
    return f"{remark(note)}\n{name} AS MATERIALIZED (\n{indented(body)}\n)"
