"""The stop for a file that does not fit a model, and the writing of its proposed mapping."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import final

from posterisk.cohort.mapping.files import MARK, mapping_text, write_proposal
from posterisk.core.errors import PosteriskError
from posterisk.core.phrases import Option, Phrase, phrase
from posterisk.core.wording import when
from posterisk.scoring.matching.doubt import Doubt
from posterisk.scoring.matching.proposal import Proposal

_MOST_LISTED = 6


@final
class Misfit(PosteriskError):
    """A file was, or may have been, misread. `proposing` adds what to do about it."""

    proposal: str  # as the text of a mapping file
    confirmable: list[str]  # the entries of `confirm` that would pass it, if any would
    otherwise: list[str]  # repairs by the options of `validate`
    stem: str  # for the proposal's name
    external: str | None = None  # its name in `mappings`, if `mapping` will not do

    @classmethod
    def of(cls, source: str, doubts: Sequence[Doubt], proposal: Proposal) -> "Misfit":
        lines = list(dict.fromkeys(each.message for each in doubts))
        if len(lines) > _MOST_LISTED + 1:
            lines[_MOST_LISTED:] = [f"{len(lines) - _MOST_LISTED} more columns are in doubt."]
        listing = (piece for line in lines for piece in ("\n- " if lines[1:] else " ", line))
        made = cls(Phrase(f"{source} does not fit the model.", *listing))
        made.proposal, made.stem = mapping_text(proposal.rows, proposal.marks), Path(source).stem
        made.otherwise = [each.otherwise for each in doubts if each.otherwise and len(doubts) == 1]
        can_pass = all(each.code for each in doubts)
        made.confirmable = [f"{each.code}={each.column}" for each in doubts if can_pass]
        return made


@contextmanager
def proposing(source: object, out: str | PathLike[str] | None) -> Iterator[None]:
    """On a misfit, write the proposal beside `out`, or else beside the input, and say so."""
    try:
        yield
    except Misfit as error:
        path = None
        for near in (out, source):
            if path is None and isinstance(near, str | PathLike):
                folder = Path(near).expanduser().parent
                with suppress(OSError):
                    if not folder.absolute().is_relative_to("/dev"):  # as with /dev/stdout
                        path = write_proposal(error.proposal, folder, error.stem)
        error.args = (Phrase(error.message, "\n", _advice(error, path)),)
        raise


def _advice(error: Misfit, path: Path | None) -> Phrase:
    name = str(path or "FILE")
    option = (
        Option("mappings", {error.external: name}) if error.external else Option("mapping", name)
    )
    advice = phrase(
        "{} Check each marked row, correct it, clear its {!r} cell, and run again with {}.",
        f"A proposed mapping is in {path}." if path else "Save the proposed mapping below as FILE.",
        MARK,
        option,
    )
    confirm = phrase(
        " If you have checked that a column is right as it is, {confirm:use} for it instead.",
        confirm=error.confirmable,
    )
    others = (piece for each in error.otherwise for piece in (" ", each))
    return Phrase(
        advice,
        *others,
        when(error.confirmable, confirm),
        when(not path, "\n\n" + error.proposal.lstrip("\ufeff")),
    )
