"""Guess which of a file's columns holds each of the model's that it lacks by name."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from posterisk.cohort.columns.coding import CellKind, code_column
from posterisk.cohort.columns.names import names_a_duration, names_a_patient, names_follow_up
from posterisk.cohort.loading.reader import Reader
from posterisk.cohort.mapping.applying import rules_of
from posterisk.cohort.mapping.guesses import ALIKE, likeness
from posterisk.cohort.schema import Column
from posterisk.core.errors import PosteriskError
from posterisk.scoring.checks.profile import Profile, mid_ranks
from posterisk.scoring.matching.reference import Reference, spaced
from posterisk.tables.cells import key
from posterisk.tables.table import Cells

_ROWS = 2_000
# The largest gap between two distributions at which values alone suggest a column.
_SAME_VALUES = 0.3
_MARGIN = 0.05  # by which the best candidate must lead, on a scale from 0 to 1


class Guess(NamedTuple):
    column: str | None
    check: str


def guess_sources(
    file: Reader, reference: Reference, absent: Sequence[str], spare: Sequence[Cells]
) -> dict[str, Guess]:
    """Pair columns by their names and labels, and then by their values. A tie is left open."""
    if not absent:
        return {}
    sample = np.zeros(len(file.table.rows), bool)
    sample[spaced(np.arange(len(sample)), _ROWS)] = True
    file, rules = file.where(sample), rules_of(reference.schema)
    spare = [cells for cells in spare if cells.name not in file.identifiers and not cells.unnamed]
    scores = {
        (name, cells.name): score
        for name in absent
        for cells in spare
        if (
            score := _score(file, reference, rules[name] or Column(name=name, kind="number"), cells)
        )
    }
    guesses = {name: Guess(None, "") for name in absent}
    while scores:
        (name, column), best = max(scores.items(), key=lambda item: item[1])
        close = [pair for pair, score in scores.items() if score > best - _MARGIN]
        if len(tied := [c for n, c in close if n == name]) > 1:
            guesses[name] = Guess(None, f"It may be {' or '.join(tied[:4])}. ")
        elif any(c == column and n != name for n, c in close):
            scores = {pair: score for pair, score in scores.items() if pair[1] != column}
            continue
        else:
            by = "its name or label" if best >= ALIKE else "its values alone"
            guesses[name] = Guess(column, f"Matched by {by}: is it the same thing? ")
        taken = guesses[name].column
        scores = {(n, c): score for (n, c), score in scores.items() if n != name and c != taken}
    return guesses


def _score(file: Reader, reference: Reference, rules: Column, cells: Cells) -> float:
    """At least `ALIKE` for a match by words, and less for one by values."""
    words, schema = file.words.get(cells.name), reference.schema
    by_words = likeness([rules.name, rules.label], [cells.name, cells.label, words and words.label])
    profile = next((each for each in reference.profiles if each.name == rules.name), None)
    if by_words >= ALIKE:
        # A measurement cannot come from words, however alike the two names are.
        is_measured = profile and profile.spread and not profile.spread.codes
        has_digits = any(map(str.isdigit, "".join(file.table.tally(cells).texts())))
        return by_words if has_digits or not is_measured else 0.0
    if names_a_patient(cells.name, cells.label):
        return 0.0
    try:
        coded = code_column(rules, file.table.tally(cells), file.notation)
    except PosteriskError:  # dates in another order
        return 0.0
    x = coded.values[coded.rows(CellKind.VALUE)]
    if not len(x) or np.mean((coded.kinds >= CellKind.UNREADABLE)[coded.tally.index]) > 0.05:
        return 0.0
    if (frame := schema.outcome.follow_up) and rules.name == frame.time:
        return 0.5 if names_follow_up(cells.name) else 0.4 * names_a_duration(cells.name)
    if rules.kind == "category":
        # Words such as "typical angina" identify a column, as 0 and 1 or yes and no do not.
        is_distinctive = any(len(key(level)) > 5 or key(level) == "male" for level in rules.levels)
        return (0.3 + 0.2 * is_distinctive) * len(np.unique(x)) / len(rules.levels)
    return max(_SAME_VALUES - _gap(x, profile), 0.0) if profile else 0.0


def _gap(x: np.ndarray, profile: Profile) -> float:
    """Kolmogorov's distance from development, at the quantiles that the model has kept."""
    spread = profile.spread
    if spread is None or (spread.codes and not np.isin(x, spread.codes).all()):
        return 1.0
    return float(np.abs(mid_ranks(np.sort(x), np.array(spread.knots)) - spread.ranks).max())
