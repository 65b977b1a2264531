"""A published equation in a cohort: rows that lack a predictor, and the equation as a rival."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from math import isclose
from pathlib import Path

import numpy as np

from posterisk.cohort.cohort import Cohort, Score
from posterisk.cohort.columns.coding import coded_matrix
from posterisk.cohort.columns.names import unit_of_time
from posterisk.cohort.loading.findings import concern, note
from posterisk.cohort.loading.patients import locate
from posterisk.cohort.loading.reader import Reader
from posterisk.cohort.mapping.cohorts import SAME_HORIZON
from posterisk.cohort.mapping.units import time_conversions
from posterisk.cohort.schema import UNSEEN, Schema
from posterisk.cohort.target import BinaryTarget, sampling_weight
from posterisk.core.errors import PosteriskError
from posterisk.core.findings import Finding
from posterisk.core.numbers import percent
from posterisk.core.phrases import Counted, phrase
from posterisk.core.records import Bools, Floats
from posterisk.core.wording import duration, listed, quoted, when
from posterisk.models.missing.imputation import imputed
from posterisk.models.training import Training
from posterisk.scoring.equation.file import is_equation_file
from posterisk.scoring.equation.plausibility import impossible_risks, stop_at_extreme_risks
from posterisk.scoring.matching.columns import unread_doubt
from posterisk.scoring.model import RiskModel, load
from posterisk.stats.inputs import log_odds
from posterisk.study.planning.plan import Plan
from posterisk.study.planning.splits import stream
from posterisk.study.running.digests import digest

IMPUTED = "imputed-for-equation"
_ROUNDS = 4  # each of several imputations
_FEWEST_KNOWN = 20
_FEW_IMPUTED = 0.1  # of the rows
# No change of population moves the odds this far. A dropped constant or another unit does.
_IMPOSSIBLE_ODDS_RATIO = 10


def imputed_for(
    model: RiskModel, values: Floats, cohort: Cohort, seed: int
) -> tuple[Floats, Bools]:
    """Fill in what an equation lacks, and mark the complete rows.

    The imputations do not use the outcome, which would flatter the equation. A row takes the
    imputation whose risk is nearest to the mean risk over them all.
    """
    complete, schema = ~model.profile.unscorable(values), model.schema
    if complete.all():
        return values, complete
    is_category = np.array([bool(each.levels) for each in schema.predictors])
    known = np.where(is_category & (values == UNSEEN), np.nan, values)
    lacking = [
        p.name
        for p, x in zip(schema.predictors, known.T, strict=True)
        if np.sum(~np.isnan(x)) < _FEWEST_KNOWN
    ]
    if lacking:
        raise PosteriskError(
            f"Too few rows have a value of {lacking[0]!r} to apply {model.key!r}, or to impute it."
        )
    unknown = BinaryTarget(np.zeros(len(values), dtype=np.int64), cohort.target.sampling)
    training = Training(schema.predictors, known, unknown, cohort.patient)
    rng, total = stream(seed, "imputation"), model.posterior.encoding.sources[0]
    copies = np.concatenate(
        [_imputations(training, schema, total, rng)[:, ~complete] for _ in range(_ROUNDS)]
    )
    flat = copies.reshape(-1, values.shape[1])
    risks = model.posterior.risk_draws(flat).mean(axis=0).reshape(len(copies), -1)
    nearest = np.abs(risks - risks.mean(axis=0)).argmin(axis=0)
    chosen = flat.reshape(copies.shape)[nearest, np.arange(len(nearest))]
    filled = values.copy()
    filled[~complete] = chosen
    return filled, complete


def _imputations(
    training: Training, schema: Schema, total: int, rng: np.random.Generator
) -> Floats:
    """Shaped (imputation, row, predictor). The total is worked out from the others' imputations.

    Imputed along with them, it would hold them at their starting values.
    """
    own = [at for at in range(len(schema.predictors)) if at != total]
    stacked = imputed(training.keeping(own), "unknown", rng) if own else training
    rows = np.tile(np.arange(len(training.values)), len(stacked.values) // len(training.values))
    values = training.values[rows]
    values[:, own] = stacked.values[:, : len(own)]
    by_name = {each.name: x for each, x in zip(schema.predictors, values.T, strict=True)}
    if all(column.name in by_name for column in schema.columns):  # a date is no predictor
        values[:, total] = coded_matrix(schema, by_name)[:, total]
    # What still has no total, as for want of a date, takes one of a similar patient's.
    values = imputed(replace(training.take(rows), values=values), "unknown", rng).values
    return values.reshape(-1, *training.values.shape)


def equation_findings(
    model: RiskModel, risk: Floats, complete: Bools, cohort: Cohort
) -> Iterator[Finding]:
    """Raise if the risks are impossible for this cohort, unless the user has confirmed them."""
    name, observed = model.key, cohort.target.observed(cohort.patient).rate
    expected = float(np.average(risk, weights=sampling_weight(cohort.target)))
    if np.ptp(log_odds(np.array([observed, expected]))) > np.log(_IMPOSSIBLE_ODDS_RATIO):
        message = phrase(
            "{!r} gives a mean risk of {}, where {} had the event. A change of population does not "
            "explain so much, though extra cases would, without {weight} or {prevalence}.",
            *(name, percent(expected), percent(observed)),
        )
        yield impossible_risks(name, message, "The cohort", cohort.options.confirm)
    if not complete.all():
        count = Counted(int(np.sum(~complete)), "row", share=float(np.mean(~complete)))
        message = phrase("A predictor of {!r} was imputed in {}, without the outcome.", name, count)
        advice = "Report the complete rows' figures too, since imputing lowers discrimination."
        is_many = np.mean(~complete) > _FEW_IMPUTED
        yield (
            concern(IMPUTED, message, advice, [name]) if is_many else note(IMPUTED, message, [name])
        )


def ignored_competing_event(model: RiskModel, cohort: Cohort) -> Iterator[Finding]:
    published = model.about.published
    allows = model.posterior.competing() or (published and published.allows_for_competing_events)
    if cohort.target.competes and not allows:
        message = (
            f"{model.key!r} ignores the competing event, so its risks are those of patients in "
            "whom that could not happen. They are judged here against the risks that were seen, "
            "which that event lowers."
        )
        repair = "Report it. If its risks are too high, an update of its baseline allows for that."
        # The verdict on calibration says whether it matters.
        yield concern("ignores-competing", message, repair, [model.key], is_minor=True)


def compared_equations(plan: Plan) -> dict[str, RiskModel]:
    """By their keys, which are the files' stems."""
    models = [load(name) for name in plan.compare if is_equation_file(name)]
    names = [*(each.key for each in models), *without_equations(plan).compare]
    if len(set(names)) < len(names):
        message = "Two of {compare}'s rivals would have one name. Rename the equation's file."
        raise PosteriskError(phrase(message))
    return {each.key: each for each in models}


def without_equations(plan: Plan) -> Plan:
    """With only those of the compared scores that are columns."""
    columns = tuple(name for name in plan.compare if not is_equation_file(name))
    return plan.model_copy(update={"compare": columns})


def with_files(plan: Plan, change: Callable[[Path], object]) -> tuple[str, ...]:
    """The plan's `compare`, with each equation file's path changed."""
    return tuple(str(change(Path(x))) if is_equation_file(x) else x for x in plan.compare)


def with_equations(
    cohort: Cohort, reader: Reader, models: Mapping[str, RiskModel], seed: int
) -> Cohort:
    """Add each equation's risks as a score. `reader` has the cohort's rows, and perhaps others."""
    if not models:
        return cohort
    scores, findings = dict(cohort.scores), list(cohort.findings)
    reader = reader.where(np.isin(reader.table.rows + 1, cohort.row))
    for name, model in models.items():
        model = _at_the_horizon(model, cohort)
        values = _coded(reader, model)
        stop_at_extreme_risks(model, values, reader.table.source, cohort.options.confirm)
        values, complete = imputed_for(model, values, cohort, seed)
        risk = model.posterior.risk_draws(values)[0]
        scores[name] = Score(risk, model.about.title, complete=complete)
        findings += equation_findings(model, risk, complete, cohort)
        findings += ignored_competing_event(model, cohort)
    content = digest(cohort.digest, [scores[name].values for name in models])
    return replace(cohort, scores=scores, findings=tuple(findings), digest=content)


def _at_the_horizon(model: RiskModel, cohort: Cohort) -> RiskModel:
    ours, theirs = model.schema.outcome, cohort.schema.outcome
    if bool(ours.horizons) != bool(theirs.horizons):
        kind = "a time to event" if ours.horizons else "a yes or no"
        hint = when(
            theirs.horizons, " If its risks are by a fixed time, give its file a `horizon`."
        )
        message = "{!r} predicts {}, and this outcome is not one. Take it out of {compare}.{}"
        raise PosteriskError(phrase(message, model.key, kind, hint))
    if not ours.horizons:
        return model
    horizon = theirs.horizons[0]
    units = [unit_of_time(each.time_unit) or each.time_unit for each in (theirs, ours)]
    if all(units) and units[0] != units[1]:
        factors = [each.factor for each in time_conversions(*units)]
        horizon *= factors[0] if factors else np.nan
    for time in ours.horizons:
        if isclose(time, horizon, rel_tol=SAME_HORIZON):
            return model.at(time)
    times = listed(duration(time, ours.time_unit) for time in sorted(ours.horizons))
    message = "{!r} gives risks by {} alone. Make the first {horizon} one of those{}."
    no_unit = when(ours.time_unit and not theirs.time_unit, phrase(", or give {time_unit}"))
    raise PosteriskError(phrase(message, model.key, times, no_unit))


def _coded(reader: Reader, model: RiskModel) -> Floats:
    table, schema = reader.table, model.schema
    if absent := [each.name for each in schema.columns if not table.matches(each.name)]:
        message = "{!r} needs {}. Rename them in its file, or make them with {derive}."
        raise table.refusal(phrase(message, model.key, quoted(absent, 12)))
    positions = locate(schema, [cells.name for cells in table.columns], table.source)
    coded = [
        reader.apply(c, table.columns[at]) for c, at in zip(schema.columns, positions, strict=True)
    ]
    for each in coded:
        unread, read = each.unread_and_read
        if unread > _FEW_IMPUTED * (unread + read):
            doubt = unread_doubt(each.column, unread, read)
            message = "{} That would be unfair to {!r}. Give its file this cohort's codes."
            raise table.refusal(phrase(message, doubt.message, model.key))
    return coded_matrix(schema, {each.column.name: each.values for each in coded})
