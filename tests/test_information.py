import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats
from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import GaussianNB

from goodnoise.experiments.pinoise import (
    assess_noise,
    exact_is_pi_noise,
    exact_mutual_information,
    exact_task_entropy,
    mutual_information,
    resonance,
    task_entropy,
)
from goodnoise.models.linear import DLSR
from tests.conftest import composed


def sample(n=2000, seed=0):
    rng = np.random.default_rng(seed)
    y, z, w = rng.choice([-1, 1], n), rng.normal(size=n), rng.normal(size=n)
    return y + z, y, z, w


def test_the_exact_oracle():
    joint = np.zeros((2, 2, 2))
    for y, a, b in itertools.product((0, 1), repeat=3):
        joint[y ^ a, y, a ^ b] += 0.5 * (0.2 if a else 0.8) * (0.1 if b else 0.9)
    assert exact_task_entropy(joint.sum(2)) == pytest.approx(0.500402, abs=1e-6)
    assert exact_mutual_information(joint) == pytest.approx(0.247974, abs=1e-6)
    assert [exact_is_pi_noise(joint, alpha) for alpha in (0, 0.24, 0.25)] == [True, True, False]


@given(st.integers(0, 2**32 - 1))
def test_independent_noise_is_exactly_pure(seed):
    rng = np.random.default_rng(seed)
    assert not exact_is_pi_noise(rng.dirichlet(np.ones(12)).reshape(4, 3, 1) * rng.dirichlet(np.ones(5)))


@pytest.mark.parametrize(
    ("joint", "message"),
    [([0.5, 0.5], "axes"), ([[1, 1]], "sum to 1"), ([[np.nan, 1]], "NaN"), ([[-1, 2]], "negative")],
)
def test_bad_tables(joint, message):
    with pytest.raises(ValueError, match=message):
        exact_task_entropy(joint)


@pytest.mark.parametrize(
    ("noise", "exact"),
    [
        (lambda x, y, z, w: w, 0),
        (lambda x, y, z, w: np.sign(x), 0),
        (lambda x, y, z, w: y + w, 0.163241),
        (lambda x, y, z, w: 0.8 * z + 0.6 * w, 0.234321),
    ],
)
def test_the_estimated_oracles(noise, exact):
    x, y, *_ = drawn = sample()
    found = assess_noise(x, y, noise(*drawn), permutations=19)
    assert found.task_entropy == task_entropy(x, y) == pytest.approx(0.356316, abs=0.033)
    assert found.mutual_information == pytest.approx(exact, abs=0.035 if exact else 0.002)
    assert found.is_pi_noise == found.is_strong(0.1) == bool(exact)
    assert not found.is_strong(0.3)


def test_the_answer_is_about_the_classifier():
    x = np.random.default_rng(0).normal(size=(1000, 2))
    y = np.sign(x.prod(1))
    assert mutual_information(x, y, y) == pytest.approx(np.log(2), abs=0.01)
    assert mutual_information(x, y, y, RandomForestClassifier(10)) < 0.1


def test_independent_noise_is_called_pi_noise_no_more_often_than_the_level():
    cases = [sample(100, seed) for seed in range(60)]
    found = [assess_noise(x, y, w, GaussianNB(), folds=2, permutations=19) for x, y, _, w in cases]
    for passed in ([each.is_pi_noise for each in found], [each.p_value <= 0.05 for each in found]):
        assert sum(passed) <= stats.binom.ppf(0.99, len(found), 0.05)
    assert np.mean([each.p_value for each in found]) == pytest.approx(0.525, abs=0.12)


def test_additive_noise_and_a_classifier_without_probabilities():
    x, y, z, w = sample(500)
    assert mutual_information(x, y, w, DLSR(), additive=True) < -0.05
    assert mutual_information(x, y, -0.9 * z, DLSR(), additive=True) > 0.2


X, Y, _, W = sample(40)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((pd.DataFrame({"age": [np.nan, *X[1:]]}), Y, W), "column 'age' of X has 1 missing"),
        ((X, [None, *Y[1:]], W), "y has 1 missing"),
        ((X, Y, [np.inf, *W[1:]]), "infinite"),
        ((X, np.ones(40), W), "single class"),
        ((X, Y[:-1], W), "X has 40, y has 39, noise has 40"),
        ((X, W, W), "classes, not measurements"),
        ((pd.Series(X), pd.Series(Y)[::-1], W), "different indexes"),
        ((pd.DataFrame({"mass": [f"{i},5" for i in range(40)]}), Y, W), "numbers as text, such as '0,5'"),
        ((pd.DataFrame({"mass": ["?", *"123" * 13]}), Y, W), r"such as '\?'"),
        ((pd.DataFrame({"id": [f"p{i}" for i in range(40)]}), Y, W), "drop it"),
        ((X, Y, "hum"), "noise must have a row for each sample"),
    ],
)
def test_bad_samples(arguments, message):
    with pytest.raises(ValueError, match=message):
        assess_noise(*arguments)


@pytest.mark.parametrize(
    ("sigma", "expected"),
    [
        (0.25, (0.0113, 0.007950, 0.5846, 0.0820)),
        (0.75, (0.3180, 0.063815, 0.1281, 0.2520)),
        (5, (1.1671, 0.003130, 0.0032, 0.0559)),
    ],
)
def test_the_resonance_curves(sigma, expected):
    found = resonance.results(composed(dataset="signal", study__sigma=sigma), 0)
    exact = [found[name] for name in ("paper_model", "two_levels", "straddling", "correlation")]
    assert exact == pytest.approx(expected, abs=6e-5)
    assert found["simulated"] == pytest.approx(found["two_levels"], abs=0.002)


def test_the_resonance_peaks():
    def peak(curve):
        found = optimize.minimize_scalar(lambda sigma: -curve(sigma), bounds=(0.2, 2))
        return found.x, -found.fun

    assert peak(lambda s: resonance.two_levels((-0.5, 0.5), 1, s)) == pytest.approx(
        (0.670922, 0.065205), abs=1e-5
    )
    assert peak(lambda s: resonance.correlation(0.5 * resonance.SINE, 1, s)) == pytest.approx(
        (0.6703, 0.2548), abs=1e-4
    )
    assert resonance.paper_model(2 + 0.5 * resonance.SINE, 1, 1, 16) == pytest.approx(-0.4805, abs=1e-4)
