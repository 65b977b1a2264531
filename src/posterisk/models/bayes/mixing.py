"""Whether chains agree: split R-hat and effective sample size (Vehtari and others, 2021).

Arrays are shaped (chain, draw, quantity).
"""

import numpy as np

from posterisk.records import Floats


def _halves(draws: Floats) -> Floats:
    half = draws.shape[1] // 2
    return np.concatenate([draws[:, :half], draws[:, -half:]])


def _variances(chains: Floats) -> tuple[Floats, Floats]:
    """Within chains, and pooled over them."""
    within = chains.var(axis=1, ddof=1).mean(axis=0)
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
    return count * length / np.maximum(time, 1 / np.log10(count * length))
