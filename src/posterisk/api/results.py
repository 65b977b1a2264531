"""What every command that gives a report shares: how it is run, and its result."""

import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, fields
from os import PathLike
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any, Self, final

import pandas as pd

from posterisk.core.findings import Finding
from posterisk.scoring.model import RiskModel
from posterisk.scoring.model_file import to_bytes
from posterisk.study.engine import Study
from posterisk.study.folder import DICTIONARY, Folder
from posterisk.study.planning.plan_file import plan_text
from posterisk.study.running.runner import Progress
from posterisk.tables.writing import write_csv

if TYPE_CHECKING:
    from posterisk.report.publish import Drawing


def _warn(finding: Finding) -> None:
    warnings.warn(str(finding.message), stacklevel=5)


@final
@dataclass
class Controls:
    """Where a run's results go, who is told along the way, and what stops it."""

    out: str | PathLike[str] | None = None
    overwrite: bool = False
    progress: Progress | None = None
    cancel: Event | None = None
    checked: Callable[[Sequence[Finding]], None] = lambda _: None  # told before any fitting
    not_done: Callable[[Finding], None] = _warn  # told once the results are written
    _told: tuple[str, int, int] | None = field(default=None, init=False)

    @classmethod
    def split(cls, options: Mapping[str, Any]) -> tuple[Self, dict[str, Any]]:
        """The controls among a caller's keywords, and the rest, which are a plan's keys."""
        rest = dict(options)
        return cls(**{f.name: rest.pop(f.name) for f in fields(cls) if f.name in rest}), rest

    def step(self, stage: str, done: int, total: int) -> None:
        """Pass on any progress, and stop here if cancelled."""
        if self.progress and self._told != (stage, done, total):
            self._told = (stage, done, total)
            self.progress(stage, done, total)
        if self.cancel and self.cancel.is_set():
            raise CancelledError("The study was cancelled.")

    def finished(self, result: "StudyResult") -> "StudyResult":
        for finding in result.study.results.not_done:
            self.not_done(finding)
        return result

    def claim(
        self, fingerprint: str, fits: Sequence[str] = ()
    ) -> AbstractContextManager[Folder | None]:
        if self.out is None:
            return nullcontext()
        return Folder.claim(self.out, fingerprint, overwrite=self.overwrite, fits=fits)


@final
@dataclass(frozen=True, repr=False)
class StudyResult:
    """A finished study, validation or evaluation. It shows its summary in a notebook."""

    study: Study
    fingerprint: str
    inputs: Sequence[Path]
    fits: Sequence[str] = ()

    @property
    def model(self) -> RiskModel | None:
        """A study's saved model or a validation's updated one, if there is one."""
        return self.study.model

    @property
    def predictions(self) -> pd.DataFrame:
        """The out-of-sample risks, as in predictions.csv."""
        assert self.study.predictions is not None
        return self.study.predictions.copy()

    def to_dict(self) -> dict[str, Any]:
        """Every number, as in results.json."""
        return self.study.results.model_dump(mode="json")

    def write(self, folder: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write the output folder.

        Parameters
        ----------
        folder : path
        overwrite : bool, default=False
            Whether to replace another study's results.
        """
        with Folder.claim(folder, self.fingerprint, overwrite=overwrite, fits=self.fits) as claimed:
            claimed.fill(files_of(self.study, claimed.path), self.inputs)

    def __repr__(self) -> str:
        results = self.study.results
        cohort, models = results.cohort, ", ".join(results.models)
        return f"<StudyResult: {cohort.rows:,} rows, {cohort.events:,} events; {models}>"

    def _repr_html_(self) -> str:
        from posterisk.report.publish import summary_html

        return summary_html(self.study.results)


def files_of(study: Study, folder: Path, drawing: "Drawing | None" = None) -> dict[str, bytes]:
    """The output folder's contents, by relative path."""
    from posterisk.report.publish import on_threads, publish

    results = study.results
    files = publish(results, drawing or on_threads)
    files["results.json"] = results.model_dump_json(indent=1).encode()
    if study.predictions is not None:
        files["predictions.csv"] = csv_bytes(study.predictions)
    if study.model is not None:
        name = "model" if results.development else "updated"
        files[f"{name}.posterisk"] = to_bytes(study.model)
    if study.plan is not None:
        files["plan.toml"] = plan_text(study.plan, folder).encode()
    if study.dictionary is not None:
        files[DICTIONARY] = study.dictionary
    return files


def csv_bytes(table: pd.DataFrame) -> bytes:
    text = io.StringIO()
    write_csv(table, text)
    return text.getvalue().encode()
