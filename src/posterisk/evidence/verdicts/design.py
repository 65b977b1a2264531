"""Can the figures be trusted? Findings on the size and design of the evaluation."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from posterisk.cohort.cohort import Cohort
from posterisk.cohort.columns.names import names_a_centre
from posterisk.core import numbers
from posterisk.core.findings import Finding, Status
from posterisk.core.phrases import phrase
from posterisk.core.wording import listed, when
from posterisk.evidence.assess import Evidence
from posterisk.evidence.groups import classes_of
from posterisk.evidence.performance import Performance
from posterisk.evidence.rebalancing import is_rebalanced
from posterisk.evidence.verdicts.calibration import level_fault, not_ruled_out
from posterisk.models.keys import Key
from posterisk.stats.observed import Observed

PRECISION, NEW_SITE = "validation-size", "new-site"
_ENOUGH_EVENTS = 100
_ENOUGH_IN_A_GROUP = 10
_POOLING_GAP = 0.02
MOST_SITES = 200  # that can be held out in turn


def design_findings(evidence: Evidence, observed: Observed) -> Iterator[Finding]:
    assessed, model = evidence.assessed, evidence.models[evidence.focus]
    if not model.ranks_only:
        yield _precision(model, observed)
    if assessed.unusable_resamples:
        yield Finding(
            code="unusable-resamples",
            status=Status.CONCERN,
            message=f"{assessed.unusable_resamples:,} of {assessed.resamples:,} resamples held one "
            "class, and are left out of the intervals that need both.",
        )
    if assessed.patients < assessed.rows:
        message = "Patients have several rows, so every interval and test counts patients."
        yield Finding(code="patient-level-intervals", status=Status.PASS, message=message)
    if model.folds:
        yield Finding(
            code="refitting-variance",
            status=Status.NOT_ASSESSED,
            message="Intervals and tests hold the fitted models fixed. They leave out the "
            "variance of refitting, so a close verdict could change with other training rows.",
        )
    if assessed.sites_held_out:
        yield Finding(
            code="sites-summarised",
            status=Status.PASS,
            message="Each site was held out in turn. Pooling them would credit a model with the "
            "differences between sites, so headlines and verdicts are random-effects summaries.",
        )
    sparse = [
        name
        for name, groups in [*model.subgroups.items(), ("site", model.sites)]
        if any(min(classes_of(group)[:2]) < _ENOUGH_IN_A_GROUP for group in groups)
    ]
    if sparse:
        yield Finding(
            code="sparse-groups",
            status=Status.CONCERN,
            message=f"Some groups by {listed(sparse, most=4)} have under {_ENOUGH_IN_A_GROUP} rows "
            "with one of the outcomes, so their figures are unreliable.",
        )


def ranking_findings(key: str, model: Performance) -> Iterator[Finding]:
    auc = model.headline("auc")
    if auc.side_of(0.5) < 0:
        yield Finding(
            code="reversed-risks",
            subject=key,
            status=Status.CONCERN,
            message=f"{key} ranks patients worse than chance: AUC "
            f"{numbers.with_limits(auc, numbers.two)}.",
            repair="Check that the event is the outcome that the risks are of.",
        )
    within = model.fold_auc.estimate if model.fold_auc else None
    if model.sites_held_out or within is None or auc.estimate is None:
        return
    if abs(within - auc.estimate) > _POOLING_GAP:
        yield Finding(
            code="pooled-folds",
            subject=key,
            status=Status.CONCERN,
            message=f"The AUC of {key} is {auc.estimate:.3f} over all rows but {within:.3f} within "
            "folds. Pooling also ranks rows scored by different fits, and these fits disagree.",
        )


def output_findings(evidence: Evidence, subjects: list[str]) -> Iterator[Finding]:
    """Outputs that cannot be read as risks."""
    models = evidence.models.items()
    if high := [
        k
        for k, each in models
        if is_rebalanced(Key.parse(k)) and level_fault(each, 1, each.rests_on_clipping) < 0
    ]:
        yield Finding(
            code="rebalanced-risks",
            status=Status.CONCERN,
            message=f"After rebalancing, the outputs of {listed(high, most=4)} are too high to "
            "read as risks.",
            repair="Use a recalibrated output, or move the unweighted model's threshold.",
        )
    if clipped := [key for key, each in models if each.clipped_rows]:
        was_wrong = any(evidence.models[key].rests_on_clipping for key in subjects)
        yield Finding(
            code="clipped-risks",
            status=Status.CONCERN if set(subjects) & set(clipped) else Status.PASS,
            is_minor=not was_wrong,
            message=f"Some risks of {listed(clipped, most=4)} are 0 or 1, or within 1e-15 of them. "
            "Every row is kept, at that distance. Where one was wrong, log loss and the slope rest "
            "on that choice, so verdicts use the Brier score and the O:E ratio.",
        )


def sites_not_held_out(cohort: Cohort) -> Iterator[Finding]:
    """A design that mixes the sites cannot show how the model does at a new one."""
    finding = partial(Finding, code=NEW_SITE)
    if cohort.site is not None and 2 <= len(set(cohort.site)) <= MOST_SITES:
        said = (
            "Every site gave patients to both training and testing, so none was new to the model."
        )
        advice = phrase("Hold out each site in turn, with {design}.", design="sites")
        yield finding(status=Status.CONCERN, message=said, repair=advice)
    elif cohort.site is None:
        names = [p.name for p in cohort.schema.predictors if names_a_centre(p.name, p.label)]
        for name in names[:1]:
            said = f"{name!r} is a predictor, but is named like the patients' centre."
            repair = "If {!r} is the centre, hold out each in turn, with {site} {design}."
            advice = phrase(repair, name, site=name, design="sites")
            yield finding(status=Status.NOT_ASSESSED, message=said, repair=advice, columns=(name,))


def _precision(model: Performance, observed: Observed) -> Finding:
    """Judged by the intervals. Riley's size only serves to plan an external validation."""
    finding = partial(Finding, code=PRECISION)
    if not observed.minority_class_size:
        message = "Every row has the same outcome, so little can be estimated."
        return finding(status=Status.CONCERN, message=message)
    worth = effective_size(observed)
    # With few censored, the difference would give away their hidden number.
    is_shown = worth != observed.units and not observed.counts_censored
    weighted = when(is_shown, f", worth {worth:,} once weighted")
    measured = f"Performance was measured on {observed.units:,} patients{weighted}"
    if observed.minority_class_size < _ENOUGH_EVENTS:
        doubt = f"Fewer than {_ENOUGH_EVENTS} have the rarer outcome, too few to confirm the risks."
    elif room := not_ruled_out(model):
        doubt = f"The intervals leave room for a material error in the risks, {listed(room)}."
    else:
        message = f"{measured}. The intervals rule out errors in the risks that would matter."
        return finding(status=Status.PASS, message=message)
    repair = "Read the intervals, not the point estimates, and test it on more patients."
    return finding(status=Status.CONCERN, message=f"{measured}. {doubt}", repair=repair)


def effective_size(observed: Observed) -> int:
    """The number of patients of known outcome, drawn at random, that would be as precise."""
    weight, variance = observed.weight / observed.weight.mean(), observed.rate * (1 - observed.rate)
    # Without sampling it is Kish's size. Sampling the rarer outcome more often adds information.
    spread = (observed.event - observed.rate) ** 2 / variance if observed.sampling else 1.0
    return round(observed.units / float(np.mean(weight**2 * spread)))
