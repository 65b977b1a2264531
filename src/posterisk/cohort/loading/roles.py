"""Match the names in options to a table's columns, and refuse roles that conflict."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from posterisk.cohort.options import CohortOptions
from posterisk.core.errors import PosteriskError
from posterisk.core.wording import quoted
from posterisk.tables.cells import tidy
from posterisk.tables.table import Table, matching

EVERY_COLUMN = "*"

Options = TypeVar("Options", bound=CohortOptions)


def resolve_names(table: Table, options: Options, derived: Sequence[str] = ()) -> Options:
    """The options with each name spelt as in the table. `derived` names a saved model's sums."""
    sums = [*map(tidy, options.sum), *derived]

    def column(name: str, option: str) -> str:
        return table.find(name, option).name

    def variable(name: str, option: str) -> str:
        found = matching(name, sums)
        return sums[found[0]] if found else column(name, option)

    def columns(names: Sequence[str], option: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(column(name, option) for name in names))

    missing: dict[str, tuple[str, ...]] = {}
    for name, codes in options.missing.items():
        found = name if name == EVERY_COLUMN else column(name, "--missing")
        missing[found] = missing.get(found, ()) + codes
    # Dropping a name drops every column that bears it.
    dropped = (table.matches(name) or [table.find(name, "--drop")] for name in options.drop)
    resolved: dict[str, Any] = {
        "outcome": options.outcome and column(options.outcome, "--outcome"),
        "id": options.id and column(options.id, "--id"),
        "site": options.site and column(options.site, "--site"),
        "drop": tuple(dict.fromkeys(cells.name for found in dropped for cells in found)),
        "categorical": columns(options.categorical, "--categorical"),
        "numeric": columns(options.numeric, "--numeric"),
        "exact": columns(options.exact, "`exact`"),
        "left_out": {c.name: why for n, why in options.left_out.items() for c in table.matches(n)},
        "missing": missing,
        "merge": {column(name, "`merge`"): groups for name, groups in options.merge.items()},
        "sum": {tidy(name): columns(parts, "`sum`") for name, parts in options.sum.items()},
        "stratum": {variable(name, "`stratum`"): keep for name, keep in options.stratum.items()},
        "subgroup": tuple(dict.fromkeys(variable(n, "--subgroup") for n in options.subgroup)),
        "subgroup_cuts": {
            variable(name, "`subgroup_cuts`"): cuts for name, cuts in options.subgroup_cuts.items()
        },
    }
    options = options.model_copy(update=resolved)
    _refuse_conflicts(table, options)
    return options


def _refuse_conflicts(table: Table, options: CohortOptions) -> None:
    parts = [part for names in options.sum.values() for part in names]
    categories = {*options.categorical, *options.exact, *options.merge}
    roles = Counter(name for name in (options.outcome, options.id, options.site) if name)
    conflicts: Mapping[str, list[str]] = {
        "has more than one of the roles --outcome, --id and --site": [
            name for name, uses in roles.items() if uses > 1
        ],
        "is both a number and a category": [
            n for n in (*options.numeric, *parts) if n in categories
        ],
        "is the outcome, id or site, so it cannot be summed": [n for n in parts if n in roles],
        "is the outcome, so it cannot make subgroups or a stratum": [
            name for name in (*options.subgroup, *options.stratum) if name == options.outcome
        ],
        "is already a column, so it cannot name a sum": [
            n for n in options.sum if table.matches(n)
        ],
        "is a sum of no columns": [name for name, names in options.sum.items() if not names],
    }
    for conflict, names in conflicts.items():
        if names:
            raise PosteriskError(f"{quoted(names[:1])} {conflict}. Change one of those options.")


def with_missing_codes(table: Table, options: CohortOptions) -> Table:
    """The table with the user's missing codes beside those that its file declares."""
    everywhere = options.missing.get(EVERY_COLUMN, ())
    columns = []
    for cells in table.columns:
        given = options.missing.get(cells.name, ())
        given += () if cells.name == options.id else everywhere
        columns.append(replace(cells, missing=given + cells.missing))
    return replace(table, columns=tuple(columns))
