"""What earlier versions stored, in today's form. No other code knows of the older forms.

Each function takes plain data as it was read, and leaves today's form as it is.
"""

import re
from collections.abc import Mapping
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


def migrated_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """A plan, keywords or the app's answers: `sum` is part of `derive`, and `stratum` of `where`.

    >>> migrated_options({"sum": {"total": ["a", "b"]}, "stratum": {"sex": "F"}, "where": "age>40"})
    {'where': [{'sex': 'F'}, 'age>40'], 'derive': {'total': {'sum': ['a', 'b']}}}
    """
    new = dict(options)
    if sums := new.pop("sum", None):
        derived = new.get("derive") or {}
        if not (isinstance(sums, Mapping) and isinstance(derived, Mapping)):
            raise PosteriskError('Write a sum in `derive`, as in total = { sum = ["a", "b"] }.')
        if twice := sums.keys() & derived.keys():
            raise PosteriskError(f"{min(twice)!r} is in both `sum` and `derive`. Keep one.")
        new["derive"] = {**_as_formulas(sums), **derived}
    if stratum := new.pop("stratum", None):
        where = new.get("where") or []
        new["where"] = [stratum, *(where if isinstance(where, list | tuple) else [where])]
    return new


def migrated_pair(
    written: Mapping[str, Any], overrides: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """A plan and the keywords that override it. `sum` replaces only sums, and leaves the rest.

    >>> migrated_pair({"sum": {"t": ["a", "b"]}}, {"derive": {"c": {"log": "a"}}})[1]
    {'derive': {'t': {'sum': ['a', 'b']}, 'c': {'log': 'a'}}}
    >>> migrated_pair({"derive": {"t": {"sum": ["a"]}, "c": {"log": "a"}}}, {"sum": {}})[1]
    {'derive': {'c': {'log': 'a'}}}
    """
    given, planned = dict(overrides), written.get("derive", {})
    if "derive" in given and "sum" in written:
        given.setdefault("sum", written["sum"])
    if "sum" in given and isinstance(planned, Mapping):
        is_sum = {name for name, x in planned.items() if isinstance(x, Mapping) and "sum" in x}
        given.setdefault("derive", {name: x for name, x in planned.items() if name not in is_sum})
    return migrated_options(written), migrated_options(given)


def migrated_manifest(manifest: Mapping[str, Any]) -> dict[str, Any]:
    """A model file's manifest. A field that was added later usually needs only a default."""
    columns = dict(manifest["columns"])
    if sums := columns.pop("sums", None):
        columns["derived"] = {**_as_formulas(sums), **columns.get("derived", {})}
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
    return {name: {"sum": parts} for name, parts in sums.items()}
