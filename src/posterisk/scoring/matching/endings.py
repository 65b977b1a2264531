"""Word each doubt about the outcome and its times, and draft the row that would repair it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from posterisk.cohort.columns.names import unit_of_time
from posterisk.cohort.loading.outcomes.binary import read_outcome
from posterisk.cohort.loading.outcomes.follow_up import read_times
from posterisk.cohort.loading.outcomes.start import from_start
from posterisk.cohort.loading.outcomes.statuses import causes_by_rules, read_statuses
from posterisk.cohort.loading.reader import Reader
from posterisk.cohort.mapping.applying import Mapper, labels_of
from posterisk.cohort.mapping.cohorts import time_source
from posterisk.cohort.mapping.rows import UNDECIDED, row_of
from posterisk.cohort.mapping.units import time_conversions
from posterisk.cohort.options import CohortOptions
from posterisk.cohort.schema import UNSEEN, Outcome, TimeFrame
from posterisk.core.errors import PosteriskError
from posterisk.core.phrases import Option, phrase, pieces_of
from posterisk.core.records import Floats, Ints
from posterisk.core.wording import duration, listed, quoted, when
from posterisk.scoring.matching.columns import recoding
from posterisk.scoring.matching.doubt import Doubt, Repair
from posterisk.scoring.matching.outcomes import CumulativeHazard, exchanged
from posterisk.scoring.matching.reference import Reference
from posterisk.stats.survival.follow_up import CENSORED, COMPETING, EVENT

_FEWEST = 10
_BY_OPTIONS, _MORE_OPTIONS = (
    "Or name this file's codes with {event}",
    ", {competing} and {censored}",
)


def outcome_doubts(
    reference: Reference, mapper: Mapper, reader: Reader, values: Floats, given: CohortOptions
) -> Iterator[Doubt]:
    """`reader` has the mapped table, and `given` the options as the user gave them."""
    options, saved = reader.options, reference.schema.outcome
    name = str(options.outcome)
    try:
        if options.time:
            outcome, competing, censored, cause = read_statuses(reader, name)
        else:
            outcome, competing = read_outcome(reader, name).definition, ()
            censored, cause = (outcome.non_event,), causes_by_rules(reader, outcome)
    except PosteriskError as error:
        # Any other fault is left to the reading of the cohort, which words it.
        yield from _other_codes(mapper, reader, error)
        return
    if reader.starts:
        timed = from_start(reader).reader
        reader, values = timed, values[np.isin(reader.table.rows, timed.table.rows)]
        cause = read_statuses(reader, name).cause
    time = read_times(reader, options.time).values if options.time else np.zeros(len(cause))
    weight = np.ones(len(cause))
    if options.weight:
        weight = reader.require(options.weight, "the weight", "number").values
    known = ~np.isnan(cause) & (time >= 0) & (weight > 0)
    if known.sum() < _FEWEST:
        return
    causes, values, time = cause[known].astype(np.int64), values[known], time[known]
    if saved.follow_up and time.any():
        hazard = CumulativeHazard.of(reference, values, weight[known])
        # The weights of a case-control sample are not known yet, and its events are too many.
        if not (options.prevalence and np.quantile(time, 0.9) >= max(saved.horizons)):
            yield from _time_unit(
                mapper, given, saved.follow_up, hazard, time, causes, weight[known]
            )
    found = exchanged(reference, values, causes, time if options.time else None)
    if found is None:
        return
    levels = {CENSORED: censored, EVENT: (outcome.event,), COMPETING: competing}
    words = {CENSORED: "censoring" if options.time else "no event", EVENT: "the event"}
    first, second = (
        f"{words.get(each, 'a competing event')} ({quoted(levels[each])})"
        for each in sorted(found.causes, key=lambda each: each != EVENT)
    )
    evidence = "the model ranks those patients backwards"
    if not found.is_ranked_backwards:
        evidence = "each is about as common as the other was expected to be"
    message = f"In {name!r}, the codes for {first} and {second} look exchanged: {evidence}."
    yield Doubt(
        "exchanged-codes",
        name,
        message,
        {saved.name: _exchange(mapper, name, levels, found.causes)},
    )


def _levels_by_cause(saved: Outcome) -> dict[int, tuple[str, ...]]:
    frame = saved.follow_up
    return {
        CENSORED: (frame and frame.censored) or (saved.non_event,),
        EVENT: (saved.event,),
        COMPETING: frame.competing if frame else (),
    }


def _meanings(saved: Outcome) -> str:
    words = ("censored" if saved.follow_up else "no event", "the event", "a competing event")
    levels = _levels_by_cause(saved)
    return listed(
        f"{levels[c][0]} for {words[c]}" for c in (EVENT, COMPETING, CENSORED) if levels[c]
    )


def _exchange(
    mapper: Mapper, name: str, levels: dict[int, tuple[str, ...]], causes: tuple[int, int]
) -> Repair:
    saved = mapper.schema.outcome
    row, ours = mapper.rows.get(saved.name, row_of(name)), _levels_by_cause(saved)
    other = dict(zip(causes, reversed(causes), strict=True))
    swap = {
        level: (*ours[other.get(cause, cause)], UNDECIDED)[0]
        for cause, each in levels.items()
        for level in each
    }
    after = {theirs: swap.get(target, target) for theirs, target in row.levels.items()}
    rest = {level: target for level, target in swap.items() if level not in row.levels.values()}
    check = f"Check in the file's codebook what each code means. The model has {_meanings(saved)}."
    return Repair(row_of(row.source, rest | after), check)


def _other_codes(mapper: Mapper, reader: Reader, error: PosteriskError) -> Iterator[Doubt]:
    """Offer a mapping too, where reading the outcome asks what its values mean."""
    saved, name = mapper.schema.outcome, str(reader.options.outcome)
    asked = {piece.key for piece in pieces_of(error.message) if isinstance(piece, Option)}
    if reader.options.event is not None or not asked & {"event", "censored", "merge"}:
        return
    rules, cells = saved.rules.changed(name=name), reader.table.find(name)
    row = mapper.rows.get(saved.name, row_of(name))
    repair = recoding(mapper, reader.table, rules)
    if UNSEEN not in reader.apply(rules, cells).distinct:
        common = labels_of(reader.table, cells, mapper.schema.id)[0]
        repair = Repair(row_of("", dict.fromkeys(filter(None, common), UNDECIDED)), "")
    if repair is None:
        return
    check = f"Give each value the model's code: {_meanings(saved)}."
    message = f"{name!r} is not coded as the model's outcome is, with {_meanings(saved)}."
    repair = Repair(row_of(row.source, repair.row.levels), check)
    yield Doubt(
        None,
        name,
        message,
        {saved.name: repair},
        otherwise=phrase(_BY_OPTIONS + when(saved.follow_up, _MORE_OPTIONS) + "."),
    )


def _time_unit(
    mapper: Mapper,
    options: CohortOptions,
    frame: TimeFrame,
    hazard: CumulativeHazard,
    time: Floats,
    cause: Ints,
    weight: Floats,
) -> Iterator[Doubt]:
    rate, last = hazard.event_rate(time, cause, weight), max(frame.horizons)
    if not rate.suggests_another_unit:
        return
    is_converted = mapper.origins.get(frame.time) == "time_unit"
    is_mapped = frame.time in mapper.rows and not is_converted
    name = frame.time if is_mapped else options.time or frame.time
    reach = float(f"{rate.reach * last:.2g}")
    pace = "faster" if rate.ratio > 1 else "more slowly"
    message = (
        f"The times in {name!r} seem to be in another unit. Events come far {pace} than expected, "
        f"and a tenth of the rows are followed to about {reach:,.10g}, against the model's "
        f"horizon of {duration(last, frame.unit).removeprefix('time ')}."
    )
    row = mapper.rows.get(frame.time, row_of(name))
    if is_converted:
        message += f" That is after converting them, as {row.source}."
        mapper = replace(mapper, rows={n: x for n, x in mapper.rows.items() if n != frame.time})
    elif options.time_unit and frame.unit is None:
        message += " The model does not record its unit, so they could not be converted."
    term, declared = time_source(mapper, options)
    theirs = unit_of_time(options.time_unit) or declared
    known = time_conversions(None if theirs == frame.unit else theirs, frame.unit)
    known = [each for each in known if (each.factor > 1) == (rate.ratio > 1)] if term else []
    fitting = [
        each
        for each in known
        if hazard.event_rate(each.of(time), cause, weight).is_ordinary
        and each.of(time).max() >= min(frame.horizons)
    ]
    if theirs and frame.unit and theirs != frame.unit:
        fitting = known
    if term and len(fitting) == 1:
        check = f"Are the times in {fitting[0].theirs} here, and in {fitting[0].ours} in the model?"
        repair = Repair(row_of(fitting[0].written(term)), check, is_complete=True)
    else:
        unit = frame.unit or "its unit, which the model's file does not record"
        check = f"Find the unit of the times, and convert them to {unit}, as in t * 365.25."
        repair = Repair(row_of(term or row.source), check)
    can_declare = frame.unit and not is_mapped
    otherwise = when(can_declare, phrase("Or give the unit of the times with {time_unit}."))
    yield Doubt("time-unit", name, message, {frame.time: repair}, otherwise)
