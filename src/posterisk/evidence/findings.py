"""What the evidence means, in words. No message quotes a count that could be small."""

from collections.abc import Iterator, Sequence

from posterisk.core.estimates import Estimate
from posterisk.core.findings import Finding, Status
from posterisk.evidence.rebalancing import is_rebalanced
from posterisk.evidence.records import Evidence, Performance, Verdict
from posterisk.models.keys import Key
from posterisk.stats import validation_size

_BASELINE_NAMES = {"logistic": "logistic regression", "single": "the best single predictor"}
BASELINES = tuple(_BASELINE_NAMES)

_ENOUGH_EVENTS = 100
_ENOUGH_IN_A_GROUP = 10
# With many rows any departure is significant, so a concern also needs one that matters.
_NEGLIGIBLE_SHIFT, _NEGLIGIBLE_SLOPE, _NEGLIGIBLE_ICI = 0.1, 0.1, 0.01
_POOLING_GAP = 0.02


def model_findings(
    evidence: Evidence, focus: str | None, references: Sequence[str]
) -> Iterator[Finding]:
    for key in [focus] if focus else evidence.models:
        performance = evidence.models[key]
        yield _calibration(key, performance)
        yield _utility(key, performance)
        yield from _ranking(key, performance)
        for baseline in BASELINES:
            if baseline in references and key not in (baseline, "single"):
                yield _gain(evidence, key, baseline)
    inflated = [
        key
        for key, performance in evidence.models.items()
        if is_rebalanced(Key.parse(key))
        and _departure(performance.calibration_in_the_large, 0, _NEGLIGIBLE_SHIFT) < 0
    ]
    if inflated:
        yield _concern(
            "rebalanced-risks",
            f"After rebalancing, the outputs of {_some(inflated)} are too high to read as risks.",
            "Use a recalibrated output, or move the unweighted model's threshold.",
        )
    if clipped := [key for key, each in evidence.models.items() if each.clipped_rows]:
        yield Finding(
            code="clipped-risks",
            status=Status.CONCERN if focus is None or focus in clipped else Status.PASS,
            message=f"Some risks of {_some(clipped)} are 0 or 1, or within 1e-15 of them. Every "
            "row is kept, at that distance, and log loss and the calibration slope depend on it.",
        )


def design_findings(evidence: Evidence, rarer_class: int) -> Iterator[Finding]:
    """`rarer_class` counts the patients with the rarer outcome."""
    assessed = evidence.assessed
    yield _size(assessed.patients, assessed.events / assessed.rows, rarer_class)
    if assessed.unusable_resamples:
        yield _concern(
            "unusable-resamples",
            f"{assessed.unusable_resamples:,} of {assessed.resamples:,} resamples held one class, "
            "and are left out of the intervals that need both.",
        )
    if assessed.patients < assessed.rows:
        message = "Patients have several rows, so every interval and test counts patients."
        yield Finding(code="patient-level-intervals", status=Status.PASS, message=message)
    any_model = next(iter(evidence.models.values()), None)
    if any_model is None:
        return
    if any_model.folds:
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
        for name, groups in [*any_model.subgroups.items(), ("site", any_model.sites)]
        for group in groups
        if group.rows is not None and group.events is not None
        if min(group.events, group.rows - group.events) < _ENOUGH_IN_A_GROUP
    ]
    if sparse:
        yield _concern(
            "sparse-groups",
            f"Some groups by {_some(list(dict.fromkeys(sparse)))} have under "
            f"{_ENOUGH_IN_A_GROUP} rows with one of the outcomes, so their figures are unreliable.",
        )


def _concern(code: str, message: str, repair: str | None = None) -> Finding:
    return Finding(code=code, status=Status.CONCERN, message=message, repair=repair)


def _some(names: list[str]) -> str:
    return ", ".join(names[:4]) + (f" and {len(names) - 4} more" if len(names) > 4 else "")


def _quoted(value: Estimate, digits: int = 2) -> str:
    limits = "" if value.low is None else f" ({value.low:.{digits}f} to {value.high:.{digits}f})"
    return "not estimable" if value.estimate is None else f"{value.estimate:.{digits}f}{limits}"


def _departure(value: Estimate, ideal: float, negligible: float = 0) -> int:
    """+1 or -1 when the interval excludes the ideal and the gap matters; otherwise 0."""
    if value.estimate is None or value.low is None or value.high is None:
        return 0
    if abs(value.estimate - ideal) <= negligible:
        return 0
    return (value.low > ideal) - (value.high < ideal)


def _calibration(key: str, performance: Performance) -> Finding:
    shift = performance.headline("calibration_in_the_large")
    slope = performance.headline("calibration_slope")
    faults = []
    if direction := _departure(shift, 0, _NEGLIGIBLE_SHIFT):
        faults.append("too low on average" if direction > 0 else "too high on average")
    if direction := _departure(slope, 1, _NEGLIGIBLE_SLOPE):
        faults.append("too close together" if direction > 0 else "too extreme")
    if not faults and _departure(performance.ici, 0, _NEGLIGIBLE_ICI):
        faults.append(f"off the diagonal, with an ICI of {_quoted(performance.ici, 3)}")
    if performance.sites_held_out:
        shifts = [site.calibration_in_the_large for site in performance.sites]
        spread = performance.across_sites["calibration_in_the_large"]
        if (spread.i_squared or 0) > 0.5 and any(_departure(each, 0, 0.5) for each in shifts):
            faults.append("well off at some held-out sites")
    figures = f"calibration in the large {_quoted(shift)}, slope {_quoted(slope)}"
    if faults:
        message = f"The risks of {key} are {' and '.join(faults)}: {figures}."
        return _concern("calibration", message, "Recalibrate them before they guide decisions.")
    if unknown := [each.reason for each in (slope, shift) if each.low is None]:
        message = f"The calibration of {key} could not be judged. {unknown[0]}"
        return Finding(code="calibration", status=Status.NOT_ASSESSED, message=message)
    message = f"No clear miscalibration was found in {key}: {figures}."
    return Finding(code="calibration", status=Status.PASS, message=message)


def _utility(key: str, performance: Performance) -> Finding:
    if performance.sites_held_out:
        return _utility_by_site(key, performance)
    direction = _departure(performance.net_benefit_gain, 0)
    relation = {1: "more", 0: "no clearly greater", -1: "less"}[direction]
    return Finding(
        code="net-benefit",
        status=Status.PASS if direction > 0 else Status.CONCERN,
        message=f"At a threshold of {performance.threshold:.3g}, {key} has {relation} net benefit "
        "than the better of treating everyone and treating no one.",
    )


def _utility_by_site(key: str, performance: Performance) -> Finding:
    """Pooled, a model would gain merely by telling high-risk sites from low-risk ones."""
    directions = [_departure(site.net_benefit_gain, 0) for site in performance.sites]
    gains, losses, sites = directions.count(1), directions.count(-1), len(directions)
    status = Status.PASS if gains > sites / 2 else Status.NOT_ASSESSED
    return Finding(
        code="net-benefit",
        status=Status.CONCERN if losses else status,
        message=f"At a threshold of {performance.threshold:.3g}, {key} has clearly more net "
        f"benefit than the better of treating everyone and no one at {gains or 'none'} of {sites} "
        f"held-out sites, and clearly less at {losses or 'none'}.",
    )


def _ranking(key: str, performance: Performance) -> Iterator[Finding]:
    auc = performance.headline("auc")
    if _departure(auc, 0.5) < 0:
        yield _concern(
            "reversed-risks",
            f"{key} ranks patients worse than chance: AUC {_quoted(auc)}.",
            "Check that the event is the outcome that the risks are of.",
        )
    within = performance.fold_auc.estimate if performance.fold_auc else None
    if performance.sites_held_out or within is None or auc.estimate is None:
        return
    if abs(within - auc.estimate) > _POOLING_GAP:
        yield _concern(
            "pooled-folds",
            f"The AUC of {key} is {auc.estimate:.3f} over all rows but {within:.3f} within folds. "
            "Pooling also ranks rows scored by different fits, and these fits disagree.",
        )


def _gain(evidence: Evidence, key: str, baseline: str) -> Finding:
    code, name = f"gain-over-{baseline}", _BASELINE_NAMES[baseline]
    pair = (key, baseline)
    found = next((c for c in evidence.comparisons if (c.model, c.reference) == pair), None)
    if found is None or found.verdict is Verdict.NOT_ASSESSED:
        why = found.log_loss_test.reason if found else f"There are no predictions of {baseline}."
        message = f"{key} was not compared with {name}. {why}"
        return Finding(code=code, status=Status.NOT_ASSESSED, message=message)
    relation = {
        Verdict.BETTER: "beats",
        Verdict.WORSE: "does worse than",
        Verdict.INDISTINGUISHABLE: "cannot be told apart from",
    }[found.verdict]
    p = found.log_loss_test.adjusted or 0.0
    message = f"On log loss, {key} {relation} {name} "
    message += f"(Holm-corrected p {'< 0.001' if p < 0.001 else f'= {p:.3f}'})."
    if found.verdict is Verdict.BETTER:
        return Finding(code=code, status=Status.PASS, message=message)
    return _concern(code, message, "Consider reporting and using the simpler model.")


def _size(patients: int, event_rate: float, rarer_class: int) -> Finding:
    code = "validation-size"
    if rarer_class == 0:
        return _concern(code, "Every row has the same outcome, so little can be estimated.")
    needed = validation_size(event_rate)
    message = (
        f"Performance was measured on {patients:,} patients; Riley's criterion for an O:E interval "
        f"0.2 wide asks for {needed:,}."
    )
    if rarer_class < _ENOUGH_EVENTS:
        message += f" Fewer than {_ENOUGH_EVENTS} of them have the rarer outcome."
    if rarer_class < _ENOUGH_EVENTS or patients < needed:
        return _concern(code, message, "Read the intervals, not the point estimates.")
    return Finding(code=code, status=Status.PASS, message=message)
