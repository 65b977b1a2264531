"""The writer for each ending of a file's name."""

from collections.abc import Callable
from pathlib import Path

from posterisk.core.errors import PosteriskError
from posterisk.core.findings import Finding
from posterisk.core.phrases import phrase
from posterisk.exporting.equation.file import equation_file
from posterisk.exporting.r.function import r_function
from posterisk.exporting.sql.query import sql_query
from posterisk.scoring.model import RiskModel

# From a model and the file's name to the file's text, and notes for whoever exports it.
Writer = Callable[[RiskModel, str], tuple[str, tuple[Finding, ...]]]
_WRITERS: dict[str, Writer] = {".r": r_function, ".sql": sql_query, ".toml": equation_file}


def writer_for(out: Path) -> Writer:
    if out.suffix.lower() not in _WRITERS:
        message = (
            "The name {!r} does not say which language to write. End {out} in .R for an R "
            "function, in .sql for a query, or in .toml for an equation file."
        )
        raise PosteriskError(phrase(message, out.name))
    return _WRITERS[out.suffix.lower()]
