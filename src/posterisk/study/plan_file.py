"""Plans as users write them, and as a study writes them back."""

import tomllib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import tomli_w

from posterisk.cohort.options import CohortOptions
from posterisk.core.errors import PosteriskError
from posterisk.core.options import validated
from posterisk.study.plan import Plan
from posterisk.tables.cells import name_key

_HEADING = "# Run `posterisk study` on this file to repeat the study.\n"
_FROM_A_FRAME = (
    '# The cohort was a data frame. Save it, and add cohort = "FILE" to run this plan.\n'
)
_REPEATABLE = ("drop", "categorical", "numeric", "subgroup", "skip_rows")
_OTHER_TYPE = {"categorical": "numeric", "numeric": "categorical"}


def plan_from(source: str | PathLike[str], options: Mapping[str, Any]) -> Plan:
    """`source` is a cohort, or a plan whose keys `options` override."""
    if (path := Path(source).expanduser()).suffix.lower() == ".toml":
        return read_plan(path, options)
    return validated(Plan, {**options, "cohort": str(path)})


def read_plan(path: Path, overrides: Mapping[str, Any]) -> Plan:
    """A plan file with any overriding options. Its cohort is found relative to the file."""
    try:
        written = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise PosteriskError(
            f"{path} is not a TOML plan: {error}. Save it as UTF-8, with text in quotes; write "
            "a Windows path in 'single quotes'."
        ) from error
    if not isinstance(written.get("cohort"), str):
        raise PosteriskError(
            f'{path} names no cohort. Add a first line like cohort = "cohort.csv".'
        )
    written["cohort"] = str(path.parent / Path(written["cohort"]).expanduser())
    if "threshold" in overrides:
        written = {k: v for k, v in written.items() if k not in ("sensitivity", "specificity")}
    return validated(Plan, {**written, **_added(written, overrides, path)}, source=f"{path}: ")


def _added(written: Mapping[str, Any], overrides: Mapping[str, Any], path: Path) -> dict[str, Any]:
    """A repeatable option adds to the plan's entries, or it would bring back a dropped leak."""
    lists = [{k: d[k] for k in (*_REPEATABLE, "missing") if k in d} for d in (written, overrides)]
    planned = validated(CohortOptions, lists[0], source=f"{path}: ")
    given, result = validated(CohortOptions, lists[1]), dict(overrides)
    for key in _REPEATABLE:
        retyped = set(map(name_key, getattr(given, _OTHER_TYPE.get(key, ""), ())))
        kept = [each for each in getattr(planned, key) if name_key(str(each)) not in retyped]
        result[key] = [*kept, *getattr(given, key)]
    result["missing"] = planned.missing | {
        name: (*planned.missing.get(name, ()), *codes) for name, codes in given.missing.items()
    }
    return result


def plan_text(plan: Plan) -> str:
    heading = _HEADING if plan.cohort else _FROM_A_FRAME
    return heading + tomli_w.dumps(plan.model_dump(mode="json", exclude_none=True))
