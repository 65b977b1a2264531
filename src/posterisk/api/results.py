"""`run_study` and its result: a study joined to its report and its output folder."""

import io
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, final

import pandas as pd

from posterisk.core.options import validated
from posterisk.scoring.model import RiskModel
from posterisk.scoring.model_file import to_bytes
from posterisk.study.engine import Study, fit_and_assess
from posterisk.study.folder import Folder
from posterisk.study.plan import Plan
from posterisk.study.plan_file import plan_text
from posterisk.study.preparation import prepare
from posterisk.tables.writing import write_csv


@final
@dataclass(frozen=True, repr=False)
class StudyResult:
    """A finished study. It shows its summary in a notebook."""

    _study: Study
    _fingerprint: str

    @property
    def model(self) -> RiskModel | None:
        """The saved model, refitted on all rows; None if the study ran only comparators."""
        return self._study.model

    @property
    def predictions(self) -> pd.DataFrame:
        """The out-of-sample risks, as in predictions.csv."""
        assert self._study.predictions is not None
        return self._study.predictions.copy()

    def to_dict(self) -> dict[str, Any]:
        """Every number, as in results.json."""
        return self._study.results.model_dump(mode="json")

    def write(self, folder: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write the study's folder. Another study's results are replaced only with `overwrite`."""
        claimed = Folder.claim(Path(folder).expanduser(), self._fingerprint, overwrite=overwrite)
        claimed.fill(files_of(self._study))

    def __repr__(self) -> str:
        results = self._study.results
        cohort, models = results.cohort, ", ".join(results.models)
        return f"<StudyResult: {cohort.rows:,} rows, {cohort.events:,} events; {models}>"

    def _repr_html_(self) -> str:
        from posterisk.report.publish import summary_html

        return summary_html(self._study.results)


def run_study(
    table_or_path: pd.DataFrame | str | PathLike[str], outcome: str, **plan_options: Any
) -> StudyResult:
    """Fit and validate models of `outcome` on a data frame or a cohort file.

    The options are a plan's keys, such as `event="yes"`, `models=["bayes"]` or `threshold=0.1`.
    A mistake in them, or in the data, raises `PosteriskError`.
    """
    options = {**plan_options, "outcome": outcome}
    if isinstance(table_or_path, pd.DataFrame):
        prepared = prepare(validated(Plan, options), table_or_path)
    else:
        prepared = prepare(validated(Plan, {**options, "cohort": str(Path(table_or_path))}))
    return StudyResult(fit_and_assess(prepared), prepared.fingerprint)


def files_of(study: Study) -> Mapping[str, bytes]:
    """The output folder's contents, by relative path."""
    from posterisk.report.publish import publish

    results = study.results
    files = {**publish(results), "results.json": results.model_dump_json(indent=1).encode()}
    if study.predictions is not None:
        files["predictions.csv"] = csv_bytes(study.predictions)
    if study.model is not None:
        name = "updated" if results.command == "validate" else "model"
        files[f"{name}.posterisk"] = to_bytes(study.model)
    if study.plan is not None:
        files["plan.toml"] = plan_text(study.plan).encode()
    return files


def csv_bytes(table: pd.DataFrame) -> bytes:
    text = io.StringIO()
    write_csv(table, text)
    return text.getvalue().encode()
