import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats
from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from threadpoolctl import threadpool_limits

from benchmarks.noise_test import USEFUL, USELESS, draw
from goodnoise.experiments.pinoise import (
    assess_noise,
    exact_is_pi_noise,
    exact_mutual_information,
    exact_task_entropy,
    mutual_information,
    task_entropy,
)
from goodnoise.experiments.pinoise.residuals import Residuals
from goodnoise.experiments.studies.tabular import resonance
from goodnoise.models.linear import DLSR
from tests.conftest import composed


@pytest.fixture(autouse=True)
def _one_thread():
    """Thousands of tiny fits take many times longer if their threads wait for a busy core."""
    with threadpool_limits(1):
        yield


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
    cases = [sample(100, seed) for seed in range(30)]
    found = [assess_noise(x, y, w, GaussianNB(), folds=2, permutations=19) for x, y, _, w in cases]
    for passed in ([each.is_pi_noise for each in found], [each.p_value <= 0.05 for each in found]):
        assert sum(passed) <= stats.binom.ppf(0.99, len(found), 0.05)
    assert np.mean([each.p_value for each in found]) == pytest.approx(0.55, abs=0.15)


@pytest.mark.parametrize("additive", [False, True])
def test_a_copy_or_a_mixture_of_features_is_not_pi_noise(additive):
    x, y = load_iris(return_X_y=True)
    mixture = x @ np.random.default_rng(0).normal(size=(4, 4))
    for noise in (x[:, [2] * 4], x[:, [2] * 4].astype(np.float32) * 2.54 + 32, mixture, np.zeros_like(x)):
        found = assess_noise(x, y, noise, additive=additive)
        assert not found.is_pi_noise
        assert found.p_value == 1
        assert found.mutual_information == mutual_information(x, y, noise, additive=additive) < 1e-4
        assert "linear function of X" in str(found)


def test_a_jittered_copy_of_an_iris_column_is_not_pi_noise():
    x, y = load_iris(return_X_y=True)
    found = assess_noise(x, y, np.random.default_rng(0).normal(x[:, 2], 0.05), folds=2, permutations=19)
    assert found.p_value > 0.05
    assert found.lower_bound < 0


def test_copies_beside_other_noise_add_nothing_to_the_estimate():
    x, y = load_iris(return_X_y=True)
    hum = np.random.default_rng(0).normal(size=(150, 1))
    assert mutual_information(x, y, np.hstack([hum, x, x])) == pytest.approx(0, abs=0.015)


@pytest.mark.parametrize(
    ("noise", "rows", "features", "additive"),
    [
        ("Copies with jitter of sd 0.1", 20, 3, False),
        ("Mixtures with jitter of sd 0.5", 40, 24, False),
        ("Mixtures with jitter of sd 0.5", 60, 3, True),
    ],
)
def test_the_p_value_keeps_its_level_for_noise_that_follows_the_features(noise, rows, features, additive):
    """At a level of 20%, which takes a fifth of the refits that 5% does."""
    settings = {"additive": additive, "folds": 2, "permutations": 4, "level": 0.2}
    cases = [draw(USELESS[noise], rows, features, seed) for seed in range(40)]
    p_values = np.array([assess_noise(x, y > 0, columns, **settings).p_value for x, y, columns in cases])
    assert np.sum(p_values <= 0.2) <= stats.binom.ppf(0.99, len(cases), 0.2)
    assert p_values.mean() > 0.5


@pytest.mark.parametrize("additive", [False, True])
@pytest.mark.parametrize("noise", USEFUL)
def test_real_effects_are_found_though_the_noise_follows_the_features(noise, additive):
    x, y, columns = draw(USEFUL[noise], 600, 3, 0)
    assert assess_noise(x, y > 0, columns + 0.3 * x, additive=additive, folds=2, permutations=19).is_pi_noise


def test_an_independent_coin_keeps_the_level_with_a_tree():
    """A tree can tell a coin from its shuffled residuals, which have more than two values."""
    rng, settings = np.random.default_rng(0), {"folds": 2, "permutations": 4, "level": 0.2}
    tree = DecisionTreeClassifier(min_samples_leaf=5)
    cases = [(rng.integers(4, size=(200, 3)), *rng.integers(2, size=(2, 200))) for _ in range(25)]
    p_values = np.array([assess_noise(*case, tree, **settings).p_value for case in cases])
    assert np.sum(p_values <= 0.2) <= stats.binom.ppf(0.99, len(cases), 0.2)


@given(st.integers(0, 2**32 - 1), st.integers(1, 20))
def test_shuffled_noise_keeps_its_means_and_covariances(seed, features):
    rng = np.random.default_rng(seed)
    x = rng.normal(5, 3, size=(30, features))
    noise = np.column_stack([x[:, 0], x.sum(axis=1) + rng.normal(size=30), 100 * rng.exponential(size=30)])
    shuffled = Residuals(x, noise).shuffled_noise(rng)
    assert np.allclose(shuffled.mean(axis=0), noise.mean(axis=0))
    assert np.allclose(np.cov(x, shuffled, rowvar=False), np.cov(x, noise, rowvar=False))
    assert np.array_equal(shuffled[:, 0], noise[:, 0])
    assert not np.allclose(shuffled[:, 1], noise[:, 1])


def test_with_more_features_than_rows_nothing_can_be_shown():
    x, y, noise = draw(USELESS["Mixtures with jitter of sd 0.5"], 40, 100, 0)
    found = assess_noise(x, y > 0, noise)
    assert not found.is_pi_noise
    assert "use fewer columns" in str(found)


def test_additive_noise_goes_to_the_numeric_columns_by_name_or_in_order():
    x, y, z, w = sample(200)
    table = pd.DataFrame({"line": np.where(np.arange(200) % 3, "north", "south"), "reading": x, "hum": w})
    expected = task_entropy(table, y) - task_entropy(table.assign(reading=x - 0.5 * z), y)
    assert expected > 0.1
    in_order = np.column_stack([-0.5 * z, np.zeros(200)])
    named = pd.DataFrame({"hum": 0, "reading": -0.5 * z})
    found = [mutual_information(table, y, noise, additive=True) for noise in (in_order, named, named.reading)]
    assert found == pytest.approx([expected] * 3, abs=0.005)
    for noise, message in [
        (np.ones((200, 3)), "column 'line' of X is text"),
        (np.ones((200, 4)), r"each numeric column of X, \['reading', 'hum'\], but has 4"),
        (table["line"].rename("hum"), "column 'hum' of noise is not numeric"),
    ]:
        with pytest.raises(ValueError, match=message):
            assess_noise(table, y, noise, additive=True)


@pytest.mark.parametrize(
    "ids",
    [
        np.arange(150),
        np.arange(150.0)[::-1],
        np.cumsum(np.random.default_rng(0).integers(1, 10_000, 150)),  # what is left of a larger table
        np.random.default_rng(0).permutation(np.arange(150) % 50 + 1000 * (np.arange(150) // 50)),
    ],
)
def test_a_numeric_id_is_refused(ids):
    x, y = load_iris(return_X_y=True)
    with pytest.raises(ValueError, match=r"column 'number' of noise .* like an id"):
        assess_noise(x, y, pd.DataFrame({"number": ids}))
    with pytest.raises(ValueError, match=r"column 4 of X .* like an id"):
        task_entropy(np.column_stack([x, ids]), y)


def test_whole_measurements_are_not_taken_for_ids():
    x, y, *_ = sample(40)
    incomes, ages = np.round(50_000 + 10_000 * x), np.sort(np.round(40 + 10 * x))
    assert len(set(incomes)) == 40
    assert task_entropy(np.column_stack([incomes, ages]), y) < np.log(2)


def test_additive_noise_and_a_classifier_without_probabilities():
    x, y, z, w = sample(500)
    assert mutual_information(x, y, w, DLSR(), additive=True) < -0.05
    assert mutual_information(x, y, -0.9 * z, DLSR(), additive=True) > 0.2


def with_gaps(rng, values):
    return np.where(rng.random(values.shape) < 0.2, np.nan, values)


def table_as_it_comes(kind, seed):
    """Arguments whose noise says nothing that X does not."""
    rng = np.random.default_rng(seed)
    x, y, _, w = sample(120, seed)
    if kind == "gaps":  # more of them in one class, and the noise has the same
        gaps = rng.random(120) < np.where(y > 0, 0.4, 0.1)
        return {"X": np.where(gaps, np.nan, x), "y": y, "noise": np.where(gaps, np.nan, x + 0.3 * w)}
    if kind == "gaps of its own":
        return {"X": with_gaps(rng, x), "y": y, "noise": with_gaps(rng, w)}
    if kind == "continuous":
        return {"X": x, "y": x + rng.exponential(size=120), "noise": x + 0.3 * w}
    # Subjects of unequal sizes, each with an effect on y that X does not show.
    groups = rng.permutation(np.repeat(np.arange(24), rng.integers(2, 14, 24)))
    effect, of_subject = rng.normal(size=(2, 24))[:, groups]
    x, of_row, error = rng.normal(size=(3, len(groups)))
    y = x + 2 * effect + 0.3 * error
    noise = {"subject": of_subject, "row": of_row, "both": x + of_subject + 0.5 * of_row}[kind.split()[-1]]
    return {"X": x, "y": y if "continuous" in kind else y > 0, "noise": noise, "groups": groups}


@pytest.mark.parametrize(
    "kind", ["gaps", "gaps of its own", "continuous", "by subject", "by row", "continuous, by both"]
)
def test_the_p_value_keeps_its_level_on_tables_as_they_come(kind):
    settings = {"folds": 2, "permutations": 4, "level": 0.2}
    found = [assess_noise(**table_as_it_comes(kind, seed), **settings) for seed in range(40)]
    p_values = np.array([each.p_value for each in found])
    assert np.sum(p_values <= 0.2) <= stats.binom.ppf(0.99, len(found), 0.2)
    assert p_values.mean() > 0.5


def test_a_noise_that_only_names_the_subject_passes_without_groups_alone():
    table = table_as_it_comes("continuous, by subject", 0)
    tree = DecisionTreeRegressor(min_samples_leaf=3)
    assert not assess_noise(**table, classifier=tree, permutations=19).is_pi_noise
    assert assess_noise(**table | {"groups": None}, classifier=tree, permutations=19).is_pi_noise


def test_copies_of_a_row_do_not_shrink_the_standard_error_of_their_group():
    x, y, z, w = sample(150)
    settings = {"folds": 2, "permutations": 19}
    once = assess_noise(x, y, z + w, **settings)
    columns = (np.repeat(column, 9) for column in (x, y, z + w))
    copied = assess_noise(*columns, groups=np.repeat([f"s{i}" for i in range(150)], 9), **settings)
    assert copied.is_pi_noise
    assert copied.standard_error == pytest.approx(once.standard_error, rel=0.5)


def test_a_continuous_target_has_the_entropy_of_its_normal_error():
    x, _, z, w = sample()
    y = 10 * (w + 0.6 * x + 0.8 * np.random.default_rng(1).normal(size=2000))
    found = assess_noise(x, y, w, permutations=19)
    assert found.task_entropy == pytest.approx(stats.norm(scale=10 * np.sqrt(1.64)).entropy(), abs=0.04)
    assert found.mutual_information == pytest.approx(np.log(1.64 / 0.64) / 2, abs=0.04)
    assert found.is_strong(0.3)
    assert task_entropy(x, np.sign(z) / 2) == task_entropy(x, z > 0)  # two values are classes


def test_gaps_are_filled_from_the_training_rows_or_left_to_a_classifier_that_takes_them():
    x, y, z, _ = sample(300)
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"reading": with_gaps(rng, x), "line": rng.choice(["north", "south", None], 300)})
    assert assess_noise(table.convert_dtypes(), y, with_gaps(rng, z), permutations=19).is_pi_noise
    assert mutual_information(table, y, with_gaps(rng, -0.9 * z), additive=True) > 0.03

    def first_columns(kind):
        seen = []

        class Watched(kind):
            def fit(self, x, y):
                seen.append(x[:, 0])
                return super().fit(x, y)

        task_entropy(table, y, Watched())
        return np.concatenate(seen)

    gaps = 4 * table["reading"].isna().sum()  # a row is in four training folds
    assert np.isnan(first_columns(DecisionTreeClassifier)).sum() == gaps
    assert np.isclose(first_columns(GaussianNB), 0).sum() == gaps  # the fold's own mean, standardised


def test_too_few_groups_are_refused():
    x, y, *_ = sample(40)
    with pytest.raises(ValueError, match="groups has 2 different values"):
        task_entropy(x, y, groups=y)
    with pytest.raises(ValueError, match="the class 1 has 1 groups"):
        task_entropy(x, y, groups=np.where(y > 0, -1, np.arange(40)))


X, Y, _, W = sample(40)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((pd.DataFrame({"age": np.nan, "mass": X}), Y, W), "column 'age' of X has only missing"),
        ((X, [None, *Y[1:]], W), "y has 1 missing"),
        ((X, Y, [np.inf, *W[1:]]), "infinite"),
        ((X, np.ones(40), W), "single class"),
        ((X, Y[:-1], W), "X has 40, y has 39, noise has 40"),
        ((X, W, W, GaussianNB()), "pass a regressor"),
        ((X, np.where(Y > 0, "a", "b"), W, Ridge()), "pass a classifier"),
        ((X, [7, *Y[1:]], W), "the class 7 has 1 rows"),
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


def test_copied_rows_do_not_let_a_tree_recognise_pure_noise():
    rng = np.random.default_rng(0)
    x, y, noise = (np.repeat(each, 4) for each in (*rng.integers(2, size=(2, 100)), rng.normal(size=100)))
    tree = DecisionTreeClassifier()
    assert not assess_noise(x, y, noise, tree, permutations=19).is_pi_noise
    assert mutual_information(x, y, noise, tree) < 0
    assert assess_noise(x, y, y + 0.1 * noise, permutations=19).is_pi_noise


@pytest.mark.parametrize("scale", [1, 0.003])
def test_the_information_does_not_depend_on_how_much_x_explains(scale):
    x, z, error = np.random.default_rng(0).normal(size=(3, 200))
    assert mutual_information(x, x + scale * (z + error), z) == pytest.approx(np.log(2) / 2, abs=0.06)
