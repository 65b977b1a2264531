"""Give the treatment its role, and refuse arms that could not be compared."""

from dataclasses import replace

import numpy as np

from posterisk.cohort.cohort import Cohort
from posterisk.cohort.columns.categories import yes_or_no
from posterisk.cohort.schema import POOLED, Column, Predictor, Schema
from posterisk.core.errors import PosteriskError
from posterisk.core.phrases import Counted, phrase
from posterisk.core.records import Floats
from posterisk.core.wording import listed, quoted, suggest
from posterisk.tables.cells import key

MOST_ARMS = 10
FEWEST_IN_AN_ARM = 20
_CONTROL_WORDS = {"control", "placebo"}


def with_treatment(cohort: Cohort) -> Cohort:
    """Mark a development cohort's treatment in its schema, and write its control in the options."""
    options, schema = cohort.options, cohort.schema
    if options.treatment is None:
        return cohort
    names = [predictor.name for predictor in schema.predictors]
    if options.treatment not in names:
        message = "{where} leaves one value of {!r}, so it cannot be {treatment}. Leave one out."
        raise PosteriskError(phrase(message, options.treatment))
    position, control = names.index(options.treatment), None
    if options.randomised:
        _require_a_trial(cohort, position)
        control = _control(schema, schema.predictors[position], options.control)
        options = options.model_copy(update={"control": control})
    role = {"is_treatment": True, "control": control}
    marked = {
        "predictors": tuple(
            each.model_copy(update=role) if each.name == options.treatment else each
            for each in schema.predictors
        ),
        "columns": tuple(
            each.changed(**role) if each.name == options.treatment else each
            for each in schema.columns
        ),
    }
    return replace(cohort, schema=schema.model_copy(update=marked), options=options)


def require_arms(treatment: Predictor, codes: Floats) -> None:
    """Raise unless every row is in one of the treatment's arms."""
    if lacking := int(np.sum(~(codes >= 0))):
        message = (
            "{!r} names none of the arms ({}) in {}. Fill in the arm that each patient was "
            "allocated to, or keep only those who were randomised: {where:use}."
        )
        arms = list(treatment.levels)
        raise PosteriskError(
            phrase(
                message,
                *(treatment.name, quoted(arms), Counted(lacking, "row")),
                where={treatment.name: arms},
            )
        )


def _require_a_trial(cohort: Cohort, position: int) -> None:
    schema, codes = cohort.schema, cohort.values[:, position]
    treatment, name = schema.predictors[position], schema.predictors[position].name
    others = [each for each in schema.predictors if each is not treatment]
    if not treatment.levels:
        message = "{!r} is a number. Give the arms names, as in if(dose > 0, 'drug', 'placebo')."
        raise PosteriskError(phrase(message, name))
    if not 2 <= len(treatment.levels) <= MOST_ARMS:
        message = (
            "A trial has 2 to {} arms, and {!r} has {:,}. Name the column of the allocated arm "
            "with {treatment}, or leave out {randomised}."
        )
        raise PosteriskError(phrase(message, MOST_ARMS, name, len(treatment.levels)))
    require_arms(treatment, codes)
    sizes = [len(np.unique(cohort.patient[codes == code])) for code in range(len(treatment.levels))]
    kept = [
        level
        for level, size in zip(treatment.levels, sizes, strict=True)
        if size >= FEWEST_IN_AN_ARM and level != POOLED
    ]
    if small := [level for level in treatment.levels if level not in kept]:
        # Rare labels have been pooled by now, and may not be shown.
        lacking = listed("a rare label" if each == POOLED else repr(each) for each in small)
        message = "Each arm of {!r} needs {} patients, unlike {}. Correct any misspelling, or "
        message += "keep the other arms: {where:use}." if kept[1:] else "leave out {randomised}."
        raise PosteriskError(phrase(message, name, FEWEST_IN_AN_ARM, lacking, where={name: kept}))
    if not others:
        raise PosteriskError(f"The treatment {name!r} is the only predictor. Add others.")
    if tied := [p.name for p in others if {*schema.sources(p)} & {*schema.sources(treatment)}]:
        message = (
            "{} is read from the same column as the treatment, so it would not change with the "
            "arm. The model looks for interactions with the treatment itself. {drop:Use}."
        )
        raise PosteriskError(phrase(message, quoted(tied), drop=tied))
    if cohort.visits:
        message = (
            "{randomised} cannot be used with visits. A later visit's values may be effects of the "
            "treatment, so holding them fixed would hide its benefit. Keep each patient's row from "
            "randomisation with {where}, or leave out {randomised}."
        )
        raise PosteriskError(phrase(message))


def _control(schema: Schema, treatment: Predictor, given: str | None) -> str:
    levels = treatment.levels
    if given is not None:
        own = (each for each in schema.columns if each.name == treatment.name)
        if (level := next(own, Column(**dict(treatment))).level_of(given)) is None:
            message = "{!r} has no arm {!r} to be {control}. {}"
            raise PosteriskError(phrase(message, treatment.name, given, suggest(given, levels)))
        return level
    is_yes = yes_or_no(levels) or {}
    plain = [each for each in levels if key(each) in _CONTROL_WORDS or not is_yes.get(each, True)]
    if len(plain) != 1:
        message = "Which arm of {!r} is the control: {}? Name it with {control}."
        raise PosteriskError(phrase(message, treatment.name, " or ".join(map(repr, levels))))
    return plain[0]
