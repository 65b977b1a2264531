"""Out-of-sample predictions become evidence."""

from collections.abc import Sequence
from hashlib import sha256

import numpy as np

from posterisk.evidence.comparisons import compare
from posterisk.evidence.findings import BASELINES, design_findings, model_findings
from posterisk.evidence.groups import partition
from posterisk.evidence.performance import Judged, Setting, judge
from posterisk.evidence.predictions import Predictions
from posterisk.evidence.rebalancing import rebalancing
from posterisk.evidence.records import Assessed, Evidence
from posterisk.evidence.sample import Sample
from posterisk.stats.inputs import binary, patient_codes
from posterisk.stats.resampling import Resamples


def assess(
    predictions: Predictions,
    *,
    seed: int,
    references: Sequence[str] = BASELINES,
    focus: str | None = None,
    sites_held_out: bool = False,
    resamples: int = 2000,
) -> Evidence:
    """Judge each model, and compare each with the references and `focus` with each.

    The findings speak of `focus`, or of every model when there is none.
    """
    y = binary(predictions.outcome)
    patient = patient_codes(predictions.patient, len(y))
    by = Resamples(patient, resamples, np.random.default_rng(seed))
    setting = Setting(
        resamples=by,
        classes=by.totals(y.astype(np.int64), 2),
        folds=[] if predictions.fold is None else [partition(each) for each in predictions.fold],
        sites={} if predictions.site is None else partition(predictions.site),
        subgroups={name: partition(labels) for name, labels in predictions.subgroups.items()},
        sites_held_out=sites_held_out,
    )

    distinct: dict[tuple[bytes, float], Judged] = {}
    judged = {}
    for key, model in predictions.models.items():
        risk = np.ascontiguousarray(model.risk, dtype=float)
        applied = model.threshold if model.row_threshold is None else model.row_threshold
        sample = Sample(y, patient, risk, model.threshold, np.broadcast_to(applied, risk.shape))
        content = sha256(risk.tobytes() + sample.row_threshold.tobytes()).digest(), model.threshold
        if content not in distinct:
            distinct[content] = judge(sample, setting)
        judged[key] = distinct[content]

    focus = focus if focus in judged else None
    evidence = Evidence(
        assessed=Assessed(
            rows=len(y),
            events=int(y.sum()),
            patients=int(patient.max()) + 1,
            repeats=max((len(model.risk) for model in predictions.models.values()), default=1),
            resamples=resamples,
            unusable_resamples=int(np.sum(~setting.classes.all(axis=0))),
            sites_held_out=sites_held_out,
        ),
        models={key: each.performance for key, each in judged.items()},
        comparisons=compare(_pairs(list(judged), references, focus), judged, setting),
        rebalancing=rebalancing(judged),
        findings=(),
    )
    cases, controls = (np.count_nonzero(np.bincount(patient[rows])) for rows in (y, ~y))
    findings = (
        *model_findings(evidence, focus, references),
        *design_findings(evidence, int(min(cases, controls))),
    )
    return evidence.model_copy(update={"findings": findings})


def _pairs(keys: list[str], references: Sequence[str], focus: str | None) -> list[tuple[str, str]]:
    """Each pair once, as (model, reference). Of two references, the earlier is the model."""
    present = [reference for reference in references if reference in keys]
    pairs = [
        (key, reference)
        for rank, reference in enumerate(present)
        for key in keys
        if key not in present[rank:]
    ]
    if focus is not None and focus not in present:
        pairs += [(focus, key) for key in keys if key != focus and key not in present]
    return pairs
