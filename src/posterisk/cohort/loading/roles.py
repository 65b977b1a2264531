"""Resolve the columns that options name, and refuse roles that conflict or expose an identifier."""

from collections.abc import Collection, Sequence
from typing import Any

from posterisk.cohort.conditions import by_column
from posterisk.cohort.expressions import Expression
from posterisk.cohort.expressions.tree import Text, walk
from posterisk.cohort.loading.derivation import spelt_expressions
from posterisk.cohort.options import EVERY_COLUMN, CohortOptions
from posterisk.cohort.predictor_rules import PredictorRules
from posterisk.cohort.schema import Schema
from posterisk.core.errors import PosteriskError
from posterisk.core.phrases import Option, phrase
from posterisk.tables.table import Table

ROLES = (
    "outcome", "time", "start", "date", "id", "site", "weight", "survey_strata", "survey_clusters",
)  # fmt: skip
_CHOICES = ("predictor", "added", "compare")

# The id, the date and a survey's design only sort rows, so their values are never shown.
_SHOWN_ROLES = ("outcome", "time", "site", "weight", "treatment")
_SHOWN_CHOICES = ("predictor", "added", "compare", "subgroup", "subgroup_cuts", "merge")


def spelt_as_in(table: Table, options: CohortOptions) -> CohortOptions:
    """Respell each column name in the options as the table has it."""

    def spelt(name: str, key: str) -> str:
        return table.find(name, Option(key)).name

    def each(names: Sequence[str], key: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(spelt(name, key) for name in names))

    given = vars(options)
    new: dict[str, Any] = {k: given[k] and spelt(given[k], k) for k in (*ROLES, "treatment")}
    for key in ("categorical", "numeric", "exact", "subgroup", *_CHOICES):
        new[key] = each(given[key], key)
    for key in ("merge", "subgroup_cuts"):
        new[key] = {spelt(name, key): value for name, value in given[key].items()}
    new["where"] = by_column([{spelt(n, "where"): kept} for n, kept in options.where.items()])
    missing = new["missing"] = {}
    for name, codes in options.missing.items():
        column = name if name == EVERY_COLUMN else spelt(name, "missing")
        missing[column] = missing.get(column, ()) + codes
    # A name can match several columns, as under a two-level header. All of them are dropped.
    dropped = (
        [cells.name for cells in table.matches(name)]
        or [cells.name for cells in table.columns if cells.name_in_group == name]
        or [table.find(name, Option("drop")).name]
        for name in options.drop
    )
    new["drop"] = tuple(dict.fromkeys(name for found in dropped for name in found))
    # The advice to drop a column must work without a change to the rest of the command.
    new["added"] = tuple(name for name in new["added"] if name not in new["drop"])
    new["left_out"] = {c.name: why for n, why in options.left_out.items() for c in table.matches(n)}
    new["derive"] = spelt_expressions(table, options)
    return _with_derived_markers(_with_arms(options.model_copy(update=new)))


def _with_arms(options: CohortOptions) -> CohortOptions:
    """A trial's arms are categories, and results are also given for each."""
    name = options.treatment
    if name is None:
        if options.randomised or options.control is not None:
            given = Option("randomised" if options.randomised else "control")
            message = "With {}, also name the treatment's column with {treatment}."
            raise PosteriskError(phrase(message, given))
        return options
    if not options.randomised:
        # The advice to drop a column must work without a change to the rest of the command.
        unset = dict.fromkeys(("treatment", "control"))
        return options.model_copy(update=unset) if name in options.drop else options
    keys = ("subgroup",) if name in options.derive else ("subgroup", "categorical")
    added = {key: tuple(dict.fromkeys((*getattr(options, key), name))) for key in keys}
    return options.model_copy(update=added)


def _with_derived_markers(options: CohortOptions) -> CohortOptions:
    """Count a predictor that is derived from an added marker as added too.

    Otherwise the base model would contain the marker.
    """
    rules = PredictorRules(options)
    derived = filter(rules.predicts, rules.derived_from(rules.markers))
    return options.model_copy(update={"added": tuple(dict.fromkeys((*options.added, *derived)))})


def refuse_conflicts(options: CohortOptions) -> None:
    rules, chosen, other_roles = (
        PredictorRules(options),
        {*options.predictor, *options.added},
        options.roles,
    )
    categories = {*options.categorical, *options.exact, *options.merge}
    predictors = set(filter(rules.predicts, options.derive))
    serving = {*options.compare, *options.subgroup, *options.subgroup_cuts, *options.where}
    roles = [name for name in (options.outcome, options.time, options.id, options.site) if name]
    treatment = set(filter(None, [options.treatment]))
    grouping = {*options.subgroup, *options.where}
    for names, conflict in (
        (
            {n for n in roles if roles.count(n) > 1},
            "is more than one of {outcome}, {time}, {id}, {site}",
        ),
        ({n for n in roles if n == options.weight}, "has another role, so it cannot be {weight}"),
        (
            {*roles, *options.design_columns, *options.compare, *categories} & {options.start},
            "has another role or type, so it cannot be {start}",
        ),
        ({n for n in roles if n == options.date}, "has another role, so it cannot be {date}"),
        (
            treatment.intersection((*other_roles, *options.compare, *options.drop, options.start)),
            "is dropped or has another role, so it cannot be {treatment}",
        ),
        ({*options.numeric} & categories, "is both a number and a category"),
        (
            rules.sources_of(predictors | serving - other_roles) & set(roles) - {options.site},
            "is the outcome, time or id, so no predictor, score or group is derived from it",
        ),
        (
            rules.sources_of(predictors) & {options.site},
            "is the site, so no predictor is derived from it",
        ),
        (chosen & other_roles, "has another role, so it cannot be in {predictor}"),
        ({*options.compare} & other_roles, "has another role, so it cannot be in {compare}"),
        (
            chosen & {*options.compare},
            "is in both {compare} and the predictors. To ask what a marker adds to a "
            "score, make the score a {predictor}, and name the marker with {added}",
        ),
        (
            predictors.intersection(rules.derived_from(options.compare)),
            "is derived from a score to {compare}, so the model would hold its rival. To ask what "
            "the other predictors add to a score, name them with {added} instead",
        ),
        (
            predictors.intersection(rules.derived_from(options.design_columns)),
            "is derived from the sampling design, which cannot be a predictor",
        ),
        (grouping & {options.outcome}, "is the outcome, so it cannot choose or group rows"),
        (
            {*options.subgroup, *options.subgroup_cuts} & {options.time},
            "is the follow-up time, so it cannot make subgroups",
        ),
        (
            {n for n, kept in options.where.items() if n == options.time and kept != (">0",)},
            "is the follow-up time, so the only condition on it is '>0'",
        ),
    ):
        if names:
            message = "{!r} " + conflict + ". Change one of those options."
            raise PosteriskError(phrase(message, min(names)))


def identifier_refusal(name: str, use: str | Option, repair: str) -> PosteriskError:
    message = (
        "The dictionary marks {!r} as an identifier, and {} would put its values in files that are "
        "meant to be shared. {} If it identifies nobody, clear its mark in the dictionary."
    )
    return PosteriskError(phrase(message, name, use, repair))


def _revealed(expression: Expression) -> list[str]:
    """The columns whose values a result may reveal, as the time from a fixed date does."""
    has_fixed_date = any(isinstance(node, Text) and node.is_date for node in walk(expression.tree))
    hidden = set() if has_fixed_date else expression.used_only_in(("days", "years"))
    return [name for name in expression.columns if name not in hidden]


def refuse_shown_identifiers(
    table: Table, identifiers: Collection[str], options: CohortOptions, schema: Schema | None
) -> None:
    """Raise if an identifier's values would reach a file that is meant to be shared.

    The time between two dates, such as an age, reveals neither date and is allowed.
    """
    # Only the time from a start to an end is shown, and a start itself if it is a number.
    roles = [key for key in _SHOWN_ROLES if not (key == "time" and options.start)]
    uses = [(key, getattr(options, key)) for key in roles]
    uses += [(key, name) for key in _SHOWN_CHOICES for name in getattr(options, key)]
    rules, shown = PredictorRules(options), {*options.where, *(name for _, name in uses)}
    for name, expression in options.expressions.items():
        if name in shown or rules.predicts(name):
            uses += [("derive", each) for each in _revealed(expression)]
    for key, name in uses:
        if name in identifiers:
            raise identifier_refusal(name, Option(key), "Use another column, or none.")
    for column in schema.columns if schema else ():
        if not column.dates and any(c.name in identifiers for c in table.matches(column.name)):
            repair = "Use a model that does not need it."
            raise identifier_refusal(column.name, "validating this model", repair)
