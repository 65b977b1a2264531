"""Permutation sampling for a patient with unknown values, which are filled afresh at every step."""

from typing import cast

import numpy as np

from posterisk.core.records import Floats, Ints
from posterisk.scoring.graph.posterior import FrozenPosterior
from posterisk.scoring.graph.threads import each
from posterisk.scoring.missing.unknown import Filled
from posterisk.scoring.missing.walks import Walks


def walked_values(filled: Filled, background: Floats, orders: Ints, patient: Floats) -> Floats:
    """Shapley values, shaped (fill, predictor). Fill i takes the orders of round i, in turn.

    `filled.blank_is_unknown` marks the patient's unknown values.
    """
    source, joint, count = cast(FrozenPosterior, filled.source), filled.joint, len(filled.fills)
    # Shaped (round, fill). Any spare places repeat the first fills, and are dropped at the end.
    places = np.arange(-(-count // len(orders)) * len(orders)).reshape(-1, len(orders)).T
    fills, unknown = places % count, np.flatnonzero(filled.blank_is_unknown)
    paired = source.paired(fills.ravel() % source.draws)
    rows = np.where(filled.blank_is_unknown, np.nan, np.vstack([background, patient]))
    starts = paired.known_sums(rows, np.broadcast_to(~filled.blank_is_unknown, rows.shape))
    terms = np.zeros((joint.predictors, *starts.shape))
    for predictor in np.flatnonzero(~filled.blank_is_unknown).tolist():
        paired.add_term(terms[predictor], None, predictor, rows[:, predictor, None])
    terms = terms.reshape(*terms.shape[:3], *fills.shape)
    rounds = np.arange(len(orders))

    def against(row: int) -> Floats:
        ends, gains = rows[[row, -1]], np.zeros((joint.predictors, *fills.shape))
        differs = (ends[0] != ends[1]) & ~np.isnan(ends).all(axis=0)
        forwards = orders[:, row][differs[orders[:, row]]].reshape(len(orders), -1)
        walks, changes = Walks(joint, ends, unknown), terms[:, -1] - terms[:, row]
        for order in (forwards, forwards[:, ::-1]):
            sums = np.empty((order.shape[1] + 1, *starts.shape[1:]))
            sums[0] = starts[row]
            for step, joining in enumerate(order.T):
                change = changes[joining, :, rounds].swapaxes(0, 1)
                sums[step + 1] = sums[step] + change.reshape(sums.shape[1:])
            drawn = walks.drawn(order, fills).reshape(len(walks.latents), len(sums), -1)
            latents = dict(zip(walks.latents.tolist(), drawn, strict=True))
            for predictor in unknown.tolist():
                own = [latents[at] for at in joint.latents_of(predictor)]
                paired.add_term(sums, None, predictor, joint.value(predictor, *own))
            risks = paired.risks(sums).T.reshape(len(sums), *fills.shape)
            gains[order.T, rounds] += np.diff(risks, axis=0)
        return gains

    total = np.sum(each(against, range(len(background))), axis=0) / (2 * len(background))
    return np.asarray(total.T.reshape(-1, joint.predictors)[:count])
