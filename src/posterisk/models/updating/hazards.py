"""Update a model of hazards to a new cohort: its baseline, and the slope of its predictor."""

from dataclasses import replace

import numpy as np
import scipy

from posterisk.cohort.target import TimeToEvent, sampling_weight
from posterisk.core.records import Floats, Ints
from posterisk.scoring.graph.heads import HazardHead
from posterisk.scoring.graph.posterior import FrozenPosterior
from posterisk.scoring.summary import summarise
from posterisk.stats.platt import MIN_SLOPE, stratified_sample
from posterisk.stats.scores import row_log_loss
from posterisk.stats.survival.follow_up import EVENT, FollowUp

_ROWS_FOR_BASELINE = 1000
_RISKS_FOR_BASELINE = 40_000
_LARGEST_SHIFT = 10.0  # of a log hazard
_MOST_ROWS = 4000  # of each outcome
_RISKS_IN_THE_SEARCH, _FEWEST_DRAWS = 16_000, 4
_ROWS_FOR_CENTRE = 500
_BOUNDS = ((-10.0, 10.0), (MIN_SLOPE, 10.0))


def _hazards_of(posterior: FrozenPosterior) -> HazardHead:
    if not isinstance(posterior.head, HazardHead):
        raise ValueError("Only a model of hazards has a baseline.")
    return posterior.head


def updated_baseline(
    posterior: FrozenPosterior,
    values: Floats,
    target: TimeToEvent,
    patient: Ints,
    risk: Floats | None = None,
) -> FrozenPosterior:
    """Scale each cause's hazard so that the mean risks are the observed ones at each horizon.

    The curve keeps its shape between horizons, and the last factor holds for all later times.
    `risk` need only put the rows in about the order of the model's risks, which it is by default.
    """
    head = _hazards_of(posterior)
    posterior.at(max(target.horizons))  # which refuses a time that the model does not reach
    target.follow_up(patient).require_horizon()
    follow_ups = [target.follow_up(patient, horizon) for horizon in sorted(set(target.horizons))]
    follow_ups = [each for each in follow_ups if each.reaches_horizon.any()]
    head = _split_at_horizons(head, target.horizons, competes=follow_ups[-1].competes)
    # A systematic sample in order of risk gives the cohort's mean risk almost exactly.
    risk = summarise(posterior, values, threshold=0.5).risk if risk is None else risk
    chosen, weight = np.argsort(risk), sampling_weight(target)
    if len(target) > _ROWS_FOR_BASELINE or np.ptp(weight):
        steps = (np.arange(_ROWS_FOR_BASELINE) + 0.5) * weight.sum() / _ROWS_FOR_BASELINE
        chosen = chosen[np.searchsorted(weight[chosen].cumsum(), steps, "right")]
    outputs, start = _subsampled(posterior.outputs(values[chosen])), 0.0
    for follow_up in follow_ups:
        head, start = _scaled_to(head, outputs, start, follow_up), follow_up.horizon
    return posterior.with_head(head)


def _subsampled(outputs: Floats) -> Floats:
    """Only the mean over draws and rows matters, so each draw takes its own systematic sample."""
    _, draws, rows = outputs.shape
    each = min(rows, -(-_RISKS_FOR_BASELINE // draws))
    places = (np.arange(each) + (np.arange(draws)[:, None] + 0.5) / draws) * rows / each
    return np.take_along_axis(outputs, places.astype(int)[None], axis=2)


def _split_at_horizons(
    head: HazardHead, horizons: tuple[float, ...], *, competes: bool
) -> HazardHead:
    """With an interval ending at each horizon, and a competing hazard if one is needed."""
    ends = np.union1d(head.ends, horizons)
    old = np.searchsorted(head.ends, ends)
    baseline, loadings, saturation = (
        part if part.shape[2] < len(head.ends) else part[:, :, old]
        for part in (head.baseline, head.loadings, head.saturation)
    )
    if competes and head.causes == 1:
        # The model knows nothing of who has this cause, so it is the same for everyone.
        baseline = np.hstack([baseline, np.full_like(baseline, 0.1 / ends[-1])])
        loadings, saturation = (
            np.hstack([loadings, 0 * loadings]),
            np.hstack([saturation, 0 * saturation]),
        )
    return HazardHead(ends, baseline, loadings, saturation, head.horizon)


def _scaled_to(head: HazardHead, outputs: Floats, start: float, follow_up: FollowUp) -> HazardHead:
    """Scale the hazards after `start`, to meet the observed risks by the follow-up's horizon."""
    causes = range(head.causes)

    def scaled(shifts: Floats) -> HazardHead:
        return replace(head, baseline=head.baseline * np.exp(shifts[:, None] * (head.ends > start)))

    def mean_risks(head: HazardHead, horizon: float) -> Floats:
        return np.array(
            [replace(head, horizon=horizon, cause=c).risk(outputs).mean() for c in causes]
        )

    before = mean_risks(head, start) if start else np.zeros(head.causes)
    observed = [follow_up.weighted().mean(follow_up.status == EVENT + c) for c in causes]
    half_an_event = 0.5 * follow_up.weight[follow_up.weight > 0].min() / follow_up.weight.sum()
    # A stretch without events is taken to have had half of one, so that its hazard is not zero.
    wanted = np.log(np.maximum(observed - before, half_an_event))

    def misfit(shifts: Floats) -> Floats:
        rise = mean_risks(scaled(shifts), follow_up.horizon) - before
        return np.asarray(np.log(rise.clip(1e-300)) - wanted)

    bounds = -_LARGEST_SHIFT, _LARGEST_SHIFT
    fit = scipy.optimize.least_squares(misfit, np.zeros(head.causes), bounds=bounds, xtol=1e-6)
    return scaled(fit.x)


def updated_slope(
    posterior: FrozenPosterior,
    values: Floats,
    target: TimeToEvent,
    patient: Ints,
    risk: Floats,
    rng: np.random.Generator,
) -> tuple[FrozenPosterior, float]:
    """Multiply the event's log hazard ratios by a slope, and then update the baselines.

    The slope has the least log loss at the first horizon, with censoring weights. The search
    assumes that the baselines are already near the cohort's.
    """
    head = _hazards_of(posterior)
    observed = target.observed(patient)
    rows, weight = stratified_sample(target.event, observed.weight, _MOST_ROWS, rng)
    centre = posterior.outputs(values[:: -(-len(values) // _ROWS_FOR_CENTRE)]).mean(axis=2)
    count = min(posterior.draws, max(_FEWEST_DRAWS, _RISKS_IN_THE_SEARCH // len(rows)))
    draws = np.linspace(0, posterior.draws - 1, count).astype(np.int64)
    outputs = posterior.take(draws).outputs(values[rows])
    few = replace(head.take(draws), horizon=target.horizons[0])

    def loss(line: Floats) -> float:
        tried = _with_slope(few, centre[:, draws], *line).risk(outputs).mean(axis=0)
        return float(np.average(row_log_loss(observed.event[rows], tried), weights=weight))

    shift, slope = scipy.optimize.minimize(
        loss, [0.0, 1.0], bounds=_BOUNDS, options={"ftol": 1e-7}
    ).x
    rescaled = posterior.with_head(_with_slope(head, centre, shift, slope))
    return updated_baseline(rescaled, values, target, patient, risk), float(slope)


def _with_slope(head: HazardHead, centre: Floats, shift: float, slope: float) -> HazardHead:
    """Rescale about each draw's average patient, so that this patient's hazard is unchanged."""
    is_event = (np.arange(head.causes) == 0)[:, None]
    slopes = np.where(is_event, slope, 1.0)
    average = np.sum(head.loadings * centre.T[:, None, None, :], axis=3)
    held = np.exp((1 - slopes) * average)
    return replace(
        head,
        baseline=head.baseline * held * np.exp(shift * is_event),
        loadings=head.loadings * slopes[..., None],
        saturation=head.saturation * held if head.saturation.any() else head.saturation,
    )
