"""Group the rows by patient, by site and by subgroup."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from posterisk.cohort.visits import FIRST_VISIT, Visits, since_entry
from posterisk.core.errors import PosteriskError
from posterisk.core.phrases import phrase
from posterisk.core.records import Floats, Ints, Texts
from posterisk.tables.cells import is_missing_word, spell, tidy
from posterisk.tables.table import Tally

if TYPE_CHECKING:
    from posterisk.cohort.loading.reader import Reader

NOT_RECORDED = "(missing)"
MAX_OWN_GROUPS = 10

_WHOLE = re.compile(r"(\d+)[.,]0+")


def distinct_ids(tally: Tally) -> list[str]:
    """Read each distinct cell as an id. Leading zeros are kept, and a missing id is empty."""
    if tally.distinct.type == "double":
        texts = [spell(value) for value in tally.distinct.to_pylist()]
    else:
        texts = [text if text.isalnum() else _tidy_id(text) for text in tally.texts()]
    absent = {code.lower() for code in tally.cells.missing}
    return ["" if text.lower() in absent or is_missing_word(text) else text for text in texts]


def _tidy_id(text: str) -> str:
    text = tidy(text)
    whole = _WHOLE.fullmatch(text)
    return whole[1] if whole else text


def read_ids(tally: Tally) -> Texts:
    return np.array(distinct_ids(tally), dtype=object)[tally.index]


def rank_patients(ids: Texts) -> Ints:
    """Number the patients from 0, in the order of their ids.

    Digits are ordered by value, so the result does not depend on the file's format. A row without
    an id is a patient of its own.

    """
    ranked = sorted(set(ids) - {""}, key=_id_order)
    ranks = {text: rank for rank, text in enumerate(ranked)}
    patient = np.array([ranks.get(text, -1) for text in ids], dtype=np.int64)
    patient[patient < 0] = len(ranked) + np.arange((patient < 0).sum())
    return patient


def _id_order(text: str) -> tuple[int, str, str]:
    bare = text.lstrip("0")
    return len(bare), bare.lower(), text


def level_names(levels: Sequence[str], codes: Floats) -> Texts:
    """Each row's level, with a name for the rows that have none."""
    names = np.array([*levels, NOT_RECORDED], dtype=object)
    named: Texts = names[np.nan_to_num(codes, nan=-1).astype(int)]
    return named


def read_subgroup(reader: "Reader", name: str) -> tuple[Texts, tuple[float, ...]]:
    """Each row's group, and the cuts that made them if the column is a measurement."""
    predictor, values = reader.variable(name, "a subgroup")
    cuts = tuple(sorted(set(reader.options.subgroup_cuts.get(name, ()))))
    if predictor.kind == "category":
        if cuts:
            raise PosteriskError(phrase("{!r} is a category. Remove its {subgroup_cuts}.", name))
        return level_names(predictor.levels, values), ()
    reader.refuse_enormous(name, values)
    observed = values[~np.isnan(values)]
    distinct = np.unique(observed)
    if not cuts and len(distinct) <= MAX_OWN_GROUPS:
        codes = np.where(np.isnan(values), np.nan, np.searchsorted(distinct, values))
        return level_names([spell(value) for value in distinct.tolist()], codes), ()
    cuts = cuts or _tertiles(observed)
    edges = [spell(float(cut)) for cut in cuts]
    bands = [f"<{edges[0]}", *(f"{a} to <{b}" for a, b in pairwise(edges)), f"≥{edges[-1]}"]
    codes = np.where(np.isnan(values), np.nan, np.searchsorted(cuts, values, side="right"))
    return level_names(bands, codes), cuts


def time_bands(visits: Visits, unit: str | None) -> dict[str, Texts]:
    """Group visits by the time since entry: the first ones, and the rest in about thirds."""
    later = visits.elapsed[visits.elapsed > 0]
    cuts = sorted({float(f"{cut:.2g}") for cut in np.quantile(later, [1 / 3, 2 / 3])})
    cuts = [cut for cut in cuts if later.min() <= cut < later.max()]
    edges = [spell(float(cut)) for cut in (0, *cuts)]
    bands = [FIRST_VISIT, *(f">{a} to {b}" for a, b in pairwise(edges)), f">{edges[-1]}"]
    codes = np.searchsorted([0, *cuts], visits.elapsed.round(9)).astype(float)
    return {since_entry(unit): level_names(bands, codes)}


def _tertiles(observed: Floats) -> tuple[float, ...]:
    """Cut at the tertiles, rounded. A spike at the lowest value becomes a group of its own."""
    above = observed[observed > observed.min()].min()
    tertiles = np.maximum(np.quantile(observed, [1 / 3, 2 / 3], method="higher"), above)
    digits = 2 + int(np.log10(max(np.abs(tertiles).max() / observed.std(), 1) * 3))
    return tuple(sorted({float(f"{cut:.{max(digits, 3)}g}") for cut in tertiles}))
