"""The sources that the methods cite."""

import re
import tomllib
from functools import cache
from importlib.resources import files
from typing import final

from posterisk.core.records import Record
from posterisk.core.wording import when
from posterisk.report.manuscript.blocks import Cite, Piece


@final
class Source(Record):
    """A table of references.toml, which explains the fields."""

    text: str
    doi: str | None = None
    after: dict[str, str] = {}

    @property
    def printed(self) -> str:
        return self.text + when(self.doi, f" doi:{self.doi}")


@cache
def sources() -> dict[str, Source]:
    text = (files("posterisk.report.manuscript") / "references.toml").read_text("utf-8")
    return {key: Source(**fields) for key, fields in tomllib.loads(text).items()}


def cited(topic: str, statement: str) -> tuple[Piece, ...]:
    """A statement of the methods, with a citation after each method that has a source.

    >>> cited("comparisons", "Losses were compared, with Holm's correction.")
    ("Losses were compared, with Holm's correction.", Cite(source='holm'), '')
    """
    places = sorted(
        (found.end(), key)
        for key, source in sources().items()
        if topic in source.after
        and (found := re.search(re.escape(source.after[topic]) + "(?!')[.,;]?", statement))
    )
    pieces: list[Piece] = []
    start = 0
    for end, key in places:
        pieces += [statement[start:end], Cite(key)]
        start = end
    return (*pieces, statement[start:])
