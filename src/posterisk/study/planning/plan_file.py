"""Plans as users write them, and as a study writes them back."""

import tomllib
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from hashlib import file_digest
from os import PathLike
from os.path import relpath
from pathlib import Path
from typing import Any

import tomli_w

from posterisk.cohort.conditions import by_column
from posterisk.cohort.options import CohortOptions, by_name
from posterisk.core.errors import PosteriskError
from posterisk.core.migrations import migrated_pair
from posterisk.core.options.table import OPTIONS
from posterisk.core.options.validation import validated
from posterisk.study.planning.equations import with_files
from posterisk.study.planning.plan import Plan
from posterisk.tables.cells import name_key

_HEADING = "# Run `posterisk study` on this file to repeat the study.\n"
_FROM_A_FRAME = (
    '# The cohort was a data frame. Save it, and add cohort = "FILE" to run this plan.\n'
)
_CHECKSUM, _EXTERNAL_CHECKSUMS = "cohort_sha256", "external_sha256"
_REPEATABLE = tuple(key for key, row in OPTIONS.items() if row.adds)
_BY_COLUMN = ("missing", "where")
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
    written, overrides = migrated_pair(written, overrides)
    if not isinstance(written.get("cohort"), str):
        raise PosteriskError(
            f'{path} names no cohort. Add a first line like cohort = "cohort.csv".'
        )
    checksum = written.pop(_CHECKSUM, None)
    if "cohort" not in overrides:
        written["cohort"] = str(_cohort_of(path, Path(written["cohort"]), checksum))
    listed = validated(Plan, {"external": written.get("external")}, f"{path}: ").external
    checksums = written.pop(_EXTERNAL_CHECKSUMS, None)
    checksums = checksums if isinstance(checksums, dict) else {}
    written["external"] = [
        str(_cohort_of(path, file, checksums.get(file.name), "external").absolute())
        for file in map(Path, listed)
    ]
    if "compare" in written:
        rivals = validated(Plan, {"compare": written["compare"]}, f"{path}: ")
        written["compare"] = with_files(rivals, lambda file: path.parent / file.expanduser())
    if isinstance(dictionary := written.get("dictionary"), str):
        written["dictionary"] = str(path.parent / Path(dictionary).expanduser())
    if isinstance(mapping := written.get("mapping"), str):
        written["mapping"] = str(path.parent / Path(mapping).expanduser())
    if isinstance(mappings := written.get("mappings"), dict):
        written["mappings"] = {
            name: str(path.parent / Path(each).expanduser()) if isinstance(each, str) else each
            for name, each in mappings.items()
        }
    if "threshold" in overrides:
        written = {k: v for k, v in written.items() if k not in ("sensitivity", "specificity")}
    if overrides.get("design", written.get("design")) != written.get("design"):
        written = {k: v for k, v in written.items() if k not in ("repeats", "test_rows")}
    return validated(Plan, {**written, **_added(written, overrides, path)}, source=f"{path}: ")


def _added(written: Mapping[str, Any], overrides: Mapping[str, Any], path: Path) -> dict[str, Any]:
    """A repeatable option adds to the plan's entries, or it would bring back a dropped leak."""
    lists = [{k: d[k] for k in (*_REPEATABLE, *_BY_COLUMN) if k in d} for d in (written, overrides)]
    planned = validated(CohortOptions, lists[0], source=f"{path}: ")
    given, result = validated(CohortOptions, lists[1]), dict(overrides)
    for key in _REPEATABLE:
        retyped = set(map(name_key, getattr(given, _OTHER_TYPE.get(key, ""), ())))
        kept = [each for each in getattr(planned, key) if name_key(str(each)) not in retyped]
        result[key] = [*kept, *getattr(given, key)]
    for key in _BY_COLUMN:
        result[key] = by_column([getattr(planned, key), getattr(given, key)])
    if "settings" in overrides:
        old, new = (
            validated(Plan, {"settings": d.get("settings", {})}) for d in (written, overrides)
        )
        merged = {model: old.settings.get(model, {}) | own for model, own in new.settings.items()}
        result["settings"] = old.settings | merged
    if not isinstance(overrides.get("derive", {}), Mapping):  # as flags, which add to the table
        result["derive"] = by_name(written.get("derive")) | by_name(overrides["derive"])
    if "mappings" in overrides:
        old, new = (
            validated(Plan, {"mappings": d.get("mappings", {})}) for d in (written, overrides)
        )
        result["mappings"] = old.mappings | new.mappings
    external = (validated(Plan, {"external": d.get("external")}) for d in (written, overrides))
    result["external"] = [*dict.fromkeys(file for each in external for file in each.external)]
    return result


def plan_text(plan: Plan, folder: Path) -> str:
    """The plan as it is written into `folder`, with its cohort's path given from there."""
    keys = plan.model_dump(mode="json", exclude_none=True)
    if plan.cohort and (cohort := Path(plan.cohort)).is_absolute():
        keys["cohort"] = _seen_from(folder, cohort)
        if checksum := _checksum(cohort):
            keys[_CHECKSUM] = checksum
    if files := [Path(each) for each in plan.external]:
        keys["external"] = [_seen_from(folder, f) if f.is_absolute() else str(f) for f in files]
        keys[_EXTERNAL_CHECKSUMS] = {f.name: found for f in files if (found := _checksum(f))}
    keys["compare"] = with_files(plan, partial(_seen_from, folder))
    if plan.dictionary:
        keys["dictionary"] = _seen_from(folder, Path(plan.dictionary))
    return (_HEADING if plan.cohort else _FROM_A_FRAME) + tomli_w.dumps(keys)


def _seen_from(folder: Path, cohort: Path) -> str:
    """A path that survives moving both, and never passes through the user's name."""
    real, home = cohort.resolve(), Path.home().resolve()
    if real.is_relative_to(home) and not folder.resolve().is_relative_to(home):
        return f"~/{real.relative_to(home).as_posix()}"
    if real.drive != folder.resolve().drive:
        return cohort.name
    path = relpath(cohort, folder)
    if (folder / path).resolve() != real:  # `..` leads out of a link's target, not of the link
        path = relpath(real, folder.resolve())
    return Path(path).as_posix()


def _cohort_of(plan: Path, named: Path, checksum: object, key: str = "cohort") -> Path:
    """Where the plan says. If a written plan has moved, a file nearby with the very same bytes."""
    expected = plan.parent / named.expanduser()
    if checksum is None or expected.exists():
        return expected
    tails = [Path(*named.parts[start:]) for start in range(len(named.parts))]
    for candidate in (near / tail for near in (*plan.resolve().parents, Path()) for tail in tails):
        if _checksum(candidate) == checksum:
            return candidate
    raise PosteriskError(
        f"{plan}: its cohort is not at {expected}. Put the same {named.name!r} beside the plan, "
        f"or edit the plan's `{key}` line."
    )


def _checksum(path: Path) -> str | None:
    """None for what cannot be read twice, or at all."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file_digest(file, "sha256").hexdigest()
    return None
