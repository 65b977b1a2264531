"""Load a validation cohort through a mapping, with its times in the model's unit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import isclose
from typing import Any, final

from posterisk.cohort.cohort import Cohort
from posterisk.cohort.columns.coding import Coded
from posterisk.cohort.columns.inference import LeftOut
from posterisk.cohort.columns.names import unit_of_time
from posterisk.cohort.expressions.tree import quoted_name
from posterisk.cohort.loading.findings import concern, note
from posterisk.cohort.loading.other_cohorts import validation_cohort
from posterisk.cohort.loading.outcomes.binary import level_named
from posterisk.cohort.mapping.applying import Mapper
from posterisk.cohort.mapping.rows import MappingUsed, Origin, Rows, row_of
from posterisk.cohort.mapping.units import time_conversions
from posterisk.cohort.options import CohortOptions
from posterisk.cohort.schema import Outcome, TimeFrame
from posterisk.core.errors import PosteriskError
from posterisk.core.findings import Finding
from posterisk.core.phrases import Option, phrase
from posterisk.core.wording import duration, quoted
from posterisk.tables.cells import key
from posterisk.tables.table import Table, matching

# Five years are 1,826.25 days, and a model's five-year horizon may be 1,825.
SAME_HORIZON = 0.002


@final
@dataclass(frozen=True)
class MappedFile:
    """A table with the model's columns, and the options by which to read it."""

    table: Table
    options: CohortOptions
    mapper: Mapper
    confirmed: tuple[Finding, ...] = ()  # doubts that would have stopped it

    @classmethod
    def of(cls, table: Table, mapper: Mapper, options: CohortOptions) -> "MappedFile":
        outcome = mapper.schema.outcome
        changes: dict[str, Any] = {}
        if outcome.name in mapper.rows:
            _refuse_two_answers(mapper, options, "outcome", outcome.name)
            _refuse_recoding_twice(outcome, mapper.rows, options)
            changes["outcome"] = outcome.name
        if outcome.follow_up:
            mapper, about_time = _in_the_models_unit(mapper, outcome.follow_up, options)
            changes |= about_time
        # These codes were applied to the file's values, and mean nothing among the converted ones.
        converted = list(filter(mapper.converts, mapper.rows))
        changes["missing"] = {
            n: x for n, x in options.missing.items() if not matching(n, converted)
        }
        table = mapper.table(table)
        if mapper.rows.get(outcome.name, row_of()).levels and options.event is None:
            changes |= _as_the_model_codes(table, outcome, options)
        return cls(table, options.model_copy(update=changes), mapper)

    def cohort(self) -> Cohort:
        cohort = validation_cohort(self.table, self.mapper.schema, self.options)
        used = self.mapper.used(self.table)
        findings = (*cohort.findings, *_mapping_findings(used), *self.confirmed)
        dictionary = self.mapper.dictionary() if self.mapper.rows else cohort.dictionary
        return replace(cohort, mapping=used, dictionary=dictionary, findings=findings)


def _as_the_model_codes(table: Table, outcome: Outcome, options: CohortOptions) -> dict[str, Any]:
    """Recoded statuses mean what the model's do, even in a file in which nobody is censored."""
    held = {level_named(outcome.rules, x) for x in table.tally(table.find(outcome.name)).texts()}
    frame = outcome.follow_up
    if frame is None or options.competing or options.censored or held & set(frame.censored):
        return {}
    return {"event": outcome.event, "competing": tuple(x for x in frame.competing if x in held)}


def _refuse_two_answers(mapper: Mapper, options: CohortOptions, role: str, name: str) -> None:
    given = getattr(options, role)
    if given and not matching(given, [name]) and not matching(given, mapper.columns_for(name)):
        message = "{} names {!r}, but {mapping} says where {!r} is. Keep only one of them."
        raise PosteriskError(phrase(message, Option(role), given, name))


def _refuse_recoding_twice(outcome: Outcome, rows: Rows, options: CohortOptions) -> None:
    """The options name values after the mapping, so a file's own code there would undo it."""
    frame, recoded = outcome.follow_up, set(map(key, rows[outcome.name].levels))
    own = {
        "event": (options.event and [options.event], (outcome.event,)),
        "competing": (options.competing, frame.competing if frame else ()),
        "censored": (options.censored, frame.censored if frame else ()),
    }
    for option, (given, levels) in own.items():
        for value in given or ():
            if key(value) in recoded and level_named(outcome.rules, value) not in levels:
                message = "{mapping} already turns {!r} into the model's code. Leave out {}."
                raise PosteriskError(phrase(message, value, Option(option)))


def time_source(mapper: Mapper, options: CohortOptions) -> tuple[str | None, str | None]:
    """The file's times as a term of an expression, and any unit that the file gives for them."""
    frame, file = mapper.schema.outcome.follow_up, mapper.file
    assert frame is not None
    name = options.time or frame.time
    if frame.time in mapper.rows:
        cells = mapper.plain_source(frame.time)
    else:
        cells = file.table.find(name) if file.table.matches(name) else None
        saved = {n: each.expression for n, each in mapper.schema.definitions.items()}
        expression = (saved | options.expressions).get(name)
        if cells is None and expression and all(map(file.table.matches, expression.columns)):
            return f"({expression})", None
    if cells is None:
        return None, None
    coded, words = file.infer(cells), file.words.get(cells.name)
    if coded == LeftOut.DATES:
        return None, None
    # The model's own name says nothing new, and its study may have been told that it misleads.
    names = () if matching(frame.time, [cells.name]) else (cells.name, cells.label)
    in_cells = coded.column.unit if isinstance(coded, Coded) else None
    return quoted_name(cells.name), unit_of_time(in_cells, words and words.unit, *names)


def _in_the_models_unit(
    mapper: Mapper, frame: TimeFrame, options: CohortOptions
) -> tuple[Mapper, dict[str, Any]]:
    """Convert times in a declared unit, by one more row. A mapped time is never converted."""
    name = frame.time
    stated = unit_of_time(options.time_unit) or options.time_unit
    changes: dict[str, Any] = {"time_unit": frame.unit}
    to_model = time_conversions(stated, frame.unit) if stated and frame.unit else []
    if to_model:
        changes["horizon"] = _horizons(options.horizon, to_model[0].factor, frame, str(stated))
    if name in mapper.rows:
        _refuse_two_answers(mapper, options, "time", name)
        if to_model and (cells := mapper.plain_source(name)):
            message = (
                "A mapped time must be in the model's unit, {}, and {time_unit} says that {!r} is "
                "in {}. In the mapping, write {}."
            )
            written = to_model[0].written(quoted_name(cells.name))
            raise PosteriskError(phrase(message, frame.unit, cells.name, stated, written))
    else:
        term, declared = time_source(mapper, options)
        unit = stated or declared or frame.unit
        if term is None or frame.unit is None:
            return mapper, {}
        if unit == frame.unit:
            # A derived time may still show another unit, for which reading it will ask.
            return mapper, {} if term.startswith("(") else changes
        if not (conversions := time_conversions(unit, frame.unit)):
            return mapper, {}  # reading the times refuses a unit that cannot be converted
        if options.start or (frame.start and not frame.start.dates):
            message = (
                "The times are in {}, and the model's in {}. The start must be converted with "
                "them, so convert both in {mapping}, as in {}, and leave out {time_unit}."
            )
            raise PosteriskError(phrase(message, unit, frame.unit, conversions[0].written(term)))
        origins: dict[str, Origin] = {**mapper.origins, name: "time_unit"}
        rows = mapper.rows | {name: row_of(conversions[0].written(term))}
        mapper = replace(mapper, rows=rows, origins=origins)
    times = [options.time or name, *(each.name for each in [mapper.plain_source(name)] if each)]
    changes["where"] = {name if matching(n, times) else n: x for n, x in options.where.items()}
    changes["derive"] = {n: x for n, x in options.derive.items() if not matching(n, times)}
    return mapper, changes | {"time": name}


def _horizons(
    given: Sequence[float], factor: float, frame: TimeFrame, unit: str
) -> tuple[float, ...]:
    """Horizons are in the stated unit too, except those that are the model's own."""
    horizons = []
    for horizon in given:
        converted = horizon if horizon in frame.horizons else float(f"{horizon * factor:.12g}")
        same = (each for each in frame.horizons if isclose(each, converted, rel_tol=SAME_HORIZON))
        horizons.append(next(same, converted))
        if horizons[-1] > max(frame.horizons):
            message = (
                "{time_unit} makes the horizon {}, and the model gives no risk beyond {}. Give an "
                "earlier {horizon} in {}, or leave it out."
            )
            last = duration(max(frame.horizons), frame.unit)
            raise PosteriskError(phrase(message, duration(horizon, unit), last, unit))
    return tuple(horizons)


def _mapping_findings(used: MappingUsed) -> Iterator[Finding]:
    for each in used.columns:
        if each.origin == "time_unit":
            message = f"Times were converted to the model's unit, as {each.source}."
            yield note("mapping", message, [each.name])
    for origin, by in (("mapping", "the mapping"), ("dictionary", "the dictionary's level names")):
        if names := [each.name for each in used.columns if each.origin == origin and each.source]:
            yield note("mapping", f"Matched to the model by {by}: {quoted(names)}.", names)
    if used.unrecorded:
        message = f"Never recorded here, and so unknown for everyone: {quoted(used.unrecorded)}."
        repair = "Report it. The figures are for the model as it performs without those values."
        yield concern("unrecorded", message, repair, used.unrecorded)
