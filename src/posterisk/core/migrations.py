"""What earlier versions stored, in today's form. No other code knows of the older forms.

Each function takes plain data as it was read, and leaves today's form as it is.
"""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from posterisk.core.errors import PosteriskError
from posterisk.core.options.table import OPTIONS

_SPELT_OUT = {
    "run `validate`": {"name": "validate"},
    "`validate`": {"name": "validation"},
    "use ": {"name": "use"},
    "Use ": {"name": "Use"},
    **{f"`{key}`": {"key": key} for key in OPTIONS},
}
_SPLIT = re.compile(r"(run `validate`|`\w+`|\b[Uu]se $)")
# Each released operation's sign, if it has one, and its number of columns, or 0 for any.
_OPERATIONS: dict[Any, tuple[str | None, int]] = {
    "sum": (" + ", 0), "product": (" * ", 0), "ratio": (" / ", 2), "difference": (" - ", 2),
    "log": (None, 1), "days": (None, 2), "years": (None, 2),
}  # fmt: skip
_ROLES = ("predictor", "added", "compare", "subgroup", "subgroup_cuts")


def migrated_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """A plan or keywords.

    `sum` and the operations of `derive` are expressions, and `stratum` is part of `where`.

    >>> migrated_options({"sum": {"total": ["a", "b"]}, "stratum": {"sex": "F"}, "where": "age>40"})
    {'where': [{'sex': 'F'}, 'age>40'], 'derive': {'total': 'a + b'}}
    """
    new = _with_same_predictors(options, options)
    if sums := new.pop("sum", None):
        derived = new.get("derive") or {}
        if not (isinstance(sums, Mapping) and isinstance(derived, Mapping)):
            raise PosteriskError('Write a sum in `derive`, as in total = "a + b".')
        if twice := sums.keys() & derived.keys():
            raise PosteriskError(f"{min(twice)!r} is in both `sum` and `derive`. Keep one.")
        new["derive"] = {**_as_formulas(sums), **derived}
    if isinstance(new.get("derive"), Mapping):
        new["derive"] = _as_expressions(new["derive"])
    if stratum := new.pop("stratum", None):
        where = new.get("where") or []
        new["where"] = [stratum, *(where if isinstance(where, list | tuple) else [where])]
    return new


def migrated_answers(answers: Mapping[str, Any]) -> dict[str, Any]:
    """The app's answers. It once took a site without asking whether there were several."""
    return ({"centres": "several"} if "site" in answers else {}) | migrated_options(answers)


def migrated_pair(
    written: Mapping[str, Any], overrides: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """A plan and the keywords that override it. `sum` replaces only sums, and leaves the rest.

    >>> migrated_pair({"sum": {"t": ["a", "b"]}}, {"derive": {"c": {"log": "a"}}})[1]
    {'derive': {'t': 'a + b', 'c': 'log(a)'}}
    >>> migrated_pair({"derive": {"t": {"sum": ["a"]}, "c": {"log": "a"}}}, {"sum": {}})[1]
    {'derive': {'c': 'log(a)'}}
    """
    given, planned = dict(overrides), written.get("derive", {})
    if isinstance(given.get("derive"), Mapping) and "sum" in written:
        given.setdefault("sum", written["sum"])
    if "sum" in given and isinstance(planned, Mapping):
        is_sum = {name for name, x in planned.items() if isinstance(x, Mapping) and "sum" in x}
        is_sum |= set(given["sum"] or ())
        given.setdefault("derive", {name: x for name, x in planned.items() if name not in is_sum})
    roles = {key: [*_listed(written.get(key)), *_listed(given.get(key))] for key in _ROLES}
    given = _with_same_predictors(given, {**written, **given, **roles})
    return migrated_options(written), migrated_options(given)


def migrated_manifest(manifest: Mapping[str, Any]) -> dict[str, Any]:
    """A model file's manifest. A field that was added later usually needs only a default."""
    columns = dict(manifest["columns"])
    derived = {**_as_formulas(columns.pop("sums", None) or {}), **columns.get("derived", {})}
    columns["derived"] = _as_expressions(derived)
    # Version 2 says that a model was weighted, but not by which column.
    sampling = dict(manifest.get("about", {})).get("sampling") or ""
    if manifest["version"] == 2 and "sampling weights" in sampling:
        columns["design"] = {"weight": "sampling weight"}
    migrated = {**manifest, "columns": columns}
    if familiarity := manifest.get("familiarity"):
        migrated["familiarity"] = _with_seldom_missing(dict(familiarity))
    return migrated


def _with_seldom_missing(familiarity: dict[str, Any]) -> dict[str, Any]:
    """Version 1, which has no `most_blanks`, learned the effect of a blank from however few."""
    if familiarity.get("most_blanks") is not None:
        return familiarity
    blanks = (round(each["missing"] * familiarity["rows"]) for each in familiarity["profiles"])
    return {"seldom_missing": [at for at, n in enumerate(blanks) if n < 20], **familiarity}


def migrated_step(step: Mapping[str, Any]) -> dict[str, Any]:
    """A thing to do, from the results in the app's folder."""
    new = {"severity" if key == "gravity" else key: value for key, value in step.items()}
    new["findings"] = [
        {**each, "repair": _with_pieces(each["repair"])} if isinstance(each, Mapping) else each
        for each in step["findings"]
    ]
    return new


def _with_pieces(repair: str | list[Any]) -> list[Any]:
    """Idioms and options that were stored as plain words. The text as a whole stays the same.

    >>> _with_pieces(["Use ", {"key": "drop"}, ", or run `validate` with `weight`."])[:4]
    [{'name': 'Use'}, {'key': 'drop'}, ', or ', {'name': 'validate'}]
    """
    pieces = [
        _SPELT_OUT.get(part, part) if isinstance(piece, str) else part
        for piece in ([repair] if isinstance(repair, str) else repair)
        for part in (_SPLIT.split(piece) if isinstance(piece, str) else [piece])
    ]
    return [piece for piece in pieces if piece]


def _as_formulas(sums: Mapping[str, Any]) -> dict[str, Any]:
    return {name: {"sum": parts} for name, parts in dict(sums).items()}


def _listed(value: Any) -> list[Any]:
    if isinstance(value, str) or not isinstance(value, Iterable):
        return [] if value is None else [value]
    return list(value)


def _as_expressions(derived: Mapping[str, Any]) -> dict[str, Any]:
    """Rewrite each operation, such as `{ratio = ["a", "b"]}`, as an expression.

    >>> _as_expressions({"x": {"ratio": ["a", "b c"]}, "y": {"days": ["or", 2]}, "z": "a^2"})
    {'x': 'a / `b c`', 'y': 'days(`or`, `2`)', 'z': 'a^2'}
    """
    expressions = dict(derived)
    for name, formula in derived.items():
        if not isinstance(formula, Mapping):
            continue
        operation, columns = next(iter(formula.items()), (None, None))
        names = [_as_name(str(column)) for column in _listed(columns)]
        sign, count = _OPERATIONS.get(operation, (None, -1))
        if len(formula) != 1 or len(names) != (count or max(len(names), 1)):
            raise PosteriskError(f'Write {name!r} in `derive` as an expression, such as "a / b".')
        expressions[name] = sign.join(names) if sign else f"{operation}({', '.join(names)})"
    return expressions


def _as_name(column: str) -> str:
    is_plain = re.fullmatch(r"(?!(and|or|not)$)[a-z_]\w*", column, re.IGNORECASE | re.ASCII)
    return column if is_plain else f"`{column.replace('`', '``')}`"


def _with_same_predictors(options: Mapping[str, Any], whole: Mapping[str, Any]) -> dict[str, Any]:
    """Add to `options` what keeps the predictors of a study whose options are `whole`.

    An operation replaced its columns even as a rival, and was a predictor even as a subgroup.

    >>> whole = {"sum": {"s": ["a", "b"], "g": ["c"]}, "compare": "S", "subgroup": ["g"]}
    >>> _with_same_predictors({}, whole)
    {'drop': ['a', 'b'], 'numeric': ['g']}
    """

    def named(*keys: str) -> set[str]:
        return {_folded(name) for key in keys for name in _listed(whole.get(key))}

    sums, derived = (x if isinstance(x := whole.get(k), Mapping) else {} for k in ("sum", "derive"))
    columns = {
        name: [column for each in formula.values() for column in _listed(each)]
        for name, formula in {**_as_formulas(sums), **derived}.items()
        if isinstance(formula, Mapping)
    }
    rivals = [name for name in columns if _folded(name) in named("compare")]
    others = {name: set(map(_folded, x)) for name, x in columns.items() if name not in rivals}
    # A column of another operation is replaced by that one, or stays beside an added marker.
    kept = named("predictor", "added").union(*others.values())
    needed = {
        "drop": [x for name in rivals for x in columns[name] if _folded(x) not in kept],
        "numeric": [name for name in others if _folded(name) in named("subgroup", "subgroup_cuts")],
    }
    return dict(options) | {
        key: list(dict.fromkeys([*_listed(options.get(key)), *names]))
        for key, names in needed.items()
        if names and not (key == "drop" and named("predictor"))
    }


def _folded(name: object) -> str:
    return re.sub(r"[\s.]+", "_", str(name).strip().lower())
