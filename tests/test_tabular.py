import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from goodnoise.experiments.data.tabular import load_table
from goodnoise.experiments.studies.tabular import dimension, rectify
from goodnoise.models.linear import DLSR, LassoClassifier, MatchedKMeans
from goodnoise.regularizers.dimension_noise import DimensionNoise
from goodnoise.regularizers.rectifying_points import Points, depths
from tests.conftest import composed, options, rows, write


def loaded(experiment, seed=0):
    return load_table(experiment.dataset, options(), seed)


def results(seeds=1, **settings):
    experiment = composed(**settings)
    return pd.DataFrame(rectify.results(experiment, loaded(experiment, s), s) for s in range(seeds)).mean()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "estimator", [DimensionNoise(), LassoClassifier(), DLSR(), MatchedKMeans(n_init=2)], ids=repr
)
def test_scikit_learns_estimator_checks(estimator):
    assert "failed" not in {check["status"] for check in check_estimator(estimator)}


def test_dimension_noise_in_a_pipeline_with_named_columns():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=["a", "b"])
    labels = np.where(frame.a > 0, "yes", "no")
    pipeline = make_pipeline(StandardScaler(), DimensionNoise(2, random_state=0), DLSR()).set_output(
        transform="pandas"
    )
    assert pipeline.fit(frame, labels).score(frame, labels) > 0.9
    widened = pipeline[:2].transform(frame)
    assert list(widened) == ["a", "b", "noise0", "noise1"]
    assert np.array_equal(widened.iloc[:, 2:], np.sign(widened.iloc[:, :2] @ pipeline[1].projection_.T))


@pytest.mark.parametrize("model", [LassoClassifier(), DLSR()], ids=repr)
def test_bad_input_to_the_classifiers(model):
    for x, y, message in [
        ([[0], [1]], [1, 1], "one class"),
        ([[0], [np.nan]], [0, 1], "NaN"),
        ([[0]], [0, 1], "inconsistent"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(x, y)


@pytest.mark.parametrize(
    ("name", "features", "classes", "correct"),
    [
        ("cars", 8, [245, 68, 79], [105, 103, 107]),
        ("balance", 4, [49, 288, 288], [211, 193, 212]),
        ("australian", 14, [383, 307], [294, 296, 297]),
        ("breast", 10, [458, 241], [337, 339, 339]),
        ("diabetes", 8, [500, 268], [302, 302, 299]),
    ],
)
def test_the_uci_sets_and_their_seed_free_counts(real_data, name, features, classes, correct):
    real_data("uci")
    x, y = loaded(composed(dataset=name))
    assert (x.shape[1], np.bincount(y).tolist()) == (features, classes)
    train, test = dimension.halves(y, np.arange(len(y)))
    models = [
        make_pipeline(StandardScaler(), composed(dataset=name, model=m).model.partial()())
        for m in ("svm", "lasso", "dlsr")
    ]
    found = [(model.fit(x[train], y[train]).predict(x[test]) == y[test]).sum() for model in models]
    assert found == pytest.approx(correct, abs=1)


def test_cross_validation_picks_m_without_the_test_rows():
    experiment = composed(budget="smoke", dataset="cars", model="dlsr")
    x, y = loaded(experiment)
    _, test = dimension.halves(y, np.random.default_rng(dimension.stream(0, "split")).permutation(len(y)))
    rng, found = np.random.default_rng(0), []
    for _ in range(4):
        x[test] = rng.normal(size=x[test].shape)
        found.append(dimension.results(experiment, Points(x, y), 0))
    assert len({each["m_cv_picked"] for each in found}) == 1 < len({each["m_test_picked"] for each in found})
    assert all(each["test_picked"] >= each["cv_picked"] for each in found)


def test_missing_diabetes_leaves_its_row_empty(goodnoise, real_data):
    shutil.copytree(real_data("uci"), "some/uci", ignore=shutil.ignore_patterns("pima*"))
    out = goodnoise("reproduce", "pi-table1", "data_dir=some", "jobs=1").out
    assert "pima-indians-diabetes.data is missing" in out
    empty = {cell["dataset"] for cell in rows("results/paper/pi-table1.csv") if not cell["mean"]}
    assert empty == {"diabetes"}


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        ("[[0], [float('nan')]], [0, 1]", "NaN"),
        ("[[0], [1]], [1, 1]", "single class"),
        ("[[0]], [0, 1]", "shape"),
    ],
)
def test_a_users_bad_table_is_refused(goodnoise, returned, message):
    module = f"reader_{message.split()[0]}"
    write(f"mine/{module}.py", f"def read(): return {returned}")
    settings = ("dataset=iris", f"dataset.reader._target_={module}.read", "--config-dir", "mine")
    assert message in goodnoise("train", *settings, code=1).err
    assert not Path("runs").exists()


@pytest.mark.parametrize(("name", "first"), [("iris", (-0.6307, 0.1076)), ("wine", (-0.7063, -0.2532))])
def test_the_projections_signs_are_fixed(name, first):
    assert loaded(composed(dataset=name)).x[0] == pytest.approx(first, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "model", "accuracy"),
    [
        ("iris", "svm", 145 / 150),
        ("wine", "svm", 173 / 178),
        ("iris", "kmeans", 133 / 150),
        ("wine", "kmeans", 169 / 178),
        ("iris", "svm_ovr", 127 / 150),
    ],
)
def test_the_exact_clean_accuracies(name, model, accuracy):
    assert results(dataset=name, model=model, study__panel="clean").all_points == pytest.approx(
        100 * accuracy
    )


@pytest.mark.parametrize(("count", "angle"), [(0, -50.39), (10, -25.87), (20, 0), (40, 31.35)])
def test_the_lda_angles(count, angle):
    assert results(20, dataset="toy_wide", points__rectifying__count=count).angle == pytest.approx(
        angle, abs=1.2
    )


def test_the_frozen_control_gains_from_the_denominator_alone():
    noisy, rectified = (results(20, dataset="toy", study__panel=panel) for panel in ("noisy", "rectified"))
    assert (noisy.all_points, rectified.frozen) == pytest.approx((90.50, 91.63), abs=0.3)
    assert rectified.original_points < noisy.original_points


def test_rectifying_points_are_the_first_of_the_excessive_ones():
    few, many = (composed(dataset="wine", study__panel=panel) for panel in ("rectified", "excessive"))
    few, many = (rectify.scene(each, loaded(each), 0) for each in (few, many))
    assert (len(few.whole.y), len(many.whole.y)) == (185, 203)
    assert np.array_equal(few.whole.x, many.whole.x[:185])


@pytest.mark.parametrize("model", ["svm", "svm_ovr", "kmeans"])
@pytest.mark.parametrize("name", ["toy", "iris"])
def test_a_point_is_deep_in_its_class_only_if_it_is_predicted_right(name, model):
    experiment = composed(dataset=name, model=model)
    x, y = data = loaded(experiment)
    fitted, labels = rectify.fitted(experiment, data, 0), np.random.default_rng(0).permutation(y)
    assert np.array_equal(depths(fitted, Points(x, labels)) > 0, fitted.predict(x) == labels)


@pytest.mark.parametrize("name", ["toy", "toy_wide"])
def test_the_search_turns_the_boundary_back(name):
    noisy, searched = (results(4, dataset=name, study__panel=panel) for panel in ("noisy", "searched"))
    assert searched.tilt < noisy.tilt / 2
