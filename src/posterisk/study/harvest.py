"""Finished jobs, put back together by key and by row."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import final

import numpy as np
import pandas as pd

from posterisk.core.records import Floats, Ints
from posterisk.evidence.patients_folds import HeldOut
from posterisk.evidence.predictions import Predicted, Predictions
from posterisk.models.keys import Key
from posterisk.study.jobs import (
    BootstrapJob,
    Failure,
    FinalJob,
    FoldJob,
    Judged,
    Refitted,
    Risks,
    SeedJob,
)
from posterisk.study.preparation import Prepared
from posterisk.study.runner import Finished
from posterisk.study.splits import Split


@final
@dataclass(frozen=True)
class Harvest:
    prepared: Prepared
    finished: Finished

    @cached_property
    def failed(self) -> dict[Key, str]:
        """A model that failed in any fold has no result: the other folds would flatter it."""
        reasons: dict[Key, str] = {}
        for key in self.prepared.plan.keys:
            for split in self.prepared.folds.splits:
                if isinstance(done := self.finished[FoldJob(key.raw.fitted_as, split)], Failure):
                    reasons.setdefault(key, done.reason)
        return reasons

    @property
    def keys(self) -> list[Key]:
        return [key for key in self.prepared.plan.keys if key not in self.failed]

    @property
    def saved(self) -> tuple[Key, Refitted] | None:
        for key in self.prepared.plan.save_candidates:
            if isinstance(done := self.finished.get(FinalJob(key)), Refitted) and key in self.keys:
                return key, done
        return None

    def judged(self, key: Key) -> dict[Split, Judged]:
        return {
            split: done
            for split in self.prepared.folds.splits
            if isinstance(done := self.finished[FoldJob(key.raw.fitted_as, split)], Judged)
        }

    def held_out(self, key: Key) -> list[list[tuple[Ints, HeldOut]]]:
        """By repeat, then fold: the rows, and what the model made of them."""
        repeats: list[list[tuple[Ints, HeldOut]]] = [[] for _ in range(self.prepared.plan.repeats)]
        for split, done in self.judged(key).items():
            rows = self.prepared.folds.held_out(split)
            repeats[split.repeat].append((rows, done.held_out[str(key.fitted_as)]))
        return repeats

    @cached_property
    def predictions(self) -> Predictions:
        cohort, folds = self.prepared.cohort, self.prepared.folds
        rows = folds.judged
        return Predictions(
            outcome=cohort.target.event[rows],
            patient=cohort.patient[rows],
            models={str(key): self._predicted(key) for key in self.keys},
            fold=folds.of_row[:, rows] + 1,
            site=None if cohort.site is None else cohort.site[rows],
            subgroups={name: levels[rows] for name, levels in cohort.subgroups.items()},
        )

    def table(self) -> pd.DataFrame:
        """The rows of predictions.csv."""
        cohort, rows, repeats = (
            self.prepared.cohort,
            self.prepared.folds.judged,
            self.prepared.plan.repeats,
        )
        table = pd.DataFrame(
            {
                "row": np.tile(cohort.row[rows], repeats),
                "repeat": np.repeat(np.arange(repeats) + 1, len(rows)),
                "fold": np.ravel(self.prepared.folds.of_row[:, rows] + 1),
                "outcome": np.tile(cohort.target.event[rows], repeats),
            }
            | {key: model.risk.ravel() for key, model in self.predictions.models.items()}
        )
        if cohort.ids is not None:
            name = cohort.schema.id
            table.insert(
                1, f"id:{name}" if name in table else name, np.tile(cohort.ids[rows], repeats)
            )
        return table

    def seed_runs(self, key: Key) -> dict[int, tuple[Floats, Floats]]:
        """Risks and thresholds by row, for each stability seed that finished in every fold."""
        folds, runs = self.prepared.folds, {}
        splits = [split for split in folds.splits if split.repeat == 0]
        for seed in self.prepared.plan.stability_seeds:
            done = {split: self.finished[SeedJob(key.fitted_as, split, seed)] for split in splits}
            parts = [(folds.held_out(s), d) for s, d in done.items() if isinstance(d, Risks)]
            if len(parts) == len(splits):
                runs[seed] = self._by_row([(rows, d.risk, d.threshold) for rows, d in parts])
        return runs

    def refits(self, key: Key) -> dict[int, Risks]:
        return {
            number: done
            for number in range(self.prepared.plan.refits)
            if isinstance(done := self.finished[BootstrapJob(key, number)], Risks)
        }

    def _predicted(self, key: Key) -> Predicted:
        plan, repeats = self.prepared.plan, self.held_out(key)
        by_repeat = [
            self._by_row([(rows, fold.summary.risk, fold.summary.threshold) for rows, fold in each])
            for each in repeats
        ]
        risk, row_threshold = np.stack(by_repeat, axis=1)
        if plan.threshold is not None:
            return Predicted(risk, plan.threshold)
        if plan.sensitivity or plan.specificity or plan.design == "holdout":
            quoted = np.mean([fold.summary.threshold for each in repeats for _, fold in each])
        else:
            quoted = self.prepared.cohort.target.event.mean()
        return Predicted(risk, float(quoted), row_threshold)

    def _by_row(self, folds: Sequence[tuple[Ints, Floats, float]]) -> tuple[Floats, Floats]:
        """One repeat's risks and thresholds, for the judged rows in file order."""
        risk, threshold = np.empty((2, len(self.prepared.cohort.target)))
        for rows, fold_risk, fold_threshold in folds:
            risk[rows], threshold[rows] = fold_risk, fold_threshold
        judged = self.prepared.folds.judged
        return risk[judged], threshold[judged]
