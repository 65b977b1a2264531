"""Whether chains agree: split R-hat and effective sample size.

Arrays are shaped (chain, draw, quantity).
"""

import numpy as np

from posterisk.core.findings import Finding, Status
from posterisk.core.records import Floats
from posterisk.models.diagnostics import Mixing

HIGHEST_R_HAT = 1.1
FEWEST_EFFECTIVE_DRAWS = 20


def _halves(draws: Floats) -> Floats:
    half = draws.shape[1] // 2
    return np.concatenate([draws[:, :half], draws[:, -half:]])


def _variances(chains: Floats) -> tuple[Floats, Floats]:
    """Within chains, and pooled over them."""
    within = chains.var(axis=1, ddof=1).mean(axis=0)
    # Chains that never move would otherwise divide by zero.
    within = within.clip(1e-24)
    return within, within * (1 - 1 / chains.shape[1]) + chains.mean(axis=1).var(axis=0, ddof=1)


def r_hat(draws: Floats) -> Floats:
    within, pooled = _variances(_halves(draws))
    return np.sqrt(pooled / within)


def effective_draws(draws: Floats) -> Floats:
    """Autocorrelations are summed in pairs, while the pairs are positive and falling."""
    chains = _halves(draws)
    count, length, _ = chains.shape
    within, pooled = _variances(chains)
    spectrum = np.fft.rfft(chains - chains.mean(axis=1, keepdims=True), 2 * length, axis=1)
    covariance = np.fft.irfft(np.abs(spectrum) ** 2, axis=1)[:, :length].mean(axis=0) / length
    correlation = 1 - (within - covariance) / pooled
    correlation[0] = 1
    pairs = correlation[0 : length - 1 : 2] + correlation[1:length:2]
    time = 2 * np.minimum.accumulate(pairs).clip(0).sum(axis=0) - 1
    return np.asarray(count * length / np.maximum(time, 1 / np.log10(count * length)))


def mixing_of(log_odds: Floats, chains: int, *, lengthened: bool) -> Mixing:
    """Medians over patients, from (draw, patient) with one chain's draws after another's."""
    draws = log_odds.reshape(chains, -1, log_odds.shape[1])
    return Mixing(
        r_hat=np.median(r_hat(draws)),
        effective_draws=np.median(effective_draws(draws)),
        lengthened=lengthened,
    )


def is_poor(mixing: Mixing) -> bool:
    return mixing.r_hat > HIGHEST_R_HAT or mixing.effective_draws < FEWEST_EFFECTIVE_DRAWS


def findings_of(mixing: Mixing, steps: int) -> tuple[Finding, ...]:
    if not is_poor(mixing):
        return ()
    finding = Finding(
        code="poor-mixing",
        status=Status.CONCERN,
        message=f"The sampler mixed poorly, even in a run of twice the length (R-hat "
        f"{mixing.r_hat:.2f}, {mixing.effective_draws:.0f} effective draws). Risks and their "
        "limits will vary with the seed.",
        repair=f"Raise the `steps` setting of `bayes`, say to {4 * steps}.",
    )
    return (finding,)
