"""Predictors that are a survey's weights, strata or sampling units."""

import numpy as np

from posterisk.cohort.checks.per_column import ColumnCheck
from posterisk.cohort.cohort import Cohort
from posterisk.cohort.columns.names import (
    names_a_sampling_unit,
    names_a_stratum,
    names_a_survey_weight,
    names_a_weight,
)
from posterisk.cohort.loading.findings import concern
from posterisk.cohort.options import CohortOptions
from posterisk.core.findings import Finding, Status
from posterisk.core.phrases import Option, Phrase, Piece, phrase
from posterisk.core.records import Floats
from posterisk.core.wording import quoted

_WEIGHT, _STRATUM, _UNIT = "a weight", "a stratum or cluster", "a sampling unit"
_OPTIONS = {_WEIGHT: "weight", _STRATUM: "survey_strata", _UNIT: "survey_clusters"}
_CHECK = ColumnCheck(
    "survey-design",
    "A predictor looks like part of a survey's design, which describes the sampling and not the "
    "patient",
    "",
    "No predictor looks like a survey's weight, stratum or sampling unit.",
)


def survey_design(cohort: Cohort) -> dict[str, str]:
    """Return each predictor that looks like part of a survey's design, with its likely role."""
    found = {}
    for predictor, x in zip(cohort.schema.predictors, cohort.values.T, strict=True):
        names = (predictor.name, predictor.label)
        if names_a_sampling_unit(*names):
            found[predictor.name] = _UNIT
        elif predictor.kind == "number" and (
            names_a_survey_weight(*names)
            or (names_a_weight(*names) and _look_like_sampling_weights(x))
        ):
            found[predictor.name] = _WEIGHT
    # Trials and risk scores have strata too, so these count only beside the rest of a design.
    dropped = (names_a_sampling_unit(n) or names_a_survey_weight(n) for n in cohort.options.drop)
    if found or any(dropped) or cohort.options.design_columns:
        strata = (p.name for p in cohort.schema.predictors if names_a_stratum(p.name, p.label))
        found = found | {name: _STRATUM for name in strata if name not in found}
    return found


def survey_finding(found: dict[str, str], cohort: Cohort) -> Finding:
    options = cohort.options
    if found:
        return _CHECK.finding(found).model_copy(update={"repair": _repair(found, options)})
    overlooked = {
        name: _WEIGHT
        for name, x in cohort.unchosen.items()
        if names_a_survey_weight(name) or (x is not None and _look_like_sampling_weights(x))
    }
    if overlooked and not (options.weight or options.prevalence):
        text = f"The file has what looks like a survey's weight, unused: {quoted(overlooked)}."
        overlooked |= {name: _UNIT for name in cohort.unchosen if names_a_sampling_unit(name)}
        overlooked |= {name: _STRATUM for name in cohort.unchosen if names_a_stratum(name)}
        return concern(_CHECK.code, text, _repair(overlooked, options), overlooked)
    units = [name for name in cohort.unchosen if names_a_sampling_unit(name)]
    if units and options.weight and not options.survey_clusters:
        text = f"The file has what looks like a survey's sampling unit, unused: {quoted(units)}. "
        text += "Without it, intervals are too narrow."
        overlooked = dict.fromkeys(units, _UNIT)
        if not options.survey_strata:
            overlooked |= {name: _STRATUM for name in cohort.unchosen if names_a_stratum(name)}
        return concern(_CHECK.code, text, _repair(overlooked, options), overlooked)
    unused = [name for name in options.drop if names_a_survey_weight(name)]
    if unused and not (options.weight or options.prevalence):
        text = (
            "Without {weight}, risks are the sample's, and not those of the population behind {}."
        )
        message = phrase(text, quoted(unused))
        return Finding(code=_CHECK.code, status=Status.NOT_ASSESSED, message=message)
    return _CHECK.finding(found)


def _repair(found: dict[str, str], options: CohortOptions) -> Phrase:
    """Advise the design's options. If several columns could fill one, the user must choose."""
    pieces: list[Piece] = []
    choices: list[Piece] = []
    for kind, key in _OPTIONS.items():
        names = [name for name in found if found[name] == kind]
        if names and getattr(options, key):
            pieces += [" ", Option("drop", names)]
        elif len(names) == 1:
            pieces += [" ", Option(key, names[0])]
        elif names:
            message = " Name the right one of {} with {}, and leave out the rest with {drop}."
            choices.append(phrase(message, quoted(names), Option(key)))
    return Phrase(
        "For the population's risks", *([", use", *pieces, "."] if pieces else ":"), *choices
    )


def _look_like_sampling_weights(x: Floats) -> bool:
    """Whether values look like sampling weights.

    They do if their mean is 1, or if they are larger and more varied than body weights.
    """
    x = x[~np.isnan(x)]
    if not len(x) or x.min() < 0:
        return False
    low, typical, high = np.quantile(x, [0.1, 0.5, 0.9])
    large = typical > (1_000 if (x == x.round()).all() else 100)
    return bool((large and high > 3 * low) or (abs(x.mean() - 1) < 0.01 and 0 < low < high))
