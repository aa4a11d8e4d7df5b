"""Stochastic resonance (section III-C): a sensor fires when signal plus N(0, σ²) noise passes a threshold."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr

from goodnoise.experiments.pinoise.exact import exact_mutual_information
from goodnoise.experiments.streams import stream
from goodnoise.experiments.studies.tabular.schema import ResonanceExperiment

SINE = np.sin(np.linspace(0, 2 * np.pi, 1000, endpoint=False))


def paper_model(signal: ArrayLike, threshold: float, sigma: float, bins: int) -> float:
    """The fall in entropy by Eq. 11 to 15, made finite: a missed sample costs ln(bins), a seen one 0."""
    seen_anyway = np.asarray(signal) > threshold
    return float(np.log(bins) * np.mean(_firing(signal, threshold, sigma) - seen_anyway))


def two_levels(levels: tuple[float, float], threshold: float, sigma: float) -> float:
    """What the sensor's firing tells of a fair bit that picks the level."""
    return _information(_firing(levels, threshold, sigma))


def correlation(signal: ArrayLike, threshold: float, sigma: float) -> float:
    """Of the signal with the sensor's output."""
    signal, p = np.asarray(signal), _firing(signal, threshold, sigma)
    spread = signal.std() * np.sqrt(p.mean() * (1 - p.mean()))
    return float(np.mean((signal - signal.mean()) * p) / spread) if spread else 0.0


def results(experiment: ResonanceExperiment, seed: int) -> dict[str, float]:
    study, threshold, amplitude = experiment.study, experiment.dataset.threshold, experiment.dataset.amplitude
    noise = np.random.default_rng(stream(seed, "noise")).normal(
        0, study.sigma, (max(1, study.samples // 2), 2)
    )
    levels = (-amplitude, amplitude)
    return {
        "two_levels": two_levels(levels, threshold, study.sigma),
        "simulated": _information(np.mean(noise + levels > threshold, axis=0)),
        "straddling": two_levels((threshold - amplitude, threshold + amplitude), threshold, study.sigma),
        "paper_model": paper_model(amplitude * SINE, threshold, study.sigma, study.bins),
        "correlation": correlation(amplitude * SINE, threshold, study.sigma),
    }


def _firing(signal: ArrayLike, threshold: float, sigma: float) -> NDArray[np.float64]:
    return np.asarray(ndtr((np.asarray(signal) - threshold) / sigma))


def _information(firing: NDArray[np.float64]) -> float:
    return exact_mutual_information([np.column_stack([1 - firing, firing]) / 2])
