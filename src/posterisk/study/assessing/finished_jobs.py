"""Finished jobs, put back together by key and by row."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean
from typing import Any, final

import numpy as np

from posterisk.core.estimates import NotEstimable
from posterisk.core.findings import Finding, Status
from posterisk.core.records import Ints
from posterisk.evidence.contrasts import Question
from posterisk.evidence.predictions import AssessedRows, Repeat, in_file_order
from posterisk.evidence.presentation.equation import Equation
from posterisk.models.keys import Key
from posterisk.stats.forecast import Forecast
from posterisk.study.assessing.compared_scores import ComparedScore
from posterisk.study.jobs.all_rows import AllRowsJob, FinalJob, presented_keys
from posterisk.study.jobs.base import AnyJob
from posterisk.study.jobs.folds import BootstrapJob, SeedJob, fold_job
from posterisk.study.jobs.results import (
    Failure,
    FinalFit,
    FoldResult,
    Presentations,
    RefitRisks,
    SizePath,
)
from posterisk.study.jobs.rivals import added_questions, base_keys
from posterisk.study.jobs.size_path import SHORT, size_path_jobs
from posterisk.study.jobs.visit_rivals import visit_keys
from posterisk.study.planning.preparation import Prepared
from posterisk.study.planning.splits import Split


@final
@dataclass(frozen=True)
class FinishedJobs:
    prepared: Prepared
    by_job: dict[AnyJob, Any]  # each job's result, or its `Failure`

    @cached_property
    def failed(self) -> dict[Key, str]:
        """Why each model failed. One failed fold is enough, since the rest would flatter it."""
        reasons: dict[Key, str] = {}
        for key in (*self.prepared.plan.keys, *base_keys(self.prepared.plan)):
            for split in self.prepared.folds.splits:
                done = self.by_job[fold_job(key, split)]
                if isinstance(done, Failure):
                    reasons.setdefault(key, done.reason)
        for job in size_path_jobs(self.prepared.plan, self.prepared.folds):
            if isinstance(self.by_job[job], Failure):
                reasons.setdefault(job.key, self.by_job[job].reason)
        for key, by_split in self._score_risks.items():
            if isinstance(by_split, Failure):
                reasons[key] = by_split.reason
        return reasons

    @cached_property
    def scores(self) -> list[ComparedScore]:
        cohort = self.prepared.cohort
        return [ComparedScore.of(name, cohort) for name in cohort.scores]

    @cached_property
    def _score_risks(self) -> dict[Key, dict[Split, dict[str, RefitRisks]] | Failure]:
        """Each score's risks by split and form. A recalibration is too quick to need a job."""
        folds, plan = self.prepared.folds, self.prepared.plan
        risks: dict[Key, dict[Split, dict[str, RefitRisks]] | Failure] = {}
        for score in self.scores:
            values = self.prepared.cohort.scores[score.name].values
            try:
                risks[score.key] = {
                    split: score.predict(folds.training(split), values[folds.held_out(split)], plan)
                    for split in folds.splits
                }
            except NotEstimable as error:
                risks[score.key] = Failure(str(error))
        return risks

    def questions(self, focus: str) -> list[Question]:
        """Every planned question, including those that cannot be answered."""
        given, rows = self.prepared.cohort.scores, self.prepared.folds.judged
        of_scores = (
            each.question(focus, self.tested.observed, given[each.name].values[rows])
            for each in self.scores
        )
        return [*added_questions(self.prepared.plan), *of_scores]

    @property
    def keys(self) -> list[Key]:
        return [key for key in self.prepared.plan.keys if key not in self.failed]

    @property
    def saved(self) -> tuple[Key, FinalFit] | None:
        for key in self.prepared.plan.save_candidates:
            done = self.by_job.get(FinalJob(key))
            if isinstance(done, FinalFit) and key in self.keys:
                return key, done
        return None

    @property
    def presentations(self) -> Presentations:
        """The equations and points cards, the saved model's first. Empty if none was saved."""
        found = Presentations({}, {}, {})
        if self.saved is None:
            return found
        for key in presented_keys(self.prepared.plan, self.saved[0]):
            done = self.by_job[AllRowsJob(key.raw)]
            if isinstance(done, Failure):
                message = f"{key} could not be written out: {done.reason}"
                found.findings[str(key)] = Finding(
                    code="no-equation", status=Status.NOT_ASSESSED, message=message
                )
            elif isinstance(done.presentations[key], Equation):
                found.equations[str(key)] = done.presentations[key]
            else:
                found.cards[str(key)] = done.presentations[key]
        return found

    @cached_property
    def tested(self) -> AssessedRows:
        plan = self.prepared.plan
        return AssessedRows.of(
            self.prepared.cohort,
            self.prepared.folds.judged,
            sites_held_out=plan.design == "sites",
            hide_small_counts=plan.hide_small_counts,
        )

    @cached_property
    def predictions(self) -> dict[str, list[Repeat]]:
        return {str(key): self._repeats(key) for key in self.keys}

    @cached_property
    def rivals(self) -> dict[str, list[Repeat]]:
        """The predictions of the base models and existing scores, for the planned contrasts."""
        splits = self.prepared.folds.splits
        risks = {
            str(key): {at: self.by_job[fold_job(key, at)][key.recalibration] for at in splits}
            for key in base_keys(self.prepared.plan)
            if key not in self.failed and key.untagged not in self.failed
        }
        for score in self.scores:
            by_split = self._score_risks[score.key]
            if not isinstance(by_split, Failure):
                risks |= {key: {at: by_split[at][key] for at in splits} for key in score.forms}
        repeats = range(self.prepared.plan.repeats)
        return {key: [self._rival(fits, at) for at in repeats] for key, fits in risks.items()}

    def visit_rivals(self) -> dict[Key, list[Repeat] | str]:
        """Each one's predictions, or why a fold failed."""
        found: dict[Key, list[Repeat] | str] = {}
        for key in visit_keys(self.prepared.cohort, self.prepared.plan):
            done = {at: self.by_job[fold_job(key, at)] for at in self.prepared.folds.splits}
            if failures := [each for each in done.values() if isinstance(each, Failure)]:
                found[key] = failures[0].reason
            elif key.untagged in self.keys:
                fits = {at: risks[None] for at, risks in done.items()}
                found[key] = [self._rival(fits, at) for at in range(self.prepared.plan.repeats)]
        return found

    def folds(self, key: Key) -> dict[Split, FoldResult]:
        return {
            split: done
            for split in self.prepared.folds.splits
            if isinstance(done := self.by_job[fold_job(key, split)], FoldResult)
        }

    def seed_runs(self, key: Key) -> dict[int, Forecast]:
        """The out-of-sample forecast of each stability seed that finished in every fold."""
        runs = {}
        splits = [split for split in self.prepared.folds.splits if split.repeat == 0]
        for seed in self.prepared.plan.stability_seeds:
            done = [self.by_job[SeedJob(key.fitted_as, split, seed)] for split in splits]
            fits = [each for each in done if isinstance(each, RefitRisks)]
            if len(fits) == len(splits):
                runs[seed] = self._joined(fits, 0, fmean(fit.threshold for fit in fits))
        return runs

    def refits(self, key: Key) -> dict[int, Forecast]:
        """Each successful bootstrap refit's forecast for the whole cohort, by sample number."""
        observed = self.prepared.cohort.target.observed(self.prepared.cohort.patient)
        return {
            number: Forecast(observed, done.risk, done.threshold)
            for number in range(self.prepared.plan.refits)
            if isinstance(done := self.by_job[BootstrapJob(key, number)], RefitRisks)
        }

    @property
    def size_paths(self) -> dict[Split, SizePath]:
        jobs = size_path_jobs(self.prepared.plan, self.prepared.folds)
        return {job.split: self.by_job[job] for job in jobs}

    def by_size(self) -> list[list[Forecast]]:
        """The short model at each size, in each repeat. Screening can end a fold's path early."""
        paths = self.size_paths

        def forecast(size: int, repeat: int) -> Forecast:
            risks = [path.risks[:size][-1] for at, path in paths.items() if at.repeat == repeat]
            risk = in_file_order(risks, self._fold_of_rows(repeat))
            return replace(self.predictions[str(SHORT)][repeat].forecast, risk=risk)

        sizes = range(1, 1 + max(len(path.risks) for path in paths.values()))
        return [[forecast(size, at) for at in range(self.prepared.plan.repeats)] for size in sizes]

    def _fold_of_rows(self, repeat: int) -> Ints:
        return np.asarray(self.prepared.folds.of_row[repeat, self.prepared.folds.judged])

    def _joined(self, fits: Sequence[RefitRisks], repeat: int, threshold: float) -> Forecast:
        fold = self._fold_of_rows(repeat)
        risk, cuts = in_file_order([fit.risk for fit in fits], fold), [f.threshold for f in fits]
        return Forecast(self.tested.observed, risk, threshold, np.array(cuts)[fold])

    def _threshold(self, of_fits: Iterable[float]) -> float:
        plan = self.prepared.plan
        is_chosen = plan.sensitivity or plan.specificity or plan.design == "holdout"
        return plan.threshold or (fmean(of_fits) if is_chosen else self.tested.observed.rate)

    def _rival(self, fits: Mapping[Split, RefitRisks], repeat: int) -> Repeat:
        threshold = self._threshold(fit.threshold for fit in fits.values())
        own = [fit for split, fit in fits.items() if split.repeat == repeat]
        return Repeat(self._joined(own, repeat, threshold), self._fold_of_rows(repeat))

    def _repeats(self, key: Key) -> list[Repeat]:
        plan, observed = self.prepared.plan, self.tested.observed
        fits = {split: done.held_out[str(key.fitted_as)] for split, done in self.folds(key).items()}
        threshold = self._threshold(fit.summary.threshold for fit in fits.values())
        return [
            Repeat.joined(
                [fit for split, fit in fits.items() if split.repeat == repeat],
                self._fold_of_rows(repeat),
                observed,
                threshold,
            )
            for repeat in range(plan.repeats)
        ]
