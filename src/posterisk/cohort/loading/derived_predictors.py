"""Choose the derived predictors of a development cohort, and read the columns that they use."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from posterisk.cohort.columns.coding import Coded
from posterisk.cohort.expressions import Expression
from posterisk.cohort.expressions.kinds import compared_with_code
from posterisk.cohort.expressions.tree import Call, Name, walk
from posterisk.cohort.loading.derived_columns import read_source, source_kinds
from posterisk.cohort.loading.reader import Reader
from posterisk.cohort.options import CohortOptions
from posterisk.cohort.predictor_rules import PredictorRules
from posterisk.core.counts import PRIVACY_FLOOR
from posterisk.core.errors import PosteriskError
from posterisk.core.phrases import Option, phrase
from posterisk.tables.dates import read_dates


def derived_predictors(options: CohortOptions) -> dict[str, Expression]:
    """Each one's expression over the file's columns. Raise if one cannot be a predictor."""
    rules, expressions = PredictorRules(options), options.expressions
    chosen = {name: each for name, each in expressions.items() if rules.predicts(name)}
    for name, expression in chosen.items():
        if not expression.columns:
            message = "{!r} uses no column, so it cannot be a predictor. Change {derive}."
            raise PosteriskError(phrase(message, name))
        if name not in options.predictor:
            _refuse_leak(name, expressions, options)
    computed = (chosen.keys() | rules.sources_of(chosen)) & expressions.keys()
    for key in ("categorical", "exact", "merge", "missing"):
        if names := computed.intersection(getattr(options, key)):
            message = (
                "{} cannot name {!r}, which is derived. Name its columns, or make categories in "
                "its expression, as in if(x > 1, 'high', 'low')."
            )
            raise PosteriskError(phrase(message, Option(key), min(names)))
    return chosen


def _refuse_leak(name: str, expressions: Mapping[str, Expression], options: CohortOptions) -> None:
    """Refuse a predictor that shares a column with a derived outcome, time or weight.

    The date from which a time is counted is known at the start, and so is a named predictor.
    """
    roles = (options.outcome, options.time, *options.design_columns)
    for role in (name for name in expressions if name in roles):
        starts = expressions[role].used_only_in(("days", "years"), operands=1)
        unsafe = set(expressions[role].columns) - starts - set(options.predictor)
        if shared := unsafe.intersection(expressions[name].columns):
            message = (
                "{!r} uses {!r}, from which {!r} is derived too, so it may give the answer away. "
                "{drop:Use}, unless that column is known at the moment of prediction. If it is, "
                "list the predictors with {predictor}."
            )
            raise PosteriskError(phrase(message, name, min(shared), role, drop=[name]))


def read_sources(reader: Reader, derived: Mapping[str, Expression]) -> dict[str, Coded]:
    """Read each column that these predictors use. One set of rules must serve them all."""
    options, rules, sources = reader.options, PredictorRules(reader.options), {}
    categories = {*options.categorical, *options.exact, *options.merge}
    codes = _only_compared_with_codes(derived.values())
    for name, kind in source_kinds(reader, list(derived.values())).items():
        if name in (options.numeric if kind == "text" else categories):
            message = "{!r} is both a number and a category. Change its type, or {derive}."
            raise PosteriskError(phrase(message, name))
        if kind == "date":
            if name in (*options.predictor, *options.added):
                message = (
                    "{!r} is a date, so it cannot be in {predictor}. Name what is derived from it."
                )
                raise PosteriskError(phrase(message, name))
            read_dates(reader.table, reader.table.find(name))  # stops at a cell that is no date
        coded = read_source(reader, name, kind)
        known = coded.values[~np.isnan(coded.values)]
        if kind == "number" and not rules.predicts(name):
            # As a category, the 0 of another file is flagged where development had 1 and 2.
            if name in codes and name not in options.numeric and len(np.unique(known)) == 2:
                coded = read_source(reader, name, "text")
            elif len(known) >= PRIVACY_FLOOR:
                typical = float(f"{np.quantile(known, 0.5, method='lower'):.3g}")
                coded = replace(coded, column=coded.column.changed(typical=typical))
        sources[name] = coded
    return sources


def _only_compared_with_codes(expressions: Iterable[Expression]) -> set[str]:
    """The columns whose every use is like that in `sex = 2`."""
    nodes = [node for each in expressions for node in walk(each.tree)]
    compared = {id(compared_with_code(node)) for node in nodes if isinstance(node, Call)}
    names = [node for node in nodes if isinstance(node, Name)]
    return {n.column for n in names} - {n.column for n in names if id(n) not in compared}
