"""Plans as users write them, and as a study writes them back."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w

from posterisk.errors import PosteriskError
from posterisk.study.plan import Plan
from posterisk.validation import validated

_HEADING = "# Run `posterisk study` on this file to repeat the study.\n"


def plan_from(source: Path, options: Mapping[str, Any]) -> Plan:
    """`source` is a cohort, or a plan whose keys `options` override."""
    if source.suffix.lower() == ".toml":
        return read_plan(source, options)
    return validated(Plan, {**options, "cohort": str(source)})


def read_plan(path: Path, overrides: Mapping[str, Any]) -> Plan:
    """A plan file with any overriding flags. Its cohort is found relative to the file."""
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
    return validated(Plan, {**written, **overrides}, source=f"{path}: ")


def plan_text(plan: Plan) -> str:
    return _HEADING + tomli_w.dumps(plan.model_dump(mode="json", exclude_none=True))
