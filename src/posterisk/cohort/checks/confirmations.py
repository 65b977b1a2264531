"""`confirm`: the user has looked at what a concern names, and it is right.

An entry is a finding's code, for all that the finding names, or CODE=COL for one column. A concern
that is confirmed becomes a pass, which says what the user vouched for.
"""

from collections.abc import Iterable, Iterator, Sequence

from posterisk.cohort.cohort import Cohort
from posterisk.core.errors import PosteriskError
from posterisk.core.finding_catalogue import CONCERNS, row_of
from posterisk.core.findings import Finding, Status, reconciled
from posterisk.core.phrases import Option, Phrase, Piece, phrase, pieces_of
from posterisk.core.wording import quoted, when
from posterisk.tables.cells import name_key

UNUSED = "unused-confirmation"
# A repair ends with the offer to confirm, which starts with this piece.
_OFFER = " If you have checked that "


def is_confirmed(entries: Iterable[str], code: str, column: str = "") -> bool:
    """
    >>> [is_confirmed(["leak=Serum CRP"], "leak", name) for name in ("serum_crp", "age")]
    [True, False]
    """
    pairs = (entry.partition("=") for entry in entries)
    return any(c == code and name_key(name) in ("", name_key(column)) for c, _, name in pairs)


def entries_for(finding: Finding) -> list[str]:
    """Those that confirm this finding, and no column that a later run may add to it."""
    return [f"{finding.code}={name}" for name in finding.columns] or [finding.code]


def stop_unless_confirmed(doubt: Finding, source: str, entries: Sequence[str]) -> Finding:
    """For a doubt under which every figure would be wrong. A confirmed one is still reported."""
    if all(is_confirmed(entries, doubt.code, name) for name in doubt.columns):
        return doubt
    offer = _offer(doubt, CONCERNS[doubt.code].confirmation)
    raise PosteriskError(phrase("{}: {} {}{}", source, doubt.message, doubt.repair, offer))


def with_confirmations(findings: Iterable[Finding], cohort: Cohort) -> tuple[Finding, ...]:
    """Reconciled, with each doubt confirmed or else offered for that. It may be applied again."""
    entries = cohort.options.confirm
    claims = [(each, _claim(each, cohort)) for each in findings]
    answered = {
        (claim, column)
        for finding, claim in claims
        for column in finding.columns or ("",)
        if claim and is_confirmed(entries, finding.code, column)
    }
    result: list[Finding] = []
    for finding, claim in claims:
        if claim and finding.status is Status.CONCERN:
            columns = [name for name in finding.columns or ("",) if (claim, name) in answered]
            result += _answered(finding, claim, columns)
        else:
            result.append(finding)
    return reconciled(result)


def settled(findings: Iterable[Finding], cohort: Cohort) -> tuple[Finding, ...]:
    """As `with_confirmations`, for all of a run's findings: an entry that met none is reported."""
    found = with_confirmations((each for each in findings if each.code != UNUSED), cohort)
    unused = [entry for entry in cohort.options.confirm if not _matches(entry, found)]
    if not unused:
        return found
    doubts = (each for each in found if each.status is Status.CONCERN and _claim(each, cohort))
    choices = list(dict.fromkeys(entry for each in doubts for entry in entries_for(each)))
    message = phrase(
        "No concern here matches {} in {confirm}, so that changes nothing. {}",
        quoted(unused),
        f"These can be confirmed: {quoted(choices)}." if choices else "None is open to confirm.",
    )
    return reconciled((*found, Finding(code=UNUSED, status=Status.NOT_ASSESSED, message=message)))


def by_column(entries: Sequence[str], findings: Sequence[Finding]) -> tuple[str, ...]:
    """For the written plan, so that a column which is added later is asked about afresh."""
    return tuple(
        dict.fromkeys(x for entry in entries for x in _matches(entry, findings) or [entry])
    )


def _matches(entry: str, findings: Iterable[Finding]) -> list[str]:
    confirmed = (own for each in findings if each.confirmed for own in entries_for(each))
    return [own for own in confirmed if is_confirmed([entry], *own.split("=", 1))]


def _claim(finding: Finding, cohort: Cohort) -> str:
    """What a user can vouch for, or has. It is empty for any other finding."""
    if not (finding.status is Status.CONCERN or finding.confirmed):
        return ""
    return CONCERNS[row_of(finding.code, has_visits=cohort.ids is not None)].confirmation


def _answered(finding: Finding, claim: str, columns: Sequence[str]) -> Iterator[Finding]:
    """The part of a concern that these columns confirm, and the part that stays open."""
    done = tuple(name for name in finding.columns if name in columns)
    rest = tuple(name for name in finding.columns if name not in columns)
    if columns:
        statement = claim.format(columns=quoted(done, most=4))
        message = phrase(
            "The user confirmed that {}. The check said: {}", statement, finding.message
        )
        update = {"message": message, "columns": done, "confirmed": statement, "repair": None}
        yield finding.model_copy(update={**update, "status": Status.PASS})
        if not rest:
            return
    still_open = finding.model_copy(update={"columns": rest})
    pieces = pieces_of(finding.repair or "")
    pieces = pieces[: pieces.index(_OFFER)] if _OFFER in pieces else pieces
    repair = Phrase(*(_without(done, piece) for piece in pieces), _offer(still_open, claim))
    message = Phrase(finding.message, when(done, f" Still open: {quoted(rest)}."))
    yield still_open.model_copy(update={"message": message, "repair": repair})


def _offer(finding: Finding, claim: str) -> str:
    if any(getattr(piece, "key", None) == "numeric" for piece in pieces_of(finding.repair or "")):
        return ""  # that option confirms it already
    names = quoted(finding.columns) if len(finding.columns) == 1 else "these columns"
    said = phrase("{}, {confirm:use}.", claim.format(columns=names), confirm=entries_for(finding))
    return Phrase(_OFFER, said)


def _without(columns: Sequence[str], piece: Piece) -> Piece:
    """No repair may touch a column that has been confirmed."""
    if isinstance(piece, Option) and isinstance(piece.value, dict):
        return Option(piece.key, {k: x for k, x in piece.value.items() if k not in columns} or None)
    if isinstance(piece, Option) and isinstance(piece.value, list | tuple):
        return Option(piece.key, [name for name in piece.value if name not in columns] or None)
    return piece
