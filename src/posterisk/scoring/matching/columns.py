"""Word each doubt about a predictor, and draft the row that would repair it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from posterisk.cohort.columns.coding import CellKind, Coded, read_cell
from posterisk.cohort.expressions.tree import quoted_name
from posterisk.cohort.mapping.applying import Mapper, labels_of
from posterisk.cohort.mapping.guesses import guess_levels
from posterisk.cohort.mapping.rows import UNDECIDED, UNKNOWN, row_of
from posterisk.cohort.mapping.units import Conversion, conversions, unit_in
from posterisk.cohort.schema import Column, Predictor
from posterisk.core.phrases import Counted, phrase
from posterisk.core.records import Floats
from posterisk.core.wording import listed, quoted
from posterisk.scoring.checks.profile import Profile
from posterisk.scoring.matching import predictors as signs
from posterisk.scoring.matching.doubt import Doubt, Repair
from posterisk.scoring.matching.reference import Reference
from posterisk.tables.cells import spell, tidy
from posterisk.tables.numerals import Marks, parse
from posterisk.tables.table import Table, matching

MOST_LEVELS = 20  # a column with more is not listed level by level
_NEVER_RECORDED = Repair(
    row_of(UNKNOWN), "Was it never recorded? If it is in another column, write that one's name."
)


def column_doubts(
    reference: Reference, mapper: Mapper, table: Table, coded: Mapping[str, Coded], values: Floats
) -> Iterator[Doubt]:
    """`table` has been mapped, and `coded` and `values` were read from it."""
    schema, doubted = reference.schema, set[str]()
    profiles = {each.name: each for each in reference.profiles}
    for name, each in coded.items():
        if mapper.rows.get(name, row_of()).is_unknown:
            continue
        profile = profiles.get(name) or Profile(name=name, missing=0)
        doubt = _declared_unit(mapper, each.column) or _coding(mapper, table, each, profile)
        if not doubt and reference.blanks == "learned" and signs.is_unrecorded(each, profile):
            message = f"{name!r} is missing in every row."
            doubt = Doubt("unreadable", name, message, {name: _NEVER_RECORDED})
        if doubt:
            doubted.add(name)
            yield doubt
    for predictor, x in zip(schema.predictors, values.T, strict=True):
        sources = [c for c in schema.columns if c.name in schema.sources(predictor)]
        if sources and doubted.isdisjoint(column.name for column in sources):
            yield from _scale(mapper, predictor, sources, profiles[predictor.name], x)


def unread_code(column: Column) -> str:
    return "other-coding" if column.kind == "category" else "unreadable"


def unread_doubt(column: Column, unread: int, read: int) -> Doubt:
    what = "dates" if column.dates else "numbers"
    if column.kind == "category":
        what = f"among the model's values, {quoted(column.levels, 6)}"
    elif allowed := column.words.allowed:
        what = f"numbers in the allowed range, {allowed}"
    cells = Counted(unread, "filled cell", unread + read)
    message = phrase("In {!r}, {} are not {}.", column.name, cells, what)
    return Doubt(unread_code(column), column.name, message)


def _coding(mapper: Mapper, table: Table, coded: Coded, profile: Profile) -> Doubt | None:
    column, codes = coded.column, profile.spread.codes if profile.spread else ()
    is_unread = signs.is_mostly_unread(coded)
    if not (is_unread or signs.is_recoded(coded, profile)):
        return None
    doubt = unread_doubt(column, *coded.unread_and_read)
    if not is_unread:
        known = quoted(column.levels or map(spell, codes), 6)
        message = f"{column.name!r} has other values in place of some of the model's, {known}."
        doubt = Doubt("other-coding", column.name, message)
    return replace(doubt, repairs={column.name: _recoding(mapper, table, coded, profile)})


def _recoding(mapper: Mapper, table: Table, coded: Coded, profile: Profile) -> Repair:
    column, spread = coded.column, profile.spread
    row, codes = mapper.rows.get(column.name, row_of()), spread.codes if spread else ()
    cells = mapper.plain_source(column.name)
    own = mapper.file.infer(cells) if cells and spread and not codes else None
    # Numbers that the model refused are outside its allowed range, or carry another unit.
    if spread and isinstance(own, Coded) and own.column.kind == "number":
        known = known_conversions(mapper, column)
        found = signs.other_scale(own.values, column.as_predictor(), spread, known)
        if found is None and own.column.unit:
            check = f"Is the model's in {own.column.unit} too? Multiplying by 1 drops the unit."
            return Repair(row_of(f"{quoted_name(own.column.name)} * 1"), check, True)
        return _rescaling(mapper, column, found and found.conversion)
    if repair := recoding(mapper, table, column, codes):
        return repair
    return Repair(row, f"Write a column or an expression that gives its values, or {UNKNOWN}.")


def recoding(
    mapper: Mapper, table: Table, column: Column, codes: tuple[float, ...] = ()
) -> Repair | None:
    """List the file's common values that the model lacks, each with a guess if there is one."""
    row = mapper.rows.get(column.name, row_of())
    common, _ = labels_of(table, table.find(column.name), mapper.schema.id)
    kinds = {value: read_cell(column, label, Marks())[1] for value, label in common.items()}
    present = {v: common[v] for v in common if kinds[v] not in (CellKind.BLANK, CellKind.MISSING)}
    # Where some codes have changed, one that the model knows may have changed its meaning too.
    are_codes = not row.levels and all(parse(label, Marks()) for label in present.values())
    theirs = {v: x for v, x in present.items() if are_codes or kinds[v] >= CellKind.UNREADABLE}
    is_measured = column.kind == "number" and not (codes or column.words.levels)
    if not 0 < len(theirs) <= MOST_LEVELS or column.dates or (is_measured and are_codes):
        return None
    levels = guess_levels(theirs, column, codes)
    if UNDECIDED not in levels.values():
        return Repair(
            row_of(row.source, row.levels | levels), "Does each pair of levels mean the same?", True
        )
    names = [
        level if (name := column.words.name_of(level)) == level else f"{level} ({name})"
        for level in column.levels or map(spell, codes)
    ]
    choices = (
        f"one of the model's values, {listed(names, MOST_LEVELS)}"
        if names
        else "the model's number"
    )
    check = f"Replace each {UNDECIDED} with {choices}, or with nothing for missing."
    return Repair(row_of(row.source, row.levels | levels), check)


def _units(mapper: Mapper, column: Column) -> tuple[str | None, str | None]:
    """The file's unit and the model's, where their cells, dictionaries or names give them."""
    ours = column.words.unit or column.unit or unit_in(column.name, column.label)
    cells = mapper.plain_source(column.name)
    if cells is None:
        return None, ours
    words, tally = mapper.file.words.get(cells.name), mapper.file.table.tally(cells)
    numerals = (parse(tidy(x), Marks()) for x in tally.texts(np.argsort(-tally.counts)[:5]))
    commonest = next(filter(None, numerals), None)
    name = None if matching(column.name, [cells.name]) else cells.name
    label = None if cells.label == column.label else cells.label
    return (commonest and commonest.unit) or (words and words.unit) or unit_in(name, label), ours


def known_conversions(mapper: Mapper, column: Column) -> list[Conversion]:
    cells, (theirs, ours) = mapper.plain_source(column.name), _units(mapper, column)
    names = column.name, column.label, *((cells.name, cells.label) if cells else ())
    return conversions(*names, theirs=theirs, ours=ours) if cells else []


def _declared_unit(mapper: Mapper, column: Column) -> Doubt | None:
    if column.kind != "number" or column.dates or not all(_units(mapper, column)):
        return None
    if not (found := known_conversions(mapper, column)):
        return None
    name = column.name
    message = f"{name!r} is said to be in {found[0].theirs}, and the model's is in {found[0].ours}."
    return Doubt("other-scale", name, message, {name: _rescaling(mapper, column, found[0])})


def _rescaling(mapper: Mapper, column: Column, conversion: Conversion | None) -> Repair:
    row, cells = mapper.rows.get(column.name, row_of()), mapper.plain_source(column.name)
    if conversion and cells:
        check = f"Is it in {conversion.theirs} here, and in {conversion.ours} in the model?"
        return Repair(row_of(conversion.written(quoted_name(cells.name))), check, True)
    source = quoted_name(cells.name) if cells else row.source
    check = "Find its unit here and in the model. If they differ, convert it, as in x * 10."
    return Repair(row_of(source, row.levels), check)


def _scale(
    mapper: Mapper, predictor: Predictor, sources: list[Column], profile: Profile, x: Floats
) -> Iterator[Doubt]:
    name, is_derived = predictor.name, predictor.name in mapper.schema.derived
    if profile.spread is None or np.isnan(x).all():
        return
    known = [] if is_derived else known_conversions(mapper, sources[0])
    found = signs.other_scale(x, predictor, profile.spread, known)
    if found is None:
        return
    if found.is_constant and not is_derived:
        message = f"{name!r} is {spell(found.here)} wherever it is filled, like a code for missing."
        yield Doubt("other-scale", name, message, {name: _NEVER_RECORDED})
        return
    here, usual = (spell(float(f"{median:.2g}")) for median in (found.here, found.development))
    message = f"{name!r} seems to be on another scale: its median is about {here}, against {usual}"
    repairs = {c.name: _rescaling(mapper, c, found.conversion) for c in sources if not c.levels}
    yield Doubt("other-scale", name, f"{message} in development.", repairs)
